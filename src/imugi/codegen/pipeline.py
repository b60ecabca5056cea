"""Takes a function through the stages of `stages.py` and those of plug-ins, and prints it."""

from __future__ import annotations

from typing import TYPE_CHECKING, final

from imugi.analysis.machine_costs import core_for
from imugi.codegen.emit.function import emit_function, needs_unwind_table
from imugi.codegen.emit.symbols import Symbols
from imugi.codegen.findings import InstructionEvent
from imugi.codegen.frame.lists import can_call_routines
from imugi.codegen.isel.node import Node
from imugi.codegen.machine import Machine
from imugi.codegen.options import CodegenOptions, StageObserver
from imugi.codegen.regalloc.bundles import Bundle
from imugi.codegen.registry import MACHINE_PASSES, UsersPass, has_plugins
from imugi.codegen.schedule.timing import timings_for
from imugi.codegen.stages import STAGES, Stage
from imugi.ir.function import Function
from imugi.machine.target import Target
from imugi.mir.function import Form, MachineFunction
from imugi.support.trace import is_tracing

if TYPE_CHECKING:
    from imugi.codegen.emit.dwarf.marks import Placement
    from imugi.codegen.emit.dwarf.scopes import FunctionScopes
    from imugi.codegen.isel.dag_trace import DagTrace
    from imugi.codegen.regalloc.checker import AllocationChecker
    from imugi.codegen.size.runs import RunFinder, Runs


@final
class Compilation:
    def __init__(
        self,
        source: Function,
        machine: Machine,
        symbols: Symbols,
        options: CodegenOptions,
        scopes: FunctionScopes | None,
    ) -> None:
        self.machine = machine
        self.symbols = symbols
        self.options = options
        target = machine.target
        self.function = MachineFunction(
            source, symbols.of(source).name, symbols.function_index[source], target
        )
        is_literal = source.has_attribute("optnone") or source.has_attribute("strictfp")
        self.optimises = options.level > 0 and not is_literal
        self.reorders = self.optimises and not source.has_attribute("optdebug")
        self.schedules = self.reorders and not source.has_attribute("minsize")
        self.is_tiny = self.optimises and source.has_attribute("minsize")
        self.is_small = self.is_tiny or (self.optimises and source.has_attribute("optsize"))
        self.choices = 0  # Bits of `Try`.
        self.costs = machine.costs_on(core_for(source, options.tune, options.cpu))
        self.timings = timings_for(machine, self.costs.core)
        self.syntax = target.syntax if options.filetype == "asm" else target.object_syntax
        self.scopes = scopes
        self.placement: Placement = ([], [], [])
        is_described = needs_unwind_table(source) or scopes is not None or options.has_debug_frame
        self.has_unwind_table = is_described and self.syntax.has_call_frame_information
        self.stage = "codegen-prepare"
        self.observers = _observers(options)
        self.stages = stages_for(target)
        self.running = ""  # What of a plug-in's is running, if anything.
        self.verifies = options.verify or is_extended(target) or options.machine_ir is not None
        self.checker: AllocationChecker | None = None  # From allocation until there is a frame.
        self.events: list[InstructionEvent] = []
        # Kept only if there are observers:
        self.trace: DagTrace | None = None
        self.values: list[Node | None] = []  # The node of each IR value, by id.
        self.pieces: list[Bundle] = []
        self.assembly = ""
        self.runs: Runs | None = None  # For the outliner.

    def run(self) -> str:
        """The function's assembly; or if asked to stop after a stage, its machine IR."""
        options = self.options
        function = self.function
        names = [each.name for each in self.stages]
        first = 0
        if options.machine_ir is not None:
            first = names.index(options.start_after) + 1
            function.form = self.stages[first - 1].form
            options.machine_ir.fill(function)
        elif self.is_tiny:
            self._choose()
        if not options.stop_after:
            self._run(self.stages[first:])
            return self._finish()
        from imugi.mir.text.shared import IrNumbering
        from imugi.mir.text.writer import write_function

        numbering = IrNumbering(function.source)
        self._run(self.stages[first : names.index(options.stop_after) + 1])
        _note_selections(self)
        return write_function(function, numbering)

    def _choose(self) -> None:
        """A plug-in's code may print or count, and matching is slow, so neither is tried twice."""
        from imugi.codegen.size.trials import best_choices

        if is_extended(self.machine.target) or self.machine.repertoire is not None:
            return
        source = self.function.source
        has_routines = can_call_routines(self.function, self.machine)
        self.choices = best_choices(source, has_routines, self._size_with)

    def _size_with(self, copy: Function, choices: int) -> int:
        from imugi.codegen.size.measure import ruler_for

        own = self.function
        trial = Compilation(own.source, self.machine, self.symbols, self.options, None)
        trial.function = MachineFunction(copy, own.name, own.index, own.target)
        trial.choices = choices
        trial.observers = []
        trial.verifies = trial.has_unwind_table = False
        trial._run(STAGES)
        return ruler_for(self.machine).function_size(trial.function)

    def _run(self, stages: list[Stage]) -> None:
        for stage in stages:
            if stage.name == "vsetvli" and not self.function.has_vectors:
                continue
            self.stage = stage.name
            stage.run(self)
            self.function.form = stage.form
            if self.verifies:
                self._verify()
            self.announce(stage.name)

    def _verify(self) -> None:
        from imugi.mir.verifier import verify_machine_function

        verify_machine_function(self.function)
        if self.function.form != Form.ALLOCATED:
            self.checker = None
        elif self.checker is not None:
            self.checker.check()

    def _finish(self) -> str:
        self.stage = "asm-printer"
        self.assembly = _print_assembly(self)
        self.announce(self.stage)
        return self.assembly

    def announce(self, event: str) -> None:
        for observer in self.observers:
            observer(self, event)


