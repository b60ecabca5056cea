"""Forward transfer functions: from tight facts of the operands to loose facts of the result.

Each takes two operands and a detail, which is the instruction's flags unless its row in
`rules` says otherwise. A cast's second operand gives only the width of the result.
"""

from __future__ import annotations

from imugi.analysis.bits.domain import (
    ALWAYS,
    NEVER,
    KnownBits,
    both,
    join,
    lowest_bit,
    smear,
    unknown,
    with_bits,
    with_signed,
    with_unsigned,
    wrapped,
)
from imugi.ir.opcodes import Flag, Op, Pred, is_equality_predicate
from imugi.support.bits import mask


def _unsure(a: KnownBits) -> int:
    return ~(a.zeros | a.ones)


def _cut(exact: KnownBits, flags: int) -> KnownBits:
    """From the bounds of a result in unlimited precision to those after it wraps."""
    width = exact.width
    if flags & Flag.NSW:
        signed = with_signed(width, 0, 0, exact.smin, exact.smax)
    else:
        signed = wrapped(width, exact.smin, exact.smax)
    if flags & Flag.NUW:
        unsigned = with_unsigned(width, 0, 0, exact.umin, exact.umax)
    else:
        unsigned = wrapped(width, exact.umin, exact.umax)
    return KnownBits(
        width,
        exact.zeros,
        exact.ones,
        max(signed.smin, unsigned.smin),
        min(signed.smax, unsigned.smax),
        max(signed.umin, unsigned.umin),
        min(signed.umax, unsigned.umax),
    )


def _non_zero_if(condition: bool, loose: KnownBits) -> KnownBits:
    return both(loose, with_unsigned(loose.width, 0, 0, 1, loose.umax)) if condition else loose


def _sum(a: KnownBits, b: KnownBits) -> KnownBits:
    least = a.ones + b.ones
    unsure = (least + _unsure(a) + _unsure(b)) ^ least | _unsure(a) | _unsure(b)
    return KnownBits(
        a.width,
        ~(least | unsure),
        least & ~unsure,
        a.smin + b.smin,
        a.smax + b.smax,
        a.umin + b.umin,
        a.umax + b.umax,
    )


def _difference(a: KnownBits, b: KnownBits) -> KnownBits:
    base = a.ones - b.ones
    unsure = (base + _unsure(a)) ^ (base - _unsure(b)) | _unsure(a) | _unsure(b)
    return KnownBits(
        a.width,
        ~(base | unsure),
        base & ~unsure,
        a.smin - b.smax,
        a.smax - b.smin,
        a.umin - b.umax,
        a.umax - b.umin,
    )


def _product(a: KnownBits, b: KnownBits) -> KnownBits:
    # The first unknown bit of one factor counts from the first possible one bit of the other.
    step = lowest_bit(_unsure(a)) * lowest_bit(~b.zeros)
    step |= lowest_bit(_unsure(b)) * lowest_bit(~a.zeros)
    sure = lowest_bit(step) - 1
    bits = a.ones * b.ones
    first, second = a.smin * b.smin, a.smin * b.smax
    third, fourth = a.smax * b.smin, a.smax * b.smax
    return KnownBits(
        a.width,
        ~bits & sure,
        bits & sure,
        min(min(first, second), min(third, fourth)),
        max(max(first, second), max(third, fourth)),
        a.umin * b.umin,
        a.umax * b.umax,
    )


def add(a: KnownBits, b: KnownBits, flags: int) -> KnownBits:
    return _cut(_sum(a, b), flags)


def sub(a: KnownBits, b: KnownBits, flags: int) -> KnownBits:
    return _cut(_difference(a, b), flags)


def mul(a: KnownBits, b: KnownBits, flags: int) -> KnownBits:
    return _non_zero_if(flags != 0 and a.umin > 0 and b.umin > 0, _cut(_product(a, b), flags))


