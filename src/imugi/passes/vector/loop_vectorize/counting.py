"""How many trips the vector loop may do, and which exits it has to look out for."""

from __future__ import annotations

from typing import Final

from imugi.analysis.loops.scev.counts import CountedExit, count_while_less
from imugi.analysis.loops.scev.nests import Affine
from imugi.analysis.loops.scev.recurrences import as_less_than, comparisons_implied, reading_of
from imugi.analysis.loops.scev.sums import (
    ZERO,
    CompoundKind,
    Reading,
    Recurrence,
    Sum,
    compound,
    limits,
    number,
)
from imugi.ir.block import Block
from imugi.ir.constants import const_bool
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op, Pred, inverse_predicate, is_order_predicate
from imugi.passes.vector.loop_vectorize.plan import Requirement, StaysScalar, VectorPlan
from imugi.passes.vector.loop_vectorize.recipes import LaneRecipe
from imugi.passes.vector.loop_vectorize.strides import may_be_one
from imugi.transform.loop_form import latch_of

_MAX_COUNTS: Final = 3
_WORTH_A_DIVISION: Final = 16  # Trips.


def count_trips(plan: VectorPlan) -> list[Block]:
    """Returns the blocks whose exits the count stands for."""
    loop = plan.loop
    evolution = plan.evolution
    if not evolution.exiting:
        raise StaysScalar("it never ends")
    _count_inner_trips(plan)
    bounds = evolution.values.bounds
    exits = evolution.exits or _assumed_exits(plan)
    highs = [max(bounds.interval(each.count)[1], 0) for each in exits]
    plan.most_trips = min(highs) + 1 if highs else 0
    usable = [each for each, high in zip(exits, highs) if not high >> plan.index.width]
    if not usable:
        plan.resumes = True
        return []
    usable.sort(key=lambda each: (not each.is_exact, each.block is not loop.latch))
    usable = usable[:_MAX_COUNTS]
    last = usable[0].count
    for each in usable[1:]:
        last = _lesser(plan, last, each.count)
    plan.last_trip = last
    plan.has_several_counts = len(usable) > 1
    plan.has_whole_trips = usable[0].is_exact and evolution.exiting == [loop.latch]
    plan.resumes = not plan.has_whole_trips
    # Of `i < n && p[i]`, the first part holds on all trips that the vector loop does.
    for each in [one for one in usable if not one.is_exact]:
        condition = each.block.terminator.operands[0]
        for test, predicate in comparisons_implied(condition, each.stay == 0):
            if test is each.test and loop.info.loop_of(test.block) is loop:
                plan.values[test] = plan.recipes.given(const_bool(predicate == test.predicate))
    return [each.block for each in usable if each.is_exact]


def _lesser(plan: VectorPlan, one: Sum, two: Sum) -> Sum:
    excess = one.minus(two)
    if excess.is_constant:
        return two if excess.constant > 0 else one
    return one.minus(compound(CompoundKind.CHOICE, [two, one, excess], plan.index.width, Pred.ULT))


def _count_inner_trips(plan: VectorPlan) -> None:
    for inner in plan.loop.nest[1:]:
        evolution = plan.nest.evolution(inner)
        sole = evolution.sole_exit
        if sole is None or sole.block is not inner.latch:
            raise StaysScalar("the trips of its inner loop cannot be counted")
        _, most = evolution.values.bounds.interval(sole.count)
        if not plan.nest.is_invariant(sole.count) or most >> plan.index.width:
            raise StaysScalar("the trips of its inner loop vary")
        plan.inner_last_trips[inner] = sole.count


