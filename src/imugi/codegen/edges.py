"""The shape of a machine function's graph of blocks."""

from __future__ import annotations

from imugi.machine.code import JUMP, MachineBlock, MachineFunction, MachineInstruction, MachineLoop
from imugi.support.dominance import Dominance, Edges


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
    joins: dict[MachineBlock, None] = {}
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
                middle.succs.append(target)
                block.succs[index] = middle
                blocks.append(middle)
                joins[target] = None
    function.blocks = blocks
    for join in joins:
        _reroute(join)


def _reroute(join: MachineBlock) -> None:
    """Finishes the links of the new blocks before it, which as yet have no predecessor."""
    preds = join.preds
    for place in range(len(preds)):
        for middle in preds[place].succs:
            if not middle.preds and middle.succs[0] is join:
                middle.preds.append(preds[place])
                preds[place] = middle
                break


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
