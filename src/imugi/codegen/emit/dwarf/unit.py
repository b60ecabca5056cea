"""A module's debug sections. Even a module linked from several has one compile unit."""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.emit.data import DIRECTIVES
from imugi.codegen.emit.dwarf.describe import Describer, enumerated, tag_of
from imugi.codegen.emit.dwarf.entries import (
    At,
    DebugEntry,
    DwarfForm,
    Linked,
    debug_section,
    unit_directives,
)
from imugi.codegen.emit.dwarf.expressions import encode_expression, operation
from imugi.codegen.emit.dwarf.marks import Placement, stretch_label
from imugi.codegen.emit.dwarf.scopes import (
    Files,
    FunctionScopes,
    LexicalScope,
    Variable,
    is_wanted,
    nodes_in,
)
from imugi.codegen.emit.symbols import Symbols
from imugi.ir.function import Function
from imugi.ir.metadata import MDNode
from imugi.support.leb128 import signed_leb, unsigned_leb

_Range = tuple[str, str]
_START_END: Final = 6  # DW_RLE_start_end
_INLINED: Final = 1  # DW_INL_inlined


def _argument_order(node: MDNode) -> tuple[bool, int]:
    return not node.number("arg"), node.number("arg")


def _scope_ranges(
    scopes: FunctionScopes, stretches: list[int], labels: list[str]
) -> list[list[_Range]]:
    """By scope. Each covers its children too."""
    ranges: list[list[_Range]] = [[] for _ in scopes.all]
    for index, start, end in zip(stretches, labels, labels[1:]):
        scope: LexicalScope | None = scopes.all[index]
        while scope is not None:
            own = ranges[scope.index]
            if own and own[-1][1] == start:
                own[-1] = (own[-1][0], end)
            else:
                own.append((start, end))
            scope = scope.parent
    return ranges


