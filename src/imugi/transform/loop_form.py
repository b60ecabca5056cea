"""The form in which loop passes want loops."""

from __future__ import annotations

from imugi.analysis.loops import Loop, LoopInfo
from imugi.ir.block import Block
from imugi.ir.function import Function
from imugi.transform.cfg import (
    can_split_predecessors,
    remove_unreachable_blocks,
    split_predecessors,
)


def simple_loops(function: Function) -> list[Loop]:
    """Gives loops a preheader, one back edge, and exits that nothing else enters.

    Returns those that have the first two, innermost first. Edges to pads and from `indirectbr`
    or `callbr` cannot be moved, so an exit may still be shared.
    """
    if not LoopInfo.of(function).top_level:
        return []
    remove_unreachable_blocks(function)
    for loop in LoopInfo.of(function).innermost_first:
        _give_preheader(loop)
        _give_latch(loop)
        _give_exits(loop)
    loops = LoopInfo.of(function).innermost_first
    return [loop for loop in loops if loop.preheader is not None and loop.latch is not None]


def preheader_of(loop: Loop) -> Block:
    """Of a loop that `simple_loops` returned."""
    preheader = loop.preheader
    assert preheader is not None
    return preheader


def latch_of(loop: Loop) -> Block:
    latch = loop.latch
    assert latch is not None
    return latch


def has_dedicated_exits(loop: Loop) -> bool:
    return all([loop.contains(each) for block in loop.exits for each in block.preds])


def _give_preheader(loop: Loop) -> None:
    if loop.preheader is None:
        outside = [block for block in loop.header.preds if not loop.contains(block)]
        if can_split_predecessors(loop.header, outside):
            loop.info.add_block(split_predecessors(loop.header, outside), loop.parent)


def _give_latch(loop: Loop) -> None:
    if loop.latch is not None:
        return
    latches = loop.latches
    if can_split_predecessors(loop.header, latches):
        latch = split_predecessors(loop.header, latches)
        loop.function.place_block(latch, latches[-1])
        loop.info.add_block(latch, loop)
        for block in latches:
            hints = block.terminator.get_metadata("llvm.loop")
            if hints is not None and loop.info.loop_of(block) is loop:
                latch.terminator.set_metadata("llvm.loop", hints)
                block.terminator.set_metadata("llvm.loop", None)


def _give_exits(loop: Loop) -> None:
    for block in loop.exits:
        inside = [each for each in block.preds if loop.contains(each)]
        if len(inside) < len(block.preds) and can_split_predecessors(block, inside):
            around = loop.parent
            while around is not None and not around.contains(block):
                around = around.parent
            loop.info.add_block(split_predecessors(block, inside), around)
