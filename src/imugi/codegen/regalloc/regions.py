"""Finds the part of a bundle that is worth keeping in a register that is free only in places.

The bundle is cut into a segment for each block. A segment gains the weight of its uses if it has
the register, and each edge between one that has it and one that has not costs a store or a reload.
Segments are joined along edges, the most frequent first, and each cluster so formed is taken whole
if that beats the best of its parts. That finds hot loops and call-free paths in near-linear time.
"""

from __future__ import annotations

from typing import final

from imugi.codegen.regalloc.bundles import Bundle
from imugi.codegen.regalloc.liveness import Liveness
from imugi.isa.registers import first_unit, unit_count
from imugi.mir.code import MachineBlock


@final
class Segment:
    def __init__(self, block: MachineBlock, start: int, end: int) -> None:
        self.block = block
        self.start = start
        self.end = end
        self.first_use = 0  # Indices into the bundle's uses.
        self.end_use = 0
        self.weight = 0.0
        self.after_calls = 0  # The position after its last call, and the one in its first.
        self.first_call = 0


def segments_of(bundle: Bundle, liveness: Liveness) -> list[Segment]:
    starts = liveness.starts
    blocks = liveness.function.blocks
    segments: list[Segment] = []
    for span in bundle.spans:
        index = liveness.block_index(span.start)
        while starts[index] < span.end:
            start = max(span.start, starts[index])
            end = min(span.end, starts[index + 1])
            if segments and segments[-1].end == start and start != starts[index]:
                segments[-1].end = end
            else:
                segments.append(Segment(blocks[index], start, end))
            index += 1
    uses = bundle.uses
    cursor = 0
    for segment in segments:
        segment.first_use = cursor
        while cursor < len(uses) and uses[cursor].position < segment.end:
            segment.weight += uses[cursor].weight
            cursor += 1
        segment.end_use = cursor
    return segments


@final
class Region:
    def __init__(self, register: int, gain: float, bounds: list[int]) -> None:
        self.register = register
        self.gain = gain
        self.bounds = bounds


@final
class RegionFinder:
    """Each segment has two nodes: its head, before anything is in the way, and its tail, after."""

    def __init__(self, bundle: Bundle, liveness: Liveness) -> None:
        self.bundle = bundle
        self.liveness = liveness
        self.segments = segments_of(bundle, liveness)
        self.used = [each for each in self.segments if each.end_use > each.first_use]
        leaving: dict[MachineBlock, int] = {}
        calls = liveness.calls
        for index, segment in enumerate(self.segments):
            segment.first_call = calls.next(segment.start) + 1
            if segment.first_call < segment.end:
                segment.after_calls = calls.last(segment.end - 2) + 2
            if segment.end == liveness.starts[liveness.order[segment.block.id] + 1]:
                leaving[segment.block] = index
        self.edges: list[tuple[float, int, int]] = []
        for index, segment in enumerate(self.segments):
            block = segment.block
            if segment.start == liveness.starts[liveness.order[block.id]]:
                for source in block.preds:
                    if source in leaving:
                        flow = min(liveness.frequency(source), liveness.frequency(block))
                        self.edges.append((-flow, leaving[source], index))
        self.edges.sort()

    def promise(self, register: int, is_clobbered: bool) -> float:
        """A quick estimate, to choose among registers."""
        total = 0.0
        for segment in self.used:
            free = self._first_taken(segment, register, is_clobbered) - segment.start
            length = segment.end - segment.start
            if free < length:
                free += segment.end - self._last_taken(segment, register, is_clobbered)
            total += segment.weight * free / length
        return total

    def _first_taken(self, segment: Segment, register: int, is_clobbered: bool) -> int:
        first = segment.end
        for unit in range(first_unit(register), first_unit(register) + unit_count(register)):
            first = min(
                first, self.liveness.occupancy[unit].first_taken(segment.start, segment.end)
            )
        return min(first, segment.first_call) if is_clobbered else first

    def _last_taken(self, segment: Segment, register: int, is_clobbered: bool) -> int:
        last = segment.start
        for unit in range(first_unit(register), first_unit(register) + unit_count(register)):
            last = max(last, self.liveness.occupancy[unit].last_taken(segment.start, segment.end))
        return max(last, segment.after_calls) if is_clobbered else last

    def find(self, register: int, is_clobbered: bool) -> Region:
        family = self.bundle.family
        uses = self.bundle.uses
        heads: list[int] = []  # Each segment's nodes, or -1.
        tails: list[int] = []
        gains: list[float] = []
        bounds: list[int] = []
        for segment in self.segments:
            first = self._first_taken(segment, register, is_clobbered)
            head = tail = -1
            if first == segment.end:
                head = tail = len(gains)
                gains.append(segment.weight)
                bounds.append(segment.start & ~1)
                bounds.append((segment.end + 1) & ~1)
            elif segment.end_use > segment.first_use:
                frequency = self.liveness.frequency(segment.block)
                low = segment.first_use
                gain = -family.store_cost * frequency / 2
                while low < segment.end_use and (uses[low].position | 1) < first:
                    gain += uses[low].weight
                    low += 1
                if low > segment.first_use:
                    head = len(gains)
                    gains.append(gain)
                    bounds += [segment.start & ~1, (uses[low - 1].position | 1) + 1]
                last = self._last_taken(segment, register, is_clobbered)
                high = segment.end_use
                gain = -family.reload_cost * frequency
                while high > low and (uses[high - 1].position & ~1) >= last:
                    high -= 1
                    gain += uses[high].weight
                if high < segment.end_use:
                    tail = len(gains)
                    gains.append(gain)
                    bounds += [uses[high].position & ~1, (segment.end + 1) & ~1]
            heads.append(head)
            tails.append(tail)
        gain, chosen = self._cluster(heads, tails, gains)
        kept = [bounds[2 * node + side] for node in chosen for side in range(2)]
        return Region(register, gain, kept)

    def _cluster(
        self, heads: list[int], tails: list[int], whole: list[float]
    ) -> tuple[float, list[int]]:
        """Clusters are numbered after the nodes, so each is below the one that it joins."""
        family = self.bundle.family
        store = family.store_cost / 2
        count = len(whole)
        for negated, source, target in self.edges:
            if tails[source] >= 0:
                whole[tails[source]] += negated * store
            if heads[target] >= 0:
                whole[heads[target]] += negated * family.reload_cost
        best = [max(each, 0.0) for each in whole]
        is_taken = [each > 0 for each in whole]
        parents = [-1] * count
        tops = list(range(count))
        for negated, source, target in self.edges:
            if tails[source] < 0 or heads[target] < 0:
                continue
            one = _top(tops, tails[source])
            other = _top(tops, heads[target])
            if one != other:
                parents[one] = parents[other] = tops[one] = tops[other] = len(whole)
                tops.append(len(whole))
                whole.append(whole[one] + whole[other])
                best.append(best[one] + best[other])
                is_taken.append(False)
                parents.append(-1)
                one = len(whole) - 1
            whole[one] -= negated * (store + family.reload_cost)
            if whole[one] > best[one]:
                best[one] = whole[one]
                is_taken[one] = True
        total = 0.0
        for cluster in range(len(whole) - 1, -1, -1):
            if parents[cluster] < 0:
                total += best[cluster]
            elif is_taken[parents[cluster]]:
                is_taken[cluster] = True
        return total, [node for node in range(count) if is_taken[node]]


def _top(tops: list[int], node: int) -> int:
    while tops[node] != node:
        tops[node] = tops[tops[node]]
        node = tops[node]
    return node
