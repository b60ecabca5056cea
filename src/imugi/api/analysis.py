"""The base of analyses, and the solver of dataflow problems."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar, Generic, Self, TypeVar, cast

from imugi.analysis import cache
from imugi.analysis.cfg import dataflow
from imugi.api import core
from imugi.api.blocks import Block
from imugi.api.functions import Function
from imugi.api.handles import unwrap, wrap

State = TypeVar("State")


class Analysis:
    """Subclass it, compute in `__init__(self, function)`, and ask with `of`.

    Any edit of the function outdates the result. One that reads only blocks and edges sets
    `cfg_only = True`, and outlives other edits. Whatever outdates an analysis also outdates those
    that asked for it while they were computed.
    """

    cfg_only: ClassVar[bool] = False
    _slot: ClassVar[type[cache.Analysis]]

    def __init__(self, function: Function) -> None:
        self.function = function

    @classmethod
    def of(cls, function: Function) -> Self:
        """The result for the function as it is now. One that you hold does not follow edits."""
        if "_slot" not in vars(cls):
            cls._slot = _cached_form(cls)
        slot: Any = cls._slot.of(unwrap(function, core.Function))
        return cast("Self", slot.result)

    def __repr__(self) -> str:
        function = getattr(self, "function", None)
        return f"<{type(self).__name__}{'' if function is None else f' of @{function.name}'}>"


def _cached_form(kind: type[Analysis]) -> type[cache.Analysis]:
    """An analysis of the IR's own whose `result` is the user's, so that one cache serves both."""

    def compute(slot: Any, function: core.Function) -> None:
        slot.result = kind(wrap(function))

    return type(kind.__name__, (cache.Analysis,), {"cfg_only": kind.cfg_only, "__init__": compute})


class BlockAnalysis(Analysis):
    """One whose tables are indexed by block, and so must not be asked about another's blocks."""

    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self._limit = function._ir.block_limit
        self._numbering = function._ir.analyses

    def _block(self, block: Block, may_be_new: bool = False) -> core.Block:
        own = unwrap(block, core.Block)
        if own.function is not self.function._ir:
            raise ValueError(f"the block is in @{own.function.name}, not in @{self.function.name}")
        if self._numbering is not own.function.analyses or (
            own.id >= self._limit and not may_be_new
        ):
            raise ValueError(f"this result is outdated: ask {type(self).__name__}.of again")
        return own


class Dataflow(Generic[State]):
    """What `solve_dataflow` found, whichever way the states flowed."""

    def __init__(self, before: dict[Block, State], after: dict[Block, State]) -> None:
        self._states = before, after

    @property
    def before(self) -> dict[Block, State]:
        """The state at the start of each block."""
        return self._states[0]

    @property
    def after(self) -> dict[Block, State]:
        """The state at the end of each block."""
        return self._states[1]

    def __repr__(self) -> str:
        return f"<Dataflow over {len(self.before)} blocks>"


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
    """Iterates to a fixed point. States are compared with `==`, and must not change in place.

    `transfer(block, state)` takes a state through a block, and `edge(source, target, state)` along
    an edge. `initial` is the state that leaves a `merge` unchanged. `boundary` holds at the entry,
    or backward at each exit, and is by default `initial`.
    """

    def along(source: core.Block, target: core.Block, state: State) -> State:
        return state if edge is None else edge(wrap(source), wrap(target), state)

    found = dataflow.solve_dataflow(
        unwrap(function, core.Function),
        transfer=lambda block, state: transfer(wrap(block), state),
        merge=merge,
        initial=initial,
        boundary=boundary,
        edge=along,
        backward=backward,
    )
    return Dataflow(
        {wrap(block): state for block, state in found.before.items()},
        {wrap(block): state for block, state in found.after.items()},
    )
