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
class Rule:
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
    Rule("add", 2, _WRAP, forward.add, backward.addend, backward.addend),
    Rule("sub", 2, _WRAP, forward.sub, backward.minuend, backward.subtrahend),
    Rule("mul", 2, _WRAP, forward.mul, backward.factor, backward.factor),
    Rule("udiv", 2, Flag.EXACT, forward.udiv, backward.udiv_dividend),
    Rule("sdiv", 2, 0, forward.sdiv, backward.sdiv_dividend),
    Rule("urem", 2, 0, forward.urem, backward.urem_dividend),
    Rule("srem", 2, 0, forward.srem, backward.srem_dividend),
    Rule("shl", 2, _WRAP, forward.shl, backward.shl_source),
    Rule("lshr", 2, Flag.EXACT, forward.lshr, backward.lshr_source),
    Rule("ashr", 2, Flag.EXACT, forward.ashr, backward.ashr_source),
    Rule("and", 2, 0, forward.and_, backward.and_operand, backward.and_operand),
    Rule("or", 2, Flag.DISJOINT, forward.or_, backward.or_operand, backward.or_operand),
    Rule("xor", 2, 0, forward.xor, backward.xor_operand, backward.xor_operand),
    Rule("trunc", 1, _WRAP, forward.trunc, backward.trunc_source),
    Rule("zext", 1, Flag.NNEG, forward.zext, backward.zext_source),
    Rule("sext", 1, 0, forward.sext, backward.sext_source),
    Rule("ptrtoint", 1, 0, forward.resize, backward.resize_source),
    Rule("inttoptr", 1, 0, forward.resize, backward.resize_source),
    Rule("icmp", 2, 0, forward.compare, backward.compare_left, backward.compare_right),
    Rule("umin", 2, 0, forward.umin, backward.umin_operand, backward.umin_operand),
    Rule("umax", 2, 0, forward.umax, backward.umax_operand, backward.umax_operand),
    Rule("smin", 2, 0, forward.smin, backward.smin_operand, backward.smin_operand),
    Rule("smax", 2, 0, forward.smax, backward.smax_operand, backward.smax_operand),
    Rule("abs", 2, 0, forward.absolute, backward.abs_source),
    Rule("ctpop", 1, 0, forward.ctpop, backward.ctpop_source),
    Rule("ctlz", 2, 0, forward.ctlz, backward.ctlz_source),
    Rule("cttz", 2, 0, forward.cttz, backward.cttz_source),
    Rule("bswap", 1, 0, forward.bswap, backward.bswap_source),
    Rule("bitreverse", 1, 0, forward.bitreverse),
    Rule("uadd.sat", 2, 0, forward.uadd_sat),
    Rule("usub.sat", 2, 0, forward.usub_sat),
    Rule("sadd.sat", 2, 0, forward.sadd_sat),
    Rule("ssub.sat", 2, 0, forward.ssub_sat),
]
_BY_NAME: Final = {rule.name: rule for rule in RULES}
_BY_OPCODE: Final = [_BY_NAME.get(name) for name in OPCODE_NAMES]
_BY_INTRINSIC: Final = {rule.name: rule for rule in RULES if rule.name not in OPCODE_NAMES}


def rule_for_opcode(opcode: int) -> Rule | None:
    return _BY_OPCODE[opcode]


def rule_for(instruction: Instruction) -> Rule | None:
    if instruction.opcode != Op.CALL:
        return _BY_OPCODE[instruction.opcode]
    rule = _BY_INTRINSIC.get(instruction.intrinsic)
    return rule if rule is not None and len(instruction.operands) > rule.arity else None
