"""A solver for dataflow problems over any lattice, forward or backward.

Blocks are swept in reverse postorder, or backward in postorder, and a sweep visits only those
whose inputs have changed. States are compared with `==`, and must never be changed in place.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, Generic, TypeVar

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.ir.block import Block
from imugi.ir.function import Function

State = TypeVar("State")
_MAX_SWEEPS: Final = 10_000  # Beyond one for each block.


class Dataflow(Generic[State]):
    """The state at the start and at the end of each block, whichever way it flowed."""

    def __init__(self, before: dict[Block, State], after: dict[Block, State]) -> None:
        self.before = before
        self.after = after


def solve_dataflow(
    function: Function,
    *,
    transfer: Callable[[Block, State], State],
    merge: Callable[[State, State], State],
    initial: State,
    boundary: State | None = None,
    edge: Callable[[Block, Block, State], State] | None = None,
    backward: bool = False,
) -> Dataflow[State]:
    """Iterates to a fixed point.

    `transfer` takes a state through a block, and `edge` along the edge from its first block to its
    second. `initial` is the state that leaves a `merge` unchanged. `boundary` holds at the entry,
    or backward at each exit; by default it is `initial`.
    """
    tree = DominatorTree.of(function)
    order = tree.reverse_postorder + [b for b in function.blocks if not tree.is_reachable(b)]
    if backward:
        order.reverse()
    incoming = dict.fromkeys(function.blocks, initial)
    outgoing = incoming.copy()
    pending = set(order)
    for _ in range(len(order) + _MAX_SWEEPS):
        for block in order:
            if block not in pending:
                continue
            pending.remove(block)
            is_boundary = not block.succs if backward else block is function.entry
            state = boundary if is_boundary and boundary is not None else initial
            for other in block.succs if backward else block.preds:
                arriving = outgoing[other]
                if edge is not None:
                    source, target = (block, other) if backward else (other, block)
                    arriving = edge(source, target, arriving)
                state = merge(state, arriving)
            incoming[block] = state
            state = transfer(block, state)
            if state != outgoing[block]:
                outgoing[block] = state
                pending.update(block.preds if backward else block.succs)
        if not pending:
            return Dataflow(outgoing, incoming) if backward else Dataflow(incoming, outgoing)
    raise ValueError("the dataflow does not settle: are `transfer` and `merge` monotone?")