def _observers(options: CodegenOptions) -> list[StageObserver]:
    if not (is_tracing() or options.dag_folder or options.print_after):
        return options.observers
    from imugi.codegen.observers import observers_for

    return observers_for(options)


def _run_finder(compilation: Compilation) -> RunFinder | None:
    is_wanted = compilation.is_tiny and compilation.options.outlines
    if not is_wanted or not compilation.machine.target.is_standard:
        return None
    from imugi.codegen.size.runs import RunFinder, may_outline_from

    if not may_outline_from(compilation.function):
        return None
    finder = RunFinder(compilation.function, compilation.machine)
    compilation.runs = finder.runs
    finder.runs.has_unwind_table = compilation.has_unwind_table
    return finder


def _note_selections(compilation: Compilation) -> None:
    if compilation.machine.repertoire is not None:
        from imugi.codegen.matching import selections

        compilation.events += selections(compilation.function)


def _print_assembly(compilation: Compilation) -> str:
    machine = compilation.machine
    if machine.repertoire is not None:
        from imugi.codegen.fusion.stages import before_printing

        before_printing(compilation.function, machine, machine.repertoire)
    _note_selections(compilation)
    finder = _run_finder(compilation)
    if compilation.scopes is not None:
        from imugi.codegen.emit.dwarf.marks import mark_function

        compilation.placement = mark_function(compilation.function, compilation.scopes, machine)
    if finder is not None:
        finder.mark()
    lines = emit_function(
        compilation.function,
        compilation.machine,
        compilation.symbols,
        compilation.syntax,
        compilation.options.function_sections,
        compilation.has_unwind_table,
    )
    text = "\n".join([*lines, "", ""])
    return text if finder is None else finder.unmarked(text)


def is_extended(target: Target) -> bool:
    """Will a plug-in's code work on the machine IR?"""
    return has_plugins() or bool(target.passes_before_allocation or target.passes_after_allocation)


def stages_for(target: Target | None) -> list[Stage]:
    """The table, with the passes of plug-ins and those of the target."""
    passes = list(MACHINE_PASSES.current.values())
    if target is not None:
        for after, own in [
            ("machine-opt", target.passes_before_allocation),
            ("regalloc", target.passes_after_allocation),
        ]:
            passes += [UsersPass(getattr(each, "__name__", "pass"), after, each) for each in own]
    if not passes:
        return STAGES
    return [each for stage in STAGES for each in _with_followers(stage, passes)]


def _with_followers(stage: Stage, passes: list[UsersPass]) -> list[Stage]:
    found = [stage]
    for index, each in enumerate(passes):
        if each.after == stage.name:
            found += _with_followers(_stage_of(each, stage.form), passes[index + 1 :])
    return found


def _stage_of(own: UsersPass, form: int) -> Stage:
    def run(compilation: Compilation) -> None:
        from imugi.codegen.user_passes import run_checked

        run_checked(compilation, f"pass '{own.name}'", lambda: own.run(compilation.function))

    return Stage(own.name, run, form)


def stage_names() -> list[str]:
    return [each.name for each in stages_for(None)]
