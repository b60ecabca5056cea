"""Rules as plug-ins use them: to add one, or to match a pattern and do their own rewriting."""

from __future__ import annotations

from typing import Final

from imugi.ir.instruction import Instruction
from imugi.ir.value import Value
from imugi.rewrite.compiled import CompiledRule
from imugi.rewrite.draft import Draft
from imugi.rewrite.facts import Facts
from imugi.rewrite.rule import USER_RULES, Rule
from imugi.rewrite.terms import TermKind
from imugi.support.context import PerContext
from imugi.support.errors import InputError

_COMPILED: Final[PerContext[dict[str, CompiledRule]]] = PerContext(dict, is_cache=True)


def match(pattern: str, value: Value) -> dict[str, Value] | None:
    """What each name in `pattern` stands for, if `value` matches it."""
    if pattern not in _COMPILED.current:
        _COMPILED.current[pattern] = _compile(pattern)
    compiled = _COMPILED.current[pattern]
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
    return {term.name: bound for term, bound in pairs if term.form <= TermKind.CONSTANT}


def _compile(pattern: str) -> CompiledRule:
    stand_in = Rule(pattern, "poison")  # The user wrote no rule, so no message may speak of one.
    try:
        return CompiledRule(stand_in)
    except InputError as error:
        message = error.message.replace(f"rule `{stand_in!r}`", f"pattern `{pattern}`")
        raise InputError(message, detail=error.detail) from None


def rule(pattern: str, result: str, when: str = "", name: str = "") -> None:
    """Has instcombine rewrite what matches `pattern` to `result`, before it tries its own rules.

    Raises InputError at once if the rule is malformed. `imugi prove` says whether it is right.
    """
    made = Rule(pattern, result, when, name)
    CompiledRule(made)
    USER_RULES.current.append(made)
