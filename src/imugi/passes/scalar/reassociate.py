"""Regroups chains of one associative operator, where that saves work.

The leaves of a chain are sorted by how deep in loops they are computed. Constants then fold,
repeats cancel or merge, and what a loop never changes is combined first, for `licm` to hoist. A
chain that would gain nothing is left alone, since regrouping loses its flags.
"""

from __future__ import annotations

from typing import Final

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.fold.integer_operations import IDENTITIES
from imugi.analysis.loops.forest import Loop, LoopInfo
from imugi.ir.builder import Builder
from imugi.ir.constants import ConstantInt, const_int
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op, opcodes_in
from imugi.ir.value import Value
from imugi.passes.registry import function_pass
from imugi.support.statistics import Statistic
from imugi.transform.dead_code import erase_if_dead

_regrouped: Final = Statistic("reassociate", "Chains regrouped")
_MAX_LINKS: Final = 32
_INTEGER_BINARY: Final = opcodes_in(Is.INTEGER_BINARY)


@function_pass("reassociate", "Regroups sums and the like, so that constants and invariants meet")
def reassociate(function: Function) -> None:
    if not function.may_hold_any(_INTEGER_BINARY):
        return
    for block in DominatorTree.of(function).reverse_postorder:
        for root in block.instructions:
            operator = _operator(root)
            if operator < 0 or root.parent is None or not root.type.is_int:
                continue
            if root.use_count == 1 and _is_link(root, root.users_view()[0]):
                continue
            if _is_link(root.operands[0], root) or _is_link(root.operands[1], root):
                _regroup(root, operator, LoopInfo.of(function).loop_of(block))


def _operator(value: Value) -> int:
    opcode = value.opcode
    if opcode == Op.ADD or opcode == Op.SUB:
        return Op.ADD
    return opcode if opcode == Op.MUL or Is.BITWISE[opcode] else -1


def _is_link(value: Value, user: Instruction) -> bool:
    """Is it an inner part of the user's chain?"""
    if not isinstance(value, Instruction) or value.use_count != 1:
        return False
    return _operator(value) == _operator(user) and value.parent is user.parent


class _Chain:
    def __init__(self, root: Instruction, operator: int) -> None:
        self.operator = operator
        self.links = 0
        self.constant = IDENTITIES[operator]
        self.leaves: dict[Value, int] = {}  # How often each occurs; negative if subtracted.
        work: list[tuple[Value, int]] = [(root, 1)]
        while work:
            value, sign = work.pop()
            if value is root or (_is_link(value, root) and self.links < _MAX_LINKS):
                self.links += 1
                work.append((value.operands[1], -sign if value.opcode == Op.SUB else sign))
                work.append((value.operands[0], sign))
            elif isinstance(value, ConstantInt):
                self._fold(sign * value.signed)
            else:
                self._count(value, sign)
        self.constant = const_int(root.type, self.constant).signed
        self.leaves = {leaf: count for leaf, count in self.leaves.items() if count}

    def _fold(self, number: int) -> None:
        if self.operator == Op.ADD:
            self.constant += number
        elif self.operator == Op.MUL:
            self.constant *= number
        elif self.operator == Op.AND:
            self.constant &= number
        elif self.operator == Op.OR:
            self.constant |= number
        else:
            self.constant ^= number

    def _count(self, leaf: Value, sign: int) -> None:
        count = self.leaves.get(leaf, 0) + sign
        if self.operator == Op.XOR:
            count &= 1
        self.leaves[leaf] = 1 if self.operator in (Op.AND, Op.OR) else count


def _regroup(root: Instruction, operator: int, loop: Loop | None) -> None:
    chain = _Chain(root, operator)
    leaves = chain.leaves
    if operator == Op.MUL and any(count > 1 for count in leaves.values()):
        return
    fixed = [leaf for leaf in leaves if loop is not None and loop.is_invariant(leaf)]
    varying = [leaf for leaf in leaves if leaf not in fixed]
    has_constant = const_int(root.type, chain.constant) is not const_int(
        root.type, IDENTITIES[operator]
    )
    # Each group is begun by a leaf that is added, if it has one.
    order = [
        leaf
        for group in (fixed, varying)
        for sign in (1, -1)
        for leaf in group
        if leaves[leaf] * sign > 0
    ]
    if fixed and varying:
        links = len(varying)
    else:
        links = len(leaves) - 1 + (has_constant or all(count < 0 for count in leaves.values()))
    links += len([leaf for leaf in varying or fixed if abs(leaves[leaf]) > 1])
    if links >= chain.links:
        return
    builder = Builder(root)
    constant = const_int(root.type, chain.constant)
    is_first = bool(fixed and varying) or not any(count > 0 for count in leaves.values())
    total: Value | None = constant if is_first and has_constant else None
    for leaf in order:
        count = leaves[leaf]
        if abs(count) > 1:
            leaf = builder.binary(Op.MUL, leaf, const_int(root.type, abs(count)))
        if count < 0:
            total = builder.binary(Op.SUB, total or const_int(root.type, 0), leaf)
        else:
            total = leaf if total is None else builder.binary(operator, total, leaf)
    if total is not None and has_constant and not is_first:
        total = builder.binary(operator, total, constant)
    root.replace_all_uses_with(total or constant)
    erase_if_dead(root)
    _regrouped.add()
