"""Orders blocks so that few jumps run.

Each block can fall through to one other, and be fallen into from one. The best choice is as hard as
a salesman's tour, so this is greedy, after Pettis and Hansen. Each block starts as a chain of its
own. Edges are taken by what falling through would save, and one joins two chains if it leads from
the tail of one to the head of another.

An edge out of a jump saves all of its runs. A branch has one free edge whichever block follows it,
so only its rarer edge is at stake. For a loop of ten trips whose test is at the top:

    A: jump to H        runs 1           B to H saves 10, so the chain is B H.
    H: branch to B, X   runs 11          A to H comes too late. H to B would be a ring.
    B: jump to H        runs 10          H to X saves about 1: B H X.
    X: return           runs 1           The order is A B H X.

So the loop has been rotated: A jumps once to the test at the bottom, and a trip runs one branch and
no jump. Chains then follow in the order of their earliest blocks, with the cold ones last. A jump
that is left over is replaced by a copy of its target, if that is short and the jump is hot.

Before all this, blocks that hold only a jump are skipped. Most are those that were put on critical
edges, and got no moves. Their frequencies are those of the edges, so they are noted first.
`relax.py` then writes the branches and jumps that the order calls for.
"""

from __future__ import annotations

from typing import Final, final

from mypy_extensions import mypyc_attr

from imugi.mir.code import JUMP, MachineBlock, MachineInstruction
from imugi.mir.function import MachineFunction

_SHORT: Final = 4
_COLD: Final = 0.01


def lay_out_blocks(function: MachineFunction, optimises: bool) -> None:
    _skip_empty_blocks(function)
    if optimises:
        function.blocks = _chained(function)
        if not function.source.has_attribute("optsize"):
            _duplicate_short_targets(function)
    _find_predecessors(function)
    if optimises:
        entry = function.blocks[0]
        function.blocks = [b for b in function.blocks if b.preds or b is entry or b.address_label]


def _is_jump(block: MachineBlock) -> bool:
    return bool(block.instructions) and block.instructions[-1].declaration is JUMP


def _is_branch(block: MachineBlock) -> bool:
    return bool(block.instructions) and block.instructions[-1].declaration.is_branch


def _skip_empty_blocks(function: MachineFunction) -> None:
    """Also notes how often each edge runs, which its blocks tell only while none is critical."""
    onward: list[MachineBlock | None] = [None] * function.block_limit
    kept: list[MachineBlock] = []
    for block in function.blocks:
        is_empty = len(block.instructions) == 1 and _is_jump(block) and bool(kept)
        if is_empty and not block.address_label and block.landing_pad is None:
            if _destination(block.succs[0], onward) is not block:
                onward[block.id] = block.succs[0]
                if block.holds and len(block.succs[0].preds) == 1:
                    block.succs[0].holds = block.holds + block.succs[0].holds
                continue
        kept.append(block)
    function.blocks = kept
    for block in kept:
        succs = block.succs
        block.preds.clear()
        if succs:
            block.first_flow = min(block.frequency, succs[0].frequency)
            block.second_flow = min(block.frequency, succs[-1].frequency)
        for index in range(len(succs)):
            succs[index] = _destination(succs[index], onward)
        if _is_branch(block) and succs[0] is succs[1]:
            jump = MachineInstruction(JUMP, [], [])
            jump.locate_at(block.instructions[-1])
            block.instructions[-1] = jump
            succs.pop()
            block.first_flow = block.frequency
    function.jump_tables = [
        (name, [_destination(each, onward) for each in table])
        for name, table in function.jump_tables
    ]


def _destination(block: MachineBlock, onward: list[MachineBlock | None]) -> MachineBlock:
    end = block
    while (following := onward[end.id]) is not None:
        end = following
    while (following := onward[block.id]) is not None:
        onward[block.id] = end
        block = following
    return end


def _find_predecessors(function: MachineFunction) -> None:
    for block in function.blocks:
        for successor in block.succs:
            successor.preds.append(block)


@final
@mypyc_attr(acyclic=True)
class _Edge:
    """One that could fall through. Its ends are places in the list of blocks."""

    def __init__(self, saving: float, source: int, target: int) -> None:
        self.saving = saving  # The jumps that would not run.
        self.source = source
        self.target = target


def _loss(edge: _Edge) -> float:
    return -edge.saving


