"""Line tables, written out, for a module with several units: `.loc` can fill only one table."""

from __future__ import annotations

from typing import Final

from imugi.codegen.emit.data import DIRECTIVES, quoted
from imugi.codegen.emit.dwarf.marks import Row
from imugi.support.leb128 import signed_leb, unsigned_leb
from imugi.support.names import to_bytes

# Version 4's: the least instruction's size, operations in one, `is_stmt`, the base and the range of
# lines, the first special opcode, and how many operands each standard one has.
_PARAMETERS: Final = bytes([1, 1, 1, 251, 14, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1])
_COPY: Final = b"\1"
_ADVANCE_LINE: Final = b"\3"
_SET_FILE: Final = b"\4"
_SET_COLUMN: Final = b"\5"
_PROLOGUE_END: Final = b"\12"
_END_SEQUENCE: Final = b"\0\1\1"


def line_table(
    name: str, paths: list[str], functions: list[tuple[list[Row], str]], word_size: int
) -> list[str]:
    """`paths` are the files, from number 1. Each function has its rows and the label of its end."""
    header = (
        _PARAMETERS + b"\0" + b"".join([to_bytes(each) + b"\0\0\0\0" for each in paths]) + b"\0"
    )
    lines = [f"{name}:", f"\t.word\t{name}_end-{name}-4", "\t.half\t4", f"\t.word\t{len(header)}"]
    set_address = bytes([0, 1 + word_size, 2])
    word = DIRECTIVES[word_size]
    data = header
    for rows, end in functions:
        file = line = 1
        for label, next_file, next_line, column, ends_prologue in rows:
            lines += [f"\t.ascii\t{quoted(data + set_address)}", f"\t{word}\t{label}"]
            data = b"" if next_file == file else _SET_FILE + unsigned_leb(next_file)
            data += (
                _ADVANCE_LINE + signed_leb(next_line - line) + _SET_COLUMN + unsigned_leb(column)
            )
            data += _PROLOGUE_END + _COPY if ends_prologue else _COPY
            file, line = next_file, next_line
        lines += [f"\t.ascii\t{quoted(data + set_address)}", f"\t{word}\t{end}"]
        data = _END_SEQUENCE
    return [*lines, f"\t.ascii\t{quoted(data)}", f"{name}_end:"]
