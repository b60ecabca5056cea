"""Which registers hold a value that may still be read. The allocator has a quicker, finer kind."""

from __future__ import annotations

from typing import final

from imugi.isa.registers import FIRST_GROUP, is_kept_vector, units_of
from imugi.mir.code import MachineBlock, MachineInstruction
from imugi.mir.function import Form, MachineFunction
from imugi.support.errors import EditError


@final
class LiveRegisters:
    """The sets hold virtual registers and physical units. Make a new one after an edit."""

    def __init__(self, function: MachineFunction) -> None:
        self._function = function
        target = function.target
        registers = target.registers
        self._spoilt = {
            each for each in registers.order if each not in target.convention.callee_saved
        }
        self._everything = {each for each in range(FIRST_GROUP) if registers.names[each]}
        self._live_in: dict[MachineBlock, set[int]] = {each: set() for each in function.blocks}
        self._homes = {each: block for block in function.blocks for each in block.instructions}
        self._after: dict[MachineInstruction, frozenset[int]] = {}  # For the latest block asked of.
        pending = dict.fromkeys(function.blocks)
        while pending:
            block = pending.popitem()[0]
            live = set(self.live_out(block))
            for instruction in block.instructions[::-1]:
                self._step_back(instruction, live)
            live.difference_update([each.result for each in block.phis])
            if live != self._live_in[block]:
                self._live_in[block] = live
                pending.update(
                    dict.fromkeys([each for each in block.preds if each in self._live_in])
                )

    def live_in(self, block: MachineBlock) -> frozenset[int]:
        """Before its phis."""
        return frozenset(self._live_in[block])

    def live_out(self, block: MachineBlock) -> frozenset[int]:
        """This includes what the phis of its successors take from it."""
        live: set[int] = set()
        for successor in block.succs:
            live |= self._live_in[successor]
            if successor.phis:
                place = successor.preds.index(block)
                live.update([each.inputs[place] for each in successor.phis])
        return frozenset(live)

    def live_after(self, instruction: MachineInstruction) -> frozenset[int]:
        if instruction not in self._homes:
            raise EditError("this instruction is newer than the LiveRegisters: make them again")
        if instruction not in self._after:
            block = self._homes[instruction]
            self._after = {}
            live = set(self.live_out(block))
            for each in block.instructions[::-1]:
                self._after[each] = frozenset(live)
                self._step_back(each, live)
        return self._after[instruction]

    def _step_back(self, instruction: MachineInstruction, live: set[int]) -> None:
        function = self._function
        for register in instruction.defs:
            live.difference_update(units_of(register))
        if instruction.keeps_vectors:
            live -= {each for each in self._spoilt if not is_kept_vector(each)}
        elif instruction.is_call:
            live -= self._spoilt
        for register in instruction.uses:
            live.update(units_of(register))
        # Real calls and returns no longer say what they read.
        is_expanded = function.form == Form.FRAMED or function.form == Form.PLACED
        if is_expanded and not (instruction.is_marker or instruction.is_terminator):
            if instruction.declaration.has_side_effects:
                live |= self._everything
