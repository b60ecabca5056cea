"""Flags whose next value only seems to depend on their last.

    if (space) in_word = 0; else if (!in_word) in_word = 1, words++;

Whatever `in_word` was, it becomes `!space`. A truth table shows that, and the flag is then merely a
value of the trip before.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.bits.known_bits import known_bits
from imugi.ir.opcodes import Op, Pred
from imugi.ir.types import I1
from imugi.passes.vector.loop_vectorize.chains import PhiChain
from imugi.passes.vector.loop_vectorize.recipes import LaneRecipe

_MAX_CONDITIONS: Final = 6
_MAX_LINKS: Final = 24
_LOGIC: Final = (Op.SELECT, Op.AND, Op.OR, Op.XOR, Op.ZEXT, Op.TRUNC)


def without_own_value(chain: PhiChain) -> LaneRecipe | None:
    """The phi's next value, in terms that leave the phi out."""
    if not chain.own.type.is_int or not 1 < len(chain.dependents) <= _MAX_LINKS:
        return None
    table = _TruthTable(chain)
    start = chain.start.value
    if not table.takes(chain.next) or start is None or known_bits(start).umax > 1:
        return None
    for row in range(1 << table.conditions):
        if (table.value(row, 0), table.value(row, 1)) not in ((0, 0), (1, 1)):
            return None
    return table.when_clear()


@final
class _TruthTable:
    """Each row has a bit for each condition that the phi does not affect."""

    def __init__(self, chain: PhiChain) -> None:
        self.chain = chain
        self.conditions = 0
        self._columns: dict[LaneRecipe, tuple[int, int]] = {}  # The bit, and 1 if it is inverted.
        self._links: list[LaneRecipe] = []  # Each after its operands.

    def takes(self, recipe: LaneRecipe) -> bool:
        """Is it logic on the phi, constants and few conditions?"""
        if recipe is self.chain.own or recipe.constant is not None:
            return True
        if recipe in self._columns or recipe in self._links:
            return True
        is_dependent = recipe in self.chain.dependents
        is_test = recipe.kind == Op.ICMP and recipe.predicate in (Pred.EQ, Pred.NE)
        if recipe.kind in _LOGIC or (is_test and is_dependent):
            for each in recipe.operands:
                if not self.takes(each):
                    return False
            self._links.append(recipe)
            return len(self._links) <= _MAX_LINKS
        if is_dependent or recipe.type is not I1:
            return False
        self._columns[recipe] = self.conditions, 0
        self._columns[self.chain.recipes.negation(recipe)] = self.conditions, 1
        self.conditions += 1
        return self.conditions <= _MAX_CONDITIONS

    def value(self, row: int, own: int) -> int:
        known = {each: row >> bit & 1 ^ flip for each, (bit, flip) in self._columns.items()}
        known[self.chain.own] = own
        for link in self._links:
            parts = [known.get(e, (e.constant or 0) % (1 << e.type.width)) for e in link.operands]
            known[link] = _result(link, parts) % (1 << link.type.width)
        return known[self.chain.next]

    def when_clear(self) -> LaneRecipe:
        chain, recipes = self.chain, self.chain.recipes
        made = {chain.own: recipes.number(chain.own.type, 0)}
        for link in self._links:
            parts = [made.get(each, each) for each in link.operands]
            if all([each.constant is not None for each in parts]):
                numbers = [(each.constant or 0) % (1 << each.type.width) for each in parts]
                made[link] = recipes.number(link.type, _result(link, numbers))
            elif link.kind == Op.SELECT:
                made[link] = recipes.select(parts[0], parts[1], parts[2])
            else:
                made[link] = recipes.like(link, link.type, parts)
        return made[chain.next]


def _result(link: LaneRecipe, parts: list[int]) -> int:
    kind, first, last = link.kind, parts[0], parts[-1]
    if kind == Op.SELECT:
        return parts[1] if first else last
    if kind == Op.ICMP:
        return int((first == last) == (link.predicate == Pred.EQ))
    if kind == Op.AND:
        return first & last
    return first ^ last if kind == Op.XOR else first | last
