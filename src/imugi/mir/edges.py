"""A machine function's graph of blocks: edits of its edges, and what flows along them."""

from __future__ import annotations

from collections.abc import Callable
from heapq import heappop, heappush
from typing import TypeVar

from imugi.mir.code import JUMP, MachineBlock, MachineInstruction, MachineLoop
from imugi.mir.function import MachineFunction
from imugi.support.dominance import Dominance, Edges

Fact = TypeVar("Fact")


def jump_block(
    function: MachineFunction, frequency: float, loop: MachineLoop | None
) -> MachineBlock:
    block = function.new_block(frequency, loop)
    block.instructions.append(MachineInstruction(JUMP, [], []))
    return block


def _common_loop(first: MachineBlock, second: MachineBlock) -> MachineLoop | None:
    loop = first.loop
    while loop is not None and not loop.contains(second):
        loop = loop.parent
    return loop


def split_critical_edges(function: MachineFunction) -> None:
    """Gives every edge a place for moves. Also drops the blocks that lowering left no way into."""
    entry = function.blocks[0]
    blocks: list[MachineBlock] = []
    middles: dict[MachineBlock, list[MachineBlock]] = {}  # By the join that they lead to.
    for block in function.blocks:
        if block is not entry and not block.preds and not block.succs and not block.address_label:
            continue
        blocks.append(block)
        if block.instructions[-1].declaration is JUMP:
            continue
        for index, target in enumerate(block.succs):
            if len(target.preds) > 1:
                middle = jump_block(
                    function, max(block.flow(index), 1e-9), _common_loop(block, target)
                )
                middle.preds.append(block)
                middle.succs.append(target)
                block.succs[index] = middle
                blocks.append(middle)
                middles.setdefault(target, []).append(middle)
    function.blocks = blocks
    for join, own in middles.items():
        _reroute(join, own)


def _reroute(join: MachineBlock, middles: list[MachineBlock]) -> None:
    """Puts each new block in the place of its source among the join's predecessors."""
    waiting: dict[MachineBlock, list[MachineBlock]] = {}
    for middle in reversed(middles):
        waiting.setdefault(middle.preds[0], []).append(middle)
    for place, source in enumerate(join.preds):
        own = waiting.get(source)
        if own:
            join.preds[place] = own.pop()


def dominance_of(function: MachineFunction) -> Dominance:
    """Over block ids."""
    edges = Edges(function.block_limit)
    for block in function.blocks:
        for successor in block.succs:
            edges.add(block.id, successor.id)
    return Dominance(edges, function.blocks[0].id)


def blocks_by_id(function: MachineFunction) -> list[MachineBlock]:
    found = [function.blocks[0]] * function.block_limit
    for block in function.blocks:
        found[block.id] = block
    return found


def replace_predecessor(block: MachineBlock, old: MachineBlock, new: MachineBlock) -> None:
    preds = block.preds
    for index in range(len(preds)):
        if preds[index] is old:
            preds[index] = new
            return


def solve_forward(
    function: MachineFunction,
    on_entry: Fact,
    through: Callable[[MachineBlock, Fact], Fact],
    meet: Callable[[Fact, Fact], Fact],
    across: Callable[[MachineBlock, MachineBlock, Fact], Fact] | None = None,
) -> dict[MachineBlock, Fact]:
    """Forward dataflow analysis: what holds at the start of each block that can be reached.

    `through` takes a fact from a block's start to its end, and `across` along an edge.
    `meet(old, new)` is what holds of both. It can only weaken `old`, so the sweeps come to an end.
    Facts are shared between blocks, so none of the three may edit one.
    """
    blocks = function.blocks
    count = len(blocks)
    places = {block: place for place, block in enumerate(blocks)}
    entering = {blocks[0]: on_entry}
    stale = {blocks[0]}
    turns = [0]  # When each stale block comes up, if sweeps went through all blocks, in order.
    while turns:
        turn = heappop(turns)
        block = blocks[turn % count]
        stale.remove(block)
        leaving = through(block, entering[block])
        for successor in block.succs:
            new = leaving if across is None else across(block, successor, leaving)
            if successor in entering:
                new = meet(entering[successor], new)
                if new == entering[successor]:
                    continue
            entering[successor] = new
            if successor not in stale and successor in places:  # Layout may have dropped it.
                stale.add(successor)
                heappush(turns, turn + 1 + (places[successor] - turn - 1) % count)
    return entering
