"""The loops of a machine function, for passes that put something before each."""

from __future__ import annotations

from imugi.mir.code import JUMP, MachineBlock, MachineLoop
from imugi.mir.function import MachineFunction


def loop_bodies(function: MachineFunction) -> list[tuple[MachineLoop, list[MachineBlock]]]:
    """Each with all its blocks, in their order. The innermost come first."""
    bodies: dict[MachineLoop, list[MachineBlock]] = {}
    for block in function.blocks:
        loop = block.loop
        while loop is not None:
            bodies.setdefault(loop, []).append(block)
            loop = loop.parent
    return sorted(bodies.items(), key=lambda each: -each[0].depth)


def entry_of(loop: MachineLoop) -> MachineBlock | None:
    """The block that jumps into it, if there is just one."""
    outside = [each for each in loop.header.preds if not loop.contains(each)]
    if len(outside) == 1 and outside[0].instructions[-1].declaration is JUMP:
        return outside[0]
    return None
