"""Edits in place that give rules one form to match, and tell later passes what is known."""

from __future__ import annotations

from typing import Final

from imugi.analysis.bits.flags import cast_flags, right_shift_flags, wrap_flags
from imugi.analysis.bits.known_bits import reasons_at_use
from imugi.analysis.remarks import remark, wants_remarks
from imugi.ir.constants import ConstantInt, const_int
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import (
    Flag,
    Is,
    Op,
    is_order_predicate,
    swapped_predicate,
)
from imugi.passes.scalar.instcombine.worklist import Worklist
from imugi.rewrite.facts import Facts
from imugi.rewrite.matcher import with_other_strictness
from imugi.rewrite.queries import are_disjoint

_COMMUTATIVE_INTRINSICS: Final = frozenset(
    "smin smax umin umax uadd.sat sadd.sat minnum maxnum minimum maximum "
    "uadd.with.overflow sadd.with.overflow umul.with.overflow smul.with.overflow".split()
)


def order_operands(inst: Instruction) -> None:
    """Constants go on the right, and a comparison with one is strict."""
    operands = inst.operands
    is_comparison = inst.opcode == Op.ICMP or inst.opcode == Op.FCMP
    if operands[0].is_constant and len(operands) > 1 and not operands[1].is_constant:
        if (
            is_comparison
            or Is.COMMUTATIVE[inst.opcode]
            or inst.intrinsic in _COMMUTATIVE_INTRINSICS
        ):
            operands[0], operands[1] = operands[1], operands[0]
            inst.set_predicate(
                swapped_predicate(inst.predicate) if is_comparison else inst.predicate
            )
    predicate = inst.predicate
    if is_comparison and is_order_predicate(predicate) and predicate & 1:
        bound = operands[1]
        other = with_other_strictness(predicate, bound) if isinstance(bound, ConstantInt) else None
        if other is not None:
            inst.set_operand(1, other)
            inst.set_predicate(predicate ^ 1)
            inst.set_flags(0)


def use_implied_constants(work: Worklist, inst: Instruction) -> bool:
    """Replaces an operand that the conditions on the way here pin to one value."""
    facts = work.facts
    operands = inst.operands
    for index in range(1 if inst.opcode == Op.SWITCH else len(operands)):
        operand = operands[index]
        if isinstance(operand, Instruction) and operand.parent is inst.parent:
            if operand.flags & Flag.MUSTTAIL or not facts.has_assumptions:
                continue  # It was asked about where it is defined.
        if not operand.type.is_int or not facts.is_guarded(operand, inst, 1):
            continue
        known = facts.bits(operand)
        if known.is_constant:
            constant = const_int(operand.type, known.smin)
            if wants_remarks():
                reasons = "".join([f"; {reason}" for reason in reasons_at_use(inst, index)])
                remark("instcombine", inst, f"operand {index} is always `{constant!r}`{reasons}")
            work.set_operand(inst, index, constant)
            return True
    return False


def infer_flags(work: Worklist, inst: Instruction) -> bool:
    if not inst.type.is_int:
        return False
    flags = inst.flags | _provable_flags(inst, work.facts)
    if flags == inst.flags:
        return False
    inst.set_flags(flags)
    return True


def _provable_flags(inst: Instruction, facts: Facts) -> int:
    opcode = inst.opcode
    first = inst.operands[0]
    last = inst.operands[-1]
    flags = inst.flags
    if opcode == Op.ZEXT:
        return 0 if flags else cast_flags(facts.plain_bits(first), inst.type.width)
    if opcode == Op.OR:
        return Flag.DISJOINT if not flags and are_disjoint(first, last, facts) else 0
    if opcode == Op.LSHR or opcode == Op.ASHR:
        if flags or not isinstance(last, ConstantInt):
            return 0
        return right_shift_flags(facts.plain_bits(first), last.unsigned)
    if flags == Flag.NUW | Flag.NSW:
        return 0
    known = facts.plain_bits(first)
    if known.is_unknown:
        return 0
    if opcode == Op.TRUNC:
        return cast_flags(known, inst.type.width)
    return wrap_flags(opcode, flags, known, facts.plain_bits(last))
