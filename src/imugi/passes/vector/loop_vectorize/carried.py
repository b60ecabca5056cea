"""Understands the values that one trip hands to the next. Counters are known already.

A phi is one of the `reductions`, a member of one of the `choices`, or *delayed*: another value of
the trip before, as in `out[i] = x - last; last = x`.

The first two build what they understand from new recipes. The phi's own recipe stays `UNKNOWN`, so
any other use of it, as in `out[i] = sum += x`, is found out when the recipes are put in order.
"""

from __future__ import annotations

from collections.abc import Callable

from imugi.ir.opcodes import Op, Pred
from imugi.ir.types import I1, I8, int_type
from imugi.ir.value import Value
from imugi.passes.vector.loop_vectorize.chains import PhiChain
from imugi.passes.vector.loop_vectorize.choices import understand_choice
from imugi.passes.vector.loop_vectorize.flags import without_own_value
from imugi.passes.vector.loop_vectorize.narrowing import natural_width
from imugi.passes.vector.loop_vectorize.plan import VectorPlan
from imugi.passes.vector.loop_vectorize.recipes import Does, LaneRecipe
from imugi.passes.vector.loop_vectorize.reductions import understand_reduction
from imugi.transform.loop_form import latch_of


def understand_phis(plan: VectorPlan, recipe_of: Callable[[Value], LaneRecipe]) -> None:
    phis = [phi for phi in plan.loop.header.phis if plan.values[phi].kind == Does.UNKNOWN]
    chains = [PhiChain(plan, phi, recipe_of(phi.incoming(latch_of(plan.loop)))) for phi in phis]
    for index, chain in enumerate(chains):
        plan.recipes.source = chain.next.source
        plain = without_own_value(chain)
        if plain is not None:
            chain = chains[index] = PhiChain(plan, chain.phi, plain)
        if chain.next not in chain.dependents:
            _delay(plan, chain)
        elif chain.assigned not in chain.dependents and not chain.is_understood:
            understand_choice(plan, chain, chains)
    for chain in chains:
        plan.recipes.source = chain.next.source
        if not chain.is_understood:
            understand_reduction(plan, chain)
            _count_in_floats(plan, chain)


def _count_in_floats(plan: VectorPlan, chain: PhiChain) -> None:
    """If the order of sums is free, `x += step` makes `x` equal to `start + trip * step`."""
    recipes = plan.recipes
    own, link = chain.own, chain.next
    if link.kind not in (Op.FADD, Op.FSUB) or link.operands[0] is not own:
        return
    if link.operands[1].loop is None and not plan.reductions[chain.phi].is_ordered:
        trip = recipes.make(Op.SITOFP, own.type, [plan.trip_counter()])
        own.kind = link.kind
        own.operands = [chain.start, recipes.binary(Op.FMUL, trip, link.operands[1])]


def _delay(plan: VectorPlan, chain: PhiChain) -> None:
    """The phi's recipe becomes a splice of the narrowest lanes, extended."""
    recipes = plan.recipes
    own, start, value = chain.own, chain.start, chain.next
    chain.is_understood = True
    if plan.exits:
        raise chain.refusal()
    type = own.type
    if type.is_int:
        own.low, own.high = min(start.low, value.low), max(start.high, value.high)
        width = natural_width(own.low, own.high)
        type = I8 if type is I1 else int_type(min(width, type.width))
    splice = own if type is own.type else recipes.special(Does.SPLICE, type, [], plan.loop)
    splice.kind = Does.SPLICE
    splice.operands = [recipes.resize(each, type, False) for each in (start, value)]
    plan.delayed[chain.phi] = splice
    if own.type is I1:
        own.kind, own.predicate = Op.ICMP, Pred.NE
        own.operands = [splice, recipes.number(type, 0)]
    elif splice is not own:
        own.kind, own.operands = Op.SEXT if own.low < 0 else Op.ZEXT, [splice]
