"""Finds an equal instruction that dominates, for a walk in the dominator tree's preorder.

Such a walk never returns to a subtree that it has left, so an entry that does not dominate the
current block is dropped for good. Addresses only spread entries over buckets: no answer depends
on them.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.ir.block import Block
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op, swapped_predicate
from imugi.transform.motion import is_identical, is_same_operation

_COMMUTATIVE_INTRINSICS: Final = frozenset(["smin", "smax", "umin", "umax"])


@final
class _Expression:
    def __init__(self, instruction: Instruction, key: int, below: _Expression | None) -> None:
        self.instruction = instruction
        self.block = instruction.block
        self.key = key
        self.below = below


@final
class AvailableExpressions:
    def __init__(self, dominators: DominatorTree, size: int) -> None:
        self._dominators = dominators
        self._buckets: list[_Expression | None] = [None] * (size | 1)

    def find(self, instruction: Instruction, block: Block) -> Instruction | None:
        """The latest equal entry that dominates `block`."""
        key = _key(instruction)
        entry = self._top(key, block)
        while entry is not None:
            if entry.key == key:
                other = entry.instruction
                if other.parent is not None and computes_the_same(other, instruction):
                    return other
            entry = entry.below
        return None

    def add(self, instruction: Instruction) -> None:
        key = _key(instruction)
        entry = _Expression(instruction, key, self._top(key, instruction.block))
        self._buckets[key % len(self._buckets)] = entry

    def _top(self, key: int, block: Block) -> _Expression | None:
        index = key % len(self._buckets)
        entry = self._buckets[index]
        while entry is not None and not self._dominators.dominates(entry.block, block):
            entry = self._buckets[index] = entry.below
        return entry


def _key(instruction: Instruction) -> int:
    key = instruction.opcode
    if key == Op.PHI:
        key += instruction.block.id  # Phis of the same constants abound, in different blocks.
    for operand in instruction.operands:
        address = id(operand) >> 4 & 0xFFFFFF
        key += address * address >> 8  # A sum, so that the order of operands does not matter.
    return key


def computes_the_same(first: Instruction, second: Instruction) -> bool:
    """Identical, or so but for the order of operands that commute."""
    if is_identical(first, second):
        return True
    one = first.operands
    two = second.operands
    if len(one) < 2 or len(two) < 2 or one[0] is not two[1] or one[1] is not two[0]:
        return False
    opcode = first.opcode
    if opcode == Op.ICMP or opcode == Op.FCMP:
        return second.opcode == opcode and second.predicate == swapped_predicate(first.predicate)
    if not is_same_operation(first, second):
        return False
    return Is.COMMUTATIVE[opcode] or (
        first.intrinsic in _COMMUTATIVE_INTRINSICS and first.callee is second.callee
    )
