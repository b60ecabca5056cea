"""Folds the low part of a symbol's address into the loads and stores that use it."""

from typing import Final

from imugi.isa.table import InstructionSet
from imugi.machine.target import Emitter
from imugi.mir.code import ADDRESS, Access, MachineFunction, MachineInstruction

_REACH: Final = 200


def fold_addresses(function: MachineFunction, isa: InstructionSet, is_absolute: bool) -> None:
    for block in function.blocks:
        if not _has_local_address(block.instructions):
            continue
        out = Emitter(isa, function)
        for index, instruction in enumerate(block.instructions):
            symbol = instruction.symbol
            is_direct = (
                instruction.declaration is ADDRESS
                and symbol is not None
                and symbol.access == Access.DIRECT
            )
            users = _users(block.instructions, index) if is_direct and instruction.is_local else []
            if not users or symbol is None:
                out.instructions.append(instruction)
                continue
            name = symbol.plus(instruction.immediate + users[0].immediate)
            if is_absolute:
                low = f"%lo({name})"
                high = out.emit("lui", instruction.defs[0], f"%hi({name})")
            else:
                low = f"%pcrel_lo({out.label('pcrel_hi')})"
                high = out.emit("auipc", instruction.defs[0], f"%pcrel_hi({name})")
            high.location = instruction.location
            for user in users:
                user.text = low
                user.immediate = 0
        block.instructions = out.instructions


def _has_local_address(instructions: list[MachineInstruction]) -> bool:
    for each in instructions:
        if each.declaration is ADDRESS and each.is_local:
            return True
    return False


def _users(instructions: list[MachineInstruction], start: int) -> list[MachineInstruction]:
    """All that read the address, if each only adds the same offset to it."""
    register = instructions[start].defs[0]
    users: list[MachineInstruction] = []
    for index in range(start + 1, len(instructions)):
        each = instructions[index]
        if register in each.uses:
            is_addition = each.declaration.mnemonic == "addi" and not each.text
            if not (is_addition or each.is_access_at(register)) or (
                users and each.immediate != users[0].immediate
            ):
                return []
            users.append(each)
        if register in each.defs:
            break
        if index > start + _REACH:
            return []
    return users
