"""Sets of small integers as tables, which both builds index faster than they test a range."""

from collections.abc import Sequence


def membership(universe: list[str], names: str, others: Sequence[list[bool]]) -> list[bool]:
    """A set as a table over `universe`: the words of `names`, with the members of `others`."""
    table = [any(column) for column in zip([False] * len(universe), *others)]
    for name in names.split():
        table[universe.index(name)] = True
    return table
