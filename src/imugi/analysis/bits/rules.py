"""The one table of transfer rules.

An operand with a backward function is one that a condition can say something about. So this table
decides both under which values a branch is registered and what is inferred from it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, final

from imugi.analysis.bits import backward, forward
from imugi.analysis.bits.domain import KnownBits
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import OPCODE_NAMES, Flag, Op

Forward = Callable[[KnownBits, KnownBits, int], KnownBits]
Backward = Callable[[KnownBits, KnownBits, KnownBits, int], KnownBits]


@final
class TransferRule:
    """`flags` are those that the functions read. A comparison passes its predicate instead."""

    def __init__(
        self,
        name: str,
        arity: int,
        flags: int,
        result: Forward,
        left: Backward | None = None,
        right: Backward | None = None,
    ) -> None:
        self.name = name
        self.arity = arity
        self.flags = flags
        self.result = result
        self.left = left
        self.right = right

    def backward(self, index: int) -> Backward | None:
        return self.left if index == 0 else self.right if index == 1 else None

    def detail(self, instruction: Instruction) -> int:
        if instruction.opcode == Op.ICMP:
            return instruction.predicate
        return instruction.flags & self.flags


_WRAP: Final = Flag.NUW | Flag.NSW

RULES: Final = [
    TransferRule("add", 2, _WRAP, forward.add, backward.addend, backward.addend),
    TransferRule("sub", 2, _WRAP, forward.sub, backward.minuend, backward.subtrahend),
    TransferRule("mul", 2, _WRAP, forward.mul, backward.factor, backward.factor),
    TransferRule("udiv", 2, Flag.EXACT, forward.udiv, backward.udiv_dividend),
    TransferRule("sdiv", 2, 0, forward.sdiv, backward.sdiv_dividend),
    TransferRule("urem", 2, 0, forward.urem, backward.urem_dividend),
    TransferRule("srem", 2, 0, forward.srem, backward.srem_dividend),
    TransferRule("shl", 2, _WRAP, forward.shl, backward.shl_source),
    TransferRule("lshr", 2, Flag.EXACT, forward.lshr, backward.lshr_source),
    TransferRule("ashr", 2, Flag.EXACT, forward.ashr, backward.ashr_source),
    TransferRule("and", 2, 0, forward.and_, backward.and_operand, backward.and_operand),
    TransferRule("or", 2, Flag.DISJOINT, forward.or_, backward.or_operand, backward.or_operand),
    TransferRule("xor", 2, 0, forward.xor, backward.xor_operand, backward.xor_operand),
    TransferRule("trunc", 1, _WRAP, forward.trunc, backward.trunc_source),
    TransferRule("zext", 1, Flag.NNEG, forward.zext, backward.zext_source),
    TransferRule("sext", 1, 0, forward.sext, backward.sext_source),
    TransferRule("ptrtoint", 1, 0, forward.resize, backward.resize_source),
    TransferRule("inttoptr", 1, 0, forward.resize, backward.resize_source),
    TransferRule("icmp", 2, 0, forward.compare, backward.compare_left, backward.compare_right),
    TransferRule("umin", 2, 0, forward.umin, backward.umin_operand, backward.umin_operand),
    TransferRule("umax", 2, 0, forward.umax, backward.umax_operand, backward.umax_operand),
    TransferRule("smin", 2, 0, forward.smin, backward.smin_operand, backward.smin_operand),
    TransferRule("smax", 2, 0, forward.smax, backward.smax_operand, backward.smax_operand),
    TransferRule("abs", 2, 0, forward.absolute, backward.abs_source),
    TransferRule("ctpop", 1, 0, forward.ctpop, backward.ctpop_source),
    TransferRule("ctlz", 2, 0, forward.ctlz, backward.ctlz_source),
    TransferRule("cttz", 2, 0, forward.cttz, backward.cttz_source),
    TransferRule("bswap", 1, 0, forward.bswap, backward.bswap_source),
    TransferRule("bitreverse", 1, 0, forward.bitreverse),
    TransferRule("uadd.sat", 2, 0, forward.uadd_sat),
    TransferRule("usub.sat", 2, 0, forward.usub_sat),
    TransferRule("sadd.sat", 2, 0, forward.sadd_sat),
    TransferRule("ssub.sat", 2, 0, forward.ssub_sat),
]
_BY_NAME: Final = {rule.name: rule for rule in RULES}
_BY_OPCODE: Final = [_BY_NAME.get(name) for name in OPCODE_NAMES]
_BY_INTRINSIC: Final = {rule.name: rule for rule in RULES if rule.name not in OPCODE_NAMES}


def rule_for_opcode(opcode: int) -> TransferRule | None:
    return _BY_OPCODE[opcode]


def rule_for(instruction: Instruction) -> TransferRule | None:
    if instruction.opcode != Op.CALL:
        return _BY_OPCODE[instruction.opcode]
    rule = _BY_INTRINSIC.get(instruction.intrinsic)
    return rule if rule is not None and len(instruction.operands) > rule.arity else None
