"""The linear facts that follow from one instruction, in unbounded arithmetic.

A value is read as a signed or as an unsigned number, and `read` gives either as a sum. A sum that
stands for a fact is at least zero, so `a < b` is `b - a - 1`. `imugi prove` runs these functions on
instructions of each kind, and has Z3 check every sum that they give.
"""

from __future__ import annotations

from collections.abc import Callable
from math import gcd
from typing import Final, TypeAlias, final

from imugi.analysis.bits.overflow import Arithmetic, arithmetic_of
from imugi.analysis.bits.reasons import Reason
from imugi.analysis.loops.scev.recurrences import is_exact, reading_of
from imugi.analysis.loops.scev.sums import Reading, Sum, Term, limits, number
from imugi.ir.constants import ConstantInt
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Op, Pred
from imugi.ir.value import Value
from imugi.support.bits import is_power_of_two

Read: TypeAlias = Callable[[Value, int], Sum]

READINGS: Final = [Reading.SIGNED, Reading.UNSIGNED]
_NOTHING: Final[list[Sum]] = []
_NO_TERMS: Final[list[Term]] = []
# The reading of each, and 1 if it picks the greater operand.
_EXTREMES: Final = {
    "smin": (Reading.SIGNED, -1),
    "smax": (Reading.SIGNED, 1),
    "umin": (Reading.UNSIGNED, -1),
    "umax": (Reading.UNSIGNED, 1),
}


@final
class Lemma:
    """If all that is `given` holds, then so does one of the `cases`, unless a value is poison."""

    def __init__(self, cases: list[Sum], given: list[Sum] = _NOTHING) -> None:
        self.cases = cases
        self.given = given
        self.reason: Reason | None = None
        self.is_tight = True  # Is the bound one that a correct program is likely to reach?
        self.needs = _NO_TERMS  # It may be used only where these are sure not to be poison.
        self.is_detour = False  # It only leads to the other reading of a value.
        self.is_in_use = False


def exact_sum(value: Instruction, reading: int, read: Read) -> Sum | None:
    """What the value equals, in this reading."""
    opcode = value.opcode
    if opcode == Op.ZEXT:
        is_signed = value.flags & Flag.NNEG != 0
        return read(value.operands[0], Reading.SIGNED if is_signed else Reading.UNSIGNED)
    if opcode == Op.SEXT:
        return read(value.operands[0], reading) if reading == Reading.SIGNED else None
    if opcode == Op.TRUNC:
        flag = Flag.NSW if reading == Reading.SIGNED else Flag.NUW
        return read(value.operands[0], reading) if value.flags & flag else None
    operation = arithmetic_of(value)
    if operation is None or not is_exact(operation, reading):
        return None
    return unbounded_sum(operation, reading, read)


def modular_sum(value: Instruction, reading: int, read: Read) -> Sum | None:
    """What the value equals modulo its width, with its operands in this reading."""
    if value.opcode == Op.TRUNC:
        return read(value.operands[0], reading)
    operation = arithmetic_of(value)
    if operation is None or not is_exact(operation, Reading.WRAPPED):
        return None
    found = unbounded_sum(operation, reading, read)
    right = operation.right
    if found is not None and operation.opcode == Op.ADD and isinstance(right, ConstantInt):
        return read(operation.left, reading).offset(right.signed)  # To add -1 is to subtract 1.
    return found


def unbounded_sum(operation: Arithmetic, reading: int, read: Read) -> Sum | None:
    """The result if nothing wrapped. `or` counts as `add`, and `xor` as `not`."""
    opcode, right = operation.opcode, operation.right
    if opcode == Op.SHL:
        if isinstance(right, ConstantInt) and right.unsigned < right.type.width:
            return read(operation.left, reading).scaled(1 << right.unsigned)
        return None
    if opcode == Op.MUL:
        if isinstance(right, ConstantInt):
            return read(operation.left, reading).scaled(read(right, reading).constant)
        return None
    a, b = read(operation.left, reading), read(right, reading)
    return b.minus(a) if opcode == Op.XOR else a.plus(b, -1 if opcode == Op.SUB else 1)


def fitting(whole: Sum, width: int, reading: int) -> list[Sum]:
    """That it is not too small for the width, and not too great."""
    least, most = limits(width, reading)
    return [whole.offset(-least), number(most).minus(whole)]


