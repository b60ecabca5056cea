"""Picks the candidates that save most cycles for their area, by the compiler's own model.

What a set saves is not the sum of what its members do. They overlap, and some pay only together.
So each set is priced by covering the hot functions with it, as the compiler will. A local search
then adds and removes members, once from no instruction at all and once from the fastest cover.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import log

from imugi.discover.candidates import Candidate
from imugi.discover.sizing import UnitSizer, slots_of
from imugi.matcher.cover import Cover, Offer

# A cell must earn its place: a hundred of them must make the program 0.4% faster.
_PRICE_OF_A_CELL = 4e-5
_CELLS_A_SLOT = 40  # For its decoder, its input to the result, and the opcode that it takes.
_MOST_SWEEPS = 6
_LEAST_LEFT = 0.05

Extension = list[Candidate]


@dataclass
class Budget:
    cells: int
    instructions: int
    depth: int


def merit(speed_up: float, chosen: Extension) -> float:
    return log(speed_up) - _PRICE_OF_A_CELL * sum(e.cells + _CELLS_A_SLOT for e in chosen)


class Chooser:
    """Each candidate must have its offers, with the price of its latency."""

    def __init__(self, candidates: list[Candidate], sizer: UnitSizer) -> None:
        self._sizer = sizer
        self._ranks = {each: at for at, each in enumerate(candidates)}
        self._owners = {offer: each for each in candidates for offer in each.offers}
        self._offers: dict[Cover, dict[Candidate, list[Offer]]] = {}
        for each in candidates:
            for site, offer in zip(each.sites, each.offers):
                self._offers.setdefault(site.cover, {}).setdefault(each, []).append(offer)
        # The model may think the hot code slower than the whole program really is.
        self._scale = max(sum(each.total for each in self._offers), 1.0)
        self._known: dict[object, tuple[list[Offer], float]] = {}

    def covered(self, chosen: Extension) -> tuple[list[Offer], float]:
        """The offers that the compiler would take, and the share of the cycles that they save."""
        taken: list[Offer] = []
        saved = 0.0
        for cover, offers in self._offers.items():
            own = sorted([each for each in chosen if each in offers], key=self._ranks.__getitem__)
            key = cover, *own
            if key not in self._known:
                self._known[key] = cover.best([offer for each in own for offer in offers[each]])
            taken += self._known[key][0]
            saved += self._known[key][1]
        return taken, saved / self._scale

    def speed_up(self, chosen: Extension) -> float:
        return 1 / max(1 - self.covered(chosen)[1], _LEAST_LEFT)

    def _merit(self, chosen: Extension) -> float:
        return merit(self.speed_up(chosen), chosen)

    def _used(self, chosen: Extension) -> Extension:
        used = {self._owners[each] for each in self.covered(chosen)[0]}
        return [each for each in chosen if each in used]

    def _by_loss(self, chosen: Extension, among: Extension, by_area: bool) -> Extension:
        """Those that would be missed least come first."""
        whole = self.covered(chosen)[1]

        def loss(each: Candidate) -> float:
            lost = whole - self.covered(_without(chosen, each))[1]
            return lost / (each.cells + _CELLS_A_SLOT if by_area else 1)

        return sorted(among, key=loss)

    def _shrunk(self, chosen: Extension, budget: Budget, kept: Candidate | None) -> Extension:
        while True:
            excess = len(slots_of(chosen)) - budget.instructions
            is_many = excess > 0
            may_be_large = sum(e.cells + 2 * _CELLS_A_SLOT for e in chosen) > budget.cells
            if not chosen or not (
                is_many or (may_be_large and self._sizer.size(chosen).cells > budget.cells)
            ):
                return chosen
            among = _without(chosen, kept) or chosen
            dropped = self._by_loss(chosen, among, not is_many)[: max(excess // 4, 1)]
            chosen = [each for each in chosen if each not in dropped]

    def _toggled(self, chosen: Extension, each: Candidate) -> Extension:
        return self._used(_without(chosen, each) if each in chosen else [*chosen, each])

    def _improved(self, chosen: Extension, allowed: Extension, budget: Budget) -> Extension:
        for _ in range(_MOST_SWEEPS):
            start = best = self._merit(chosen)
            merits = {each: self._merit(self._toggled(chosen, each)) for each in allowed}
            for each in sorted(allowed, key=lambda each: -merits[each]):
                if merits[each] > start and self._merit(self._toggled(chosen, each)) > best:
                    tried = self._shrunk(self._toggled(chosen, each), budget, each)
                    if self._merit(tried) > best:
                        chosen, best = tried, self._merit(tried)
            if best == start:
                break
        return chosen

    def best(self, allowed: Extension, budget: Budget) -> Extension:
        """Those that save most for their area come first."""
        allowed = [each for each in allowed if each.cells <= budget.cells]
        starts = [[], self._shrunk(self._used(allowed), budget, None)]
        left = max([self._improved(each, allowed, budget) for each in starts], key=self._merit)
        ordered: Extension = []
        while left:
            ordered.insert(0, self._by_loss(left, left, True)[0])
            left = _without(left, ordered[0])
        return ordered


def _without(chosen: Extension, dropped: Candidate | None) -> Extension:
    return [each for each in chosen if each is not dropped]
