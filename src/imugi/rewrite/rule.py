"""A rewrite rule is three strings. Nothing reads them until an instruction might match."""

from __future__ import annotations

from typing import Final, final


@final
class Rule:
    def __init__(self, pattern: str, result: str, when: str = "") -> None:
        self.pattern = pattern
        self.result = result
        self.when = when

    def __repr__(self) -> str:
        return f"{self.pattern} -> {self.result}" + (f" when {self.when}" if self.when else "")


BUILT_IN_RULES: Final[list[Rule]] = []
USER_RULES: Final[list[Rule]] = []


def built_in(pattern: str, result: str, when: str = "") -> None:
    BUILT_IN_RULES.append(Rule(pattern, result, when))


def rule(pattern: str, result: str, when: str = "") -> None:
    """Has instcombine rewrite what matches `pattern` to `result`, before it tries its own rules.

    Raises InputError at once if the rule is malformed. `imugi prove` says whether it is right.
    """
    from imugi.rewrite.compiled import CompiledRule

    made = Rule(pattern, result, when)
    CompiledRule(made)
    USER_RULES.append(made)
