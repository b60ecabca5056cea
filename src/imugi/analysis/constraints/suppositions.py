"""Inequalities between values from before a loop, which a test there would have to make good.

Any would be sound. But one that fails in a correct program sends the whole loop down its slow path,
so only two kinds are taken: those that ask no more than the check itself does on its last trip,
and those that only ask for numbers not to be huge.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.bits.domain import KnownBits, meet, with_signed
from imugi.analysis.bits.place import Place
from imugi.analysis.constraints.lemmas import Lemma
from imugi.analysis.constraints.terms import Terms, plain_value
from imugi.analysis.loops.forest import Loop
from imugi.analysis.loops.scev.bounds import Bounds
from imugi.analysis.loops.scev.sums import Compound, CompoundKind, Sum, Term, number, of_term
from imugi.ir.instruction import Instruction
from imugi.ir.value import Value

_ORDINARY: Final = 1 << 12  # What holds for all numbers up to this is likely to hold.
_CONCEIVABLE: Final = 1 << 24  # What holds for none from 2 up to this is not.
_NARROW: Final = 1 << 16  # A value with fewer choices than this may well take any.
_MAX_MADE: Final = 48
_MAX_TERMS: Final = 4


@final
class Suppositions:
    def __init__(self, loop: Loop, entry: Instruction, terms: Terms) -> None:
        """`entry` is the jump into the loop."""
        self.made: list[Lemma] = []
        self.rank = terms.ranges.rank_before(loop.header.terminator)  # All below is from outside.
        self.entry = entry
        self._terms = terms
        self._ordinary = Bounds(entry, lambda value: self._within(0, _ORDINARY, value))
        self._conceivable = Bounds(entry, lambda value: self._within(2, _CONCEIVABLE, value))

    @property
    def sums(self) -> list[Sum]:
        """What has to be tested. Of those that differ only in their constant, the strictest."""
        sums = [lemma.cases[0] for lemma in self.made]
        # A value that is read in both ways is asked not to be negative, so that they cancel.
        terms = [leaf for sum in sums for leaf in leaves(sum)]
        unsigned = [plain_value(term) for term in terms if isinstance(term, Compound)]
        both = [term for term in terms if isinstance(term, Value) and term in unsigned]
        strictest: dict[Sum, int] = {}
        for sum in [_as_signed(each, both) for each in sums] + [of_term(each) for each in both]:
            shape = Sum(0, sum.terms)
            strictest[shape] = min(sum.constant, strictest.get(shape, sum.constant))
        return [shape.offset(constant) for shape, constant in strictest.items()]

    def suppose(self, goal: Sum, is_tight: bool) -> bool:
        if len(self.made) >= _MAX_MADE:
            return False
        if len(goal.terms) > _MAX_TERMS or self._conceivable.interval(goal)[1] < 0:
            return False
        if not is_tight and self._ordinary.interval(goal)[0] < 0:
            return False
        lemma = Lemma([goal])
        lemma.needs = self.doubtful(goal)
        self.made.append(lemma)
        return True

    def doubtful(self, sum: Sum) -> list[Term]:
        return self._terms.doubtful(sum, self.entry)

    def _within(self, low: int, high: int, value: Value) -> KnownBits:
        known = self._terms.ranges.at(value, Place(self.entry))
        small = meet(known, with_signed(known.width, 0, 0, low, high))
        return known if small.is_empty or known.smax - known.smin < _NARROW else small


def _as_signed(sum: Sum, values: list[Value]) -> Sum:
    """With the unsigned readings of these values replaced by the signed."""
    result = number(sum.constant)
    for term, factor in sum.terms.items():
        part = of_term(term)
        value = plain_value(term)
        if value is not None and value in values:
            part = of_term(value)
        elif isinstance(term, Compound) and term.form == CompoundKind.PRODUCT:
            part = _as_signed(term.parts[0], values).times(_as_signed(term.parts[1], values))
        result = result.plus(part, factor)
    return result


def leaves(sum: Sum) -> list[Term]:
    """Its terms, with the factors of a product in place of the product."""
    found: list[Term] = []
    for term in sum.terms:
        if isinstance(term, Compound) and term.form == CompoundKind.PRODUCT:
            found += leaves(term.parts[0]) + leaves(term.parts[1])
        else:
            found.append(term)
    return found
