"""How far a phi can move in one trip of its loop, and so in all of them.

In `for (i = 0; i < 64; i++) if (a[i] > 0) sum += a[i];` on bytes, a trip adds from 0 to 127 to
`sum`, whichever way it goes. The header sees at most 63 back edges, so there `sum` is at most
63 * 127 above its start. A drift holds modulo the width, so it needs no flag.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, TypeAlias, final

from imugi.analysis.bits.domain import KnownBits
from imugi.analysis.bits.overflow import arithmetic_of
from imugi.analysis.bits.place import Place
from imugi.analysis.bits.poison import is_branched_on
from imugi.analysis.bits.reasons import Ledger, Reason
from imugi.analysis.loops.forest import Loop, LoopInfo
from imugi.analysis.loops.scev import LoopEvolution
from imugi.analysis.loops.scev.bounds import Bounds
from imugi.analysis.loops.scev.counts import CountedExit
from imugi.ir.constants import ConstantInt
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Op
from imugi.ir.value import Value

Span: TypeAlias = tuple[int, int]  # The least and the greatest.

_MAX_DEPTH: Final = 40
_MAX_BLOCKS: Final = 400
_EXTREMES: Final = ("smin", "smax", "umin", "umax")


def exit_reason(loop: Loop, exit: CountedExit) -> Reason:
    branch = exit.block.terminator
    return Reason(exit.test, branch, branch.blocks[exit.stay], exit.stay == 0)


@final
class Drifts:
    """`ask` must give facts that are sure, not guesses."""

    def __init__(
        self, function: Function, ask: Callable[[Value, Place], KnownBits], ledger: Ledger | None
    ) -> None:
        self._loops = LoopInfo.of(function)
        self._ask = ask
        self._ledger = ledger
        self._scevs: dict[Loop, LoopEvolution] = {}

    def loop_of(self, phi: Instruction) -> Loop | None:
        """The loop that it heads, if that has one way in and one back edge."""
        block = phi.block
        loop = self._loops.loop_of(block) if phi.opcode == Op.PHI else None
        if loop is None or loop.header is not block or len(block.preds) != 2:
            return None
        return loop if loop.latch is not None and len(loop.blocks) <= _MAX_BLOCKS else None

    def scev(self, loop: Loop) -> LoopEvolution:
        found = self._scevs.get(loop)
        if found is None:
            found = self._scevs[loop] = LoopEvolution(loop)
        return found

    def per_trip(self, phi: Instruction, loop: Loop, depth: int = 0) -> Span | None:
        """What the back edge adds to the phi."""
        return self._drift(phi.operands[back_index(phi, loop)], loop, {phi: (0, 0)}, depth)

    def in_all(self, trip: Span | None, loop: Loop) -> Span | None:
        """What any number of such trips add."""
        most = None if trip is None else self.most_back_edges(loop)
        if trip is None or most is None:
            return None
        return min(trip[0], 0) * most, max(trip[1], 0) * most

    def most_back_edges(self, loop: Loop) -> int | None:
        place = Place(loop.header.first_non_phi)
        bounds = Bounds(loop.header.first_non_phi, lambda value: self._ask(value, place))
        most = self._until_nothing_is_left(loop)
        ledger = self._ledger
        for exit in self.scev(loop).exits:
            if ledger is None or ledger.use(exit_reason(loop, exit)) is not None:
                high = max(bounds.interval(exit.count)[1], 0)
                most = high if most is None else min(most, high)
        return most

    def _until_nothing_is_left(self, loop: Loop) -> int | None:
        """A number that is halved on each trip, and is not zero, lasts as long as its bits."""
        latch = loop.latch
        assert latch is not None
        edge = Place(latch.terminator, loop.header)
        for phi in loop.header.phis:
            step = phi.incoming(latch)
            for value in (phi, step) if phi.type.is_int and _halves(step, phi) else ():
                # Poison has every fact, and would last for ever.
                if is_branched_on(value, latch.terminator) and self._ask(value, edge).umin > 0:
                    return phi.type.width
        return None

    def _drift(
        self, value: Value, loop: Loop, found: dict[Value, Span | None], depth: int
    ) -> Span | None:
        """`value` less the phi, whose drift in `found` is zero."""
        if value in found:
            return found[value]
        if not isinstance(value, Instruction) or loop.is_invariant(value) or depth > _MAX_DEPTH:
            return None
        found[value] = None
        span = found[value] = self._by_definition(value, loop, found, depth + 1)
        return span

    def _by_definition(
        self, value: Instruction, loop: Loop, found: dict[Value, Span | None], depth: int
    ) -> Span | None:
        if value.opcode == Op.PHI and self._loops.is_header(value.block):
            inner = self.loop_of(value)
            if inner is None or inner is loop:
                return None
            start = self._drift(value.operands[1 - back_index(value, inner)], loop, found, depth)
            more = None if start is None else self.in_all(self.per_trip(value, inner, depth), inner)
            if start is None or more is None:
                return None
            return start[0] + more[0], start[1] + more[1]
        if value.opcode == Op.PHI:
            return self._hull(value.operands, loop, found, depth)
        if value.opcode == Op.SELECT:
            return self._hull(value.operands[1:], loop, found, depth)
        if value.intrinsic in _EXTREMES:
            return self._hull(value.operands[:2], loop, found, depth)
        sum = arithmetic_of(value)
        if sum is None or not (sum.opcode in (Op.ADD, Op.SUB) or sum.flags & Flag.DISJOINT):
            return None
        span, addend = self._drift(sum.left, loop, found, depth), sum.right
        if span is None and sum.opcode != Op.SUB:
            span, addend = self._drift(sum.right, loop, found, depth), sum.left
        if span is None:
            return None
        known = self._ask(addend, Place(value))
        if sum.opcode == Op.SUB:
            return span[0] - known.smax, span[1] - known.smin
        return span[0] + known.smin, span[1] + known.smax

    def _hull(
        self, values: list[Value], loop: Loop, found: dict[Value, Span | None], depth: int
    ) -> Span | None:
        hull: Span | None = None
        for value in values:
            span = self._drift(value, loop, found, depth)
            if span is None:
                return None
            hull = span if hull is None else (min(hull[0], span[0]), max(hull[1], span[1]))
        return hull


def back_index(phi: Instruction, loop: Loop) -> int:
    """Which of its two operands comes round the loop."""
    return 0 if loop.contains(phi.blocks[0]) else 1


def _halves(step: Value, phi: Instruction) -> bool:
    if step.opcode not in (Op.LSHR, Op.UDIV, Op.SDIV) or step.operands[0] is not phi:
        return False
    by = step.operands[1]
    return isinstance(by, ConstantInt) and by.signed >= (1 if step.opcode == Op.LSHR else 2)
