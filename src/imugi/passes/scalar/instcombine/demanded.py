"""Folds by known bits, and by demanded bits: what no user looks at is free to change."""

from __future__ import annotations

from typing import Final

from imugi.ir.constants import ConstantInt, const_int
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op
from imugi.ir.value import Value
from imugi.passes.scalar.instcombine.folder import Folder
from imugi.rewrite.draft import Draft, is_number, is_pure
from imugi.rewrite.facts import Facts
from imugi.support.bits import mask, to_signed
from imugi.support.operations import INTEGERS

_MAX_DEPTH: Final = 4

# Masks here are sign-extended, as known bits are: -1 demands every bit.


def fold_demanded_bits(folder: Folder, inst: Instruction) -> Value | None:
    if not inst.type.is_int:
        return None
    draft = folder.draft
    result = _passed_through(inst, -1, draft.facts)
    if result is None and (
        Is.BITWISE[inst.opcode] or Is.CAST[inst.opcode] or inst.operands[1].opcode == Op.INT
    ):
        result = _rebuilt(draft, inst, -1, 0)
    return None if result is inst else draft.accept(result)


def with_demanded(draft: Draft, value: Value, demanded: int, depth: int) -> Value:
    """`value`, or something simpler that agrees with it in the demanded bits."""
    if demanded == -1 or not isinstance(value, Instruction) or depth > _MAX_DEPTH:
        return value
    if not Is.ELEMENTWISE_OR_CALL[value.opcode] or not is_pure(value):
        return value
    known = draft.facts.bits(value)
    if demanded & ~(known.zeros | known.ones) == 0:
        return const_int(value.type, known.ones & demanded)
    passed = _passed_through(value, demanded, draft.facts)
    if passed is not None:
        return passed
    return value if value.use_count > 1 else _rebuilt(draft, value, demanded, depth)


def _low_bits(demanded: int) -> int:
    """All the bits that can carry into the demanded ones."""
    return -1 if demanded < 0 else mask(demanded.bit_length())


def _passed_through(inst: Instruction, demanded: int, facts: Facts) -> Value | None:
    """An operand, or an operand's operand, that already has the demanded bits of the result."""
    opcode = inst.opcode
    if Is.SHIFT[opcode]:
        return _unshifted(inst, demanded, facts)
    if demanded == 1 and _keeps_lowest_bit(inst):
        return inst.operands[0 if opcode == Op.CALL else 1]
    is_sum = opcode == Op.ADD or opcode == Op.SUB
    if not (Is.BITWISE[opcode] or (is_sum and demanded >= 0)):
        return None
    left, right = inst.operands
    a = facts.bits(left)
    b = facts.bits(right)
    if opcode == Op.AND:
        keeps_left, keeps_right = a.zeros | b.ones, b.zeros | a.ones
    elif opcode == Op.OR:
        keeps_left, keeps_right = a.ones | b.zeros, b.ones | a.zeros
    else:
        demanded = _low_bits(demanded) if is_sum else demanded
        keeps_left, keeps_right = b.zeros, 0 if opcode == Op.SUB else a.zeros
    return left if demanded & ~keeps_left == 0 else right if demanded & ~keeps_right == 0 else None


def _keeps_lowest_bit(inst: Instruction) -> bool:
    if inst.opcode == Op.MUL:
        return inst.operands[0] is inst.operands[1]
    return is_number(inst.operands[0], 0) if inst.opcode == Op.SUB else inst.intrinsic == "abs"


def _unshifted(shift: Instruction, demanded: int, facts: Facts) -> Value | None:
    source, amount = shift.operands
    width = shift.type.width
    if shift.opcode == Op.ASHR and demanded != -1:
        if demanded & mask(width - facts.bits(source).sign_bits) == 0:
            return source
    if not isinstance(amount, ConstantInt) or not Is.SHIFT[source.opcode]:
        return None
    goes_left = shift.opcode == Op.SHL
    if source.operands[1] is not amount or goes_left == (source.opcode == Op.SHL):
        return None
    count = min(amount.unsigned, width)
    lost = mask(count) if goes_left else -1 << (width - count)
    return None if demanded & lost else source.operands[0]


def _shrunk(value: Value, demanded: int) -> Value:
    """A constant without its idle bits, unless that takes it further from zero."""
    if not isinstance(value, ConstantInt):
        return value
    number = value.signed & demanded
    return const_int(value.type, number) if abs(number) < abs(value.signed) else value


