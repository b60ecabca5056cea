"""Builds integer terms, each in its cheapest form.

An instruction takes time for each register of its widest group, and C widens everything to `int`.
So the main rule is to push an extension outwards, past any operation whose range of results fits
the narrower type, and to push a truncation inwards. What is left where they meet is often one
instruction for fixed-point numbers: a saturating sum, an average, or the high half of a product.
"""

from __future__ import annotations

from typing import Final

from imugi.codegen.vector.lanewise.terms import LaneTerm, LaneTerms, halved, range_fits
from imugi.ir.types import I1, Type
from imugi.isa.operations import SPELLINGS, expand
from imugi.rewrite.expression import NAME, NUMBER, Expression, parse_expression
from imugi.support.bits import mask
from imugi.support.operations import INTEGERS, OPERATIONS

# Each comparison, with the one that holds when it does not, and the one for swapped operands.
COMPARISONS: Final = {
    **{"eq": ("ne", "eq"), "ne": ("eq", "ne")},
    **{"slt": ("sge", "sgt"), "sle": ("sgt", "sge"), "sgt": ("sle", "slt"), "sge": ("slt", "sle")},
    **{"ult": ("uge", "ugt"), "ule": ("ugt", "uge"), "ugt": ("ule", "ult"), "uge": ("ult", "ule")},
}
COMMUTATIVE: Final = "add mul and or xor smin smax umin umax sadd_sat uadd_sat mulhs mulhu".split()
SHIFTS: Final = ("shl", "lshr", "ashr")
_MODULAR: Final = ("add", "sub", "mul", "and", "or", "xor")  # Low bits need only low bits.
_EXTREMES: Final = ("smin", "smax", "umin", "umax")
_IDENTITIES: Final = {
    **{"add": 0, "sub": 0, "or": 0, "xor": 0, "shl": 0, "lshr": 0, "ashr": 0},
    **{"mul": 1, "udiv": 1, "sdiv": 1, "and": -1},
}
_DEEPEST: Final = 5
_FORMULAS: Final[dict[str, Expression]] = {}


def formula(t: LaneTerms, text: str, operands: list[LaneTerm], width: int = 0) -> LaneTerm:
    """The term for an expression over a, b and c. W is `width`, or else that of `a`."""
    tree = _FORMULAS.get(text)
    if tree is None:
        tree = _FORMULAS[text] = expand(parse_expression(text), SPELLINGS)
    return _instantiate(t, tree, operands, width or operands[0].type.width)


def _instantiate(t: LaneTerms, tree: Expression, operands: list[LaneTerm], width: int) -> LaneTerm:
    type = operands[0].type
    if tree.operation == NUMBER:
        return t.constant(type, tree.number)
    if tree.operation == NAME:
        if tree.name == "W" or tree.name == "MIN":
            return t.constant(type, width if tree.name == "W" else 1 << width - 1)
        return operands["abc".index(tree.name)]
    inputs = [_instantiate(t, each, operands, width) for each in tree.operands]
    if tree.operation == "select":
        return select(t, inputs[0], inputs[1], inputs[2])
    if len(inputs) == 1:
        return unary(t, tree.operation, inputs[0])
    return binary(t, tree.operation, inputs[0], inputs[1])


def with_number(t: LaneTerms, op: str, a: LaneTerm, number: int) -> LaneTerm:
    return binary(t, op, a, t.constant(a.type, number))


def inverted(a: LaneTerm) -> LaneTerm | None:
    """What it is the complement of."""
    return a.operands[0] if a.op == "xor" and a.operands[1].is_number(-1) else None


def invert(t: LaneTerms, a: LaneTerm) -> LaneTerm:
    return with_number(t, "xor", a, -1)


def unary(t: LaneTerms, op: str, a: LaneTerm) -> LaneTerm:
    if op != "abs":
        made = t.raw(op, a.type, [a])
        return made.within(0, a.type.width) if op in ("ctpop", "ctlz", "cttz") else made
    if a.low >= 0:
        return a
    narrow = t.half(a, True) if a.is_extension else None
    if narrow is not None:
        return t.extend(unary(t, op, narrow), a.type, False)
    if a.op == "sub" and t.is_private(a) and a.type.width > t.bits_in_lane:
        for signed in (False, True):
            pair = halves(t, a.operands, signed)
            if pair:
                return t.extend(_distance(t, pair, signed), a.type, False)
    return t.raw(op, a.type, [a]).within(0, max(-a.low, a.high))


