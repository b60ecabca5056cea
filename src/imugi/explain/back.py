"""Records one function's way through the back end.

A machine instruction keeps the debug location of the IR that it came from. So each IR instruction
is given a location of its own, by which the page ties machine code to values.
"""

from __future__ import annotations

from imugi.codegen.isel.dag_trace import holders_of
from imugi.codegen.isel.node import Node
from imugi.codegen.pipeline import Compilation
from imugi.codegen.schedule.diagram import pipeline_rows
from imugi.explain.dags import Dags
from imugi.explain.frame import describe_frame
from imugi.explain.naming import spelled
from imugi.explain.source import SourceFile
from imugi.explain.story import Place, Story
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MDNode
from imugi.ir.opcodes import Op
from imugi.ir.value import Value
from imugi.isa.operations import DagIs
from imugi.isa.registers import FIRST_VIRTUAL
from imugi.machine.syntax import Syntax
from imugi.mir.code import MachineInstruction
from imugi.mir.spelling import block_heading, instruction_text, phi_text

_MOST_HOSTS = 8
# Each stage's title and summary, and whether it is shown as a diff.
_MACHINE_STAGES = {
    "isel": ("isel", "Patterns cover the DAGs with instructions, on virtual registers", False),
    "machine-opt": ("machine-opt", "Sink, hoist and share machine instructions", True),
    "machine-scheduler": ("schedule", "Reorder each block, so that the core waits less", True),
    "vsetvli": ("vsetvli", "Set the length and the type that each vector instruction needs", True),
    "post-RA-sched": ("schedule again", "Move reloads and copies away from their uses", True),
    "regalloc": ("regalloc", "Physical registers, with copies and spills in place of phis", False),
    "prologepilog": ("frame", "Lay out the frame, and add the prologue and the epilogues", True),
    "block-placement": (
        "block-placement",
        "Order the blocks, so that likely edges fall through",
        True,
    ),
}