def wrap_lemmas(cut: Sum, low: Sum, high: Sum, width: int, reading: int) -> list[Lemma]:
    """`cut` is some number from `low` to `high`, cut to the width.

    Cutting lowers a number only if that is too great, and raises it only if it is too small.
    """
    least, most = limits(width, reading)
    return [
        Lemma([high.minus(cut)], [low.offset(-least)]),
        Lemma([cut.minus(low)], [number(most).minus(high)]),
    ]


def quotient_lemmas(quotient: Sum, dividend: Sum, divisor: int, given: list[Sum]) -> list[Lemma]:
    """For a division that rounds down."""
    rest = dividend.plus(quotient, -divisor)
    return [Lemma([rest], given), Lemma([number(divisor - 1).minus(rest)], given)]


def definition_lemmas(value: Instruction, reading: int, result: Sum, read: Read) -> list[Lemma]:
    """What the operands say of `result`, which is the value in this reading."""
    width = value.type.width
    found: list[Lemma] = []
    wholes: list[Sum] = []
    for each in READINGS if reading == Reading.SIGNED else READINGS[::-1]:
        whole = modular_sum(value, each, read)
        if whole is not None and whole not in wholes:
            for lemma in wrap_lemmas(result, whole, whole, width, reading):
                lemma.is_detour = len(wholes) > 0
                found.append(lemma)
            wholes.append(whole)
    if value.intrinsic:
        return _of_intrinsic(value, reading, result, read)
    operation = arithmetic_of(value)
    if operation is None:
        return found
    if reading == Reading.UNSIGNED:
        return found + _of_unsigned(operation, result, read)
    return found + _of_signed(operation, result, read)


def _of_intrinsic(call: Instruction, reading: int, r: Sum, read: Read) -> list[Lemma]:
    name = call.intrinsic
    if name == "usub.sat" and reading == Reading.UNSIGNED:
        a, b = read(call.operands[0], reading), read(call.operands[1], reading)
        return [Lemma([r.minus(a).plus(b)]), Lemma([a.minus(b).minus(r), r.scaled(-1)])]
    if name not in _EXTREMES or _EXTREMES[name][0] != reading:
        return []
    sign = _EXTREMES[name][1]
    gaps = [r.minus(read(each, reading)).scaled(sign) for each in call.operands[:2]]
    return [Lemma([gaps[0]]), Lemma([gaps[1]]), Lemma([gap.scaled(-1) for gap in gaps])]


def _of_unsigned(operation: Arithmetic, r: Sum, read: Read) -> list[Lemma]:
    opcode, right = operation.opcode, operation.right
    if opcode in (Op.SUB, Op.MUL, Op.SHL, Op.ASHR, Op.SDIV, Op.SREM):
        return []
    a, b = read(operation.left, Reading.UNSIGNED), read(right, Reading.UNSIGNED)
    constant = right.unsigned if isinstance(right, ConstantInt) else 0
    if opcode == Op.ADD:  # A sum that wrapped is below both its parts.
        return [Lemma([r.minus(a).minus(b)], [r.minus(part)]) for part in (a, b)]
    if opcode == Op.LSHR and 0 < constant < right.type.width:
        return quotient_lemmas(r, a, 1 << constant, _NOTHING)
    if opcode == Op.UDIV and constant:
        return quotient_lemmas(r, a, constant, _NOTHING)
    if opcode == Op.LSHR or opcode == Op.UDIV:
        return [Lemma([a.minus(r)])]
    if opcode == Op.UREM:
        return [Lemma([b.minus(r).offset(-1)]), Lemma([a.minus(r)])]
    if opcode == Op.OR:
        return [Lemma([r.minus(a)]), Lemma([r.minus(b)]), Lemma([a.plus(b).minus(r)])]
    if opcode == Op.XOR:
        return [Lemma([a.plus(b).minus(r)])]
    found = [Lemma([a.minus(r)]), Lemma([b.minus(r)])]
    if isinstance(right, ConstantInt):  # At worst, `and` clears all the bits that it may.
        cleared = limits(right.type.width, Reading.UNSIGNED)[1] - constant
        if is_power_of_two(constant + 1):
            found.append(Lemma([r.minus(a)], [b.minus(a)]))
        else:
            found.append(Lemma([r.minus(a).offset(cleared)]))
    return found


