"""Finds the blocks that must run inside the frame, so that an early return saves nothing.

They are those that need the frame, and all that follows them: once made, a frame stays until the
return. A block is entered either always with the frame or always without, so a join that is
entered with it draws in its other predecessors. A short return block is duplicated instead.
"""

from __future__ import annotations

from typing import Final, final

from imugi.machine.code import RETURN, MachineBlock, MachineFunction

_SHORT: Final = 6
_MOST_PROLOGUES: Final = 3
_MOST_FREQUENCY: Final = 0.9  # Above this, too few calls would go without a frame.


@final
class FrameRegion:
    def __init__(
        self, function: MachineFunction, needy: list[MachineBlock], may_shrink: bool
    ) -> None:
        self.function = function
        self.blocks = dict.fromkeys(needy)
        self._entered: dict[MachineBlock, None] = {}  # Those that control enters with the frame.
        pending = needy.copy()
        while pending and may_shrink:
            for successor in pending.pop().succs:
                if successor in self._entered or (
                    successor not in self.blocks and _is_short_return(successor)
                ):
                    continue
                self._entered[successor] = None
                for each in [successor, *successor.preds]:
                    if each not in self.blocks:
                        self.blocks[each] = None
                        pending.append(each)
        self.starts = [each for each in self.blocks if each not in self._entered]
        self.frequency = sum([each.frequency for each in self.starts], 0.0)
        most = 1 if function.source.has_attribute("optsize") else _MOST_PROLOGUES
        is_worthwhile = (
            may_shrink and len(self.starts) <= most and self.frequency <= _MOST_FREQUENCY
        )
        self.is_shrunk = bool(needy) and is_worthwhile
        if needy and not is_worthwhile:
            self.blocks = dict.fromkeys(function.blocks)
            self.starts = [function.blocks[0]]
        if not self.is_shrunk:
            self.frequency = 1.0

    def separate_returns(self) -> None:
        """After allocation: gives the frame its own copy of each return block that it shares."""
        function = self.function
        for block in function.blocks.copy():
            inside = [each for each in block.preds if each in self.blocks]
            if block in self.blocks or not inside:
                continue
            own = block
            if len(inside) < len(block.preds):
                own = function.new_block(sum([each.frequency for each in inside], 0.0), None)
                own.instructions = [each.copy() for each in block.instructions]
                own.preds = inside
                block.preds = [each for each in block.preds if each not in self.blocks]
                block.frequency = sum([each.frequency for each in block.preds], 0.0)
                for source in inside:
                    source.succs = [own]
                function.blocks.append(own)
            self.blocks[own] = None


def _is_short_return(block: MachineBlock) -> bool:
    instructions = block.instructions
    if (
        instructions[-1].declaration is not RETURN
        or len(instructions) > _SHORT
        or block.address_label
    ):
        return False
    return all(each.assembly is None and not each.text for each in instructions)