def overflows(a: KnownBits, b: KnownBits, detail: int) -> KnownBits:
    """The overflow bit. `detail` is twice the opcode, plus one if signed."""
    opcode = detail >> 1
    if opcode == Op.MUL:
        exact = _product(a, b)
    else:
        exact = _sum(a, b) if opcode == Op.ADD else _difference(a, b)
    top = unknown(a.width)
    if detail & 1:
        always = exact.smin > top.smax or exact.smax < top.smin
        return _verdict(always, exact.smin >= top.smin and exact.smax <= top.smax)
    always = exact.umin > top.umax or exact.umax < 0
    return _verdict(always, exact.umin >= 0 and exact.umax <= top.umax)


def udiv(a: KnownBits, b: KnownBits, flags: int) -> KnownBits:
    loose = with_unsigned(a.width, 0, 0, a.umin // max(b.umax, 1), a.umax // max(b.umin, 1))
    return _non_zero_if(flags & Flag.EXACT != 0 and a.umin > 0, loose)


def _quotient(dividend: int, divisor: int) -> int:
    """Rounds towards zero. `divisor` is positive."""
    return dividend // divisor if dividend >= 0 else -(-dividend // divisor)


def sdiv(a: KnownBits, b: KnownBits, flags: int) -> KnownBits:
    if b.smin < 0 and b.smax > 0:
        size = max(a.smax, -a.smin)
        return with_signed(a.width, 0, 0, -size, size)
    negative = b.smin < 0
    least = max(-b.smax if negative else b.smin, 1)
    most = max(-b.smin if negative else b.smax, 1)
    low = _quotient(a.smin, most if a.smin >= 0 else least)
    high = _quotient(a.smax, least if a.smax >= 0 else most)
    return with_signed(a.width, 0, 0, -high if negative else low, -low if negative else high)


def urem(a: KnownBits, b: KnownBits, flags: int) -> KnownBits:
    kept = lowest_bit(~b.zeros) - 1
    quotient = a.umin // max(b.umax, 1)
    low = a.umin - quotient * b.umax if quotient == a.umax // max(b.umin, 1) else 0
    high = min(a.umax - quotient * b.umin, b.umax - 1)
    return with_unsigned(a.width, a.zeros & kept, a.ones & kept, low, high)


def srem(a: KnownBits, b: KnownBits, flags: int) -> KnownBits:
    kept = lowest_bit(~b.zeros) - 1
    size = max(b.smax, -b.smin) - 1
    low = max(min(a.smin, 0), -size)
    return with_signed(a.width, a.zeros & kept, a.ones & kept, low, min(max(a.smax, 0), size))


def least_shift(amount: KnownBits) -> int:
    return min(amount.umin, amount.width - 1)


def most_shift(amount: KnownBits) -> int:
    return min(amount.umax, amount.width - 1)


def shl(a: KnownBits, b: KnownBits, flags: int) -> KnownBits:
    least, most = least_shift(b), most_shift(b)
    exact = KnownBits(
        a.width,
        ~(~a.zeros << least) if least == most else (lowest_bit(~a.zeros) << least) - 1,
        a.ones << least if least == most else 0,
        a.smin << (least if a.smin >= 0 else most),
        a.smax << (most if a.smax >= 0 else least),
        a.umin << least,
        a.umax << most,
    )
    keeps_a_one = a.ones & mask(a.width) >> most != 0
    return _non_zero_if(keeps_a_one or (flags != 0 and a.umin > 0), _cut(exact, flags))


def lshr(a: KnownBits, b: KnownBits, flags: int) -> KnownBits:
    least, most = least_shift(b), most_shift(b)
    kept = mask(a.width) >> least if least == most else 0
    zeros, ones = a.zeros >> least & kept, a.ones >> least & kept
    loose = with_unsigned(a.width, zeros, ones, a.umin >> most, a.umax >> least)
    return _non_zero_if(flags & Flag.EXACT != 0 and a.umin > 0, loose)


def ashr(a: KnownBits, b: KnownBits, flags: int) -> KnownBits:
    least, most = least_shift(b), most_shift(b)
    loose = KnownBits(
        a.width,
        a.zeros >> least if least == most else 0,
        a.ones >> least if least == most else 0,
        a.smin >> (most if a.smin >= 0 else least),
        a.smax >> (least if a.smax >= 0 else most),
        a.umin >> most,
        mask(a.width) - ((mask(a.width) - a.umax) >> most),
    )
    return _non_zero_if(flags & Flag.EXACT != 0 and a.umin > 0, loose)


def _magnitude(a: KnownBits, b: KnownBits) -> int:
    """The bits that may differ from the sign, in either."""
    return smear(max(max(a.smax, ~a.smin), max(b.smax, ~b.smin)))


def and_(a: KnownBits, b: KnownBits, flags: int) -> KnownBits:
    low = max(a.umin - (~b.ones & mask(a.width)), 0) if b.ones < 0 else 0
    return KnownBits(
        a.width,
        a.zeros | b.zeros,
        a.ones & b.ones,
        ~_magnitude(a, b),
        max(a.smax, b.smax),
        low,
        min(a.umax, b.umax),
    )


def or_(a: KnownBits, b: KnownBits, flags: int) -> KnownBits:
    loose = KnownBits(
        a.width,
        a.zeros & b.zeros,
        a.ones | b.ones,
        min(a.smin, b.smin),
        _magnitude(a, b),
        max(a.umin, b.umin),
        min(a.umax + b.umax, a.umax | smear(b.umax)),
    )
    return both(loose, _sum(a, b)) if flags & Flag.DISJOINT else loose


def xor(a: KnownBits, b: KnownBits, flags: int) -> KnownBits:
    zeros = a.zeros & b.zeros | a.ones & b.ones
    ones = a.zeros & b.ones | a.ones & b.zeros
    if b.ones == -1:
        top = mask(a.width)
        return KnownBits(a.width, zeros, ones, ~a.smax, ~a.smin, top - a.umax, top - a.umin)
    size = _magnitude(a, b)
    low = max(a.umin - b.umax, a.umin & ~smear(b.umax))
    high = min(a.umax + b.umax, a.umax | smear(b.umax))
    return KnownBits(a.width, zeros, ones, ~size, size, low, high)


def trunc(a: KnownBits, result: KnownBits, flags: int) -> KnownBits:
    return _cut(KnownBits(result.width, a.zeros, a.ones, a.smin, a.smax, a.umin, a.umax), flags)


def zext(a: KnownBits, result: KnownBits, flags: int) -> KnownBits:
    kept = mask(a.width)
    high = min(a.umax, a.smax) if flags & Flag.NNEG else a.umax
    return KnownBits(result.width, a.zeros | ~kept, a.ones & kept, a.umin, high, a.umin, high)


def sext(a: KnownBits, result: KnownBits, flags: int) -> KnownBits:
    added = mask(result.width) - mask(a.width)
    low = a.umin + added if a.smax < 0 else a.umin
    high = a.umax + added if a.smin < 0 else a.umax
    return KnownBits(result.width, a.zeros, a.ones, a.smin, a.smax, low, high)


def resize(a: KnownBits, result: KnownBits, flags: int) -> KnownBits:
    """Between a pointer and an integer."""
    return zext(a, result, 0) if result.width > a.width else trunc(a, result, 0)


def _verdict(always: bool, never: bool) -> KnownBits:
    return ALWAYS if always else NEVER if never else unknown(1)


def compare(a: KnownBits, b: KnownBits, predicate: int) -> KnownBits:
    if is_equality_predicate(predicate):
        same = a.smin == b.smax and a.smax == b.smin
        apart = a.smin > b.smax or a.smax < b.smin or a.umin > b.umax or a.umax < b.umin
        differ = apart or a.zeros & b.ones | a.ones & b.zeros != 0
        return _verdict(same, differ) if predicate == Pred.EQ else _verdict(differ, same)
    if predicate == Pred.ULT:
        return _verdict(a.umax < b.umin, a.umin >= b.umax)
    if predicate == Pred.ULE:
        return _verdict(a.umax <= b.umin, a.umin > b.umax)
    if predicate == Pred.SLT:
        return _verdict(a.smax < b.smin, a.smin >= b.smax)
    if predicate == Pred.SLE:
        return _verdict(a.smax <= b.smin, a.smin > b.smax)
    return compare(b, a, predicate + Pred.ULT - Pred.UGT)


def umin(a: KnownBits, b: KnownBits, flags: int) -> KnownBits:
    return both(join(a, b), with_unsigned(a.width, 0, 0, 0, min(a.umax, b.umax)))


def umax(a: KnownBits, b: KnownBits, flags: int) -> KnownBits:
    return both(join(a, b), with_unsigned(a.width, 0, 0, max(a.umin, b.umin), mask(a.width)))


def smin(a: KnownBits, b: KnownBits, flags: int) -> KnownBits:
    return both(join(a, b), with_signed(a.width, 0, 0, min(a.smin, b.smin), min(a.smax, b.smax)))


def smax(a: KnownBits, b: KnownBits, flags: int) -> KnownBits:
    return both(join(a, b), with_signed(a.width, 0, 0, max(a.smin, b.smin), max(a.smax, b.smax)))


def absolute(a: KnownBits, least_is_poison: KnownBits, flags: int) -> KnownBits:
    kept = lowest_bit(~a.zeros) * 2 - 1  # Negation keeps the lowest one bit, and all below it.
    high = max(a.smax, -a.smin)
    high = min(high, mask(a.width - 1)) if least_is_poison.ones != 0 else high
    low = min(a.umin, mask(a.width) + 1 - a.umax)
    return with_unsigned(a.width, a.zeros & kept, a.ones & kept, low, high)


def ctpop(a: KnownBits, unused: KnownBits, flags: int) -> KnownBits:
    low = max((a.ones & mask(a.width)).bit_count(), min(a.umin, 1))
    return with_unsigned(a.width, 0, 0, low, (~a.zeros & mask(a.width)).bit_count())


def ctlz(a: KnownBits, zero_is_poison: KnownBits, flags: int) -> KnownBits:
    least = max(a.umin, zero_is_poison.umin)
    return with_unsigned(a.width, 0, 0, a.width - a.umax.bit_length(), a.width - least.bit_length())


def cttz(a: KnownBits, zero_is_poison: KnownBits, flags: int) -> KnownBits:
    low = ((lowest_bit(~a.zeros) - 1) & mask(a.width)).bit_length()
    high = ((lowest_bit(a.ones) - 1) & mask(a.width)).bit_length()
    is_non_zero = a.umin > 0 or zero_is_poison.umin > 0
    high = min(high, a.umax.bit_length() - 1) if is_non_zero else high
    return with_unsigned(a.width, 0, 0, low, high)


def _reversed(a: KnownBits, unit: int) -> KnownBits:
    zeros = 0
    ones = 0
    for index in range(a.width // unit):
        zeros = zeros << unit | a.zeros >> index * unit & mask(unit)
        ones = ones << unit | a.ones >> index * unit & mask(unit)
    return with_unsigned(a.width, zeros, ones, min(a.umin, 1), mask(a.width))


def bswap(a: KnownBits, unused: KnownBits, flags: int) -> KnownBits:
    return _reversed(a, 8)


def bitreverse(a: KnownBits, unused: KnownBits, flags: int) -> KnownBits:
    return _reversed(a, 1)


def funnel(a: KnownBits, b: KnownBits, left: int) -> KnownBits:
    """The high half of `a` then `b`, shifted `left` by at most their width."""
    right = a.width - left
    zeros = a.zeros << left | b.zeros >> right & mask(left)
    return with_bits(a.width, zeros, a.ones << left | b.ones >> right & mask(left))


def _saturate_unsigned(exact: KnownBits) -> KnownBits:
    top = mask(exact.width)
    return with_unsigned(exact.width, 0, 0, min(exact.umin, top), max(exact.umax, 0))


def _saturate_signed(exact: KnownBits) -> KnownBits:
    top = unknown(exact.width)
    return with_signed(exact.width, 0, 0, min(exact.smin, top.smax), max(exact.smax, top.smin))


def uadd_sat(a: KnownBits, b: KnownBits, flags: int) -> KnownBits:
    return _saturate_unsigned(_sum(a, b))


def usub_sat(a: KnownBits, b: KnownBits, flags: int) -> KnownBits:
    return _saturate_unsigned(_difference(a, b))


def sadd_sat(a: KnownBits, b: KnownBits, flags: int) -> KnownBits:
    return _saturate_signed(_sum(a, b))


def ssub_sat(a: KnownBits, b: KnownBits, flags: int) -> KnownBits:
    return _saturate_signed(_difference(a, b))
