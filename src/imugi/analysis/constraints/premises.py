"""The linear facts that the branches and assumptions on the way to a place give."""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.bits.conditions import conjuncts
from imugi.analysis.bits.overflow import overflow_tested
from imugi.analysis.bits.place import Place
from imugi.analysis.bits.reasons import Reason
from imugi.analysis.constraints.checks import passing_edge
from imugi.analysis.constraints.lemmas import Lemma, comparison_lemmas, no_overflow, ordered_gap
from imugi.analysis.constraints.terms import Terms
from imugi.analysis.loops.scev.recurrences import comparisons_implied
from imugi.analysis.loops.scev.sums import Sum
from imugi.ir.block import Block
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op, inverse_predicate, is_order_predicate
from imugi.ir.value import Value

_MAX_FACTS: Final = 64
_MAX_DOMINATORS: Final = 64
_MAX_LOOK_BACK: Final = 100  # Instructions of one block, for an assumption.
_NONE: Final[list[Lemma]] = []


@final
class Premises:
    """Its lists are read only, and have the nearest facts first."""

    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        self._tree = terms.ranges.tree
        self._entering: dict[Block, list[Lemma]] = {}
        self._has_assumptions = "assume" in terms.ranges.function.module.intrinsics

    def at(self, place: Place) -> list[Lemma]:
        block, at = place.block, place.at
        if block is None or at is None or not self._tree.is_reachable(block):
            return _NONE
        found = self._assumed_before(at) + self._on_entry(block)
        return found if place.target is None else self._along(at, place.target) + found

    def of_condition(self, condition: Value, outcome: bool, reason: Reason | None) -> list[Lemma]:
        found: list[Lemma] = []
        for test, holds in conjuncts(condition, outcome):
            found += self._of_test(test, holds)
        for lemma in found:
            lemma.reason = reason
        return found

    def _of_test(self, test: Value, outcome: bool) -> list[Lemma]:
        read = self._terms.read
        if isinstance(test, Instruction) and test.opcode == Op.ICMP:
            predicate = test.predicate if outcome else inverse_predicate(test.predicate)
            left, right = test.operands
            return comparison_lemmas(predicate, left, right, read) if left.type.is_int else _NONE
        operation = None if outcome else overflow_tested(test)
        if operation is None or not operation.left.type.is_int:
            return _NONE
        return [Lemma([each]) for each in no_overflow(operation, read) or []]

    def _on_entry(self, block: Block) -> list[Lemma]:
        path: list[Block] = []
        above: Block | None = block
        while above is not None and above not in self._entering and len(path) < _MAX_DOMINATORS:
            path.append(above)
            above = self._tree.immediate_dominator(above)
        found = _NONE if above is None else self._entering.get(above, _NONE)
        for each in reversed(path):
            if above is not None:
                new = self._assumed_before(above.terminator)
                if self._tree.sole_entry(each) is above:
                    new = self._along(above.terminator, each) + new
                    new = self._of_header(each, new + found) + new
                found = (new + found)[:_MAX_FACTS] if new else found
            self._entering[each] = found
            above = each
        return found

    def _along(self, branch: Instruction, target: Block) -> list[Lemma]:
        if branch.opcode != Op.BR or not branch.operands or branch.blocks[0] is branch.blocks[1]:
            return _NONE
        condition, outcome = branch.operands[0], branch.blocks[0] is target
        if _bounds_a_leaf(condition):
            return _NONE
        found = self.of_condition(condition, outcome, Reason(condition, branch, target, outcome))
        is_check = passing_edge(branch) >= 0
        for lemma in found:
            lemma.is_tight = not is_check
        return found

    def _of_header(self, header: Block, on_entry: list[Lemma]) -> list[Lemma]:
        """What the test at the end of a trip says of the next, if it held of the first too.

        Rotation leaves `while (i < n)` so: one copy of the test on each edge into the header.
        """
        first = header.first
        loop = None if first is None else self._terms.ranges.drifts.loop_of(first)
        latch = None if loop is None else loop.latch
        if loop is None or latch is None:
            return _NONE
        branch = latch.terminator
        if branch.opcode != Op.BR or not branch.operands or branch.blocks[0] is branch.blocks[1]:
            return _NONE
        entry = header.preds[0 if header.preds[1] is latch else 1]
        outcome = branch.blocks[0] is header
        phis = {phi.incoming(latch): phi for phi in header.phis}
        found: list[Lemma] = []
        for test, predicate in comparisons_implied(branch.operands[0], outcome):
            if not is_order_predicate(predicate) or not test.operands[0].type.is_int:
                continue
            if not all([loop.is_invariant(each) or each in phis for each in test.operands]):
                continue
            now = [each if loop.is_invariant(each) else phis[each] for each in test.operands]
            then = [e if loop.is_invariant(e) else phis[e].incoming(entry) for e in test.operands]
            at_first = ordered_gap(predicate, then[0], then[1], self._terms.read)
            lemma = Lemma([ordered_gap(predicate, now[0], now[1], self._terms.read)])
            if not any([_says(fact, at_first) for fact in on_entry]):
                lemma.given = [at_first]
            starts = [start for start, each in zip(then, now) if start is not each]
            is_sound = all([self._terms.is_sound(each, entry.terminator) for each in starts])
            if not is_sound or self._terms.doubtful(at_first, entry.terminator):
                lemma.needs = list(lemma.cases[0].terms)
            lemma.reason = Reason(test, branch, header, outcome)
            lemma.is_tight = passing_edge(branch) < 0
            found.append(lemma)
        return found

    def _assumed_before(self, at: Instruction) -> list[Lemma]:
        found = _NONE
        each = at.previous if self._has_assumptions else None
        for _ in range(_MAX_LOOK_BACK):
            if each is None or len(found) >= _MAX_FACTS:
                break
            if each.opcode == Op.CALL and each.intrinsic == "assume":
                condition = each.operands[0]
                reason = Reason(condition, each, None, True)
                found = found + self.of_condition(condition, True, reason)
            each = each.previous
        return found


def _says(fact: Lemma, sum: Sum) -> bool:
    case = fact.cases[0]
    return (
        not fact.given
        and not fact.needs
        and case.terms == sum.terms
        and case.constant <= sum.constant
    )


def _bounds_a_leaf(test: Value) -> bool:
    """Does it say no more than the range of a term does?"""
    if test.opcode != Op.ICMP or test.operands[1].opcode != Op.INT:
        return False
    return test.operands[0].opcode in (Op.ARGUMENT, Op.LOAD, Op.CALL, Op.INVOKE)
