"""Strength reduction for a machine whose only addressing is a register plus 12 bits.

A value that grows by the same step in each iteration is an induction variable. It can be computed
from another, or have a counter of its own, at one addition an iteration and one register.

    for (i = 0; i != n; i++)             for (p = a, end = a + n; p != end; p++)
        sum += a[i] * a[i + 1];              sum += p[0] * p[1];

The addresses are `{a, +, 4}` and `{a + 4, +, 4}`. They differ by a constant that fits in a load, so
one counter serves both, and saves a shift and an addition for each. Then only the exit test needs
`i`. The test can move to any counter, as a comparison with its final value, and `i` dies. Had `i`
been needed after the loop, it could be recovered there, from `p` or from the trip count.

`induction` finds the uses of such values, and groups them under candidate counters. `choice` prices
sets of candidates, in instructions executed and registers spilled, and takes the cheapest that a
greedy search finds. `rewriting` makes the edits. `uneven_steps` is for vector loops.

A test moves only to a counter that cannot reach its final value early, by wrapping round. The new
counters have no flags, and the start of one is frozen where a test might else branch on poison.
"""

from __future__ import annotations

from typing import Final

from imugi.analysis.cfg.frequency import BlockFrequency
from imugi.analysis.loops.forest import Loop
from imugi.analysis.loops.scev import LoopEvolution
from imugi.analysis.machine_costs import MachineCosts
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.passes.loops.loop_reduce.choice import choose
from imugi.passes.loops.loop_reduce.induction import Induction
from imugi.passes.loops.loop_reduce.rewriting import rewrite
from imugi.passes.registry import function_pass
from imugi.support.statistics import Statistic
from imugi.transform.cfg import can_split_edge, fold_single_entry_phis, has_phis, split_edge
from imugi.transform.dead_code import erase_dead_cycles
from imugi.transform.loop_form import latch_of, shallow_loops, simple_loops

_reduced: Final = Statistic("loop-reduce", "Loops given new counters")
_MAX_BLOCKS: Final = 100
_LENGTH_SOURCES: Final = ("experimental.get.vector.length", "vp.load.ff", "riscv.v")


@function_pass("loop-reduce", "Replaces index arithmetic in loops by pointers that step")
def reduce_loops(
    function: Function,
    costs: MachineCosts | None = None,
    countdowns: list[Instruction] | None = None,
    by_bytes: bool = False,
) -> None:
    """With `countdowns`, the machine counts trips for nothing. The list gets those counters."""
    if not any(_is_candidate(loop) for loop in shallow_loops(function)):
        return
    for loop in simple_loops(function):
        if _is_candidate(loop):
            _separate_exits(loop)
    frequency = BlockFrequency.of(function)
    for loop in shallow_loops(function):
        if _is_candidate(loop) and loop.preheader is not None and loop.latch is not None:
            if _has_uneven_step(loop):
                from imugi.passes.loops.loop_reduce.uneven_steps import reduce_uneven_steps

                reduce_uneven_steps(loop)
            induction = Induction(
                LoopEvolution(loop), frequency, costs or MachineCosts.of(function), by_bytes
            )
            choice = choose(induction, countdowns is not None)
            if choice is not None:
                rewrite(induction, choice)
                erase_dead_cycles(loop.header)
                _reduced.add()
                if countdowns is not None and choice.is_counted and choice.tester is not None:
                    countdowns.append(choice.tester.phi)
            _delay_increments(loop)


def _is_candidate(loop: Loop) -> bool:
    """A loop with counters, small enough for them to matter."""
    if not has_phis(loop.header) or len(loop.blocks) > _MAX_BLOCKS:
        return False
    for phi in loop.header.phis:
        for value in phi.operands:
            if value.opcode in (Op.ADD, Op.SUB, Op.OR, Op.GETELEMENTPTR):
                return True
    return False


def _has_uneven_step(loop: Loop) -> bool:
    """Does a counter step by a vector's length, which the loop sets?"""
    for phi in loop.header.phis:
        following = phi.incoming(latch_of(loop))
        if following.opcode in (Op.ADD, Op.SUB) and phi in following.operands:
            step = following.operands[1 - following.operands.index(phi)]
            while step.opcode in (Op.ZEXT, Op.SEXT, Op.EXTRACTVALUE):
                step = step.operands[0]
            if isinstance(step, Instruction) and not loop.is_invariant(step):
                if step.intrinsic.startswith(_LENGTH_SOURCES):
                    return True
    return False


def _separate_exits(loop: Loop) -> None:
    """Makes room on each edge that takes a value out, to compute it there."""
    for block in loop.exits:
        if len(block.preds) == 1:
            fold_single_entry_phis(block)
        for phi in block.phis:
            for value, source in list(zip(phi.operands, phi.blocks)):
                if source in block.preds and loop.contains(source) and not loop.is_invariant(value):
                    if can_split_edge(source, block):
                        split_edge(source, block)


def _delay_increments(loop: Loop) -> None:
    """Steps each counter as late as it can be, so that its two values can share a register."""
    latch = latch_of(loop)
    for phi in loop.header.phis:
        step = phi.incoming(latch)
        if not isinstance(step, Instruction) or step.parent is not latch:
            continue
        if step.opcode in (Op.ADD, Op.GETELEMENTPTR) and step.operands[0] is phi:
            if not all(loop.is_invariant(operand) for operand in step.operands[1:]):
                continue
            first = latch.terminator
            for user in step.users_view():
                if user.parent is latch and user.opcode != Op.PHI and user.comes_before(first):
                    first = user
            if step.next is not first:
                step.move_before(first)
