"""Chooses the instruction for the top of a term, and how much of the term it does.

The answer is a term too. If its `op` is a mnemonic, its operands are in the order of the syntax.
If not, it is the same value in simpler operations, and the choice starts again.
"""

from __future__ import annotations

from typing import Final

from imugi.codegen.vector.lanewise.expansions import as_bits, divide_by_constant, expand_integer
from imugi.codegen.vector.lanewise.simplify import (
    COMMUTATIVE,
    COMPARISONS,
    SHIFTS,
    halves,
    invert,
    inverted,
    resize,
    with_number,
)
from imugi.codegen.vector.lanewise.terms import LaneTerm, LaneTerms
from imugi.ir.types import I1, Type
from imugi.support.bits import fits_signed, is_power_of_two, log2

_FAMILIES: Final = {
    **{"add": "vadd", "sub": "vsub", "mul": "vmul", "and": "vand", "or": "vor", "xor": "vxor"},
    **{"shl": "vsll", "lshr": "vsrl", "ashr": "vsra", "mulhs": "vmulh", "mulhu": "vmulhu"},
    **{"sdiv": "vdiv", "udiv": "vdivu", "srem": "vrem", "urem": "vremu"},
    **{"smin": "vmin", "smax": "vmax", "umin": "vminu", "umax": "vmaxu"},
    **{"sadd_sat": "vsadd", "uadd_sat": "vsaddu", "ssub_sat": "vssub", "usub_sat": "vssubu"},
    **{"sadd_halved": "vaadd", "uadd_halved": "vaaddu", "rotl": "vrol", "rotr": "vror"},
    "clmul": "vclmul",
}
_UNARY: Final = {
    **{"ctpop": "vcpop.v", "ctlz": "vclz.v", "cttz": "vctz.v"},
    **{"bswap": "vrev8.v", "bitreverse": "vbrev.v"},
}
_COMPLEMENTS: Final = {"and": "vmnand.mm", "or": "vmnor.mm", "xor": "vmxnor.mm"}


def choose_integer(t: LaneTerms, term: LaneTerm) -> LaneTerm:
    op = term.op
    a = term.operands[0]
    if op == "select":
        return _merge(t, term)
    if op in COMPARISONS:
        return _compare(t, op, a, term.operands[1])
    if term.type is I1:
        return _mask_logic(t, op, a, term.operands[1])
    if op == "sext" or op == "zext":
        if a.type is I1:
            values = [t.constant(term.type, each) for each in (1 if op == "zext" else -1, 0)]
            return t.new("select", term.type, [a, *values])
        return t.new(f"v{op}.vf{term.type.width // a.type.width}", term.type, [a])
    if op in ("trunc", "sclip", "uclip"):
        return _narrow(t, term)
    if op in _UNARY and t.has(_UNARY[op], a.type.width):
        return t.new(_UNARY[op], term.type, [a])
    family = _FAMILIES.get(op)
    if family is None or not t.has(family + ".vv", a.type.width):
        return expand_integer(t, term)
    b = term.operands[1]
    found = _combined(t, op, a, b)
    if found is None:
        if op in COMMUTATIVE and a.is_uniform and not b.is_uniform:
            a, b = b, a
        is_amount = op in SHIFTS or op.startswith("rot")
        found = with_form(t, family + ".v", term.type, a, b, is_amount)
        found.rounding = term.rounding
    return found


def with_form(
    t: LaneTerms, stem: str, type: Type, a: LaneTerm, b: LaneTerm, is_amount: bool = False
) -> LaneTerm:
    """Adds the last letter, for what `b` is. Of an amount, only the low bits are read."""
    row = t.table.get(stem + "i")
    if b.op == "constant" and row is not None and row.operands[-1].field.fits(b.number):
        return t.new(stem + "i", type, [a, b])
    is_scalar = t.fits_register(b) or (is_amount and b.is_uniform)
    return t.new(stem + scalar_letter(b) if is_scalar else stem + "v", type, [a, b])


def scalar_letter(a: LaneTerm) -> str:
    return "f" if a.type.is_float else "x"


def _combined(t: LaneTerms, op: str, a: LaneTerm, b: LaneTerm) -> LaneTerm | None:
    """Something better than the plain instruction."""
    type = a.type
    if op == "add" or op == "sub":
        found = _accumulate(t, op, a, b) or (_accumulate(t, op, b, a) if op == "add" else None)
        found = found or _widening_sum(t, op, a, b)
        if found is None and op == "sub" and t.fits_register(a) and not b.is_uniform:
            return with_form(t, "vrsub.v", type, b, a)
        return found
    if op == "mul" or op == "shl":
        return _scale(t, op, a, b)
    if op[1:] in ("div", "rem") and b.op == "constant":
        return divide_by_constant(t, op, a, b)
    if op == "and" and t.has("vandn.vv", type.width):
        for kept, other in ((a, b), (b, a)):
            cleared = inverted(other)
            if cleared is not None and not kept.is_uniform:
                return with_form(t, "vandn.v", type, kept, cleared)
    if op == "rotl" and b.op == "constant":
        return t.raw("rotr", type, [a, t.constant(type, -b.number % type.width)])
    return None


