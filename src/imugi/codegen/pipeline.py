"""One function's way through the back end."""

from __future__ import annotations

import os
import sys
from typing import Final, final

from imugi.codegen.emit.dwarf.marks import Placement, mark_function
from imugi.codegen.emit.dwarf.survey import Survey
from imugi.codegen.emit.function import emit_function, machine_ir, needs_unwind_table
from imugi.codegen.emit.symbols import Symbols
from imugi.codegen.frame.build import build_frame
from imugi.codegen.frame.shrink_wrap import FrameRegion
from imugi.codegen.isel.dag_trace import DagTrace, block_title, dag_dot, dag_text
from imugi.codegen.isel.demand import drop_unread_bits
from imugi.codegen.isel.legalise.legaliser import Legaliser
from imugi.codegen.isel.lower.function import lower_function
from imugi.codegen.isel.node import Node
from imugi.codegen.isel.prepare import prepare, shared_anchors
from imugi.codegen.isel.select import select_instructions
from imugi.codegen.machine import Machine
from imugi.codegen.opt.copies import drop_redundant_copies
from imugi.codegen.opt.hoist import hoist_and_share
from imugi.codegen.opt.selects import expand_selects
from imugi.codegen.opt.sink import sink
from imugi.codegen.options import STAGES, CodegenOptions
from imugi.codegen.placement.layout import lay_out_blocks
from imugi.codegen.placement.relax import relax_branches
from imugi.codegen.regalloc.allocator import allocate
from imugi.codegen.regalloc.bundles import Bundle
from imugi.codegen.regalloc.checker import check_allocation
from imugi.codegen.regalloc.liveness import Liveness
from imugi.codegen.regalloc.rewrite import rewrite
from imugi.ir.function import Function
from imugi.mir.code import CALL, MachineBlock, MachineFunction
from imugi.mir.edges import dominance_of, split_critical_edges
from imugi.support.trace import channel

_ISEL: Final = channel("isel")
_LEGALISE: Final = channel("legalize-types")
_ALLOCATION: Final = channel("regalloc")


