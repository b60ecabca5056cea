"""The lexical side of assembly: statements, operands, names and strings."""

from __future__ import annotations

import re
from typing import Final

from imugi.support.errors import InputError
from imugi.support.names import to_bytes

STRING: Final = r'"[^"\\]*(?:\\.[^"\\]*)*"'
CHARACTER: Final = r"'(?:\\[0-7]{1,3}|\\.|[^\\])'?"
NAME: Final = r"[\w.$]+"
_SPECIAL: Final = re.compile("[#;\"'/]")
_BREAK: Final = re.compile(rf"{STRING}|{CHARACTER}|[#;]|/[/*]")
_COMMA: Final = re.compile(rf"{STRING}|{CHARACTER}|{{[^{{}}]*}}|,")
_ESCAPE: Final = re.compile(rb"\\([0-7]{1,3}|[xX][0-9a-fA-F]+|.)")
_NAMED_ESCAPES: Final = {b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t"}
_WHOLE_STRING: Final = re.compile(STRING)
_WHOLE_NAME: Final = re.compile(r"[\w.$@]+")


def split_statements(lines: list[str]) -> tuple[list[str], list[int]]:
    """The statements without comments, and the index of each one's line."""
    statements: list[str] = []
    origins: list[int] = []
    is_in_comment = False
    for index, line in enumerate(lines):
        pieces = [line]
        if is_in_comment or _SPECIAL.search(line):
            pieces, is_in_comment = _split_line(line, is_in_comment)
        for piece in pieces:
            statement = piece.strip()
            if statement:
                statements.append(statement)
                origins.append(index)
    return statements, origins


def _split_line(line: str, is_in_comment: bool) -> tuple[list[str], bool]:
    pieces = [""]
    start = 0
    while True:
        if is_in_comment:
            start = line.find("*/", start) + 2
            if start == 1:
                return pieces, True
        found = _BREAK.search(line, start)
        if found is None:
            pieces[-1] += line[start:]
            return pieces, False
        mark = found.group()
        pieces[-1] += line[start : found.start()]
        start = found.end()
        is_in_comment = mark == "/*"
        if mark == "#" or mark == "//":
            return pieces, False
        if mark == ";":
            pieces.append("")
        else:
            pieces[-1] += " " if is_in_comment else mark


def split_head(statement: str) -> tuple[str, str]:
    """The first word, and the rest."""
    words = statement.split(None, 1)
    return words[0] if words else "", words[1] if len(words) > 1 else ""


def split_operands(text: str) -> list[str]:
    if '"' not in text and "'" not in text and "{" not in text:
        return [each.strip() for each in text.split(",")] if text else []
    operands: list[str] = []
    start = 0
    for found in _COMMA.finditer(text):
        if found.group() == ",":
            operands.append(text[start : found.start()].strip())
            start = found.end()
    return [*operands, text[start:].strip()]


def counted_operands(text: str, least: int, most: int) -> list[str]:
    """Always `most` of them: those left out are empty."""
    operands = split_operands(text)
    if not least <= len(operands) <= most:
        expected = str(least) if least == most else f"{least} to {most}"
        raise InputError(f"expected {expected} operands, but found {len(operands)}")
    return operands + [""] * (most - len(operands))


def _unescape(found: re.Match[bytes]) -> bytes:
    code = found.group(1)
    if code[:1] in b"01234567":
        return bytes([int(code, 8) & 0xFF])
    return bytes([int(code[1:], 16) & 0xFF]) if len(code) > 1 else _NAMED_ESCAPES.get(code, code)


def unescape(text: str) -> bytes:
    data = to_bytes(text)
    return _ESCAPE.sub(_unescape, data) if "\\" in text else data


def parse_string(text: str) -> bytes:
    if not _WHOLE_STRING.fullmatch(text):
        raise InputError("expected a string in double quotes")
    return unescape(text[1:-1])


def parse_name(text: str) -> str:
    """A symbol's name, in quotes or not."""
    if _WHOLE_NAME.fullmatch(text):
        return text
    if not _WHOLE_STRING.fullmatch(text):
        raise InputError(f"expected a name, but found '{text}'")
    return re.sub(r'\\([\\"])', r"\1", text[1:-1])
