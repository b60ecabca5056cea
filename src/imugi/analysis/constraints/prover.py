"""Proves linear inequalities between integers, by eliminating one term at a time.

A goal is a sum that must be at least zero. In

    if (n <= size) for (int i = 0; i < n; i++) check(i + 1 <= size);

it is `size - i - 1`. If the ranges of the terms show that, it is done. Otherwise the term that is
defined last is eliminated, here `i`. Its factor is negative, so an upper bound of it is wanted: a
fact in which it is negative too, such as `n - i - 1` from the loop's test. The goal less that fact
is `size - n`, which suffices, and which the outer branch gives in the same way. This is
Fourier-Motzkin elimination, led by the goal and with backtracking, not of all facts at once.

Facts come from the branches on the way (`premises`) and from the term's own definition (`terms`,
`lemmas`). Many hold only if nothing wraps, and that becomes a goal in turn. A select is split into
its arms and a phi into its edges. On a back edge the goal itself may be taken to have held on the
trip before, which is induction. The last resort is the end of the term's range.

As terms go from last to first, a goal inside a loop comes down to one about values from before it.
`hoisting` names such a loop, and what cannot then be proved may be *supposed*, for a test before
the loop to make good. Without the outer `if` above, that is `size - n`.

Invariants:

- Every term of a goal dominates its place and is not poison. An operand is not poison if its
  result is not, nor is what a branch tested. A fact that has no such support lists what it `needs`.
- Steps and depth are capped. Running out means only that nothing is proved.
"""

from __future__ import annotations

from math import isqrt
from typing import Final, final

from imugi.analysis.bits.overflow import Arithmetic, overflow_tested
from imugi.analysis.bits.place import Place
from imugi.analysis.bits.reasons import Ledger, Reason
from imugi.analysis.constraints.checks import Check
from imugi.analysis.constraints.lemmas import (
    Lemma,
    comparison_goals,
    eliminated,
    no_overflow,
    reduced,
    small_factors,
)
from imugi.analysis.constraints.premises import Premises
from imugi.analysis.constraints.ranges import Ranges
from imugi.analysis.constraints.suppositions import Suppositions
from imugi.analysis.constraints.terms import Terms, plain_value, term_reading
from imugi.analysis.loops.scev.bounds import Bounds
from imugi.analysis.loops.scev.sums import ZERO, Compound, CompoundKind, Sum, Term, number, of_term
from imugi.ir.block import Block
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Op, inverse_predicate
from imugi.ir.value import Value

_MAX_STEPS: Final = 150  # For one goal.
_FEW_STEPS: Final = 40
_SURE_STEPS: Final = 12  # For a proof of what could be supposed.
_MAX_DEPTH: Final = 16
_MAX_DETOURS: Final = 3
_MAX_TERMS: Final = 6
_MAX_EDGES: Final = 6
_MAX_WIDTH: Final = 128
_NO_FACTS: Final[list[Lemma]] = []


@final
class Scene:
    """A place, with the ranges and facts there. `extra` has those that no branch gives."""

    def __init__(
        self, place: Place, bounds: Bounds, facts: dict[Term, list[Lemma]], extra: list[Lemma]
    ):
        self.place = place
        self.bounds = bounds
        self.facts = facts  # Each under all the terms of its claim.
        self.extra = extra

    def adding(self, more: list[Lemma]) -> Scene:
        return Scene(self.place, self.bounds, self.facts, more + self.extra) if more else self


