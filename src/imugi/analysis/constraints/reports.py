"""Says in words why a check goes, and of one that stays what was known and what was missing."""

from __future__ import annotations

from typing import Final

from imugi.analysis.bits.overflow import overflow_tested
from imugi.analysis.bits.reasons import needed_reasons
from imugi.analysis.constraints.checks import Check, Checks, is_in_slow_copy
from imugi.analysis.constraints.prover import Prover, Scene
from imugi.analysis.constraints.suppositions import Suppositions
from imugi.analysis.loops.forest import LoopInfo
from imugi.analysis.loops.scev.sums import ZERO, Sum, number, of_term
from imugi.formats.text.names import LocalNames
from imugi.ir.constants import ConstantInt
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import OPCODE_NAMES, PREDICATE_NAMES, Flag, Is, Op, inverse_predicate
from imugi.ir.value import Value

_MAX_RELATIONS: Final = 3


class _Wording:
    def __init__(self, function: Function) -> None:
        self.names = LocalNames(function)

    def value(self, value: Value) -> str:
        if isinstance(value, ConstantInt):
            return str(value.signed)
        return self.names.of(value) if Is.LOCAL[value.opcode] else repr(value)

    def inequality(self, sum: Sum) -> str:
        """As in `%i + 1 <= %n`."""
        sides = [ZERO, ZERO]
        for term, factor in sum.terms.items():
            sides[factor > 0] = sides[factor > 0].plus(of_term(term), abs(factor))
        less, more = sides
        if more.is_constant:
            more = number(sum.constant)
        elif less.is_constant or sum.constant < -1:
            less = less.offset(-sum.constant)
        elif sum.constant == -1:
            return f"{less.spell(self.value)} < {more.spell(self.value)}"
        else:
            more = more.offset(sum.constant)
        return f"{less.spell(self.value)} <= {more.spell(self.value)}"

    def test(self, test: Value, outcome: bool) -> str:
        operation = overflow_tested(test)
        if operation is not None and not outcome:
            sign = "signed" if operation.flags == Flag.NSW else "unsigned"
            pair = f"{self.value(operation.left)} and {self.value(operation.right)}"
            return f"the {sign} {OPCODE_NAMES[operation.opcode]} of {pair} does not overflow"
        if isinstance(test, Instruction) and test.opcode == Op.ICMP:
            predicate = test.predicate if outcome else inverse_predicate(test.predicate)
            left, right = [self.value(each) for each in test.operands]
            return f"{left} {PREDICATE_NAMES[predicate]} {right}"
        return f"{self.value(test)} is {'true' if outcome else 'false'}"


def why_it_passes(check: Check, sure: list[bool]) -> str:
    function = check.branch.function
    words = _Wording(function)
    tests = [words.test(*test) for test, is_sure in zip(check.tests, sure) if is_sure]
    reasons = needed_reasons(lambda ledger: Prover(function, True, ledger).sure_tests(check))
    because = "".join([f"; {reason.describe(words.names)}" for reason in reasons])
    return f"removed the check that {' and '.join(tests)}{because}"


def spell_suppositions(supposed: Suppositions, truths: list[tuple[Value, bool]]) -> str:
    words = _Wording(supposed.entry.function)
    parts = [words.inequality(sum) for sum in supposed.sums]
    parts += [words.test(value, outcome) for value, outcome in dict.fromkeys(truths)]
    return " and ".join(parts) or "it is entered"


def staying_checks(function: Function) -> list[tuple[Instruction, str]]:
    """The branch of each, and a sentence about it."""
    checks = Checks.of(function).found
    if not checks:
        return []
    prover = Prover(function, True)
    words = _Wording(function)
    return [
        (check.branch, _why_it_stays(check, test, outcome, prover, words))
        for check in checks
        if prover.ranges.tree.is_reachable(check.branch.block)
        for test, outcome in check.tests
    ]


def _why_it_stays(check: Check, test: Value, outcome: bool, prover: Prover, words: _Wording) -> str:
    scene = prover.scene(check.branch)
    text = f"the check that {words.test(test, outcome)} stays"
    if is_in_slow_copy(check):
        return f"{text} in the copy of its loop that runs if the test before the loop fails"
    operation = overflow_tested(test)
    operands = [operation.left, operation.right] if operation is not None else test.operands
    known = [
        f"{words.value(each)}: {prover.ranges.at(each, scene.place)!r}"
        for each in operands
        if Is.LOCAL[each.opcode] and each.type.is_int
    ]
    alternatives = prover.goals(test, outcome, scene)
    possible = [
        goals for goals in alternatives if all([scene.bounds.interval(e)[1] >= 0 for e in goals])
    ]
    wanted = (possible or alternatives or [[]])[0]
    unproved = [goal for goal in wanted if not prover.proves_any([[goal]], scene)]
    facts = [fact for goal in unproved for t in goal.terms for fact in scene.facts.get(t, [])]
    relations = [
        words.inequality(fact.cases[0])
        for fact in dict.fromkeys(facts)
        if not fact.given and len(fact.cases[0].terms) > 1
    ]
    known += relations[:_MAX_RELATIONS]
    lacking = " and ".join([words.inequality(goal) for goal in unproved])
    if alternatives and not unproved:
        return f"{text}, though `constraint-elimination` would now remove it"
    text += (
        f"; known: {'; '.join(known) or 'nothing'}; missing: {lacking or 'a rule for this test'}"
    )
    return text + _what_would_do(check, alternatives, scene, prover, words)


def _what_would_do(
    check: Check, alternatives: list[list[Sum]], scene: Scene, prover: Prover, words: _Wording
) -> str:
    loop = LoopInfo.of(check.branch.function).loop_of(check.branch.block)
    if loop is None:
        return ""
    entries = [each for each in loop.header.preds if not loop.contains(each)]
    supposed = prover.hoisting = Suppositions(loop, entries[0].terminator, prover.terms)
    is_enough = len(entries) == 1 and prover.proves_any(alternatives, scene)
    prover.hoisting = None
    if not is_enough or not supposed.made:
        return ""
    return f", which would follow from {spell_suppositions(supposed, [])} before the loop"
