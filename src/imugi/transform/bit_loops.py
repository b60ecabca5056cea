"""Counts the trips of a loop that uses up the bits of a number, so that the loop can go.

    for (n = 0; x; x &= x - 1) n++;       takes ctpop(x) trips
    for (n = 0; x; x >>= 1) n++;          takes one for each bit up to the highest

The loop gets a plain counter for its exit. `indvars` then finds `n`, and `loop-deletion` the rest.
"""

from __future__ import annotations

from imugi.analysis.loops.bodies import is_used_outside
from imugi.analysis.loops.forest import Loop
from imugi.ir.builder import Builder
from imugi.ir.constants import FALSE, ConstantInt, const_int
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op, Pred, inverse_predicate
from imugi.ir.value import Value
from imugi.support.bits import is_power_of_two
from imugi.transform.dead_code import erase_if_dead
from imugi.transform.loop_form import preheader_of


def count_bit_loop(loop: Loop) -> bool:
    body = loop.header
    branch = body.terminator
    if len(loop.blocks) > 1 or branch.opcode != Op.BR or not branch.operands:
        return False
    test = branch.operands[0]
    if not isinstance(test, Instruction) or test.opcode != Op.ICMP or test.parent is not body:
        return False
    tested, bound = test.operands
    if not isinstance(bound, ConstantInt) or not isinstance(tested, Instruction):
        return False
    stays = branch.blocks[0] is body
    predicate = test.predicate if stays else inverse_predicate(test.predicate)
    least = bound.unsigned + int(predicate != Pred.UGE)  # With which it goes on.
    if predicate not in (Pred.NE, Pred.UGT, Pred.UGE) or (predicate == Pred.NE and least != 1):
        return False
    if not is_power_of_two(least) or not 8 <= tested.type.width <= 64:
        return False
    for phi in body.phis:
        following = phi.incoming(body)
        if (tested is phi or tested is following) and _only_counts(loop, phi, test):
            builder = Builder(preheader_of(loop).terminator)
            start = phi.incoming(builder.block)
            trips = _trips(builder, phi, start, following, least, tested is following)
            if trips is not None:
                _leave_after(loop, trips, stays)
                erase_if_dead(test)
                return True
    return False


def _only_counts(loop: Loop, phi: Instruction, test: Instruction) -> bool:
    """Is all that the loop does, but for using up this phi, to add constants to others?"""
    body = loop.header
    for each in body.instructions[:-1]:
        if (each is phi or each is phi.incoming(body)) and is_used_outside(each, loop):
            return False  # The loop would have to stay.
        is_step = each.opcode == Op.ADD and each.operands[1].is_constant
        if not (is_step or each is test or each is phi.incoming(body) or each.opcode == Op.PHI):
            if not Is.INTEGER_CAST[each.opcode]:
                return False
    return True


def _trips(
    builder: Builder, phi: Value, start: Value, following: Value, least: int, tests_next: bool
) -> Value | None:
    type = phi.type
    one = const_int(type, 1)
    if following.opcode == Op.LSHR and following.operands == [phi, one]:
        # It goes on while there is a bit at or above this place.
        place = least.bit_length() - 1 + int(tests_next)
        if place >= type.width:
            return None
        high = builder.binary(Op.LSHR, start, const_int(type, place))
        zeros = builder.intrinsic("ctlz", [type], type, [high, FALSE])
        return builder.binary(Op.SUB, const_int(type, type.width + 1), zeros)
    if following.opcode == Op.SHL and following.operands == [phi, one] and least == 1:
        low = builder.binary(Op.SHL, start, const_int(type, int(tests_next)))
        zeros = builder.intrinsic("cttz", [type], type, [low, FALSE])
        return builder.binary(Op.SUB, const_int(type, type.width + 1), zeros)
    if following.opcode != Op.AND or phi not in following.operands or least > 1 or not tests_next:
        return None
    less = following.operands[1 if following.operands[0] is phi else 0]
    if less.opcode != Op.ADD or less.operands != [phi, const_int(type, -1)]:
        return None
    ones = builder.intrinsic("ctpop", [type], type, [start])
    return builder.intrinsic("umax", [type], type, [ones, one])


def _leave_after(loop: Loop, trips: Value, stays: bool) -> None:
    body, type = loop.header, trips.type
    left = Builder(body.first_non_phi).phi(type)
    builder = Builder(body.terminator)
    rest = builder.binary(Op.ADD, left, const_int(type, -1))
    left.add_incoming(trips, preheader_of(loop))
    left.add_incoming(rest, body)
    goes_on = builder.compare(Pred.NE if stays else Pred.EQ, rest, const_int(type, 0))
    body.terminator.set_operand(0, goes_on)
