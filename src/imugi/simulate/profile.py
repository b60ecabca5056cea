"""Where a program's instructions and cycles went, and what each stall waited for."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from imugi.isa.instructions import Declaration
from imugi.simulate.native import C
from imugi.simulate.places import FunctionTable, SourceLines, loops_of
from imugi.simulate.processor import Processor

_ROWS, _CAUSES_A_ROW = 20, 3
_CAUSES = {
    C.GAP: "an earlier instruction",
    C.TAKEN: "taken jump",
    C.MISPREDICTED: "unpredicted jump",
    C.FETCH_MISS: "instruction cache miss",
    C.DATA_MISS: "data cache miss",
    C.STORE_TO_LOAD: "load after store",
}


@dataclass
class RunCost:
    """`stalls` has the cycles in which nothing issued, by cause. They are part of `cycles`."""

    instructions: int = 0
    cycles: int = 0
    stalls: Counter[str] = field(default_factory=Counter)


class Profile:
    """The tables of costs have cycles only if the processor has a core."""

    def __init__(self, processor: Processor, elf: Any, base: int) -> None:
        self.by_mnemonic: Counter[str] = Counter()  # Instructions, as in `by_function`.
        self.by_function: Counter[str] = Counter()
        self.addresses: dict[int, RunCost] = defaultdict(RunCost)
        self.jumps: Counter[tuple[int, int]] = Counter()  # From where to where, except returns.
        self._elf, self._base = elf, base
        self._has_cycles = processor.core is not None
        self._functions = FunctionTable(elf, base)
        self._declarations: dict[int, Declaration] = {}
        self._following: dict[int, int] = {}  # Where control goes on, unless it jumps for good.
        tallies = sorted(processor.tallies().items())
        for (address, word, reason, other), amount in tallies:
            if reason == C.EXECUTED:
                self._note_instruction(processor, address, word, amount)
            elif reason == C.JUMPED:
                self.jumps[address, other] += amount
        for (address, _, reason, other), amount in tallies if self._has_cycles else []:
            if reason >= C.ISSUE:
                self.addresses[address].cycles += amount
            if reason > C.ISSUE:
                cause = self._cause(processor, address, reason, other)
                self.addresses[address].stalls[cause] += amount
        self.addresses = dict(self.addresses)

    def _note_instruction(self, processor: Processor, address: int, word: int, count: int) -> None:
        decoded = processor.decoder.decode(word)
        assert decoded is not None
        self._declarations[address] = decoded.declaration
        self.addresses[address].instructions += count
        self.by_mnemonic[decoded.declaration.mnemonic] += count
        self.by_function[self._functions.name_of(address)] += count
        is_call = decoded.control != C.BRANCHES and len(decoded.writes) == 1
        if decoded.control == C.FALLS or is_call:
            self._following[address] = address + decoded.size

    def _cause(self, processor: Processor, address: int, reason: int, other: int) -> str:
        if reason == C.OPERAND:
            return f"result of {self._declarations[other].mnemonic}"
        if reason == C.UNIT:
            return f"busy {processor.packer.units[other]} unit"
        if reason == C.BLOCKING:
            return f"blocking {self._declarations[address].mnemonic}"
        return _CAUSES[reason]

    def cost(self, addresses: Iterable[int]) -> RunCost:
        total = RunCost()
        for address in addresses:
            part = self.addresses[address]
            total.instructions += part.instructions
            total.cycles += part.cycles
            total.stalls.update(part.stalls)
        return total

    @cached_property
    def total(self) -> RunCost:
        return self.cost(self.addresses)

    @cached_property
    def functions(self) -> dict[str, RunCost]:
        """Each without those that it calls."""
        groups = defaultdict(list)
        for address in self.addresses:
            groups[self._functions.name_of(address)].append(address)
        return {name: self.cost(addresses) for name, addresses in groups.items()}

    @cached_property
    def _lines(self) -> SourceLines:
        return SourceLines(self._elf, self._base)

    @cached_property
    def lines(self) -> dict[tuple[str, int], RunCost]:
        """By the file's name and the line's number, for the code that has debug info."""
        groups = defaultdict(list)
        for address in self.addresses:
            if line := self._lines.line_of(address):
                groups[line].append(address)
        return {line: self.cost(addresses) for line, addresses in groups.items()}

    @cached_property
    def loops(self) -> dict[str, RunCost]:
        """Each with the loops within it, and without the functions that it calls."""
        start_of = self._functions.start_of
        successors: dict[int, list[int]] = {address: [] for address in self.addresses}
        jumps = [pair for pair in self.jumps if pair[0] not in self._following]
        for source, target in [*self._following.items(), *jumps]:
            if start_of(source) == start_of(target):
                successors[source].append(target)
        found = {}
        for first, depth, addresses in loops_of(successors):
            place = f"{self._functions.name_of(first)}+{first - start_of(first):#x}"
            ends = [source for source in addresses if first in successors[source]]
            line = self._lines.line_of(ends[-1])  # A loop's test says best which loop it is.
            place += f" at {line[0]}:{line[1]}" if line else ""
            found[f"{place}, depth {depth}"] = self.cost(addresses)
        return found

    def __str__(self) -> str:
        custom = {each.mnemonic for each in self._declarations.values() if each.is_custom}
        text = [f"{self.total.instructions:,} instructions executed"]
        text += _table("By mnemonic", self.by_mnemonic, self.total.instructions, custom)
        if not self._has_cycles:
            return "\n".join(
                text + _table("By function", self.by_function, self.total.instructions)
            )
        text += _table("Stalls, in cycles", self.total.stalls, self.total.cycles)
        lines = {f"{file}:{line}": cost for (file, line), cost in self.lines.items()}
        for title, costs in (("function", self.functions), ("loop", self.loops), ("line", lines)):
            cycles = {_with_stalls(name, cost): cost.cycles for name, cost in costs.items()}
            text += _table(f"Cycles by {title}", cycles, self.total.cycles, sums=title != "loop")
        if not lines:
            text += ["", "The program has no line table; compile it with -g."]
        return "\n".join(text)


def _with_stalls(name: str, cost: RunCost) -> str:
    ranked = sorted(cost.stalls.items(), key=lambda row: (-row[1], row[0]))[:_CAUSES_A_ROW]
    shares = [(cause, cycles / cost.cycles) for cause, cycles in ranked]
    causes = ", ".join(f"{cause} {share:.0%}" for cause, share in shares if share >= 0.01)
    return f"{name}  (waits: {causes})" if causes else name


def _table(
    title: str, counts: dict[str, int], total: int, kept: Iterable[str] = (), sums: bool = True
) -> list[str]:
    """The largest rows, and those that are `kept` whatever their size."""
    ranked = sorted(counts.items(), key=lambda row: (-row[1], row[0]))
    rows = ranked[:_ROWS] + [row for row in ranked[_ROWS:] if row[0] in kept]
    rest = sum(counts.values()) - sum(count for _, count in rows)
    rows += [(f"({len(ranked) - len(rows)} more)", rest)] if rest and sums else []
    lines = [f"{count:>15,} {count / max(total, 1):6.1%}  {name}" for name, count in rows]
    return ["", f"{title}:", *lines] if rows else []
