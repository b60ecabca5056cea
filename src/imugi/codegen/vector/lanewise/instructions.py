"""Turns each lane-wise IR instruction into a term.

`add`, `llvm.vp.add` and, for floats, `llvm.experimental.constrained.fadd` are one operation here.
The second has a length. The third is neither combined with others nor dropped.
"""

from __future__ import annotations

from typing import Final

from imugi.codegen.isel.lower.asm_template import emit_template
from imugi.codegen.isel.lower.predicated import named_predicate
from imugi.codegen.isel.node import Node
from imugi.codegen.vector.lanewise import floats
from imugi.codegen.vector.lanewise.choose import merge
from imugi.codegen.vector.lanewise.emit import TermEmitter, emitter_for
from imugi.codegen.vector.lanewise.expansions import (
    extend_in_place,
    integer_operation,
    multiply_fixed,
)
from imugi.codegen.vector.lanewise.simplify import binary, resize, select, with_number
from imugi.codegen.vector.lanewise.terms import LaneTerm, NoVectorCodeError
from imugi.codegen.vector.lower.context import VectorLowerer, splat_of
from imugi.codegen.vector.moves.subvectors import lane_count
from imugi.codegen.vector.scalable import size_of
from imugi.ir.constants import ConstantInt
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import PREDICATE_NAMES, Pred
from imugi.ir.types import I1, I8, I16, I32, Kind, Type
from imugi.ir.value import Value
from imugi.isa.operations import Dag
from imugi.isa.standard.v.model import VectorWalk
from imugi.mir.code import JOIN
from imugi.mir.vectors import VLMAX

_STRICT: Final = "experimental.constrained."
_INTEGER: Final = (
    "add sub mul and or xor shl lshr ashr udiv sdiv urem srem smin smax umin umax abs ctpop ctlz "
    "cttz bswap bitreverse fshl fshr sadd.sat uadd.sat ssub.sat usub.sat sshl.sat ushl.sat clmul"
).split()
_FLOAT: Final = {
    **{name: name for name in "fadd fsub fmul fdiv fneg fabs copysign sqrt fma fmuladd".split()},
    **{name: name for name in ["minimum", "maximum", *floats.ROUNDINGS]},
    **{"minnum": "fmin", "maxnum": "fmax", "minimumnum": "fmin", "maximumnum": "fmax"},
}
_TO_INTEGER: Final = {"lrint": "", "llrint": "", "lround": "rmm", "llround": "rmm"}
_CASTS: Final = "trunc zext sext ptrtoint ptrtoaddr inttoptr addrspacecast".split()
_IDENTITIES: Final = "arithmetic.fence ssa.copy expect annotation".split()
_OTHERS: Final = (
    "icmp fcmp fcmps scmp ucmp select merge getelementptr ptrmask stepvector get.active.lane.mask "
    "fpext fptrunc sitofp uitofp fptosi fptoui fptosi.sat fptoui.sat is.fpclass canonicalize "
    "powi smul.fix* umul.fix* sadd.with.overflow uadd.with.overflow ssub.with.overflow "
    "usub.with.overflow smul.with.overflow umul.with.overflow vp.* experimental.constrained.*"
).split()
LANEWISE: Final = " ".join([*_INTEGER, *_FLOAT, *_TO_INTEGER, *_CASTS, *_IDENTITIES, *_OTHERS])


def lower_lanewise(v: VectorLowerer, instruction: Instruction, name: str) -> Node | None:
    graph = v.graph
    first = instruction.operands[0]
    if name == "select" and first.type is I1:
        a, b = [v.value(each) for each in instruction.operands[1:]]
        return graph.select(v.lowerer.condition(first), a, b)
    type = instruction.type.fields[0] if instruction.type.is_aggregate else instruction.type
    if v.form(type) is None and not _is_only_looked_through(instruction):
        return None
    e = emitter_for(v, type, v.length(instruction))
    e.terms.is_strict = name.startswith(_STRICT)
    name = name.removeprefix(_STRICT).removeprefix("vp.")
    try:
        if name.endswith(".with.overflow"):
            return _with_overflow(e, instruction, name)
        return e.define(instruction, _term(e, instruction, name))
    except NoVectorCodeError:
        return None


def _is_only_looked_through(instruction: Instruction) -> bool:
    """No register holds i128, but such a term does no harm if its users narrow it away."""
    type = instruction.type
    if not (type.scalable and type.element.is_int and type.element.width <= 128):
        return False
    for user in [instruction, *instruction.users_view()]:
        own = user.intrinsic if user.is_call else user.opcode_name
        own = own.removeprefix("vp.")
        if own not in _INTEGER and own not in ("trunc", "zext", "sext", "icmp"):
            return False
    return True


