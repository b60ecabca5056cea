"""`~x` and `-x`, pushed into `x` where that is free.

Each comes as a pair of functions over the same cases: one says how many instructions it would add
(1 at worst, for the plain `xor` or `sub`; fewer than none if it cancels others), and one builds it.
"""

from __future__ import annotations

from typing import Final

from imugi.analysis.fold.integer_operations import operation_of
from imugi.ir.constants import FALSE, TRUE, ConstantInt, const_int, const_null
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Is, Op
from imugi.ir.types import I1
from imugi.ir.value import Value
from imugi.rewrite.draft import Draft, is_number

_MAX_DEPTH: Final = 5
_DUALS: Final = {
    "and": "or",
    "or": "and",
    "smin": "smax",
    "smax": "smin",
    "umin": "umax",
    "umax": "umin",
}


def not_operand(value: Value) -> Value | None:
    """The `x` of `~x`."""
    if value.opcode == Op.XOR and is_number(value.operands[1], -1):
        return value.operands[0]
    return None


def negated_operand(value: Value) -> Value | None:
    """The `x` of `-x`."""
    if value.opcode == Op.SUB and is_number(value.operands[0], 0):
        return value.operands[1]
    return None


def is_logical(value: Value) -> bool:
    """Is it `select(a, b, false)` or `select(a, true, b)`: an `and` or `or` that may ignore `b`?"""
    return value.opcode == Op.SELECT and (value.operands[2] is FALSE or value.operands[1] is TRUE)


def logical_operand(logical: Value) -> Value:
    """The `b` of such a select."""
    return logical.operands[1 if logical.operands[2] is FALSE else 2]


def inversion_cost(value: Value, depth: int = 0) -> int:
    if not isinstance(value, Instruction):
        return 0 if value.opcode == Op.INT else 1
    if not_operand(value) is not None:
        return -1 if value.use_count <= 1 else 0
    return (
        1 if value.use_count > 1 or depth == _MAX_DEPTH else operation_inversion_cost(value, depth)
    )


def operation_inversion_cost(value: Instruction, depth: int) -> int:
    """Whoever else uses it."""
    opcode = value.opcode
    operands = value.operands
    if opcode == Op.ICMP or opcode == Op.FCMP:
        return 0
    if opcode == Op.SUB or opcode == Op.ASHR or opcode == Op.SEXT or opcode == Op.TRUNC:
        return inversion_cost(operands[0], depth + 1)
    if opcode == Op.ADD or opcode == Op.XOR:
        return min(inversion_cost(operands[0], depth + 1), inversion_cost(operands[1], depth + 1))
    if opcode == Op.SELECT:
        first = operands[0 if is_logical(value) else 1]
        second = logical_operand(value) if is_logical(value) else operands[2]
    elif operation_of(value) in _DUALS:
        first = operands[0]
        second = operands[1]
    else:
        return 1
    return min(inversion_cost(first, depth + 1) + inversion_cost(second, depth + 1), 1)


def invert(draft: Draft, value: Value, depth: int = 0) -> Value:
    inner = not_operand(value)
    if inner is not None:
        return inner
    opcode = value.opcode
    if isinstance(value, Instruction) and (opcode == Op.ICMP or opcode == Op.FCMP):
        return draft.opposite(value)
    if not isinstance(value, Instruction) or inversion_cost(value, depth) > 0:
        return draft.with_number(Op.XOR, value, -1)
    return invert_operation(draft, value, depth)


def invert_operation(draft: Draft, value: Instruction, depth: int) -> Value:
    """For one whose `operation_inversion_cost` is below 1."""
    depth += 1
    opcode = value.opcode
    first = value.operands[0]
    if opcode == Op.SEXT or opcode == Op.TRUNC:
        return draft.resize(invert(draft, first, depth), value.type, True)
    second = value.operands[1]
    if opcode == Op.SUB or opcode == Op.ASHR:
        return draft.binary(
            Op.ADD if opcode == Op.SUB else opcode, invert(draft, first, depth), second
        )
    if opcode == Op.ADD or opcode == Op.XOR:
        if inversion_cost(second, depth) <= inversion_cost(first, depth):
            first, second = second, first
        return draft.binary(
            Op.SUB if opcode == Op.ADD else opcode, invert(draft, first, depth), second
        )
    if opcode != Op.SELECT:
        inverses = [invert(draft, first, depth), invert(draft, second, depth)]
        return draft.operation(_DUALS[operation_of(value)], inverses, value.type)
    third = value.operands[2]
    if not is_logical(value):
        return draft.select(first, invert(draft, second, depth), invert(draft, third, depth))
    if third is FALSE:
        return draft.select(invert(draft, first, depth), TRUE, invert(draft, second, depth))
    return draft.select(invert(draft, first, depth), invert(draft, third, depth), FALSE)


