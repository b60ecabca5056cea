"""The order in which passes visit blocks, for those that need no dominators."""

from typing import ClassVar, final

from imugi.analysis.cache import Analysis
from imugi.ir.block import Block
from imugi.ir.function import Function


def reverse_postorder(function: Function) -> list[Block]:
    """The reachable blocks, each before its successors, back edges aside. Read only."""
    blocks = function.blocks
    return blocks if len(blocks) == 1 else _Order.of(function).blocks


@final
class _Order(Analysis):
    cfg_only: ClassVar[bool] = True

    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self.blocks = _search(function)
        self.headers: list[Block] | None = None


def _search(function: Function) -> list[Block]:
    entry = function.entry
    seen = [False] * function.block_limit
    seen[entry.id] = True
    order: list[Block] = []
    stack = [entry]
    positions = [len(entry.succs)]
    while stack:
        position = positions[-1] - 1
        if position < 0:
            order.append(stack.pop())
            positions.pop()
            continue
        positions[-1] = position
        target = stack[-1].succs[position]
        if not seen[target.id]:
            seen[target.id] = True
            stack.append(target)
            positions.append(len(target.succs))
    order.reverse()
    return order


def back_edge_targets(function: Function) -> set[Block]:
    """The headers of loops, irreducible ones too."""
    order = _Order.of(function)
    if order.headers is None:
        order.headers = []
        seen = [False] * function.block_limit
        for block in order.blocks:
            seen[block.id] = True
            for successor in block.succs:
                if seen[successor.id]:
                    order.headers.append(successor)
    return set(order.headers)
