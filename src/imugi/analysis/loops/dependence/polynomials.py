"""Sums in one form, so that `n * (m - 1) + n` and `m * n` are seen to be equal.

Products are multiplied out, and the factors of each are put in a fixed order. Terms that were
computed before the nest are opened up. Only `wrapped` is not exact.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.loops.scev.recurrences import Recurrences
from imugi.analysis.loops.scev.sums import (
    ZERO,
    Compound,
    CompoundKind,
    Reading,
    Sum,
    Term,
    number,
    of_term,
)
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op, Pred

_MAX_DEPTH: Final = 4
_MAX_TERMS: Final = 16
_OPENED: Final = (Op.ADD, Op.SUB, Op.MUL, Op.GETELEMENTPTR)


@final
class Polynomials:
    """It knows what guards each of some loops, and so speaks only of runs that enter them all."""

    def __init__(self, loops: list[Recurrences]) -> None:
        self._loops = loops
        self._ranks: dict[Term, int] = {}
        self._known: dict[Term, Sum] = {}

    def is_non_negative(self, value: Sum) -> bool:
        if value.is_constant:
            return value.constant >= 0
        return any([each.bounds.is_non_negative(value) for each in self._loops])

    def interval(self, value: Sum) -> tuple[int, int]:
        found = [each.bounds.interval(value) for each in self._loops]
        return max([low for low, _ in found]), min([high for _, high in found])

    def normal(self, value: Sum, depth: int = 0) -> Sum:
        total = number(value.constant)
        for term, factor in value.terms.items():
            if term not in self._known:
                found = self._of_term(term, depth + 1) if depth < _MAX_DEPTH else None
                is_small = found is not None and len(found.terms) <= _MAX_TERMS
                self._known[term] = found if found is not None and is_small else of_term(term)
            total = total.plus(self._known[term], factor)
        return total

    def wrapped(self, value: Sum, width: int) -> Sum:
        """The normal form modulo 2 to the `width`, for which no flag is needed to open a term."""
        values = self._loops[0]
        for _ in range(_MAX_DEPTH):
            value = self.normal(value).wrapped(width)
            for term in list(value.terms)[:_MAX_TERMS]:
                if isinstance(term, Instruction) and term.opcode in _OPENED:
                    is_wide = values.width_of(term.type) >= width
                    parts = values.opened(term, False) if is_wide else None
                    value = value if parts is None else value.replacing(term, parts)
        return self.normal(value).wrapped(width)

    def times(self, left: Sum, right: Sum) -> Sum:
        total = left.scaled(right.constant).plus(Sum(0, right.terms), left.constant)
        for one, first in left.terms.items():
            for two, second in right.terms.items():
                total = total.plus(self._product(_factors(one) + _factors(two)), first * second)
        return total

    def divide(self, value: Sum, divisor: Sum) -> tuple[Sum, Sum]:
        """A quotient and a remainder, by the divisor's term that has the most factors."""
        leading: list[Term] = []
        scale = divisor.constant
        for term, factor in divisor.terms.items():
            if len(_factors(term)) > len(leading):
                leading, scale = _factors(term), factor
        quotient = ZERO if leading else number((2 * value.constant + scale) // (2 * scale))
        for term, factor in value.terms.items():
            rest = _without(_factors(term), leading)
            if rest is not None and factor % scale == 0:
                quotient = quotient.plus(self._product(rest), factor // scale)
        return quotient, value.minus(self.times(quotient, divisor))

    def _product(self, factors: list[Term]) -> Sum:
        if not factors:
            return number(1)
        for each in factors:
            self._ranks.setdefault(each, len(self._ranks))
        ordered = sorted(factors, key=self._ranks.__getitem__)
        term = ordered[0]
        for each in ordered[1:]:
            term = Compound(CompoundKind.PRODUCT, [of_term(term), of_term(each)])
        return of_term(term)

    def _of_term(self, term: Term, depth: int) -> Sum | None:
        found: Sum | None = None
        if isinstance(term, Compound):
            parts = term.parts
            if term.form == CompoundKind.PRODUCT:
                return self.times(self.normal(parts[0], depth), self.normal(parts[1], depth))
            if term.form == CompoundKind.SIGNED or term.form == CompoundKind.UNSIGNED:
                reading = Reading.SIGNED if term.form == CompoundKind.SIGNED else Reading.UNSIGNED
                if any([each.bounds.fits(parts[0], term.width, reading) for each in self._loops]):
                    found = parts[0]
            elif term.form == CompoundKind.CHOICE and term.predicate == Pred.SLT:
                found = parts[2] if self._is_less(parts[0], parts[1], term.width) else None
        elif isinstance(term, Instruction) and term.opcode in _OPENED:
            for each in self._loops:
                found = found or each.opened(term, True)
        return None if found is None else self.normal(found, depth)

    def _is_less(self, low: Sum, high: Sum, width: int) -> bool:
        bounds = self._loops[0].bounds
        if not all([bounds.fits(each, width, Reading.SIGNED) for each in (low, high)]):
            return False
        return self.is_non_negative(high.minus(low).offset(-1))


def _factors(term: Term) -> list[Term]:
    if isinstance(term, Compound) and term.form == CompoundKind.PRODUCT:
        left, right = term.parts[0].sole_term, term.parts[1].sole_term
        if left is not None and right is not None:
            return _factors(left) + _factors(right)
    return [term]


def _without(factors: list[Term], removed: list[Term]) -> list[Term] | None:
    for each in removed:
        if each not in factors:
            return None
        factors.remove(each)
    return factors
