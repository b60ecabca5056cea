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
