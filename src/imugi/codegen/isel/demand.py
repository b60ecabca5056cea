"""Finds how many low bits of each node are read, and drops what only sets the others.

Legalisation extends narrow integers eagerly, so that later nodes can rely on it. A node that does
rely on it reads the upper bits, so the extensions left unread here are those that nothing needs.
Facts about top bits mean nothing after this.
"""

from __future__ import annotations

from typing import Final

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.node import Mark, Node
from imugi.isa.operations import Dag, DagIs
from imugi.support.bits import mask, to_signed

_ALL: Final = 64
_OTHER_LOAD: Final = {
    (Dag.LOAD8, 8, True): Dag.LOAD8S,
    (Dag.LOAD16, 16, True): Dag.LOAD16S,
    (Dag.LOAD32, 32, True): Dag.LOAD32S,
    (Dag.LOAD8S, 8, False): Dag.LOAD8,
    (Dag.LOAD16S, 16, False): Dag.LOAD16,
    (Dag.LOAD32S, 32, False): Dag.LOAD32,
}


def is_kept(node: Node) -> bool:
    """Must it run even if nothing uses it?"""
    return DagIs.EFFECT[node.op] or node.marks & Mark.VOLATILE != 0


def drop_unread_bits(graph: Graph) -> None:
    """Also counts each node's users. One that is dead is left with no demanded bits."""
    _propagate(graph)
    blocks = graph.function.blocks
    for block in blocks:
        for node in graph.nodes[block.id]:
            if node.demanded:
                _follow_replacements(node)
                _simplify(graph, node)
                if node.replacement is None:
                    _count_uses(node)
    for block in blocks:
        for phi in graph.phis[block.id]:
            if phi.demanded:
                _follow_replacements(phi)
                _count_uses(phi)


def _follow_replacements(node: Node) -> None:
    operands = node.operands
    for index in range(len(operands)):
        replacement = operands[index].replacement
        if replacement is not None:
            operands[index] = replacement
    if node.meaning is not None:
        _follow_replacements(node.meaning)


def _count_uses(node: Node) -> None:
    for operand in node.operands:
        operand.uses += 1


def _propagate(graph: Graph) -> None:
    """One backward sweep does most; phis then bring more demand round their loops."""
    again: list[Node] = []
    for block in graph.function.blocks[::-1]:
        nodes = graph.nodes[block.id]
        for index in range(len(nodes) - 1, -1, -1):
            node = nodes[index]
            if is_kept(node):
                node.demanded = _ALL
            if node.demanded:
                _demand_operands(node, None)
        for phi in graph.phis[block.id]:
            if phi.demanded:
                _demand_operands(phi, None)
                again += phi.operands
    while again:
        _demand_operands(again.pop(), again)


def _demand_operands(node: Node, changed: list[Node] | None) -> None:
    operands = node.operands
    for index in range(len(operands)):
        _demand(operands[index], _read_bits(node, index), changed)
    if node.meaning is not None:
        for operand in node.meaning.operands:
            _demand(operand, _ALL, changed)


def _demand(node: Node, bits: int, changed: list[Node] | None) -> None:
    if bits > node.demanded:
        node.demanded = bits
        if changed is not None:
            changed.append(node)


def _read_bits(node: Node, index: int) -> int:
    """How many low bits of that operand decide the bits of the node that are read."""
    op = node.op
    demanded = node.demanded
    other = node.operands[-1]
    is_constant = other.op == Dag.CONSTANT and other.value >= 0
    if op == Dag.AND and is_constant:
        return max(min(demanded, other.value.bit_length()), 1)
    if op == Dag.ADD or op == Dag.SUB or op == Dag.MUL or DagIs.BITWISE[op] or op == Dag.PHI:
        return demanded
    if op == Dag.SHL and index == 0:
        return max(demanded - other.value, 1) if is_constant else demanded
    if (op == Dag.LSHR or op == Dag.ASHR) and is_constant:
        return min(demanded + other.value, _ALL)
    if op == Dag.SELECT and index:
        return demanded
    if DagIs.SIGN_EXTENSION[op]:
        return min(demanded, 8 << op - Dag.SEXT8)
    if DagIs.SHIFT32[op] or DagIs.DIVISION32[op] or DagIs.BIT_COUNT32[op]:
        return 5 if index and DagIs.SHIFT32[op] else 32
    if op in (Dag.STORE8, Dag.STORE16, Dag.STORE32) and index:
        return 8 << op - Dag.STORE8
    made = node.instruction
    if made is not None and made.vector is not None and index < len(made.vector.opcode.sources):
        return made.vector.scalar_width(index) or _ALL
    return node.type.width if op == Dag.FROM_BITS else _ALL


def _simplify(graph: Graph, node: Node) -> None:
    op = node.op
    demanded = node.demanded
    if DagIs.SIGN_EXTENSION[op]:
        bits = 8 << op - Dag.SEXT8
        if demanded <= bits or _load_extended(node.operands[0], bits, True):
            _replace(node, node.operands[0])
    elif DagIs.BITWISE[op] and node.operands[1].op == Dag.CONSTANT:
        value = node.operands[1].value
        shortest = to_signed(value, demanded) if demanded < graph.width else value
        is_mask = op == Dag.AND and value > 0 and value == mask(value.bit_length())
        if shortest == (-1 if op == Dag.AND else 0):
            _replace(node, node.operands[0])
        elif is_mask and _load_extended(node.operands[0], value.bit_length(), False):
            _replace(node, node.operands[0])
        elif graph.machine.offsets.fits(shortest) and not graph.machine.offsets.fits(value):
            node.operands = [node.operands[0], graph.number(shortest)]


def _replace(node: Node, other: Node) -> None:
    node.replacement = other
    other.demanded = max(other.demanded, node.demanded)
    node.demanded = 0


def _load_extended(value: Node, bits: int, signed: bool) -> bool:
    """Has a load extend its own result that way, if no user reads how it does now."""
    if not DagIs.LOAD[value.op] or value.demanded > bits:
        return False
    other = _OTHER_LOAD.get((value.op, bits, signed))
    if other is not None:
        value.op = other
    return other is not None
