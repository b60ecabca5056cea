"""Terms of floats: arithmetic, comparisons, conversions and rounding.

Without Zvfh, `half` is computed as `float` and rounded back, and so is `bfloat` always. That gives
the right result for each basic operation, since `float` has over twice their precision. A fused sum
and a conversion have more exact bits than that, so they are first rounded to odd.
"""

from __future__ import annotations

from typing import Final

from imugi.codegen.isel.legalise.bfloats import shortened
from imugi.codegen.vector.lanewise.bfloats import narrow_lanes_strictly
from imugi.codegen.vector.lanewise.choose import multiply_add, with_form
from imugi.codegen.vector.lanewise.expansions import as_bits
from imugi.codegen.vector.lanewise.simplify import (
    binary,
    clip,
    formula,
    invert,
    resize,
    select,
    with_number,
)
from imugi.codegen.vector.lanewise.terms import LaneTerm, LaneTerms, NoVectorCodeError
from imugi.ir import floats
from imugi.ir.opcodes import Flag, Pred, is_unordered_predicate
from imugi.ir.types import BFLOAT, DOUBLE, FLOAT, I1, I16, I32, Type, int_type
from imugi.isa.operations import Dag
from imugi.support.bits import mask

# The intrinsics that round to a whole number, with their modes. "" is the current one.
ROUNDINGS: Final = {
    **{"floor": "rdn", "ceil": "rup", "roundtozero": "rtz", "round": "rmm", "roundeven": "rne"},
    **{"rint": "", "nearbyint": ""},
}
FLOAT_OPERATIONS: Final = (
    "fadd fsub fmul fdiv fmin fmax sqrt round fma fneg fabs copysign feq fne flt fle"
).split()
_ON_BITS: Final = {"fneg": "a ^ MIN", "fabs": "a & ~MIN", "copysign": "a & ~MIN | b & MIN"}
# For each bit of `llvm.is.fpclass`, that of `vfclass`.
_CLASS_BITS: Final = [8, 9, 0, 1, 2, 3, 4, 5, 6, 7]


def float_operation(t: LaneTerms, op: str, operands: list[LaneTerm], flags: int) -> LaneTerm:
    a = operands[0]
    type = a.type
    if op == "fmuladd":
        if t.has_arithmetic(type):
            return float_operation(t, "fma", operands, flags)
        product = float_operation(t, "fmul", operands[:2], flags)
        return float_operation(t, "fadd", [product, operands[2]], flags)
    if not t.has_arithmetic(type):
        if op in _ON_BITS:
            bits = formula(t, _ON_BITS[op], [as_bits(t, each) for each in operands])
            return t.raw("bitcast", type, [bits])
        if type.width > 16:
            raise NoVectorCodeError
        # As a `float`, a sum that rounds up to a normal `bfloat` could raise underflow.
        needs_range = op == "fma" and type is BFLOAT and t.is_strict and t.has_arithmetic(DOUBLE)
        wider = DOUBLE if needs_range else FLOAT
        wide = [convert(t, each, wider) for each in operands]
        made = _to_odd(t, op, wider, wide) if op == "fma" else float_operation(t, op, wide, flags)
        return convert(t, made, type)
    if op in ROUNDINGS:
        return t.raw("round", type, [a], ROUNDINGS[op])
    if op == "minimum" or op == "maximum":
        b = operands[1]
        if not flags & Flag.NNAN:  # The instruction gives a NaN only if both operands are.
            a, b = select(t, _is_number(t, b), a, b), select(t, _is_number(t, a), b, a)
        return t.raw("f" + op[:3], type, [a, b])
    if op == "fneg" and a.op == "fneg":
        return a.operands[0]
    if op == "fneg" and a.op == "constant":
        return t.constant(type, a.number ^ 1 << type.width - 1)
    found = _fused(t, op, operands) if op in ("fadd", "fsub") and flags & Flag.CONTRACT else None
    found = found or (_conditional_sum(t, operands, flags) if op == "fadd" else None)
    made = found or t.raw(op, type, operands)
    made.flags = flags
    return made


def _to_odd(t: LaneTerms, op: str, type: Type, operands: list[LaneTerm]) -> LaneTerm:
    """Of the two floats around an inexact result, the odd one, which is never a tie later."""
    made = t.raw(op, type, operands)
    for rounding in ("rdn", "rup"):
        side = t.raw(op, type, operands, rounding)
        made = select(t, resize(t, as_bits(t, side), I1, False), side, made)
    return made


