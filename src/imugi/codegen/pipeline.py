"""One function's way through the back end. `STAGES`, at the end, is the whole of it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, final

from imugi.analysis.machine_costs import core_for
from imugi.codegen.emit.dwarf.marks import Placement, mark_function
from imugi.codegen.emit.dwarf.scopes import FunctionScopes
from imugi.codegen.emit.function import emit_function, needs_unwind_table
from imugi.codegen.emit.symbols import Symbols
from imugi.codegen.frame.build import build_frame
from imugi.codegen.frame.shrink_wrap import FrameRegion
from imugi.codegen.isel.dag_trace import DagTrace
from imugi.codegen.isel.demand import drop_unread_bits
from imugi.codegen.isel.legalise.legaliser import Legaliser
from imugi.codegen.isel.lower.function import lower_function
from imugi.codegen.isel.node import Node
from imugi.codegen.isel.prepare import prepare, shared_anchors
from imugi.codegen.isel.select import select_instructions
from imugi.codegen.machine import Machine
from imugi.codegen.observers import observers_for
from imugi.codegen.opt.copies import drop_redundant_copies
from imugi.codegen.opt.hoist import hoist_and_share
from imugi.codegen.opt.selects import expand_selects
from imugi.codegen.opt.sink import sink
from imugi.codegen.options import CodegenOptions
from imugi.codegen.placement.layout import lay_out_blocks
from imugi.codegen.placement.relax import relax_branches
from imugi.codegen.regalloc.allocator import allocate
from imugi.codegen.regalloc.bundles import Bundle
from imugi.codegen.regalloc.liveness import Liveness
from imugi.codegen.regalloc.rewrite import rewrite
from imugi.codegen.schedule.regions import schedule_after_allocation, schedule_before_allocation
from imugi.codegen.schedule.timing import timings_for
from imugi.ir.function import Function
from imugi.mir.code import MachineBlock, MachineFunction
from imugi.mir.edges import dominance_of, split_critical_edges
from imugi.mir.spelling import function_text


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
        self.schedules = self.optimises and not source.has_attribute("minsize")
        self.costs = machine.costs_on(core_for(source, options.tune, options.cpu))
        self.timings = timings_for(machine, self.costs.core)
        self.syntax = target.syntax if options.filetype == "asm" else target.object_syntax
        self.scopes = scopes
        self.placement: Placement = ([], [])
        is_described = needs_unwind_table(source) or scopes is not None
        self.has_unwind_table = is_described and self.syntax.has_call_frame_information
        self.stage = "codegen-prepare"
        self.observers = observers_for(options)
        # Kept only if there are observers:
        self.trace: DagTrace | None = None
        self.values: list[Node | None] = []  # The node of each IR value, by id.
        self.pieces: list[Bundle] = []
        self.assembly = ""

    def run(self) -> str:
        """The function's assembly; or if asked to stop after a stage, its machine IR."""
        for stage in STAGES:
            self.stage = stage.name
            stage.run(self)
            self.announce(stage.name)
            if stage.name == self.options.stop_after:
                return function_text(self.function) + "\n"
        self.stage = "asm-printer"
        self.assembly = _print_assembly(self)
        self.announce(self.stage)
        return self.assembly

    def announce(self, event: str) -> None:
        for observer in self.observers:
            observer(self, event)


def _select(compilation: Compilation) -> None:
    function = compilation.function
    source = function.source
    is_watched = bool(compilation.observers)
    prepare(source, compilation.optimises, compilation.costs)
    compilation.announce("codegen-prepare")
    graph = Legaliser(compilation.machine, compilation.symbols, function, compilation.optimises)
    if compilation.optimises:
        graph.anchors = shared_anchors(source, compilation.symbols)
    if is_watched:
        graph.trace = compilation.trace = DagTrace(graph)
        compilation.values = lower_function(graph, source)
    else:
        lower_function(graph, source)
    graph.seal()
    drop_unread_bits(graph)
    if graph.trace is not None:
        for block in function.blocks:
            graph.trace.catch_up(block)
        compilation.announce("dag")
    if select_instructions(graph, is_watched):
        expand_selects(function)
    split_critical_edges(function)
    function.has_frame_pointer |= _wants_frame_pointer(function, compilation.options)


def _wants_frame_pointer(function: MachineFunction, options: CodegenOptions) -> bool:
    wanted = options.frame_pointer
    if not wanted and function.target.keeps_frame_pointers:
        wanted = function.source.attributes.function.string("frame-pointer") or ""
    if wanted.startswith("non-leaf"):
        return any(each.is_call for each in function.instructions)
    return wanted == "all" or wanted == "reserved"


def _optimise(compilation: Compilation) -> None:
    function = compilation.function
    if compilation.optimises:
        dominance = dominance_of(function)
        sink(function, compilation.machine, dominance)
        hoist_and_share(function, compilation.machine, dominance)
    for each in function.target.passes_before_allocation:
        each(function)


def _schedule(compilation: Compilation) -> None:
    if compilation.schedules:
        schedule_before_allocation(compilation.function, compilation.timings)


def _schedule_again(compilation: Compilation) -> None:
    if compilation.schedules:
        schedule_after_allocation(compilation.function, compilation.timings)


def _allocate(compilation: Compilation) -> None:
    function = compilation.function
    if compilation.options.verify:
        from imugi.codegen.regalloc.checker import AllocationChecker

        checker = AllocationChecker(function)
        _assign_registers(compilation)
        checker.check()
    else:
        _assign_registers(compilation)
    if compilation.optimises:
        drop_redundant_copies(function)
    for each in function.target.passes_after_allocation:
        each(function)


def _assign_registers(compilation: Compilation) -> None:
    function = compilation.function
    liveness = Liveness(function, compilation.machine)
    frameless: list[MachineBlock] = []
    if compilation.optimises and liveness.calls.positions and not function.has_frame_pointer:
        region = FrameRegion(function, liveness.needy.blocks, True)
        frameless = region.outside()
        liveness.frame_frequency = region.frequency
    pieces = allocate(liveness, compilation.optimises, frameless)
    if compilation.observers:
        compilation.pieces = pieces
    rewrite(liveness, pieces)


def _build_frame(compilation: Compilation) -> None:
    compilation.machine.target.fold_addresses(compilation.function)
    build_frame(
        compilation.function,
        compilation.machine,
        compilation.optimises,
        compilation.has_unwind_table,
    )


def _place_blocks(compilation: Compilation) -> None:
    lay_out_blocks(compilation.function, compilation.optimises)
    relax_branches(compilation.function, compilation.machine)


def _print_assembly(compilation: Compilation) -> str:
    if compilation.scopes is not None:
        compilation.placement = mark_function(compilation.function, compilation.scopes)
    lines = emit_function(
        compilation.function,
        compilation.machine,
        compilation.symbols,
        compilation.syntax,
        compilation.options.function_sections,
        compilation.has_unwind_table,
    )
    return "\n".join([*lines, "", ""])


@final
class Stage:
    def __init__(self, name: str, run: Callable[[Compilation], None]) -> None:
        self.name = name
        self.run = run


STAGES: Final = [
    Stage("isel", _select),
    Stage("machine-opt", _optimise),
    Stage("machine-scheduler", _schedule),
    Stage("regalloc", _allocate),
    Stage("post-RA-sched", _schedule_again),
    Stage("prologepilog", _build_frame),
    Stage("block-placement", _place_blocks),
]
STAGE_NAMES: Final = [each.name for each in STAGES]
