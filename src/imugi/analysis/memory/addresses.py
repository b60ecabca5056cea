"""An address as a sum: a base pointer, a constant, and variables with constant factors.

The sum holds modulo the width of an index. It also holds in the integers if `is_exact`.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.memory.pointers import (
    MAX_STEPS,
    has_fixed_size,
    indexed_type,
    is_in_bounds,
    wrap_offset,
)
from imugi.ir.constants import ConstantInt
from imugi.ir.instruction import Instruction
from imugi.ir.layout import DataLayout
from imugi.ir.opcodes import Flag, Is, Op
from imugi.ir.types import Kind, Type
from imugi.ir.value import Value

_MAX_DEPTH: Final = 5


@final
class ScaledIndex:
    """`factor` times `value`, which is extended to the width of an index as `is_signed` says."""

    def __init__(self, value: Value, is_signed: bool, factor: int) -> None:
        self.value = value
        self.is_signed = is_signed
        self.factor = factor


_NO_TERMS: Final[list[ScaledIndex]] = []


@final
class Address:
    def __init__(self, pointer: Value, layout: DataLayout) -> None:
        self.offset = 0
        self.terms = _NO_TERMS
        self.is_exact = True
        for _ in range(MAX_STEPS):
            type = indexed_type(pointer)
            if type is None or not self._add_indices(pointer, type, layout):
                break
            pointer = pointer.operands[0]
        self.base = pointer
        wrapped = wrap_offset(self.offset, pointer.type, layout)
        if wrapped != self.offset:
            self.offset = wrapped
            self.is_exact = False

    def _add_indices(self, gep: Value, type: Type, layout: DataLayout) -> bool:
        if not gep.type.is_pointer or not has_fixed_size(type):
            return False
        operands = gep.operands
        width = 0
        for position in range(1, len(operands)):
            if not isinstance(operands[position], ConstantInt):
                width = layout.index_type(gep.type).width
                if operands[position].type.width > width:
                    return False
        if not is_in_bounds(gep):
            self.is_exact = False
        for position in range(1, len(operands)):
            index = operands[position]
            if position > 1:
                if type.kind == Kind.STRUCT and isinstance(index, ConstantInt):
                    self.offset += layout.offset_of(type, index.signed)
                    type = type.fields[index.signed]
                    continue
                type = type.element
            if not isinstance(index, ConstantInt):
                self._add_variable(index, layout.size_of(type), width)
            elif index.signed:
                self.offset += index.signed * layout.size_of(type)
        return True

    def _add_variable(self, value: Value, factor: int, width: int) -> None:
        is_signed = True
        for _ in range(_MAX_DEPTH):
            if not isinstance(value, Instruction):
                break
            opcode = value.opcode
            if opcode == Op.SEXT and is_signed:
                value = value.operands[0]
                continue
            if opcode == Op.ZEXT:
                is_signed = is_signed and value.flags & Flag.NNEG != 0
                value = value.operands[0]
                continue
            if not (Is.RING_OPERATOR[opcode] or opcode == Op.SHL or opcode == Op.OR):
                break
            right = value.operands[1]
            if not isinstance(right, ConstantInt):
                break
            number = right.signed if is_signed else right.unsigned
            if opcode == Op.OR and not value.flags & Flag.DISJOINT:
                break
            if opcode == Op.SHL and not 0 <= number < value.type.width - 1:
                break
            if opcode != Op.OR and not value.flags & (Flag.NSW if is_signed else Flag.NUW):
                if value.type.width < width:
                    break
                self.is_exact = False
            if opcode == Op.MUL:
                factor *= number
            elif opcode == Op.SHL:
                factor <<= number
            else:
                self.offset += -factor * number if opcode == Op.SUB else factor * number
            value = value.operands[0]
        self.terms = _with_term(self.terms, ScaledIndex(value, is_signed, factor))


def _with_term(terms: list[ScaledIndex], added: ScaledIndex) -> list[ScaledIndex]:
    result: list[ScaledIndex] = []
    factor = added.factor
    for term in terms:
        if term.value is added.value and term.is_signed == added.is_signed:
            factor += term.factor
        else:
            result.append(term)
    if factor:
        result.append(ScaledIndex(added.value, added.is_signed, factor))
    return result


def subtract_terms(first: list[ScaledIndex], second: list[ScaledIndex]) -> list[ScaledIndex]:
    for term in second:
        first = _with_term(first, ScaledIndex(term.value, term.is_signed, -term.factor))
    return first


def common_stride(terms: list[ScaledIndex], is_exact: bool) -> int:
    """A number that divides the sum of the terms, even where that wraps."""
    from math import gcd

    stride = 0
    for term in terms:
        stride = gcd(stride, term.factor)
    return stride if is_exact else stride & -stride
