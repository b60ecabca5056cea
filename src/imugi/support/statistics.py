"""Counters that `-stats` prints."""

from typing import Final


class Statistic:
    """A counter, listed under the name of the pass that owns it."""

    def __init__(self, owner: str, description: str) -> None:
        self.owner = owner
        self.description = description
        self.value = 0
        STATISTICS.append(self)

    def add(self, amount: int = 1) -> None:
        self.value += amount


STATISTICS: Final[list[Statistic]] = []


def counts() -> list[tuple[str, str, int]]:
    """The owner, description and total of each counter that is not zero, sorted."""
    totals: dict[tuple[str, str], int] = {}
    for each in STATISTICS:
        key = (each.owner, each.description)
        totals[key] = totals.get(key, 0) + each.value
    return sorted([(key[0], key[1], total) for key, total in totals.items() if total])


def add_counts(more: list[tuple[str, str, int]]) -> None:
    """Takes in the counts of another process."""
    known = {(each.owner, each.description): each for each in STATISTICS}
    for owner, description, value in more:
        (known.get((owner, description)) or Statistic(owner, description)).add(value)
