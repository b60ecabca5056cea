"""Float operations that obey the rounding mode and raise exceptions as written.

A function that has them is not optimised, so each runs once, in its place.
"""

from __future__ import annotations

from typing import Final

from imugi.codegen.isel.graph import Graph, legal_parts
from imugi.codegen.isel.legalise import zfa
from imugi.codegen.isel.lower.arithmetic import compare_floats, lane
from imugi.codegen.isel.lower.lowerer import Lowerer
from imugi.codegen.isel.lower.predicated import named_predicate
from imugi.codegen.isel.lower.pure_intrinsics import ordered_extreme, scalar_intrinsic
from imugi.codegen.isel.node import Mark, Node
from imugi.codegen.isel.values import lowered_type, zero_of
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MDString, MetadataOperand
from imugi.ir.opcodes import Op, Pred, is_unordered_predicate
from imugi.ir.types import I1, Type
from imugi.isa.operations import Dag, DagIs
from imugi.support.errors import InputError

_OPERATIONS: Final = {
    **{"fadd": Dag.FADD, "fsub": Dag.FSUB, "fmul": Dag.FMUL, "fdiv": Dag.FDIV, "frem": Dag.FREM},
    **{"fptrunc": Dag.FPTRUNC, "fpext": Dag.FPEXT, "fptoui": Dag.FPTOUI, "fptosi": Dag.FPTOSI},
    **{"uitofp": Dag.UITOFP, "sitofp": Dag.SITOFP},
}
# `maytrap` forbids false exceptions, but lets true ones be lost.
_UNDEMANDING: Final = ("round.tonearest", "fpexcept.ignore", "fpexcept.maytrap")


def lower_constrained(lowerer: Lowerer, call: Instruction, name: str) -> Node:
    graph = lowerer.graph
    type = lowered_type(graph, call.type)
    arguments = [lowerer.value(each) for each in call.arguments if each.opcode != Op.METADATA]
    if not type.is_vector:
        return _scalar(graph, call, name, type, arguments)
    lanes = [lane(arguments, index) for index in range(type.count)]
    return graph.bundle(type, [_scalar(graph, call, name, type.element, each) for each in lanes])


def _scalar(graph: Graph, call: Instruction, name: str, type: Type, arguments: list[Node]) -> Node:
    result: Node | None
    if name in _OPERATIONS:
        for each in (type, arguments[0].type):
            if each.is_int and each.width > 2 * graph.width and not _has_default_environment(call):
                raise InputError(
                    f"a conversion between {each} and floats is not supported where the rounding"
                    " mode may change or exceptions are watched"
                )
        result = graph.make(_OPERATIONS[name], type, arguments)
    elif name == "maximum" or name == "minimum":
        result = _extreme(graph, name == "maximum", arguments[0], arguments[1])
    elif name == "fcmp" or name == "fcmps":
        holds = _compare(graph, named_predicate(call), arguments[0], arguments[1], name == "fcmps")
        result = graph.resize(holds, I1)
    else:
        result = scalar_intrinsic(graph, name, type, arguments)
    if result is None:
        raise InputError(f"intrinsic @{call.callee.name} is not supported")
    for part in legal_parts([result]):
        if not DagIs.LEAF[part.op]:
            part.marks |= Mark.VOLATILE  # It may raise an exception though nothing uses it.
    return result


def _has_default_environment(call: Instruction) -> bool:
    for each in call.arguments:
        if isinstance(each, MetadataOperand) and isinstance(each.metadata, MDString):
            if each.metadata.text not in _UNDEMANDING:
                return False
    return True


def _extreme(graph: Graph, is_maximum: bool, a: Node, b: Node) -> Node:
    """Only numbers are compared and only NaNs are added, so only a signalling NaN is invalid."""
    is_ordered, zero = compare_floats(graph, Pred.ORD, a, b), zero_of(graph, a.type)
    x, y = [graph.select(is_ordered, each, zero) for each in (a, b)]
    first, second = [graph.select(is_ordered, zero, each) for each in (a, b)]
    nan = graph.binary(Dag.FADD, first, second)
    return graph.select(is_ordered, ordered_extreme(graph, is_maximum, x, y), nan)


def _compare(graph: Graph, predicate: int, a: Node, b: Node, signals: bool) -> Node:
    """The machine's tests of order raise "invalid" for a quiet NaN; that of equality does not."""
    if is_unordered_predicate(predicate):
        return graph.invert(_compare(graph, predicate ^ 15, a, b, signals))
    if signals and (predicate == Pred.OEQ or predicate == Pred.ORD):
        both = Dag.AND if predicate == Pred.OEQ else Dag.OR
        return graph.binary(both, graph.compare(Dag.FLE, a, b), graph.compare(Dag.FLE, b, a))
    if signals or predicate == Pred.OEQ or predicate == Pred.ORD:
        return compare_floats(graph, predicate, a, b)
    if predicate != Pred.ONE:
        pair = [b, a] if predicate & 2 else [a, b]
        quiet = zfa.applied(graph, "fleq." if predicate & 1 else "fltq.", pair)
        if quiet is not None:
            quiet.know(0, graph.width - 1)
            return quiet
    is_ordered = compare_floats(graph, Pred.ORD, a, b)
    x, y = [graph.select(is_ordered, each, zero_of(graph, a.type)) for each in (a, b)]
    return graph.binary(Dag.AND, is_ordered, compare_floats(graph, predicate, x, y))
