"""Works out each block's DAG as lowering asked for it, which the graph never holds.

Nodes are legalised as they are built, so a user holds what legalisation gave back for its operand.
Lowering `%b = zext i8 %a to i64` may give back the very load that made `%a`, and then nothing says
whether a user of that load meant `%a` or `%b`. The IR does: a node's operands come from earlier
nodes of its own IR instruction, or from the nodes of that instruction's operands.
"""

from __future__ import annotations

from typing import final

from imugi.codegen.isel.graph import Graph, legal_parts
from imugi.codegen.isel.node import Node
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is
from imugi.ir.value import Value
from imugi.isa.operations import Dag, DagIs


@final
class AsBuilt:
    """`values` has the node of each IR value, and `makers` whose legalisation made a node."""

    def __init__(self, graph: Graph, values: list[Node | None], makers: dict[Node, Node]) -> None:
        self.operands: dict[Node, list[Node]] = {}
        self._graph = graph
        self._values = values
        self._makers = makers
        # By IR instruction, the last built node that each legal one stands for.
        self._asked: dict[Instruction | None, dict[Node, Node]] = {}
        self._handed_on: dict[Instruction, list[Value]] = {}

    def add(self, node: Node, operands: list[Node], result: Node) -> None:
        """In the order of building."""
        origin = node.origin
        sources = [] if origin is None else self._sources_of(origin)
        asked = self._asked.setdefault(origin, {})
        self.operands[node] = [
            meant for each in operands for meant in self._meant(each, asked, sources)
        ]
        for each in [result, *_pieces(result)]:
            asked[each] = node

    def _sources_of(self, origin: Instruction) -> list[Value]:
        """A terminator also extends the narrow values that it hands to phis."""
        if not origin.is_terminator:
            return origin.operands
        if origin not in self._handed_on:
            block = origin.block
            self._handed_on[origin] = origin.operands + [
                value
                for successor in dict.fromkeys(block.succs)
                for phi in successor.phis
                for value, source in zip(phi.operands, phi.blocks)
                if source is block and not self._graph.is_legal_type(value.type)
            ]
        return self._handed_on[origin]

    def add_phis(self) -> None:
        """After all the others, since a phi may take a later node."""
        sources: dict[Node, list[Value]] = {}
        for block in self._graph.function.source.blocks:
            for phi in block.phis:
                node = self._values[phi.id]
                for part in [] if node is None else legal_parts([node]):
                    sources.setdefault(part, phi.operands)
        for phis in self._graph.phis:
            for node in phis:
                self.operands[node] = [
                    meant
                    for each in node.operands
                    for meant in self._meant(each, {}, sources.get(node, []))
                ]

    def _meant(self, operand: Node, asked: dict[Node, Node], sources: list[Value]) -> list[Node]:
        if operand in asked:
            return [asked[operand]]
        local = [each for each in sources if Is.LOCAL[each.opcode]]
        for source in [each for each in local if self._values[each.id] is operand] or local:
            found = self._asked_for(source).get(operand)
            if found is not None:
                return [found]
        if operand in self._makers and not DagIs.LEAF[operand.op]:
            return [self._makers[operand]]
        if operand.op == Dag.PARTS:
            return [meant for part in operand.parts for meant in self._meant(part, asked, sources)]
        return [operand]

    def _asked_for(self, value: Value) -> dict[Node, Node]:
        """Looks through a cast that needs no node. Arguments are built before any instruction."""
        while isinstance(value, Instruction):
            if value in self._asked or len(value.operands) != 1 or value.operands[0] is value:
                return self._asked.get(value, {})
            value = value.operands[0]
        return self._asked.get(None, {})


def _pieces(node: Node) -> list[Node]:
    return [piece for part in node.parts for piece in [part, *_pieces(part)]]
