"""Names and strings as the IR spells them.

A name is a `str` that stands for bytes: UTF-8, with lone surrogates for bytes that are not.
"""

from typing import Final

_PLAIN: Final = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._$"
_UNESCAPED: Final = bytes(range(32, 127)).translate(None, b'"\\')
_IN_HEX: Final = bytes(range(256)).hex(" ").upper().split()
_ESCAPES: Final = [chr(byte) if byte in _UNESCAPED else "\\" + _IN_HEX[byte] for byte in range(256)]


def to_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def from_bytes(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def quote_bytes(data: bytes) -> str:
    if not data.translate(None, _UNESCAPED):
        return f'"{data.decode()}"'
    return '"' + "".join([_ESCAPES[byte] for byte in data]) + '"'


def quote(text: str) -> str:
    return quote_bytes(to_bytes(text))


def spell_name(name: str) -> str:
    """The name as it follows `%` or `@`: in quotes if it must be."""
    return name if name and not name.strip(_PLAIN) and not name[0].isdigit() else quote(name)


def dot_string(text: str) -> str:
    """The text as it stands between quotes in a dot file."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
    return escaped.replace("\n", " ")


def did_you_mean(word: str, known: list[str]) -> str:
    """`; did you mean 'x'?` for the closest known word, or nothing."""
    import difflib

    close = difflib.get_close_matches(word, known, 1)
    return f"; did you mean '{close[0]}'?" if close else ""
