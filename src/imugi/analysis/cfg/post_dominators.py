"""The post-dominator tree: dominators of the reversed graph, from one imagined exit.

That exit follows every block without successors. So that endless loops are in the tree too, it
also follows the last block of each cycle that nothing leaves.
"""

from __future__ import annotations

from typing import ClassVar, final

from imugi.analysis.cache import Analysis
from imugi.ir.block import Block
from imugi.ir.function import Function
from imugi.support.components import strongly_connected_components
from imugi.support.dominance import Dominance, Edges


@final
class PostDominatorTree(Analysis):
    """`exits` are the blocks at which paths end. None stands for the imagined exit after them."""

    cfg_only: ClassVar[bool] = True

    def __init__(self, function: Function) -> None:
        super().__init__(function)
        blocks = self._blocks = function.blocks
        nodes = self._nodes = {block: node for node, block in enumerate(blocks)}
        ends = _ends([[nodes[each] for each in block.succs] for block in blocks])
        self.exits = [blocks[node] for node in ends]
        backwards = Edges(len(blocks) + 1)
        for node, block in enumerate(blocks):
            for source in block.preds:
                backwards.add(node, nodes[source])
        for node in ends:
            backwards.add(len(blocks), node)
        self._tree = Dominance(backwards, len(blocks))
        self._children: list[list[Block]] = [[] for _ in range(len(blocks) + 1)]
        for node, block in enumerate(blocks):
            self._children[self._tree.vertices[node].parent].append(block)

    def post_dominates(self, later: Block, earlier: Block) -> bool:
        """Does every path from `earlier` to an exit pass `later`?"""
        return self._tree.dominates(self._nodes[later], self._nodes[earlier])

    def immediate_post_dominator(self, block: Block) -> Block | None:
        parent = self._tree.vertices[self._nodes[block]].parent
        return self._blocks[parent] if parent < len(self._blocks) else None

    def children(self, block: Block | None) -> list[Block]:
        return self._children[len(self._blocks) if block is None else self._nodes[block]]


def _ends(successors: list[list[int]]) -> list[int]:
    ends: list[int] = []
    for members in strongly_connected_components(successors):
        inside = set(members)
        if all(target in inside for member in members for target in successors[member]):
            ends.append(max(members))
    return sorted(ends)
