"""Tokens, one at a time, with no allocation for most of them.

Every name and keyword is interned as a `Word`, whatever its sigil, and the word itself holds what
it means as a type, an opcode, a value or a block, so the parser needs no tables of names. A word of
up to ten characters is read as a number in base 67, which is exact and finds it in a small cache.
"""

from __future__ import annotations

from typing import Final, final

from mypy_extensions import i64

from imugi.formats.text.source import error_at
from imugi.ir.attributes import AttributeSet
from imugi.ir.block import Block
from imugi.ir.globals import Global
from imugi.ir.limits import MAX_DIGITS
from imugi.ir.types import Type
from imugi.ir.value import Value
from imugi.support.errors import InputError
from imugi.support.names import from_bytes, spell_name


class Token:
    """The kinds of token. That of a punctuation mark is its character code."""

    END: Final = 0
    WORD: Final = 1
    LOCAL: Final = 2  # %name
    GLOBAL: Final = 3  # @name
    COMDAT: Final = 4  # $name
    LABEL: Final = 5  # name:
    METADATA_NAME: Final = 6  # !name
    RECORD: Final = 7  # #dbg_value
    METADATA_NUMBER: Final = 8  # !1
    GROUP: Final = 9  # #1
    INTEGER: Final = 10
    FLOAT: Final = 11
    STRING: Final = 12

    BANG: Final = 33
    OPEN_PAREN: Final = 40
    CLOSE_PAREN: Final = 41
    STAR: Final = 42
    COMMA: Final = 44
    COLON: Final = 58
    LESS: Final = 60
    EQUALS: Final = 61
    GREATER: Final = 62
    OPEN_BRACKET: Final = 91
    CLOSE_BRACKET: Final = 93
    CARET: Final = 94
    OPEN_BRACE: Final = 123
    BAR: Final = 124
    CLOSE_BRACE: Final = 125


_NAME_CHARACTERS: Final = b"0123456789-$abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ._"
_DIGITS: Final = bytes([_NAME_CHARACTERS.find(byte) + 1 for byte in range(256)])
_FIRST_LETTER: Final = 13
_PUNCTUATION: Final = bytes([byte in b"()*,:<=>[]^{|}" for byte in range(256)])
_CACHE_SIZE: Final = 8191
_SHORT_NUMBER: Final = 18
_HEX_DIGITS: Final = b"0123456789abcdefABCDEF"
_ALL_ZEROS: Final = bytes.maketrans(b"123456789-", b"000000000+")
# Few files need these patterns, so `re` is imported at their first use.
_FLOAT: Final = (
    rb"[-+]?(?:0x[0-9a-fA-F]+\.[0-9a-fA-F]*[pP][-+]?\d+|\d+\.\d*(?:[eE][-+]?\d+)?)"
    rb"|0x[KLMHR]?[0-9a-fA-F]+|[-+](?:inf|qnan|s?nan\(0x[0-9a-fA-F]+\))"
)
_ESCAPED_NAME: Final = rb"[-\w$.\\]+"
# No-break and typographic spaces, zero-width ones and byte-order marks; the first in Latin-1 too.
_ODD_SPACE: Final = rb"\xc2?\xa0|\xe2\x80[\x80-\x8b\xaf]|\xe3\x80\x80|\xef\xbb\xbf"


@final
class Word:
    def __init__(self, text: str, number: int) -> None:
        self.text = text  # Empty for a number.
        self.number = number  # -1 for a name.
        self.key = 0
        # As a keyword.
        self.is_reserved = False  # It is no attribute.
        self.type: Type | None = None
        self.opcode = 0
        self.flag = 0
        self.as_attribute: AttributeSet | None = None
        # After a sigil.
        self.named_type: Type | None = None
        self.symbol: Global | None = None
        self.value: Value | None = None
        self.block: Block | None = None
        self.first_use = -1  # Where a local was used, until it is defined.

    @property
    def spelling(self) -> str:
        return spell_name(self.text) if self.number < 0 else str(self.number)


def _hex_digit(data: bytes, at: int) -> int:
    """Its value; -1 if there is none there."""
    byte = data[at] if at < len(data) else 0
    if 48 <= byte <= 57:
        return byte - 48
    return (byte | 32) - 87 if 97 <= byte | 32 <= 102 else -1


def _unescape(data: bytes) -> bytes:
    """A backslash before another, or before two hexadecimal digits, is an escape."""
    at = data.find(b"\\")
    if at < 0:
        return data
    plain = bytearray()
    done = 0
    while at >= 0:
        if at > done:
            plain += data[done:at]
        high, low = _hex_digit(data, at + 1), _hex_digit(data, at + 2)
        if high >= 0 and low >= 0:
            plain.append(high << 4 | low)
            done = at + 3
        else:
            plain += b"\\"
            done = at + (2 if data[at + 1 : at + 2] == b"\\" else 1)
        at = done if done < len(data) and data[done] == 92 else data.find(b"\\", done)
    return bytes(plain) + data[done:]


