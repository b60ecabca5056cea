"""Questions about a loop's instructions: which are sure to run, and which are used after it."""

from __future__ import annotations

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.loops.forest import Loop
from imugi.analysis.memory.effects import always_continues
from imugi.ir.block import Block
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op


def certain_instructions(loop: Loop) -> set[Instruction]:
    """Those that are sure to run once the loop, which has one back edge, is entered."""
    tree = DominatorTree.of(loop.function)
    last = loop.latch
    assert last is not None
    for block in loop.exiting_blocks:
        last = tree.common_dominator(last, block)
    found: set[Instruction] = set()
    seen: set[Block] = set()
    for block in loop.blocks:
        if block is not loop.header and not seen.issuperset(block.preds):
            break  # An inner cycle may never end.
        seen.add(block)
        is_certain = tree.dominates(block, last)
        for instruction in block.instructions:
            if is_certain:
                found.add(instruction)
            if not always_continues(instruction):
                return found
        if block is last:
            break
    return found


def is_reducible(loop: Loop) -> bool:
    """Is every cycle in it a loop?"""
    seen: set[Block] = set()
    for block in loop.blocks:
        if not seen.issuperset(block.preds) and not loop.info.is_header(block):
            return False
        seen.add(block)
    return True


def use_block(user: Instruction, index: int) -> Block:
    """Where an operand is read: for a phi, at the end of the block that it comes from."""
    return user.blocks[index] if user.opcode == Op.PHI else user.block


def uses_beyond(value: Instruction, loop: Loop) -> list[tuple[Instruction, int]]:
    """Each user and operand index that reads the value outside the loop."""
    found: list[tuple[Instruction, int]] = []
    outside = [user for user in value.users_view() if not loop.contains(user.block)]
    for user in dict.fromkeys(outside):
        for index in range(len(user.operands)):
            if user.operands[index] is value and not loop.contains(use_block(user, index)):
                found.append((user, index))
    return found


def is_used_outside(value: Instruction, loop: Loop) -> bool:
    """By any instruction outside the loop, the phis of its exits included."""
    for user in value.users_view():
        if not loop.contains(user.block):
            return True
    return False


def never_leaves_midway(loop: Loop) -> bool:
    """Is control sure to go on through each of its blocks?"""
    return all(always_continues(each) for each in loop.instructions)
