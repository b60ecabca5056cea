"""A section's final bytes, with relocations for what only the linker can know."""

from __future__ import annotations

from typing import Final, final

from imugi.assembler.complaints import out_of_range
from imugi.assembler.expressions import evaluate
from imugi.assembler.layout import leb_bytes, near_label, origin_of, shortest_instruction
from imugi.assembler.relocations import ABSOLUTE, ADD, FOR_THREAD_LOCALS, SUBTRACT, R
from imugi.assembler.sections import (
    AsmExpression,
    AsmSymbol,
    Fixup,
    Jump,
    Leb,
    Origin,
    Padding,
    Relocation,
    Repeat,
    Section,
    SectionType,
    SymbolType,
    Tail,
)
from imugi.assembler.unit import Unit
from imugi.isa.csrs import csr_numbers
from imugi.isa.encoding import B_OFFSET, J_OFFSET, JAL, SHORT_B_OFFSET, SHORT_J_OFFSET, Field
from imugi.support.bits import mask
from imugi.support.errors import InputError
from imugi.support.names import did_you_mean

LARGEST_CONTENTS: Final = 1 << 29
_NOP: Final = b"\x13\0\0\0"
_SHORT_NOP: Final = b"\x01\0"
_OPPOSITE: Final = 1 << 12  # The bit that turns a branch's condition round.
_SHORT_OPPOSITE: Final = 1 << 13


def check_data_fit(number: int, size: int) -> None:
    if not -(1 << 8 * size - 1) <= number <= mask(8 * size):
        raise InputError(f"{number} does not fit in {8 * size} bits")


def resolve_section(unit: Unit, section: Section) -> None:
    if section.size >> unit.width or section.size >> 62:
        raise InputError(f"section '{section.name}' is larger than the address space")
    if section.type == SectionType.NOBITS:
        for fragment in section.fragments:
            if any(fragment.data) or fragment.fixups or isinstance(fragment.tail, Jump):
                raise InputError(f"section '{section.name}' can hold only zeros")
    elif section.size > LARGEST_CONTENTS:
        raise InputError(f"section '{section.name}' is over the limit of {LARGEST_CONTENTS} bytes")
    else:
        _Resolver(unit, section).run()


