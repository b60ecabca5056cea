"""Tests a claim on examples, at a width where the solver cannot prove it.

Multiplication and division are hard for a solver from about 16 bits, but easy to evaluate. The
trouble is the premise: random values hardly ever meet `C2 == C1 * C3`, or fit the bounds that an
analysis gave. So the solver finds a few points that meet it, and a random walk goes on from each.
A step changes a variable or two, and is taken back if the premise no longer holds.
"""

from __future__ import annotations

import random
from typing import Any, Final

import z3

from imugi.prove.obligation import (
    TESTED,
    UNKNOWN,
    WRONG,
    Claim,
    Obligation,
    counterexample,
    solver_of,
)

_WALKS: Final = 3
_STEPS: Final = 600  # For one obligation at one width, shared among its claims.
_FEWEST_STEPS: Final = 12
_ENOUGH: Final = 50  # Examples that meet the premise, for it to count as tested.


def sample(obligation: Obligation, width: int, seconds: float) -> tuple[str, str]:
    """The verdict at one width, and the counterexample if it is wrong."""
    chance = random.Random(f"{obligation.title} {width}")
    claims = obligation.claims(width)
    examples = 0
    for claim in claims:
        variables = [t for t in claim.shown.values() if z3.is_bv(t) and _is_variable(t)]
        premise = z3.And(claim.premise)
        for _ in range(_WALKS):
            point = _start(claim, variables, chance, seconds)
            steps = max(_STEPS // _WALKS // len(claims), _FEWEST_STEPS)
            for _ in range(0 if point is None else steps):
                if not _step(point, premise, variables, chance):
                    continue
                if not z3.is_true(point.eval(claim.formula, model_completion=True)):
                    return WRONG, counterexample(claim, point)
                examples += 1
    return (TESTED if examples >= _ENOUGH else UNKNOWN), ""


def _is_variable(term: Any) -> bool:
    return bool(z3.is_const(term) and term.decl().kind() == z3.Z3_OP_UNINTERPRETED)


def _start(claim: Claim, variables: list[Any], chance: random.Random, seconds: float) -> Any:
    """A model of the premise in which nothing is poison, with some values chosen for it."""
    plain = [z3.Not(each) for each in claim.poison.values()]
    for count in (2, 1, 0):
        chosen = chance.sample(variables, min(count, len(variables)))
        pins = [each == _telling(each.size(), 0, chance) for each in chosen]
        solver = solver_of(seconds, claim.premise, *plain, *pins)
        if solver.check() == z3.sat:
            return solver.model()
    return None


def _step(point: Any, premise: Any, variables: list[Any], chance: random.Random) -> bool:
    chosen = chance.sample(variables, min(chance.choice((1, 1, 2)), len(variables)))
    before = [point.eval(each, model_completion=True) for each in chosen]
    for each in chosen:
        near = point.eval(chance.choice(variables), model_completion=True).as_long()
        point.update_value(each, z3.BitVecVal(_telling(each.size(), near, chance), each.size()))
    if z3.is_true(point.eval(premise, model_completion=True)):
        return True
    for each, value in zip(chosen, before):
        point.update_value(each, value)
    return False


def _telling(width: int, near: int, chance: random.Random) -> int:
    """A value of a kind that faults hide behind: small, at an edge, or related to another."""
    small = chance.randrange(-2, 3)
    power = 1 << chance.randrange(width)
    some = chance.getrandbits(chance.randrange(width) + 1)
    kinds = [small, chance.randrange(width), power + small, -power, some, -some]
    return chance.choice([*kinds, near + small, near ^ power, near * some]) % (1 << width)
