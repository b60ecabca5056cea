"""How many trips the vector loop may do, and which exits it has to look out for."""

from __future__ import annotations

from imugi.analysis.loops.scev.recurrences import comparisons_implied
from imugi.analysis.loops.scev.sums import Sum, number
from imugi.ir.block import Block
from imugi.ir.constants import const_bool
from imugi.passes.vector.loop_vectorize.plan import StaysScalar, VectorPlan


def count_trips(plan: VectorPlan) -> Block | None:
    """Returns the block whose exit the count stands for, if there is one."""
    loop = plan.loop
    evolution = plan.evolution
    if not evolution.exiting:
        raise StaysScalar("it never ends")
    for inner in loop.nest[1:]:
        sole = plan.nest.evolution(inner).sole_exit
        if sole is None or sole.block is not inner.latch or inner.preheader is None:
            raise StaysScalar("the trips of its inner loop cannot be counted")
        _, most = plan.nest.evolution(inner).values.bounds.interval(sole.count)
        if not plan.nest.is_invariant(sole.count) or most >> plan.index.width:
            raise StaysScalar("the trips of its inner loop vary")
        plan.inner_last_trips[inner] = sole.count
    bounds = evolution.values.bounds
    usable = [e for e in evolution.exits if not bounds.interval(e.count)[1] >> plan.index.width]
    usable.sort(key=lambda each: (not each.is_exact, each.block is not loop.latch))
    plan.resumes = evolution.sole_exit is None or not usable or usable[0].block is not loop.latch
    most_back_edges = evolution.most_back_edges
    plan.most_trips = 0 if most_back_edges is None else most_back_edges + 1
    if not usable:
        return None
    plan.last_trip = usable[0].count
    counted = usable[0]
    if counted.is_exact:
        return counted.block
    # Of `i < n && p[i]`, the first part holds on all trips that the vector loop does.
    condition = counted.block.terminator.operands[0]
    for test, predicate in comparisons_implied(condition, counted.stay == 0):
        if test is counted.test and loop.info.loop_of(test.block) is loop:
            plan.values[test] = plan.recipes.given(const_bool(predicate == test.predicate))
    return None


def guard_count(plan: VectorPlan, sweeps_memory: bool) -> None:
    """The vector loop needs a count that is not zero, and has not wrapped to zero.

    A loop that `sweeps_memory` stays in one object, which is less than half of the address space.
    """
    trips: Sum | None = plan.trips
    if trips is None:
        if not plan.exits:
            raise StaysScalar("it never ends")
        return
    bounds = plan.evolution.values.bounds
    if trips.is_zero:
        raise StaysScalar("it runs only once")
    most = bounds.interval(trips)[1]
    plan.has_signed_count = sweeps_memory or most >> plan.index.width - 1 == 0
    may_wrap = most >> plan.index.width != 0 and not sweeps_memory
    if may_wrap or (plan.resumes and not bounds.is_non_negative(trips.offset(-1))):
        plan.require(number(1), trips)
