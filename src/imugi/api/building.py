"""Where a builder stands, and how it inserts. `builder` has a method for each instruction."""

from __future__ import annotations

from collections.abc import Callable
from typing import Self

from imugi.api import core
from imugi.api.blocks import Block, start_of
from imugi.api.checks import adopt_type, check_instruction, check_place, checked_name, operand_for
from imugi.api.debug import locate_call
from imugi.api.handles import unwrap, wrap
from imugi.api.instructions import Instruction
from imugi.api.types import Type
from imugi.api.values import Value
from imugi.ir.types import VOID
from imugi.support.errors import EditError
from imugi.transform.edges import split_one_edge


class Cursor:
    __slots__ = ("_ir",)

    def __init__(self, place: Instruction | Block) -> None:
        self.move_to(place)

    @classmethod
    def at_start(cls, block: Block) -> Self:
        """One that inserts after the block's phis and landing pad, and the entry's allocas."""
        first = start_of(unwrap(block, core.Block))
        return cls(block if first is None else wrap(first))

    @classmethod
    def after(cls, instruction: Instruction) -> Self:
        """One that inserts at the first place where the instruction's result can be used.

        For an `invoke`, that is on its normal edge, which is split if need be.
        """
        own = unwrap(instruction, core.Instruction)
        block = own.block
        if own.opcode == core.Op.INVOKE:
            block = own.blocks[0]
            if len(block.preds) > 1 or block.phis:
                block = split_one_edge(own.block, 0)
        elif own.is_terminator:
            raise EditError(f"nothing can come after a {own.opcode_name}")
        is_start = own.opcode == core.Op.INVOKE or own.opcode == core.Op.PHI
        made = cls.at_start(wrap(block)) if is_start else cls(wrap(own.next or block))
        made._ir.location = own.location or made._ir.location
        return made

    @property
    def block(self) -> Block:
        """The block that it inserts in."""
        return wrap(self._block())

    def move_to(self, place: Instruction | Block) -> None:
        """Makes it insert before an instruction, or at the end of a block."""
        own = place._ir if isinstance(place, Block) else unwrap(place, core.Instruction)
        self._ir = core.Builder(own)

    def __repr__(self) -> str:
        before = self._ir.before
        place = "at the end of a block" if before is None else f"before `{before!r}`"
        return f"<Builder in @{self._ir.block.function.name}, {place}>"

    def _block(self) -> core.Block:
        before = self._ir.before
        return self._ir.block if before is None else before.block

    def _value(self, value: Value) -> core.Value:
        return operand_for(self._ir.block.function, value)

    def _type(self, type: Type) -> core.Type:
        return adopt_type(self._ir.block.function.module, unwrap(type, core.Type))

    def _make(
        self, opcode: int, name: str, make: Callable[[core.Builder], core.Instruction]
    ) -> Instruction:
        """Has the IR's builder insert an instruction, and takes it out again if it is not valid."""
        checked_name(name)
        self._ir.block = self._block()
        check_place(self._ir.block, self._ir.before, opcode)
        made = make(self._ir)
        try:
            check_instruction(made)
        except EditError:
            made.erase()
            raise
        if made.is_call:
            locate_call(made)
        made.name = "" if made.type is VOID else name
        return wrap(made)

    def _insert(self, made: core.Instruction, name: str) -> Instruction:
        try:
            return self._make(made.opcode, name, lambda build: build.insert(made))
        except (EditError, TypeError):
            made.erase()  # Its operands count it as a user already.
            raise
