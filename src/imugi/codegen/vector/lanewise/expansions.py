"""Integer operations that no vector instruction does, in terms of those that one does."""

from __future__ import annotations

from typing import Final

from imugi.codegen.isel.legalise.constants import reciprocal
from imugi.codegen.isel.legalise.expansions import EXPANSIONS, stripes
from imugi.codegen.vector.lanewise.simplify import (
    COMPARISONS,
    SHIFTS,
    binary,
    clip,
    formula,
    resize,
    unary,
    with_number,
)
from imugi.codegen.vector.lanewise.terms import (
    FLOAT_OF_WIDTH,
    LaneTerm,
    LaneTerms,
    NoVectorCodeError,
)
from imugi.ir.floats import fraction_width
from imugi.ir.types import I1, I8, Type, int_type
from imugi.support.bits import is_power_of_two, log2, mask, trailing_zeros

_OWN: Final = {
    "abs": "smax(a, 0 - a)",
    "rotl": "a << (b & W - 1) | a >> (-b & W - 1)",
    "rotr": "a >> (b & W - 1) | a << (-b & W - 1)",
    "saddo": "sadd_sat(a, b) != a + b",
    "ssubo": "ssub_sat(a, b) != a - b",
}
# On masks, where true is -1 if it is signed.
_ON_MASKS: Final = {
    "a ^ b": "add sub ne xor",
    "a & b": "mul clmul and smax umin",
    "a | b": "or smin umax sadd_sat uadd_sat",
    "a & ~b": "ssub_sat usub_sat slt ugt",
    "b & ~a": "sgt ult",
    "a | ~b": "sle uge",
    "b | ~a": "sge ule",
    "~(a ^ b)": "eq",
    "a": "udiv sdiv shl lshr ashr abs ctpop bitreverse",
}
_SIGNED: Final = "sdiv srem ashr smin smax abs slt sle sgt sge".split()
_AT_THE_TOP: Final = "sadd_sat uadd_sat ssub_sat usub_sat saddo uaddo ssubo usubo".split()


def integer_operation(t: LaneTerms, op: str, operands: list[LaneTerm], bits: int) -> LaneTerm:
    """On integers of `bits` bits, which may be fewer than their elements have."""
    type = operands[0].type
    if type is I1:
        for text, names in _ON_MASKS.items():
            if op in names.split():
                return formula(t, text, operands)
        made = _on_odd_width(t, op, [t.extend(each, I8, False) for each in operands], 1)
        return resize(t, made, I1, False)
    if bits < type.width:
        return _on_odd_width(t, op, operands, bits)
    a = operands[0]
    if op == "fshl" or op == "fshr":
        if a is operands[1]:
            return t.raw("rot" + op[3], type, [a, operands[2]])
        return formula(t, EXPANSIONS[op], operands)
    if op.endswith("o"):  # A test for overflow.
        return formula(t, _OWN.get(op) or EXPANSIONS[op], operands)
    return unary(t, op, a) if len(operands) == 1 else binary(t, op, a, operands[1])


def extend_in_place(t: LaneTerms, a: LaneTerm, bits: int, signed: bool) -> LaneTerm:
    """Makes what is above the low `bits` zeros, or copies of the sign."""
    spare = a.type.width - bits
    if spare == 0 or a.fits(bits, signed):
        return a
    if signed:
        return with_number(t, "ashr", with_number(t, "shl", a, spare), spare)
    return with_number(t, "and", a, mask(bits))


