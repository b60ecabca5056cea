"""Counters that `-stats` prints."""

from typing import Final

from imugi.support.context import PerContext

COUNTS: Final[PerContext[dict[tuple[str, str], int]]] = PerContext(dict)  # By owner, description.


class Statistic:
    """A counter, listed under the name of the pass that owns it."""

    def __init__(self, owner: str, description: str) -> None:
        self._key = (owner, description)

    @property
    def value(self) -> int:
        return COUNTS.current.get(self._key, 0)

    def add(self, amount: int = 1) -> None:
        totals = COUNTS.current
        totals[self._key] = totals.get(self._key, 0) + amount


def counts() -> list[tuple[str, str, int]]:
    """The owner, description and total of each counter that is not zero, sorted."""
    return sorted([(key[0], key[1], total) for key, total in COUNTS.current.items() if total])


def add_counts(more: list[tuple[str, str, int]]) -> None:
    """Takes in the counts of another process."""
    for owner, description, value in more:
        Statistic(owner, description).add(value)
