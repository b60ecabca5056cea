"""Lets the SSA updater leap over blocks that cannot change its variable.

Only the iterated dominance frontier of the definitions can need phis. Any other block starts with
the value that the nearest definition or frontier block above it in the dominator tree ends with.
"""

from bisect import bisect_left
from typing import final

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.cfg.frontiers import DominanceFrontier
from imugi.ir.block import Block
from imugi.ir.function import Function


@final
class Shortcuts:
    def __init__(self, function: Function, definitions: list[Block]) -> None:
        self._tree = tree = DominatorTree.of(function)
        self._joins: set[Block] = set()
        frontiers = DominanceFrontier.of(function)
        work = [block for block in definitions if tree.is_reachable(block)]
        by_start: dict[int, Block] = {}
        while work:
            block = work.pop()
            by_start[tree.interval(block)[0]] = block
            for join in frontiers.of_block(block):
                if join not in self._joins:
                    self._joins.add(join)
                    work.append(join)
        # The blocks that matter, in preorder, and for each the nearest of them above it.
        self._starts = sorted(by_start)
        self._blocks = [by_start[start] for start in self._starts]
        self._parents: list[int] = []
        for index, block in enumerate(self._blocks):
            self._parents.append(self._climb(index - 1, block))

    def inputs(self, block: Block) -> list[Block]:
        """The blocks whose final values `block` may start with."""
        if block in self._joins:
            return block.preds
        index = self._climb(bisect_left(self._starts, self._tree.interval(block)[0]) - 1, block)
        return [] if index < 0 else [self._blocks[index]]

    def _climb(self, index: int, block: Block) -> int:
        while index >= 0 and not self._tree.dominates(self._blocks[index], block):
            index = self._parents[index]
        return index
