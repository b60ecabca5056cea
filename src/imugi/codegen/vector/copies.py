"""`memcpy`, `memmove`, `memset`, `memcmp` and `bcmp`, in line with vectors.

A size that fits in one group takes a load and a store, whatever its alignment. Any other takes a
loop that sets the length on each trip. That is what a library would run too, and in line it costs
no call and spoils no registers:

    1:  vsetvli t0, a2, e8, m4, ta, ma
        vle8.v v8, (a1);  sub a2, a2, t0;  add a1, a1, t0
        vse8.v v8, (a0);  add a0, a0, t0;  bnez a2, 1b

A group keeps the vector unit for a cycle a register, however few lanes are in use. So the loops
take the smallest group that still hides their scalar instructions.
"""

from __future__ import annotations

from typing import Final

from imugi.analysis.library import is_builtin
from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.memory import load
from imugi.codegen.isel.node import NO_NODES, Mark, Node
from imugi.ir.constants import is_null
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op, is_equality_predicate
from imugi.ir.types import I8, I32, Type, int_type, vector_type
from imugi.isa.operations import Dag
from imugi.isa.registers import MOST_UNITS
from imugi.mir.vectors import LONGEST_IMMEDIATE

_COPY_GROUP: Final = 4
_COMPARE_GROUP: Final = 2  # Most comparisons end within their first trip.
_MARGIN: Final = 2  # Cycles that vectors must save: they also disturb the `vtype` of other code.


def _may_use_vectors(graph: Graph) -> bool:
    """A handler would have to save them, and a kernel may not have turned them on."""
    source = graph.function.source
    is_barred = source.has_attribute("noimplicitfloat") or source.has_attribute('"interrupt')
    return graph.optimises and not is_barred


