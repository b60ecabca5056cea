"""What the branches on the way to a place imply about one value.

A branch counts where one of its edges dominates the place. Where it leads instead to a join that
dominates the place, what holds on every edge into the join counts. The value is defined above
each of its branches, so it cannot have been computed anew since the edge was taken.

A condition is a tree of `and`, `or` and `not` over tests. For each test, facts go forward from
the value along the chain of operations that leads to it, and its outcome then comes backward.
An empty answer means that the value cannot have the given facts there.
"""

from __future__ import annotations

from typing import ClassVar, Final, final

from mypy_extensions import mypyc_attr

from imugi.analysis.bits.backward import satisfying
from imugi.analysis.bits.conditions import MAX_CHAIN, MAX_LOGIC, is_dead_edge, is_logic
from imugi.analysis.bits.domain import (
    ALWAYS,
    NEVER,
    KnownBits,
    covers,
    empty,
    exactly,
    join,
    meet,
    tighten,
)
from imugi.analysis.bits.evaluator import AT_PLACE, Evaluator
from imugi.analysis.bits.place import Arm, Place
from imugi.analysis.bits.reasons import Reason
from imugi.analysis.bits.rules import rule_for
from imugi.analysis.cache import Analysis
from imugi.analysis.cfg.dominators import DominatorTree
from imugi.ir.block import Block
from imugi.ir.constants import TRUE, ConstantInt
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op, Pred, inverse_predicate, swapped_predicate
from imugi.ir.value import Value

_MAX_CASES: Final = 64
_MAX_JOIN_SOURCES: Final = 8
_MAX_JOIN_NESTING: Final = 2
_MAX_REPEATED: Final = 4
_GUARDS_PER_STEP: Final = 8  # Sifting so many at a join costs as much as a step of the solver.

# Two integers are equal (1), or below or above each other both unsigned and signed (2 to 16).
# These are the cases that each predicate accepts, from `eq` to `sle`.
_ACCEPTS: Final = [1, 30, 24, 25, 6, 7, 20, 21, 10, 11]


def exclude_each_other(first: int, second: int) -> bool:
    """Can no two integers satisfy both predicates?"""
    return _ACCEPTS[first - Pred.EQ] & _ACCEPTS[second - Pred.EQ] == 0


@final
class _CaseIndex(Analysis):
    """For each switch and target, the positions of its edges; 0 is the default."""

    cfg_only: ClassVar[bool] = True

    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self._switches: dict[Instruction, dict[Block, list[int]]] = {}

    def edges(self, switch: Instruction, target: Block) -> list[int]:
        found = self._switches.get(switch)
        if found is None:
            found = self._switches[switch] = {}
            for index, block in enumerate(switch.blocks):
                found.setdefault(block, []).append(index)
        return found.get(target, [])


@final
@mypyc_attr(acyclic=True)
class _Step:
    """One operation on the chain from the value to a test."""

    def __init__(self, instruction: Instruction, index: int, own: KnownBits, other: KnownBits):
        self.instruction = instruction
        self.index = index
        self.own = own
        self.other = other


