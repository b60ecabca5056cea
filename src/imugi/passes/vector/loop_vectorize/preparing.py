"""Edits of a scalar loop that do no harm, and let more of it be understood."""

from __future__ import annotations

from typing import Final

from imugi.analysis.loops.bodies import never_leaves_midway, uses_beyond
from imugi.analysis.loops.forest import Loop
from imugi.analysis.loops.scev import LoopEvolution
from imugi.ir.block import Block
from imugi.ir.builder import Builder
from imugi.ir.constants import FALSE, ConstantInt, const_int
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op, Pred
from imugi.ir.types import I8, I16, I32, I64, PTR, int_type
from imugi.ir.value import Value
from imugi.ir.vector_limits import VectorLimits
from imugi.passes.vector.loop_vectorize.hints import LoopHints
from imugi.passes.vector.loop_vectorize.lanes import call_alike
from imugi.transform.cfg import replace_with_jump, split_edge
from imugi.transform.dead_code import erase_if_dead
from imugi.transform.debug_variables import forget_contents
from imugi.transform.expand import Expander
from imugi.transform.loop_form import latch_of, preheader_of, simple_loops
from imugi.transform.motion import is_same_operation

_MOST_FIELDS: Final = 4
_WIDEST_FIELD: Final = 8  # Bytes.


def prepare_loops(function: Function, limits: VectorLimits, most_loops: int) -> None:
    for loop in [each for each in simple_loops(function) if not each.children][:most_loops]:
        _join_equal_arms(loop)
        if not function.has_attribute("optsize") and not LoopHints(loop).is_done:
            _join_bounds(loop)
            if [len(each.preds) for each in loop.exits] == [1] and not _has_calls(loop):
                _split_copies(loop, limits.allows_unaligned)


def _has_calls(loop: Loop) -> bool:
    return any([each.is_call and not each.intrinsic for each in loop.instructions])


def _join_bounds(loop: Loop) -> None:
    """Rotation leaves `j < end && j < n` with a test at each end. One count does for both."""
    header, latch = loop.header, loop.latch
    if latch is None or latch is header or len(loop.exits) != 1:
        return
    exit = loop.exits[0]
    if len(exit.preds) != 2 or not (header in exit.preds and latch in exit.preds):
        return
    if not _leaves_alike(loop, exit) or not never_leaves_midway(loop):
        return
    evolution = LoopEvolution(loop)
    index = evolution.values.layout.index_type(PTR)
    counts = {each.block: each.count for each in evolution.exits if each.is_exact}
    bounds = evolution.values.bounds
    if len(counts) < 2 or any([bounds.interval(e)[1] >> index.width for e in counts.values()]):
        return
    guard = preheader_of(loop)
    for phi in exit.phis:
        value = phi.incoming(header)
        if isinstance(value, Instruction) and value.parent is header:
            value = value.incoming(guard)
        phi.add_incoming(value, guard)
    start = split_edge(guard, header)
    jump, zero = guard.terminator, const_int(index, 0)
    expander = Expander(jump)
    whole_trips = expander.expand(counts[header], index)
    expander.builder.branch(expander.builder.compare(Pred.NE, whole_trips, zero), start, exit)
    jump.erase()
    expander.builder = Builder(start.terminator)  # The other count may be poison until here.
    lasts = [expander.add(whole_trips, -1), expander.expand(counts[latch], index)]
    last = call_alike(expander.builder, "umin", lasts)
    left, builder = Builder(header).phi(index), Builder(latch.terminator)
    left.add_incoming(last, start)
    left.add_incoming(builder.binary(Op.ADD, left, const_int(index, -1)), latch)
    predicate = Pred.NE if latch.succs[0] is header else Pred.EQ
    old_test = latch.terminator.operands[0]
    latch.terminator.set_operand(0, builder.compare(predicate, left, zero))
    erase_if_dead(old_test)
    replace_with_jump(header.terminator, [each for each in header.succs if each is not exit][0])
    loop.info.add_block(start, loop.parent)
    loop.info.add_block(split_edge(latch, exit), loop.info.loop_of(exit))


def _leaves_alike(loop: Loop, exit: Block) -> bool:
    """Is leaving from the header the same as leaving from the latch on the trip before?"""
    header, latch = loop.header, latch_of(loop)
    if not all([Is.PURE[each.opcode] for each in header.instructions[:-1]]):
        return False
    for phi in exit.phis:
        value = phi.incoming(header)
        if isinstance(value, Instruction) and value.parent is header:
            if value.opcode != Op.PHI or value.incoming(latch) is not phi.incoming(latch):
                return False
        elif value is not phi.incoming(latch):
            return False
    return not any([uses_beyond(each, loop) for each in header.instructions])


def _split_copies(loop: Loop, allows_unaligned: bool) -> None:
    """A small struct is copied by `memcpy`, or as one misaligned integer. Fields have lanes."""
    for each in loop.instructions:
        if each.intrinsic == "memcpy" and each.operands[3] is FALSE and not each.details.bundles:
            length = each.operands[2]
            stated = [each.attributes.parameter(index).number("align") for index in (0, 1)]
            size = max(min(*stated, _WIDEST_FIELD), 1)
            total = length.unsigned if isinstance(length, ConstantInt) else 0
            if total % size == 0 and 0 < total <= _MOST_FIELDS * size:
                _copy_fields(each, each.operands[1], each, each.operands[0], total, size)
        elif each.opcode == Op.STORE and each.is_simple and not allows_unaligned:
            load = each.operands[0]
            if not isinstance(load, Instruction) or load.opcode != Op.LOAD or load.use_count > 1:
                continue
            size = min(load.alignment, each.alignment)
            total = load.type.width // 8 if load.type in (I16, I32, I64) else 0
            if size < total and load.is_simple and loop.contains(load.block):
                _copy_fields(load, load.operands[0], each, each.operands[1], total, size)
                load.erase()


def _copy_fields(
    read: Instruction, source: Value, write: Instruction, target: Value, total: int, size: int
) -> None:
    reader, writer, offsets = Builder(read), Builder(write), list(range(0, total, size))
    fields = [reader.load(int_type(8 * size), _at(reader, source, e), size) for e in offsets]
    for field, offset in zip(fields, offsets):
        writer.store(field, _at(writer, target, offset), size)
    forget_contents(write)
    write.erase()


def _at(builder: Builder, pointer: Value, offset: int) -> Value:
    return builder.gep(I8, pointer, [const_int(I32, offset)]) if offset else pointer


def _join_equal_arms(loop: Loop) -> None:
    """Where each arm of an `if` does `j + 1`, does that after the `if`. Then `j` is a counter."""
    for block in loop.own_blocks:
        for phi in block.phis if block is not loop.header else []:
            arms = [each for each in phi.operands if isinstance(each, Instruction)]
            if len(arms) < len(phi.operands) or arms[0].opcode not in (Op.ADD, Op.GETELEMENTPTR):
                continue
            first = arms[0]
            if block.first_non_phi.is_pad:
                break
            if all([is_same_operation(e, first) and e.operands == first.operands for e in arms]):
                joined = first.clone()
                for each in arms:
                    joined.flags &= each.flags
                phi.replace_and_erase(Builder(block.first_non_phi).insert(joined))