def _assumed_exits(plan: VectorPlan) -> list[CountedExit]:
    """`i <= n` never fails if `n` is the greatest number, and `i += step` needs a division.

    So the plan requires that the counter stops short of wrapping, and that such a step is positive.
    If the step may well be 1, the first plan requires that instead.
    """
    latch = latch_of(plan.loop)
    branch = latch.terminator
    test = branch.operands[0] if branch.opcode == Op.BR and branch.operands else None
    if (
        not isinstance(test, Instruction)
        or test.opcode != Op.ICMP
        or not plan.loop.is_exiting(latch)
    ):
        return []
    stay = 0 if plan.loop.contains(branch.blocks[0]) else 1
    predicate = inverse_predicate(test.predicate) if stay else test.predicate
    if not is_order_predicate(predicate) or not test.operands[0].type.is_int:
        return []
    values = plan.evolution.values
    counter, end, slack = as_less_than(test, predicate)
    reading = own_reading = reading_of(predicate)
    if counter.opcode == Op.ZEXT or (counter.opcode == Op.SEXT and reading == Reading.SIGNED):
        own_reading = Reading.UNSIGNED if counter.opcode == Op.ZEXT else Reading.SIGNED
        counter = counter.operands[0]
    moving, bound = values.of(counter), values.of(end, reading)
    if moving is None or bound is None or not bound.is_invariant:
        return []
    is_guessed = may_be_one(plan, moving.step)
    step = number(1) if is_guessed else moving.step
    width = counter.type.width
    if width < 8:
        return []
    exact = Recurrence(values.bounds.read(moving.start, width, own_reading), step)
    count: Sum | None = None
    if step.is_constant and 0 < step.constant < 1 << width - 2:
        count = count_while_less(values.bounds, exact, bound, slack, end.type.width, reading)
    elif not step.is_constant and end.type is counter.type and plan.evolution.exiting == [latch]:
        step = values.bounds.read(step, width, Reading.UNSIGNED)
        count = _count_by_division(exact.start, bound.start, step, slack, width, reading)
    if count is None or values.bounds.interval(count)[1] >> plan.index.width:
        return []
    if not step.is_constant:
        plan.require(step.offset(-1), number((1 << width - 2) - 1), counter.type)
        distance = bound.start.minus(exact.start)
        plan.forecast = Requirement(step.scaled(_WORTH_A_DIVISION), distance, counter.type)
    least, most = limits(width, own_reading)
    room = number(most - least + 1 - slack).minus(step)
    if not values.bounds.is_non_negative(room.minus(bound.start.offset(-least))) or (
        not values.bounds.is_non_negative(bound.start.offset(-least))
    ):
        plan.require(bound.start.offset(-least), room, end.type)
    plan.assumes_count = True
    if is_guessed:
        plan.guess_one(moving.step, counter.type)
    return [CountedExit(latch, test, count, stay)]


def _count_by_division(
    start: Sum, end: Sum, step: Sum, slack: int, width: int, reading: int
) -> Sum:
    """The division comes before the test of the step, so it takes a step of 0 as 1."""
    divisor = compound(CompoundKind.CHOICE, [ZERO, step, step.offset(-1)], width, Pred.ULT)
    gap = end.minus(start).offset(slack - 1)
    count = compound(CompoundKind.QUOTIENT, [gap, divisor.offset(1)], width).offset(1)
    predicate = (Pred.SLT if reading == Reading.SIGNED else Pred.ULT) + slack
    return compound(CompoundKind.CHOICE, [start, end, count], width, predicate)


def bound_counter(plan: VectorPlan, counter: LaneRecipe, value: Affine) -> None:
    """It lies between its first value and its last. So a widened `int` is narrow again."""
    last = plan.last_trip
    step = value.steps[0]
    if last is None or len(value.steps) > 1 or not step.is_constant:
        return
    bounds = plan.evolution.values.bounds
    first, final = (
        bounds.interval(value.start),
        bounds.interval(value.start.plus(last, step.constant)),
    )
    low, high = (first[0], final[1]) if step.constant > 0 else (final[0], first[1])
    least, most = limits(counter.type.width, Reading.SIGNED)
    if least <= low <= high <= most and max(low, counter.low) <= min(high, counter.high):
        counter.low, counter.high = max(low, counter.low), min(high, counter.high)


def guard_count(plan: VectorPlan, sweeps_memory: bool) -> None:
    """The vector loop needs a count that is not zero, and has not wrapped to zero.

    A loop that `sweeps_memory` stays in one object, which is less than half of the address space.
    """
    trips = plan.trips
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
    if plan.last_trips > 1 and not bounds.is_non_negative(trips.offset(-1)):
        plan.require(number(plan.last_trips), trips.offset(plan.last_trips - 1))
    elif may_wrap or (plan.resumes and not bounds.is_non_negative(trips.offset(-1))):
        plan.require(number(1), trips)
