"""Links relocatable objects into one image in memory, without relaxing or any library."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from imugi.isa.encoding import (
    B_OFFSET,
    I_IMMEDIATE,
    J_OFFSET,
    S_IMMEDIATE,
    SHORT_B_OFFSET,
    SHORT_J_OFFSET,
    U_IMMEDIATE,
    Field,
)
from imugi.simulate.elf import symbols_of
from imugi.support.bits import align_up, to_unsigned
from imugi.support.errors import InputError

_ALLOCATED = 0x2

# By the numbers of the psABI's relocations.
_JUMPS = {16: B_OFFSET, 17: J_OFFSET, 44: SHORT_B_OFFSET, 45: SHORT_J_OFFSET}
_CALLS = (18, 19)
_THROUGH_TABLE = (20, 21)
_PCREL_HIGH = 23
_PCREL_LOW = {24: I_IMMEDIATE, 25: S_IMMEDIATE}
_ABSOLUTE = {
    26: U_IMMEDIATE,
    27: I_IMMEDIATE,
    28: S_IMMEDIATE,
    29: U_IMMEDIATE,
    30: I_IMMEDIATE,
    31: S_IMMEDIATE,
}
_SETS = {1: 32, 2: 64, 53: 6, 54: 8, 55: 16, 56: 32}
_ADDS = {33: 8, 34: 16, 35: 32, 36: 64}
_SUBTRACTS = {37: 8, 38: 16, 39: 32, 40: 64, 52: 6}
_RELATIVE_WORDS = (57, 59)
_HINTS = (0, 32, 43, 51)


class Image:
    """`data` belongs at `base`. The thread pointer must be zero: thread-locals are absolute."""

    def __init__(self, objects: list[Any], base: int, resolve: Callable[[str], int | None]) -> None:
        """`resolve` gives the address of a symbol that no object defines."""
        self.base = base
        self.data = bytearray()
        self.symbols: dict[str, int] = {}
        self._resolve = resolve
        self._word = objects[0].elfclass // 8
        placed = [(elf, self._place(elf)) for elf in objects]
        for elf, sections in placed:
            self._define(elf, sections)
        for elf, sections in placed:
            self._relocate(elf, sections)

    def _append(self, data: bytes, alignment: int) -> int:
        address = align_up(self.base + len(self.data), max(alignment, 1))
        self.data += bytes(address - self.base - len(self.data)) + data
        return address

    def _place(self, elf: Any) -> dict[int, int]:
        return {
            index: self._append(section.data(), section["sh_addralign"])
            for index, section in enumerate(elf.iter_sections())
            if section["sh_flags"] & _ALLOCATED
        }

    def _define(self, elf: Any, sections: dict[int, int]) -> None:
        for symbol in symbols_of(elf):
            home, binding = symbol["st_shndx"], symbol["st_info"]["bind"]
            if binding == "STB_GLOBAL" or symbol.name not in self.symbols:
                if home == "SHN_COMMON":
                    address = self._append(bytes(symbol["st_size"]), symbol["st_value"])
                    self.symbols.setdefault(symbol.name, address)
                elif home in sections and binding != "STB_LOCAL":
                    self.symbols[symbol.name] = sections[home] + symbol["st_value"]

    def _address(self, symbol: Any, sections: dict[int, int]) -> int:
        binding = symbol["st_info"]["bind"]
        if binding == "STB_LOCAL" or symbol["st_shndx"] == "SHN_ABS":
            return sections.get(symbol["st_shndx"], 0) + int(symbol["st_value"])
        address = self.symbols.get(symbol.name) or self._resolve(symbol.name)
        if address is None and binding != "STB_WEAK":
            raise InputError(f"undefined symbol '{symbol.name}'")
        return address or 0

    def _relocate(self, elf: Any, sections: dict[int, int]) -> None:
        symbols = symbols_of(elf)
        distances: dict[int, int] = {}  # What each `auipc` adds, with its partner, by its address.
        for table in elf.iter_sections("SHT_RELA"):
            if table["sh_info"] in sections:
                entries = list(table.iter_relocations())
                for entry in sorted(entries, key=lambda each: each["r_info_type"] in _PCREL_LOW):
                    place = sections[table["sh_info"]] + entry["r_offset"]
                    value = self._address(symbols[entry["r_info_sym"]], sections)
                    self._apply(entry["r_info_type"], place, value + entry["r_addend"], distances)

    def _apply(self, kind: int, place: int, value: int, distances: dict[int, int]) -> None:
        if kind in _THROUGH_TABLE:
            value = self._append(value.to_bytes(self._word, "little"), self._word)
        if kind in _THROUGH_TABLE or kind == _PCREL_HIGH or kind in _CALLS:
            distances[place] = value - place
            self._patch(place, U_IMMEDIATE, value - place)
            if kind in _CALLS:
                self._patch(place + 4, I_IMMEDIATE, value - place)
        elif kind in _PCREL_LOW:
            self._patch(place, _PCREL_LOW[kind], distances[value])
        elif kind in _JUMPS:
            self._patch(place, _JUMPS[kind], value - place)
        elif kind in _ABSOLUTE:
            self._patch(place, _ABSOLUTE[kind], value)
        elif kind in _SETS:
            self._set(place, _SETS[kind], value)
        elif kind in _ADDS:
            self._set(place, _ADDS[kind], self._get(place, 8) + value)
        elif kind in _SUBTRACTS:
            self._set(place, _SUBTRACTS[kind], self._get(place, 8) - value)
        elif kind in _RELATIVE_WORDS:
            self._set(place, 32, value - place)
        elif kind not in _HINTS:
            raise InputError(f"relocation type {kind} needs a real linker")

    def _get(self, place: int, size: int) -> int:
        start = place - self.base
        return int.from_bytes(self.data[start : start + size], "little")

    def _set(self, place: int, bits: int, value: int) -> None:
        size = (bits + 7) // 8
        word = self._get(place, size) >> bits << bits | to_unsigned(value, bits)
        self.data[place - self.base : place - self.base + size] = word.to_bytes(size, "little")

    def _patch(self, place: int, field: Field, value: int) -> None:
        if field.step > 1 and not field.fits(value):
            raise InputError(f"the jump at {place:#x} cannot reach {value} bytes")
        if field is U_IMMEDIATE:
            value = value + 0x800 >> 12  # Its partner's low bits are signed.
        size = 2 if field in (SHORT_B_OFFSET, SHORT_J_OFFSET) else 4
        self._set(place, size * 8, self._get(place, size) & ~field.encode(-1) | field.encode(value))
