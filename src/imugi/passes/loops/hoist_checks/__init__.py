"""Replaces the checks in a loop by one test before it.

    for (i = 0; i < n; i++) {           if (n <= size) for (i = 0; i < n; i++) a[i] = f(i);
      check(i < size);           =>     else the loop as it was
      a[i] = f(i);
    }

The prover says what the test must be: what it has to suppose, of values from before the loop, to
show that a check passes on every trip. Where that does not hold, a copy of the loop runs with all
its checks. So a check that fails does so on the same trip, after the same effects, and a test that
asks too much costs only time.

The copy is paid for in bytes, so `planning` weighs each loop of a nest, and functions that are
optimised for size are left alone.
"""

from __future__ import annotations

from imugi.analysis.constraints.checks import Checks
from imugi.analysis.loops.forest import LoopInfo
from imugi.ir.function import Function
from imugi.passes.registry import function_pass


@function_pass("hoist-checks", "Replaces the checks in a loop by one test before it")
def hoist_checks(function: Function) -> None:
    checks = Checks.of(function).promising()
    if not checks or function.has_attribute("optsize") or function.has_attribute("minsize"):
        return
    loops = LoopInfo.of(function)
    if any([loops.loop_of(check.branch.block) is not None for check in checks]):
        from imugi.passes.loops.hoist_checks.versioning import version_loops

        version_loops(function)
