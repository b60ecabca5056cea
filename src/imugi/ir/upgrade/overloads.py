"""Which types of its signature each target-independent intrinsic has in its name."""

from typing import Final

from imugi.ir.intrinsic_names import intrinsic_name
from imugi.ir.types import Type

# A digit is a parameter and `r` the result; `a` and `b` are the fields of a result that is a pair.
_TABLE: Final = [
    ("", "returnaddress clear_cache"),
    (
        "r",
        "abs smin smax umin umax ctlz cttz ctpop bswap bitreverse fshl fshr clmul sadd.sat "
        "uadd.sat ssub.sat usub.sat sshl.sat ushl.sat smul.fix umul.fix sdiv.fix udiv.fix "
        "smul.fix.sat umul.fix.sat sdiv.fix.sat udiv.fix.sat fabs copysign sqrt fma fmuladd floor "
        "ceil trunc rint nearbyint round roundeven minnum maxnum minimum maximum minimumnum "
        "maximumnum sin cos tan asin acos atan atan2 sinh cosh tanh pow exp exp2 exp10 log log2 "
        "log10 canonicalize arithmetic.fence expect expect.with.probability ssa.copy vscale "
        "stepvector stacksave frameaddress addressofreturnaddress sponentry thread.pointer "
        "threadlocal.address launder.invariant.group strip.invariant.group read_register "
        "read_volatile_register vector.reverse vector.interleave2 masked.expandload "
        "experimental.deoptimize experimental.gc.result experimental.gc.relocate",
    ),
    (
        "0",
        "lifetime.start lifetime.end stackrestore va_start va_end va_copy prefetch is.constant "
        "is.fpclass eh.typeid.for vector.reduce.add vector.reduce.mul vector.reduce.and "
        "vector.reduce.or vector.reduce.xor vector.reduce.smin vector.reduce.smax "
        "vector.reduce.umin vector.reduce.umax vector.reduce.fmin vector.reduce.fmax "
        "vector.reduce.fminimum vector.reduce.fmaximum vector.deinterleave2 masked.compressstore",
    ),
    ("1", "invariant.start load.relative write_register vector.reduce.fadd vector.reduce.fmul"),
    ("2", "invariant.end experimental.gc.statepoint"),
    (
        "a",
        "sadd.with.overflow uadd.with.overflow ssub.with.overflow usub.with.overflow "
        "smul.with.overflow umul.with.overflow sincos sincospi modf",
    ),
    ("ab", "frexp"),
    (
        "r0",
        "scmp ucmp lround llround lrint llrint fptosi.sat fptoui.sat fptrunc.round objectsize "
        "masked.load masked.gather vector.extract get.active.lane.mask "
        "preserve.array.access.index preserve.struct.access.index preserve.union.access.index",
    ),
    ("r1", "powi ldexp ptrmask vector.insert annotation ptr.annotation"),
    ("01", "masked.store masked.scatter var.annotation"),
    ("02", "memset memset.inline memset.element.unordered.atomic"),
    (
        "012",
        "memcpy memcpy.inline memcpy.element.unordered.atomic memmove "
        "memmove.element.unordered.atomic experimental.memset.pattern",
    ),
]
_OVERLOADS: Final = {name: places for places, names in _TABLE for name in names.split()}


def known_base(name: str) -> str:
    """The longest known intrinsic that a name, without its `llvm.`, starts with; or nothing."""
    while name and name not in _OVERLOADS:
        name = name.rpartition(".")[0]
    return name


def mangled_name(base: str, signature: Type) -> str:
    """The full name of a known intrinsic; nothing if the signature lacks a type that it needs."""
    types: list[Type] = []
    for place in _OVERLOADS[base]:
        among = signature.fields if place.isdigit() else signature.element.fields
        index = int(place) if place.isdigit() else "ab".find(place)
        if index >= len(among):
            return ""
        types.append(signature.element if place == "r" else among[index])
    return intrinsic_name(base, types)
