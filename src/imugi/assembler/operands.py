"""The names that operands go by, and matching operands to a syntax such as `rd, imm(rs1)`."""

from __future__ import annotations

import re
from typing import Final, final

from imugi.isa.registers import ABI_NAMES, FIRST_FLOAT

# As DWARF numbers them.
REGISTERS: Final = {
    "fp": 8,
    **{name: number for number, name in enumerate(ABI_NAMES)},
    **{f"{'xf'[number >> 5]}{number & 31}": number for number in range(64)},
}


class SyntaxKind:
    INTEGER: Final = 0
    FLOAT: Final = 1
    REGISTER: Final = 2  # Of either sort.
    IMMEDIATE: Final = 3
    OTHER: Final = 4  # A symbol may have a register's name.


_KINDS: Final = {
    **dict.fromkeys(["rd", "rs1", "rs2", "rs3"], SyntaxKind.INTEGER),
    # An alias leaves it to its instruction whether floats are in integer registers.
    **dict.fromkeys(["fd", "fs1", "fs2", "fs3", "xd", "xs1", "xs2", "xs3"], SyntaxKind.REGISTER),
    **dict.fromkeys(["imm", "uimm"], SyntaxKind.IMMEDIATE),
}


def _is_of_kind(text: str, kind: int) -> bool:
    if kind == SyntaxKind.OTHER:
        return text != ""
    number = REGISTERS.get(text, -1)
    if kind == SyntaxKind.IMMEDIATE:
        return number < 0
    return number >= 0 and (
        kind == SyntaxKind.REGISTER or (number >= FIRST_FLOAT) == (kind == SyntaxKind.FLOAT)
    )


@final
class SyntaxShape:
    """An instruction's syntax. `classes` has each operand's register class, if it is declared."""

    def __init__(self, syntax: str, classes: list[str] | None = None) -> None:
        self.syntax = syntax
        self.mnemonic, _, rest = syntax.partition(" ")
        self.names: list[str] = re.findall(r"\w+", rest)
        self.kinds = [_KINDS.get(name, SyntaxKind.OTHER) for name in self.names]
        for index, each in enumerate(classes or []):
            if each:
                self.kinds[index] = SyntaxKind.FLOAT if each == "fpr" else SyntaxKind.INTEGER
            elif self.names[index] not in ("label", "csr"):
                self.kinds[index] = SyntaxKind.IMMEDIATE
        # For each stretch between commas: the marks before, between and after its operands.
        self._marks: list[list[str]] = [
            [mark.strip() or mark for mark in re.split(r"\w+", each.strip())]
            for each in (rest.split(",") if rest else [])
        ]

    def match(self, operands: list[str]) -> list[str] | None:
        """The text of each name, if the operands have this shape."""
        if len(operands) != len(self._marks):
            return None
        texts: list[str] = []
        for index, marks in enumerate(self._marks):
            if len(marks) == 2 and not marks[0] and not marks[1]:
                texts.append(operands[index])
            elif not _take_apart(operands[index], marks, texts):
                return None
        for index, kind in enumerate(self.kinds):
            if not _is_of_kind(texts[index], kind):
                return None
        return texts


def _take_apart(text: str, marks: list[str], texts: list[str]) -> bool:
    """Works from the right, as an offset may have brackets of its own. It may be left out, too."""
    if not text.endswith(marks[-1]):
        return False
    text = text[: len(text) - len(marks[-1])]
    start = len(texts)
    for index in range(len(marks) - 2, -1, -1):
        mark = marks[index]
        at = text.rfind(mark) if mark else 0
        if at < 0:
            return False
        texts.insert(start, text[at + len(mark) :].strip() or "0")
        text = text[:at]
    return text.strip() in ("", "0")
