"""The classic tests of whether two subscripts can be equal, on trips within the loops' bounds.

Call the trips of the first access `i`, one for each loop, and those of the second `j`. They touch
the same byte when a `Subscript` holds:

    low <= constant + firsts[0] * i[0] - seconds[0] * j[0] + ... <= high

The room between `low` and `high` comes from the sizes of the accesses. A direction ties `i` to `j`
in one loop: `<` says that `i < j`, and `*` says nothing. Each test can only rule solutions out.

- ZIV: with no trip in it, the constant decides.
- GCD: what the trips add is a multiple of the coefficients' greatest common divisor, so `a[2 * i]`
  never meets `a[2 * j + 1]`.
- Banerjee: the sum is linear, so it is least and greatest at corners of the region that the
  directions leave. `a[i]` never meets `a[j + n]` if both trips are below `n`. This also covers the
  weak SIV cases, in which the two coefficients of one loop differ.
- Strong SIV: with equal coefficients only the distance `j - i` matters, and can be solved for.

An address has lost its dimensions, and `a[i][j]` arrives as `n * i + j`. Delinearising gets them
back. If the sum is `n * q + r`, and `r` is sure to lie strictly between `-n` and `n`, then it is 0
only where both `q` and `r` are. That makes two subscripts, each with fewer loops in it. Nothing is
taken on trust from the array's type, since IR may step over the end of a row.
"""

from __future__ import annotations

from math import gcd
from typing import Final, TypeAlias, final

from imugi.analysis.loops.dependence.polynomials import Polynomials
from imugi.analysis.loops.scev.sums import ZERO, Sum, number

Interval: TypeAlias = tuple[int | None, int | None]  # None is no bound.
_MAX_DIMENSIONS: Final = 8


@final
class Subscript:
    """A loop that is around only one of the accesses has the coefficient 0 for the other."""

    def __init__(
        self, firsts: list[Sum], seconds: list[Sum], constant: Sum, low: int, high: int
    ) -> None:
        self.firsts = firsts
        self.seconds = seconds
        self.constant = constant
        self.low = low
        self.high = high


