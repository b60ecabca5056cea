"""The bits and bounds of values that go round loops, by abstract interpretation.

The solver walks down from a value, and gives up where it meets the value again. That is no use for

    for (int i = 0, at = 0; i < n; i++) { use(ring[at]); if (a[i] && ++at == 10) at = 0; }

where `at` is in [0, 9] only because it was so a trip earlier. Here all that a value depends on,
through operands and through the branches that bound them, is split into strongly connected
components. Each is *settled* once, after those that it reads. A cycle takes three steps:

1. A *ceiling* is found for each phi that cuts the cycle. It is sure, if weak: the solver's own
   answer, and how far the phi can drift in the trips that its loop has.
2. Each such phi is *guessed* to hold only what enters the loop: `at` is 0. The cycle is evaluated
   under the guess, which gives [0, 1], so the guess grows. To end soon, a bound that moves again
   is widened to the next constant that the cycle is compared with: [0, 9]. That comes back
   unchanged. A guess that holds on entry and survives a trip is true, by induction.
3. What came back may be less than the widened guess. One more evaluation takes that in.

Only step 2 handles facts that are not yet sure, and it does so with solvers of its own, whose
memories are thrown away. Soundness needs neither a monotone solver nor a good guess: if no guess
survives, the ceilings stand. A question settles a bounded number of values, and the solver does
what it can for the rest.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.bits import forward
from imugi.analysis.bits.comparisons import comparison_facts
from imugi.analysis.bits.conditions import DomConditions
from imugi.analysis.bits.domain import (
    KnownBits,
    covers,
    empty,
    join,
    meet,
    tighten,
    unknown,
    wrapped,
)
from imugi.analysis.bits.inference import under_conditions
from imugi.analysis.bits.leaves import integer_facts
from imugi.analysis.bits.overflow import reporting_arithmetic
from imugi.analysis.bits.phis import widen
from imugi.analysis.bits.place import Place, place_of_use
from imugi.analysis.bits.poison import is_made_without_undef
from imugi.analysis.bits.reasons import Ledger
from imugi.analysis.bits.rules import rule_for
from imugi.analysis.bits.solver import Solver
from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.constraints.drift import Drifts, back_index
from imugi.analysis.constraints.tables import Tables
from imugi.ir.constants import ConstantInt
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.types import I1
from imugi.ir.value import Value
from imugi.support.components import strongly_connected_components

# The values that one question settles. A plug-in may edit after each, and so start afresh.
_MAX_VALUES: Final = 100
_MAX_VALUES_FOR_BRANCH: Final = 300
_MAX_WIDTH: Final = 128
_MAX_INCOMING: Final = 64
_WIDENINGS: Final = 5  # Rounds after which a guess that still grows becomes the ceiling.
_ROUNDS: Final = 8
_BLOCK_SHIFT: Final = 40


@final
class Ranges:
    """Good until the next edit of its function.

    With `for_branches`, each `undef` is taken to be one value at all its uses. That is good only
    for deciding a branch, which would be undefined behaviour if another choice could change it.
    """

    def __init__(self, function: Function, for_branches: bool, ledger: Ledger | None = None):
        self.function = function
        self._for_branches = for_branches
        self._most = _MAX_VALUES_FOR_BRANCH if for_branches else _MAX_VALUES
        self._trusted: dict[Value, bool] = {}
        self.ledger = ledger
        self.tree = DominatorTree.of(function)
        self.drifts = Drifts(function, self._evaluate, ledger)
        self._conditions = DomConditions.of(function)
        self._tables = Tables(function.module.layout)
        self._settled: dict[Value, KnownBits] = {}
        self._unreached: set[Value] = set()  # Under the guess that is being tried.
        self._is_guessing = False
        self._counters = 0  # Of the phis that cut the cycle in hand, those that only add.
        self._solver = self._new_solver()

    def at(self, value: Value, place: Place) -> KnownBits:
        if isinstance(value, ConstantInt):
            return integer_facts(value)
        self._settle([value, *self._partners(value, place)])
        return self._evaluate(value, place)

    def compare(self, predicate: int, left: Value, right: Value, place: Place) -> KnownBits:
        self._settle([left, right, *self._partners(left, place), *self._partners(right, place)])
        self._solver.start()
        return comparison_facts(self._solver, predicate, left, right, place, 0)

    def anywhere(self, value: Value) -> KnownBits:
        """What holds wherever the value is used."""
        self._settle([value])
        found = self._settled.get(value)
        return self._evaluate(value, Place(None)) if found is None else found

    def trusts(self, condition: Value) -> bool:
        """May the condition of a select be supposed in its arms?"""
        if condition not in self._trusted:
            self._trusted[condition] = self._for_branches or is_made_without_undef(condition)
        return self._trusted[condition]

    def rank(self, value: Value) -> int:
        """A value ranks below those that it dominates. All that is no instruction ranks 0."""
        if not isinstance(value, Instruction):
            return 0
        block = value.block
        block.ensure_ordered()
        return (self.tree.position(block) + 1 << _BLOCK_SHIFT) + 8 * value.order + 8

    def rank_before(self, phi: Instruction) -> int:
        """Below all in its block, with room to spare, and above all in the blocks before."""
        return self.tree.position(phi.block) + 1 << _BLOCK_SHIFT

    def _new_solver(self) -> Solver:
        solver = Solver(self.function, self.function.module.layout, self.ledger)
        solver.settled = self._settled
        solver.trusts = self.trusts
        return solver

    def _evaluate(self, value: Value, place: Place) -> KnownBits:
        self._solver.start()
        return self._solver.evaluate(value, place, 0)

    # What depends on what.

    def _settle(self, roots: list[Value]) -> None:
        nodes: list[Instruction] = []
        numbers: dict[Value, int] = {}
        self._enter(roots, nodes, numbers)
        edges: list[list[int]] = []
        while len(edges) < len(nodes):
            edges.append(self._enter(self._needs(nodes[len(edges)]), nodes, numbers))
        for members in strongly_connected_components(edges) if nodes else []:
            if len(members) == 1 and members[0] not in edges[members[0]]:
                self._record(nodes[members[0]], self._define(nodes[members[0]]))
            else:
                self._settle_cycle(sorted([nodes[each] for each in members], key=self.rank))

    def _enter(
        self, values: list[Value], nodes: list[Instruction], numbers: dict[Value, int]
    ) -> list[int]:
        """The numbers of those that have yet to be settled."""
        found: list[int] = []
        for value in values:
            if not isinstance(value, Instruction) or value in self._settled:
                continue
            if value not in numbers and len(nodes) < self._most and self._can_settle(value):
                numbers[value] = len(nodes)
                nodes.append(value)
            if value in numbers:
                found.append(numbers[value])
        return found

    def _can_settle(self, value: Instruction) -> bool:
        block = value.parent
        if block is None or not value.type.is_int or value.type.width > _MAX_WIDTH:
            return False
        return self.tree.is_reachable(block) and len(value.operands) <= _MAX_INCOMING

    def _needs(self, value: Instruction) -> list[Value]:
        found: list[Value] = []
        if value.opcode == Op.PHI or value.opcode == Op.SELECT:
            for index, operand in enumerate(value.operands):
                edge = place_of_use(value, index) if value.opcode == Op.PHI else Place(value)
                found += [operand, *self._partners(operand, edge)]
        for operand in _strict_operands(value):
            found += [operand, *self._partners(operand, Place(value))]
        loop = self.drifts.loop_of(value)
        if loop is not None:
            for exit in self.drifts.scev(loop).exits:
                found += exit.count.values()
        return found

    def _partners(self, value: Value, place: Place) -> list[Value]:
        """The values that the branches on the way compare it with."""
        found: list[Value] = []
        if not value.is_constant:
            for guard in self._solver.guards_of(value, place):
                if self._solver.may_precede(guard, place):
                    found += [e for e in self._conditions.subjects_of(guard) if e.type is not I1]
        return found

    # One value.

    def _record(self, value: Instruction, known: KnownBits) -> None:
        self._settled[value] = unknown(known.width) if known.is_empty else known
        self._solver.forget(value)

    def _define(self, value: Instruction) -> KnownBits:
        """Empty if nothing that is assumed gets here."""
        if value.opcode == Op.PHI:
            return self._incoming(value, False)
        place = Place(value)
        for operand in _strict_operands(value) if self._is_guessing else []:
            if self._is_ruled_out(operand, place):
                return empty(value.type.width)
        known = self._evaluate(value, place)
        return meet(known, self._tables.loaded_by(value)) if value.opcode == Op.LOAD else known

    def _incoming(self, phi: Instruction, only_forward: bool) -> KnownBits:
        merged = empty(phi.type.width)
        for index, operand in enumerate(phi.operands):
            if merged.is_unknown:
                break
            if operand.opcode == Op.POISON or not self.tree.is_reachable(phi.blocks[index]):
                continue
            if only_forward and self._comes_back(phi, index):
                continue
            edge = place_of_use(phi, index)
            if not (self._is_guessing and self._is_ruled_out(operand, edge)):
                merged = join(merged, self._evaluate(operand, edge))
        return tighten(merged)

    def _is_ruled_out(self, value: Value, place: Place) -> bool:
        known = self._settled.get(value)
        if known is None:
            return value in self._unreached
        self._solver.start()
        return under_conditions(self._solver, value, known, place, 0).is_empty

    def _comes_back(self, phi: Instruction, index: int) -> bool:
        return self.tree.position(phi.blocks[index]) >= self.tree.position(phi.block)

    # Cycles.

    def _settle_cycle(self, members: list[Instruction]) -> None:
        """They are in an order in which only the phis that cut the cycle read later ones."""
        cuts = [
            each
            for each in members
            if each.opcode == Op.PHI
            and any([self._comes_back(each, index) for index in range(len(each.blocks))])
        ]
        self._counters = 0
        for each in members:
            self._record(each, self._ceiling(each) if each in cuts else self._define(each))
        if self._counters == len(cuts):
            return  # The solver's own induction has said all that there is.
        ceilings = {each: self._settled[each] for each in members}
        self._is_guessing = True
        found = self._guess(members, cuts, ceilings)
        self._is_guessing = False
        self._start_over(members)
        for each in members:
            known = found.get(each, ceilings[each]) if each in cuts else self._define(each)
            self._record(each, meet(ceilings[each], known))

    def _ceiling(self, phi: Instruction) -> KnownBits:
        known = self._evaluate(phi, Place(phi))
        loop = self.drifts.loop_of(phi)
        trip = None if loop is None else self.drifts.per_trip(phi, loop)
        if loop is None or trip is None:
            return known
        back = back_index(phi, loop)
        if phi.operands[back].opcode == Op.ADD and phi.operands[back].operands[0] is phi:
            self._counters += 1
        span = self.drifts.in_all(trip, loop)
        if span is None:
            return known
        start = self._evaluate(phi.operands[1 - back], place_of_use(phi, 1 - back))
        return meet(known, forward.add(start, tighten(wrapped(known.width, span[0], span[1])), 0))

    def _guess(
        self,
        members: list[Instruction],
        cuts: list[Instruction],
        ceilings: dict[Instruction, KnownBits],
    ) -> dict[Instruction, KnownBits]:
        """Sure facts of the phis that cut the cycle; none if no guess survives."""
        guesses = {phi: empty(phi.type.width) for phi in cuts}
        stops = self._stops(members, ceilings)
        for round in range(_ROUNDS):
            self._start_over(members)
            for each in members:
                if each in guesses:
                    entering = _within(ceilings[each], self._incoming(each, True))
                    known = guesses[each] = tighten(join(guesses[each], entering))
                else:
                    known = _within(ceilings[each], self._define(each))
                if known.is_empty:
                    self._unreached.add(each)
                else:
                    self._record(each, known)
            reached = {phi: _within(ceilings[phi], self._incoming(phi, False)) for phi in cuts}
            grown = [
                p for p in cuts if not reached[p].is_empty and not _holds(guesses[p], reached[p])
            ]
            if not grown:
                return {phi: known for phi, known in reached.items() if not known.is_empty}
            for phi in grown:
                old = guesses[phi]
                new = tighten(join(old, reached[phi]))
                if round >= _WIDENINGS:
                    new = ceilings[phi]
                elif round > 0 and not old.is_empty:
                    new = meet(ceilings[phi], meet(widen(old, new), _to_stops(new, stops)))
                guesses[phi] = new
        return {}

    def _start_over(self, members: list[Instruction]) -> None:
        for each in members:
            self._settled.pop(each, None)
        self._unreached.clear()
        self._solver = self._new_solver()

    def _stops(
        self, members: list[Instruction], ceilings: dict[Instruction, KnownBits]
    ) -> list[int]:
        """The numbers at which a growing bound is likely to stop, in order."""
        found = {0}
        for each in members:
            found.update([ceilings[each].smin, ceilings[each].smax])
            for user in each.users_view():
                limit = user.operands[1] if user.opcode == Op.ICMP else None
                if isinstance(limit, ConstantInt):
                    found.update([limit.signed - 1, limit.signed, limit.signed + 1])
        return sorted(found)


def _strict_operands(value: Instruction) -> list[Value]:
    """The integers that the solver computes it from, and without which it is poison."""
    operation = reporting_arithmetic(value)
    if operation is not None:
        return [operation.left, operation.right]
    rule = rule_for(value)
    return [] if rule is None else value.operands[: rule.arity]


def _within(ceiling: KnownBits, known: KnownBits) -> KnownBits:
    return known if known.is_empty else meet(known, ceiling)


def _holds(guess: KnownBits, reached: KnownBits) -> bool:
    return not guess.is_empty and covers(guess, reached)


def _to_stops(known: KnownBits, stops: list[int]) -> KnownBits:
    """Its signed bounds, each moved out to the next stop."""
    top = unknown(known.width)
    low = max([top.smin, *[stop for stop in stops if stop <= known.smin]])
    high = min([top.smax, *[stop for stop in stops if stop >= known.smax]])
    return KnownBits(known.width, 0, 0, low, high, 0, top.umax)
