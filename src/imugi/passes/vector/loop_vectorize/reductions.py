"""Phis that only gather terms: `sum += x`, or `most = max(most, x)`, perhaps under a condition.

The chain from the phi to its next value is taken apart into terms, each with a mask. Each lane then
gathers its own, and they are combined after the loop. Floats that must be added in order, and
counts of lanes, are instead gathered into a scalar on every trip.

A checksum may drop its high bits on each trip, as in `sum = (sum + x) & 255`. No low bit of a sum
depends on a higher one, so they are dropped once, after the loop.
"""

from __future__ import annotations

from typing import Final, TypeAlias, final

from imugi.ir.constants import const_float, const_int
from imugi.ir.floats import from_double
from imugi.ir.opcodes import OPCODE_NAMES, Flag, Op
from imugi.ir.types import I1, Type, int_type
from imugi.ir.value import Value
from imugi.passes.vector.loop_vectorize.chains import PhiChain
from imugi.passes.vector.loop_vectorize.narrowing import natural_width
from imugi.passes.vector.loop_vectorize.packing import pack_stores
from imugi.passes.vector.loop_vectorize.plan import StaysScalar, VectorPlan
from imugi.passes.vector.loop_vectorize.recipes import Does, LaneRecipe
from imugi.support.bits import is_power_of_two

OPERATORS: Final = {
    name: OPCODE_NAMES.index(name) for name in "add mul and or xor fadd fmul".split()
}
PRODUCTS: Final = ("mul", "fmul")
# The name of each in `llvm.vector.reduce`.
REDUCED_AS: Final = {
    **{name: name for name in [*OPERATORS, "smax", "smin", "umax", "umin"]},
    **{"maxnum": "fmax", "minnum": "fmin", "maximum": "fmaximum", "minimum": "fminimum"},
}
_MAX_TERMS: Final = 32
_FEW_TRIPS: Final = 16  # One vector mostly holds them, so lanes have nothing to gather.

Term: TypeAlias = tuple[
    LaneRecipe, LaneRecipe, bool
]  # A mask, a value, and whether it is subtracted.


@final
class Reduction:
    """The result is `scalar`, combined with all lanes of `vector` if there is one."""

    def __init__(self, name: str, start: LaneRecipe) -> None:
        self.name = name
        self.flags = Flag.FAST
        self.scalar = start
        self.vector: LaneRecipe | None = None
        self.is_signed = False  # Of lanes that are narrower than the result.
        self.is_ordered = False
        self.kept = 0  # The mask of its low bits, if the others are dropped.


def understand_reduction(plan: VectorPlan, chain: PhiChain) -> None:
    _Gatherer(plan, chain).reduce()


def identity_of(name: str, type: Type) -> Value | None:
    if name == "fadd":
        return const_float(type, 1 << (type.width - 1))  # Minus zero.
    if name == "fmul":
        return const_float(type, from_double(type, 1.0))
    half = 1 << (type.width - 1)
    numbers = {"mul": 1, "and": -1, "umin": -1, "smax": -half, "smin": half - 1}
    return const_int(type, numbers.get(name, 0)) if type.is_int else None


def reduce_now(
    plan: VectorPlan, name: str, mask: LaneRecipe, total: LaneRecipe, term: LaneRecipe
) -> LaneRecipe:
    made = plan.recipes.special(Does.REDUCE, total.type, [mask, total, term], plan.loop)
    made.gathers = REDUCED_AS[name]
    made.is_uniform = True
    return made