def _distance(t: LaneTerms, pair: list[LaneTerm], signed: bool) -> LaneTerm:
    return formula(t, "smax(a, b) - smin(a, b)" if signed else "umax(a, b) - umin(a, b)", pair)


def halves(t: LaneTerms, operands: list[LaneTerm], signed: bool) -> list[LaneTerm]:
    """Each at half its width, if all have that form and one of them is a vector."""
    if not any([each.is_extension for each in operands]):
        return []
    found: list[LaneTerm] = []
    for each in operands:
        narrow = t.half(each, signed)
        if narrow is None:
            return []
        found.append(narrow)
    return found


def binary(t: LaneTerms, op: str, a: LaneTerm, b: LaneTerm) -> LaneTerm:
    type = I1 if op in COMPARISONS else a.type
    if a.op == "constant" and b.op == "constant" and op in OPERATIONS:
        value = OPERATIONS[op].value(INTEGERS, a.type.width, type.width, [a.unsigned, b.unsigned])
        return t.constant(type, int(value))
    if a.op == "constant" or (a.is_uniform and not b.is_uniform):
        if op in COMPARISONS:
            op, a, b = COMPARISONS[op][1], b, a
        elif op in COMMUTATIVE:
            a, b = b, a
    found = _with_constant(t, op, a, b) if b.op == "constant" else None
    if found is None and type is not I1:
        found = _conditional(t, op, a, b)
    low, high = _range(op, a, b)
    found = found or _narrowed(t, op, a, b, low, high)
    return found or t.raw(op, type, [a, b]).within(low, high)


def _with_constant(t: LaneTerms, op: str, a: LaneTerm, b: LaneTerm) -> LaneTerm | None:
    number = b.number
    if _IDENTITIES.get(op) == number:
        return a
    if (number == 0 and op in ("and", "mul")) or (number == -1 and op == "or"):
        return b
    if op == "sub":
        return with_number(t, "add", a, -number)
    if op == "xor" and number == -1:
        if a.op in COMPARISONS and t.is_private(a):
            return binary(t, COMPARISONS[a.op][0], a.operands[0], a.operands[1])
        if a.op in ("feq", "fne") and t.is_private(a):
            return t.raw("fne" if a.op == "feq" else "feq", I1, a.operands)
        return inverted(a)
    if op == "urem" and number > 0 and number & number - 1 == 0:
        return with_number(t, "and", a, number - 1)
    if op in SHIFTS and a.op == op and a.operands[1].op == "constant" and t.is_private(a):
        total = b.unsigned + a.operands[1].unsigned
        return with_number(t, op, a.operands[0], total) if total < a.type.width else None
    if number == 1 and (op == "ashr" or (op == "lshr" and a.low >= 0)):
        return _average(t, a)
    if op == "smax" and number == 0 and a.op == "sub":
        pair = halves(t, a.operands, False)
        return t.extend(t.raw("usub_sat", pair[0].type, pair), a.type, False) if pair else None
    return None


def _average(t: LaneTerms, total: LaneTerm) -> LaneTerm | None:
    """Half of `a + b` or of `a + b + 1`, where the sum was made wider so as not to overflow."""
    if total.op != "add":
        return None
    addends = total.operands
    rounding = "rdn"
    for inner, other in ((addends[0], addends[1]), (addends[1], addends[0])):
        if inner.op == "add" and other.is_number(1):
            addends, rounding = inner.operands, "rnu"
        elif inner.op == "add" and inner.operands[1].is_number(1):
            addends, rounding = [inner.operands[0], other], "rnu"
    for signed in (False, True):
        pair = halves(t, addends, signed)
        if pair:
            mean = t.raw("sadd_halved" if signed else "uadd_halved", pair[0].type, pair, rounding)
            return t.extend(mean, total.type, signed)
    return None


