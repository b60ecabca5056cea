"""Unrolls a loop over narrow elements where an instruction could take a word of them at a time.

    for (i = 0; i < n; i++) sum += a[i] * b[i];

Four trips are run on formulas, with each load as the next lane of a word. If a value that they
compute from those words has an instruction's fingerprint, the loop gets a copy that does four trips
at once. The original does those that are left over. It also does them all if a test on the way in
finds that an array is not aligned. Matching then proves the copy like any other code.

A loop that takes two elements a trip needs only two copies, and one that takes a whole word of
them, such as a pair of 16-bit numbers, needs only the test.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, final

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
from imugi.matcher.cones import Cut
from imugi.matcher.dataflow import FunctionFormulas
from imugi.matcher.formula import Formula, constant, in_order, resized, with_constant
from imugi.matcher.lanes import Alignments, is_lane_access, joined
from imugi.matcher.meanings import MOST_SOURCES
from imugi.passes.loops.loop_unroll.copying import unroll
from imugi.passes.loops.loop_unroll.planning import Plan, UnrollLimits, plan_partial
from imugi.transform.cfg import merge_into_predecessor, remove_unreachable_blocks
from imugi.transform.expand import Expander
from imugi.transform.loop_copies import can_copy, tidy_blocks
from imugi.transform.loop_form import latch_of, preheader_of, simple_loops

_LARGEST: Final = 150
_LARGEST_UNROLLED: Final = 320
_LARGEST_OF_SEVERAL_WORDS: Final = 200


@final
class _LaneLoop:
    """`runs` has the accesses of one trip to each array, from the lowest address up."""

    def __init__(self, scev: LoopEvolution, runs: list[list[Instruction]], size: int) -> None:
        self.scev = scev
        self.loop = scev.loop
        self.runs = runs
        self.size = size
        self.bits = accessed_type(runs[0][0]).width
        self.copies = 8 * size // (self.bits * len(runs[0]))


def unroll_for_lanes(
    function: Function, width: int, sizes: list[int], is_wanted: Callable[[Formula, Cut], bool]
) -> None:
    """`sizes` are those of words, in bytes. `is_wanted` says if an instruction could do a cone."""
    if is_sanitized(function) or not any(map(_accesses, LoopInfo.of(function).innermost_first)):
        return
    plans: list[tuple[Plan, _LaneLoop, list[bool]]] = []
    for loop in simple_loops(function):
        accesses = _accesses(loop)
        for size in sizes[::-1] if accesses else []:
            lanes = _as_lanes(loop, accesses, size)
            if lanes is not None and any(is_wanted(*each) for each in _cones(lanes, width)):
                plan = _plan(lanes)
                if plan is not None:
                    starts = [each[0] for each in lanes.runs]
                    plans.append((plan, lanes, [each in starts for each in accesses]))
                    break
    made: list[Block] = []
    for plan, lanes, are_starts in plans:
        count = len(plan.loop.blocks)
        plan.shows_count = True  # A hardware loop needs it.
        blocks = unroll(plan)
        made += blocks
        for first in range(0, plan.factor * count, lanes.copies * count):  # These start words.
            copied = [
                each for block in blocks[first : first + count] for each in block.instructions
            ]
            copies = [each for each in copied if is_lane_access(each)]
            for each, is_start in zip(copies, are_starts) if len(copies) == len(are_starts) else []:
                if is_start:
                    each.alignment = max(each.alignment, lanes.size)
    if made:
        tidy_blocks(made)
        remove_unreachable_blocks(function)
        for block in made:
            if block.is_placed:
                merge_into_predecessor(block)


def _accesses(loop: Loop) -> list[Instruction]:
    """Its loads and stores, if they are its only effects, have one narrow type and always run."""
    if loop.children or loop.latch is None:
        return []
    found: list[Instruction] = []
    instructions = loop.instructions
    for each in instructions if len(instructions) <= _LARGEST else []:
        if is_lane_access(each) and each.block in (loop.header, loop.latch):
            found.append(each)
        elif each.opcode == Op.LOAD or has_side_effects(each):
            return []
    return found if len({accessed_type(each) for each in found}) == 1 else []


def _as_lanes(loop: Loop, accesses: list[Instruction], size: int) -> _LaneLoop | None:
    """None unless so many trips take a whole word from each array."""
    element = accessed_type(accesses[0]).width // 8
    scev = LoopEvolution(loop)
    rows: dict[object, dict[int, Instruction]] = {}
    lengths: set[int] = set()
    for each in accesses:
        address = scev.values.of(each.operands[-1])
        if address is None or element >= size:
            return None
        step = address.step
        if all([factor % size == 0 for factor in [step.constant, *step.terms.values()]]):
            lengths.add(size)
        else:
            lengths.add(step.constant if step.is_constant else 0)
        start = address.start
        row = rows.setdefault((each.opcode, start.offset(-start.constant), step), {})
        if row.setdefault(start.constant, each) is not each:
            return None
    length = lengths.pop()
    if lengths or length < element or size % length:
        return None
    # The optimiser leaves this hint too, on a loop that it has unrolled itself.
    if length == element and loop.hint("llvm.loop.unroll.disable"):
        return None
    runs: list[list[Instruction]] = []
    for row in rows.values():
        while row:
            offsets = range(min(row), min(row) + length, element)
            if not all([each in row for each in offsets]):
                return None
            runs.append([row.pop(each) for each in offsets])
    lanes = _LaneLoop(scev, runs, size)
    return lanes if lanes.copies * len(loop.instructions) <= _LARGEST_UNROLLED else None


def _cones(lanes: _LaneLoop, width: int) -> list[tuple[Formula, Cut]]:
    """What a word's worth of trips computes from several lanes of a word, the last first."""
    loop = lanes.loop
    formulas = FunctionFormulas(loop.function, width)
    phis = loop.header.phis
    if not all([formulas.width_of(each) for each in phis]):
        return []
    loads = [each for each in lanes.runs if each[0].opcode == Op.LOAD]
    stores = [each for each in lanes.runs if each[0].opcode == Op.STORE]
    words = [Formula("input", 8 * lanes.size, []) for _ in loads]
    slices: dict[Formula, Formula] = {}
    roots: list[Formula] = []
    # From zero, a sum is the terms alone, for an instruction that does not accumulate.
    for is_from_zero in (True, False):
        state = [
            constant(0, formulas.width_of(e)) if is_from_zero else formulas.of(e) for e in phis
        ]
        stored: list[list[Formula]] = [[] for _ in stores]
        for copy in range(lanes.copies):
            loaded: dict[Value, Formula] = {}
            for run, word in zip(loads, words):
                for at, load in enumerate(run):
                    moved = with_constant("lshr", word, (copy * len(run) + at) * lanes.bits)
                    loaded[load] = resized(moved, lanes.bits)
                    slices[loaded[load]] = word
            trip = formulas.trip(loop, state, loaded)
            if trip is None:
                return []
            for run, values in zip(stores, stored):
                values += [formulas.of(each.operands[0], trip) for each in run]
            state = [formulas.of(each.incoming(latch_of(loop)), trip) for each in phis]
        roots += state + [joined(each) for each in stored]
    return _of_several_lanes(roots, slices, width)


