"""The assembler's steps: read each statement, lay out, add the tables, resolve, and write."""

from __future__ import annotations

import os
import re
import sys
from typing import Final, final

from imugi.assembler.blocks import ENDS, MacroExpander, StatementBlock
from imugi.assembler.data import DataDirectives
from imugi.assembler.elf import write_elf
from imugi.assembler.expressions import parse_bounded
from imugi.assembler.files import AssemblyFiles
from imugi.assembler.frames import Frames
from imugi.assembler.layout import lay_out, place_aliases, shortest_instruction
from imugi.assembler.lines import LineTable
from imugi.assembler.options import Instructions, Options
from imugi.assembler.resolve import resolve_section
from imugi.assembler.sections import SectionFlag
from imugi.assembler.source_unit import write_source_unit
from imugi.assembler.switches import SectionDirectives
from imugi.assembler.symbols import SymbolDirectives
from imugi.assembler.unit import Unit
from imugi.assembler.words import (
    NAME,
    STRING,
    parse_name,
    parse_string,
    split_head,
)
from imugi.support.errors import InputError
from imugi.support.names import from_bytes
from imugi.support.terminal import report

_DEFINITION: Final = re.compile(rf"({NAME}|{STRING})\s*([:=])\s*")
_DEEPEST: Final = 200
# These shape a listing, or tell a tool what the object need not.
_HARMLESS: Final = (
    ".extern .cg_profile .lto_discard .func .endfunc .line .title .sbttl "
    ".psize .eject .list .nolist .lflags"
).split()


def assemble(
    text: str,
    instructions: Instructions,
    width: int,
    extensions: list[str],
    abi: str,
    relax: bool,
    is_pic: bool,
    include_folders: list[str] | None = None,
    path: str = "",
    prelude: str = "",
    has_lines: bool = False,
) -> bytes:
    """An ELF object. `instructions` gives the declarations for a list of extensions.

    `path` is the text's, for errors, if a person wrote it. The `prelude` is read before it.
    With `has_lines`, debug info tells where each instruction is, unless the text has its own.
    """
    unit = Unit(width)
    files = AssemblyFiles(include_folders or [])
    options = Options(unit, instructions, extensions, relax, is_pic)
    assembler = _Assembler(unit, options, files)
    try:
        assembler.read(files.add(prelude, ""))
        assembler.has_lines = has_lines and not re.search(r"\.file\s+\d", text)
        assembler.read(files.add(text, path))
        assembler.finish()
        return write_elf(unit, abi, options.extensions)
    except InputError as error:
        raise files.at_line(error.message, unit.line) from None


@final
class _Assembler:
    def __init__(self, unit: Unit, options: Options, files: AssemblyFiles) -> None:
        self.unit = unit
        self.options = options
        self.files = files
        self.data = DataDirectives(unit, files)
        self.symbols = SymbolDirectives(unit, self.data)
        self.switches = SectionDirectives(unit)
        self.expander = MacroExpander(unit)
        self.frames = Frames(unit)
        self.lines = LineTable(unit)
        self.blocks: list[StatementBlock] = []  # Those being read, the innermost last.
        self.has_lines = False

    def read(self, source: StatementBlock) -> None:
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
            if known is None or self.expander.macros or self.has_lines:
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
            self._directive(name.lower(), rest)
        else:
            self._note_line()
            self.options.encoder.statement(statement, name, rest)

    def _note_line(self) -> None:
        if self.has_lines:
            # What a macro makes is put on the line that calls it.
            callers = [at - 1 for at, each in enumerate(self.blocks) if each.is_macro]
            block = self.blocks[callers[0] if callers else -1]
            path, number = self.files.origin(block.lines[block.position - 1])
            self.lines.add_row(path, number)

    def _definitions(self, statement: str) -> str:
        """Defines the labels that it starts with, and returns the rest."""
        start = 0
        while found := _DEFINITION.match(statement, start):
            name: str = found.group(1)
            start = found.end()
            if found.group(2) == "=":
                self.symbols.assign(parse_name(name), statement[start:], True)
                return ""
            if name.isdigit():
                self.unit.define_numbered_label(name)
            else:
                self.unit.define(self.unit.symbol(parse_name(name)))
        return statement[start:]

    def _enter(self, block: StatementBlock) -> None:
        if len(self.blocks) > _DEEPEST:
            raise InputError(f"macros, blocks and includes are nested over {_DEEPEST} deep")
        self.blocks.append(block)

    def _directive(self, name: str, rest: str) -> None:
        if name.startswith(".cfi_"):
            self.frames.directive(name[5:], rest)
        elif name == ".loc":
            self.lines.location(rest)
        elif name == ".file":
            self.lines.file(rest)
        elif name == ".insn":
            self._note_line()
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
        elif not (
            self.data.run(name, rest)
            or self.symbols.run(name, rest)
            or self.switches.run(name, rest)
            or self.data.run_rare(name, rest)
        ):
            self._rare_directive(name, rest)

    def _rare_directive(self, name: str, rest: str) -> None:
        if name == ".include":
            self._enter(self.files.include(rest))
        elif name == ".altmacro" or name == ".noaltmacro":
            self.expander.is_alternative = name == ".altmacro"
        elif name == ".end":
            self.blocks.clear()
        elif name == ".nop":
            end = len(self.unit.fragment.data) + parse_bounded(self.unit, rest or "1", 1 << 20)
            while len(self.unit.fragment.data) < end:
                self._statement("nop")
        elif name in (".error", ".err", ".abort", ".warning", ".print"):
            text = (
                from_bytes(parse_string(rest)) if rest.startswith('"') else f"'{name}' is reached"
            )
            if name == ".print":
                print(text, file=sys.stderr)  # The object may be going to standard output.
            elif name == ".warning":
                found = self.files.at_line(text, self.unit.line)
                report(str(found).replace(": error: ", ": warning: ", 1))
            else:
                raise InputError(text)
        elif name in (".endif", ".else", ".elseif", ".endr", ".endm", ".endmacro", ".exitm"):
            raise InputError(f"this '{name}' is in no block of its kind")
        elif name not in _HARMLESS:
            raise InputError(f"unknown directive '{name}'")

    def finish(self) -> None:
        unit = self.unit
        unit.join_subsections()
        self.symbols.finish()
        for section in unit.sections.values():
            symbol = unit.symbols.get(section.name)
            if symbol is not None and not symbol.is_defined and section.name.startswith("."):
                symbol.fragment = section.fragments[0]
            if section.flags & SectionFlag.EXECUTE:
                section.alignment = max(section.alignment, shortest_instruction(unit))
        place_aliases(unit)
        lay_out(unit, list(unit.sections.values()))
        self.frames.write()
        if self.has_lines and self.lines.rows:
            firsts = {section: rows[0].place for section, rows in self.lines.rows.items()}
            write_source_unit(unit, firsts, from_bytes(self.lines.files[1][1]), os.getcwd())
        self.lines.write()
        self.options.write()
        sections = list(unit.sections.values())
        lay_out(unit, [each for each in sections if not each.flags & SectionFlag.EXECUTE])
        for section in sections:
            resolve_section(unit, section)
