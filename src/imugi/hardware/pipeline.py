"""Cuts a circuit into stages, so that the slowest stage is as quick as it can be.

Given the length of a cycle, each cell goes into the first stage that has its operands and time
left for it. No other placing finishes any cell sooner, so if some output is then late, the cycle
is too short. A binary search finds the shortest that is not.
"""

from __future__ import annotations

from imugi.hardware.costs import delay_of
from imugi.hardware.netlist import Bits, Cell, Netlist

_SHORTEST = 6.0  # No core's cycle is shorter than this, so to cut finer would only add registers.
_PRECISION = 0.25


def cut_into_stages(
    circuit: Netlist, cells: list[Cell], outputs: list[tuple[Bits, int]], state_stage: int
) -> float:
    """Sets each cell's stage, and returns the cycle's length. An output has a stage to meet."""
    steps = [(cell, delay_of(cell), circuit.drivers(cell.operands)) for cell in cells]
    deadlines = [(cell, stage) for word, stage in outputs for cell in circuit.drivers([word])]

    def fits(cycle: float) -> bool:
        done: dict[Cell, tuple[int, float]] = {}
        for cell, delay, drivers in steps:
            first = (state_stage if cell.kind == "state" else 0, 0.0)
            stage, time = max((done[each] for each in drivers), default=first)
            done[cell] = (stage, time + delay) if time + delay <= cycle else (stage + 1, delay)
            cell.stage = done[cell][0]
        return all(cell.stage <= stage for cell, stage in deadlines)

    low = max([_SHORTEST, *[delay for _, delay, _ in steps]])
    if fits(low):
        return low
    high = low + sum(delay for _, delay, _ in steps)
    while high - low > _PRECISION:
        middle = (low + high) / 2
        low, high = (low, middle) if fits(middle) else (middle, high)
    fits(high)
    return high
