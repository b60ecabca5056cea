"""Symbolic integers: a constant plus multiples of terms, in unbounded arithmetic.

A term is an IR value, which stands for its signed reading (a pointer, for its address), or a
`Compound`. Widths come in only where a sum is wrapped, read back or turned into instructions.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, TypeAlias, final

from imugi.ir.value import Value
from imugi.support.bits import to_signed


class Reading:
    """How a sum relates to the bits of a value."""

    WRAPPED: Final = 0  # Equal modulo 2 to the width.
    SIGNED: Final = 1  # Equal to them as two's complement.
    UNSIGNED: Final = 2


def limits(width: int, reading: int) -> tuple[int, int]:
    """The least and the greatest number of a width."""
    half = 1 << (width - 1)
    return (-half, half - 1) if reading == Reading.SIGNED else (0, 2 * half - 1)


class CompoundKind:
    """What a `Compound` makes of its parts `a`, `b` and `c`."""

    SIGNED: Final = 1  # `a` cut to `width` bits and read as signed.
    UNSIGNED: Final = 2
    ADDRESS: Final = 3  # The pointer `a` as a mere number, from which no pointer is derived.
    PRODUCT: Final = 4  # a * b
    QUOTIENT: Final = 5  # a // b, where `a` fits `width` unsigned bits and `b` is at least 1.
    CHOICE: Final = 6  # c if `predicate` holds of a and b in `width` bits, else 0. Never negative.
    # Only `analysis.constraints` makes these two, and no instruction computes them.
    ITERATION: Final = 7  # The back edges taken by the loop with the phi `a`; at most `b`.
    UNKNOWN: Final = 8  # Any number of `width` bits, told from others by the constant `a`.


_FORM_NAMES: Final = "- signed unsigned address product quotient choice iteration unknown".split()


@final
class Compound:
    def __init__(self, form: int, parts: list[Sum], width: int = 0, predicate: int = 0) -> None:
        self.form = form
        self.parts = parts
        self.width = width
        self.predicate = predicate
        self._hash = form + 16 * width
        for term in parts[0].terms:
            self._hash ^= hash(term)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Compound)
            and self.form == other.form
            and self.width == other.width
            and self.predicate == other.predicate
            and self.parts == other.parts
        )

    def spell(self, name_of: Callable[[Value], str]) -> str:
        parts = ", ".join([part.spell(name_of) for part in self.parts])
        return f"{_FORM_NAMES[self.form]}{self.width or ''}({parts})"


Term: TypeAlias = Value | Compound


@final
class Sum:
    """Immutable. No coefficient in `terms` is zero."""

    def __init__(self, constant: int, terms: dict[Term, int]) -> None:
        self.constant = constant
        self.terms = terms

    @property
    def is_constant(self) -> bool:
        return not self.terms

    @property
    def is_zero(self) -> bool:
        return not self.terms and self.constant == 0

    @property
    def sole_term(self) -> Term | None:
        """The term, if the sum is nothing more."""
        if self.constant == 0 and len(self.terms) == 1:
            for term, factor in self.terms.items():
                if factor == 1:
                    return term
        return None

    def values(self) -> list[Value]:
        """Those that its terms are, or are made from."""
        found: list[Value] = []
        for term in self.terms:
            if isinstance(term, Value):
                found.append(term)
            else:
                found += [value for part in term.parts for value in part.values()]
        return found

    def offset(self, amount: int) -> Sum:
        return Sum(self.constant + amount, self.terms)

    def plus(self, other: Sum, factor: int = 1) -> Sum:
        """This sum and `factor` times the other."""
        terms = self.terms
        if other.terms and factor:
            terms = terms.copy()
            for term, coefficient in other.terms.items():
                total = terms.get(term, 0) + coefficient * factor
                if total:
                    terms[term] = total
                else:
                    del terms[term]
        return Sum(self.constant + other.constant * factor, terms)

    def minus(self, other: Sum) -> Sum:
        return self.plus(other, -1)

    def scaled(self, factor: int) -> Sum:
        return self if factor == 1 else ZERO.plus(self, factor)

    def times(self, other: Sum) -> Sum:
        left = Sum(0, self.terms)
        right = Sum(0, other.terms)
        result = self.scaled(other.constant).plus(right, self.constant)
        if left.terms and right.terms:
            result = result.plus(compound(CompoundKind.PRODUCT, [left, right]))
        return result

    def divided(self, divisor: int) -> Sum | None:
        """The exact quotient, if the constant and every coefficient have one."""
        if self.constant % divisor or any(each % divisor for each in self.terms.values()):
            return None
        terms = {term: factor // divisor for term, factor in self.terms.items()}
        return Sum(self.constant // divisor, terms)

    def wrapped(self, width: int) -> Sum:
        """The simplest sum that is equal modulo 2 to the `width`."""
        result = Sum(to_signed(self.constant, width), {})
        again = False
        for term, factor in self.terms.items():
            if (
                isinstance(term, Compound)
                and term.form <= CompoundKind.UNSIGNED
                and term.width >= width
            ):
                again = True
            elif to_signed(factor, width):
                result.terms[term] = to_signed(factor, width)
        if not again:
            return result
        for term, factor in self.terms.items():
            if (
                isinstance(term, Compound)
                and term.form <= CompoundKind.UNSIGNED
                and term.width >= width
            ):
                result = result.plus(term.parts[0], factor)
        return result.wrapped(width)

    def replacing(self, term: Term, by: Sum) -> Sum:
        factor = self.terms.get(term, 0)
        return self.plus(of_term(term), -factor).plus(by, factor)

    def as_number(self) -> Sum:
        """The sum with its pointers as mere addresses."""
        result = number(self.constant)
        for term, factor in self.terms.items():
            part = of_term(term)
            if isinstance(term, Value) and term.type.is_pointer:
                part = compound(CompoundKind.ADDRESS, [part])
            result = result.plus(part, factor)
        return result

    def __hash__(self) -> int:
        return hash(self.constant) + len(self.terms)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Sum) and self.constant == other.constant and self.terms == other.terms
        )

    def __repr__(self) -> str:
        return self.spell(_plain_name)

    def spell(self, name_of: Callable[[Value], str]) -> str:
        parts: list[str] = []
        for term, factor in self.terms.items():
            name = name_of(term) if isinstance(term, Value) else term.spell(name_of)
            parts.append(name if factor == 1 else f"{factor} * {name}")
        if self.constant or not parts:
            parts.append(str(self.constant))
        return " + ".join(parts).replace("+ -", "- ")


def _plain_name(value: Value) -> str:
    return f"{'@' if value.is_constant else '%'}{value.name or value.id}"


_NO_TERMS: Final[dict[Term, int]] = {}
ZERO: Final = Sum(0, _NO_TERMS)


def number(value: int) -> Sum:
    return Sum(value, _NO_TERMS)


def of_term(term: Term) -> Sum:
    return Sum(0, {term: 1})


def compound(form: int, parts: list[Sum], width: int = 0, predicate: int = 0) -> Sum:
    return of_term(Compound(form, parts, width, predicate))


@final
class Recurrence:
    """`start + step * k`, after the loop has taken its back edge `k` times."""

    def __init__(self, start: Sum, step: Sum) -> None:
        self.start = start
        self.step = step

    @property
    def is_invariant(self) -> bool:
        return self.step.is_zero

    def at(self, iteration: Sum) -> Sum:
        return self.start.plus(self.step.times(iteration))

    def offset(self, amount: int) -> Recurrence:
        return Recurrence(self.start.offset(amount), self.step)

    def plus(self, other: Recurrence, factor: int = 1) -> Recurrence:
        return Recurrence(self.start.plus(other.start, factor), self.step.plus(other.step, factor))

    def times(self, factor: Sum) -> Recurrence:
        return Recurrence(self.start.times(factor), self.step.times(factor))

    def wrapped(self, width: int) -> Recurrence:
        return Recurrence(self.start.wrapped(width), self.step.wrapped(width))

    def as_number(self) -> Recurrence:
        return Recurrence(self.start.as_number(), self.step)

    def __repr__(self) -> str:
        return self.spell(_plain_name)

    def spell(self, name_of: Callable[[Value], str]) -> str:
        return f"{{{self.start.spell(name_of)}, +, {self.step.spell(name_of)}}}"
