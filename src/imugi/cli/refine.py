"""`imugi prove BEFORE AFTER` and `imugi opt -check-each`: is the new code as good as the old?"""

from __future__ import annotations

from collections.abc import Callable
from textwrap import indent
from typing import TYPE_CHECKING

from imugi.cli.flags import Arguments
from imugi.driver.files import read_module
from imugi.driver.manager import Observer, describe
from imugi.support.errors import InputError
from imugi.support.extras import require_extra

if TYPE_CHECKING:
    from imugi.prove.functions.refinement import Limits, Verdict


def _limits(parsed: Arguments, patience: int = 1) -> Limits:
    require_extra("prove", ["z3"], "proofs need Z3")
    from imugi.prove.functions.refinement import Limits

    usual = Limits()
    return Limits(
        parsed.number("timeout", usual.milliseconds * patience, 1),
        parsed.number("unroll", usual.trips),
        not parsed.on("disable-undef-input"),
    )


def start_checking(parsed: Arguments, observers: list[Observer]) -> Callable[[], str]:
    """Adds the checker to the observers, and returns what sums up its work."""
    limits = _limits(parsed)
    from imugi.prove.functions.checker import Checker

    checker = Checker(limits)
    observers.insert(0, checker)  # Its turn after a pass then comes last, when the IR is printed.
    return checker.summary


def prove_modules(parsed: Arguments) -> list[str]:
    """Prints the verdict on each function, and returns their kinds."""
    if len(parsed.inputs) != 2:
        raise InputError("expected two files of IR, before and after; or Python files of rules")
    limits = _limits(parsed, patience=5)
    from imugi.prove.functions.modules import check_modules

    before, after = [read_module(path) for path in parsed.inputs]
    kinds: list[str] = []
    for function, verdict in check_modules(before, after, limits, parsed.value("only")):
        print(f"{verdict.kind}: {describe(function)}{_explanation(verdict)}", flush=True)
        kinds.append(verdict.kind)
    if not kinds:
        raise InputError("found no function to compare", parsed.inputs[0])
    counts = [f"{kinds.count(kind)} {kind}" for kind in ("proved", "wrong", "unknown")]
    print(f"functions: {', '.join(counts)}")
    return kinds


def _explanation(verdict: Verdict) -> str:
    if verdict.kind == "proved":
        return verdict.detail and f", for {verdict.detail}"
    tested = f"\nthey agree on {verdict.agreements} generated inputs" if verdict.agreements else ""
    return "\n" + indent(verdict.detail + tested, "  ")
