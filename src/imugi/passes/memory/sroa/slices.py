"""Finds every access to a stack slot, and the bytes that it touches."""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.memory.effects import is_lifetime_marker, is_memory_intrinsic, is_volatile
from imugi.analysis.memory.pointers import constant_offset, has_fixed_size, object_size
from imugi.ir.constants import ConstantInt
from imugi.ir.instruction import Instruction
from imugi.ir.layout import DataLayout
from imugi.ir.opcodes import Flag, Op
from imugi.ir.types import Type
from imugi.passes.memory.sroa.prepare import can_unfold, unfold

_MAX_UNFOLDINGS: Final = 4


@final
class Slice:
    """A load or store of `type`, or without one, one side of a memory intrinsic."""

    def __init__(
        self, access: Instruction, start: int, size: int, type: Type | None, is_write: bool
    ) -> None:
        self.access = access
        self.start = start
        self.end = start + size
        self.type = type
        self.is_write = is_write


@final
class Accesses:
    def __init__(self) -> None:
        self.slices: list[Slice] = []
        self.markers: list[Instruction] = []  # Of the lifetime.
        self.addresses: list[Instruction] = []  # Each after the one that it is computed from.
        self.obstacles: list[Instruction] = []  # What must be unfolded first.


def find_slices(alloca: Instruction) -> Accesses | None:
    """None if the address escapes or varies. It may first unfold accesses into simpler ones."""
    layout = alloca.function.module.layout
    size = object_size(alloca, layout)
    if size < 0:
        return None
    for _ in range(_MAX_UNFOLDINGS):
        found = _collect(alloca, size, layout)
        if found is None or not found.obstacles:
            return found
        for obstacle in found.obstacles:
            if obstacle.parent is not None and can_unfold(obstacle):
                unfold(obstacle)
    return None


def _collect(alloca: Instruction, size: int, layout: DataLayout) -> Accesses | None:
    found = Accesses()
    pointers = [alloca]
    offsets = [0]
    while pointers:
        pointer = pointers.pop()
        offset = offsets.pop()
        for user in pointer.users_view():
            if user.opcode == Op.GETELEMENTPTR:
                step = constant_offset(user, layout)
                if step is None:
                    return None
                found.addresses.append(user)
                pointers.append(user)
                offsets.append(offset + step)
            elif not _add_access(found, user, pointer, offset, layout):
                return None
    copies: set[Instruction] = set()
    for each in found.slices:
        if each.start < 0 or each.end > size or each.access in copies:
            return None  # Out of bounds, or a copy from the slot to itself.
        if each.type is None:
            copies.add(each.access)
    return found


def _add_access(
    found: Accesses, user: Instruction, pointer: Instruction, offset: int, layout: DataLayout
) -> bool:
    opcode = user.opcode
    if opcode == Op.LOAD or opcode == Op.STORE:
        is_store = opcode == Op.STORE
        type = user.operands[0].type if is_store else user.type
        if not user.is_simple or not has_fixed_size(type):
            return False
        if is_store and user.operands[0] is pointer:
            return False
        if not type.is_aggregate:
            found.slices.append(Slice(user, offset, layout.store_size(type), type, is_store))
            return True
    elif is_lifetime_marker(user):
        found.markers.append(user)
        return True
    elif is_memory_intrinsic(user):
        length = user.operands[2]
        if not isinstance(length, ConstantInt) or is_volatile(user) or user.flags & Flag.MUSTTAIL:
            return False
        found.slices.append(Slice(user, offset, length.unsigned, None, user.operands[0] is pointer))
        return True
    found.obstacles.append(user)
    return can_unfold(user)
