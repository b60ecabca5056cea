"""Gives each chosen loop its test and its slow copy, and takes the checks out of the original."""

from __future__ import annotations

from typing import Final

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.constraints.checks import SLOW_COPY
from imugi.analysis.remarks import remark, wants_remarks
from imugi.ir.builder import Builder
from imugi.ir.constants import TRUE, const_int
from imugi.ir.function import Function
from imugi.ir.metadata import MDNode, MDString, MDValue
from imugi.ir.types import I32
from imugi.ir.value import Value
from imugi.passes.cfg.simplifycfg import simplify_cfg
from imugi.passes.loops.hoist_checks.planning import Planner, Verdicts, Version
from imugi.support.statistics import Statistic
from imugi.transform.checks import Removal
from imugi.transform.loop_copies import LoopCopier

_NAME: Final = "hoist-checks"
_VERSIONED: Final = Statistic(_NAME, "Loops given a test before them")
_HOISTED: Final = Statistic(_NAME, "Checks taken out of loops")
_HINTS: Final = (SLOW_COPY, "llvm.loop.unroll.disable")
_ODDS: Final = 2000


def version_loops(function: Function) -> None:
    planner = Planner(function)
    versions = planner.choose()
    for version in versions if wants_remarks() else []:
        from imugi.analysis.constraints.reports import spell_suppositions

        words = spell_suppositions(version.test.supposed, version.test.invariants)
        for check in version.shed:
            remark(_NAME, check.branch, f"the loop runs without this check if {words}")
    # A loop may read what an earlier one leaves, which changes once that has a copy.
    tree = DominatorTree.of(function)
    versions.sort(key=lambda version: -tree.position(version.loop.header))
    tests = [version.test.build() for version in versions]
    # Only now: a test may read a result before its check, and then that must not get a flag.
    removals = [_removals(version.shed) for version in versions]
    for removal in _removals(planner.needless):
        remark(_NAME, removal.check.branch, "removed a check that passes on every trip")
        removal.apply()
    for version, test, own in zip(versions, tests, removals):
        if test is not TRUE:
            _add_slow_copy(version, test)
        for removal in own:
            removal.apply()
        _HOISTED.add(len(own))
    if versions or planner.needless:
        simplify_cfg(function)


def _removals(verdicts: Verdicts) -> list[Removal]:
    return [Removal(check, sure) for check, sure in verdicts.items()]


def _add_slow_copy(version: Version, test: Value) -> None:
    loop = version.loop
    jump = version.test.supposed.entry
    latches = [latch for each in loop.nest for latch in each.latches]
    copier = LoopCopier(loop)
    cloner = copier.copy({})
    preheader = jump.block
    builder = Builder(preheader)
    builder.location = jump.location
    jump.erase()
    branch = builder.branch(test, loop.header, cloner.block(loop.header))
    weights = [MDValue(const_int(I32, each)) for each in (_ODDS, 1)]
    branch.set_metadata("prof", MDNode([MDString("branch_weights"), *weights]))
    copier.finish()
    for latch in latches:
        hints = MDNode([None, *[MDNode([MDString(name)]) for name in _HINTS]], distinct=True)
        hints.operands[0] = hints
        cloner.block(latch).terminator.set_metadata("llvm.loop", hints)
    _VERSIONED.add()
