"""Places a group of vector registers together with its parts, so that no part needs a copy.

A segment load fills a tuple, which is split at once. Its parts live on, so a place that suits the
tuple alone may not suit them. The cluster is every bundle that JOINs and SPLITs connect, each at
its distance from the first. Each free place is tried, and the one that saves most copies is taken.
"""

from __future__ import annotations

from typing import Final

from imugi.codegen.regalloc.bundles import Bundle
from imugi.codegen.regalloc.liveness import Liveness
from imugi.isa.registers import NO_REGISTER, first_unit, group_at

_LARGEST: Final = 24


def cluster_of(root: Bundle, liveness: Liveness) -> list[tuple[Bundle, int, float]]:
    """Each member, its first unit less the root's, and the cost of its copy."""
    found = [(root, 0, 0.0)]
    seen = {root}
    for bundle, distance, _ in found:
        for other, shift, cost in liveness.parts.get(bundle, []):
            is_whole = not (other.family.extent or other.crosses_call)
            if is_whole and other not in seen and len(found) < _LARGEST:
                seen.add(other)
                found.append((other, distance + shift, cost))
    return found


def place_cluster(root: Bundle, registers: list[int], liveness: Liveness) -> list[Bundle]:
    """Those that it has placed, given the root's registers in the order of preference."""
    members = cluster_of(root, liveness)
    best = NO_REGISTER
    least = 0.0
    for register in registers:
        if liveness.has_room_for(register, root):
            placed, cost = _try(members, register, liveness)
            for each in placed:
                liveness.unassign(each)
                each.family.hint = NO_REGISTER
            if best == NO_REGISTER or cost < least:
                best, least = register, cost
            if not cost:
                break
    return [] if best == NO_REGISTER else _try(members, best, liveness)[0]


def _try(
    members: list[tuple[Bundle, int, float]], register: int, liveness: Liveness
) -> tuple[list[Bundle], float]:
    """Places those that fit. Also returns the cost of the copies for the rest."""
    placed: list[Bundle] = []
    total = 0.0
    for bundle, distance, cost in members:
        own = bundle.family.register_class
        place = group_at(first_unit(register) + distance, own.units)
        is_waiting = bundle.location == NO_REGISTER and place != NO_REGISTER and own.has[place]
        if is_waiting and liveness.has_room_for(place, bundle):
            liveness.assign(bundle, place)
            placed.append(bundle)
        elif place == NO_REGISTER or bundle.location != place:
            total += cost
    return placed, total