@final
class Compilation:
    def __init__(
        self,
        source: Function,
        machine: Machine,
        symbols: Symbols,
        options: CodegenOptions,
        survey: Survey | None,
    ) -> None:
        self.machine = machine
        self.symbols = symbols
        self.options = options
        self.function = MachineFunction(
            source, symbols.of(source).name, symbols.function_index[source]
        )
        is_literal = source.has_attribute("optnone") or source.has_attribute("strictfp")
        self.optimises = options.level > 0 and not is_literal
        target = machine.target
        self.syntax = target.syntax if options.filetype == "asm" else target.object_syntax
        self.survey = survey
        self.placement: Placement = ([], [])
        is_described = needs_unwind_table(source) or survey is not None
        self.has_unwind_table = is_described and self.syntax.has_call_frame_information
        self.stage = "codegen-prepare"
        # For the observer:
        self.trace: DagTrace | None = None
        self.values: list[Node | None] = []  # The node of each IR value, by id.
        self.pieces: list[Bundle] = []

    def run(self) -> str:
        """The function's assembly; or if asked to stop after a stage, its machine IR."""
        function = self.function
        steps = [self._select, self._improve, self._allocate, self._build_frame, self._place_blocks]
        for stage, step in zip(STAGES, steps):
            self.stage = stage
            step()
            options = self.options
            if (
                stage in options.print_after
                or options.observer is not None
                or options.stop_after == stage
            ):
                text = self._listing()
                if stage in options.print_after:
                    print(f"# *** IR Dump After {stage} ***\n{text}", file=sys.stderr)
                self._tell(stage, text)
                if options.stop_after == stage:
                    return text + "\n"
        self.stage = "asm-printer"
        if self.survey is not None:
            self.placement = mark_function(function, self.survey)
        lines = emit_function(
            function,
            self.machine,
            self.symbols,
            self.syntax,
            self.options.function_sections,
            self.has_unwind_table,
        )
        text = "\n".join([*lines, "", ""])
        self._tell(self.stage, text)
        return text

    def _listing(self) -> str:
        return machine_ir(self.function, self.machine.target.object_syntax)

    def _tell(self, stage: str, text: str) -> None:
        if self.options.observer is not None:
            self.options.observer(self, stage, text)

    def _select(self) -> None:
        function = self.function
        source = function.source
        options = self.options
        prepare(source, self.optimises)
        self._tell("codegen-prepare", "")
        graph = Legaliser(self.machine, self.symbols, function, self.optimises)
        if self.optimises:
            graph.anchors = shared_anchors(source, self.symbols)
        if _ISEL.on or _LEGALISE.on or options.dag_folder or options.observer is not None:
            graph.trace = self.trace = DagTrace(graph)
        is_watched = options.observer is not None
        if is_watched:
            self.values = lower_function(graph, source)
        else:
            lower_function(graph, source)
        graph.seal()
        drop_unread_bits(graph)
        if graph.trace is not None:
            self._show_dags(graph, graph.trace)
            self._tell("dag", "")
        if select_instructions(graph, is_watched):
            expand_selects(function)
        split_critical_edges(function)
        if _ISEL.on:
            _ISEL.say(f"Selected selection DAG:\n{self._listing()}")
        wanted = options.frame_pointer
        if not wanted and self.machine.target.keeps_frame_pointers:
            wanted = source.attributes.function.string("frame-pointer") or ""
        if (
            wanted == "all"
            or wanted == "reserved"
            or wanted.startswith("non-leaf")
            and self._has_calls()
        ):
            function.has_frame_pointer = True

    def _has_calls(self) -> bool:
        return any(
            each.declaration is CALL
            for block in self.function.blocks
            for each in block.instructions
        )

    def _show_dags(self, graph: Legaliser, trace: DagTrace) -> None:
        for block in self.function.blocks:
            trace.catch_up(block)
            phis = graph.phis[block.id]
            self._show_dag(graph, block, "Initial", phis + trace.built[block])
            if _LEGALISE.on and block in trace.story:
                _LEGALISE.say("\n".join(trace.story[block]))
            self._show_dag(
                graph, block, "Legalized", [n for n in phis + graph.nodes[block.id] if n.demanded]
            )

    def _show_dag(
        self, graph: Legaliser, block: MachineBlock, state: str, nodes: list[Node]
    ) -> None:
        title = f"{state} selection DAG: {block_title(graph, block)}"
        if _ISEL.on:
            _ISEL.say(dag_text(title, nodes))
        if self.options.dag_folder:
            name = f"dag.{self.function.index}.bb{block.id}.{state.lower()}.dot"
            with open(
                os.path.join(self.options.dag_folder, name), "w", encoding="utf-8", errors="replace"
            ) as file:
                file.write(dag_dot(title, nodes))

    def _improve(self) -> None:
        if self.optimises:
            dominance = dominance_of(self.function)
            sink(self.function, self.machine, dominance)
            hoist_and_share(self.function, self.machine, dominance)
        for each in self.machine.target.passes_before_allocation:
            each(self.function)

    def _allocate(self) -> None:
        function = self.function
        liveness = Liveness(function, self.machine)
        frameless: list[MachineBlock] = []
        if self.optimises and liveness.calls.positions and not function.has_frame_pointer:
            region = FrameRegion(function, liveness.needy.blocks, True)
            frameless = region.outside()
            liveness.frame_frequency = region.frequency
        pieces = allocate(liveness, self.optimises, frameless)
        if self.options.observer is not None:
            self.pieces = pieces
        if _ALLOCATION.on:
            spell = self.machine.target.object_syntax.register
            for piece in pieces:
                spans = " ".join(
                    [f"{spell(each.register)}[{each.start},{each.end})" for each in piece.spans]
                )
                place = spell(piece.location) if piece.location >= 0 else "the stack"
                _ALLOCATION.say(f"assigning {spans} to {place}")
        rewrite(liveness, pieces, self.options.verify)
        if self.options.verify:
            check_allocation(function, self.machine)
        if self.optimises:
            drop_redundant_copies(function, self.machine.registers.return_address)
        for each in self.machine.target.passes_after_allocation:
            each(function)

    def _build_frame(self) -> None:
        build_frame(self.function, self.machine, self.optimises, self.has_unwind_table)

    def _place_blocks(self) -> None:
        lay_out_blocks(self.function, self.optimises)
        relax_branches(self.function, self.machine)
