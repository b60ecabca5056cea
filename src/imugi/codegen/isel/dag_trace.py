"""Each block's DAG as text or as a dot file, in the words of LLVM's `-debug` trace."""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.isel.graph import Graph, legal_parts
from imugi.codegen.isel.node import Node
from imugi.ir.types import VOID
from imugi.isa.operations import OPERATION_NAMES, Dag, DagIs
from imugi.mir.code import MachineBlock
from imugi.support.names import dot_string

Operands = dict[Node, list[Node]]  # A DAG: its nodes in order, each with its operands.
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
        name += f" Register:${'xf'[node.value >> 5]}{node.value & 31}"
    elif instruction is not None:
        name = instruction.declaration.mnemonic
        name += "" if instruction.symbol is None else f" {instruction.symbol.name}"
    inputs = ", ".join(
        [f"t{each.id}" for each in (_inputs(node) if operands is None else operands)]
    )
    type = "ch" if node.type is VOID else node.type.text
    return f"t{node.id}: {type} = {name} {inputs}".rstrip()


def _inputs(node: Node) -> list[Node]:
    return node.parts if node.op == Dag.PARTS else node.operands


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
        self.built: dict[MachineBlock, list[Node]] = {}
        self.story: dict[MachineBlock, list[str]] = {}
        self.results: dict[Node, Node] = {}  # What each built node was legalised to.
        self._asked: dict[Node, Node] = {}
        self._open: list[tuple[MachineBlock, int]] = []
        self._noted: dict[MachineBlock, int] = {}

    def catch_up(self, block: MachineBlock) -> None:
        """Adds the nodes that were placed as they are, without being legalised."""
        placed = self.graph.nodes[block.id]
        self.built.setdefault(block, []).extend(placed[self._noted.get(block, 0) :])
        self._noted[block] = len(placed)

    def as_built(self, block: MachineBlock) -> Operands:
        """Once lowering is over: each node that it asked for, with the operands that it meant."""
        if not self._asked:  # A user holds what legalisation gave back for its operand.
            self._asked = {
                made: node
                for node, result in self.results.items()
                for made in [result, *legal_parts([result]), *holders_of(result)]
                if made.id > node.id and not DagIs.LEAF[made.op]
            }
        folded: dict[Node, Node] = {}  # Older nodes that were given back for one in this block.
        operands: Operands = {}
        for node in self.graph.phis[block.id] + self.built[block]:
            operands[node] = [
                folded.get(each) or self._asked.get(each, each)
                for operand in _inputs(node)
                for each in ([operand] if operand in self._asked else _unbundled(operand))
            ]
            result = self.results.get(node, node)
            if result.id < node.id and not DagIs.LEAF[result.op]:
                folded[result] = node
        return operands

    def as_legalised(self, block: MachineBlock) -> Operands:
        nodes = self.graph.phis[block.id] + self.graph.nodes[block.id]
        return {each: each.operands for each in nodes if each.demanded}

    def begin(self, node: Node) -> None:
        block = self.graph.block
        if not self._open:
            self.catch_up(block)
            self.built[block].append(node)
            node.origin = self.graph.origin
        self._open.append((block, len(self.graph.nodes[block.id])))

    def end(self, node: Node, result: Node) -> Node:
        block, start = self._open.pop()
        if self._open:
            return result
        placed = self.graph.nodes[block.id]
        self._noted[block] = len(placed)
        self.results[node] = result
        lines = self.story.setdefault(block, [])
        lines.append(f"Legalizing node: {describe(node)}")
        lines.append(self._decision(node, result))
        lines += [
            f"Creating new node: {describe(each)}" for each in placed[start:] if each is not node
        ]
        if result is not node:
            lines.append(f"Replaced by: {describe(result)}")
        lines.append("")
        return result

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


def _unbundled(node: Node) -> list[Node]:
    return legal_parts([node]) if node.op == Dag.PARTS else [node]