def _conditional(t: LaneTerms, op: str, a: LaneTerm, b: LaneTerm) -> LaneTerm | None:
    """An operand that is the identity in some lanes makes a masked operation."""
    if op not in _MODULAR:
        return None
    for kept, other in [(a, b), (b, a)] if op in COMMUTATIVE else [(a, b)]:
        if not t.is_private(other) or kept.is_uniform:
            continue
        if other.op in ("zext", "sext") and other.operands[0].type is I1 and _IDENTITIES[op] == 0:
            changed = with_number(t, op, kept, 1 if other.op == "zext" else -1)
            return select(t, other.operands[0], changed, kept)
        if other.op == "select":
            condition, x, y = other.operands
            if y.is_number(_IDENTITIES[op]):
                return select(t, condition, t.raw(op, a.type, [kept, x]), kept)
            if x.is_number(_IDENTITIES[op]):
                return select(t, condition, kept, t.raw(op, a.type, [kept, y]))
    return None


def _range(op: str, a: LaneTerm, b: LaneTerm) -> tuple[int, int]:
    """Of the exact result. It is too wide for the type if nothing is known."""
    width = a.type.width
    is_natural = a.low >= 0 and b.low >= 0
    if op == "add":
        return a.low + b.low, a.high + b.high
    if op == "sub":
        return a.low - b.high, a.high - b.low
    if op == "mul":
        corners = [x * y for x in (a.low, a.high) for y in (b.low, b.high)]
        return min(corners), max(corners)
    if op == "smin" or (op == "umin" and is_natural):
        return min(a.low, b.low), min(a.high, b.high)
    if op == "smax" or (op == "umax" and is_natural):
        return max(a.low, b.low), max(a.high, b.high)
    if op in ("and", "umin") and (a.low >= 0 or b.low >= 0):
        return 0, min([each.high for each in (a, b) if each.low >= 0])
    if op in ("and", "or", "xor", "umin", "umax"):
        top = mask(max(max(a.high, b.high), max(~a.low, ~b.low)).bit_length())
        return 0 if is_natural else ~top, top
    if op in SHIFTS and 0 <= b.low and b.high < width:
        if op == "shl":
            return min(a.low << b.high, a.low), max(a.high << b.high, a.high)
        if op == "ashr" or a.low >= 0:
            return min(a.low >> b.low, 0), max(a.high >> b.low, 0)
        return 0, mask(width - b.low)
    if op == "urem" and b.low > 0:
        return 0, b.high - 1
    if op == "udiv" and is_natural:
        return 0, a.high // max(b.low, 1)
    return -1 << width, 1 << width


def _narrowed(
    t: LaneTerms, op: str, a: LaneTerm, b: LaneTerm, low: int, high: int
) -> LaneTerm | None:
    if not (a.is_extension or b.is_extension):
        return None
    bits = a.type.width // 2
    if op in SHIFTS and not (b.low >= 0 and b.high < bits):
        return None
    if op in _MODULAR or op == "shl":
        signed = low < 0
        if not range_fits(low, high, bits, signed):
            return None
        x, y = t.low_half(a), t.low_half(b)
        if x is None or y is None:
            return None
        return t.extend(binary(t, op, x, y), a.type, signed).within(low, high)
    if op in COMPARISONS or op in _EXTREMES or op in ("lshr", "ashr", "udiv", "urem"):
        for signed in [False] if op in ("lshr", "udiv", "urem") else [False, True]:
            pair = halves(t, [a, b], signed)
            if pair:
                unsigned = "lshr" if op == "ashr" else "u" + op[1:] if op[0] == "s" else op
                made = binary(t, op if signed else unsigned, pair[0], pair[1])
                return made if op in COMPARISONS else t.extend(made, a.type, signed)
    return None


