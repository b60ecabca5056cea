"""Better recipes for what scalar code spells in another way."""

from __future__ import annotations

from typing import Final

from imugi.ir.opcodes import Op, Pred, inverse_predicate, is_signed_predicate
from imugi.ir.types import I1, Type
from imugi.passes.vector.loop_vectorize.recipes import Does, LaneRecipe, Recipes, conjuncts_of
from imugi.support.bits import is_power_of_two, log2, to_signed

EXPANDED: Final = (
    "scmp ucmp uadd.with.overflow usub.with.overflow sadd.with.overflow ssub.with.overflow".split()
)


def expansion(
    recipes: Recipes, name: str, operands: list[LaneRecipe], type: Type, member: int
) -> LaneRecipe:
    """Of an intrinsic that vectors have no instruction for, or of one member of its result."""
    left, right = operands
    less = Pred.SLT if name[0] == "s" else Pred.ULT
    if name.endswith("cmp"):
        above = recipes.resize(recipes.compare(less, right, left), type, False)
        return recipes.select(recipes.compare(less, left, right), recipes.number(type, -1), above)
    is_sum = name[1:4] == "add"
    result = recipes.binary(Op.ADD if is_sum else Op.SUB, left, right)
    if member == 0:
        return result
    moved_back = (
        recipes.compare(less, result, left) if is_sum else recipes.compare(less, left, result)
    )
    if less == Pred.ULT:
        return moved_back
    return recipes.binary(
        Op.XOR, moved_back, recipes.compare(less, right, recipes.number(right.type, 0))
    )


def comparison(
    recipes: Recipes, predicate: int, operands: list[LaneRecipe], flags: int
) -> LaneRecipe:
    narrow, is_unsigned = _as_narrow_as_phi(recipes, operands)
    if is_unsigned and is_signed_predicate(predicate):
        predicate += Pred.UGT - Pred.SGT
    return recipes.compare(predicate, narrow[0], narrow[1], flags)


def extreme(recipes: Recipes, name: str, operands: list[LaneRecipe]) -> LaneRecipe:
    narrow, is_unsigned = _as_narrow_as_phi(recipes, operands)
    made = recipes.call("u" + name[1:] if is_unsigned else name, narrow)
    return recipes.resize(made, operands[0].type, not is_unsigned)


def _as_narrow_as_phi(
    recipes: Recipes, operands: list[LaneRecipe]
) -> tuple[list[LaneRecipe], bool]:
    """C widens a narrow maximum to compare it. This undoes that, and tells if it was unsigned."""
    for wide, other in (operands, operands[::-1]):
        phi = wide.operands[0] if wide.is_extension else wide
        if phi is not wide and phi.kind == Does.UNKNOWN and phi.type is not I1:
            if wide.low <= other.low and other.high <= wide.high:
                return [recipes.resize(e, phi.type, False) for e in operands], wide.kind == Op.ZEXT
    return operands, False


def choice(recipes: Recipes, test: LaneRecipe, yes: LaneRecipe, no: LaneRecipe) -> LaneRecipe:
    """A select."""
    if no.kind == Op.SELECT and no.type is not test.type:
        # The second arm of an `else if` need not ask again.
        parts = conjuncts_of(no.operands[0])
        rest = [each for each in parts if each is not recipes.negation(test)]
        if len(rest) < len(parts):
            no = choice(recipes, recipes.all_of(rest), no.operands[1], no.operands[2])
    if test.kind == Op.XOR and _saturates(recipes, test, yes, no):
        return recipes.call("sadd.sat" if no.kind == Op.ADD else "ssub.sat", no.operands.copy())
    if test.kind == Op.ICMP:
        is_equality = test.predicate == Pred.EQ or test.predicate == Pred.NE
        if is_equality and yes.type.is_int and test.operands in ([yes, no], [no, yes]):
            return no if test.predicate == Pred.EQ else yes  # As in `if (x != last) last = x`.
        if test.predicate == Pred.ULT and yes.constant == -1 and no.kind == Op.ADD:
            if test.operands[0] is no and test.operands[1] in no.operands:
                return recipes.call("uadd.sat", no.operands.copy())
        clamp = _clamp(recipes, test, test.predicate, yes, no)
        clamp = clamp or _clamp(recipes, test, inverse_predicate(test.predicate), no, yes)
        if clamp is not None:
            return clamp
    return recipes.select(test, yes, no)