def _fused(t: LaneTerms, op: str, operands: list[LaneTerm]) -> LaneTerm | None:
    for index, product in enumerate(operands):
        if product.op == "fmul" and product.flags & Flag.CONTRACT and t.is_private(product):
            terms = [*product.operands, operands[1 - index]]
            if op == "fsub":
                at = 0 if index else 2
                terms[at] = float_operation(t, "fneg", [terms[at]], 0)
            return t.raw("fma", product.type, terms)
    return None


def _conditional_sum(t: LaneTerms, operands: list[LaneTerm], flags: int) -> LaneTerm | None:
    """Adding -0 changes nothing, so that is a masked sum."""
    for kept, other in (operands, operands[::-1]):
        if other.op == "select" and t.is_private(other) and not kept.is_uniform:
            condition, a, b = other.operands
            if b.is_number(1 << b.type.width - 1) or (b.is_number(0) and flags & Flag.NSZ):
                return select(t, condition, float_operation(t, "fadd", [kept, a], flags), kept)
    return None


def power(t: LaneTerms, a: LaneTerm, exponent: int) -> LaneTerm:
    """By squaring, in the order of the run-time library's routine."""
    one = t.real(a.type, 1)
    made = one
    for bit in range(abs(exponent).bit_length()):
        a = float_operation(t, "fmul", [a, a], 0) if bit else a
        if abs(exponent) >> bit & 1:
            made = a if made is one else float_operation(t, "fmul", [made, a], 0)
    return float_operation(t, "fdiv", [one, made], 0) if exponent < 0 else made


def _round(t: LaneTerms, a: LaneTerm, rounding: str) -> LaneTerm:
    """By way of an integer. A float too large for that is whole already."""
    type = a.type
    limit = t.real(type, 1 << floats.fraction_width(type))
    is_small = t.raw("flt", I1, [t.raw("fabs", type, [a]), limit])
    whole = t.raw("fptosi", int_type(type.width), [a], rounding)
    return select(t, is_small, t.raw("copysign", type, [t.raw("sitofp", type, [whole]), a]), a)


# Tests.


def _is_number(t: LaneTerms, a: LaneTerm) -> LaneTerm:
    if a.op == "constant":
        return t.constant(I1, int(not floats.is_nan(a.type, a.number)))
    return t.raw("feq", I1, [a, a])


def compare(
    t: LaneTerms, predicate: int, a: LaneTerm, b: LaneTerm, flags: int, manner: str = ""
) -> LaneTerm:
    """The `manner` is "fcmp" if a quiet NaN must raise nothing, and "fcmps" if it must."""
    if not t.has_arithmetic(a.type):
        if a.type.width > 16:
            raise NoVectorCodeError
        a, b = convert(t, a, FLOAT), convert(t, b, FLOAT)
    if flags & Flag.NNAN and not manner:
        predicate = {Pred.ONE: Pred.UNE, Pred.ORD: Pred.TRUE}.get(predicate & 7, predicate & 7)
    if is_unordered_predicate(predicate):
        return invert(t, compare(t, predicate ^ 15, a, b, 0, manner))
    if predicate == Pred.FALSE:
        return t.constant(I1, 0)
    if predicate == Pred.OEQ or predicate == Pred.ORD:
        if manner == "fcmps":
            both = [t.raw("fle", I1, [a, b]), t.raw("fle", I1, [b, a])]
            return binary(t, "and" if predicate == Pred.OEQ else "or", both[0], both[1])
        if predicate == Pred.OEQ:
            return t.raw("feq", I1, [a, b])
        return _is_number(t, a) if a is b else binary(t, "and", _is_number(t, a), _is_number(t, b))
    if predicate == Pred.ONE:
        less, more = [compare(t, each, a, b, 0, manner) for each in (Pred.OLT, Pred.OGT)]
        return binary(t, "or", less, more)
    made = t.raw("fle" if predicate & 1 else "flt", I1, [b, a] if predicate & 2 else [a, b])
    if manner == "fcmp":  # Lanes with a NaN are left out, and so stay false.
        made = choose_float(t, made)
        made.mask = made.passthru = compare(t, Pred.ORD, a, b, 0)
    return made


