"""Decides whether one version of a function refines another: proved, wrong or unknown."""

from __future__ import annotations

from typing import Any, Final, NamedTuple

import z3

from imugi.analysis.fold.integer_operations import operation_of
from imugi.analysis.loops.forest import LoopInfo
from imugi.ir.attributes import NO_ATTRIBUTES
from imugi.ir.function import Argument, Function
from imugi.ir.metadata import MDString
from imugi.ir.opcodes import Is, Op
from imugi.ir.value import Value
from imugi.prove.functions.claim import RefinementClaim
from imugi.prove.functions.conventions import find_broken_term
from imugi.prove.functions.model import ModelWorld
from imugi.prove.functions.terms import formula, solve
from imugi.prove.functions.unknowns import Unknowns
from imugi.prove.interpret.trial import TrialRun
from imugi.prove.interpret.values import Unmodelled
from imugi.prove.obligation import PROVED, UNKNOWN, WRONG

_SEEDS: Final = 6
_UNDEF_SHARE: Final = 4  # Questions about undef arguments get this fraction of the time.


class Limits(NamedTuple):
    milliseconds: int = 1000  # Of processor time, for each question to the solver.
    trips: int = 4  # Round each loop.
    has_undef: bool = True  # May an argument be undef?
    has_poison_bytes: bool = True  # May only a part of an outside object be poison?


class Verdict(NamedTuple):
    kind: str
    detail: str = ""  # The bounds of a proof, the counterexample, or why it is unknown.
    agreements: int = 0  # The generated inputs on which the versions agree.


_TIMED_OUT: Final = Verdict(UNKNOWN, "the solver ran out of time")
_TOO_FREE: Final = Verdict(UNKNOWN, "cannot match the arbitrary values of the two versions")


def check_refinement(
    before: Function, after: Function, limits: Limits, across_modules: bool
) -> Verdict:
    """See `TrialRun` for `across_modules`."""
    obstacle = _find_obstacle(before, after)
    if obstacle:
        return Verdict(UNKNOWN, obstacle)
    broken = find_broken_term(before, after)
    if broken:
        return Verdict(WRONG, broken)
    trial = TrialRun(before, after, across_modules)
    verdict = _Prover(trial, limits).prove()
    # A proof takes callees on trust, and an internal one is judged only through its callers.
    callees = [inst.called_function for inst in before.instructions if across_modules]
    is_settled = verdict == Verdict(PROVED) and not any(x and x.is_local for x in callees)
    if verdict.kind == WRONG or is_settled:
        return verdict
    return _search(trial, limits, verdict)


def try_inputs(before: Function, after: Function, limits: Limits) -> Verdict:
    """Without the solver, for a function that is the same in modules that are not."""
    return _search(TrialRun(before, after, True), limits, Verdict(UNKNOWN))


def _search(trial: TrialRun, limits: Limits, verdict: Verdict) -> Verdict:
    found = trial.search(limits.has_undef)
    return Verdict(WRONG, found) if found else verdict._replace(agreements=trial.agreements)


def _find_obstacle(before: Function, after: Function) -> str:
    """Why the two cannot be compared at all; empty if they can."""
    if before.value_type.text != after.value_type.text:
        return "its type has changed"
    layouts = [before.module.layout, after.module.layout]
    shapes = {(each.big_endian, each.pointer_width()) for each in layouts}
    if len(shapes) > 1 or len({each.text for each in layouts if each.text}) > 1:
        return "the modules have different data layouts"
    names = [each.module.flag_metadata("target-abi") for each in (before, after)]
    if len({each.text for each in names if isinstance(each, MDString)}) > 1:
        return "the modules have different ABIs"
    return ""


def _delicate_arguments(before: Function, after: Function) -> list[int]:
    """Those for which a proof about each value may not carry over to undef.

    It does if the second version looks only once, as the first can then see that value throughout.
    """
    freezes = any(inst.opcode == Op.FREEZE for inst in before.instructions)
    is_simple = not freezes and not LoopInfo.of(after).top_level
    return [
        old.index
        for old, new in zip(before.arguments, after.arguments)
        if not old.attributes.has("noundef") and not (is_simple and _is_seen_once(new))
    ]


