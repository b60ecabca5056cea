"""Gives each integer the narrowest lanes that will do, since a narrow lane is a cheap one.

C computes `(a[i] + b[i] + 1) >> 1` in 32 bits, though the bytes' sum needs 9 and the result 8. Two
facts allow less. A value that is known to be small is computed narrow, and extended if a user needs
it wide. And where a user needs only low bits, sums, products and logic need only those of their
operands. Comparisons, right shifts and the like need the whole of each operand.

Changing the width costs an instruction, unless a neighbour does it for nothing. So nothing is made
narrower than its operands come, and nothing is widened before it has to be.
"""

from __future__ import annotations

from typing import Final, final

from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op, Pred, is_signed_predicate
from imugi.ir.types import I1, int_type
from imugi.passes.vector.loop_vectorize.recipes import Does, LaneRecipe, Recipes

_WIDTHS: Final = (8, 16, 32, 64)
_EXTREMES: Final = ("smax", "smin", "umax", "umin")
_WHOLE_NAMES: Final = ("abs", "ctpop", "usub.sat", *_EXTREMES)
_AS_UNSIGNED: Final = {Op.ASHR: Op.LSHR, Op.SDIV: Op.UDIV, Op.SREM: Op.UREM}


def natural_width(low: int, high: int) -> int:
    """Of the narrowest lane that holds the interval: as unsigned, unless some of it is below 0."""
    return _rounded(high.bit_length() if low >= 0 else max(high, ~low).bit_length() + 1)


def _rounded(bits: int) -> int:
    return next(iter([width for width in _WIDTHS if width >= bits]), 128)


def _is_number(recipe: LaneRecipe) -> bool:
    return recipe.type.is_int and recipe.type is not I1


def _inputs(recipe: LaneRecipe) -> list[LaneRecipe]:
    return [each for each in recipe.operands if _is_number(each)]


def _keeps_low_bits(recipe: LaneRecipe) -> bool:
    """Do its low bits depend only on those of its operands?"""
    kind = recipe.kind
    if not recipe.is_lane_wise:
        return False
    if kind == Op.SHL:
        return recipe.operands[1].low >= 0 and recipe.operands[1].high < recipe.type.width
    return Is.RING_OPERATOR[kind] or Is.BITWISE[kind] or kind == Op.SELECT


def _reads_whole(recipe: LaneRecipe) -> bool:
    """Is it the same in any width that holds its operands and its result?"""
    kind = recipe.kind
    if not recipe.is_lane_wise:
        return False
    return Is.DIVISION[kind] or kind in (Op.LSHR, Op.ASHR, Op.FREEZE) or recipe.name in _WHOLE_NAMES


