"""Integer values as linear sums, and what is known of each term that remains.

A value is opened up as far as its arithmetic is sure not to wrap. What is left are terms: a value
read as signed, the same read as unsigned where that may differ, and the number of a loop's trip.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.bits.overflow import arithmetic_of
from imugi.analysis.bits.place import Place
from imugi.analysis.bits.poison import is_branched_on, is_never_poison
from imugi.analysis.constraints.checks import passing_edge
from imugi.analysis.constraints.drift import back_index, exit_reason
from imugi.analysis.constraints.lemmas import (
    READINGS,
    Lemma,
    definition_lemmas,
    exact_sum,
    modular_sum,
    quotient_lemmas,
    wrap_lemmas,
)
from imugi.analysis.constraints.ranges import Ranges
from imugi.analysis.loops.forest import Loop, LoopInfo
from imugi.analysis.loops.scev.bounds import Bounds
from imugi.analysis.loops.scev.sums import (
    Compound,
    CompoundKind,
    Reading,
    Recurrence,
    Sum,
    Term,
    compound,
    limits,
    number,
    of_term,
)
from imugi.ir.constants import ConstantInt
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op
from imugi.ir.value import Value

_MAX_DEPTH: Final = 12
_MAX_TERMS: Final = 5
_ENDLESS: Final = 1 << 128  # More trips than a loop can take.
_LAST_RANK: Final = 1 << 61


def plain_value(term: Term) -> Value | None:
    """The value, if the term is one of its readings."""
    if isinstance(term, Value):
        return term
    inner = term.parts[0].sole_term if term.form == CompoundKind.UNSIGNED else None
    return inner if isinstance(inner, Value) and inner.type.width == term.width else None


def term_reading(term: Term) -> int:
    return Reading.SIGNED if isinstance(term, Value) else Reading.UNSIGNED


@final
class Terms:
    def __init__(self, ranges: Ranges) -> None:
        self.ranges = ranges
        self._loops = LoopInfo.of(ranges.function)
        self._sums: list[dict[Value, Sum]] = [{}, {}, {}]  # By reading.
        self._lemmas: dict[Term, list[Lemma]] = {}
        self._trips: dict[Loop, Sum] = {}
        self._anywhere = Bounds(ranges.function.entry.terminator, ranges.anywhere)
        self._depth = 0
        self._unknowns = 0

    def read(self, value: Value, reading: int) -> Sum:
        """What an integer equals wherever it is used."""
        if isinstance(value, ConstantInt):
            return number(value.signed if reading == Reading.SIGNED else value.unsigned)
        if not Is.LOCAL[value.opcode]:  # No two uses of `undef` need agree.
            self._unknowns += 1
            return compound(CompoundKind.UNKNOWN, [number(self._unknowns)], value.type.width)
        found = self._sums[reading].get(value)
        if found is not None:
            return found
        is_alike = self.ranges.anywhere(value).smin >= 0
        readings = READINGS if is_alike else [reading]
        if isinstance(value, Instruction) and self._depth < _MAX_DEPTH:
            self._depth += 1
            found = self._open(value, readings)
            self._depth -= 1
        if found is None or len(found.terms) > _MAX_TERMS:
            found = self.closed(value, readings[0])
        for each in readings:
            self._sums[each][value] = found
        return found

    def closed(self, value: Value, reading: int) -> Sum:
        """The value as one term."""
        plain = of_term(value)
        is_signed = reading == Reading.SIGNED
        return plain if is_signed else compound(CompoundKind.UNSIGNED, [plain], value.type.width)

    def _open(self, value: Instruction, readings: list[int]) -> Sum | None:
        for reading in readings:
            found = exact_sum(value, reading, self.read)
            if found is not None:
                return found
        for reading in readings:
            found = modular_sum(value, reading, self.read)
            if found is not None:
                low, high = self._anywhere.interval(found)
                least, most = limits(value.type.width, reading)
                if least <= low and high <= most:
                    return found
        return None

    def doubtful(self, sum: Sum, at: Instruction) -> list[Term]:
        """Those of its terms that may be poison there."""
        values = {term: plain_value(term) for term in sum.terms}
        return [t for t, value in values.items() if value is None or not self.is_sound(value, at)]

    def is_sound(self, value: Value, at: Instruction) -> bool:
        """Is it sure not to be poison there?"""
        return is_never_poison(value, at) or is_branched_on(value, at)

    def rank(self, term: Term) -> int:
        """A term ranks above all that it is made from, but for what comes round a loop."""
        if isinstance(term, Value):
            return self.ranges.rank(term)
        if term.form == CompoundKind.UNKNOWN:
            return _LAST_RANK
        if term.form == CompoundKind.ITERATION:
            return self.ranges.rank_before(self.loop_of(term).header.terminator)
        ranks = [self.rank(inner) for part in term.parts for inner in part.terms]
        return max(ranks, default=0) + (1 if plain_value(term) is None else 0)

    def lemmas(self, term: Term, place: Place) -> list[Lemma]:
        """What the term's own definition says of it. Read only."""
        if isinstance(term, Compound) and term.form == CompoundKind.ITERATION:
            return self._trip_lemmas(term, number(1), of_term(term), place)
        if isinstance(term, Compound) and term.form == CompoundKind.PRODUCT:
            trip = term.parts[1].sole_term
            if isinstance(trip, Compound) and trip.form == CompoundKind.ITERATION:
                return self._trip_lemmas(trip, term.parts[0], of_term(term), place)
        found = self._lemmas.get(term)
        if found is None:
            found = self._lemmas[term] = self._defining(term)
        return found

    def _defining(self, term: Term) -> list[Lemma]:
        own = of_term(term)
        value = plain_value(term)
        if value is None:
            assert isinstance(term, Compound)
            whole = self._restated(term.parts[0])
            if term.form == CompoundKind.QUOTIENT:
                return quotient_lemmas(own, whole, term.parts[1].constant, [])
            is_cut = term.form == CompoundKind.SIGNED or term.form == CompoundKind.UNSIGNED
            return wrap_lemmas(own, whole, whole, term.width, term.form) if is_cut else []
        if not value.type.is_int or not Is.LOCAL[value.opcode]:
            return []
        reading = term_reading(term)
        is_alike = self.ranges.anywhere(value).smin >= 0
        found: list[Lemma] = []
        if isinstance(value, Instruction):
            found += self._loop_lemmas(value, READINGS if is_alike else [reading], own)
            for each in READINGS if is_alike else [reading]:
                found += definition_lemmas(value, each, own, self.read)
        if not is_alike:
            opposite = Reading.UNSIGNED if reading == Reading.SIGNED else Reading.SIGNED
            other = self.read(value, opposite)
            for lemma in wrap_lemmas(own, other, other, value.type.width, reading):
                lemma.is_detour = other == self.closed(value, opposite)
                found.append(lemma)
        return _distinct(found)

    # Loops.

    def loop_of(self, trip: Compound) -> Loop:
        first = trip.parts[0].sole_term
        loop = self._loops.loop_of(first.block) if isinstance(first, Instruction) else None
        assert loop is not None
        return loop

    def _trip(self, loop: Loop) -> Sum:
        """How many back edges the loop has taken since it was entered."""
        found = self._trips.get(loop)
        if found is None:
            most = self.ranges.drifts.most_back_edges(loop)
            parts = [of_term(loop.header.phis[0]), number(_ENDLESS if most is None else most)]
            found = self._trips[loop] = compound(CompoundKind.ITERATION, parts)
        return found

    def _restated(self, sum: Sum) -> Sum:
        """A sum from scalar evolution, which opens up less, in these terms."""
        result = number(sum.constant)
        for term, factor in sum.terms.items():
            value = plain_value(term)
            is_integer = value is not None and value.type.is_int
            part = self.read(value, term_reading(term)) if value and is_integer else of_term(term)
            result = result.plus(part, factor)
        return result

    def _on_this_trip(self, recurrence: Recurrence, loop: Loop) -> list[Sum]:
        """Its value is one of these. The first trip does without the step, which may be poison."""
        start, step = self._restated(recurrence.start), self._restated(recurrence.step)
        whole = start.plus(step.times(self._trip(loop)))
        return [whole, start] if self.doubtful(step, loop.header.first_non_phi) else [whole]

    def _loop_lemmas(self, value: Instruction, readings: list[int], own: Sum) -> list[Lemma]:
        """Ties a phi, or a product of one, to the number of the trip."""
        drifts = self.ranges.drifts
        operation = arithmetic_of(value)
        is_product = operation is not None and operation.opcode == Op.MUL
        loop = self._loops.loop_of(value.block) if is_product else drifts.loop_of(value)
        first = None if loop is None else loop.header.first
        if loop is None or first is None or drifts.loop_of(first) is None:
            return []
        width, reading = value.type.width, readings[0]
        values = drifts.scev(loop).values
        for each in [] if is_product else readings:
            found = values.of(value, each)
            if found is not None:
                gaps = [own.minus(whole) for whole in self._on_this_trip(found, loop)]
                return [Lemma(gaps), Lemma([gap.scaled(-1) for gap in gaps])]
        found = values.of(value)
        if found is not None and not found.is_invariant:
            if not is_product:
                start = self.read(value.operands[1 - back_index(value, loop)], reading)
                found = Recurrence(start, found.step)
            wholes = self._on_this_trip(found, loop)
            pairs = [wrap_lemmas(own, whole, whole, width, reading) for whole in wholes]
            return [_one_of([pair[side] for pair in pairs]) for side in (0, 1)]
        span = None if is_product else drifts.per_trip(value, loop)
        if span is None:
            return []
        start = self.read(value.operands[1 - back_index(value, loop)], reading)
        low, high = [start.plus(self._trip(loop), each) for each in span]
        lemmas = wrap_lemmas(own, low, high, width, reading)
        for lemma in lemmas:
            lemma.is_tight = span[0] == span[1]
        return lemmas

    def _trip_lemmas(self, trip: Compound, step: Sum, own: Sum, place: Place) -> list[Lemma]:
        """Bounds `own`, which is `step` times the number of the trip."""
        loop = self.loop_of(trip)
        found: list[Lemma] = []
        for sign in (1, -1) if not step.is_constant else (1,):
            given = [] if step.is_constant else [step.scaled(sign)]
            found.append(Lemma([own.scaled(sign)], given))
            found[-1].is_tight = sign > 0
            for exit in self.ranges.drifts.scev(loop).exits:
                if exit.test.operands[1].opcode == Op.NULL:
                    continue  # No loop is meant to walk until its pointer wraps.
                count = exit.count
                choice = count.sole_term
                if isinstance(choice, Compound) and choice.form == CompoundKind.CHOICE:
                    count = choice.parts[2]
                reason = exit_reason(loop, exit)
                assert reason.target is not None
                has_stayed = place.follows(exit.block, reason.target, self.ranges.tree)
                last = self._restated(count).offset(-1 if has_stayed else 0)
                cases = [step.times(last).minus(own).scaled(sign)]
                if not has_stayed:  # On the first trip, the count may yet turn out to be poison.
                    cases.append(own.scaled(-sign))
                lemma = Lemma(cases, given)
                lemma.reason = reason
                lemma.is_tight = sign > 0 and passing_edge(reason.branch) < 0
                found.append(lemma)
        return found


def _one_of(lemmas: list[Lemma]) -> Lemma:
    """What holds if any of them does."""
    cases = [case for lemma in lemmas for case in lemma.cases]
    return Lemma(cases, [each for lemma in lemmas for each in lemma.given])


def _distinct(lemmas: list[Lemma]) -> list[Lemma]:
    kept: list[Lemma] = []
    for lemma in lemmas:
        if not any(each.cases == lemma.cases and each.given == lemma.given for each in kept):
            kept.append(lemma)
    return kept
