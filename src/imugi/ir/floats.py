"""Exact conversion between the bits of every float type and numbers.

A finite value is a ratio of integers. Rounding is to nearest, with ties to even. A `ppc_fp128` is
the sum of two doubles, the larger in the low 64 bits.
"""

from typing import Final

from imugi.ir.types import BFLOAT, DOUBLE, FLOAT, FP128, HALF, PPC_FP128, X86_FP80, Type
from imugi.support.bits import mask

_FRACTION_WIDTHS: Final = {HALF: 10, BFLOAT: 7, FLOAT: 23, DOUBLE: 52, X86_FP80: 63, FP128: 112}


def fraction_width(type: Type) -> int:
    """The bits of precision after the leading one."""
    return _FRACTION_WIDTHS.get(type, 105)


def _significand_width(type: Type) -> int:
    return 64 if type is X86_FP80 else _FRACTION_WIDTHS[type]  # x87 stores the leading one.


def _top_exponent(type: Type) -> int:
    return mask(type.width - 1 - _significand_width(type))


def _pack(type: Type, negative: bool, exponent: int, fraction: int) -> int:
    if type is X86_FP80 and exponent:
        fraction |= 1 << 63
    return int(negative) << (type.width - 1) | exponent << _significand_width(type) | fraction


def is_negative(type: Type, bits: int) -> bool:
    """Is the sign bit set?"""
    return bits >> (63 if type is PPC_FP128 else type.width - 1) & 1 == 1


def is_finite(type: Type, bits: int) -> bool:
    if type is PPC_FP128:
        return is_finite(DOUBLE, bits & mask(64))
    top = _top_exponent(type)
    return bits >> _significand_width(type) & top != top


def is_nan(type: Type, bits: int) -> bool:
    if type is PPC_FP128:
        return is_nan(DOUBLE, bits & mask(64))
    return not is_finite(type, bits) and bits & mask(fraction_width(type)) != 0


def infinity(type: Type, negative: bool = False) -> int:
    if type is PPC_FP128:
        return infinity(DOUBLE, negative)
    return _pack(type, negative, _top_exponent(type), 0)


def nan(type: Type, negative: bool = False, payload: int = 0, quiet: bool = True) -> int:
    if type is PPC_FP128:
        return nan(DOUBLE, negative, payload, quiet)
    quiet_bit = 1 << (fraction_width(type) - 1)
    payload &= quiet_bit - 1
    return infinity(type, negative) | (quiet_bit | payload if quiet else payload or quiet_bit >> 1)


def to_ratio(type: Type, bits: int) -> tuple[int, int]:
    """A finite value as a signed numerator and a denominator that is a power of two."""
    if type is PPC_FP128:
        high, high_scale = to_ratio(DOUBLE, bits & mask(64))
        low, low_scale = to_ratio(DOUBLE, bits >> 64)
        return high * low_scale + low * high_scale, high_scale * low_scale
    width = fraction_width(type)
    top = _top_exponent(type)
    exponent = bits >> _significand_width(type) & top
    significand = bits & mask(_significand_width(type))
    if exponent and type is not X86_FP80:
        significand |= 1 << width
    if significand == 0:
        return 0, 1
    if is_negative(type, bits):
        significand = -significand
    shift = max(exponent, 1) - (top >> 1) - width
    return (significand << shift, 1) if shift >= 0 else (significand, 1 << -shift)


def from_ratio(type: Type, numerator: int, denominator: int = 1, negative: bool = False) -> int:
    """The nearest value. The denominator is positive; `negative` gives a zero its sign."""
    if type is PPC_FP128:
        high = from_ratio(DOUBLE, numerator, denominator, negative)
        if not is_finite(DOUBLE, high):
            return high
        part, scale = to_ratio(DOUBLE, high)
        return (
            high
            | from_ratio(DOUBLE, numerator * scale - part * denominator, denominator * scale) << 64
        )
    if numerator == 0:
        return _pack(type, negative, 0, 0)
    negative = numerator < 0
    numerator = abs(numerator)
    width = fraction_width(type)
    top = _top_exponent(type)
    power = numerator.bit_length() - denominator.bit_length()
    if numerator << max(-power, 0) < denominator << max(power, 0):
        power -= 1
    exponent = max(power + (top >> 1), 1)
    shift = width - exponent + (top >> 1)
    denominator <<= max(-shift, 0)
    significand, rest = divmod(numerator << max(shift, 0), denominator)
    if 2 * rest + (significand & 1) > denominator:
        significand += 1
    exponent += (significand >> width) - 1  # One less if subnormal, one more after a carry.
    if exponent >= top:
        return infinity(type, negative)
    return _pack(type, negative, exponent, significand & mask(width))


def convert(source: Type, bits: int, target: Type) -> int:
    """The nearest value of another type. A NaN keeps its leading bits, and may stay signalling."""
    if source is target:
        return bits
    negative = is_negative(source, bits)
    if is_finite(source, bits):
        numerator, denominator = to_ratio(source, bits)
        return from_ratio(target, numerator, denominator, negative)
    if not is_nan(source, bits):
        return infinity(target, negative)
    old = fraction_width(DOUBLE if source is PPC_FP128 else source)
    new = fraction_width(DOUBLE if target is PPC_FP128 else target)
    fraction = (bits & mask(old)) << new >> old
    return infinity(target, negative) | fraction if fraction else nan(target, negative)


def to_double(type: Type, bits: int) -> float:
    from struct import unpack

    number: float = unpack("<d", convert(type, bits, DOUBLE).to_bytes(8, "little"))[0]
    return number


def from_double(type: Type, number: float) -> int:
    from struct import pack

    return convert(DOUBLE, int.from_bytes(pack("<d", number), "little"), type)
