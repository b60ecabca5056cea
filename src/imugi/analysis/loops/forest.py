"""Natural loops, as LLVM finds them.

An edge to a block that dominates its source is a back edge, and its target a header. The loop is
all that reaches a back edge without passing the header. Headers are taken innermost first, and
the backward walk jumps from any block of a loop already found to the header of its outermost
known loop, so each block is walked once. A cycle with several entries is no loop.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import ClassVar, final

from imugi.analysis.cache import Analysis
from imugi.analysis.cfg.dominators import DominatorTree
from imugi.ir.block import Block
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MDNode, MDString
from imugi.ir.opcodes import Op
from imugi.ir.value import Value


@final
class Loop:
    """One loop. Its `header` dominates all of it; an outermost loop has `depth` 1."""

    def __init__(self, info: LoopInfo, header: Block) -> None:
        self.info = info
        self.header = header
        self.parent: Loop | None = None
        self.children: list[Loop] = []  # In program order.
        self.depth = 1
        self.own_blocks: list[Block] = []  # Those in no child.
        self._blocks: list[Block] | None = None
        # It encloses the loops whose `index` lies in [index, _end).
        self.index = 0
        self._end = 1
        self._outermost = self

    @property
    def function(self) -> Function:
        return self.header.function

    @property
    def nest(self) -> list[Loop]:
        """This loop and all those in it, outermost first."""
        return self.info.outermost_first[self.index : self._end]

    @property
    def blocks(self) -> list[Block]:
        """Inner loops' blocks too, in reverse postorder, so the header is first. Read only."""
        blocks = self._blocks
        if blocks is None:
            found: list[Block] = []
            for loop in self.nest:
                found.extend(loop.own_blocks)
            is_in_order = not self.children and not self.info.has_new_blocks
            blocks = self._blocks = found if is_in_order else self.info.in_order(found)
        return blocks

    @property
    def instructions(self) -> list[Instruction]:
        """A snapshot, block by block."""
        found: list[Instruction] = []
        for block in self.blocks:
            found.extend(block.instructions)
        return found

    def contains(self, block: Block) -> bool:
        return self.encloses(self.info.loop_of(block))

    def encloses(self, other: Loop | None) -> bool:
        """Is `other` this loop, or nested in it?"""
        return other is not None and self.index <= other.index < self._end

    def is_invariant(self, value: Value) -> bool:
        """Is it defined outside the loop?"""
        return not isinstance(value, Instruction) or not self.contains(value.block)

    @property
    def latches(self) -> list[Block]:
        """The blocks of the loop that branch to its header."""
        return list({block: None for block in self.header.preds if self.contains(block)})

    @property
    def latch(self) -> Block | None:
        """The source of the back edge, if there is only one such edge."""
        return self._sole_predecessor(True)

    @property
    def preheader(self) -> Block | None:
        """The one block that enters the loop, if it does nothing but jump to the header."""
        block = self._sole_predecessor(False)
        if block is None or len(block.succs) != 1 or block.terminator.opcode != Op.BR:
            return None
        return block

    @property
    def exiting_blocks(self) -> list[Block]:
        """The blocks of the loop that may branch out of it."""
        return [block for block in self.blocks if self.is_exiting(block)]

    def is_exiting(self, block: Block) -> bool:
        for successor in block.succs:
            if not self.contains(successor):
                return True
        return False

    @property
    def exits(self) -> list[Block]:
        """The blocks outside the loop that it branches to, each once."""
        found: dict[Block, None] = {}
        for block in self.blocks:
            for successor in block.succs:
                if not self.contains(successor):
                    found[successor] = None
        return list(found)

    def hint(self, name: str) -> MDNode | None:
        """The entry of this name, such as "llvm.loop.unroll.disable", in its `!llvm.loop`."""
        for latch in self.latches:
            node = latch.terminator.get_metadata("llvm.loop")
            for entry in [] if node is None else node.operands:
                if isinstance(entry, MDNode) and entry.operands:
                    key = entry.operands[0]
                    if isinstance(key, MDString) and key.text == name:
                        return entry
        return None

    def _sole_predecessor(self, inside: bool) -> Block | None:
        found: Block | None = None
        for block in self.header.preds:
            if self.contains(block) == inside:
                if found is not None:
                    return None
                found = block
        return found

    def _root(self) -> Loop:
        """The outermost loop yet known to hold this one."""
        loop = self
        while loop._outermost is not loop:
            loop._outermost = loop._outermost._outermost
            loop = loop._outermost
        return loop

    def __repr__(self) -> str:
        return f"<loop at {self.header.name or self.header.id}, depth {self.depth}>"


