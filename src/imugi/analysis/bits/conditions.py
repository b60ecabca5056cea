"""The dominating-condition cache: for each value, the branches that say something about it.

It holds branches, never facts, and a value's entry is filled on first use by following its users
up through the operations that have a backward rule. So an edit costs nothing but the entries made
since the last one, and no answer is ever stale. Where a value has too many users to follow, the
nearest dominating branches stand in, which keeps thousands of conditions on one value linear.
"""

from __future__ import annotations

from typing import ClassVar, Final, final

from imugi.analysis.bits.rules import rule_for
from imugi.analysis.cache import Analysis
from imugi.analysis.cfg.dominators import DominatorTree
from imugi.ir.block import Block
from imugi.ir.constants import FALSE, TRUE
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op
from imugi.ir.types import I1
from imugi.ir.value import Value

MAX_CHAIN: Final = 4  # Operations from a value to the truth value that tests it.
MAX_LOGIC: Final = 5  # Levels of `and`, `or` and `not` above that.
_MAX_USERS: Final = 96
_MAX_DOMINATORS: Final = 24
_MAX_SUBJECTS: Final = 48
_MAX_DEAD_BLOCKS: Final = 2
_MAX_SPLITS: Final = 7
_NONE: Final[list[Instruction]] = []
_TOO_MANY: Final[list[Instruction]] = []


def is_guard(instruction: Instruction) -> bool:
    """Is it a conditional branch, a switch or an `assume`?"""
    if instruction.opcode == Op.CALL:
        return instruction.intrinsic == "assume"
    return Is.BRANCH[instruction.opcode] and len(instruction.operands) > 0


def is_dead_edge(source: Block, target: Block) -> bool:
    """Does a branch on a constant, here or just above, rule it out?"""
    for _ in range(_MAX_DEAD_BLOCKS):
        last = source.last
        if last is not None and last.opcode == Op.BR and last.operands:
            condition = last.operands[0]
            if condition.opcode == Op.INT and last.blocks[int(condition is FALSE)] is not target:
                return True
        if len(source.preds) != 1:
            break
        source, target = source.preds[0], source
    return False


def is_logic(value: Value) -> bool:
    """Does it combine truth values?"""
    opcode = value.opcode
    return value.type is I1 and (Is.BITWISE[opcode] or opcode == Op.SELECT)


def conjuncts(condition: Value, outcome: bool) -> list[tuple[Value, bool]]:
    """Tests, each with an outcome, that together say that the condition has this one.

    They are in the order of evaluation: one may be poison where an earlier one fails.
    """
    found: list[tuple[Value, bool]] = []
    work = [(condition, outcome)]
    splits = 0
    while work:
        value, holds = work.pop()
        operands = value.operands
        opcode = value.opcode if splits < _MAX_SPLITS and is_logic(value) else Op.INT
        splits += 1 if opcode != Op.INT else 0
        if opcode == Op.XOR and operands[1] is TRUE:
            work.append((operands[0], not holds))
        elif opcode == (Op.AND if holds else Op.OR):
            work += [(operands[1], holds), (operands[0], holds)]
        elif opcode == Op.SELECT and operands[2] is (FALSE if holds else TRUE):
            work += [(operands[1], holds), (operands[0], True)]
        elif opcode == Op.SELECT and operands[1] is (FALSE if holds else TRUE):
            work += [(operands[2], holds), (operands[0], False)]
        else:
            found.append((value, holds))
    return found


def informs(instruction: Instruction, index: int) -> bool:
    """Can facts of the result say something about this operand?"""
    if is_logic(instruction):
        return True
    rule = rule_for(instruction)
    return rule is not None and rule.backward(index) is not None


def subjects(condition: Value) -> list[Value]:
    """The values that a condition says something about, itself first."""
    found: list[Value] = []
    _add_subjects(condition, MAX_LOGIC, MAX_CHAIN, found)
    return found


def _add_subjects(value: Value, logic: int, chain: int, found: list[Value]) -> None:
    if not Is.LOCAL[value.opcode] or len(found) >= _MAX_SUBJECTS or value in found:
        return
    found.append(value)
    if not isinstance(value, Instruction):
        return
    if logic > 0 and is_logic(value):
        for operand in value.operands:
            _add_subjects(operand, logic - 1, chain, found)
    elif chain > 0:
        for index in range(min(len(value.operands), 2)):
            if informs(value, index):
                _add_subjects(value.operands[index], 0, chain - 1, found)


@final
class DomConditions(Analysis):
    """Finds the conditional branches, switches and calls of `llvm.assume` for a value."""

    cfg_only: ClassVar[bool] = True  # It notices other edits by itself.

    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self._edits = function.edits
        self._guards: dict[Value, list[Instruction]] = {}
        self._subjects: dict[Instruction, list[Value]] = {}
        self._budget = 0

    def branches_for(self, value: Value) -> list[Instruction]:
        """All that are registered for `value`, in the order of the text."""
        return [
            instruction
            for instruction in self.function.instructions
            if is_guard(instruction) and value in self.subjects_of(instruction)
        ]

    def subjects_of(self, guard: Instruction) -> list[Value]:
        """The values under which a branch is registered. Read only."""
        self._refresh()
        found = self._subjects.get(guard)
        if found is None:
            found = self._subjects[guard] = subjects(guard.operands[0])
        return found

    def branches_near(self, value: Value, block: Block) -> list[Instruction] | None:
        """A few that may matter in `block`, read only. None if there are none anywhere."""
        self._refresh()
        is_shared = value.use_count > 1  # Following a lone use is quicker than remembering it.
        guards = self._guards.get(value) if is_shared else None
        if guards is None:
            self._budget = _MAX_USERS
            guards = self._follow_users(value, MAX_CHAIN, MAX_LOGIC, _NONE)
            if self._budget < 0:
                guards = _TOO_MANY
            if is_shared:
                self._guards[value] = guards
        if guards is _TOO_MANY:
            return self._nearest(value, block)
        return None if guards is _NONE else guards

    def _refresh(self) -> None:
        if self._edits != self.function.edits:
            self._edits = self.function.edits
            self._guards = {}
            self._subjects = {}

    def _follow_users(
        self, value: Value, chain: int, logic: int, found: list[Instruction]
    ) -> list[Instruction]:
        self._budget -= value.use_count
        if self._budget < 0:
            return found
        for user in value.users_view():
            if (
                not (Is.ELEMENTWISE[user.opcode] or Is.TERMINATOR_OR_CALL[user.opcode])
                or user.parent is None
            ):
                continue
            if is_guard(user):
                if user.operands[0] is value and user not in found:
                    found = [*found, user]
            elif is_logic(user):
                if logic > 0:
                    found = self._follow_users(user, chain, logic - 1, found)
            elif chain > 0 and informs(user, 0 if user.operands[0] is value else 1):
                found = self._follow_users(user, chain - 1, logic, found)
        return found

    def _nearest(self, value: Value, block: Block) -> list[Instruction]:
        tree = DominatorTree.of(self.function)
        home = value.parent if isinstance(value, Instruction) else None
        found: list[Instruction] = []
        current = block if tree.is_reachable(block) else None
        for _ in range(_MAX_DOMINATORS):
            if current is None:
                break
            last = current.last
            if last is not None and is_guard(last) and value in self.subjects_of(last):
                found.append(last)
            current = None if current is home else tree.immediate_dominator(current)
        found.reverse()
        return found
