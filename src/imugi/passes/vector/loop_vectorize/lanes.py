"""Builds instructions on vectors of one number of lanes."""

from __future__ import annotations

from typing import final

from imugi.ir.attributes import EMPTY_SET
from imugi.ir.builder import Builder
from imugi.ir.constants import TRUE, Constant, const_int, const_null, const_poison, const_splat
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op
from imugi.ir.types import I32, I64, Type, vector_type
from imugi.ir.value import Value


@final
class Lanes:
    def __init__(self, count: int) -> None:
        self.count = count  # For each 64 bits of a register.
        self.all = const_splat(self.type(TRUE.type), TRUE)

    def type(self, element: Type) -> Type:
        return vector_type(element, self.count, True)

    def in_first_lane(self, builder: Builder, value: Value) -> Value:
        operands = [const_poison(self.type(value.type)), value, const_int(I64, 0)]
        return builder.insert(Instruction(Op.INSERTELEMENT, self.type(value.type), operands))

    def splat(self, builder: Builder, value: Value) -> Value:
        type = self.type(value.type)
        if isinstance(value, Constant) and Is.LEAF_CONSTANT[value.opcode]:
            return const_splat(type, value)
        first = self.in_first_lane(builder, value)
        operands = [first, const_poison(type), const_null(self.type(I32))]
        return builder.insert(Instruction(Op.SHUFFLEVECTOR, type, operands))

    def numbers(self, builder: Builder, element: Type) -> Value:
        """0, 1, 2 and so on."""
        return builder.intrinsic("stepvector", [self.type(element)], self.type(element), [])


def lane_of(builder: Builder, vector: Value, index: Value) -> Value:
    return builder.insert(Instruction(Op.EXTRACTELEMENT, vector.type.element, [vector, index]))


def call_alike(builder: Builder, name: str, arguments: list[Value], flags: int = 0) -> Instruction:
    """An intrinsic whose result has the type of its first argument."""
    call = builder.intrinsic(name, [arguments[0].type], arguments[0].type, arguments)
    call.set_flags(flags)
    return call


def with_alignment(call: Instruction, pointer: int, alignment: int) -> Instruction:
    aligned = EMPTY_SET.adding("align", str(alignment))
    call.attributes = call.attributes.with_parameter(pointer, aligned)
    return call
