"""Gives each bundle a register, or cuts it into pieces that can have one.

This is the greedy, priority-based kind of allocator, as in LLVM and regalloc2. It builds no
interference graph. Each register has an `Occupancy`, the stretches at which it is taken, and a
bundle fits a register if none of its spans meets those. Bundles leave a queue by priority: those
that cross calls first, since few registers suit them, then long ones, which are the hardest to fit,
and last those within one block, in order. For each, the first of these that works is done:

1. Take a free register, trying first those that would save a copy.
2. Evict the bundles in one register, if all are less dense: they have less use for each position.
   They go back into the queue.
3. Split it, and queue the pieces: first round what is in its way (`regions.py`), then by loops,
   then into runs of uses, and last into single uses (`cuts.py`). What lies between the pieces is
   on the stack.

Suppose that there is one register, and that x is set before a loop and read after it:

    x  d-----------------u      x is longer, so it is placed first.
    i        d--u--u            i is in the loop, so it is denser, and evicts x.
    x  d                 u      x fits nowhere now, and is split at its uses.

The two pieces of x are short, and fit beside i. `rewrite.py` puts a store after the first and a
reload before the second, so the loop has no spill code. A constant would just be made again.

The first use of a callee-saved register costs a save and a restore. So a bundle that crosses only
cold calls is split round them instead, and the blocks that could run without a frame are cut off
beforehand, so that shrink-wrapping finds them free of such registers.

It ends because each split makes smaller pieces, and only a denser bundle evicts. One at a single
instruction is denser than any other. Among those, the one with the smaller class is denser. A group
occupies each of its units, so classes that overlap need nothing more.
"""

from __future__ import annotations

from heapq import heappop, heappush
from typing import TYPE_CHECKING, Final, final

from imugi.codegen.frame.lists import may_shrink_wrap
from imugi.codegen.frame.shrink_wrap import FrameRegion
from imugi.codegen.regalloc.bundles import UNSPILLABLE, Bundle, Use, first_above
from imugi.codegen.regalloc.cuts import cuts_by_loops, cuts_round_runs, halves_of, runs_of
from imugi.codegen.regalloc.hints import hints_for
from imugi.codegen.regalloc.liveness import Liveness
from imugi.isa.registers import FIRST_GROUP, NO_REGISTER, Bank, units_of
from imugi.mir.code import MachineBlock
from imugi.support.errors import InputError

if TYPE_CHECKING:
    from imugi.codegen.regalloc.regions import Region

# Stages: what is tried next on a bundle that cannot be placed.
_REGION: Final = 0
_LOOPS: Final = 2
_REGION_IN_LOOP: Final = 3
_RUNS: Final = 4
_HALVES: Final = 5

_MOST_VICTIMS: Final = 12
_MOST_EVICTIONS: Final = 4
_CANDIDATES: Final = 4  # Registers tried for a region; fewer as it grows.
_SEGMENTS_PER_CANDIDATE: Final = 40
_SAVE_COST: Final = 2.0  # Of a callee-saved register's first use: under 3, as others may share it.
_EFFORT: Final = 30  # Segments that region splitting may visit, for each position.
_FAR: Final = 1 << 23
_SPARSE: Final = 24  # Positions per use, above which a bundle leaves the best registers to others.


def allocate(liveness: Liveness, optimises: bool) -> list[Bundle]:
    """All the pieces, placed."""
    function = liveness.function
    frameless: list[MachineBlock] = []  # These should need no callee-saved register.
    is_wrapped = optimises and bool(liveness.calls.positions) and not function.has_frame_pointer
    if is_wrapped and may_shrink_wrap(function, liveness.machine):
        region = FrameRegion(function, liveness.needy.blocks, True)
        frameless = region.outside()
        liveness.frame_frequency = region.frequency
    return _Allocator(liveness, optimises).run(frameless)


