"""Global variables, aliases and constructor lists, as directives."""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.emit.sections import (
    binding_directives,
    is_small_data,
    section_directive,
    section_for,
    small_section,
)
from imugi.codegen.emit.symbols import Symbols, listed_in
from imugi.codegen.machine import Machine
from imugi.codegen.messages import error_in
from imugi.ir.constants import (
    BlockAddress,
    ConstantBytes,
    ConstantExpression,
    ConstantFloat,
    ConstantInt,
    element_of,
    is_null,
    is_undefined,
)
from imugi.ir.globals import Global, GlobalAlias, GlobalVariable
from imugi.ir.layout import refuse_scalable
from imugi.ir.opcodes import OPCODE_NAMES, Op
from imugi.ir.types import Kind, Type
from imugi.ir.value import Value
from imugi.mir.operands import Symbol
from imugi.support.bits import align_up, log2, mask, to_signed
from imugi.support.errors import InputError

DIRECTIVES: Final = {1: ".byte", 2: ".half", 4: ".word", 8: ".quad"}
_IN_OCTAL: Final = [f"\\{a}{b}{c}" for a in "0123" for b in "01234567" for c in "01234567"]
_ESCAPES: Final = [
    chr(n) if 32 <= n < 127 and n not in b'"\\' else _IN_OCTAL[n] for n in range(256)
]
_UNCHANGED: Final = (
    Op.BITCAST,
    Op.ADDRSPACECAST,
    Op.PTRTOINT,
    Op.PTRTOADDR,
    Op.INTTOPTR,
    Op.TRUNC,
    Op.DSO_LOCAL_EQUIVALENT,
    Op.NO_CFI,
)
_DEFAULT_PRIORITY: Final = 65535
_LARGEST_ANCHORED: Final = 256
_MOST_LANES: Final = 1 << 20


def quoted(data: bytes) -> str:
    return '"' + "".join([_ESCAPES[byte] for byte in data]) + '"'


def _unless_table(variable: GlobalVariable) -> Value | None:
    """Its initializer, unless that is known to be plain numbers."""
    return variable.initializer if variable.table is None else None


