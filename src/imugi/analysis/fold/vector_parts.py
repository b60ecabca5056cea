"""Identities of the intrinsics that put a vector into a longer one or a tuple, and take it out."""

from __future__ import annotations

from typing import Final

from imugi.ir.constants import ConstantInt, const_splat, element_of
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.types import Kind, Type
from imugi.ir.value import Value

_INSERTION_OF: Final = {
    "vector.extract": "vector.insert",
    "riscv.tuple.extract": "riscv.tuple.insert",
}
_EXTRACTION_OF: Final = {
    "vector.insert": "vector.extract",
    "riscv.tuple.insert": "riscv.tuple.extract",
}
_CHAIN_LIMIT: Final = 16


def simplify_part(call: Instruction, operands: list[Value]) -> Value | None:
    name = call.intrinsic
    if name in _INSERTION_OF:
        return _extracted(_INSERTION_OF[name], operands[0], operands[1], call.type)
    if name not in _EXTRACTION_OF:
        return None
    whole, part, index = operands[:3]
    if part.type is whole.type:
        return part
    if part.opcode == Op.POISON:
        return whole
    if isinstance(part, Instruction) and part.intrinsic == _EXTRACTION_OF[name]:
        source = part.operands[0]
        if part.operands[1] is index and source.type is whole.type:
            return source if source is whole or whole.opcode == Op.POISON else None
    return None


def _extracted(insertion: str, whole: Value, index: Value, type: Type) -> Value | None:
    if whole.type is type:
        return whole
    for _ in range(_CHAIN_LIMIT):
        if not isinstance(whole, Instruction) or whole.intrinsic != insertion:
            break
        part, place = whole.operands[1:3]
        if place is index and part.type is type:
            return part
        if not _are_apart(whole.type, part.type, place, type, index):
            return None
        whole = whole.operands[0]
    is_uniform = whole.is_constant and whole.type.is_vector and whole.opcode != Op.AGGREGATE
    lane = element_of(whole, 0) if is_uniform else None
    return None if lane is None else const_splat(type, lane)


def _are_apart(whole: Type, one: Type, first: Value, other: Type, second: Value) -> bool:
    if not isinstance(first, ConstantInt) or not isinstance(second, ConstantInt):
        return False
    if whole.kind == Kind.TARGET:
        return first.unsigned != second.unsigned
    # The index of a scalable part is multiplied by `vscale`, and that of a fixed one is not.
    gap = second.unsigned - first.unsigned
    return one.scalable == other.scalable and (gap >= one.count or -gap >= other.count)


def splatted(vector: Value, choices: Value) -> Value | None:
    """The scalar that a shuffle of `vector` puts in every lane, if it does."""
    if choices.opcode != Op.NULL:
        return None
    if vector.opcode != Op.INSERTELEMENT:
        return element_of(vector, 0)
    index = vector.operands[2]
    return vector.operands[1] if isinstance(index, ConstantInt) and index.signed == 0 else None