def _of_several_lanes(
    roots: list[Formula], slices: dict[Formula, Formula], width: int
) -> list[tuple[Formula, Cut]]:
    """`slices` gives the word of each lane."""
    found: list[tuple[Formula, Cut]] = []
    sources: dict[Formula, list[Formula]] = {each: [each] for each in slices}
    for root in roots:
        for part in in_order(root, list(sources)):
            own = list({each: None for operand in part.operands for each in sources[operand]})
            sources[part] = [part] if part.op == "input" else own
            leaves = list({slices.get(each, each): None for each in own})
            is_narrow = all([each.width <= width for each in [part, *leaves]])
            if is_narrow and len(leaves) < len(own) and len(leaves) <= MOST_SOURCES:
                found.append((part, Cut(leaves)))
    return found[::-1]


def _factor(lanes: _LaneLoop) -> int:
    """With its lanes in one instruction, a small loop is mostly counting. It takes more words."""
    count = lanes.scev.back_edges
    if count is not None and count.is_constant:
        for factor in (4 * lanes.copies, 2 * lanes.copies):
            is_small = factor * len(lanes.loop.instructions) <= _LARGEST_OF_SEVERAL_WORDS
            if is_small and (count.constant + 1) % factor == 0:
                return factor
    return lanes.copies


def _plan(lanes: _LaneLoop) -> Plan | None:
    """With the test of alignment in place, if one is needed."""
    loop, scev, size = lanes.loop, lanes.scev, lanes.size
    if not can_copy(loop.blocks):
        return None
    entry = preheader_of(loop).terminator
    expander = Expander(entry)
    builder = expander.builder
    alignments = Alignments(loop.function)
    starts: list[Value] = []
    for run in lanes.runs:
        pointer = run[0].operands[-1]
        address = scev.values.of(pointer)
        assert address is not None
        starts.append(expander.expand(address.start, pointer.type))
    remainders = {each: alignments.remainder(each, size, entry) for each in starts}
    plan = None
    if max(remainders.values()) <= 0:
        plan = plan_partial(scev, 0, _factor(lanes), UnrollLimits(loop.function, []))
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
