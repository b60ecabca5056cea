"""Writes the ELF relocatable object."""

from __future__ import annotations

import struct
from typing import Final, final

from imugi.assembler.expressions import evaluate
from imugi.assembler.layout import span
from imugi.assembler.sections import (
    AsmSymbol,
    Binding,
    Fragment,
    Section,
    SectionFlag,
    SectionType,
    SymbolType,
)
from imugi.assembler.unit import Unit
from imugi.support.bits import mask, to_signed
from imugi.support.errors import InputError
from imugi.support.leb128 import unsigned_leb
from imugi.support.names import to_bytes

_RELOCATABLE: Final = 1
_RISCV: Final = 243
_EXTENSION_FLAGS: Final = {"zca": 0x1, "ztso": 0x10}
_ABI_FLAGS: Final = {"f": 0x2, "d": 0x4, "e": 0x8}
_GNU_ABI: Final = 3
_COMDAT: Final = 1
# Section indices that mean something else.
_FIRST_RESERVED: Final = 0xFF00
_ABSOLUTE: Final = 0xFFF1
_COMMON: Final = 0xFFF2
_EXTENDED: Final = 0xFFFF
_WIDEST_FILE_ALIGNMENT: Final = 4096


def write_elf(unit: Unit, abi: str, extensions: list[str]) -> bytes:
    """`extensions` are those of the whole file, whatever `.option` has allowed in places."""
    flags = sum([flag for name, flag in _EXTENSION_FLAGS.items() if name in extensions])
    return _ElfWriter(unit).run(flags | _ABI_FLAGS.get(abi[-1:], 0))


def _binding(symbol: AsmSymbol) -> int:
    if symbol.binding != Binding.UNSTATED and (
        symbol.is_defined or symbol.binding != Binding.LOCAL
    ):
        return symbol.binding
    return Binding.LOCAL if symbol.is_defined and not symbol.common_alignment else Binding.GLOBAL


def _is_listed(symbol: AsmSymbol) -> bool:
    if symbol.is_needed or symbol.binding == Binding.GLOBAL:
        return True
    return symbol.is_defined and (
        symbol.binding > Binding.LOCAL or not symbol.name.startswith(".L")
    )