@final
class IterationSpace:
    """The trips of each loop run from 0 to its entry in `lasts`, which is None for no bound."""

    def __init__(self, algebra: Polynomials, lasts: list[Sum | None]) -> None:
        self.algebra = algebra
        self.lasts = lasts
        self.anywhere = "*" * len(lasts)

    def may_hold(self, subscript: Subscript, directions: str) -> bool:
        if not _passes_gcd_test(subscript, directions):
            return False
        holds = self.algebra.is_non_negative
        least = self.extreme(subscript, directions, -1)
        if least is not None and holds(least.offset(-subscript.high - 1)):
            return False
        most = self.extreme(subscript, directions, 1)
        return most is None or not holds(number(subscript.low - 1).minus(most))

    def extreme(self, subscript: Subscript, directions: str, sign: int) -> Sum | None:
        """Banerjee's bound on the sum: the greatest if `sign` is 1, and the least if it is -1."""
        total = subscript.constant.scaled(sign)
        for level, direction in enumerate(directions):
            first = subscript.firsts[level].scaled(sign)
            second = subscript.seconds[level].scaled(-sign)
            # The region has one corner at or beside (0, 0). These lead from it to the others.
            slopes = [first.plus(second)]
            if direction in "<*":
                slopes.append(second)
            if direction in ">*":
                slopes.append(first)
            slope = self._steepest(slopes)
            if slope is None:
                return None
            is_apart = direction in "<>"
            if is_apart:
                total = total.plus(second if direction == "<" else first)
            if not slope.is_zero:
                last = self.lasts[level]
                if last is None:
                    return None
                total = total.plus(self.algebra.times(slope, last.offset(-1 if is_apart else 0)))
        return total.scaled(sign)

    def distances(self, subscript: Subscript, level: int) -> Interval:
        """The strong SIV test: bounds on `j - i`, given what the other loops may add."""
        step = subscript.firsts[level]
        if not step.is_constant or step.is_zero or step != subscript.seconds[level]:
            return None, None
        # With `=`, this loop adds nothing. In truth it adds `-step * distance`.
        others = self.anywhere[:level] + "=" + self.anywhere[level + 1 :]
        sign = 1 if step.constant > 0 else -1
        size = abs(step.constant)
        found: list[int | None] = []
        for side in (-1, 1):
            rest = self.extreme(subscript, others, side * sign)
            if rest is None:
                found.append(None)
                continue
            low, high = self.algebra.interval(rest)
            room = high - subscript.low if side * sign > 0 else subscript.high - low
            found.append(side * (room // size))
        return found[0], found[1]

    def delinearised(self, whole: Subscript) -> list[Subscript]:
        """Subscripts that all hold wherever this one does."""
        done: list[Subscript] = []
        work = [whole]
        while work:
            subscript = work.pop()
            parts: list[Subscript] = []
            if len(done) + len(work) < _MAX_DIMENSIONS:
                for stride in self._strides(subscript):
                    parts = parts or self._split(subscript, stride)
            work += parts
            if not parts:
                done.append(subscript)
        return done

    def _strides(self, subscript: Subscript) -> list[Sum]:
        """The coefficients, made positive. Any of them may be the size of a row."""
        found: list[Sum] = []
        for coefficient in subscript.firsts + subscript.seconds:
            for stride in (coefficient, coefficient.scaled(-1)):
                if stride not in found and self.algebra.is_non_negative(stride.offset(-1)):
                    found.append(stride)
        return [each for each in found if each != number(1)]

    def _split(self, whole: Subscript, stride: Sum) -> list[Subscript]:
        algebra = self.algebra
        firsts = [algebra.divide(each, stride) for each in whole.firsts]
        seconds = [algebra.divide(each, stride) for each in whole.seconds]
        quotient, rest = algebra.divide(whole.constant, stride)
        row = Subscript([q for q, _ in firsts], [q for q, _ in seconds], quotient, 0, 0)
        column = Subscript(
            [r for _, r in firsts], [r for _, r in seconds], rest, whole.low, whole.high
        )
        least = self.extreme(column, self.anywhere, -1)
        most = self.extreme(column, self.anywhere, 1)
        if least is None or most is None:
            return []
        # The constant may belong to the row before or after the one that division chose.
        for rows in (0, 1, -1):
            above = stride.scaled(rows + 1).minus(most).offset(whole.low - 1)
            below = least.minus(stride.scaled(rows - 1)).offset(-whole.high - 1)
            if algebra.is_non_negative(above) and algebra.is_non_negative(below):
                row.constant = quotient.offset(rows)
                column.constant = rest.plus(stride, -rows)
                return [row, column]
        return []

    def _steepest(self, slopes: list[Sum]) -> Sum | None:
        """The greatest of these and 0, if that can be told."""
        slopes = [ZERO, *slopes]
        for slope in slopes:
            if all([self.algebra.is_non_negative(slope.minus(other)) for other in slopes]):
                return slope
        return None


def _passes_gcd_test(subscript: Subscript, directions: str) -> bool:
    """Also the ZIV test, for which the divisor is 0."""
    divisor = _content(Sum(0, subscript.constant.terms), 0)
    for first, second, direction in zip(subscript.firsts, subscript.seconds, directions):
        for each in [first.minus(second)] if direction == "=" else [first, second]:
            divisor = _content(each, divisor)
    above = subscript.constant.constant - subscript.low
    return 0 <= (above % divisor if divisor else above) <= subscript.high - subscript.low


def _content(value: Sum, divisor: int) -> int:
    """What divides both `divisor` and the sum, whatever its terms are."""
    for factor in value.terms.values():
        divisor = gcd(divisor, factor)
    return gcd(divisor, value.constant)
