"""The text that is being assembled, the files that it includes, and where each line came from."""

from __future__ import annotations

import os
import re
from bisect import bisect_right
from typing import Final, final

from imugi.assembler.blocks import StatementBlock
from imugi.assembler.resolve import LARGEST_CONTENTS
from imugi.assembler.words import STRING, parse_string, split_statements
from imugi.support.errors import InputError
from imugi.support.names import from_bytes

_LINE_MARK: Final = rf"# *(?:line +)?(\d{{1,9}}) +({STRING})"  # As the C preprocessor leaves them.
_LONGEST_SHOWN: Final = 200


@final
class AssemblyFiles:
    """The lines of all the files are numbered as one, in the order that the files were opened."""

    def __init__(self, include_folders: list[str]) -> None:
        self._folders = include_folders
        self._lines: list[str] = []
        # Where each stretch of a file starts, with the file and the line's number there.
        self._starts: list[tuple[int, str, int]] = []

    def add(self, text: str, path: str) -> StatementBlock:
        start = len(self._lines)
        lines = text.removeprefix("\ufeff").split("\n")
        self._starts.append((start, path, 1))
        for index, line in enumerate(lines if path else []):
            mark = re.match(_LINE_MARK, line) if line.startswith("#") else None
            if mark is not None and index + 1 < len(lines):
                named = from_bytes(parse_string(mark.group(2)))
                self._starts.append((start + index + 1, named, int(mark.group(1))))
        self._lines += lines
        statements, origins = split_statements(lines)
        return StatementBlock(statements, [start + each for each in origins] if start else origins)

    def include(self, operand: str) -> StatementBlock:
        path = self._find(operand)
        return self.add(from_bytes(_read(path, 0, LARGEST_CONTENTS + 1)), path)

    def read(self, operand: str, skipped: int, most: int) -> bytes:
        return _read(self._find(operand), skipped, most)

    def _find(self, operand: str) -> str:
        name = from_bytes(parse_string(operand))
        for folder in ["", *self._folders]:
            path = os.path.join(folder, name)
            if os.path.exists(path):
                return path
        raise InputError(f"cannot find '{name}' here or in a folder that -I names")

    def origin(self, line: int) -> tuple[str, int]:
        """Its file and its number there."""
        start, path, first = self._starts[
            bisect_right(self._starts, line, key=lambda each: each[0]) - 1
        ]
        return path, first + line - start

    def at_line(self, message: str, line: int) -> InputError:
        """Assembly that has no path is the compiler's own, whose line numbers help nobody."""
        text = self._lines[line]
        shown = "    " + text.strip().replace("\t", " ")[:_LONGEST_SHOWN]
        path, number = self.origin(line)
        if not path:
            return InputError(f"in assembly: {message}", *self._source_place(line), shown)
        return InputError(message, path, number, len(text) - len(text.lstrip()) + 1, shown)

    def _source_place(self, line: int) -> tuple[str, int, int]:
        """The file, line and column that the function's last `.loc` before this line gives."""
        while line and not self._lines[line].startswith(("\t.loc\t", ".Lfunc_end")):
            line -= 1
        place = re.match(r"\t\.loc\t(\d+) (\d+) (\d+)", self._lines[line])
        for text in [] if place is None else self._lines[:line]:
            if place is not None and text.startswith(f"\t.file\t{place.group(1)} "):
                path = from_bytes(parse_string(re.findall(STRING, text)[-1]))
                return path, int(place.group(2)), int(place.group(3)) or 1
        return "", 0, 0


def _read(path: str, skipped: int, most: int) -> bytes:
    try:
        with open(path, "rb") as file:
            if skipped > os.fstat(file.fileno()).st_size:
                raise InputError(f"'{path}' is shorter than the {skipped} bytes to skip")
            if skipped:
                file.seek(skipped)
            return file.read(most)
    except OSError as error:
        raise InputError(f"cannot read '{path}': {error.strerror}") from None
