"""Understands the values that one trip hands to the next. Counters are known already.

- A *reduction* only gathers terms: `sum += x`, `most = max(most, x)`, perhaps under a condition.
  Each lane gathers its own, and they are combined after the loop. Floats that must be added in
  order, and counts of lanes, are instead gathered into a scalar on every trip.
- A *choice* is some variables that are assigned together under one condition, and keep their last
  values: `if (x < 0) last = i`. If the condition compares with one of them, its key, they hold
  the best so far: `if (x > most) most = x, where = i`. Each lane notes on which trip it last
  assigned, and after the loop one lane wins.
- A *delayed* value is another one of the trip before: `out[i] = x - last; last = x`.

Each rebuilds what it understands from new recipes. The phi's own recipe stays `UNKNOWN`, so any
other use of it, as in `out[i] = sum += x`, is found out when the recipes are put in order.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, TypeAlias, final

from imugi.analysis.loops.scev.nests import Affine
from imugi.analysis.loops.scev.sums import ZERO, number
from imugi.ir.constants import const_float, const_int
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import OPCODE_NAMES, Flag, Op, Pred, swapped_predicate
from imugi.ir.types import I1, I32, I64, Type, int_type
from imugi.ir.value import Value
from imugi.passes.vector.loop_vectorize.narrowing import natural_width
from imugi.passes.vector.loop_vectorize.plan import StaysScalar, VectorPlan
from imugi.passes.vector.loop_vectorize.recipes import EXTREMES, Does, LaneRecipe, conjuncts_of
from imugi.transform.loop_form import latch_of, preheader_of

OPERATORS: Final = {"add": Op.ADD, "and": Op.AND, "or": Op.OR, "xor": Op.XOR, "fadd": Op.FADD}
# The name of each in `llvm.vector.reduce`.
REDUCED_AS: Final = {
    **{name: name for name in [*OPERATORS, "smax", "smin", "umax", "umin"]},
    **{"maxnum": "fmax", "minnum": "fmin", "maximum": "fmaximum", "minimum": "fminimum"},
}
_STRICT: Final = (Pred.SGT, Pred.SLT, Pred.UGT, Pred.ULT, Pred.OGT, Pred.OLT)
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


@final
class LaneChoice:
    def __init__(self) -> None:
        # Each variable's `CARRY`, or what it is assigned if that follows from the trip alone.
        self.members: dict[Instruction, LaneRecipe] = {}
        self.key: Instruction | None = None
        self.extreme = ""
        self.first_wins = False  # Among lanes with equal keys.
        # For each lane, the first trip of the vector trip in which it last assigned, or the
        # least number. If it does not matter which lane did, this is a scalar: whether any did.
        self.assigned: LaneRecipe | None = None


def identity_of(name: str, type: Type) -> Value | None:
    if name == "fadd":
        return const_float(type, 1 << (type.width - 1))  # Minus zero.
    half = 1 << (type.width - 1)
    numbers = {"and": -1, "umin": -1, "smax": -half, "smin": half - 1}
    return const_int(type, numbers.get(name, 0)) if type.is_int else None


def understand_phis(plan: VectorPlan, recipe_of: Callable[[Value], LaneRecipe]) -> None:
    updates: dict[Instruction, tuple[list[LaneRecipe], LaneRecipe]] = {}
    chains: list[_PhiChain] = []
    for phi in plan.loop.header.phis:
        if plan.values[phi].kind == Does.UNKNOWN:
            chains.append(_PhiChain(plan, phi, recipe_of(phi.incoming(latch_of(plan.loop)))))
            updates[phi] = chains[-1].update()
    for chain in chains:
        chain.find_dependents()
    for chain in chains:
        plan.recipes.source = chain.next.source
        if chain.next not in chain.dependents:
            _delay(plan, chain)
        elif updates[chain.phi][1] not in chain.dependents:
            _choose(plan, chain, chains, updates)
    for chain in chains:
        plan.recipes.source = chain.next.source
        if not chain.is_understood:
            chain.reduce()


def _delay(plan: VectorPlan, chain: _PhiChain) -> None:
    splice = plan.delayed[chain.phi] = chain.own
    splice.kind = Does.SPLICE
    splice.operands = [chain.next]
    splice.value = chain.start.value
    chain.is_understood = True
    if plan.exits or splice.type is I1:
        raise chain.refusal()


def _choose(
    plan: VectorPlan,
    chain: _PhiChain,
    chains: list[_PhiChain],
    updates: dict[Instruction, tuple[list[LaneRecipe], LaneRecipe]],
) -> None:
    if chain.is_understood:
        return
    recipes = plan.recipes
    conditions = updates[chain.phi][0]
    choice = LaneChoice()
    masks = conditions.copy()
    for other in chains:
        for index, test in enumerate(conditions):
            if choice.key is None and other.is_key(test, conditions, updates[other.phi]):
                is_second = test.operands[1] is other.own
                predicate = test.predicate if is_second else swapped_predicate(test.predicate)
                candidate = test.operands[0 if is_second else 1]
                best = choice.members[other.phi] = _carry(plan, other.start)
                masks[index] = recipes.compare(predicate, candidate, best)
                best.next = _merge(plan, recipes.all_of(masks), candidate, best)
                choice.key, choice.extreme = other.phi, EXTREMES[predicate]
                choice.first_wins = predicate in _STRICT
                other.is_understood = True
    mask = recipes.all_of(masks)
    for other in chains:
        own, value = updates[other.phi]
        if other.is_understood or set(own) != set(conditions) or value in other.dependents:
            continue
        other.is_understood = True
        choice.members[other.phi] = value
        if value.loop is not None and (value.kind != Does.COUNTER or value.loop is not plan.loop):
            kept = choice.members[other.phi] = _carry(plan, other.start)
            kept.next = _merge(plan, mask, value, kept)
    if all([each.loop is None for each in choice.members.values()]):
        seen = choice.assigned = _carry(plan, recipes.false, True)
        seen.next = _reduce(plan, "or", recipes.true, seen, mask)
    else:
        is_short = 0 < plan.most_trips <= 1 << 31
        base = recipes.special(Does.COUNTER, I32 if is_short else I64, [], plan.loop)
        base.affine = Affine(ZERO, [plan.loop], [number(1)])
        base.is_uniform = True  # So it is that of the first lane.
        when = choice.assigned = _carry(plan, recipes.number(base.type, base.low))
        when.next = _merge(plan, mask, base, when)
    plan.choices.append(choice)


def _carry(plan: VectorPlan, start: LaneRecipe, is_uniform: bool = False) -> LaneRecipe:
    made = plan.recipes.special(Does.CARRY, start.type, [start], plan.loop)
    made.is_uniform = is_uniform
    plan.carries.append(made)
    return made


def _merge(plan: VectorPlan, mask: LaneRecipe, new: LaneRecipe, old: LaneRecipe) -> LaneRecipe:
    return plan.recipes.special(Does.MERGE, old.type, [mask, new, old], plan.loop)


def _reduce(
    plan: VectorPlan, name: str, mask: LaneRecipe, total: LaneRecipe, term: LaneRecipe
) -> LaneRecipe:
    made = plan.recipes.special(Does.REDUCE, total.type, [mask, total, term], plan.loop)
    made.name = REDUCED_AS[name]
    made.is_uniform = True
    return made


@final
class _PhiChain:
    """The way from one phi to its next value."""

    def __init__(self, plan: VectorPlan, phi: Instruction, next: LaneRecipe) -> None:
        self.plan = plan
        self.recipes = plan.recipes
        self.phi = phi
        self.own = plan.values[phi]
        self.next = next
        self.start = plan.recipes.given(phi.incoming(preheader_of(plan.loop)))
        self.dependents: set[LaneRecipe] = set()
        self.is_understood = False
        self.result = Reduction("", self.start)
        self._terms: dict[LaneRecipe, list[Term]] = {self.own: []}

    def refusal(self) -> StaysScalar:
        return StaysScalar("each trip needs a result of the one before", self.next.source)

    def find_dependents(self) -> None:
        self.dependents.add(self.own)
        self._visit(self.next, {self.own})

    def _visit(self, recipe: LaneRecipe, seen: set[LaneRecipe]) -> bool:
        if recipe not in seen:
            seen.add(recipe)
            if any([self._visit(each, seen) for each in recipe.operands]):
                self.dependents.add(recipe)
        return recipe in self.dependents

    def update(self) -> tuple[list[LaneRecipe], LaneRecipe]:
        """The conditions under which it is assigned, and what."""
        conditions: list[LaneRecipe] = []
        value = self.next
        while value.kind == Op.SELECT and self.own in value.operands[1:]:
            test, yes, no = value.operands
            conditions += conjuncts_of(test if no is self.own else self.recipes.negation(test))
            value = yes if no is self.own else no
        return conditions, value

    def is_key(
        self,
        test: LaneRecipe,
        conditions: list[LaneRecipe],
        update: tuple[list[LaneRecipe], LaneRecipe],
    ) -> bool:
        """Does the test ask if a value beats this phi, which takes it under these conditions?"""
        if test.kind not in (Op.ICMP, Op.FCMP) or self.own not in test.operands:
            return False
        is_second = test.operands[1] is self.own
        candidate = test.operands[0 if is_second else 1]
        extreme = EXTREMES.get(
            test.predicate if is_second else swapped_predicate(test.predicate), ""
        )
        own, value = update
        if not extreme or self.is_understood or self.own.type is I1 or self.own.type.is_pointer:
            return False
        if value is candidate:
            return set(own) == set(conditions)
        is_extreme = value.name == extreme and set(value.operands) == {candidate, self.own}
        is_plain = test.kind == Op.ICMP or test.flags & Flag.NNAN != 0
        return is_extreme and is_plain and {*own, test} == set(conditions)

    def reduce(self) -> None:
        plan = self.plan
        result = plan.reductions[self.phi] = self.result
        terms = [self._unmasked(each) for each in self._terms_of(self.next)]
        if not terms:
            raise self.refusal()
        type = self.own.type
        if result.name == "fadd" and not (result.flags & Flag.REASSOC or plan.hints.is_forced):
            result.is_ordered = True
            terms = self._as_one(terms)
        elif result.name == "fadd":
            result.flags |= Flag.REASSOC
        is_brief = result.is_ordered or type is I1 or 0 < plan.most_trips <= _FEW_TRIPS
        counted = [each for each in terms if result.name == "add" and _is_count(each)]
        others = [each for each in terms if each not in counted]
        if counted or is_brief:
            total = result.scalar = _carry(plan, self.start, True)
            for each in counted:
                total = self._count(total, each)
            for mask, term, is_negative in others if is_brief else []:
                total = _reduce(plan, result.name, mask, total, self._signed(term, is_negative))
                total.flags = result.flags if type.is_float else 0
            result.scalar.next = total
        if others and not is_brief:
            self._gather_in_lanes(others)

    def _gather_in_lanes(self, terms: list[Term]) -> None:
        recipes = self.recipes
        result = self.result
        name = result.name
        type = self._lane_type(terms)
        if type is not self.own.type and name[0] == "s" and not result.is_signed:
            name = "u" + name[1:]
        identity = identity_of(name, type)
        start = self.start if identity is None else recipes.given(identity)
        total = result.vector = _carry(self.plan, start)
        result.vector.name = name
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
            total = _merge(self.plan, mask, new, total)
        result.vector.next = total

    def _lane_type(self, terms: list[Term]) -> Type:
        """The narrowest that holds all that the lanes can gather."""
        type = self.own.type
        name = self.result.name
        if not type.is_int:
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
        count = recipes.special(Does.COUNT, I32, [mask], self.plan.loop)
        count.is_uniform = True
        if amount.constant is None:  # It may be poison if no lane adds it.
            amount = recipes.make(Op.FREEZE, amount.type, [amount])
        product = recipes.binary(Op.MUL, recipes.resize(count, total.type, False), amount)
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
            raise StaysScalar("it adds several floats a trip, in a fixed order", self.next.source)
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
                raise self.refusal()
        return self._terms[link]

    def _find_terms(self, link: LaneRecipe) -> list[Term]:
        recipes = self.recipes
        operands = link.operands
        chained = [each for each in operands if each in self.dependents]
        if link.kind == Op.SELECT and chained == operands[1:]:
            yes, no = self._terms_of(operands[1]), self._terms_of(operands[2])
            shared = 0
            while shared < min(len(yes), len(no)) and yes[shared] == no[shared]:
                shared += 1
            found = yes[:shared]
            for test, arm in ((operands[0], yes), (recipes.negation(operands[0]), no)):
                found += [(recipes.both(test, m), term, sign) for m, term, sign in arm[shared:]]
            return found
        if len(chained) != 1 or not link.is_lane_wise:
            raise self.refusal()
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
        elif is_negative:
            name = "add" if link.kind == Op.SUB else "fadd"
        if name not in REDUCED_AS or self.result.name not in ("", name):
            raise self.refusal()
        self.result.name = name
        self.result.flags &= link.flags
        return [*self._terms_of(chained[0]), (recipes.true, term, is_negative)]


def _is_count(term: Term) -> bool:
    return term[1].is_uniform and not term[0].is_uniform and term[1].type is not I1