@final
class _ElfWriter:
    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.is_wide = unit.width == 64
        self.sections: list[Section] = []
        self.links: dict[Section, tuple[int, int]] = {}  # ELF's `sh_link` and `sh_info`.
        self.name_offsets = {"": 0}
        self._add(Section("", 0, 0)).alignment = 0
        self.names = self._add(Section(".strtab", SectionType.STRTAB, 0))
        self.names.contents.append(0)
        self.symbols = self._table(".symtab", SectionType.SYMTAB, 24 if self.is_wide else 16)
        self.homes: list[int] = []  # The index of each symbol's section, where it is too large.
        self.uses_gnu_extensions = False

    def _add(self, section: Section) -> Section:
        section.index = len(self.sections)
        self.sections.append(section)
        return section

    def _table(self, name: str, type: int, entry_size: int) -> Section:
        section = self._add(Section(name, type, 0))
        section.entry_size = entry_size
        section.alignment = min(entry_size, self.unit.width // 8)
        return section

    def _name(self, name: str) -> int:
        if name not in self.name_offsets:
            self.name_offsets[name] = len(self.names.contents)
            self.names.contents.extend(to_bytes(name) + b"\0")
        return self.name_offsets[name]

    def run(self, flags: int) -> bytes:
        groups: dict[AsmSymbol, Section] = {}
        tables: list[tuple[Section, Section]] = []
        for section in self.unit.sections.values():
            signature = section.group
            if signature is not None and signature not in groups:
                groups[signature] = self._table(".group", SectionType.GROUP, 4)
                groups[signature].contents.extend(struct.pack("<I", _COMDAT * section.is_comdat))
            members = [self._add(section)]
            if section.relocations:
                size = 24 if self.is_wide else 12
                members.append(self._table(".rela" + section.name, SectionType.RELA, size))
                members[1].flags = SectionFlag.INFO_LINK | section.flags & SectionFlag.GROUP
                tables.append((section, members[1]))
            for member in members:
                if signature is not None:
                    groups[signature].contents.extend(struct.pack("<I", member.index))
            if section.flags & SectionFlag.RETAIN:
                self.uses_gnu_extensions = True
        unit = self.unit
        significant = [unit.symbols[name] for name in unit.significant if name in unit.symbols]
        for symbol in significant:
            symbol.is_needed = symbol.is_needed or symbol.fragment is not None
        self._write_symbols(groups)
        if unit.has_significance_table:
            self._write_significant(significant)
        for signature, group in groups.items():
            self.links[group] = (self.symbols.index, signature.index)
        for section, table in tables:
            self._write_relocations(section, table)
        return self._file(flags)

    def _write_symbols(self, groups: dict[AsmSymbol, Section]) -> None:
        unit = self.unit
        for signature, group in groups.items():
            if not signature.is_defined and not _is_listed(signature):
                signature.fragment = Fragment(group)  # It only names the group.
            signature.is_needed = True
        listed = [each for each in [*unit.symbols.values(), *unit.temporaries] if _is_listed(each)]
        self._entry("", 0, 0, 0, 0, 0)
        if unit.source_name:
            self._entry(unit.source_name, SymbolType.FILE, 0, _ABSOLUTE, 0, 0)
        for symbol in listed:
            if _binding(symbol) == Binding.LOCAL:
                self._write_symbol(symbol)
        self.links[self.symbols] = (self.names.index, len(self.homes))
        for symbol in listed:
            if _binding(symbol) != Binding.LOCAL:
                self._write_symbol(symbol)
        if any(self.homes):
            table = self._table(".symtab_shndx", SectionType.SYMTAB_SHNDX, 4)
            table.contents.extend(struct.pack(f"<{len(self.homes)}I", *self.homes))
            self.links[table] = (self.symbols.index, 0)

    def _write_significant(self, symbols: list[AsmSymbol]) -> None:
        type = SectionType.ADDRESS_SIGNIFICANCE
        table = self._add(Section(".llvm_addrsig", type, SectionFlag.EXCLUDE))
        table.contents.extend(b"".join([unsigned_leb(s.index) for s in symbols if s.index]))
        self.links[table] = (self.symbols.index, 0)

    def _write_symbol(self, symbol: AsmSymbol) -> None:
        self.unit.line = symbol.line
        fragment = symbol.fragment
        type = symbol.type
        home = value = 0
        if fragment is not None:
            home = min(fragment.section.index, _FIRST_RESERVED)
            value = symbol.address
            if fragment.section.flags & SectionFlag.TLS and symbol.name != fragment.section.name:
                type = SymbolType.TLS
        elif symbol.common_alignment:
            home = _COMMON
            value = symbol.common_alignment
        elif symbol.definition is not None:
            definition = evaluate(symbol.definition, True)
            if not definition.is_constant:  # Its uses name what it stands for.
                return
            home = _ABSOLUTE
            value = definition.number
        size = 0 if symbol.size is None else span(evaluate(symbol.size, True))
        binding = _binding(symbol)
        if type == SymbolType.IFUNC or binding == Binding.UNIQUE:
            self.uses_gnu_extensions = True
        symbol.index = len(self.homes)
        shown = _EXTENDED if home == _FIRST_RESERVED else home
        self._entry(symbol.name, binding << 4 | type, symbol.other, shown, value, size)
        if fragment is not None and shown == _EXTENDED:
            self.homes[-1] = fragment.section.index

    def _entry(self, name: str, info: int, other: int, home: int, value: int, size: int) -> None:
        if value < 0 or size < 0 or value >> 32 or size >> 32:
            value &= mask(self.unit.width)
            size &= mask(self.unit.width)
        if self.is_wide:
            entry = struct.pack("<IBBHQQ", self._name(name), info, other, home, value, size)
        else:
            entry = struct.pack("<IIIBBH", self._name(name), value, size, info, other, home)
        self.symbols.contents.extend(entry)
        self.homes.append(0)

    def _write_relocations(self, section: Section, table: Section) -> None:
        layout = struct.Struct("<QQq" if self.is_wide else "<IIi")
        shift = 32 if self.is_wide else 8
        for each in section.relocations:
            info = (0 if each.symbol is None else each.symbol.index) << shift | each.type
            addend = to_signed(each.addend, self.unit.width)
            table.contents.extend(layout.pack(each.offset, info, addend))
        self.links[table] = (self.symbols.index, section.index)

    def _link_of(self, section: Section) -> tuple[int, int]:
        linked = section.linked
        if linked is None:
            return self.links.get(section, (0, 0))
        if linked.fragment is None:
            raise InputError(
                f"section '{section.name}' is linked to '{linked.name}', which is no label"
            )
        return linked.fragment.section.index, 0

    def _file(self, flags: int) -> bytes:
        header = struct.Struct("<4s5B7xHHIQQQI6H" if self.is_wide else "<4s5B7xHHIIIII6H")
        entry = struct.Struct("<IIQQQQIIQQ" if self.is_wide else "<10I")
        names = [self._name(each.name) for each in self.sections]
        count = len(self.sections)
        if count >= _FIRST_RESERVED:
            self.sections[0].size = count
        data = bytearray(header.size)
        entries = bytearray()
        for name, each in zip(names, self.sections):
            data.extend(bytes(-len(data) % min(each.alignment or 1, _WIDEST_FILE_ALIGNMENT)))
            place = [len(data) if each.index else 0, len(each.contents) or each.size]
            rest = [*self._link_of(each), each.alignment, each.entry_size]
            entries.extend(entry.pack(name, each.type, each.flags, 0, *place, *rest))
            data.extend(each.contents)
        data.extend(bytes(-len(data) % 8))
        identity = [2 if self.is_wide else 1, 1, 1, _GNU_ABI if self.uses_gnu_extensions else 0, 0]
        kind = [_RELOCATABLE, _RISCV, 1, 0, 0, len(data), flags]
        sizes = [header.size, 0, 0, entry.size, count if count < _FIRST_RESERVED else 0]
        header.pack_into(data, 0, b"\x7fELF", *identity, *kind, *sizes, self.names.index)
        data.extend(entries)
        return bytes(data)
