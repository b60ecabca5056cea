"""Decides comparisons: from the operands' facts, or by refuting one outcome.

Bits and bounds cannot hold `x != 5`, `x % 10 == 9` or `x < y`. So an outcome is supposed, pushed
down the operand's chain, and tried against the dominating conditions of each value on it.
"""

from __future__ import annotations

from typing import Final

from imugi.analysis.bits.backward import satisfying
from imugi.analysis.bits.domain import ALWAYS, NEVER, KnownBits, meet
from imugi.analysis.bits.evaluator import Evaluator
from imugi.analysis.bits.forward import compare
from imugi.analysis.bits.inference import Inference, exclude_each_other, narrow_operand
from imugi.analysis.bits.place import Place
from imugi.analysis.bits.rules import rule_for
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op, Pred, inverse_predicate, swapped_predicate
from imugi.ir.value import Value

_MAX_REFUTING_DEPTH: Final = 3
_MAX_DESCENT: Final = 3


def comparison_facts(
    solver: Evaluator, predicate: int, left: Value, right: Value, place: Place, depth: int
) -> KnownBits:
    if left is right and Is.LOCAL[left.opcode]:
        return NEVER if exclude_each_other(predicate, Pred.EQ) else ALWAYS
    if not Is.LOCAL[left.opcode] and Is.LOCAL[right.opcode]:
        left, right, predicate = right, left, swapped_predicate(predicate)
    a = solver.evaluate(left, place, depth)
    b = solver.evaluate(right, place, depth)
    verdict = compare(a, b, predicate)
    if not verdict.is_unknown or depth > _MAX_REFUTING_DEPTH or not Is.LOCAL[left.opcode]:
        return verdict
    if not _is_guarded_below(solver, left, place):
        return verdict
    never = _refutes(solver, predicate, left, right, a, b, place, depth)
    always = _refutes(solver, inverse_predicate(predicate), left, right, a, b, place, depth)
    if never == always:  # Both at once means dead code.
        return verdict
    return ALWAYS if always else NEVER


def _below(value: Value) -> Value | None:
    """The next value down a chain of operations with constants."""
    if not isinstance(value, Instruction):
        return None
    rule = rule_for(value)
    if rule is None or rule.left is None or not Is.LOCAL[value.operands[0].opcode]:
        return None
    return value.operands[0] if rule.arity == 1 or value.operands[1].opcode == Op.INT else None


def _is_guarded_below(solver: Evaluator, top: Value, place: Place) -> bool:
    value: Value | None = top
    for _ in range(_MAX_DESCENT):
        if value is None:
            break
        if place.arm is not None:
            return True
        for guard in solver.guards_of(value, place):
            if solver.may_precede(guard, place):
                return True
        value = _below(value)
    return False


def _refutes(
    solver: Evaluator,
    predicate: int,
    left: Value,
    right: Value,
    a: KnownBits,
    b: KnownBits,
    place: Place,
    depth: int,
) -> bool:
    supposed = meet(a, satisfying(a, b, predicate))
    value = left
    inference = Inference(solver, left, depth)
    inference.partner = right
    inference.predicate = predicate
    for _ in range(_MAX_DESCENT):
        if not supposed.is_empty:
            supposed = inference.apply(supposed, solver.guards_of(value, place), place)
        if supposed.is_empty:
            return True
        operand = _below(value)
        if operand is None:
            break
        assert isinstance(value, Instruction)
        rule = rule_for(value)
        assert rule is not None
        own = solver.evaluate(operand, place, depth + 1)
        other = solver.other_operand(value, rule, 0, place, depth + 1)
        supposed = narrow_operand(value, 0, supposed, own, other)
        value = operand
        inference = Inference(solver, value, depth)
    return False
