"""Intrinsics that only compute a value, a scalar at a time."""

from __future__ import annotations

from typing import Final

from imugi.codegen.isel.calls import call_library, temporary
from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.legalise import zfa
from imugi.codegen.isel.legalise.expansions import MODES, build
from imugi.codegen.isel.legalise.floats import call_maths, convert_float, exponent_bias
from imugi.codegen.isel.lower.arithmetic import compare_floats
from imugi.codegen.isel.memory import load
from imugi.codegen.isel.node import Node
from imugi.ir.floats import fraction_width
from imugi.ir.opcodes import Pred
from imugi.ir.types import DOUBLE, FLOAT, HALF, I1, I16, I32, I64, Type, int_type
from imugi.isa.operations import Dag, operation_of
from imugi.support.bits import mask

_SAME_NAME: Final = (
    "smin smax umin umax ctpop bswap bitreverse fshl fshr sadd.sat uadd.sat ssub.sat usub.sat "
    "sshl.sat ushl.sat fabs copysign sqrt fma"
)
OPERATIONS: Final = {
    **{name: operation_of(name) for name in _SAME_NAME.split()},
    **{"minnum": Dag.FMIN, "maxnum": Dag.FMAX, "minimumnum": Dag.FMIN, "maximumnum": Dag.FMAX},
}
_WITH_A_FLAG: Final = {"abs": Dag.ABS, "ctlz": Dag.CTLZ, "cttz": Dag.CTTZ}
_MATHS: Final = (
    "sin cos tan asin acos atan atan2 sinh cosh tanh pow exp exp2 exp10 log log2 log10 "
    "floor ceil trunc rint nearbyint round roundeven"
).split()
_IDENTITIES: Final = (
    "expect expect.with.probability ssa.copy annotation ptr.annotation launder.invariant.group "
    "strip.invariant.group threadlocal.address arithmetic.fence callbr.landingpad"
).split()
_FORMULAS: Final = {"scmp": "slt(b, a) - slt(a, b)", "ucmp": "ult(b, a) - ult(a, b)"}
_REDUCTIONS: Final = {
    **{"fmin": "minnum", "fmax": "maxnum"},
    **{"fminimum": "minimum", "fmaximum": "maximum"},
}


def combine_lanes(graph: Graph, reduction: str, a: Node, b: Node) -> Node:
    """One step of the reduction of that name."""
    if reduction not in _REDUCTIONS:
        return graph.binary(operation_of(reduction), a, b)
    made = scalar_intrinsic(graph, _REDUCTIONS[reduction], a.type, [a, b])
    assert made is not None
    return made


def scalar_intrinsic(graph: Graph, name: str, type: Type, arguments: list[Node]) -> Node | None:
    """None if it is not one of these. `type` may be a struct of two scalars."""
    if not arguments:
        return None
    a = arguments[0]
    if name == "minimumnum" or name == "maximumnum":
        if not graph.has_float(Dag.FMIN, type):
            return _extreme_number(graph, name == "maximumnum", a, arguments[1])
    op = OPERATIONS.get(name)
    if op is not None:
        return graph.make(op, type, arguments)
    if name in _WITH_A_FLAG:
        return graph.unary(_WITH_A_FLAG[name], a)
    if name in _IDENTITIES:
        return a
    if name.endswith(".with.overflow"):
        value = graph.binary(operation_of(name[1:4]), a, arguments[1])
        overflows = graph.make(operation_of(name[:4] + "o"), graph.word, arguments)
        return graph.bundle(type, [value, graph.resize(overflows, I1)])
    if name in _FORMULAS:
        return graph.resize(build(graph, _FORMULAS[name], arguments), type, True)
    if name == "clmul":
        from imugi.codegen.isel.lower.carryless import multiply_carryless

        return multiply_carryless(graph, a, arguments[1])
    if name == "ptrmask":
        return graph.binary(Dag.AND, a, graph.resize(arguments[1], graph.word))
    if name[1:] in ("mul.fix", "mul.fix.sat"):
        return _multiply_fixed(graph, name[0] == "s", name.endswith("sat"), arguments)
    if name[1:] in ("div.fix", "div.fix.sat"):
        return _divide_fixed(graph, name[0] == "s", name.endswith("sat"), arguments)
    if name == "convert.from.fp16":
        return convert_float(graph, graph.bitcast(a, HALF), type)
    return _float_intrinsic(graph, name, type, arguments) if a.type.is_float else None


