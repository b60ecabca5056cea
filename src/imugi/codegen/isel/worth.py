"""Whether a custom instruction that a pattern has matched is any faster than what it replaces."""

from __future__ import annotations

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.node import Mark, Node
from imugi.codegen.isel.patterns import VARIANTS, Pattern, is_general, variant_of
from imugi.isa.operations import OPERATION_NAMES, Dag, DagIs
from imugi.matcher.prices import CyclePrices


def prices_for(graph: Graph) -> CyclePrices:
    return CyclePrices(graph.machine.target.isa, graph.core, graph.is_small)


def is_worth_it(
    graph: Graph, prices: CyclePrices, pattern: Pattern, root: Node, bound: list[Node]
) -> bool:
    """A node that has other users is computed anyway, so to fold it in saves nothing."""
    if not _has_alternative(graph, root):
        return True
    steps = [each.declaration for each in pattern.step.all()]
    price = sum([prices.of_instruction(each) for each in steps if each is not None])
    saved = 0.0 if pattern.second is None else 1.0
    inputs = bound[: len(pattern.names)]
    lost: dict[Node, int] = {}
    work = [root]
    while work and saved < price:
        node = work.pop()
        saved += prices.of_operation(OPERATION_NAMES[node.op])
        for each in node.operands:
            is_computed = DagIs.ARITHMETIC[each.op] or DagIs.LOAD[each.op]
            if each in inputs or not is_computed or each.marks & Mark.NEEDED:
                continue
            if DagIs.LEAF[each.op]:
                saved += 0 if graph.machine.offsets.fits(each.value) else 1
                continue
            lost[each] = lost.get(each, 0) + 1
            if lost[each] == max(each.uses, 1):
                work.append(each)
    return saved >= price


def _has_alternative(graph: Graph, node: Node) -> bool:
    if node.op == Dag.BRANCH or node.op == Dag.SELECT:
        return True
    key = VARIANTS * node.op + variant_of(node.op, node.type, node.operands)
    return any([not each.is_custom and is_general(each) for each in graph.table.patterns[key]])
