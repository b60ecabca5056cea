"""Sends predecessors straight to where a block's branch is known to take them."""

from typing import Final, final

from imugi.analysis.cost import instruction_size
from imugi.ir.block import Block
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.value import Value
from imugi.transform.cfg import can_redirect, split_predecessors
from imugi.transform.clone import Cloner, can_duplicate
from imugi.transform.dead_code import erase_if_dead
from imugi.transform.debug_variables import join_records
from imugi.transform.ssa_funnel import Funnel
from imugi.transform.ssa_updater import SSAUpdater

_MAX_LENGTH: Final = 64
_MAX_CASES_TIMES_EDGES: Final = 100_000
# How many blocks the SSA updater may walk through.
_FREE_WALKS: Final = 10_000
_WALKS_PER_BLOCK: Final = 32


def copy_cost(block: Block) -> int:
    """The size of a copy of the block without its branch and test; -1 if there can be none."""
    terminator = block.terminator
    if len(block.preds) * len(terminator.blocks) > _MAX_CASES_TIMES_EDGES:
        return -1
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


@final
class Threader:
    """Threads edges for one run of a pass, until mending SSA has cost too much.

    Each copy may need phis for its values all the way to their uses, so many can be quadratic.
    """

    def __init__(self, function: Function) -> None:
        self.headers: set[Block] = set()  # Threading one would make a second way into its loop.
        self._budget = _FREE_WALKS + _WALKS_PER_BLOCK * len(function.blocks)

    def may_skip(self, block: Block) -> bool:
        return self._budget > 0 and block not in self.headers

    def thread(self, block: Block, sources: list[Block], target: Block) -> Block:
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
        if terminator.debug_records is not None:
            jump.debug_records = cloner.clone_records(terminator.debug_records)
        block.remove_incoming(copy)
        jump.set_successor(0, target)
        jump.location = terminator.location
        for phi in target.phis:
            phi.add_incoming(cloner.value(phi.incoming(block)), copy)
        self._budget -= join_copy(block, copy, cloner, [block, copy])
        for instruction in reversed(made):
            erase_if_dead(instruction)
        return copy


def join_copy(block: Block, copy: Block, cloner: Cloner, region: list[Block]) -> int:
    """Makes later uses of the block's values read those of its copy, where that ran instead.

    `region` holds the two, and any other blocks that paths from them are known to wander through.
    Returns how many blocks that took it through.
    """
    shared = [value for value in block.instructions if _is_used_elsewhere(value)]
    funnel = Funnel(region) if shared else None
    walked = 0
    phis: dict[Value, list[Instruction]] = {}
    for value in shared:
        updater = SSAUpdater(value.type, value.name)
        updater.funnel = funnel
        updater.define(block, value)
        updater.define(copy, cloner.value(value))
        updater.rewrite_uses(value)
        walked += updater.blocks_walked
        phis[value] = updater.phis
    if block.function.get_metadata("dbg") is not None:
        join_records(block, copy, phis, region)
    return walked


def _is_used_elsewhere(value: Instruction) -> bool:
    for user in value.users_view():
        if user.parent is not value.parent or user.opcode == Op.PHI:
            return True
    return False