def _multiply_fixed(graph: Graph, signed: bool, saturates: bool, arguments: list[Node]) -> Node:
    a, b, scale = arguments
    width = a.type.width
    x, y = [graph.resize(each, int_type(2 * width), signed) for each in (a, b)]
    exact = graph.with_number(
        Dag.ASHR if signed else Dag.LSHR, graph.binary(Dag.MUL, x, y), scale.value
    )
    return graph.resize(_clamped(graph, exact, width, signed) if saturates else exact, a.type)


def _divide_fixed(graph: Graph, signed: bool, saturates: bool, arguments: list[Node]) -> Node:
    """Rounds down, as LLVM does."""
    a, b, scale = arguments
    width = a.type.width
    x, y = [graph.resize(each, int_type(width + scale.value + 1), signed) for each in (a, b)]
    x = graph.with_number(Dag.SHL, x, scale.value)
    formula = "sdiv(a, b) - ((srem(a, b) != 0) & slt(a ^ b, 0))" if signed else "udiv(a, b)"
    exact = build(graph, formula, [x, y])
    return graph.resize(_clamped(graph, exact, width, signed) if saturates else exact, a.type)


def _clamped(graph: Graph, value: Node, width: int, signed: bool) -> Node:
    if not signed:
        return graph.with_number(Dag.UMIN, value, mask(width))
    value = graph.with_number(Dag.SMIN, value, mask(width - 1))
    return graph.with_number(Dag.SMAX, value, ~mask(width - 1))


def _float_intrinsic(graph: Graph, name: str, type: Type, arguments: list[Node]) -> Node | None:
    a = arguments[0]
    if name == "fmuladd":
        if graph.has_float(Dag.FMA, type):
            return graph.make(Dag.FMA, type, arguments)
        return graph.binary(Dag.FADD, graph.binary(Dag.FMUL, a, arguments[1]), arguments[2])
    whole_number = zfa.rounded(graph, name, a)
    if whole_number is not None:
        return whole_number
    if name in ("floor", "ceil", "trunc") and _converts_in_place(graph, type):
        return _round_by_conversion(graph, name, a)
    if name in _MATHS:
        return call_maths(graph, name, type, arguments)
    if name in ("lround", "llround", "lrint", "llrint"):
        whole = I64 if name.startswith("ll") or type.width > graph.width else graph.word
        function = "ll" + name.lstrip("l") if whole is not graph.word else name
        return graph.resize(call_maths(graph, function, whole, arguments), type, True)
    if name == "ldexp":
        exponent = arguments[1]
        if exponent.type.width > 32:
            exponent = build(graph, "smax(smin(a, 0x7fffffff), -0x80000000)", [exponent])
        return call_maths(graph, name, type, [a, graph.resize(exponent, I32, True)])
    if name == "powi":
        wider = FLOAT if type.width == 16 else type
        function = f"__powi{MODES[wider.width][0]}f2"
        inputs = [convert_float(graph, a, wider), graph.resize(arguments[1], I32, True)]
        return convert_float(graph, call_library(graph, function, wider, inputs), type)
    if name == "frexp":
        place = temporary(graph, I32)
        fraction = call_maths(graph, name, a.type, [a, place])
        exponent = graph.resize(load(graph, I32, place, 4), type.fields[1].scalar, True)
        return graph.bundle(type, [fraction, exponent])
    if name == "modf":
        whole_part = call_maths(graph, "trunc", a.type, [a])
        wide = convert_float(graph, a, FLOAT) if a.type.width == 16 else a
        fraction = call_maths(graph, name, wide.type, [wide, temporary(graph, wide.type)])
        return graph.bundle(type, [convert_float(graph, fraction, a.type), whole_part])
    if name == "sincos":
        return graph.bundle(type, [call_maths(graph, each, a.type, [a]) for each in ("sin", "cos")])
    if name == "minimum" or name == "maximum":
        return float_extreme(graph, name == "maximum", a, arguments[1])
    if name == "canonicalize":
        return graph.binary(Dag.FMIN, a, a)
    if name == "fptosi.sat" or name == "fptoui.sat":
        return _saturating_conversion(graph, a, type, name == "fptosi.sat")
    if name == "is.fpclass":
        return graph.resize(_is_in_classes(graph, a, arguments[1].value), I1)
    if name == "convert.to.fp16":
        return graph.bitcast(convert_float(graph, a, HALF), I16)
    return None


def _power_of_two(graph: Graph, type: Type, exponent: int, negative: bool = False) -> Node:
    """Infinity if it is too large."""
    biased = min(exponent + exponent_bias(type), 2 * exponent_bias(type) + 1)
    bits = biased << fraction_width(type) | int(negative) << type.width - 1
    return graph.bitcast(graph.constant(int_type(type.width), bits), type)


