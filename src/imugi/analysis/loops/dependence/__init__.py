"""Dependence analysis: on which trips of a nest can two accesses touch the same memory?

    for (i = 1; i < n; i++)
      for (j = 0; j < m - 1; j++) a[i][j] = a[i - 1][j + 1];

What the store writes on trip (i, j), the load reads on trip (i + 1, j - 1). The difference,
(1, -1), is the distance vector, and its signs, `<>`, are the direction vector. A transformation may
reorder trips as it likes while each such pair keeps its order. Here the inner loop can be
vectorised, since no pair has `=` for the outer loop. The loops cannot be interchanged, which would
turn `<>` into `><`.

Each address is an affine function of the trips (`scev.nests`), so two of them give an equation.
`subscripts` has the tests on it. Directions are tried one loop at a time, outermost first, and a
prefix that fails is not extended. The answer may hold a vector that never occurs, but lacks none.

The tests reason in unbounded integers, and addresses wrap. So they are used only if one of these
shows that equal addresses make the equation exactly true:

1. Flags such as `inbounds` and `nsw` make both addresses exact.
2. The loops are too short for the addresses to drift the whole way round from each other.
3. Both accesses run on every trip, and move by constant steps. Each address is then in the same
   object as the last, and no object takes half of the address space.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.loops.bodies import never_leaves_midway
from imugi.analysis.loops.dependence.polynomials import Polynomials
from imugi.analysis.loops.dependence.subscripts import Interval, IterationSpace, Subscript
from imugi.analysis.loops.forest import Loop
from imugi.analysis.loops.scev.nests import Affine, NestEvolution
from imugi.analysis.loops.scev.sums import ZERO, Reading, Sum, number
from imugi.analysis.memory.queries import UNKNOWN_SIZE, AliasAnalysis, AliasResult, Location
from imugi.ir.instruction import Instruction
from imugi.ir.value import Value

MAX_DEPTH: Final = 7  # Of the loops around both accesses, each of which triples the vectors.
_SIGNS: Final = {"<": 1, "=": 0, ">": -1}


@final
class Dependence:
    """How the trips of a second access may lie to those of a first, when they touch one byte.

    A vector has a character for each of `loops`: `<` if the second runs on a later trip.
    """

    def __init__(self, loops: list[Loop]) -> None:
        self.loops = loops  # Those around both, outermost first.
        self.directions: list[str] = []
        self.spans: list[Interval] = [(None, None) for _ in loops]  # Bounds on each distance.
        self.is_confused = True  # The addresses could not be compared.
        # The second address less the first, modulo its width, if that is the same on all trips.
        self.gap: Sum | None = None

    def distance(self, level: int) -> int | None:
        """The trip of the second less that of the first, if it is a constant."""
        least, most = self.spans[level]
        return least if least == most else None

    def is_carried_by(self, level: int) -> bool:
        """May the two meet on different trips of this loop, but the same of those around it?"""
        return any([each[level] != "=" and not each[:level].strip("=") for each in self.directions])

    def spell(self) -> str:
        if self.is_confused:
            return "confused"
        distances = [self.distance(level) for level in range(len(self.loops))]
        spelled = ", ".join(["?" if each is None else str(each) for each in distances])
        return f"distance ({spelled}), directions {' '.join(self.directions)}"

    def narrow(self, level: int, span: Interval) -> None:
        lows = [each for each in (self.spans[level][0], span[0]) if each is not None]
        highs = [each for each in (self.spans[level][1], span[1]) if each is not None]
        self.spans[level] = (max(lows) if lows else None, min(highs) if highs else None)

    def allows(self, level: int, direction: str) -> bool:
        least, most = self.spans[level]
        if least is not None and most is not None and least > most:
            return False
        sign = _SIGNS[direction]
        return (sign > 0 or least is None or least <= sign) and (
            sign < 0 or most is None or most >= sign
        )


@final
class Footprint:
    """The `length` bytes from `start` hold all that an access touches in one run of the nest.

    Their terms may be poison if the access never runs. With `may_wrap`, the length is not known to
    fit an unsigned index.
    """

    def __init__(self, start: Sum, length: Sum, may_wrap: bool) -> None:
        self.start = start
        self.length = length
        self.may_wrap = may_wrap


@final
class Dependences:
    """Between the loads and stores in a loop, within one run of it.

    With a `window`, only trips of that loop that are fewer than so many apart are compared.
    """

    def __init__(
        self, outermost: Loop, aliases: AliasAnalysis | None = None, window: int = 0
    ) -> None:
        self.nest = NestEvolution(outermost)
        self._aliases = aliases or AliasAnalysis(outermost.function)
        self._window = window
        self._tree = DominatorTree.of(outermost.function)
        self._algebras: dict[tuple[Loop, Loop], Polynomials] = {}
        self._objects: dict[Instruction, Location] = {}
        self._addresses: dict[tuple[Instruction, int], Affine | None] = {}

    def address(self, access: Instruction, reading: int = Reading.WRAPPED) -> Affine | None:
        key = (access, reading)
        if key not in self._addresses:
            self._addresses[key] = self.nest.of(access.operands[-1], self._loop(access), reading)
        return self._addresses[key]

    def between(self, first: Instruction, second: Instruction) -> Dependence | None:
        """None if they never overlap. Raises ValueError if over `MAX_DEPTH` loops hold both."""
        if self._aliases.alias(self._object(first), self._object(second)) == AliasResult.NO:
            return None
        around = self.nest.loops_around(self._loop(first))
        found = Dependence([loop for loop in around if loop.contains(second.block)])
        if len(found.loops) > MAX_DEPTH:
            raise ValueError(f"dependences are found in at most {MAX_DEPTH} nested loops")
        for level, loop in enumerate(found.loops):
            most = self.nest.evolution(loop).most_back_edges
            if most is not None:
                found.narrow(level, (-most, most))
        if self._window:
            found.narrow(0, (1 - self._window, self._window - 1))
        others = self.nest.loops_around(self._loop(second))[len(found.loops) :]
        algebra = self._algebra(first, second)
        lasts = [self.nest.last_trip(loop) for loop in around + others]
        space = IterationSpace(algebra, [each and algebra.normal(each) for each in lasts])
        whole = self._equation(first, second, space, found)
        subscripts = [] if whole is None else space.delinearised(whole)
        found.is_confused = whole is None
        for subscript in subscripts:
            for level in range(len(found.loops)):
                found.narrow(level, space.distances(subscript, level))
        _find_directions(found, space, subscripts, first is second)
        return found if found.directions else None

    def footprint(self, access: Instruction) -> Footprint | None:
        exact = self.address(access, Reading.UNSIGNED)
        address = exact or self.address(access)
        size = self._aliases.location(access).size
        if address is None or size < 0:
            return None
        algebra = self._algebra(access, access)
        start, length = address.start, number(size)
        # If it does touch both ends, they are in one object.
        is_tight = self._runs_on_every_trip(access) and never_leaves_midway(self.nest.outermost)
        for loop, step in zip(address.loops, address.steps):
            last = ZERO if step.is_zero else self.nest.last_trip(loop)
            if last is None:
                return None
            if not step.is_zero and last != self.nest.evolution(loop).back_edges:
                is_tight = False
            is_tight = is_tight and (exact is not None or step.is_constant)
            if algebra.is_non_negative(step):
                length = length.plus(step.times(last))
            elif algebra.is_non_negative(step.scaled(-1)):
                start = start.plus(step.times(last))
                length = length.minus(step.times(last))
            else:
                return None
        is_short = algebra.interval(length)[1] < 1 << self._width(access)
        return Footprint(start, length, not (is_tight or is_short))

    def _equation(
        self, first: Instruction, second: Instruction, space: IterationSpace, found: Dependence
    ) -> Subscript | None:
        """One that holds exactly wherever the two overlap. Also fills in the gap."""
        one, two = self.address(first), self.address(second)
        if one is None or two is None or first.operands[-1].type is not second.operands[-1].type:
            return None
        width = self._width(first)
        shared = len(found.loops)
        own_steps = one.steps[shared:] + two.steps[shared:]
        plain_gap = two.start.minus(one.start).wrapped(width)
        gap = space.algebra.wrapped(plain_gap, width)
        if one.steps[:shared] == two.steps[:shared] and all([each.is_zero for each in own_steps]):
            found.gap = (gap if len(gap.terms) < len(plain_gap.terms) else plain_gap).as_number()
        exact_one = self.address(first, Reading.UNSIGNED)
        exact_two = exact_one and self.address(second, Reading.UNSIGNED)
        if exact_one is not None and exact_two is not None:
            apart = space.algebra.normal(exact_one.start.minus(exact_two.start))
            whole = self._subscript(first, second, exact_one, exact_two, apart)
            if whole is not None:
                return whole
        whole = self._subscript(first, second, one, two, gap.scaled(-1))
        if whole is None:
            return None
        if all([each.is_constant for each in [whole.constant, *one.steps, *two.steps]]):
            if self._runs_on_every_trip(first) and self._runs_on_every_trip(second):
                return whole
        if self._window and whole.firsts[0] == whole.seconds[0]:
            near = IterationSpace(space.algebra, [number(self._window - 1), *space.lasts[1:]])
            if _stays_within(whole, near, width):
                return whole
        return whole if _stays_within(whole, space, width) else None

    def _subscript(
        self, first: Instruction, second: Instruction, one: Affine, two: Affine, constant: Sum
    ) -> Subscript | None:
        algebra = self._algebra(first, second)
        shared = len([loop for loop in one.loops if loop in two.loops])
        if any([isinstance(term, Value) and term.type.is_pointer for term in constant.terms]):
            return None  # They start from different pointers.
        first_size = self._aliases.location(first).size
        second_size = self._aliases.location(second).size
        if first_size < 0 or second_size < 0:
            return None
        firsts = one.steps + [ZERO] * (len(two.steps) - shared)
        seconds = two.steps[:shared] + [ZERO] * (len(one.steps) - shared) + two.steps[shared:]
        return Subscript(
            [algebra.normal(each) for each in firsts],
            [algebra.normal(each) for each in seconds],
            constant,
            1 - first_size,
            second_size - 1,
        )

    def _runs_on_every_trip(self, access: Instruction) -> bool:
        """Of each loop around it, but perhaps the last."""
        for loop in self.nest.loops_around(self._loop(access)):
            if not all([self._tree.dominates(access.block, latch) for latch in loop.latches]):
                return False
        return True

    def _loop(self, access: Instruction) -> Loop:
        loop = self.nest.outermost.info.loop_of(access.block)
        assert loop is not None
        return loop

    def _width(self, access: Instruction) -> int:
        return self._aliases.layout.index_type(access.operands[-1].type).width

    def _object(self, access: Instruction) -> Location:
        """All that it may touch on any trip."""
        if access not in self._objects:
            pointer, tag = access.operands[-1], access.get_metadata("tbaa")
            self._objects[access] = Location(pointer, UNKNOWN_SIZE, self._aliases.layout, tag)
        return self._objects[access]

    def _algebra(self, first: Instruction, second: Instruction) -> Polynomials:
        key = (self._loop(first), self._loop(second))
        if key not in self._algebras:
            loops = dict.fromkeys([key[0], key[1]])
            self._algebras[key] = Polynomials([self.nest.evolution(each).values for each in loops])
        return self._algebras[key]


def _stays_within(whole: Subscript, space: IterationSpace, width: int) -> bool:
    """Can the addresses never be a whole address space apart?"""
    least = space.extreme(whole, space.anywhere, -1)
    most = space.extreme(whole, space.anywhere, 1)
    if least is None or most is None:
        return False
    room = (1 << width) - 1
    holds = space.algebra.is_non_negative
    return holds(least.offset(room - whole.high)) and holds(number(room + whole.low).minus(most))


def _find_directions(
    found: Dependence, space: IterationSpace, subscripts: list[Subscript], is_one_access: bool
) -> None:
    vectors = [""]
    for level in range(len(found.loops)):
        rest = space.anywhere[level + 1 :]
        vectors = [
            prefix + direction
            for prefix in vectors
            for direction in "<=>"
            if found.allows(level, direction)
            and all([space.may_hold(each, prefix + direction + rest) for each in subscripts])
        ]
    # On the same trips, an access and itself are one event.
    found.directions = [each for each in vectors if each.strip("=") or not is_one_access]
    for level in range(len(found.loops)):
        signs = [_SIGNS[each[level]] for each in found.directions]
        if signs:
            low, high = min(signs), max(signs)
            found.narrow(level, (low if low >= 0 else None, high if high <= 0 else None))
