"""Compares two versions of a module, function by function."""

from __future__ import annotations

from collections.abc import Iterator

from imugi.ir.function import Function
from imugi.ir.module import Module
from imugi.prove.functions.refinement import Limits, Verdict, check_refinement
from imugi.prove.obligation import UNKNOWN, WRONG


def check_modules(
    before: Module, after: Module, limits: Limits, only: str = ""
) -> Iterator[tuple[Function, Verdict]]:
    """For each function of `before` with `only` in its name, unless it was free to go and went."""
    for function in before.definitions:
        twin = twin_of(function, after)
        if only not in function.name or (twin is None and function.is_discardable):
            continue
        if twin is None:
            yield function, Verdict(UNKNOWN, "the second module does not define it")
            continue
        verdict = check_refinement(function, twin, limits, True)
        if verdict.kind == WRONG and function.is_local and _is_used(function):
            verdict = Verdict(
                UNKNOWN, "it is internal, and differs in a way its callers may not see"
            )
        yield function, verdict


def twin_of(function: Function, module: Module) -> Function | None:
    """The definition of the same name. Those without a name pair up in order."""
    if function.name:
        found = module.get_function(function.name)
        return None if found is None or found.is_declaration else found
    ours, theirs = ([f for f in m.definitions if not f.name] for m in (function.module, module))
    return theirs[ours.index(function)] if len(ours) == len(theirs) else None


def _is_used(function: Function) -> bool:
    callers = function.module.definitions
    return any(function in inst.operands for each in callers for inst in each.instructions)
