"""Runs a little code on both paths to save a branch, where that is likely to fold further."""

from typing import Final

from imugi.analysis.cost import instruction_size
from imugi.analysis.memory.effects import is_speculatable
from imugi.ir.block import Block
from imugi.ir.builder import Builder
from imugi.ir.constants import FALSE, TRUE, ConstantInt, is_undefined
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import (
    Is,
    Op,
    Pred,
    inverse_predicate,
    is_order_predicate,
)
from imugi.ir.types import I1, Kind
from imugi.ir.value import Value
from imugi.passes.cfg.simplifycfg.forwarding import thread_constant_phi
from imugi.support.bits import is_power_of_two
from imugi.transform.cfg import copy_incoming, jump_target, phis_agree
from imugi.transform.dead_code import erase_if_dead
from imugi.transform.motion import hoist
from imugi.transform.threading import Threader

_MAX_LENGTH: Final = 4
_TOO_COSTLY: Final = 100
_EXTREMES: Final = ["smin", "smax", "umin", "umax"]
_CHEAP_INTRINSICS: Final = frozenset([*_EXTREMES, "abs", "fabs"])
# The kinds of test that merge with their like.
_BITS: Final = 1
_BOUND: Final = 2
_BUDGET: Final = 1  # Instructions run in vain on either path, for a select of numbers.
_LOGIC_BUDGET: Final = 2  # For a select of truth values, which needs no branch.


def _cost_of_running(block: Block) -> int:
    """Of all but the terminator."""
    cost = 0
    instruction = block.first
    for _ in range(_MAX_LENGTH + 1):
        if instruction is None or instruction is block.last:
            return cost
        opcode = instruction.opcode
        if (
            opcode == Op.LOAD
            or Is.DIVISION[opcode]
            or opcode == Op.MUL
            or not is_speculatable(instruction)
        ):
            break
        if Is.FLOAT_BINARY[opcode] or Is.FLOAT_CAST[opcode]:
            break  # These may be library calls.
        if opcode == Op.CALL and instruction.intrinsic not in _CHEAP_INTRINSICS:
            break
        cost += 2 if opcode == Op.SELECT or opcode == Op.CALL else instruction_size(instruction)
        instruction = instruction.next
    return _TOO_COSTLY


def _hoist_body(block: Block, before: Instruction) -> None:
    while block.first is not None and block.first is not block.last:
        hoist(block.first, before)


def _is_side(block: Block) -> bool:
    return len(block.preds) == 1 and block.address is None


def speculate_sides(branch: Instruction, threader: Threader) -> bool:
    """Turns a small triangle or diamond into selects."""
    head = branch.block
    first, second = branch.blocks
    after_first = jump_target(first) if _is_side(first) else None
    after_second = jump_target(second) if _is_side(second) else None
    if after_first is second:
        join, second = second, head
    elif after_second is first:
        join, first = first, head
    elif after_first is not None and after_first is after_second:
        join = after_first
    else:
        return False
    if join is head:
        return False
    sides = [side for side in (first, second) if side is not head]
    cost = max([_cost_of_running(side) for side in sides])
    if cost > _LOGIC_BUDGET:
        return False
    if thread_constant_phi(join, threader):
        return True
    phis = [phi for phi in join.phis if phi.incoming(first) is not phi.incoming(second)]
    if not _pays(branch, phis, first, second, cost):
        return False
    for side in sides:
        _hoist_body(side, branch)
    builder = Builder(branch)
    condition = branch.operands[0]
    for phi in join.phis:
        value = phi.incoming(first)
        if phi in phis:
            select = builder.select(condition, value, phi.incoming(second))
            select.flags = phi.flags
            value = select
        if len(sides) == 1:
            phi.set_operand(phi.incoming_index(head), value)
        else:
            phi.add_incoming(value, head)
    branch.set_operands([], [join])
    branch.set_metadata("prof", None)
    head.function.erase_blocks(sides)
    erase_if_dead(condition)
    return True


def _pays(
    branch: Instruction, phis: list[Instruction], first: Block, second: Block, cost: int
) -> bool:
    choices = 0
    for phi in phis:
        one = phi.incoming(first)
        two = phi.incoming(second)
        if phi.type.is_aggregate or phi.type.kind == Kind.TARGET:  # Such as a tuple of vectors.
            return False
        if phi.type is I1 or is_undefined(one) or is_undefined(two):
            continue
        if len(phis) == 1 and _is_clamp(branch.operands[0], one, two):
            return cost == 0 or branch.get_metadata("prof") is None
        if len(phi.operands) > 2 and not (one.opcode == Op.INT and two.opcode == Op.INT):
            return False
        choices += 1
    if choices == 0:
        return len(phis) <= 2
    if choices > 1 or cost > _BUDGET:
        return False
    return cost == 0 or branch.get_metadata("prof") is None


