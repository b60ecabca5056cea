"""Unrolls a loop over narrow elements where an instruction could take a word of them at a time.

    for (i = 0; i < n; i++) sum += a[i] * b[i];

Four trips are run on formulas, with each load as the next lane of a word. If the sum that they
leave, or the word that they store, has an instruction's fingerprint, the loop gets a copy that does
four trips at once. The original does those that are left over. It also does them all if a test on
the way in finds that an array is not aligned. Matching then proves the copy like any other code.
"""

from __future__ import annotations

from typing import Final

from imugi.analysis.loops.forest import Loop, LoopInfo
from imugi.analysis.loops.scev import LoopEvolution
from imugi.analysis.memory.effects import accessed_type, has_side_effects, is_sanitized
from imugi.ir.block import Block
from imugi.ir.constants import const_int
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op, Pred
from imugi.ir.types import int_type
from imugi.ir.value import Value
from imugi.match.catalogue import InstructionCatalogue
from imugi.match.cones import Cut
from imugi.match.dataflow import FunctionFormulas
from imugi.match.formula import Formula, in_order, resized, with_constant
from imugi.match.lanes import Alignments, is_lane_access, joined
from imugi.match.prices import CyclePrices
from imugi.passes.loops.loop_unroll.copying import unroll
from imugi.passes.loops.loop_unroll.planning import Plan, UnrollLimits, plan_partial
from imugi.transform.cfg import merge_into_predecessor, remove_unreachable_blocks
from imugi.transform.expand import Expander
from imugi.transform.loop_copies import can_copy, tidy_blocks
from imugi.transform.loop_form import latch_of, preheader_of, simple_loops

_LARGEST: Final = 50


def unroll_for_lanes(
    function: Function, catalogue: InstructionCatalogue, prices: CyclePrices
) -> None:
    if is_sanitized(function) or not any(map(_accesses, LoopInfo.of(function).innermost_first)):
        return
    plans: list[tuple[Plan, int]] = []
    for loop in simple_loops(function):
        accesses = _accesses(loop)
        for size in catalogue.lane_words[::-1] if accesses else []:
            plan = _plan(loop, accesses, size) if _fits(loop, size, catalogue, prices) else None
            if plan is not None:
                plans.append((plan, size))
                break
    made: list[Block] = []
    for plan, size in plans:
        count = len(plan.loop.blocks)
        blocks = unroll(plan)
        made += blocks
        for block in blocks[:count]:  # The first copy's accesses start the words.
            for each in block.instructions:
                if is_lane_access(each):
                    each.alignment = max(each.alignment, size)
    if made:
        tidy_blocks(made)
        remove_unreachable_blocks(function)
        for block in made:
            if block.is_placed:
                merge_into_predecessor(block)


def _accesses(loop: Loop) -> list[Instruction]:
    """Its loads and stores, if they are its only effects, have one narrow type and always run."""
    if loop.children or loop.hint("llvm.loop.unroll.disable") or loop.latch is None:
        return []
    found: list[Instruction] = []
    instructions = loop.instructions
    for each in instructions if len(instructions) <= _LARGEST else []:
        if is_lane_access(each) and each.block in (loop.header, loop.latch):
            found.append(each)
        elif each.opcode == Op.LOAD or has_side_effects(each):
            return []
    return found if len({accessed_type(each) for each in found}) == 1 else []


def _fits(loop: Loop, size: int, catalogue: InstructionCatalogue, prices: CyclePrices) -> bool:
    """Would some instruction do a word's worth of trips?"""
    accesses = _accesses(loop)
    bits = accessed_type(accesses[0]).width
    formulas = FunctionFormulas(loop.function, catalogue.width)
    phis = loop.header.phis
    if bits >= 8 * size or not all([formulas.width_of(each) for each in phis]):
        return False
    words = {each: Formula("input", 8 * size, []) for each in accesses if each.opcode == Op.LOAD}
    stored: dict[Instruction, list[Formula]] = {e: [] for e in accesses if e.opcode == Op.STORE}
    state = [formulas.of(each) for each in phis]
    for at in range(0, 8 * size, bits):
        lanes: dict[Value, Formula] = {
            load: resized(with_constant("lshr", word, at), bits) for load, word in words.items()
        }
        trip = formulas.trip(loop, state, lanes)
        if trip is None:
            return False
        for store, values in stored.items():
            values.append(formulas.of(store.operands[0], trip))
        state = [formulas.of(each.incoming(latch_of(loop)), trip) for each in phis]
    for root in state + [joined(each) for each in stored.values()]:
        parts = in_order(root)
        leaves = [each for each in parts if each.op == "input"]
        is_narrow = all([each.width <= catalogue.width for each in [root, *leaves]])
        if is_narrow and len(leaves) <= catalogue.most_sources:
            if any([each in leaves for each in words.values()]):
                for wiring in catalogue.hits(root, Cut(leaves)):
                    if prices.of_instruction(wiring.behaviour.declaration) < 16 * size // bits:
                        return True
    return False


def _plan(loop: Loop, accesses: list[Instruction], size: int) -> Plan | None:
    """With the test of alignment in place, if one is needed."""
    step = accessed_type(accesses[0]).width // 8
    evolution = LoopEvolution(loop)
    addresses = [evolution.values.of(each.operands[-1]) for each in accesses]
    strides = [e for e in addresses if e and e.step.is_constant and e.step.constant == step]
    if len(strides) < len(accesses) or not can_copy(loop.blocks):
        return None
    entry = preheader_of(loop).terminator
    expander = Expander(entry)
    builder = expander.builder
    alignments = Alignments(loop.function)
    starts = [expander.expand(e.start, a.operands[-1].type) for e, a in zip(strides, accesses)]
    remainders = {each: alignments.remainder(each, size, entry) for each in starts}
    plan = None
    if max(remainders.values()) <= 0:
        plan = plan_partial(evolution, 0, size // step, UnrollLimits(loop.function, []))
    if plan is not None and min(remainders.values()) < 0:
        word = loop.function.module.layout.index_type(starts[0].type)
        low: Value = const_int(word, 0)
        for each in [start for start, remainder in remainders.items() if remainder < 0]:
            low = builder.binary(Op.OR, builder.cast(Op.PTRTOINT, each, word), low)
        low = builder.binary(Op.AND, builder.freeze(low), const_int(word, size - 1))
        is_aligned = builder.compare(Pred.EQ, low, const_int(word, 0))
        assert plan.exit is not None
        whole: Value = plan.whole or const_int(int_type(64), plan.exit.count.constant + 1)
        if plan.whole is None and plan.exit.count.constant >> word.width - 1 == 0:
            whole = builder.resize(whole, word)
        plan.whole = builder.select(is_aligned, whole, const_int(whole.type, 0))
    return plan
