"""Gives each fragment its address.

Jumps and LEB128 numbers start in their shortest form and only grow, so the rounds come to an end.
The linker only removes bytes, so a jump that reaches now will reach then.
"""

from __future__ import annotations

from typing import Final

from imugi.assembler.expressions import evaluate
from imugi.assembler.sections import (
    AsmExpression,
    AsmSymbol,
    Binding,
    Jump,
    Leb,
    Origin,
    Padding,
    Repeat,
    Section,
    SymbolType,
    Tail,
)
from imugi.assembler.unit import Unit
from imugi.isa.encoding import B_OFFSET, SHORT_B_OFFSET, SHORT_J_OFFSET
from imugi.support.bits import to_signed, to_unsigned
from imugi.support.errors import InputError
from imugi.support.leb128 import signed_leb, unsigned_leb

_MOST_ROUNDS: Final = 200


def place_aliases(unit: Unit) -> None:
    """Turns each symbol that is set to a label, give or take a constant, into a label."""
    for symbol in unit.symbols.values():
        if symbol.definition is not None:
            unit.line = symbol.line
            value = evaluate(symbol.definition, False)
            label = value.plus
            if label is not None and label.fragment is not None and value.minus is None:
                symbol.definition = None
                symbol.fragment = label.fragment
                symbol.offset = label.offset + value.number
                symbol.epoch = label.epoch
                symbol.type = symbol.type or label.type
                symbol.size = symbol.size or label.size


def lay_out(unit: Unit, sections: list[Section]) -> None:
    for section in sections:
        _assign_addresses(unit, section)
    for _ in range(_MOST_ROUNDS):
        changed = [section for section in sections if _resize_tails(unit, section)]
        if not changed:
            return
        for section in changed:
            _assign_addresses(unit, section)
    raise InputError("the sizes in this section depend on each other, and do not settle")


def _assign_addresses(unit: Unit, section: Section) -> None:
    address = 0
    for fragment in section.fragments:
        fragment.address = address
        address += len(fragment.data)
        tail = fragment.tail
        if isinstance(tail, Padding):
            size = -address % tail.value.number
            if tail.is_for_linker:
                shortest = shortest_instruction(unit)
                size = -address % shortest + tail.value.number - shortest
            tail.size = size if size <= tail.most or tail.is_for_linker else 0
        elif isinstance(tail, Origin):
            tail.size = max(origin_of(tail, section) - address, 0)
        if tail is not None:
            address += tail.size
    section.size = address


def origin_of(origin: Origin, section: Section) -> int:
    """The offset that it leads to; -1 if that is not in the section."""
    value = evaluate(origin.value, True)
    label = value.plus
    if label is None or value.minus is not None:
        return value.number if value.is_constant else -1
    is_here = label.fragment is not None and label.fragment.section is section
    return label.address + value.number if is_here else -1


def shortest_instruction(unit: Unit) -> int:
    return 2 if unit.has_compressed else 4


def _resize_tails(unit: Unit, section: Section) -> bool:
    is_changed = False
    for fragment in section.fragments:
        tail = fragment.tail
        if tail is not None:
            unit.line = tail.line
            size = _size_of(tail, section, fragment.address + len(fragment.data))
            is_changed = is_changed or size != tail.size
            tail.size = size
    return is_changed


def _size_of(tail: Tail, section: Section, address: int) -> int:
    value = evaluate(tail.value, True)
    if isinstance(tail, Jump):
        return max(_jump_size(tail, value, section, address), tail.size)
    if isinstance(tail, Leb):
        return len(leb_bytes(tail, value))
    if isinstance(tail, Origin):
        return max(origin_of(tail, section) - address, 0)
    if isinstance(tail, Repeat):
        if not value.is_constant:
            raise InputError("the size must be a constant")
        return max(value.number, 0) * len(tail.fill)
    return tail.size


def near_label(target: AsmExpression, section: Section) -> AsmSymbol | None:
    """The target's label, if it is in the section and no other object can replace it."""
    label = target.plus
    if label is None or label.binding > Binding.LOCAL or label.type == SymbolType.IFUNC:
        return None
    fragment = label.fragment
    return label if fragment is not None and fragment.section is section else None


def _jump_size(jump: Jump, target: AsmExpression, section: Section, address: int) -> int:
    if not jump.word:
        return 2
    label = near_label(target, section)
    if label is not None:
        offset = label.address + target.number - address
        if jump.short and (SHORT_B_OFFSET if jump.is_conditional else SHORT_J_OFFSET).fits(offset):
            return 2
        if B_OFFSET.fits(offset):
            return 4
    if not jump.can_invert:
        return 4
    return 6 if jump.short else 8  # The opposite branch, over a `jal`.


def leb_bytes(leb: Leb, value: AsmExpression) -> bytes:
    """For a distance that the linker will shorten, these make room enough."""
    number = value.number if value.is_constant else span(value)
    if leb.is_signed:
        return signed_leb(to_signed(number, 64), leb.size)
    return unsigned_leb(to_unsigned(number, 64), leb.size)


def span(value: AsmExpression) -> int:
    """A constant, or a difference of labels as it is before linking."""
    if value.is_constant:
        return value.number
    end = value.plus
    start = value.minus
    if end is not None and start is not None and end.fragment and start.fragment:
        if end.fragment.section is start.fragment.section:
            return end.address - start.address + value.number
    raise InputError("expected a constant, or the distance between two labels of one section")