def _saturates(recipes: Recipes, test: LaneRecipe, end: LaneRecipe, result: LaneRecipe) -> bool:
    """Is it `overflows(a + b) ? (b < 0 ? least : most) : a + b`, or the like for a difference?"""
    if result.kind not in (Op.ADD, Op.SUB) or end.kind != Op.SELECT or result.type is I1:
        return False
    is_sum, operands = result.kind == Op.ADD, result.operands
    name = "sadd.with.overflow" if is_sum else "ssub.with.overflow"
    orders = [operands, operands[::-1]] if is_sum else [operands]
    if test not in [expansion(recipes, name, each, I1, 1) for each in orders]:
        return False
    sign, yes, no = end.operands
    if sign.kind != Op.ICMP or sign.operands[0] not in operands:
        return False
    # Where it overflows, no operand is 0, but for the first of a difference.
    is_minuend = not is_sum and sign.operands[0] is operands[0]
    bound = sign.operands[1].constant
    if sign.predicate == Pred.SGT and (bound == -1 or (bound == 0 and not is_minuend)):
        yes, no = no, yes
    elif sign.predicate != Pred.SLT or bound != 0:
        return False
    least, most = (yes, no) if is_sum or is_minuend else (no, yes)
    half = 1 << result.type.width - 1
    return least.constant == -half and most.constant == half - 1


def _clamp(
    recipes: Recipes, test: LaneRecipe, predicate: int, end: LaneRecipe, rest: LaneRecipe
) -> LaneRecipe | None:
    """`x < 0 ? 0 : min(x >> 8, 255)` as a maximum and a minimum, which one instruction can do."""
    tested, bound = test.operands[0], test.operands[1].constant
    if bound is None or end.constant is None or not Pred.SGT <= predicate <= Pred.SLE:
        return None
    is_lower = predicate in (Pred.SLT, Pred.SLE)
    bound += predicate in (Pred.SLE, Pred.SGT)  # Now it is the least of the upper side.
    value = rest.operands[0] if rest.kind == Op.TRUNC else rest
    is_natural = is_lower and bound >= 0  # Of `tested`, where `rest` counts.
    other: LaneRecipe | None = None
    if value.name == ("smin" if is_lower else "smax") or (value.name == "umin" and is_natural):
        value, other = value.operands
    if value.kind == Op.ASHR or (value.kind == Op.LSHR and is_natural):
        shift = value.operands[1].constant
        if value.operands[0] is tested and shift is not None and 0 < shift < value.type.width:
            if bound % (1 << shift):
                return None
            bound >>= shift
            tested = value = recipes.binary(Op.ASHR, tested, value.operands[1])
    limits = [
        each for each in (bound - 1, bound) if to_signed(each, end.type.width) == end.constant
    ]
    if value is not tested or not limits or to_signed(limits[0], value.type.width) != limits[0]:
        return None
    if other is not None:
        if other.constant is None or (other.constant < bound) == is_lower:
            return None
    value = recipes.call(
        "smax" if is_lower else "smin", [value, recipes.number(value.type, limits[0])]
    )
    if other is not None:
        value = recipes.call("smin" if is_lower else "smax", [value, other])
    return recipes.resize(value, end.type, True)


def arithmetic(
    recipes: Recipes, opcode: int, left: LaneRecipe, right: LaneRecipe, flags: int
) -> LaneRecipe:
    divisor = right.constant or 0
    if opcode == Op.SDIV and divisor > 1 and is_power_of_two(divisor):
        # A shift rounds down, so a negative number is raised first.
        rounded = left
        if left.low < 0:
            raised = recipes.binary(Op.ADD, left, recipes.number(left.type, divisor - 1))
            is_negative = recipes.compare(Pred.SLT, left, recipes.number(left.type, 0))
            rounded = recipes.select(is_negative, raised, left)
            rounded.low, rounded.high = left.low, max(left.high, divisor - 2)
        return recipes.binary(Op.ASHR, rounded, recipes.number(left.type, log2(divisor)))
    made = recipes.binary(opcode, left, right, flags)
    if opcode == Op.ADD and left.kind == Op.MUL and right.kind == Op.MUL:
        _bound_blend(made, left, right)
        _bound_blend(made, right, left)
    return made


def _bound_blend(total: LaneRecipe, first: LaneRecipe, second: LaneRecipe) -> None:
    """`a * x + b * (255 - x)` is at most 255 times the greater of `a` and `b`."""
    for weight, a in (first.operands, first.operands[::-1]):
        for rest, b in (second.operands, second.operands[::-1]):
            whole = _whole(weight, rest)
            if whole and min(a.low, b.low, total.low) >= 0:
                total.high = min(total.high, whole * max(a.high, b.high))


def _whole(weight: LaneRecipe, rest: LaneRecipe) -> int:
    """What the two add up to, if that is a constant and neither is negative; else 0."""
    if weight.low < 0 or rest.low < 0:
        return 0
    if rest.kind == Op.SUB and rest.operands[1] is weight:
        return max(rest.operands[0].constant or 0, 0)
    if rest.kind == Op.XOR and rest.operands[0] is weight:
        ones = rest.operands[1].constant or 0
        return ones if weight.high <= ones and is_power_of_two(ones + 1) else 0
    if rest.kind == Op.ZEXT and weight.kind == Op.ZEXT and rest.operands[0].kind == Op.XOR:
        narrow, ones_too = rest.operands[0].operands
        if narrow is weight.operands[0] and ones_too.constant == -1:
            return (1 << narrow.type.width) - 1
    return 0
