"""The pass manager.

A module pass runs alone. Neighbouring function and loop passes form a stage, which takes one
function through all of them before the next. The functions of a stage cannot see each other's
changes, so they may run in any order and in any process with the same result.
"""

from __future__ import annotations

from typing import final

from mypy_extensions import mypyc_attr

from imugi.analysis.memory.private_globals import forget_private_globals
from imugi.analysis.remarks import wants_remarks
from imugi.driver.failures import IN_PLUGIN
from imugi.driver.pipeline import PassRun, parse_pipeline
from imugi.driver.stage import FunctionStage
from imugi.ir.function import Function
from imugi.ir.module import Module
from imugi.ir.verify import verify_function, verify_module
from imugi.passes.registry import Scope
from imugi.support.errors import InputError, InternalError
from imugi.support.names import spell_name
from imugi.support.terminal import PROGRESS, report


@mypyc_attr(allow_interpreted_subclasses=True)
class Observer:
    """Watches each pass on each function, or for a module pass on the module."""

    def allows(self, step: PassRun, unit: Function | Module) -> bool:
        """May the pass run?"""
        return True

    def before(self, step: PassRun, unit: Function | Module) -> None:
        pass

    def after(self, step: PassRun, unit: Function | Module) -> None:
        pass


def run_pipeline(
    module: Module, passes: str, jobs: int = 1, observers: list[Observer] | None = None
) -> None:
    """Runs what `-passes=` would. With observers, everything runs in this process."""
    PassManager(module, jobs, observers or []).run(parse_pipeline(passes))


def describe(unit: Function | Module) -> str:
    return f"@{spell_name(unit.name)}" if isinstance(unit, Function) else "the module"


def verify_after(step: PassRun, unit: Function | Module) -> None:
    """Blames invalid IR on the pass that has just run."""
    try:
        if isinstance(unit, Module):
            verify_module(unit)
        elif not unit.is_declaration:
            verify_function(unit)
    except InputError as error:
        message = f"the pass '{step.name}' left {describe(unit)} invalid: {error.message}"
        if step.definition.is_built_in:
            raise InternalError(f"{message}\n{error.detail}".rstrip()) from None
        raise InputError(message, detail=error.detail) from None


@final
class PassManager:
    def __init__(self, module: Module, jobs: int, observers: list[Observer]) -> None:
        self.module = module
        self.jobs = jobs
        self.observers = observers
        self._has_noted_optnone = False

    def run(self, steps: list[PassRun]) -> None:
        try:
            for stage in _stages(steps):
                is_module_pass = stage[0].definition.scope == Scope.MODULE
                is_built_in = all(step.definition.is_built_in for step in stage)
                if is_module_pass or not is_built_in:
                    forget_private_globals()  # Only built-in function passes keep that true.
                    self.load_bodies()
                if not is_built_in:
                    self.module.trust_attributes()
                if is_module_pass:
                    self._run_step(stage[0], self.module)
                else:
                    self._note_optnone(stage)
                    self._run_stage(stage)
                if not is_built_in and self.module.has_untrusted_edits:
                    from imugi.driver.promises import withdraw_broken_promises

                    withdraw_broken_promises(self.module)
        finally:
            forget_private_globals()
        self.load_bodies()

    def _run_stage(self, stage: list[PassRun]) -> None:
        if any(step.definition.has_effects for step in stage):
            self.load_bodies()  # A fault in the input is found before anything is printed.
            for function in self.module.definitions:
                self._run_function(stage, function)
        else:
            jobs = 1 if self.observers or wants_remarks() else self.jobs
            FunctionStage(self.module, lambda function: self._run_function(stage, function)).run(
                jobs
            )

    def load_bodies(self) -> None:
        if any(function.loader is not None for function in self.module.functions):
            self._run_stage([])

    def _run_function(self, stage: list[PassRun], function: Function) -> None:
        function.load()
        is_optnone = function.has_attribute("optnone") or function.has_attribute("naked")
        last_seen: dict[str, int] = {}  # The function's count of edits after each pass.
        for step in stage:
            is_required = step.is_named and step.definition.has_effects
            if function.parent is None or function.is_declaration:
                return  # A plug-in has removed it.
            if is_optnone and not is_required:
                continue
            may_skip = not step.is_named and not step.definition.has_effects
            if may_skip and last_seen.get(step.text) == function.edits:
                continue
            self._run_step(step, function)
            last_seen[step.text] = function.edits
        function.normalise()

    def _run_step(self, step: PassRun, unit: Function | Module) -> None:
        if PROGRESS.on:
            PROGRESS.show(f"running {step.name} on {describe(unit)}")
        for observer in self.observers:
            if not observer.allows(step, unit):
                return
        for observer in self.observers:
            observer.before(step, unit)
        try:
            if isinstance(unit, Function) and step.definition.scope == Scope.LOOP:
                _run_on_loops(step, unit)
            else:
                _call(step, unit)
        except Exception as error:
            owner = "in the" if step.definition.is_built_in else IN_PLUGIN
            error.add_note(f"{owner} pass '{step.name}' on {describe(unit)}")
            raise
        if not step.definition.is_built_in:
            verify_after(step, unit)
        for observer in reversed(self.observers):
            observer.after(step, unit)

    def _note_optnone(self, stage: list[PassRun]) -> None:
        named = [step for step in stage if step.is_named and not step.definition.has_effects]
        if self._has_noted_optnone or not named:
            return
        skipped = [each for each in self.module.definitions if each.has_attribute("optnone")]
        if skipped:
            self._has_noted_optnone = True
            others = f" and {len(skipped) - 1} more" if len(skipped) > 1 else ""
            report(
                f"imugi: note: '{named[0].name}' skips {describe(skipped[0])}{others}, marked "
                "optnone by clang -O0; pass -strip-optnone, or compile with "
                "-Xclang -disable-O0-optnone"
            )


def _stages(steps: list[PassRun]) -> list[list[PassRun]]:
    stages: list[list[PassRun]] = []
    for step in steps:
        if stages and _can_share_stage(stages[-1][-1], step):
            stages[-1].append(step)
        else:
            stages.append([step])
    return stages


def _can_share_stage(first: PassRun, second: PassRun) -> bool:
    if Scope.MODULE in (first.definition.scope, second.definition.scope):
        return False
    return first.definition.has_effects == second.definition.has_effects


def _call(step: PassRun, unit: object) -> None:
    if step.definition.parameters:
        step.definition.run(unit, step.parameters)
    else:
        step.definition.run(unit)


def _run_on_loops(step: PassRun, function: Function) -> None:
    """Innermost first. A loop goes by its header, since an edit may outdate the forest."""
    from imugi.analysis.loops.forest import LoopInfo

    for header in [loop.header for loop in LoopInfo.of(function).innermost_first]:
        loop = LoopInfo.of(function).loop_of(header) if header.is_placed else None
        if loop is not None and loop.header is header:
            _call(step, loop)