def _converts_in_place(graph: Graph, type: Type) -> bool:
    return (
        graph.has_float(Dag.FPTOSI, type)
        and (type is not DOUBLE or graph.width == 64)
        and graph.optimises
        and not graph.is_small
    )


def _round_by_conversion(graph: Graph, name: str, a: Node) -> Node:
    """A float too large to convert is whole already."""
    type = a.type
    whole = graph.make(Dag.FPTOSI, graph.word, [a])
    if name != "trunc":
        back = graph.make(Dag.SITOFP, type, [whole])
        if name == "floor":
            whole = graph.binary(Dag.SUB, whole, graph.compare(Dag.FLT, a, back))
        else:
            whole = graph.binary(Dag.ADD, whole, graph.compare(Dag.FLT, back, a))
    rounded = graph.binary(Dag.COPYSIGN, graph.make(Dag.SITOFP, type, [whole]), a)
    limit = _power_of_two(graph, type, fraction_width(type))
    return graph.select(graph.compare(Dag.FLT, graph.unary(Dag.FABS, a), limit), rounded, a)


def float_extreme(graph: Graph, is_maximum: bool, a: Node, b: Node) -> Node:
    """A NaN wins, and -0 is less than +0."""
    direct = zfa.applied(graph, "fmaxm." if is_maximum else "fminm.", [a, b])
    if direct is not None:
        return direct
    ordered = ordered_extreme(graph, is_maximum, a, b)
    return graph.select(
        compare_floats(graph, Pred.ORD, a, b), ordered, graph.binary(Dag.FADD, a, b)
    )


def ordered_extreme(graph: Graph, is_maximum: bool, a: Node, b: Node) -> Node:
    """As `float_extreme`, if neither is a NaN."""
    joined = graph.binary(Dag.AND if is_maximum else Dag.OR, graph.bits_of(a), graph.bits_of(b))
    first = compare_floats(graph, Pred.OGT if is_maximum else Pred.OLT, a, b)
    return graph.select(
        graph.compare(Dag.FEQ, a, b), graph.bitcast(joined, a.type), graph.select(first, a, b)
    )


def _extreme_number(graph: Graph, is_maximum: bool, a: Node, b: Node) -> Node:
    """A NaN loses. C's `fmin` will not do: it may take either zero."""
    a = graph.select(graph.compare(Dag.FEQ, a, a), a, b)
    return float_extreme(graph, is_maximum, a, graph.select(graph.compare(Dag.FEQ, b, b), b, a))


def _saturating_conversion(graph: Graph, a: Node, type: Type, signed: bool) -> Node:
    if a.type.width == 16:
        a = convert_float(graph, a, FLOAT)
    bits = type.width - int(signed)
    result = graph.make(Dag.FPTOSI if signed else Dag.FPTOUI, type, [a])
    too_high = graph.compare(Dag.FLE, _power_of_two(graph, a.type, bits), a)
    result = graph.select(too_high, graph.constant(type, mask(bits)), result)
    too_low = graph.compare(Dag.FLE, a, _power_of_two(graph, a.type, bits if signed else 0, True))
    result = graph.select(too_low, graph.constant(type, -1 << bits if signed else 0), result)
    return graph.select(graph.compare(Dag.FEQ, a, a), result, graph.constant(type, 0))


def _is_in_classes(graph: Graph, a: Node, classes: int) -> Node:
    """Each class is a range of the bits."""
    bits = graph.bits_of(a)
    size = build(graph, "a & ~MIN", [bits])
    normal = 1 << fraction_width(a.type)
    infinity = (2 * exponent_bias(a.type) + 1) * normal
    sign = 1 << a.type.width - 1
    ranges: list[tuple[Node, int, int]] = []
    for bit, low, high in (
        (1, infinity + 1, infinity + normal // 2),
        (2, infinity + normal // 2, sign),
    ):
        if classes & bit:
            ranges.append((size, low, high))
    for index, (low, high) in enumerate(
        [(0, 1), (1, normal), (normal, infinity), (infinity, infinity + 1)]
    ):
        positive = classes & 64 << index
        negative = classes & 32 >> index
        if positive or negative:
            start = 0 if positive else sign
            ranges.append((size if positive and negative else bits, start + low, start + high))
    result = graph.number(0)
    for value, low, high in ranges:
        offset = graph.with_number(Dag.SUB, value, low)
        inside = graph.compare(Dag.ULT, offset, graph.constant(value.type, high - low))
        result = graph.binary(Dag.OR, result, inside)
    return result
