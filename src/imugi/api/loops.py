"""Loops."""

from __future__ import annotations

from collections.abc import Iterator

from imugi.analysis.loops import forest
from imugi.api import core
from imugi.api.analysis import Analysis, BlockAnalysis
from imugi.api.blocks import Block
from imugi.api.functions import Function
from imugi.api.handles import Snapshot, unwrap, wrap
from imugi.api.instructions import Instruction
from imugi.api.metadata import Metadata, wrap_node
from imugi.api.values import Value


class Loop:
    """A natural loop. `LoopInfo` finds them."""

    __slots__ = ("_info", "_ir")

    def __init__(self, info: LoopInfo, loop: forest.Loop) -> None:
        self._info = info
        self._ir = loop

    @property
    def function(self) -> Function:
        """The function that holds it."""
        return self._info.function

    @property
    def header(self) -> Block:
        """The block at which each trip starts. It dominates all the others."""
        return wrap(self._ir.header)

    @property
    def blocks(self) -> list[Block]:
        """Its blocks and those of its inner loops, in reverse postorder, so the header is first."""
        return Snapshot(map(wrap, self._ir.blocks))

    @property
    def instructions(self) -> list[Instruction]:
        """The instructions of its `blocks`."""
        return Snapshot(map(wrap, self._ir.instructions))

    @property
    def preheader(self) -> Block | None:
        """The one block that enters it, if that leads nowhere else. `loop-simplify` makes one."""
        found = self._ir.preheader
        return found and wrap(found)

    @property
    def latches(self) -> list[Block]:
        """Its blocks that branch to the header. `loop-simplify` leaves one."""
        return Snapshot(map(wrap, self._ir.latches))

    @property
    def exiting_blocks(self) -> list[Block]:
        """Its blocks that may branch out of it."""
        return Snapshot(map(wrap, self._ir.exiting_blocks))

    @property
    def exits(self) -> list[Block]:
        """The blocks outside that it branches to, each once."""
        return Snapshot(map(wrap, self._ir.exits))

    @property
    def depth(self) -> int:
        """1 for an outermost loop, and one more for each loop around it."""
        return self._ir.depth

    @property
    def parent(self) -> Loop | None:
        """The loop just around it."""
        found = self._ir.parent
        return found and self._info._loops[found]

    @property
    def children(self) -> list[Loop]:
        """The loops just inside it."""
        return Snapshot([self._info._loops[each] for each in self._ir.children])

    def contains(self, block: Block) -> bool:
        """Whether the block is among its `blocks`."""
        return self._ir.contains(self._info._block(block, True))

    def is_invariant(self, value: Value) -> bool:
        """Whether the value is defined outside it."""
        return self._ir.is_invariant(unwrap(value, core.Value))

    def hint(self, name: str) -> Metadata | None:
        """What a `#pragma` asked for by this name, such as `llvm.loop.unroll.count`."""
        node = self._ir.hint(name)
        return node and wrap_node(node)

    def __repr__(self) -> str:
        return repr(self._ir)


class LoopInfo(BlockAnalysis):
    """The loops of a function. Iterating gives the outermost. A cycle with two entries is none."""

    cfg_only = True

    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self._forest = forest.LoopInfo.of(function._ir)
        self._loops = {each: Loop(self, each) for each in self._forest.innermost_first}

    @property
    def top_level(self) -> list[Loop]:
        """The outermost loops, in the order of the text."""
        return Snapshot([self._loops[each] for each in self._forest.top_level])

    @property
    def innermost_first(self) -> list[Loop]:
        """Every loop, each after those inside it."""
        return Snapshot(self._loops.values())

    def loop_of(self, block: Block) -> Loop | None:
        """The innermost loop that holds the block."""
        found = self._forest.loop_of(self._block(block, True))
        return found and self._loops[found]

    def __iter__(self) -> Iterator[Loop]:
        return iter(self.top_level)

    def __len__(self) -> int:
        return len(self._forest.top_level)


class LoopAnalysis(Analysis):
    """One that is asked about loops, which may have been found before the last edit."""

    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self._forest = forest.LoopInfo.of(function._ir)

    def _loop(self, loop: Loop) -> forest.Loop:
        """An old loop lacks the blocks added since, whose values would then seem invariant."""
        own, function = unwrap(loop, forest.Loop), self.function._ir
        if loop.function is not self.function:
            raise ValueError(f"the loop is in @{loop.function.name}, not in @{function.name}")
        if own.info is self._forest:
            return own
        found = forest.LoopInfo.of(function).loop_of(own.header)
        if found is None or found.header is not own.header:
            raise ValueError("that loop is gone: ask LoopInfo.of again")
        return found

    def _handles(self, loops: list[forest.Loop], nest: Loop) -> list[Loop]:
        """Those that the user got along with `nest`, as far as they go."""
        held = {each._ir.header: each for each in nest._info._loops.values()}
        if not all(each.header in held for each in loops):
            held = {e._ir.header: e for e in LoopInfo.of(self.function).innermost_first} | held
        return [held[each.header] for each in loops]
