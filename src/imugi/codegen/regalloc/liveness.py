"""Builds live ranges from SSA form.

A value is live wherever some path leads on to a use of it. The textbook finds that by iterating
sets over all blocks, which costs blocks times registers. In SSA form there is a quicker way: walk
from each use back through predecessors, and stop at the one definition. The work is then the size
of the result. Blocks are numbered in a line (see `bundles.py`), so a range is a sorted list of
spans:

     0  bb.0:
     2    %0 = COPY a0             %0  [3, 6)
     4    JUMP
     6  bb.1:  %1 = PHI %0, %2     %1  [6, 9)
     8    %2 = addi %1, -1         %2  [9, 19)
    10    bne %2, zero
    12  bb.2:  JUMP to bb.1
    16  bb.3:
    18    a0 = COPY %2

A phi reads each input at the end of that predecessor, and is set at the start of its own block. The
three ranges here never overlap, so `coalesce.py` makes them one bundle, and the phi costs nothing.

The invariants:

- A definition comes before its uses in the order of the blocks.
- A physical register is live only within a block. Its stretches go straight into its `Occupancy`,
  with no owner, so nothing can evict them.
- A call is not an occupant of the registers that it spoils. A bundle knows if it `crosses_call`.
- A source that a vector result must keep clear of is read late, as the result is written.
- A phi's input that one instruction can make is made again on the edge, and is not live there.
"""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.frame.needs import NeedyBlocks
from imugi.codegen.machine import Machine
from imugi.codegen.regalloc.bundles import Bundle, Calls, Family, Span, Use
from imugi.codegen.regalloc.coalesce import TIED, coalesce
from imugi.codegen.regalloc.occupancy import Occupancy
from imugi.isa.registers import (
    FIRST_GROUP,
    FIRST_VIRTUAL,
    NO_REGISTER,
    Bank,
    first_unit,
    is_kept_vector,
    unit_count,
    units_of,
)
from imugi.mir.code import (
    ADDRESS,
    CALL,
    CONSTANT,
    COPY,
    JOIN,
    SPLIT,
    MachineBlock,
    MachineInstruction,
)
from imugi.mir.function import MachineFunction

_NEVER_TAKEN: Final = Occupancy()
_NO_USES: Final[list[Use]] = []
_NO_BLOCKS: Final[list[int]] = []
_SMALL_CODE_FREQUENCY: Final = 4.0  # When size is the goal, no use counts for more.


