"""The formula that says that the second version does something that the first cannot."""

from __future__ import annotations

from typing import Any, Final

import z3

from imugi.analysis.memory.effects import call_effects, may_throw
from imugi.ir.attribute_table import FLOAT_CLASSES
from imugi.ir.attributes import AttributeList, Effect
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag
from imugi.ir.types import Type
from imugi.prove.functions.conventions import convention_of
from imugi.prove.functions.encoder import EncodedCall, FunctionEncoder
from imugi.prove.functions.terms import TERMS, formula, occurring, simplified
from imugi.prove.functions.unknowns import Unknowns, unpack
from imugi.prove.interpret.objects import FIRST_LOCAL, NOTHING, WILD
from imugi.prove.interpret.values import Lanes, Scalar, Unmodelled, scalars_of
from imugi.support.operations import Truth, Word

# Promises that the prover does not check. The second version may keep them, but add none.
_PROMISES: Final = frozenset(
    "noalias captures readonly readnone writeonly nofree nosync nounwind willreturn norecurse "
    "mustprogress memory initializes writable dead_on_unwind speculatable nocallback signext "
    "zeroext inreg sret".split()
)
_ALIAS_METADATA: Final = ("tbaa", "alias.scope", "noalias", "invariant.load", "invariant.group")


class RefinementClaim:
    """`fails` holds in a world, and for some choices of each version, if refinement fails there."""

    def __init__(self, before: Function, after: Function, unknowns: Unknowns, trips: int) -> None:
        added = _function_promises(after) - _function_promises(before)
        if added:
            raise Unmodelled(f"the new {min(added)[1]}")
        self.unknowns = unknowns
        self.old = old = FunctionEncoder(before, unknowns, True, trips)
        self.new = new = FunctionEncoder(after, unknowns, False, trips + 1)
        self.is_bounded = bool(old.overruns)
        self.doubts = [*old.doubts, *new.doubts]
        self.doubts.append((TERMS.any(new.overruns), "a loop that now goes round more often"))
        self.applies = TERMS.unless(TERMS.any([*old.undefined, *old.overruns]))
        self.touches_memory = bool(old.queries or new.queries)
        differs = TERMS.unless(TERMS.all([self._same_calls(), self._same_ending()]))
        faults = [*new.undefined, *new.overruns, *[truth for truth, _ in new.doubts], differs]
        fails = [TERMS.both(self.applies, TERMS.any(faults)), *[x for x, _ in old.doubts]]
        answers = [self._same_answer(first, x) for first in old.queries for x in new.queries]
        self.fails = formula(TERMS.all([TERMS.any(fails), *answers, *unknowns.facts]))
        self.choices = occurring(old.choices, [self.fails])

    def guesses(self) -> list[Any]:
        """`fails`, for likely choices of the first version. If one cannot hold, it is refined."""
        if not self.choices:
            return [self.fails]
        results = [each.word for each in self.new.result[:1]]
        rows = [
            self._mirrored_choices(),
            [z3.BitVecVal(0, each.size()) for each in self.choices],
            [z3.BitVecVal(-1, each.size()) for each in self.choices],
        ]
        for word in results:
            rows.append([word if word.size() == x.size() else x for x in rows[0]])
        return [z3.substitute(self.fails, *zip(self.choices, row)) for row in rows]

    def _mirrored_choices(self) -> list[Word]:
        """For each choice, the second version's that has the same origin and a like position."""
        groups = [(self.choices, occurring(self.new.choices, [self.fails]))]
        for ours, theirs in zip(_sightings(self.old), _sightings(self.new)):
            groups += zip(ours, theirs) if len(ours) == len(theirs) else []
        mirrors: dict[int, Word] = {}
        for first, second in groups:
            twins = _by_origin(self.new, second)
            for origin, peers in _by_origin(self.old, first).items():
                for rank, choice in enumerate(peers if origin in twins else []):
                    mirrors[choice.get_id()] = twins[origin][
                        rank * len(twins[origin]) // len(peers)
                    ]
        return [mirrors.get(x.get_id(), z3.BitVecVal(0, x.size())) for x in self.choices]

    def _same_ending(self) -> Truth:
        old, new = self.old, self.new
        tests: list[Truth] = []
        for stops, number in new.stops:
            alike = [TERMS.both(truth, number == other) for truth, other in old.stops]
            tests.append(TERMS.implies(stops, TERMS.any(alike)))
        type = old.function.return_type
        is_outer = z3.ULT(self.unknowns.probe[0], FIRST_LOCAL)
        same = [old.reach, old.calls == new.calls]
        same.append(self._refines(old.result, new.result, scalars_of(type) * 2))
        same.append(self._same_memory(old.memory, new.memory, is_outer, *self.unknowns.probe))
        return TERMS.all([*tests, TERMS.implies(new.reach, TERMS.all(same))])

    def _same_calls(self) -> Truth:
        tests: list[Truth] = []
        for call in self.new.events:
            twins: list[Truth] = []
            for other in self.old.events:
                is_same_turn = simplified(call.number == other.number)
                if is_same_turn is not False:
                    is_alike = self._is_alike(other, call, *self.unknowns.probe)
                    twins.append(TERMS.all([other.reach, is_same_turn, is_alike]))
            tests.append(TERMS.implies(call.reach, TERMS.any(twins)))
        return TERMS.all(tests)

    def _same_answer(self, old: EncodedCall, new: EncodedCall) -> Truth:
        """Calls without effects that see the same, answer the same."""
        probe = [z3.FreshConst(each.sort()) for each in self.unknowns.probe]
        is_alike = self._is_alike(old, new, *probe)
        if is_alike is False:
            return True
        if call_effects(old.inst) & Effect.INACCESSIBLE:
            is_alike = TERMS.both(is_alike, old.number == new.number)
        same = self._refines(old.result, new.result, scalars_of(old.inst.type))
        is_safe = TERMS.implies(new.traps, old.traps)
        return TERMS.implies(is_alike, TERMS.both(same, is_safe))

    def _is_alike(self, old: EncodedCall, new: EncodedCall, tag: Word, address: Word) -> Truth:
        first, second = old.inst, new.inst
        shapes = [([x.type.text for x in y.operands], y.type.text) for y in (first, second)]
        if shapes[0] != shapes[1] or convention_of(first) != convention_of(second):
            return False
        if _call_promises(second) - _call_promises(first):
            return False
        if second.flags & ~first.flags & Flag.TAIL and self.new.escaping:
            return False
        types = [scalars_of(operand.type) for operand in first.operands]
        tests = list(map(self._refines, old.operands, new.operands, types))
        shared = [each for each in self.old.escaping if each in self.new.escaping]
        is_seen = self.old.reaches(old, Effect.ANY_READ, tag, shared)
        if may_throw(first):
            is_seen = TERMS.either(is_seen, z3.ULT(tag, FIRST_LOCAL))
        return TERMS.all([*tests, self._same_memory(old.memory, new.memory, is_seen, tag, address)])

    def _same_memory(self, old: Word, new: Word, is_seen: Truth, tag: Word, address: Word) -> Truth:
        if old.eq(new) or is_seen is False:
            return True
        self.touches_memory = True
        first, second = [unpack(self.unknowns.at(each, tag, address)) for each in (old, new)]
        is_same = z3.And(z3.Not(second.undef), first.word == second.word, _may_reach(first, second))
        refines = z3.Or(first.poison, z3.And(z3.Not(second.poison), z3.Or(first.undef, is_same)))
        return TERMS.implies(is_seen, refines)

    def _refines(self, old: Lanes, new: Lanes, types: list[Type]) -> Truth:
        tests: list[Truth] = []
        for first, second, type in zip(old, new, types):
            is_same = first.word == second.word
            if type.is_pointer:
                is_same = z3.And(is_same, z3.Or(first.word == 0, _may_reach(first, second)))
            if type.is_float:
                nan = FLOAT_CLASSES["nan"]
                nans = [self.old.is_in_classes(each.word, type, nan) for each in (first, second)]
                is_same = z3.Or(is_same, z3.And(nans))
            is_kept = TERMS.both(TERMS.unless(second.poison), is_same)
            tests.append(TERMS.either(first.poison, is_kept))
        return TERMS.all(tests)


