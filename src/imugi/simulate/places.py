"""Where an address lies in a program: in which function, on which source line, in which loop."""

from __future__ import annotations

import os
from bisect import bisect_right
from typing import Any

from elftools.common.exceptions import DWARFError, ELFError

from imugi.simulate.elf import symbols_of
from imugi.support.components import strongly_connected_components

UNKNOWN = "(unknown)"
_DEEPEST = 16


class FunctionTable:
    def __init__(self, elf: Any, base: int) -> None:
        starts = {}
        for symbol in sorted(symbols_of(elf), key=lambda each: (-len(each.name), each.name)):
            kind, binding = symbol["st_info"]["type"], symbol["st_info"]["bind"]
            is_label = kind == "STT_NOTYPE" and binding == "STB_GLOBAL"  # As assembly has them.
            address = base + symbol["st_value"]
            if kind == "STT_FUNC" or (is_label and symbol.name == "_start"):
                starts[address] = symbol.name  # Of several names, the shortest stays.
        self._starts = sorted(starts)
        self._names = [UNKNOWN, *[starts[each] for each in self._starts]]

    def start_of(self, address: int) -> int:
        index = bisect_right(self._starts, address)
        return self._starts[index - 1] if index else 0

    def name_of(self, address: int) -> str:
        return self._names[bisect_right(self._starts, address)]


class SourceLines:
    """It is empty for code that has no debug info, or whose debug info cannot be read."""

    def __init__(self, elf: Any, base: int) -> None:
        rows: dict[int, tuple[str, int] | None] = {}
        try:
            if elf.get_section_by_name(".debug_line") is not None:
                dwarf = elf.get_dwarf_info(relocate_dwarf_sections=False, follow_links=False)
                for unit in dwarf.iter_CUs():
                    _read_rows(dwarf.line_program_for_CU(unit), base, rows)
        except (DWARFError, ELFError, LookupError):
            rows = {}
        self._starts = sorted(rows)
        self._lines = [None, *[rows[each] for each in self._starts]]

    def line_of(self, address: int) -> tuple[str, int] | None:
        return self._lines[bisect_right(self._starts, address)]


def _read_rows(program: Any, base: int, rows: dict[int, tuple[str, int] | None]) -> None:
    if program is None:
        return
    first = 0 if program["version"] >= 5 else 1
    files = [os.path.basename(os.fsdecode(each.name)) for each in program["file_entry"]]
    is_dropped = None  # The linker leaves the lines of dropped functions at address 0.
    for state in (entry.state for entry in program.get_entries() if entry.state is not None):
        is_dropped = state.address == 0 if is_dropped is None else is_dropped
        if state.end_sequence:
            if not is_dropped:
                rows.setdefault(base + state.address, None)
            is_dropped = None
        elif not is_dropped:
            rows[base + state.address] = (
                (files[state.file - first], state.line) if state.line else None
            )


def loops_of(successors: dict[int, list[int]]) -> list[tuple[int, int, list[int]]]:
    """Each loop's first address, depth and addresses, given the edges that control took.

    A loop is a strongly connected component. Without the edges into the place where it is entered,
    the components that are left are the loops within it.
    """
    found = []
    pending = [(1, sorted(successors), -1)]
    while pending:
        depth, nodes, header = pending.pop()
        index = {address: n for n, address in enumerate(nodes) if address != header}
        edges = [[index[to] for to in successors[each] if to in index] for each in nodes]
        components = strongly_connected_components(edges)
        home = {node: n for n, members in enumerate(components) for node in members}
        entered = {to for node, own in enumerate(edges) for to in own if home[to] != home[node]}
        for members in components:
            if len(members) > 1 or members[0] in edges[members[0]]:
                first = nodes[min(entered.intersection(members) or members)]
                addresses = sorted(nodes[each] for each in members)
                found.append((first, depth, addresses))
                if depth < _DEEPEST:
                    pending.append((depth + 1, addresses, first))
    return sorted(found)