def lower_freeze(v: VectorLowerer, instruction: Instruction, name: str) -> Node | None:
    """Registers hold some one value, if anything has written them."""
    value = v.value(instruction.operands[0])
    if v.form(instruction.type) is None:
        return value
    return v.join(instruction.type, [_frozen(v, each) for each in v.parts(value)])


def _frozen(v: VectorLowerer, piece: Node) -> Node:
    """Lanes that nothing wrote could differ each time that a value is made again, or split."""
    vectors = v.vectors
    if vectors.is_undefined(piece):
        return vectors.zero(piece.type)
    source = piece
    while source.instruction is not None and source.instruction.is_copy and source.operands:
        source = source.operands[0]
    made, shape = source.instruction, vectors.shape(piece.type)
    has_gaps = made is not None and made.declaration is JOIN
    if made is not None and made.vector is not None and made.declaration.is_pure:
        state = made.vector
        is_short = state.opcode.walk is VectorWalk.FROM_SCALAR or source.type is not piece.type
        is_short = is_short or state.length != (shape.lanes or VLMAX)
        has_gaps = is_short and not any([each.type.is_vector for each in source.operands])
    if not has_gaps:
        return piece
    return vectors.emit("vmor.mm" if shape.is_mask else "vor.vv", piece.type, [piece, piece])


def _bits(e: TermEmitter, type: Type) -> int:
    return e.v.vectors.shapes.element_width(type)


def _term(e: TermEmitter, instruction: Instruction, name: str) -> LaneTerm:
    t = e.terms
    type = e.element(instruction.type)
    if name == "getelementptr":
        return _address(e, instruction)
    if name == "stepvector":
        return t.new("index", type, [])
    if name == "get.active.lane.mask":
        return _lanes_below(e, instruction)
    given = [each for each in instruction.operands if each.type.is_vector]
    if not instruction.operands[0].type.is_vector:
        raise NoVectorCodeError
    has_mask = e.length is not None and name != "select" and name != "merge"
    operands = [e.term(each) for each in (given[:-1] if has_mask else given)]
    a = operands[0]
    bits = _bits(e, instruction.operands[0].type)
    flags = instruction.flags
    if name == "trunc" and a.type.is_float:
        name = "roundtozero"
    if name in _INTEGER:
        return integer_operation(t, name.replace(".", "_"), operands, bits)
    if name in floats.ROUNDINGS and t.is_strict:
        return _round_strictly(e, name, a)
    if name in _FLOAT:
        return floats.float_operation(t, _FLOAT[name], operands, 0 if t.is_strict else flags)
    if name == "select":
        return select(t, a, operands[1], operands[2])
    if name == "merge":
        return _merge_to_length(e, a, operands[1], operands[2])
    if name in ("icmp", "fcmp", "fcmps"):
        predicate = named_predicate(instruction) if instruction.is_call else instruction.predicate
        if name == "icmp":
            return integer_operation(t, PREDICATE_NAMES[predicate], operands, bits)
        return floats.compare(t, predicate, a, operands[1], flags, name if t.is_strict else "")
    if name == "scmp" or name == "ucmp":
        less, more = [integer_operation(t, name[0] + op, operands, bits) for op in ("lt", "gt")]
        return select(t, less, t.constant(type, -1), t.extend(more, type, False))
    if name == "ptrmask":
        return binary(t, "and", a, resize(t, operands[1], type, False))
    if name == "is.fpclass":
        return floats.is_in_classes(t, a, e.v.value(instruction.operands[1]).value)
    if name == "canonicalize":
        return floats.float_operation(t, "fmin", [a, a], 0)
    if name[1:].startswith("mul.fix") and bits == type.width:
        scale = e.v.value(instruction.operands[2]).value
        return multiply_fixed(t, a, operands[1], scale, name[0] == "s", name.endswith("sat"))
    exponent = instruction.operands[1] if name == "powi" and not t.is_strict else None
    if isinstance(exponent, ConstantInt):
        return floats.power(t, a, exponent.signed)
    if name in _IDENTITIES:
        return _opaque(e, a)
    return _cast(e, name, a, bits, type, _bits(e, instruction.type))


def _cast(e: TermEmitter, name: str, a: LaneTerm, old: int, type: Type, new: int) -> LaneTerm:
    t = e.terms
    if name in _CASTS:
        signed = name == "sext"
        return resize(t, extend_in_place(t, a, old, signed) if new > old else a, type, signed)
    if name == "fpext" or name == "fptrunc":
        return floats.convert(t, a, type)
    if name == "sitofp" or name == "uitofp":
        signed = name == "sitofp"
        return floats.from_integer(t, extend_in_place(t, a, old, signed), type, signed)
    if name == "fptosi" or name == "fptoui":
        return floats.to_integer(t, a, type, name == "fptosi")
    if name == "fptosi.sat" or name == "fptoui.sat":
        return floats.to_integer_saturated(t, a, type, new, name == "fptosi.sat")
    if name in _TO_INTEGER:
        return floats.to_integer(t, a, type, True, _TO_INTEGER[name])
    raise NoVectorCodeError


