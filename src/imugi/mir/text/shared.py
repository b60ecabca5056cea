"""What the writer and the reader must agree on, besides the tables."""

from __future__ import annotations

from typing import Any, Final, final

from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.mir.code import MachineBlock
from imugi.mir.operands import Assembly, MemoryOperand, Slot
from imugi.mir.text.fields import IR_INSTRUCTION, LOCATION, Codec

HEADING: Final = "# Machine code for function "


@final
class IrNumbering:
    """Numbers a function's IR instructions from 0. Make it before the back end changes them."""

    def __init__(self, source: Function) -> None:
        self.instructions = source.instructions
        self.numbers: dict[object, int] = {}  # Of each, and of the first to have each metadata.
        for number, each in enumerate(self.instructions):
            for key in (each, each.location, each.get_metadata("tbaa")):
                if key is not None:
                    self.numbers.setdefault(key, number)


def part_of(instruction: Instruction, codec: Codec) -> object:
    if codec is IR_INSTRUCTION:
        return instruction
    return instruction.location if codec is LOCATION else instruction.get_metadata("tbaa")


def blank_record(kind: str, index: int) -> Any:
    if kind == "Slot":
        return Slot(index, 0, 1)
    return MemoryOperand(0) if kind == "MemoryOperand" else Assembly([""], [])


def implied_predecessors(blocks: list[MachineBlock]) -> dict[MachineBlock, list[MachineBlock]]:
    found: dict[MachineBlock, list[MachineBlock]] = {each: [] for each in blocks}
    for block in blocks:
        for successor in block.succs:
            found[successor].append(block)
    return found
