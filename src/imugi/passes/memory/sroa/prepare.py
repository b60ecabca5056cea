"""Unfolds what hides a slot's fields: loads and stores of aggregates, and of chosen addresses."""

from typing import Final

from imugi.analysis.memory.effects import (
    accessed_type,
    always_continues,
    is_safe_to_load,
    may_write_memory,
)
from imugi.analysis.memory.pointers import constant_offset
from imugi.ir.block import Block
from imugi.ir.builder import Builder
from imugi.ir.constants import const_poison, element_of
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.types import Kind, Type
from imugi.ir.value import Value
from imugi.support.bits import common_alignment

_MAX_FIELDS: Final = 64
_MAX_INCOMING: Final = 16
_MAX_DISTANCE: Final = 32


def can_unfold(user: Instruction) -> bool:
    opcode = user.opcode
    if opcode == Op.LOAD or opcode == Op.STORE:
        return _count_fields(accessed_type(user)) <= _MAX_FIELDS
    if opcode == Op.PHI:
        if len(user.operands) > _MAX_INCOMING or user.block.insertion_point is None:
            return False
    elif opcode != Op.SELECT:
        return False
    return all([_can_choose_late(user, each) for each in user.users_view()])


def unfold(user: Instruction) -> None:
    if user.opcode == Op.LOAD:
        user.replace_and_erase(_load_fields(user, user.type, 0))
    elif user.opcode == Op.STORE:
        _store_fields(user, user.operands[0], 0)
        user.erase()
    else:
        for each in user.users:
            each.replace_and_erase(_choose_late(user, each))
        user.erase()


def _count_fields(type: Type) -> int:
    if type.kind == Kind.ARRAY:
        return max(type.count * _count_fields(type.element), 1)
    count = 0
    for field in type.fields:
        count += _count_fields(field)
        if count > _MAX_FIELDS:
            break
    return max(count, 1)


def _load_fields(load: Instruction, type: Type, offset: int) -> Value:
    builder = Builder(load)
    if not type.is_aggregate:
        pointer = builder.offset(load.operands[0], offset)
        return builder.load(type, pointer, common_alignment(load.alignment, offset))
    layout = load.function.module.layout
    value: Value = const_poison(type)
    for index in range(type.member_count):
        field = _load_fields(load, type.member(index), offset + layout.offset_of(type, index))
        value = builder.insert_value(value, field, [index])
    return value


def _store_fields(store: Instruction, value: Value, offset: int) -> None:
    builder = Builder(store)
    type = value.type
    if not type.is_aggregate:
        pointer = builder.offset(store.operands[1], offset)
        builder.store(value, pointer, common_alignment(store.alignment, offset))
        return
    layout = store.function.module.layout
    for index in range(type.member_count):
        field = element_of(value, index) or builder.extract_value(value, [index])
        _store_fields(store, field, offset + layout.offset_of(type, index))


def _can_choose_late(choice: Instruction, user: Instruction) -> bool:
    """Could `user` be applied to each input of a phi or select, which then picks a result?"""
    is_load = user.opcode == Op.LOAD and user.is_simple
    if not is_load:
        if constant_offset(user, choice.function.module.layout) is None:
            return False
        if not all([each.opcode == Op.LOAD for each in user.users_view()]):
            return False
    if choice.opcode == Op.SELECT:
        return not is_load or all([is_safe_to_load(arm, user, user) for arm in choice.operands[1:]])
    if is_load and not _runs_on_entry(user, choice.block):
        return False
    for index in range(len(choice.operands)):
        pointer = choice.operands[index]
        end = choice.blocks[index].terminator
        if (
            (end.opcode != Op.BR and end.opcode != Op.SWITCH)
            or pointer is choice
            or pointer is user
        ):
            return False
        if is_load and len(end.blocks) > 1 and not is_safe_to_load(pointer, user, end):
            return False
    return True


def _runs_on_entry(load: Instruction, block: Block) -> bool:
    instruction = block.first_non_phi
    for _ in range(_MAX_DISTANCE):
        if instruction is load:
            return True
        following = instruction.next
        if following is None or may_write_memory(instruction) or not always_continues(instruction):
            break
        instruction = following
    return False


def _applied(user: Instruction, pointer: Value, before: Instruction) -> Value:
    made = user.clone([pointer, *user.operands[1:]])
    made.metadata = None
    made.insert_before(before)
    return made


def _choose_late(choice: Instruction, user: Instruction) -> Value:
    if choice.opcode == Op.SELECT:
        condition, first, second = choice.operands
        first = _applied(user, first, user)
        return Builder(user).select(condition, first, _applied(user, second, user))
    phi = Builder(choice.block).phi(user.type)
    for index in range(len(choice.operands)):
        block = choice.blocks[index]
        if phi.incoming_index(block) >= 0:
            phi.add_incoming(phi.incoming(block), block)
        else:
            phi.add_incoming(_applied(user, choice.operands[index], block.terminator), block)
    return phi
