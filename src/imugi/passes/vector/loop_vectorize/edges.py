"""Tests of a counter that come out the same on all trips but the first or the last few.

    for (i = 0; i < n; i++) out[i] = in[max(i - 1, 0)] + in[(i + 1) % n];

Only the first trip needs the maximum, and only the last the remainder. On the others, the
*interior*, the indices are `i - 1` and `i + 1`, so plain loads will do in place of gathers. The
first trips are therefore peeled, the last are left to the scalar loop, and the vector loop takes
each such value as *settled*.

A counter that moves by 1 equals a bound on one trip, the *crossing*. If it does not wrap, it is on
one side of the bound before that trip and on the other after. The plan requires that it does not.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.loops.scev.nests import Affine
from imugi.analysis.loops.scev.sums import Reading, Sum, limits, number
from imugi.ir.constants import const_bool
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import PICKS_FIRST, Op, Pred, is_signed_predicate, swapped_predicate
from imugi.ir.types import int_type
from imugi.ir.value import Value
from imugi.passes.vector.loop_vectorize.plan import VectorPlan
from imugi.transform.loop_form import latch_of

_MOST_TRIPS: Final = 3  # At either edge.
_MOST_MISS: Final = 6  # By so many trips the loop may stop short of a crossing.
_FEWEST_TRIPS: Final = 16  # A shorter loop has too little interior.
# The signs of `left - right` for which each holds.
_HOLDS_FOR: Final = {
    Pred.EQ: "0", Pred.NE: "-+",
    Pred.SLT: "-", Pred.SLE: "-0", Pred.SGT: "+", Pred.SGE: "0+",
    Pred.ULT: "-", Pred.ULE: "-0", Pred.UGT: "+", Pred.UGE: "0+",
}  # fmt: skip


def settle_edges(plan: VectorPlan) -> None:
    loop, last = plan.loop, plan.last_trip
    if last is None or loop.children or not plan.has_whole_trips:
        return
    if 0 < plan.most_trips < _FEWEST_TRIPS or loop.function.has_attribute("optsize"):
        return
    interior = _Interior(plan, last)
    back_edge = latch_of(loop).terminator
    for each in loop.instructions:
        if each.type.is_int and each.users != [back_edge]:
            interior.settle(each)


@final
class _Crossing:
    """Its trip is `distance` into the loop from one end. Below 0, the loop does not reach it."""

    def __init__(self, counter: Affine, width: int, is_at_start: bool, distance: int) -> None:
        self.counter = counter
        self.width = width
        self.is_at_start = is_at_start
        self.distance = distance
        self.rises = counter.steps[0].constant > 0
        self.side = "+" if self.rises == is_at_start else "-"  # Of the bound, in the interior.


@final
class _Interior:
    def __init__(self, plan: VectorPlan, last: Sum) -> None:
        self.plan = plan
        self.last = last
        self._truths: dict[Value, bool] = {}

    def settle(self, each: Instruction) -> None:
        plan, operands = self.plan, each.operands
        found: Affine | None = None
        if each.opcode == Op.ICMP:
            holds = self._decide(each.predicate, operands[0], operands[1], False)
            if holds is not None:
                self._truths[each] = holds
                plan.values[each] = plan.recipes.given(const_bool(holds))
        elif each.intrinsic in PICKS_FIRST:
            holds = self._decide(PICKS_FIRST[each.intrinsic], operands[0], operands[1], True)
            found = None if holds is None else self._of(operands[0 if holds else 1])
        elif each.opcode == Op.SELECT and operands[0] in self._truths:
            found = self._of(operands[1 if self._truths[operands[0]] else 2])
        elif each.opcode == Op.UREM or each.opcode == Op.SREM:
            found = self._remainder(operands[0], operands[1], each.opcode == Op.SREM)
        if found is not None:
            plan.settled[each] = found

    def _of(self, value: Value) -> Affine | None:
        return self.plan.settled.get(value) or self.plan.nest.of(value, self.plan.loop)

    def _crossing(self, moving: Value, fixed: Value) -> _Crossing | None:
        plan = self.plan
        width = moving.type.width
        if not moving.type.is_int or width < 32 or not plan.loop.is_invariant(fixed):
            return None
        counter, bound = self._of(moving), self._of(fixed)
        if counter is None or bound is None or counter.steps[0] not in (number(1), number(-1)):
            return None
        trip = bound.start.minus(counter.start).scaled(counter.steps[0].constant)
        for is_at_start, gap in ((True, trip), (False, self.last.minus(trip))):
            gap = plan.algebra.wrapped(gap, width)
            if gap.is_constant and -_MOST_MISS <= gap.constant < _MOST_TRIPS:
                return _Crossing(counter, width, is_at_start, gap.constant)
        return None

    def _decide(self, predicate: int, left: Value, right: Value, may_tie: bool) -> bool | None:
        """With `may_tie`, either answer will do where the two are equal."""
        crossing = self._crossing(left, right)
        if crossing is None:
            crossing, predicate = self._crossing(right, left), swapped_predicate(predicate)
        if crossing is None:
            return None
        holds = crossing.side in _HOLDS_FOR[predicate]
        reading = Reading.SIGNED if is_signed_predicate(predicate) else Reading.UNSIGNED
        least, most = limits(crossing.width, reading)
        if predicate == Pred.EQ or predicate == Pred.NE:
            self._require_few_trips(crossing.width)
        elif not self._require_within(crossing, least, most):
            return None
        differs = not may_tie and holds != ("0" in _HOLDS_FOR[predicate])  # At the crossing.
        self._leave_out(crossing.is_at_start, crossing.distance + int(differs))
        return holds

    def _remainder(self, dividend: Value, divisor: Value, is_signed: bool) -> Affine | None:
        """Below the divisor it is the dividend, and up to twice the divisor their difference."""
        plan = self.plan
        crossing, whole = self._crossing(dividend, divisor), self._of(divisor)
        if crossing is None or whole is None:
            return None
        counter, width = crossing.counter, crossing.width
        rest = Affine(counter.start.minus(whole.start), counter.loops, counter.steps)
        if crossing.side == "+":
            # The loop must be no longer than the divisor, give or take its edge.
            excess = plan.algebra.wrapped(whole.start.minus(self.last), width)
            if not excess.is_constant or excess.constant + crossing.distance <= 0:
                return None
            if excess.constant > _MOST_MISS:
                return None
        most = limits(width, Reading.SIGNED if is_signed else Reading.UNSIGNED)[1]
        if not self._require_within(crossing, 0, most):
            return None
        self._leave_out(crossing.is_at_start, crossing.distance + int(crossing.side == "-"))
        return rest if crossing.side == "+" else counter

    def _leave_out(self, is_at_start: bool, trips: int) -> None:
        plan = self.plan
        if is_at_start:
            plan.first_trips = max(plan.first_trips, trips)
        elif trips > 0:
            plan.resumes = True
            plan.last_trips = plan.last_edge = max(plan.last_edge, trips)

    def _require_few_trips(self, width: int) -> None:
        most = (1 << min(width, self.plan.index.width) - 1) + _MOST_MISS
        if self.plan.evolution.values.bounds.interval(self.last)[1] > most:
            self.plan.require(self.last, number(most))

    def _require_within(self, crossing: _Crossing, least: int, most: int) -> bool:
        """The counter must stay between these in the loop, and on its way to the crossing.

        An unsigned `i - 1` is outside them on one trip, which is an edge too. False if that edge
        is at the crossing's end of the loop.
        """
        plan, width = self.plan, crossing.width
        before = max(-crossing.distance, 0) if crossing.is_at_start else 0
        after = 0 if crossing.is_at_start else max(-crossing.distance, 0)
        start, room = crossing.counter.start, number(most - least)
        used = (start.offset(-least) if crossing.rises else number(most).minus(start)).offset(
            -before
        )
        span = self.last.offset(before + after)
        early = self._few(used.scaled(-1), width)
        late = self._few(used.plus(span).minus(room), width)
        if early if crossing.is_at_start else late:
            return False
        self._leave_out(True, early)
        self._leave_out(False, late)
        self._require_few_trips(width)
        bounds = plan.evolution.values.bounds
        used = bounds.read(used, width, Reading.UNSIGNED)
        for low, high in ((used, room), (span.offset(-late), room.minus(used))):
            if not bounds.is_non_negative(high.minus(low)):
                plan.require(low, high, int_type(width))
        return True

    def _few(self, value: Sum, width: int) -> int:
        """The value if it is a small positive constant, else 0."""
        value = self.plan.algebra.wrapped(value, width)
        return value.constant if value.is_constant and 0 < value.constant <= _MOST_MISS else 0