def _scale(t: LaneTerms, op: str, a: LaneTerm, b: LaneTerm) -> LaneTerm | None:
    type = a.type
    if op == "shl" and a.is_extension and t.has("vwsll.vv", max(type.width // 2, 8)):
        narrow = t.half(a, False)
        amount = b if b.is_uniform else t.low_half(b)
        if narrow is not None and amount is not None:
            return with_form(t, "vwsll.v", type, narrow, amount, True)
    factors = _factors(t, op, a, b)
    signs, pair = _narrow_factors(t, factors)
    if pair:
        if signs == "us":  # There is no such product: the signed factor must be a vector.
            signs, pair = "su", pair[::-1]
        return with_form(t, f"vwmul{signs}.v", type, pair[0], pair[1])
    if op == "mul" and b.op == "constant" and is_power_of_two(b.unsigned):
        return with_number(t, "shl", a, log2(b.unsigned))
    return None


def _factors(t: LaneTerms, op: str, a: LaneTerm, b: LaneTerm) -> list[LaneTerm]:
    if op == "mul":
        return [a, b]
    is_scaling = op == "shl" and b.op == "constant" and b.unsigned < a.type.width
    return [a, t.constant(a.type, 1 << b.unsigned)] if is_scaling else []


def _narrow_factors(t: LaneTerms, factors: list[LaneTerm]) -> tuple[str, list[LaneTerm]]:
    """Both at half their width, with the letters that tell which are unsigned."""
    if not any([each.is_extension for each in factors]):
        return "", []
    for signs in ("", "u", "su", "us"):
        a = t.half(factors[0], signs in ("", "su"))
        b = t.half(factors[1], signs in ("", "us"))
        if a is not None and b is not None:
            return signs, [a, b]
    return "", []


def _accumulate(t: LaneTerms, op: str, total: LaneTerm, product: LaneTerm) -> LaneTerm | None:
    """These overwrite an operand, so they gain only if one is not needed afterwards."""
    if len(product.operands) != 2 or not t.is_private(product):
        return None
    factors = _factors(t, product.op, product.operands[0], product.operands[1])
    if not factors:
        return None
    signs, pair = _narrow_factors(t, factors)
    if pair:
        if op == "sub" or total.is_uniform:
            return None
        a, b = pair
        letter = "x" if t.fits_register(b) else "v"
        if signs == "su" and letter == "v":  # Its letters are for `b`, then `a`.
            a, b = b, a
        else:
            signs = signs[::-1]
        return t.new(f"vwmacc{signs}.v{letter}", total.type, [total, b, a])
    a, b = factors
    names = ("vmacc", "vmadd") if op == "add" else ("vnmsac", "vnmsub")
    if total.is_uniform and (t.graph.block.loop is None or not t.is_private(a)):
        return None
    return multiply_add(t, names[0], names[1], a, b, total)


def multiply_add(
    t: LaneTerms, on_total: str, on_factor: str, a: LaneTerm, b: LaneTerm, total: LaneTerm
) -> LaneTerm:
    """Only `b` may come from a scalar register."""
    form = ".v" + (scalar_letter(b) if t.fits_register(b) else "v")
    if total.is_uniform or not t.is_here(total):
        return t.new(on_factor + form, total.type, [a, b, total])
    return t.new(on_total + form, total.type, [total, b, a])


def _widening_sum(t: LaneTerms, op: str, a: LaneTerm, b: LaneTerm) -> LaneTerm | None:
    for signed in (True, False):
        pair = halves(t, [a, b], signed)
        if pair and not a.is_uniform:
            return with_form(t, f"vw{op}{'' if signed else 'u'}.v", a.type, pair[0], pair[1])
    for wide, other in [(a, b), (b, a)] if op == "add" else [(a, b)]:
        signed = other.op == "sext"
        narrow = t.half(other, signed) if other.is_extension and not wide.is_uniform else None
        if narrow is not None:
            return t.new(f"vw{op}{'' if signed else 'u'}.wv", a.type, [wide, narrow])
    if op == "add" and b.is_uniform and not t.fits_register(b) and b.fits(32, False):
        narrow = t.half(b, False)
        return None if narrow is None else t.new("vwaddu.wx", a.type, [a, narrow])
    return None


def _narrow(t: LaneTerms, term: LaneTerm) -> LaneTerm:
    """Each of these shifts as it narrows."""
    a = term.operands[0]
    if a.op == "udiv" and a.operands[1].op == "constant" and t.is_private(a):
        a = divide_by_constant(t, a.op, a.operands[0], a.operands[1]) or a  # It ends in a shift.
    amount = t.constant(term.type, 0)
    shift = "ashr" if term.op == "sclip" else "lshr"
    if a.op == shift or (a.op == "ashr" and term.op == "trunc"):
        given = a.operands[1]
        narrow = given if given.is_uniform else t.low_half(given)
        if t.is_here(a) and (narrow is not None or t.is_private(a)):
            amount = narrow or resize(t, given, term.type, False)
            shift, a = a.op, a.operands[0]
    family = {"sclip": "vnclip", "uclip": "vnclipu"}.get(term.op) or "vn" + _FAMILIES[shift][1:]
    made = with_form(t, family + ".w", term.type, a, amount, True)
    if term.op != "trunc":
        made.rounding = "rdn"
    return made


def _compare(t: LaneTerms, op: str, a: LaneTerm, b: LaneTerm) -> LaneTerm:
    """There is no `>` of two vectors, no `>=` at all, and no `<` with an immediate."""
    if op[1:] in ("lt", "ge") and b.op == "constant":
        if b.number == (0 if op[0] == "u" else -1 << a.type.width - 1):
            return t.constant(I1, int(op[1:] == "ge"))
        op, b = op[0] + ("le" if op[1:] == "lt" else "gt"), t.constant(b.type, b.number - 1)
    if not t.fits_register(b):
        if op[1:] in ("gt", "ge"):
            op, a, b = COMPARISONS[op][1], b, a
        return t.new(_comparison_name(op) + ".vv", I1, [a, b])
    if op[1:] == "ge":
        below = t.new(_comparison_name(COMPARISONS[op][0]) + ".vx", I1, [a, b])
        return t.new("vmnand.mm", I1, [below, below])
    return with_form(t, _comparison_name(op) + ".v", I1, a, b)


def _comparison_name(op: str) -> str:
    return "vms" + op[-2:] + ("u" if op[0] == "u" else "")


def _mask_logic(t: LaneTerms, op: str, a: LaneTerm, b: LaneTerm) -> LaneTerm:
    if op == "xor" and b.is_number(-1):
        if a.op in _COMPLEMENTS and t.is_private(a):
            return t.new(_COMPLEMENTS[a.op], I1, a.operands)
        return t.new("vmnand.mm", I1, [a, a])
    not_a, not_b = inverted(a), inverted(b)
    if not_a is not None and not_b is not None:
        name = {"and": "vmnor.mm", "or": "vmnand.mm", "xor": "vmxor.mm"}[op]
        return t.new(name, I1, [not_a, not_b])
    if not_a is not None:
        a, not_b = b, not_a
    if not_b is None:
        return t.new(f"vm{op}.mm", I1, [a, b])
    return t.new("vmxnor.mm" if op == "xor" else f"vm{op}n.mm", I1, [a, not_b])


def _merge(t: LaneTerms, term: LaneTerm) -> LaneTerm:
    """Only the value for true can be a scalar, or be computed under the mask."""
    condition, a, b = term.operands
    is_free = condition.op in COMPARISONS and t.is_private(condition)
    if _is_maskable(t, b, a) and not _is_maskable(t, a, b):
        swaps = is_free or term.type.width > t.bits_in_lane
    else:
        swaps = is_free and b.is_uniform and not a.is_uniform and not _is_maskable(t, a, b)
        swaps = swaps and t.graph.block.loop is None
    if swaps:
        condition, a, b = invert(t, condition), b, a
    return merge(t, condition, a, b)


def merge(t: LaneTerms, condition: LaneTerm, a: LaneTerm, b: LaneTerm) -> LaneTerm:
    if a.type.is_float and a.is_uniform and (a.op == "constant" or not t.fits_register(a)):
        bits = as_bits(t, a)
        a = bits if t.fits_register(bits) else a
    if a.op == "constant" and a.type.is_int and fits_signed(a.number, 5):
        name = "vmerge.vim"
    elif t.fits_register(a):
        name = "vfmerge.vfm" if a.type.is_float else "vmerge.vxm"
    else:
        name = "vmerge.vvm"
    made = t.new(name, b.type, [b, a])
    made.mask = condition
    return made


def _is_maskable(t: LaneTerms, a: LaneTerm, other: LaneTerm) -> bool:
    """Could it be computed into the registers of the other?"""
    return a.op != "select" and t.is_private(a) and any([each is other for each in a.operands])