@final
@mypyc_attr(acyclic=True)
class Inference:
    def __init__(self, solver: Evaluator, value: Value, depth: int) -> None:
        self.solver = solver
        self.value = value
        self.depth = depth
        self.tests = 0  # How many have been applied.
        self.is_worth_repeating = False  # Might an earlier one now say more?
        # Suppose that `value predicate partner` is true: a test that denies it gives no value.
        self.partner: Value | None = None
        self.predicate = Pred.EQ

    def apply(self, known: KnownBits, guards: list[Instruction], place: Place) -> KnownBits:
        """`known`, given these guards of the value and the arms that the place is in."""
        narrowed = self._on_the_way(known, guards, place, 0) if guards else known
        if self.is_worth_repeating and self.tests <= _MAX_REPEATED and not narrowed.is_constant:
            narrowed = self._on_the_way(narrowed, guards, place, 0)  # As in `x != 3`, then `x < 4`.
        arm = place.arm
        while arm is not None:
            if self.value in arm.subjects:
                narrowed = self._inside(narrowed, arm, place)
            arm = arm.outer
        return narrowed

    def _count(self, known: KnownBits, narrowed: KnownBits) -> KnownBits:
        """Notes that a test was applied, and gives its result."""
        self.is_worth_repeating |= self.tests > 0 and narrowed is not known
        self.tests += 1
        self.solver.budget -= 1
        return narrowed

    def _on_the_way(
        self, known: KnownBits, guards: list[Instruction], place: Place, nesting: int
    ) -> KnownBits:
        block, at = place.block, place.at
        assert block is not None and at is not None
        for guard in guards:
            if known.is_empty or self.solver.budget <= 0:
                break
            source = guard.block
            if guard.opcode == Op.CALL:
                self.solver.reach = AT_PLACE
                if guard.comes_before(at) if source is block else self._dominates(source, block):
                    known = self._assuming(known, guard, None, True, place)
            elif source is block:
                if place.target is not None:
                    known = self._along_edge(known, guard, place.target, place)
            elif self._dominates(source, block):
                tree = self.solver.tree
                child = _child_towards(tree, source, block)
                if tree.sole_entry(child) is source:
                    known = self._along_edge(known, guard, child, place)
                elif nesting < _MAX_JOIN_NESTING and len(child.preds) <= _MAX_CASES:
                    known = self._into_join(known, guards, source, child, nesting)
        return known

    def _dominates(self, upper: Block, lower: Block) -> bool:
        return self.solver.tree.dominates_reachable(upper, lower)

    def _into_join(
        self, known: KnownBits, guards: list[Instruction], top: Block, block: Block, nesting: int
    ) -> KnownBits:
        tree = self.solver.tree
        self.solver.budget -= len(guards) // _GUARDS_PER_STEP
        below = [guard for guard in guards if tree.dominates_reachable(top, guard.block)]
        are_all_taken = True
        sources: list[Block] = []
        for source in block.preds:
            if is_dead_edge(source, block):
                are_all_taken = False
            elif source not in sources and not tree.dominates(block, source):
                sources.append(source)
        if are_all_taken and len(below) == 1 and below[0].opcode == Op.BR:
            return known  # Both of its edges lead here.
        if len(sources) > _MAX_JOIN_SOURCES:
            return known
        merged = empty(known.width)
        for source in sources:
            edge = Place(source.terminator, block)
            merged = join(merged, self._on_the_way(known, below, edge, nesting + 1))
            if covers(merged, known):
                return known
        return merged

    def _along_edge(
        self, known: KnownBits, branch: Instruction, target: Block, place: Place
    ) -> KnownBits:
        if branch.opcode == Op.BR:
            if branch.blocks[0] is branch.blocks[1]:
                return known
            return self._assuming(known, branch, target, branch.blocks[0] is target, place)
        steps: list[_Step] = []
        selector = self._climb(branch.operands[0], known, MAX_CHAIN, steps, place)
        if selector is None:
            return known
        taken = meet(selector, _switched(selector, branch, target))
        narrowed = self._descend(known, taken, selector, steps)
        if narrowed is not known and self.solver.ledger is not None:
            self.solver.ledger.note(Reason(self.value, branch, target, None))
        return narrowed

    def _inside(self, known: KnownBits, arm: Arm, place: Place) -> KnownBits:
        if arm.select is None:
            return self._given(known, arm.condition, arm.outcome, MAX_LOGIC, place)
        if self.solver.ledger is not None and not self.solver.ledger.allows(arm.select):
            return known
        return self._assuming(known, arm.select, None, arm.outcome, place)

    def _assuming(
        self, known: KnownBits, guard: Instruction, to: Block | None, outcome: bool, place: Place
    ) -> KnownBits:
        """`known`, given the outcome of the guard's condition."""
        narrowed = self._given(known, guard.operands[0], outcome, MAX_LOGIC, place)
        if narrowed is not known and self.solver.ledger is not None:
            self.solver.ledger.note(Reason(self.value, guard, to, outcome))
        return narrowed

    def _given(
        self, known: KnownBits, condition: Value, outcome: bool, levels: int, place: Place
    ) -> KnownBits:
        if known.is_empty or self.solver.budget <= 0:
            return known
        if isinstance(condition, ConstantInt):
            return known if (condition is TRUE) == outcome else empty(known.width)
        if condition is not self.value and levels > 0 and is_logic(condition):
            return self._given_logic(known, condition, outcome, levels - 1, place)
        if isinstance(condition, Instruction) and condition.opcode == Op.ICMP:
            predicate = condition.predicate if outcome else inverse_predicate(condition.predicate)
            left, right = condition.operands[0], condition.operands[1]
            if self._denies_relation(predicate, left, right):
                return self._count(known, empty(known.width))
            if left is self.value and not Is.LOCAL[right.opcode]:  # The usual case, in short.
                bound = self.solver.evaluate(right, place, self.depth)
                return self._count(known, meet(known, satisfying(known, bound, predicate)))
        steps: list[_Step] = []
        truth = self._climb(condition, known, MAX_CHAIN, steps, place)
        if truth is None:
            return known
        given = ALWAYS if outcome else NEVER
        return self._descend(known, given if truth.is_unknown else meet(truth, given), truth, steps)

    def _given_logic(
        self, known: KnownBits, logic: Value, outcome: bool, levels: int, place: Place
    ) -> KnownBits:
        """Splits on the first operand: each of its outcomes leaves one for another operand."""
        self.solver.budget -= 1
        first, second = logic.operands[0], logic.operands[1]
        merged = empty(known.width)
        for case in (True, False):
            opcode = logic.opcode
            if opcode == Op.SELECT:
                rest = self._given(known, logic.operands[1 if case else 2], outcome, levels, place)
            elif opcode == Op.XOR:
                rest = self._given(known, second, outcome != case, levels, place)
            elif case == (opcode == Op.AND):
                rest = self._given(known, second, outcome, levels, place)
            elif case == outcome:
                rest = known
            else:
                continue
            merged = join(merged, self._given(rest, first, case, levels, place))
        return known if covers(merged, known) else merged

    def _denies_relation(self, predicate: int, left: Value, right: Value) -> bool:
        if left is self.partner and right is self.value:
            return exclude_each_other(swapped_predicate(predicate), self.predicate)
        is_same = left is self.value and right is self.partner
        return is_same and exclude_each_other(predicate, self.predicate)

    def _climb(
        self, top: Value, known: KnownBits, chain: int, steps: list[_Step], place: Place
    ) -> KnownBits | None:
        """The facts of `top` given those of the value, if a chain joins them. Fills `steps`."""
        if top is self.value:
            return known
        if chain == 0 or not isinstance(top, Instruction):
            return None
        rule = rule_for(top)
        if rule is None:
            return None
        for index in range(rule.arity):
            if not Is.LOCAL[top.operands[index].opcode] or rule.backward(index) is None:
                continue
            own = self._climb(top.operands[index], known, chain - 1, steps, place)
            if own is None:
                continue
            if own.is_empty:
                return empty(self.solver.width_of(top))
            other = self.solver.other_operand(top, rule, index, place, self.depth + 2)
            steps.append(_Step(top, index, own, other))
            left, right = (own, other) if index == 0 else (other, own)
            result = rule.result(left, right, rule.detail(top))
            return result if top.opcode == Op.ICMP else tighten(result)
        return None

    def _descend(
        self, known: KnownBits, facts: KnownBits, before: KnownBits, steps: list[_Step]
    ) -> KnownBits:
        """`known`, once the top of the chain, which was within `before`, is within `facts`."""
        for position in range(len(steps) - 1, -1, -1):
            if facts.is_empty:
                break
            if facts is before:
                return self._count(known, known)
            step = steps[position]
            before = step.own
            facts = narrow_operand(step.instruction, step.index, facts, before, step.other)
        return self._count(known, empty(known.width) if facts.is_empty else facts)


