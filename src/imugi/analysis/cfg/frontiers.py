"""Dominance frontiers, by walking up the tree from the predecessors of each join."""

from __future__ import annotations

from typing import ClassVar, final

from imugi.analysis.cache import Analysis
from imugi.analysis.cfg.dominators import DominatorTree
from imugi.ir.block import Block
from imugi.ir.function import Function


@final
class DominanceFrontier(Analysis):
    cfg_only: ClassVar[bool] = True

    def __init__(self, function: Function) -> None:
        super().__init__(function)
        tree = DominatorTree.of(function)
        self._frontiers: dict[Block, list[Block]] = {block: [] for block in function.blocks}
        for join in function.blocks:
            for source in join.preds:
                if tree.is_reachable(source):
                    self._climb(source, join, tree)

    def of_block(self, block: Block) -> list[Block]:
        """The blocks that it does not strictly dominate, though it dominates a predecessor."""
        return self._frontiers[block].copy()

    def iterated(self, blocks: list[Block]) -> list[Block]:
        """Where a variable that is assigned in these blocks needs a phi, in text order."""
        found: set[Block] = set()
        work = blocks.copy()
        while work:
            for join in self._frontiers[work.pop()]:
                if join not in found:
                    found.add(join)
                    work.append(join)
        return [block for block in self.function.blocks if block in found]

    def _climb(self, source: Block, join: Block, tree: DominatorTree) -> None:
        top = tree.immediate_dominator(join)
        block: Block | None = source
        while block is not None and block is not top:
            frontier = self._frontiers[block]
            if frontier and frontier[-1] is join:
                return  # An earlier predecessor has come this way.
            frontier.append(join)
            block = tree.immediate_dominator(block)
