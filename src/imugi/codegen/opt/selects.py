"""Turns each branch in mid-block, and the SELECTs after it, into blocks and phis."""

from __future__ import annotations

from imugi.mir.code import SELECT, MachineBlock, Phi, link
from imugi.mir.edges import jump_block, replace_predecessor
from imugi.mir.function import MachineFunction


def expand_selects(function: MachineFunction) -> None:
    blocks: list[MachineBlock] = []
    for first in function.blocks:
        blocks.append(first)
        instructions = first.instructions
        if not any(each.declaration is SELECT for each in instructions):
            continue
        succs = first.succs
        block = first
        block.instructions = []
        for index, instruction in enumerate(instructions):
            if instruction.declaration is SELECT:
                block.phis.append(Phi(instruction.defs[0], instruction.uses))
                continue
            block.instructions.append(instruction)
            if instruction.declaration.is_branch and index < len(instructions) - 1:
                join = function.new_block(block.frequency, block.loop)
                block.succs = []
                for _ in range(2):
                    arm = jump_block(function, block.frequency / 2, block.loop)
                    link(block, arm)
                    link(arm, join)
                blocks += [block.succs[1], block.succs[0], join]
                block = join
        block.succs = succs
        block.copy_flows(first)
        block.has_side_exits, first.has_side_exits = first.has_side_exits, False
        for successor in succs:
            replace_predecessor(successor, first, block)
    function.blocks = blocks