def _is_seen_once(argument: Argument) -> bool:
    value: Value = argument
    for _ in range(argument.function.value_limit):
        if value.use_count != 1:
            return value.use_count == 0 and not argument.attributes.has("noundef")
        user = value.users_view()[0]
        if user.opcode == Op.RET:
            lists = argument.function.attributes
            return not any(x.attributes for x in (lists.result, argument.attributes))
        is_plain = Is.ELEMENTWISE[user.opcode] or bool(operation_of(user))
        if not is_plain or user.attributes is not NO_ATTRIBUTES or user.metadata:
            break
        value = user
    return False


class _Prover:
    def __init__(self, trial: TrialRun, limits: Limits) -> None:
        self._trial = trial
        self._limits = limits
        self._milliseconds = limits.milliseconds
        self._obstacles: list[str] = []  # What has kept the interpreter from confirming.

    def prove(self) -> Verdict:
        """First for arguments that are not undef, which is far easier."""
        try:
            claim = self._claim([])
            verdict = self._decide(claim)
        except Unmodelled as error:
            return Verdict(UNKNOWN, f"cannot model {error}")
        if verdict.kind != PROVED:
            return verdict
        bounds: list[str] = []
        if claim.is_bounded:
            trips = self._limits.trips
            ends = [formula(claim.applies), *claim.unknowns.facts]
            if any(inst.opcode == Op.RET for inst in self._trial.before.instructions):
                ends.append(formula(claim.old.reach))
            if solve(ends, self._milliseconds)[0] != z3.sat:
                return Verdict(UNKNOWN, f"found no run that ends within {trips} trips round a loop")
            bounds.append(f"up to {trips} trips round each loop")
        delicate = _delicate_arguments(self._trial.before, self._trial.after)
        if delicate:
            with_undef = self._decide_with_undef(delicate) if self._limits.has_undef else None
            if with_undef is None:
                bounds.append("arguments that are not undef")
            elif with_undef.kind != PROVED:
                return with_undef
        return Verdict(PROVED, " and ".join(bounds))

    def _claim(self, undef: list[int]) -> RefinementClaim:
        trial, limits = self._trial, self._limits
        unknowns = Unknowns(trial.before, trial.objects, undef, limits.has_poison_bytes)
        return RefinementClaim(trial.before, trial.after, unknowns, limits.trips)

    def _decide_with_undef(self, arguments: list[int]) -> Verdict | None:
        """None if it is too hard to tell."""
        self._milliseconds //= _UNDEF_SHARE
        try:
            verdict = self._decide(self._claim(arguments))
        except Unmodelled:
            return None
        if verdict in (_TIMED_OUT, _TOO_FREE):
            return None
        if verdict.kind == UNKNOWN:
            return Verdict(UNKNOWN, f"if an argument is undef: {verdict.detail}")
        return verdict

    def _decide(self, claim: RefinementClaim) -> Verdict:
        guesses = claim.guesses()
        # A probe of memory stands for all bytes only while the first version's choices are fixed.
        can_quantify = bool(claim.choices) and not claim.touches_memory
        questions = [guesses[0], z3.And(guesses)] if can_quantify else guesses
        if can_quantify:
            questions.append(z3.ForAll(claim.choices, claim.fails))
        for question in questions:
            answer, model = solve([question], self._milliseconds)
            if answer != z3.sat:
                return Verdict(PROVED) if answer == z3.unsat else _TIMED_OUT
            found = self._confirm(claim, question, model)
            if found:
                return Verdict(WRONG, found)
        if claim.choices and not can_quantify:
            return _TOO_FREE
        world = ModelWorld(claim, model, 0)
        doubts = [what for truth, what in claim.doubts if world.holds(truth)] + self._obstacles
        if doubts:
            return Verdict(UNKNOWN, f"cannot model {doubts[0]}")
        return Verdict(UNKNOWN, "the solver finds a difference that running them does not confirm")

    def _confirm(self, claim: RefinementClaim, question: Any, model: Any) -> str:
        wishes = claim.unknowns.tidiness(self._trial.before)
        if wishes:
            model = solve([question, *wishes], self._milliseconds)[1]
        for seed in range(0 if model is None else _SEEDS if claim.old.events else 1):
            try:
                found = self._trial.run(ModelWorld(claim, model, seed))
            except Unmodelled as error:
                self._obstacles.append(str(error))
                continue
            if found:
                return found
        return ""
