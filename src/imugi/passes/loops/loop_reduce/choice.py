"""Prices sets of counters, in instructions for each iteration, and searches for a cheap one."""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.loops.bodies import never_leaves_midway
from imugi.analysis.loops.scev.counts import CountedExit
from imugi.analysis.loops.scev.sums import CompoundKind, Sum, compound, number, of_term
from imugi.analysis.memory.pointers import constant_offset
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Op
from imugi.ir.value import Value
from imugi.passes.loops.loop_reduce.induction import (
    REACH,
    CandidateCounter,
    Induction,
    InductionUse,
)
from imugi.support.bits import is_power_of_two
from imugi.transform.expand import expansion_cost, scaling_cost

_REGISTER_COST: Final = 0.05
_SPILL_COST: Final = 2.0
_MAX_STRIDE: Final = 1 << 20
# Accesses through a new counter all come before it steps, which often saves a copy.
_FRESH_POINTER_GAIN: Final = 0.15


@final
class Choice:
    def __init__(self, counters: list[CandidateCounter], tester: CandidateCounter | None) -> None:
        self.counters = counters
        self.tester = tester  # The counter to which the exit tests move.
        self.recovered: list[
            tuple[InductionUse, CandidateCounter | None]
        ] = []  # Later uses, and from what.
        self.is_counted = False  # The tester counts the trips down, and does not start at zero.
        self.cost = 0.0


def choose(induction: Induction, counts_for_nothing: bool = False) -> Choice | None:
    """None if the loop is best left as it is."""
    if not induction.uses:
        return None
    pricing = _Pricing(induction)
    if counts_for_nothing:
        pricing.insist_on_countdown()
    best = pricing.best_for([])
    # From nothing, no single counter frees the old ones; from everything, too many stay.
    for counters in (induction.counters, [c for c in induction.counters if c.type.is_pointer]):
        found = pricing.prune(pricing.best_for(counters))
        if found.cost < best.cost:
            best = found
    return best if best.counters else None


def final_value(counter: CandidateCounter, exit: CountedExit, induction: Induction) -> Sum:
    """What the counter is when the exit is taken."""
    steps = exit.count.offset(1 if exit.block is induction.latch else 0)
    return counter.start.plus(steps, counter.step.constant)


def recover(
    use: InductionUse, counter: CandidateCounter | None, induction: Induction
) -> Sum | None:
    """A later use's value from the counter, or with none, from the trip count."""
    wanted = use.recurrence
    if counter is None:
        exit = induction.scev.sole_exit
        return None if exit is None else wanted.at(exit.count)
    width = induction.scev.values.width_of(counter.type)
    if induction.scev.values.width_of(use.value.type) > width:
        return None
    now = of_term(counter.next if use.is_late else counter.phi)
    offset = counter.offset_for(use)
    if offset is not None:
        return now.offset(offset)
    stride = counter.step.constant
    if not counter.step.is_constant:
        return None
    travelled = now.minus(counter.start).as_number()
    factor = wanted.step.divided(stride)
    if factor is not None:
        return use.start.plus(travelled.times(factor))
    most = induction.scev.most_back_edges
    if not is_power_of_two(abs(stride)) or not _never_laps(counter, most, True, induction):
        return None
    forward = travelled.scaled(1 if stride > 0 else -1)
    steps = compound(CompoundKind.QUOTIENT, [forward, number(abs(stride))], width)
    return use.start.plus(wanted.step.times(steps))


def _never_laps(
    counter: CandidateCounter, most: int | None, all_run: bool, induction: Induction
) -> bool:
    """Does it travel less than its type's range, in `most` back edges or in all that do run?"""
    stride = abs(counter.step.constant)
    width = induction.scev.values.width_of(counter.type)
    if most is not None and ((most + 1) * stride) >> width == 0:
        return True
    # Its accesses are all within one object, which is less than half of memory.
    return (
        all_run
        and stride < min(_MAX_STRIDE, 1 << width >> 3)
        and counter.is_accessed_before(induction.latch)
    )