@final
class _Resolver:
    def __init__(self, unit: Unit, section: Section) -> None:
        self.unit = unit
        self.section = section
        self.contents = section.contents

    def run(self) -> None:
        for fragment in self.section.fragments:
            self.contents.extend(fragment.data)
            for fixup in fragment.fixups:
                self.unit.line = fixup.line
                self._fix(fixup, fragment.address + fixup.offset)
            tail = fragment.tail
            if tail is not None and (tail.size or isinstance(tail, Origin)):
                self.unit.line = tail.line
                self._tail(tail)
        for place, fixup in self.unit.written_relocations.get(self.section, []):
            self.unit.line = fixup.line
            offset = origin_of(Origin(place, b""), self.section)
            if not 0 <= offset <= len(self.contents):
                raise InputError("the place must be in this section")
            self._relocate_to(offset, fixup.relocation, evaluate(fixup.value, True))
        if self.section in self.unit.written_relocations:
            self.section.relocations.sort(key=lambda each: each.offset)

    def _relocate(self, offset: int, type: int, symbol: AsmSymbol | None, addend: int) -> None:
        if symbol is not None:
            if not symbol.is_defined and symbol.name.startswith(".L"):
                number, mark, _ = symbol.name[2:].partition("\x02")
                raise InputError(f"label '{number if mark else symbol.name}' is never defined")
            symbol.is_needed = True
            if type in FOR_THREAD_LOCALS:
                symbol.type = SymbolType.TLS
        self.section.relocations.append(Relocation(offset, type, symbol, addend))

    def _relocate_to(self, offset: int, type: int, value: AsmExpression) -> None:
        if value.minus is not None or value.operator:
            raise InputError("expected a symbol, give or take a constant")
        self._relocate(offset, type, value.plus, value.number)

    def _merge(self, offset: int, size: int, bits: int) -> None:
        for at in range(size):
            self.contents[offset + at] |= bits >> 8 * at & 0xFF

    def _fix(self, fixup: Fixup, offset: int) -> None:
        value = evaluate(fixup.value, True)
        field = fixup.field
        if fixup.relocation:
            self._relocate_to(offset, fixup.relocation, value)
        elif field is not None:
            if fixup.is_csr and value.plus is not None and value.minus is None:
                name = value.plus.name
                hint = did_you_mean(name, list(csr_numbers()))
                raise InputError(f"'{name}' is no control and status register{hint}")
            if not value.is_constant:
                raise InputError("the operand must be a constant, or a part such as %lo(symbol)")
            if not field.fits(value.number):
                raise out_of_range(value.number, field)
            self._merge(offset, 4 if field.mask >> 16 else 2, field.encode(value.number))
        elif value.is_constant:
            check_data_fit(value.number, fixup.size)
            self._merge(offset, fixup.size, value.number)
        else:
            self._relocate_data(fixup, offset, value)

    def _relocate_data(self, fixup: Fixup, offset: int, value: AsmExpression) -> None:
        size = fixup.size
        start = value.minus
        if value.plus is None or size not in (ABSOLUTE if start is None else ADD):
            raise InputError(f"the linker cannot compute this in {8 * size} bits")
        if start is None:
            self._relocate_to(offset, ABSOLUTE[size], value)
            return
        home = start.fragment
        if size == 4 and home is not None and home.section is self.section:
            if start.epoch == fixup.epoch and start.address == offset:
                self._relocate(offset, R.PCREL_32, value.plus, value.number)
                return
        self._relocate(offset, ADD[size], value.plus, value.number)
        self._relocate(offset, SUBTRACT[size], start, 0)

    def _tail(self, tail: Tail) -> None:
        value = evaluate(tail.value, True)
        offset = len(self.contents)
        if isinstance(tail, Jump):
            self._jump(tail, value)
        elif isinstance(tail, Padding):
            self._pad(tail)
        elif isinstance(tail, Origin):
            if origin_of(tail, self.section) < offset:
                raise InputError("the place must be further on in this section")
            self.contents.extend(tail.fill * tail.size)
        elif isinstance(tail, Repeat):
            self.contents.extend(tail.fill * value.number)
        elif isinstance(tail, Leb):
            self.contents.extend(leb_bytes(tail, value))
            if not value.is_constant:
                if tail.is_signed:
                    raise InputError("the linker cannot compute a signed LEB128 number")
                self._relocate(offset, R.SET_ULEB128, value.plus, value.number)
                self._relocate(offset, R.SUB_ULEB128, value.minus, 0)

    def _pad(self, padding: Padding) -> None:
        size = padding.size
        if padding.fill:
            self.contents.extend((padding.fill * size)[:size])
            return
        odd = size % shortest_instruction(self.unit)
        self.contents.extend(bytes(odd))
        size -= odd
        if padding.is_for_linker and size:
            self._relocate(len(self.contents), R.ALIGN, None, size)
        self.contents.extend(_SHORT_NOP * (size % 4 // 2) + _NOP * (size // 4))

    def _append(self, word: int, size: int) -> None:
        self.contents.extend(word.to_bytes(size, "little"))

    def _jump(self, jump: Jump, target: AsmExpression) -> None:
        if jump.size == 2 and jump.is_conditional:
            self._append(jump.short | self._offset(jump, target, SHORT_B_OFFSET, R.RVC_BRANCH), 2)
        elif jump.size == 2:
            self._append(jump.short | self._offset(jump, target, SHORT_J_OFFSET, R.RVC_JUMP), 2)
        elif not jump.is_conditional:
            self._append(jump.word | self._offset(jump, target, J_OFFSET, R.JAL), 4)
        elif jump.size == 4:
            self._append(jump.word | self._offset(jump, target, B_OFFSET, R.BRANCH), 4)
        else:
            if jump.short:
                self._append(jump.short ^ _SHORT_OPPOSITE | SHORT_B_OFFSET.encode(jump.size), 2)
            else:
                self._append(jump.word ^ _OPPOSITE | B_OFFSET.encode(jump.size), 4)
            self._append(JAL | self._offset(jump, target, J_OFFSET, R.JAL), 4)

    def _offset(self, jump: Jump, target: AsmExpression, field: Field, relocation: int) -> int:
        """The field's bits for the instruction that comes next; or 0, with a relocation."""
        here = len(self.contents)
        label = near_label(target, self.section)
        if label is None or label.epoch != jump.epoch or target.minus is not None:
            self._relocate_to(here, relocation, target)
            return 0
        offset = label.address + target.number - here
        if not field.fits(offset):
            raise InputError(f"the jump cannot reach its target, {offset} bytes away")
        return field.encode(offset)
