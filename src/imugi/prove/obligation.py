"""What there is to prove, of any kind, and how one attempt ends."""

from __future__ import annotations

import time
from collections.abc import Callable
from threading import Event, Thread
from typing import Any, Final

import z3

PROVED: Final = "proved"
TESTED: Final = "tested"
WRONG: Final = "wrong"
UNKNOWN: Final = "unknown"
VACUOUS: Final = "vacuous"  # Nothing meets the premise at this width.

_GLANCE: Final = 10  # The part of its time that a claim gets before it is split into cases.
_MAX_CASES: Final = 64


class Claim:
    """`formula` holds whenever `premise` does, for all values of their variables.

    A counterexample lists each term in `shown`; one that has an entry in `poison` or `undefined`
    is listed as such where that formula is true. It also names the first of `parts` that is false.
    Where `matters` is false, the claim holds for a trivial reason, and an example tests nothing.
    """

    def __init__(
        self,
        formula: Any,
        shown: dict[str, Any],
        premise: Any = True,
        poison: dict[str, Any] | None = None,
        undefined: dict[str, Any] | None = None,
        parts: dict[str, Any] | None = None,
        matters: Any = True,
    ) -> None:
        self.formula = formula
        self.shown = shown
        self.premise = premise
        self.poison = poison or {}
        self.undefined = undefined or {}
        self.parts = parts or {}
        self.matters = matters


class Obligation:
    """`build` gives the claims for a width. `widths`, if given, are the only ones to try.

    `statement` says what is claimed, and `source` is whatever else the claims are made from.
    """

    def __init__(
        self,
        name: str,
        widths: list[int] | None,
        build: Callable[[int], Claim | list[Claim]],
        statement: str = "",
        source: str = "",
    ) -> None:
        self.name = name
        self.statement = statement
        self.source = source
        self.widths = widths
        self.build = build
        self.obstacle = ""  # Why it cannot be tried, if it cannot.

    @property
    def title(self) -> str:
        return f"{self.statement}  [{self.name}]" if self.statement else self.name

    def claims(self, width: int) -> list[Claim]:
        built = self.build(width)
        return built if isinstance(built, list) else [built]


def attempt(obligation: Obligation, width: int, seconds: float) -> tuple[str, str]:
    """The verdict at one width, and the counterexample if it is wrong."""
    verdict = VACUOUS
    for claim in obligation.claims(width):
        for case in _cases(claim, seconds) if obligation.widths else [True]:
            solver = solver_of(case, claim.premise, z3.Not(claim.formula))
            answer = check_within(seconds, solver)
            if answer == z3.sat:
                return WRONG, counterexample(claim, solver.model())
            if answer != z3.unsat:
                return UNKNOWN, ""
        if verdict == VACUOUS and check_within(seconds, solver_of(claim.premise)) != z3.unsat:
            verdict = PROVED
    return verdict, ""


def _cases(claim: Claim, seconds: float) -> list[Any]:
    """If it is hard as a whole, one for each value of a variable that the premise leaves few."""
    if check_within(seconds / _GLANCE, solver_of(claim.premise, z3.Not(claim.formula))) == z3.unsat:
        return []
    for term in claim.shown.values():
        solver = z3.Solver()
        solver.add(claim.premise)
        cases: list[Any] = []
        while z3.is_const(term) and len(cases) <= _MAX_CASES:
            answer = check_within(seconds, solver)
            if answer == z3.unsat:
                return cases
            if answer != z3.sat:
                break
            cases.append(term == solver.model().eval(term, model_completion=True))
            solver.add(z3.Not(cases[-1]))
    return [True]


def solver_of(*formulas: Any) -> Any:
    solver = z3.Tactic("qfbv").solver()
    solver.add(*formulas)
    return solver


def check_within(seconds: float, solver: Any) -> Any:
    """The limit is on processor time, unlike Z3's own, so a busy machine gives the same answers."""
    deadline, is_done = time.process_time() + seconds, Event()

    def watch() -> None:
        while not is_done.wait(max(min(deadline - time.process_time(), 60), 0.02)):
            if time.process_time() > deadline:
                solver.interrupt()

    watcher = Thread(target=watch)
    watcher.start()
    try:
        return solver.check()
    finally:
        is_done.set()
        watcher.join()


def counterexample(claim: Claim, model: Any) -> str:
    def holds(formula: Any) -> bool:
        return formula is not None and z3.is_true(model.eval(formula, model_completion=True))

    lines = [f"false: {text}" for text, part in claim.parts.items() if not holds(part)][:1]
    for label, term in claim.shown.items():
        value = model.eval(term, model_completion=True)
        text = str(value).lower()
        if holds(claim.undefined.get(label)):
            text = "undefined behaviour"
        elif holds(claim.poison.get(label)):
            text = f"i{value.size()} poison"
        elif z3.is_bv_value(value):
            signed = value.as_signed_long()
            text = f"i{value.size()} {text}" + (
                f" ({signed})" if signed < 0 < value.size() - 1 else ""
            )
        lines.append(f"{label} = {text}")
    return "\n".join(lines)
