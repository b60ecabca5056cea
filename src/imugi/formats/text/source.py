"""The bytes of a text file: their encodings, and places in them for messages."""

import codecs
from typing import Final

from imugi.support.errors import InputError

_MARKS: Final = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]
_SHOWN: Final = 100  # Characters of a long line on each side of the caret.


def wide_encoding(data: bytes) -> str:
    """The codec of a file in UTF-16 or UTF-32, with or without a byte-order mark; else empty."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    zeros = [byte == 0 for byte in data[:8]]
    if zeros == [False, True] * 4:
        return "utf-16-le"
    return "utf-16-be" if zeros == [True, False] * 4 else ""


def to_utf8(data: bytes, path: str) -> bytes:
    """Bytes that are in no wide encoding pass as they are, valid UTF-8 or not."""
    encoding = wide_encoding(data)
    if encoding:
        try:
            data = data.decode(encoding).encode()
        except UnicodeError:
            raise InputError(
                f"the file starts as {encoding.upper()} but is damaged", path
            ) from None
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    return data.removeprefix(codecs.BOM_UTF8)


def _printable(data: bytes) -> str:
    text = data.decode("utf-8", "replace")
    return "".join([c if c.isprintable() else " " if c.isspace() else "?" for c in text])


def error_at(data: bytes, path: str, position: int, message: str) -> InputError:
    """An error that shows the line of `position`, with a caret under it."""
    start = data.rfind(b"\n", 0, position) + 1
    before = _printable(data[max(start, position - 4 * _SHOWN) : position])
    after = _printable(data[position : position + 4 * _SHOWN].partition(b"\n")[0].rstrip(b"\r\0"))
    if len(before) > _SHOWN:
        before = "..." + before[-_SHOWN:]
    if len(after) > _SHOWN:
        after = after[:_SHOWN] + "..."
    line = data.count(b"\n", 0, start) + 1
    column = len(data[start:position].decode("utf-8", "replace")) + 1
    return InputError(message, path, line, column, f"{before}{after}\n{' ' * len(before)}^")
