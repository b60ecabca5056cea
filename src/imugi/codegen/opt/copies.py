"""After allocation: drops copies between registers that are already equal."""

from __future__ import annotations

from imugi.isa.registers import units_of
from imugi.mir.code import CALL, COPY, MachineBlock, MachineInstruction
from imugi.mir.function import MachineFunction


def drop_redundant_copies(function: MachineFunction) -> None:
    """Values are numbered down each chain of blocks that have one predecessor."""
    leaving: dict[MachineBlock, dict[int, int]] = {}
    scratch = function.target.registers.return_address
    fresh = 0
    kept: list[MachineInstruction] = []
    for block in function.blocks:
        inherited = leaving.get(block.preds[0]) if leaving and len(block.preds) == 1 else None
        if inherited is None and not block.has_copies:
            continue
        values = {} if inherited is None else inherited.copy()  # Of registers that were copied.
        kept.clear()
        for instruction in block.instructions:
            defs = instruction.defs
            # A far offset may overwrite the scratch register unseen.
            if instruction.declaration is COPY and scratch not in (defs[0], instruction.uses[0]):
                fresh += 1
                value = values.setdefault(instruction.uses[0], fresh)
                if values.get(defs[0]) == value:
                    continue
                values[defs[0]] = value
            elif values and instruction.declaration is CALL:
                values.clear()
            elif values:
                for register in defs:
                    for unit in units_of(register):
                        values.pop(unit, None)
            kept.append(instruction)
        if len(kept) < len(block.instructions):
            block.instructions[:] = kept
        if values and len(block.succs) > 1:
            leaving[block] = values
