"""The scalars that step through the vector loop: pointers, and the first lanes of counters."""

from __future__ import annotations

from typing import final

from imugi.analysis.loops.forest import Loop
from imugi.analysis.loops.scev.nests import Affine
from imugi.analysis.loops.scev.sums import Sum
from imugi.ir.block import Block
from imugi.ir.builder import Builder
from imugi.ir.constants import ConstantInt, const_int
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.types import I8, Type
from imugi.ir.value import Value
from imugi.passes.vector.loop_vectorize.plan import VectorPlan
from imugi.support.bits import is_power_of_two, log2
from imugi.transform.expand import Expander


@final
class NewLoop:
    """One of the loops that are being written. It has no branch but its last."""

    def __init__(self, before: Block, header: Block) -> None:
        self.before = before
        self.header = header
        self.stepped: list[tuple[Instruction, Sum]] = []  # Phis, and what a scalar trip adds.
        self.carried: list[tuple[Instruction, Value]] = []  # Phis, and their next values.

    def phi(self, start: Value) -> Instruction:
        made = Builder(self.header).phi(start.type)
        made.add_incoming(start, self.before)
        return made


@final
class Cursors:
    """Values that differ by a constant share a phi."""

    def __init__(self, plan: VectorPlan, setup: Expander, loops: dict[Loop, NewLoop]) -> None:
        self.plan = plan
        self.setup = setup
        self.loops = loops
        self._phis: dict[object, tuple[Value, int]] = {}  # Each with the constant that it has.
        self._strides: dict[tuple[Sum, Value, Type], Value] = {}
        self._advanced: dict[Value, Value] = {}

    def at_first_lane(self, builder: Builder, value: Affine, type: Type, length: Value) -> Value:
        """In a mirrored loop, that is one step short of where the next trip starts."""
        step = value.steps[0]
        if not self.plan.is_mirrored or step.is_zero:
            return self.at_first_trip(builder, value, type)
        earlier = Affine(value.start.minus(step), value.loops, value.steps)
        phi, rest = self._cursor(earlier, len(value.steps), type)
        return self._offset(builder, self.advanced(builder, phi, step, length), rest)

    def at_first_trip(self, builder: Builder, value: Affine, type: Type) -> Value:
        phi, rest = self._cursor(value, len(value.steps), type)
        return self._offset(builder, phi, rest)

    def advanced(self, builder: Builder, phi: Value, step: Sum, length: Value | None) -> Value:
        """After so many scalar trips; by default, one."""
        if phi not in self._advanced:
            type = self.plan.index if phi.type.is_pointer else phi.type
            if length is None:
                amount = self.setup.expand(step, type)
            else:
                amount = self._stride(builder, step, length, type)
            self._advanced[phi] = _advance(builder, phi, amount)
        return self._advanced[phi]

    def _stride(self, builder: Builder, step: Sum, length: Value, type: Type) -> Value:
        key = (step, length, type)
        if key not in self._strides:
            factor = self.setup.expand(step, type)
            size = factor.signed if isinstance(factor, ConstantInt) else 0
            if size == 1:
                found = builder.resize(length, type)
            elif size < 0 and size != -1 << type.width - 1:
                up = self._stride(builder, step.scaled(-1), length, type)
                found = builder.binary(Op.SUB, const_int(type, 0), up)
            else:
                count = self._stride(builder, Sum(1, {}), length, type)
                if is_power_of_two(size):
                    found = builder.binary(Op.SHL, count, const_int(type, log2(size)))
                else:
                    found = builder.binary(Op.MUL, count, factor)
            self._strides[key] = found
        return self._strides[key]

    def _cursor(self, value: Affine, depth: int, type: Type) -> tuple[Value, int]:
        """The value as the first `depth` loops move it, but for a constant, and that constant."""
        while depth and value.steps[depth - 1].is_zero:
            depth -= 1
        start = value.start
        if not depth:
            return self.setup.expand(start, type), 0
        loop = self.loops[value.loops[depth - 1]]
        key = (Sum(0, start.terms), tuple(value.steps[:depth]), tuple(value.loops[:depth]), type)
        if key not in self._phis:
            outer, rest = self._cursor(value, depth - 1, type)
            phi = loop.phi(outer)
            loop.stepped.append((phi, value.steps[depth - 1]))
            self._phis[key] = phi, start.constant - rest
        found, constant = self._phis[key]
        return found, start.constant - constant

    def _offset(self, builder: Builder, value: Value, amount: int) -> Value:
        type = self.plan.index if value.type.is_pointer else value.type
        return _advance(builder, value, const_int(type, amount)) if amount else value


def _advance(builder: Builder, value: Value, amount: Value) -> Value:
    if value.type.is_pointer:
        return builder.gep(I8, value, [amount])
    return builder.binary(Op.ADD, value, amount)
