"""Scalar evolution across a nest: a value as a function of the trips of all the loops around it.

    for (i = 0; i < n; i++)
      for (j = 0; j < m; j++) a[i * m + j] = 0;

To the inner loop, the address is {%row, +, 4}, where `%row` is a symbol. To the outer loop, `%row`
is {a, +, 4 * m}. Putting one into the other gives `a + 4 * m * i + 4 * j`, with `i` and `j` the
trips, each counted from 0. So the work goes outwards: each loop in turn describes the terms of the
start that the loop inside it has left, and must leave that loop's step alone.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import final

from imugi.analysis.loops.forest import Loop
from imugi.analysis.loops.scev import LoopEvolution
from imugi.analysis.loops.scev.recurrences import Recurrences
from imugi.analysis.loops.scev.sums import (
    ZERO,
    CompoundKind,
    Reading,
    Recurrence,
    Sum,
    Term,
    number,
    of_term,
)
from imugi.ir.value import Value


@final
class Affine:
    """`start`, plus each of `steps` times the trip of its loop. The nest changes none of them."""

    def __init__(self, start: Sum, loops: list[Loop], steps: list[Sum]) -> None:
        self.start = start
        self.loops = loops  # Outermost first.
        self.steps = steps

    def spell(self, name_of: Callable[[Value], str]) -> str:
        text = self.start.spell(name_of)
        for step in self.steps:
            text = f"{{{text}, +, {step.spell(name_of)}}}"
        return text


@final
class NestEvolution:
    """Of one loop and those in it. All that is computed outside `outermost` is a symbol."""

    def __init__(self, outermost: Loop) -> None:
        self.outermost = outermost
        self._evolutions: dict[Loop, LoopEvolution] = {}
        self._last_trips: dict[Loop, Sum | None] = {}

    def evolution(self, loop: Loop) -> LoopEvolution:
        if loop not in self._evolutions:
            self._evolutions[loop] = LoopEvolution(loop)
        return self._evolutions[loop]

    def loops_around(self, loop: Loop) -> list[Loop]:
        """From the outermost down to this one."""
        found = [loop]
        while found[-1] is not self.outermost:
            parent = found[-1].parent
            assert parent is not None
            found.append(parent)
        found.reverse()
        return found

    def of(self, value: Value, loop: Loop, reading: int = Reading.WRAPPED) -> Affine | None:
        """The value as `loop` sees it. Like a recurrence, this holds where it is not poison."""
        values = self.evolution(loop).values
        found = values.of(value, reading)
        width = values.width_of(value.type) if reading == Reading.WRAPPED else 0
        return None if found is None else self._outwards(found, loop, width)

    def last_trip(self, loop: Loop) -> Sum | None:
        """A bound on the back edges that it takes on any entry. The nest does not change it."""
        if loop not in self._last_trips:
            self._last_trips[loop] = self._find_last_trip(loop)
        return self._last_trips[loop]

    def is_invariant(self, value: Sum) -> bool:
        return all([self.outermost.is_invariant(each) for each in value.values()])

    def _find_last_trip(self, loop: Loop) -> Sum | None:
        evolution = self.evolution(loop)
        exact = evolution.back_edges
        for count in [each.count for each in evolution.exits] if exact is None else [exact]:
            if self.is_invariant(count):
                return count
        # A triangular loop is longest on the first or the last trip of each loop around it.
        varying = None if exact is None else self._outwards(Recurrence(exact, ZERO), loop, 0)
        longest = None if varying is None else self._greatest(varying)
        most = evolution.most_back_edges
        return longest or (None if most is None else number(most))

    def _greatest(self, value: Affine) -> Sum | None:
        bounds = self.evolution(value.loops[-1]).values.bounds
        total = value.start
        for loop, step in zip(value.loops, value.steps):
            if not bounds.is_non_negative(step.scaled(-1)):
                last = self.last_trip(loop)
                if last is None or not bounds.is_non_negative(step):
                    return None
                total = total.plus(step.times(last))
        return total

    def _outwards(self, value: Recurrence, loop: Loop, width: int) -> Affine | None:
        loops = self.loops_around(loop)
        start = value.start
        steps = [value.step]
        for index in range(len(loops) - 2, -1, -1):
            values = self.evolution(loops[index]).values
            outer = _recurrence_of_sum(start, values, width)
            if outer is None:
                return None
            start = outer.start
            inner_steps = steps
            steps = [outer.step]
            for step in inner_steps:
                inner = _recurrence_of_sum(step, values, width)
                if inner is None or not inner.is_invariant:
                    return None
                steps.append(inner.start)
        return Affine(start, loops, steps)


def _recurrence_of_sum(value: Sum, values: Recurrences, width: int) -> Recurrence | None:
    """Modulo 2 to the `width`, or exactly if that is 0."""
    total = Recurrence(number(value.constant), ZERO)
    for term, factor in value.terms.items():
        found = _recurrence_of_term(term, values, width)
        if found is None:
            return None
        total = total.plus(found, factor)
    return total.wrapped(width) if width else total


def _recurrence_of_term(term: Term, values: Recurrences, width: int) -> Recurrence | None:
    if all([values.loop.is_invariant(each) for each in of_term(term).values()]):
        return Recurrence(of_term(term), ZERO)
    if isinstance(term, Value):
        if 0 < width <= values.width_of(term.type):
            return values.of(term)
        return values.of(term, Reading.UNSIGNED if term.type.is_pointer else Reading.SIGNED)
    form = term.form
    if form == CompoundKind.SIGNED or form == CompoundKind.UNSIGNED:
        reading = Reading.SIGNED if form == CompoundKind.SIGNED else Reading.UNSIGNED
        whole = term.parts[0].sole_term
        if isinstance(whole, Value) and whole.type.width == term.width:
            return values.of(whole, reading)
        cut = _recurrence_of_sum(term.parts[0], values, term.width)
        return values.unwrap(cut, term.width, reading)
    if form != CompoundKind.ADDRESS and form != CompoundKind.PRODUCT:
        return None
    left = _recurrence_of_sum(term.parts[0], values, width)
    if left is None or form == CompoundKind.ADDRESS:
        return None if left is None else left.as_number()
    right = _recurrence_of_sum(term.parts[1], values, width)
    if right is None:
        return None
    if right.is_invariant:
        return left.times(right.start)
    return right.times(left.start) if left.is_invariant else None
