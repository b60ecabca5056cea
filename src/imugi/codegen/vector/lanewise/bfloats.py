"""Narrows lanes to `bfloat` in the current rounding mode. `isel/legalise/bfloats.py` says how."""

from __future__ import annotations

from imugi.codegen.isel.legalise.bfloats import (
    GROWER,
    IF_TINY,
    JOINED,
    POWER,
    SHRINKER,
    TINY_FACTOR,
)
from imugi.codegen.vector.lanewise.expansions import as_bits
from imugi.codegen.vector.lanewise.simplify import formula, resize
from imugi.codegen.vector.lanewise.terms import LaneTerm, LaneTerms
from imugi.ir.types import BFLOAT, FLOAT, I16


def narrow_lanes_strictly(t: LaneTerms, a: LaneTerm) -> LaneTerm:
    bits = as_bits(t, a)
    down, up, power = [
        t.raw("bitcast", FLOAT, [formula(t, each, [bits])]) for each in (SHRINKER, GROWER, POWER)
    ]
    total = t.raw("fadd", FLOAT, [t.raw("fmul", FLOAT, [a, down]), power])
    rounded = as_bits(t, t.raw("fmul", FLOAT, [t.raw("fsub", FLOAT, [total, power]), up]))
    tiny = t.raw("bitcast", FLOAT, [formula(t, IF_TINY, [bits, rounded])])
    product = as_bits(t, t.raw("fmul", FLOAT, [tiny, t.constant(FLOAT, TINY_FACTOR)]))
    joined = formula(t, JOINED, [bits, rounded, product])
    return t.raw("bitcast", BFLOAT, [resize(t, joined, I16, False)])
