"""What an instruction adds to a `minsize` function, where the usual estimate is too low."""

from __future__ import annotations

from imugi.analysis.memory.effects import accessed_type
from imugi.ir.constants import ConstantInt
from imugi.ir.globals import GlobalVariable
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op
from imugi.support.bits import fits_signed


def hidden_size(instruction: Instruction, word: int) -> int:
    """In instructions: for making operands, and for work on several words or in pieces."""
    opcode = instruction.opcode
    size = 0
    for operand in instruction.operands:
        base = operand.operands[0] if operand.opcode == Op.EXPRESSION else operand
        if isinstance(base, GlobalVariable):
            size += 2
        elif isinstance(operand, ConstantInt) and not fits_signed(operand.signed, 12):
            size += 2 if fits_signed(operand.signed, word) else 4
    if Is.LOAD_OR_STORE[opcode]:
        type = accessed_type(instruction)
        if type.is_int and type.width > 8:
            pieces = type.width // min(8 * max(instruction.alignment, 1), word)
            size += max(pieces - 1, 0) * (3 if 8 * instruction.alignment < word else 1)
    elif instruction.operands and not instruction.is_call and opcode != Op.TRUNC:
        type = instruction.operands[-1].type
        if type.is_int and type.width > word:
            size += 4 if opcode in (Op.MUL, Op.ADD, Op.SUB, Op.ICMP) else 1
    return size
