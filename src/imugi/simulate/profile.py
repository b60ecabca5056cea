"""The instructions that a program executed, by mnemonic and by function."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from typing import Any

from imugi.isa.custom import custom_instructions
from imugi.simulate.elf import symbols_of
from imugi.simulate.processor import Processor

_ROWS = 20
# A compressed instruction counts as the one that it stands for. By quadrant and funct3; where
# RV32 and RV64 differ, both; a question mark where more bits decide.
_COMPRESSED = [
    ["addi", "fld", "lw", "flw/ld", "(other)", "fsd", "sw", "fsw/sd"],
    ["addi", "jal/addiw", "addi", "?", "?", "jal", "beq", "bne"],
    ["slli", "fld", "lw", "flw/ld", "?", "fsd", "sw", "fsw/sd"],
]
_COMPRESSED_ARITHMETIC = ["sub", "xor", "or", "and", "subw", "addw", "(other)", "(other)"]


class Profile:
    def __init__(
        self, processor: Processor, counts: dict[tuple[int, int], int], elf: Any, base: int
    ) -> None:
        self.by_mnemonic: Counter[str] = Counter()
        self.by_function: Counter[str] = Counter()
        self._custom = custom_instructions(processor.xlen).declarations
        functions = sorted(
            (base + symbol["st_value"], symbol.name)
            for symbol in symbols_of(elf)
            if symbol["st_info"]["type"] == "STT_FUNC" or symbol.name == "_start"
        )
        starts = [start for start, _ in functions]
        for (address, size), count in counts.items():
            end = address + size
            while address < end:
                word = processor.word_at(address)
                index = bisect_right(starts, address) - 1
                self.by_function[functions[index][1] if index >= 0 else "(unknown)"] += count
                self.by_mnemonic[_mnemonic(word, processor)] += count
                address += 4 if word & 3 == 3 else 2

    def __str__(self) -> str:
        lines = [f"{self.by_mnemonic.total():,} instructions executed"]
        lines += self._table("mnemonic", self.by_mnemonic, list(self._custom))
        lines += self._table("function", self.by_function, [])
        return "\n".join(lines)

    def _table(self, title: str, counts: Counter[str], always_shown: list[str]) -> list[str]:
        ranked = sorted(counts.items(), key=lambda row: (-row[1], row[0]))
        rows = ranked[:_ROWS] + [row for row in ranked[_ROWS:] if row[0] in always_shown]
        rest = counts.total() - sum(count for _, count in rows)
        rows += [(f"({len(ranked) - len(rows)} more)", rest)] if rest else []
        lines = [f"{count:>15,} {count / counts.total():6.1%}  {name}" for name, count in rows]
        return ["", f"By {title}:", *lines]


def _mnemonic(word: int, processor: Processor) -> str:
    if word & 3 == 3:
        declaration = processor.decoder.decode(word)
        return "(other)" if declaration is None else declaration.mnemonic
    quadrant, funct3 = word & 3, word >> 13
    name = _COMPRESSED[quadrant][funct3].split("/")[0 if processor.xlen == 32 else -1]
    if name != "?":
        return name
    if quadrant == 2:
        return "add" if word >> 2 & 31 else "jalr"
    if funct3 == 3:
        return "addi" if word >> 7 & 31 == 2 else "lui"
    arithmetic = _COMPRESSED_ARITHMETIC[word >> 10 & 4 | word >> 5 & 3]
    return ["srli", "srai", "andi", arithmetic][word >> 10 & 3]