def _is_clamp(test: Value, one: Value, two: Value) -> bool:
    """Is the choice like `x < -8 ? -8 : smin(x, 7)`, whose select would become an extreme?"""
    bound, value = (one, two) if one.opcode == Op.INT else (two, one)
    if not isinstance(test, Instruction) or test.opcode != Op.ICMP:
        return False
    subject, limit = test.operands
    if not (isinstance(bound, ConstantInt) and isinstance(limit, ConstantInt)):
        return False
    if value.opcode == Op.TRUNC:
        value = value.operands[0]
    if isinstance(value, Instruction) and value is not subject and value.intrinsic in _EXTREMES:
        value = value.operands[0] if value.operands[1].opcode == Op.INT else value
    is_near = limit.signed in (bound.signed, bound.unsigned) or abs(limit.signed - bound.signed) < 2
    return value is subject and is_near and is_order_predicate(test.predicate)


def _tested_value(test: Value) -> Value | None:
    """The `x` of an integer comparison of `x`, `x + C` or `x & C` with a constant."""
    if test.opcode != Op.ICMP or test.operands[1].opcode != Op.INT:
        return None
    value = test.operands[0]
    if (value.opcode == Op.ADD or value.opcode == Op.AND) and value.operands[1].opcode == Op.INT:
        return value.operands[0]
    return value


def merge_tests(branch: Instruction) -> bool:
    """Joins two tests of one value that share a target, where one test can do for both."""
    head = branch.block
    outer = branch.operands[0]
    subject = _tested_value(outer)
    if subject is None or branch.get_metadata("prof") is not None:
        return False
    for side in range(2):
        inner_block = branch.blocks[side]
        shared = branch.blocks[1 - side]
        inner = inner_block.terminator
        if inner.opcode != Op.BR or not inner.operands or not _is_side(inner_block):
            continue
        test = inner.operands[0]
        if _tested_value(test) is not subject or inner.blocks.count(shared) != 1:
            continue
        position = inner.blocks.index(shared)
        if inner_block is head or _cost_of_running(inner_block) > _LOGIC_BUDGET:
            continue
        if inner.metadata is None and phis_agree(shared, head, inner_block):
            if _make_one_test(outer, side == 0, test, position == 1):
                _join_tests(branch, side, inner, position)
                return True
    return False


def _make_one_test(first: Value, first_truth: bool, second: Value, second_truth: bool) -> bool:
    """Is it likely that one comparison can tell whether both have these truths?"""
    kinds: list[int] = []
    for test, truth in ((first, first_truth), (second, second_truth)):
        assert isinstance(test, Instruction)
        predicate = test.predicate if truth else inverse_predicate(test.predicate)
        left, right = test.operands
        assert isinstance(right, ConstantInt)
        if left.opcode == Op.AND and left.operands[1].opcode == Op.INT:
            bits = left.operands[1]
            is_one_bit = isinstance(bits, ConstantInt) and is_power_of_two(bits.unsigned)
            kinds.append(
                _BITS if predicate == Pred.EQ or (predicate == Pred.NE and is_one_bit) else 0
            )
        else:
            kinds.append(_BOUND if is_order_predicate(predicate) and left.opcode != Op.ADD else 0)
    return kinds[0] == kinds[1] != 0


def _join_tests(branch: Instruction, side: int, inner: Instruction, position: int) -> None:
    head = branch.block
    inner_block = inner.block
    shared = inner.blocks[position]
    onward = inner.blocks[1 - position]
    _hoist_body(inner_block, branch)
    builder = Builder(branch)
    first = branch.operands[0]
    second = inner.operands[0]
    if side == position:
        second = builder.binary(Op.XOR, second, TRUE)
    both = (
        builder.select(first, second, FALSE) if side == 0 else builder.select(first, TRUE, second)
    )
    copy_incoming(onward, inner_block, head)
    branch.set_operands([both], [onward, shared] if side == 0 else [shared, onward])
    head.function.erase_blocks([inner_block])
