"""Gives a loop the chosen counters. They all step at the end of the latch, just before its test."""

from __future__ import annotations

from imugi.analysis.bits.poison import is_never_poison
from imugi.analysis.loops.forest import Loop
from imugi.analysis.loops.scev.sums import Compound, Sum, of_term
from imugi.ir.block import Block
from imugi.ir.builder import Builder
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op, Pred
from imugi.ir.types import I8
from imugi.ir.value import Value
from imugi.passes.loops.loop_reduce.choice import Choice, final_value, recover
from imugi.passes.loops.loop_reduce.induction import CandidateCounter, Induction, InductionUse
from imugi.transform.dead_code import erase_if_dead
from imugi.transform.expand import Expander
from imugi.transform.loop_form import preheader_of


def rewrite(induction: Induction, choice: Choice) -> None:
    preheader = preheader_of(induction.loop)
    before = preheader.terminator.previous
    setup = Expander(preheader.terminator)
    tester = choice.tester
    served = [
        (use, counter, counter.offset_for(use) or 0)
        for counter in choice.counters
        for use in counter.uses
        if use.exit is None or tester is None
    ]
    for counter in choice.counters:
        _insert(counter, induction, _is_relied_on_blindly(counter, induction, choice), setup)
    if induction.loop.function.get_metadata("dbg") is not None:
        _describe_old_counters(induction, choice)
    for use, _, _ in served:
        if use.is_late:
            use.user.move_before(induction.latch.terminator)
    for use, counter, offset in served:
        if use.user.operands[use.index] is use.value:
            value = counter.next if use.is_late else counter.phi
            _set(use, Expander(_place(use)).add(value, offset))
    for use, source in choice.recovered:
        found = recover(use, source, induction)
        assert found is not None
        if use.user.operands[use.index] is use.value:
            _set(use, Expander(_place(use)).expand(found, use.value.type))
    if tester is not None:
        _move_tests(induction, tester, setup)
    _hoist_setup(preheader, before, induction.loop.parent)
    for exit in induction.exits:
        erase_if_dead(exit.test)
    for old in reversed(induction.derived):
        erase_if_dead(old)


def _describe_old_counters(induction: Induction, choice: Choice) -> None:
    """Tells a debugger how to count the trips on a new counter, should an old one die."""
    from imugi.ir.debug.formulas import conversion, leave_formula, number_words

    for phi in induction.loop.header.phis:
        old = induction.derived.get(phi)
        if old is None or not old.step.is_constant:
            continue
        steady = [each for each in choice.counters if each.step.is_constant and each.step.constant]
        # One whose start is a constant or a slot is best, since that is always at hand.
        steady.sort(key=lambda each: not all([_is_fixed(v) for v in each.start.values()]))
        for counter in steady[:1]:
            widths = [_width(each, induction) for each in (counter.phi, phi)]
            if widths[0] < widths[1] or widths[0] > 64:
                continue
            formula: list[str | Value] = [counter.phi, counter.phi.operands[0], "DW_OP_minus"]
            if old.step.constant != counter.step.constant:
                formula += [*number_words(counter.step.constant), "DW_OP_div"]
                formula += [*number_words(old.step.constant), "DW_OP_mul"]
            formula += conversion(widths[0], widths[1], False)
            leave_formula(phi, [*formula, phi.incoming(preheader_of(induction.loop)), "DW_OP_plus"])


def _is_fixed(value: Value) -> bool:
    return value.is_constant or value.opcode == Op.ALLOCA


def _width(value: Value, induction: Induction) -> int:
    return induction.layout.size_in_bits(value.type)


def _is_relied_on_blindly(counter: CandidateCounter, induction: Induction, choice: Choice) -> bool:
    """Will it be read where the loop has not yet shown that its start is no poison?"""
    blocks = [each.block for each in induction.exits] if counter is choice.tester else []
    for use, source in choice.recovered:
        if source is counter and counter.offset_for(use) is None:
            blocks.append(use.block)
    if not counter.uses or all(counter.is_accessed_before(block) for block in blocks):
        return False
    return not _is_defined(counter.start, preheader_of(induction.loop).terminator)


def _is_defined(value: Sum, place: Instruction) -> bool:
    for term in value.terms:
        if isinstance(term, Compound):
            if not all([_is_defined(part, place) for part in term.parts]):
                return False
        elif not is_never_poison(term, place):
            return False
    return True


def _insert(counter: CandidateCounter, induction: Induction, freeze: bool, setup: Expander) -> None:
    loop = induction.loop
    type = counter.type
    start = setup.expand(counter.start, type)
    if freeze:
        start = setup.builder.freeze(start)
        counter.start = of_term(start)
    step = setup.expand(
        counter.step, induction.layout.index_type(type) if type.is_pointer else type
    )
    counter.phi.set_operands([start, counter.next], [preheader_of(loop), induction.latch])
    loop.header.link(counter.phi, loop.header.first)
    counter.next.set_operands([counter.phi, step])
    if type.is_pointer:
        counter.next.subtype = I8
    Builder(induction.latch.terminator).insert(counter.next)


def _place(use: InductionUse) -> Instruction:
    return use.block.terminator if use.user.opcode == Op.PHI else use.user


def _set(use: InductionUse, value: Value) -> None:
    user = use.user
    for index in range(len(user.blocks)) if user.opcode == Op.PHI else [use.index]:
        if user.opcode != Op.PHI or user.blocks[index] is use.block:
            user.set_operand(index, value)


def _move_tests(induction: Induction, counter: CandidateCounter, setup: Expander) -> None:
    for exit in induction.exits:
        branch = exit.block.terminator
        end = setup.expand(final_value(counter, exit, induction), counter.type)
        value = counter.next if exit.block is induction.latch else counter.phi
        test = Builder(branch).compare(Pred.NE if exit.stay == 0 else Pred.EQ, value, end)
        branch.set_operand(0, test)


def _hoist_setup(preheader: Block, before: Instruction | None, outer: Loop | None) -> None:
    """Moves what was added after `before` out of the enclosing loop, where it can be."""
    target = None if outer is None else outer.preheader
    instruction = preheader.first if before is None else before.next
    while outer is not None and target is not None and instruction is not None:
        following = instruction.next
        if following is not None and all(outer.is_invariant(o) for o in instruction.operands):
            instruction.move_before(target.terminator)
        instruction = following
