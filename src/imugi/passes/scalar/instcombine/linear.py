"""Sums of multiples: what `+`, `-`, `~`, and `*` or `<<` by constants make of a few values."""

from __future__ import annotations

from typing import Final, final

from imugi.ir.constants import ConstantInt, const_int
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Op
from imugi.ir.types import Type
from imugi.ir.value import Value
from imugi.passes.scalar.instcombine.folder import Folder
from imugi.rewrite.complements import not_operand
from imugi.rewrite.draft import Draft
from imugi.support.bits import is_power_of_two, log2, to_signed

_MAX_DEPTH: Final = 4


def _is_linear(value: Value) -> bool:
    opcode = value.opcode
    if opcode == Op.ADD or opcode == Op.SUB:
        return True
    if opcode == Op.MUL or opcode == Op.SHL:
        amount = value.operands[1]
        return isinstance(amount, ConstantInt) and (
            opcode == Op.MUL or amount.unsigned < value.type.width
        )
    if opcode == Op.OR:
        return isinstance(value, Instruction) and value.flags & Flag.DISJOINT != 0
    return not_operand(value) is not None


@final
class _Sum:
    """With `shared`, it also looks into values that have other users."""

    def __init__(self, type: Type, shared: bool) -> None:
        self.type = type
        self.shared = shared
        self.values: list[Value] = []
        self.factors: list[int] = []
        self.constant = 0
        self.has_merged = False  # Has anything cancelled or combined?
        self.has_shared = False

    def add(self, value: Value, factor: int, depth: int) -> None:
        if isinstance(value, ConstantInt):
            self.has_merged = self.has_merged or self.constant != 0 or value.signed == 0
            self.constant += factor * value.signed
        elif (
            depth > _MAX_DEPTH or not _is_linear(value) or (value.use_count > 1 and not self.shared)
        ):
            if value in self.values:
                self.factors[self.values.index(value)] += factor
                self.has_merged = True
            else:
                self.values.append(value)
                self.factors.append(factor)
        else:
            self.has_shared = self.has_shared or value.use_count > 1
            self.expand(value, factor, depth + 1)

    def expand(self, inst: Value, factor: int, depth: int) -> None:
        opcode = inst.opcode
        left, right = inst.operands
        if opcode == Op.MUL or opcode == Op.SHL:
            assert isinstance(right, ConstantInt)
            self.has_merged = self.has_merged or abs(factor) != 1
            self.add(
                left, factor * right.signed if opcode == Op.MUL else factor << right.unsigned, depth
            )
        else:
            self.add(left, -factor if opcode == Op.XOR else factor, depth)
            self.add(right, -factor if opcode == Op.SUB else factor, depth)

    def build(self, draft: Draft) -> Value:
        factors = [to_signed(factor, self.type.width) for factor in self.factors]
        constant: Value = const_int(self.type, self.constant)
        zero = const_int(self.type, 0)
        total: Value = zero
        if not any(factor > 0 for factor in factors):
            total, constant = constant, zero
        for subtracts in (False, True):
            for value, factor in zip(self.values, factors):
                if factor and (factor < 0) == subtracts:
                    if total is zero and factor != -1:
                        total = _multiple(draft, value, factor)
                    else:
                        part = _multiple(draft, value, abs(factor))
                        total = draft.binary(Op.SUB if subtracts else Op.ADD, total, part)
        return draft.binary(Op.ADD, total, constant)


def _multiple(draft: Draft, value: Value, factor: int) -> Value:
    if is_power_of_two(factor):
        return draft.with_number(Op.SHL, value, log2(factor))
    return draft.with_number(Op.MUL, value, factor)


def fold_sum(folder: Folder, inst: Instruction) -> Value | None:
    left, right = inst.operands
    if not inst.type.is_int or not (_is_linear(left) or _is_linear(right)) or not _is_linear(inst):
        return None
    draft = folder.draft
    for shared in (True, False):
        total = _Sum(inst.type, shared)
        total.expand(inst, 1, 0)
        if not total.has_merged:
            break
        result = total.build(draft)
        is_smaller = len([factor for factor in total.factors if factor]) < len(total.factors)
        accepted = draft.accept(result, 0 if is_smaller and len(draft.made) <= 1 else 1)
        if accepted is not None or not total.has_shared:
            return accepted
    return None
