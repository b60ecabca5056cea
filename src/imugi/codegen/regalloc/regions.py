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
from imugi.codegen.regalloc.occupancy import Occupancy
from imugi.isa.registers import units_of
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
        self.head: _Cluster | None = None  # Its nodes, for the register that is being tried.
        self.tail: _Cluster | None = None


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
class _Link:
    def __init__(self, source: Segment, target: Segment, flow: float) -> None:
        self.source = source
        self.target = target
        self.flow = flow


@final
class _Cluster:
    """A node, which lasts from `start` to `end`; or two clusters that an edge has joined."""

    def __init__(self, gain: float, start: int = 0, end: int = 0) -> None:
        self.whole = gain  # If all of it has the register.
        self.best = 0.0  # If its best parts have.
        self.is_taken = False
        self.start = start
        self.end = end
        self.parent: _Cluster | None = None
        self.ancestor: _Cluster | None = None  # A short cut towards the top.

    def top(self) -> _Cluster:
        cluster = self
        while (above := cluster.ancestor) is not None:
            cluster.ancestor = above.ancestor or above
            cluster = cluster.ancestor
        return cluster


@final
class RegionFinder:
    """Each segment has two nodes: its head, before anything is in the way, and its tail, after."""

    def __init__(self, bundle: Bundle, liveness: Liveness) -> None:
        self.bundle = bundle
        self.liveness = liveness
        self.segments = segments_of(bundle, liveness)
        self.used = [each for each in self.segments if each.end_use > each.first_use]
        calls = liveness.calls
        leaving: dict[MachineBlock, Segment] = {}
        for segment in self.segments:
            segment.first_call = calls.next(segment.start) + 1
            if segment.first_call < segment.end:
                segment.after_calls = calls.last(segment.end - 2) + 2
            if segment.end == liveness.starts[liveness.order[segment.block.id] + 1]:
                leaving[segment.block] = segment
        edges: list[_Link] = []
        for segment in self.segments:
            block = segment.block
            if segment.start == liveness.starts[liveness.order[block.id]]:
                for source in block.preds:
                    found = leaving.get(source)
                    if found is not None:
                        flow = min(liveness.frequency(source), liveness.frequency(block))
                        edges.append(_Link(found, segment, flow))
        edges.sort(key=_start)
        self.edges = sorted(edges, key=_flow, reverse=True)

    def promise(self, register: int, is_clobbered: bool) -> float:
        """A quick estimate, to choose among registers."""
        units = self._units(register)
        total = 0.0
        for segment in self.used:
            free = _first_taken(segment, units, is_clobbered) - segment.start
            length = segment.end - segment.start
            if free < length:
                free += segment.end - _last_taken(segment, units, is_clobbered)
            total += segment.weight * free / length
        return total

    def _units(self, register: int) -> list[Occupancy]:
        return [self.liveness.occupancy[unit] for unit in units_of(register)]

    def find(self, register: int, is_clobbered: bool) -> Region:
        units = self._units(register)
        nodes: list[_Cluster] = []
        for segment in self.segments:
            self._make_nodes(segment, units, is_clobbered)
            if segment.head is not None:
                nodes.append(segment.head)
            if segment.tail is not None and segment.tail is not segment.head:
                nodes.append(segment.tail)
        gain = 0.0
        for cluster in reversed(nodes + self._join(nodes)):  # Each comes before its parts.
            if cluster.parent is None:
                gain += cluster.best
            elif cluster.parent.is_taken:
                cluster.is_taken = True
        bounds: list[int] = []
        for node in nodes:
            if node.is_taken:
                bounds.append(node.start)
                bounds.append(node.end)
        return Region(register, gain, bounds)

    def _make_nodes(self, segment: Segment, units: list[Occupancy], is_clobbered: bool) -> None:
        family = self.bundle.family
        uses = self.bundle.uses
        start, end = segment.start & ~1, (segment.end + 1) & ~1
        first = _first_taken(segment, units, is_clobbered)
        segment.head = segment.tail = None
        if first == segment.end:
            segment.head = segment.tail = _Cluster(segment.weight, start, end)
        elif segment.end_use > segment.first_use:
            frequency = self.liveness.frequency(segment.block)
            low = segment.first_use
            gain = -family.store_cost * frequency / 2
            while low < segment.end_use and (uses[low].position | 1) < first:
                gain += uses[low].weight
                low += 1
            if low > segment.first_use:
                segment.head = _Cluster(gain, start, (uses[low - 1].position | 1) + 1)
            last = _last_taken(segment, units, is_clobbered)
            high = segment.end_use
            gain = -family.reload_cost * frequency
            while high > low and (uses[high - 1].position & ~1) >= last:
                high -= 1
                gain += uses[high].weight
            if high < segment.end_use:
                segment.tail = _Cluster(gain, uses[high].position & ~1, end)

    def _join(self, nodes: list[_Cluster]) -> list[_Cluster]:
        """Returns the clusters that the edges make, in the order of their making."""
        store = self.bundle.family.store_cost / 2
        reload = self.bundle.family.reload_cost
        for edge in self.edges:
            if edge.source.tail is not None:
                edge.source.tail.whole -= edge.flow * store
            if edge.target.head is not None:
                edge.target.head.whole -= edge.flow * reload
        for node in nodes:
            node.best = max(node.whole, 0.0)
            node.is_taken = node.whole > 0
        made: list[_Cluster] = []
        for edge in self.edges:
            if edge.source.tail is None or edge.target.head is None:
                continue
            one = edge.source.tail.top()
            other = edge.target.head.top()
            if one is not other:
                joined = _Cluster(one.whole + other.whole)
                joined.best = one.best + other.best
                one.parent = one.ancestor = other.parent = other.ancestor = joined
                made.append(joined)
                one = joined
            one.whole += edge.flow * (store + reload)
            if one.whole > one.best:
                one.best = one.whole
                one.is_taken = True
        return made


def _start(edge: _Link) -> int:
    return edge.source.start


def _flow(edge: _Link) -> float:
    return edge.flow


def _first_taken(segment: Segment, units: list[Occupancy], is_clobbered: bool) -> int:
    first = segment.end
    for unit in units:
        first = min(first, unit.first_taken(segment.start, segment.end))
    return min(first, segment.first_call) if is_clobbered else first


def _last_taken(segment: Segment, units: list[Occupancy], is_clobbered: bool) -> int:
    last = segment.start
    for unit in units:
        last = max(last, unit.last_taken(segment.start, segment.end))
    return max(last, segment.after_calls) if is_clobbered else last