def _one_group(graph: Graph, size: Node, alignment: int) -> Type | None:
    """A vector of just that size. Its lanes are wider only if `vsetivli` could not count bytes."""
    shapes = graph.vectors.shapes
    if size.op != Dag.CONSTANT or not 0 < 8 * size.value <= MOST_UNITS * shapes.least_vlen:
        return None
    lane = 1
    while size.value > LONGEST_IMMEDIATE * lane and lane < min(alignment, shapes.elen // 8):
        lane *= 2
    if size.value % lane:
        lane = 1
    return vector_type(int_type(8 * lane), size.value // lane)


def _cycles(graph: Graph, type: Type, addresses: list[Node]) -> int:
    """Of a `vsetvli` and two instructions, the second waiting for the first."""
    has_offset = [
        each.op == Dag.FRAME or (each.op == Dag.ADD and each.operands[1].op == Dag.CONSTANT)
        for each in addresses
    ]
    busy = 1 if graph.is_small else graph.vectors.shape(type).registers
    return 2 + busy + sum(has_offset) + int(type.count > LONGEST_IMMEDIATE)


def copy_with_vectors(
    graph: Graph, name: str, to: Node, source: Node, size: Node, alignment: int, pieces: int
) -> bool:
    """As `copy_memory`, or False. Scalar code would take `pieces` stores; -1 stands for a call."""
    if pieces == 0 or not _may_use_vectors(graph):
        return False
    is_fill = name.startswith("memset")
    if is_fill and not (source.is_number(0) or source.is_number(-1)):
        alignment = 1  # Wider lanes would need the byte repeated.
    type = _one_group(graph, size, alignment)
    if type is None:
        has_limit = pieces > 0 and not name.endswith(".inline")
        if has_limit or (graph.is_small and not name.endswith(".inline")):
            return False
        if name == "memmove":
            _move_in_loop(graph, to, source, size)
        else:
            _copy_in_loop(graph, to, source, size, is_fill)
        return True
    scalar = pieces + int(not source.is_number(0)) if is_fill else 2 * pieces
    if pieces > 0 and _cycles(graph, type, [to] if is_fill else [to, source]) + _MARGIN > scalar:
        return False
    width = type.element.width
    vectors = graph.vectors
    value = (
        _splat(graph, type, source) if is_fill else vectors.emit(f"vle{width}.v", type, [source])
    )
    vectors.emit(f"vse{width}.v", type, [value, to])
    return True


def _splat(graph: Graph, type: Type, byte: Node) -> Node:
    if byte.op == Dag.CONSTANT and -16 <= byte.value < 16:
        return graph.vectors.emit("vmv.v.i", type, [byte.value])
    return graph.vectors.emit("vmv.v.x", type, [byte])


def _remaining(graph: Graph, left: Node, count: Node) -> Node:
    rest = graph.binary(Dag.SUB, left, count)
    rest.marks |= Mark.FEEDS_PHI
    return rest


def _is_not_zero(graph: Graph, word: Node) -> Node:
    return graph.compare(Dag.NE, word, graph.number(0))


def _copy_in_loop(graph: Graph, to: Node, source: Node, size: Node, is_fill: bool) -> None:
    vectors = graph.vectors
    type = vectors.shapes.filling(I8, _COPY_GROUP)
    pattern = _splat(graph, type, source) if is_fill else None
    left, *places = graph.begin_loop([size, to] if is_fill else [size, to, source])
    count = vectors.set_length(type, left)
    value = pattern or vectors.emit("vle8.v", type, [places[1]], length=count)
    rest = _remaining(graph, left, count)
    onward = [graph.binary(Dag.ADD, each, count) for each in places[1:]]
    vectors.emit("vse8.v", type, [value, places[0]], length=count)
    graph.end_loop(
        [rest, graph.binary(Dag.ADD, places[0], count), *onward], _is_not_zero(graph, rest)
    )


def _move_in_loop(graph: Graph, to: Node, source: Node, size: Node) -> None:
    """One loop for both directions. Going backwards, each trip starts where the rest ends."""
    vectors = graph.vectors
    type = vectors.shapes.filling(I8, _COPY_GROUP)
    is_backwards = graph.compare(Dag.ULT, graph.binary(Dag.SUB, to, source), size)
    ones = graph.binary(Dag.SUB, graph.number(0), is_backwards)
    left, done = graph.begin_loop([size, graph.number(0)])
    count = vectors.set_length(type, left)
    rest = _remaining(graph, left, count)
    change = graph.binary(Dag.AND, graph.binary(Dag.XOR, done, rest), ones)
    offset = graph.binary(Dag.XOR, done, change)
    value = vectors.emit("vle8.v", type, [graph.binary(Dag.ADD, source, offset)], length=count)
    onward = graph.binary(Dag.ADD, done, count)
    vectors.emit("vse8.v", type, [value, graph.binary(Dag.ADD, to, offset)], length=count)
    graph.end_loop([rest, onward], _is_not_zero(graph, rest))


def is_comparison(graph: Graph, call: Instruction) -> bool:
    """Is it a call of the library's `memcmp` or `bcmp` that may be done in line?"""
    callee = call.called_function
    if callee is None or callee.name not in ("memcmp", "bcmp") or call.opcode != Op.CALL:
        return False
    types = [each.type for each in call.arguments]
    if len(types) != 3 or types[2] is not graph.word or call.type is not I32:
        return False
    if graph.is_small or call.has_attribute("nobuiltin") or not _may_use_vectors(graph):
        return False
    is_of_pointers = types[0].is_pointer and types[1].is_pointer
    return is_of_pointers and is_builtin(callee.name, graph.function.source)


def _only_equality_matters(call: Instruction) -> bool:
    for user in call.users_view():
        if user.opcode != Op.ICMP or not is_equality_predicate(user.predicate):
            return call.callee.name == "bcmp"
        if not is_null(user.operands[1]):
            return call.callee.name == "bcmp"
    return True


def compare_with_vectors(graph: Graph, call: Instruction, a: Node, b: Node, size: Node) -> Node:
    """The result, as a word."""
    vectors = graph.vectors
    is_unordered = _only_equality_matters(call)
    type = _one_group(graph, size, 1)
    if type is not None:
        differing = _differences(graph, type, a, b, None)
        if is_unordered:
            return vectors.emit("vcpop.m", differing.type, [differing])
        first = vectors.emit("vfirst.m", differing.type, [differing])
        return _difference(
            graph, a, b, graph.with_number(Dag.SMAX, first, 0)
        )  # Or the first, equal.
    type = vectors.shapes.filling(I8, _COMPARE_GROUP)
    left, done = graph.begin_loop([size, graph.number(0)])
    count = vectors.set_length(type, left)
    here, there = graph.binary(Dag.ADD, a, done), graph.binary(Dag.ADD, b, done)
    differing = _differences(graph, type, here, there, count)
    first = vectors.emit("vfirst.m", differing.type, [differing], length=count)
    rest = _remaining(graph, left, count)
    all_equal = graph.with_number(Dag.ASHR, first, graph.width - 1)
    again = _is_not_zero(graph, graph.binary(Dag.AND, rest, all_equal))
    graph.end_loop([rest, graph.binary(Dag.ADD, done, count)], again)
    if is_unordered:
        return graph.with_number(Dag.ADD, first, 1)
    frequency = graph.block.frequency
    unequal, end = graph.side_block(frequency / 2), graph.side_block(frequency)
    result = graph.phi(end, graph.word)
    result.know(graph.width - 8, 0)
    graph.branch(graph.compare(Dag.SLT, first, graph.number(0)))
    graph.add_edge(end, frequency / 2, [graph.number(0)])
    graph.add_edge(unequal, frequency / 2, NO_NODES)
    graph.enter(unequal)
    graph.jump(end, [_difference(graph, here, there, first)])
    graph.enter(end)
    return result


def _differences(graph: Graph, type: Type, a: Node, b: Node, count: Node | None) -> Node:
    vectors = graph.vectors
    loaded: list[Node | int] = [vectors.emit("vle8.v", type, [n], length=count) for n in (a, b)]
    return vectors.emit("vmsne.vv", type, loaded, length=count)


def _difference(graph: Graph, a: Node, b: Node, index: Node) -> Node:
    one, other = [
        graph.resize(load(graph, I8, graph.binary(Dag.ADD, each, index), 1), graph.word)
        for each in (a, b)
    ]
    return graph.binary(Dag.SUB, one, other)
