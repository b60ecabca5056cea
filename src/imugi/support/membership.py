"""Sets of small integers as tables, which both builds index faster than they test a range."""

from collections.abc import Sequence


def membership(universe: list[str], names: str, others: Sequence[list[bool]]) -> list[bool]:
    """A set as a table over `universe`: the words of `names`, with the members of `others`."""
    table = [False] * len(universe)
    for other in others:
        for index in range(len(table)):
            if other[index]:
                table[index] = True
    for name in names.split():
        table[universe.index(name)] = True
    return table
