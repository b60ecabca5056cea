"""Backward transfer functions: from facts of a result that is not poison to those of an operand.

Each takes tight facts of the result, of the operand itself so far and of the other operand, then
the same detail as its forward function. It returns loose facts of the operand.
"""

from __future__ import annotations

from imugi.analysis.bits import forward
from imugi.analysis.bits.domain import (
    KnownBits,
    both,
    lowest_bit,
    unknown,
    with_bits,
    with_signed,
    with_unsigned,
)
from imugi.ir.opcodes import Flag, Pred, inverse_predicate, is_equality_predicate, swapped_predicate
from imugi.support.bits import mask


def addend(result: KnownBits, own: KnownBits, other: KnownBits, flags: int) -> KnownBits:
    return forward.sub(result, other, flags)


def minuend(result: KnownBits, own: KnownBits, other: KnownBits, flags: int) -> KnownBits:
    return forward.add(result, other, flags)


def subtrahend(result: KnownBits, own: KnownBits, other: KnownBits, flags: int) -> KnownBits:
    return forward.sub(other, result, flags)


def _inverse(odd: int, width: int) -> int:
    """Modulo 2 to the `width`. Each step of Newton's method doubles the correct bits."""
    inverse = odd
    correct = 3
    while correct < width:
        inverse = inverse * (2 - (odd * inverse & mask(width))) & mask(width)
        correct *= 2
    return inverse


