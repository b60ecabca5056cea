"""Each block's DAG, as it was built and as it was legalised."""

from __future__ import annotations

import re

from imugi.codegen.isel.as_built import Operands
from imugi.codegen.isel.dag_trace import DagTrace, describe
from imugi.codegen.isel.node import Node
from imugi.explain.layout import lay_out, shortened
from imugi.explain.naming import Namer
from imugi.explain.story import Json, Place
from imugi.ir.instruction import Instruction
from imugi.isa.operations import Dag, DagIs
from imugi.mir.code import MachineBlock

_BOX_HEIGHT = 34
_INPUTS = re.compile(r" t\d+(, t\d+)*$")


class Dags:
    """`names` has the IR value that a node holds, and `places` the source line of an origin."""

    def __init__(
        self,
        trace: DagTrace,
        names: dict[Node, str],
        places: dict[Instruction, Place],
        namer: Namer,
    ) -> None:
        self._trace = trace
        self._names = names
        self._places = places
        self._namer = namer
        blocks = trace.graph.function.blocks
        self._built = {block: trace.as_built(block) for block in blocks}
        self._legalised = {block: trace.as_legalised(block) for block in blocks}
        self._leaving = [_used_elsewhere(self._built), _used_elsewhere(self._legalised)]

    def of_block(self, block: MachineBlock, is_drawn: bool) -> Json:
        return {
            "id": block.id,
            "name": block.name,
            "before": self._dag(self._built[block], self._leaving[0], is_drawn),
            "after": self._dag(self._legalised[block], self._leaving[1], is_drawn),
            "steps": self._trace.steps(block).strip() if is_drawn else "",
        }

    def _dag(self, nodes: Operands, leaving: set[Node], is_drawn: bool) -> Json:
        """Operands come first. Each use of a constant has a box of its own, to save long edges."""
        boxes: list[Json] = []
        edges: list[tuple[int, int]] = []
        indices: dict[Node, int] = {}
        for node, operands in nodes.items():
            inputs: list[int] = []
            for operand in [] if node.op == Dag.PHI else operands:
                if DagIs.LEAF[operand.op] or operand not in indices:
                    indices[operand] = len(boxes)
                    kind = "leaf" if DagIs.LEAF[operand.op] else "outer"
                    boxes.append(self._box(operand, kind))
                inputs.append(indices[operand])
            indices[node] = len(boxes)
            edges += [(each, len(boxes)) for each in inputs]
            boxes.append(self._box(node, "inner") | {"leaves": node in leaving})
        used = {upper for upper, _ in edges}
        for index, box in enumerate(boxes):
            box["unused"] = not (index in used or box["leaves"] or box["note"].endswith(": ch"))
        letters = [max(len(box["label"]), len(box["note"])) for box in boxes]
        layout = lay_out(letters, _BOX_HEIGHT, edges) if is_drawn and boxes else None
        return {"boxes": boxes, "edges": edges, "layout": layout}

    def _box(self, node: Node, kind: str) -> Json:
        head, _, operation = describe(node).partition(" = ")
        key, _, type = head.partition(": ")
        operation = _INPUTS.sub("", operation).replace(" Register:", " ")
        name = self._names.get(self._trace.results.get(node, node), "")
        origin = node.origin if kind != "leaf" else None
        note = f"{key}: {type}"
        if kind == "leaf":
            key = name if node.op == Dag.FRAME else ""
            operation = re.sub(r"^(?:Constant|GlobalAddress)<(.*)>$", r"\1", operation, flags=re.S)
        elif name and node.op != Dag.PHI and origin is not None and origin.name:
            name = self._namer.name_of(
                origin
            )  # A cast that costs nothing shares its operand's node.
        return {
            "kind": kind,
            "key": key,
            "label": shortened(operation),
            "note": shortened(note),
            "owner": name or (self._namer.name_of(origin) if origin is not None else ""),
            "place": self._places.get(origin, ()) if origin is not None else (),
            "illegal": type != "ch" and not self._trace.graph.is_legal_type(node.type),
        }


def _used_elsewhere(dags: dict[MachineBlock, Operands]) -> set[Node]:
    """The nodes that a phi or another block reads. No picture has an edge for such a use."""
    return {
        operand
        for dag in dags.values()
        for node, operands in dag.items()
        for operand in operands
        if node.op == Dag.PHI or operand not in dag
    }
