"""Floats: in registers where the machine has the operation, else by the run-time library."""

from __future__ import annotations

from typing import Final

from imugi.codegen.isel.calls import call_library
from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.integers import extended
from imugi.codegen.isel.legalise.expansions import MODES, build
from imugi.codegen.isel.node import Node
from imugi.codegen.isel.patterns import variant_of
from imugi.ir.floats import fraction_width
from imugi.ir.types import BFLOAT, DOUBLE, FLOAT, I32, Type, int_type
from imugi.isa.operations import OPERATION_NAMES, Dag
from imugi.support.bits import mask

_MODES: Final = {"half": "hf", "bfloat": "bf", "float": "sf", "double": "df", "fp128": "tf"}
_FLOAT_PRECISION: Final = 24
_C_SUFFIXES: Final = {32: "f", 64: "", 128: "l"}
_C_NAMES: Final = {
    Dag.FREM: "fmod",
    Dag.SQRT: "sqrt",
    Dag.FMA: "fma",
    Dag.FMIN: "fmin",
    Dag.FMAX: "fmax",
}
_ON_BITS: Final = {Dag.FNEG: "a ^ MIN", Dag.FABS: "a & ~MIN", Dag.COPYSIGN: "a & ~MIN | b & MIN"}
# How the library's answer compares with zero when the comparison holds.
_ANSWERS: Final = {Dag.FEQ: "a == 0", Dag.FLT: "slt(a, 0)", Dag.FLE: "sle(a, 0)"}


def exponent_bias(type: Type) -> int:
    return mask(type.width - fraction_width(type) - 2)


def convert_float(graph: Graph, value: Node, type: Type) -> Node:
    if value.type is type:
        return value
    return graph.make(Dag.FPEXT if type.width > value.type.width else Dag.FPTRUNC, type, [value])


def call_maths(graph: Graph, name: str, result: Type, arguments: list[Node]) -> Node:
    """Calls the C library's version of `name` for the type of the first argument."""
    type = arguments[0].type
    if type.width != 16:
        return call_library(graph, name + _C_SUFFIXES[type.width], result, arguments)
    wider = [convert_float(graph, each, FLOAT) if each.type is type else each for each in arguments]
    if result is not type:
        return call_maths(graph, name, result, wider)
    return convert_float(graph, call_maths(graph, name, FLOAT, wider), type)


def _is_legal(graph: Graph, node: Node) -> bool:
    for each in node.operands:
        if not graph.is_legal_type(each.type):
            return False
    if not graph.is_legal_type(node.type):
        return False
    return graph.table.is_legal(node.op, variant_of(node.op, node.type, node.operands))


def legalise_float(graph: Graph, node: Node) -> Node:
    op = node.op
    operands = node.operands
    if op == Dag.SELECT and graph.machine.registers.has_floats_in_integers:
        if node.type.width <= graph.width:  # Zicond can then do it.
            first, second = [graph.bits_of(each) for each in operands[1:]]
            return graph.bitcast(graph.select(operands[0], first, second), node.type)
    if _is_legal(graph, node) or (op == Dag.SELECT and graph.is_legal_type(node.type)):
        return graph.place(node)
    if op == Dag.SELECT:
        return graph.bundle(
            node.type, [graph.select(operands[0], operands[1].parts[0], operands[2].parts[0])]
        )
    if op == Dag.FPEXT or op == Dag.FPTRUNC:
        return _change_precision(graph, node)
    if op == Dag.FPTOSI or op == Dag.FPTOUI:
        return _to_integer(graph, operands[0], node.type, op == Dag.FPTOSI)
    if op == Dag.SITOFP or op == Dag.UITOFP:
        return _from_integer(graph, operands[0], node.type, op == Dag.SITOFP)
    type = operands[0].type
    if op in _ON_BITS:
        bits = [graph.bits_of(each) for each in operands]
        return graph.bitcast(build(graph, _ON_BITS[op], bits), type)
    if type.width == 16:
        # Rounding twice is harmless, as the wider type has over twice the precision.
        wider = DOUBLE if op == Dag.FMA else FLOAT
        inputs = [convert_float(graph, each, wider) for each in operands]
        if op in _ANSWERS:
            return graph.make(op, node.type, inputs)
        if op == Dag.FMA and type is BFLOAT:
            return convert_float(graph, _exact_multiply_add(graph, inputs), type)
        return convert_float(graph, graph.make(op, wider, inputs), type)
    if op in _C_NAMES:
        return call_maths(graph, _C_NAMES[op], type, operands)
    name = f"__{OPERATION_NAMES[op][1:]}{_MODES[type.name]}"
    if op in _ANSWERS:
        return build(graph, _ANSWERS[op], [call_library(graph, name + "2", I32, operands)])
    return call_library(graph, name + "3", type, operands)