def select(t: LaneTerms, condition: LaneTerm, a: LaneTerm, b: LaneTerm) -> LaneTerm:
    if condition.op == "constant" or a is b:
        return a if condition.number else b
    opposite = inverted(condition)
    if opposite is not None:
        return select(t, opposite, b, a)
    if a.type is I1:
        if a.is_number(-1):
            return binary(t, "or", condition, b)
        if b.is_number(-1):
            return binary(t, "or", invert(t, condition), a)
        condition.is_shared |= not (a.is_number(0) or b.is_number(0))
        others = b if b.is_number(0) else binary(t, "and", b, invert(t, condition))
        return binary(t, "or", binary(t, "and", condition, a), others)
    if a.op == "select" and a.operands[2] is b and t.is_private(a):
        return select(t, binary(t, "and", condition, a.operands[0]), a.operands[1], b)
    if a.type.is_int:
        for signed in (False, True):
            pair = halves(t, [a, b], signed)
            if pair:
                return t.extend(select(t, condition, pair[0], pair[1]), a.type, signed)
    return t.raw("select", a.type, [condition, a, b]).within(min(a.low, b.low), max(a.high, b.high))


# Truncation.


def resize(t: LaneTerms, a: LaneTerm, type: Type, signed: bool) -> LaneTerm:
    if type.width >= a.type.width:
        return t.extend(a, type, signed)
    if a.op == "sext" or a.op == "zext":
        return resize(t, a.operands[0], type, a.op == "sext")
    if type is I1:
        return with_number(t, "ne", a if a.fits(1, False) else with_number(t, "and", a, 1), 0)
    found = _saturation(t, a, type)
    if found is not None:
        return found
    narrow = _truncated(t, a, _DEEPEST) or t.raw("trunc", halved(a.type), [a])
    return resize(t, narrow.within(a.low, a.high), type, signed)


def _truncated(t: LaneTerms, a: LaneTerm, depth: int) -> LaneTerm | None:
    """The lower half, computed without the upper."""
    found = t.low_half(a)
    if found is not None or depth == 0 or len(a.operands) < 2 or not t.is_private(a):
        return found
    x, y = a.operands[-2], a.operands[-1]
    bits = a.type.width // 2
    if a.op in _MODULAR or a.op == "select" or (a.op == "shl" and y.low >= 0 and y.high < bits):
        left = _truncated(t, x, depth - 1)
        right = None if left is None else _truncated(t, y, depth - 1)
        if left is None or right is None:
            return None
        if a.op == "select":
            return select(t, a.operands[0], left, right)
        return binary(t, a.op, left, right)
    if a.op == "lshr" and y.is_number(1):
        mean = _average(t, x)
        return None if mean is None else t.low_half(mean)
    if a.op in ("lshr", "ashr") and y.is_number(bits) and x.op == "mul" and t.is_private(x):
        for signed in (False, True):
            pair = halves(t, x.operands, signed)
            if pair:
                return binary(t, "mulhs" if signed else "mulhu", pair[0], pair[1])
    return None


def _bounded(a: LaneTerm, op: str, limit: int) -> LaneTerm | None:
    return a.operands[0] if a.op == op and a.operands[1].is_number(limit) else None


def _saturation(t: LaneTerms, a: LaneTerm, type: Type) -> LaneTerm | None:
    """For a value that was held to the range of the type before it is cut to that."""
    for signed in (True, False):
        high = mask(type.width - int(signed))
        low = ~high if signed else 0
        below = _bounded(a, "smin", high)
        above = _bounded(a, "smax", low)
        inner = None if below is None else _bounded(below, "smax", low)
        inner = inner or (None if above is None else _bounded(above, "smin", high))
        if inner is not None:
            return clip(t, inner if signed else with_number(t, "smax", inner, 0), type, signed)
        if below is not None and below.low >= low:
            return clip(t, below, type, signed)
    below = _bounded(a, "umin", mask(type.width))
    return None if below is None else clip(t, below, type, False)


def clip(t: LaneTerms, a: LaneTerm, type: Type, signed: bool) -> LaneTerm:
    """The nearest value of a type that is no wider."""
    sign = "s" if signed else "u"
    while a.type is not type:
        narrow = t.half(a, signed)
        if narrow is None and (a.op == "add" or (a.op == "sub" and signed)):
            pair = halves(t, a.operands, signed)
            narrow = t.raw(f"{sign}{a.op}_sat", pair[0].type, pair) if pair else None
        a = narrow or t.raw(sign + "clip", halved(a.type), [a])
    return a
