"""Selects of words, as arithmetic where that is cheaper than a branch on the core.

Zicond gives `c ? x : 0` and `c ? 0 : x` an instruction each. Any other select is made of those:

    c ? x + y : x      x + (c ? y : 0)
    c ? x : 5          (c ? x - 5 : 0) + 5
    c ? x : y          (c ? x : 0) | (c ? 0 : y)

A select that is left alone becomes a branch.
"""

from __future__ import annotations

from typing import final

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.node import Node
from imugi.isa.operations import Dag, DagIs, inverse_comparison
from imugi.support.bits import is_power_of_two, log2


def simplify_select(graph: Graph, condition: Node, a: Node, b: Node) -> Node | None:
    if condition.op == Dag.CONSTANT or a is b:
        return b if condition.is_number(0) else a
    if a.op == Dag.CONSTANT and b.op == Dag.CONSTANT:
        step = a.value - b.value
        if step == -1:
            return graph.binary(Dag.SUB, b, condition)
        if step == 1 or (is_power_of_two(step) and b.value == 0):
            return graph.binary(Dag.ADD, graph.with_number(Dag.SHL, condition, log2(step)), b)
        if is_power_of_two(-step) and a.value == 0:
            return graph.select(graph.invert(condition), b, a)
    elif min(a.zeros, b.zeros) >= graph.width - 1:
        if a.op == Dag.CONSTANT:
            return graph.binary(Dag.OR, condition, b) if a.value else _and_not(graph, b, condition)
        if b.is_number(0):
            return graph.binary(Dag.AND, condition, a)
    if graph.machine.has_zicond and graph.optimises and not graph.table.wanted[Dag.SELECT]:
        # A mask gives all ones in fewer instructions, unless equality must first be made a bit.
        if DagIs.EQUALITY[condition.op] or not (a.is_number(-1) or b.is_number(-1)):
            return _select_by_zeroing(graph, condition, a, b)
    return _select_by_mask(graph, condition, a, b)


def _select_by_mask(graph: Graph, condition: Node, a: Node, b: Node) -> Node | None:
    """`c ? x : 0` is `x & -c`, and `c ? -1 : x` is `x | -c`: no branch can be mispredicted."""
    is_first = a.is_number(0) or a.is_number(-1)
    fixed, other = (a, b) if is_first else (b, a)
    if not (fixed.is_number(0) or fixed.is_number(-1)) or condition.zeros < graph.width - 1:
        return None
    if not graph.optimises or graph.table.has_custom_select or graph.table.is_legal(Dag.SELECT):
        return None
    if _mask_cost(graph, condition) + 1 > _branch_cost(graph):
        return None
    if is_first == fixed.is_number(0):
        condition = graph.invert(condition)
    return graph.binary(Dag.AND if fixed.is_number(0) else Dag.OR, other, _spread(graph, condition))


def _spread(graph: Graph, bit: Node) -> Node:
    """All ones if it is set. A bit from the middle of a word takes two shifts: up, and down."""
    source = bit.operands[0] if bit.op == Dag.AND and bit.operands[1].is_number(1) else bit
    if source is bit or source.op != Dag.LSHR or source.operands[1].op != Dag.CONSTANT:
        return graph.binary(Dag.SUB, graph.number(0), bit)
    top = graph.width - 1
    raised = graph.with_number(Dag.SHL, source.operands[0], top - (source.operands[1].value & top))
    return graph.with_number(Dag.ASHR, raised, top)


def _mask_cost(graph: Graph, condition: Node) -> int:
    """The instructions that make all ones or all zeros of it, each time that the block runs."""
    loop = graph.block.loop
    inputs = condition.operands if DagIs.COMPARISON[condition.op] else [condition]
    if loop is not None and all([n.block is None or not loop.contains(n.block) for n in inputs]):
        return 0
    if not DagIs.COMPARISON[condition.op]:
        return 1
    if DagIs.EQUALITY[condition.op]:
        return 2 if inputs[1].is_number(0) else 3
    return 1 if condition.op == Dag.SLT and inputs[1].is_number(0) else 2