@final
class LoopInfo(Analysis):
    """The loops of a function. Iterating gives the outermost ones, in program order."""

    cfg_only: ClassVar[bool] = True

    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self.top_level: list[Loop] = []
        self.outermost_first: list[Loop] = []  # Every loop, each followed by those in it.
        self._loops: list[Loop | None] = [None] * function.block_limit
        self._ranks = [0] * function.block_limit
        self.has_new_blocks = False
        tree = DominatorTree.of(function)
        order = tree.reverse_postorder
        any_loop = False
        for rank in range(len(order) - 1, -1, -1):
            header = order[rank]
            self._ranks[header.id] = rank
            for source in header.preds:
                if tree.is_reachable(source) and tree.dominates(header, source):
                    self._discover(header, tree)
                    any_loop = True
                    break
        if any_loop:
            self._arrange(order)

    def __iter__(self) -> Iterator[Loop]:
        return iter(self.top_level)

    def __len__(self) -> int:
        return len(self.top_level)

    @property
    def innermost_first(self) -> list[Loop]:
        """Every loop, each after those in it, and otherwise in program order."""
        found: list[Loop] = []
        stack = self.top_level.copy()
        while stack:
            found.append(stack.pop())
            stack.extend(found[-1].children)
        found.reverse()
        return found

    def loop_of(self, block: Block) -> Loop | None:
        """The innermost loop that holds the block."""
        return self._loops[block.id] if block.id < len(self._loops) else None

    def depth_of(self, block: Block) -> int:
        """The number of loops that hold the block."""
        loop = self.loop_of(block)
        return 0 if loop is None else loop.depth

    def is_header(self, block: Block) -> bool:
        loop = self.loop_of(block)
        return loop is not None and loop.header is block

    def in_order(self, blocks: list[Block]) -> list[Block]:
        """The blocks in reverse postorder, with any that `add_block` told of last."""
        by_rank = {self._ranks[block.id]: block for block in blocks}
        return [by_rank[rank] for rank in sorted(by_rank)]

    def add_block(self, block: Block, loop: Loop | None) -> None:
        """Records a new block, so that a pass can go on asking what each loop holds."""
        self.has_new_blocks = True
        while len(self._loops) <= block.id:
            self._ranks.append(len(self._loops))
            self._loops.append(None)
        self._loops[block.id] = loop
        if loop is not None:
            loop.own_blocks.append(block)
        while loop is not None:
            if loop._blocks is not None:
                loop._blocks.append(block)
            loop = loop.parent

    def _discover(self, header: Block, tree: DominatorTree) -> None:
        loop = Loop(self, header)
        self._loops[header.id] = loop
        work = [block for block in header.preds if tree.dominates(header, block)]
        while work:
            block = work.pop()
            inner = self._loops[block.id]
            if inner is None:
                if tree.is_reachable(block):
                    self._loops[block.id] = loop
                    work.extend(block.preds)
                continue
            inner = inner._root()
            if inner is not loop:
                inner.parent = loop
                inner._outermost = loop
                loop._end += inner._end
                work.extend(inner.header.preds)

    def _arrange(self, order: list[Block]) -> None:
        """Fills in the tree. Until now, each loop's `_end` has counted the loops that it holds."""
        for block in order:
            loop = self._loops[block.id]
            if loop is not None:
                loop.own_blocks.append(block)
        for block in self.function.blocks:
            loop = self._loops[block.id]
            if loop is not None and loop.header is block:
                (self.top_level if loop.parent is None else loop.parent.children).append(loop)
        stack = self.top_level[::-1]
        while stack:
            each = stack.pop()
            each.index = len(self.outermost_first)
            each._end += each.index
            each.depth = 1 if each.parent is None else each.parent.depth + 1
            self.outermost_first.append(each)
            stack.extend(each.children[::-1])
