"""All that is decided about a loop before it is edited."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from imugi.analysis.loops.dependence import Dependences
from imugi.analysis.loops.dependence.polynomials import Polynomials
from imugi.analysis.loops.forest import Loop
from imugi.analysis.loops.scev.nests import Affine
from imugi.analysis.loops.scev.sums import ZERO, Sum, number
from imugi.analysis.memory.queries import AliasAnalysis
from imugi.ir.instruction import Instruction
from imugi.ir.types import I32, I64, PTR, Type
from imugi.ir.value import Value
from imugi.ir.vector_limits import BLOCK_BITS, VectorLimits
from imugi.passes.vector.loop_vectorize.hints import LoopHints
from imugi.passes.vector.loop_vectorize.recipes import Does, LaneRecipe, Recipes

if TYPE_CHECKING:
    from imugi.passes.vector.loop_vectorize.accesses import LoopAccess
    from imugi.passes.vector.loop_vectorize.choices import LaneChoice
    from imugi.passes.vector.loop_vectorize.reductions import Reduction

MOST_LANES: Final = 1 << 16  # Of any vector.


class StaysScalar(Exception):
    """The reason is told to the user."""

    def __init__(self, reason: str, place: Instruction | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.place = place


@final
class Requirement:
    """The vector loop may run only if `low <= high`, read as unsigned numbers of the type."""

    def __init__(self, low: Sum, high: Sum, type: Type) -> None:
        self.low = low
        self.high = high
        self.type = type


@final
class LengthLimit:
    """No trip may have more than `((room - spread) >> shift) + 1` lanes, in unsigned arithmetic.

    The subtraction stops at zero.
    """

    def __init__(self, room: Sum, shift: int) -> None:
        self.room = room
        self.spread = 0
        self.shift = shift


@final
class VectorPlan:
    def __init__(
        self, loop: Loop, limits: VectorLimits, hints: LoopHints, aliases: AliasAnalysis
    ) -> None:
        self.loop = loop
        self.limits = limits
        self.hints = hints
        self.aliases = aliases
        self.layout = aliases.layout
        self.index = self.layout.index_type(PTR)
        self.dependences = Dependences(loop, aliases)
        self.nest = self.dependences.nest
        self.evolution = self.nest.evolution(loop)
        self.algebra = Polynomials([self.evolution.values])
        self.recipes = Recipes()

        # How far it runs.
        self.last_trip: Sum | None = None  # Counted from 0. An early exit may come before it.
        self.most_trips = 0  # 0 if there is no bound.
        self.has_signed_count = False  # The trips are fewer than half of all numbers.
        self.assumes_count = False
        self.has_several_counts = False  # `last_trip` is the least of them.
        self.has_whole_trips = False  # Its only exit is counted, and at the end.
        self.resumes = False  # The scalar loop does the last trip.
        self.last_trips = 1  # Or so many.
        self.last_edge = 0  # So many of them differ from the rest.
        self.first_trips = 0  # The other edge. The plan holds only once these are peeled.
        self.inner_last_trips: dict[Loop, Sum] = {}

        # What it computes.
        self.values: dict[Value, LaneRecipe] = {}
        self.settled: dict[Value, Affine] = {}  # What these are between the edges.
        self.exits: list[LaneRecipe] = []
        self.accesses: list[LoopAccess] = []  # In the order of the scalar loop.
        self.effects: list[LaneRecipe] = []  # The accesses and inner loops that are right in it.
        self.counters: dict[Instruction, Affine] = {}  # These, and the next four, hold its phis.
        self.reloaded: dict[Instruction, LoopAccess] = {}
        self.reductions: dict[Instruction, Reduction] = {}
        self.choices: list[LaneChoice] = []
        self.delayed: dict[Instruction, LaneRecipe] = {}  # Each with its `SPLICE`.
        self.carries: list[LaneRecipe] = []
        self._counts: dict[LaneRecipe, LaneRecipe] = {}
        self.is_mirrored = False  # The first lane has the last of its trips.
        self.order: dict[Loop | None, list[LaneRecipe]] = {}

        # When it may run.
        self.conditions: dict[Value, bool] = {}
        self.requirements: list[Requirement] = []
        self.forecast: Requirement | None = None  # Only for speed: tested before a slow count.
        self.length_limits: list[LengthLimit] = []
        self.longest = 0  # A constant limit on the length; 0 for none.
        self.may_be_throttled = False  # Its limits are likely to be small at times.
        self.guesses_steps = False  # The fallback is worth vectorising again, with no guess.
        self.fewest_trips = 1

        self.lanes = 0  # For each 64 bits of a register.
        self.hoisted: list[LoopAccess] = []  # These are loaded before the loop around it.
        self.cycles = 0.0  # Of a usual run.

    @property
    def trips(self) -> Sum | None:
        """The most that the vector loop may do."""
        last = self.last_trip
        return None if last is None else last.offset(1 - self.last_trips if self.resumes else 1)

    @property
    def needs_scalar_loop(self) -> bool:
        is_tested = len(self.conditions) + len(self.requirements) > 0 or self.fewest_trips > 1
        return is_tested or self.resumes

    def leave_ordinary_trip(self) -> None:
        """The scalar loop is to make the same accesses once more, before any edge."""
        self.resumes = True
        self.last_trips = self.last_edge + 1

    def carry(self, start: LaneRecipe, is_uniform: bool = False) -> LaneRecipe:
        """A new phi of the vector loop. The caller gives it its `next`."""
        made = self.recipes.special(Does.CARRY, start.type, [start], self.loop)
        made.is_uniform = is_uniform
        self.carries.append(made)
        return made

    def trip_counter(self) -> LaneRecipe:
        """From 0, in a type in which it never turns negative."""
        type = I32 if 0 < self.most_trips <= 1 << 31 else I64
        made = self.recipes.special(Does.COUNTER, type, [], self.loop)
        made.affine = Affine(ZERO, [self.loop], [number(1)])
        return made

    def merge(self, mask: LaneRecipe, new: LaneRecipe, old: LaneRecipe) -> LaneRecipe:
        return self.recipes.special(Does.MERGE, old.type, [mask, new, old], self.loop)

    def count(self, mask: LaneRecipe) -> LaneRecipe:
        if mask not in self._counts:
            self._counts[mask] = self.recipes.special(Does.COUNT, I32, [mask], self.loop)
            self._counts[mask].is_uniform = True
        return self._counts[mask]

    def most_elements(self, lanes: int) -> int:
        """The constant limit on the length, or 0.

        No instruction multiplies lanes together, so there must be a known number of those.
        """
        if not any([each.name in ("mul", "fmul") for each in self.reductions.values()]):
            return self.longest
        sure = lanes * self.limits.least // BLOCK_BITS
        return min(sure, self.longest or sure)

    def is_single_trip(self, lanes: int) -> bool:
        """Does one vector trip do it all, on any machine?"""
        if self.last_trip is None or self.exits or self.length_limits:
            return False
        sure = lanes * self.limits.least // BLOCK_BITS
        return 0 < self.most_trips <= min(sure, self.longest or sure)

    def simplified(self, value: Sum) -> Sum:
        """Modulo the width of an index, with the terms of earlier instructions opened up."""
        return self.algebra.wrapped(value, self.index.width)

    def guess_one(self, step: Sum, type: Type) -> None:
        self.require(step.offset(-1), ZERO, type)
        self.guesses_steps = True

    def require(self, low: Sum, high: Sum, type: Type | None = None) -> None:
        type = type or self.index
        for each in self.requirements:
            if each.low == low and each.high == high and each.type is type:
                return
        self.requirements.append(Requirement(low, high, type))
