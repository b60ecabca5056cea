"""The form in which loop passes want loops."""

from __future__ import annotations

from typing import Final

from imugi.analysis.loops.forest import Loop, LoopInfo
from imugi.ir.block import Block
from imugi.ir.function import Function
from imugi.transform.cfg import (
    can_split_predecessors,
    remove_unreachable_blocks,
    split_predecessors,
)

_MAX_HEIGHT: Final = 32  # Each loop looks at the blocks of all those in it.
_MAX_EDGES: Final = 1000  # Into an exit, which each loop that shares it would search.


def shallow_loops(function: Function) -> list[Loop]:
    """The loops that do not hold a very deep nest, innermost first."""
    loops = LoopInfo.of(function).innermost_first
    heights = [0] * len(loops)
    for loop in loops:
        if loop.parent is not None:
            above = loop.parent.index
            heights[above] = max(heights[above], heights[loop.index] + 1)
    return [loop for loop in loops if heights[loop.index] < _MAX_HEIGHT]


def simple_loops(function: Function) -> list[Loop]:
    """Gives loops a preheader, one back edge, and exits that nothing else enters.

    Returns the `shallow_loops` that have the first two. Edges to pads and from `indirectbr` or
    `callbr` cannot be moved, and others are too many, so an exit may still be shared.
    """
    if not LoopInfo.of(function).top_level:
        return []
    remove_unreachable_blocks(function)
    for loop in shallow_loops(function):
        _give_preheader(loop)
        _give_latch(loop)
        _give_exits(loop)
    loops = shallow_loops(function)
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
    return all(loop.contains(each) for block in loop.exits for each in block.preds)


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
        if len(block.preds) > _MAX_EDGES:
            continue
        inside = [each for each in block.preds if loop.contains(each)]
        if len(inside) < len(block.preds) and can_split_predecessors(block, inside):
            around = loop.parent
            while around is not None and not around.contains(block):
                around = around.parent
            loop.info.add_block(split_predecessors(block, inside), around)
