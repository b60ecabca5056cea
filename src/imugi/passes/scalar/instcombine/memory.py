"""Loads, stores, and the intrinsics that copy and fill memory."""

from __future__ import annotations

from typing import Final

from imugi.analysis.fold.memory import constant_object, fold_load
from imugi.analysis.memory.addresses import Address
from imugi.analysis.memory.effects import is_lifetime_marker, is_memory_intrinsic, is_volatile
from imugi.analysis.memory.pointers import (
    is_dereferenceable,
    known_alignment,
    underlying_object,
)
from imugi.ir.builder import Builder
from imugi.ir.constants import ConstantInt, const_int, is_undefined
from imugi.ir.instruction import Instruction
from imugi.ir.layout import DataLayout
from imugi.ir.opcodes import Flag, Op
from imugi.ir.types import I1, I8, Type, int_type
from imugi.ir.value import Value
from imugi.passes.scalar.instcombine.folder import Folder
from imugi.passes.scalar.instcombine.worklist import Worklist
from imugi.support.bits import common_alignment
from imugi.transform.tables import may_read_tables

_MAX_USES: Final = 64
_WORD_SIZES: Final = (1, 2, 4, 8)
_KEPT_METADATA: Final = ("tbaa", "nontemporal", "invariant.load", "llvm.access.group")
_WIDEST_ACCESS: Final = 8
_MOST_PHIS: Final = 3


def fold_load_of_select(folder: Folder, load: Instruction) -> Value | None:
    """Of two constants, or of two stack slots, which may then live in registers."""
    select = load.operands[0]
    if select.opcode != Op.SELECT or not load.is_simple or select.operands[0].type is not I1:
        return None
    draft = folder.draft
    arms: list[Value] = []
    for pointer in select.operands[1:]:
        value: Value | None = fold_load(pointer, load.type, folder.layout)
        if value is None:
            is_slot = underlying_object(pointer).opcode == Op.ALLOCA
            if not is_slot or not is_dereferenceable(
                pointer, load.type, load.alignment, folder.layout
            ):
                return draft.accept(None)
            value = draft.like(load, [pointer])
        arms.append(value)
    return draft.accept(draft.select(select.operands[0], arms[0], arms[1]), -2)


def _is_plain_number(type: Type) -> bool:
    return type.is_float or (type.is_int and type.width % 8 == 0)


def load_as_used(work: Worklist, cast: Instruction) -> bool:
    """A load that is only bitcast loads the other type."""
    load = cast.operands[0]
    if not isinstance(load, Instruction) or load.opcode != Op.LOAD or load.use_count > 1:
        return False
    if not load.is_simple or not _is_plain_number(load.type) or not _is_plain_number(cast.type):
        return False
    retyped = Builder(load).load(cast.type, load.operands[0], load.alignment)
    for kind in _KEPT_METADATA:
        retyped.set_metadata(kind, load.get_metadata(kind))
    work.replace(cast, retyped)
    return True


def simplify_store(work: Worklist, store: Instruction) -> bool:
    value, pointer = store.operands
    if value.opcode == Op.BITCAST and store.is_simple:
        if _is_plain_number(value.type) and _is_plain_number(value.operands[0].type):
            work.set_operand(store, 0, value.operands[0])
            return True
    previous = store.previous
    writes_back = (
        value is previous and previous.opcode == Op.LOAD and previous.operands[0] is pointer
    )
    if (writes_back or is_undefined(value)) and store.is_simple:
        work.erase(store)
        return True
    return False


def _alignment_of(pointer: Value, layout: DataLayout, phis: list[Value]) -> int:
    """`phis` are on the way here. By induction, each is as aligned as what first enters it."""
    address = Address(pointer, layout)
    base = address.base
    alignment = _WIDEST_ACCESS if base in phis else known_alignment(base, layout)
    if base.opcode == Op.PHI and base not in phis and len(phis) < _MOST_PHIS:
        if 0 < len(base.operands) <= _MOST_PHIS:
            alignment = min([_alignment_of(each, layout, [*phis, base]) for each in base.operands])
    alignment = common_alignment(alignment, address.offset)
    for term in address.terms:
        alignment = common_alignment(alignment, term.factor)
    return alignment


