"""Where to cut a bundle that fits in no register. Cuts are bounds, as `Bundle.carve` takes them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from imugi.codegen.regalloc.bundles import Use
from imugi.codegen.regalloc.liveness import Liveness
from imugi.mir.code import MachineLoop

if TYPE_CHECKING:
    from imugi.codegen.regalloc.regions import Segment

_LONG_GAP: Final = 200


def cuts_by_loops(segments: list[Segment], liveness: Liveness) -> list[list[int]]:
    """A piece for each innermost loop that uses it, which is then dense enough to evict."""
    worth: dict[MachineLoop, float] = {}
    for segment in segments:
        loop = segment.block.loop
        if loop is not None and segment.weight > 0:
            worth[loop] = worth.get(loop, 0.0) + segment.weight
    bounds: dict[MachineLoop, list[int]] = {}
    for segment in segments:
        loop = segment.block.loop
        if loop is not None and worth.get(loop, 0.0) > liveness.frequency(loop.header) / 2:
            bounds.setdefault(loop, []).extend([segment.start & ~1, (segment.end + 1) & ~1])
    return list(bounds.values())


def runs_of(uses: list[Use], liveness: Liveness) -> list[list[Use]]:
    """Each is in one block, with no call and no long gap among its uses."""
    runs: list[list[Use]] = []
    limit = -1
    for use in uses:
        if runs and use.position >> 1 == runs[-1][-1].position >> 1:
            runs[-1].append(use)
        elif (use.position | 1) < limit and use.position - runs[-1][-1].position < _LONG_GAP:
            runs[-1].append(use)
        else:
            runs.append([use])
            block_end = liveness.starts[liveness.block_index(use.position) + 1]
            limit = min(block_end, liveness.calls.next(use.position))
    return runs


def halves_of(uses: list[Use]) -> list[list[Use]]:
    """Two runs, parted at the widest gap near the middle; or one, if there is no gap."""
    count = len(uses)
    best = 0
    widest = 0
    for index in range(1, count):
        gap = (uses[index].position >> 1) - (uses[index - 1].position >> 1)
        if 4 * index < count - 8 or 4 * index > 3 * count + 8:
            gap = min(gap, 1)
        if gap > widest:
            best = index
            widest = gap
    return [uses[:best], uses[best:]] if best else [uses]


def cuts_round_runs(runs: list[list[Use]], is_tight: bool) -> list[int]:
    """A piece for each run that needs a register. A tight one sheds copies at its ends."""
    bounds: list[int] = []
    for run in runs:
        needy = [each for each in run if each.needs_register]
        if needy:
            keeps_end = len(runs) > 1 or not is_tight
            first = run[0] if keeps_end and (run[0].is_def or not is_tight) else needy[0]
            last = run[-1] if keeps_end else needy[-1]
            bounds += [first.position & ~1, (last.position | 1) + 1]
    return bounds
