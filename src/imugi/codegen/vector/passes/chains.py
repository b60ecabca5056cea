"""Where each virtual register is made and read, in SSA form."""

from __future__ import annotations

from typing import final

from imugi.isa.registers import FIRST_VIRTUAL, Bank
from imugi.mir.code import ASSEMBLY, COPY, JOIN, SPLIT, UNDEFINED, MachineBlock, MachineInstruction
from imugi.mir.function import MachineFunction
from imugi.mir.operands import Assembly


@final
class Chains:
    """It also tells each instruction its block. An edit must keep them true, or make new ones."""

    def __init__(self, function: MachineFunction) -> None:
        self.function = function
        count = len(function.classes)
        self.makers: list[MachineInstruction | None] = [None] * count  # None for a phi's result.
        self.homes = [function.blocks[0]] * count
        self.reads = [0] * count  # Those of phis too.
        self.places: dict[MachineInstruction, int] = {}  # Rising through the list of blocks.
        for block in function.blocks:
            for phi in block.phis:
                self.homes[phi.result] = block
                for register in phi.inputs:
                    self.reads[register] += 1
            for instruction in block.instructions:
                instruction.block = block
                self.places[instruction] = len(self.places)
                for register in instruction.uses:
                    self.reads[register] += 1
                for register in instruction.defs:
                    if register >= FIRST_VIRTUAL:
                        self.makers[register] = instruction
                        self.homes[register] = block

    def set_uses(self, instruction: MachineInstruction, uses: list[int]) -> None:
        for register in instruction.uses:
            self.reads[register] -= 1
        for register in uses:
            self.reads[register] += 1
        instruction.uses = uses

    def precedes(self, register: int, instruction: MachineInstruction) -> bool:
        """For a register that is read after the instruction, in its block: is it made before it?"""
        maker = self.makers[register]
        if maker is None or maker.block is not instruction.block:
            return True
        return self.places[maker] < self.places[instruction]

    def drop_unread(self) -> None:
        """Erases what only computes a value that nothing reads."""
        for block in self.function.blocks[::-1]:
            self._drop_in(block)

    def _drop_in(self, block: MachineBlock) -> None:
        kept: list[MachineInstruction] = []
        for instruction in block.instructions[::-1]:
            if self._is_dead(instruction):
                self.set_uses(instruction, [])
                continue
            kept.append(instruction)
            if instruction.declaration is SPLIT and is_vector(self.function, instruction.uses[0]):
                parts = [
                    e for e in zip(instruction.defs, instruction.immediates) if self.reads[e[0]]
                ]
                instruction.defs = [register for register, _ in parts]
                instruction.immediates = [offset for _, offset in parts]
        block.instructions = kept[::-1]

    def _is_dead(self, instruction: MachineInstruction) -> bool:
        for register in instruction.defs:
            if register < FIRST_VIRTUAL or self.reads[register]:
                return False
        declaration = instruction.declaration
        is_move = declaration in (COPY, JOIN, SPLIT, UNDEFINED) or instruction.is_rematerialisable
        is_load = instruction.vector is not None and not declaration.has_side_effects
        is_plain = is_move or is_load or declaration.is_pure
        return is_plain and bool(instruction.defs) and not instruction.is_volatile


def is_vector(function: MachineFunction, register: int) -> bool:
    """Is it a virtual register that holds one?"""
    return register >= FIRST_VIRTUAL and function.classes[register].bank == Bank.VECTOR


def state_access(text: str, defs: list[int], uses: list[int]) -> MachineInstruction:
    """One that reads or writes a CSR, and that nothing may pass. `$0` is its one register."""
    made = MachineInstruction(ASSEMBLY, defs, uses)
    operands = [("def", 0)] if defs else [("use", 0)] if uses else []
    made.assembly = Assembly(text.split("$0"), operands)
    return made


def spoils_vector_state(instruction: MachineInstruction) -> bool:
    """Are `vl`, `vtype` and `vxrm` unknown after it?"""
    assembly = instruction.assembly
    return instruction.is_call or (assembly is not None and assembly.is_users)
