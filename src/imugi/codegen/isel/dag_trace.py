"""Each block's DAG as text or as a dot file, in the words of LLVM's `-debug` trace."""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.isel.as_built import AsBuilt, Operands
from imugi.codegen.isel.graph import Graph, legal_parts
from imugi.codegen.isel.node import Node
from imugi.ir.types import VOID
from imugi.isa.operations import OPERATION_NAMES, Dag, DagIs
from imugi.isa.registers import bank_of
from imugi.mir.code import MachineBlock
from imugi.support.names import dot_string

_LLVM_NAMES: Final = {
    Dag.READ_REGISTER: "CopyFromReg",
    Dag.WRITE_REGISTER: "CopyToReg",
    Dag.BRANCH: "brcond",
    Dag.LSHR: "srl",
    Dag.ASHR: "sra",
    Dag.ZEXT: "zero_extend",
    Dag.SEXT: "sign_extend",
    Dag.TRUNC: "truncate",
    Dag.PARTS: "build_pair",
}


def describe(node: Node, operands: list[Node] | None = None) -> str:
    """Such as `t2: i64 = FrameIndex<0>`."""
    op = node.op
    name = _LLVM_NAMES.get(op, OPERATION_NAMES[op])
    instruction = node.instruction
    if op == Dag.CONSTANT:
        name = f"Constant<{node.value}>"
    elif node.symbol is not None:
        name = f"GlobalAddress<{node.symbol.plus(node.value)}>"
    elif node.slot is not None:
        name = f"FrameIndex<{node.slot.index}>" + (f" + {node.value}" if node.value else "")
    elif op == Dag.READ_REGISTER or op == Dag.WRITE_REGISTER:
        name += f" Register:${'xfv'[bank_of(node.value)]}{node.value & 31}"
    elif op == Dag.PARTS and node.operands:
        name = f"extract_element<{node.value}>"
    elif instruction is not None:
        name = instruction.declaration.mnemonic
        name += "" if instruction.symbol is None else f" {instruction.symbol.name}"
    inputs = ", ".join(
        [f"t{each.id}" for each in (_inputs(node) if operands is None else operands)]
    )
    type = "ch" if node.type is VOID else node.type.text
    return f"t{node.id}: {type} = {name} {inputs}".rstrip()


def _inputs(node: Node) -> list[Node]:
    return node.parts if node.op == Dag.PARTS and node.parts else node.operands


def with_leaves(nodes: Operands) -> list[Node]:
    """The nodes, each after those of its operands that are in no block."""
    listed: dict[Node, None] = {}
    for node, operands in nodes.items():
        for operand in operands:
            if DagIs.LEAF[operand.op]:
                listed[operand] = None
        listed[node] = None
    return list(listed)


def block_title(graph: Graph, block: MachineBlock) -> str:
    return f"%bb.{block.id} '{graph.function.source.name}:{block.name}'"


def dag_text(title: str, nodes: Operands) -> str:
    listed = with_leaves(nodes)
    lines = [title, f"SelectionDAG has {len(listed)} nodes:"]
    return "\n".join(lines + [f"  {describe(node, nodes.get(node))}" for node in listed]) + "\n"


def dag_dot(title: str, nodes: Operands) -> str:
    label = f'  label="{dot_string(title)}";'
    lines = ["digraph dag {", label, "  rankdir=BT;", "  node [shape=box];"]
    for node in with_leaves(nodes):
        lines.append(f'  t{node.id} [label="{dot_string(describe(node, nodes.get(node)))}"];')
        lines += [f"  t{node.id} -> t{each.id};" for each in nodes.get(node, [])]
    return "\n".join([*lines, "}", ""])


