"""What a function's instructions ask of its frame."""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.machine import Machine
from imugi.codegen.relax import JUMP_REACH, size_before_expansion
from imugi.codegen.shrink_wrap import NEARLY_ALWAYS
from imugi.machine.code import CALL, MachineBlock, MachineFunction, Slot
from imugi.machine.registers import FIRST_VIRTUAL

_ENDING_SIZE: Final = 12  # What a block's branch and jump may grow to.
_SLOT_MARGIN: Final = 64


@final
class FrameNeeds:
    """Found after allocation, in one walk."""

    def __init__(self, function: MachineFunction, machine: Machine) -> None:
        self.needy = NeedyBlocks(function, machine)
        self.is_written = [False] * FIRST_VIRTUAL
        self.has_calls = False
        self.slots: set[Slot] = set()
        self.has_far_access = False  # One that may never run reaches well outside its slot.
        size = 0
        for block in function.blocks:
            self.needy.consider(block)
            size += _ENDING_SIZE
            for instruction in block.instructions:
                size += size_before_expansion(instruction)
                for register in instruction.defs:
                    self.is_written[register] = True
                if instruction.declaration is CALL:
                    self.has_calls = True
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
        self._is_special = machine.is_callee_saved.copy()
        self._is_special[machine.registers.return_address] = True
        self._is_special[machine.registers.stack_pointer] = True

    def consider(self, block: MachineBlock) -> None:
        """For a walk that passes every block anyway."""
        if not self._is_settled and _needs_frame(block, self._is_special):
            self.blocks.append(block)
            if block.loop is None and block.frequency > NEARLY_ALWAYS:
                self.blocks = [self._entry]
                self._is_settled = True


def _needs_frame(block: MachineBlock, is_special: list[bool]) -> bool:
    for instruction in block.instructions:
        if instruction.slot is not None or instruction.declaration is CALL:
            return True
        for register in instruction.defs:
            if register < FIRST_VIRTUAL and is_special[register]:
                return True
        for register in instruction.uses:
            if register < FIRST_VIRTUAL and is_special[register]:
                return True
    return False
