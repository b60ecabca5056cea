"""After allocation: drops copies between registers that are already equal."""

from __future__ import annotations

from imugi.machine.code import CALL, COPY, MachineBlock, MachineFunction, MachineInstruction
from imugi.machine.registers import FIRST_VIRTUAL


def drop_redundant_copies(function: MachineFunction, scratch: int) -> None:
    """Values are numbered down each chain of blocks that have one predecessor."""
    leaving: dict[MachineBlock, list[int]] = {}
    fresh = FIRST_VIRTUAL
    unknown = list(range(FIRST_VIRTUAL))
    for block in function.blocks:
        values = (leaving.get(block.preds[0], unknown) if len(block.preds) == 1 else unknown).copy()
        kept: list[MachineInstruction] = []
        for instruction in block.instructions:
            # A far offset may overwrite the scratch register unseen.
            if (
                instruction.declaration is COPY
                and scratch not in instruction.defs + instruction.uses
            ):
                if values[instruction.defs[0]] == values[instruction.uses[0]]:
                    continue
                values[instruction.defs[0]] = values[instruction.uses[0]]
            elif instruction.declaration is CALL:
                values = unknown.copy()
            else:
                for register in instruction.defs:
                    fresh += 1
                    values[register] = fresh
            kept.append(instruction)
        block.instructions = kept
        if len(block.succs) > 1:
            leaving[block] = values
