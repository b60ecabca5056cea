"""Instruction declarations. Syntax, encoding, selection and simulation all come from one.

The syntax names the operands: `rd`, `rs1`, `rs2`, `rs3` for integer registers, `fd`, `fs1`, `fs2`,
`fs3` for float ones, `imm`, and `label`. `does` gives the meaning in the expression language: one
expression for the destination, or statements such as `rd = load32(rs1); rs1 = rs1 + imm`, which all
read the old values. `operations.py` lists the names that it may use.
"""

from __future__ import annotations

import sys
from typing import Final, final

from imugi.isa.encoding import Encoding, Field
from imugi.isa.operations import check_operations
from imugi.rewrite.expression import Expression, parse_expression
from imugi.support.errors import InputError

_FIELD_OF: Final = {
    **{name: name for name in ("rd", "rs1", "rs2", "rs3", "imm", "label")},
    **{"fd": "rd", "fs1": "rs1", "fs2": "rs2", "fs3": "rs3"},
}
ROUNDING_MODES: Final = {"rne": 0, "rtz": 1, "rdn": 2, "rup": 3, "rmm": 4, "dyn": 7}


class Role:
    """Where a machine instruction keeps an operand."""

    DEFINED: Final = 0
    USED: Final = 1
    IMMEDIATE: Final = 2
    LABEL: Final = 3


@final
class Operand:
    def __init__(self, name: str, field: Field | None) -> None:
        self.name = name
        self.field = field
        self.is_register = name not in ("imm", "label")
        self.is_float = name.startswith("f")
        self.role = Role.USED
        self.is_written = False  # It may be read as well.
        self.index = 0  # In the instruction's `defs` or `uses`.


@final
class Declaration:
    """An instruction. One without an encoding is an assembler's macro of `size` bytes."""

    def __init__(
        self,
        syntax: str,
        encoding: Encoding | None = None,
        does: str = "",
        size: int = 4,
        rounding: str = "",
    ) -> None:
        self.syntax = syntax
        self.mnemonic, _, rest = syntax.partition(" ")
        self.encoding = encoding
        self.size = size
        self.rounding = rounding  # If it takes a rounding mode: the one that selection means.
        self.is_custom = False  # Stock assemblers do not know it.
        self.origin = ""  # file:line, for a plug-in's.
        self.operands: list[Operand] = []
        self.separators: list[str] = []  # The text before each operand, and after the last.
        self._read_operands(rest.strip())
        # What it does: each statement's destination, or "" for a store or a branch, and value.
        self.statements: list[tuple[str, Expression]] = []
        self.defs: list[Operand] = []
        self.uses: list[Operand] = []
        self._read_meaning(does)
        self._assign_roles()
        # What a pattern's result passes to it: the sources and the immediate, as in the syntax.
        self.inputs = [each for each in self.operands if each in self.uses or each.name == "imm"]
        immediate = self.operand("imm")
        self.immediate = None if immediate is None else immediate.field
        self.reads_memory = "load" in does
        self.writes_memory = "store" in does
        self.is_branch = does.startswith("branch(")
        self.is_pure = bool(does) and not (
            self.reads_memory or self.writes_memory or self.is_branch
        )
        # For each of `defs`, the index of the use that shares its register, or -1.
        self.ties = [self.uses.index(each) if each in self.uses else -1 for each in self.defs]

    def operand(self, name: str) -> Operand | None:
        for each in self.operands:
            if each.name == name:
                return each
        return None

    @property
    def fixed_mask(self) -> int:
        """The bits of the word that tell this instruction from others."""
        fixed = 0xFFFF8FFF if self.rounding else 0xFFFFFFFF
        for each in self.operands:
            if each.field is not None:
                fixed &= ~each.field.encode(-1)
        return fixed

    def encode(self, values: list[int]) -> int:
        """The word, given the operands in the order of the syntax; registers by their number."""
        assert self.encoding is not None
        word = self.encoding.bits | ROUNDING_MODES.get(self.rounding, 0) << 12
        for each, value in zip(self.operands, values):
            assert each.field is not None
            word |= each.field.encode(value)
        return word

    def matches(self, word: int) -> bool:
        return self.encoding is not None and word & self.fixed_mask == self.encoding.bits

    def decode(self, word: int) -> dict[str, int]:
        return {each.name: each.field.decode(word) for each in self.operands if each.field}

    def _error(self, cause: str) -> InputError:
        return InputError(f"instruction '{self.mnemonic}': {cause}")

    def _read_operands(self, text: str) -> None:
        separator = word = ""
        for character in text + "\0":
            if character.isalnum():
                word += character
                continue
            if word:
                self.operands.append(Operand(word, self._field(word)))
                self.separators.append(separator)
                separator = word = ""
            separator += character
        self.separators.append(separator[:-1])

    def _field(self, name: str) -> Field | None:
        if name not in _FIELD_OF:
            raise self._error(f"'{name}' is no operand; the names are {', '.join(_FIELD_OF)}")
        if self.encoding is None:
            return None
        field = self.encoding.fields.get(_FIELD_OF[name])
        if field is None:
            form = self.encoding.form.upper()
            raise self._error(
                f"operand '{name}' does not fit format {form}, which has no such field"
            )
        if self.encoding.bits & field.encode(-1) or self.operand(name) is not None:
            raise self._error(f"the field of operand '{name}' is already taken")
        return field

    def _read_meaning(self, does: str) -> None:
        result = self.operand("rd") or self.operand("fd")
        for text in does.split(";") if does else []:
            name, equals, rest = text.partition("=")
            name = name.strip()
            if not (equals and name.isalnum() and not rest.startswith("=")):
                name = "" if result is None else result.name
                rest = text
            value = parse_expression(rest.strip())
            check_operations(value, f"instruction '{self.mnemonic}'")
            if value.operation.startswith(("store", "branch")):
                name = ""
            elif not name:
                raise self._error("its syntax has no 'rd' to take the result")
            for used in [name, *value.names()]:
                if used not in ("", "XLEN") and self.operand(used) is None:
                    raise self._error(f"its meaning names '{used}', which its syntax does not have")
            self.statements.append((name, value))

    def _assign_roles(self) -> None:
        written = [name for name, _ in self.statements]
        read = [name for _, value in self.statements for name in value.names()]
        for each in self.operands:
            is_result = each.name in ("rd", "fd")
            if not each.is_register:
                each.role = Role.IMMEDIATE if each.name == "imm" else Role.LABEL
                continue
            if is_result or each.name in written:
                each.role = Role.DEFINED
                each.index = len(self.defs)
                each.is_written = True
                self.defs.append(each)
            if not is_result or each.name in read:
                each.role = Role.USED
                each.index = len(self.uses)
                self.uses.append(each)

    def __repr__(self) -> str:
        return self.syntax


