"""Reads the symbols and sections of ELF files, and the members of archives.

A static C library has thousands of members, which pyelftools would take seconds over.
"""

from __future__ import annotations

import hashlib
import os
import struct
from collections.abc import Iterator
from typing import NamedTuple

from imugi.driver.files import read_bytes

ELF_MAGIC = b"\x7fELF"
ARCHIVE_MAGIC = (b"!<arch>\n", b"!<thin>\n")
_RELOCATABLE = 1
_PROGBITS, _SYMTAB, _DYNAMIC, _NOBITS, _DYNSYM = 1, 2, 6, 8, 11
_ALLOCATE, _GROUP, _EXCLUDE = 0x2, 0x200, 0x80000000
_GLOBAL = 1
_NEEDED = 1
_COMMON = 0xFFF2
_FIRST_RESERVED = 0xFF00


class SectionHeader(NamedTuple):
    name: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int
    entry_size: int


class ElfImage:
    """An object or a shared library. A damaged one raises one of `DAMAGE`."""

    DAMAGE = (struct.error, IndexError, ValueError)

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._is_wide = data[4] == 2
        self._header = struct.Struct("<16sHHIQQQI6H" if self._is_wide else "<16sHHIIIII6H")
        self._entry = struct.Struct("<IIQQQQIIQQ" if self._is_wide else "<10I")
        fields = self._header.unpack_from(data)
        self.is_shared = fields[1] != _RELOCATABLE
        start, self._names = fields[6], fields[13]
        count = fields[12] or self._entry.unpack_from(data, start)[5]
        table = data[start : start + count * self._entry.size]
        self.sections = [SectionHeader._make(each) for each in self._entry.iter_unpack(table)]
        if self._names >= _FIRST_RESERVED:
            self._names = self.sections[0].link
        self.defined: set[str] = set()
        self.strong: set[str] = set()  # Those that may have no second definition.
        self.weak: set[str] = set()  # Those that another, and different, one may replace.
        self.common: set[str] = set()  # GNU ld takes a member of an archive for these too.
        self.needed: set[str] = set()  # Undefined, and worth taking a member of an archive for.
        self.mentioned: set[str] = set()  # All of its global symbols.
        self._read_symbols()

    def _contents(self, section: SectionHeader) -> bytes:
        return self.data[section.offset : section.offset + section.size]

    def _string(self, table: int, offset: int) -> str:
        start = self.sections[table].offset + offset
        return os.fsdecode(self.data[start : self.data.index(0, start)])

    def _read_symbols(self) -> None:
        layout = struct.Struct("<IBxH16x" if self._is_wide else "<I8xBxH")
        for table in self.sections:
            if table.type != (_DYNSYM if self.is_shared else _SYMTAB):
                continue
            entries = self._contents(table)[table.info * layout.size :]  # After the locals.
            for offset, info, home in layout.iter_unpack(entries):
                name = self._string(table.link, offset).partition("@")[0]
                self.mentioned.add(name)
                is_strong = info >> 4 == _GLOBAL and home != _COMMON
                if not home:
                    self.needed.update([name] if is_strong else [])
                    continue
                self.defined.add(name)
                if home == _COMMON:
                    self.common.add(name)
                if home >= _FIRST_RESERVED or not self.sections[home].flags & _GROUP:
                    (self.strong if is_strong else self.weak).add(name)

    @property
    def section_names(self) -> list[str]:
        return [self._string(self._names, each.name) for each in self.sections]

    def section(self, name: str) -> bytes:
        """Empty if there is none."""
        pairs = zip(self.section_names, self.sections)
        return b"".join([self._contents(section) for own, section in pairs if own == name])

    @property
    def libraries(self) -> list[str]:
        """Those that a shared library needs."""
        return [
            self._string(table.link, value)
            for table in self.sections
            if table.type == _DYNAMIC
            for tag, value in struct.iter_unpack(
                "<QQ" if self._is_wide else "<II", self._contents(table)
            )
            if tag == _NEEDED
        ]

    def digest(self) -> str:
        """Of what it gives a program. `objcopy` or `ld -r` changes that; `strip -g` does not."""
        loaded = sorted(
            (name, each.flags, each.size, b"" if each.type == _NOBITS else self._contents(each))
            for name, each in zip(self.section_names, self.sections)
            if each.flags & _ALLOCATE and each.size
        )
        symbols = [sorted(each) for each in (self.strong, self.weak, self.needed, self.mentioned)]
        return hashlib.sha256(repr((loaded, symbols)).encode()).hexdigest()

    def with_section(self, name: str, contents: bytes) -> bytes:
        """The object with one more section, which linkers leave out of a program."""
        sections = self.sections.copy()
        if len(sections) + 1 >= _FIRST_RESERVED:
            sections[0] = sections[0]._replace(size=len(sections) + 1)
        old = sections[self._names]
        names = self._contents(old) + name.encode() + b"\0"
        fields = list(self._header.unpack_from(self.data))
        data = bytearray(self.data[: fields[6]])  # Imugi's assembler writes the headers last.
        sections[self._names] = old._replace(offset=len(data), size=len(names))
        data += names
        place = (len(data), len(contents))
        sections.append(SectionHeader(old.size, _PROGBITS, _EXCLUDE, 0, *place, 0, 0, 1, 0))
        data += contents
        data += bytes(-len(data) % 8)
        fields[6], fields[12] = len(data), len(sections) if len(sections) < _FIRST_RESERVED else 0
        self._header.pack_into(data, 0, *fields)
        return bytes(data) + b"".join([self._entry.pack(*each) for each in sections])


def archive_members(data: bytes, path: str) -> Iterator[tuple[str, bytes]]:
    """Each one's name and contents. A thin archive holds only the names of its files."""
    is_thin = data.startswith(ARCHIVE_MAGIC[1])
    position = len(ARCHIVE_MAGIC[0])
    long_names = b""
    while position + 60 <= len(data):
        name = data[position : position + 16].rstrip()
        size = int(data[position + 48 : position + 58])
        if size < 0:
            raise ValueError(size)
        position += 60
        is_table = name in (b"/", b"//", b"/SYM64/")
        contents = b""
        if is_table or not is_thin:
            contents = data[position : position + size]
            position += size + size % 2
        if is_table:
            long_names = contents if name == b"//" else long_names
            continue
        if name.startswith(b"/"):
            start = int(name[1:].rstrip(b" /"))
            name = long_names[start : long_names.index(b"\n", start)]
        elif name.startswith(b"#1/"):  # BSD's way: the name opens the contents.
            length = int(name[3:])
            name, contents = contents[:length].rstrip(b"\0"), contents[length:]
        member = os.fsdecode(name.removesuffix(b"/"))
        if is_thin:
            contents = read_bytes(os.path.join(os.path.dirname(path), member))
        if not member.startswith("__.SYMDEF"):
            yield member, contents