@final
class DataWriter:
    def __init__(self, symbols: Symbols, machine: Machine, has_own_sections: bool) -> None:
        self.symbols = symbols
        self.machine = machine
        self.layout = machine.layout
        self.has_own_sections = has_own_sections
        self.lines: list[str] = []
        self._groups: list[tuple[Symbol, list[GlobalVariable]]] = []

    def anchor_small_variables(self, families: dict[GlobalVariable, int] | None = None) -> None:
        """Lays small variables side by side, so that one base register reaches several.

        Given `families`, it takes only those, in that order, and keeps each family apart.
        """
        open_groups: dict[str, tuple[Symbol, list[GlobalVariable], int]] = {}
        module = self.symbols.module
        # Something out of our sight, such as a live patch, goes by the names of these.
        pinned = listed_in(module, "llvm.used") | listed_in(module, "llvm.compiler.used")
        for variable in module.variables if families is None else list(families):
            is_plain = (
                variable.is_exact
                and (variable.is_local or variable.dso_local)
                and not variable.is_read_only
            )
            if (
                not is_plain
                or variable.section
                or variable in self.symbols.sections
                or variable in pinned
                or variable.comdat
                or variable.thread_local
                or variable.name.startswith("llvm.")
            ):
                continue
            size = self._size(variable)
            alignment = self._alignment(variable)
            if (families is None and size > _LARGEST_ANCHORED) or alignment > 16:
                continue
            if families is not None and is_small_data(self.symbols, variable):
                continue  # The global pointer is its anchor.
            section = small_section(self.symbols, variable)
            section += "" if families is None else f" {families[variable]}"
            if (
                section not in open_groups
                or open_groups[section][2] + (0 if families else size) + 16
                > self.machine.offsets.highest
            ):
                self._groups.append((Symbol(f".Lanchor{len(self._groups)}"), []))
                open_groups[section] = (self._groups[-1][0], self._groups[-1][1], 0)
            anchor, members, offset = open_groups[section]
            offset = align_up(offset, alignment)
            members.append(variable)
            self.symbols.anchored[variable] = (anchor, offset)
            open_groups[section] = (anchor, members, offset + size)

    def write(self) -> list[str]:
        module = self.symbols.module
        for anchor, members in self._groups:
            usual = small_section(self.symbols, members[0])
            self.lines.append(section_for(self.symbols, members[0], usual, self.has_own_sections))
            self.lines.append(
                f"\t.p2align\t{log2(max([self._alignment(each) for each in members]))}"
            )
            self.lines.append(f"{anchor.name}:")
            for variable in members:
                self._define(variable)
        for each in module.globals:
            try:
                self._write_global(each)
            except InputError as error:
                raise error_in(each, error) from None
        return self.lines

    def _write_global(self, value: Global) -> None:
        if value.is_declaration:
            self.lines += binding_directives(self.symbols, value)
        elif isinstance(value, GlobalAlias):
            self._alias(value)
        elif not isinstance(value, GlobalVariable) or value in self.symbols.anchored:
            return
        elif value.name in ("llvm.global_ctors", "llvm.global_dtors"):
            self._structors(value, value.name == "llvm.global_ctors")
        elif (
            value.linkage not in ("available_externally", "appending")
            and value.section != "llvm.metadata"
        ):
            self._variable(value)

    def _size(self, variable: GlobalVariable) -> int:
        size = self.layout.size_of(variable.value_type)
        if size >> self.machine.width - 1:
            raise InputError(f"{size} bytes are more than the address space allows")
        return size

    def _alignment(self, variable: GlobalVariable) -> int:
        return variable.alignment or self.layout.preferred_alignment(variable.value_type)

    def _variable(self, variable: GlobalVariable) -> None:
        contents = _unless_table(variable)
        if variable.linkage == "common" and not variable.thread_local:
            self.lines += binding_directives(self.symbols, variable)
            name = self.symbols.of(variable).name
            size = max(self._size(variable), 1)  # A size of 0 would leave it undefined.
            self.lines.append(f"\t.comm\t{name},{size},{self._alignment(variable)}")
            return
        is_shareable = (
            variable.is_read_only and variable.unnamed_addr == "unnamed_addr" and variable.is_local
        )
        is_string = (
            isinstance(contents, ConstantBytes) and contents.data.find(0) == len(contents.data) - 1
        )
        if (
            is_shareable
            and is_string
            and self._alignment(variable) == 1
            and variable not in self.symbols.sections
            and not variable.comdat
            and not variable.thread_local
        ):
            self.lines.append('\t.section\t.rodata.str1.1,"aMS",@progbits,1')
        else:
            self.lines.append(
                section_for(
                    self.symbols,
                    variable,
                    small_section(self.symbols, variable),
                    self.has_own_sections,
                )
            )
        self._define(variable)

    def _define(self, variable: GlobalVariable) -> None:
        name = self.symbols.of(variable).name
        size = self._size(variable)
        self.lines += binding_directives(self.symbols, variable)
        self.lines.append(f"\t.type\t{name},@object")
        if self._alignment(variable) > 1:
            self.lines.append(f"\t.p2align\t{log2(self._alignment(variable))}")
        self.lines.append(f"{name}:")
        if self.symbols.has_local_label(variable):
            self.lines.append(f"{self.symbols.nearest(variable).name}:")
        table = variable.table
        if table is not None and 8 * size == table.type.count * table.type.element.width:
            directive = DIRECTIVES[size // table.type.count]
            self.lines.append(table.spell(f"\t{directive}\t", "\n", False))
        else:
            assert variable.initializer is not None
            self._constant(variable.initializer, size)
        self.lines.append(f"\t.size\t{name}, {size}")

    def _alias(self, alias: GlobalAlias) -> None:
        name = self.symbols.of(alias).name
        self.lines += binding_directives(self.symbols, alias)
        is_function = alias.value_type.kind == Kind.FUNCTION or alias.target.opcode == Op.FUNCTION
        if alias.opcode == Op.IFUNC:
            self.lines.append(f"\t.type\t{name},@gnu_indirect_function")
        elif is_function:
            self.lines.append(f"\t.type\t{name},@function")
        self.lines.append(f"\t.set\t{name}, {self.expression(alias.target)}")
        if alias.opcode != Op.IFUNC and not is_function and not isinstance(alias.target, Global):
            if not (alias.value_type.opaque or alias.value_type.holds_scalable):
                self.lines.append(f"\t.size\t{name}, {self.layout.size_of(alias.value_type)}")

    def _structors(self, variable: GlobalVariable, at_start: bool) -> None:
        table = variable.initializer
        assert table is not None
        is_modern = self.symbols.requests.uses_init_array
        section = ".init_array" if at_start else ".fini_array"
        if not is_modern:  # These lists are run from the other end.
            section = ".ctors" if at_start else ".dtors"
        for entry in table.operands if is_modern else table.operands[::-1]:
            priority, function, key = [element_of(entry, index) for index in range(3)]
            if function is None or is_null(function) or not isinstance(priority, ConstantInt):
                continue
            if isinstance(key, Global) and (
                key.is_declaration or key.linkage == "available_externally"
            ):
                continue
            rank = min(priority.unsigned, _DEFAULT_PRIORITY)
            suffix = f".{rank}" if is_modern else f".{_DEFAULT_PRIORITY - rank:05}"
            name = section if rank == _DEFAULT_PRIORITY else section + suffix
            group = key.comdat.name if isinstance(key, Global) and key.comdat is not None else ""
            self.lines.append(section_directive(name, section, group))
            self.lines.append(f"\t.p2align\t{log2(self.machine.word_size)}")
            self._constant(function, self.machine.word_size)

    def _pad(self, size: int) -> None:
        if size:
            self.lines.append(f"\t.zero\t{size}")

    def constant(self, value: Value) -> list[str]:
        """The directives for one value."""
        refuse_scalable(value.type, "data beside a function")
        self.lines = []
        self._constant(value, self.layout.size_of(value.type))
        return self.lines

    def _constant(self, value: Value, room: int) -> None:
        """Writes the value, and zeros to fill `room` bytes."""
        type = value.type
        size = self.layout.store_size(type)
        if isinstance(value, ConstantInt):
            self._number(value.unsigned, size)
        elif is_null(value) or is_undefined(value):
            size = 0
        elif isinstance(value, ConstantFloat):
            self._number(value.bits, size)
        elif isinstance(value, ConstantBytes):
            text = value.data.rstrip(b"\0")
            size = min(len(text) + 1, size)
            self.lines.append(f"\t.{'asciz' if size > len(text) else 'ascii'}\t{quoted(text)}")
        elif value.opcode == Op.AGGREGATE or value.opcode == Op.SPLAT:
            size = self._members(value, type)
        elif (
            isinstance(value, ConstantExpression)
            and value.operator == Op.BITCAST
            and not type.is_pointer
        ):
            self._constant(value.operands[0], size)
        elif size in DIRECTIVES and not type.is_vector:
            self.lines.append(f"\t{DIRECTIVES[size]}\t{self.expression(value)}")
        else:
            raise InputError(f"an address cannot be stored as {type}")
        self._pad(room - size)

    def _number(self, number: int, size: int) -> None:
        while size:
            piece = min(1 << log2(size), 8)
            self.lines.append(f"\t{DIRECTIVES[piece]}\t{number & mask(8 * piece)}")
            number >>= 8 * piece
            size -= piece

    def _members(self, value: Value, type: Type) -> int:
        layout = self.layout
        if value.opcode == Op.SPLAT and type.count > _MOST_LANES:
            raise InputError(f"a constant of type {type} is not supported")
        members = value.operands * type.count if value.opcode == Op.SPLAT else value.operands
        width = layout.size_in_bits(type.element) if type.is_vector else 0
        if type.is_vector and width != 8 * layout.size_of(type.element):
            lanes = [each.unsigned if isinstance(each, ConstantInt) else 0 for each in members]
            self._number(
                sum([lane << index * width for index, lane in enumerate(lanes)]),
                layout.store_size(type),
            )
        elif type.kind == Kind.STRUCT:
            ends = [layout.offset_of(type, index) for index in range(1, len(members))] + [
                layout.size_of(type)
            ]
            for index, member in enumerate(members):
                self._constant(member, ends[index] - layout.offset_of(type, index))
        else:
            step = layout.size_of(type.element)
            for member in members:
                self._constant(member, step)
        return layout.store_size(type)

    def expression(self, value: Value) -> str:
        """An address, or a difference of two, with an offset."""
        terms: dict[str, int] = {}
        offset = to_signed(self._add_terms(value, 1, terms), self.layout.size_in_bits(value.type))
        added = [name for name, count in terms.items() if count > 0]
        taken = [name for name, count in terms.items() if count < 0]
        if (
            len(added) > 1
            or len(taken) > len(added)
            or any(abs(each) > 1 for each in terms.values())
        ):
            raise InputError("the linker cannot compute this constant expression")
        return Symbol("-".join(added + taken)).plus(offset) if added else str(offset)

    def _add_terms(self, value: Value, sign: int, terms: dict[str, int]) -> int:
        """Counts each symbol, and returns the rest."""
        if isinstance(value, ConstantInt):
            return sign * value.signed
        if isinstance(value, (Global, BlockAddress)):
            name = (
                self.symbols.of(value).name
                if isinstance(value, Global)
                else self.symbols.block_label(value)
            )
            if not name:
                return sign
            terms[name] = terms.get(name, 0) + sign
            return 0
        if not isinstance(value, ConstantExpression):
            return 0
        first = value.operands[0]
        if value.operator == Op.INTTOPTR and isinstance(first, ConstantInt):
            return sign * first.unsigned
        if value.operator in _UNCHANGED:
            return self._add_terms(first, sign, terms)
        if value.operator == Op.ADD or value.operator == Op.SUB:
            second = sign if value.operator == Op.ADD else -sign
            return self._add_terms(first, sign, terms) + self._add_terms(
                value.operands[1], second, terms
            )
        if value.operator != Op.GETELEMENTPTR:
            raise InputError(
                f"the linker cannot compute '{OPCODE_NAMES[value.operator]}' of an address"
            )
        total = self._add_terms(first, sign, terms)
        type = value.subtype
        refuse_scalable(type, "a getelementptr in data")
        for position, index in enumerate(value.operands[1:]):
            if position and type.kind == Kind.STRUCT and isinstance(index, ConstantInt):
                total += sign * self.layout.offset_of(type, index.signed)
                type = type.fields[index.signed]
            else:
                type = type.element if position else type
                total += self._add_terms(index, sign * self.layout.size_of(type), terms)
        return total