@final
class _Allocator:
    def __init__(self, liveness: Liveness, optimises: bool) -> None:
        self.liveness = liveness
        self.machine = machine = liveness.machine
        self.optimises = optimises
        self.pieces: list[Bundle] = []
        self.queue: list[int] = []
        self.waiting: list[Bundle] = []
        self.effort = _EFFORT * liveness.starts[-1] if optimises else 0
        self.orders = machine.allocation_orders[liveness.function.has_frame_pointer]
        self.is_unpaid = machine.is_callee_saved.copy()  # By unit: its first use costs a save.

    def run(self, frameless: list[MachineBlock]) -> list[Bundle]:
        liveness = self.liveness
        bounds: list[int] = []
        for block in frameless:
            index = liveness.order[block.id]
            bounds += [liveness.starts[index], liveness.starts[index + 1]]
        for bundle in liveness.bundles:
            if bundle is None:
                continue
            self.pieces.append(bundle)
            if bounds and bundle.crosses_call and self._is_live_in(bundle, bounds):
                bundle.remember_extent()
                self._adopt(bundle.carve_one(bounds), _REGION, True)
                bundle.weigh(liveness.calls)
            if not (liveness.function.has_vectors and self._stays_where_passed(bundle)):
                self.queue.append(self._ticket(bundle))
        # These are nearly in order already, so only those that come later need the heap.
        first = sorted(self.queue, reverse=True)
        later = self.queue = []
        while first or later:
            key = heappop(later) if later and (not first or later[0] < first[-1]) else first.pop()
            bundle = self.waiting[key & 0xFFFFFFF]
            if bundle.ticket == key & 0xFFFFFFF:  # Else it has been placed with its cluster.
                self._place(bundle)
        return self.pieces

    def _stays_where_passed(self, bundle: Bundle) -> bool:
        """Gives a vector argument or result its own registers, before a larger group takes them."""
        register = bundle.fixed_partner
        own = bundle.family.register_class
        if register == NO_REGISTER or own.bank != Bank.VECTOR or bundle in self.liveness.parts:
            return False
        if own.has[register] and not bundle.crosses_call and self._is_free(register, bundle):
            self._assign(bundle, register)
        return bundle.location != NO_REGISTER

    def _is_live_in(self, bundle: Bundle, bounds: list[int]) -> bool:
        for span in bundle.spans:
            index = first_above(bounds, span.start)
            if index & 1 or (index < len(bounds) and bounds[index] < span.end):
                return True
        return False

    def _adopt(self, piece: Bundle, stage: int, keeps_unused: bool = False) -> None:
        if piece.spans:
            self.pieces.append(piece)
            self._requeue(piece, stage, keeps_unused)

    def _requeue(self, bundle: Bundle, stage: int, keeps_unused: bool = False) -> None:
        bundle.stage = stage
        if bundle.spans and (bundle.uses or keeps_unused):
            bundle.weigh(self.liveness.calls)
            self._enqueue(bundle)

    def _enqueue(self, bundle: Bundle) -> None:
        heappush(self.queue, self._ticket(bundle))

    def _ticket(self, bundle: Bundle) -> int:
        """Those across calls by worth; then long ones, and hinted ones, first; then in order."""
        start = bundle.spans[0].start
        liveness = self.liveness
        own = bundle.family.register_class
        is_local = liveness.block_index(start) == liveness.block_index(bundle.spans[-1].end - 1)
        if own.bank == Bank.VECTOR:  # Masks first, and then the largest, which leave no gaps.
            rank = (9 - own.units if len(own.members) > 1 else 0) << 24
            is_first = not is_local or bundle.fixed_partner != NO_REGISTER
            rank += max(_FAR - bundle.length, 0) if is_first else _FAR + min(start, _FAR - 1)
        elif bundle.crosses_call:
            rank = (1 << 28) - 1 - int(min(max(bundle.total, 0.0) * 16, 1e8))
        elif bundle.fixed_partner != NO_REGISTER or own.units > 1:
            rank = (2 << 28) - 1 - bundle.length
        elif not is_local:
            rank = (3 << 28) - 1 - bundle.length
        else:
            rank = (3 << 28) + start
        bundle.ticket = len(self.waiting)
        self.waiting.append(bundle)
        return rank << 28 | bundle.ticket

    def _is_clobbered(self, register: int, bundle: Bundle) -> bool:
        if bundle.family.register_class.bank == Bank.VECTOR:
            return not self.liveness.keeps_vectors_across_calls(bundle, register)
        return not self.machine.survives_call(register, bundle.family.register_class)

    def _is_free(self, register: int, bundle: Bundle) -> bool:
        if bundle.crosses_call and self._is_clobbered(register, bundle):
            return False
        return self.liveness.has_room_for(register, bundle)

    def _is_paid_for(self, register: int) -> bool:
        if register < FIRST_GROUP:
            return not self.is_unpaid[register]
        return not any([self.is_unpaid[unit] for unit in units_of(register)])

    def _order(self, bundle: Bundle) -> list[int]:
        is_sparse = bundle.length > _SPARSE * len(bundle.uses)
        return self.orders[2 * bundle.family.register_class.index + int(is_sparse)]

    def _place(self, bundle: Bundle) -> None:
        hints = hints_for(bundle, self.liveness)
        unpaid = NO_REGISTER
        order = self._order(bundle)
        if self.liveness.parts and self._places_cluster(bundle, hints + order):
            return
        for index in range(len(hints) + len(order)):
            register = hints[index] if index < len(hints) else order[index - len(hints)]
            if self._is_paid_for(register):
                if self._is_free(register, bundle):
                    self._assign(bundle, register)
                    return
            elif unpaid == NO_REGISTER and self._is_free(register, bundle):
                unpaid = register
        if unpaid != NO_REGISTER:
            if not self._avoids_saving(bundle, hints):
                self._assign(bundle, unpaid)
        elif not self._evict_for(bundle):
            self._split(bundle, hints)

    def _places_cluster(self, bundle: Bundle, registers: list[int]) -> bool:
        if bundle not in self.liveness.parts or bundle.family.extent or bundle.crosses_call:
            return False
        from imugi.codegen.regalloc.clusters import place_cluster

        placed = place_cluster(bundle, registers, self.liveness)
        for each in placed:
            each.ticket = -1
        return bool(placed)

    def _assign(self, bundle: Bundle, register: int) -> None:
        self.liveness.assign(bundle, register)
        if register < FIRST_GROUP:
            self.is_unpaid[register] = False
        else:
            for unit in units_of(register):
                self.is_unpaid[unit] = False

    def _avoids_saving(self, bundle: Bundle, hints: list[int]) -> bool:
        """Splits the bundle round its calls, if that is cheaper than saving one more register."""
        if not self.optimises or not bundle.crosses_call or bundle.density >= UNSPILLABLE:
            return False
        if bundle.family.store_cost and self.liveness.function.source.has_attribute("optsize"):
            return False
        cost = _SAVE_COST * self.liveness.frame_frequency
        if bundle.stage >= _LOOPS:
            return False
        region = self._best_region(bundle, hints)
        if bundle.total - (0.0 if region is None else region.gain) >= cost:
            return False
        bundle.remember_extent()
        if region is not None:
            self._take_region(bundle, region)
        self._split_runs(bundle, runs_of(bundle.uses, self.liveness))
        return True

    def _evict_for(self, bundle: Bundle) -> bool:
        if bundle.density < UNSPILLABLE and bundle.evictions >= _MOST_EVICTIONS:
            return False
        best: list[Bundle] = []
        best_register = NO_REGISTER
        limit = bundle.density
        for register in self._order(bundle):
            if not (bundle.crosses_call and self._is_clobbered(register, bundle)):
                victims = self._victims(register, bundle, limit)
                if victims:
                    best = victims
                    best_register = register
                    limit = max([each.density for each in victims])
        if not best:
            return False
        for victim in best:
            self.liveness.unassign(victim)
            self._enqueue(victim)
        bundle.evictions += 1
        self._assign(bundle, best_register)
        return True

    def _victims(self, register: int, bundle: Bundle, density: float) -> list[Bundle]:
        """What is in the bundle's way there; nothing if any of that must stay."""
        occupancy = self.liveness.occupancy
        if register < FIRST_GROUP:
            return occupancy[register].victims(bundle, density, _MOST_VICTIMS)
        found: list[Bundle] = []
        for unit in units_of(register):
            if not occupancy[unit].has_room_for(bundle):
                victims = occupancy[unit].victims(bundle, density, _MOST_VICTIMS)
                if not victims:
                    return []
                found += [each for each in victims if each not in found]
        return found

    def _split(self, bundle: Bundle, hints: list[int]) -> None:
        if bundle.density >= UNSPILLABLE:
            raise InputError(
                "an instruction or inline assembly needs more registers than there are"
            )
        bundle.remember_extent()
        stage = bundle.stage
        if stage < _LOOPS or stage == _REGION_IN_LOOP:
            region = self._best_region(bundle, hints)
            if region is not None:
                self._take_region(bundle, region)
                self._requeue(bundle, stage + 1)
                return
        if stage <= _LOOPS and self.effort > 0:
            self._split_loops(bundle)
        if stage == _HALVES:
            self._split_runs(bundle, halves_of(bundle.uses))
        else:
            self._split_runs(bundle, runs_of(bundle.uses, self.liveness))

    def _best_region(self, bundle: Bundle, hints: list[int]) -> Region | None:
        own = bundle.family.register_class
        if self.effort <= 0 or len(bundle.uses) < 2 or (own.units > 1 and own.bank != Bank.VECTOR):
            return None
        from imugi.codegen.regalloc.regions import RegionFinder

        finder = RegionFinder(bundle, self.liveness)
        ranked: list[tuple[float, int, int]] = []
        for register in dict.fromkeys(hints + self._order(bundle)):
            if self._is_paid_for(register):
                promise = finder.promise(register, self._is_clobbered(register, bundle))
                ranked.append(
                    (-promise * (1.05 if register in hints else 1.0), len(ranked), register)
                )
        ranked.sort()
        tries = max(_CANDIDATES - len(finder.segments) // _SEGMENTS_PER_CANDIDATE, 1)
        self.effort -= len(finder.segments) * (tries + 1) + 4 * len(finder.used)
        best: Region | None = None
        for _, _, register in ranked[:tries]:
            region = finder.find(register, self._is_clobbered(register, bundle))
            if region.bounds and (best is None or region.gain > best.gain * 1.001):
                best = region
        return best

    def _take_region(self, bundle: Bundle, region: Region) -> None:
        piece = bundle.carve_one(region.bounds)
        piece.stage = _RUNS if not bundle.spans else bundle.stage + 1
        piece.weigh(self.liveness.calls)
        self.pieces.append(piece)
        self._assign(piece, region.register)

    def _split_loops(self, bundle: Bundle) -> None:
        from imugi.codegen.regalloc.regions import segments_of

        segments = segments_of(bundle, self.liveness)
        self.effort -= len(segments)
        for bounds in cuts_by_loops(segments, self.liveness)[:_MOST_VICTIMS]:
            self._adopt(bundle.carve_one(bounds), _REGION_IN_LOOP)

    def _split_runs(self, bundle: Bundle, runs: list[list[Use]]) -> None:
        """A piece for each. The rest is spilled."""
        for piece in bundle.carve(cuts_round_runs(runs, bundle.stage >= _HALVES)):
            self._adopt(piece, _HALVES)
