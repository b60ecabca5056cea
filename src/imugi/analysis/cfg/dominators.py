"""The dominator tree, with dominance by edges and by values."""

from __future__ import annotations

from typing import ClassVar, final

from imugi.analysis.cache import Analysis
from imugi.ir.block import Block
from imugi.ir.block_graph import dominance_of
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.value import Value


@final
class DominatorTree(Analysis):
    """As in LLVM, everything dominates an unreachable block, and it dominates nothing reachable."""

    cfg_only: ClassVar[bool] = True

    def __init__(self, function: Function) -> None:
        super().__init__(function)
        entry = function.entry
        self._blocks = [entry] * function.block_limit
        for block in function.blocks:
            self._blocks[block.id] = block
        self._tree = dominance_of(function)
        self.reverse_postorder = [self._blocks[each.node] for each in self._tree.reverse_postorder]
        self._children: list[list[Block]] | None = None
        self._positions: list[int] | None = None
        self._sole_entries: dict[Block, Block | None] = {}

    @property
    def preorder(self) -> list[Block]:
        """The reachable blocks, each followed by those that it dominates."""
        order = self.reverse_postorder.copy()
        for vertex in self._tree.reverse_postorder:
            order[vertex.enter] = self._blocks[vertex.node]
        return order

    def is_reachable(self, block: Block) -> bool:
        """False too for a block made since."""
        return block.id < len(self._blocks) and self._tree.vertices[block.id].enter >= 0

    def immediate_dominator(self, block: Block) -> Block | None:
        parent = self._tree.vertices[block.id].parent
        return None if parent < 0 else self._blocks[parent]

    def children(self, block: Block) -> list[Block]:
        children = self._children
        if children is None:
            children = self._children = [[] for _ in self._blocks]
            for each in self.reverse_postorder[1:]:
                children[self._tree.vertices[each.id].parent].append(each)
        return children[block.id]

    def depth(self, block: Block) -> int:
        return self._tree.vertices[block.id].depth

    def position(self, block: Block) -> int:
        """In `reverse_postorder`; -1 if it is not reachable."""
        positions = self._positions
        if positions is None:
            positions = self._positions = [-1] * len(self._blocks)
            for index, each in enumerate(self.reverse_postorder):
                positions[each.id] = index
        return positions[block.id]

    def interval(self, block: Block) -> tuple[int, int]:
        """The positions in `preorder` of the block and of the first that it does not dominate."""
        vertex = self._tree.vertices[block.id]
        return vertex.enter, vertex.leave

    def dominates(self, upper: Block, lower: Block) -> bool:
        vertices = self._tree.vertices
        position = vertices[lower.id].enter
        return position < 0 or vertices[upper.id].holds(position)

    def dominates_reachable(self, upper: Block, lower: Block) -> bool:
        """As `dominates`, but false unless `lower` is reachable."""
        vertices = self._tree.vertices
        position = vertices[lower.id].enter if lower.id < len(vertices) else -1
        return position >= 0 and vertices[upper.id].holds(position)

    def common_dominator(self, first: Block, second: Block) -> Block:
        """Both must be reachable."""
        return self._blocks[self._tree.common_ancestor(first.id, second.id)]

    def sole_entry(self, block: Block) -> Block | None:
        """The source of the one edge by which control first enters `block`, if there is one."""
        preds = block.preds
        if len(preds) == 1:
            return preds[0]
        if block not in self._sole_entries:
            entries = [each for each in preds if not self.dominates(block, each)]
            self._sole_entries[block] = entries[0] if len(entries) == 1 else None
        return self._sole_entries[block]

    def edge_dominates(self, source: Block, target: Block, block: Block) -> bool:
        """Does every path to `block` take this edge? Never so for one of two parallel edges."""
        return self.dominates(target, block) and self.sole_entry(target) is source

    def value_dominates(self, value: Value, place: Instruction) -> bool:
        """Is `value` available just before `place`? A phi reads at the end of a predecessor."""
        if not isinstance(value, Instruction):
            return True
        home = value.block
        block = place.block
        if not self.is_reachable(block):
            return True
        if value.opcode == Op.INVOKE:
            return self.edge_dominates(home, value.blocks[0], block)
        if home is block:
            return value.comes_before(place)
        return self.dominates(home, block)
