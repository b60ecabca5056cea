"""Checks that the vector loop reads and writes memory as the scalar one does.

A vector trip makes its first access in all lanes, then its second in all lanes. That is wrong if
the second, in some lane, touches what the first touches in a *later* lane, and one of them writes:

    for (i = 5; i < n; i++) p[i] += p[i - 5];

The store's lane 0 writes what the load's lane 5 has already read. With at most 5 lanes that cannot
happen. So two accesses that move in step only put a limit on the length. If their distance is not
known, as with two pointers, the limit is computed before the loop, and the vector loop is right
however they overlap. Accesses that move at different speeds must be shown to be apart, by
dependence analysis or by comparing the ranges that they cover.

Segments, exits and the attempts of `schedule` change the order of accesses within a trip. A pair
that has been swapped must also be apart in the same lane.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.loops.scev.sums import Sum, number
from imugi.analysis.memory.queries import AliasResult
from imugi.passes.vector.loop_vectorize.accesses import AccessForm, LoopAccess, choose_forms
from imugi.passes.vector.loop_vectorize.extents import Extents
from imugi.passes.vector.loop_vectorize.ordering import put_in_order
from imugi.passes.vector.loop_vectorize.plan import MOST_LANES, LengthLimit, StaysScalar, VectorPlan

_MAX_MOVES: Final = 6
_MAX_TESTS: Final = 64


@final
class _Pair:
    """In the order of the scalar loop. `gap` is the second address less the first."""

    def __init__(self, plan: VectorPlan, first: LoopAccess, second: LoopAccess) -> None:
        self.first = first
        self.second = second
        self.gap = second.start.minus(first.start).as_number().wrapped(plan.index.width)
        self.is_promised = first.is_promised and second.is_promised
        sizes = first.size + second.size - 1
        if first.size == second.size and min(first.alignment, second.alignment) >= first.size:
            sizes = first.size  # They overlap wholly or not at all.
        self.is_in_step = (
            first.step.is_constant
            and first.step == second.step
            and abs(first.step.constant) >= sizes
            and all([each.is_zero for each in first.steps[1:] + second.steps[1:]])
        )

    @property
    def is_swapped(self) -> bool:
        return self.second.rank < self.first.rank

    def orders(self) -> list[tuple[LoopAccess, LoopAccess, Sum]]:
        """Each way in which one follows the other in a vector trip, with the gap between them."""
        forward = (self.first, self.second, self.gap)
        backward = (self.second, self.first, self.gap.scaled(-1))
        if (
            self.first.loop.children == self.second.loop.children == []
            and len(self.first.steps) < 2
        ):
            return [backward if self.is_swapped else forward]
        return [forward, backward]  # An inner loop may repeat them.


def schedule(plan: VectorPlan) -> None:
    """Finds an order that constant distances allow, and the tests that the others need."""
    pairs = _pairs(plan)
    known = [each for each in pairs if each.is_in_step and each.gap.is_constant]
    best = (-1, True, plan.effects)
    blamed: _Pair | None = None
    for allows_segments in (True, False):
        choose_forms(plan, allows_segments)
        effects = plan.effects.copy()
        for _ in range(_MAX_MOVES):
            put_in_order(plan, effects)
            longest, pair = _longest(known)
            if longest > best[0]:
                best, blamed = (longest, allows_segments, effects.copy()), pair
            if pair is None or pair.is_swapped or plan.loop.children:
                break
            # If the second ran first, the dependence would point forwards.
            effects.remove(pair.second.recipe)
            effects.insert(effects.index(pair.first.recipe), pair.second.recipe)
        if best[0] == MOST_LANES or not any([each.segment is not None for each in plan.accesses]):
            break
    if blamed is not None:
        if best[0] < 2:
            reason = "a trip touches memory that the one before it has touched"
            raise StaysScalar(reason, blamed.second.instruction)
        plan.longest = min(best[0], plan.longest or MOST_LANES)
        choose_forms(plan, best[1])
        put_in_order(plan, best[2])
    _test_at_run_time(plan, [each for each in pairs if each not in known])


def _pairs(plan: VectorPlan) -> list[_Pair]:
    found: list[_Pair] = []
    for index, first in enumerate(plan.accesses):
        for second in plan.accesses[index + 1 :]:
            if (first.is_store or second.is_store) and not _stores_it_back(first, second):
                if plan.aliases.alias(first.object, second.object) != AliasResult.NO:
                    found.append(_Pair(plan, first, second))
    return found


def _stores_it_back(load: LoopAccess, store: LoopAccess) -> bool:
    """In `a[i] = *p`, a store that hits `*p` does not change it. Aligned, it hits all or none."""
    if load.form != AccessForm.SCALAR or load.recipe.loop is not None or not store.is_store:
        return False
    is_aligned = load.alignment == store.alignment == load.size
    return is_aligned and store.recipe.operands[1] is load.recipe


def _room(earlier: LoopAccess, later: LoopAccess, gap: Sum) -> Sum:
    """Negative if `later` never touches what `earlier` does on a later trip.

    Otherwise that is more than `room // step` trips away.
    """
    step = earlier.step.constant
    if step > 0:
        return gap.offset(later.size - step - 1)
    return gap.scaled(-1).offset(earlier.size + step - 1)


def _longest(pairs: list[_Pair]) -> tuple[int, _Pair | None]:
    """The most lanes that they allow, and the pair that allows no more."""
    longest = MOST_LANES
    blamed: _Pair | None = None
    for pair in pairs:
        if pair.is_swapped and -pair.second.size < pair.gap.constant < pair.first.size:
            return 0, pair
        for earlier, later, gap in pair.orders():
            room = _room(earlier, later, gap).constant
            step = abs(earlier.step.constant)
            # They may be different fields of the records, and pass each other by.
            meets = room % step < earlier.size + later.size - 1
            if room >= 0 and meets and room // step + 1 < longest:
                longest, blamed = room // step + 1, pair
    return longest, blamed


def _test_at_run_time(plan: VectorPlan, pairs: list[_Pair]) -> None:
    extents = Extents(plan)
    for each in plan.accesses:
        if each.is_store and not each.is_promised:
            _check_alone(plan, each)
    for pair in pairs:
        if _are_apart(plan, pair):
            continue
        last = plan.last_trip
        if _is_filter(pair) and last is not None:
            # The store only falls behind, so it may start anywhere but in what is still to be read.
            plan.require(last.offset(1).scaled(pair.first.size).offset(-1), pair.gap.offset(-1))
            continue
        if not pair.is_in_step:
            extents.keep_apart(pair.first, pair.second)
            continue
        if pair.is_swapped:
            sizes = number(pair.first.size + pair.second.size - 1)
            plan.require(sizes, pair.gap.offset(pair.second.size - 1))
        for earlier, later, gap in pair.orders():
            _limit_length(plan, _room(earlier, later, gap), abs(earlier.step.constant))
        if pair.first.object.objects == pair.second.object.objects:
            plan.may_be_throttled = True
    extents.add_requirements()
    if len(plan.requirements) + len(plan.length_limits) > _MAX_TESTS and not plan.hints.is_forced:
        raise StaysScalar("it would need too many tests of whether its pointers overlap")


def _is_filter(pair: _Pair) -> bool:
    load, store = pair.first, pair.second
    if store.form != AccessForm.PACKED or load.is_store or load.is_masked or pair.is_swapped:
        return False
    return load.size == store.size and load.steps == [number(load.size)]


def _are_apart(plan: VectorPlan, pair: _Pair) -> bool:
    """Wherever the vector loop changes their order?"""
    first, second = pair.first, pair.second
    forms = (first.form, second.form)
    is_moved_out = AccessForm.POSTPONED in forms or None in (first.recipe.loop, second.recipe.loop)
    keeps_order = not pair.is_swapped and not is_moved_out
    if keeps_order and pair.is_promised:
        return True
    is_one_place = not first.step.is_zero and first.steps == second.steps and pair.gap.is_zero
    if keeps_order and is_one_place and first.size == second.size and first.loop is second.loop:
        return True  # Then it is enough that the store does not meet itself.
    if first.is_reload or second.is_reload or first.object.objects != second.object.objects:
        return False
    dependence = plan.dependences.between(first.instruction, second.instruction)
    return dependence is None or (keeps_order and not dependence.is_carried_by(0))


def _check_alone(plan: VectorPlan, store: LoopAccess) -> None:
    """Two of its lanes must not write one place, unless it is a scatter, which goes in order."""
    if store.form == AccessForm.POSTPONED or store.form == AccessForm.FLAG:
        return
    address = store.address
    if address is None:
        if store.loop is plan.loop:
            return
    elif all([each.is_zero for each in address.steps[1:]]):
        if not store.step.is_constant or abs(store.step.constant) < store.size:
            plan.require(number(2 * store.size - 1), store.step.offset(store.size - 1))
        return
    dependence = plan.dependences.between(store.instruction, store.instruction)
    if dependence is None or not dependence.is_carried_by(0):
        return
    moving = [each for each in store.steps[1:] if not each.is_zero]
    last = plan.last_trip
    if len(moving) != 1 or moving[0].is_constant or store.is_masked or last is None:
        raise StaysScalar("its trips may store to the same place", store.instruction)
    if store.step != number(store.size):
        raise StaysScalar("its trips may store to the same place", store.instruction)
    # The inner loop goes from row to row, and all the lanes must lie in one.
    row = last.offset(1).scaled(store.size)
    plan.require(row.scaled(2).offset(-1), moving[0].plus(row).offset(-1))


def _limit_length(plan: VectorPlan, room: Sum, step: int) -> None:
    """Limits that differ by a constant are made into one, which is as low as any of them."""
    shift = (step - 1).bit_length()
    for each in plan.length_limits:
        excess = room.minus(each.room)
        if excess.is_constant and each.shift == shift:
            each.spread = max(each.spread + max(excess.constant, 0), -excess.constant)
            each.room = room if excess.constant > 0 else each.room
            return
    plan.length_limits.append(LengthLimit(room, shift))
