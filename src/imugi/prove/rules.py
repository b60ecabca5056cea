"""A rule is right if its result refines its pattern, for all values that meet its condition.

Refinement: wherever the pattern has no undefined behaviour, the result has none, and wherever the
pattern is not poison either, the result is the same word. A variable is any word, or poison. What
an analysis says is any answer that would be sound.
"""

from __future__ import annotations

from functools import partial
from itertools import product
from typing import Any

import z3

from imugi.prove.algebra import TERMS
from imugi.prove.names import numbered, rule_name
from imugi.prove.obligation import Claim, Obligation
from imugi.rewrite.compiled import wide_width
from imugi.rewrite.rule import Rule
from imugi.rewrite.semantics import Outcome, apply
from imugi.rewrite.terms import WIDE, Term, TermKind, TypedRule, matched_terms


def rule_obligations(rules: list[Rule]) -> list[Obligation]:
    return numbered(
        [Obligation(rule_name(each), None, partial(_claims, each), repr(each)) for each in rules]
    )


def _claims(rule: Rule, width: int) -> list[Claim]:
    typed = TypedRule(rule)
    return [_RuleEncoder(typed, widths).claim() for widths in width_choices(typed, width)]


def width_choices(rule: TypedRule, width: int) -> list[dict[int, int]]:
    """Widths for the rule's classes that the IR allows, with `width` the greatest of the free."""
    matched = matched_terms(rule.pattern)
    free = sorted({term.size for term in matched} - set(rule.fixed))
    pool = {1, width // 2, width - 1, width} if width <= 8 else {width // 4, width // 2, width}
    choices = []
    for chosen in product(sorted(pool - {0}), repeat=len(free)):
        widths = {**rule.fixed, **dict(zip(free, chosen))}
        if max(chosen, default=width) == width and all(_fits(t, widths) for t in matched):
            choices.append({**widths, WIDE: wide_width(max(widths.values()))})
    return choices


def _fits(term: Term, widths: dict[int, int]) -> bool:
    width = widths[term.size]
    if term.form == TermKind.LITERAL:
        return -(1 << width - 1) <= term.number < (1 << width if width > 1 else 1)
    if term.is_constant or not term.operands:
        return True
    source = widths[term.operands[0].size]
    allowed = {
        "trunc": width < source,
        "zext": width > source,
        "sext": width > source,
        "bswap": width % 16 == 0,
        "scmp": width > 1,
        "ucmp": width > 1,
    }
    return allowed.get(term.name, True)


class _RuleEncoder:
    def __init__(self, rule: TypedRule, widths: dict[int, int]) -> None:
        self.rule = rule
        self.widths = widths
        self.names: dict[str, Outcome] = {}
        self.facts: dict[str, Any] = {}
        self.premises: list[Any] = []
        self.is_well_formed: list[Any] = []

    def claim(self) -> Claim:
        before = self.outcome(self.rule.pattern)
        after = self.outcome(self.rule.result)
        self.premises.append(self.outcome(self.rule.condition).word == 1)
        same = z3.And(z3.Not(after.poison), after.word == before.word)
        refines = z3.And(z3.Not(after.undefined), z3.Or(before.poison, same), *self.is_well_formed)
        outcomes = {**self.names, "the pattern": before, "the result": after}
        shown = {name: outcome.word for name, outcome in outcomes.items()}
        return Claim(
            refines,
            {**self.facts, **shown},
            z3.And(z3.Not(before.undefined), *self.premises),
            {name: z3.Or(outcome.poison, False) for name, outcome in outcomes.items()},
            {"the result": z3.Or(after.undefined, False)},
            matters=z3.Not(before.poison),
        )

    def outcome(self, term: Term) -> Outcome:
        width = self.widths[term.size]
        form = term.form
        if form <= TermKind.CONSTANT:
            if term.name not in self.names:
                poison = z3.Bool(f"{term.name} is poison") if form == TermKind.VARIABLE else False
                self.names[term.name] = Outcome(z3.BitVec(term.name, width), poison)
            return self.names[term.name]
        if form == TermKind.FACT:
            return Outcome(self.fact(term, width))
        if form == TermKind.POISON:
            return Outcome(TERMS.number(0, width), True)
        if form <= TermKind.WIDTH:
            return Outcome(TERMS.number(self.number(term, width), width))
        operands = [self.outcome(operand) for operand in term.operands]
        if form == TermKind.FREEZE:
            anything = z3.BitVec(term.text, width)
            frozen = TERMS.choose(operands[0].poison, anything, operands[0].word)
            return Outcome(frozen, False, operands[0].undefined)
        return self.operation(term, operands, width)

    def number(self, term: Term, width: int) -> int:
        if term.form == TermKind.EXTREME:
            return (1 << width - 1) - (term.name == "SMAX")
        if term.form == TermKind.WIDTH:
            return self.widths[term.operands[0].size] if term.operands else width
        return term.number

    def operation(self, term: Term, operands: list[Outcome], width: int) -> Outcome:
        source = self.widths[term.operands[-1].size]
        if term.name == "bswap" and width % 16:
            self.is_well_formed.append(False)
            return operands[0]
        if term.name in ("scmp", "ucmp"):
            self.is_well_formed.append(width > 1)
        is_as_named = term.name not in ("trunc", "zext") or (
            width < source if term.name == "trunc" else width > source
        )
        flags = term.flags if is_as_named else []
        outcome = apply(TERMS, term.name, flags, operands, source, width)
        if term.is_constant:
            return Outcome(outcome.word)
        if term.name == "select" and term.operands[0].is_constant:  # Only one arm is built.
            first, second, third = operands
            outcome.undefined = TERMS.choose(first.word == 1, second.undefined, third.undefined)
        return outcome

    def fact(self, fact: Term, width: int) -> Any:
        if fact.text not in self.facts:
            answer = self.facts[fact.text] = z3.BitVec(fact.text, width)
            self.premises.append(self.soundness(fact, answer))
        return self.facts[fact.text]

    def soundness(self, fact: Term, answer: Any) -> Any:
        """What must hold for an analysis to give `answer`."""
        name = fact.name
        subjects = [self.outcome(operand) for operand in fact.operands]
        first, last = subjects[0], subjects[-1]
        word = first.word
        if name == "never_poison":
            return z3.Implies(answer == 1, z3.Not(first.poison))
        holds: Any = True
        if name == "zeros" or name == "ones":
            holds = answer & (word if name == "zeros" else ~word) == 0
        elif name == "lowest" or name == "highest":
            holds = z3.ULE(answer, word) if name == "lowest" else z3.ULE(word, answer)
        elif name == "sign_bits":
            width = word.size()
            is_count = z3.And(answer != 0, z3.ULE(answer, width))
            return z3.And(is_count, z3.Or(first.poison, word << answer - 1 >> answer - 1 == word))
        elif name == "known" or name == "never":
            holds = z3.Implies(answer == 1, word == int(name == "known"))
        elif name == "disjoint":
            holds = z3.Implies(answer == 1, word & last.word == 0)
        elif name == "is_mask":
            holds = z3.Implies(answer == 1, word & word + 1 == 0)
        elif name.startswith("is_power_of_two"):
            may_be_zero = name.endswith("zero")
            holds = z3.Implies(
                answer == 1, z3.And(word & word - 1 == 0, z3.Or(may_be_zero, word != 0))
            )
        return z3.Or(first.poison, last.poison, holds)
