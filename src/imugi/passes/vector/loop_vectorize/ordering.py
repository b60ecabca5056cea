"""Puts the recipes in the order in which they will run, each after its operands.

The exits come first, since they decide how many lanes count. What they need is *speculative*: it
runs in lanes that the scalar loop might never reach, so it must not trap. Then come the loads and
stores, in the order that the caller gives, and last what the next trip needs. But a load waits
until its value is wanted or a store comes, so that few registers are in use at once.
"""

from __future__ import annotations

from typing import final

from imugi.analysis.memory.effects import is_sanitized
from imugi.passes.vector.loop_vectorize.accesses import AccessForm, LoopAccess
from imugi.passes.vector.loop_vectorize.plan import StaysScalar, VectorPlan
from imugi.passes.vector.loop_vectorize.recipes import Does, LaneRecipe


def put_in_order(plan: VectorPlan, effects: list[LaneRecipe]) -> None:
    plan.order = {None: [], **{loop: [] for loop in plan.loop.nest}}
    walk = _Walk(plan)
    for each in plan.exits:
        walk.visit(each)
    walk.is_speculative = False
    loads: list[LaneRecipe] = []
    for each in effects:
        if each.kind == Does.LOAD:
            loads.append(each)
        elif each.access is None or each.access.form != AccessForm.POSTPONED:
            for needed in [*(each.operands if each.kind == Does.STORE else []), *loads, each]:
                walk.visit(needed)
            loads = []
    for each in [*plan.carries, *plan.delayed.values(), *loads]:
        walk.visit_carry(each)
    for choice in plan.choices:
        for each in choice.members.values():
            if each.loop is None:
                walk.visit(each)


@final
class _Walk:
    def __init__(self, plan: VectorPlan) -> None:
        self.plan = plan
        self.is_speculative = True
        self._is_finished: dict[LaneRecipe, bool] = {}
        self._ranks = 0
        for each in plan.accesses:
            each.rank = 0

    def visit_carry(self, recipe: LaneRecipe) -> None:
        self.visit(recipe)
        if recipe.next is not None:
            self.visit(recipe.next)

    def visit(self, recipe: LaneRecipe) -> None:
        is_finished = self._is_finished.get(recipe)
        access = recipe.access
        if is_finished or (access is not None and access.form == AccessForm.POSTPONED):
            return
        if is_finished is not None or recipe.kind == Does.UNKNOWN:
            users = [each.source for each, done in self._is_finished.items() if not done]
            place = users[-1] if users else recipe.source
            raise StaysScalar("each trip needs a result of the one before", place)
        self._is_finished[recipe] = False
        for each in recipe.operands:
            self.visit(each)
        for each in recipe.operands if recipe.kind == Does.NESTED else []:
            self.visit_carry(each)
        if recipe.kind == Does.DIVIDE and self.is_speculative:
            raise StaysScalar("an exit depends on a division that may trap", recipe.source)
        if access is not None:
            self._place(access)
        self._is_finished[recipe] = True
        self.plan.order[recipe.loop].append(recipe)

    def _place(self, access: LoopAccess) -> None:
        access.is_speculative = self.is_speculative and access.form != AccessForm.SCALAR
        if access.is_speculative:
            if access.form != AccessForm.ADJACENT or is_sanitized(self.plan.loop.function):
                reason = "an exit depends on a load that cannot be made ahead of it"
                raise StaysScalar(reason, access.instruction)
        segment = access.segment
        members = [access] if segment is None else segment.members
        if segment is not None and access.is_store:
            if access is not segment.leader:
                return
            for each in members[:-1]:
                self.visit(each.recipe)
        if not access.rank:
            self._ranks += 1
            for each in members:
                each.rank = self._ranks
