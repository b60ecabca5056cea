"""List scheduling, from the top of a region down.

At each step, the candidates are the tasks whose predecessors have all been placed. One that can
issue soonest is taken. Among those, the textbook takes the one with the longest path to the end,
which starts every load at once and so needs many registers. We first try the mildest rule instead:
the task that came first, unless another's path is so long that it must start now. With a load of
latency 3:

    as written             scheduled
    addi  a, a, 1          lbu   x, 0(p)     its path, 3, is as long as all that is left
    addi  b, b, 1          addi  a, a, 1
    lbu   x, 0(p)          addi  b, b, 1
    (two stalls)           bnez  x
    bnez  x

While stalls remain, paths are called urgent ever earlier, which ends at the textbook's rule. No
choice may take a register from a bank that is full, except that of the task that came first.
"""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.schedule.graph import Task
from imugi.codegen.schedule.pressure import Pressure
from imugi.codegen.schedule.timing import Pipeline

_WINDOW: Final = 24  # Of candidates, the first so many are looked at.
_MARGIN: Final = 2  # A path is urgent this long before it would end the region late.
_WIDENING: Final = 4


@final
class Schedule:
    def __init__(self) -> None:
        self.order: list[Task] = []
        self.end = 0  # The cycle at which what follows the region can go on.
        self.stalls = 0


@final
class ListScheduler:
    """`last` is the instruction that ends the region. It is not in `tasks`, and stays."""

    def __init__(
        self, tasks: list[Task], last: Task, start: Pipeline, pressure: Pressure | None
    ) -> None:
        self._tasks = tasks
        self._last = last
        self._start = start
        self._pressure = pressure
        self.limits: list[int] = []
        self.width = 1

    def best(self) -> Schedule:
        best = self._run(_MARGIN)
        margin = _MARGIN
        while best.stalls and margin < len(self._tasks):
            margin *= _WIDENING
            other = self._run(margin)
            if other.end < best.end:
                best = other
        return best

    def _run(self, margin: int) -> Schedule:
        made = Schedule()
        pipeline = self._start.copy()
        pressure = self._pressure
        last = self._last
        candidates: list[Task] = []
        left = 0
        last.ready = last.outside_ready
        last.waiting = last.predecessor_count + 1
        for task in self._tasks:
            task.ready = task.outside_ready
            task.waiting = task.predecessor_count
            left += 0 if task.is_optional else 1
            if not task.waiting:
                candidates.append(task)
        while True:
            urgent = left // self.width - margin
            chosen = self._choose(candidates, pipeline, urgent, left)
            if chosen is None:
                break
            cycle = pipeline.earliest(chosen.cost, chosen.ready)
            made.stalls += cycle - pipeline.cycle
            made.end = max(made.end, cycle + chosen.tail)
            made.order.append(chosen)
            pipeline.issue(chosen.cost, cycle)
            if pressure is not None:
                pressure.run(chosen.instruction, False)
            left -= 0 if chosen.is_optional else 1
            candidates.pop(candidates.index(chosen))
            _release(chosen, cycle, candidates)
        end = max(made.end, pipeline.earliest(last.cost, last.ready))
        made.stalls += end - pipeline.cycle
        made.end = end
        if pressure is not None:
            for task in reversed(made.order):
                pressure.undo(task.instruction)
        return made

    def _choose(
        self, candidates: list[Task], pipeline: Pipeline, urgent: int, left: int
    ) -> Task | None:
        """`left` tasks must still be placed. A height over `urgent` outranks the old order."""
        best: Task | None = None
        soonest = 0 if left else pipeline.earliest(self._last.cost, self._last.ready)
        rank = 0
        for place in range(min(len(candidates), _WINDOW)):
            task = candidates[place]
            if task.is_optional and soonest <= pipeline.cycle:
                break
            if place and task.ready > soonest:
                continue
            cycle = pipeline.earliest(task.cost, task.ready)
            own = task.height if task.height > urgent and not task.is_optional else 0
            if (place or task.is_optional) and not (
                cycle < soonest or (cycle == soonest and own > rank)
            ):
                continue
            if place == 0 and not task.is_optional or self._has_room_for(task):
                best = task
                soonest = cycle
                rank = own
        return best

    def _has_room_for(self, task: Task) -> bool:
        pressure = self._pressure
        return pressure is None or not pressure.would_exceed(task.instruction, self.limits)


def _release(placed: Task, cycle: int, candidates: list[Task]) -> None:
    """Adds the tasks that waited only for this one. The candidates stay in their old order."""
    for index, successor in enumerate(placed.successors):
        successor.ready = max(successor.ready, cycle + placed.delays[index])
        successor.waiting -= 1
        if not successor.waiting:
            place = len(candidates)
            while place and candidates[place - 1].index > successor.index:
                place -= 1
            candidates.insert(place, successor)