def under_conditions(
    solver: Evaluator, value: Value, known: KnownBits, place: Place, depth: int
) -> KnownBits:
    """`known`, narrowed by the conditions that hold at `place`. It may come out empty."""
    guards = solver.guards_of(value, place)
    if not guards and place.arm is None:
        return known
    return Inference(solver, value, depth).apply(known, guards, place)


def narrow_operand(
    instruction: Instruction, index: int, result: KnownBits, own: KnownBits, other: KnownBits
) -> KnownBits:
    """`own`, the facts of an operand, with what `result` implies."""
    rule = rule_for(instruction)
    assert rule is not None
    function = rule.backward(index)
    if function is None:
        return own
    return meet(own, function(result, own, other, rule.detail(instruction)))


def _child_towards(tree: DominatorTree, upper: Block, lower: Block) -> Block:
    """The child of `upper` that dominates `lower`. Children are in preorder."""
    children = tree.children(upper)
    position = tree.interval(lower)[0]
    low, high = 0, len(children) - 1
    while low < high:
        middle = (low + high + 1) >> 1
        if tree.interval(children[middle])[0] <= position:
            low = middle
        else:
            high = middle - 1
    return children[low]


def _keys(switch: Instruction, edges: list[int]) -> list[int]:
    keys = [switch.operands[index] for index in edges]
    return sorted([key.signed for key in keys if isinstance(key, ConstantInt)])


def _switched(selector: KnownBits, switch: Instruction, target: Block) -> KnownBits:
    """The facts of a selector that leads to `target`."""
    width = selector.width
    blocks = switch.blocks
    if blocks[0] is not target:
        edges = _CaseIndex.of(switch.function).edges(switch, target)
        if len(edges) > _MAX_CASES:
            return selector
        merged = empty(width)
        for key in _keys(switch, edges):
            if selector.contains(key):
                merged = join(merged, exactly(width, key))
        return merged
    if len(blocks) > _MAX_CASES:
        return selector
    keys = _keys(switch, [i for i in range(1, len(blocks)) if blocks[i] is not target])
    for key in keys + keys[::-1]:  # Keys wear away the lower bounds, then the upper.
        if selector.contains(key):
            selector = meet(selector, satisfying(selector, exactly(width, key), Pred.NE))
    return selector