def _exact_multiply_add(graph: Graph, doubles: list[Node]) -> Node:
    """For bfloats. Their range is so wide that an addend could vanish, and yet break a tie.

    One below 2^-30 of the product is raised to that, which breaks the tie the same way.
    """
    product = graph.binary(Dag.FMUL, doubles[0], doubles[1])
    addend = _kept_near(graph, doubles[2], product)
    if _is_strict(graph):  # A product that vanished would hide an underflow.
        product = _kept_near(graph, product, addend)
    return graph.binary(Dag.FADD, product, addend)


def _kept_near(graph: Graph, small: Node, large: Node) -> Node:
    bits, own = graph.bits_of(large), graph.bits_of(small)
    least = graph.with_number(Dag.SUB, build(graph, "a & ~MIN", [bits]), 30 << 52)
    size = build(graph, "a & ~MIN", [own])
    raised = build(graph, "select(slt(0, b) & slt(b, c), c | a & MIN, a)", [own, size, least])
    return graph.bitcast(raised, DOUBLE)


def _is_strict(graph: Graph) -> bool:
    """May the program set the rounding mode, and watch for exceptions?"""
    return graph.function.source.has_attribute("strictfp") and graph.has_float(Dag.FADD, FLOAT)


def _change_precision(graph: Graph, node: Node) -> Node:
    value = node.operands[0]
    old = value.type
    new = node.type
    if old.width == 16 and new is not FLOAT:
        return convert_float(graph, convert_float(graph, value, FLOAT), new)
    if old is BFLOAT:
        bits = graph.resize(graph.bits_of(value), I32)
        made = graph.bitcast(graph.with_number(Dag.SHL, bits, 16), FLOAT)
        # A signalling NaN must become quiet, and raise "invalid".
        return graph.binary(Dag.FMIN, made, made) if _is_strict(graph) else made
    if new is BFLOAT and _is_strict(graph):
        from imugi.codegen.isel.legalise.bfloats import narrow_strictly

        return narrow_strictly(graph, value)
    verb = "extend" if node.op == Dag.FPEXT else "trunc"
    return call_library(graph, f"__{verb}{_MODES[old.name]}{_MODES[new.name]}2", new, [value])


def _library_integer(width: int) -> Type:
    return int_type(max(1 << (width - 1).bit_length(), 32))


def _to_integer(graph: Graph, value: Node, type: Type, signed: bool) -> Node:
    is_direct = type.width <= graph.width and graph.has_float(Dag.FPTOSI, value.type)
    if value.type.width == 16 and not is_direct:
        value = convert_float(graph, value, FLOAT)
    if type.width > 2 * graph.width:
        return _decode(graph, value, type)
    signed = signed or type.width < 32
    if type.width <= graph.width:
        op = Dag.FPTOSI if signed else Dag.FPTOUI
        node = graph.node(op + 2 if type.width <= 32 < graph.width else op, graph.word, [value])
        if _is_legal(graph, node):
            return graph.resize(graph.place(node), type)
    whole = _library_integer(type.width)
    name = f"__fix{'' if signed else 'uns'}{_MODES[value.type.name]}{MODES[whole.width]}"
    return graph.resize(call_library(graph, name, whole, [value]), type)


