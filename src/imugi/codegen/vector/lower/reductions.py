"""From a vector to a scalar: reductions, and the counts of a mask's lanes."""

from __future__ import annotations

from typing import Final

from imugi.codegen.isel.legalise.floats import convert_float
from imugi.codegen.isel.lower.pure_intrinsics import combine_lanes
from imugi.codegen.isel.node import Node
from imugi.codegen.vector.lanewise import floats
from imugi.codegen.vector.lanewise.emit import TermEmitter, emitter_for
from imugi.codegen.vector.lanewise.expansions import extend_in_place, integer_operation
from imugi.codegen.vector.lanewise.instructions import at_most, first_lanes
from imugi.codegen.vector.lanewise.simplify import binary, invert, select
from imugi.codegen.vector.lanewise.terms import LaneTerm, NoVectorCodeError
from imugi.codegen.vector.lower.context import VectorForm, VectorLowerer
from imugi.codegen.vector.moves.lanes import extract_lane, first_lane, with_first_lane
from imugi.codegen.vector.moves.subvectors import extract, lane_count, widen_mask
from imugi.ir.floats import nan
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Pred
from imugi.ir.types import FLOAT, I1, I8, Type, int_type, vector_type
from imugi.isa.operations import Dag
from imugi.support.errors import InputError

_MNEMONICS: Final = {
    **{"add": "vredsum.vs", "and": "vredand.vs", "or": "vredor.vs", "xor": "vredxor.vs"},
    **{"smin": "vredmin.vs", "smax": "vredmax.vs", "umin": "vredminu.vs", "umax": "vredmaxu.vs"},
    **{"fmin": "vfredmin.vs", "fmax": "vfredmax.vs", "fadd": "vfredosum.vs"},
    **{"fminimum": "vfredmin.vs", "fmaximum": "vfredmax.vs"},
}


def lower_reduction(v: VectorLowerer, call: Instruction, name: str) -> Node | None:
    op = name.rpartition(".")[2]
    arguments = call.arguments
    has_start = len(arguments) > 1
    vector = arguments[int(has_start)]
    if v.form(vector.type) is None:
        return None
    e = emitter_for(v, vector.type, v.length(call))
    start = v.value(arguments[0]) if has_start else None
    try:
        active = e.terms.constant(I1, 1) if e.length is None else e.term(arguments[2])
        a = e.term(vector)
        if a.type is I1 or (op == "add" and a.op[1:] == "ext" and not a.is_extension):
            made = _reduce_mask(e, op, a, active, call.type)
        elif op == "mul" or (op == "fmul" and call.flags & Flag.REASSOC):
            made = _product(e, op, a, active)
            made = v.graph.resize(made, call.type)
        elif a.type.is_float:
            return _reduce_floats(e, op, a, active, start, call.flags)
        else:
            return _reduce_integers(e, op, a, active, start, call.type)
    except NoVectorCodeError:
        return None if start is None or not vector.type.scalable else _in_order(v, call, op, start)
    return made if start is None else combine_lanes(v.graph, op, start, made)


def _in_order(v: VectorLowerer, call: Instruction, op: str, start: Node) -> Node:
    """A loop over the lanes, for a reduction of floats that no instruction does."""
    graph = v.graph
    vector = v.value(call.operands[1])
    length = v.length(call)
    mask = None if length is None else widen_mask(graph, v.value(call.operands[2]))
    length = length or lane_count(graph, vector.type, vector.type.count)
    total, index = graph.begin_loop([start, graph.number(0)])
    is_on = graph.compare(Dag.ULT, index, length)
    if mask is not None:
        bit = graph.resize(extract_lane(graph, mask, index, I8), graph.word)
        is_on = graph.binary(Dag.AND, is_on, bit)
    lane = extract_lane(graph, vector, index, call.type)
    total = graph.select(is_on, combine_lanes(graph, op, total, lane), total)
    index = graph.with_number(Dag.ADD, index, 1)
    graph.end_loop([total, index], graph.compare(Dag.ULT, index, length))
    return total


def _masks(e: TermEmitter, active: LaneTerm, form: VectorForm) -> list[Node | None]:
    if active.is_number(-1):
        return [None] * form.count
    return [each for each in e.cut(active, form)]


def _scan(e: TermEmitter, mnemonic: str, a: LaneTerm, active: LaneTerm) -> list[Node]:
    """What the instruction says of each piece of a mask."""
    v = e.v
    form = e.form(I1)
    masks = _masks(e, active, form)
    return [
        v.vectors.emit(
            mnemonic, form.part, [each], length=v.part_length(form, i, e.length), mask=masks[i]
        )
        for i, each in enumerate(e.nodes(a))
    ]


