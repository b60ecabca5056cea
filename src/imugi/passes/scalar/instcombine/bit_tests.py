"""Two comparisons joined by `and`, `or` or `xor`: of the same bits, or of the same operands."""

from __future__ import annotations

from typing import Final, final

from imugi.ir.constants import ConstantInt, const_bool
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import (
    Is,
    Op,
    Pred,
    is_equality_predicate,
    is_float_predicate,
    is_order_predicate,
    is_signed_predicate,
    swapped_predicate,
)
from imugi.ir.types import I1
from imugi.ir.value import Value
from imugi.passes.scalar.instcombine.folder import Folder
from imugi.rewrite.complements import not_operand
from imugi.support.bits import is_power_of_two, mask

# The outcomes that a predicate accepts, as for floats: 1 equal, 2 greater, 4 less.
_OUTCOMES: Final = [1, 6, 2, 3, 4, 5, 2, 3, 4, 5]


@final
class BitTest:
    """`value & mask == bits`, or if not `is_equal`, its opposite."""

    def __init__(self, value: Value, mask: int, bits: int, is_equal: bool) -> None:
        self.value = value
        self.mask = mask
        self.bits = bits
        self.is_equal = is_equal

    def negate(self) -> None:
        self.is_equal = not self.is_equal

    def prefer_equal(self) -> None:
        if not self.is_equal and is_power_of_two(self.mask):
            self.bits ^= self.mask
            self.is_equal = True


def bit_test_of(condition: Value) -> BitTest | None:
    inner = not_operand(condition)
    test = _direct_test(inner or condition)
    if test is None:
        return None
    if inner is not None:
        test.negate()
    for _ in range(3):
        value = test.value
        if value.opcode == Op.TRUNC:
            test.value = value.operands[0]
            continue
        other = value.operands[1] if value.opcode == Op.AND or value.opcode == Op.LSHR else value
        if not isinstance(other, ConstantInt) or other is value:
            break
        number = other.unsigned
        if value.opcode == Op.AND and not test.bits & ~number:
            test.mask &= number
        elif value.opcode == Op.LSHR and test.mask.bit_length() + number <= value.type.width:
            test.mask <<= number
            test.bits <<= number
        else:
            break
        test.value = value.operands[0]
    return test


def _direct_test(condition: Value) -> BitTest | None:
    if condition.opcode == Op.TRUNC and condition.type is I1:
        return BitTest(condition.operands[0], 1, 1, True)
    if not isinstance(condition, Instruction) or condition.opcode != Op.ICMP:
        return None
    value, bound = condition.operands
    if not isinstance(bound, ConstantInt):
        return None
    predicate = condition.predicate
    everything = mask(value.type.width)
    if is_equality_predicate(predicate):
        return BitTest(value, everything, bound.unsigned, predicate == Pred.EQ)
    if predicate & 1:
        return None
    is_less = predicate == Pred.ULT or predicate == Pred.SLT
    bias = 1 << (value.type.width - 1) if is_signed_predicate(predicate) else 0
    below = (bound.unsigned ^ bias) + (0 if is_less else 1)  # How many words are on the low side.
    above = everything + 1 - below
    if not below or not above:
        return None
    if is_power_of_two(below):
        return BitTest(value, above, bias, is_less)
    return BitTest(value, below, below ^ bias, not is_less) if is_power_of_two(above) else None


def fold_bit_tests(folder: Folder, inst: Instruction) -> Value | None:
    if inst.type is not I1:
        return None
    left, right = inst.operands
    first = bit_test_of(left)
    second = None if first is None else bit_test_of(right)
    if first is None or second is None or first.value is not second.value:
        return None
    is_and = inst.opcode == Op.AND
    for test in (first, second):
        if not is_and:
            test.negate()
        test.prefer_equal()
    if not first.is_equal:
        first, second, left = second, first, right
    draft = folder.draft
    conflict = (first.bits ^ second.bits) & first.mask & second.mask
    extra = second.mask & ~first.mask
    if not first.is_equal:
        if first.mask != second.mask or not is_power_of_two(conflict):
            return None
        joint = BitTest(first.value, first.mask ^ conflict, first.bits & ~conflict, False)
    elif conflict or not extra:
        return draft.accept(left if second.is_equal != bool(conflict) else const_bool(not is_and))
    elif second.is_equal or is_power_of_two(extra):
        bits = second.bits if second.is_equal else second.bits ^ extra
        joint = BitTest(first.value, first.mask | extra, first.bits | bits, True)
    else:
        return None
    masked = draft.with_number(Op.AND, joint.value, joint.mask)
    predicate = Pred.EQ if joint.is_equal == is_and else Pred.NE
    return draft.accept(draft.test(predicate, masked, joint.bits))


def _outcomes(predicate: int) -> int:
    return predicate if is_float_predicate(predicate) else _OUTCOMES[predicate - Pred.EQ]


def fold_same_operands(folder: Folder, inst: Instruction) -> Value | None:
    left, right = inst.operands
    if inst.type is not I1 or not Is.COMPARISON[left.opcode] or right.opcode != left.opcode:
        return None
    assert isinstance(left, Instruction) and isinstance(right, Instruction)
    first = left.predicate
    second = right.predicate
    if left.operands != right.operands:
        if left.operands != right.operands[::-1]:
            return None
        second = swapped_predicate(second)
    are_orders = is_order_predicate(first) and is_order_predicate(second)
    if are_orders and is_signed_predicate(first) != is_signed_predicate(second):
        return None
    one = _outcomes(first)
    two = _outcomes(second)
    joint = one & two if inst.opcode == Op.AND else one | two if inst.opcode == Op.OR else one ^ two
    draft = folder.draft
    if joint == one or joint == two:
        return draft.accept(left if joint == one else right)
    if left.opcode == Op.ICMP:
        if joint == 0 or joint == 7:
            return const_bool(joint == 7)
        joint = Pred.EQ + _OUTCOMES.index(joint)
        is_signed = is_signed_predicate(first) or is_signed_predicate(second)
        if is_signed and is_order_predicate(joint):
            joint += Pred.SGT - Pred.UGT
    return draft.accept(draft.compare(joint, left.operands[0], left.operands[1]))
