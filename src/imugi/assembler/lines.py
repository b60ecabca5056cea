"""The `.file` and `.loc` directives, and the `.debug_line` section made from them.

The table has DWARF 5's form if there is a file 0, and else DWARF 4's.
"""

from __future__ import annotations

import re
from typing import Final, final

from imugi.assembler.expressions import parse_bounded
from imugi.assembler.sections import AsmExpression, AsmSymbol, Section
from imugi.assembler.unit import Unit, usual_section
from imugi.assembler.words import STRING, parse_string, split_head
from imugi.support import line_programs as dwarf
from imugi.support.errors import InputError
from imugi.support.leb128 import signed_leb, unsigned_leb
from imugi.support.names import from_bytes, to_bytes

_MARKS: Final = {
    "basic_block": dwarf.BASIC_BLOCK,
    "prologue_end": dwarf.PROLOGUE_END,
    "epilogue_begin": dwarf.EPILOGUE_BEGIN,
}
_DIRECTORY_FORMAT: Final = b"\x01\x01\x08"  # A path, as a string.
_FILE_FORMAT: Final = b"\x02\x01\x08\x02\x0f"  # A path, then its directory's index.
_MOST_FILES: Final = 1 << 20
_LARGEST: Final = 0xFFFFFFFF


@final
class _Row:
    def __init__(self, place: AsmSymbol, file: int, line: int) -> None:
        self.place = place
        self.file = file
        self.line = line
        self.column = 0
        self.is_statement = True
        self.marks = b""


@final
class LineTable:
    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.files: dict[int, tuple[bytes, bytes]] = {}  # Each one's directory and name.
        self.rows: dict[Section, list[_Row]] = {}
        self.is_statement = True
        self._numbers: dict[str, int] = {}

    def file(self, rest: str) -> None:
        strings = [parse_string(each) for each in re.findall(STRING, rest)]
        if not strings:
            raise InputError("expected a file's name in double quotes")
        if rest.startswith('"'):
            self.unit.source_name = from_bytes(strings[0])
        else:
            number = parse_bounded(self.unit, split_head(rest)[0], _MOST_FILES)
            self.files[number] = (strings[0], strings[1]) if strings[1:] else (b"", strings[0])

    def location(self, rest: str) -> None:
        unit = self.unit
        words = rest.split()[::-1]
        row = _Row(unit.here(), self._take_number(words), self._take_number(words))
        if row.file not in self.files:
            raise InputError(f"no '.file' has the number {row.file}")
        if words and words[-1].isdigit():
            row.column = self._take_number(words)
        while words:
            word = words.pop()
            if word in _MARKS:
                row.marks += _MARKS[word]
            elif word == "is_stmt":
                self.is_statement = self._take_number(words) != 0
            elif word in ("discriminator", "isa", "view") and words:
                words.pop()
            else:
                raise InputError(f"unexpected '{word}'")
        row.is_statement = self.is_statement
        self.rows.setdefault(unit.section, []).append(row)

    def add_row(self, path: str, line: int) -> None:
        """For the assembly's own lines."""
        file = self._numbers.setdefault(path, len(self._numbers) + 1)
        self.files[file] = (b"", to_bytes(path))
        self.rows.setdefault(self.unit.section, []).append(_Row(self.unit.here(), file, line))

    def _take_number(self, words: list[str]) -> int:
        return parse_bounded(self.unit, words.pop() if words else "", _LARGEST)

    def write(self) -> None:
        """The code must be laid out."""
        unit = self.unit
        if not self.files:
            return
        ends: list[AsmSymbol] = []
        for section in self.rows:
            unit.fragment = section.fragments[-1]
            ends.append(unit.here())
        unit.enter(usual_section(".debug_line"))
        data = unit.fragment.data
        start = len(data) + 4
        header = self._header()
        unit.emit(bytes(4))
        unit.emit(bytes([5, 0, unit.width // 8, 0]) if 0 in self.files else b"\4\0")
        unit.emit_number(len(header), 4)
        unit.emit(header)
        for rows, end in zip(self.rows.values(), ends):
            self._sequence(rows, end)
        data[start - 4 : start] = (len(data) - start).to_bytes(4, "little")

    def _header(self) -> bytes:
        files = [self.files.get(number, (b"", b"?")) for number in range(max(self.files) + 1)]
        directories = list(dict.fromkeys([directory for directory, _ in files]))
        indices = {each: index for index, each in enumerate(directories)} | {b"": 0}
        paths = [each + b"\0" for each in directories]
        entries = [name + b"\0" + unsigned_leb(indices[directory]) for directory, name in files]
        parts = [dwarf.PARAMETERS]
        if 0 in self.files:
            parts += [_DIRECTORY_FORMAT, unsigned_leb(len(paths)), *paths]
            parts += [_FILE_FORMAT, unsigned_leb(len(entries)), *entries]
        else:
            parts += [*paths[1:], b"\0", *[each + b"\0\0" for each in entries[1:]], b"\0"]
        return b"".join(parts)

    def _sequence(self, rows: list[_Row], end: AsmSymbol) -> None:
        unit = self.unit
        last = _Row(rows[0].place, 1, 1)
        self._set_address(last.place)
        for row in rows:
            if row.file != last.file:
                unit.emit(dwarf.SET_FILE + unsigned_leb(row.file))
            if row.column != last.column:
                unit.emit(dwarf.SET_COLUMN + unsigned_leb(row.column))
            if row.is_statement != last.is_statement:
                unit.emit(dwarf.FLIP_STATEMENT)
            unit.emit(row.marks)
            lines = row.line - last.line
            if not 0 <= lines - dwarf.LINE_BASE < dwarf.LINE_RANGE:
                unit.emit(dwarf.ADVANCE_LINE + signed_leb(lines))
                lines = 0
            special = dwarf.FIRST_SPECIAL + lines - dwarf.LINE_BASE
            left = self._advance(last.place, row.place, (255 - special) // dwarf.LINE_RANGE)
            unit.emit_number(special + left * dwarf.LINE_RANGE, 1)
            last = row
        self._advance(last.place, end, 0)
        unit.emit(dwarf.END_SEQUENCE)

    def _set_address(self, place: AsmSymbol) -> None:
        size = self.unit.width // 8
        self.unit.emit(dwarf.set_address(size))
        self.unit.emit_value(AsmExpression(0, place), size)

    def _advance(self, start: AsmSymbol, end: AsmSymbol, most_left: int) -> int:
        """Returns the distance instead, if the caller can go that far."""
        unit = self.unit
        distance = end.address - start.address
        if start.epoch == end.epoch:
            if distance <= most_left:
                return distance
            unit.emit(dwarf.ADVANCE_ADDRESS + unsigned_leb(distance))
        elif distance < 0x10000:
            unit.emit(dwarf.ADVANCE_BY_HALF_WORD)
            unit.emit_value(AsmExpression(0, end, start), 2)
        else:
            self._set_address(end)
        return 0
