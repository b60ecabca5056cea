"""Switches: a search tree whose leaves are jump tables, bit tests, or a few comparisons."""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.isel.integers import prefers_sign_extension
from imugi.codegen.isel.lower.lowerer import Lowerer
from imugi.codegen.isel.memory import load
from imugi.codegen.isel.node import Node
from imugi.ir.block import Block
from imugi.ir.constants import ConstantInt
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.types import int_type
from imugi.isa.operations import Dag
from imugi.mir.code import INDIRECT_JUMP, MachineBlock, MachineInstruction
from imugi.mir.operands import Symbol
from imugi.support.bits import mask
from imugi.transform.tables import may_read_tables

_LEAST_TABLE: Final = 6
_MOST_COMPARISONS: Final = 3


@final
class _Cases:
    """Consecutive keys with one target."""

    def __init__(self, key: int, target: Block, flow: float) -> None:
        self.low = key
        self.high = key
        self.target = target
        self.flow = flow


def lower_switch(lowerer: Lowerer, switch: Instruction) -> None:
    _Switch(lowerer, switch).lower()


@final
class _Switch:
    def __init__(self, lowerer: Lowerer, switch: Instruction) -> None:
        graph = lowerer.graph
        self.lowerer = lowerer
        self.graph = graph
        self.switch = switch
        self.default = switch.blocks[0]
        self.is_total = self.default.first_non_phi.opcode == Op.UNREACHABLE
        value = lowerer.value(switch.operands[0])
        width = value.type.width
        self.signed = width >= graph.width or prefers_sign_extension(graph, value, value)
        self.value = value if width > graph.width else graph.resize(value, graph.word, self.signed)
        self.lowest = -1 << width - 1 if self.signed else 0
        self.highest = self.lowest + mask(width)
        targets = dict.fromkeys(switch.blocks)
        self.inputs = {target: lowerer.phi_inputs(switch.block, target) for target in targets}

    def lower(self) -> None:
        switch = self.switch
        frequency = self.graph.block.frequency
        chances = self.lowerer.frequency.probabilities(switch.block)
        singles: list[_Cases] = []
        for index in range(1, len(switch.blocks)):
            key = switch.operands[index]
            assert isinstance(key, ConstantInt)
            number = key.signed if self.signed else key.unsigned
            if switch.blocks[index] is not self.default:
                singles.append(_Cases(number, switch.blocks[index], frequency * chances[index]))
        singles.sort(key=_low)
        cases: list[_Cases] = []
        for each in singles:
            if cases and cases[-1].target is each.target and cases[-1].high + 1 == each.low:
                cases[-1].high = each.high
                cases[-1].flow += each.flow
            else:
                cases.append(each)
        self._search(cases, self.lowest, self.highest, frequency * chances[0])

    def _edge(self, target: Block, flow: float) -> None:
        self.graph.add_edge(self.lowerer.block(target), flow, self.inputs[target])

    def _jump(self, target: Block) -> None:
        self.graph.jump(self.lowerer.block(target), self.inputs[target])

    def _leave_if(self, condition: Node, target: Block, flow: float) -> None:
        graph = self.graph
        frequency = graph.block.frequency
        rest = graph.side_block(max(frequency - flow, frequency / 1000))
        graph.branch(condition)
        self._edge(target, flow)
        graph.add_edge(rest, rest.frequency, [])
        graph.enter(rest)

    def _compare(self, op: int, value: Node, number: int) -> Node:
        return self.graph.compare(op, value, self.graph.constant(value.type, number))

    def _search(self, cases: list[_Cases], low: int, high: int, otherwise: float) -> None:
        """The value is known to lie from `low` to `high`."""
        graph = self.graph
        if not cases:
            self._jump(self.default)
        elif self._suits_bit_tests(cases):
            self._bit_tests(cases, low, high, otherwise)
        elif self._suits_table(cases):
            self._table(cases, low, high, otherwise)
        elif len(cases) <= (2 * _MOST_COMPARISONS if graph.is_small else _MOST_COMPARISONS):
            self._comparisons(cases, low, high)
        else:
            split = self._split_point(cases)
            pivot = cases[split].low
            halves = [cases[:split], cases[split:]]
            sides = [
                graph.side_block(sum([c.flow for c in h], 0.0) + otherwise / 2) for h in halves
            ]
            graph.branch(self._compare(Dag.SLT, self.value, pivot))
            for side in sides:
                graph.add_edge(side, side.frequency, [])
            graph.enter(sides[0])
            self._search(halves[0], low, pivot - 1, otherwise / 2)
            graph.enter(sides[1])
            self._search(halves[1], pivot, high, otherwise / 2)

    def _split_point(self, cases: list[_Cases]) -> int:
        """The middle; or a gap near it that is most of the span, which may part two tables."""
        count = len(cases)
        span = cases[-1].high - cases[0].low
        edge = 1 if count <= 300 else count // 4
        for index in range(edge, count - edge + 1):
            if 2 * (cases[index].low - cases[index - 1].high) > span:
                larger = cases[:index] if 2 * index > count else cases[index:]
                if self._suits_table(larger):
                    return index
        return count // 2

    def _comparisons(self, cases: list[_Cases], low: int, high: int) -> None:
        covered = sum([each.high - each.low + 1 for each in cases])
        is_total = self.is_total or covered == high - low + 1
        ordered = sorted(cases, key=_rarity)
        for each in ordered[:-1] if is_total else ordered:
            if each.low == each.high:
                test = self._compare(Dag.EQ, self.value, each.low)
            elif each.low == low:
                test = self._compare(Dag.SLT, self.value, each.high + 1)
            elif each.high == high:
                test = self._compare(Dag.SGE, self.value, each.low)
            else:
                offset = self.graph.with_number(Dag.SUB, self.value, each.low)
                test = self._compare(Dag.ULT, offset, each.high - each.low + 1)
            self._leave_if(test, each.target, each.flow)
        self._jump(ordered[-1].target if is_total else self.default)

    def _index(self, first: int, last: int, low: int, high: int, otherwise: float) -> Node:
        """The value less `first`, once those outside `first` to `last` have gone to the default."""
        index = self.graph.with_number(Dag.SUB, self.value, first)
        if not self.is_total and (low < first or high > last):
            self._leave_if(
                self._compare(Dag.UGE, index, last - first + 1), self.default, otherwise / 2
            )
        return index

    def _suits_bit_tests(self, cases: list[_Cases]) -> bool:
        if (
            self.value.type is not self.graph.word
            or cases[-1].high - cases[0].low >= self.graph.width
        ):
            return False
        targets = len({each.target for each in cases})
        return (
            targets <= 3
            and len(cases) >= 2 * targets + 2
            and (targets == 1 or not self._suits_table(cases))
        )

    def _bit_tests(self, cases: list[_Cases], low: int, high: int, otherwise: float) -> None:
        graph = self.graph
        first = 0 if cases[0].low >= 0 and cases[-1].high < graph.width else cases[0].low
        index = self._index(first, cases[-1].high, low, high, otherwise)
        bit = graph.binary(Dag.SHL, graph.number(1), index)
        for target in dict.fromkeys([each.target for each in sorted(cases, key=_rarity)]):
            own = [each for each in cases if each.target is target]
            bits = sum([mask(each.high - each.low + 1) << each.low - first for each in own])
            hit = graph.raw(Dag.AND, graph.word, [bit, graph.number(bits)])
            self._leave_if(
                self._compare(Dag.NE, hit, 0), target, sum([each.flow for each in own], 0.0)
            )
        self._jump(self.default)

    def _suits_table(self, cases: list[_Cases]) -> bool:
        graph = self.graph
        if len(cases) < _LEAST_TABLE or self.value.type is not graph.word:
            return False
        if not may_read_tables(self.lowerer.function):
            return False
        return cases[-1].high - cases[0].low < len(cases) * (3 if graph.is_small else 12)

    def _table(self, cases: list[_Cases], low: int, high: int, otherwise: float) -> None:
        graph = self.graph
        first = 0 if 0 < cases[0].low <= 4 else cases[0].low
        index = self._index(first, cases[-1].high, low, high, otherwise)
        targets = [self.default] * (cases[-1].high - first + 1)
        flows: dict[Block, float] = {}
        for each in cases:
            flows[each.target] = flows.get(each.target, 0.0) + each.flow
            for key in range(each.low, each.high + 1):
                targets[key - first] = each.target
        if self.default in targets:
            flows[self.default] = otherwise / 2
        symbol = Symbol(graph.function.new_label("JTI"))
        size = graph.function.distance_size or graph.machine.word_size
        entry = graph.binary(Dag.ADD, graph.symbol(symbol), graph.with_number(Dag.MUL, index, size))
        address = load(graph, int_type(8 * size), entry, size)
        if graph.function.distance_size:
            origin = graph.symbol(Symbol(graph.function.table_origin(symbol)))
            address = graph.binary(Dag.ADD, graph.resize(address, graph.word, size > 2), origin)
        graph.emit(MachineInstruction(INDIRECT_JUMP, [], []), [address])
        # The table names a block of its own for each edge, which may come to hold moves.
        doors: dict[Block, MachineBlock] = {}
        for target, flow in flows.items():
            doors[target] = graph.side_block(flow)
            graph.add_edge(doors[target], flow, [])
        for target, door in doors.items():
            graph.enter(door)
            self._jump(target)
        graph.function.jump_tables.append((symbol, [doors[target] for target in targets]))


def _low(cases: _Cases) -> int:
    return cases.low


def _rarity(cases: _Cases) -> float:
    return -cases.flow
