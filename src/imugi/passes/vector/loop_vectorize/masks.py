"""If-conversion: which lanes reach each block of a loop, and take each edge.

All blocks run, one after another. A block's mask is the `or` of its edges' masks, and an edge's is
its source's and the condition. Where the arms of an `if` meet again, that is the mask from before
the `if`, which is seen from the shape of the graph and not worked out.

An edge that leaves the loop takes no lanes from the one that stays: the vector trip is cut short
before the first lane that leaves, so the later lanes no longer count.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import final

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.ir.block import Block
from imugi.ir.opcodes import Op, Pred
from imugi.ir.value import Value
from imugi.passes.vector.loop_vectorize.plan import StaysScalar, VectorPlan
from imugi.passes.vector.loop_vectorize.recipes import LaneRecipe, conjuncts_of


@final
class Masks:
    """Ask for blocks in reverse postorder. `recipe_of` gives a value as a block sees it."""

    def __init__(self, plan: VectorPlan, recipe_of: Callable[[Value, Block], LaneRecipe]) -> None:
        self._plan = plan
        self._recipe_of = recipe_of
        self._tree = DominatorTree.of(plan.loop.function)
        self._blocks: dict[Block, LaneRecipe] = {plan.loop.header: plan.recipes.true}
        for inner in plan.loop.nest[1:]:
            self._assume_reached(inner.header)
        # For each block, those that a whole trip is sure to pass after it.
        self._ahead: dict[Block, set[Block]] = {}
        for block in reversed(plan.loop.blocks):
            onward = [self._ahead[each] for each in self._successors(block)]
            self._ahead[block] = {block}.union(onward[0].intersection(*onward) if onward else [])

    def of_block(self, block: Block) -> LaneRecipe:
        found = self._blocks.get(block)
        if found is None:
            above = self._tree.immediate_dominator(block)
            assert above is not None
            if block in self._ahead[above]:
                found = self._blocks[above]
            else:
                found = self._plan.recipes.false
                for source in dict.fromkeys(block.preds):
                    if not self._tree.dominates(block, source):
                        found = self._plan.recipes.either(found, self.of_edge(source, block))
            self._blocks[block] = found
        return found

    def of_edge(self, source: Block, target: Block) -> LaneRecipe:
        recipes = self._plan.recipes
        if self._blocks[source].is_false:
            return recipes.false
        onward = self._successors(source)
        if self._plan.loop.contains(target) and (target not in onward or len(set(onward)) == 1):
            return self._blocks[source] if target in onward else recipes.false
        return recipes.both(self._blocks[source], self._condition(source, target))

    def beyond(self, mask: LaneRecipe, block: Block) -> LaneRecipe:
        """The part of a mask that tells apart the lanes that reach the block."""
        known = conjuncts_of(self._blocks[block])
        return self._plan.recipes.all_of([each for each in conjuncts_of(mask) if each not in known])

    def _condition(self, source: Block, target: Block) -> LaneRecipe:
        recipes = self._plan.recipes
        branch = source.terminator
        if not branch.operands:
            return recipes.true
        value = self._recipe_of(branch.operands[0], source)
        if branch.opcode == Op.BR:
            return value if branch.blocks[0] is target else recipes.negation(value)
        is_default = branch.blocks[0] is target
        found = recipes.false
        for key, block in zip(branch.operands[1:], branch.blocks[1:]):
            if (block is target) != is_default:
                found = recipes.either(found, recipes.compare(Pred.EQ, value, recipes.given(key)))
        return recipes.negation(found) if is_default else found

    def _successors(self, block: Block) -> list[Block]:
        """Those that the same trip can go on to."""
        branch = block.terminator
        targets = block.succs
        if branch.opcode == Op.BR and branch.operands:
            assumed = self._plan.conditions.get(branch.operands[0])
            targets = targets if assumed is None else [targets[0 if assumed else 1]]
        inside = [each for each in targets if self._plan.loop.contains(each)]
        return [each for each in inside if not self._tree.dominates(each, block)]

    def _assume_reached(self, header: Block) -> None:
        """All lanes must run an inner loop. The test that guards it is made before the nest."""
        loop = self._plan.loop
        block = header
        while block is not loop.header:
            above = self._tree.immediate_dominator(block)
            assert above is not None
            branch = above.terminator
            is_guard = branch.opcode == Op.BR and self._tree.sole_entry(block) is above
            if is_guard and branch.operands and loop.is_invariant(branch.operands[0]):
                holds = branch.blocks[0] is block
                if self._plan.conditions.setdefault(branch.operands[0], holds) != holds:
                    raise StaysScalar("its inner loops exclude each other")
            block = above