def _on_odd_width(t: LaneTerms, op: str, operands: list[LaneTerm], bits: int) -> LaneTerm:
    """The bits above those that count may be anything, in the operands and in the result."""
    a = operands[0]
    width = a.type.width
    spare = width - bits
    if op in ("add", "sub", "mul", "clmul", "and", "or", "xor"):
        return binary(t, op, a, operands[1])
    if op in ("bswap", "bitreverse"):
        return with_number(t, "lshr", unary(t, op, a), spare)
    if op == "cttz":
        return unary(t, op, with_number(t, "or", a, 1 << bits))
    if op in _AT_THE_TOP or op[1:] in ("shl_sat", "mulo"):
        b = operands[1]
        if op in _AT_THE_TOP:
            b = with_number(t, "shl", b, spare)
        else:
            b = extend_in_place(t, b, bits, op == "smulo")
        made = integer_operation(t, op, [with_number(t, "shl", a, spare), b], width)
        return made if op.endswith("o") else with_number(t, "lshr", made, spare)
    clean = [
        extend_in_place(t, each, bits, op in _SIGNED and not (op in SHIFTS and index == 1))
        for index, each in enumerate(operands)
    ]
    if op == "fshl" or op == "fshr":
        return formula(t, EXPANSIONS[op], clean, bits)
    made = integer_operation(t, op, clean, width)
    return with_number(t, "sub", made, spare) if op == "ctlz" else made


def expand_integer(t: LaneTerms, term: LaneTerm) -> LaneTerm:
    op = term.op
    a = term.operands[0]
    if op == "ctpop":
        return _count_ones(t, a)
    if (op == "ctlz" or op == "cttz") and a.type.width > 8:
        wide = FLOAT_OF_WIDTH.get(2 * a.type.width)
        if wide is not None and t.has_arithmetic(wide):
            return _count_zeros(t, op, a, wide)
    if op == "ctlz":
        for step in range(log2(a.type.width)):
            a = binary(t, "or", a, with_number(t, "lshr", a, 1 << step))
        return formula(t, "ctpop(~a)", [a])
    if op == "bswap" or op == "bitreverse":
        return _reverse(t, a, op)
    if op == "clmul":
        total = t.constant(a.type, 0)
        for bit in range(a.type.width):
            single = with_number(t, "and", term.operands[1], 1 << bit)
            total = binary(t, "xor", total, binary(t, "mul", a, single))
        return total
    text = _OWN.get(op) or EXPANSIONS.get(op)
    if text is None or op in COMPARISONS:
        raise NoVectorCodeError
    return formula(t, text, term.operands)


def _count_zeros(t: LaneTerms, op: str, a: LaneTerm, wide: Type) -> LaneTerm:
    """A float of twice the width holds it exactly, and its exponent tells the highest bit."""
    type, fraction = a.type, fraction_width(wide)
    bias = mask(wide.width - fraction - 2)
    number = a if op == "ctlz" else formula(t, "a & 0 - a", [a])
    bits = as_bits(t, t.raw("uitofp", wide, [number]))
    exponent = resize(t, with_number(t, "lshr", bits, fraction), type, False)
    if op == "ctlz":
        count = binary(t, "sub", t.constant(type, bias + type.width - 1), exponent)
    else:
        count = with_number(t, "sub", exponent, bias)
    return with_number(t, "umin", count, type.width)  # Zero has the exponent 0.


