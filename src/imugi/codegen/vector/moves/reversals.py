"""Cancels the reversals that a vectoriser puts round the body of a loop that counts down.

An operation that works lane by lane does not care about their order, so

    reverse(add(reverse(a), b))    is    add(a, reverse(b))

and a splat is its own reverse. That is done where one reversal at least is undone, and at most one
new one is needed. An operation that has another user is left as it is.
"""

from __future__ import annotations

from typing import Final

from imugi.analysis.memory.effects import is_speculatable
from imugi.codegen.vector.lower.context import splat_of
from imugi.ir.builder import Builder
from imugi.ir.constants import TRUE
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op
from imugi.ir.value import Value
from imugi.transform.dead_code import erase_with_operands

_REVERSALS: Final = ("vector.reverse", "experimental.vp.reverse")
_LANEWISE_CALLS: Final = (
    "smin smax umin umax abs sadd.sat uadd.sat ssub.sat usub.sat fabs fma fmuladd minnum maxnum"
).split()
_MAX_OPERATIONS: Final = 64


def cancel_reversals(function: Function) -> None:
    for each in function.instructions:
        if each.opcode == Op.CALL and each.parent is not None and _is_reversal(each):
            _cancel(each)


def _is_reversal(call: Instruction) -> bool:
    if call.intrinsic not in _REVERSALS:
        return False
    return call.argument_count == 1 or splat_of(call.operands[1]) is TRUE


def _undoes(value: Value, reversal: Instruction) -> bool:
    if not isinstance(value, Instruction) or not _is_reversal(value):
        return False
    return value.arguments[2:] == reversal.arguments[2:]  # The length, if they have one.


def _is_uniform(value: Value) -> bool:
    """A list of lanes is not, even if it would do for a splat: some of them are poison."""
    return value.opcode != Op.AGGREGATE and splat_of(value) is not None


def _is_lanewise(value: Instruction) -> bool:
    if value.opcode == Op.CALL:
        return value.intrinsic in _LANEWISE_CALLS
    return Is.ELEMENTWISE[value.opcode] and value.opcode != Op.BITCAST and is_speculatable(value)


def _cancel(reversal: Instruction) -> None:
    source = reversal.operands[0]
    undone: list[Value] = []
    others: dict[Value, None] = {}
    users = [reversal]
    for user in users:
        for operand in [source] if user is reversal else user.operands:
            if not operand.type.is_vector or _is_uniform(operand):
                continue
            if _undoes(operand, reversal):
                undone.append(operand)
            elif (
                isinstance(operand, Instruction)
                and operand.use_count == 1
                and operand.parent is reversal.parent
                and len(users) < _MAX_OPERATIONS
                and _is_lanewise(operand)
            ):
                users.append(operand)
            else:
                others[operand] = None
    if len(others) > 1 or not (undone or _is_uniform(source)):
        return
    builder = Builder(reversal)
    turned: dict[Value, Value] = {each: each.operands[0] for each in undone}
    for each in others:
        arguments = [each, *reversal.arguments[1:]]
        turned[each] = builder.intrinsic(reversal.intrinsic, [each.type], each.type, arguments)
    for user in reversed(users[1:]):
        turned[user] = builder.insert(user.clone([turned.get(e, e) for e in user.operands]))
    reversal.replace_all_uses_with(turned.get(source, source))
    erase_with_operands(reversal)
