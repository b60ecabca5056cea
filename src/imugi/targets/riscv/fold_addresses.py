"""Folds the low part of a symbol's address into the loads and stores that use it."""

from typing import Final

from imugi.machine.target import Emitter
from imugi.mir.code import ADDRESS, MachineInstruction
from imugi.mir.function import MachineFunction
from imugi.mir.operands import Access, Symbol

_REACH: Final = 200


def fold_addresses(function: MachineFunction, is_absolute: bool) -> None:
    for block in function.blocks:
        if not _has_local_address(block.instructions):
            continue
        out = Emitter(function)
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
            offset = instruction.immediate + users[0].immediate
            if is_absolute:
                low = symbol.part("lo")
                high = out.emit("lui", instruction.defs[0], symbol.part("hi"))
            else:
                low = Symbol(out.label("pcrel_hi")).part("pcrel_lo")
                high = out.emit("auipc", instruction.defs[0], symbol.part("pcrel_hi"))
            high.immediate = offset
            high.locate_at(instruction)
            for user in users:
                user.symbol = low
                user.immediate = offset if is_absolute else 0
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
        if each.reads(register):
            is_addition = each.declaration.mnemonic == "addi" and each.symbol is None
            if not (is_addition or each.is_access_at(register)) or (
                users and each.immediate != users[0].immediate
            ):
                return []
            users.append(each)
        if each.writes(register):
            break
        if index > start + _REACH:
            return []
    return users