@final
class SelectionPattern:
    """`source` is computed by `result`, a tree of instructions named by their mnemonics.

    In the source, `C`, `C1`... are constants, and other names are registers.
    """

    def __init__(self, source: str, result: str, when: str, outside_loops: bool) -> None:
        self.text = f"{source} => {result}" + (f" when {when}" if when else "")
        self.source = parse_expression(source)
        check_operations(self.source, f"pattern '{source}'")
        self.result = parse_expression(result)
        self.when = parse_expression(when) if when else None
        self.outside_loops = outside_loops  # In a loop, hoisting the constant does better.


@final
class InstructionSet:
    def __init__(self) -> None:
        self.declarations: dict[str, Declaration] = {}
        self.patterns: list[SelectionPattern] = []
        self.removed: list[str] = []

    def instruction(
        self,
        syntax: str,
        encoding: Encoding | None = None,
        does: str = "",
        *,
        size: int = 4,
        rounding: str = "",
    ) -> Declaration:
        declaration = Declaration(syntax, encoding, does, size, rounding)
        self.declarations[declaration.mnemonic] = declaration
        return declaration

    def pattern(
        self, source: str, result: str, when: str = "", *, outside_loops: bool = False
    ) -> None:
        self.patterns.append(SelectionPattern(source, result, when, outside_loops))

    def remove(self, *mnemonics: str) -> None:
        """Takes instructions away, and with them the patterns that need them."""
        for mnemonic in mnemonics:
            if self.declarations.pop(mnemonic, None) is None:
                raise InputError(f"cannot remove instruction '{mnemonic}': it is not declared")
            self.removed.append(mnemonic)

    def extend(self, other: InstructionSet) -> None:
        """Adds another set, which may not collide with this one."""
        for new in other.declarations.values():
            for old in self.declarations.values():
                _check_apart(old, new)
            self.declarations[new.mnemonic] = new
        self.patterns += other.patterns


def _check_apart(old: Declaration, new: Declaration) -> None:
    file, _, line = new.origin.rpartition(":")
    if old.mnemonic == new.mnemonic:
        cause = f"instruction '{new.syntax}' has the name of '{old.syntax}'"
    elif old.encoding is None or new.encoding is None:
        return
    elif (old.encoding.bits ^ new.encoding.bits) & old.fixed_mask & new.fixed_mask:
        return
    else:
        word = old.encoding.bits | new.encoding.bits
        cause = (
            f"the encoding of '{new.mnemonic}' collides with that of '{old.mnemonic}':"
            f" {word:#010x} would be both"
        )
    raise InputError(cause, file, int(line or "0"), 1)


# What plug-ins add to whichever target is chosen, by register width.
CUSTOM: Final = {32: InstructionSet(), 64: InstructionSet()}


def instruction(syntax: str, encoding: Encoding, does: str = "", *, xlen: int = 0) -> None:
    """Adds an instruction to every target, or to those whose registers have `xlen` bits."""
    added = InstructionSet()
    declaration = added.instruction(syntax, encoding, does)
    declaration.is_custom = True
    frame = sys._getframe()
    while frame.f_back is not None and frame.f_globals.get("__name__") == __name__:
        frame = frame.f_back
    declaration.origin = f"{frame.f_code.co_filename}:{frame.f_lineno}"
    for width, custom in CUSTOM.items():
        if xlen in (0, width):
            custom.extend(added)


def pattern(source: str, result: str, when: str = "", *, xlen: int = 0) -> None:
    """Adds a selection pattern, for a use of instructions that their meanings do not show."""
    for width, custom in CUSTOM.items():
        if xlen in (0, width):
            custom.pattern(source, result, when)
