"""What gives a load its value: an access that covers it, a memset, or fresh stack."""

from __future__ import annotations

from typing import final

from imugi.analysis.fold.constants import read_constant
from imugi.analysis.memory.effects import is_memory_intrinsic, is_volatile
from imugi.analysis.memory.pointers import strip_offset
from imugi.analysis.memory.queries import AliasAnalysis, Location, argument_location, distance
from imugi.ir.builder import Builder
from imugi.ir.constants import const_undef
from imugi.ir.globals import GlobalVariable
from imugi.ir.instruction import Instruction
from imugi.ir.layout import DataLayout
from imugi.ir.opcodes import Is, Op
from imugi.ir.types import Type
from imugi.ir.value import Value
from imugi.transform.bytes import extract_bytes, is_plain_scalar, repeat_byte
from imugi.transform.motion import reuse_load


@final
class AvailableValue:
    """The bytes of `value` from `offset` on, or with `is_repeated`, that byte over and over."""

    def __init__(self, value: Value, offset: int = 0, is_repeated: bool = False) -> None:
        self.value = value
        self.offset = offset
        self.is_repeated = is_repeated

    def is_free(self, type: Type) -> bool:
        """Does it need no instructions, which would run on paths that never reach the load?"""
        if self.is_repeated or self.value.type is not type:
            return Is.LEAF_CONSTANT[self.value.opcode]
        return True

    def materialise(self, load: Instruction, before: Instruction) -> Value:
        if self.is_repeated:
            return repeat_byte(Builder(before), self.value, load.type)
        reuse_load(self.value, load)
        return extract_bytes(Builder(before), self.value, self.offset, load.type)


def source_in(
    instruction: Instruction, wanted: Location, type: Type, aliases: AliasAnalysis
) -> AvailableValue | None:
    """What a load of `type` would see just after `instruction`, if that alone settles it."""
    opcode = instruction.opcode
    layout = aliases.layout
    if opcode == Op.LOAD or opcode == Op.STORE:
        value = instruction if opcode == Op.LOAD else instruction.operands[0]
        offset = _offset_within(aliases.location(instruction), wanted, layout)
        if type.holds_scalable and value.type is type:
            offset = 0 if distance(aliases.location(instruction), wanted, layout) == 0 else -1
        if offset < 0 or not instruction.is_simple:
            return None
        return AvailableValue(value, offset) if _can_read(value, type, layout) else None
    if opcode == Op.ALLOCA:
        return AvailableValue(const_undef(type)) if wanted.address.base is instruction else None
    if opcode != Op.CALL:
        return None
    if instruction.intrinsic == "lifetime.start":
        return (
            AvailableValue(const_undef(type))
            if wanted.address.base is instruction.operands[0]
            else None
        )
    if not is_memory_intrinsic(instruction) or is_volatile(instruction):
        return None
    offset = _offset_within(argument_location(instruction, 0), wanted, layout)
    if offset < 0:
        return None
    if instruction.intrinsic.startswith("memset"):
        return (
            AvailableValue(instruction.operands[1], 0, True)
            if is_plain_scalar(type, layout)
            else None
        )
    base, start = strip_offset(instruction.operands[1], layout)
    contents = base.known_contents if isinstance(base, GlobalVariable) else None
    constant = None if contents is None else read_constant(contents, start + offset, type, layout)
    return None if constant is None else AvailableValue(constant)


def _offset_within(outer: Location, inner: Location, layout: DataLayout) -> int:
    offset = distance(outer, inner, layout)
    if offset is None or inner.size <= 0 or offset + inner.size > outer.size:
        return -1
    return offset


def _can_read(value: Value, type: Type, layout: DataLayout) -> bool:
    if value.type is type:
        return True
    if not is_plain_scalar(value.type, layout) or not is_plain_scalar(type, layout):
        return False
    return layout.size_in_bits(value.type) % 8 == 0
