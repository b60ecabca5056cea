"""What is known of sums on entry to a loop: intervals, and the comparisons that guard it."""

from __future__ import annotations

from collections.abc import Callable
from typing import final

from imugi.analysis.bits.known_bits import KnownBits, known_bits
from imugi.analysis.loops.scev.sums import (
    Compound,
    CompoundKind,
    Reading,
    Sum,
    Term,
    compound,
    limits,
    number,
    of_term,
)
from imugi.ir.instruction import Instruction
from imugi.ir.value import Value
from imugi.support.bits import to_signed, to_unsigned


@final
class Bounds:
    """`ask` gives the facts of a value, in place of `known_bits` at `place`."""

    def __init__(self, place: Instruction, ask: Callable[[Value], KnownBits] | None = None) -> None:
        self.place = place
        self._ask = ask
        self.facts: list[Sum] = []  # Each is at least zero.
        self._layout = place.function.module.layout
        self._intervals: dict[Term, tuple[int, int]] = {}

    def interval(self, value: Sum) -> tuple[int, int]:
        """The least and the greatest that it may be."""
        low = high = value.constant
        for term, factor in value.terms.items():
            if term not in self._intervals:
                self._intervals[term] = self._of_term(term)
            least, most = self._intervals[term]
            low += factor * (least if factor > 0 else most)
            high += factor * (most if factor > 0 else least)
        return low, high

    def take(self, term: Term, low: int, high: int) -> None:
        """Gives a term an interval that the caller answers for."""
        self._intervals[term] = low, high

    def is_non_negative(self, value: Sum) -> bool:
        low, high = self.interval(value)
        if low >= 0 or high < 0:
            return low >= 0
        for term, factor in value.terms.items():
            if isinstance(term, Compound) and term.form == CompoundKind.CHOICE:
                rest = value.plus(of_term(term), -factor)
                return self.is_non_negative(rest) and (
                    factor > 0 or self.is_non_negative(rest.plus(term.parts[2], factor))
                )
            for fact in self.facts:
                times = factor // fact.terms.get(term, -factor)
                if times > 0 and self.interval(value.plus(fact, -times))[0] >= 0:
                    return True
        return False

    def fits(self, value: Sum, width: int, reading: int) -> bool:
        least, most = limits(width, reading)
        return self.is_non_negative(value.offset(-least)) and self.is_non_negative(
            number(most).minus(value)
        )

    def read(self, value: Sum, width: int, reading: int) -> Sum:
        """The number that the low `width` bits of `value` stand for."""
        value = value.wrapped(width)
        if value.is_constant:
            cut = to_signed if reading == Reading.SIGNED else to_unsigned
            return number(cut(value.constant, width))
        return self.unwrap(value, width, reading) or compound(reading, [value], width)

    def unwrap(self, value: Sum, width: int, reading: int) -> Sum | None:
        """As `read`, if that needs no cutting of the whole."""
        if self.fits(value, width, reading):
            return value
        if reading == Reading.SIGNED:
            return None
        other = number(value.constant)
        for term, factor in value.terms.items():
            part = of_term(term)
            if isinstance(term, Value) and term.type.width == width:
                part = self.unsigned(term)
            other = other.plus(part, factor)
        return other if self.fits(other, width, reading) else None

    def unsigned(self, value: Value) -> Sum:
        plain = of_term(value)
        if self.interval(plain)[0] >= 0:
            return plain
        return compound(CompoundKind.UNSIGNED, [plain], value.type.width)

    def _known(self, value: Value) -> KnownBits:
        return known_bits(value, self.place) if self._ask is None else self._ask(value)

    def _of_term(self, term: Term) -> tuple[int, int]:
        if isinstance(term, Value):
            if term.type.is_pointer:
                return limits(self._layout.size_in_bits(term.type), Reading.UNSIGNED)
            known = self._known(term)
            return known.smin, known.smax
        first = term.parts[0]
        if term.form <= CompoundKind.UNSIGNED:
            inner = first.sole_term
            is_whole = isinstance(inner, Value) and inner.type.width == term.width
            if isinstance(inner, Value) and is_whole and term.form == CompoundKind.UNSIGNED:
                known = self._known(inner)
                return known.umin, known.umax
            return limits(term.width, term.form)
        if term.form == CompoundKind.ITERATION:
            return 0, term.parts[1].constant
        if term.form == CompoundKind.UNKNOWN:
            return limits(term.width, Reading.SIGNED)[0], limits(term.width, Reading.UNSIGNED)[1]
        if term.form == CompoundKind.CHOICE:
            return 0, max(self.interval(term.parts[2])[1], 0)
        low, high = self.interval(first)
        if term.form == CompoundKind.ADDRESS:
            return low, high
        least, most = self.interval(term.parts[1])
        if term.form == CompoundKind.QUOTIENT:
            return max(low, 0) // most, max(high, 0) // least
        corners = [low * least, low * most, high * least, high * most]
        return min(corners), max(corners)
