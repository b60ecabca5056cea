"""Turns what was supposed of a loop into one test before it.

A supposition is in unbounded arithmetic. It becomes one comparison of two sides, each of which
must fit a register. Where the ranges of its terms do not see to that, the test also asks that they
be small. Each value is frozen, and only once: the loop might have ended without ever looking at a
poison, and two comparisons must not see two choices of an `undef`.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.bits.domain import KnownBits
from imugi.analysis.bits.place import Place
from imugi.analysis.bits.poison import is_never_poison
from imugi.analysis.constraints.ranges import Ranges
from imugi.analysis.constraints.suppositions import Suppositions, leaves
from imugi.analysis.loops.scev.bounds import Bounds
from imugi.analysis.loops.scev.sums import (
    ZERO,
    Reading,
    Sum,
    Term,
    limits,
    number,
    of_term,
)
from imugi.ir.constants import TRUE
from imugi.ir.opcodes import Op, Pred
from imugi.ir.types import int_type
from imugi.ir.value import Value
from imugi.transform.expand import Expander, expansion_cost

_IMPOSSIBLE: Final = 1_000_000.0
_MIN_SMALL_BITS: Final = 8


@final
class Comparison:
    """`left <= right`, or `<`, on numbers of `width` bits."""

    def __init__(self, predicate: int, left: Sum, right: Sum, width: int) -> None:
        self.predicate = predicate
        self.left = left
        self.right = right
        self.width = width


@final
class EntryTest:
    def __init__(self, supposed: Suppositions, ranges: Ranges) -> None:
        self._ranges = ranges
        self._known: dict[Value, KnownBits] = {}
        self.supposed = supposed
        self.invariants: list[tuple[Value, bool]] = []  # Truth values, each with what it must be.
        layout = supposed.entry.function.module.layout
        self._register = max(layout.native_widths or [layout.pointer_width()])

    def cost(self) -> float:
        """Roughly its instructions."""
        comparisons = self._comparisons()
        if comparisons is None:
            return _IMPOSSIBLE
        sizes = [expansion_cost(each.left) + expansion_cost(each.right) for each in comparisons]
        return float(sum(sizes) + 2 * len(sizes) + len(dict.fromkeys(self.invariants)))

    def build(self) -> Value:
        """Inserts it before the jump into the loop."""
        entry = self.supposed.entry
        expander = Expander(entry)
        builder = expander.builder
        comparisons = self._comparisons()
        assert comparisons is not None  # Its cost would have ruled it out.
        values = [value for value, _ in self.invariants]
        values += [value for e in comparisons for value in e.left.values() + e.right.values()]
        for value in dict.fromkeys(values):
            if not is_never_poison(value, entry):
                expander.stand_ins[value] = builder.freeze(value)
        tests: list[Value] = []
        for value, outcome in dict.fromkeys(self.invariants):
            flag = expander.stand_ins.get(value, value)
            tests.append(flag if outcome else builder.binary(Op.XOR, flag, TRUE))
        for each in comparisons:
            left = expander.expand(each.left, int_type(each.width))
            right = expander.expand(each.right, int_type(each.width))
            tests.append(builder.compare(each.predicate, left, right))
        passes: Value = tests[0] if tests else TRUE
        for test in tests[1:]:
            passes = builder.binary(Op.AND, passes, test)
        return passes

    def _comparisons(self) -> list[Comparison] | None:
        small: dict[Term, int] = {}  # The bits that each of these must fit in, as unsigned.
        sums = self.supposed.sums
        plain = self._bounds(small)
        for sum in sums:
            bits = width = self._width_for(sum)
            while comparison_for(sum, self._bounds(small), width) is None:
                bits = bits * 3 // 4
                if bits < _MIN_SMALL_BITS:
                    return None
                for leaf in leaves(sum):
                    low, high = plain.interval(of_term(leaf))
                    if max(-low, high) >> bits:
                        small[leaf] = min(bits, small.get(leaf, bits))
        if any([_width_of(leaf) == 0 for leaf in small]):
            return None
        bounds = self._bounds(small)
        found = [
            Comparison(Pred.ULT, of_term(leaf), number(1 << bits), self._width_for(of_term(leaf)))
            for leaf, bits in small.items()
        ]
        for sum in sums.copy():
            sums.remove(sum)
            if not any([self._implies(other, sum, bounds) for other in [ZERO, *sums]]):
                sums.append(sum)
                made = comparison_for(sum, bounds, self._width_for(sum))
                if made is None:
                    return None
                found.append(made)
        return found

    def _implies(self, other: Sum, sum: Sum, bounds: Bounds) -> bool:
        if bounds.interval(sum.minus(other))[0] < 0:
            return False
        return all([term in sum.terms for term in self.supposed.doubtful(other)])

    def _width_for(self, sum: Sum) -> int:
        return max([self._register, *[_width_of(leaf) for leaf in leaves(sum)]])

    def _known_on_entry(self, value: Value) -> KnownBits:
        if value not in self._known:
            self._known[value] = self._ranges.at(value, Place(self.supposed.entry))
        return self._known[value]

    def _bounds(self, small: dict[Term, int]) -> Bounds:
        entry = self.supposed.entry
        bounds = Bounds(entry, self._known_on_entry)
        for leaf, bits in small.items():
            low, high = bounds.interval(of_term(leaf))
            bounds.take(leaf, max(low, 0), min(high, (1 << bits) - 1))
        return bounds


def comparison_for(sum: Sum, bounds: Bounds, width: int) -> Comparison | None:
    """One that holds exactly if the sum is at least zero, as long as `bounds` are right."""
    more, less = ZERO, ZERO
    for term, factor in sum.terms.items():
        if factor > 0:
            more = more.plus(of_term(term), factor)
        else:
            less = less.plus(of_term(term), -factor)
    constant = sum.constant
    forms = [(less, more.offset(constant), 0), (less.offset(-constant), more, 0)]
    forms = forms if more.is_constant or (constant >= 0 and not less.is_constant) else forms[::-1]
    if constant == -1:
        forms.insert(0, (less, more, 1))
    for left, right, is_strict in forms:
        low, high = bounds.interval(left)
        lowest, highest = bounds.interval(right)
        for reading, predicates in _PREDICATES:
            least, most = limits(width, reading)
            if least <= min(low, lowest) and max(high, highest) <= most:
                return Comparison(predicates[is_strict], left, right, width)
    return None


_PREDICATES: Final = [
    (Reading.SIGNED, [Pred.SLE, Pred.SLT]),
    (Reading.UNSIGNED, [Pred.ULE, Pred.ULT]),
]


def _width_of(leaf: Term) -> int:
    """0 for an address."""
    return leaf.type.width if isinstance(leaf, Value) else leaf.width
