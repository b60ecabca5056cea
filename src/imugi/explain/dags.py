"""Each block's DAG, as it was built and as it was legalised."""

from __future__ import annotations

import re

from imugi.codegen.isel.dag_trace import DagTrace, describe
from imugi.codegen.isel.node import Node
from imugi.explain.layout import lay_out, shortened
from imugi.explain.naming import spelled
from imugi.explain.story import Json
from imugi.ir.instruction import Instruction
from imugi.isa.operations import Dag, DagIs
from imugi.mir.code import MachineBlock

_BOX_HEIGHT = 34
_INPUTS = re.compile(r" t\d+(, t\d+)*$")


class Dags:
    """`names` has the IR value that a node holds, and `places` the source line of an origin."""

    def __init__(
        self, trace: DagTrace, names: dict[Node, str], places: dict[Instruction, int]
    ) -> None:
        self._trace = trace
        self._names = names
        self._places = places

    def of_block(self, block: MachineBlock, is_drawn: bool) -> Json:
        trace = self._trace
        return {
            "id": block.id,
            "name": block.name,
            "before": self._dag(trace.as_built(block), is_drawn),
            "after": self._dag(trace.as_legalised(block), is_drawn),
            "steps": "\n".join(trace.story.get(block, [])).strip() if is_drawn else "",
        }

    def _dag(self, nodes: dict[Node, list[Node]], is_drawn: bool) -> Json:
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
            boxes.append(self._box(node, "inner"))
        letters = [max(len(box["label"]), len(box["note"])) for box in boxes]
        layout = lay_out(letters, _BOX_HEIGHT, edges) if is_drawn and boxes else None
        return {"boxes": boxes, "edges": edges, "layout": layout}

    def _box(self, node: Node, kind: str) -> Json:
        head, _, operation = describe(node).partition(" = ")
        key, _, type = head.partition(": ")
        operation = _INPUTS.sub("", operation).replace(" Register:", " ")
        name = self._names.get(self._trace.results.get(node, node), "")
        origin = node.origin if kind != "leaf" else None
        if kind == "leaf":
            key = name if node.op == Dag.FRAME else ""
            operation = re.sub(r"^(?:Constant|GlobalAddress)<(.*)>$", r"\1", operation, flags=re.S)
        elif name and node.op != Dag.PHI and origin is not None and origin.name:
            name = spelled(origin)  # A cast that costs nothing shares its operand's node.
        return {
            "kind": kind,
            "key": key,
            "label": shortened(operation),
            "note": shortened(f"{key}: {type}" if kind != "leaf" else type),
            "owner": name or (spelled(origin) if origin is not None else ""),
            "line": self._places.get(origin, 0) if origin is not None else 0,
            "illegal": type != "ch" and not self._trace.graph.is_legal_type(node.type),
        }