def _count(e: TermEmitter, a: LaneTerm, active: LaneTerm) -> Node:
    counts = _scan(e, "vcpop.m", a, active)
    total = counts[0]
    for each in counts[1:]:
        total = e.v.graph.binary(Dag.ADD, total, each)
    return total


def _reduce_mask(e: TermEmitter, op: str, a: LaneTerm, active: LaneTerm, type: Type) -> Node:
    graph = e.v.graph
    zero = graph.number(0)
    if a.type is not I1:
        count = graph.resize(_count(e, a.operands[0], active), type)
        return count if a.op == "zext" else graph.binary(Dag.SUB, graph.constant(type, 0), count)
    if op == "add" or op == "xor":
        made = _count(e, a, active)
    elif op in ("or", "smin", "umax"):
        made = graph.compare(Dag.NE, _count(e, a, active), zero)
    else:
        made = graph.compare(Dag.EQ, _count(e, invert(e.terms, a), active), zero)
    return graph.resize(made, I1)


def _fold(
    e: TermEmitter, mnemonic: str, a: LaneTerm, active: LaneTerm, type: Type, start: Node | None
) -> Node:
    """Folds each piece into the total of those before. With no `start`, the first lane starts."""
    v = e.v
    vectors = v.vectors
    form = e.form(a.type)
    pieces = e.nodes(a)
    one = vectors.shapes.filling(type)
    total = pieces[0] if start is None else with_first_lane(v.graph, one, start)
    masks = _masks(e, active, form)
    for index, piece in enumerate(pieces):
        total = vectors.emit(
            mnemonic,
            form.part,
            [piece, total],
            length=v.part_length(form, index, e.length),
            mask=masks[index],
            passthru=None if e.length is None else total,  # With no lanes, nothing is written.
        )
    return first_lane(v.graph, vectors.resized(total, one), type)


def _reduce_integers(
    e: TermEmitter, op: str, a: LaneTerm, active: LaneTerm, start: Node | None, result: Type
) -> Node:
    t = e.terms
    graph = t.graph
    type = a.type
    signed = op[0] == "s"
    if op[1:] in ("min", "max"):
        a = extend_in_place(t, a, result.width, signed)
    if start is not None:
        start = graph.resize(start, type, signed)
    elif op == "add" or op == "xor":
        start = graph.constant(type, 0)
    mnemonic = _MNEMONICS[op]
    narrow = t.half(a, a.op == "sext") if op == "add" and a.is_extension else None
    if narrow is not None:
        mnemonic, a = "vwredsum.vs" if a.op == "sext" else "vwredsumu.vs", narrow
    return graph.resize(_fold(e, mnemonic, a, active, type, start), result)


def _reduce_floats(
    e: TermEmitter, op: str, a: LaneTerm, active: LaneTerm, start: Node | None, flags: int
) -> Node:
    t = e.terms
    graph = t.graph
    result = a.type
    is_ordered = op == "fadd" and not flags & Flag.REASSOC
    if result.width == 16 and not t.has_arithmetic(result) and not is_ordered:
        a = floats.convert(t, a, FLOAT)
        start = None if start is None else convert_float(graph, start, FLOAT)
    type = a.type
    if op == "fmul" or not t.has_arithmetic(type):
        raise NoVectorCodeError
    mnemonic = "vfredusum.vs" if op == "fadd" and not is_ordered else _MNEMONICS[op]
    narrow = t.float_half(a) if op == "fadd" and a.op == "fpext" else None
    if narrow is not None:
        mnemonic, a = "vfw" + mnemonic[2:], narrow
    made = _fold(e, mnemonic, a, active, type, start)
    if op.endswith("imum") and not flags & Flag.NNAN:  # The instruction passes over a NaN.
        count = _count(e, floats.compare(t, Pred.UNO, a, a, 0), active)
        is_number = graph.compare(Dag.EQ, count, graph.number(0))
        if start is not None:
            is_number = graph.binary(Dag.AND, is_number, graph.compare(Dag.FEQ, start, start))
        other = graph.bitcast(graph.constant(int_type(type.width), nan(type)), type)
        made = graph.select(is_number, made, other)
    return convert_float(graph, made, result)