def _matched(pattern: bytes, data: bytes, at: int) -> bytes:
    """What the pattern matches there, which is empty if it does not."""
    import re

    match = re.compile(pattern).match(data, at)
    return b"" if match is None else match.group()


def end_of_name(data: bytes, at: int) -> int:
    while _DIGITS[data[at]]:
        at += 1
    return at


def _is_usual_float(text: bytes) -> bool:
    """Is it spelled as LLVM prints a float or a double?"""
    if text.startswith(b"0x"):
        return len(text) > 2 and not text[2:].strip(_HEX_DIGITS)
    outline = text.removeprefix(b"-").translate(_ALL_ZEROS)
    return outline == b"0.000000e+00" or outline == b"0.000000e+000"


def decimal(digits: bytes) -> int:
    """As `int`, which refuses long numbers."""
    number = 0
    for start in range(0, len(digits), 600):
        part = digits[start : start + 600]
        number = number * 10 ** len(part) + int(part)
    return number


class Scanner:
    """The current token is `kind`, at `start`, with its `word`, `number` or `string`."""

    def __init__(self, data: bytes, path: str) -> None:
        self.data = data + b"\0"  # Loops stop at it without a test of the length.
        self.path = path
        self.kind = Token.END
        self.start = 0
        self.end = 0
        self.previous_end = 0
        self.word = Word("", -1)
        self.number = 0
        self.string = b""
        self._words: dict[str, Word] = {}
        self._numbers: dict[int, Word] = {}
        self._cache = [self.word] * _CACHE_SIZE

    def error(self, message: str, position: int = -1) -> InputError:
        return error_at(self.data, self.path, self.start if position < 0 else position, message)

    def named(self, spelling: bytes) -> Word:
        text = from_bytes(spelling)
        word = self._words.get(text)
        if word is None:
            word = self._words[text] = Word(text, -1)
        return word

    def numbered(self, number: int) -> Word:
        word = self._numbers.get(number)
        if word is None:
            word = self._numbers[number] = Word("", number)
        return word

    def seek(self, position: int) -> None:
        self.end = position
        self.advance()

    def advance(self) -> None:
        data = self.data
        at = self.end
        self.previous_end = at
        byte = data[at]
        while byte == 32 or byte == 10:
            at += 1
            byte = data[at]
        self.start = at
        digit = _DIGITS[byte]
        if digit >= _FIRST_LETTER:
            at = self._scan_word(at)
            if data[at] == 58:  # :
                self.kind = Token.LABEL
                at += 1
            else:
                self.kind = Token.WORD
            self.end = at
        elif _PUNCTUATION[byte]:
            self.kind = byte
            self.end = at + 1
        elif byte == 37:  # %
            self.kind = Token.LOCAL
            self._scan_name(at + 1)
        elif digit and byte != 36:
            self._scan_number(at)
        elif byte == 33:  # !
            self._scan_metadata(at + 1)
        elif byte == 64:  # @
            self.kind = Token.GLOBAL
            self._scan_name(at + 1)
        else:
            self._scan_rare()

    def _scan_word(self, start: int) -> int:
        data = self.data
        at: i64 = start
        last: i64 = at + 10
        key: i64 = 0
        digit: i64 = _DIGITS[data[at]]
        while digit and at < last:
            key = key * 67 + digit
            at += 1
            digit = _DIGITS[data[at]]
        if digit:
            while _DIGITS[data[at]]:
                at += 1
            self.word = self._intern(data[start:at])
            return at
        slot = key % _CACHE_SIZE
        word = self._cache[slot]
        if word.key != key:
            word = self._cache[slot] = self._intern(data[start:at])
            word.key = key
        self.word = word
        return at

    def _intern(self, spelling: bytes) -> Word:
        if spelling[0] > 57 or not spelling.isdigit():
            return self.named(spelling)
        number = 0
        for digit in spelling[:11]:
            number = number * 10 + digit - 48
        if len(spelling) > 10 or number >> 32:
            raise self.error("this number is too large for a name")
        return self.numbered(number)

    def _scan_name(self, at: int) -> None:
        byte = self.data[at]
        if _DIGITS[byte]:
            self.end = self._scan_word(at)
        elif byte == 34:
            self._scan_string(at)
            self._name_from_string()
        else:
            raise self.error(f"expected a name after '{chr(self.data[at - 1])}'")

    def _name_from_string(self) -> None:
        if b"\0" in self.string:
            raise self.error("a name cannot contain a zero byte")
        self.word = self.named(self.string)

    def _scan_string(self, at: int) -> None:
        close = self.data.find(b'"', at + 1)
        if close < 0:
            raise self.error("this string has no closing '\"'", at)
        self.string = _unescape(self.data[at + 1 : close])
        self.end = close + 1

    def _scan_digits(self, start: int) -> int:
        data = self.data
        at = start
        number = 0
        byte = data[at]
        while 48 <= byte <= 57:
            if at < start + _SHORT_NUMBER:
                number = number * 10 + (byte - 48)
            at += 1
            byte = data[at]
        if at > start + _SHORT_NUMBER:
            if at > start + MAX_DIGITS:
                raise self.error(f"a number may have at most {MAX_DIGITS} digits")
            number = decimal(data[start:at])
        self.number = number
        self.end = at
        return at

    def _scan_number(self, start: int) -> None:
        data = self.data
        first = start + 1 if data[start] == 45 else start
        end = self._scan_digits(first)
        at = end_of_name(data, end)
        if data[at] == 58:
            self._scan_label(start)
        elif (at == end and end > first) or not self._scan_float():
            if end == first:
                raise self.error("expected a number after '-'")
            self.kind = Token.INTEGER
            if first != start:
                self.number = -self.number

    def _scan_label(self, start: int) -> None:
        self.kind = Token.LABEL
        self.end = self._scan_word(start) + 1

    def _scan_float(self) -> bool:
        data = self.data
        end = end_of_name(data, self.start)
        text = data[self.start : end_of_name(data, end + 1) if data[end] == 43 else end]  # +
        if not _is_usual_float(text):
            text = _matched(_FLOAT, data, self.start)
        if not text:
            return False
        self.kind = Token.FLOAT
        self.string = text
        self.end = self.start + len(text)
        return True

    def _scan_metadata(self, at: int) -> None:
        byte = self.data[at]
        if 48 <= byte <= 57:
            self.kind = Token.METADATA_NUMBER
            self._scan_digits(at)
            return
        self.kind = Token.METADATA_NAME
        self.end = self._scan_word(at) if _DIGITS[byte] else at
        if self.data[self.end] == 92:
            name = _matched(_ESCAPED_NAME, self.data, at)
            self.word = self.named(_unescape(name))
            self.end = at + len(name)
        elif self.end == at:
            self.kind = Token.BANG

    def _scan_rare(self) -> None:
        data = self.data
        at = self._skip_blanks(self.start)
        byte = data[at]
        if at != self.start:
            previous_end = self.previous_end
            self.seek(at)
            self.previous_end = previous_end
        elif byte == 34:
            self._scan_string(at)
            self.kind = Token.STRING
            if data[self.end] == 58:
                self._name_from_string()
                self.kind = Token.LABEL
                self.end += 1
        elif byte == 35 and 48 <= data[at + 1] <= 57:  # #
            self.kind = Token.GROUP
            self._scan_digits(at + 1)
        elif byte == 35:
            self.kind = Token.RECORD
            self._scan_name(at + 1)
        elif byte == 36:  # $
            if data[self._scan_word(at)] == 58:
                self._scan_label(at)
            else:
                self.kind = Token.COMDAT
                self._scan_name(at + 1)
        elif at == len(data) - 1:
            self.kind = Token.END
            self.end = at
        elif not self._scan_float():
            character = data[at : at + 4].decode("utf-8", "replace")[0]
            hint = '; use a plain "' if character in "\u201c\u201d" else ""
            raise self.error(f"unexpected character {character!r}{hint}")

    def _skip_blanks(self, at: int) -> int:
        data = self.data
        while True:
            byte = data[at]
            if byte == 32 or 9 <= byte <= 13:
                at += 1
            elif byte == 59 or (byte == 47 and data[at + 1] == 42):
                at = self._skip_comment(at)
            else:
                space = _matched(_ODD_SPACE, data, at) if byte >= 128 else b""
                if not space:
                    return at
                at += len(space)

    def _skip_comment(self, at: int) -> int:
        data = self.data
        if data[at] == 59:
            end = data.find(b"\n", at)
            return len(data) - 1 if end < 0 else end
        end = data.find(b"*/", at + 2)
        if end < 0:
            raise self.error("this comment has no closing '*/'", at)
        return end + 2

    def skip_braces(self) -> None:
        """Moves past the `}` that matches the current `{`, searching rather than scanning.

        `at` is always outside strings and comments, so the next brace, quote or slash is real
        unless a semicolon precedes it on its line.
        """
        data = self.data
        at = self.end
        depth = 1
        marks = [b"{", b'"', b"/"]
        places = [-1, -1, -1]
        close = -1
        while depth:
            if close < at:
                close = data.find(b"}", at)
                if close < 0:
                    raise self.error("this '{' has no closing '}'")
            first = close
            for index in range(3):
                if places[index] < at:
                    place = data.find(marks[index], at, close)
                    places[index] = close if place < 0 else place
                first = min(first, places[index])
            comment = data.find(b";", max(at, data.rfind(b"\n", at, first)), first)
            byte = data[first]
            if comment >= 0:
                at = self._skip_comment(comment)
            elif byte == 34:
                self._scan_string(first)
                at = self.end
            elif byte == 47:
                at = self._skip_comment(first) if data[first + 1] == 42 else first + 1
            else:
                depth += 1 if byte == 123 else -1
                at = first + 1
        self.seek(at)
