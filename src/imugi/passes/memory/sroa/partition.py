"""Chooses the parts of a stack slot.

Loads and stores that overlap share a part. It has their type if they agree, and is else a vector
(see `lanes`) or an integer in which the narrower ones are bit fields. A wide integer over fields
that are stored one by one, as when a struct is passed in a register, is cut up instead. Bytes that
only copies touch become a few words, or stay in memory. Bytes that nothing reads get no part.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from typing import Final, final

from imugi.analysis.memory.pointers import object_size
from imugi.ir.instruction import Instruction
from imugi.ir.layout import DataLayout
from imugi.ir.types import Kind, Type, int_type
from imugi.passes.memory.sroa.lanes import vector_for
from imugi.passes.memory.sroa.slices import Slice
from imugi.support.bits import common_alignment
from imugi.transform.bytes import is_plain_scalar

_MAX_INTEGER_BYTES: Final = 16
_MAX_COPIED_WORDS: Final = 4
_MAX_PIECES: Final = 20_000  # Of all copies together: each is cut at every part.


@final
class Part:
    """Bytes that become one value of `type`, or without one, stay in memory."""

    def __init__(self, slot: Instruction, start: int, end: int, type: Type | None) -> None:
        self.slot = slot  # The whole slot, until the part gets its own.
        self.start = start
        self.end = end
        self.type = type


def _position(each: Slice) -> tuple[int, int]:
    return each.start, -each.end


def _start(part: Part) -> int:
    return part.start


def choose_parts(alloca: Instruction, slices: list[Slice]) -> list[Part] | None:
    """In order. None if the slot is best left as it is."""
    layout = alloca.function.module.layout
    slices.sort(key=_position)
    copies = [each for each in slices if each.type is None]
    parts: list[Part] = []
    for group in _overlapping([each for each in slices if each.type is not None]):
        parts.extend(_parts_of_group(alloca, group, bool(copies), layout))
    if len(parts) * len(copies) > _MAX_PIECES:
        return None
    parts.extend(_copied_parts(alloca, parts, copies, layout))
    parts.sort(key=_start)
    if len(parts) == 1 and parts[0].type is None:
        if parts[0].end - parts[0].start == object_size(alloca, layout):
            return None
    return parts


def _overlapping(slices: list[Slice]) -> list[list[Slice]]:
    groups: list[list[Slice]] = []
    end = 0
    for each in slices:
        if not groups or each.start >= end:
            groups.append([])
        groups[-1].append(each)
        end = max(end, each.end)
    return groups


def _parts_of_group(
    alloca: Instruction, group: list[Slice], is_copied: bool, layout: DataLayout
) -> list[Part]:
    start = group[0].start
    end = max([each.end for each in group])
    types = list(dict.fromkeys([each.type for each in group if each.type is not None]))
    is_whole = all(each.start == start and each.end == end for each in group)
    if is_whole and len(types) == 1:
        # A copy moves whole bytes, so a value must fill them to stand for them.
        if not is_copied or layout.size_in_bits(types[0]) == (end - start) * 8:
            return [Part(alloca, start, end, types[0])]
    if end - start > _MAX_INTEGER_BYTES or not all(is_plain_scalar(t, layout) for t in types):
        return [Part(alloca, start, end, vector_for(group, start, end))]
    if is_whole:
        return [Part(alloca, start, end, _common_type(types, end - start))]
    return _fields_of_group(alloca, group, end) or [
        Part(alloca, start, end, int_type((end - start) * 8))
    ]


def _common_type(types: list[Type], size: int) -> Type:
    for type in types:
        if type.is_pointer:
            return type
    return types[0] if len(types) == 1 and not types[0].is_int else int_type(size * 8)


def _fields_of_group(alloca: Instruction, group: list[Slice], end: int) -> list[Part]:
    """The group cut at every access's ends. Empty if that is impossible or would not pay."""
    start = group[0].start
    if not any([each.is_write and each.end - each.start < end - start for each in group]):
        return []
    cuts = sorted({*[each.start for each in group], *[each.end for each in group]})
    types: dict[int, list[Type]] = {}
    for each in group:
        type = each.type
        assert type is not None
        if cuts[cuts.index(each.start) + 1] == each.end:
            if type not in types.setdefault(each.start, []):
                types[each.start].append(type)
        elif not type.is_int or type.width % 8:
            return []
    parts: list[Part] = []
    for index in range(len(cuts) - 1):
        low = cuts[index]
        high = cuts[index + 1]
        parts.append(Part(alloca, low, high, _common_type(types.get(low, []), high - low)))
    return parts


def _copied_parts(
    alloca: Instruction, taken: list[Part], copies: list[Slice], layout: DataLayout
) -> list[Part]:
    """Parts for the bytes that copies read and that no load or store touches."""
    alignment = alloca.alignment
    for each in copies:
        if not each.access.intrinsic.startswith("memset"):
            other = each.access.attributes.parameter(1 if each.is_write else 0).number("align")
            alignment = min(alignment, common_alignment(max(other, 1), each.start))
    cuts = sorted({edge for each in copies for edge in (each.start, each.end)})
    parts: list[Part] = []
    for group in _overlapping([each for each in copies if not each.is_write]):
        start = group[0].start
        end = max([each.end for each in group])
        for part in [*taken, Part(alloca, end, end, None)]:
            stop = min(part.start, end)
            if start < stop:
                words = _words(alloca, start, stop, alignment, layout)
                if any([_is_cut(word, cuts) for word in words]):
                    words = []
                parts.extend(words or [Part(alloca, start, stop, None)])
            start = max(start, part.end)
    for part in taken:
        if _is_cut(part, cuts):
            type = part.type
            fits = part.end - part.start <= _MAX_INTEGER_BYTES
            is_plain = type is not None and fits and is_plain_scalar(type, layout)
            part.type = int_type((part.end - part.start) * 8) if is_plain else None
    return parts


def _is_cut(part: Part, cuts: list[int]) -> bool:
    """Does a copy start or end within it?"""
    return bisect_right(cuts, part.start) < bisect_left(cuts, part.end)


def _words(
    alloca: Instruction, start: int, end: int, alignment: int, layout: DataLayout
) -> list[Part]:
    widest = min(alignment, layout.pointer_width() // 8)
    words: list[Part] = []
    while start < end:
        if len(words) == _MAX_COPIED_WORDS:
            return []
        size = common_alignment(widest, start)
        while size > end - start:
            size //= 2
        type = _field_at(alloca.subtype, start, layout)
        if not type.is_pointer or layout.store_size(type) != size:
            if type.is_pointer and not is_plain_scalar(type, layout):
                return []
            type = int_type(size * 8)
        words.append(Part(alloca, start, start + size, type))
        start += size
    return words


def _field_at(type: Type, offset: int, layout: DataLayout) -> Type:
    """The scalar that starts at `offset`, or the aggregate in whose midst that is."""
    while type.is_aggregate and type.member_count:
        if type.kind == Kind.STRUCT:
            index = layout.field_at(type, offset)
        else:
            index = offset // max(layout.size_of(type.element), 1)
        offset -= layout.offset_of(type, index)
        if offset and not type.member(index).is_aggregate:
            break
        type = type.member(index)
    return type
