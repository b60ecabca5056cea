"""Between a 16-bit instruction and the 32-bit ones that it stands for.

`c.mv rd, rs2` stands for `addi rd, rs2, 0 | add rd, zero, rs2`. The first is what it expands to,
and the assembler shortens any of them. Their operands are its own, registers, or numbers.
"""

from __future__ import annotations

import re
from typing import final

from imugi.isa.instructions import Declaration
from imugi.isa.registers import ABI_NAMES
from imugi.isa.table import InstructionSet


@final
class Compression:
    """One of the ways. The long instruction's operands go by their index."""

    def __init__(self, short: Declaration, long: str) -> None:
        self.short = short.read()
        self.mnemonic, _, rest = long.partition(" ")
        self._words: list[str] = re.findall(r"-?\w+", rest)
        names = [each.name for each in short.operands]
        assert short.encoding is not None
        self._bits = short.encoding.bits
        self._placed = [(self._words.index(e.name), e.field) for e in short.operands if e.field]
        self._fixed: list[tuple[int, int]] = []
        self._repeated: list[tuple[int, int]] = []
        for index, word in enumerate(self._words):
            if word not in names:
                self._fixed.append((index, _number(word)))
            elif self._words.index(word) < index:
                self._repeated.append((index, self._words.index(word)))

    def shorten(self, values: list[int]) -> int:
        """The short word for the long instruction's operands; -1 if it cannot take them."""
        for index, value in self._fixed:
            if values[index] != value:
                return -1
        for index, earlier in self._repeated:
            if values[index] != values[earlier]:
                return -1
        word = self._bits
        for index, field in self._placed:
            value = values[index]
            if not field.fits(value) or (field.hints is not None and value in field.hints):
                return -1
            word |= field.encode(value)
        return word

    def lengthen(self, word: int) -> list[int]:
        """The long instruction's operands."""
        values = self.short.decode(word)
        return [values[each] if each in values else _number(each) for each in self._words]


def _number(word: str) -> int:
    return ABI_NAMES.index(word) if word in ABI_NAMES else int(word)


def long_forms(short: Declaration) -> list[str]:
    return short.stands_for.split(" | ") if short.stands_for else []


@final
class Compressor:
    def __init__(self, isa: InstructionSet) -> None:
        self._listed: dict[str, list[tuple[Declaration, str]]] = {}
        self._ways: dict[str, list[Compression]] = {}
        for short in isa.unread():
            for long in long_forms(short):
                self._listed.setdefault(long.partition(" ")[0], []).append((short, long))

    def shorten(self, mnemonic: str, values: list[int]) -> int:
        """The first short word that stands for this instruction, or -1."""
        ways = self._ways.get(mnemonic)
        if ways is None:
            listed = self._listed.get(mnemonic, [])
            ways = self._ways[mnemonic] = [Compression(short, long) for short, long in listed]
        for way in ways:
            word = way.shorten(values)
            if word >= 0:
                return word
        return -1
