"""Powers with a constant exponent become products or a root, which also have vector forms."""

from __future__ import annotations

from typing import Final

from imugi.analysis.fold.denormals import IEEE_TYPES, keeps_denormals
from imugi.analysis.fold.floats import Real, real_of, rounded
from imugi.ir.builder import Builder
from imugi.ir.constants import ConstantInt
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Op
from imugi.ir.value import Value

_GREATEST: Final = 16  # It takes at most six products.
# `pow` and `sqrt` differ for minus zero and minus infinity.
_AS_ROOT: Final = Flag.AFN | Flag.NSZ | Flag.NINF


def expanded_power(builder: Builder, call: Instruction, sets_errno: bool) -> Value | None:
    """For a call of `pow`, `llvm.pow` or `llvm.powi`."""
    base, exponent = call.operands[0], call.operands[1]
    flags = call.flags & Flag.FAST
    if call.type not in IEEE_TYPES or not keeps_denormals(call):
        return None
    if isinstance(exponent, ConstantInt):  # `llvm.powi` promises no order of products.
        return _whole_power(builder, base, exponent.signed, flags)
    power = real_of(exponent)
    if power is None or power.bottom == 0:
        return None
    # As in LLVM, a square or a reciprocal that is out of range then sets no `errno`.
    if sets_errno and power.signed_top not in [power.bottom * each for each in (-1, 0, 1, 2)]:
        return None
    if 2 * power.signed_top == power.bottom and flags & _AS_ROOT == _AS_ROOT:
        root = builder.intrinsic("sqrt", [call.type], call.type, [base])
        root.set_flags(flags)
        return root
    whole, rest = divmod(power.signed_top, power.bottom)
    is_rounded_once = -1 <= whole <= 2
    if rest or not (is_rounded_once or flags & Flag.AFN):
        return None
    return _whole_power(builder, base, whole, flags)


def _whole_power(builder: Builder, base: Value, exponent: int, flags: int) -> Value | None:
    """By repeated squaring, from the lowest bit up, which is how the run-time library rounds."""
    left = abs(exponent)
    if left > _GREATEST:
        return None
    total: Value | None = None
    while left:
        if left & 1:
            total = base if total is None else builder.binary(Op.FMUL, total, base, flags)
        left >>= 1
        if left:
            base = builder.binary(Op.FMUL, base, base, flags)
    one = rounded(Real(False, 1, 1), base.type)
    if total is None:
        return one
    return total if exponent > 0 else builder.binary(Op.FDIV, one, total, flags)
