"""Loop-closed SSA: a value leaves its loop only through a phi in an exit block.

The built-in passes do not need this form. It is here for plug-ins that do.
"""

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.loops.bodies import use_block, uses_beyond
from imugi.analysis.loops.forest import Loop, LoopInfo
from imugi.ir.block import Block
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.types import TOKEN
from imugi.passes.registry import function_pass
from imugi.transform.ssa_updater import SSAUpdater


@function_pass("lcssa", "Makes values leave their loops through phis in the exit blocks")
def close_loops(function: Function) -> None:
    info = LoopInfo.of(function)
    work = [each for loop in info for each in loop.instructions if each.type is not TOKEN]
    exits: dict[Loop, list[Block]] = {}
    while work:
        value = work.pop()
        loop = info.loop_of(value.block)
        if loop is not None and uses_beyond(value, loop):
            if loop not in exits:
                exits[loop] = loop.exits
            work.extend(_close(value, loop, exits[loop]))


def _close(value: Instruction, loop: Loop, exits: list[Block]) -> list[Instruction]:
    """Returns the new phis, which may be in other loops."""
    tree = DominatorTree.of(loop.function)
    uses = [use for use in uses_beyond(value, loop) if tree.is_reachable(use_block(*use))]
    updater = SSAUpdater(value.type)
    phis: dict[Block, Instruction] = {}
    for block in exits if uses else []:
        if tree.value_dominates(value, block.first_non_phi):
            phi = Instruction(Op.PHI, value.type, [value] * len(block.preds), block.preds.copy())
            block.link(phi, block.first)
            phis[block] = phi
            updater.define(block, phi)
            uses += [(phi, i) for i, source in enumerate(phi.blocks) if not loop.contains(source)]
    for user, index in uses:
        user.set_operand(index, updater.value_at_end(use_block(user, index)))
    made = [*phis.values(), *updater.phis]
    for phi in made:
        if phi.use_count == 0:
            phi.erase()
    return [phi for phi in made if phi.parent is not None]
