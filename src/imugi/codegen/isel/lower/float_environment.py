"""The intrinsics that read and set the rounding mode and the flags, which `fcsr` holds."""

from __future__ import annotations

from typing import Final

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.legalise.expansions import build
from imugi.codegen.isel.lower.asm_template import emit_template
from imugi.codegen.isel.node import Node
from imugi.ir.types import Type
from imugi.isa.operations import Dag

_MODE_SHIFT: Final = 5  # The flags lie below the mode. An `fpmode` is laid out as `fcsr` is.


def lower_environment(graph: Graph, name: str, type: Type, arguments: list[Node]) -> Node | None:
    if not graph.machine.registers.float_classes:
        # The library's floats round to nearest.
        return graph.constant(type, 1) if name == "get.rounding" else None
    if name.startswith("get."):
        register = "frm" if name == "get.rounding" else "fcsr"
        word = emit_template(graph, f"csrrs $0, {register}, zero", 1, [])[0]
        return graph.resize(_other_rounding(graph, word) if register == "frm" else word, type)
    word = graph.resize(arguments[0], graph.word) if arguments else graph.number(0)
    if name == "set.rounding":
        word = _other_rounding(graph, word)
    elif name.endswith("fpmode"):
        word = graph.with_number(Dag.LSHR, word, _MODE_SHIFT)
    register = "fcsr" if name.endswith("fpenv") else "frm"
    emit_template(graph, f"csrrw zero, {register}, $0", 0, [word])
    return graph.number(0)


def _other_rounding(graph: Graph, mode: Node) -> Node:
    """C's number for the machine's rounding mode, or the reverse: they swap 0 with 1, 2 with 3."""
    return build(graph, "a ^ ult(a, 4)", [mode])