def _product(e: TermEmitter, op: str, a: LaneTerm, active: LaneTerm) -> Node:
    """No instruction does it. Multiplies the upper half of the lanes into the lower, and again."""
    v = e.v
    t = e.terms
    graph = v.graph
    if a.type.is_float and not t.has_arithmetic(a.type):
        raise NoVectorCodeError
    length, e.length = e.length, None
    if length is not None:
        active = binary(t, "and", active, first_lanes(e, length))
        a = select(t, active, a, t.real(a.type, 1) if a.type.is_float else t.constant(a.type, 1))
    form = e.form(a.type)
    total: Node | None = None
    for index, piece in enumerate(e.nodes(a)):
        count = v.part_length(form, index, None) or lane_count(graph, form.part, form.part.count)
        if count.op == Dag.CONSTANT:
            while count.value > 1:
                piece, count = _halve(v, op, piece, count)
        else:
            piece, count = graph.begin_loop([piece, count])
            piece, count = _halve(v, op, piece, count)
            graph.end_loop([piece, count], graph.compare(Dag.ULT, graph.number(1), count))
        own = first_lane(graph, piece, a.type)
        total = own if total is None else combine_lanes(graph, op, total, own)
    assert total is not None
    return total


def _halve(v: VectorLowerer, op: str, a: Node, count: Node) -> tuple[Node, Node]:
    half = v.graph.with_number(Dag.LSHR, count, 1)
    rest = v.graph.binary(Dag.SUB, count, half)
    upper = v.vectors.emit("vslidedown.vx", a.type, [a, rest], length=half)
    made = v.vectors.emit(f"v{op}.vv", a.type, [a, upper], length=half, passthru=a, result=a.type)
    return made, rest


def lower_partial_reduction(v: VectorLowerer, call: Instruction, name: str) -> Node | None:
    """Adds a long vector to a short one, a stretch at a time."""
    type = call.type
    total, long = call.arguments
    if v.form(type) is None or v.form(long.type) is None or long.type.element is not type.element:
        return None
    if long.type.scalable != type.scalable:  # The stretches cannot be counted.
        return None
    e = emitter_for(v, type, None)
    t = e.terms
    try:
        made = e.term(total)
        for start in range(0, long.type.count, type.count):
            stretch = t.new("value", made.type, [])
            stretch.nodes = v.parts(extract(v.graph, v.value(long), start, type))
            if made.type.is_float:
                made = floats.float_operation(t, "fadd", [made, stretch], 0)
            else:
                made = integer_operation(t, "add", [made, stretch], made.type.width)
            e.nodes(made)
        return e.value(type, made)
    except NoVectorCodeError:
        return None


def lower_leading_zero_lanes(v: VectorLowerer, call: Instruction, name: str) -> Node | None:
    """`cttz.elts`: the number of the first lane that is not zero, or else the length."""
    graph = v.graph
    vector = call.operands[0]
    if v.form(vector.type) is None:
        return None
    e = emitter_for(v, vector.type, v.length(call))
    t = e.terms
    a = e.term(vector)
    if not a.type.is_int:
        return None
    is_set = integer_operation(
        t, "ne", [a, t.constant(a.type, 0)], v.vectors.shapes.element_width(vector.type)
    )
    firsts = _scan(
        e, "vfirst.m", is_set, t.constant(I1, 1) if e.length is None else e.term(call.operands[2])
    )
    if len(firsts) == 1 and not v.value(call.operands[1]).is_number(0):  # One must be set.
        return graph.resize(firsts[0], call.type)
    made = e.length or lane_count(graph, vector.type, vector.type.count)
    for index in range(len(firsts) - 1, -1, -1):  # -1 stands for none, and is the greatest.
        place = firsts[index]
        if index:
            start = lane_count(graph, vector.type, index * e.form(I1).part.count)
            is_none = graph.compare(Dag.SLT, place, graph.number(0))
            place = graph.select(is_none, place, graph.binary(Dag.ADD, place, start))
        made = graph.binary(Dag.UMIN, made, place)
    return graph.resize(made, call.type)


def lower_vector_length(v: VectorLowerer, call: Instruction, name: str) -> Node | None:
    """How many of the lanes that are left the next trip of a loop does."""
    graph = v.graph
    left, factor, scalable = [v.value(each) for each in call.arguments]
    if factor.value <= 0:
        raise InputError(f"@{call.callee.name} needs a positive number of lanes")
    type = vector_type(I8, factor.value, not scalable.is_number(0))
    if not type.scalable or v.vectors.shapes.of(type) is None:
        return graph.resize(at_most(v, left, lane_count(graph, type, type.count)), call.type)
    if left.type.width > graph.width:
        left = at_most(v, left, graph.number(-1))
    return graph.resize(v.vectors.set_length(type, graph.resize(left, graph.word)), call.type)
