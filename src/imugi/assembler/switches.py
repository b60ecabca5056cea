"""The directives that switch from one section to another."""

from __future__ import annotations

import struct
from typing import Final, final

from imugi.assembler.expressions import parse_bounded
from imugi.assembler.sections import (
    Section,
    SectionFlag,
    SectionType,
)
from imugi.assembler.unit import Unit, usual_section
from imugi.assembler.words import parse_name, parse_string, split_operands
from imugi.support.errors import InputError

_SECTION_TYPES: Final = {
    "progbits": SectionType.PROGBITS,
    "nobits": SectionType.NOBITS,
    "note": SectionType.NOTE,
    "init_array": SectionType.INIT_ARRAY,
    "fini_array": SectionType.FINI_ARRAY,
    "preinit_array": SectionType.PREINIT_ARRAY,
    "llvm_linker_options": 0x6FFF4C01,
    "llvm_dependent_libraries": 0x6FFF4C04,
    "llvm_call_graph_profile": 0x6FFF4C09,
    "llvm_offloading": 0x6FFF4C0B,
    "llvm_lto": 0x6FFF4C0C,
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
# A section has these if any directive that enters it does.
_ADDED_UP: Final = (
    SectionFlag.ALLOCATE | SectionFlag.WRITE | SectionFlag.EXECUTE | SectionFlag.RETAIN
)
_LAST_SUBSECTION: Final = 0x7FFFFFFF


@final
class SectionDirectives:
    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self._previous = unit.section
        self._stack: list[tuple[Section, Section]] = []

    def run(self, name: str, rest: str) -> bool:
        unit = self.unit
        current = unit.section
        if name in (".text", ".data", ".bss", ".rodata", ".tdata", ".tbss", ".subsection"):
            if name != ".subsection":
                unit.enter(usual_section(name))
            unit.enter_subsection(parse_bounded(unit, rest or "0", _LAST_SUBSECTION))
        elif name == ".section" or name == ".pushsection":
            if name == ".pushsection":
                self._stack.append((current, self._previous))
            words = split_operands(rest)
            has_number = name == ".pushsection" and words[1:2] != [] and words[1][:1] != '"'
            number = parse_bounded(unit, words.pop(1), _LAST_SUBSECTION) if has_number else 0
            self._section(words[::-1])
            unit.enter_subsection(number)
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
        elif name == ".version":
            text = parse_string(rest) + b"\0"
            unit.enter(usual_section(".note"))
            unit.section.alignment = 4
            unit.emit(struct.pack("<III", len(text), 0, 1) + text + bytes(-len(text) % 4))
            unit.fragment = current.fragments[-1]
            return True
        else:
            return False
        self._previous = current
        return True

    def _section(self, words: list[str]) -> None:
        """`words` are the operands, backwards."""
        unit = self.unit
        current = unit.section.parent or unit.section
        name = _take(words, "a section's name")
        section = usual_section(parse_name(name) if name.startswith('"') else name)
        letters = parse_string(words.pop()).decode("latin-1") if words else ""
        if letters[:1].isdigit():
            section.flags = parse_bounded(unit, letters, 0xFFFFFFFF)
            letters = ""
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
            section.linked = None if linked == "0" else unit.symbol(parse_name(linked))
        if "G" in letters:
            section.group = unit.symbol(parse_name(_take(words, "a group's name")))
            section.is_comdat = words[-1:] == ["comdat"]
        elif "?" in letters and current.group is not None:
            section.flags |= SectionFlag.GROUP
            section.group = current.group
            section.is_comdat = current.is_comdat
        unit.enter(section, words[0] if "unique" in words else "")
        unit.section.flags |= section.flags & _ADDED_UP


def _take(words: list[str], what: str) -> str:
    if not words:
        raise InputError(f"expected {what}")
    return words.pop()