def raise_alignment(work: Worklist, access: Instruction) -> bool:
    """To what the object is known to have, as a misaligned access may take many instructions."""
    type = access.type if access.opcode == Op.LOAD else access.operands[0].type
    if access.alignment * 8 >= type.width and not type.is_pointer or access.alignment >= 8:
        return False
    wanted = work.layout.alignment_of(type)
    _align_variable(access.operands[-1], min(wanted, work.layout.pointer_width() // 8))
    known = min(_alignment_of(access.operands[-1], work.layout, []), wanted)
    if known <= access.alignment:
        return False
    access.alignment = known
    access.count_edit()
    return True


def _align_variable(pointer: Value, alignment: int) -> None:
    """A local's alignment is ours to choose, and up to a word's it costs only padding."""
    variable = underlying_object(pointer)
    if isinstance(variable, Instruction) and variable.opcode == Op.ALLOCA:
        if variable.alignment < alignment:
            variable.alignment = alignment
            variable.count_edit()


def _alignment(work: Worklist, call: Instruction, index: int) -> int:
    stated = call.attributes.parameter(index).number("align")
    return max(stated, _alignment_of(call.operands[index], work.layout, []))


def simplify_memory_intrinsic(work: Worklist, call: Instruction) -> bool:
    if not is_memory_intrinsic(call) or is_volatile(call):
        return False
    target, source, length = call.operands[:3]
    size = length.unsigned if isinstance(length, ConstantInt) else -1
    if size == 0 or target is source or is_undefined(source) and source.type is I8:
        work.erase(call)
        return True
    is_copy = source.type.is_pointer
    if size not in _WORD_SIZES or not (is_copy or source.opcode == Op.INT):
        return False
    builder = Builder(call)
    type = int_type(8 * size)
    if isinstance(source, ConstantInt):
        value: Value = const_int(type, int.from_bytes(bytes([source.unsigned]) * size, "little"))
    else:
        value = builder.load(type, source, _alignment(work, call, 1))
    work.push(builder.store(value, target, _alignment(work, call, 0)))
    work.push(value)
    work.erase(call)
    return True


def _uses_of_object(root: Instruction) -> list[Instruction] | None:
    """Its users and theirs, through getelementptr; None if there are too many."""
    found: list[Instruction] = []
    pointers = [root]
    for pointer in pointers:
        if len(found) + pointer.use_count > _MAX_USES:
            return None
        for user in pointer.users_view():
            if user not in found:
                found.append(user)
                if user.opcode == Op.GETELEMENTPTR:
                    pointers.append(user)
    return found


def _is_write_into(user: Instruction, pointers: list[Instruction]) -> bool:
    if user.opcode == Op.STORE:
        return user.operands[0] not in pointers and not user.flags & Flag.VOLATILE
    if is_memory_intrinsic(user) and not is_volatile(user):
        return user.operands[0] in pointers
    return user.opcode == Op.GETELEMENTPTR or is_lifetime_marker(user)


def simplify_alloca(work: Worklist, alloca: Instruction) -> bool:
    """Erases one that is never read. One that is only a copy of a constant is that constant."""
    users = _uses_of_object(alloca)
    if users is None or alloca.flags:
        return False
    pointers = [alloca, *[user for user in users if user.opcode == Op.GETELEMENTPTR]]
    if any(pointer.type.is_vector for pointer in pointers):
        return False
    if all(_is_write_into(user, pointers) for user in users):
        accesses = [user for user in users if user.opcode != Op.GETELEMENTPTR]
        for user in accesses:
            work.erase(user)
        return len(accesses) > 0
    writes = [user for user in users if not _only_reads(user, pointers)]
    if len(writes) != 1 or writes[0].intrinsic != "memcpy" or is_volatile(writes[0]):
        return False
    target, source = writes[0].operands[:2]
    layout = work.layout
    if target is not alloca or not source.is_constant or source.type is not alloca.type:
        return False
    if constant_object(source, layout)[0] is None or not may_read_tables(alloca.function):
        return False
    count = alloca.operands[0]
    if not isinstance(count, ConstantInt) or count.unsigned != 1:
        return False
    if not is_dereferenceable(source, alloca.subtype, alloca.alignment, layout):
        return False
    for user in users:
        if user is writes[0] or is_lifetime_marker(user):
            user.erase()
    work.replace(alloca, source)
    return True


def _only_reads(user: Instruction, pointers: list[Instruction]) -> bool:
    if user.opcode == Op.LOAD:
        return user.is_simple
    if is_memory_intrinsic(user):
        return not is_volatile(user) and user.operands[0] not in pointers
    return user.opcode == Op.GETELEMENTPTR or is_lifetime_marker(user)
