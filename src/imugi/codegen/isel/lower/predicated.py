"""The `llvm.vp` intrinsics that compute, and those that count lanes, a lane at a time.

A lane that is off, or beyond the length, is poison in the result. So it is computed like any other.
"""

from __future__ import annotations

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.integers import extended
from imugi.codegen.isel.lower.arithmetic import scalar_instruction
from imugi.codegen.isel.lower.lowerer import Lowerer
from imugi.codegen.isel.lower.pure_intrinsics import combine_lanes, scalar_intrinsic
from imugi.codegen.isel.node import Node
from imugi.codegen.isel.values import lowered_type
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MDString, MetadataOperand
from imugi.ir.opcodes import FCMP_PREDICATES, ICMP_PREDICATES, OPCODE_NAMES, Is, Op
from imugi.ir.types import I1, Type
from imugi.isa.operations import Dag
from imugi.support.errors import InputError


def named_predicate(call: Instruction) -> int:
    """That of an intrinsic that compares."""
    operand = call.operands[2]
    text = operand.metadata if isinstance(operand, MetadataOperand) else None
    is_integer = call.intrinsic == "vp.icmp"
    predicates = ICMP_PREDICATES if is_integer else FCMP_PREDICATES
    if not isinstance(text, MDString) or text.text not in predicates:
        example = "slt" if is_integer else "olt"
        raise InputError(f"@{call.callee.name} needs a predicate such as '{example}'")
    return predicates[text.text]


def lower_predicated(lowerer: Lowerer, call: Instruction, name: str) -> Node | None:
    """`name` is what follows `vp.`."""
    graph = lowerer.graph
    arguments = [lowerer.value(each) for each in call.arguments if each.opcode != Op.METADATA]
    if name == "select" or name == "merge":
        is_on = active_lanes(lowerer, arguments[0], arguments[3] if name == "merge" else None)
        chosen = [
            graph.select(*each) for each in zip(is_on, arguments[1].parts, arguments[2].parts)
        ]
        return graph.bundle(call.type, chosen)
    if name.startswith("reduce."):
        total = arguments[0]
        for is_active, each in zip(active_lanes(lowerer, *arguments[2:]), arguments[1].parts):
            total = graph.select(is_active, combine_lanes(graph, name[7:], total, each), total)
        return total
    if name == "cttz.elts":
        is_on = active_lanes(lowerer, arguments[2], arguments[3])
        return _first_set(graph, call.type, arguments[0].parts, is_on, arguments[3])
    if not call.type.is_vector or not arguments[0].type.is_vector:
        return None
    opcode = OPCODE_NAMES.index(name) if name in OPCODE_NAMES else Op.CALL
    plain = Instruction(opcode, call.type, [])
    if opcode == Op.ICMP or opcode == Op.FCMP:
        plain.predicate = named_predicate(call)
    element = lowered_type(graph, call.type.element)
    if name in ("sdiv", "udiv", "srem", "urem"):  # A library's routine may trap on a zero.
        is_on, one = active_lanes(lowerer, arguments[2], arguments[3]), graph.constant(element, 1)
        divisors = [graph.select(on, each, one) for on, each in zip(is_on, arguments[1].parts)]
        arguments[1] = graph.bundle(call.type, divisors)
    lanes: list[Node] = []
    for index in range(call.type.count):
        own = [each.parts[index] if each.type.is_vector else each for each in arguments[:-2]]
        made: Node | None
        if Is.COMPUTATION[opcode]:
            made = scalar_instruction(graph, plain, element, own)
        else:
            made = scalar_intrinsic(graph, "trunc" if name == "roundtozero" else name, element, own)
        if made is None:
            return None
        lanes.append(made)
    return graph.bundle(call.type, lanes)


def lower_counting(graph: Graph, name: str, type: Type, arguments: list[Node]) -> Node | None:
    """An intrinsic that counts lanes, or makes a mask from a count."""
    a, b = arguments[0], arguments[1]
    if name == "experimental.cttz.elts":
        count = len(a.parts)
        return _first_set(graph, type, a.parts, [graph.number(1)] * count, graph.number(count))
    whole = a.type if a.type.width > graph.width else graph.word
    a, b = graph.resize(a, whole), graph.resize(b, whole)
    if name == "experimental.get.vector.length":
        is_fixed = arguments[2].is_number(0)
        return graph.resize(graph.binary(Dag.UMIN, a, b), type) if is_fixed else None
    left = graph.binary(Dag.SUB, graph.binary(Dag.UMAX, b, a), a)
    lanes = [graph.compare(Dag.ULT, graph.constant(whole, n), left) for n in range(type.count)]
    return graph.bundle(type, [graph.resize(each, I1) for each in lanes])


def _first_set(graph: Graph, type: Type, lanes: list[Node], is_on: list[Node], count: Node) -> Node:
    """The number of the first active lane that is not zero, or else `count`."""
    made = graph.resize(count, graph.word)
    for index in range(len(lanes) - 1, -1, -1):
        bits = graph.bits_of(lanes[index])
        is_set = graph.compare(Dag.NE, bits, graph.constant(bits.type, 0))
        made = graph.select(graph.binary(Dag.AND, is_set, is_on[index]), graph.number(index), made)
    return graph.resize(made, type)


def active_lanes(lowerer: Lowerer, mask: Node, length: Node | None) -> list[Node]:
    graph = lowerer.graph
    found = [extended(graph, each, False) for each in mask.parts]
    if length is None:
        return found
    count = graph.resize(length, graph.word)
    inside = [graph.compare(Dag.ULT, graph.number(index), count) for index in range(len(found))]
    return [graph.binary(Dag.AND, a, b) for a, b in zip(found, inside)]
