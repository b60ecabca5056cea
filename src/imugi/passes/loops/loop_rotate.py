"""Turns `while (test) body` into `if (test) do body while (test)`.

The header is copied into the preheader, and then becomes the end of the latch. An iteration takes
one branch rather than two, and the body is sure to run, so more can be hoisted from it. Every
block stays in its loop, so one view of the loops serves the whole function.
"""

from typing import Final

from imugi.analysis.cost import blocks_size
from imugi.analysis.fold.simplify import simplify_instruction
from imugi.analysis.loops.forest import Loop
from imugi.ir.block import Block
from imugi.ir.constants import const_bool
from imugi.ir.function import Function
from imugi.ir.opcodes import Is, Op
from imugi.passes.registry import function_pass
from imugi.support.statistics import Statistic
from imugi.transform.cfg import fold_terminator, merge_into_predecessor
from imugi.transform.clone import Cloner
from imugi.transform.dead_code import erase_if_dead
from imugi.transform.loop_copies import can_copy
from imugi.transform.loop_form import simple_loops
from imugi.transform.threading import join_copy

_rotated: Final = Statistic("loop-rotate", "Loops rotated")
_SMALL_HEADER: Final = 16
_TINY_HEADER: Final = 2


@function_pass("loop-rotate", "Moves the test of a loop to its end")
def rotate_loops(function: Function) -> None:
    limit = _TINY_HEADER if function.has_attribute("minsize") else _SMALL_HEADER
    for loop in simple_loops(function):
        preheader = loop.preheader
        latch = loop.latch
        if preheader is not None and latch is not None and _should_rotate(loop, latch, limit):
            _rotate(loop, preheader, latch)
            _rotated.add()


def _should_rotate(loop: Loop, latch: Block, limit: int) -> bool:
    header = loop.header
    if header.terminator.opcode != Op.BR or not loop.is_exiting(header):
        return False
    if latch.terminator.opcode != Op.BR or loop.is_exiting(latch):
        return False
    inside = header.succs[0 if loop.contains(header.succs[0]) else 1]
    if len(inside.preds) != 1 or loop.function.has_attribute("presplitcoroutine"):
        return False
    if any(each.opcode == Op.ALLOCA for each in header.instructions):
        return False
    return blocks_size([header]) <= limit and can_copy([header])


def _rotate(loop: Loop, preheader: Block, latch: Block) -> None:
    header = loop.header
    stays = const_bool(loop.contains(header.succs[0]))
    for each in header.instructions:
        # It moves to the trip before, so a promise that trips are independent no longer covers it.
        each.set_metadata("llvm.access.group", None)
    cloner = _copy_header(header, preheader)
    for successor in header.succs:
        for phi in successor.phis:
            phi.add_incoming(cloner.value(phi.incoming(header)), preheader)
    header.remove_incoming(preheader)
    if preheader.terminator.operands[0] is stays:
        fold_terminator(preheader)
    join_copy(header, preheader, cloner, [preheader, *loop.blocks])
    for copy in cloner.values.values():
        erase_if_dead(copy)
    header.terminator.set_metadata("llvm.loop", latch.terminator.get_metadata("llvm.loop"))
    latch.terminator.set_metadata("llvm.loop", None)
    if not merge_into_predecessor(header):
        loop.function.place_block(header, latch)


def _copy_header(header: Block, preheader: Block) -> Cloner:
    cloner = Cloner()
    preheader.terminator.erase()
    for instruction in header.instructions:
        if instruction.opcode == Op.PHI:
            cloner.values[instruction] = instruction.incoming(preheader)
            continue
        copy = cloner.clone_instruction(instruction)
        preheader.append(copy)
        simpler = simplify_instruction(copy) if instruction.use_count else None
        if simpler is not None:
            cloner.values[instruction] = simpler
            if not Is.TERMINATOR_OR_CALL[copy.opcode] and copy.is_simple:
                copy.erase()
    return cloner