def _instruction_cost(value: Instruction, induction: Induction) -> float:
    opcode = value.opcode
    if opcode == Op.PHI:
        return 0.0
    if opcode == Op.GETELEMENTPTR:
        offset = constant_offset(value, induction.layout)
        if offset is not None:
            folds = all(_is_access(user, value) for user in value.users_view())
            return 0.0 if folds and abs(offset) < REACH else 1.0
        indices = len([index for index in value.operands[1:] if not index.is_constant])
        return indices * (1.0 + scaling_cost(induction.layout.least.size_of(value.subtype) or 1))
    if opcode == Op.TRUNC:
        return 0.5
    if opcode == Op.SEXT or opcode == Op.ZEXT:
        return 0.5 if opcode == Op.SEXT or value.flags & Flag.NNEG else 2.0
    return 2.0 if opcode == Op.MUL or value.type.width > induction.register.width else 1.0


def _is_access(user: Instruction, pointer: Value) -> bool:
    return user.opcode == Op.LOAD or (user.opcode == Op.STORE and user.operands[0] is not pointer)


@final
class _Pricing:
    def __init__(self, induction: Induction) -> None:
        self.induction = induction
        self._old_costs = {
            value: _instruction_cost(value, induction) * induction.weight(value.block)
            for value in induction.derived
        }
        self._invariants = {
            value: [] if value.opcode == Op.PHI else induction.invariant_operands(value)
            for value in induction.derived
        }
        self._runs_to_the_end = induction.scev.sole_exit is not None and never_leaves_midway(
            induction.loop
        )
        self._countdown: CandidateCounter | None = None
        if len(induction.exits) == 1:
            exit = induction.exits[0]
            start = exit.count.offset(1 if exit.block is induction.latch else 0)
            self._countdown = CandidateCounter(start, number(-1), induction.register)
        everything = induction.counters + ([] if self._countdown is None else [self._countdown])
        self._new_costs = {counter: self._counter_cost(counter) for counter in everything}
        self._test_costs = {
            each: self._test_cost(each) for each in everything if self._can_test(each)
        }
        self._recoveries: dict[tuple[InductionUse, CandidateCounter | None], int] = {}
        self._must_count_down = False

    def insist_on_countdown(self) -> None:
        """If the loop will be straight code, and the number of its trips fits a register."""
        induction = self.induction
        if self._countdown not in self._test_costs or len(induction.loop.blocks) != 1:
            return
        if induction.has_calls or any(
            [e.opcode == Op.SELECT for e in induction.latch.instructions]
        ):
            return
        most = induction.scev.values.bounds.interval(induction.exits[0].count)[1]
        self._must_count_down = (most + 1) >> induction.register.width == 0 or any(
            [
                each.step.is_constant and _never_laps(each, None, self._runs_to_the_end, induction)
                for each in induction.counters
            ]
        )

    def prune(self, best: Choice) -> Choice:
        """Drops each counter that the loop is better without."""
        for counter in best.counters:
            if counter is not self._countdown:
                others = [c for c in best.counters if c is not counter and c is not self._countdown]
                found = self.best_for(others)
                if found.cost <= best.cost:
                    best = found
        return best

    def best_for(self, counters: list[CandidateCounter]) -> Choice:
        if self._must_count_down and self._countdown is not None:
            counted = self._price(Choice([*counters, self._countdown], self._countdown))
            counted.is_counted = True
            return counted
        best = self._price(Choice(counters, None))
        able = [each for each in counters if each in self._test_costs]
        options: list[Choice] = []
        if able:
            options.append(Choice(counters, min(able, key=self._test_costs.__getitem__)))
        may_count_down = not able or self.induction.by_bytes
        if may_count_down and self._countdown is not None and self._countdown in self._test_costs:
            options.append(Choice([*counters, self._countdown], self._countdown))
        for option in options:
            if self._price(option).cost < best.cost:
                best = option
        return best

    def _counter_cost(self, counter: CandidateCounter) -> float:
        induction = self.induction
        setup = expansion_cost(counter.start) + expansion_cost(counter.step)
        cost = induction.weight(induction.latch) + setup / induction.trips + 0.01
        for use in counter.uses:
            if not use.is_address and use.exit is None and counter.offset_for(use):
                cost += use.weight
        if any(use.is_address for use in counter.uses):
            cost -= _FRESH_POINTER_GAIN
        return cost

    def _can_test(self, counter: CandidateCounter) -> bool:
        induction = self.induction
        if not induction.exits or not counter.step.is_constant:
            return False
        width = induction.scev.values.width_of(counter.type)
        for exit in induction.exits:
            most = induction.scev.values.bounds.interval(exit.count)[1]
            if abs(counter.step.constant) == 1 and most >> width == 0:
                continue
            if not _never_laps(counter, most, self._runs_to_the_end, induction):
                return False
        return True

    def _test_cost(self, counter: CandidateCounter) -> float:
        induction = self.induction
        width = induction.scev.values.width_of(counter.type)
        ends = [final_value(counter, exit, induction).wrapped(width) for exit in induction.exits]
        if induction.by_bytes and counter is not self._countdown:  # Only a test for 0 is short.
            return sum([expansion_cost(end) + 1.5 for end in ends])
        return sum([expansion_cost(end) for end in ends]) / induction.trips + 0.01

    def _price(self, choice: Choice) -> Choice:
        induction = self.induction
        chosen = set(choice.counters)
        cost = sum([self._new_costs[counter] for counter in choice.counters], 0.0)
        kept: dict[Instruction, None] = {}
        for use in induction.uses:
            if use.exit is not None and choice.tester is not None:
                continue
            if use.counter is None or use.counter not in chosen:
                self._keep(use.value, kept)
            elif use.exit is not None and use.counter.offset_for(use):
                cost += use.weight
        for use in induction.later_uses:
            if use.value not in kept:
                cost += self._recover(use, choice, kept)
        if choice.tester is not None:
            cost += self._test_costs[choice.tester]
        choice.cost = cost + sum([self._old_costs[value] for value in kept], 0.0)
        choice.cost += self._register_cost(choice, kept)
        return choice

    def _keep(self, value: Instruction, kept: dict[Instruction, None]) -> None:
        work = [value]
        while work:
            value = work.pop()
            if value not in kept:
                kept[value] = None
                for operand in value.operands:
                    if isinstance(operand, Instruction) and operand in self._old_costs:
                        work.append(operand)

    def _recover(self, use: InductionUse, choice: Choice, kept: dict[Instruction, None]) -> float:
        least = -1
        source: CandidateCounter | None = None
        sources: list[CandidateCounter | None] = [None, *choice.counters]
        for counter in sources if choice.counters else []:
            if (use, counter) not in self._recoveries:
                found = recover(use, counter, self.induction)
                self._recoveries[use, counter] = -1 if found is None else expansion_cost(found)
            cost = self._recoveries[use, counter]
            if cost >= 0 and (least < 0 or cost < least):
                least = cost
                source = counter
        if least < 0:
            self._keep(use.value, kept)
            return 0.0
        choice.recovered.append((use, source))
        return least * use.weight

    def _register_cost(self, choice: Choice, kept: dict[Instruction, None]) -> float:
        induction = self.induction
        held: set[Value] = set()
        for value in kept:
            if value.opcode == Op.PHI:
                held.add(value)
            for invariant in self._invariants[value]:
                held.add(invariant)
        count = len(induction.other_values) + len(choice.counters)
        count += sum(1 for value in held if value not in induction.other_values)
        count += len({each.step for each in choice.counters if not each.step.is_constant})
        if choice.tester is not None and choice.tester is self._countdown:
            count -= 1
        available = induction.costs.loop_registers(induction.has_calls)
        return (
            count * _REGISTER_COST + max(count + len(induction.exits) - available, 0) * _SPILL_COST
        )