@final
class _Gatherer:
    def __init__(self, plan: VectorPlan, chain: PhiChain) -> None:
        self.plan = plan
        self.recipes = plan.recipes
        self.chain = chain
        self.result = Reduction("", chain.start)
        self._terms: dict[LaneRecipe, list[Term]] = {chain.own: []}

    def reduce(self) -> None:
        plan = self.plan
        result = plan.reductions[self.chain.phi] = self.result
        terms = [self._unmasked(each) for each in self._terms_of(self.chain.next)]
        if not terms or (result.kept and result.name not in OPERATORS):
            raise self.chain.refusal()
        type = self.chain.own.type
        if result.name in ("fadd", "fmul"):
            result.flags |= Flag.REASSOC if plan.hints.is_forced else 0
            result.is_ordered = not result.flags & Flag.REASSOC
        if result.name in PRODUCTS and (result.is_ordered or type is I1):
            raise self.chain.refusal()
        terms = self._as_one(terms) if result.is_ordered else terms
        is_brief = result.is_ordered or type is I1 or 0 < plan.most_trips <= _FEW_TRIPS
        is_brief = is_brief and result.name not in PRODUCTS
        counted = [each for each in terms if result.name == "add" and _is_count(each)]
        others = [each for each in terms if each not in counted]
        is_brief = is_brief and (len(others) < 2 or type is I1)  # Each would take a reduction.
        if others and type.is_pointer:
            raise self.chain.refusal()
        if len(terms) == 1 and counted and not result.kept and self.chain.start.value is not None:
            mask, amount, is_negative = counted[0]
            step = 0 if is_negative else amount.constant or 0
            pack_stores(plan, self.chain.own, self.chain.start.value, mask, step)
        if counted or is_brief:
            total = result.scalar = plan.carry(self.chain.start, True)
            for each in counted:
                total = self._count(total, each)
            for mask, term, is_negative in others if is_brief else []:
                total = reduce_now(plan, result.name, mask, total, self._signed(term, is_negative))
                total.flags = result.flags if type.is_float else 0
            result.scalar.next = total
        if others and not is_brief:
            self._gather_in_lanes(others)

    def _gather_in_lanes(self, terms: list[Term]) -> None:
        recipes = self.recipes
        result = self.result
        name = result.name
        type = self._lane_type(terms)
        if result.kept:
            type = int_type(min(natural_width(0, result.kept), type.width))
        if type is not self.chain.own.type and name[0] == "s" and not result.is_signed:
            name = "u" + name[1:]
        identity = identity_of(name, type)
        start = self.chain.start if identity is None else recipes.given(identity)
        total = result.vector = self.plan.carry(start)
        result.vector.gathers = name
        for mask, term, is_negative in terms:
            term = recipes.resize(term, type, False) if type.is_int else term
            flags = result.flags if type.is_float else 0
            if name == "fadd" and term.kind == Op.FMUL and term.flags & Flag.CONTRACT:
                factors = [self._signed(term.operands[0], is_negative), term.operands[1]]
                new = recipes.call("fmuladd", [*factors, total], flags)
            elif name in OPERATORS:
                opposite = Op.FSUB if type.is_float else Op.SUB
                new = recipes.binary(
                    opposite if is_negative else OPERATORS[name], total, term, flags
                )
            else:
                new = recipes.call(name, [total, term], flags)
            total = self.plan.merge(mask, new, total)
        result.vector.next = total

    def _lane_type(self, terms: list[Term]) -> Type:
        """The narrowest that holds all that the lanes can gather."""
        type = self.chain.own.type
        name = self.result.name
        if not type.is_int or name in PRODUCTS:
            return type
        low = min([-term.high if is_negative else term.low for _, term, is_negative in terms])
        high = max([-term.low if is_negative else term.high for _, term, is_negative in terms])
        if name == "add":
            count = len(terms) * self.plan.most_trips
            if not count:
                return type
            low, high = min(low, 0) * count, max(high, 0) * count
        elif name not in ("or", "xor"):
            # The narrow identity is none in the wide type, so some lane must replace it.
            if self.plan.exits or not any([mask.is_true for mask, _, _ in terms]):
                return type
        self.result.is_signed = low < 0
        return int_type(min(natural_width(low, high), type.width))

    def _count(self, total: LaneRecipe, term: Term) -> LaneRecipe:
        recipes = self.recipes
        mask, amount, is_negative = term
        count = self.plan.count(mask)
        if amount.constant is None:  # It may be poison if no lane adds it.
            amount = recipes.make(Op.FREEZE, amount.type, [amount])
        product = recipes.binary(Op.MUL, recipes.resize(count, amount.type, False), amount)
        if total.type.is_pointer:
            return recipes.make(Op.GETELEMENTPTR, total.type, [total, product])
        return recipes.binary(Op.SUB if is_negative else Op.ADD, total, product)

    def _signed(self, term: LaneRecipe, is_negative: bool) -> LaneRecipe:
        if not is_negative:
            return term
        if term.type.is_float:
            return self.recipes.make(Op.FNEG, term.type, [term])
        return self.recipes.binary(Op.SUB, self.recipes.number(term.type, 0), term)

    def _as_one(self, terms: list[Term]) -> list[Term]:
        """In order, a trip can add one float only: two are the arms of one `if`, or too many."""
        if len(terms) == 2 and self.recipes.negation(terms[0][0]) is terms[1][0]:
            arms = [self._signed(term, is_negative) for _, term, is_negative in terms]
            return [(self.recipes.true, self.recipes.select(terms[0][0], arms[0], arms[1]), False)]
        if len(terms) > 1:
            raise StaysScalar(
                "it adds several floats a trip, in a fixed order", self.chain.next.source
            )
        return terms

    def _unmasked(self, whole: Term) -> Term:
        """With the condition that hides in the term as a part of its mask."""
        recipes = self.recipes
        mask, term, is_negative = whole
        neutral = identity_of(self.result.name, term.type)
        if term.is_extension and term.operands[0].type is I1 and self.result.name == "add":
            amount = recipes.number(term.type, 1 if term.kind == Op.ZEXT else -1)
            return recipes.both(mask, term.operands[0]), amount, is_negative
        if term.kind == Op.SELECT and term.type.is_int and term.type is not I1:
            test, yes, no = term.operands
            if no.kind == Does.GIVEN and no.value is neutral:
                return recipes.both(mask, test), yes, is_negative
            if yes.kind == Does.GIVEN and yes.value is neutral:
                return recipes.both(mask, recipes.negation(test)), no, is_negative
        return whole

    def _terms_of(self, link: LaneRecipe) -> list[Term]:
        """What has been gathered on the way from the phi to this link."""
        if link not in self._terms:
            self._terms[link] = self._find_terms(link)
            if len(self._terms[link]) > _MAX_TERMS:
                raise self.chain.refusal()
        return self._terms[link]

    def _find_terms(self, link: LaneRecipe) -> list[Term]:
        recipes = self.recipes
        operands = link.operands
        chained = [each for each in operands if each in self.chain.dependents]
        if link.kind == Op.SELECT and chained == operands[1:]:
            yes, no = self._terms_of(operands[1]), self._terms_of(operands[2])
            shared = 0
            while shared < min(len(yes), len(no)) and yes[shared] == no[shared]:
                shared += 1
            found = yes[:shared]
            for test, arm in ((operands[0], yes), (recipes.negation(operands[0]), no)):
                found += [(recipes.both(test, m), term, sign) for m, term, sign in arm[shared:]]
            return found
        if self._drops_high_bits(link):
            self.result.kept = operands[1].constant or 0
            # The last trip may set high bits again, so it is left to the scalar loop.
            self.plan.resumes = self.plan.resumes or link is not self.chain.next
            return self._terms_of(operands[0])
        if len(chained) != 1 or not link.is_lane_wise:
            raise self.chain.refusal()
        is_negative = link.kind in (Op.SUB, Op.FSUB) and chained[0] is operands[0]
        name = link.name or OPCODE_NAMES[link.kind]
        term = operands[-1] if chained[0] is operands[0] else operands[0]
        if name == "fmuladd" and chained[0] is operands[2]:
            name, term = "fadd", recipes.binary(Op.FMUL, term, operands[1], Flag.CONTRACT)
        elif name == "select" and (operands[1].is_true or operands[2].is_false):
            name = "or" if operands[1].is_true else "and"
            others = [operands[0], operands[2 if name == "or" else 1]]
            others.remove(chained[0])
            term = recipes.make(Op.FREEZE, I1, others)
        elif name == "getelementptr" and chained[0] is operands[0]:
            name = "add"
        elif is_negative:
            name = "add" if link.kind == Op.SUB else "fadd"
        if name not in REDUCED_AS or self.result.name not in ("", name):
            raise self.chain.refusal()
        self.result.name = name
        self.result.flags &= link.flags
        return [*self._terms_of(chained[0]), (recipes.true, term, is_negative)]

    def _drops_high_bits(self, link: LaneRecipe) -> bool:
        """Does it, at the start of each trip or at its end, so that nothing ever reads them?"""
        chain = self.chain
        kept = link.operands[1].constant if link.kind == Op.AND else None
        if kept is None or kept <= 0 or not is_power_of_two(kept + 1) or self.result.kept:
            return False
        if link.operands[0] is chain.own:
            users = [self.plan.values.get(each) for each in chain.phi.users]
            return link is not chain.next and users == [link]
        return link is chain.next and not self.plan.exits  # With those, no trip may have ended.


def _is_count(term: Term) -> bool:
    return term[1].is_uniform and not term[0].is_uniform and term[1].type is not I1
