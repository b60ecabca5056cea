"""Basic blocks: a linked list of instructions, and the edges that terminators make."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Final, final

from imugi.ir.constants import BlockAddress
from imugi.ir.instruction import NO_BLOCKS, Instruction
from imugi.ir.metadata import DebugRecord
from imugi.ir.opcodes import Op
from imugi.ir.value import display
from imugi.support.errors import EditError

if TYPE_CHECKING:
    from imugi.ir.function import Function

ORDER_GAP: Final = 1 << 16


def _targets(last: Instruction | None) -> list[Block]:
    return last.blocks if last is not None and last.is_terminator else NO_BLOCKS


@final
class Block:
    """`Function.add_block` makes one."""

    def __init__(self, function: Function, name: str = "") -> None:
        self.function = function
        self.name = name
        self.id = function.block_limit  # Unique in the function, to index side tables.
        function.block_limit += 1
        self.first: Instruction | None = None
        self.last: Instruction | None = None
        # These two have one entry per edge. They are read only, and edits change them.
        self.preds: list[Block] = []
        self.succs = NO_BLOCKS
        self.previous: Block | None = None
        self.next: Block | None = None
        self.is_placed = False  # False once erased.
        self.address: BlockAddress | None = None
        self.handle: object = None  # What stands for it in `imugi.api`.
        self._is_ordered = True
        self._loose_records: list[DebugRecord] | None = None

    @property
    def instructions(self) -> list[Instruction]:
        """A snapshot."""
        found: list[Instruction] = []
        instruction = self.first
        while instruction is not None:
            found.append(instruction)
            instruction = instruction.next
        return found

    def __iter__(self) -> Iterator[Instruction]:
        """Safe under any edit: it skips what has left the block, and what is new."""
        return (each for each in self.instructions if each.parent is self)

    @property
    def phis(self) -> list[Instruction]:
        found: list[Instruction] = []
        instruction = self.first
        while instruction is not None and instruction.opcode == Op.PHI:
            found.append(instruction)
            instruction = instruction.next
        return found

    @property
    def first_non_phi(self) -> Instruction:
        instruction = self.first
        while instruction is not None and instruction.opcode == Op.PHI:
            instruction = instruction.next
        if instruction is None:
            raise self._lacks_terminator()
        return instruction

    @property
    def insertion_point(self) -> Instruction | None:
        """The first instruction that others may go before. A catchswitch's block has none."""
        instruction = self.first_non_phi
        return instruction.next if instruction.is_pad else instruction

    @property
    def terminator(self) -> Instruction:
        last = self.last
        if last is None or not last.is_terminator:
            raise self._lacks_terminator()
        return last

    def _lacks_terminator(self) -> EditError:
        return EditError("the block has no terminator" if self.is_placed else "the block is erased")

    @property
    def successors(self) -> list[Block]:
        """A snapshot, with one entry per edge."""
        return self.succs.copy()

    @property
    def predecessors(self) -> list[Block]:
        """A snapshot, with one entry per edge."""
        return self.preds.copy()

    def take_address(self) -> BlockAddress:
        if self.address is None:
            self.address = BlockAddress(self.function, self)
        return self.address

    def append(self, instruction: Instruction) -> None:
        self.link(instruction, None)

    def link(self, instruction: Instruction, before: Instruction | None) -> None:
        """Inserts before an instruction of this block, or at the end."""
        if instruction.parent is not None:
            raise EditError("the instruction is already in a block: detach or move it")
        previous = self.last if before is None else before.previous
        instruction.parent = self
        instruction.previous = previous
        instruction.next = before
        low = 0
        if previous is None:
            self.first = instruction
        else:
            previous.next = instruction
            low = previous.order
        if before is None:
            self.last = instruction
            self.succs = _targets(instruction)
            instruction.order = low + ORDER_GAP
            if self._loose_records is not None and instruction.opcode != Op.PHI:
                instruction.debug_records = self._loose_records + (instruction.debug_records or [])
                self._loose_records = None
        else:
            before.previous = instruction
            records = before.debug_records
            if records is not None and instruction.opcode != Op.PHI and not instruction.is_pad:
                # It does part of the work of `before`, so it must see the same variables.
                before.debug_records = None
                instruction.debug_records = records + (instruction.debug_records or [])
            # Small steps suit the usual pattern: many insertions before one instruction.
            instruction.order = low + min((before.order - low) >> 1, 64)
            if instruction.order == low:
                self._is_ordered = False
        function = self.function
        function.edits += 1
        function.note_opcode(instruction.opcode)
        if instruction.id < 0:
            instruction.id = function.value_limit
            function.value_limit += 1
        if instruction.is_terminator:
            self.add_edges(instruction.blocks)

    def unlink(self, instruction: Instruction) -> None:
        previous = instruction.previous
        following = instruction.next
        if previous is None:
            self.first = following
        else:
            previous.next = following
        if following is None:
            self.last = previous
            self.succs = _targets(previous)
        else:
            following.previous = previous
        records = instruction.debug_records
        if records is not None:  # They describe this place, so they stay.
            instruction.debug_records = None
            if following is None:
                self._loose_records = records + (self._loose_records or [])
            else:
                records.extend(following.debug_records or [])
                following.debug_records = records
        instruction.parent = instruction.previous = instruction.next = None
        self.function.edits += 1
        if instruction.is_terminator:
            self.drop_edges(instruction.blocks)

    def take_from(self, start: Instruction) -> None:
        """Moves `start` and all that follows it in another block to the end of this one."""
        instruction: Instruction | None = start
        while instruction is not None:
            following = instruction.next
            records = instruction.debug_records
            instruction.debug_records = None
            instruction.detach()
            instruction.debug_records = records
            self.link(instruction, None)
            instruction = following

    def add_edges(self, targets: list[Block]) -> None:
        for target in targets:
            target.preds.append(self)
        self.function.count_cfg_edit()

    def drop_edges(self, targets: list[Block]) -> None:
        for target in targets:
            preds = target.preds
            low = 0
            high = len(preds) - 1
            while preds[high] is not self and preds[low] is not self:  # Most are near an end.
                low += 1
                high -= 1
            preds.pop(high if preds[high] is self else low)
        self.function.count_cfg_edit()

    def remove_incoming(self, predecessor: Block) -> None:
        """Removes from each phi the entry for one edge from `predecessor`."""
        for phi in self.phis:
            index = phi.incoming_index(predecessor)
            if index >= 0:
                phi.remove_incoming(index)

    def replace_incoming(self, old: Block, new: Block) -> None:
        """Makes the phis take from `new` all that they took from `old`."""
        for phi in self.phis:
            blocks = phi.blocks
            for index in range(len(blocks)):
                if blocks[index] is old:
                    blocks[index] = new
            phi.count_edit()

    def ensure_ordered(self) -> None:
        """Makes each instruction's `order` grow along the block."""
        if not self._is_ordered:
            self.renumber()

    def renumber(self) -> None:
        order = 0
        instruction = self.first
        while instruction is not None:
            order += ORDER_GAP
            instruction.order = order
            instruction = instruction.next
        self._is_ordered = True

    def __repr__(self) -> str:
        return display(self)
