"""Sends predecessors straight to where a block's branch is known to take them."""

from typing import Final

from imugi.analysis.cost import instruction_size
from imugi.ir.block import Block
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.transform.cfg import can_redirect, split_predecessors
from imugi.transform.clone import Cloner, can_duplicate
from imugi.transform.dead_code import erase_if_dead
from imugi.transform.ssa_updater import SSAUpdater

_MAX_LENGTH: Final = 64


def copy_cost(block: Block) -> int:
    """The size of a copy of the block without its branch and test; -1 if there can be none."""
    terminator = block.terminator
    instruction = block.first
    size = 0
    for _ in range(_MAX_LENGTH):
        if instruction is None or instruction is terminator:
            return size
        if instruction.is_pad or instruction.opcode == Op.ALLOCA or not can_duplicate(instruction):
            break
        if instruction is not terminator.operands[0] or instruction.use_count > 1:
            size += instruction_size(instruction)
        instruction = instruction.next
    return -1


def can_thread(source: Block, block: Block) -> bool:
    return source is not block and can_redirect(source)


def thread_edges(block: Block, sources: list[Block], target: Block) -> Block:
    """Gives `sources` their own copy of `block`, which jumps to `target`. Returns the copy."""
    copy = split_predecessors(block, sources)
    jump = copy.terminator
    cloner = Cloner()
    originals = block.instructions
    terminator = originals.pop()
    made: list[Instruction] = []
    for original in originals:
        if original.opcode == Op.PHI:
            cloner.values[original] = original.incoming(copy)
        else:
            made.append(cloner.clone_instruction(original))
            made[-1].insert_before(jump)
    block.remove_incoming(copy)
    jump.set_successor(0, target)
    jump.location = terminator.location
    for phi in target.phis:
        phi.add_incoming(cloner.value(phi.incoming(block)), copy)
    for original in originals:
        if _is_used_elsewhere(original):
            updater = SSAUpdater(original.type, original.name)
            updater.define(block, original)
            updater.define(copy, cloner.value(original))
            updater.rewrite_uses(original)
    for instruction in reversed(made):
        erase_if_dead(instruction)
    return copy


def _is_used_elsewhere(value: Instruction) -> bool:
    for user in value.users_view():
        if user.parent is not value.parent or user.opcode == Op.PHI:
            return True
    return False