def _rebuilt(draft: Draft, inst: Instruction, demanded: int, depth: int) -> Value:
    opcode = inst.opcode
    operands = inst.operands
    depth += 1
    if Is.INTEGER_CAST[opcode]:
        return _cast(draft, inst, demanded, depth)
    if Is.SHIFT[opcode]:
        return _shift(draft, inst, demanded, depth)
    if opcode == Op.CALL:
        return _intrinsic(draft, inst, demanded, depth)
    if opcode == Op.SELECT:
        if_true = with_demanded(draft, operands[1], demanded, depth)
        if_false = with_demanded(draft, operands[2], demanded, depth)
        is_same = if_true is operands[1] and if_false is operands[2]
        return inst if is_same else draft.select(operands[0], if_true, if_false)
    if Is.RING_OPERATOR[opcode]:
        demanded = _low_bits(demanded)
    elif not Is.BITWISE[opcode]:
        return inst
    left, right = operands
    right = _shrunk(with_demanded(draft, right, demanded, depth), demanded)
    if right is operands[1] and (opcode == Op.AND or opcode == Op.OR):
        known = draft.facts.bits(right)
        demanded &= ~(known.zeros if opcode == Op.AND else known.ones)
    left = _shrunk(with_demanded(draft, left, demanded, depth), demanded)
    if left is operands[0] and right is operands[1]:
        return inst
    return draft.binary(opcode, left, right)


def _cast(draft: Draft, cast: Instruction, demanded: int, depth: int) -> Value:
    source = cast.operands[0]
    width = source.type.width
    signed = cast.opcode == Op.SEXT
    if cast.opcode == Op.TRUNC:
        wanted = demanded & mask(cast.type.width)
    elif signed and demanded >> width == 0:
        return draft.resize(source, cast.type)
    else:
        wanted = to_signed(demanded | 1 << (width - 1) if signed else demanded, width)
    simpler = with_demanded(draft, source, wanted, depth)
    return cast if simpler is source else draft.resize(simpler, cast.type, signed)


def _shift(draft: Draft, shift: Instruction, demanded: int, depth: int) -> Value:
    opcode = shift.opcode
    source, amount = shift.operands
    width = shift.type.width
    if not isinstance(amount, ConstantInt) or amount.unsigned >= width:
        return shift
    count = amount.unsigned
    if opcode == Op.SHL:
        wanted = (demanded & mask(width)) >> count
    else:
        wanted = to_signed(demanded << count, width)
        if opcode == Op.ASHR and demanded >> (width - count) == 0:
            return draft.binary(Op.LSHR, source, amount, shift.flags)
        if opcode == Op.ASHR:
            wanted |= -1 << (width - 1)
    if shift.flags and (Is.CAST[source.opcode] or source.opcode in (Op.SELECT, Op.PHI)):
        return shift  # An extension is no dearer than another, and the flags are worth more.
    simpler = with_demanded(draft, source, wanted, depth)
    return shift if simpler is source else draft.binary(opcode, simpler, amount)


def _intrinsic(draft: Draft, call: Instruction, demanded: int, depth: int) -> Value:
    name = call.intrinsic
    width = call.type.width
    first, second = call.operands[:2]
    if name == "bswap" or name == "bitreverse":
        wanted = INTEGERS.reverse(demanded & mask(width), width, 8 if name == "bswap" else 1)
        simpler = with_demanded(draft, first, to_signed(wanted, width), depth)
        return call if simpler is first else draft.like(call, [simpler, call.callee])
    if name == "umax" or name == "umin":  # With a bound that only the ignored bits can cross.
        ignored = (demanded & -demanded) - 1
        if isinstance(second, ConstantInt):
            edge = second.signed if name == "umax" else ~second.signed
            return first if edge & ~ignored == 0 else call
    amount = call.operands[2] if name == "fshl" else call
    if not isinstance(amount, ConstantInt) or not 0 < amount.unsigned < width:
        return call
    high = (demanded & mask(width)) >> amount.unsigned
    low = to_signed(demanded << (width - amount.unsigned), width)
    if high == 0:
        return draft.with_number(Op.LSHR, second, width - amount.unsigned)
    if low == 0:
        return draft.binary(Op.SHL, first, amount)
    if first is second:
        return call
    halves = [with_demanded(draft, first, high, depth), with_demanded(draft, second, low, depth)]
    return call if halves == [first, second] else draft.like(call, [*halves, amount, call.callee])
