"""The assembler's steps: read each statement, lay out, add the tables, resolve, and write."""

from __future__ import annotations

import re
from typing import Final, final

from imugi.assembler.blocks import ENDS, Block, Expander
from imugi.assembler.directives import Directives
from imugi.assembler.elf import write_elf
from imugi.assembler.frames import Frames
from imugi.assembler.layout import lay_out, place_aliases, shortest_instruction
from imugi.assembler.lines import LineTable
from imugi.assembler.options import Instructions, Options
from imugi.assembler.resolve import resolve_section
from imugi.assembler.sections import SectionFlag
from imugi.assembler.unit import Unit
from imugi.assembler.words import (
    NAME,
    STRING,
    parse_name,
    parse_string,
    split_head,
    split_statements,
)
from imugi.support.errors import InputError
from imugi.support.names import from_bytes

_DEFINITION: Final = re.compile(rf"({NAME}|{STRING})\s*([:=])\s*")
_DEEPEST: Final = 200
_LONGEST_SHOWN: Final = 200


def assemble(
    text: str,
    instructions: Instructions,
    width: int,
    extensions: list[str],
    abi: str,
    relax: bool,
    is_pic: bool,
) -> bytes:
    """An ELF object. `instructions` gives the declarations for a list of extensions."""
    lines = text.split("\n")
    unit = Unit(width)
    assembler = _Assembler(unit, Options(unit, instructions, extensions, relax, is_pic))
    try:
        assembler.read(Block(*split_statements(lines)))
        assembler.finish()
        return write_elf(unit, abi)
    except InputError as error:
        shown = lines[unit.line].strip().replace("\t", " ")[:_LONGEST_SHOWN]
        raise InputError(f"in assembly: {error.message}", detail=f"    {shown}") from None


@final
class _Assembler:
    def __init__(self, unit: Unit, options: Options) -> None:
        self.unit = unit
        self.options = options
        self.directives = Directives(unit)
        self.expander = Expander(unit)
        self.frames = Frames(unit)
        self.lines = LineTable(unit)
        self.blocks: list[Block] = []  # Those being read, the innermost last.

    def read(self, source: Block) -> None:
        unit = self.unit
        blocks = self.blocks
        blocks.append(source)
        while blocks:
            block = blocks[-1]
            if block.position == len(block.statements):
                blocks.pop()
                continue
            statement = block.statements[block.position]
            unit.line = block.lines[block.position]
            block.position += 1
            known = self.options.encoder.known.get(statement)
            if known is None or self.expander.macros:
                self._statement(statement)
            else:
                unit.emit(known)

    def _statement(self, statement: str) -> None:
        if ":" in statement or "=" in statement:
            statement = self._definitions(statement)
        name, rest = split_head(statement)
        if not name:
            return
        if name in self.expander.macros:
            self._enter(self.expander.call(name, rest))
        elif name.startswith("."):
            self._directive(name, rest)
        else:
            self.options.encoder.statement(statement, name, rest)

    def _definitions(self, statement: str) -> str:
        """Defines the labels that it starts with, and returns the rest."""
        start = 0
        while found := _DEFINITION.match(statement, start):
            name: str = found.group(1)
            start = found.end()
            if found.group(2) == "=":
                self.directives.assign(parse_name(name), statement[start:], True)
                return ""
            if name.isdigit():
                self.unit.define_numbered_label(name)
            else:
                self.unit.define(self.unit.symbol(parse_name(name)))
        return statement[start:]

    def _enter(self, block: Block) -> None:
        if len(self.blocks) > _DEEPEST:
            raise InputError(f"macros and blocks are nested over {_DEEPEST} deep")
        self.blocks.append(block)

    def _directive(self, name: str, rest: str) -> None:
        if name.startswith(".cfi_"):
            self.frames.directive(name[5:], rest)
        elif name == ".loc":
            self.lines.location(rest)
        elif name == ".file":
            self.lines.file(rest)
        elif name == ".insn":
            self.options.encoder.raw(rest)
        elif name == ".option":
            self.options.option(rest)
        elif name == ".attribute":
            self.options.attribute(rest)
        elif name in ENDS:
            self._enter(self.expander.open(name, rest, self.blocks[-1]))
        elif name == ".purgem":
            self.expander.macros.pop(rest, None)
        elif name == ".exitm" and any([each.is_macro for each in self.blocks]):
            while not self.blocks.pop().is_macro:
                pass
        elif name == ".error":
            raise InputError(from_bytes(parse_string(rest)))
        else:
            self.directives.run(name, rest)

    def finish(self) -> None:
        unit = self.unit
        for section in unit.sections.values():
            symbol = unit.symbols.get(section.name)
            if symbol is not None and not symbol.is_defined and section.name.startswith("."):
                symbol.fragment = section.fragments[0]
            if section.flags & SectionFlag.EXECUTE:
                section.alignment = max(section.alignment, shortest_instruction(unit))
        place_aliases(unit)
        lay_out(unit, list(unit.sections.values()))
        self.frames.write()
        self.lines.write()
        self.options.write()
        sections = list(unit.sections.values())
        lay_out(unit, [each for each in sections if not each.flags & SectionFlag.EXECUTE])
        for section in sections:
            resolve_section(unit, section)