@final
class Narrower:
    """Lane-wise recipes are made anew. The others stay, and get new operands."""

    def __init__(self, recipes: Recipes) -> None:
        self.recipes = recipes
        self._made: dict[tuple[LaneRecipe, int], LaneRecipe] = {}
        self._homes: dict[LaneRecipe, int] = {}
        self._floors: dict[LaneRecipe, int] = {}

    def whole(self, recipe: LaneRecipe) -> LaneRecipe:
        return self._at(recipe, recipe.type.width)

    def _at(self, recipe: LaneRecipe, width: int) -> LaneRecipe:
        """Its low bits."""
        found = self._made.get((recipe, width))
        if found is None:
            found = self._made[recipe, width] = self._make(recipe, width)
        return found

    def _make(self, recipe: LaneRecipe, width: int) -> LaneRecipe:
        recipes = self.recipes
        if width == recipe.type.width and not recipe.is_lane_wise:
            self._made[recipe, width] = recipe
            recipe.operands = [self.whole(each) for each in recipe.operands]
            recipe.next = None if recipe.next is None else self.whole(recipe.next)
            return recipe
        if not _is_number(recipe) or (recipe.is_uniform and width == recipe.type.width):
            return self._rebuilt(recipe)
        home = recipe.type.width if recipe.is_uniform else self._home(recipe)
        if home < width:
            found = self._at(recipe, home)
        elif recipe.is_uniform or not recipe.is_lane_wise:
            found = self._of_leaf(recipe, width)
        elif Is.INTEGER_CAST[recipe.kind]:
            source = recipe.operands[0]
            found = self._at(source, min(width, source.type.width))
            recipes.source = recipe.source
            return recipes.resize(found, int_type(width), recipe.kind == Op.SEXT)
        elif _keeps_low_bits(recipe):
            found = self._of_low_bits(recipe, width)
        elif _reads_whole(recipe):
            found = self._idiom(recipe, width) or self._of_whole(recipe, width)
        else:
            found = self._rebuilt(recipe)
        recipes.source = recipe.source
        return recipes.resize(found, int_type(width), recipe.low < 0)

    def _of_leaf(self, recipe: LaneRecipe, width: int) -> LaneRecipe:
        if recipe.kind != Does.COUNTER or recipe.is_uniform:
            return self.whole(recipe)
        made = self.recipes.special(Does.COUNTER, int_type(width), [], recipe.loop)
        made.affine = recipe.affine
        return made

    def _home(self, recipe: LaneRecipe) -> int:
        """The width in which its whole value is cheapest."""
        found = self._homes.get(recipe)
        if found is None:
            found = natural_width(recipe.low, recipe.high)
            inputs = [each for each in _inputs(recipe) if not each.is_uniform]
            is_cast = recipe.is_lane_wise and Is.INTEGER_CAST[recipe.kind]
            if (is_cast or _keeps_low_bits(recipe) or _reads_whole(recipe)) and inputs:
                is_cut = recipe.kind == Op.TRUNC or _keeps_low_bits(recipe)
                widths = [self._floor(each) if is_cut else self._home(each) for each in inputs]
                found = found if self._is_narrow_idiom(recipe) else max(found, *widths)
            elif recipe.kind != Does.COUNTER and not (is_cast or recipe.kind == Op.SELECT):
                found = recipe.type.width
            found = self._homes[recipe] = min(found, recipe.type.width)
        return found

    def _floor(self, recipe: LaneRecipe) -> int:
        """The least width in which its low bits come with no instruction to cut them."""
        found = self._floors.get(recipe)
        if found is None:
            inputs = [each for each in _inputs(recipe) if not each.is_uniform]
            is_cast = recipe.is_lane_wise and Is.INTEGER_CAST[recipe.kind]
            if recipe.kind == Does.COUNTER or is_cast or _keeps_low_bits(recipe):
                found = min([self._floor(each) for each in inputs], default=8)
            elif recipe.kind in (Op.LSHR, Op.ASHR) or recipe.name in _EXTREMES:
                found = max(self._home(recipe) // 2, 8)
            else:
                found = self._home(recipe)
            found = self._floors[recipe] = min(found, recipe.type.width)
        return found

    def _rebuilt(self, recipe: LaneRecipe) -> LaneRecipe:
        """In its own type. A comparison or a conversion may read narrower operands."""
        recipes = self.recipes
        inputs = _inputs(recipe)
        kind = recipe.kind
        is_conversion = kind == Op.SITOFP or kind == Op.UITOFP
        if recipe.is_uniform or not inputs or not (kind == Op.ICMP or is_conversion):
            operands = [self.whole(each) for each in recipe.operands]
            recipes.source = recipe.source
            return recipes.like(recipe, recipe.type, operands)
        low = min([each.low for each in inputs])
        width = natural_width(low, max([each.high for each in inputs]))
        width = max(width, *[self._home(each) for each in inputs if not each.is_uniform])
        if is_conversion:
            is_signed = kind == Op.SITOFP
            width = max(width, recipe.type.width // 2) if is_signed or low >= 0 else 64
            source = self._at(inputs[0], min(width, inputs[0].type.width))
            recipes.source = recipe.source
            return recipes.make(Op.UITOFP if low >= 0 else kind, recipe.type, [source])
        left, right = [self._at(each, min(width, each.type.width)) for each in inputs]
        predicate = recipe.predicate
        if low >= 0 and is_signed_predicate(predicate):
            predicate += Pred.UGT - Pred.SGT
        recipes.source = recipe.source
        return recipes.compare(predicate, left, right)

    def _of_low_bits(self, recipe: LaneRecipe, width: int) -> LaneRecipe:
        shift = _rotation(self.recipes, recipe, width)
        if shift is not None:
            value, amount = [self._at(each, width) for each in shift.operands]
            self.recipes.source = recipe.source
            return self.recipes.call(
                "fshl" if shift.kind == Op.SHL else "fshr", [value, value, amount]
            )
        width = max(width, self._floor(recipe))
        if recipe.kind == Op.SHL:
            width = max(width, _rounded(recipe.operands[1].high + 1))
        operands = [self._at(each, width if _is_number(each) else 1) for each in recipe.operands]
        self.recipes.source = recipe.source
        if recipe.kind == Op.SELECT:
            return self.recipes.select(operands[0], operands[1], operands[2])
        return self.recipes.binary(recipe.kind, operands[0], operands[1])

    def _of_whole(self, recipe: LaneRecipe, wanted: int) -> LaneRecipe:
        kind = recipe.kind
        name = recipe.name
        inputs = _inputs(recipe)
        full = recipe.type.width
        is_shift = kind == Op.LSHR or kind == Op.ASHR
        low = min([each.low for each in (inputs[:1] if is_shift else inputs)])
        high = max([each.high for each in (inputs[:1] if is_shift else inputs)])
        width = max(natural_width(low, high), wanted)
        if kind == Op.FREEZE:
            width = self._home(recipe)  # Two of them might differ.
        elif low < 0 and (kind in (Op.LSHR, Op.UDIV, Op.UREM) or name in ("ctpop", "usub.sat")):
            width = full
        elif Is.DIVISION[kind] and inputs[1].low < 0:
            width = full  # The quotient by -1 may not fit.
        is_natural = low >= 0
        if is_shift:
            most = inputs[1].high if inputs[1].low >= 0 else full
            width = max(width, _rounded(most + 1))
            if _rounded(wanted + most) < min(width, full):  # No bit from above comes down.
                width, is_natural = _rounded(wanted + most), True
        width = min(max(width, self._floor(inputs[0])), full)
        operands = [self._at(each, width if _is_number(each) else 1) for each in recipe.operands]
        self.recipes.source = recipe.source
        if is_natural and name == "abs":
            return operands[0]
        if is_natural:
            kind = _AS_UNSIGNED.get(kind, kind)
            name = "u" + name[1:] if name in _EXTREMES else name
        return self.recipes.make(kind, operands[0].type, operands, name)

    def _is_narrow_idiom(self, recipe: LaneRecipe) -> bool:
        return _saturation(recipe)[0] != "" or _distance(recipe) != 0

    def _idiom(self, recipe: LaneRecipe, wanted: int) -> LaneRecipe | None:
        """What needs a wider type in C, but not in vector instructions."""
        recipes = self.recipes
        name, width, inner = _saturation(recipe)
        if not name:
            width, inner = _distance(recipe), recipe.operands[0]
        if not width:
            return None
        operands = [self._at(each, width) for each in inner.operands]
        recipes.source = recipe.source
        if name:
            return recipes.call(name, operands)
        sign = "u" if min([each.low for each in inner.operands]) >= 0 else "s"
        most, least = recipes.call(f"{sign}max", operands), recipes.call(f"{sign}min", operands)
        return recipes.binary(Op.SUB, most, least)


def _operand_interval(recipe: LaneRecipe) -> tuple[int, int]:
    return min([each.low for each in recipe.operands]), max([each.high for each in recipe.operands])


def _rotation(recipes: Recipes, recipe: LaneRecipe, width: int) -> LaneRecipe | None:
    """Are these low bits `x << k | x >> width - k`, or its mirror image? Returns the shift by `k`.

    Unless `k` is between 0 and the width, one of the shifts is poison.
    """
    if recipe.kind != Op.OR or {each.kind for each in recipe.operands} != {Op.SHL, Op.LSHR}:
        return None
    for shift, other in (recipe.operands, recipe.operands[::-1]):
        value, rest = other.operands
        if value is not shift.operands[0] or value.low < 0 or value.high >> width:
            return None
        parts = rest.operands if rest.kind == Op.SUB else []
        if isinstance(rest.value, Instruction) and rest.value.opcode == Op.SUB:
            parts = [recipes.given(each) for each in rest.value.operands]
        if parts and parts[0].constant == width and parts[1] is shift.operands[1]:
            return shift
    return None


def _distance(recipe: LaneRecipe) -> int:
    """For `abs(a - b)` of narrow numbers, their width; else 0."""
    if recipe.name != "abs" or recipe.operands[0].kind != Op.SUB:
        return 0
    low, high = _operand_interval(recipe.operands[0])
    width = natural_width(low, high)
    return width if width < recipe.type.width else 0


def _saturation(recipe: LaneRecipe) -> tuple[str, int, LaneRecipe]:
    """For a sum or difference clamped to its operands' type: the intrinsic, width and sum."""
    inner = recipe
    while inner.name in ("smax", "smin", "umin") and inner.operands[1].constant is not None:
        if inner.name == "umin" and min([each.low for each in inner.operands]) < 0:
            break
        inner = inner.operands[0]
    if inner is recipe or inner.kind not in (Op.ADD, Op.SUB):
        return "", 0, inner
    low, high = _operand_interval(inner)
    width = natural_width(low, high)
    least, most = (0, (1 << width) - 1) if low >= 0 else (-1 << width - 1, (1 << width - 1) - 1)
    # Clamps in a row are one clamp, to the interval of the result.
    is_clamp = recipe.low == max(inner.low, least) and recipe.high == min(inner.high, most)
    if width >= recipe.type.width or not is_clamp:
        return "", 0, inner
    return f"{'u' if low >= 0 else 's'}{'add' if inner.kind == Op.ADD else 'sub'}.sat", width, inner
