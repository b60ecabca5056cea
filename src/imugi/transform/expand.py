"""Turns symbolic sums into instructions. None gets a flag, so none makes new poison."""

from __future__ import annotations

from typing import final

from imugi.analysis.loops.scev.sums import Compound, CompoundKind, Sum, Term, of_term
from imugi.ir.builder import Builder
from imugi.ir.constants import const_expression, const_int
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.types import I8, Type, int_type
from imugi.ir.value import Value
from imugi.support.bits import is_power_of_two, log2


def scaling_cost(factor: int) -> int:
    """Roughly the instructions that a multiplication by a constant takes."""
    return 0 if factor == 1 else 1 if is_power_of_two(abs(factor)) else 3


def expansion_cost(value: Sum) -> int:
    """Roughly the instructions that it takes."""
    cost = max(len(value.terms) + (value.constant != 0) - 1, 0)
    for term, factor in value.terms.items():
        cost += scaling_cost(abs(factor))
        if isinstance(term, Compound):
            cost += sum([expansion_cost(part) for part in term.parts])
            if term.form == CompoundKind.QUOTIENT:
                divisor = term.parts[1]
                cost += 1 if divisor.is_constant and is_power_of_two(divisor.constant) else 6
            elif term.form != CompoundKind.ADDRESS:
                cost += (
                    3
                    if term.form == CompoundKind.CHOICE
                    else 2
                    if term.form == CompoundKind.PRODUCT
                    else 1
                )
    return cost


@final
class Expander:
    """Inserts before one instruction, which the terms must dominate, and builds nothing twice."""

    def __init__(self, before: Instruction) -> None:
        self.builder = Builder(before)
        self.stand_ins: dict[Value, Value] = {}  # What to read in place of a term.
        self._layout = before.function.module.layout
        self._built: dict[tuple[Sum, Type], Value] = {}

    def expand(self, value: Sum, type: Type) -> Value:
        """The sum modulo the width of `type`. For a pointer, one term must be its base."""
        integer = self._layout.index_type(type) if type.is_pointer else type
        value = value.wrapped(integer.width)
        if value.is_constant:
            return const_int(type, value.constant)
        found = self._built.get((value, type))
        if found is None:
            if value.constant:
                found = self.add(self.expand(Sum(0, value.terms), type), value.constant)
            elif type.is_pointer:
                base = pointer_base(value)
                found = self.advance(base, self.expand(value.minus(of_term(base)), integer))
            else:
                found = self._total(value, type)
            self._built[value, type] = found
        return found

    def add(self, value: Value, amount: int) -> Value:
        type = self._layout.index_type(value.type) if value.type.is_pointer else value.type
        return self.advance(value, const_int(type, amount))

    def advance(self, value: Value, amount: Value) -> Value:
        """An integer plus `amount`, or a pointer that many bytes on."""
        if amount is const_int(amount.type, 0):
            return value
        if not value.type.is_pointer:
            return self.builder.binary(Op.ADD, value, amount)
        if value.is_constant and amount.is_constant:
            return const_expression(Op.GETELEMENTPTR, value.type, [value, amount], 0, I8)
        return self.builder.gep(I8, value, [amount])

    def _total(self, value: Sum, type: Type) -> Value:
        if len(value.terms) == 1:
            for term, factor in value.terms.items():
                if factor == 1 or type.width == 1:  # In one bit, 1 has wrapped to -1.
                    return self._term(term, type)
                return self._scale(self.expand(of_term(term), type), factor)
        total: Value | None = None
        for sign in (1, -1):
            for term, factor in value.terms.items():
                if factor * sign < 0:
                    continue
                if total is None:
                    total = self.expand(of_term(term).scaled(factor), type)
                else:
                    part = self.expand(of_term(term).scaled(factor * sign), type)
                    total = self.builder.binary(Op.ADD if sign > 0 else Op.SUB, total, part)
        assert total is not None
        return total

    def _scale(self, value: Value, factor: int) -> Value:
        type = value.type
        if factor == -1:
            return self.builder.binary(Op.SUB, const_int(type, 0), value)
        if is_power_of_two(factor):
            return self.builder.binary(Op.SHL, value, const_int(type, log2(factor)))
        return self.builder.binary(Op.MUL, value, const_int(type, factor))

    def _term(self, term: Term, type: Type) -> Value:
        builder = self.builder
        if isinstance(term, Value):
            value = self.stand_ins.get(term, term)
            if not value.type.is_pointer:
                return builder.resize(value, type, True)
            address = builder.cast(Op.PTRTOINT, value, self._layout.index_type(value.type))
            return builder.resize(address, type)
        parts = term.parts
        if term.form == CompoundKind.ADDRESS:
            return self.expand(parts[0], type)
        if term.form == CompoundKind.PRODUCT:
            return builder.binary(Op.MUL, self.expand(parts[0], type), self.expand(parts[1], type))
        own = int_type(term.width)
        first = self.expand(parts[0], own)
        if term.form == CompoundKind.CHOICE:
            test = builder.compare(term.predicate, first, self.expand(parts[1], own))
            return builder.select(test, self.expand(parts[2], type), const_int(type, 0))
        if term.form == CompoundKind.QUOTIENT:
            divisor = parts[1].constant
            if parts[1].is_constant and is_power_of_two(divisor):
                first = builder.binary(Op.LSHR, first, const_int(own, log2(divisor)))
            else:
                first = builder.binary(Op.UDIV, first, self.expand(parts[1], own))
        return builder.resize(first, type, term.form == CompoundKind.SIGNED)


def pointer_base(value: Sum) -> Value:
    """The pointer from which the sum of a pointer is derived."""
    return [term for term in value.terms if isinstance(term, Value) and term.type.is_pointer][0]
