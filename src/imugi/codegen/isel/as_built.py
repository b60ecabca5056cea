"""Works out each block's DAG as lowering asked for it, which the graph never holds.

Nodes are legalised as they are built, so a user holds what legalisation gave back for its operand.
Lowering `%b = zext i8 %a to i64` may give back the very load that made `%a`, and then nothing says
whether a user of that load meant `%a` or `%b`. The IR does: a node's operands come from earlier
nodes of its own IR instruction, or from the nodes of that instruction's operands.

On RV32 an i64 arrives in two registers and leaves in two, which lowering handles with no node. So
that an `add` still has two operands, the DAG is given LLVM's glue: a `build_pair` joins the words,
and an `extract_element` takes one out. Both are PARTS nodes; the second has the whole as its
operand, and the number of the word as its value.
"""

from __future__ import annotations

from typing import final

from imugi.codegen.isel.graph import Graph, legal_parts
from imugi.codegen.isel.node import Node
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is
from imugi.ir.value import Value
from imugi.isa.operations import Dag, DagIs
from imugi.mir.code import MachineBlock

Operands = dict[Node, list[Node]]  # A DAG: its nodes in order, each with its operands.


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
        self._words: dict[Node, list[Node]] = {}  # Of each built node that is a wide number.
        self._extracts: dict[tuple[Node, int], Node] = {}
        self._glue: list[Node] = []

    def add(self, node: Node, operands: list[Node], result: Node) -> None:
        """In the order of building."""
        origin = node.origin
        sources = [] if origin is None else self._sources_of(origin)
        asked = self._asked.setdefault(origin, {})
        self.operands[node] = [self._meant(each, asked, sources) for each in operands]
        for each in [result, *_pieces(result)]:
            asked[each] = node
        words = legal_parts([result])
        if len(words) > 1 and (node.type.is_int or node.type.is_float):
            self._words[node] = words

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
                    self._meant(each, {}, sources.get(node, [])) for each in node.operands
                ]

    def dags(self, blocks: dict[MachineBlock, list[Node]]) -> dict[MachineBlock, Operands]:
        """Each block's nodes with their operands. Glue follows the last node that it reads."""
        order = [(block, node) for block, nodes in blocks.items() for node in nodes]
        places = {node: place for place, (_, node) in enumerate(order)}
        glue: dict[int, list[Node]] = {}  # At -1, that of constants alone.
        for node in self._glue:
            read = [places[each] for each in self.operands[node] if each in places]
            places[node] = max(read, default=-1)
            glue.setdefault(places[node], []).append(node)
        dags: dict[MachineBlock, Operands] = {block: {} for block in blocks}
        dags[next(iter(blocks))] = {each: self.operands[each] for each in glue.get(-1, [])}
        for place, (block, node) in enumerate(order):
            for each in [node, *glue.get(place, [])]:
                dags[block][each] = self.operands[each]
        return dags

    def _meant(self, operand: Node, asked: dict[Node, Node], sources: list[Value]) -> Node:
        maker = self._maker(operand, asked, sources)
        if maker is not None:
            words = self._words.get(maker, [])
            return self._extract(maker, words.index(operand)) if operand in words else maker
        if operand.op != Dag.PARTS:
            return operand
        if len(operand.parts) == 1:
            return self._meant(operand.parts[0], asked, sources)
        if operand not in self.operands:
            self._add_glue(operand, [self._meant(each, asked, sources) for each in operand.parts])
        return operand

    def _extract(self, whole: Node, index: int) -> Node:
        if (whole, index) not in self._extracts:
            made = self._graph.node(Dag.PARTS, self._words[whole][index].type, [whole])
            made.value, made.origin = index, whole.origin
            self._extracts[whole, index] = made
            self._add_glue(made, [whole])
        return self._extracts[whole, index]

    def _add_glue(self, node: Node, operands: list[Node]) -> None:
        self._glue.append(node)
        self.operands[node] = operands

    def _maker(self, operand: Node, asked: dict[Node, Node], sources: list[Value]) -> Node | None:
        """The built node that the operand stands for, or is a part of."""
        if operand in asked:
            return asked[operand]
        local = [each for each in sources if Is.LOCAL[each.opcode]]
        for source in [each for each in local if self._values[each.id] is operand] or local:
            found = self._asked_for(source).get(operand)
            if found is not None:
                return found
        return None if DagIs.LEAF[operand.op] else self._makers.get(operand)

    def _asked_for(self, value: Value) -> dict[Node, Node]:
        """Looks through a cast that needs no node. Arguments are built before any instruction."""
        while isinstance(value, Instruction):
            if value in self._asked or len(value.operands) != 1 or value.operands[0] is value:
                return self._asked.get(value, {})
            value = value.operands[0]
        return self._asked.get(None, {})


def _pieces(node: Node) -> list[Node]:
    return [piece for part in node.parts for piece in [part, *_pieces(part)]]