def _is_own_negation(inst: Instruction) -> bool:
    """Is its negation one instruction on the same operands?"""
    opcode = inst.opcode
    last = inst.operands[-1]
    if opcode == Op.ZEXT or opcode == Op.SEXT:
        return last.type is I1
    if opcode == Op.LSHR or opcode == Op.ASHR:
        return is_number(last, inst.type.width - 1)
    if opcode == Op.SDIV and isinstance(last, ConstantInt):
        return last.unsigned != 1 and const_int(last.type, -last.signed) is not last
    if opcode == Op.CALL:
        return inst.intrinsic in ("scmp", "ucmp")
    return opcode == Op.SUB or not_operand(inst) is not None


def _is_sum(inst: Instruction) -> bool:
    return inst.opcode == Op.ADD or (inst.opcode == Op.OR and inst.flags & Flag.DISJOINT != 0)


def negation_cost(value: Value, depth: int = 0) -> int:
    if not isinstance(value, Instruction):
        return 0 if value.opcode == Op.INT else 1
    if negated_operand(value) is not None:
        return -1 if value.use_count <= 1 else 0
    opcode = value.opcode
    if value.use_count > 1 or depth == _MAX_DEPTH or not Is.ELEMENTWISE_OR_CALL[opcode]:
        return 1
    operands = value.operands
    if _is_own_negation(value):
        return 0
    if opcode == Op.SHL or opcode == Op.TRUNC:
        return negation_cost(operands[0], depth + 1)
    if opcode == Op.MUL or _is_sum(value):
        return min(negation_cost(operands[0], depth + 1), negation_cost(operands[1], depth + 1))
    if opcode == Op.SELECT:
        if (
            negated_operand(operands[1]) is operands[2]
            or negated_operand(operands[2]) is operands[1]
        ):
            return 0
        return min(negation_cost(operands[1], depth + 1) + negation_cost(operands[2], depth + 1), 1)
    return 1


def negate(draft: Draft, value: Value, depth: int = 0) -> Value:
    inner = negated_operand(value)
    if inner is not None:
        return inner
    if not isinstance(value, Instruction) or negation_cost(value, depth) > 0:
        return draft.binary(Op.SUB, const_null(value.type), value)
    if _is_own_negation(value):
        return _own_negation(draft, value)
    depth += 1
    opcode = value.opcode
    first = value.operands[0]
    if opcode == Op.TRUNC:
        return draft.resize(negate(draft, first, depth), value.type)
    second = value.operands[1]
    if opcode == Op.SELECT:
        third = value.operands[2]
        if negated_operand(second) is third or negated_operand(third) is second:
            plain = third if negated_operand(second) is third else second
            minus = draft.binary(Op.SUB, const_null(value.type), plain)  # Without its flags.
            return draft.select(first, *((plain, minus) if plain is third else (minus, plain)))
        return draft.select(first, negate(draft, second, depth), negate(draft, third, depth))
    if opcode != Op.SHL and negation_cost(second, depth) <= negation_cost(first, depth):
        first, second = second, first
    return draft.binary(Op.SUB if _is_sum(value) else opcode, negate(draft, first, depth), second)


def _own_negation(draft: Draft, inst: Instruction) -> Value:
    opcode = inst.opcode
    first = inst.operands[0]
    if opcode == Op.ZEXT or opcode == Op.SEXT:
        return draft.resize(first, inst.type, opcode == Op.ZEXT)
    second = inst.operands[1]
    if opcode == Op.LSHR or opcode == Op.ASHR:
        return draft.binary(Op.LSHR + Op.ASHR - opcode, first, second, inst.flags)
    if opcode == Op.SDIV:
        return draft.binary(opcode, first, negate(draft, second), inst.flags)
    if opcode == Op.XOR:
        return draft.with_number(Op.ADD, first, 1)
    return draft.operation(operation_of(inst), [second, first], inst.type)