@final
class Prover:
    """Good until the next edit of its function. `for_branches` is as for `Ranges`."""

    def __init__(self, function: Function, for_branches: bool, ledger: Ledger | None = None):
        self.ranges = Ranges(function, for_branches, ledger)
        self.terms = Terms(self.ranges)
        self.premises = Premises(self.terms)
        self.hoisting: Suppositions | None = None
        self._scenes: dict[tuple[Instruction, Block | None], Scene] = {}
        self._steps = 0
        self._detours = 0
        self._failed: set[tuple[Scene, Sum, bool]] = set()
        self._open_goals: list[Sum] = []
        self._open_scenes: list[Scene] = []

    def scene(self, at: Instruction, target: Block | None = None) -> Scene:
        found = self._scenes.get((at, target))
        if found is None:
            place = Place(at, target)
            bounds = Bounds(at, lambda value: self.ranges.at(value, place))
            found = Scene(place, bounds, {}, _NO_FACTS)
            for fact in self.premises.at(place):
                for term in fact.cases[0].terms:
                    found.facts.setdefault(term, []).append(fact)
            self._scenes[at, target] = found
        return found

    def sure_tests(self, check: Check) -> list[bool]:
        """For each of its tests, whether it is sure to pass if those before it do."""
        branch = check.branch
        if not self.ranges.tree.is_reachable(branch.block):
            return [False] * len(check.tests)
        place = Place(branch)
        steps = _MAX_STEPS if check.is_generated else _FEW_STEPS
        earlier: list[Lemma] = []
        sure: list[bool] = []
        for test, outcome in check.tests:
            known = self.ranges.at(test, place)
            if known.is_constant:
                sure.append((known.ones != 0) == outcome)
                continue
            scene = self.scene(branch).adding(earlier)
            sure.append(self.proves_any(self.goals(test, outcome, scene), scene, steps))
            if len(sure) < len(check.tests):
                earlier = earlier + self.premises.of_condition(test, outcome, None)
                for lemma in earlier:
                    lemma.is_tight = False
        return sure

    def goals(self, test: Value, outcome: bool, scene: Scene) -> list[list[Sum]]:
        """Lists of which any one shows that a comparison or an overflow bit has this outcome."""
        if not isinstance(test, Instruction) or not test.operands:
            return []
        operation = None if outcome else overflow_tested(test)
        left = test.operands[0] if operation is None else operation.left
        if not left.type.is_int or left.type.width > _MAX_WIDTH:
            return []
        if test.opcode == Op.ICMP:
            predicate = test.predicate if outcome else inverse_predicate(test.predicate)
            return comparison_goals(predicate, left, test.operands[1], self.terms.read)
        if operation is None:
            return []
        exact = no_overflow(operation, self.terms.read)
        if exact is not None:
            return [exact]
        limits = self._limits_of_left_factor(operation, scene.place)
        return [small_factors(operation, limit, self.terms.read) for limit in limits]

    def _limits_of_left_factor(self, product: Arithmetic, place: Place) -> list[int]:
        """If one factor is known to be small, the other may take the rest of the width."""
        a, b = self.ranges.at(product.left, place), self.ranges.at(product.right, place)
        is_signed = product.flags == Flag.NSW
        most = (1 << a.width - int(is_signed)) - 1
        left, right = [max(1, max(e.smax, -e.smin) if is_signed else e.umax) for e in (a, b)]
        half = max(isqrt(most), 1)
        return [left if left < half else most // right if right < half else half]

    def proves_any(
        self, alternatives: list[list[Sum]], scene: Scene, steps: int = _MAX_STEPS
    ) -> bool:
        for goals in alternatives:
            self._steps = steps
            self._failed.clear()
            if self._prove_all(goals, scene, True):
                return True
        return False

    def _prove_all(self, goals: list[Sum], scene: Scene, is_tight: bool) -> bool:
        for goal in goals:
            if scene.bounds.interval(goal)[1] < 0:
                return False
        mark = self._mark()
        for goal in goals:
            if not self._prove(goal, scene, is_tight):
                return self._retract(mark)
        return True

    def _mark(self) -> int:
        return 0 if self.hoisting is None else len(self.hoisting.made)

    def _retract(self, mark: int) -> bool:
        if self.hoisting is not None:
            del self.hoisting.made[mark:]
        return False

    def _prove(self, goal: Sum, scene: Scene, is_tight: bool) -> bool:
        low, high = scene.bounds.interval(goal)
        if low >= 0 or high < 0:
            return low >= 0
        goal = reduced(goal)
        term = max(goal.terms, key=self.terms.rank)
        hoisting = self.hoisting
        if hoisting is not None and self.terms.rank(term) < hoisting.rank:
            return self._suppose(goal, scene, is_tight, hoisting)
        if self._steps <= 0 or len(self._open_goals) >= _MAX_DEPTH or len(goal.terms) > _MAX_TERMS:
            return False
        for index, each in enumerate(self._open_goals):
            if each.terms == goal.terms and self._open_scenes[index].place is scene.place:
                if each.constant >= goal.constant:
                    return False  # It is no easier than what it is to help with.
        key = (scene, goal, is_tight and hoisting is not None)
        if key in self._failed:
            return False
        self._steps -= 1
        self._open_goals.append(goal)
        self._open_scenes.append(scene)
        is_proved = self._eliminate(term, goal, scene, is_tight)
        self._open_goals.pop()
        self._open_scenes.pop()
        if not is_proved:
            self._failed.add(key)  # Other orders of the same facts lead here too.
        return is_proved

    def _suppose(self, goal: Sum, scene: Scene, is_tight: bool, hoisting: Suppositions) -> bool:
        steps = self._steps
        self.hoisting, self._steps = None, _SURE_STEPS
        is_sure = self._prove(goal, scene.adding(hoisting.made), is_tight)
        self.hoisting, self._steps = hoisting, steps - 1
        return is_sure or hoisting.suppose(goal, is_tight)

    def _eliminate(self, term: Term, goal: Sum, scene: Scene, is_tight: bool) -> bool:
        facts = scene.facts.get(term, _NO_FACTS)
        options: list[tuple[int, int, Lemma, list[Sum]]] = []
        for lemmas in (scene.extra, facts, self.terms.lemmas(term, scene.place)):
            for lemma in lemmas:
                rests = self._remainders(goal, term, lemma)
                if rests and not (lemma.is_detour and self._detours == _MAX_DETOURS):
                    cost = len(rests[0].terms) + len(lemma.given)
                    if lemma.is_detour and len(rests[0].terms) >= len(goal.terms):
                        cost += 10
                    is_doubtful = self.hoisting is not None and not lemma.is_tight
                    options.append((cost + (100 if is_doubtful else 0), len(options), lemma, rests))
        for _, _, lemma, rests in sorted(options):
            lemma.is_in_use = True
            self._detours += int(lemma.is_detour)
            is_proved = self._prove_all(lemma.given + rests, scene, is_tight and lemma.is_tight)
            self._detours -= int(lemma.is_detour)
            lemma.is_in_use = False
            if is_proved:
                if lemma.reason is not None and self.ranges.ledger is not None:
                    self.ranges.ledger.note(lemma.reason)
                return True
        low, high = scene.bounds.interval(of_term(term))
        at_worst = goal.replacing(term, number(low if goal.terms[term] > 0 else high))
        if self.hoisting is None and self._prove(at_worst, scene, False):
            return True
        value = plain_value(term)
        if isinstance(value, Instruction):
            if value.opcode == Op.PHI and self._by_edges(value, goal, scene, is_tight):
                return True
            if value.opcode == Op.SELECT and self._by_arms(value, term, goal, scene, is_tight):
                return True
        return self.hoisting is not None and self._prove(at_worst, scene, False)

    def _remainders(self, goal: Sum, term: Term, lemma: Lemma) -> list[Sum]:
        """For each case of the lemma, a goal without the term; none if the lemma is no help."""
        factor = goal.terms[term]
        if lemma.is_in_use or lemma.cases[0].terms.get(term, 0) * factor <= 0:
            return []
        ledger = self.ranges.ledger
        if ledger is not None and lemma.reason is not None:
            if not ledger.allows(lemma.reason.branch):
                return []
        if not all(each in goal.terms for each in lemma.needs):
            return []
        if not all(case.terms.get(term, 0) * factor > 0 for case in lemma.cases):
            return []
        return [eliminated(term, goal, each) for each in lemma.cases]

    def _by_arms(
        self, select: Instruction, term: Term, goal: Sum, scene: Scene, is_tight: bool
    ) -> bool:
        condition = select.operands[0]
        ledger = self.ranges.ledger
        is_usable = self.ranges.trusts(condition) and (ledger is None or ledger.allows(select))
        mark = self._mark()
        for outcome in (True, False):
            arm = self.terms.read(select.operands[1 if outcome else 2], term_reading(term))
            reason = Reason(select, select, None, outcome)
            known = self.premises.of_condition(condition, outcome, reason) if is_usable else []
            if not self._prove(goal.replacing(term, arm), scene.adding(known), is_tight):
                return self._retract(mark)
        return True

    def _by_edges(self, phi: Instruction, goal: Sum, scene: Scene, is_tight: bool) -> bool:
        """All the phis of the block are replaced at once. The other terms are from above it."""
        block = phi.block
        tree = self.ranges.tree
        if len(block.preds) > _MAX_EDGES or not tree.is_reachable(block):
            return False
        first = self.ranges.rank_before(phi)
        own = [term for term in goal.terms if self.terms.rank(term) >= first]
        if any(plain_value(term) is None and not _is_trip(term) for term in own):
            return False
        kept = [lemma for lemma in scene.extra if self._is_above(lemma, first)]
        before = Lemma([goal])
        before.needs = own
        mark = self._mark()
        for is_back in (False, True):
            for source in block.preds:
                if not tree.is_reachable(source) or tree.dominates(block, source) != is_back:
                    continue
                there = self.scene(source.terminator, block)
                there = there.adding([before, *kept] if is_back else kept)
                if not self._prove(self._on_edge(goal, own, source, is_back), there, is_tight):
                    return self._retract(mark)
        return True

    def _on_edge(self, goal: Sum, own: list[Term], source: Block, is_back: bool) -> Sum:
        result = goal
        for term in own:
            phi = plain_value(term)
            if isinstance(phi, Instruction):
                coming = self.terms.read(phi.incoming(source), term_reading(term))
            else:
                coming = of_term(term).offset(1) if is_back else ZERO
            result = result.plus(coming.minus(of_term(term)), goal.terms[term])
        return result

    def _is_above(self, lemma: Lemma, rank: int) -> bool:
        sums = lemma.cases + lemma.given
        return all([self.terms.rank(term) < rank for each in sums for term in each.terms])


def _is_trip(term: Term) -> bool:
    return isinstance(term, Compound) and term.form == CompoundKind.ITERATION
