"""Binary decision diagrams: a canonical form for functions of bits.

A diagram is a number: 0 is false, 1 is true, and any other tests a variable and goes on to one of
two diagrams, whose variables are lower. No two have the same parts, so equal functions have equal
numbers. Some functions, such as a product, have no small diagram, so the work is limited by a count
of steps, which is the same on every machine.
"""

from __future__ import annotations

from typing import final


class OutOfSteps(Exception):
    pass


@final
class DecisionDiagrams:
    def __init__(self, steps: int) -> None:
        self.steps = steps  # That are left.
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
        """If `test` then `yes`, else `no`. Every other operation is a case of it."""
        if test < 2 or yes == no:
            return yes if test else no
        if yes == 1 and no == 0:
            return test
        key = _key(test, yes, no)
        found = self._results.get(key, -1)
        if found >= 0:
            return found
        self.steps -= 1
        if self.steps < 0:
            raise OutOfSteps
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

    def example(self, diagram: int) -> list[int]:
        """Variables that make it true when they are set and all others are clear."""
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
