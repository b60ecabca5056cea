"""Variables that are assigned together under one condition, and keep their last values.

In `if (x < 0) last = i` the latest trip wins. If the condition compares with one of the variables,
the key, they hold the best so far: `if (x > most) most = x, where = i`. Either way each lane keeps
its own values, and notes on which trip it last assigned them. After the loop, `results` finds the
lane that wins. Ties go by that trip, so the answer is the scalar loop's, even for floats.
"""

from __future__ import annotations

from typing import Final, final

from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Op, Pred, swapped_predicate
from imugi.ir.types import I1
from imugi.passes.vector.loop_vectorize.chains import PhiChain
from imugi.passes.vector.loop_vectorize.plan import VectorPlan
from imugi.passes.vector.loop_vectorize.recipes import EXTREMES, Does, LaneRecipe
from imugi.passes.vector.loop_vectorize.reductions import reduce_now

_STRICT: Final = (Pred.SGT, Pred.SLT, Pred.UGT, Pred.ULT, Pred.OGT, Pred.OLT)


@final
class LaneChoice:
    def __init__(self) -> None:
        # Each variable's `CARRY`, or what it is assigned if that follows from the trip alone.
        self.members: dict[Instruction, LaneRecipe] = {}
        self.key: Instruction | None = None
        self.extreme = ""
        self.first_wins = False  # Among lanes with equal keys.
        # For each lane, the first trip of the vector trip in which it last assigned, or the
        # least number. If it does not matter which lane did, this is a scalar: whether any did.
        self.assigned: LaneRecipe | None = None


def understand_choice(plan: VectorPlan, chain: PhiChain, chains: list[PhiChain]) -> None:
    """With it go all the other phis that have its conditions."""
    recipes = plan.recipes
    conditions = chain.conditions
    choice = LaneChoice()
    masks = conditions.copy()
    for other in chains:
        for index, test in enumerate(conditions):
            if choice.key is None and _is_key(other, test, conditions):
                candidate, predicate = _challenge(other, test)
                best = choice.members[other.phi] = plan.carry(other.start)
                masks[index] = recipes.compare(predicate, candidate, best)
                best.next = plan.merge(recipes.all_of(masks), candidate, best)
                choice.key, choice.extreme = other.phi, EXTREMES[predicate]
                choice.first_wins = predicate in _STRICT
                other.is_understood = True
    mask = recipes.all_of(masks)
    for other in chains:
        value = other.assigned
        if other.is_understood or set(other.conditions) != set(conditions):
            continue
        if value not in other.dependents:
            other.is_understood = True
            choice.members[other.phi] = value
            if value.loop is not None and value.kind != Does.COUNTER:
                kept = choice.members[other.phi] = plan.carry(other.start)
                kept.next = plan.merge(mask, value, kept)
    if all([each.loop is None for each in choice.members.values()]):
        seen = choice.assigned = plan.carry(recipes.false, True)
        seen.next = reduce_now(plan, "or", recipes.true, seen, mask)
    else:
        base = plan.trip_counter()
        base.is_uniform = True  # So it is that of the first lane.
        when = choice.assigned = plan.carry(recipes.number(base.type, base.low))
        when.next = plan.merge(mask, base, when)
    plan.choices.append(choice)


def _challenge(key: PhiChain, test: LaneRecipe) -> tuple[LaneRecipe, int]:
    """The test as `candidate predicate key`."""
    if test.operands[1] is key.own:
        return test.operands[0], test.predicate
    return test.operands[1], swapped_predicate(test.predicate)


def _is_key(chain: PhiChain, test: LaneRecipe, conditions: list[LaneRecipe]) -> bool:
    """Does the test ask if a value beats this phi, which takes it under these conditions?"""
    own, value = chain.own, chain.assigned
    if test.kind not in (Op.ICMP, Op.FCMP) or own not in test.operands or chain.is_understood:
        return False
    candidate, predicate = _challenge(chain, test)
    if predicate not in EXTREMES or own.type is I1 or own.type.is_pointer:
        return False
    if value is candidate:
        return set(chain.conditions) == set(conditions)
    is_extreme = value.name == EXTREMES[predicate] and set(value.operands) == {candidate, own}
    is_plain = test.kind == Op.ICMP or test.flags & Flag.NNAN != 0
    return is_extreme and is_plain and {test, *chain.conditions} == set(conditions)
