"""Finds the values that a loop derives from its counters, and groups their uses."""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.cfg.frequency import BlockFrequency
from imugi.analysis.cost import is_real_call
from imugi.analysis.loops.bodies import use_block
from imugi.analysis.loops.scev import LoopEvolution
from imugi.analysis.loops.scev.counts import CountedExit
from imugi.analysis.loops.scev.sums import Recurrence, Sum
from imugi.analysis.machine_costs import OFFSET_BITS, MachineCosts
from imugi.ir.block import Block
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op
from imugi.ir.types import Type, int_type
from imugi.ir.value import Value
from imugi.transform.loop_form import latch_of, preheader_of

REACH: Final = (1 << OFFSET_BITS - 1) - 8  # With room for an access that takes two registers.
_USUAL_TRIPS: Final = 10
_MAX_COUNTERS: Final = 24
_MAX_DERIVED: Final = 1000


@final
class InductionUse:
    """An operand that is a derived value, of an instruction that is not."""

    def __init__(self, user: Instruction, index: int, value: Instruction, of: Recurrence) -> None:
        self.user = user
        self.index = index
        self.value = value
        self.recurrence = of
        self.block = use_block(user, index)
        self.is_address = Is.LOAD_OR_STORE[user.opcode] and index == len(user.operands) - 1
        self.weight = 0.0  # How often it runs in an iteration.
        self.is_late = False  # It can come after the counters have stepped.
        self.exit: CountedExit | None = None  # The counted exit whose test it is in.
        self.counter: CandidateCounter | None = None  # The one that could serve it.

    @property
    def start(self) -> Sum:
        """The start of a counter that would serve it for nothing."""
        found = self.recurrence
        return found.start.minus(found.step) if self.is_late else found.start


@final
class CandidateCounter:
    """A counter that the loop could have."""

    def __init__(self, start: Sum, step: Sum, type: Type) -> None:
        self.start = start
        self.step = step
        self.type = type
        self.uses: list[InductionUse] = []
        self.phi = Instruction(Op.PHI, type, [], [])  # Neither is inserted until it is chosen.
        self.next = Instruction(Op.GETELEMENTPTR if type.is_pointer else Op.ADD, type, [])

    def offset_for(self, use: InductionUse) -> int | None:
        if use.value.type is not self.type or use.recurrence.step != self.step:
            return None
        distance = use.start.minus(self.start)
        return (
            distance.constant if distance.is_constant and abs(distance.constant) < REACH else None
        )

    def is_accessed_before(self, block: Block) -> bool:
        """Is memory accessed through it in each iteration that gets to the end of the block?"""
        tree = DominatorTree.of(block.function)
        return any(use.is_address and tree.dominates(use.block, block) for use in self.uses)


@final
class Induction:
    def __init__(
        self,
        scev: LoopEvolution,
        frequency: BlockFrequency,
        costs: MachineCosts,
        by_bytes: bool = False,
    ) -> None:
        self.by_bytes = by_bytes  # Then each instruction counts once, wherever it is.
        self.costs = costs
        self.scev = scev
        self.loop = scev.loop
        self.latch = latch_of(self.loop)
        self.layout = scev.values.layout
        self.register = int_type(max(self.layout.native_widths or [self.layout.pointer_width()]))
        self._frequency = frequency
        most = scev.most_back_edges
        is_known = most is not None and (most < _USUAL_TRIPS or scev.sole_exit is not None)
        self.trips = most + 1 if most is not None and is_known and most < 1000 else _USUAL_TRIPS
        if by_bytes:
            self.trips = 1
        self.exits = [each for each in scev.exits if each.is_exact and each.test.use_count == 1]
        self.derived: dict[Instruction, Recurrence] = {}
        self.uses: list[InductionUse] = []
        self.later_uses: list[InductionUse] = []  # Those after the loop.
        self.counters: list[CandidateCounter] = []
        # What takes registers whichever counters there are.
        self.other_values: set[Value] = set()
        self.has_calls = False
        self._find_derived()
        if self.derived and len(self.derived) <= _MAX_DERIVED:
            self._find_uses()
            self._group()
            self._find_other_values()

    def weight(self, block: Block) -> float:
        """How often it runs for each iteration."""
        if self.by_bytes:
            return 1.0
        of_block = self._frequency.of_block
        if self.loop.contains(block):
            return of_block(block) / of_block(self.loop.header)
        return of_block(block) / of_block(preheader_of(self.loop)) / self.trips

    def _find_derived(self) -> None:
        work = self.loop.header.phis
        for value in work:
            if value not in self.derived:
                found = self.scev.values.of(value)
                if found is not None and not found.is_invariant:
                    self.derived[value] = found
                    work.extend([u for u in value.users_view() if self.loop.contains(u.block)])

    def _find_uses(self) -> None:
        tree = DominatorTree.of(self.loop.function)
        tests = {each.test: each for each in self.exits}
        last_test = self.latch.terminator.operands[:1]
        for value, found in self.derived.items():
            for user in dict.fromkeys(value.users_view()):
                for index in range(0 if user in self.derived else len(user.operands)):
                    if user.operands[index] is not value:
                        continue
                    use = InductionUse(user, index, value, found)
                    use.weight = self.weight(use.block)
                    if self.loop.contains(use.block):
                        use.exit = tests.get(user)
                        use.is_late = user in last_test and _can_be_last(user, self.latch)
                        self.uses.append(use)
                    else:
                        use.is_late = tree.dominates(self.latch, use.block)
                        self.later_uses.append(use)

    def _group(self) -> None:
        """Uses that need the very value come first, and so say where a counter starts."""
        plain = [use for use in self.uses if not use.is_address]
        plain.sort(key=lambda use: -use.weight)
        for use in plain + [use for use in self.uses if use.is_address]:
            if use.value.type.width > self.register.width:
                continue
            for counter in self.counters:
                if counter.offset_for(use) is not None:
                    use.counter = counter
                    break
            if use.counter is None and len(self.counters) < _MAX_COUNTERS:
                start = use.start
                if use.is_address and abs(start.constant) < REACH // 2:
                    start = Sum(0, start.terms)
                use.counter = CandidateCounter(start, use.recurrence.step, use.value.type)
                self.counters.append(use.counter)
            if use.counter is not None:
                use.counter.uses.append(use)

    def _find_other_values(self) -> None:
        tests = [each.test for each in self.exits]
        for instruction in self.loop.instructions:
            self.has_calls = self.has_calls or is_real_call(instruction)
            if instruction in self.derived or instruction in tests:
                continue
            if instruction.opcode == Op.PHI:
                if self.loop.info.is_header(instruction.block) and not instruction.type.is_float:
                    self.other_values.add(instruction)
            else:
                self.other_values.update(self.invariant_operands(instruction))

    def invariant_operands(self, instruction: Instruction) -> list[Value]:
        """Those that take an integer register."""
        return [
            operand
            for operand in instruction.operands
            if (Is.LOCAL[operand.opcode] or operand.opcode == Op.VARIABLE)
            and not operand.type.is_float
            and self.loop.is_invariant(operand)
        ]


def _can_be_last(test: Instruction, latch: Block) -> bool:
    return test.opcode == Op.ICMP and test.use_count == 1 and test.parent is latch
