"""Checks that each pass refines what it was given."""

from __future__ import annotations

import difflib
from collections import Counter
from textwrap import indent
from typing import Final

from imugi.driver.manager import Observer, describe, verify_after
from imugi.driver.pipeline import PassRun
from imugi.formats.text.printer import print_function, print_module
from imugi.formats.text.reader import read_text
from imugi.ir.function import Function
from imugi.ir.module import Module
from imugi.prove.functions.modules import twin_of
from imugi.prove.functions.refinement import Limits, Verdict, check_refinement, try_inputs
from imugi.prove.obligation import PROVED, WRONG
from imugi.support.errors import WrongPass
from imugi.support.names import to_bytes
from imugi.transform.clone import detached_copy

TESTED: Final = "tested"
UNCHECKED: Final = "unchecked"
_CONTEXT: Final = 8


class Checker(Observer):
    """Raises `WrongPass` at the first change that has a counterexample."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.outcomes: Counter[str] = Counter()
        self._unit: Function | Module | None = None  # What `_text` is the present text of.
        self._text = ""
        self._copy: Function | None = None
        self._stamp: object = None

    def before(self, step: PassRun, unit: Function | Module) -> None:
        if unit is not self._unit:
            self._remember(unit, _text_of(unit))

    def after(self, step: PassRun, unit: Function | Module) -> None:
        if isinstance(unit, Function):
            # A plug-in may have assigned a field without counting the edit.
            is_unchanged = step.definition.is_built_in and self._stamp == _stamp_of(unit)
            if is_unchanged or unit.is_declaration or unit.parent is None:
                return
        verify_after(step, unit)
        text = _text_of(unit)
        if text != self._text:
            if isinstance(unit, Module):
                self._check_module(step, unit, text)
            elif self._copy is not None:
                verdict = check_refinement(self._copy, unit, self._limits_for(step), False)
                self._note(step, unit, verdict, text)
        self._remember(unit, text)

    def summary(self) -> str:
        counts = [f"{self.outcomes[kind]} {kind}" for kind in (PROVED, TESTED, UNCHECKED)]
        return f"check-each: no pass was found wrong; changes: {', '.join(counts)}"

    def _limits_for(self, step: PassRun) -> Limits:
        """Built-in passes copy a few bytes as one integer, as LLVM's do, which spreads poison."""
        return self.limits._replace(has_poison_bytes=not step.definition.is_built_in)

    def _remember(self, unit: Function | Module, text: str) -> None:
        self._unit, self._text = unit, text
        if isinstance(unit, Function):
            self._copy, self._stamp = detached_copy(unit), _stamp_of(unit)

    def _check_module(self, step: PassRun, module: Module, text: str) -> None:
        """An internal function may come to rely on its callers, so it is run through them."""
        old = read_text(to_bytes(self._text), module.path)
        for function in old.definitions:
            twin = twin_of(function, module)
            if twin is None or function.is_local or twin.is_local:
                continue
            if print_function(function) != print_function(twin):
                verdict = check_refinement(function, twin, self._limits_for(step), True)
                self._note(step, twin, verdict, text)
            elif _names_a_global(function):
                self._note(step, twin, try_inputs(function, twin, self.limits), text)

    def _note(self, step: PassRun, function: Function, verdict: Verdict, text: str) -> None:
        if verdict.kind == WRONG:
            old, new = self._text.splitlines(), text.splitlines()
            diff = difflib.unified_diff(old, new, "before", "after", lineterm="", n=_CONTEXT)
            title = f"imugi: error: the pass '{step.name}' is wrong on {describe(function)}"
            raise WrongPass(
                "\n".join([title, *diff, "counterexample:", indent(verdict.detail, "  ")])
            )
        weaker = TESTED if verdict.agreements else UNCHECKED
        self.outcomes[PROVED if verdict.kind == PROVED else weaker] += 1


def _text_of(unit: Function | Module) -> str:
    return print_module(unit) if isinstance(unit, Module) else print_function(unit)


def _stamp_of(function: Function) -> object:
    return function.edits, function.attributes


def _names_a_global(function: Function) -> bool:
    operands = [operand for inst in function.instructions for operand in inst.operands]
    return any(each.is_constant and not each.type.is_int for each in operands)
