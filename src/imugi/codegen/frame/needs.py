"""What a function's instructions ask of its frame."""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.frame.shrink_wrap import NEARLY_ALWAYS
from imugi.codegen.machine import Machine
from imugi.codegen.placement.relax import JUMP_REACH, size_before_expansion
from imugi.isa.registers import FIRST_GROUP, FIRST_VIRTUAL, units_of
from imugi.mir.code import CALL, TAIL_CALL, MachineBlock, MachineInstruction
from imugi.mir.function import MachineFunction
from imugi.mir.operands import Slot

_ENDING_SIZE: Final = 12  # What a block's branch and jump may grow to.
_SLOT_MARGIN: Final = 64


@final
class FrameNeeds:
    """Found after allocation, in one walk."""

    def __init__(self, function: MachineFunction, machine: Machine) -> None:
        self.needy = NeedyBlocks(function, machine)
        self.is_written = [False] * FIRST_GROUP  # By unit.
        self.has_calls = False
        self.has_eh_return = False
        self.slots: set[Slot] = set()
        self.has_far_access = False  # One that may never run reaches well outside its slot.
        size = 0
        for block in function.blocks:
            size += _ENDING_SIZE
            for instruction in block.instructions:
                self.needy.consider(instruction, block)
                size += size_before_expansion(instruction)
                for register in instruction.defs:
                    if register < FIRST_GROUP:
                        self.is_written[register] = True
                    else:
                        for unit in units_of(register):
                            self.is_written[unit] = True
                if instruction.declaration is CALL:
                    self.has_calls = True
                elif instruction.declaration is TAIL_CALL and instruction.immediate:
                    self.has_eh_return = True
                slot = instruction.slot
                if slot is not None:
                    self.slots.add(slot)
                    if not 0 <= instruction.immediate <= slot.size + _SLOT_MARGIN:
                        self.has_far_access = True
        self.has_far_jumps = size > JUMP_REACH // 2


@final
class NeedyBlocks:
    """Those that call, use a slot, or touch a register that only the frame makes usable.

    If one of them nearly always runs, the entry block stands for them all.
    """

    def __init__(self, function: MachineFunction, machine: Machine) -> None:
        self.blocks: list[MachineBlock] = []
        self._entry = function.blocks[0]
        self._is_settled = False
        self._latest: MachineBlock | None = None
        self._is_special = machine.needs_frame

    def consider(self, instruction: MachineInstruction, block: MachineBlock) -> None:
        """For a walk that passes every instruction anyway."""
        if self._is_settled or block is self._latest or not self._needs_frame(instruction):
            return
        self._latest = block
        self.blocks.append(block)
        if block.loop is None and block.frequency > NEARLY_ALWAYS:
            self.blocks = [self._entry]
            self._is_settled = True

    def _needs_frame(self, instruction: MachineInstruction) -> bool:
        if instruction.slot is not None or instruction.declaration is CALL:
            return True
        for register in instruction.defs:
            if register < FIRST_VIRTUAL and self._is_special[register]:
                return True
        for register in instruction.uses:
            if register < FIRST_VIRTUAL and self._is_special[register]:
                return True
        return False