class MachineRecorder:
    def __init__(self, story: Story, compilation: Compilation, file: SourceFile) -> None:
        self._story = story
        self._compilation = compilation
        self._function = compilation.function
        self._syntax = compilation.machine.target.object_syntax
        self._origins: dict[MDNode | None, Instruction] = {}
        self._places: dict[Instruction, Place] = {}
        self._holders: dict[MachineInstruction, list[tuple[int, int]]] = {}  # Physical, virtual.
        self._virtual: dict[MachineInstruction, list[int]] = {}  # Operands at the last stage.
        self._listing: list[int] = []
        self._rows: list[int] = []  # In the last listing, of each of the allocator's positions.
        for instruction in self._function.source.instructions:
            self._places[instruction] = file.place_of(instruction.location)
            instruction.location = MDNode([])
            self._origins[instruction.location] = instruction

    def record(self, stage: str) -> None:
        if stage == "dag":
            self._add_dags()
        elif stage == "asm-printer":
            self._add_pipeline()
            self._add_assembly(self._compilation.assembly)
        else:
            if stage == "isel":
                self._note_parts()
                self._note_hosts()
            elif stage == "regalloc":
                self._add_live_ranges()
                self._note_holders()
            self._add_listing(stage)
            self._virtual = {each: each.defs + each.uses for each in self._function.instructions}

    def _values(self) -> list[tuple[Value, list[Node]]]:
        """Each IR value, with its node and then the legal nodes that hold it."""
        source = self._function.source
        found: list[tuple[Value, list[Node]]] = []
        values: list[Value] = [*source.arguments, *source.instructions]
        for value in values:
            node = self._compilation.values[value.id]
            if node is not None and value.name:
                found.append((value, [node, *holders_of(node)]))
        return found

    def _add_dags(self) -> None:
        trace = self._compilation.trace
        assert trace is not None
        names = {node: spelled(value) for value, nodes in self._values()[::-1] for node in nodes}
        dags = Dags(trace, names, self._places, self._story.namer)
        summary = "Each block's operations, before and after they are fitted to the machine's types"
        self._story.add_stage("dags", "legalise", summary, [])["blocks"] = [
            dags.of_block(block, self._story.is_detailed) for block in self._function.blocks
        ]

    def _note_parts(self) -> None:
        for value, nodes in self._values():
            held = [each for each in dict.fromkeys(nodes) if not DagIs.LEAF[each.op]]
            self._story.parts[spelled(value)] = [f"t{each.id}" for each in held] + [
                self._syntax.register(each.register)
                for each in held
                if each.register >= FIRST_VIRTUAL
            ]

    def _note_hosts(self) -> None:
        """An instruction that left no code was selected together with those that use it."""
        name_of = self._story.namer.name_of
        coded = {self._origins.get(each.location) for each in self._function.instructions}
        hosts: dict[Instruction, list[Instruction]] = {}
        for each in reversed(self._function.source.instructions):
            if each in coded:
                hosts[each] = [each]
            elif each.opcode != Op.PHI and each.opcode != Op.ALLOCA:
                found = [host for user in each.users_view() for host in hosts.get(user, [])]
                hosts[each] = list(dict.fromkeys(found))[:_MOST_HOSTS]
                if found:
                    self._story.hosts[name_of(each)] = [name_of(host) for host in hosts[each]]

    def _add_listing(self, stage: str) -> None:
        function = self._function
        pool = self._story.lines
        listing: list[int] = []
        self._rows = []
        for block in function.blocks:
            self._rows.append(len(listing))
            phis = [f"  {phi_text(function, block, each)}" for each in block.phis]
            for line in [block_heading(block), *phis]:
                listing.append(pool.add((block, line), (line, "", (), [])))
            for instruction in block.instructions:
                self._rows.append(len(listing))
                line = f"  {instruction_text(function, instruction)}"
                listing.append(self._line(line, instruction, self._syntax))
            if block.succs:
                line = f"  # successors: {', '.join([f'bb.{each.id}' for each in block.succs])}"
                listing.append(pool.add((block, line), (line, "", (), [])))
        self._rows.append(len(listing))
        title, summary, is_diff = _MACHINE_STAGES.get(stage, (stage, "A plug-in's pass", True))
        if listing != self._listing or stage == "prologepilog":
            added = self._story.add_stage("machine", title, summary, listing)
            added["follows"] = is_diff
            if stage == "prologepilog":
                added["frame"] = describe_frame(self._compilation)
        self._listing = listing

    def _line(self, text: str, instruction: MachineInstruction, syntax: Syntax) -> int:
        origin = self._origins.get(instruction.location)
        held = [
            (syntax.register(physical), syntax.register(virtual))
            for physical, virtual in self._holders.get(instruction, [])
        ]
        name = "" if origin is None else self._story.namer.name_of(origin)
        place = () if origin is None else self._places[origin]
        return self._story.lines.add((instruction, text), (text, name, place, held))

    def _add_live_ranges(self) -> None:
        """Beside the last listing. The allocator counts two positions for each instruction."""
        spell = self._syntax.register
        ranges = [
            (spell(span.register), piece.location, self._height(span.start), self._height(span.end))
            for piece in self._compilation.pieces
            for span in piece.spans
        ]
        used = {each[1] for each in ranges}
        summary = "Each bar is a value's life, in the column of the register that it was given"
        stage = self._story.add_stage("machine", "live ranges", summary, self._listing)
        stage["ranges"] = ranges
        stage["registers"] = [(each, spell(each)) for each in sorted(used) if each >= 0]

    def _height(self, position: int) -> float:
        """In rows of the listing."""
        return self._rows[position >> 1] + (position & 1) / 2

    def _note_holders(self) -> None:
        pieces = self._compilation.pieces
        given = {(piece.location, span.register) for piece in pieces for span in piece.spans}
        for block in self._function.blocks:
            for each in block.instructions:
                pairs = zip(each.defs + each.uses, self._virtual.get(each, []))
                self._holders[each] = [pair for pair in pairs if pair in given]

    def _add_pipeline(self) -> None:
        timings = self._compilation.timings
        listing: list[int] = []
        for block in self._function.blocks:
            rows, cycles, stalls = pipeline_rows(block, timings)
            heading = f"bb.{block.id}:  # {cycles} cycles, {stalls} of them stalls"
            listing.append(self._story.lines.add((block, heading), (heading, "", (), [])))
            for instruction, row in rows:
                text = instruction_text(self._function, instruction).partition("\n")[0]
                listing.append(self._line(f"  {text[:32]:33}|{row}", instruction, self._syntax))
        summary = (
            f"Each block on the core '{timings.core.name}', a column for each cycle:"
            " # issues, = is on its way, and . stalls"
        )
        self._story.add_stage("machine", "pipeline", summary, listing)["follows"] = False

    def _add_assembly(self, text: str) -> None:
        syntax = self._compilation.syntax
        pending = [
            (line, each)
            for block in self._function.blocks
            for each in block.instructions
            if each.assembly is None and not each.is_marker
            for line in syntax.instruction(each).split("\n")
        ][::-1]
        listing: list[int] = []
        for number, line in enumerate(text.rstrip("\n").split("\n")):
            if pending and line == pending[-1][0]:
                listing.append(self._line(line, pending.pop()[1], syntax))
            else:
                listing.append(self._story.lines.add(number, (line, "", (), [])))
        summary = "What the assembler is given"
        if self._compilation.runs is not None:
            summary += ", except that sequences which repeat may yet be outlined into routines"
        self._story.add_stage("assembly", "assembly", summary, listing)
