"""Loop-invariant code motion: hoisting, sinking, and keeping memory in registers.

Loops are taken innermost first. What leaves an inner loop lands in a block of its parent, so each
loop looks at its own blocks only.
"""

from __future__ import annotations

from typing import Final

from imugi.analysis.bits.known_bits import known_bits
from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.loops.bodies import certain_instructions, use_block
from imugi.analysis.loops.forest import Loop
from imugi.analysis.memory.effects import has_side_effects, is_speculatable, may_read_memory
from imugi.analysis.memory.queries import AliasAnalysis
from imugi.analysis.remarks import remark
from imugi.ir.block import Block
from imugi.ir.builder import Builder
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Is, Op
from imugi.ir.types import TOKEN
from imugi.passes.loops.licm.memory import LoopMemory
from imugi.passes.loops.licm.promotion import promote_locations
from imugi.passes.registry import function_pass
from imugi.support.statistics import Statistic
from imugi.transform.clone import can_duplicate
from imugi.transform.loop_form import preheader_of, simple_loops
from imugi.transform.motion import hoist

_hoisted: Final = Statistic("licm", "Instructions hoisted")
_sunk: Final = Statistic("licm", "Instructions sunk")


@function_pass("licm", "Moves what does not change out of loops")
def move_invariants(function: Function) -> None:
    loops = simple_loops(function)
    if not loops or function.has_attribute("presplitcoroutine"):
        return
    aliases = AliasAnalysis(function)
    for loop in loops:
        memory = LoopMemory(loop, aliases)
        certain = certain_instructions(loop)
        _sink_all(loop)
        _hoist_all(loop, memory, certain)
        promote_locations(loop, memory, certain)


def _hoist_all(loop: Loop, memory: LoopMemory, certain: set[Instruction]) -> None:
    end = preheader_of(loop).terminator
    for block in loop.own_blocks:
        for instruction in block.instructions:
            if not _has_invariant_operands(instruction, loop):
                if instruction.opcode == Op.GETELEMENTPTR:
                    _hoist_outer_index(instruction, loop, end)
            elif not _is_movable(instruction):
                continue
            elif instruction in certain:
                if memory.reads_the_same(instruction):
                    remark("licm", instruction, "hoisted out of its loop")
                    instruction.move_before(end)
                    _hoisted.add()
            elif is_speculatable(instruction) and memory.reads_the_same(instruction):
                remark("licm", instruction, "hoisted out of its loop, as it is safe to run anyway")
                hoist(instruction, end)
                _hoisted.add()


def _has_invariant_operands(instruction: Instruction, loop: Loop) -> bool:
    for operand in instruction.operands:
        if not loop.is_invariant(operand):
            return False
    return True


def _is_movable(instruction: Instruction) -> bool:
    opcode = instruction.opcode
    if opcode == Op.LOAD:
        return instruction.is_simple
    if opcode == Op.CALL:
        if instruction.details.bundles or instruction.flags & Flag.MUSTTAIL:
            return False
        return can_duplicate(instruction) and not has_side_effects(instruction)
    return Is.COMPUTATION[opcode] and instruction.type is not TOKEN


def _hoist_outer_index(outer: Instruction, loop: Loop, end: Instruction) -> None:
    """Makes `(base + varying) + fixed` into `(base + fixed) + varying`."""
    inner = outer.operands[0]
    if not isinstance(inner, Instruction) or inner.opcode != Op.GETELEMENTPTR:
        return
    if inner.use_count != 1 or loop.is_invariant(inner) or not outer.type.is_pointer:
        return
    base = inner.operands[0]
    fixed = outer.operands[1:]
    if not loop.is_invariant(base) or not all([loop.is_invariant(index) for index in fixed]):
        return
    if all([index.is_constant for index in fixed]) or inner.parent is not outer.parent:
        return  # A constant folds into the access.
    # If both steps go forwards, the new place between the ends is in the object too.
    flags = outer.flags & inner.flags & Flag.INBOUNDS
    if flags and any([known_bits(each, outer).smin < 0 for each in fixed + inner.operands[1:]]):
        flags = 0
    moved = Builder(end).gep(outer.subtype, base, fixed, flags)
    outer.replace_and_erase(Builder(outer).gep(inner.subtype, moved, inner.operands[1:], flags))
    inner.erase()
    _hoisted.add()


def _sink_all(loop: Loop) -> None:
    exits: list[Block] | None = None
    tree = DominatorTree.of(loop.function)
    for block in reversed(loop.own_blocks):
        for instruction in reversed(block.instructions):
            if not _is_only_used_outside(instruction, loop) or not _is_movable(instruction):
                continue
            if exits is None:
                exits = loop.exits[:8]
            for target in exits:
                place = target.insertion_point
                if place is not None and _can_sink(instruction, place, loop, tree):
                    instruction.move_before(place)
                    _sunk.add()
                    break


def _is_only_used_outside(instruction: Instruction, loop: Loop) -> bool:
    for user in instruction.users_view():
        if loop.contains(user.block):
            return False
    return instruction.use_count > 0


def _can_sink(
    instruction: Instruction, place: Instruction, loop: Loop, tree: DominatorTree
) -> bool:
    target = place.block
    if may_read_memory(instruction) or not tree.dominates(instruction.block, target):
        return False
    if loop.info.is_header(target) or target.first_non_phi.is_pad:
        return False
    for user in instruction.users_view():
        for index in range(len(user.operands)):
            if user.operands[index] is instruction:
                if not tree.dominates(target, use_block(user, index)):
                    return False
    return True
