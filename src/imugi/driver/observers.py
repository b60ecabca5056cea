"""The workbench: what `-print-after`, `-opt-bisect-limit` and their kin do round each pass."""

from __future__ import annotations

import sys
from typing import final

from imugi.driver.manager import Observer, verify_after
from imugi.driver.pipeline import PassRun
from imugi.formats.text.printer import print_function, print_module
from imugi.ir.function import Function
from imugi.ir.module import Module
from imugi.support.terminal import coloured_diff
from imugi.support.trace import EVERYTHING


def _say(text: str) -> None:
    print(text, file=sys.stderr)


def _label(unit: Function | Module) -> str:
    return unit.name if isinstance(unit, Function) else "[module]"


def _selected_text(unit: Function | Module, functions: list[str]) -> str:
    """The unit's IR, cut down to the functions of `-filter-print-funcs`."""
    if isinstance(unit, Module) and not functions:
        return print_module(unit)
    chosen = [unit] if isinstance(unit, Function) else unit.definitions
    return "\n".join(
        [print_function(each) for each in chosen if not functions or each.name in functions]
    )


@final
class Verifier(Observer):
    def after(self, step: PassRun, unit: Function | Module) -> None:
        verify_after(step, unit)


@final
class Dumper(Observer):
    def __init__(self, before: list[str], after: list[str], functions: list[str]) -> None:
        self.passes_before = before
        self.passes_after = after
        self.functions = functions

    def before(self, step: PassRun, unit: Function | Module) -> None:
        self._dump("Before", self.passes_before, step, unit)

    def after(self, step: PassRun, unit: Function | Module) -> None:
        self._dump("After", self.passes_after, step, unit)

    def _dump(self, when: str, passes: list[str], step: PassRun, unit: Function | Module) -> None:
        if step.name in passes or EVERYTHING in passes:
            text = _selected_text(unit, self.functions)
            if text:
                _say(f"; *** IR Dump {when} {step.name} on {_label(unit)} ***\n{text.rstrip()}")


@final
class ChangeReporter(Observer):
    """`style` is that of `-print-changed`: any of "diff" and "quiet"."""

    def __init__(self, style: str, functions: list[str]) -> None:
        self.style = style
        self.functions = functions
        self.old = ""

    def before(self, step: PassRun, unit: Function | Module) -> None:
        self.old = _selected_text(unit, self.functions)

    def after(self, step: PassRun, unit: Function | Module) -> None:
        new = _selected_text(unit, self.functions)
        title = f"*** IR Dump After {step.name} on {_label(unit)}"
        if new != self.old:
            _say(f"{title} ***\n{_diff(self.old, new) if 'diff' in self.style else new.rstrip()}")
        elif new and "quiet" not in self.style:
            _say(f"{title} omitted because no change ***")


def _diff(old: str, new: str) -> str:
    import difflib

    whole = len(old) + len(new)
    lines = difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm="", n=whole)
    return coloured_diff("\n".join(list(lines)[3:]))


@final
class Bisector(Observer):
    """Numbers the runs of passes, and stops those past a limit. A negative limit stops none."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.count = 0

    def allows(self, step: PassRun, unit: Function | Module) -> bool:
        if step.definition.is_built_in and step.definition.has_effects:
            return True
        self.count += 1
        allowed = self.limit < 0 or self.count <= self.limit
        verb = "running" if allowed else "NOT running"
        _say(f"BISECT: {verb} pass ({self.count}) {step.name} on {_label(unit)}")
        return allowed
