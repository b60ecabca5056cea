"""Writes the bitstream. Each block is built apart, and starts and ends on a 32-bit word."""

from __future__ import annotations

import struct
from typing import Final, final

from imugi.formats.bitcode.codes import Entry, FieldEncoding
from imugi.support.names import to_bytes

_ENTRY_WIDTH: Final = 3
_TOP_ENTRY_WIDTH: Final = 2


@final
class BlockWriter:
    """Without a `kind`, the top of the file, or bare bits."""

    def __init__(self, kind: int = -1) -> None:
        self._kind = kind
        self._entry_width = _TOP_ENTRY_WIDTH if kind < 0 else _ENTRY_WIDTH
        self._words: list[int] = []
        self._bits = 0
        self._bit_count = 0
        self._next_abbreviation: int = Entry.FIRST_ABBREVIATED
        self._text_abbreviations = [0, 0]  # By the number of fields before the text.

    def record(self, code: int, fields: list[int]) -> None:
        self._fixed(Entry.RECORD, self._entry_width)
        self.variable(code, 6)
        self.variable(len(fields), 6)
        for field in fields:
            self.variable(field, 6)

    def text(self, code: int, text: str, first: int = -1) -> None:
        """A record of characters, after the field `first` if there is one."""
        self.characters(code, to_bytes(text), first)

    def characters(self, code: int, data: bytes, first: int = -1) -> None:
        leading = 0 if first < 0 else 1
        if not self._text_abbreviations[leading]:
            layout = [(FieldEncoding.VARIABLE, 6)] * (leading + 1)
            made = self._define([*layout, (FieldEncoding.ARRAY, 0), (FieldEncoding.FIXED, 8)])
            self._text_abbreviations[leading] = made
        self._fixed(self._text_abbreviations[leading], self._entry_width)
        self.variable(code, 6)
        if leading:
            self.variable(first, 6)
        self.variable(len(data), 6)
        for byte in data:
            self._fixed(byte, 8)

    def blob(self, code: int, fields: list[int], data: bytes) -> None:
        """A record that ends with raw bytes. A block has room for one."""
        layout = [(FieldEncoding.VARIABLE, 6)] * (len(fields) + 1)
        self._fixed(self._define([*layout, (FieldEncoding.BLOB, 0)]), self._entry_width)
        for field in [code, *fields, len(data)]:
            self.variable(field, 6)
        self._align()
        padded = data + bytes(-len(data) % 4)
        self._words.extend(struct.unpack(f"<{len(padded) // 4}I", padded))

    def block(self, inner: BlockWriter) -> None:
        """Ends `inner` and puts it here, unless it is empty."""
        if not inner._words and not inner._bit_count:
            return
        inner._fixed(Entry.END, inner._entry_width)
        inner._align()
        self._fixed(Entry.BLOCK, self._entry_width)
        self.variable(inner._kind, 8)
        self.variable(inner._entry_width, 4)
        self._align()
        self._words.append(len(inner._words))
        self._words.extend(inner._words)

    def variable(self, value: int, width: int) -> None:
        more = 1 << (width - 1)
        while value >= more:
            self._fixed(value & (more - 1) | more, width)
            value >>= width - 1
        self._fixed(value, width)

    def finish(self) -> bytes:
        self._align()
        return struct.pack(f"<{len(self._words)}I", *self._words)

    def _fixed(self, value: int, width: int) -> None:
        bits = self._bits | value << self._bit_count
        count = self._bit_count + width
        if count >= 32:
            self._words.append(bits & 0xFFFFFFFF)
            bits >>= 32
            count -= 32
        self._bits = bits
        self._bit_count = count

    def _align(self) -> None:
        if self._bit_count:
            self._fixed(0, 32 - self._bit_count)

    def _define(self, layout: list[tuple[int, int]]) -> int:
        self._fixed(Entry.ABBREVIATION, self._entry_width)
        self.variable(len(layout), 5)
        for encoding, width in layout:
            self._fixed(encoding << 1, 4)  # The low bit would mark a literal.
            if width:
                self.variable(width, 5)
        self._next_abbreviation += 1
        return self._next_abbreviation - 1
