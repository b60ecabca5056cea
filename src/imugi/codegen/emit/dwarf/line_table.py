"""Line tables, written out, for a module with several units: `.loc` can fill only one table."""

from __future__ import annotations

from imugi.codegen.emit.data import DIRECTIVES, quoted
from imugi.codegen.emit.dwarf.marks import Row
from imugi.support import line_programs as dwarf
from imugi.support.leb128 import signed_leb, unsigned_leb
from imugi.support.names import to_bytes


def line_table(
    name: str, paths: list[str], functions: list[tuple[list[Row], str]], word_size: int
) -> list[str]:
    """`paths` are the files, from number 1. Each function has its rows and the label of its end."""
    header = (
        dwarf.PARAMETERS
        + b"\0"
        + b"".join([to_bytes(each) + b"\0\0\0\0" for each in paths])
        + b"\0"
    )
    lines = [f"{name}:", f"\t.word\t{name}_end-{name}-4", "\t.half\t4", f"\t.word\t{len(header)}"]
    set_address = dwarf.set_address(word_size)
    word = DIRECTIVES[word_size]
    data = header
    for rows, end in functions:
        file = line = 1
        for label, next_file, next_line, column, ends_prologue in rows:
            lines += [f"\t.ascii\t{quoted(data + set_address)}", f"\t{word}\t{label}"]
            data = b"" if next_file == file else dwarf.SET_FILE + unsigned_leb(next_file)
            data += (
                dwarf.ADVANCE_LINE
                + signed_leb(next_line - line)
                + dwarf.SET_COLUMN
                + unsigned_leb(column)
            )
            data += dwarf.PROLOGUE_END + dwarf.COPY if ends_prologue else dwarf.COPY
            file, line = next_file, next_line
        lines += [f"\t.ascii\t{quoted(data + set_address)}", f"\t{word}\t{end}"]
        data = dwarf.END_SEQUENCE
    return [*lines, f"\t.ascii\t{quoted(data)}", f"{name}_end:"]
