"""What the back end does to one function. `STAGES`, at the end, is the whole of it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Final, final

from imugi.codegen.choices import Try
from imugi.codegen.frame.build import build_frame
from imugi.codegen.isel.demand import drop_unread_bits
from imugi.codegen.isel.legalise.legaliser import Legaliser
from imugi.codegen.isel.lower.function import lower_function
from imugi.codegen.isel.prepare import prepare, shared_anchors
from imugi.codegen.isel.select import select_instructions
from imugi.codegen.opt.copies import drop_redundant_copies
from imugi.codegen.opt.selects import expand_selects
from imugi.codegen.options import CodegenOptions
from imugi.codegen.placement.layout import lay_out_blocks
from imugi.codegen.placement.relax import relax_branches
from imugi.codegen.regalloc.allocator import allocate
from imugi.codegen.regalloc.liveness import Liveness
from imugi.codegen.regalloc.rewrite import rewrite
from imugi.codegen.registry import ALLOCATORS, LATE_SCHEDULERS, SCHEDULERS, Scheduler, chosen
from imugi.ir.instruction import Instruction
from imugi.isa.registers import FIRST_VIRTUAL, Bank
from imugi.mir.edges import dominance_of, split_critical_edges
from imugi.mir.function import Form, MachineFunction

if TYPE_CHECKING:
    from imugi.codegen.pipeline import Compilation


def _select(compilation: Compilation) -> None:
    function = compilation.function
    source = function.source
    is_watched = bool(compilation.observers)
    repertoire = compilation.machine.repertoire
    has_custom = repertoire is not None
    countdowns: list[Instruction] | None = None
    if repertoire is not None and repertoire.wants_countdowns(source):
        countdowns = []
    if has_custom and compilation.optimises:
        from imugi.codegen.matching import prepare_for_lanes

        prepare_for_lanes(source, compilation.machine, compilation.costs.core)
    if compilation.optimises and compilation.machine.vector_shapes is not None:
        from imugi.codegen.vector.lower.totals import keep_totals_in_vectors
        from imugi.codegen.vector.moves.reversals import cancel_reversals
        from imugi.codegen.vector.moves.strides import find_strides

        cancel_reversals(source)
        keep_totals_in_vectors(source, compilation.machine.vector_shapes)
        find_strides(source, compilation.machine.vector_shapes)
    prepare(source, compilation.reorders, compilation.costs, countdowns, compilation.choices)
    if has_custom and compilation.optimises:
        from imugi.codegen.matching import match_by_meaning

        compilation.events = match_by_meaning(
            source,
            compilation.machine,
            compilation.costs.core,
            compilation.options.reports_instructions,
        )
    compilation.announce("codegen-prepare")
    graph = Legaliser(
        compilation.machine,
        compilation.costs.core,
        compilation.symbols,
        function,
        compilation.optimises,
    )
    function.distance_size = _distance_size(compilation)
    graph.avoids_tail_calls = bool(compilation.choices & Try.NO_TAIL_CALLS)
    if compilation.optimises:
        graph.anchors = shared_anchors(source, compilation.symbols)
    if is_watched:
        from imugi.codegen.isel.dag_trace import DagTrace

        graph.trace = compilation.trace = DagTrace(graph)
    values = lower_function(graph, source)
    if graph.trace is not None:
        compilation.values = values
        graph.trace.finish(values)
    tracker = None
    if compilation.scopes is not None and compilation.scopes.variables:
        from imugi.codegen.isel.variables import TermMaker

        tracker = TermMaker(graph, values, compilation.scopes)
    graph.seal()
    drop_unread_bits(graph)
    if is_watched:
        compilation.announce("dag")
    if select_instructions(graph, is_watched):
        expand_selects(function)
    if tracker is not None:
        tracker.finish()
    split_critical_edges(function)
    if graph.has_vectors and not function.has_vectors:
        own = function.classes[FIRST_VIRTUAL:]
        function.has_vectors = any([each.bank == Bank.VECTOR for each in own])
    if repertoire is not None:
        from imugi.codegen.fusion.stages import after_selection

        counters = [values[each.id] for each in countdowns or [] if each.parent is not None]
        after_selection(function, compilation.machine, repertoire, counters)
    function.has_frame_pointer |= _wants_frame_pointer(function, compilation.options)


def _distance_size(compilation: Compilation) -> int:
    """A distance costs an addition. It is shorter, and needs no work from the dynamic linker."""
    target = compilation.machine.target
    if not compilation.is_small or not target.is_standard:
        return 0
    if compilation.choices & Try.SHORT_TABLES:
        return 2
    is_loaded_near = not compilation.function.source.section  # Else it may be far from its table.
    return 4 if is_loaded_near and (target.options.is_pic or target.registers.width == 64) else 0


def _wants_frame_pointer(function: MachineFunction, options: CodegenOptions) -> bool:
    wanted = options.frame_pointer
    if not wanted and function.target.keeps_frame_pointers:
        wanted = function.source.attributes.function.string("frame-pointer") or ""
    if wanted.startswith("non-leaf"):
        return any(each.is_call for each in function.instructions)
    return wanted == "all" or wanted == "reserved"


def _optimise(compilation: Compilation) -> None:
    function = compilation.function
    if compilation.reorders:
        dominance = dominance_of(function)
        if function.has_vectors:
            from imugi.codegen.vector.passes.stages import optimise

            optimise(function, compilation.machine, dominance, compilation.choices)
        else:
            from imugi.codegen.opt.hoist import hoist_and_share
            from imugi.codegen.opt.sink import sink

            sink(function, compilation.machine, dominance)
            hoist_and_share(function, compilation.machine, dominance, compilation.choices)


def _schedule(compilation: Compilation) -> None:
    machine = compilation.machine
    if machine.repertoire is not None:
        from imugi.codegen.fusion.stages import before_scheduling

        before_scheduling(compilation.function, machine, machine.repertoire)
    if not _schedule_by_plugin(compilation, SCHEDULERS.current) and compilation.schedules:
        from imugi.codegen.schedule.regions import schedule_before_allocation

        schedule_before_allocation(compilation.function, compilation.timings)


def _schedule_again(compilation: Compilation) -> None:
    if not _schedule_by_plugin(compilation, LATE_SCHEDULERS.current) and compilation.schedules:
        from imugi.codegen.schedule.regions import schedule_after_allocation

        schedule_after_allocation(compilation.function, compilation.timings)


def _schedule_by_plugin(compilation: Compilation, table: dict[str, Scheduler]) -> bool:
    name = chosen(list(table), compilation.options.scheduler)
    if name and compilation.optimises:
        from imugi.codegen.user_passes import run_checked, schedule_with

        function = compilation.function
        run_checked(
            compilation, f"scheduler '{name}'", lambda: schedule_with(table[name], function)
        )
    return bool(name)


def _set_vector_state(compilation: Compilation) -> None:
    from imugi.codegen.vector.passes.stages import set_state

    set_state(compilation.function, compilation.machine)


def _allocate(compilation: Compilation) -> None:
    function = compilation.function
    if compilation.verifies:
        from imugi.codegen.regalloc.checker import AllocationChecker

        compilation.checker = AllocationChecker(function)
    name = chosen(list(ALLOCATORS.current), compilation.options.allocator)
    if name:
        from imugi.codegen.user_passes import run_checked

        run_checked(
            compilation, f"allocator '{name}'", lambda: _assign_registers(compilation, name)
        )
    else:
        _assign_registers(compilation, "")
    if compilation.optimises:
        drop_redundant_copies(function)
    if function.has_vectors:
        from imugi.codegen.vector.passes.copies import make_type_valid

        make_type_valid(function)


def _assign_registers(compilation: Compilation, allocator: str) -> None:
    function = compilation.function
    liveness = Liveness(function, compilation.machine)
    if allocator:
        from imugi.codegen.regalloc.ranges import allocate_with

        pieces = allocate_with(ALLOCATORS.current[allocator], liveness)
    else:
        pieces = allocate(liveness, compilation.optimises)
    if compilation.observers:
        compilation.pieces = pieces
    rewrite(liveness, pieces)
    function.form = Form.ALLOCATED


def _build_frame(compilation: Compilation) -> None:
    machine = compilation.machine
    if machine.repertoire is not None:
        from imugi.codegen.fusion.stages import before_framing

        late = [e for e in compilation.stages if e.form >= Form.FRAMED and e not in STAGES]
        before_framing(compilation.function, machine, machine.repertoire, bool(late))
    compilation.machine.target.fold_addresses(compilation.function)
    if compilation.is_small:
        from imugi.codegen.size.shrink import shrink_allocated

        shrink_allocated(compilation.function, compilation.machine)
    build_frame(
        compilation.function,
        compilation.machine,
        compilation.optimises,
        compilation.has_unwind_table,
    )


def _place_blocks(compilation: Compilation) -> None:
    lay_out_blocks(compilation.function, compilation.optimises)
    if compilation.is_small or (compilation.optimises and compilation.machine.has_push):
        from imugi.codegen.size.shrink import shrink_placed

        shrink_placed(compilation.function, compilation.machine)
    compilation.machine.target.add_hints(compilation.function)
    relax_branches(compilation.function, compilation.machine)


@final
class Stage:
    """`form` is that in which it leaves the function."""

    def __init__(self, name: str, run: Callable[[Compilation], None], form: int) -> None:
        self.name = name
        self.run = run
        self.form = form


STAGES: Final = [
    Stage("isel", _select, Form.SSA),
    Stage("machine-opt", _optimise, Form.SSA),
    Stage("machine-scheduler", _schedule, Form.SSA),
    Stage("vsetvli", _set_vector_state, Form.SSA),  # Only for a function that has vectors.
    Stage("regalloc", _allocate, Form.ALLOCATED),
    Stage("post-RA-sched", _schedule_again, Form.ALLOCATED),
    Stage("prologepilog", _build_frame, Form.FRAMED),
    Stage("block-placement", _place_blocks, Form.PLACED),
]
