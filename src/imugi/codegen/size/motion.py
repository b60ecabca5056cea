"""When two instructions with physical registers are the same, and when they may change places."""

from __future__ import annotations

from imugi.ir.function import Function
from imugi.mir.code import COPY, MachineInstruction


def likeness(instruction: MachineInstruction) -> object:
    """Equal for those that do the same."""
    if instruction.assembly is not None or instruction.is_marker:
        return instruction
    symbol = instruction.symbol
    memory = instruction.memory
    return (
        instruction.declaration if instruction.vector is None else instruction.vector.key,
        tuple(instruction.defs),
        tuple(instruction.uses),
        tuple(instruction.immediates),
        instruction.slot if symbol is None else symbol.plus(0),
        0 if memory is None else memory.nontemporal,
    )


def is_computation(instruction: MachineInstruction) -> bool:
    """Does it only set a register, from other registers?"""
    declaration = instruction.declaration
    is_plain = declaration.is_pure or declaration is COPY or instruction.is_rematerialisable
    return is_plain and not instruction.is_volatile and len(instruction.defs) == 1


def is_plain_access(instruction: MachineInstruction) -> bool:
    declaration = instruction.declaration
    return declaration.access_size > 0 and not (
        declaration.has_side_effects or declaration.is_custom
    )


def commute(one: MachineInstruction, other: MachineInstruction) -> bool:
    if not (is_computation(one) or is_plain_access(one)):
        return False
    if not (is_computation(other) or is_plain_access(other)):
        return False
    if not (is_computation(one) or is_computation(other)):
        if one.is_volatile or other.is_volatile:
            return False
        if one.declaration.writes_memory or other.declaration.writes_memory:
            return False
    for register in one.defs:
        if other.reads(register) or other.writes(register) or register == 2:
            return False
    for register in other.defs:
        if one.reads(register) or register == 2:  # A slot reads the stack pointer unseen.
            return False
    return True


def stand_for_all(kept: MachineInstruction, others: list[MachineInstruction]) -> None:
    """Has one instruction claim no more than is true of each."""
    for each in others:
        if each.location is not kept.location:
            kept.location = None
        if each.point != kept.point:
            kept.point = 0
        if each.holds != kept.holds:
            kept.holds = [held for held in kept.holds if held in each.holds]
        kept.is_volatile = kept.is_volatile or each.is_volatile
    if kept.memory is not None:
        kept.memory = kept.memory.in_another_iteration()
        kept.memory.is_invariant = False


def forbids_merging(function: Function) -> bool:
    """Has it a call whose return address must tell where it came from?"""
    return any([each.is_call and each.has_attribute("nomerge") for each in function.instructions])
