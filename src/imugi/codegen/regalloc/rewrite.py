"""Puts the allocation into the code: physical registers, and moves wherever a value changes place.

A value whose place is the stack is in its family's slot, or can be made again. It is stored either
once, where it is defined, or each time that it leaves a register while the slot is out of date,
whichever runs less often.
"""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.regalloc.bundles import Bundle, Family, Span, span_index
from imugi.codegen.regalloc.liveness import Liveness
from imugi.codegen.regalloc.moves import Move, Sequencer, copied_width, slot_place
from imugi.codegen.regalloc.occupancy import Occupancy
from imugi.isa.registers import FIRST_VIRTUAL, NO_REGISTER, PHYSICAL_REGISTERS, Bank, first_unit
from imugi.mir.code import COPY, JOIN, SPLIT, MachineBlock, MachineInstruction
from imugi.mir.operands import Slot
from imugi.mir.variables import find_definitions, note_places, wanted_values

_SLOT_PROBES: Final = 24


def rewrite(liveness: Liveness, pieces: list[Bundle]) -> None:
    definitions = find_definitions(liveness.function) if liveness.function.terms else []
    _Rewriter(liveness, pieces).run()
    note_places(definitions)


@final
class _Transfer:
    """A value passes from one span to another, on an edge or before an instruction."""

    def __init__(self, source: Span, target: Span, frequency: float, moves: list[Move]) -> None:
        self.source = source
        self.target = target
        self.frequency = frequency
        self.moves = moves  # Those that happen there.


def _start(span: Span) -> int:
    return span.start