def _and_not(graph: Graph, a: Node, b: Node) -> Node:
    return graph.binary(Dag.AND, a, graph.invert(b))


def _branch_cost(graph: Graph) -> float:
    """In cycles. The branch runs, and half of the time a move too."""
    return 1.5 + graph.core.branch_cost(0.5)


@final
class _Zeroing:
    """A condition as Zicond takes it: a word, and whether it holds when that is not zero."""

    def __init__(self, graph: Graph, condition: Node) -> None:
        self.graph = graph
        op = condition.op
        self.holds = not (op == Dag.EQ or op == Dag.SGE or op == Dag.UGE)
        self.word = condition
        if DagIs.EQUALITY[op]:
            x, y = condition.operands
            is_near = y.op == Dag.CONSTANT and graph.machine.offsets.fits(-y.value)
            self.word = graph.binary(Dag.SUB if is_near else Dag.XOR, x, y)
        elif not self.holds:
            self.word = graph.make(inverse_comparison(op), graph.word, condition.operands.copy())

    def kept_if(self, outcome: bool, value: Node) -> Node:
        """The value if the condition has that outcome, and else zero."""
        graph = self.graph
        zero = graph.number(0)
        if value is zero:
            return zero
        test = graph.raw(Dag.NE, graph.word, [self.word, zero])
        arms = [value, zero] if outcome == self.holds else [zero, value]
        return graph.raw(Dag.SELECT, graph.word, [test, *arms])


def _select_by_zeroing(graph: Graph, condition: Node, a: Node, b: Node) -> Node | None:
    if graph.table.is_legal(Dag.SELECT):
        return None
    # `base` is the simpler arm, and `outcome` is when the other is chosen.
    outcome = not (a.is_number(0) or _change(graph, b, a) is not None or _is_small(graph, a, b))
    other, base = (a, b) if outcome else (b, a)
    change = _change(graph, other, base)
    cost = 1 if base.is_number(0) or change is not None else 3  # Beyond computing the arms.
    if DagIs.COMPARISON[condition.op]:
        cost += int(not (DagIs.EQUALITY[condition.op] and condition.operands[1].is_number(0)))
    if cost > (2.0 if graph.is_small else _branch_cost(graph) * graph.core.width):
        return None
    zeroing = _Zeroing(graph, condition)
    if change is not None:
        amount = change.operands[1 if change.operands[0] is base else 0]
        if change.op == Dag.AND:
            return graph.binary(Dag.OR, change, zeroing.kept_if(not outcome, base))
        result = graph.binary(change.op, base, zeroing.kept_if(outcome, amount))
        return result if change is other else graph.unary(Dag.SEXT32, result)
    if _is_small(graph, base, other):
        difference = graph.binary(Dag.SUB, other, base)
        result = graph.binary(Dag.ADD, zeroing.kept_if(outcome, difference), base)
    else:
        result = graph.binary(Dag.OR, zeroing.kept_if(True, a), zeroing.kept_if(False, b))
    # It equals one of the arms, so what is known of both holds.
    if result.op == Dag.ADD:
        result.know(min(a.sign_bits, b.sign_bits), min(a.zeros, b.zeros))
    return result


def _is_small(graph: Graph, node: Node, other: Node) -> bool:
    """Is it a constant that an instruction can add and subtract, and no worse than the other?"""
    if node.op != Dag.CONSTANT or other.is_number(0):
        return False
    return graph.machine.offsets.fits(node.value) and graph.machine.offsets.fits(-node.value)


def _change(graph: Graph, node: Node, base: Node) -> Node | None:
    """The operation, if the node is `base` changed by one that zero or a mask can switch off."""
    if base.op == Dag.CONSTANT:
        return None
    if node.op == Dag.SEXT32 and base.sign_bits > graph.width - 32:
        node = node.operands[0]
        if node.op == Dag.AND:
            return None
    op = node.op
    if op == Dag.ADD or DagIs.BITWISE[op]:
        return node if node.operands[0] is base or node.operands[1] is base else None
    return node if (op == Dag.SUB or DagIs.SHIFT[op]) and node.operands[0] is base else None