def _sightings(run: FunctionEncoder) -> list[list[list[Word]]]:
    """The choices in each value that is stored, in each that is passed, and in each returned."""
    passed = [x.variables for call in run.events for lanes in call.operands for x in lanes]
    return [run.stored_choices, passed, [each.variables for each in run.result]]


def _by_origin(run: FunctionEncoder, choices: list[Word]) -> dict[tuple[str, int], list[Word]]:
    found: dict[tuple[str, int], list[Word]] = {}
    for choice in choices:
        found.setdefault((run.origins[choice.get_id()], choice.size()), []).append(choice)
    return found


def _may_reach(old: Scalar, new: Scalar) -> Truth:
    return z3.Or(old.tag == new.tag, old.tag == NOTHING, old.tag == WILD, new.tag == WILD)


def _promises(attributes: AttributeList) -> set[tuple[int, str, str]]:
    sets = [attributes.function, attributes.result, *attributes.parameters]
    return {
        (position, f"attribute {each.name}", each.argument)
        for position, found in enumerate(sets)
        for each in found.attributes
        if each.name in _PROMISES
    }


def _function_promises(function: Function) -> set[tuple[int, str, str]]:
    kinds = {kind for inst in function.instructions for kind in inst.metadata or {}}
    found = {(0, f"metadata !{kind}", "") for kind in _ALIAS_METADATA if kind in kinds}
    return found | _promises(function.attributes)


def _call_promises(call: Instruction) -> set[tuple[int, str, str]]:
    callee = call.called_function
    return _promises(call.attributes) | (_promises(callee.attributes) if callee else set())
