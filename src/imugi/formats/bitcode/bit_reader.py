"""Reads the bitstream: nested blocks of records, each a code and a list of numbers.

No record is given more fields than its block has bits left, so damage cannot take much memory.
"""

import sys
from array import array
from typing import Final, final

from imugi.formats.bitcode.codes import BlockId, Code, Entry, FieldEncoding
from imugi.formats.bitcode.faults import Malformed

END: Final = -1
BLOCK: Final = -2

_CHAR6: Final = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"
_MOST_ABBREVIATED_FIELDS: Final = 64


@final
class _Field:
    def __init__(self, encoding: int, value: int) -> None:
        self.encoding = encoding
        self.value = value  # A literal, or a width.


@final
class Stream:
    """What the cursors of one file share."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        words = array("I", data[: len(data) & ~3])
        if sys.byteorder == "big":
            words.byteswap()
        self.words: list[int] = words.tolist()
        self.abbreviations: dict[int, list[list[_Field]]] = {}  # By the kind of block.


@final
class BlockExtent:
    """Where a block lies, in words."""

    def __init__(self, kind: int, entry_width: int, start: int, end: int) -> None:
        self.kind = kind
        self.entry_width = entry_width
        self.start = start
        self.end = end


@final
class Cursor:
    """Reads the entries of one block. It steps over inner blocks, which get their own cursors."""

    def __init__(self, stream: Stream, span: BlockExtent) -> None:
        self.fields: list[int] = []  # Of the last record.
        self.blob = b""
        self.inner = span  # The last block stepped over.
        self.index = span.start  # Of the next word.
        self._stream = stream
        self._words = stream.words
        self._span = span
        self._end = span.end
        self._bits = 0
        self._bit_count = 0
        self._abbreviations = stream.abbreviations.get(span.kind, []).copy()
        self._defined = self._abbreviations  # Where new ones go.

    def advance(self) -> int:
        """The code of the next record, or `BLOCK`, or `END`."""
        while True:
            entry = self._fixed(self._span.entry_width)
            if entry >= Entry.FIRST_ABBREVIATED:
                return self._abbreviated(self._abbreviations[entry - Entry.FIRST_ABBREVIATED])
            if entry == Entry.RECORD:
                code = self.variable(6)
                self.fields = [self.variable(6) for _ in range(self._count())]
                return code
            if entry == Entry.BLOCK:
                self._step_over_block()
                return BLOCK
            if entry == Entry.END:
                if self.index != self._end:
                    raise Malformed("a block ends before its stated length")
                return END
            self._defined.append(self._abbreviation())

    def records(self) -> list[tuple[int, list[int]]]:
        """All of a block that has no inner blocks."""
        found: list[tuple[int, list[int]]] = []
        while (code := self.advance()) != END:
            if code == BLOCK:
                raise Malformed("a block is out of place")
            found.append((code, self.fields))
        return found

    def read_shared_abbreviations(self) -> None:
        """Reads the block that defines abbreviations for blocks of other kinds."""
        assert self._span.kind == BlockId.INFO
        while (code := self.advance()) != END:
            if code == Code.TARGET_BLOCK:
                self._defined = self._stream.abbreviations.setdefault(self.fields[0], [])

    def variable(self, width: int) -> int:
        """A number in chunks, whose top bits say that more follow."""
        chunk = self._fixed(width)
        more = 1 << (width - 1)
        if chunk < more:
            return chunk
        value = chunk - more
        shift = width - 1
        while chunk >= more:
            if shift > 63:
                raise Malformed("a number has more than 64 bits")
            chunk = self._fixed(width)
            value |= (chunk & (more - 1)) << shift
            shift += width - 1
        return value if shift < 64 else value & 0xFFFFFFFFFFFFFFFF

    def _fixed(self, width: int) -> int:
        bits = self._bits
        count = self._bit_count
        if count < width:
            if self.index >= self._end:
                raise Malformed("a block runs past its stated length")
            bits |= self._words[self.index] << count
            self.index += 1
            count += 32
        self._bits = bits >> width
        self._bit_count = count - width
        return bits & ((1 << width) - 1)

    def _count(self) -> int:
        count = self.variable(6)
        if count > (self._end - self.index + 1) * 32:
            raise Malformed("a record is longer than its block")
        return count

    def _take_words(self, count: int) -> int:
        """Steps to the next word and over `count` more. Returns where they start."""
        self._bits = self._bit_count = 0
        start = self.index
        if count > self._end - start:
            raise Malformed("it is cut short")
        self.index += count
        return start

    def _step_over_block(self) -> None:
        kind = self.variable(8)
        entry_width = self.variable(4)
        if not 2 <= entry_width <= 32:
            raise Malformed("a block has an impossible header")
        start = self._take_words(self._words[self._take_words(1)])
        self.inner = BlockExtent(kind, entry_width, start, self.index)

    def _abbreviation(self) -> list[_Field]:
        count = self.variable(5)
        if not 0 < count <= _MOST_ABBREVIATED_FIELDS:
            raise Malformed("an abbreviation has an impossible length")
        fields = [self._abbreviated_field() for _ in range(count)]
        for index, field in enumerate(fields):
            if field.encoding == FieldEncoding.ARRAY:
                is_sound = 0 < index == count - 2 and fields[-1].encoding != FieldEncoding.LITERAL
                is_sound = is_sound and fields[-1].encoding != FieldEncoding.BLOB
            else:
                is_sound = field.encoding != FieldEncoding.BLOB or 0 < index == count - 1
            if not is_sound:
                raise Malformed("an abbreviation has a misplaced array")
        return fields

    def _abbreviated_field(self) -> _Field:
        if self._fixed(1):
            return _Field(FieldEncoding.LITERAL, self.variable(8))
        encoding = self._fixed(3)
        if FieldEncoding.ARRAY <= encoding <= FieldEncoding.BLOB:
            return _Field(encoding, 0)
        if encoding == FieldEncoding.FIXED or encoding == FieldEncoding.VARIABLE:
            width = self.variable(5)
            if width == 0:
                return _Field(FieldEncoding.LITERAL, 0)
            if width <= 32 and (width > 1 or encoding == FieldEncoding.FIXED):
                return _Field(encoding, width)
        raise Malformed("an abbreviation has an impossible field")

    def _scalar(self, field: _Field) -> int:
        encoding = field.encoding
        if encoding == FieldEncoding.FIXED:
            return self._fixed(field.value)
        if encoding == FieldEncoding.VARIABLE:
            return self.variable(field.value)
        return field.value if encoding == FieldEncoding.LITERAL else _CHAR6[self._fixed(6)]

    def _abbreviated(self, abbreviation: list[_Field]) -> int:
        code = self._scalar(abbreviation[0])
        fields: list[int] = []
        for index in range(1, len(abbreviation)):
            field = abbreviation[index]
            if field.encoding == FieldEncoding.ARRAY:
                element = abbreviation[index + 1]
                for _ in range(self._count()):
                    fields.append(self._scalar(element))
                break
            if field.encoding == FieldEncoding.BLOB:
                size = self.variable(6)
                start = self._take_words((size + 3) >> 2) * 4
                self.blob = self._stream.data[start : start + size]
            else:
                fields.append(self._scalar(field))
        self.fields = fields
        return code
