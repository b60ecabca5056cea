"""What can be known of an integer: some of its bits, and signed and unsigned bounds.

The two pairs of bounds amount to one interval of negative values and one of the others.
`tighten` lets bits and bounds refine each other: it moves each end of both intervals to the
nearest value that has the known bits, then adds the leading bits that the ends share.

Transfer functions return *loose* facts, whose bounds may exceed the type and whose bits above
the width mean nothing. Everything else takes and gives *tight* ones, which hold a value unless
`is_empty`. `imugi prove` runs this source on Z3 terms, so no loop here depends on a value.
"""

from __future__ import annotations

from itertools import groupby
from typing import Final, final

from mypy_extensions import mypyc_attr

from imugi.support.bits import mask, to_signed


@final
@mypyc_attr(acyclic=True)
class KnownBits:
    """The values that an integer, a pointer or each lane of a vector may have, unless poison.

    `zeros` and `ones` are sign-extended, which keeps them small: a value that is known not to be
    negative has negative `zeros`. All four bounds are inclusive.
    """

    def __init__(
        self, width: int, zeros: int, ones: int, smin: int, smax: int, umin: int, umax: int
    ) -> None:
        self.width = width
        self.zeros = zeros
        self.ones = ones
        self.smin = smin
        self.smax = smax
        self.umin = umin
        self.umax = umax
        self.is_unknown = False

    @property
    def is_empty(self) -> bool:
        return self.smin > self.smax

    @property
    def is_constant(self) -> bool:
        """If so, the value is `smin` when read as signed, and `umin` when not."""
        return self.smin == self.smax

    @property
    def sign_bits(self) -> int:
        """How many leading bits are sure to equal the sign bit, itself included."""
        return self.width - max(self.smax, ~self.smin).bit_length()

    @property
    def fields(self) -> list[int]:
        """Equal for tight facts that say the same."""
        return [self.zeros, self.ones, self.smin, self.smax, self.umin, self.umax]

    def contains(self, signed: int) -> bool:
        return (
            signed & self.zeros == 0
            and ~signed & self.ones == 0
            and self.smin <= signed
            and signed <= self.smax
            and self.umin <= signed & mask(self.width)
            and signed & mask(self.width) <= self.umax
        )

    def __repr__(self) -> str:
        return describe(self)


def _anything(width: int) -> KnownBits:
    largest = mask(width) >> 1
    made = KnownBits(width, 0, 0, ~largest, largest, 0, mask(width))
    made.is_unknown = True
    return made


_UNKNOWN: Final = [_anything(width) for width in range(65)]


def unknown(width: int) -> KnownBits:
    return _UNKNOWN[width] if width <= 64 else _anything(width)


def empty(width: int) -> KnownBits:
    return KnownBits(width, -1, -1, 0, -1, 1, 0)


def exactly(width: int, signed: int) -> KnownBits:
    unsigned = signed if signed >= 0 else signed & mask(width)
    return KnownBits(width, ~signed, signed, signed, signed, unsigned, unsigned)


ALWAYS: Final = exactly(1, -1)
NEVER: Final = exactly(1, 0)


def with_bits(width: int, zeros: int, ones: int) -> KnownBits:
    top = unknown(width)
    return KnownBits(width, zeros, ones, top.smin, top.smax, 0, top.umax)


def with_unsigned(width: int, zeros: int, ones: int, low: int, high: int) -> KnownBits:
    top = unknown(width)
    return KnownBits(width, zeros, ones, top.smin, top.smax, low, high)


def with_signed(width: int, zeros: int, ones: int, low: int, high: int) -> KnownBits:
    return KnownBits(width, zeros, ones, low, high, 0, mask(width))


def wrapped(width: int, low: int, high: int) -> KnownBits:
    """What the integers from `low` to `high` become when cut to `width` bits."""
    top = unknown(width)
    span = high - low
    if span >= top.umax:
        return top
    signed = to_signed(low, width)
    unsigned = low & top.umax
    signed_wraps = signed + span > top.smax
    unsigned_wraps = unsigned + span > top.umax
    return KnownBits(
        width,
        0,
        0,
        top.smin if signed_wraps else signed,
        top.smax if signed_wraps else signed + span,
        0 if unsigned_wraps else unsigned,
        top.umax if unsigned_wraps else unsigned + span,
    )


def smear(value: int) -> int:
    """Ones from the highest one bit down. `value` is not negative."""
    return mask(value.bit_length())


def lowest_bit(value: int) -> int:
    return value & -value