def _of_signed(operation: Arithmetic, r: Sum, read: Read) -> list[Lemma]:
    opcode, right = operation.opcode, operation.right
    if opcode not in (Op.ASHR, Op.SDIV, Op.SREM):
        return []
    a, b = read(operation.left, Reading.SIGNED), read(right, Reading.SIGNED)
    constant = right.signed if isinstance(right, ConstantInt) else 0
    if opcode == Op.ASHR and 0 < constant < right.type.width:
        return quotient_lemmas(r, a, 1 << constant, _NOTHING)
    if opcode == Op.SDIV and constant > 0:
        return quotient_lemmas(r, a, constant, [a])
    if opcode == Op.SREM:
        return [Lemma([b.minus(r).offset(-1)], [b]), Lemma([a.minus(r)], [a]), Lemma([r], [a])]
    return [Lemma([a.minus(r)], [a])]


def ordered_gap(predicate: int, left: Value, right: Value, read: Read) -> Sum:
    """What is at least zero exactly if an ordered comparison holds."""
    reading = reading_of(predicate)
    gap = read(right, reading).minus(read(left, reading))
    if predicate in (Pred.UGT, Pred.UGE, Pred.SGT, Pred.SGE):
        gap = gap.scaled(-1)
    return gap if predicate in (Pred.UGE, Pred.ULE, Pred.SGE, Pred.SLE) else gap.offset(-1)


def _differences(left: Value, right: Value, read: Read) -> list[Sum]:
    signed, unsigned = [read(right, each).minus(read(left, each)) for each in READINGS]
    return [signed] if signed == unsigned else [unsigned, signed]


def comparison_lemmas(predicate: int, left: Value, right: Value, read: Read) -> list[Lemma]:
    """What follows if a comparison holds."""
    if predicate != Pred.EQ and predicate != Pred.NE:
        return [Lemma([ordered_gap(predicate, left, right, read)])]
    gaps = [gap.scaled(sign) for gap in _differences(left, right, read) for sign in (1, -1)]
    if predicate == Pred.EQ:
        return [Lemma([gap]) for gap in gaps]
    return [Lemma([gap.offset(-1)], [gap]) for gap in gaps]


def comparison_goals(predicate: int, left: Value, right: Value, read: Read) -> list[list[Sum]]:
    """Lists of which any one, if all of it holds, shows that a comparison does."""
    if predicate != Pred.EQ and predicate != Pred.NE:
        return [[ordered_gap(predicate, left, right, read)]]
    gaps = _differences(left, right, read)
    if predicate == Pred.EQ:
        return [[gap, gap.scaled(-1)] for gap in gaps]
    return [[gap.scaled(sign).offset(-1)] for gap in gaps for sign in (1, -1)]


def no_overflow(operation: Arithmetic, read: Read) -> list[Sum] | None:
    """What holds exactly if it does not overflow, in the reading of its flag."""
    reading = Reading.SIGNED if operation.flags == Flag.NSW else Reading.UNSIGNED
    whole = unbounded_sum(operation, reading, read)
    return None if whole is None else fitting(whole, operation.left.type.width, reading)


def small_factors(product: Arithmetic, limit: int, read: Read) -> list[Sum]:
    """Shows that it does not overflow: the left factor within `limit`, and the right in step."""
    reading = Reading.SIGNED if product.flags == Flag.NSW else Reading.UNSIGNED
    most = limits(product.left.type.width, reading)[1]
    goals: list[Sum] = []
    for factor, size in ((product.left, limit), (product.right, most // limit)):
        goals += [number(size).minus(read(factor, reading)), read(factor, reading).offset(size)]
    return goals


def eliminated(term: Term, goal: Sum, fact: Sum) -> Sum:
    """What shows the goal, given the fact. The term has the same sign in both, and cancels."""
    times = abs(fact.terms[term])
    # A multiple of `times` that is above `-times` is at least zero.
    return goal.scaled(times).offset(times - 1).plus(fact, -abs(goal.terms[term]))


def reduced(goal: Sum) -> Sum:
    """Divided by what its factors share. Among integers, the constant may be rounded down."""
    shared = 0
    for factor in goal.terms.values():
        shared = gcd(shared, factor)
    if shared <= 1:
        return goal
    terms = {term: factor // shared for term, factor in goal.terms.items()}
    return Sum(goal.constant // shared, terms)
