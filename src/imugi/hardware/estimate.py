"""A unit's area and depth in milliseconds, for searches that cannot wait for Yosys.

It does roughly what a technology mapper does. Each bit of logic is a node with at most four leaves.
A gate swallows the nodes of its inputs for as long as their leaves fit, and then the nodes that
the outputs still need are counted. Multipliers, counters and tables go by formulas instead.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

from imugi.hardware.costs import operator_size
from imugi.hardware.interfaces import CFU, UnitInterface
from imugi.hardware.netlist import GATES, ONE, SOURCES, ZERO, Bits, Cell, place_of
from imugi.hardware.unit import FunctionUnit
from imugi.isa.instructions import Declaration

_INPUTS = 4
_CONTROL = 3  # Look-up tables, for the handshake and for each stage.


@dataclass(frozen=True)
class UnitSize:
    """Look-up tables, with a multiplier block or a RAM as 100; and the longest chain of them."""

    cells: int
    depth: int

    def __str__(self) -> str:
        return f"{self.cells:,} cells, {self.depth} deep"


def estimate(declarations: list[Declaration], interface: UnitInterface = CFU) -> UnitSize:
    return estimate_unit(FunctionUnit(declarations, interface))


def estimate_unit(unit: FunctionUnit) -> UnitSize:
    mapper = _LookupMapper(unit)
    for cell in unit.cells:
        mapper.map(cell)
    roots = [node for word, stage in unit.outputs() for node in mapper.read(word, stage)]
    # What the control logic chooses between: the groups' results, and their values for each state.
    choices = [[(group.result, group.last) for group in unit.groups]]
    for name in unit.state:
        writes = [(w, group.last) for group in unit.groups for w in group.writes if w.name == name]
        choices.append([(write.value, last - unit.write_lead) for write, last in writes])
    for words in choices:
        if len(words) > 1:
            read = [mapper.read(word, stage) for word, stage in words]
            roots += mapper.pick([mapper.leaf() for _ in words], read)
    return mapper.size(roots, _CONTROL + unit.groups[-1].last)


class _MappedNode(NamedTuple):
    cells: float
    depth: float
    leaves: frozenset[int]
    is_logic: bool  # It is one look-up table, which a reader may swallow.


class _LookupMapper:
    """A node goes by its index. The first two are the constants."""

    def __init__(self, unit: FunctionUnit) -> None:
        self._circuit = unit.circuit
        self._nodes = [_MappedNode(0, 0, frozenset(), False)] * 2
        self._of_cell: dict[Cell, Sequence[int]] = {}
        self._known: dict[object, int] = {}

    def _add(self, node: _MappedNode) -> int:
        self._nodes.append(node)
        return len(self._nodes) - 1

    def leaf(self, needs: Iterable[int] = ()) -> int:
        """A port, a register or a carry. No chain of look-up tables goes through it."""
        return self._add(_MappedNode(0, 0, frozenset(needs), False))

    def _depth(self, leaves: Iterable[int]) -> float:
        return max([self._nodes[each].depth for each in leaves], default=0)

    def _gate(self, kind: str, inputs: Sequence[int], whole: Sequence[int] = ()) -> int:
        """It may swallow its `inputs`, but not those that it takes `whole`."""
        key = (kind, *inputs, *whole)
        if key not in self._known:
            fixed = frozenset(each for each in whole if each > ONE)
            cones = {each: self._nodes[each] for each in inputs if each > ONE}
            parts = {at: node.leaves if node.is_logic else {at} for at, node in cones.items()}
            while len(leaves := fixed.union(*parts.values())) > _INPUTS:
                widest = max(parts, key=lambda each: len(parts[each]))
                parts[widest] = {widest}
            self._known[key] = self._add(_MappedNode(1, self._depth(leaves) + 1, leaves, True))
        return self._known[key]

    def _tree(self, kind: str, nodes: list[int]) -> int:
        nodes = [each for each in nodes if each > ONE]
        while len(nodes) > 1:
            pairs = [nodes[at : at + 2] for at in range(0, len(nodes), 2)]
            nodes = [self._gate(kind, each) if len(each) > 1 else each[0] for each in pairs]
        return nodes[0] if nodes else ZERO

    def _mux(self, truth: int, a: int, b: int) -> int:
        return a if a == b else self._gate("mux", [a, b], [truth])

    def pick(self, truths: Sequence[int], words: Sequence[Sequence[int]]) -> list[int]:
        return [
            self._tree("or", [self._mux(truth, each, ZERO) for truth, each in zip(truths, column)])
            for column in zip(*words)
        ]

    def read(self, word: Bits, stage: int) -> list[int]:
        nodes = []
        for bit in word:
            cell = self._circuit.cell_of(bit)
            node = bit if bit <= ONE else self._of_cell[cell][place_of(bit)]
            if node > ONE and cell.stage < stage:
                if (node, stage) not in self._known:
                    self._known[node, stage] = self.leaf([node])
                node = self._known[node, stage]
            nodes.append(node)
        return nodes

    def map(self, cell: Cell) -> None:
        self._of_cell[cell] = self._outputs(cell, [self.read(w, cell.stage) for w in cell.operands])

    def _outputs(self, cell: Cell, words: list[list[int]]) -> Sequence[int]:
        kind = cell.kind
        if kind in SOURCES:
            return [self.leaf() for _ in range(cell.width)]
        if kind in GATES:
            return [a if b == ZERO else self._gate(kind, [a, b]) for a, b in zip(*words)]
        if kind == "mux":
            return [self._mux(words[0][0], a, b) for a, b in zip(words[1], words[2])]
        if kind == "pick":
            return self.pick([each[0] for each in words[::2]], words[1::2])
        if kind == "eq":
            differ = [
                self._gate("xor", pair) if min(pair) > ONE else max(pair) for pair in zip(*words)
            ]
            return [self._tree("or", differ)]
        if kind in ("add", "sub", "ult", "slt"):
            return self._carry_chain(kind, words[0], words[1])
        if kind in ("shl", "lshr"):
            return self._shifter(cell, words[0], words[1])
        cells, depth = operator_size(cell)
        leaves = frozenset(each for word in words for each in word)
        whole = self._add(_MappedNode(cells, self._depth(leaves) + depth, leaves, False))
        output = _MappedNode(0, self._nodes[whole].depth, frozenset([whole]), False)
        return [self._add(output) for _ in range(cell.width)]

    def _carry_chain(self, kind: str, a: list[int], b: list[int]) -> list[int]:
        if kind != "add":
            b = [self._gate("not", [each]) if each > ONE else each for each in b]
        carries = [ZERO]
        for pair in zip(a, b):
            carries.append(self.leaf([*pair, carries[-1]]))
        if kind in ("ult", "slt"):
            return [self._gate(kind, [], [a[-1], b[-1], carries[-1]])]
        return [
            self._gate("sum", [], each) if max(each[:2]) else each[2] for each in zip(a, b, carries)
        ]

    def _shifter(self, cell: Cell, word: list[int], amount: list[int]) -> list[int]:
        word = (word + [ZERO] * cell.width)[: cell.width]
        word = word[::-1] if cell.kind == "shl" else word
        for power, truth in enumerate(amount):
            moved = (word + [ZERO] * (1 << power))[1 << power :]
            word = [self._mux(truth, a, b) for a, b in zip(moved, word)] if truth else word
        return word[::-1] if cell.kind == "shl" else word

    def size(self, roots: list[int], control: int) -> UnitSize:
        needed = set(roots)
        for index in range(len(self._nodes) - 1, ONE, -1):
            if index in needed:
                needed |= self._nodes[index].leaves
        cells = sum(self._nodes[each].cells for each in sorted(needed))
        return UnitSize(round(cells) + control, max(ceil(self._depth(needed)), 1))