@final
class DebugInfo:
    def __init__(
        self, units: list[MDNode], symbols: Symbols, functions: list[Function], word_size: int
    ) -> None:
        self.units = units
        self.symbols = symbols
        self.word_size = word_size
        self.version = 4 if 0 < symbols.module.flag("Dwarf Version") < 5 else 5
        self.files = Files(units[0].node("file"), self.version)
        self.root = DebugEntry("DW_TAG_compile_unit")
        self.describer = Describer(self.root, self.files)
        self.scopes_of: dict[Function, FunctionScopes] = {}
        for function in functions:
            function.load()
            subprogram = function.get_metadata("dbg")
            if subprogram is not None and is_wanted(subprogram.node("unit")):
                self.scopes_of[function] = FunctionScopes(function, subprogram, self.files)
        self._inlined: set[MDNode] = set()
        self._range_lines: list[str] = []

    def sections(self, placements: dict[Function, Placement]) -> list[str]:
        """After this, `files` is complete."""
        self._add_globals()
        self._add_retained()
        for scopes in self.scopes_of.values():
            for scope in scopes.all:
                if scope.call is not None and scope.node.kind == "DISubprogram":
                    self._add_inlined(scope.node)
        self.describer.finish()
        code = [self._add_function(each, placements[each]) for each in self.scopes_of]
        self.describer.finish()
        self._fill_root(code)
        lines = unit_directives(self.root, self.version, self.word_size)
        return [*lines, *self._range_section(), *debug_section("line")]

    def _fill_root(self, code: list[_Range]) -> None:
        root = self.root
        root.text(At.PRODUCER, self.units[0].text("producer"))
        root.number(At.LANGUAGE, enumerated(self.units[0], "language"))
        root.text(At.NAME, self.files.main_name)
        root.text(At.COMP_DIR, self.files.directory)
        root.add(At.STMT_LIST, DwarfForm.SECTION_OFFSET, Linked(".Ldebug_line", 4))
        if len(code) > 1:
            root.add(At.LOW_PC, DwarfForm.ADDRESS, bytes(self.word_size))
        if code:
            self._add_ranges(root, code)

    def _add_globals(self) -> None:
        addresses: dict[MDNode, str] = {}
        for variable in self.symbols.module.variables:
            is_here = not variable.is_declaration and variable.linkage != "available_externally"
            for kind, node in variable.metadata:
                if kind == "dbg" and is_here and not variable.thread_local:
                    addresses[node] = self.symbols.of(variable).name
        listed = [each for unit in self.units for each in nodes_in(unit.node("globals"))]
        done: set[DebugEntry] = set()
        for node in list(addresses) + listed:
            entry = self.describer.entry(node.node("var"))
            operations = encode_expression(node.node("expr"))
            if entry is None or operations is None or entry in done:
                continue
            done.add(entry)
            if node in addresses:
                head = unsigned_leb(1 + self.word_size + len(operations)) + operation("addr")
                address = Linked(addresses[node], self.word_size)
                entry.add(At.LOCATION, DwarfForm.EXPRESSION, head, address, operations)
            elif operations.startswith(operation("constu")):
                entry.expression(At.LOCATION, operations)

    def _add_retained(self) -> None:
        for unit in self.units:
            for node in nodes_in(unit.node("enums")) + nodes_in(unit.node("retainedTypes")):
                self.describer.entry(node)
            for node in nodes_in(unit.node("imports")):
                self.describer.add_import(node)

    def _add_inlined(self, subprogram: MDNode) -> None:
        """Its own entry describes it without code, and each copy's refers to that."""
        entry = self.describer.entry(subprogram)
        if entry is not None and subprogram not in self._inlined:
            self._inlined.add(subprogram)
            entry.number(At.INLINE, _INLINED)
            retained = nodes_in(subprogram.node("retainedNodes"))
            variables = [each for each in retained if each.kind == "DILocalVariable"]
            for node in sorted(variables, key=_argument_order):
                self.describer.entry(node)

    def _add_function(self, function: Function, placement: Placement) -> _Range:
        scopes = self.scopes_of[function]
        stretches, offsets = placement
        index = self.symbols.function_index[function]
        labels = [stretch_label(index, each) for each in range(len(stretches))]
        ranges = _scope_ranges(scopes, stretches, [*labels, f".Lfunc_end{index}"])
        slots = dict(zip(scopes.variables, offsets))
        is_needed = self._needed_scopes(scopes)
        entries: list[DebugEntry] = []  # By scope; one that has none of its own has its parent's.
        for scope in scopes.all:
            parent = self.root if scope.parent is None else entries[scope.parent.index]
            if not ranges[scope.index] or not is_needed[scope.index]:
                entries.append(parent)
                continue
            is_copy = scope.call is not None or scopes.subprogram in self._inlined
            entries.append(self._scope_entry(scope, parent, is_copy))
            self._add_ranges(entries[-1], ranges[scope.index])
            for node in sorted(scope.variables, key=_argument_order):
                entry = self._instance(node, tag_of(node), entries[-1], is_copy)
                _locate(entry, scope.variables[node], slots[scope.variables[node]])
        entries[0].expression(At.FRAME_BASE, operation("call_frame_cfa"))
        return ranges[0][0]

    def _needed_scopes(self, scopes: FunctionScopes) -> list[bool]:
        """A block needs an entry if something is declared in it, or in a block inside it."""
        is_needed = [False] * len(scopes.all)
        for scope in scopes.all[::-1]:
            is_block = scope.node.kind != "DISubprogram"
            if not is_block or scope.variables or scope.node in self.describer.entries:
                is_needed[scope.index] = True
            if is_block and is_needed[scope.index] and scope.parent is not None:
                is_needed[scope.parent.index] = True
        return is_needed

    def _scope_entry(self, scope: LexicalScope, parent: DebugEntry, is_copy: bool) -> DebugEntry:
        call = scope.call
        if call is None or scope.node.kind != "DISubprogram":
            return self._instance(scope.node, tag_of(scope.node), parent, is_copy)
        entry = self._instance(scope.node, "DW_TAG_inlined_subroutine", parent, True)
        entry.number(At.CALL_FILE, self.files.number(call.node("scope") or call))
        entry.number(At.CALL_LINE, call.number("line"))
        entry.number(At.CALL_COLUMN, call.number("column"))
        return entry

    def _instance(self, node: MDNode, tag: str, parent: DebugEntry, is_copy: bool) -> DebugEntry:
        """The entry that says where the code or the variable is."""
        described = self.describer.entry(node)
        if is_copy or described is None:
            entry = parent.adopt(DebugEntry(tag))
            entry.refer(At.ABSTRACT_ORIGIN, described)
            return entry
        return described if described.is_placed or parent is self.root else parent.adopt(described)

    def _add_ranges(self, entry: DebugEntry, ranges: list[_Range]) -> None:
        if len(ranges) == 1:
            start, end = ranges[0]
            entry.add(At.LOW_PC, DwarfForm.ADDRESS, Linked(start, self.word_size))
            entry.add(At.HIGH_PC, DwarfForm.DATA_4, Linked(f"{end}-{start}", 4))
            return
        lines = self._range_lines
        label = f".Lranges{len(lines)}"
        entry.add(At.RANGES, DwarfForm.SECTION_OFFSET, Linked(label, 4))
        word = DIRECTIVES[self.word_size]
        lines.append(f"{label}:")
        for start, end in ranges:
            lines += [f"\t.byte\t{_START_END}"] if self.version >= 5 else []
            lines.append(f"\t{word}\t{start}, {end}")
        lines.append("\t.byte\t0" if self.version >= 5 else f"\t{word}\t0, 0")

    def _range_section(self) -> list[str]:
        if not self._range_lines:
            return []
        if self.version < 5:
            return debug_section("ranges") + self._range_lines
        return [
            *debug_section("rnglists"),
            "\t.word\t.Ldebug_rnglists_end-.Ldebug_rnglists-4",
            f"\t.half\t{self.version}",
            f"\t.byte\t{self.word_size}, 0",
            "\t.word\t0",
            *self._range_lines,
            ".Ldebug_rnglists_end:",
        ]


def _locate(entry: DebugEntry, variable: Variable, offset: int) -> None:
    operations = encode_expression(variable.expression)
    if offset and operations is not None:
        entry.expression(At.LOCATION, operation("fbreg") + signed_leb(offset) + operations)
