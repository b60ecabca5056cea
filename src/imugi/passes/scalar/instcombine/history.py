"""How each instruction looked when instcombine last finished, so that a later run can skip it."""

from __future__ import annotations

from typing import Final, final

from imugi.ir.block import Block
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is
from imugi.ir.value import NO_OPERANDS, Value

_REACH: Final = 3  # A change is news to the instruction, its users, and theirs.


@final
class _Look:
    """Most instructions have at most two operands, which then need no list."""

    def __init__(self, inst: Instruction) -> None:
        operands = inst.operands
        self.count = len(operands)
        self.first = operands[0] if operands else None
        self.last = operands[-1] if operands else None
        self.between = operands[1:-1] if len(operands) > 2 else NO_OPERANDS
        self.use_count = inst.use_count
        self.flags = inst.flags

    def fits(self, inst: Instruction) -> bool:
        operands: list[Value] = inst.operands
        if (
            self.flags != inst.flags
            or inst.use_count < self.use_count
            or len(operands) != self.count
        ):
            return False
        if operands and (operands[0] is not self.first or operands[-1] is not self.last):
            return False
        for index in range(self.count - 2):
            if operands[index + 1] is not self.between[index]:
                return False
        return True


@final
class History:
    """It lives among the function's analyses, so it is gone once values are numbered afresh."""

    def __init__(self, function: Function) -> None:
        self._looks: list[_Look | None] = [None] * function.value_limit
        self.edits = function.edits
        previous = function.analyses.get(History)
        old: list[_Look | None] = previous._looks if isinstance(previous, History) else []
        for block in function.blocks:
            inst = block.first
            while inst is not None:
                look = old[inst.id] if inst.id < len(old) else None
                if look is None or not look.fits(inst):
                    look = _Look(inst)
                look.use_count = inst.use_count
                self._looks[inst.id] = look
                inst = inst.next
        function.analyses[History] = self

    def changed(self, order: list[Block], value_limit: int) -> list[bool]:
        """By id, whether an instruction or something a little way under it has changed."""
        news = [0] * value_limit
        for block in order:
            inst = block.first
            while inst is not None:
                look = self._looks[inst.id] if inst.id < len(self._looks) else None
                level = _REACH
                if look is not None and look.fits(inst):
                    level = 0
                    for operand in inst.operands:
                        if Is.INSTRUCTION[operand.opcode]:
                            level = max(level, news[operand.id] - 1)
                news[inst.id] = level
                inst = inst.next
        return [level > 0 for level in news]
