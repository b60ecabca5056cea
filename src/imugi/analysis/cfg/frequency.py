"""How often each block runs, for one call of its function.

Each branch gets probabilities from its `branch_weights` or, without them, from the first
heuristic that applies: cold paths, loop exits, then the form of the comparison. Frequencies follow
loop by loop, innermost first: one unit of flow enters the header, the share that comes back gives
the trips, and the loop then stands in its parent as one node with weighted exits. Flow round a
cycle that is no natural loop is not counted twice.

    entry -> head        head -> left (1/4), right (3/4)
    left -> head         right -> head (5/6), exit (1/6)

Of one unit that enters `head`, 1/4 + 3/4 * 5/6 = 7/8 comes back. So `head` runs 1 / (1 - 7/8) = 8
times for each entry, `left` twice, `right` 6 times, and `exit` once.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.cache import Analysis
from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.loops.forest import Loop, LoopInfo
from imugi.ir.block import Block
from imugi.ir.constants import ConstantInt
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MDString, MDValue
from imugi.ir.opcodes import Is, Op, Pred, is_equality_predicate, opcodes_in
from imugi.support.bits import is_power_of_two

# Weights of edges, beside 1 for an ordinary one.
_DEAD_END: Final = 2.0**-20
_COLD: Final = 1 / 16
_CALL_SITES: Final = opcodes_in(Is.CALL_SITE)
_LOOP_EXIT: Final = 1 / 31
_LIKELY: Final = 20 / 12

_CERTAIN: Final = [1.0]
_MOST_TRIPS: Final = 4096.0  # Of a loop whose exits are guessed at, or that has none.
_MOST_MEASURED_TRIPS: Final = 2.0**40
_LEAST: Final = 1e-12
_MOST: Final = 1e30

# The weight of the true edge, by predicate and constant: values tend to be positive.
_AGAINST_CONSTANT: Final = {
    (Pred.EQ, 0): 1 / _LIKELY,
    (Pred.NE, 0): _LIKELY,
    (Pred.SLT, 0): 1 / _LIKELY,
    (Pred.SGT, 0): _LIKELY,
    (Pred.SLT, 1): 1 / _LIKELY,
    (Pred.EQ, -1): 1 / _LIKELY,
    (Pred.NE, -1): _LIKELY,
    (Pred.SGT, -1): _LIKELY,
}
_OF_FLOATS: Final = {
    Pred.UNO: _DEAD_END,
    Pred.ORD: 1 / _DEAD_END,
    Pred.OEQ: 1 / _LIKELY,
    Pred.UEQ: 1 / _LIKELY,
    Pred.ONE: _LIKELY,
    Pred.UNE: _LIKELY,
}


def branch_weights(terminator: Instruction) -> list[int] | None:
    """The `branch_weights` of its edges, if it has one for each."""
    node = terminator.get_metadata("prof")
    if node is None or not node.operands:
        return None
    tag = node.operands[0]
    if not isinstance(tag, MDString) or tag.text != "branch_weights":
        return None
    weights: list[int] = []
    for operand in node.operands:
        if isinstance(operand, MDValue) and isinstance(operand.value, ConstantInt):
            weights.append(operand.value.unsigned)
    return weights if len(weights) == len(terminator.blocks) else None


def entry_count(function: Function) -> int | None:
    """How often a profile says that it was called."""
    node = function.get_metadata("prof")
    count = None if node is None else node.operands[1]
    value = count.value if isinstance(count, MDValue) else None
    return value.unsigned if isinstance(value, ConstantInt) else None


def _comparison_weight(branch: Instruction) -> float:
    """The weight of the true edge, beside 1 for the false one."""
    test = branch.operands[0]
    if not isinstance(test, Instruction):
        return 1.0
    if test.opcode == Op.FCMP:
        return _OF_FLOATS.get(test.predicate, 1.0)
    if test.opcode != Op.ICMP:
        return 1.0
    left = test.operands[0]
    right = test.operands[1]
    if left.type.is_pointer and is_equality_predicate(test.predicate):
        return _LIKELY if test.predicate == Pred.NE else 1 / _LIKELY
    if not isinstance(right, ConstantInt):
        return 1.0
    if left.opcode == Op.AND:
        bits = left.operands[1]
        if isinstance(bits, ConstantInt) and is_power_of_two(bits.unsigned):
            return 1.0  # A flag is as often set as clear.
    return _AGAINST_CONSTANT.get((test.predicate, right.signed), 1.0)


def _own_heat(block: Block) -> float:
    if block.terminator.opcode == Op.UNREACHABLE or block.first_non_phi.is_pad:
        return _DEAD_END
    instruction = block.first if block.function.may_hold_any(_CALL_SITES) else None
    while instruction is not None:
        if instruction.is_call and instruction.has_attribute("cold"):
            return _COLD
        instruction = instruction.next
    return 1.0


@final
class BlockFrequency(Analysis):
    """The entry has frequency 1.0, and an unreachable block 0.0."""

    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self._loops = LoopInfo.of(function)
        order = DominatorTree.of(function).reverse_postorder
        none: list[float] = []
        self._probabilities = [none] * function.block_limit
        self._frequencies = [0.0] * function.block_limit
        self._heat = [1.0] * function.block_limit
        self._is_measured = [False] * len(self._loops.outermost_first)
        for block in reversed(order):
            onward = 0.0 if block.succs else 1.0
            for successor in block.succs:
                onward = max(onward, self._heat[successor.id])
            self._heat[block.id] = min(_own_heat(block), onward)
        for block in order:
            if len(block.succs) == 1:
                self._probabilities[block.id] = _CERTAIN
            elif block.succs:
                weights = self._weights(block)
                total = sum(weights, 0.0)
                self._probabilities[block.id] = [weight / total for weight in weights]
        self._propagate(order)

    def of_block(self, block: Block) -> float:
        return self._frequencies[block.id]

    def probabilities(self, block: Block) -> list[float]:
        """One for each entry of `block.succs`; none for an unreachable block. Read only."""
        return self._probabilities[block.id]

    def probability(self, source: Block, target: Block) -> float:
        """That `source` goes on to `target`, by any edge."""
        total = 0.0
        for index, share in enumerate(self._probabilities[source.id]):
            if source.succs[index] is target:
                total += share
        return total

    def of_edge(self, source: Block, target: Block) -> float:
        return self.of_block(source) * self.probability(source, target)

    def _weights(self, block: Block) -> list[float]:
        targets = block.succs
        given = branch_weights(block.terminator)
        loop = self._loops.loop_of(block)
        if given is not None:
            for index, target in enumerate(targets):
                left = loop
                while given[index] and left is not None and not left.contains(target):
                    self._is_measured[left.index] = True
                    left = left.parent
            return [max(float(min(weight, 1 << 60)), _DEAD_END) for weight in given]
        weights = [
            self._heat[target.id] * (1.0 if loop is None or loop.contains(target) else _LOOP_EXIT)
            for target in targets
        ]
        if block.terminator.opcode == Op.BR and weights[0] == weights[1]:
            weights[0] *= _comparison_weight(block.terminator)
        return weights

    def _propagate(self, order: list[Block]) -> None:
        loops = self._loops
        count = len(loops.outermost_first)
        # The nodes of each loop's graph, and last those of the function's.
        nodes: list[list[Block]] = [[] for _ in range(count + 1)]
        for block in order:
            loop = loops.loop_of(block)
            if loop is not None and loop.header is block:
                loop = loop.parent
            nodes[count if loop is None else loop.index].append(block)
        exits: list[dict[Block, float]] = [{} for _ in range(count)]
        trips = [1.0] * count
        flow = self._frequencies
        for inner in reversed(loops.outermost_first):
            leaving = exits[inner.index]
            self._spread(inner.header, 1.0, inner, leaving)
            self._flow_through(nodes[inner.index], inner, leaving, exits)
            most = _MOST_MEASURED_TRIPS if self._is_measured[inner.index] else _MOST_TRIPS
            trips[inner.index] = 1 / max(1 - leaving.pop(inner.header, 0.0), 1 / most)
            total = max(sum(leaving.values(), 0.0), _LEAST)
            exits[inner.index] = {target: share / total for target, share in leaving.items()}
        flow[order[0].id] = 1.0
        self._flow_through(nodes[count], None, {}, exits)
        for block in order:  # So far, each is relative to the header of the loop around it.
            loop = loops.loop_of(block)
            value = flow[block.id]
            if loop is not None and loop.header is block:
                value *= trips[loop.index]
                loop = loop.parent
            if loop is not None:
                value *= flow[loop.header.id]
            flow[block.id] = min(max(value, _LEAST), _MOST)

    def _flow_through(
        self,
        nodes: list[Block],
        region: Loop | None,
        leaving: dict[Block, float],
        exits: list[dict[Block, float]],
    ) -> None:
        for block in nodes:
            amount = self._frequencies[block.id]
            inner = self._loops.loop_of(block)
            if inner is None or inner is region:
                self._spread(block, amount, region, leaving)
            else:
                for target, share in exits[inner.index].items():
                    self._send(target, amount * share, region, leaving)

    def _spread(
        self, block: Block, amount: float, region: Loop | None, leaving: dict[Block, float]
    ) -> None:
        shares = self._probabilities[block.id]
        for index in range(len(shares)):
            self._send(block.succs[index], amount * shares[index], region, leaving)

    def _send(
        self, target: Block, amount: float, region: Loop | None, leaving: dict[Block, float]
    ) -> None:
        if region is None or (region.contains(target) and target is not region.header):
            self._frequencies[target.id] += amount
        else:
            leaving[target] = leaving.get(target, 0.0) + amount