def _opaque(e: TermEmitter, a: LaneTerm) -> LaneTerm:
    """It is emitted now, and no user looks into it."""
    made = e.terms.new("value", a.type, [])
    made.nodes = e.nodes(a)
    return made


def _with_overflow(e: TermEmitter, call: Instruction, name: str) -> Node:
    operands = [e.term(each) for each in call.operands[:2]]
    bits = _bits(e, call.operands[0].type)
    terms = [integer_operation(e.terms, op, operands, bits) for op in (name[1:4], name[:4] + "o")]
    return e.v.graph.bundle(call.type, [e.value(*each) for each in zip(call.type.fields, terms)])


def _merge_to_length(e: TermEmitter, condition: LaneTerm, a: LaneTerm, b: LaneTerm) -> LaneTerm:
    """Unlike those of any other operation, its lanes beyond the length are defined: by `b`."""
    t = e.terms
    length = e.length
    assert length is not None
    if b.type is I1:  # The tail of a mask is never kept.
        e.length = None
        return select(t, binary(t, "and", condition, first_lanes(e, length)), a, b)
    if a.op == "select" and t.is_private(a) and a.operands[2] is b:
        condition, a = binary(t, "and", condition, a.operands[0]), a.operands[1]
    e.length = None
    e.nodes(b)
    e.length = length
    made = t.new("vmv.v.v", b.type, [a]) if condition.is_number(-1) else merge(t, condition, a, b)
    made.passthru = b
    return made


def first_lanes(e: TermEmitter, count: Node) -> LaneTerm:
    """The mask of the lanes below `count`, a word that is no more than there are."""
    t = e.terms
    most = e.lanes.count * (t.limits.greatest // 64 if e.lanes.scalable else 1)
    type = I8 if most < 1 << 8 else I16 if most < 1 << 16 else I32
    return binary(t, "ult", t.new("index", type, []), t.splat(t.graph.resize(count, type)))


def _lanes_below(e: TermEmitter, call: Instruction) -> LaneTerm:
    graph = e.v.graph
    start, end = [e.v.value(each) for each in call.arguments]
    left = graph.binary(Dag.SUB, graph.binary(Dag.UMAX, end, start), start)
    return first_lanes(e, at_most(e.v, left, lane_count(graph, e.lanes, e.lanes.count)))


def at_most(v: VectorLowerer, count: Node, limit: Node) -> Node:
    """The lesser of an unsigned integer of any width and a word, as a word."""
    graph = v.graph
    type = count.type if count.type.width > graph.width else graph.word
    least = graph.binary(Dag.UMIN, graph.resize(count, type), graph.resize(limit, type))
    return graph.resize(least, graph.word)


def _round_strictly(e: TermEmitter, name: str, a: LaneTerm) -> LaneTerm:
    """A signalling NaN is invalid, and only `rint` may be inexact. The conversions raise more."""
    t = e.terms
    quiet = _opaque(e, floats.float_operation(t, "fmin", [a, a], 0))
    raised = emit_template(t.graph, "frflags $0", 1, [])
    made = _opaque(e, floats.float_operation(t, name, [quiet], 0))
    emit_template(t.graph, "fsflags $0", 0, raised)
    if name == "rint":  # A sum that is inexact where the rounding was.
        moved = floats.compare(t, Pred.ONE, made, quiet, 0, "fcmp")
        tiny = select(t, moved, t.constant(a.type, 1), t.constant(a.type, 0))
        e.nodes(floats.float_operation(t, "fadd", [tiny, t.real(a.type, 1)], 0))
    return made


def _address(e: TermEmitter, instruction: Instruction) -> LaneTerm:
    t = e.terms
    graph = t.graph
    operands = instruction.operands
    address = _word(e, operands[0])
    type = instruction.subtype
    offset = 0
    for position in range(1, len(operands)):
        number = splat_of(operands[position]) or operands[position]
        if position > 1 and type.kind == Kind.STRUCT:
            assert isinstance(number, ConstantInt)
            offset += graph.layout.offset_of(type, number.signed)
            type = type.fields[number.signed]
            continue
        if position > 1:
            type = type.element
        scale = t.splat(size_of(graph, type))
        address = binary(t, "add", address, binary(t, "mul", _word(e, operands[position]), scale))
    return with_number(t, "add", address, offset)


def _word(e: TermEmitter, value: Value) -> LaneTerm:
    t = e.terms
    if not value.type.is_vector:
        return t.splat(e.v.lowerer.word(value, True))
    whole = extend_in_place(t, e.term(value), _bits(e, value.type), True)
    return resize(t, whole, t.graph.word, True)
