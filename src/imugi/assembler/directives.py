"""The directives for sections, symbols and data."""

from __future__ import annotations

import re
import struct
from typing import Final, final

from imugi.assembler.expressions import parse_bounded, parse_constant, parse_expression
from imugi.assembler.layout import leb_bytes
from imugi.assembler.relocations import THREAD_OFFSET
from imugi.assembler.resolve import LARGEST_CONTENTS, check_data_fit
from imugi.assembler.sections import (
    Binding,
    Expression,
    Leb,
    Padding,
    Repeat,
    Section,
    SectionFlag,
    SectionType,
    Symbol,
    SymbolType,
)
from imugi.assembler.unit import Unit, usual_section
from imugi.assembler.words import STRING, counted_operands, parse_name, parse_string, split_operands
from imugi.support.bits import is_power_of_two, mask
from imugi.support.errors import InputError

_SIZES: Final = {
    **{".byte": 1, ".octa": 16},
    **dict.fromkeys([".half", ".short", ".hword", ".2byte"], 2),
    **dict.fromkeys([".word", ".long", ".int", ".4byte"], 4),
    **dict.fromkeys([".quad", ".dword", ".8byte"], 8),
}
_FLOATS: Final = {".float": "<f", ".single": "<f", ".double": "<d"}
_BINDINGS: Final = {
    **{".globl": Binding.GLOBAL, ".global": Binding.GLOBAL},
    **{".weak": Binding.WEAK, ".local": Binding.LOCAL},
}
_VISIBILITIES: Final = {".internal": 1, ".hidden": 2, ".protected": 3}
_VARIANT_CONVENTION: Final = 0x80
_SYMBOL_TYPES: Final = {
    **dict.fromkeys(["notype", "STT_NOTYPE"], SymbolType.NONE),
    **dict.fromkeys(["object", "STT_OBJECT", "common", "gnu_unique_object"], SymbolType.OBJECT),
    **dict.fromkeys(["function", "STT_FUNC"], SymbolType.FUNCTION),
    **dict.fromkeys(["tls_object", "STT_TLS"], SymbolType.TLS),
    **dict.fromkeys(["gnu_indirect_function", "STT_GNU_IFUNC"], SymbolType.IFUNC),
}
_SECTION_TYPES: Final = {
    "progbits": SectionType.PROGBITS,
    "nobits": SectionType.NOBITS,
    "note": SectionType.NOTE,
    "init_array": SectionType.INIT_ARRAY,
    "fini_array": SectionType.FINI_ARRAY,
    "preinit_array": SectionType.PREINIT_ARRAY,
}
_SECTION_FLAGS: Final = {
    "a": SectionFlag.ALLOCATE,
    "w": SectionFlag.WRITE,
    "x": SectionFlag.EXECUTE,
    "M": SectionFlag.MERGE,
    "S": SectionFlag.STRINGS,
    "G": SectionFlag.GROUP,
    "T": SectionFlag.TLS,
    "o": SectionFlag.LINK_ORDER,
    "R": SectionFlag.RETAIN,
    "e": SectionFlag.EXCLUDE,
    "?": 0,
}
_IGNORED: Final = (".addrsig", ".addrsig_sym", ".extern")
_WIDEST_ALIGNMENT: Final = 1 << 31
_LONGEST_INLINE: Final = 256  # More zeros than these are counted, not stored.


