"""Live ranges.

Instruction i reads at position 2i and writes at 2i + 1; a block starts with a position of its own,
where its phis are defined. A span is half open. Ranges are cut only at even positions, where moves
can go.
"""

from __future__ import annotations

from bisect import bisect_right
from typing import Final, final

from mypy_extensions import mypyc_attr

from imugi.isa.registers import FIRST_VIRTUAL, NO_REGISTER, Bank, RegisterClass
from imugi.mir.operands import Slot

UNSPILLABLE: Final = 1e300
_PINNED: Final = 1e200  # Of a mask that `vector/passes/masks.py` has found room for in v0.
_BRIEF: Final = (
    1e100  # Of a vector that is read so soon that spilling it would free next to nothing.
)
_BRIEF_LENGTH: Final = 6
_STORE_COST: Final = 1.0
_RELOAD_COST: Final = 2.0
_NO_EXTENT: Final[list[int]] = []


@final
@mypyc_attr(acyclic=True)
class Span:
    """A stretch over which one virtual register stays in one place."""

    def __init__(self, start: int, end: int, register: int) -> None:
        self.start = start
        self.end = end
        self.register = register
        self.location = NO_REGISTER  # The physical register; none if it is on the stack.


@final
@mypyc_attr(acyclic=True)
class Use:
    """A read or a write. `weight` is what it would cost to find the value on the stack."""

    def __init__(self, position: int, weight: float, is_def: bool, needs_register: bool) -> None:
        self.position = position
        self.weight = weight
        self.is_def = is_def
        self.needs_register = needs_register  # A copy can load or store by itself.
        self.block = 0  # Its index.
        self.partner = NO_REGISTER  # The other side of a copy.
        self.shift = 0  # How many units after the partner's first its own would best be.
        self.frequency = 0.0


@final
@mypyc_attr(acyclic=True)
class Family:
    """Coalesced virtual registers. Their lives never overlap, so they share a slot."""

    def __init__(self, register_class: RegisterClass) -> None:
        self.register_class = register_class
        self.hint = NO_REGISTER  # Where a piece was last put.
        self.slot: Slot | None = None
        self.extent = _NO_EXTENT  # Starts and ends of its spans, kept if it is split.
        self.store_cost = _STORE_COST
        self.reload_cost = _RELOAD_COST

    def forget_recipe(self) -> None:
        """Several values can no longer be made again by one recipe."""
        self.store_cost = _STORE_COST
        self.reload_cost = _RELOAD_COST


@final
class Calls:
    """The positions at which calls read."""

    def __init__(self) -> None:
        self.positions: list[int] = []
        self._following: list[int] = []  # By half of a position.

    def add(self, position: int) -> None:
        """In order."""
        self.positions.append(position)
        self._following += [position] * ((position >> 1) + 1 - len(self._following))

    def next(self, position: int) -> int:
        """The first at or after the position."""
        index = (position + 1) >> 1
        return self._following[index] if index < len(self._following) else 1 << 50

    def last(self, position: int) -> int:
        """The last at or before the position. There must be one."""
        return self.positions[first_above(self.positions, position) - 1]


@final
@mypyc_attr(acyclic=True)
class Bundle:
    """Spans of one family that are to have one place."""

    def __init__(self, family: Family, spans: list[Span], uses: list[Use]) -> None:
        self.family = family
        self.spans = spans
        self.uses = uses
        self.location = NO_REGISTER
        self.ticket = -1  # Its place among those that have been queued, while it waits.
        self.stage = 0
        self.evictions = 0
        self.length = 0
        self.total = 0.0
        self.density = 0.0
        self.crosses_call = False
        self.has_partner = False
        self.fixed_partner = NO_REGISTER  # A physical register that it is copied to or from.

    def weigh(self, calls: Calls) -> None:
        length = 0
        self.crosses_call = False
        for span in self.spans:
            length += span.end - span.start
            if not self.crosses_call:
                self.crosses_call = calls.next(span.start) + 1 < span.end
        total = 0.0
        needs_register = self.has_partner = False
        self.fixed_partner = NO_REGISTER
        for use in self.uses:
            if use.partner != NO_REGISTER:
                self.has_partner = True
                if use.partner < FIRST_VIRTUAL:
                    self.fixed_partner = use.partner
            total += use.weight
            needs_register = needs_register or use.needs_register
        self.length = length
        self.total = total
        is_minimal = self.spans[0].start >> 1 == (self.spans[-1].end - 1) >> 1
        self.density = total / (length + 50)
        if is_minimal and needs_register:  # One with few registers to choose from comes first.
            self.density = UNSPILLABLE * (32 / len(self.family.register_class.members))
        elif self.family.register_class.bank == Bank.VECTOR:
            if len(self.family.register_class.members) == 1:
                self.density = _PINNED
            elif needs_register and self.spans[-1].end - self.spans[0].start <= _BRIEF_LENGTH:
                self.density = _BRIEF * (1 + _BRIEF_LENGTH - length)

    def remember_extent(self) -> None:
        """Before the first cut: the family's slot will be needed for as long as this lives."""
        if not self.family.extent:
            self.family.extent = [each for span in self.spans for each in (span.start, span.end)]

    def carve(self, bounds: list[int]) -> list[Bundle]:
        """Cuts at sorted positions: the piece from each even-numbered bound to the next.

        What lies between stays in this bundle. A piece may be empty.
        """
        pieces = [Bundle(self.family, [], []) for _ in range(len(bounds) // 2)]
        spans = self.spans
        uses = self.uses
        self.spans = []
        self.uses = []
        passed = 0
        for span in spans:
            while True:
                while passed < len(bounds) and bounds[passed] <= span.start:
                    passed += 1
                owner = pieces[passed >> 1] if passed & 1 else self
                owner.spans.append(span)
                if passed == len(bounds) or span.end <= bounds[passed]:
                    break
                rest = Span(bounds[passed], span.end, span.register)
                span.end = rest.start
                span = rest
        passed = 0
        for use in uses:
            while passed < len(bounds) and bounds[passed] <= use.position:
                passed += 1
            (pieces[passed >> 1] if passed & 1 else self).uses.append(use)
        return pieces

    def carve_one(self, bounds: list[int]) -> Bundle:
        """As `carve`, with the pieces as one bundle."""
        whole = Bundle(self.family, [], [])
        for piece in self.carve(bounds):
            whole.spans += piece.spans
            whole.uses += piece.uses
        return whole


def first_above(numbers: list[int], value: int) -> int:
    """`bisect_right`, for the allocator's inner loops: compiled, this is five times as quick."""
    low = 0
    high = len(numbers)
    while low < high:
        middle = (low + high) >> 1
        if numbers[middle] > value:
            high = middle
        else:
            low = middle + 1
    return low


def _end(span: Span) -> int:
    return span.end


def span_index(spans: list[Span], position: int) -> int:
    """That of the first span that ends after the position."""
    return bisect_right(spans, position, key=_end)
