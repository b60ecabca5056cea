"""Decides comparisons and overflow checks by ranges round loops and by relations between values.

All is proved first, on the function as it came, so one check may rest on another that goes too:
the first to fail would contradict its own proof. With `<only-checks>`, as the levels run it, it
looks only at branches to a trap or a panic, so a function without any costs next to nothing.
"""

from __future__ import annotations

from typing import Final

from imugi.analysis.bits.overflow import overflow_tested
from imugi.analysis.constraints.checks import Check, Checks
from imugi.analysis.remarks import remark, wants_remarks
from imugi.ir.constants import const_bool
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.types import I1
from imugi.passes.cfg.simplifycfg import simplify_cfg
from imugi.passes.print.report_checks import report_checks
from imugi.passes.registry import function_pass
from imugi.support.statistics import Statistic
from imugi.transform.cfg import fold_terminator, remove_unreachable_blocks
from imugi.transform.dead_code import erase_if_dead

_NAME: Final = "constraint-elimination"
_REMOVED: Final = Statistic(_NAME, "Checks removed")
_DECIDED: Final = Statistic(_NAME, "Other comparisons decided")


@function_pass(_NAME, "Removes the checks and comparisons that others imply", parameters=True)
def eliminate_constraints(function: Function, words: list[str]) -> None:
    checks = Checks.of(function).promising()
    if checks:
        _remove_checks(function, checks)
    if "only-checks" not in words:
        _decide_the_rest(function)
        report_checks(function)


def _remove_checks(function: Function, checks: list[Check]) -> None:
    from imugi.analysis.constraints.prover import Prover
    from imugi.transform.checks import Removal

    prover = Prover(function, True)
    removals: list[Removal] = []
    for check in checks:
        sure = prover.sure_tests(check)
        if any(sure):
            removals.append(Removal(check, sure))
            if wants_remarks():
                from imugi.analysis.constraints.reports import why_it_passes

                remark(_NAME, check.branch, why_it_passes(check, sure))
    for removal in removals:
        removal.apply()
    if removals:
        _REMOVED.add(len(removals))
        simplify_cfg(function)


def _decide_the_rest(function: Function) -> None:
    from imugi.analysis.constraints.queries import known_bits, reasons_for

    decided: list[tuple[Instruction, bool]] = []
    for each in function.instructions:
        is_bit = overflow_tested(each) is not None
        if each.type is I1 and each.use_count and (each.opcode == Op.ICMP or is_bit):
            known = known_bits(each, each)
            if known.is_constant:
                decided.append((each, known.ones != 0))
                if wants_remarks():
                    reasons = "".join([f"; {reason}" for reason in reasons_for(each, each)])
                    verdict = "true" if known.ones else "false"
                    remark(_NAME, each, f"`{repr(each).strip()}` is always {verdict}{reasons}")
    for each, outcome in decided:
        each.replace_all_uses_with(const_bool(outcome))
    for each, _ in decided:
        erase_if_dead(each)
    if decided:
        _DECIDED.add(len(decided))
        for block in function.blocks:
            fold_terminator(block)
        remove_unreachable_blocks(function)
