"""Loads that can be made once for the whole of the loop around this one.

    for (i = 0; i < 8; i++)
      for (j = 0; j < 8; j++) c[i][j] = a[i][0] * b[0][j] + a[i][1] * b[1][j];

If one vector trip does all of `j`, the rows of `b` are the same vectors for each `i`.
"""

from __future__ import annotations

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.loops.bodies import never_leaves_midway
from imugi.analysis.memory.effects import may_write_memory
from imugi.passes.vector.loop_vectorize.accesses import AccessForm, LoopAccess
from imugi.passes.vector.loop_vectorize.plan import VectorPlan


def lasting_loads(plan: VectorPlan) -> list[LoopAccess]:
    loop, around, last = plan.loop, plan.loop.parent, plan.last_trip
    if around is None or around.preheader is None or last is None or not last.is_constant:
        return []
    if plan.needs_scalar_loop or plan.is_mirrored or len(around.nest) > 2:
        return []
    # It must be sure to run, or the loads might trap.
    tree = DominatorTree.of(loop.function)
    ends = [each for each in around.blocks if around.is_exiting(each)] + around.latches
    if not all([tree.dominates(loop.header, e) for e in ends]) or not never_leaves_midway(around):
        return []
    writes = [each for each in around.instructions if may_write_memory(each)]
    found: list[LoopAccess] = []
    for each in plan.accesses:
        if each.form != AccessForm.ADJACENT or each.is_store or each.is_masked:
            continue
        if all([around.is_invariant(value) for value in each.start.values()]):
            if not any([plan.aliases.may_modify(one, each.object) for one in writes]):
                found.append(each)
    return found