def is_in_classes(t: LaneTerms, a: LaneTerm, classes: int) -> LaneTerm:
    if t.has_arithmetic(a.type):
        wanted = sum([1 << own for bit, own in enumerate(_CLASS_BITS) if classes >> bit & 1])
        found = t.raw("vfclass.v", int_type(a.type.width), [a])
        if wanted and wanted & wanted - 1 == 0:
            return with_number(t, "eq", found, wanted)
        return with_number(t, "ne", with_number(t, "and", found, wanted), 0)
    bits = as_bits(t, a)
    sign = 1 << a.type.width - 1
    normal = 1 << floats.fraction_width(a.type)
    infinity = floats.infinity(a.type)
    # Each class is a range of the bits: zero, subnormal, normal, infinite, then the two NaNs.
    edges = [0, 1, normal, infinity, infinity + 1, infinity + normal // 2, sign]
    result = t.constant(I1, 0)
    for start, order in ((0, [6, 7, 8, 9, 0, 1]), (sign, [5, 4, 3, 2, 0, 1])):
        for index, bit in enumerate(order):
            if classes >> bit & 1:
                offset = with_number(t, "sub", bits, start + edges[index])
                inside = with_number(t, "ult", offset, edges[index + 1] - edges[index])
                result = binary(t, "or", result, inside)
    return result


# Conversions. An instruction at most doubles or halves the width.


def convert(t: LaneTerms, a: LaneTerm, type: Type) -> LaneTerm:
    old = a.type
    if old is type:
        return a
    is_wider = type.width > old.width
    if is_wider and a.op == "constant" and floats.is_finite(old, a.number):
        return t.constant(type, floats.convert(old, a.number, type))
    if is_wider and a.scalar is not None and t.has_arithmetic(old) and not t.is_strict:
        if t.graph.has_float(Dag.FADD, type):
            return t.splat(t.graph.make(Dag.FPEXT, type, [a.scalar]))
    if old is not FLOAT and type is not FLOAT:
        if old is DOUBLE and type is BFLOAT and t.is_strict:
            a = t.raw("bitcast", old, [formula(t, shortened(old), [as_bits(t, a)])])
        # Rounding to odd keeps the second rounding from going astray.
        middle = convert(t, a, FLOAT) if is_wider else t.raw("fptrunc", FLOAT, [a], "rod")
        return convert(t, middle, type)
    if t.limits.converts_bfloat and (old is BFLOAT or type is BFLOAT):
        return t.raw("vfwcvtbf16.f.f.v" if is_wider else "vfncvtbf16.f.f.w", type, [a])
    if old is BFLOAT:  # It is the upper half of a `float`.
        bits = with_number(t, "shl", t.extend(as_bits(t, a), I32, False), 16)
        made = t.raw("bitcast", FLOAT, [bits])
        return t.raw("fmin", FLOAT, [made, made]) if t.is_strict else made  # For a signalling NaN.
    if type is BFLOAT and t.is_strict:
        return narrow_lanes_strictly(t, a)
    if type is BFLOAT:
        bits = as_bits(t, a)
        nearest = formula(t, "a + (a >> 16 & 1) + 0x7fff", [bits])
        bits = select(t, _is_number(t, a), nearest, with_number(t, "or", bits, 1 << 22))
        return t.raw("bitcast", BFLOAT, [resize(t, with_number(t, "lshr", bits, 16), I16, False)])
    return t.raw("fpext" if is_wider else "fptrunc", type, [a])


def from_integer(t: LaneTerms, a: LaneTerm, type: Type, signed: bool) -> LaneTerm:
    if a.type is I1:
        return select(t, a, t.real(type, -1 if signed else 1), t.constant(type, 0))
    while a.is_extension and a.type.width >= type.width:
        narrow = t.half(a, a.op == "sext") if signed or a.op == "zext" else None
        if narrow is None:
            break
        a, signed = narrow, a.op == "sext"
    if type.width == 16 and (a.type.width == 64 or not t.has_arithmetic(type)):
        # What `float` would round is too large for `half`, but not for `bfloat`.
        if type is BFLOAT and a.type.width > 16:
            return convert(t, _to_odd(t, "sitofp" if signed else "uitofp", FLOAT, [a]), type)
        return convert(t, from_integer(t, a, FLOAT, signed), type)
    if 2 * a.type.width < type.width:
        a = t.extend(a, int_type(type.width // 2), signed)
    return t.raw("sitofp" if signed else "uitofp", type, [a])


def to_integer(
    t: LaneTerms, a: LaneTerm, type: Type, signed: bool, rounding: str = "rtz"
) -> LaneTerm:
    return resize(t, _nearest_integer(t, a, type, signed, rounding), type, signed)


def _nearest_integer(
    t: LaneTerms, a: LaneTerm, type: Type, signed: bool, rounding: str
) -> LaneTerm:
    """It is at least as wide as the type. The instruction saturates."""
    if a.op == "round":
        a, rounding = a.operands[0], a.rounding
    if a.type.width == 16 and (type.width == 64 or not t.has_arithmetic(a.type)):
        a = convert(t, a, FLOAT)
    whole = int_type(max(type.width, a.type.width // 2))
    return t.raw("fptosi" if signed else "fptoui", whole, [a], rounding)


def to_integer_saturated(
    t: LaneTerms, a: LaneTerm, type: Type, bits: int, signed: bool
) -> LaneTerm:
    whole = _nearest_integer(t, a, type, signed, "rtz")
    if bits == type.width and type is not I1:
        whole = clip(t, whole, type, signed)
    elif signed:
        whole = with_number(t, "smin", whole, mask(bits - 1))
        whole = with_number(t, "smax", whole, -1 << bits - 1)
    else:
        whole = with_number(t, "umin", whole, mask(bits))
    is_nan = compare(t, Pred.UNO, a, a, 0)
    return select(t, is_nan, t.constant(type, 0), resize(t, whole, type, signed))


# Instructions.


def is_float_term(term: LaneTerm) -> bool:
    return term.op in FLOAT_OPERATIONS or term.op[:2] == "fp" or term.op.endswith("tofp")


def choose_float(t: LaneTerms, term: LaneTerm) -> LaneTerm:
    op = term.op
    type = term.type
    a = term.operands[0]
    if op == "fma":
        made = _choose_fused(t, term)
        made.rounding = term.rounding
        return made
    if op == "round":
        return _round(t, a, term.rounding)
    if op == "sqrt":
        return t.new("vfsqrt.v", type, [a])
    if op == "fneg" or op == "fabs":
        return t.new("vfsgnjn.vv" if op == "fneg" else "vfsgnjx.vv", type, [a, a])
    if len(term.operands) == 1:
        return _choose_conversion(t, term)
    b = term.operands[1]
    if op == "copysign":
        if b.op == "fneg":
            return with_form(t, "vfsgnjn.v", type, a, b.operands[0])
        return with_form(t, "vfsgnj.v", type, a, b)
    if t.fits_register(a) and not b.is_uniform:
        op = {"fsub": "frsub", "fdiv": "frdiv", "flt": "fgt", "fle": "fge"}.get(op, op)
        a, b = b, a
    found = _choose_widening(t, op, a, b) if op in ("fadd", "fsub", "fmul") else None
    return found or with_form(t, f"vm{op}.v" if type is I1 else f"v{op}.v", type, a, b)


def _choose_widening(t: LaneTerms, op: str, a: LaneTerm, b: LaneTerm) -> LaneTerm | None:
    x, y = t.float_half(a), t.float_half(b)
    if x is not None and y is not None and not a.is_uniform:
        return with_form(t, f"vfw{op[1:]}.v", a.type, x, y)
    if op != "fmul" and y is not None and not b.is_uniform:
        return t.new(f"vfw{op[1:]}.wv", a.type, [a, y])
    if op == "fadd" and x is not None and not b.is_uniform:
        return t.new("vfwadd.wv", a.type, [b, x])
    return None


def _without_sign(t: LaneTerms, a: LaneTerm) -> tuple[LaneTerm, bool]:
    """What it is the negation of, and whether it is."""
    if a.op == "fneg":
        return a.operands[0], True
    if a.op == "fpext" and a.operands[0].op == "fneg":
        return t.raw("fpext", a.type, a.operands[0].operands), True
    return a, False


def _choose_fused(t: LaneTerms, term: LaneTerm) -> LaneTerm:
    a, a_is_negated = _without_sign(t, term.operands[0])
    b, b_is_negated = _without_sign(t, term.operands[1])
    total, subtracts = _without_sign(t, term.operands[2])
    if a.is_uniform:
        a, b = b, a
    negates = a_is_negated != b_is_negated
    sign = "n" if negates else ""
    ending = "macc" if negates == subtracts else "msac"
    x, y = t.float_half(a), t.float_half(b)
    if x is not None and y is not None:
        form = "vf" if t.fits_register(y) else "vv"
        return t.new(f"vfw{sign}{ending}.{form}", term.type, [total, y, x])
    other = "madd" if ending == "macc" else "msub"
    return multiply_add(t, f"vf{sign}{ending}", f"vf{sign}{other}", a, b, total)


def _choose_conversion(t: LaneTerms, term: LaneTerm) -> LaneTerm:
    old, new = term.operands[0].type, term.type
    family = "vfcvt" if old.width == new.width else "vfwcvt" if old.width < new.width else "vfncvt"
    integer = "xu" if "u" in term.op else "x"
    kinds = ["f" if each.is_float else integer for each in (new, old)]
    is_named = term.rounding == "rtz" or term.rounding == "rod"
    words = [family, *([term.rounding] if is_named else []), *kinds]
    made = t.new(".".join([*words, "w" if family == "vfncvt" else "v"]), new, term.operands)
    made.rounding = "" if is_named else term.rounding
    return made
