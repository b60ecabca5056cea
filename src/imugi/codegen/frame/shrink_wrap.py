"""Finds the blocks that must run inside the frame, so that an early return saves nothing.

A prologue at the entry makes every call pay for the saves that only some paths need.
Shrink-wrapping moves it down to where it is first needed:

    int get(Cache *c) {             A: if (c->ready) goto C
        if (!c->ready) fill(c);     B: call fill
        return c->value;            C: load and return
    }

Only B needs a frame, since it calls. The region is the needy blocks and all that follows them: once
made, a frame stays until the return. That would draw in C. But a block must be entered either
always with the frame or always without, since its code and its unwind rules depend on that. So C
would draw in its other predecessor, A, and nothing would be gained. A short block that returns is
therefore duplicated instead. B gets the prologue and its own copy of C, with the epilogue, and the
path from A to C touches no stack.

LLVM looks for one block that dominates the needy ones and one that post-dominates them. Closing the
set under these two rules is simpler, allows several prologues, and never puts one in a loop: a
needy block there draws in the header, and so the block before the loop.

The prologue goes back to the entry if nearly every call would run it anyway, or if there would be
too many copies. The allocator asks for the same region beforehand, and keeps callee-saved registers
out of the blocks outside it.
"""

from __future__ import annotations

from typing import Final, final

from imugi.mir.code import RETURN, MachineBlock
from imugi.mir.function import MachineFunction

_SHORT: Final = 6
_MOST_PROLOGUES: Final = 3
NEARLY_ALWAYS: Final = 0.9  # Above this, too few calls would go without a frame.


@final
class FrameRegion:
    def __init__(
        self, function: MachineFunction, needy: list[MachineBlock], may_shrink: bool
    ) -> None:
        self.function = function
        entry = function.blocks[0]
        is_inside = self._is_inside = [False] * function.block_limit
        inside = needy.copy()
        for block in needy:
            is_inside[block.id] = True
        is_entered = [False] * function.block_limit  # By control that has the frame.
        pending = needy[::-1]
        while pending and may_shrink and not is_inside[entry.id]:
            for successor in pending.pop().succs:
                if is_entered[successor.id] or (
                    not is_inside[successor.id] and _is_short_return(successor)
                ):
                    continue
                is_entered[successor.id] = True
                self._draw_in(successor, inside, pending)
                for each in successor.preds:
                    self._draw_in(each, inside, pending)
        self.starts = [entry]
        if may_shrink and not is_inside[entry.id] or not needy:
            self.starts = [each for each in inside if not is_entered[each.id]]
        frequency = sum([each.frequency for each in self.starts], 0.0)
        most = 1 if function.source.has_attribute("optsize") else _MOST_PROLOGUES
        self._is_whole = len(self.starts) > most or frequency > NEARLY_ALWAYS
        if self._is_whole:
            self.starts = [entry]
        self.is_shrunk = bool(needy) and not self._is_whole
        self.frequency = frequency if self.is_shrunk else 1.0

    def _draw_in(
        self, block: MachineBlock, inside: list[MachineBlock], pending: list[MachineBlock]
    ) -> None:
        if not self._is_inside[block.id]:
            self._is_inside[block.id] = True
            inside.append(block)
            pending.append(block)

    def contains(self, block: MachineBlock) -> bool:
        return self._is_whole or self._is_inside[block.id]

    def outside(self) -> list[MachineBlock]:
        if self._is_whole:
            return []
        return [each for each in self.function.blocks if not self._is_inside[each.id]]

    def separate_returns(self) -> None:
        """After allocation: gives the frame its own copy of each return block that it shares."""
        function = self.function
        is_inside = self._is_inside
        for block in self.outside() if self.is_shrunk else []:
            inside = [each for each in block.preds if is_inside[each.id]]
            if not inside:
                continue
            own = block
            if len(inside) < len(block.preds):
                own = function.new_block(sum([each.frequency for each in inside], 0.0), None)
                own.instructions = [each.copy() for each in block.instructions]
                own.preds = inside
                block.preds = [each for each in block.preds if not is_inside[each.id]]
                block.frequency = sum([each.frequency for each in block.preds], 0.0)
                for source in inside:
                    source.succs = [own]
                function.blocks.append(own)
                is_inside.append(False)
            is_inside[own.id] = True


def _is_short_return(block: MachineBlock) -> bool:
    instructions = block.instructions
    if (
        instructions[-1].declaration is not RETURN
        or len(instructions) > _SHORT
        or block.address_label
    ):
        return False
    for each in instructions:
        is_relocated = each.symbol is not None and bool(each.symbol.relocation)
        if each.assembly is not None or each.is_marker or is_relocated:
            return False
    return True
