"""Two canonical forms for functions of bits: decision diagrams, and sums of products modulo 2.

In both, a function is a number, 0 is false, 1 is true, and equal functions have equal numbers.
Diagrams are small for sums, comparisons and counts, and polynomials for shifts, `xor` and
carry-less products. Some functions are large in both, so the work is limited by a count of steps,
which is the same on every machine.
"""

from __future__ import annotations

from typing import final


class OutOfSteps(Exception):
    pass


class BitFunctions:
    def __init__(self, steps: int) -> None:
        self.steps = steps  # That are left.

    def variable(self, level: int) -> int:
        raise NotImplementedError

    def choose(self, test: int, yes: int, no: int) -> int:
        """If `test` then `yes`, else `no`. Every other operation is a case of it."""
        raise NotImplementedError

    def differ(self, first: int, second: int) -> int:
        raise NotImplementedError

    def example(self, function: int) -> list[int]:
        """Variables that make it true when they are set and all others are clear."""
        raise NotImplementedError

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise OutOfSteps


@final
class BitPolynomials(BitFunctions):
    """A function is the `xor` of a set of products, and a product has a bit for each variable."""

    def __init__(self, steps: int) -> None:
        super().__init__(steps)
        self._levels: list[int] = []
        self._products: list[frozenset[int]] = [frozenset(), frozenset([0])]
        self._numbers = {each: at for at, each in enumerate(self._products)}

    def _number(self, products: frozenset[int]) -> int:
        found = self._numbers.setdefault(products, len(self._products))
        if found == len(self._products):
            self._products.append(products)
        return found

    def variable(self, level: int) -> int:
        self._levels.append(level)
        return self._number(frozenset([1 << len(self._levels)]))

    def choose(self, test: int, yes: int, no: int) -> int:
        if test < 2 or yes == no:
            return yes if test else no
        changes = self._products[yes] ^ self._products[no]
        total = set(self._products[no])
        self.spend(len(changes) * len(self._products[test]) + len(total) // 8)
        for first in self._products[test]:
            for second in changes:
                if first | second in total:
                    total.remove(first | second)
                else:
                    total.add(first | second)
        return self._number(frozenset(total))

    def differ(self, first: int, second: int) -> int:
        products = self._products[first] ^ self._products[second]
        self.spend(len(products) // 8)
        return self._number(products)

    def example(self, function: int) -> list[int]:
        least = min(self._products[function])  # No other product has only variables of this one.
        return [level for at, level in enumerate(self._levels) if least >> at + 1 & 1]


@final
class DecisionDiagrams(BitFunctions):
    """A diagram tests a variable, and goes on to one of two others, whose variables are lower."""

    def __init__(self, steps: int) -> None:
        super().__init__(steps)
        self._variables = [-1, -1]
        self._lows = [0, 1]
        self._highs = [0, 1]
        self._nodes: dict[int, int] = {}
        self._results: dict[int, int] = {}

    def variable(self, level: int) -> int:
        return self._node(level, 0, 1)

    def _node(self, level: int, low: int, high: int) -> int:
        if low == high:
            return low
        key = _key(level, low, high)
        found = self._nodes.get(key, -1)
        if found < 0:
            found = self._nodes[key] = len(self._lows)
            self._variables.append(level)
            self._lows.append(low)
            self._highs.append(high)
        return found

    def choose(self, test: int, yes: int, no: int) -> int:
        if test < 2 or yes == no:
            return yes if test else no
        if yes == 1 and no == 0:
            return test
        key = _key(test, yes, no)
        found = self._results.get(key, -1)
        if found >= 0:
            return found
        self.spend(1)
        variables, lows, highs = self._variables, self._lows, self._highs
        top = max(variables[test], max(variables[yes], variables[no]))
        a, b, c = variables[test] == top, variables[yes] == top, variables[no] == top
        low = self.choose(lows[test] if a else test, lows[yes] if b else yes, lows[no] if c else no)
        high = self.choose(
            highs[test] if a else test, highs[yes] if b else yes, highs[no] if c else no
        )
        found = self._results[key] = self._node(top, low, high)
        return found

    def differ(self, first: int, second: int) -> int:
        return 0 if first == second else self.choose(first, self.choose(second, 0, 1), second)

    def example(self, function: int) -> list[int]:
        diagram = function
        found: list[int] = []
        while diagram > 1:
            if self._lows[diagram]:
                diagram = self._lows[diagram]
            else:
                found.append(self._variables[diagram])
                diagram = self._highs[diagram]
        return found


def _key(first: int, second: int, third: int) -> int:
    """Each is below 2 ** 20. A dictionary reads the low bits first, so they vary with all three."""
    return (first << 20 | second) << 20 | (third + 40503 * first + 977 * second) & 0xFFFFF
