"""Spares the SSA updater the walk from a distant use to definitions that lie close together.

If every path from the definitions to the rest of the function passes one block, the neck, then any
use beyond it reads the value that enters the neck. A short search forwards looks for that block.
Unlike `ssa_shortcuts` it needs no dominators, so it suits a pass that has just edited the CFG.
"""

from __future__ import annotations

from typing import Final, final

from imugi.ir.block import Block

_MAX_STEPS: Final = 24
_MAX_WIDTH: Final = 16  # Of the paths that are open at once.


@final
class Funnel:
    """`blocks` hold all the definitions, one of which is on every path to a use."""

    def __init__(self, blocks: list[Block]) -> None:
        self._inside = set(blocks)
        self._open: list[Block] = []
        for block in blocks:
            self._open_successors(block)
        for _ in range(_MAX_STEPS):
            if not 1 < len(self._open) <= _MAX_WIDTH:
                break
            block = self._next()
            self._open.remove(block)
            self._inside.add(block)
            self._open_successors(block)

    def neck_before(self, block: Block) -> Block | None:
        """The neck, if there is one and `block` is that or lies beyond it."""
        return self._open[0] if len(self._open) == 1 and block not in self._inside else None

    def _open_successors(self, block: Block) -> None:
        if len(self._open) > _MAX_WIDTH:
            return
        for successor in block.succs:
            if successor not in self._inside and successor not in self._open:
                self._open.append(successor)
                if len(self._open) > _MAX_WIDTH:
                    return

    def _next(self) -> Block:
        """An open block that the others are unlikely to lead to."""
        for block in self._open:
            if not block.succs:
                return block
            if len(block.preds) <= _MAX_WIDTH and self._inside.issuperset(block.preds):
                return block
        return self._open[0]
