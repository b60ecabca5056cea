"""Takes tests that are sure to pass out of checks."""

from __future__ import annotations

from typing import final

from imugi.analysis.bits.overflow import (
    arithmetic_of,
    is_overflow_bit,
    overflow_tested,
    reporting_arithmetic,
)
from imugi.analysis.constraints.checks import Check
from imugi.analysis.memory.effects import always_continues
from imugi.ir.builder import Builder
from imugi.ir.constants import FALSE, TRUE, const_bool
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Op, Pred
from imugi.ir.types import I1
from imugi.ir.value import Value
from imugi.transform.dead_code import erase_if_dead


@final
class Removal:
    """`sure` says of each of the check's tests whether it must pass.

    Make it before any check goes, and give the checked results no new use until it is applied.
    """

    def __init__(self, check: Check, sure: list[bool]) -> None:
        self.check = check
        self.sure = sure
        # A result that was used only past this check keeps that promise, as a flag.
        self._flags: dict[Instruction, int] = {}
        for (test, _), is_sure in zip(check.tests, sure):
            if is_sure and overflow_tested(test) is not None:
                for part in test.operands[0].users_view():
                    operation = arithmetic_of(part) if part.opcode == Op.EXTRACTVALUE else None
                    # A result of one bit is left as it is: another check may have it as a test.
                    if operation is not None and part.type is not I1:
                        self._flags[part] = operation.flags

    def apply(self) -> None:
        """It leaves the edges as they are: a branch on a constant is the caller's to fold."""
        check = self.check
        branch = check.branch
        for (test, outcome), is_sure in zip(check.tests, self.sure):
            if is_sure:
                _note_no_carry(test, outcome, branch)
        old = branch.operands[0]
        branch.set_operand(0, self._remaining_condition())
        erase_if_dead(old)
        for result, flags in self._flags.items():
            if result.parent is not None and not _is_still_tested(result.operands[0]):
                _make_plain(result, flags)

    def _remaining_condition(self) -> Value:
        check = self.check
        builder = Builder(check.branch)
        passes: Value | None = None
        for (test, outcome), is_sure in zip(check.tests, self.sure):
            if not is_sure:
                one = test if outcome else builder.binary(Op.XOR, test, TRUE)
                passes = one if passes is None else builder.select(passes, one, FALSE)
        if passes is None:
            return const_bool(check.passing == 0)
        return passes if check.passing == 0 else builder.binary(Op.XOR, passes, TRUE)


def _note_no_carry(test: Value, outcome: bool, branch: Instruction) -> None:
    """Rust checks an unsigned sum by comparing it with one of its parts."""
    if (
        not isinstance(test, Instruction)
        or test.opcode != Op.ICMP
        or test is not branch.operands[0]
    ):
        return
    sum, part = test.operands
    if test.predicate != (Pred.UGE if outcome else Pred.ULT) or not isinstance(sum, Instruction):
        return
    if sum.opcode == Op.ADD and part in sum.operands:
        each: Instruction | None = sum
        while each is not None and each is not branch and always_continues(each):
            each = each.next
        if each is branch:
            sum.set_flags(sum.flags | Flag.NUW)


def _is_still_tested(call: Value) -> bool:
    return any([e.opcode != Op.EXTRACTVALUE or is_overflow_bit(e) for e in call.users_view()])


def _make_plain(result: Instruction, flags: int) -> None:
    call = result.operands[0]
    operation = reporting_arithmetic(result)
    assert operation is not None
    plain = Builder(result).binary(operation.opcode, operation.left, operation.right, flags)
    plain.name = result.name
    result.replace_and_erase(plain)
    erase_if_dead(call)
