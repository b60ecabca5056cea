"""Simplifies induction variables.

In each loop, innermost first: comparisons that never vary are folded, equal counters merged, final
values computed after the loop rather than by it, narrow counters widened so that their extensions
go, and `i < n` made `i != n`, from which a back end can derive an end pointer.
"""

from __future__ import annotations

from typing import Final

from imugi.analysis.loops.bodies import is_used_outside
from imugi.analysis.loops.scev import LoopEvolution
from imugi.analysis.loops.scev.recurrences import Recurrences
from imugi.analysis.loops.scev.sums import Compound, CompoundKind, Reading, Sum
from imugi.analysis.memory.effects import has_side_effects
from imugi.ir.builder import Builder
from imugi.ir.constants import ConstantInt, const_bool
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op, Pred, is_equality_predicate, is_order_predicate
from imugi.ir.value import Value
from imugi.passes.loops.indvars.floats import count_in_integers
from imugi.passes.loops.indvars.widening import widen_counters
from imugi.passes.registry import function_pass
from imugi.support.statistics import Statistic
from imugi.transform.cfg import fold_single_entry_phis
from imugi.transform.dead_code import erase_dead_cycles, erase_if_dead
from imugi.transform.expand import Expander, expansion_cost
from imugi.transform.loop_form import latch_of, preheader_of, simple_loops

_folded: Final = Statistic("indvars", "Comparisons folded")
_final_values: Final = Statistic("indvars", "Final values computed outside their loop")
_MAX_BLOCKS: Final = 200  # In a larger loop, the counter costs next to nothing.
_CHEAP: Final = 3


@function_pass("indvars", "Simplifies and widens induction variables")
def simplify_counters(function: Function) -> None:
    for loop in simple_loops(function):
        if len(loop.blocks) > _MAX_BLOCKS or loop.header.first is loop.header.first_non_phi:
            continue
        count_in_integers(loop)
        scev = LoopEvolution(loop)
        if not any([scev.values.of(phi) for phi in loop.header.phis]):
            continue
        edits = function.edits
        _merge_counters(scev.values)
        _use_ranges(scev.values)
        if function.edits != edits:
            scev = LoopEvolution(loop)
        _replace_final_values(scev)
        if widen_counters(scev.values):
            erase_dead_cycles(loop.header)
            scev = LoopEvolution(loop)
        _test_for_equality(scev)
        erase_dead_cycles(loop.header)


def _use_ranges(values: Recurrences) -> None:
    for instruction in values.loop.instructions:
        opcode = instruction.opcode
        if opcode == Op.ICMP and is_order_predicate(instruction.predicate):
            result = values.decide(instruction)
            if result is not None:
                instruction.replace_and_erase(const_bool(result))
                _folded.add()
        elif opcode == Op.SDIV or opcode == Op.SREM:
            left, right = instruction.operands
            found = values.of(left, Reading.SIGNED)
            if isinstance(right, ConstantInt) and right.signed > 0:
                if found is not None and values.is_non_negative(found):
                    unsigned = Op.UDIV if opcode == Op.SDIV else Op.UREM
                    made = Builder(instruction).binary(unsigned, left, right, instruction.flags)
                    instruction.replace_and_erase(made)


def _replace_final_values(scev: LoopEvolution) -> None:
    loop = scev.loop
    exit = scev.sole_exit
    if exit is None:
        return
    target = exit.block.succs[1 - exit.stay]
    instructions = loop.instructions
    escaping = [each for each in instructions if is_used_outside(each, loop)]
    if not escaping or len(target.preds) != 1:
        return
    finals = {
        value: found.at(exit.count).wrapped(scev.values.width_of(value.type))
        for value in escaping
        if (found := scev.values.of(value)) is not None
    }
    # If the loop can then be deleted, any price is worth paying.
    dies = len(finals) == len(escaping) and not any([has_side_effects(i) for i in instructions])
    fold_single_entry_phis(target)
    expander = Expander(target.first_non_phi)
    for value, final in finals.items():
        if dies or expansion_cost(final) <= (0 if value.type.is_pointer else _CHEAP):
            made = expander.expand(final, value.type)
            for user in value.users:
                if not loop.contains(user.block):
                    user.replace_operand(value, made)
            _final_values.add()
    for value in finals:
        erase_if_dead(value)


def _test_for_equality(scev: LoopEvolution) -> None:
    loop = scev.loop
    values = scev.values
    for exit in scev.exits:
        test = exit.test
        if not exit.is_exact or exit.block is not loop.latch or test.parent is None:
            continue
        if is_equality_predicate(test.predicate) or _has_choice(exit.count):
            continue
        side = 0 if loop.is_invariant(test.operands[1]) else 1
        counter = test.operands[side]
        found = values.of(counter)
        if (
            found is None
            or not counter.type.is_int
            or not loop.is_invariant(test.operands[1 - side])
        ):
            continue
        end = found.at(exit.count).wrapped(counter.type.width)
        # The counter must not reach `end` early, by wrapping.
        span = values.bounds.interval(exit.count)[1] * abs(found.step.constant)
        if expansion_cost(end) <= 1 and found.step.is_constant and span >> counter.type.width == 0:
            limit = Expander(preheader_of(loop).terminator).expand(end, counter.type)
            branch = exit.block.terminator
            predicate = Pred.NE if exit.stay == 0 else Pred.EQ
            branch.set_operand(0, Builder(branch).compare(predicate, counter, limit))
            erase_if_dead(test)


def _has_choice(count: Sum) -> bool:
    return any(
        [isinstance(term, Compound) and term.form == CompoundKind.CHOICE for term in count.terms]
    )


def _merge_counters(values: Recurrences) -> None:
    """Of two that start and step alike, keeps one, with the flags that both have."""
    loop = values.loop
    latch = latch_of(loop)
    preheader = preheader_of(loop)
    seen: dict[tuple[Value, Sum], Instruction] = {}
    for phi in loop.header.phis:
        found = values.of(phi)
        two = phi.incoming(latch)
        if found is None or not isinstance(two, Instruction):
            continue
        kept = seen.setdefault((phi.incoming(preheader), found.step), phi)
        one = kept.incoming(latch)
        if kept is phi or not isinstance(one, Instruction) or one.opcode != two.opcode:
            continue
        if one.operands[0] is kept and two.operands[0] is phi and one.subtype is two.subtype:
            if one.operands[1:] == two.operands[1:]:
                one.set_flags(one.flags & two.flags)
                phi.replace_and_erase(kept)
