"""An ELF file's code, listed as `llvm-objdump -d` lists it."""

from __future__ import annotations

import re
from bisect import bisect_right

from elftools.common.exceptions import ELFError
from elftools.construct import ConstructError

from imugi.assembler.disassembler import Disassembler
from imugi.assembler.relocations import relocation_names
from imugi.assembler.sections import SectionFlag
from imugi.cores.extensions import VERSIONS, isa_words
from imugi.isa.decoder import instruction_size
from imugi.simulate.elf import open_elf
from imugi.support.errors import InputError
from imugi.support.names import did_you_mean

_DAMAGE = (ELFError, ConstructError, OverflowError, AttributeError, ValueError, LookupError)


class _Code:
    """A section, with its labels by address."""

    def __init__(self, name: str, start: int, data: bytes) -> None:
        self.name = name
        self.start = start
        self.data = data
        self.labels = {start: name}
        self.is_data_from: dict[int, bool] = {}  # As the symbols `$d` and `$x` tell.
        self.marks: list[int] = []  # Their addresses, in order.
        self.relocations: dict[int, list[str]] = {}


class ObjectListing:
    def __init__(self, data: bytes, path: str) -> None:
        self.shows_bits = True
        self.shows_relocations = False
        self._path = path
        self._sections: dict[int, _Code] = {}
        self._places: dict[str, list[tuple[_Code, int]]] = {}  # Local names may repeat.
        try:
            self._read(data)
        except _DAMAGE as error:
            raise InputError(f"this is no valid ELF file: {error}", path) from None

    def _read(self, data: bytes) -> None:
        elf = open_elf(data, self._path)
        self.width: int = elf.elfclass
        attributes = elf.get_section_by_name(".riscv.attributes")
        isas = re.findall(
            r"rv[36][24]\w+", attributes.data().decode("latin-1") if attributes else ""
        )
        sections = list(elf.iter_sections())
        for index, each in enumerate(sections):
            if each["sh_flags"] & SectionFlag.EXECUTE and each["sh_type"] == "SHT_PROGBITS":
                self._sections[index] = _Code(each.name, each["sh_addr"], each.data())
        table = elf.get_section_by_name(".symtab") or elf.get_section_by_name(".dynsym")
        symbols = list(table.iter_symbols()) if table else []
        # Of several at one place, a function is shown, and then the last by name.
        for each in sorted(symbols, key=lambda s: (s["st_info"]["type"] == "STT_FUNC", s.name)):
            code = self._sections.get(each["st_shndx"])
            if code is not None and each.name.startswith(("$d", "$x")):
                code.is_data_from[each["st_value"]] = each.name.startswith("$d")
                isas += re.findall(r"rv[36][24]\w+", each.name)
            elif code is not None and each.name and not each.name.startswith(".L"):
                code.labels[each["st_value"]] = each.name
                self._places.setdefault(each.name, []).append((code, each["st_value"]))
        for code in self._sections.values():
            code.marks = sorted(code.is_data_from)
        words = [word for isa in isas or ["rv64gc"] for word in isa_words(isa)]
        self.features = [f"+{each}" for each in words if each in VERSIONS or each == "g"]
        names = relocation_names()
        for each in sections:
            code = self._sections.get(each["sh_info"]) if each["sh_type"] == "SHT_RELA" else None
            for entry in each.iter_relocations() if code else []:
                assert code is not None
                symbol = sections[each["sh_link"]].get_symbol(entry["r_info_sym"])
                is_section = symbol["st_info"]["type"] == "STT_SECTION"
                home = symbol["st_shndx"]  # A special one has a name for its number.
                named = sections[home] if is_section and isinstance(home, int) else symbol
                name = named.name or "*ABS*"
                addend = f"{entry['r_addend']:+#x}" if entry["r_addend"] else ""
                kind = names.get(entry["r_info_type"], "Unknown")
                code.relocations.setdefault(entry["r_offset"], []).append(f"{kind}\t{name}{addend}")

    def text(self, disassembler: Disassembler, wanted: list[str]) -> str:
        for name in wanted:
            if name not in self._places:
                hint = did_you_mean(name, list(self._places))
                raise InputError(f"no code is named '{name}'{hint}", self._path)
        only = {place: name for name in wanted for place in self._places[name]}
        lines = ["", f"{self._path}:\tfile format elf{self.width}-littleriscv"]
        for code in self._sections.values():
            starts = sorted(code.labels)
            heading = ["", f"Disassembly of section {code.name}:"]
            for start, end in zip(starts, [*starts[1:], code.start + len(code.data)]):
                if code.start <= start < end and (not only or (code, start) in only):
                    name = only.get((code, start), code.labels[start])
                    lines += [*heading, "", f"{start:0{self.width // 4}x} <{name}>:"]
                    lines += self._stretch(disassembler, code, starts, start, end)
                    heading = []
        return "\n".join(lines) + "\n"

    def _stretch(
        self, disassembler: Disassembler, code: _Code, starts: list[int], address: int, end: int
    ) -> list[str]:
        lines: list[str] = []
        earlier = bisect_right(code.marks, address)
        is_data = earlier > 0 and code.is_data_from[code.marks[earlier - 1]]
        previous = 0
        while address < end and address - code.start < len(code.data):
            is_data = code.is_data_from.get(address, is_data)
            ahead = code.data[address - code.start : min(end, address + 8) - code.start]
            room = [n for n in range(1, 8) if address + n in code.is_data_from] + [len(ahead)]
            size = instruction_size(ahead[0])
            if is_data or size > min(room):
                size = max([each for each in (1, 2, 4) if each <= min(room)])
                word = int.from_bytes(ahead[:size], "little")
                name = {1: ".byte", 2: ".short", 4: ".word"}[size]
                bits, text = ahead[:size].hex(" "), f"{name}\t{word:#0{2 + 2 * size}x}"
            else:
                word = int.from_bytes(ahead[:size], "little")
                bits, text = f"{word:0{2 * size}x}", disassembler.text(word, address) or "<unknown>"
                text += _place(code, starts, disassembler.target(word, address, previous))
            lines.append(f"{address:8x}: {f'{bits:13}' if self.shows_bits else '     '}\t{text}")
            for at in range(address, address + size) if self.shows_relocations else []:
                lines += [
                    f"\t\t{at:0{self.width // 4}x}:  {e}" for e in code.relocations.get(at, [])
                ]
            address += size
            previous = word
        return lines


def _place(code: _Code, starts: list[int], address: int) -> str:
    if not code.start <= address <= code.start + len(code.data):
        return ""
    start = starts[bisect_right(starts, address) - 1]
    return f" <{code.labels[start]}{f'+{address - start:#x}' if address > start else ''}>"
