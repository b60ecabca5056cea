"""The way from a phi of the loop to its next value."""

from __future__ import annotations

from typing import final

from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.passes.vector.loop_vectorize.plan import StaysScalar, VectorPlan
from imugi.passes.vector.loop_vectorize.recipes import LaneRecipe, conjuncts_of
from imugi.transform.loop_form import preheader_of


@final
class PhiChain:
    def __init__(self, plan: VectorPlan, phi: Instruction, next: LaneRecipe) -> None:
        self.recipes = plan.recipes
        self.phi = phi
        self.own = plan.values[phi]
        self.next = next
        self.start = plan.recipes.given(phi.incoming(preheader_of(plan.loop)))
        self.dependents: set[LaneRecipe] = set()
        self.is_understood = False
        self.dependents.add(self.own)
        self._visit(next, {self.own})
        self.conditions, self.assigned = self._update()

    def refusal(self) -> StaysScalar:
        return StaysScalar("each trip needs a result of the one before", self.next.source)

    def _visit(self, recipe: LaneRecipe, seen: set[LaneRecipe]) -> bool:
        if recipe not in seen:
            seen.add(recipe)
            if any([self._visit(each, seen) for each in recipe.operands]):
                self.dependents.add(recipe)
        return recipe in self.dependents

    def _update(self) -> tuple[list[LaneRecipe], LaneRecipe]:
        """The conditions under which it is assigned, and what."""
        conditions: list[LaneRecipe] = []
        value = self.next
        while value.kind == Op.SELECT and self.own in value.operands[1:]:
            test, yes, no = value.operands
            conditions += conjuncts_of(test if no is self.own else self.recipes.negation(test))
            value = yes if no is self.own else no
        return conditions, value
