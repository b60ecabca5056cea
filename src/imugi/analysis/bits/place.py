"""Where a question is asked."""

from __future__ import annotations

from typing import final

from imugi.analysis.bits.conditions import subjects
from imugi.analysis.bits.poison import is_never_undef
from imugi.analysis.cfg.dominators import DominatorTree
from imugi.ir.block import Block
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.types import I1
from imugi.ir.value import Value


@final
class Place:
    """Just before `at`; with a `target`, on the edges from that terminator to it.

    With no `at` it is nowhere in particular, and no condition applies.
    """

    def __init__(self, at: Instruction | None, target: Block | None = None) -> None:
        self.at = at
        self.block = None if at is None else at.parent
        self.target = target
        self.arm: Arm | None = None

    def follows(self, source: Block, target: Block, tree: DominatorTree) -> bool:
        """Does every way here take the edge, which has no parallel one?"""
        block = self.block
        if block is source and self.target is target:
            return True
        return block is not None and tree.edge_dominates(source, target, block)

    def supposing(self, condition: Value, outcome: bool, select: Instruction | None) -> Place:
        inside = Place(self.at, self.target)
        arm = inside.arm = Arm(condition, outcome, select)
        arm.outer = self.arm
        return inside


@final
class Arm:
    """A supposed outcome of a condition, as inside an arm of `select`."""

    def __init__(self, condition: Value, outcome: bool, select: Instruction | None) -> None:
        self.condition = condition
        self.outcome = outcome
        self.select = select
        self.subjects = subjects(condition)
        self.outer: Arm | None = None


def inside_arm(place: Place, condition: Value, outcome: bool, select: Instruction | None) -> Place:
    # Unlike a branch, a select may test undef, which is then free to differ in the arm.
    if condition.type is I1 and is_never_undef(condition):
        return place.supposing(condition, outcome, select)
    return place


def place_of_use(user: Instruction, index: int) -> Place:
    """A phi reads an operand on its edge, and a select reads an arm under its condition."""
    if user.opcode == Op.PHI:
        return Place(user.blocks[index].last, user.parent)
    if user.opcode == Op.SELECT and index > 0:
        return inside_arm(Place(user), user.operands[0], index == 1, user)
    return Place(user)
