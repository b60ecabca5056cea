"""Narrows to `bfloat` in the current rounding mode, and raises what an instruction would.

Most run-time libraries always round to nearest, so a `strictfp` function makes the float unit do
it. A `bfloat` is the upper half of a `float`. Add a power of two that is 2^16 times as large, and
the sum has no room for the lower half; take it away again, and the rounded number is left:

    1.005 + 65536 = 65537.0078125       rounded to a multiple of 2^-7
    65537.0078125 - 65536 = 1.0078125   exact

A number so large that the power would overflow is scaled down first. Scaling it back overflows just
if the `bfloat` does. One that is too small to be normal is multiplied by 2^-16 instead. That rounds
it at the right bit, raises underflow, and leaves the `bfloat` in the lower half.

The formulas are on the bits of floats, and serve the lanes of vectors too.
"""

from __future__ import annotations

from typing import Final

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.legalise.expansions import build
from imugi.codegen.isel.node import Node
from imugi.ir.floats import fraction_width
from imugi.ir.types import BFLOAT, FLOAT, I16, I32, Type
from imugi.isa.operations import Dag
from imugi.support.bits import mask

# `a` is the number, and `b` is what it has been rounded to.
_SCALE: Final = "select(ult(a & ~MIN, 0x70000000), 0, 0x10000000)"
_IS_TINY: Final = "ult(b & ~MIN, 0x800000)"
SHRINKER: Final = f"0x3f800000 - {_SCALE}"
GROWER: Final = f"0x3f800000 + {_SCALE}"
POWER: Final = f"(a & -0x800000) - {_SCALE} + 0x8000000"
IF_TINY: Final = f"select({_IS_TINY}, a, 0)"
TINY_FACTOR: Final = 0x37800000
JOINED: Final = f"select({_IS_TINY}, c | c >> 16, b >> 16)"  # `c` is the tiny one's product.


def shortened(type: Type) -> str:
    """Rounds a wider number to odd, with as many bits as the greatest subnormal floats have.

    Such a number may round up to a normal `bfloat`, so its way to `float` must raise no underflow.
    """
    low = mask(fraction_width(type) - fraction_width(FLOAT) + 1)
    return f"(a | (a & {low}) + {low}) & ~{low}"


def narrow_strictly(graph: Graph, value: Node) -> Node:
    if value.type is not FLOAT:
        short = build(graph, shortened(value.type), [graph.bits_of(value)])
        value = _to_odd_float(graph, graph.bitcast(short, value.type))
    bits = graph.bits_of(value)
    down, up, power = [
        graph.bitcast(build(graph, each, [bits]), FLOAT) for each in (SHRINKER, GROWER, POWER)
    ]
    total = graph.binary(Dag.FADD, graph.binary(Dag.FMUL, value, down), power)
    rounded = graph.bits_of(graph.binary(Dag.FMUL, graph.binary(Dag.FSUB, total, power), up))
    tiny = graph.bitcast(build(graph, IF_TINY, [bits, rounded]), FLOAT)
    factor = graph.bitcast(graph.constant(I32, TINY_FACTOR), FLOAT)
    product = graph.bits_of(graph.binary(Dag.FMUL, tiny, factor))
    return graph.bitcast(graph.resize(build(graph, JOINED, [bits, rounded, product]), I16), BFLOAT)


def _to_odd_float(graph: Graph, value: Node) -> Node:
    """Of the two floats around it, the odd one, which is never a tie later."""
    near = graph.make(Dag.FPTRUNC, FLOAT, [value])
    back = graph.make(Dag.FPEXT, value.type, [near])
    sizes = [build(graph, "a & ~MIN", [graph.bits_of(each)]) for each in (value, back)]
    is_above, differs = [
        graph.resize(build(graph, each, sizes), I32) for each in ("ult(a, b)", "a != b")
    ]
    odd = "select(ult(0x7f800000, a & ~MIN), a, a - b | c)"
    return graph.bitcast(build(graph, odd, [graph.bits_of(near), is_above, differs]), FLOAT)