def factor(result: KnownBits, own: KnownBits, other: KnownBits, flags: int) -> KnownBits:
    width = own.width
    low = min(result.umin, 1)
    if other.umin != other.umax or other.umin == 0:
        return with_unsigned(width, 0, 0, low, mask(width))
    power = lowest_bit(other.umin)
    sure = ((lowest_bit(~(result.zeros | result.ones)) - 1) & mask(width)) // power
    bits = (result.ones & mask(width)) // power * _inverse(other.umin // power, width)
    top = unknown(width)
    is_signed = flags & Flag.NSW != 0 and other.smin > 0
    return KnownBits(
        width,
        ~bits & sure,
        bits & sure,
        -(-result.smin // other.umin) if is_signed else top.smin,
        result.smax // other.umin if is_signed else top.smax,
        -(-result.umin // other.umin),
        result.umax // other.umin if flags & Flag.NUW else top.umax,
    )


def udiv_dividend(result: KnownBits, own: KnownBits, other: KnownBits, flags: int) -> KnownBits:
    high = result.umax * other.umax + (0 if flags & Flag.EXACT else other.umax - 1)
    return with_unsigned(own.width, 0, 0, result.umin * other.umin, high)


def sdiv_dividend(result: KnownBits, own: KnownBits, other: KnownBits, flags: int) -> KnownBits:
    if other.smin <= 0:
        return own
    low = result.smin * other.smin if result.smin > 0 else (result.smin - 1) * other.smax + 1
    high = result.smax * other.smin if result.smax < 0 else (result.smax + 1) * other.smax - 1
    return with_signed(own.width, 0, 0, low, high)


def urem_dividend(result: KnownBits, own: KnownBits, other: KnownBits, flags: int) -> KnownBits:
    kept = lowest_bit(~other.zeros) - 1
    return with_unsigned(own.width, result.zeros & kept, result.ones & kept, result.umin, own.umax)


def srem_dividend(result: KnownBits, own: KnownBits, other: KnownBits, flags: int) -> KnownBits:
    kept = lowest_bit(~other.zeros) - 1
    low = result.smin if result.smin > 0 else own.smin
    high = result.smax if result.smax < 0 else own.smax
    return with_signed(own.width, result.zeros & kept, result.ones & kept, low, high)


def shl_source(result: KnownBits, own: KnownBits, other: KnownBits, flags: int) -> KnownBits:
    least, most = forward.least_shift(other), forward.most_shift(other)
    kept = mask(own.width) >> least if least == most else 0
    loose = with_unsigned(
        own.width,
        result.zeros >> least & kept,
        result.ones >> least & kept,
        -(-result.umin >> most),
        result.umax >> least if flags & Flag.NUW else own.umax,
    )
    return both(loose, forward.ashr(result, other, Flag.EXACT)) if flags & Flag.NSW else loose


def _shifted_back(result: KnownBits, amount: KnownBits, flags: int) -> KnownBits:
    least = forward.least_shift(amount)
    lost = (1 << least) - 1 if flags & Flag.EXACT else 0
    if least != forward.most_shift(amount):
        return with_bits(result.width, lost, 0)
    return with_bits(result.width, result.zeros << least | lost, result.ones << least)


def lshr_source(result: KnownBits, own: KnownBits, other: KnownBits, flags: int) -> KnownBits:
    bits = _shifted_back(result, other, flags)
    low = result.umin << forward.least_shift(other)
    high = ((result.umax + 1) << forward.most_shift(other)) - 1
    return with_unsigned(own.width, bits.zeros, bits.ones, low, high)


def ashr_source(result: KnownBits, own: KnownBits, other: KnownBits, flags: int) -> KnownBits:
    bits = _shifted_back(result, other, flags)
    least, most = forward.least_shift(other), forward.most_shift(other)
    low = result.smin << (least if result.smin >= 0 else most)
    high = ((result.smax + 1) << (most if result.smax >= 0 else least)) - 1
    top = unknown(own.width)
    umin = min(result.umin << least, top.smax + 1)
    umax = max(top.umax - ((top.umax - result.umax) << least), top.smax)
    return KnownBits(own.width, bits.zeros, bits.ones, low, high, umin, umax)


def and_operand(result: KnownBits, own: KnownBits, other: KnownBits, flags: int) -> KnownBits:
    high = result.umax + (~other.ones & mask(own.width))
    return with_unsigned(own.width, result.zeros & other.ones, result.ones, result.umin, high)


def or_operand(result: KnownBits, own: KnownBits, other: KnownBits, flags: int) -> KnownBits:
    zeros = result.zeros | (other.ones if flags & Flag.DISJOINT else 0)
    low = result.umin - other.umax
    loose = with_unsigned(own.width, zeros, result.ones & other.zeros, low, result.umax)
    if flags & Flag.DISJOINT:
        return both(loose, forward.sub(result, other, Flag.NUW | Flag.NSW))
    return loose


def xor_operand(result: KnownBits, own: KnownBits, other: KnownBits, flags: int) -> KnownBits:
    return forward.xor(result, other, 0)


def trunc_source(result: KnownBits, own: KnownBits, other: KnownBits, flags: int) -> KnownBits:
    kept = mask(result.width)
    # Each bound of the source keeps its high part, and takes the result's bound as its low part.
    loose = KnownBits(
        own.width,
        result.zeros & kept,
        result.ones & kept,
        own.smin & ~kept | result.umin,
        own.smax & ~kept | result.umax,
        own.umin & ~kept | result.umin,
        own.umax & ~kept | result.umax,
    )
    loose = both(loose, forward.zext(result, own, 0)) if flags & Flag.NUW else loose
    return both(loose, forward.sext(result, own, 0)) if flags & Flag.NSW else loose


def zext_source(result: KnownBits, own: KnownBits, other: KnownBits, flags: int) -> KnownBits:
    return forward.trunc(result, own, Flag.NUW | (Flag.NSW if flags & Flag.NNEG else 0))


def sext_source(result: KnownBits, own: KnownBits, other: KnownBits, flags: int) -> KnownBits:
    return forward.trunc(result, own, Flag.NSW)


def resize_source(result: KnownBits, own: KnownBits, other: KnownBits, flags: int) -> KnownBits:
    if result.width >= own.width:
        return forward.trunc(result, own, Flag.NUW)
    return trunc_source(result, own, other, 0)


def _without(own: KnownBits, other: KnownBits) -> KnownBits:
    """`own` less one value, which shows only at a bound."""
    if not other.is_constant:
        return own
    unsigned = other.smin & mask(own.width)
    is_signed_bound = own.smin == other.smin or own.smax == other.smin
    if not is_signed_bound and own.umin != unsigned and own.umax != unsigned:
        return own
    return KnownBits(
        own.width,
        0,
        0,
        own.smin + (1 if own.smin == other.smin else 0),
        own.smax - (1 if own.smax == other.smin else 0),
        own.umin + (1 if own.umin == unsigned else 0),
        own.umax - (1 if own.umax == unsigned else 0),
    )


def satisfying(own: KnownBits, other: KnownBits, predicate: int) -> KnownBits:
    """The facts of a left operand for which the comparison is true."""
    if is_equality_predicate(predicate):
        return other if predicate == Pred.EQ else _without(own, other)
    strict = 1 - (predicate & 1)
    if predicate == Pred.UGT or predicate == Pred.UGE:
        return with_unsigned(own.width, 0, 0, other.umin + strict, own.umax)
    if predicate == Pred.ULT or predicate == Pred.ULE:
        return with_unsigned(own.width, 0, 0, 0, other.umax - strict)
    if predicate == Pred.SGT or predicate == Pred.SGE:
        return with_signed(own.width, 0, 0, other.smin + strict, own.smax)
    return with_signed(own.width, 0, 0, own.smin, other.smax - strict)


def compare_left(result: KnownBits, own: KnownBits, other: KnownBits, predicate: int) -> KnownBits:
    if result.ones != 0:
        return satisfying(own, other, predicate)
    return satisfying(own, other, inverse_predicate(predicate)) if result.zeros != 0 else own


def compare_right(result: KnownBits, own: KnownBits, other: KnownBits, predicate: int) -> KnownBits:
    return compare_left(result, own, other, swapped_predicate(predicate))


def umin_operand(result: KnownBits, own: KnownBits, other: KnownBits, flags: int) -> KnownBits:
    return result if result.umax < other.umin else satisfying(own, result, Pred.UGE)


def umax_operand(result: KnownBits, own: KnownBits, other: KnownBits, flags: int) -> KnownBits:
    return result if result.umin > other.umax else satisfying(own, result, Pred.ULE)


def smin_operand(result: KnownBits, own: KnownBits, other: KnownBits, flags: int) -> KnownBits:
    return result if result.smax < other.smin else satisfying(own, result, Pred.SGE)


def smax_operand(result: KnownBits, own: KnownBits, other: KnownBits, flags: int) -> KnownBits:
    return result if result.smin > other.smax else satisfying(own, result, Pred.SLE)


def abs_source(result: KnownBits, own: KnownBits, other: KnownBits, flags: int) -> KnownBits:
    high = mask(own.width) + 1 - result.umin
    return KnownBits(own.width, 0, 0, -result.umax, result.umax, result.umin, high)


def ctpop_source(result: KnownBits, own: KnownBits, other: KnownBits, flags: int) -> KnownBits:
    high = own.umax if result.umax > 0 else 0
    return with_unsigned(own.width, 0, 0, (1 << min(result.umin, own.width)) - 1, high)


def ctlz_source(result: KnownBits, own: KnownBits, other: KnownBits, flags: int) -> KnownBits:
    low = (1 << (own.width - 1)) >> min(result.umax, own.width)
    return with_unsigned(own.width, 0, 0, low, mask(own.width) >> min(result.umin, own.width))


def cttz_source(result: KnownBits, own: KnownBits, other: KnownBits, flags: int) -> KnownBits:
    first = 1 << min(result.umin, own.width)
    low = 1 if result.umax < own.width else 0
    return with_unsigned(
        own.width, first - 1, first if result.umin == result.umax else 0, low, own.umax
    )


def bswap_source(result: KnownBits, own: KnownBits, other: KnownBits, flags: int) -> KnownBits:
    return forward.bswap(result, other, 0)
