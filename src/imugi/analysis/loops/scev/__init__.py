"""Scalar evolution: how integers and pointers change as a loop goes round, and trip counts.

A loop's phis hide simple patterns. In

    for (int i = 2; i < n; i++) a[3 * i] = 0;

number the trips k = 0, 1, 2 and so on. The phi of `i` starts at 2 and its back edge adds 1, so `i`
is 2 + k, which is written {2, +, 1}. Sums and multiples of such recurrences are recurrences again:
`3 * i` is {6, +, 3}, and the address is {a + 24, +, 12}. The test at the end of a trip is
{3, +, 1} < n. It first fails at k = n - 3, which is how often the back edge is taken, given the
guard `2 < n` before the loop. Passes then replace the multiplication by a pointer that steps,
compute `i` after the loop without running it, or unroll it.

The hard part is that machine integers wrap. `sums` are in unbounded arithmetic, and `recurrences`
keeps apart what holds modulo a width and what holds exactly, as a signed or an unsigned number.
`bounds` knows the intervals and guards that turn the first into the second. `counts` solves exit
tests for k, and `running` tries out those that are not linear.

Each loop is described alone. All that it does not change, an outer counter too, is a symbol.
`nests` then describes those symbols by the loops around it.
"""

from __future__ import annotations

from typing import final

from imugi.analysis.cache import Analysis
from imugi.analysis.loops.forest import Loop
from imugi.analysis.loops.scev.counts import CountedExit, counted_exits
from imugi.analysis.loops.scev.recurrences import Recurrences
from imugi.analysis.loops.scev.sums import Recurrence, Sum, number
from imugi.ir.function import Function
from imugi.ir.value import Value


@final
class LoopEvolution:
    """The recurrences and the counted exits of one loop."""

    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self.values = Recurrences(loop)
        self.exiting = loop.exiting_blocks
        self.exits = counted_exits(self.values, self.exiting)
        self.values.limit_iterations([each.count for each in self.exits])

    @property
    def sole_exit(self) -> CountedExit | None:
        """The one branch out of the loop, if its count is exact."""
        if len(self.exiting) == 1 and self.exits and self.exits[0].is_exact:
            return self.exits[0]
        return None

    @property
    def back_edges(self) -> Sum | None:
        """Exactly how often the back edge is taken."""
        counts = [each.count for each in self.exits if each.is_exact]
        if not counts or len(counts) != len(self.exiting):
            return None
        if all([count.is_constant for count in counts]):
            return number(min([count.constant for count in counts]))
        return counts[0] if len(counts) == 1 else None

    @property
    def most_back_edges(self) -> int | None:
        highs = [self.values.bounds.interval(each.count)[1] for each in self.exits]
        return max(min(highs), 0) if highs else None


@final
class ScalarEvolution(Analysis):
    """It knows loops that have one entering edge and one back edge, as `loop-simplify` leaves them.

    Counts assume that no call in the loop throws or ends the program.
    """

    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self._loops: dict[Loop, LoopEvolution] = {}

    def recurrence(self, value: Value, loop: Loop) -> Recurrence | None:
        """The value as `start + step * k` in iteration `k` from 0, modulo its width."""
        return self._of(loop).values.of(value)

    def symbolic_trip_count(self, loop: Loop) -> Sum | None:
        """How often the header runs for each entry to the loop."""
        count = self._of(loop).back_edges
        return None if count is None else count.offset(1)

    def trip_count(self, loop: Loop) -> int | None:
        """As `symbolic_trip_count`, if that is a constant."""
        count = self.symbolic_trip_count(loop)
        return count.constant if count is not None and count.is_constant else None

    def max_trip_count(self, loop: Loop) -> int | None:
        most = self._of(loop).most_back_edges
        return None if most is None else most + 1

    def _of(self, loop: Loop) -> LoopEvolution:
        if loop not in self._loops:
            self._loops[loop] = LoopEvolution(loop)
        return self._loops[loop]
