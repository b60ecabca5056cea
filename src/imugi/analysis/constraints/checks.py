"""Finds the checks of a function: the branches with one edge to a call that does not return.

Most that a compiler has put in can be shown to pass. A program's own, which throw or assert, mostly
guard against what can happen, and an interpreter has thousands. So the levels look at those only in
a small function or a small loop, and not for long.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.bits.conditions import conjuncts
from imugi.analysis.bits.overflow import overflow_tested
from imugi.analysis.cache import Analysis
from imugi.analysis.loops.forest import LoopInfo
from imugi.ir.block import Block
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.value import Value

SLOW_COPY: Final = "imugi.loop.slow_copy"  # The hint on a loop that keeps its checks for another.
# In the names of what generated checks call: traps, Rust's `core`, and the hardened C++ libraries.
_GENERATED: Final = ("llvm.trap", "ubsan", "4core", "glibcxx_assert", "libcpp_verbose_abort")
_MAX_JUMPS: Final = 3
_SMALL_FUNCTION: Final = 16  # In blocks.
_SMALL_LOOP: Final = 12


@final
class Check:
    """Control goes on along edge `passing` of the branch if each of `tests` has its outcome."""

    def __init__(self, branch: Instruction, passing: int, failure: Instruction) -> None:
        self.branch = branch
        self.passing = passing
        self.tests = conjuncts(branch.operands[0], passing == 0)
        name = failure.callee.name
        self.is_generated = any(word in name for word in _GENERATED)


@final
class Checks(Analysis):
    """`found` has those that test integers, in the order of the text."""

    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self.found: list[Check] = []
        if not any(_stops(block) for block in function.blocks):
            return
        for block in function.blocks:
            branch = block.terminator
            passing = passing_edge(branch)
            failure = None if passing < 0 else _failure(branch.blocks[1 - passing])
            if failure is not None:
                check = Check(branch, passing, failure)
                if any(_tests_integers(test) for test, _ in check.tests):
                    self.found.append(check)

    def promising(self) -> list[Check]:
        """Those that the levels spend time on."""
        return [each for each in self.found if self._is_promising(each)]

    def _is_promising(self, check: Check) -> bool:
        if is_in_slow_copy(check):
            return False  # It has been tried already, and should never run.
        if check.is_generated or len(self.function.blocks) <= _SMALL_FUNCTION:
            return True
        loop = LoopInfo.of(self.function).loop_of(check.branch.block)
        return loop is not None and not loop.children and len(loop.own_blocks) <= _SMALL_LOOP


def is_in_slow_copy(check: Check) -> bool:
    loop = LoopInfo.of(check.branch.function).loop_of(check.branch.block)
    return loop is not None and loop.hint(SLOW_COPY) is not None


def passing_edge(branch: Instruction) -> int:
    """The index of the edge that goes on, if the other fails; else -1."""
    if branch.opcode != Op.BR or not branch.operands:
        return -1
    first, second = [_failure(each) is not None for each in branch.blocks]
    return -1 if first == second else int(first)


def _tests_integers(test: Value) -> bool:
    if test.opcode == Op.ICMP:
        return test.operands[0].type.is_int
    return test.opcode == Op.FREEZE or overflow_tested(test) is not None


def _stops(block: Block) -> bool:
    return block.terminator.opcode == Op.UNREACHABLE


def _failure(block: Block) -> Instruction | None:
    """The call that does not return, if the block leads straight to one."""
    invoke: Instruction | None = None
    for _ in range(_MAX_JUMPS):
        last = block.terminator
        if last.opcode == Op.UNREACHABLE:
            return last.previous if last.previous is not None and last.previous.is_call else invoke
        if last.opcode != Op.INVOKE and (last.opcode != Op.BR or last.operands):
            break
        invoke = last if last.opcode == Op.INVOKE else None
        block = last.blocks[0]
    return None
