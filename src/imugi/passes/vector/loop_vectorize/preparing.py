"""Edits of a scalar loop that do no harm, and let more of it be understood."""

from __future__ import annotations

from imugi.analysis.loops.forest import Loop
from imugi.ir.builder import Builder
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.transform.motion import is_same_operation


def join_equal_arms(loop: Loop) -> None:
    """Where each arm of an `if` does `j + 1`, does that after the `if`. Then `j` is a counter."""
    for block in loop.own_blocks:
        for phi in block.phis if block is not loop.header and not loop.children else []:
            arms = [each for each in phi.operands if isinstance(each, Instruction)]
            if len(arms) < len(phi.operands) or arms[0].opcode not in (Op.ADD, Op.GETELEMENTPTR):
                continue
            first = arms[0]
            if block.first_non_phi.is_pad:
                break
            if all([is_same_operation(e, first) and e.operands == first.operands for e in arms]):
                joined = first.clone()
                for each in arms:
                    joined.flags &= each.flags
                phi.replace_and_erase(Builder(block.first_non_phi).insert(joined))
