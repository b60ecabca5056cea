"""Where a question is asked, and which branch answered it."""

from __future__ import annotations

from typing import final

from imugi.analysis.bits.conditions import subjects
from imugi.formats.text.names import LocalNames
from imugi.ir.block import Block
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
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


@final
class Reason:
    """`branch` narrowed what is known of `value`.

    For a `br` or a `switch`, `target` is where the edge leads. For an `assume` or a `select` it is
    None. `outcome` is the truth of the condition there; a switch has none.
    """

    def __init__(
        self, value: Value, branch: Instruction, target: Block | None, outcome: bool | None
    ) -> None:
        self.value = value
        self.branch = branch
        self.target = target
        self.outcome = outcome

    @property
    def condition(self) -> Value:
        return self.branch.operands[0]

    def describe(self, names: LocalNames) -> str:
        """As in `%small is true on the edge %entry -> %then`."""
        condition = names.of(self.condition)
        source = names.of(self.branch.block)
        truth = f"{condition} is {'true' if self.outcome else 'false'}"
        if self.branch.opcode == Op.SELECT:
            return f"{truth} in this arm of {names.of(self.branch)}"
        if self.target is None:
            return f"{condition} is assumed in {source}"
        edge = f"the edge {source} -> {names.of(self.target)}"
        return (
            f"the switch on {condition} takes {edge}"
            if self.outcome is None
            else f"{truth} on {edge}"
        )

    def __repr__(self) -> str:
        return self.describe(LocalNames(self.branch.function))
