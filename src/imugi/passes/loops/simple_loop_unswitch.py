"""Tests a condition that a loop never changes once, before the loop, and gives each result a copy.

By default the branch must leave the loop early, so that one copy is no loop at all. With
`<nontrivial>`, small inner loops are copied for any branch that each iteration passes.
"""

from __future__ import annotations

from typing import Final

from imugi.analysis.bits.poison import is_never_poison
from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.cost import blocks_size
from imugi.analysis.loops.bodies import certain_instructions
from imugi.analysis.loops.forest import Loop
from imugi.ir.block import Block
from imugi.ir.builder import Builder
from imugi.ir.constants import FALSE, TRUE
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.value import Value
from imugi.passes.registry import function_pass
from imugi.support.statistics import Statistic
from imugi.transform.cfg import remove_unreachable_blocks
from imugi.transform.loop_copies import LoopCopier, can_copy, tidy_blocks
from imugi.transform.loop_form import latch_of, preheader_of, simple_loops

_unswitched: Final = Statistic("simple-loop-unswitch", "Branches moved out of loops")
_ROUNDS: Final = 2
_MAX_BLOCKS: Final = 40
# How much the code may grow for each branch.
_TRIVIAL_GROWTH: Final = 6
_NONTRIVIAL_GROWTH: Final = 24


@function_pass("simple-loop-unswitch", "Moves invariant branches out of loops", parameters=True)
def run(function: Function, words: list[str]) -> None:
    unswitch_loops(function, "nontrivial" in words and not function.has_attribute("optsize"))


def unswitch_loops(function: Function, nontrivial: bool) -> None:
    for _ in range(_ROUNDS):
        plans: list[tuple[Loop, Instruction, bool]] = []
        for loop in simple_loops(function):
            if len(loop.blocks) > _MAX_BLOCKS or (plans and loop.encloses(plans[-1][0])):
                continue
            branch = _choose(loop, nontrivial and not loop.children)
            if branch is not None and can_copy(loop.blocks):
                is_defined = branch in certain_instructions(loop) or is_never_poison(
                    branch.operands[0], preheader_of(loop).terminator
                )
                plans.append((loop, branch, is_defined))
        changed = [block for plan in plans for block in _unswitch(*plan)]
        if not changed:
            return
        tidy_blocks(changed)
        remove_unreachable_blocks(function)


def _choose(loop: Loop, nontrivial: bool) -> Instruction | None:
    tree = DominatorTree.of(loop.function)
    for block in loop.own_blocks:
        branch = block.terminator
        if branch.opcode != Op.BR or not branch.operands or branch.operands[0].is_constant:
            continue
        condition = branch.operands[0]
        if not loop.is_invariant(condition) or not tree.dominates(block, latch_of(loop)):
            continue
        if nontrivial or loop.is_exiting(block):
            if_true = _reached(loop, condition, 0)
            shared = [each for each in _reached(loop, condition, 1) if each in if_true]
            if blocks_size(shared) <= (_NONTRIVIAL_GROWTH if nontrivial else _TRIVIAL_GROWTH):
                return branch
    return None


def _reached(loop: Loop, condition: Value, edge: int) -> list[Block]:
    """The blocks that run if every branch on the condition takes this edge."""
    found = [loop.header]
    for block in found:
        end = block.terminator
        is_decided = end.opcode == Op.BR and condition in end.operands
        for successor in [end.blocks[edge]] if is_decided else end.blocks:
            if loop.contains(successor) and successor not in found:
                found.append(successor)
    return found


def _unswitch(loop: Loop, branch: Instruction, is_defined: bool) -> list[Block]:
    """Returns the blocks of both copies."""
    condition = branch.operands[0]
    preheader = preheader_of(loop)
    copier = LoopCopier(loop)
    cloner = copier.copy({})
    preheader.terminator.erase()
    builder = Builder(preheader)
    builder.location = branch.location
    test = condition if is_defined else builder.freeze(condition)
    builder.branch(test, loop.header, cloner.block(loop.header))
    copier.finish()
    copies = [cloner.block(block) for block in loop.blocks]
    for blocks, result in ((loop.blocks, TRUE), (copies, FALSE)):
        for block in blocks:
            for instruction in block.instructions:
                instruction.replace_operand(condition, result)
    _unswitched.add()
    return loop.blocks + copies
