"""Compiles a module while watching, and gives the story of each function."""

from __future__ import annotations

from collections import Counter

from imugi.analysis.remarks import LISTENERS, MISSED_LISTENERS
from imugi.codegen.options import CodegenOptions
from imugi.codegen.pipeline import Compilation
from imugi.driver.compile import compile_module
from imugi.driver.manager import Observer, PassManager
from imugi.driver.pipeline import PassRun
from imugi.explain.back import MachineRecorder
from imugi.explain.middle import Cause, IrRecorder
from imugi.explain.source import SourceFile
from imugi.explain.story import Story
from imugi.formats.text.spelling import Speller
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.module import Module
from imugi.support.errors import InputError
from imugi.support.names import did_you_mean
from imugi.support.trace import warn

MOST_DETAILED = 10_000  # Instructions in all, past which stories have less detail.
_MOST_REMARKED = 2_000  # Values in a function: a remark costs time in proportion.


def record(
    module: Module,
    steps: list[PassRun],
    options: CodegenOptions,
    file: SourceFile,
    wanted: list[str],
) -> list[Story]:
    """Of the `wanted` functions, or of all. The module is compiled on the way."""
    PassManager(module, 1, []).load_bodies()
    defined = [each.name for each in module.definitions]
    for name in wanted:
        if name not in defined:
            message = f"no function named '{name}' is defined{did_you_mean(name, defined)}"
            raise InputError(message, module.path)
    if not defined:
        raise InputError("no function is defined, so there is nothing to show", module.path)
    # `repeat<N>` lists one object many times, and each run is to have its own number.
    steps = [PassRun(each.definition, each.parameters, each.is_named) for each in steps]
    watcher = _Watcher(module, steps, file, wanted)
    try:
        PassManager(module, 1, [watcher]).run(steps)
    finally:
        watcher.listen(False)
    module.named_metadata.pop("llvm.dbg.cu", None)  # Locations are to be tags from here on.
    options.filetype = "asm"
    options.observers.append(watcher.after_stage)
    compile_module(module, options)
    for recorder in watcher.recorders.values():
        recorder.finish()
    return [each.story for each in watcher.recorders.values()]


def _key(function: Function) -> object:
    """A pass that changes a function's type makes a new one of the same name."""
    return function.name or function


def _number_runs(steps: list[PassRun]) -> dict[PassRun, tuple[int, int]]:
    totals = Counter([each.name for each in steps])
    seen: Counter[str] = Counter()
    numbers: dict[PassRun, tuple[int, int]] = {}
    for step in steps:
        seen[step.name] += 1
        numbers[step] = (seen[step.name], totals[step.name])
    return numbers


class _Watcher(Observer):
    def __init__(
        self, module: Module, steps: list[PassRun], file: SourceFile, wanted: list[str]
    ) -> None:
        self._runs = _number_runs(steps)
        self._unit: Function | Module = module  # What the running pass works on.
        self.recorders: dict[object, IrRecorder] = {}
        self._module = module
        self._file = file
        self._wanted = wanted
        self._speller = Speller(module)
        self._machine: MachineRecorder | None = None
        size = sum([len(each.instructions) for each in module.definitions if self._shows(each)])
        self._is_detailed = size <= MOST_DETAILED
        if not self._is_detailed:
            warn(
                f"with {size} instructions, only the last IR of each function gets a CFG and known"
                " bits, and DAGs are not drawn; --function=NAME shows less code in more detail"
            )
        for function in module.definitions:
            self._record(function, Cause("input", "The IR before any pass", True))

    def _shows(self, function: Function) -> bool:
        return not self._wanted or function.name in self._wanted

    def _record(self, function: Function, cause: Cause) -> None:
        if not self._shows(function) or function.is_declaration:
            return
        key = _key(function)
        if key not in self.recorders:
            story = Story(function.name or self._speller.value(function), self._is_detailed)
            self.recorders[key] = IrRecorder(story, self._file, self._speller)
        self.recorders[key].record(function, cause)

    def listen(self, is_on: bool) -> None:
        for listeners, hear in ((LISTENERS, self._hear), (MISSED_LISTENERS, self._hear_missed)):
            if hear in listeners.current:
                listeners.current.remove(hear)
            if is_on:
                listeners.current.append(hear)

    def _recorder_of(self, place: Instruction) -> IrRecorder | None:
        unit = self._unit if place.parent is None else place.function
        return self.recorders.get(_key(unit)) if isinstance(unit, Function) else None

    def _hear(self, pass_name: str, place: Instruction, message: str) -> None:
        if recorder := self._recorder_of(place):
            recorder.remarks.append((place, message))

    def _hear_missed(self, pass_name: str, place: Instruction, message: str) -> None:
        if recorder := self._recorder_of(place):
            recorder.missed.append((place, message))

    def before(self, step: PassRun, unit: Function | Module) -> None:
        self._unit = unit
        is_worthwhile = isinstance(unit, Module) or (
            self._shows(unit) and unit.value_limit <= _MOST_REMARKED
        )
        self.listen(self._is_detailed and is_worthwhile)

    def after(self, step: PassRun, unit: Function | Module) -> None:
        definition = step.definition
        # A module pass may change a call's attributes, which does not count as an edit.
        is_trusted = definition.is_built_in and not (self._is_detailed and isinstance(unit, Module))
        functions = [unit] if isinstance(unit, Function) else unit.definitions
        watched = [_key(unit)] if isinstance(unit, Function) else list(self.recorders)
        present = {_key(each): each for each in functions if each.parent is not None}
        cause = Cause(step.name, definition.summary, is_trusted, self._runs[step])
        for function in present.values():
            self._record(function, cause)
        for key in watched:
            if key in self.recorders and key not in present:
                story = self.recorders[key].story
                story.removed_by = story.removed_by or step.name

    def after_stage(self, compilation: Compilation, stage: str) -> None:
        function = compilation.function.source
        if not self._shows(function):
            return
        if stage == "codegen-prepare":
            summary = "Reduces the strength of loops for the back end"
            self._record(function, Cause(stage, summary, False))
            recorder = self.recorders[_key(function)]
            recorder.analyse(function)
            self._machine = MachineRecorder(recorder.story, compilation, self._file)
        elif self._machine is not None:
            self._machine.record(stage)
