"""Copies a loop, mends SSA behind its exits, and tidies the copies."""

from __future__ import annotations

from imugi.analysis.fold.simplify import simplify_instruction
from imugi.analysis.loops.bodies import (
    uses_beyond,
)
from imugi.analysis.loops.forest import Loop
from imugi.ir.block import Block
from imugi.ir.value import Value
from imugi.transform.cfg import (
    fold_single_entry_phis,
    fold_terminator,
)
from imugi.transform.clone import Cloner, can_duplicate
from imugi.transform.dead_code import erase_if_dead
from imugi.transform.debug_variables import confine_records
from imugi.transform.ssa_funnel import Funnel
from imugi.transform.ssa_updater import SSAUpdater


def can_copy(blocks: list[Block]) -> bool:
    for block in blocks:
        if block.address is not None:
            return False
        instruction = block.first
        while instruction is not None:
            if not can_duplicate(instruction):
                return False
            instruction = instruction.next
    return True


class LoopCopier:
    """Makes copies of a loop that leave through its exits. Wire them up, then call `finish`."""

    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self.copies: list[Cloner] = []
        self._blocks = loop.blocks.copy()
        self._last = self._blocks[-1]
        self._escaping = {
            value: uses for value in loop.instructions if (uses := uses_beyond(value, loop))
        }
        self._exit_entries = [
            (phi, phi.operands[index], source)
            for block in loop.exits
            for phi in block.phis
            for index, source in enumerate(phi.blocks)
            if loop.contains(source)
        ]

    def copy(self, phi_values: dict[Value, Value]) -> Cloner:
        """One more copy, in which the given phis of the header are replaced by these values."""
        cloner = Cloner()
        cloner.values.update(phi_values)
        self._last = cloner.clone_blocks(self._blocks, self.loop.function, self._last)[-1]
        for phi, value, source in self._exit_entries:
            phi.add_incoming(cloner.value(value), cloner.block(source))
        self.copies.append(cloner)
        return cloner

    def finish(self) -> None:
        """Makes each use beyond the exits read the value of the copy that ran last."""
        confine_records(self._blocks)
        if not self._escaping:
            return
        copied = [cloner.block(block) for cloner in self.copies for block in self._blocks]
        funnel = Funnel(self._blocks + copied)
        for value, uses in self._escaping.items():
            updater = SSAUpdater(value.type)
            updater.funnel = funnel
            updater.define(value.block, value)
            for cloner in self.copies:
                updater.define(cloner.block(value.block), cloner.value(value))
            for user, index in uses:
                updater.rewrite_use(user, index)


def tidy_blocks(blocks: list[Block]) -> None:
    """Folds what copying has made trivial, and erases what is dead. It erases no block."""
    for block in blocks:
        if len(block.preds) == 1:
            fold_single_entry_phis(block)
        for instruction in block.instructions:
            simpler = simplify_instruction(instruction) if instruction.use_count else None
            if simpler is not None:
                instruction.replace_all_uses_with(simpler)
        fold_terminator(block)
    for block in reversed(blocks):
        for instruction in reversed(block.instructions):
            erase_if_dead(instruction)
