"""Roughly how many RISC-V instructions an IR instruction becomes."""

from __future__ import annotations

from typing import Final

from imugi.analysis.machine_costs import MachineCosts
from imugi.ir.block import Block
from imugi.ir.constants import ConstantInt
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import OPCODE_NAMES, Is, Op
from imugi.ir.types import I1
from imugi.support.bits import is_power_of_two

_FREE_INTRINSICS: Final = frozenset(
    [
        "annotation",
        "assume",
        "donothing",
        "expect",
        "expect.with.probability",
        "experimental.noalias.scope.decl",
        "invariant.end",
        "invariant.start",
        "is.constant",
        "launder.invariant.group",
        "lifetime.end",
        "lifetime.start",
        "objectsize",
        "ptr.annotation",
        "sideeffect",
        "strip.invariant.group",
        "var.annotation",
    ]
)
_LIBRARY_INTRINSICS: Final = frozenset(["memcpy", "memmove", "memset"])
_FREE_OPCODES: Final = frozenset(
    [
        Op.PHI,
        Op.UNREACHABLE,
        Op.FREEZE,
        Op.TRUNC,
        Op.BITCAST,
        Op.PTRTOINT,
        Op.PTRTOADDR,
        Op.INTTOPTR,
        Op.EXTRACTVALUE,
        Op.INSERTVALUE,
    ]
)
_IS_FREE: Final = [opcode in _FREE_OPCODES for opcode in range(len(OPCODE_NAMES))]
_JUMP_TABLE_SIZE: Final = 4
_SOFT_FLOAT_SIZE: Final = 5  # A library call, and the moves round it.


def instruction_size(instruction: Instruction) -> int:
    """0 for what costs nothing or folds into a neighbour, 1 for most."""
    opcode = instruction.opcode
    operands = instruction.operands
    if _IS_FREE[opcode]:
        return 0
    if opcode == Op.BR:
        return len(operands)
    if opcode == Op.GETELEMENTPTR:
        size = 0
        for index in range(1, len(operands)):
            if operands[index].opcode != Op.INT:
                size += 1
        return size
    if opcode == Op.ZEXT or opcode == Op.SEXT:
        source = operands[0]
        return 0 if source.opcode == Op.LOAD or source.type is I1 else 1
    if opcode == Op.ALLOCA:
        return 0 if operands[0].opcode == Op.INT else 4
    if opcode == Op.SWITCH:
        cases = len(operands) - 1
        return min(2 * cases, _JUMP_TABLE_SIZE + cases)
    if Is.DIVISION[opcode]:
        divisor = operands[1]
        return 3 if isinstance(divisor, ConstantInt) and not is_power_of_two(divisor.signed) else 1
    if operands and (instruction.type.is_float or operands[0].type.is_float):
        if _is_soft_float(instruction):
            return _SOFT_FLOAT_SIZE
    if instruction.is_call:
        if instruction.intrinsic in _FREE_INTRINSICS:
            return 0
        return len(operands) if is_real_call(instruction) else 1
    return 1


def _is_soft_float(instruction: Instruction) -> bool:
    """Is it arithmetic on a float type for which its function has no registers?"""
    opcode = instruction.opcode
    block = instruction.parent
    if block is None or not (Is.FLOAT_BINARY[opcode] or Is.FLOAT_CAST[opcode] or opcode == Op.FCMP):
        return False
    widest = MachineCosts.of(block.function).widest_float
    for type in (instruction.type, instruction.operands[0].type):
        if type.is_float and type.width > widest:
            return True
    return False


def is_real_call(instruction: Instruction) -> bool:
    """Is it likely to be a call in the machine code too?"""
    if not instruction.is_call or instruction.callee.opcode == Op.INLINE_ASM:
        return False
    intrinsic = instruction.intrinsic
    return not intrinsic or intrinsic in _LIBRARY_INTRINSICS


def blocks_size(blocks: list[Block]) -> int:
    size = 0
    for block in blocks:
        instruction = block.first
        while instruction is not None:
            size += instruction_size(instruction)
            instruction = instruction.next
    return size
