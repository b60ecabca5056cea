"""A linear-scan register allocator, after Poletto and Sarkar, with Traub's holes in ranges.

    imugi llc -load=examples/linear_scan.py -verify-machineinstrs program.ll

Ranges are taken in the order in which they start. Each gets a register that is free for all of its
life, or one that lighter ranges give up. Whatever loses goes to the stack from there on, and comes
back as short ranges round its remaining uses, which wait their turn like any other.
"""

from heapq import heappop, heappush

from imugi.backend import LiveRange, MachineFunction, register_allocator


@register_allocator("linear-scan")
def linear_scan(function: MachineFunction, ranges: list[LiveRange]) -> None:
    waiting = sorted(ranges)  # A sorted list is a heap.
    active: list[LiveRange] = []
    while waiting:
        current = heappop(waiting)
        # An instruction reads at an even position and writes at the next. A spill takes effect
        # before it reads, so a range that it reads for the last time must stay active.
        now = current.start & ~1
        active = [each for each in active if each.end > now]
        rivals = [each for each in active if each.overlaps(current)]

        register, losers = cheapest(current, rivals)
        if register is None:
            pieces = current.spill()
        else:
            pieces = [piece for loser in losers for piece in loser.spill(now)]
            current.register = register
            active.append(current)
        for piece in pieces:
            heappush(waiting, piece)


def cheapest(current: LiveRange, rivals: list[LiveRange]) -> tuple[int | None, list[LiveRange]]:
    """The best register to take, and the ranges that must leave it; or None if all outweigh it."""
    best: tuple[int | None, list[LiveRange]] = (None, [])
    limit = current.weight
    for register in current.candidates:
        holders = [each for each in rivals if each.is_in(register)]
        if not holders:
            return register, []
        weight = max(each.weight for each in holders)
        if weight < limit:
            best, limit = (register, holders), weight
    return best
