"""Values that the branches on the path from the entry show to be constants."""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.memory.effects import is_lifetime_marker
from imugi.ir.block import Block
from imugi.ir.constants import FALSE, TRUE, const_bool
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Is, Op, Pred
from imugi.ir.value import Value

_MAX_DEPTH: Final = 4


def implied_constants(condition: Value, truth: bool) -> list[tuple[Value, Value]]:
    """Each value that is a constant where `condition` is `truth`, with that constant."""
    found: list[tuple[Value, Value]] = []
    _add_implied(condition, truth, found, 0)
    return found


def _add_implied(
    condition: Value, truth: bool, found: list[tuple[Value, Value]], depth: int
) -> None:
    if not Is.LOCAL[condition.opcode]:
        return
    found.append((condition, const_bool(truth)))
    if not isinstance(condition, Instruction) or depth == _MAX_DEPTH:
        return
    opcode = condition.opcode
    operands = condition.operands
    if opcode == Op.ICMP:
        if condition.predicate == (Pred.EQ if truth else Pred.NE):
            left, right = operands
            if Is.LOCAL[left.opcode] and (right.opcode == Op.INT or right.opcode == Op.NULL):
                found.append((left, right))
    elif opcode == Op.XOR and operands[1] is TRUE:
        _add_implied(operands[0], not truth, found, depth + 1)
    elif opcode == (Op.AND if truth else Op.OR):
        _add_implied(operands[0], truth, found, depth + 1)
        _add_implied(operands[1], truth, found, depth + 1)
    elif opcode == Op.SELECT and (operands[2] is FALSE if truth else operands[1] is TRUE):
        _add_implied(operands[0], truth, found, depth + 1)
        _add_implied(operands[1 if truth else 2], truth, found, depth + 1)


def constants_on_edge(source: Block, target: Block) -> list[tuple[Value, Value]]:
    """What is known on going from `source` to `target`, where one edge leads there."""
    terminator = source.terminator
    blocks = terminator.blocks
    if terminator.opcode == Op.BR and terminator.operands and blocks[0] is not blocks[1]:
        return implied_constants(terminator.operands[0], blocks[0] is target)
    if terminator.opcode == Op.SWITCH and blocks[0] is not target:
        subject = terminator.operands[0]
        if Is.LOCAL[subject.opcode]:
            return [(subject, terminator.operands[terminator.incoming_index(target)])]
    return []


@final
class _Fact:
    def __init__(self, constant: Value, block: Block) -> None:
        self.constant = constant
        self.block = block


@final
class EdgeFacts:
    """For a walk in the dominator tree's preorder."""

    def __init__(self, dominators: DominatorTree) -> None:
        self._dominators = dominators
        self._facts: list[_Fact | None] = [None] * dominators.function.value_limit

    def enter(self, block: Block) -> None:
        if len(block.preds) == 1:
            self._learn(constants_on_edge(block.preds[0], block), block)

    def assume(self, condition: Value, block: Block) -> None:
        """It holds from here on, in the block being walked."""
        self._learn(implied_constants(condition, True), block)

    def _learn(self, pairs: list[tuple[Value, Value]], block: Block) -> None:
        for value, constant in pairs:
            if value.id < len(self._facts) and self.constant_for(value, block) is None:
                self._facts[value.id] = _Fact(constant, block)

    def constant_for(self, value: Value, block: Block) -> Value | None:
        if not 0 <= value.id < len(self._facts) or not Is.LOCAL[value.opcode]:
            return None
        fact = self._facts[value.id]
        if fact is None or not self._dominators.dominates(fact.block, block):
            return None
        return fact.constant

    def apply(self, instruction: Instruction) -> None:
        """Puts the constants in place of the operands of what is no phi."""
        operands = instruction.operands
        for index in range(len(operands)):
            if Is.LOCAL[operands[index].opcode]:
                constant = self.constant_for(operands[index], instruction.block)
                if constant is not None and not _must_stay(instruction):
                    instruction.set_operand(index, constant)


def _must_stay(user: Instruction) -> bool:
    """A marker needs its alloca, and a return must give what a musttail call gave."""
    if user.opcode == Op.RET:
        return user.previous is not None and user.previous.flags & Flag.MUSTTAIL != 0
    return is_lifetime_marker(user)
