"""Zihintntl: a hint before each access that the IR marks as `!nontemporal`."""

from __future__ import annotations

from typing import Final

from imugi.ir.constants import ConstantInt
from imugi.ir.metadata import MDValue
from imugi.mir.code import MachineFunction, MachineInstruction

# By the number in `!riscv-nontemporal-domain`: the caches that the data need not stay in.
_HINTS: Final = {2: "ntl.p1", 3: "ntl.pall", 4: "ntl.s1"}


def hint_locality(function: MachineFunction) -> None:
    for block in function.blocks:
        hinted: list[MachineInstruction] = []
        for instruction in block.instructions:
            name = _hint_for(instruction)
            if name:
                hinted.append(function.make(name))
                hinted[-1].location = instruction.location
            hinted.append(instruction)
        block.instructions[:] = hinted


def _hint_for(instruction: MachineInstruction) -> str:
    access = None if instruction.memory is None else instruction.memory.access
    if access is None or access.get_metadata("nontemporal") is None:
        return ""
    domain = access.get_metadata("riscv-nontemporal-domain")
    first = domain.operands[0] if domain is not None and domain.operands else None
    number = first.value if isinstance(first, MDValue) else None
    return _HINTS.get(number.signed if isinstance(number, ConstantInt) else 0, "ntl.all")
