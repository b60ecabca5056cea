"""One rule, ready to apply: match its pattern, check its condition, draft its result."""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.bits.known_bits import is_power_of_two
from imugi.analysis.bits.poison import has_poison_sources, is_never_poison
from imugi.analysis.fold.integer_operations import FLAG_BITS, flags_of
from imugi.ir.constants import ConstantInt, const_int, const_poison
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import ICMP_PREDICATES, Op
from imugi.ir.types import int_type
from imugi.ir.value import Value
from imugi.rewrite.complements import invert, negate
from imugi.rewrite.draft import Draft, is_number
from imugi.rewrite.matcher import SHAPES, MatchStep, RulePattern
from imugi.rewrite.queries import are_disjoint, is_mask
from imugi.rewrite.rule import Rule
from imugi.rewrite.terms import BOOL, WIDE, Term, TermKind, TypedRule
from imugi.support.bits import mask
from imugi.support.errors import InputError
from imugi.support.operations import INTEGERS, OPERATIONS

MAX_WIDTH: Final = 4096
_FACTS_OF_ANYTHING: Final = ("one_use", "is_constant")


@final
class CompiledRule:
    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        typed = TypedRule(rule)
        self.pattern = RulePattern(typed.pattern)
        self._result = typed.result
        self._condition = typed.condition
        self._fixed = [typed.fixed.get(size, 0) for size in range(typed.size_count)]
        self._widths = self._fixed.copy()
        self._steps: dict[int, MatchStep] = {step.slot: step for step in self.pattern.steps}
        for slot in self.pattern.computed:
            self._link(self.pattern.terms[slot])
        self._link(typed.result)
        self._link(typed.condition)

    def _link(self, tree: Term) -> None:
        """Finds the parts of `tree` that the pattern has matched already."""
        terms = self.pattern.terms
        parts = tree.walk()
        for term in parts:
            if term.form <= TermKind.CONSTANT or not term.is_constant:
                for slot in range(len(terms) - 1, -1, -1):
                    if _is_same(term, terms[slot]) and (
                        term.slot < 0 or not self._is_shielded(slot)
                    ):
                        term.slot = slot
        for term in parts:
            if term.form == TermKind.FACT and term.name not in _FACTS_OF_ANYTHING:
                self._check_subjects(term)

    def _is_shielded(self, slot: int) -> bool:
        return slot in self._steps and self._steps[slot].is_shielded

    def _check_subjects(self, fact: Term) -> None:
        is_test = fact.name == "known" or fact.name == "never"
        for subject in fact.operands[0].operands if is_test else fact.operands:
            if subject.operands and not subject.is_constant:
                if subject.slot < 0 or subject.size == BOOL or self._is_shielded(subject.slot):
                    raise InputError(
                        f"in the rule `{self.rule!r}`: '{fact.name}' cannot ask about "
                        f"'{subject.text}'; give it a name of its own in the pattern"
                    )

    def apply(self, inst: Instruction, draft: Draft, is_inverted: bool) -> Value | None:
        pattern = self.pattern
        matches = pattern.match(inst, is_inverted)
        while matches:
            if self.is_applicable(draft):
                result = self._build(self._result, draft)
                accepted = draft.accept(invert(draft, result) if is_inverted else result)
                if accepted is not None:
                    return accepted
            matches = pattern.match_again()
        return None

    def is_applicable(self, draft: Draft) -> bool:
        """After a match: do the widths, the computed constants and the condition hold?"""
        pattern = self.pattern
        widths = self._widths
        for size in range(len(widths)):
            widths[size] = self._fixed[size]
        widest = 0
        for slot in range(len(pattern.slots)):
            type = pattern.slots[slot].type
            size = pattern.terms[slot].size
            if not type.is_int or (widths[size] and widths[size] != type.width):
                return False
            widths[size] = type.width
            widest = max(widest, type.width)
        if widest > MAX_WIDTH:
            return False
        widths[WIDE] = wide_width(widest)
        for slot in pattern.computed:
            if not is_number(pattern.slots[slot], self._word(pattern.terms[slot], draft)):
                return False
        return self._word(self._condition, draft) != 0

    def _word(self, term: Term, draft: Draft) -> int:
        form = term.form
        if form == TermKind.CONSTANT:
            constant = self.pattern.slots[term.slot]
            assert isinstance(constant, ConstantInt)
            return constant.unsigned
        width = self._widths[term.size]
        if form == TermKind.LITERAL:
            return term.number & mask(width)
        if form == TermKind.EXTREME:
            return mask(width - 1) + (1 if term.name == "SMIN" else 0)
        if form == TermKind.WIDTH:
            return self._widths[term.operands[0].size] & mask(width) if term.operands else width
        if form == TermKind.FACT:
            return self._fact(term, draft)
        operands = term.operands
        if term.size == BOOL and (term.name == "and" or term.name == "or"):
            first = self._word(operands[0], draft)
            return self._word(operands[1], draft) if first == (term.name == "and") else first
        if term.name == "xor":  # As `not` is, so it is common.
            return self._word(operands[0], draft) ^ self._word(operands[1], draft)
        words: list[object] = [self._word(operand, draft) for operand in operands]
        word: int = OPERATIONS[term.name].value(
            INTEGERS, self._widths[operands[-1].size], width, words
        )
        return word

    def _subject(self, term: Term, draft: Draft) -> Value:
        return self._build(term, draft) if term.is_constant else self.pattern.slots[term.slot]

    def _fact(self, fact: Term, draft: Draft) -> int:
        name = fact.name
        facts = draft.facts
        test = fact.operands[0]
        subjects = test.operands if name == "known" or name == "never" else fact.operands
        first = self._subject(subjects[0], draft)
        if len(subjects) == 1:
            return _fact_of(name, first, draft)
        second = self._subject(subjects[1], draft)
        if name == "known":
            return int(facts.decide(ICMP_PREDICATES[test.name], first, second) is True)
        if name == "never":
            opcode = SHAPES[test.name[1:-1]]
            return int(facts.never_overflows(opcode, test.name[0] == "s", first, second))
        return int(are_disjoint(first, second, facts))

    def _build(self, term: Term, draft: Draft) -> Value:
        if term.slot >= 0 and (not term.operands or self._can_reuse(term.slot)):
            value = self.pattern.slots[term.slot]
            is_inverted = bool(term.operands) and self._steps[term.slot].is_inverted
            return invert(draft, value) if is_inverted else value
        type = int_type(self._widths[term.size])
        if term.is_constant:
            return const_int(type, self._word(term, draft))
        if term.form == TermKind.POISON:
            return const_poison(type)
        first = term.operands[0]
        if term.name == "select" and first.is_constant:
            return self._build(term.operands[1 if self._word(first, draft) else 2], draft)
        operands = [self._build(operand, draft) for operand in term.operands]
        if term.form == TermKind.FREEZE:
            is_frozen = is_never_poison(operands[0], draft.place)
            return operands[0] if is_frozen else draft.make(Op.FREEZE, type, operands)
        if term.name == "xor" and term.operands[1].text == "-1":
            return invert(draft, operands[0])
        if term.name == "sub" and first.text == "0" and not term.flags:
            return negate(draft, operands[1])
        return draft.operation(term.name, operands, type, sum([FLAG_BITS[f] for f in term.flags]))

    def _can_reuse(self, slot: int) -> bool:
        """Not if it may be poison where the pattern's term is not, and nobody would have seen."""
        step = self._steps.get(slot)
        if step is None or not step.arity or step.term.is_constant or not step.is_shielded:
            return slot > 0
        inst = self.pattern.slots[slot]
        assert isinstance(inst, Instruction)
        if flags_of(inst, inst.operands) != step.flags or (
            inst.is_call and has_poison_sources(inst)
        ):
            return False
        return all([self._can_reuse(step.first_operand + index) for index in range(step.arity)])


def wide_width(widest: int) -> int:
    """Enough bits for the numbers in a condition never to wrap."""
    return 2 * widest + 12


def _is_same(first: Term, second: Term) -> bool:
    if first.text != second.text:
        return False
    if not first.operands and not second.operands:
        return first.size == second.size
    return [term.size for term in first.walk()] == [term.size for term in second.walk()]


def _fact_of(name: str, value: Value, draft: Draft) -> int:
    at = draft.facts.at
    if name == "one_use":
        return int(value.use_count == 1)
    if name == "is_constant":
        return int(value.is_constant)
    if name == "is_mask":
        return int(is_mask(value, at))
    if name == "never_poison":
        return int(is_never_poison(value, draft.place))
    if name == "is_power_of_two" or name == "is_power_of_two_or_zero":
        return int(is_power_of_two(value, at, name != "is_power_of_two"))
    known = draft.facts.bits(value)
    if name == "zeros" or name == "ones":
        return (known.zeros if name == "zeros" else known.ones) & mask(known.width)
    if name == "sign_bits":
        return known.sign_bits
    return known.umin if name == "lowest" else known.umax