@final
class DagTrace:
    """Notes the nodes that lowering builds, and what legalisation makes of each."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.results: dict[Node, Node] = {}  # What each built node was legalised to.
        self._built: list[tuple[MachineBlock, Node, list[Node]]] = []  # With its first operands.
        self._made: dict[Node, list[Node]] = {}  # What the legalisation of each one placed.
        self._decisions: dict[Node, str] = {}
        self._dags: dict[MachineBlock, Operands] = {}
        self._steps: dict[MachineBlock, list[str]] = {}
        self._open: list[tuple[MachineBlock, int]] = []
        self._noted: dict[MachineBlock, int] = {}

    def begin(self, node: Node) -> None:
        block = self.graph.block
        if not self._open:
            self._catch_up(block)
            self._built.append((block, node, node.operands.copy()))
            node.origin = self.graph.origin
        self._open.append((block, len(self.graph.nodes[block.id])))

    def end(self, node: Node, result: Node) -> Node:
        block, start = self._open.pop()
        if not self._open:
            placed = self.graph.nodes[block.id]
            self._noted[block] = len(placed)
            self.results[node] = result
            self._made[node] = [each for each in placed[start:] if each is not node]
            self._decisions[node] = self._decision(node, result)
        return result

    def _catch_up(self, block: MachineBlock) -> None:
        """Adds the nodes that were placed as they are, without being legalised."""
        placed = self.graph.nodes[block.id]
        self._built += [
            (block, each, each.operands) for each in placed[self._noted.get(block, 0) :]
        ]
        self._noted[block] = len(placed)

    def finish(self, values: list[Node | None]) -> None:
        """When lowering is over, and before anything edits the graph."""
        graph = self.graph
        for block in graph.function.blocks:
            self._catch_up(block)
        makers = {each: node for node, made in self._made.items() for each in made}
        meant = AsBuilt(graph, values, makers)
        for _, node, operands in sorted(self._built, key=lambda each: each[1].id):
            meant.add(node, operands, self.results.get(node, node))
        meant.add_phis()
        blocks = {block: graph.phis[block.id].copy() for block in graph.function.blocks}
        for block, node, _ in self._built:
            blocks[block].append(node)
        self._dags = meant.dags(blocks)
        for block, dag in self._dags.items():
            self._steps[block] = self._describe_steps(dag)

    def as_built(self, block: MachineBlock) -> Operands:
        """Each node that lowering asked for, with the operands that it meant."""
        return self._dags[block]

    def as_legalised(self, block: MachineBlock) -> Operands:
        nodes = self.graph.phis[block.id] + self.graph.nodes[block.id]
        return {each: each.operands for each in nodes if each.demanded}

    def steps(self, block: MachineBlock) -> str:
        """What legalisation did with each node of the DAG as built."""
        return "\n".join(self._steps[block])

    def _describe_steps(self, dag: Operands) -> list[str]:
        lines: list[str] = []
        known = set(with_leaves(dag))
        for node, operands in dag.items():
            if node not in self.results:
                continue
            result = self.results[node]
            lines += [f"Legalizing node: {describe(node, operands)}", self._decisions[node]]
            made = with_leaves({each: each.operands for each in self._made[node]})
            for each in made + [each for each in result.parts if DagIs.LEAF[each.op]]:
                if each not in known:
                    known.add(each)
                    lines.append(f"Creating new node: {describe(each)}")
            if result is not node:
                known.add(result)
                lines.append(f"Replaced by: {describe(result)}")
            lines.append("")
        return lines

    def _decision(self, node: Node, result: Node) -> str:
        graph = self.graph
        for what, type in [("result", node.type), *[("operand", o.type) for o in node.operands]]:
            if type is VOID or graph.is_legal_type(type):
                continue
            if type.is_float:
                return f"Soften float {what}"
            return f"{'Promote' if type.width < graph.width else 'Expand'} integer {what}"
        if result is node:
            return "Legally typed node"
        return "Legally typed node\nCombined or expanded into other operations"


def holders_of(node: Node) -> list[Node]:
    """The legal nodes that hold a value, once needless extensions have been dropped."""
    found: list[Node] = []
    for part in legal_parts([node]):
        while part.replacement is not None:
            part = part.replacement
        found.append(part)
    return found