def _edges_by_saving(function: MachineFunction) -> list[_Edge]:
    """Equal ones are in the order of their ends."""
    number = [0] * function.block_limit
    for index, block in enumerate(function.blocks):
        number[block.id] = index
    if function.source.has_attribute("minsize"):
        return _edges_by_bytes(function, number)
    edges: list[_Edge] = []
    for index, block in enumerate(function.blocks):
        if _is_jump(block) or block.has_side_exits:
            edges.append(_Edge(block.first_flow, index, number[block.succs[0].id]))
        elif _is_branch(block):
            # One of its edges is free anyway, so only the rarer is at stake.
            rarer = min(block.first_flow, block.second_flow)
            total = block.first_flow + block.second_flow or 1.0
            earlier = int(number[block.succs[1].id] < number[block.succs[0].id])
            for side in (earlier, 1 - earlier):
                target = number[block.succs[side].id]
                saving = rarer * (0.9 + 0.09 * block.flow(side) / total)
                edges.append(_Edge(saving * (0.5 if target <= index else 1.0), index, target))
    edges.sort(key=_loss)
    return edges


def _edges_by_bytes(function: MachineFunction, number: list[int]) -> list[_Edge]:
    """Any edge saves one jump. Those go first that keep no other from falling through."""
    entries = [0] * function.block_limit
    for block in function.blocks:
        for successor in block.succs if _is_jump(block) or _is_branch(block) else []:
            entries[successor.id] += 1
    edges: list[_Edge] = []
    for index, block in enumerate(function.blocks):
        is_single = _is_jump(block) or block.has_side_exits
        for successor in block.succs[:1] if is_single else block.succs if _is_branch(block) else []:
            target = number[successor.id]
            rank = 3.0 if entries[successor.id] <= 1 else 2.0 if target > index else 1.0
            edges.append(_Edge(rank + 1 / (2 + abs(target - index)), index, target))
    edges.sort(key=_loss)
    return edges


def _chained(function: MachineFunction) -> list[MachineBlock]:
    """Chains come in the order of their earliest blocks, and the cold ones last."""
    blocks = function.blocks
    following = [-1] * len(blocks)
    preceding = [-1] * len(blocks)
    other_end = list(range(len(blocks)))  # True only of a chain's two ends.
    for edge in _edges_by_saving(function):
        source = edge.source
        target = edge.target
        if following[source] < 0 and preceding[target] < 0 and other_end[source] != target:
            following[source] = target
            preceding[target] = source
            head = other_end[source]
            tail = other_end[target]
            other_end[head] = tail
            other_end[tail] = head
    is_placed = [False] * len(blocks)
    keeps_near = function.source.has_attribute("minsize")  # A short branch does not reach far.
    hot: list[MachineBlock] = []
    cold: list[MachineBlock] = []
    for earliest in range(len(blocks)):
        if is_placed[earliest]:
            continue
        index = earliest
        while preceding[index] >= 0:
            index = preceding[index]
        chain: list[MachineBlock] = []
        is_hot = keeps_near
        while index >= 0:
            is_placed[index] = True
            chain.append(blocks[index])
            is_hot = is_hot or blocks[index].frequency >= _COLD
            index = following[index]
        (hot if is_hot else cold).extend(chain)
    return hot + cold


def _duplicate_short_targets(function: MachineFunction) -> None:
    blocks = function.blocks
    for index, block in enumerate(blocks):
        following = blocks[index + 1] if index + 1 < len(blocks) else None
        if not _is_jump(block) or block.succs[0] is following or block.succs[0] is block:
            continue
        target = block.succs[0]
        if target.has_side_exits or _is_jump(target) or len(target.instructions) > 6 * _SHORT:
            continue
        # What unwinding is told is copied too, and does not count: `-g` must not change the code.
        instructions = [x for x in target.instructions if not x.directive.startswith(".cfi_")]
        if any(each.assembly is not None or each.is_marker for each in instructions):
            continue
        is_hot = block.loop is not None and block.frequency >= 2.0
        if not target.succs:
            limit = _SHORT if block.frequency > 0.2 else 2
        elif _is_branch(target):
            first, second = target.first_flow, target.second_flow
            is_lopsided = max(first, second) > 3 * min(first, second)
            limit = _SHORT if is_hot and (following in target.succs or is_lopsided) else 0
        else:
            limit = (
                2 * _SHORT if is_hot and any(each.address_label for each in target.succs[:1]) else 0
            )
        if len(instructions) <= limit:
            if target.holds and len(block.instructions) > 1:
                block.instructions[-2].holds = block.instructions[-2].holds + target.holds
            elif target.holds:
                block.holds = block.holds + target.holds
            block.instructions[-1:] = [each.copy() for each in target.instructions]
            block.succs = target.succs.copy()
            block.copy_flows(target)
            block.ends_in_frame = target.ends_in_frame
