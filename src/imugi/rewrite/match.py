"""The patterns of rules, for passes that do their own rewriting."""

from __future__ import annotations

from typing import Final

from imugi.ir.instruction import Instruction
from imugi.ir.value import Value
from imugi.rewrite.compiled import CompiledRule
from imugi.rewrite.draft import Draft
from imugi.rewrite.facts import Facts
from imugi.rewrite.rule import Rule
from imugi.rewrite.terms import Form

_COMPILED: Final[dict[str, CompiledRule]] = {}


def match(pattern: str, value: Value) -> dict[str, Value] | None:
    """What each name in `pattern` stands for, if `value` matches it."""
    if pattern not in _COMPILED:
        _COMPILED[pattern] = CompiledRule(Rule(pattern, "poison"))
    compiled = _COMPILED[pattern]
    if not isinstance(value, Instruction):
        return None
    draft = Draft(value, Facts(value.function))
    matcher = compiled.pattern
    matches = matcher.match(value, False)
    while matches and not compiled.is_applicable(draft):
        matches = matcher.match_again()
    if not matches:
        return None
    pairs = zip(matcher.terms, matcher.slots)
    return {term.name: bound for term, bound in pairs if term.form <= Form.CONSTANT}
