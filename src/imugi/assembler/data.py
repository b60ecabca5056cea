"""The directives that make bytes: numbers, strings, space and alignment."""

from __future__ import annotations

import re
import struct
from typing import Final, final

from imugi.assembler.expressions import parse_bounded, parse_constant, parse_expression
from imugi.assembler.files import AssemblyFiles
from imugi.assembler.layout import leb_bytes
from imugi.assembler.relocations import DATA_OPERATORS, THREAD_OFFSET, relocation_names
from imugi.assembler.resolve import LARGEST_CONTENTS, check_data_fit
from imugi.assembler.sections import (
    AsmExpression,
    Fixup,
    Leb,
    Origin,
    Padding,
    Repeat,
    SectionFlag,
)
from imugi.assembler.unit import Unit
from imugi.assembler.words import STRING, counted_operands, parse_string, split_operands
from imugi.support.bits import is_power_of_two, mask
from imugi.support.errors import InputError

_SIZES: Final = {
    **{".byte": 1, ".1byte": 1, ".dc.b": 1, ".octa": 16},
    **dict.fromkeys([".half", ".short", ".hword", ".2byte", ".value", ".dc", ".dc.w"], 2),
    **dict.fromkeys([".word", ".long", ".int", ".4byte", ".dc.l"], 4),
    **dict.fromkeys([".quad", ".dword", ".8byte"], 8),
}
_FLOATS: Final = {
    ".float16": "<e",
    **dict.fromkeys([".float", ".single", ".dc.s"], "<f"),
    **dict.fromkeys([".double", ".dc.d"], "<d"),
}
_CHARACTER_SIZES: Final = {".string8": 1, ".string16": 2, ".string32": 4, ".string64": 8}
# By what follows `.ds` or `.dcb`.
_ITEM_SIZES: Final = {"": 2, "b": 1, "w": 2, "l": 4, "s": 4, "d": 8, "p": 12, "x": 12}
# The size of each one's filling. Those that start with `.b` count bytes, and the others bits.
_ALIGNMENTS: Final = {
    **{".align": 1, ".p2align": 1, ".p2alignw": 2, ".p2alignl": 4, ".align32": 4},
    **{".balign": 1, ".balignw": 2, ".balignl": 4},
}
_PLAIN_RELOCATIONS: Final = {"BFD_RELOC_NONE": 0, "BFD_RELOC_32": 1, "BFD_RELOC_64": 2}
WIDEST_ALIGNMENT: Final = 1 << 31
_LONGEST_INLINE: Final = 256  # More zeros than these are counted, not stored.


