"""With -g, the compile unit that leads a debugger to the lines of hand-written assembly."""

from __future__ import annotations

from typing import Final

from imugi.assembler.sections import AsmExpression, AsmSymbol, Section
from imugi.assembler.unit import Unit, usual_section
from imugi.support.names import to_bytes

# One entry, with no children. Its attributes and their forms: the line table, the lowest address,
# the ranges, the name, the folder and the language.
_ABBREVIATION: Final = bytes.fromhex("011100 1017 1101 5517 0308 1b08 1305 0000 00")
_ASSEMBLY_LANGUAGE: Final = 0x8001


def _start_of(unit: Unit, name: str) -> AsmExpression:
    unit.enter(usual_section(name))
    return AsmExpression(0, unit.here())


def write_source_unit(unit: Unit, firsts: dict[Section, AsmSymbol], path: str, folder: str) -> None:
    """In DWARF 4. `firsts` has the first instruction of each section that has any."""
    size = unit.width // 8
    bounds: list[AsmSymbol] = []
    for section, first in firsts.items():
        unit.fragment = section.fragments[-1]
        bounds += [first, unit.here()]
    lines = _start_of(unit, ".debug_line")
    ranges = _start_of(unit, ".debug_ranges")
    for each in bounds:
        unit.emit_value(AsmExpression(0, each), size)
    unit.emit(bytes(2 * size))
    abbreviations = _start_of(unit, ".debug_abbrev")
    unit.emit(_ABBREVIATION)
    names = to_bytes(f"{path}\0{folder}\0")
    unit.enter(usual_section(".debug_info"))
    unit.emit_number(18 + size + len(names), 4)
    unit.emit_number(4, 2)
    unit.emit_value(abbreviations, 4)
    unit.emit(bytes([size, 1]))
    unit.emit_value(lines, 4)
    unit.emit(bytes(size))
    unit.emit_value(ranges, 4)
    unit.emit(names)
    unit.emit_number(_ASSEMBLY_LANGUAGE, 2)
