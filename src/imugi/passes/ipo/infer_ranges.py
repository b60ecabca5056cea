"""Gives the arguments, results and private variables that checks depend on a range.

A function pass sees only its own function. So this pass looks at every call of an internal
function, every return of an exact one and every store to a private variable, and writes what they
have in common where any pass can read it: in a `range` attribute, or in `!range` on a load.
"""

from __future__ import annotations

from imugi.analysis.constraints.checks import Checks
from imugi.ir.module import Module
from imugi.passes.registry import module_pass


@module_pass("infer-ranges", "Finds the ranges of arguments, results and private variables")
def infer_ranges(module: Module) -> None:
    checks = [check for each in module.definitions for check in Checks.of(each).promising()]
    if checks:
        from imugi.transform.range_promises import RangePromises

        tests = [test for check in checks for test, _ in check.tests]
        RangePromises(module).make_for(tests, 0)
