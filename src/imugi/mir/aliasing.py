"""May two machine instructions touch the same byte?

A memory operand is a summary of what the IR knew, in four parts, and any one can tell two accesses
apart. In `void f(int *p, float *q) { int a[4]; ... }`:

- the base and offset: `p[i]` and `p[i + 1]` have one base, and lie four bytes apart;
- the object: `a[i]` and a global are in different ones;
- the storage: `p` was there before `a` was, and no pointer reaches a spill slot;
- the type: `*p` is an int and `*q` a float.

The summary holds only strings and numbers, so it is quick to compare and has a text form. An answer
is about two instructions in one run of one block.

Variables whose lives do not overlap share a slot, and the markers that kept their accesses in order
are gone by now. So such variables count as one object, and types are not trusted of anything that
may be in that slot.

The stack protector's guard is there to catch accesses that leave their object, so it has no summary
and meets them all.
"""

from __future__ import annotations

from typing import Final

from imugi.analysis.memory.pointers import is_local_object
from imugi.analysis.memory.queries import location_of
from imugi.analysis.memory.type_tags import access_tag, may_overlap
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.value import Value
from imugi.isa.registers import FIRST_VIRTUAL
from imugi.mir.code import MachineInstruction
from imugi.mir.function import MachineFunction
from imugi.mir.operands import MemoryOperand, Storage, slot_memory

_LARGEST_ACCESS: Final = 1 << 16


def may_alias(
    function: MachineFunction, first: MachineInstruction, second: MachineInstruction
) -> bool:
    """For two that access memory. It says nothing of order: see `must_follow`."""
    one = memory_of(function, first)
    two = memory_of(function, second)
    if one is None or two is None:
        known = one if two is None else two
        return known is None or known.storage != Storage.SPILL
    if one.base and one.base == two.base:
        if not _ranges_meet(one.offset, one.size, two.offset, two.size):
            return False
    elif _are_in_different_objects(one, two) or _have_different_types(one, two):
        return False
    # The pieces of an access that was split have one summary, but different immediates.
    base = first.uses[-1] if first.uses else 0
    if base >= FIRST_VIRTUAL and first.is_access_at(base) and second.is_access_at(base):
        size = first.declaration.access_size or one.size
        other_size = second.declaration.access_size or two.size
        return _ranges_meet(first.immediate, size, second.immediate, other_size)
    return True


def _ranges_meet(start: int, size: int, other_start: int, other_size: int) -> bool:
    return start < other_start + other_size and other_start < start + size


def _are_in_different_objects(one: MemoryOperand, two: MemoryOperand) -> bool:
    if one.object and two.object:
        return one.object != two.object
    named, other = (one, two) if one.object else (two, one)
    if named.storage == Storage.LOCAL:
        return other.storage == Storage.ARGUMENT
    return named.storage == Storage.SPILL


def _have_different_types(one: MemoryOperand, two: MemoryOperand) -> bool:
    if one.type_tag is None or two.type_tag is None or (one.object and one.object == two.object):
        return False
    first = access_tag(one.type_tag)
    second = access_tag(two.type_tag)
    return first is not None and second is not None and not may_overlap(first, second)


def memory_of(function: MachineFunction, instruction: MachineInstruction) -> MemoryOperand | None:
    """Its memory operand, with all that the IR can tell filled in."""
    memory = instruction.memory
    slot = instruction.slot
    if slot is not None and slot is function.guard:
        return None
    if memory is None and slot is not None:
        return slot_memory(slot, instruction.immediate, _LARGEST_ACCESS)
    if memory is not None and memory.access is not None:
        _summarise(function, memory, memory.access)
        memory.access = None
    return memory


def _summarise(function: MachineFunction, memory: MemoryOperand, access: Instruction) -> None:
    if not memory.size:  # A vector, which may reach anywhere in its object.
        _summarise_vector(function, memory, access)
        return
    location = location_of(access)
    if location.size <= 0:
        return
    address = location.address
    terms = [(each.value, each.is_signed, each.factor) for each in address.terms]
    if abs(address.offset) < 1 << 30:  # Else the distance to another might wrap round.
        memory.base = _name_of(function, (address.base, *terms), "address")
        memory.offset = address.offset
        memory.size = location.size
    object = location.objects[0]
    if len(location.objects) == 1:
        _note_object(function, memory, object)
    is_unplaced = memory.storage == Storage.UNKNOWN or object.opcode == Op.ALLOCA
    if not (is_unplaced and function.reuses_stack):
        memory.type_tag = location.tbaa


def _summarise_vector(
    function: MachineFunction, memory: MemoryOperand, access: Instruction
) -> None:
    if access.opcode == Op.LOAD or access.opcode == Op.STORE:
        objects = location_of(access).objects
        if len(objects) == 1:
            _note_object(function, memory, objects[0])


def _note_object(function: MachineFunction, memory: MemoryOperand, object: Value) -> None:
    if isinstance(object, Instruction) and object.opcode == Op.ALLOCA:
        slot = function.variables.get(object)
        if slot is not None:  # Else it is dynamic, or somewhere inside a larger slot.
            memory.storage = Storage.LOCAL
            memory.object = slot.name
    elif is_local_object(object):
        memory.storage = Storage.LOCAL
        memory.object = _name_of(function, object, "object")
    elif object.opcode == Op.VARIABLE:
        memory.storage = Storage.GLOBAL
        memory.object = _name_of(function, object, "object")
    elif object.opcode == Op.ARGUMENT:
        memory.storage = Storage.ARGUMENT


def _name_of(function: MachineFunction, key: object, kind: str) -> str:
    names = function.address_names
    found = names.get(key)
    if found is None:
        found = names[key] = f"{kind}{len(names)}"
    return found