@final
class _Rewriter:
    def __init__(self, liveness: Liveness, pieces: list[Bundle]) -> None:
        self.liveness = liveness
        self.function = liveness.function
        self.sequencer = Sequencer(liveness)
        count = len(self.function.classes)
        self.first_spans: list[Span | None] = [None] * count
        self.spans: dict[int, list[Span]] = {}  # Of the registers that have several.
        # The register of one that never moves.
        self.homes = PHYSICAL_REGISTERS + [NO_REGISTER] * (count - FIRST_VIRTUAL)
        for piece in pieces:
            for span in piece.spans:
                span.location = piece.location
                self._note(span)
        for spans in self.spans.values():
            spans.sort(key=_start)
        self.is_stored_at_def = [False] * count
        self.shown = wanted_values(self.function)  # Those that a debugger will look for.
        self.inside: dict[int, list[Move]] = {}  # By the position that they go before.
        # No edge is critical, so its moves go at the start of one block or the end of the other.
        self.edges: list[list[Move] | None] = [None] * (2 * len(self.function.blocks))
        self.rewritten: list[MachineInstruction] = []  # The current block's instructions.
        self.slots: list[tuple[Slot, Occupancy]] = []

    def _note(self, span: Span) -> None:
        register = span.register
        first = self.first_spans[register]
        if first is None:
            self.first_spans[register] = span
            self.homes[register] = span.location
            return
        if register not in self.spans:
            self.spans[register] = [first]
        self.spans[register].append(span)
        if span.location != first.location:
            self.homes[register] = NO_REGISTER

    def run(self) -> None:
        for register, transfers in self._find_transfers().items():
            self._plan(register, transfers)
        for block in self.liveness.joins:
            self._plan_phis(self.liveness.order[block.id], block)
        for index, block in enumerate(self.function.blocks):
            self._rewrite_block(index, block)
        for block in self.liveness.joins:
            block.phis = []

    def _span_at(self, register: int, position: int) -> Span:
        spans = self.spans.get(register)
        span = self.first_spans[register] if spans is None else spans[span_index(spans, position)]
        assert span is not None
        return span

    def _location(self, register: int, position: int) -> int:
        home = self.homes[register]
        return home if home != NO_REGISTER else self._span_at(register, position).location

    def _slot(self, register: int) -> int:
        family = self.liveness.bundle_of(register).family
        if family.slot is None:
            family.slot = self._find_slot(family)
        return slot_place(family.slot)

    def _find_slot(self, family: Family) -> Slot:
        size = family.register_class.size
        alignment = family.register_class.element.size
        is_scalable = family.register_class.bank == Bank.VECTOR
        extent = family.extent
        found: tuple[Slot, Occupancy] | None = None
        for slot, occupancy in [] if self.function.returns_twice else self.slots[-_SLOT_PROBES:]:
            if (
                slot.size == size
                and slot.alignment == alignment
                and slot.is_scalable == is_scalable
                and all(
                    occupancy.first_taken(extent[i] - 1, extent[i + 1] + 1) > extent[i + 1]
                    for i in range(0, len(extent), 2)
                )
            ):
                found = slot, occupancy
                break
        if found is None:
            found = self.function.new_slot(size, alignment), Occupancy()
            found[0].is_spill = True
            found[0].is_scalable = is_scalable
            self.slots.append(found)
        for index in range(0, len(extent), 2):
            found[1].add(extent[index], extent[index + 1], None)
        return found[0]

    def _move(self, register: int, source: int, target: int) -> Move:
        """Of that value, from a register or the stack to a place."""
        move = Move(target, source, self.function.classes[register])
        if source == NO_REGISTER and self.liveness.costs[register]:
            move.recipe = self.liveness.definitions[register]
        elif source == NO_REGISTER:
            move.source = self._slot(register)
        return move

    def _place(self, register: int, position: int) -> int:
        location = self._location(register, position)
        return self._slot(register) if location == NO_REGISTER else location

    def _edge_number(self, source: MachineBlock, target: MachineBlock) -> int:
        order = self.liveness.order
        return 2 * order[target.id] if len(target.preds) == 1 else 2 * order[source.id] + 1

    def _edge(self, source: MachineBlock, target: MachineBlock) -> list[Move]:
        number = self._edge_number(source, target)
        moves = self.edges[number]
        if moves is None:
            moves = self.edges[number] = []
        return moves

    def _find_transfers(self) -> dict[int, list[_Transfer]]:
        liveness = self.liveness
        blocks = self.function.blocks
        found: dict[int, list[_Transfer]] = {}
        for register in sorted(self.spans):
            spans = self.spans[register]
            if self.homes[register] == NO_REGISTER:
                transfers = found[register] = []
                for before, span in zip(spans, spans[1:]):
                    index = liveness.block_index(span.start)
                    if before.end == span.start != liveness.starts[index]:
                        moves = self.inside.setdefault(span.start, [])
                        transfers.append(
                            _Transfer(before, span, liveness.frequency(blocks[index]), moves)
                        )
                for span in spans:
                    self._add_entries(span, transfers)
        return found

    def _add_entries(self, span: Span, transfers: list[_Transfer]) -> None:
        """Those on the edges into each block that starts in the span."""
        liveness = self.liveness
        starts = liveness.starts
        register = span.register
        index = liveness.block_index(span.start - 1) + 1 if span.start else 0
        while starts[index] < span.end:
            block = self.function.blocks[index]
            for source in block.preds if starts[index] != liveness.defined_at[register] else []:
                before = self._span_at(register, starts[liveness.order[source.id] + 1] - 1)
                if before is not span and (before.location >= 0 or span.location >= 0):
                    flow = min(liveness.frequency(source), liveness.frequency(block))
                    transfers.append(_Transfer(before, span, flow, self._edge(source, block)))
            index += 1

    def _plan(self, register: int, transfers: list[_Transfer]) -> None:
        liveness = self.liveness
        stores = [] if liveness.costs[register] else self._needed_stores(register, transfers)
        defined = liveness.defined_at[register]
        index = liveness.block_index(defined)
        once = liveness.frequency(self.function.blocks[index])
        can_follow = (
            defined < liveness.starts[index + 1] - 2
            and defined & 1 == 1
            or defined == liveness.starts[index]
        )
        if can_follow and once * 0.999 <= sum([each.frequency for each in stores], 0.0):
            self.is_stored_at_def[register] = True
            stores = []
        for each in stores:
            each.moves.append(self._move(register, each.source.location, self._slot(register)))
        for each in transfers:
            target = each.target
            if target.location != NO_REGISTER and target.location != each.source.location:
                move = self._move(register, each.source.location, target.location)
                move.is_local = each.moves is self.inside.get(target.start) and self._ends_in_block(
                    target
                )
                each.moves.append(move)

    def _ends_in_block(self, span: Span) -> bool:
        """Is the value dead, or elsewhere, before its block ends?"""
        following = self.spans.get(span.register, [])
        index = span_index(following, span.end)
        if (
            index < len(following)
            and following[index].start == span.end
            and following[index].location == span.location
        ):
            return False
        is_alone = self.liveness.bundle_of(span.register).family.store_cost == 0
        return (
            is_alone and span.end < self.liveness.starts[self.liveness.block_index(span.start) + 1]
        )

    def _needed_stores(self, register: int, transfers: list[_Transfer]) -> list[_Transfer]:
        first = self._span_at(register, self.liveness.defined_at[register])
        onward: dict[Span, list[_Transfer]] = {}
        for each in transfers:
            onward.setdefault(each.source, []).append(each)
        stores: list[_Transfer] = []
        dirty = {first}  # Those that the value reaches in registers, with its slot out of date.
        pending = [first] if first.location != NO_REGISTER else []
        while pending:
            for each in onward.get(pending.pop(), []):
                if each.target.location == NO_REGISTER:
                    stores.append(each)
                elif each.target not in dirty:
                    dirty.add(each.target)
                    pending.append(each.target)
        return stores

    def _plan_phis(self, index: int, block: MachineBlock) -> None:
        liveness = self.liveness
        for phi in block.phis:
            target = self._place(phi.result, liveness.starts[index])
            if phi.result in self.shown and len(block.preds) > 1:
                block.holds = [*block.holds, (phi.result, target)]
            for register, source in zip(phi.inputs, block.preds):
                origin = liveness.order[source.id]
                if liveness.is_made_on_edges(register):
                    location = register if register < FIRST_VIRTUAL else NO_REGISTER
                else:
                    location = self._location(register, liveness.starts[origin + 1] - 1)
                is_in_slot = self.is_stored_at_def[register] and self._slot(register) == target
                if location != target and not is_in_slot:
                    self._edge(source, block).append(self._move(register, location, target))

    def _emit_edge(
        self, source: MachineBlock, target: MachineBlock, out: list[MachineInstruction]
    ) -> None:
        moves = self.edges[self._edge_number(source, target)]
        if moves:
            starts = self.liveness.starts
            order = self.liveness.order
            self.sequencer.emit(
                moves, starts[order[source.id] + 1] - 1, starts[order[target.id]], out
            )

    def _store_at_def(self, register: int, position: int, out: list[MachineInstruction]) -> None:
        if self.is_stored_at_def[register]:
            move = self._move(register, self._location(register, position), self._slot(register))
            self.sequencer.emit([move], position, position, out)

    def _rewrite_block(self, index: int, block: MachineBlock) -> None:
        position = self.liveness.starts[index]
        out = self.rewritten
        if len(block.preds) == 1:
            self._emit_edge(block.preds[0], block, out)
        for phi in block.phis:
            self._store_at_def(phi.result, position, out)
        last = block.instructions[-1]
        for instruction in block.instructions:
            position += 2
            moves = self.inside.get(position) if self.inside else None
            if moves:
                self.sequencer.emit(moves, position - 1, position, out)
            if instruction is last and len(block.succs) == 1 and len(block.succs[0].preds) > 1:
                self._emit_edge(block, block.succs[0], out)
            if instruction.declaration is COPY:
                self._rewrite_copy(instruction, position, out)
            elif instruction.declaration is JOIN or instruction.declaration is SPLIT:
                self._rewrite_group(instruction, position, out)
            else:
                self._rewrite(instruction, position, out)
        for instruction in out:
            block.has_copies |= instruction.declaration is COPY
        block.instructions[:] = out
        out.clear()

    def _rewrite_copy(
        self, copy: MachineInstruction, position: int, out: list[MachineInstruction]
    ) -> None:
        target = copy.defs[0]
        source = copy.uses[0]
        before = self._location(source, position)
        after = self._place(target, position + 1)
        register_class = self.function.classes[max(target, source)]  # A virtual one's, if any.
        is_plain = register_class.units == 1 and register_class.bank != Bank.VECTOR
        if before < 0 or after < 0 or not is_plain:
            move = self._move(source, before, after)
            move.register_class = register_class
            count = len(out)
            self.sequencer.emit([move], position, position + 1, out)
            for each in out[count:]:
                each.locate_at(copy)
        elif before != after:
            copy.defs[0] = after
            copy.uses[0] = before
            copy.immediate = copied_width(register_class)
            out.append(copy)
        self._store_at_def(target, position + 1, out)

    def _rewrite_group(
        self, instruction: MachineInstruction, position: int, out: list[MachineInstruction]
    ) -> None:
        """A JOIN or a SPLIT becomes moves of those units that are not in place already."""
        is_join = instruction.declaration is JOIN
        group = instruction.defs[0] if is_join else instruction.uses[0]
        first = first_unit(self._location(group, position + int(is_join)))
        moves: list[Move] = []
        for part, offset in self.function.parts_of(instruction):
            own = self.function.classes[part]
            place = self._location(part, position + int(not is_join))
            within = first + offset
            moves.append(Move(within, place, own) if is_join else Move(place, within, own))
        self.sequencer.emit(moves, position, position + 1, out)
        for register in instruction.defs:
            self._store_at_def(register, position + 1, out)

    def _rewrite(
        self, instruction: MachineInstruction, position: int, out: list[MachineInstruction]
    ) -> None:
        defs = instruction.defs
        uses = instruction.uses
        if instruction.is_rematerialisable and defs[0] >= FIRST_VIRTUAL:
            span = self._span_at(defs[0], position + 1)
            if span.location == NO_REGISTER or not self.liveness.is_read[defs[0]]:
                return
            instruction.is_local = self._ends_in_block(span)
        for index in range(len(uses)):
            uses[index] = self._location(uses[index], position)
        out.append(instruction)
        for index in range(len(defs)):
            register = defs[index]
            defs[index] = self._location(register, position + 1)
            self._store_at_def(register, position + 1, out)
