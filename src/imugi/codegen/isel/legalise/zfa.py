"""Zfa's instructions, which are chosen by name: the graph has no operations for them.

Each function gives None if the machine lacks the instruction.
"""

from __future__ import annotations

from typing import Final

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.legalise.floats import convert_float
from imugi.codegen.isel.node import Node
from imugi.ir.types import DOUBLE, FLOAT, Type
from imugi.isa.instructions import Declaration
from imugi.isa.operands import ROUND_BY_MODE, ROUNDING_MODES
from imugi.isa.operations import Dag
from imugi.isa.signatures import FLOAT_LETTERS
from imugi.support.bits import mask

# The C functions that round to a whole number and raise no "inexact", and the mode of each.
_ROUNDINGS: Final = {
    **{"floor": "rdn", "ceil": "rup", "trunc": "rtz"},
    **{"round": "rmm", "roundeven": "rne", "nearbyint": "dyn"},
}


def zfa_instruction(graph: Graph, name: str) -> Declaration | None:
    return graph.machine.target.isa.find(name) if graph.machine.has_zfa else None


def _for_type(graph: Graph, stem: str, type: Type) -> Declaration | None:
    if not graph.machine.has_zfa or not graph.is_legal_type(type):
        return None
    return zfa_instruction(graph, stem + FLOAT_LETTERS[type.width])


def listed_constant(graph: Graph, bits: int, type: Type) -> Node | None:
    """One of the 32 that `fli` makes; or the negative of such a double, which spares a load."""
    declaration = _for_type(graph, "fli.", type)
    if declaration is None or declaration.meaning is None:
        return None
    table = declaration.meaning.tables["bits"]
    shift = 32 if type is DOUBLE else 0
    indices = {each << shift: index for index, each in enumerate(table)}
    bits &= mask(type.width)
    if bits in indices:
        return graph.chosen(declaration, type, [], indices[bits])
    if type is DOUBLE and bits ^ 1 << 63 in indices:
        return graph.unary(Dag.FNEG, graph.chosen(declaration, type, [], indices[bits ^ 1 << 63]))
    return None


def applied(graph: Graph, stem: str, operands: list[Node], immediate: int = 0) -> Node | None:
    """The instruction `stem` for the operands' type. A 16-bit float may borrow that of a float."""
    type = operands[0].type
    declaration = _for_type(graph, stem, type)
    if declaration is not None:
        result = type if declaration.defs[0].is_float else graph.word
        return graph.chosen(declaration, result, operands, immediate)
    if type.width != 16 or not graph.machine.has_zfa:
        return None
    wider = applied(graph, stem, [convert_float(graph, e, FLOAT) for e in operands], immediate)
    return convert_float(graph, wider, type) if wider is not None and wider.type is FLOAT else wider


def rounded(graph: Graph, function: str, value: Node) -> Node | None:
    if function in _ROUNDINGS:
        return applied(graph, ROUND_BY_MODE, [value], ROUNDING_MODES[_ROUNDINGS[function]])
    return applied(graph, "froundnx.", [value]) if function == "rint" else None