def _decode(graph: Graph, value: Node, type: Type) -> Node:
    """To an integer too wide for the library: shifts the significand by the exponent."""
    fraction = fraction_width(value.type)
    bits = graph.bits_of(value)
    wide = int_type(max(type.width, bits.type.width))
    biased = graph.resize(
        graph.with_number(Dag.LSHR, build(graph, "a & ~MIN", [bits]), fraction), wide
    )
    shift = graph.with_number(Dag.SUB, biased, exponent_bias(value.type) + fraction)
    low = graph.with_number(Dag.AND, graph.resize(bits, wide), mask(fraction))
    significand = graph.with_number(Dag.OR, low, 1 << fraction)
    size = build(graph, "select(slt(b, 0), a >> umin(-b, W - 1), a << b)", [significand, shift])
    sign = graph.resize(build(graph, "ashr(a, W - 1)", [bits]), wide, True)
    return graph.resize(build(graph, "(a ^ b) - b", [size, sign]), type)


def _from_integer(graph: Graph, value: Node, type: Type, signed: bool) -> Node:
    op = Dag.SITOFP if signed else Dag.UITOFP
    width = value.type.width
    is_direct = width <= graph.width and graph.has_float(op, type)
    if type.width == 16 and not is_direct:
        # A half overflows before a float has to round; a bfloat does not.
        if type is BFLOAT and width > _FLOAT_PRECISION:
            value = _rounded_to_odd(graph, value, signed)
        return convert_float(graph, graph.make(op, FLOAT, [value]), type)
    if width > 2 * graph.width:
        return _encode(graph, value, type, signed)
    if width <= graph.width and graph.is_legal_type(type):
        node = graph.node(op, type, [extended(graph, value, signed)])
        if _is_legal(graph, node):
            return graph.place(node)
    whole = _library_integer(width)
    name = f"__float{'' if signed else 'un'}{MODES[whole.width]}{_MODES[type.name]}"
    return call_library(graph, name, type, [graph.resize(value, whole, signed)])


def _rounded_to_odd(graph: Graph, value: Node, signed: bool) -> Node:
    """An integer that a float holds exactly, and that rounds to a narrower type as this does."""
    size = graph.unary(Dag.ABS, value) if signed else value
    dropped = build(graph, f"-1 >> umin(ctlz(a), W - 1) >> {_FLOAT_PRECISION}", [size])
    return build(graph, "(a | (a & b) + b) & ~b", [value, dropped])


def _encode(graph: Graph, value: Node, type: Type, signed: bool) -> Node:
    """From an integer too wide for the library: normalises it, and rounds to nearest even."""
    fraction = fraction_width(type)
    bias = exponent_bias(type)
    wide = int_type(max(value.type.width, type.width) + 1)
    whole = graph.resize(value, wide, signed)
    size = graph.unary(Dag.ABS, whole) if signed else whole
    leading = graph.unary(Dag.CTLZ, size)
    top = graph.binary(Dag.SHL, size, leading)
    kept = graph.with_number(Dag.LSHR, top, wide.width - fraction - 1)
    dropped = graph.with_number(Dag.SHL, top, fraction + 1)
    rounded = build(graph, "a + ult(MIN, b | a & 1)", [kept, dropped])
    # The significand's leading one, and a carry out of it, add to the exponent.
    exponent = graph.binary(Dag.SUB, graph.constant(wide, wide.width - 2 + bias), leading)
    clamped = graph.with_number(Dag.UMIN, exponent, 2 * bias + 1)
    bits = graph.binary(Dag.ADD, graph.with_number(Dag.SHL, clamped, fraction), rounded)
    bits = graph.with_number(Dag.UMIN, bits, (2 * bias + 1) << fraction)
    bits = graph.resize(build(graph, "select(a == 0, a, b)", [size, bits]), int_type(type.width))
    sign = graph.resize(build(graph, "ashr(a, W - 1)", [whole]), bits.type)
    return graph.bitcast(build(graph, "a | b & MIN", [bits, sign]), type)
