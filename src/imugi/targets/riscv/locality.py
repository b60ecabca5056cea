"""Zihintntl: a hint before each access that the IR marks as `!nontemporal`."""

from __future__ import annotations

from typing import Final

from imugi.mir.code import MachineInstruction
from imugi.mir.function import MachineFunction

# By domain: the caches that the data need not stay in.
_HINTS: Final = {2: "ntl.p1", 3: "ntl.pall", 4: "ntl.s1"}


def hint_locality(function: MachineFunction) -> None:
    for block in function.blocks:
        hinted: list[MachineInstruction] = []
        for instruction in block.instructions:
            memory = instruction.memory
            if memory is not None and memory.nontemporal:
                hinted.append(function.make(_HINTS.get(memory.nontemporal, "ntl.all")))
                hinted[-1].locate_at(instruction)
            hinted.append(instruction)
        block.instructions[:] = hinted