@final
class DataDirectives:
    def __init__(self, unit: Unit, files: AssemblyFiles) -> None:
        self.unit = unit
        self.files = files

    def run(self, name: str, rest: str) -> bool:
        unit = self.unit
        if name in _SIZES:
            for text in split_operands(rest):
                if text.startswith("%"):
                    self._relative_entry(text, _SIZES[name])
                else:
                    self._value(parse_expression(unit, text), _SIZES[name])
        elif name == ".asciz" or name == ".ascii" or name == ".string":
            for text in split_operands(rest):
                pieces: list[str] = re.findall(STRING + r"|\S+", text) or [text]
                unit.emit(b"".join([parse_string(each) for each in pieces]))
                unit.emit(b"" if name == ".ascii" else b"\0")
        elif name == ".zero" or name == ".space" or name == ".skip":
            count, fill = counted_operands(rest, 1, 2)
            self.repeat(parse_expression(unit, count), self._pattern(fill or "0", 1))
        elif name in _ALIGNMENTS:
            self._align_directive(name.startswith(".b"), _ALIGNMENTS[name], rest)
        elif name == ".uleb128" or name == ".sleb128":
            for text in split_operands(rest):
                self._leb(Leb(parse_expression(unit, text), name == ".sleb128"))
        elif name == ".fill":
            count, size, fill = counted_operands(rest, 1, 3)
            pattern = self._pattern(fill or "0", 4) + bytes(4)
            self.repeat(
                parse_expression(unit, count), pattern[: parse_bounded(unit, size or "1", 8)]
            )
        elif name in _FLOATS:
            for text in split_operands(rest):
                unit.emit(_float_bytes(text, _FLOATS[name]))
        elif name == ".dtprelword" or name == ".dtpreldword":
            width = 4 if name == ".dtprelword" else 8
            unit.fixup(parse_expression(unit, rest)).relocation = THREAD_OFFSET[width]
            unit.emit(bytes(width))
        else:
            return False
        return True

    def run_rare(self, name: str, rest: str) -> bool:
        """Those that compilers do not write."""
        unit = self.unit
        family, _, suffix = name[1:].partition(".")
        if name == ".incbin":
            path, skipped, count = counted_operands(rest, 1, 3)
            most = parse_bounded(unit, count, mask(62)) if count else LARGEST_CONTENTS + 1
            start = parse_bounded(unit, skipped or "0", mask(62))
            unit.emit(self.files.read(path, start, min(most, LARGEST_CONTENTS + 1)))
        elif name == ".org":
            place, fill = counted_operands(rest, 1, 2)
            unit.end_fragment(Origin(parse_expression(unit, place), self._pattern(fill or "0", 1)))
        elif name == ".reloc":
            self._relocation(rest)
        elif name == ".dc.a":
            self.run(".quad" if unit.width == 64 else ".word", rest)
        elif family == "ds" and suffix in _ITEM_SIZES:
            count, fill = counted_operands(rest, 1, 2)
            self.repeat(
                parse_expression(unit, count), self._pattern(fill or "0", _ITEM_SIZES[suffix])
            )
        elif family == "dcb" and suffix in ("", "b", "w", "l", "s", "d"):
            count, fill = counted_operands(rest, 1, 2)
            layout = _FLOATS.get(f".dc.{suffix}")
            size = _ITEM_SIZES[suffix]
            item = _float_bytes(fill or "0", layout) if layout else self._pattern(fill or "0", size)
            self.repeat(parse_expression(unit, count), item)
        elif name in _CHARACTER_SIZES:
            for text in split_operands(rest):
                for byte in parse_string(text) + b"\0":
                    unit.emit_number(byte, _CHARACTER_SIZES[name])
        elif name == ".base64":
            for text in split_operands(rest):
                unit.emit(_from_base64(parse_string(text)))
        else:
            return False
        return True

    def _relocation(self, rest: str) -> None:
        unit = self.unit
        place, name, value = counted_operands(rest, 2, 3)
        numbers = {each: number for number, each in relocation_names().items()} | _PLAIN_RELOCATIONS
        if name not in numbers:
            raise InputError(f"unknown relocation '{name}'")
        fixup = Fixup(0, parse_expression(unit, value or "0"), 0, unit.line)
        fixup.relocation = numbers[name]
        whole = unit.section.parent or unit.section
        unit.written_relocations.setdefault(whole, []).append(
            (parse_expression(unit, place), fixup)
        )
        if name in ("R_RISCV_RELAX", "R_RISCV_ALIGN"):
            unit.section.epoch += 1

    def _value(self, value: AsmExpression, size: int) -> None:
        if value.is_constant:
            check_data_fit(value.number, size)
            self.unit.emit_number(value.number, size)
        else:
            self.unit.emit_value(value, size)

    def _relative_entry(self, text: str, size: int) -> None:
        """The distance to a symbol's entry in the linker's table of calls or of addresses."""
        operator, bracket, rest = text[1:].partition("(")
        if size != 4 or operator not in DATA_OPERATORS:
            raise InputError(f"data of {8 * size} bits cannot take '%{operator}'")
        value = parse_expression(self.unit, bracket + rest)
        self.unit.fixup(value).relocation = DATA_OPERATORS[operator]
        self.unit.emit(bytes(size))

    def _leb(self, leb: Leb) -> None:
        if leb.value.is_constant:
            self.unit.emit(leb_bytes(leb, leb.value))
        else:
            self.unit.end_fragment(leb)

    def _pattern(self, text: str, size: int) -> bytes:
        return (parse_constant(self.unit, text) & mask(8 * size)).to_bytes(size, "little")

    def repeat(self, count: AsmExpression, fill: bytes) -> None:
        if count.is_constant and count.number <= _LONGEST_INLINE:
            self.unit.emit(fill * max(count.number, 0))
        else:
            self.unit.end_fragment(Repeat(count, fill))

    def _align_directive(self, is_in_bytes: bool, size: int, rest: str) -> None:
        amount, fill, most = counted_operands(rest, 1, 3)
        number = parse_bounded(self.unit, amount, WIDEST_ALIGNMENT if is_in_bytes else 31)
        alignment = max(number, 1) if is_in_bytes else 1 << number
        limit = parse_constant(self.unit, most) if most else 0
        self.align(alignment, self._pattern(fill, size) if fill else b"", limit or alignment)

    def align(self, alignment: int, fill: bytes, most: int) -> None:
        if not is_power_of_two(alignment):
            raise InputError("an alignment must be a power of two")
        section = self.unit.section
        section.alignment = max(section.alignment, alignment)
        padding = Padding(AsmExpression(alignment), fill, most)
        padding.is_for_linker = section.epoch > 0 and alignment > 2
        if padding.is_for_linker:
            padding.fill = b""
        elif not fill and not section.flags & SectionFlag.EXECUTE:
            padding.fill = b"\0"
        if alignment > 1:
            self.unit.end_fragment(padding)
        section.epoch += int(padding.is_for_linker)


def _from_base64(text: bytes) -> bytes:
    import binascii

    try:
        return binascii.a2b_base64(text, strict_mode=True)
    except ValueError as error:
        raise InputError(f"this is not base 64: {error}") from None


def _float_bytes(text: str, layout: str) -> bytes:
    try:
        return struct.pack(layout, float.fromhex(text) if "x" in text.lower() else float(text))
    except (ValueError, OverflowError):
        raise InputError(f"'{text}' is no number of this type") from None
