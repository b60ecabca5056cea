"""`simplifycfg`, but only where a branch has been left with a constant condition.

`instcombine` decides conditions and leaves the CFG as it is. The dead edges then hide counters and
dominating conditions from the passes that follow. Most functions have none, and pay for one look.
"""

from imugi.ir.function import Function
from imugi.ir.opcodes import Is, Op
from imugi.passes.cfg.simplifycfg import simplify_cfg
from imugi.passes.registry import function_pass


@function_pass("fold-branches", "Runs simplifycfg if a branch has a constant condition")
def fold_branches(function: Function) -> None:
    for block in function.blocks:
        last = block.terminator
        if Is.BRANCH[last.opcode] and last.operands and last.operands[0].opcode == Op.INT:
            simplify_cfg(function)
            return
