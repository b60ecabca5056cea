"""A rewrite rule is three strings. Nothing reads them until an instruction might match."""

from __future__ import annotations

from typing import Final, final

from imugi.support.context import PerContext


@final
class Rule:
    def __init__(self, pattern: str, result: str, when: str = "", name: str = "") -> None:
        self.pattern = pattern
        self.result = result
        self.when = when
        self.name = name  # If it has none, `imugi prove` makes one from its shape.

    def __repr__(self) -> str:
        return f"{self.pattern} -> {self.result}" + (f" when {self.when}" if self.when else "")


BUILT_IN_RULES: Final[list[Rule]] = []
USER_RULES: Final[PerContext[list[Rule]]] = PerContext(list)


def built_in(pattern: str, result: str, when: str = "") -> None:
    BUILT_IN_RULES.append(Rule(pattern, result, when))
