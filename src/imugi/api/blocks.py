"""Basic blocks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from imugi.api import core
from imugi.api.checks import block_of, checked_name
from imugi.api.handles import Handle, Snapshot, wrap
from imugi.support.errors import EditError

if TYPE_CHECKING:
    from imugi.api.functions import Function
    from imugi.api.instructions import Instruction
    from imugi.api.values import Constant


class Block(Handle, of=core.Block):
    """A basic block. `Function.add_block` makes one, and iterating gives its instructions."""

    __slots__ = ()
    _ir: core.Block

    @property
    def name(self) -> str:
        """Its label. Most of clang's blocks have none: see `LocalNames`."""
        return self._ir.name

    @name.setter
    def name(self, name: str) -> None:
        self._ir.name = checked_name(name)

    @property
    def function(self) -> Function:
        """The function that holds it."""
        return wrap(self._ir.function)

    @property
    def instructions(self) -> list[Instruction]:
        """Its instructions, in order."""
        return Snapshot(map(wrap, self._ir.instructions))

    @property
    def phis(self) -> list[Instruction]:
        """The phis at its start."""
        return Snapshot(map(wrap, self._ir.phis))

    @property
    def first_non_phi(self) -> Instruction:
        """The first instruction that is no phi. It may be a landing pad."""
        return wrap(self._ir.first_non_phi)

    @property
    def insertion_point(self) -> Instruction:
        """The first instruction after the phis, any landing pad, and the entry block's allocas."""
        found = start_of(self._ir)
        return wrap(found or self._ir.terminator)

    @property
    def terminator(self) -> Instruction:
        """Its last instruction. It raises `EditError` unless the block `is_terminated`."""
        return wrap(self._ir.terminator)

    @property
    def is_terminated(self) -> bool:
        """Whether it ends in a terminator yet."""
        last = self._ir.last
        return last is not None and last.is_terminator

    @property
    def is_erased(self) -> bool:
        """Whether it has been erased."""
        return not self._ir.is_placed

    @property
    def successors(self) -> list[Block]:
        """Where it leads, once for each edge, in the order of `Instruction.successors`."""
        return Snapshot(map(wrap, self._ir.succs))

    @property
    def predecessors(self) -> list[Block]:
        """The blocks that lead to it, once for each edge."""
        return Snapshot(map(wrap, self._ir.preds))

    def take_address(self) -> Constant:
        """Its `blockaddress`, for `Builder.indirect_branch`."""
        if block_of(self._ir.function, self).previous is None:
            raise EditError("the entry block has no address")
        return wrap(self._ir.take_address())

    def move_after(self, other: Block) -> None:
        """Changes its place in the text, which changes no edge. The entry block stays first."""
        function = self._ir.function
        if block_of(function, self).previous is None:
            raise EditError("the entry block must stay first")
        function.place_block(self._ir, block_of(function, other))

    def __iter__(self) -> Iterator[Instruction]:
        return iter(self.instructions)

    def __repr__(self) -> str:
        return repr(self._ir) if self._ir.is_placed else "<erased block>"


def start_of(block: core.Block) -> core.Instruction | None:
    """What new code at the start of a block goes before; None for the end of the block."""
    found = block.first
    while found is not None and (
        found.opcode == core.Op.PHI
        or (found.is_pad and not found.is_terminator)
        or (found.opcode == core.Op.ALLOCA and block.previous is None and _has_fixed_count(found))
    ):
        found = found.next
    return found


def _has_fixed_count(alloca: core.Instruction) -> bool:
    return alloca.operands[0].is_constant
