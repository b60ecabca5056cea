"""Vectorises straight-line code that does the same to neighbouring values.

    p[0] = q[0] + k;  p[1] = q[1] + k;  p[2] = q[2] + k;  p[3] = q[3] + k;

Such work is found from its end. `seeds` looks for stores to adjacent places, and for long sums.
`packs` then goes up their operands, lane by lane: the four additions make one pack, the loads from
`q` another, and `k` a splat. Whatever does not match is gathered from scalars, which is slow.
`prices` compares the packs with the scalar instructions that would go, and only a clear gain is
taken.

All the vector code is put where the last of the stores was, so the loads and the other stores move
down to there, and nothing in between may notice. A scalar that something else needs stays as it
is, and so saves nothing: no lane is ever extracted.
"""

from imugi.analysis.machine_costs import MachineCosts
from imugi.ir.function import Function
from imugi.passes.registry import function_pass


@function_pass("slp-vectorizer", "Turns like operations on adjacent values into vector ones.")
def vectorize_straight_lines(function: Function) -> None:
    costs = MachineCosts.of(function)
    if costs.vectors is not None:
        from imugi.passes.vector.slp_vectorizer.seeds import vectorize_blocks

        vectorize_blocks(function, costs.vectors, costs.core)
