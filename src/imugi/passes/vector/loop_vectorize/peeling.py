"""Runs the first few trips as scalar code: those of an edge (see `edges`), or of a search.

Nothing says how soon a loop with an early exit leaves. Many leave at once, as when a run of equal
bytes is measured, and one vector trip costs as much as three or four scalar ones. With those done
first, a short search loses nothing and a long one little.
"""

from __future__ import annotations

from typing import Final

from imugi.analysis.cost import blocks_size
from imugi.ir.opcodes import Op
from imugi.passes.vector.loop_vectorize.plan import VectorPlan
from imugi.transform.cfg import split_edge
from imugi.transform.loop_copies import LoopCopier
from imugi.transform.loop_form import latch_of, preheader_of

_MOST_TRIPS: Final = 4
_MOST_SIZE: Final = 48


def trips_to_peel(plan: VectorPlan) -> int:
    """None if the early exits are only failed checks."""
    loop = plan.loop
    if not plan.exits or plan.hints.is_forced:
        return plan.first_trips
    ordinary = [each for each in loop.exits if each.terminator.opcode != Op.UNREACHABLE]
    edges = sum([len(each.preds) for each in ordinary])
    if edges <= len(plan.evolution.exiting) - len(plan.exits):
        return 0
    return min(_MOST_SIZE // max(blocks_size(loop.blocks), 1), _MOST_TRIPS)


def peel(plan: VectorPlan, trips: int) -> None:
    """The loop then has a preheader again, but shares its exits."""
    loop = plan.loop
    header, latch = loop.header, latch_of(loop)
    source = preheader_of(loop)
    phis = header.phis
    values = [phi.incoming(source) for phi in phis]
    header.remove_incoming(source)
    copier = LoopCopier(loop)
    target = header
    for _ in range(trips):
        copy = copier.copy({phi: value for phi, value in zip(phis, values)})
        values = [copy.value(phi.incoming(latch)) for phi in phis]
        source.terminator.replace_successor(target, copy.block(header))
        source, target = copy.block(latch), copy.block(header)
        source.terminator.set_metadata("llvm.loop", None)
    source.terminator.replace_successor(target, header)
    for phi, value in zip(phis, values):
        phi.add_incoming(value, source)
    copier.finish()
    for block in [copy.block(each) for copy in copier.copies for each in loop.blocks]:
        loop.info.add_block(block, loop.parent)
    loop.info.add_block(split_edge(source, header), loop.parent)
