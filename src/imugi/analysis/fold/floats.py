"""Float operations on constants: computed exactly, as ratios of integers, then rounded once.

The host's floats play no part, so every IEEE type folds alike on every machine. An operation
that would make a NaN gives the quiet one without a payload, which is always allowed.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.fold.denormals import IEEE_TYPES
from imugi.ir.constants import (
    Constant,
    ConstantFloat,
    ConstantInt,
    const_bool,
    const_float,
    const_int,
    const_poison,
)
from imugi.ir.floats import (
    fraction_width,
    from_ratio,
    infinity,
    is_finite,
    is_nan,
    is_negative,
    nan,
    to_ratio,
)
from imugi.ir.opcodes import Op
from imugi.ir.types import Type
from imugi.ir.value import Value
from imugi.support.bits import mask

_ROUNDINGS: Final = ("floor", "ceil", "trunc", "round", "roundeven", "rint", "nearbyint")


@final
class Real:
    """`top / bottom`, neither negative. Infinity is 1 / 0 and NaN is 0 / 0."""

    def __init__(self, negative: bool, top: int, bottom: int) -> None:
        self.negative = negative
        self.top = top
        self.bottom = bottom

    @property
    def is_nan(self) -> bool:
        return self.top == 0 and self.bottom == 0

    @property
    def signed_top(self) -> int:
        return -self.top if self.negative else self.top


_NAN: Final = Real(False, 0, 0)


def real_of(value: Value) -> Real | None:
    """None unless it is a constant of an IEEE type."""
    if not isinstance(value, ConstantFloat) or value.type not in IEEE_TYPES:
        return None
    type = value.type
    if not is_finite(type, value.bits):
        return _NAN if is_nan(type, value.bits) else Real(is_negative(type, value.bits), 1, 0)
    top, bottom = to_ratio(type, value.bits)
    return Real(is_negative(type, value.bits), abs(top), bottom)


def rounded(real: Real, type: Type) -> ConstantFloat:
    """The nearest float, with ties to even."""
    if real.bottom == 0:
        return const_float(type, infinity(type, real.negative) if real.top else nan(type))
    return const_float(type, from_ratio(type, real.signed_top, real.bottom, real.negative))


def _nearest(top: int, bottom: int) -> int:
    whole, rest = divmod(top, bottom)
    return whole + 1 if 2 * rest + (whole & 1) > bottom else whole


def _sum(left: Real, right: Real) -> Real:
    if left.is_nan or right.is_nan:
        return _NAN
    if left.bottom == 0 or right.bottom == 0:
        if left.bottom == right.bottom and left.negative != right.negative:
            return _NAN
        return left if left.bottom == 0 else right
    top = left.signed_top * right.bottom + right.signed_top * left.bottom
    return Real(top < 0 or (left.negative and right.negative), abs(top), left.bottom * right.bottom)


def _product(left: Real, right: Real) -> Real:
    return Real(left.negative != right.negative, left.top * right.top, left.bottom * right.bottom)


def _arithmetic(opcode: int, left: Real, right: Real) -> Real:
    if opcode == Op.FADD or opcode == Op.FSUB:
        return _sum(left, Real(right.negative != (opcode == Op.FSUB), right.top, right.bottom))
    if opcode == Op.FMUL:
        return _product(left, right)
    if opcode == Op.FDIV:
        return _product(left, Real(right.negative, right.bottom, right.top))
    if left.bottom == 0 or right.top == 0:
        return _NAN
    if right.bottom == 0:
        return left
    top = left.top * right.bottom % (right.top * left.bottom)
    return Real(left.negative, top, left.bottom * right.bottom)


def _order(left: Real, right: Real) -> int:
    """The bit of an fcmp predicate that accepts these."""
    if left.is_nan or right.is_nan:
        return 8
    difference = left.signed_top * right.bottom - right.signed_top * left.bottom
    if left.bottom == 0 and right.bottom == 0:
        difference = left.signed_top - right.signed_top
    return 1 if difference == 0 else 2 if difference > 0 else 4


def _to_integer(real: Real, type: Type, signed: bool, saturates: bool) -> Constant:
    low = -(1 << type.width - 1) if signed else 0
    high = low + mask(type.width)
    whole = real.top // real.bottom if real.bottom else real.top << type.width
    whole = -whole if real.negative else whole
    if not saturates and (real.is_nan or not low <= whole <= high):
        return const_poison(type)
    return const_int(type, max(low, min(whole, high)))


def fold_float(opcode: int, predicate: int, operands: list[Value], type: Type) -> Constant | None:
    first = operands[0]
    if opcode == Op.UITOFP or opcode == Op.SITOFP:
        if not isinstance(first, ConstantInt) or type not in IEEE_TYPES:
            return None
        number = first.signed if opcode == Op.SITOFP else first.unsigned
        return rounded(Real(number < 0, abs(number), 1), type)
    left = real_of(first)
    right = left if len(operands) == 1 else real_of(operands[1])
    if left is None or right is None or not isinstance(first, ConstantFloat):
        return None
    if opcode == Op.FNEG:
        return const_float(type, first.bits ^ 1 << (type.width - 1))
    if opcode == Op.FCMP:
        return const_bool(predicate & _order(left, right) != 0)
    if opcode == Op.FPTOSI or opcode == Op.FPTOUI:
        return _to_integer(left, type, opcode == Op.FPTOSI, False)
    if opcode == Op.FPEXT or opcode == Op.FPTRUNC:
        return rounded(left, type) if type in IEEE_TYPES and not left.is_nan else None
    return rounded(_arithmetic(opcode, left, right), type)


def _to_whole(name: str, real: Real) -> Real:
    if real.bottom == 0:
        return real
    if name == "trunc" or name == ("ceil" if real.negative else "floor"):
        whole = real.top // real.bottom
    elif name == "floor" or name == "ceil":
        whole = -(-real.top // real.bottom)
    elif name == "round":
        whole = (2 * real.top + real.bottom) // (2 * real.bottom)
    else:
        whole = _nearest(real.top, real.bottom)
    return Real(real.negative, whole, 1)


def _square_root(real: Real, type: Type) -> Real:
    if real.top == 0 or real.bottom == 0 or real.negative:
        return _NAN if real.negative and real.top else real
    extra = fraction_width(type) + 3
    square = real.top * real.bottom << 2 * extra
    from math import isqrt

    root = isqrt(square)
    # An inexact root lies between two integers; their middle rounds the same way.
    return Real(False, 2 * root + (0 if root * root == square else 1), real.bottom << extra + 1)


def fold_float_intrinsic(name: str, arguments: list[Value], type: Type) -> Constant | None:
    first = arguments[0]
    reals: list[Real] = []
    for argument in arguments:
        real = real_of(argument)
        if real is None:
            return None
        reals.append(real)
    assert isinstance(first, ConstantFloat)
    if name == "fabs" or name == "copysign":
        last = arguments[-1]
        assert isinstance(last, ConstantFloat)
        magnitude = mask(type.width - 1)
        sign = last.bits & ~magnitude if name == "copysign" else 0
        return const_float(type, first.bits & magnitude | sign)
    if name == "fptosi.sat" or name == "fptoui.sat":
        return _to_integer(reals[0], type, name == "fptosi.sat", True)
    if name in _ROUNDINGS:
        return rounded(_to_whole(name, reals[0]), type)
    if name == "sqrt":
        return rounded(_square_root(reals[0], type), type)
    if name == "fma" or name == "fmuladd":
        return rounded(_sum(_product(reals[0], reals[1]), reals[2]), type)
    if name in ("minnum", "maxnum", "minimum", "maximum"):
        order = _order(reals[0], reals[1])
        is_less = order == 4 or (order == 1 and reals[0].negative)
        return None if order == 8 else rounded(reals[is_less != name.startswith("min")], type)
    return None
