"""The allocator's records of what is where, against plain lists of positions."""

import random

from imugi.codegen.regalloc.bundles import Bundle, Calls, Family, Span
from imugi.codegen.regalloc.occupancy import Occupancy
from imugi.isa.registers import RegisterClass

LENGTH = 12_000


def bundle_over(start, end):
    return Bundle(Family(RegisterClass("gpr", 0, [5], 64, None)), [Span(start, end, 64)], [])


def check_stretch(occupancy, owners, start, end):
    taken = [at for at in range(start, end) if owners[at] is not None]
    assert occupancy.first_taken(start, end) == (taken[0] if taken else end)
    assert occupancy.last_taken(start, end) == (taken[-1] + 1 if taken else start)
    assert occupancy.has_room_for(bundle_over(start, end)) == (not taken)
    expected = list(dict.fromkeys(owners[at] for at in taken))
    assert occupancy.victims(bundle_over(start, end), 1.0, 99) == expected
    return taken


def test_it_answers_alike_while_pages_fill_and_empty():
    chance = random.Random(1)
    occupancy = Occupancy()
    owners = [None] * LENGTH
    placed = []
    for _ in range(6000):
        start = chance.randrange(LENGTH - 6)
        end = start + chance.randrange(1, 6)
        if not check_stretch(occupancy, owners, start, end):
            owners[start:end] = [bundle_over(start, end)] * (end - start)
            occupancy.add(start, end, owners[start])
            placed.append((start, end))
    assert len(placed) > 2000
    placed.sort(key=lambda stretch: abs(stretch[0] - LENGTH // 2))
    for start, end in placed:
        occupancy.remove(start)
        owners[start:end] = [None] * (end - start)
        check_stretch(occupancy, owners, max(start - 9, 0), min(end + 9, LENGTH))
    assert occupancy.has_room_for(bundle_over(0, LENGTH))


def test_the_nearest_calls_are_found_from_any_position():
    positions = [2, 4, 10, 36]
    calls = Calls()
    for position in positions:
        calls.add(position)
    for at in range(2, 37):
        assert calls.next(at) == min(each for each in positions if each >= at)
        assert calls.last(at) == max(each for each in positions if each <= at)
    assert calls.next(37) > LENGTH
