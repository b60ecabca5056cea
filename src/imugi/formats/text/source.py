"""The bytes of a text file: their encodings, and places in them for messages."""

from typing import Final

from imugi.support.errors import InputError

_SHOWN: Final = 100  # Characters of a long line on each side of the caret.


def to_utf8(data: bytes, path: str) -> bytes:
    """From UTF-8, UTF-16 or UTF-32. Bytes that are not valid UTF-8 pass as they are."""
    if data[:1].isascii() and 0 not in data[:4]:
        return data if b"\n" in data else data.replace(b"\r", b"\n")
    import json

    try:  # Like JSON, the text begins in ASCII, which is what tells these encodings apart.
        text = data.decode(json.detect_encoding(data), "surrogateescape")
    except UnicodeDecodeError as error:
        message = f"the file starts as {error.encoding.upper()} but is damaged"
        raise InputError(message, path) from None
    return (text if "\n" in text else text.replace("\r", "\n")).encode("utf-8", "surrogateescape")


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