@final
class Liveness:
    def __init__(
        self, function: MachineFunction, machine: Machine, vectors_only: bool = False
    ) -> None:
        self.function = function
        self._vectors_only = vectors_only  # Quicker, for the passes that prepare for allocation.
        self.machine = machine
        count = len(function.classes)
        self.starts: list[int] = []  # Of each block in order, and then the end of the last.
        self.order = [0] * function.block_limit  # Each block's index in `starts`.
        self.calls = Calls()
        self._spoiling = Calls()  # Those after which no vector register holds anything.
        self._block_indices: list[int] = []  # By half of a position.
        self.joins: list[MachineBlock] = []  # The blocks that have phis.
        self.needy = NeedyBlocks(function, machine)
        self.frame_frequency = 1.0  # How often the prologue will run.
        self.occupancy = [_NEVER_TAKEN] * FIRST_GROUP  # By unit. Add through `_own_occupancy`.
        # By virtual register:
        self.definitions: list[MachineInstruction | None] = [None] * count
        self.defined_at = [-1] * count
        self.costs = [0] * count  # Of making it again; 0 if it cannot be.
        self.bundles: list[Bundle | None] = [None] * count
        self._uses = [_NO_USES] * count
        self._live_out = [_NO_BLOCKS] * count  # Those from which a phi takes it, by index.
        self.is_read = [False] * count
        self._copies: list[tuple[float, int, int]] = []
        self._parts: list[tuple[int, int, int, float]] = []
        # Of vectors: what each is joined to or split from, how many units on, and a copy's cost.
        self.parts: dict[Bundle, list[tuple[Bundle, int, float]]] = {}
        self._is_small = function.source.has_attribute("optsize")
        self._scan()
        self._reached = [-1] * len(function.blocks)
        self._ends = [0] * len(function.blocks)
        for register in range(FIRST_VIRTUAL, count):
            if self.defined_at[register] >= 0 and self._matters(register):
                self._build(register)
        if vectors_only:
            self._copies = [each for each in self._copies if self._matters(each[1])]
        self._leaders = coalesce(function, self.bundles, self._copies, self.defined_at)
        for bundle in self.bundles:
            if bundle is not None:
                bundle.weigh(self.calls)
        for group, part, index, cost in self._parts:
            one, other = self.bundle_of(group), self.bundle_of(part)
            self.parts.setdefault(one, []).append((other, index, cost))
            self.parts.setdefault(other, []).append((one, -index, cost))

    def _matters(self, register: int) -> bool:
        return not self._vectors_only or self.function.classes[register].bank == Bank.VECTOR

    def frequency(self, block: MachineBlock) -> float:
        """How much an instruction there matters."""
        if self._is_small:
            return 1 + min(block.frequency, _SMALL_CODE_FREQUENCY) / 8
        return block.frequency

    def block_index(self, position: int) -> int:
        return self._block_indices[position >> 1]

    def bundle_of(self, register: int) -> Bundle:
        """The whole one, as it was before any splitting."""
        bundle = self.bundles[self._leaders[register]]
        assert bundle is not None
        return bundle

    def has_room_for(self, register: int, bundle: Bundle) -> bool:
        if register < FIRST_GROUP:
            return self.occupancy[register].has_room_for(bundle)
        return all([self.occupancy[unit].has_room_for(bundle) for unit in units_of(register)])

    def assign(self, bundle: Bundle, register: int) -> None:
        bundle.location = bundle.family.hint = register
        first = first_unit(register)
        for unit in range(first, first + unit_count(register)):
            occupancy = self._own_occupancy(unit)
            for span in bundle.spans:
                occupancy.add(span.start, span.end, bundle)

    def _own_occupancy(self, unit: int) -> Occupancy:
        """Most functions take few of the registers."""
        if self.occupancy[unit] is _NEVER_TAKEN:
            self.occupancy[unit] = Occupancy()
        return self.occupancy[unit]

    def unassign(self, bundle: Bundle) -> None:
        for unit in units_of(bundle.location):
            for span in bundle.spans:
                self.occupancy[unit].remove(span.start)
        bundle.location = NO_REGISTER

    def keeps_vectors_across_calls(self, bundle: Bundle, register: int) -> bool:
        """Does each callee in its life promise to give that group back?"""
        if not all([is_kept_vector(each) for each in units_of(register)]):
            return False
        return all([self._spoiling.next(span.start) + 1 >= span.end for span in bundle.spans])

    def is_made_on_edges(self, register: int) -> bool:
        """Is it simpler to make this input of a phi again than to keep it?"""
        return register < FIRST_VIRTUAL or self.costs[register] == 1

    def _scan(self) -> None:
        position = 0
        blocks = self.function.blocks
        fixed: dict[int, int] = {}  # The start of each physical register's current value.
        for index, block in enumerate(blocks):
            self.order[block.id] = index
            self.starts.append(position)
            for phi in block.phis:
                self.defined_at[phi.result] = position
            if block.phis:
                self.joins.append(block)
            frequency = self.frequency(block)
            fixed.clear()
            start = position
            for instruction in block.instructions:
                position += 2
                if self._vectors_only and instruction.vector is None:
                    if instruction.declaration.encoding is not None:
                        continue
                self.needy.consider(instruction, block)
                self._note(instruction, index, position, frequency, fixed, start)
            position += 2
            self._block_indices += [index] * ((position - start) >> 1)
        self.starts.append(position)
        for block in self.joins:
            for phi in block.phis:
                for register, source in zip(phi.inputs, block.preds):
                    if not self.is_made_on_edges(register):
                        if not self._live_out[register]:
                            self._live_out[register] = []
                        self._live_out[register].append(self.order[source.id])
                        self.is_read[register] = True
                        self._copies.append((-self.frequency(source), phi.result, register))

    def _note(
        self,
        instruction: MachineInstruction,
        block: int,
        position: int,
        frequency: float,
        fixed: dict[int, int],
        start: int,
    ) -> None:
        defs = instruction.defs
        uses = instruction.uses
        is_copy = instruction.declaration is COPY
        is_strict = not is_copy or self.machine.registers.return_address in (defs[0], uses[0])
        for register in uses:
            if register < FIRST_VIRTUAL:
                self._read_fixed(register, position, fixed, start)
                continue
            cost = float(self.costs[register] or 2)
            use = Use(position, frequency * (cost - 0.5 if is_copy else cost), False, is_strict)
            if is_copy:
                use.partner = defs[0]
                use.frequency = frequency
            use.block = block
            self._add_use(register, use)
            self.is_read[register] = True
        if instruction.vector is not None:
            for index in instruction.vector.uses_apart():  # None of them is physical.
                self._uses[uses[index]][-1].position = position + 1
        if instruction.declaration is CALL:
            self.calls.add(position)
            if self.function.has_vectors:
                # Neither the unwinder nor `longjmp` restores them.
                may_leave = (
                    self.function.blocks[block].has_side_exits or self.function.returns_twice
                )
                if may_leave or not instruction.keeps_vectors:
                    self._spoiling.add(position)
        early = instruction.early_defs
        for index in range(len(defs)):
            register = defs[index]
            tie = instruction.ties[index] if instruction.ties else -1
            at = position if early is not None and index in early and tie < 0 else position + 1
            if register < FIRST_VIRTUAL:
                if register < FIRST_GROUP:
                    fixed[register] = at
                else:
                    fixed.update(dict.fromkeys(units_of(register), at))
                self._occupy(register, at, position + 2)
                continue
            self.definitions[register] = instruction
            self.defined_at[register] = at
            use = Use(at, frequency, True, is_strict)
            use.block = block
            if instruction.is_rematerialisable:
                self.function.has_addresses |= instruction.declaration is ADDRESS
                self.costs[register] = self._cost(instruction)
                use.weight = -frequency * self.costs[register] / 2
                use.needs_register = False
            elif is_copy:
                use.partner = uses[0]
                use.frequency = frequency
                if uses[0] >= FIRST_VIRTUAL:
                    self._copies.append((-frequency, register, uses[0]))
            if tie >= 0:
                self._copies.append((TIED, register, uses[tie]))
            self._add_use(register, use)
        if instruction.declaration is JOIN:
            for register, index in self.function.parts_of(instruction):
                self._hint_part(defs[0], register, index, frequency)
        elif instruction.declaration is SPLIT:
            for register, index in self.function.parts_of(instruction):
                self._hint_part(uses[0], register, index, frequency)

    def _read_fixed(self, register: int, position: int, fixed: dict[int, int], start: int) -> None:
        if register < FIRST_GROUP:
            self._occupy(register, fixed.get(register, start), position + 1)
        else:
            for unit in units_of(register):
                self._read_fixed(unit, position, fixed, start)

    def _hint_part(self, group: int, part: int, index: int, frequency: float) -> None:
        """A value that is already where its group will be needs no move."""
        own = self.function.classes[part]
        if own.bank == Bank.VECTOR and min(group, part) >= FIRST_VIRTUAL:
            self._parts.append((group, part, index, frequency * own.units))
        for register, partner, shift in ((group, part, -index), (part, group, index)):
            if register >= FIRST_VIRTUAL:
                use = self._uses[register][-1]
                use.partner = partner
                use.shift = shift
                use.frequency = frequency

    def _add_use(self, register: int, use: Use) -> None:
        if self._uses[register] is _NO_USES:
            self._uses[register] = []
        self._uses[register].append(use)

    def _cost(self, instruction: MachineInstruction) -> int:
        if instruction.declaration is CONSTANT:
            return self.machine.constant_cost(instruction.immediate)
        return 2 if instruction.declaration is ADDRESS else 1

    def _occupy(self, register: int, start: int, end: int) -> None:
        if register >= FIRST_GROUP:
            for unit in units_of(register):
                self._occupy(unit, start, end)
        elif self.machine.is_allocatable[register]:
            self._own_occupancy(register).add_fixed(start, end)

    def _build(self, register: int) -> None:
        defined = self.defined_at[register]
        uses = self._uses[register] or []
        end = (defined | 1) + 1
        if not self.is_read[register]:
            spans = [Span(defined, end, register)]
        elif self._stays_in_block(register):
            spans = [Span(defined, uses[-1].position + 1, register)]
        else:
            spans = self._walk(register, defined, end)
        family = Family(self.function.classes[register])
        if self.costs[register]:
            family.store_cost = 0.0
            family.reload_cost = float(self.costs[register])
        self.bundles[register] = Bundle(family, spans, uses)

    def _stays_in_block(self, register: int) -> bool:
        uses = self._uses[register]
        if not uses or not uses[0].is_def or uses[0].block != uses[-1].block:
            return False
        return not self._live_out[register]

    def _walk(self, register: int, defined: int, end: int) -> list[Span]:
        starts = self.starts
        blocks = self.function.blocks
        reached = self._reached
        ends = self._ends
        home = self.block_index(defined)
        reached[home] = register
        ends[home] = end
        visited = [home]
        for use in self._uses[register]:
            if not use.is_def:
                self._reach(register, use.block, use.position + 1, visited)
        for index in self._live_out[register]:
            self._reach(register, index, starts[index + 1], visited)
        cursor = 1
        while cursor < len(visited):
            for source in blocks[visited[cursor]].preds:
                index = self.order[source.id]
                ends[index] = starts[index + 1]
                if reached[index] != register:
                    reached[index] = register
                    visited.append(index)
            cursor += 1
        visited.sort()
        spans: list[Span] = []
        for index in visited:
            start = defined if index == home else starts[index]
            if spans and spans[-1].end == start and index != home:
                spans[-1].end = ends[index]
            else:
                spans.append(Span(start, ends[index], register))
        return spans

    def _reach(self, register: int, index: int, position: int, visited: list[int]) -> None:
        if self._reached[index] != register:
            self._reached[index] = register
            self._ends[index] = position
            visited.append(index)
        elif position > self._ends[index]:
            self._ends[index] = position