@final
class Directives:
    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self._previous = unit.section
        self._stack: list[tuple[Section, Section]] = []

    def run(self, name: str, rest: str) -> None:
        if not (self._data(name, rest) or self._symbols(name, rest) or self._sections(name, rest)):
            if name not in _IGNORED:
                raise InputError(f"unknown directive '{name}'")

    def _data(self, name: str, rest: str) -> bool:
        unit = self.unit
        if name in _SIZES:
            for text in split_operands(rest):
                self._value(parse_expression(unit, text), _SIZES[name])
        elif name == ".asciz" or name == ".ascii" or name == ".string":
            for text in split_operands(rest):
                pieces: list[str] = re.findall(STRING + r"|\S+", text) or [text]
                unit.emit(b"".join([parse_string(each) for each in pieces]))
                unit.emit(b"" if name == ".ascii" else b"\0")
        elif name == ".zero" or name == ".space" or name == ".skip":
            count, fill = counted_operands(rest, 1, 2)
            self._repeat(parse_expression(unit, count), self._pattern(fill or "0", 1))
        elif name == ".p2align" or name == ".align" or name == ".balign":
            self._align_directive(name == ".balign", rest)
        elif name == ".uleb128" or name == ".sleb128":
            for text in split_operands(rest):
                self._leb(Leb(parse_expression(unit, text), name == ".sleb128"))
        elif name == ".fill":
            count, size, fill = counted_operands(rest, 1, 3)
            pattern = self._pattern(fill or "0", 4) + bytes(4)
            self._repeat(
                parse_expression(unit, count), pattern[: parse_bounded(unit, size or "1", 8)]
            )
        elif name in _FLOATS:
            for text in split_operands(rest):
                unit.emit(_float_bytes(text, _FLOATS[name]))
        elif name == ".dtprelword" or name == ".dtpreldword":
            width = 4 if name == ".dtprelword" else 8
            unit.fixup(parse_expression(unit, rest)).relocation = THREAD_OFFSET[width]
            unit.emit(bytes(width))
        elif name == ".incbin":
            unit.emit(_read_file(parse_string(rest)))
        else:
            return False
        return True

    def _value(self, value: Expression, size: int) -> None:
        if value.is_constant:
            check_data_fit(value.number, size)
            self.unit.emit_number(value.number, size)
        else:
            self.unit.emit_value(value, size)

    def _leb(self, leb: Leb) -> None:
        if leb.value.is_constant:
            self.unit.emit(leb_bytes(leb, leb.value))
        else:
            self.unit.end_fragment(leb)

    def _pattern(self, text: str, size: int) -> bytes:
        return (parse_constant(self.unit, text) & mask(8 * size)).to_bytes(size, "little")

    def _repeat(self, count: Expression, fill: bytes) -> None:
        if count.is_constant and count.number <= _LONGEST_INLINE:
            self.unit.emit(fill * max(count.number, 0))
        else:
            self.unit.end_fragment(Repeat(count, fill))

    def _align_directive(self, is_in_bytes: bool, rest: str) -> None:
        amount, fill, most = counted_operands(rest, 1, 3)
        number = parse_bounded(self.unit, amount, _WIDEST_ALIGNMENT if is_in_bytes else 31)
        alignment = max(number, 1) if is_in_bytes else 1 << number
        limit = parse_constant(self.unit, most) if most else 0
        self._align(alignment, self._pattern(fill, 1) if fill else b"", limit or alignment)

    def _align(self, alignment: int, fill: bytes, most: int) -> None:
        if not is_power_of_two(alignment):
            raise InputError("an alignment must be a power of two")
        section = self.unit.section
        section.alignment = max(section.alignment, alignment)
        padding = Padding(Expression(alignment), fill, most)
        padding.is_for_linker = section.epoch > 0 and alignment > 2
        if padding.is_for_linker:
            padding.fill = b""
        elif not fill and not section.flags & SectionFlag.EXECUTE:
            padding.fill = b"\0"
        if alignment > 1:
            self.unit.end_fragment(padding)
        section.epoch += int(padding.is_for_linker)

    def _symbol(self, text: str) -> Symbol:
        return self.unit.symbol(parse_name(text))

    def _symbols(self, name: str, rest: str) -> bool:
        unit = self.unit
        if name == ".type":
            first, second = counted_operands(rest, 1, 2)
            self._set_type(*([first, second] if second else ["", *first.rsplit(None, 1)][-2:]))
        elif name == ".size":
            first, second = counted_operands(rest, 2, 2)
            symbol = self._symbol(first)
            symbol.size = parse_expression(unit, second)
            symbol.line = unit.line
        elif name in _BINDINGS:
            for symbol in [self._symbol(each) for each in split_operands(rest)]:
                if symbol.binding != Binding.WEAK or _BINDINGS[name] != Binding.GLOBAL:
                    symbol.binding = _BINDINGS[name]
        elif name in _VISIBILITIES:
            for symbol in [self._symbol(each) for each in split_operands(rest)]:
                symbol.other = symbol.other & _VARIANT_CONVENTION | _VISIBILITIES[name]
        elif name == ".variant_cc":
            self._symbol(rest).other |= _VARIANT_CONVENTION
        elif name == ".set" or name == ".equ" or name == ".equiv":
            first, second = counted_operands(rest, 2, 2)
            self.assign(parse_name(first), second, name != ".equiv")
        elif name == ".comm" or name == ".lcomm":
            self._common(rest, name == ".lcomm")
        else:
            return False
        return True

    def _set_type(self, name: str, text: str) -> None:
        symbol = self._symbol(name)
        word = text.strip('@%#"')
        if word not in _SYMBOL_TYPES:
            raise InputError(f"unknown type of symbol '{text}'")
        symbol.type = _SYMBOL_TYPES[word]
        if word == "gnu_unique_object":
            symbol.binding = Binding.UNIQUE

    def assign(self, name: str, text: str, may_repeat: bool) -> None:
        unit = self.unit
        value = parse_expression(unit, text)
        symbol = unit.symbol(name)
        if symbol.definition is not None and may_repeat:  # Earlier uses keep the old value.
            binding = symbol.binding
            symbol = unit.symbols[name] = Symbol(name)
            symbol.binding = binding
        if symbol.is_defined:
            raise InputError(f"symbol '{name}' is already defined")
        symbol.definition = value
        symbol.line = unit.line

    def _common(self, rest: str, is_local: bool) -> None:
        unit = self.unit
        name, size, boundary = counted_operands(rest, 2, 3)
        symbol = self._symbol(name)
        alignment = parse_bounded(unit, boundary or "1", _WIDEST_ALIGNMENT) or 1
        length = symbol.size = Expression(parse_bounded(unit, size, mask(unit.width)))
        symbol.type = SymbolType.OBJECT
        if is_local or symbol.binding == Binding.LOCAL:
            fragment = unit.fragment
            unit.enter(usual_section(".bss"))
            self._align(alignment, b"", alignment)
            unit.define(symbol)
            self._repeat(length, b"\0")
            unit.fragment = fragment.section.fragments[-1]
        elif symbol.is_defined and not symbol.common_alignment:
            raise InputError(f"symbol '{symbol.name}' is already defined")
        else:
            symbol.common_alignment = alignment

    def _sections(self, name: str, rest: str) -> bool:
        unit = self.unit
        current = unit.section
        if name in (".text", ".data", ".bss", ".rodata", ".tdata", ".tbss", ".subsection"):
            if rest and parse_constant(unit, rest):
                raise InputError("subsections are not supported")
            if name != ".subsection":
                unit.enter(usual_section(name))
        elif name == ".section" or name == ".pushsection":
            if name == ".pushsection":
                self._stack.append((current, self._previous))
            self._section(split_operands(rest)[::-1])
        elif name == ".popsection":
            if not self._stack:
                raise InputError("no '.pushsection' comes before this")
            section, current = self._stack.pop()
            unit.fragment = section.fragments[-1]
        elif name == ".previous":
            unit.fragment = self._previous.fragments[-1]
        elif name == ".ident":
            unit.enter(
                Section(".comment", SectionType.PROGBITS, SectionFlag.MERGE | SectionFlag.STRINGS)
            )
            unit.section.entry_size = 1
            unit.emit(parse_string(rest) + b"\0")
            unit.fragment = current.fragments[-1]
            return True
        else:
            return False
        self._previous = current
        return True

    def _section(self, words: list[str]) -> None:
        """`words` are the operands, backwards."""
        unit = self.unit
        name = _take(words, "a section's name")
        section = usual_section(parse_name(name) if name.startswith('"') else name)
        letters = parse_string(words.pop()).decode("latin-1") if words else ""
        for letter in letters:
            if letter not in _SECTION_FLAGS:
                raise InputError(f"unknown section flag '{letter}'")
            section.flags |= _SECTION_FLAGS[letter]
        if words:
            type = words.pop().strip('@%"')
            section.type = _SECTION_TYPES.get(type) or parse_bounded(unit, type, 0xFFFFFFFF)
        if "M" in letters:
            section.entry_size = parse_bounded(unit, _take(words, "an entry's size"), 0xFFFFFFFF)
        if "o" in letters:
            linked = _take(words, "a symbol to link to")
            section.linked = None if linked == "0" else self._symbol(linked)
        if "G" in letters:
            section.group = self._symbol(_take(words, "a group's name"))
            section.is_comdat = words[-1:] == ["comdat"]
        elif "?" in letters and unit.section.group is not None:
            section.flags |= SectionFlag.GROUP
            section.group = unit.section.group
            section.is_comdat = unit.section.is_comdat
        unit.enter(section, words[0] if "unique" in words else "")


def _take(words: list[str], what: str) -> str:
    if not words:
        raise InputError(f"expected {what}")
    return words.pop()


def _float_bytes(text: str, layout: str) -> bytes:
    try:
        return struct.pack(layout, float.fromhex(text) if "x" in text.lower() else float(text))
    except (ValueError, OverflowError):
        raise InputError(f"'{text}' is no number of this type") from None


def _read_file(path: bytes) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(LARGEST_CONTENTS + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read the file: {error}") from None
