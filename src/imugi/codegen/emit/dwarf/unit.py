"""A module's debug sections. One that was linked from several keeps their compile units."""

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
    size_of_values,
    unit_directives,
    write_values,
)
from imugi.codegen.emit.dwarf.expressions import Operations, encode_expression, operation
from imugi.codegen.emit.dwarf.line_table import line_table
from imugi.codegen.emit.dwarf.marks import Placement, stretch_label
from imugi.codegen.emit.dwarf.scopes import (
    Files,
    FunctionScopes,
    LexicalScope,
    is_wanted,
    nodes_in,
)
from imugi.codegen.emit.dwarf.thread_locals import SEGMENT_START, thread_local_address
from imugi.codegen.emit.symbols import Symbols
from imugi.ir.function import Function
from imugi.ir.metadata import MDNode
from imugi.support.leb128 import unsigned_leb

_Range = tuple[str, str]
_START_END: Final = 6  # DW_RLE_start_end
_LOCATION_START_END: Final = 7  # DW_LLE_start_end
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
        self.files = Files(units[0].node("file"), self.version, len(units) > 1)
        self.roots = {each: DebugEntry("DW_TAG_compile_unit") for each in units}
        self.describer = Describer(self.roots, self.files)
        self.scopes_of: dict[Function, FunctionScopes] = {}
        for function in functions:
            function.load()
            subprogram = function.get_metadata("dbg")
            if subprogram is not None and is_wanted(subprogram.node("unit")):
                self.scopes_of[function] = FunctionScopes(function, subprogram, self.files)
        self._inlined: set[MDNode] = set()
        self._range_lines: list[str] = []
        self._location_lines: list[str] = []
        self._has_thread_locals = False
        self._located: set[DebugEntry] = set()  # The globals that have been given a place.

    def sections(self, placements: dict[Function, Placement]) -> list[str]:
        """After this, `files` is complete."""
        describer = self.describer
        members: dict[DebugEntry, list[Function]] = {each: [] for each in self.roots.values()}
        for function, scopes in self.scopes_of.items():
            members[describer.root_for(scopes.subprogram)].append(function)
            for scope in scopes.all:
                if scope.call is not None and scope.node.kind == "DISubprogram":
                    self._inlined.add(scope.node)
        addresses = self._global_addresses()
        listed = {each for unit in self.units for each in nodes_in(unit.node("globals"))}
        strays = [each for each in addresses if each not in listed]
        described: set[MDNode] = set()
        code: list[list[_Range]] = []
        for unit, root in self.roots.items():
            describer.root = root
            own = strays + nodes_in(unit.node("globals"))
            for node in sorted(own, key=lambda each: each not in addresses):
                self._add_global(node, addresses.get(node))
            self._add_retained(unit)
            for function in members[root]:
                for scope in self.scopes_of[function].all:
                    if scope.node in self._inlined and scope.node not in described:
                        described.add(scope.node)
                        self._add_inlined(scope.node)
            describer.finish()
            code.append([self._add_function(each, placements[each]) for each in members[root]])
            describer.finish()
        tables: list[str] = []
        for index, (unit, root) in enumerate(self.roots.items()):
            table = f".Ldebug_line{index}" if self.files.has_own_tables else ".Ldebug_line"
            self._fill_root(unit, code[index], table)
            if self.files.has_own_tables:
                rows = [(placements[f][2], end) for f, (_, end) in zip(members[root], code[index])]
                tables += line_table(table, self.files.paths, rows, self.word_size)
        return [
            *([f"\t.weak\t{SEGMENT_START}"] if self._has_thread_locals else []),
            *unit_directives(list(self.roots.values()), self.version, self.word_size),
            *self._list_section("ranges", "rnglists", self._range_lines),
            *self._list_section("loc", "loclists", self._location_lines),
            *debug_section("line"),
            *tables,
        ]

    def _fill_root(self, unit: MDNode, code: list[_Range], table: str) -> None:
        root = self.roots[unit]
        file = unit.node("file")
        root.text(At.PRODUCER, unit.text("producer"))
        root.number(At.LANGUAGE, enumerated(unit, "language"))
        root.text(At.NAME, "<unknown>" if file is None else file.text("filename") or "<stdin>")
        root.text(At.COMP_DIR, "" if file is None else file.text("directory"))
        root.add(At.STMT_LIST, DwarfForm.SECTION_OFFSET, Linked(table, 4))
        if code:  # DWARF 4's lists count from the unit's lowest address, so that is given as 0.
            root.add(At.LOW_PC, DwarfForm.ADDRESS, bytes(self.word_size))
            self._add_range_list(root, code)

    def _global_addresses(self) -> dict[MDNode, list[bytes | Linked]]:
        addresses: dict[MDNode, list[bytes | Linked]] = {}
        size = self.word_size
        for variable in self.symbols.module.variables:
            if variable.is_declaration or variable.linkage == "available_externally":
                continue
            for node in [node for kind, node in variable.metadata if kind == "dbg"]:
                if variable.thread_local:
                    addresses[node] = thread_local_address(self.symbols, variable, size)
                    self._has_thread_locals = True
                else:
                    name = self.symbols.of(variable).name
                    addresses[node] = [operation("addr"), Linked(name, size)]
        return addresses

    def _add_global(self, node: MDNode, address: list[bytes | Linked] | None) -> None:
        entry = self.describer.entry(node.node("var"))
        operations = encode_expression(node.node("expr"))
        if entry is None or operations is None or entry in self._located:
            return
        self._located.add(entry)
        if address is not None:
            _add_location(entry, [*address, operations])
        elif operations.startswith(operation("constu")):
            entry.expression(At.LOCATION, operations)

    def _add_retained(self, unit: MDNode) -> None:
        for node in nodes_in(unit.node("enums")) + nodes_in(unit.node("retainedTypes")):
            self.describer.entry(node)
        for node in nodes_in(unit.node("imports")):
            self.describer.add_import(node)

    def _add_inlined(self, subprogram: MDNode) -> None:
        """Its own entry describes it without code, and each copy's refers to that."""
        entry = self.describer.entry(subprogram)
        if entry is not None:
            entry.number(At.INLINE, _INLINED)
            retained = nodes_in(subprogram.node("retainedNodes"))
            variables = [each for each in retained if each.kind == "DILocalVariable"]
            for node in sorted(variables, key=_argument_order):
                self.describer.entry(node)

    def _add_function(self, function: Function, placement: Placement) -> _Range:
        scopes = self.scopes_of[function]
        stretches, locations, _ = placement
        index = self.symbols.function_index[function]
        labels = [stretch_label(index, each) for each in range(len(stretches))]
        ranges = _scope_ranges(scopes, stretches, [*labels, f".Lfunc_end{index}"])
        is_needed = self._needed_scopes(scopes)
        entries: list[DebugEntry] = []  # By scope; one that has none of its own has its parent's.
        for scope in scopes.all:
            parent = self.describer.root if scope.parent is None else entries[scope.parent.index]
            if not ranges[scope.index] or not is_needed[scope.index]:
                entries.append(parent)
                continue
            is_copy = scope.call is not None or scopes.subprogram in self._inlined
            entries.append(self._scope_entry(scope, parent, is_copy))
            self._add_ranges(entries[-1], ranges[scope.index])
            for node in sorted(scope.variables, key=_argument_order):
                found = locations[scope.variables[node].index]
                # A copy that is nowhere needs no entry: a debugger falls back on the original's.
                if found or not is_copy or self.describer.entry(node) is None:
                    self._locate(self._instance(node, tag_of(node), entries[-1], is_copy), found)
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
        is_outermost = parent is self.describer.root
        return described if described.is_placed or is_outermost else parent.adopt(described)

    def _add_ranges(self, entry: DebugEntry, ranges: list[_Range]) -> None:
        if len(ranges) == 1:
            start, end = ranges[0]
            entry.add(At.LOW_PC, DwarfForm.ADDRESS, Linked(start, self.word_size))
            entry.add(At.HIGH_PC, DwarfForm.DATA_4, Linked(f"{end}-{start}", 4))
        else:
            self._add_range_list(entry, ranges)

    def _add_range_list(self, entry: DebugEntry, ranges: list[_Range]) -> None:
        lines = self._range_lines
        label = f".Lranges{len(lines)}"
        entry.add(At.RANGES, DwarfForm.SECTION_OFFSET, Linked(label, 4))
        word = DIRECTIVES[self.word_size]
        lines.append(f"{label}:")
        for start, end in ranges:
            lines += [f"\t.byte\t{_START_END}"] if self.version >= 5 else []
            lines.append(f"\t{word}\t{start}, {end}")
        lines.append("\t.byte\t0" if self.version >= 5 else f"\t{word}\t0, 0")

    def _locate(self, entry: DebugEntry, stretches: list[tuple[str, str, Operations]]) -> None:
        if not stretches:
            return
        if not stretches[0][0]:
            _add_location(entry, self._linked(stretches[0][2]))
            return
        lines = self._location_lines
        label = f".Llocations{len(lines)}"
        entry.add(At.LOCATION, DwarfForm.SECTION_OFFSET, Linked(label, 4))
        word = DIRECTIVES[self.word_size]
        lines.append(f"{label}:")
        for start, end, operations in stretches:
            values = self._linked(operations)
            size = size_of_values(values)
            if size >> 16 == 0:
                lines += [f"\t.byte\t{_LOCATION_START_END}"] if self.version >= 5 else []
                lines.append(f"\t{word}\t{start}, {end}")
                length = unsigned_leb(size) if self.version >= 5 else size.to_bytes(2, "little")
                write_values([length, *values], lines)
        lines.append("\t.byte\t0" if self.version >= 5 else f"\t{word}\t0, 0")

    def _linked(self, operations: Operations) -> list[bytes | Linked]:
        size = self.word_size
        return [each if isinstance(each, bytes) else Linked(each, size) for each in operations]

    def _list_section(self, old_name: str, name: str, lines: list[str]) -> list[str]:
        if not lines:
            return []
        if self.version < 5:
            return debug_section(old_name) + lines
        return [
            *debug_section(name),
            f"\t.word\t.Ldebug_{name}_end-.Ldebug_{name}-4",
            f"\t.half\t{self.version}",
            f"\t.byte\t{self.word_size}, 0",
            "\t.word\t0",
            *lines,
            f".Ldebug_{name}_end:",
        ]


def _add_location(entry: DebugEntry, values: list[bytes | Linked]) -> None:
    entry.add(At.LOCATION, DwarfForm.EXPRESSION, unsigned_leb(size_of_values(values)), *values)
