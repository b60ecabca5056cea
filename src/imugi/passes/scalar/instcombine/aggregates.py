"""Parts of structs and vectors, and casts that change only the type."""

from __future__ import annotations

from typing import Final

from imugi.analysis.bits.known_bits import never_overflows
from imugi.ir.constants import FALSE, ConstantInt, const_aggregate, const_poison, element_of
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Is, Op, Pred
from imugi.ir.type_rules import is_valid_cast
from imugi.ir.value import Value
from imugi.passes.scalar.instcombine.folder import Folder
from imugi.rewrite.matcher import SHAPES

_MAX_FIELDS: Final = 8


def fold_overflow_part(folder: Folder, extract: Instruction) -> Value | None:
    """Of an operation that cannot overflow, or of which only one part is used."""
    call = extract.operands[0]
    if not isinstance(call, Instruction) or not call.intrinsic.endswith(".with.overflow"):
        return None
    left, right = call.operands[:2]
    name = call.intrinsic[:4]
    if not left.type.is_int or name[1:] not in SHAPES:
        return None
    draft = folder.draft
    opcode = SHAPES[name[1:]]
    signed = name[0] == "s"
    wants_flag = extract.details.indices[0] == 1
    if never_overflows(opcode, signed, left, right, extract):
        flags = Flag.NSW if signed else Flag.NUW
        return FALSE if wants_flag else draft.accept(draft.binary(opcode, left, right, flags))
    if call.use_count > 1:
        return None
    if not wants_flag:
        return draft.accept(draft.binary(opcode, left, right))
    if name == "usub":
        return draft.accept(draft.compare(Pred.ULT, left, right))
    if isinstance(right, ConstantInt) and not signed and right.signed:
        largest = (1 << left.type.width) - 1
        limit = largest - right.unsigned if opcode == Op.ADD else largest // right.unsigned
        return draft.accept(draft.test(Pred.UGT, left, limit))
    return None


def fold_rebuilt_aggregate(folder: Folder, insert: Instruction) -> Value | None:
    """One that is put together from all the parts of another, each in its place."""
    count = insert.type.member_count
    if count > _MAX_FIELDS:
        return None
    source: Value | None = None
    written: list[int] = []
    whole: Value = insert
    for _ in range(count):
        if not isinstance(whole, Instruction) or whole.opcode != Op.INSERTVALUE:
            return None
        indices = whole.details.indices
        part = whole.operands[1]
        if not isinstance(part, Instruction) or part.opcode != Op.EXTRACTVALUE:
            return None
        if part.details.indices != indices or len(indices) > 1 or indices[0] in written:
            return None
        if source is not None and part.operands[0] is not source:
            return None
        source = part.operands[0]
        written.append(indices[0])
        whole = whole.operands[0]
    return source if source is not None and source.type is insert.type else None


def fold_lane(folder: Folder, extract: Instruction) -> Value | None:
    """One lane of an operation on vectors is that operation on one lane of each."""
    vector, index = extract.operands
    if not isinstance(vector, Instruction) or not isinstance(index, ConstantInt):
        return None
    is_lanewise = Is.ELEMENTWISE[vector.opcode] and vector.opcode != Op.BITCAST
    if not is_lanewise or vector.use_count > 1 or index.unsigned >= vector.type.count:
        return None
    draft = folder.draft
    lanes = [
        draft.make(Op.EXTRACTELEMENT, each.type.element, [each, index])
        if each.type.is_vector
        else each
        for each in vector.operands
    ]
    lane = vector.clone(lanes)
    lane.type = extract.type
    return draft.accept(draft.add(lane))


def fold_shuffle(folder: Folder, shuffle: Instruction) -> Value | None:
    """One that leaves every lane where it was, or that shuffles a shuffle."""
    first, second, choices = shuffle.operands
    if shuffle.type.scalable:
        return None
    picks = [element_of(choices, lane) for lane in range(shuffle.type.count)]
    places = [
        (lane, pick.unsigned) for lane, pick in enumerate(picks) if isinstance(pick, ConstantInt)
    ]
    for source, start in ((first, 0), (second, first.type.count)):
        if source.type is shuffle.type and all([pick == start + lane for lane, pick in places]):
            return source
    if first.opcode != Op.SHUFFLEVECTOR or first.use_count > 1:
        return None
    composed: list[Value] = [const_poison(choices.type.element)] * len(picks)
    for lane, pick in places:
        inner = element_of(first.operands[2], pick)
        if inner is None:
            return None
        composed[lane] = inner
    operands = [*first.operands[:2], const_aggregate(choices.type, composed)]
    return folder.draft.accept(folder.draft.make(Op.SHUFFLEVECTOR, shuffle.type, operands))


def fold_bitcast(folder: Folder, cast: Instruction) -> Value | None:
    source = cast.operands[0]
    if source.opcode != Op.BITCAST or not is_valid_cast(
        Op.BITCAST, source.operands[0].type, cast.type
    ):
        return None
    return folder.draft.accept(folder.draft.make(Op.BITCAST, cast.type, [source.operands[0]]))
