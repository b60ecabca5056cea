"""Turns `__builtin_expect` into the weights of the branches that test its result."""

from __future__ import annotations

from struct import unpack
from typing import Final

from imugi.analysis.fold.constants import fold_instruction
from imugi.ir.constants import TRUE, ConstantFloat, ConstantInt, const_int
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MDNode, MDString, MDValue, Metadata
from imugi.ir.opcodes import Is, Op
from imugi.ir.types import I32
from imugi.ir.value import Value
from imugi.passes.registry import function_pass

_EXPECTS: Final = ("expect", "expect.with.probability")
_LIKELY: Final = 2000
_ALL: Final = 2**31 - 2
_LONGEST_CHAIN: Final = 4


@function_pass("lower-expect", "Turns llvm.expect into branch weights.")
def lower_expect(function: Function) -> None:
    if function.module.intrinsics.isdisjoint(_EXPECTS):
        return
    for call in function.instructions:
        if call.opcode == Op.CALL and call.intrinsic in _EXPECTS:
            value, expected = call.operands[:2]
            if isinstance(expected, ConstantInt):
                _weigh_users(call, expected, call, _LONGEST_CHAIN)
            if value is not call:
                call.replace_and_erase(value)


def _weigh_users(value: Value, expected: ConstantInt, call: Instruction, depth: int) -> None:
    """Follows casts and comparisons, with what each gives in the expected case."""
    for user in value.users:
        if user.opcode == Op.BR or (user.opcode == Op.SELECT and user.operands[0] is value):
            _set_weights(user, 2, 0 if expected is TRUE else 1, call)
        elif user.opcode == Op.SWITCH:
            keys = user.operands
            _set_weights(user, len(keys), keys.index(expected) if expected in keys else 0, call)
        elif depth and (Is.BINARY[user.opcode] or Is.CAST[user.opcode] or user.opcode == Op.ICMP):
            operands = [expected if each is value else each for each in user.operands]
            result = fold_instruction(user, operands, user.function.module.layout)
            if isinstance(result, ConstantInt):
                _weigh_users(user, result, call, depth - 1)


def _set_weights(branch: Instruction, count: int, likely: int, call: Instruction) -> None:
    high, low = _LIKELY, 1
    chance = call.operands[-2]
    if isinstance(chance, ConstantFloat):
        share = unpack("<d", chance.bits.to_bytes(8, "little"))[0]
        share = min(share, 1.0) if share > 0 else 0.0
        high, low = int(share * _ALL) + 1, int((1 - share) * _ALL / max(count - 1, 1)) + 1
    operands: list[Metadata | None] = [MDString("branch_weights"), MDString("expected")]
    operands += [MDValue(const_int(I32, high if edge == likely else low)) for edge in range(count)]
    branch.set_metadata("prof", MDNode(operands))