def _round_up(value: int, zeros: int, ones: int, failure: int) -> int:
    """The next number that has these bits, which allow the sign of `value`."""
    conflicts = value & zeros | ~value & ones
    if conflicts == 0:
        return value
    raised = lowest_bit(~(value | zeros | smear(conflicts) >> 1))
    return failure if raised == 0 else value & -raised | raised | ones & (raised - 1)


def _tighten_half(width: int, zeros: int, ones: int, low: int, high: int) -> KnownBits:
    """No value from `low` to `high` differs from another in sign."""
    if low > high or (low & zeros | ~low & ones) < 0:
        return empty(width)
    first = _round_up(low, zeros, ones, high + 1)
    if first > high:
        return empty(width)
    last = ~_round_up(~high, ones, zeros, ~first)
    shared = ~smear(first ^ last)
    base = 0 if first >= 0 else mask(width) + 1
    return KnownBits(
        width,
        zeros | ~first & shared,
        ones | first & shared,
        first,
        last,
        first + base,
        last + base,
    )


def tighten(loose: KnownBits) -> KnownBits:
    if loose.is_unknown:
        return loose
    width = loose.width
    top = unknown(width)
    zeros = to_signed(loose.zeros, width)
    ones = to_signed(loose.ones, width)
    smin = max(loose.smin, top.smin)
    smax = min(loose.smax, top.smax)
    umin = max(loose.umin, 0)
    umax = min(loose.umax, top.umax)
    if zeros & ones != 0:
        return empty(width)
    if zeros | ones | umin == 0 and smin == top.smin and smax == top.smax and umax == top.umax:
        return top
    if zeros < 0 or smin >= 0:
        return _tighten_half(width, zeros, ones, max(smin, umin), min(smax, umax))
    size = top.umax + 1
    return join(
        _tighten_half(width, zeros, ones, max(smin, umin - size), min(smax, umax - size)),
        _tighten_half(width, zeros, ones, max(smin, umin), min(smax, umax)),
    )


def both(a: KnownBits, b: KnownBits) -> KnownBits:
    """The loose facts of a value that is in `a` and in `b`."""
    return KnownBits(
        a.width,
        a.zeros | b.zeros,
        a.ones | b.ones,
        max(a.smin, b.smin),
        min(a.smax, b.smax),
        max(a.umin, b.umin),
        min(a.umax, b.umax),
    )


def covers(a: KnownBits, b: KnownBits) -> bool:
    """Does `b` say all that `a` does?"""
    return (
        a.zeros & ~b.zeros == 0
        and a.ones & ~b.ones == 0
        and a.smin <= b.smin
        and a.smax >= b.smax
        and a.umin <= b.umin
        and a.umax >= b.umax
    )


def meet(known: KnownBits, loose: KnownBits) -> KnownBits:
    """`known` with more facts; the same object if they add nothing."""
    if loose is known or loose.is_unknown or known.is_empty or covers(loose, known):
        return known
    met = tighten(both(known, loose))
    return known if covers(met, known) else met


def join(a: KnownBits, b: KnownBits) -> KnownBits:
    """The facts of a value that is in `a` or in `b`."""
    if a.is_unknown or b.is_empty:
        return a
    if b.is_unknown or a.is_empty:
        return b
    return KnownBits(
        a.width,
        a.zeros & b.zeros,
        a.ones & b.ones,
        min(a.smin, b.smin),
        max(a.smax, b.smax),
        min(a.umin, b.umin),
        max(a.umax, b.umax),
    )


def describe(known: KnownBits) -> str:
    """As in `bits 0{25}???????, range [0, 99]`."""
    if known.is_empty:
        return "no value"
    if known.is_constant:
        return f"always {known.smin if known.width > 1 else known.umin}"
    top = unknown(known.width)
    if covers(known, top):
        return "unknown"
    digits = [
        "1" if known.ones >> bit & 1 else "0" if known.zeros >> bit & 1 else "?"
        for bit in range(known.width - 1, -1, -1)
    ]
    runs = ["".join(run) for _, run in groupby(digits)]
    text = "bits " + "".join([run if len(run) <= 8 else f"{run[0]}{{{len(run)}}}" for run in runs])
    if known.smin >= 0 or known.smax < 0:
        return f"{text}, range [{known.smin}, {known.smax}]"
    if known.smin > top.smin or known.smax < top.smax:
        text += f", signed range [{known.smin}, {known.smax}]"
    if known.umin > 0 or known.umax < top.umax:
        text += f", unsigned range [{known.umin}, {known.umax}]"
    return text
