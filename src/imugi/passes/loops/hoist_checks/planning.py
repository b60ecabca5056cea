"""Which loops get a test before them, and which checks that takes out."""

from __future__ import annotations

from typing import Final, TypeAlias, final

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.constraints.checks import SLOW_COPY, Check, Checks
from imugi.analysis.constraints.prover import Prover
from imugi.analysis.constraints.ranges import Ranges
from imugi.analysis.constraints.suppositions import Suppositions
from imugi.analysis.cost import blocks_size, is_real_call
from imugi.analysis.loops.forest import Loop, LoopInfo
from imugi.analysis.remarks import missed
from imugi.ir.block import Block
from imugi.ir.function import Function
from imugi.ir.opcodes import Is
from imugi.passes.loops.hoist_checks.entry_test import EntryTest
from imugi.transform.loop_copies import can_copy
from imugi.transform.loop_form import preheader_of, simple_loops

Verdicts: TypeAlias = dict[Check, list[bool]]  # Which tests of each check are sure to pass.

_MAX_SIZE: Final = 400  # Of one loop.
_MAX_GROWTH: Final = 2000  # Of one function.
_USUAL_TRIPS: Final = 32
_SEARCH_TRIPS: Final = 8  # Of a loop that may end early.
_CHECK_COST: Final = 2.0  # Instructions: a comparison and a branch, or three for an overflow.
_LEAST_SHARE: Final = 0.04  # Of a loop's time, that must be saved.
_LEAST_OWN_SHARE: Final = 0.1  # If only the program's own checks go.
_CALL_TIME: Final = 20
_OUTER_BONUS: Final = 1.02  # An outer loop is larger, so it must save more than those in it.


@final
class Version:
    """A loop that does without the tests in `shed` if `test` passes."""

    def __init__(self, loop: Loop, test: EntryTest, shed: Verdicts, saving: float) -> None:
        self.loop = loop
        self.size = blocks_size(loop.blocks)
        self.test = test
        self.shed = shed
        self.saving = saving  # In instructions, for each call of the function.


@final
class Planner:
    def __init__(self, function: Function) -> None:
        self._simple = simple_loops(function)
        self._loops = LoopInfo.of(function)
        self._tree = DominatorTree.of(function)
        self._checks = {check.branch.block: check for check in Checks.of(function).promising()}
        self._failing = {check.branch.block for check in Checks.of(function).found}
        self._prover = Prover(function, True)
        self._ranges = Ranges(function, False)
        self.needless: Verdicts = {}  # The generated checks in loops that need no test at all.
        self._trips: dict[Loop, int] = {}
        self._hopeless: set[Check] = set()  # If an inner loop cannot shed it, no outer one can.

    def choose(self) -> list[Version]:
        """Of loops that are apart from one another."""
        for block, check in list(self._checks.items()):
            if check.is_generated and self._loops.loop_of(block) is not None:
                sure = self._prover.sure_tests(check)
                if all(sure):
                    self.needless[check] = sure
                    del self._checks[block]
        chosen: list[Version] = []
        for loop in self._simple:
            if sum([each.size for each in chosen]) > _MAX_GROWTH:
                break
            version = self._plan(loop)
            inner = [each for each in chosen if loop.encloses(each.loop)]
            rival = sum([each.saving for each in inner]) * _OUTER_BONUS
            if version is not None and version.saving > rival:
                chosen = [each for each in chosen if each not in inner] + [version]
        return chosen

    def _plan(self, loop: Loop) -> Version | None:
        if len(loop.blocks) > _MAX_SIZE or any(each.hint(SLOW_COPY) for each in loop.nest):
            return None
        checks = [self._checks[block] for block in loop.blocks if block in self._checks]
        checks = [check for check in checks if check not in self._hopeless]
        if not any(check.is_generated for check in checks) and not _touches_memory(loop):
            return None  # What its own checks guard is no walk over an array.
        if not checks or blocks_size(loop.blocks) > _MAX_SIZE or not can_copy(loop.blocks):
            return None
        preheader = preheader_of(loop)
        supposed = Suppositions(loop, preheader.terminator, self._prover.terms)
        test = EntryTest(supposed, self._ranges)
        shed: Verdicts = {}
        saving = 0.0
        self._prover.hoisting = supposed
        for check in checks:
            mark, cost = len(supposed.made), test.cost()
            flags = len(test.invariants)
            sure = self._prover.sure_tests(check)
            for index, (value, outcome) in enumerate(check.tests):
                if not sure[index] and loop.is_invariant(value):
                    test.invariants.append((value, outcome))
                    sure[index] = True
            gain = _CHECK_COST * self._weight(check.branch.block) * sum(sure) / len(sure)
            if gain > (test.cost() - cost) * self._weight(preheader):
                shed[check] = sure
                saving += gain
            else:
                del supposed.made[mark:], test.invariants[flags:]
                if not any(sure):
                    self._hopeless.add(check)
        self._prover.hoisting = None
        if not shed:
            return None
        saving -= test.cost() * self._weight(preheader)
        time = sum([_time_of(block) * self._weight(block) for block in loop.blocks])
        is_generated = any(check.is_generated for check in shed)
        if saving < (_LEAST_SHARE if is_generated else _LEAST_OWN_SHARE) * time:
            missed("hoist-checks", next(iter(shed)).branch, "a copy of the loop would save little")
            return None
        return Version(loop, test, shed, saving)

    def _weight(self, block: Block) -> float:
        """Roughly how often it runs."""
        weight = 1.0
        loop = self._loops.loop_of(block)
        while loop is not None:
            latch = loop.latch
            is_sure = latch is None or self._tree.dominates(block, latch)
            weight *= self._trips_of(loop) * (1.0 if is_sure else 0.5)
            block, loop = loop.header, loop.parent
        return weight

    def _trips_of(self, loop: Loop) -> int:
        if loop not in self._trips:
            most = self._prover.ranges.drifts.most_back_edges(loop) if loop.latch else None
            ways_out = [block for block in loop.exiting_blocks if block not in self._failing]
            usual = _USUAL_TRIPS if len(ways_out) <= 1 else _SEARCH_TRIPS
            self._trips[loop] = usual if most is None else min(most + 1, usual)
        return self._trips[loop]


def _time_of(block: Block) -> int:
    return blocks_size([block]) + _CALL_TIME * sum([is_real_call(e) for e in block.instructions])


def _touches_memory(loop: Loop) -> bool:
    return any([Is.LOAD_OR_STORE[each.opcode] for each in loop.instructions])
