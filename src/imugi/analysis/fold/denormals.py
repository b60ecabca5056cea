"""A function may ask that numbers too small to be normal count as zero, going in or coming out."""

from __future__ import annotations

from typing import Final

from imugi.ir.constants import Constant, ConstantFloat, const_float
from imugi.ir.floats import fraction_width
from imugi.ir.instruction import Instruction
from imugi.ir.types import BFLOAT, DOUBLE, FLOAT, FP128, HALF
from imugi.ir.value import Value
from imugi.support.bits import mask

IEEE_TYPES: Final = (DOUBLE, FLOAT, FP128, HALF, BFLOAT)
# The places in `"denormal-fp-math"="output,input"`. One word alone stands for both.
OUTPUT: Final = 0
INPUT: Final = -1
_KEEPS: Final = (None, "", "ieee", "ieee,ieee")


def keeps_denormals(inst: Instruction) -> bool:
    """Is it sure to compute as IEEE 754 says? One that is in no function yet is not."""
    if inst.parent is None:
        return False
    attributes = inst.function.attributes.function
    general = attributes.string("denormal-fp-math")
    return general in _KEEPS and attributes.string("denormal-fp-math-f32") in _KEEPS


def flushed(value: Value, inst: Instruction, side: int) -> Constant | None:
    """What a constant counts as, as an `INPUT` or the `OUTPUT` of `inst`. None if it is unknown."""
    assert isinstance(value, Constant)
    type = value.type
    if not isinstance(value, ConstantFloat) or type not in IEEE_TYPES:
        return value
    magnitude = value.bits & mask(type.width - 1)
    if magnitude == 0 or magnitude >> fraction_width(type):
        return value
    if inst.parent is None:
        return None
    attributes = inst.function.attributes.function
    modes = attributes.string("denormal-fp-math-f32") if type is FLOAT else None
    mode = (modes or attributes.string("denormal-fp-math") or "ieee").split(",")[side]
    if mode == "preserve-sign":
        return const_float(type, value.bits ^ magnitude)
    if mode == "positive-zero":
        return const_float(type, 0)
    return value if mode == "ieee" else None
