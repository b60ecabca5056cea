"""Tests a claim on examples, at a width where the solver cannot prove it.

Multiplication and division are hard for a solver from about 16 bits, but easy to evaluate. The
trouble is the premise: random values hardly ever meet `C2 == C1 * C3`, or fit the bounds that an
analysis gave. So the solver finds a few points that meet it, and a random walk goes on from each.
A step changes a variable or two, and those that are computed from them. It is taken back if the
premise no longer holds, or if the claim has become trivial, as it is where the pattern is poison.
"""

from __future__ import annotations

import random
from collections.abc import Iterator
from typing import Any, Final

import z3

from imugi.prove.obligation import (
    TESTED,
    UNKNOWN,
    WRONG,
    Claim,
    Obligation,
    check_within,
    counterexample,
    solver_of,
)

_WALKS: Final = 3
_STEPS: Final = 600  # For one obligation at one width, shared among its claims.
_FEWEST_STEPS: Final = 12
_ROUNDS: Final = 2  # Of computing variables, since one may be computed from another.
_ENOUGH: Final = 50  # Different examples, for it to count as tested.


def sample(obligation: Obligation, width: int, seconds: float) -> tuple[str, str]:
    """The verdict at one width, and the counterexample if it is wrong."""
    chance = random.Random(f"{obligation.title} {width}")
    claims = obligation.claims(width)
    count = 0
    for claim in claims:
        steps = max(_STEPS // _WALKS // len(claims), _FEWEST_STEPS)
        for point in _examples(claim, steps, chance, seconds):
            if not z3.is_true(_value(point, claim.formula)):
                return WRONG, counterexample(claim, point)
            count += 1
    return (TESTED if count >= _ENOUGH else UNKNOWN), ""


def _examples(claim: Claim, steps: int, chance: random.Random, seconds: float) -> Iterator[Any]:
    """Models of the premise in which the claim matters, no two alike."""
    premise = z3.And(claim.premise, claim.matters)
    computed = dict(_equations(premise))
    variables = [t for t in claim.shown.values() if _is_variable(t)]
    seen: set[tuple[int, ...]] = set()
    for _ in range(_WALKS):
        point = _start(claim, variables, chance, seconds)
        for _ in range(0 if point is None else steps):
            if _step(point, premise, variables, computed, chance):
                values = tuple([_value(point, each).as_long() for each in variables])
                if values not in seen:
                    seen.add(values)
                    yield point


def _is_variable(term: Any) -> bool:
    return bool(z3.is_bv(term) and z3.is_const(term) and not z3.is_bv_value(term))


def _equations(premise: Any) -> list[tuple[Any, Any]]:
    """Each variable that it says is the result of an operation, with that."""
    if z3.is_and(premise):
        return [found for each in premise.children() for found in _equations(each)]
    is_one = z3.is_eq(premise) and _is_variable(premise.arg(0)) and premise.arg(1).num_args()
    return [(premise.arg(0), premise.arg(1))] if is_one else []


def _value(point: Any, term: Any) -> Any:
    return point.eval(term, model_completion=True)


def _start(claim: Claim, variables: list[Any], chance: random.Random, seconds: float) -> Any:
    """A model of the premise in which nothing is poison, with some values chosen for it."""
    plain = [z3.Not(each) for each in claim.poison.values()]
    for count in (2, 1, 0):
        chosen = chance.sample(variables, min(count, len(variables)))
        pins = [each == _telling(each.size(), 0, chance) for each in chosen]
        solver = solver_of(claim.premise, claim.matters, *plain, *pins)
        if check_within(seconds, solver) == z3.sat:
            return solver.model()
    return None


def _step(
    point: Any, premise: Any, variables: list[Any], computed: dict[Any, Any], chance: random.Random
) -> bool:
    chosen = chance.sample(variables, min(chance.choice((1, 1, 2)), len(variables)))
    before = [(each, _value(point, each)) for each in [*chosen, *computed]]
    for each in chosen:
        near = _value(point, chance.choice(variables)).as_long()
        point.update_value(each, z3.BitVecVal(_telling(each.size(), near, chance), each.size()))
    for _ in range(_ROUNDS if computed else 1):
        for each, term in computed.items():
            point.update_value(each, _value(point, term))
        if z3.is_true(_value(point, premise)):
            return True
    for each, value in before:
        point.update_value(each, value)
    return False


def _telling(width: int, near: int, chance: random.Random) -> int:
    """A value of a kind that faults hide behind: small, at an edge, or related to another."""
    small = chance.randrange(-2, 3)
    power = 1 << chance.randrange(width)
    some = chance.getrandbits(chance.randrange(width) + 1)
    kinds = [small, chance.randrange(width), power + small, -power, some, -some]
    return chance.choice([*kinds, near + small, near ^ power, near * some]) % (1 << width)