def _count_ones(t: LaneTerms, a: LaneTerm) -> LaneTerm:
    """Sums neighbouring bits, pairs and nibbles, then the bytes."""
    width = a.type.width
    for run, text in (
        (1, "a - (a >> 1 & b)"),
        (2, "(a & b) + (a >> 2 & b)"),
        (4, "a + (a >> 4) & b"),
    ):
        a = formula(t, text, [a, t.constant(a.type, stripes(width, run))])
    return formula(t, "a * b >> W - 8", [a, t.constant(a.type, mask(width) // 255)])


def _reverse(t: LaneTerms, a: LaneTerm, op: str) -> LaneTerm:
    """Swaps halves, then quarters and so on, down to bytes or to bits."""
    width = a.type.width
    if op == "bitreverse" and t.has("vbrev8.v", width):
        return t.raw("vbrev8.v", a.type, [unary(t, "bswap", a) if width > 8 else a])
    run = width // 2
    while run >= (8 if op == "bswap" else 1):
        text = "a << c | a >> c" if 2 * run == width else "(a & b) << c | a >> c & b"
        a = formula(t, text, [a, t.constant(a.type, stripes(width, run)), t.constant(a.type, run)])
        run //= 2
    return a


def multiply_fixed(
    t: LaneTerms, a: LaneTerm, b: LaneTerm, scale: int, signed: bool, saturates: bool
) -> LaneTerm:
    """Rounds down, as the scalar code does."""
    type = a.type
    if type is I1:
        raise NoVectorCodeError
    if saturates or type.width < t.limits.elen:
        x, y = [t.extend(each, int_type(2 * type.width), signed) for each in (a, b)]
        exact = with_number(t, "ashr" if signed else "lshr", binary(t, "mul", x, y), scale)
        return clip(t, exact, type, signed) if saturates else resize(t, exact, type, signed)
    high = binary(t, "mulhs" if signed else "mulhu", a, b)
    operands = [high, binary(t, "mul", a, b), t.constant(type, scale)]
    return high if scale == type.width else formula(t, EXPANSIONS["fshr"], operands)


def divide_by_constant(t: LaneTerms, op: str, a: LaneTerm, divisor: LaneTerm) -> LaneTerm | None:
    """Division goes element by element, so a product with the reciprocal is far quicker."""
    width = a.type.width
    signed = op[0] == "s" and not (a.low >= 0 and divisor.number > 0)
    size = abs(divisor.number) if signed else divisor.unsigned
    if size == 0:
        return None
    if is_power_of_two(size):
        shift = log2(size)
        if not signed:
            is_remainder = op[1] == "r"
            return with_number(
                t, "and" if is_remainder else "lshr", a, size - 1 if is_remainder else shift
            )
        amount = t.constant(a.type, shift)
        quotient = formula(t, "ashr(a + (ashr(a, W - 1) >> W - b), b)", [a, amount]) if shift else a
    elif t.graph.is_tiny or not t.has("vmulh.vv", width):
        return None
    elif signed:
        quotient = _signed_quotient(t, a, size)
    else:
        quotient = _unsigned_quotient(t, a, size)
    if op[1] == "r":
        a.is_shared = True
        return formula(t, "a - b * c", [a, quotient, t.constant(a.type, size)])
    return formula(t, "0 - a", [quotient]) if signed and divisor.number < 0 else quotient


def _unsigned_quotient(t: LaneTerms, a: LaneTerm, divisor: int) -> LaneTerm:
    width = a.type.width
    bits = a.high.bit_length() if a.low >= 0 else width
    if divisor.bit_length() >= bits:
        if divisor.bit_length() > bits:
            return t.constant(a.type, 0)
        return t.extend(with_number(t, "uge", a, divisor), a.type, False)
    multiplier, shift = reciprocal(divisor, bits, width)
    if multiplier.bit_length() <= width:
        return with_number(t, "lshr", with_number(t, "mulhu", a, multiplier), shift - width)
    if divisor & 1 == 0:
        low = trailing_zeros(divisor, width)
        return _unsigned_quotient(t, with_number(t, "lshr", a, low), divisor >> low)
    high = with_number(t, "mulhu", a, multiplier)  # The multiplier has one bit too many.
    return with_number(t, "lshr", formula(t, "(a - b >> 1) + b", [a, high]), shift - width - 1)


def _signed_quotient(t: LaneTerms, a: LaneTerm, divisor: int) -> LaneTerm:
    width = a.type.width
    multiplier, shift = reciprocal(divisor, width - 1, width)
    high = with_number(t, "mulhs", a, multiplier)
    if multiplier.bit_length() == width:  # As a signed factor, it lacked 2^width.
        high = binary(t, "add", high, a)
    return formula(t, "ashr(b, c) + (a >> W - 1)", [a, high, t.constant(a.type, shift - width)])


def as_bits(t: LaneTerms, a: LaneTerm) -> LaneTerm:
    """The integer with a float's bits."""
    type = int_type(a.type.width)
    if a.op == "bitcast" and a.operands[0].type is type:
        return a.operands[0]
    if a.scalar is not None:
        return t.splat(t.graph.bits_of(a.scalar))
    return t.constant(type, a.number) if a.op == "constant" else t.raw("bitcast", type, [a])
