"""The attributes that an intrinsic has, whatever its declaration says."""

from typing import Final

from imugi.ir.attributes import (
    EMPTY_SET,
    NO_ATTRIBUTES,
    Attribute,
    AttributeList,
    attribute_list,
    attribute_set,
)

_RETURNS: Final = "nocallback;nofree;nosync;nounwind;willreturn"
_PURE: Final = f"{_RETURNS};speculatable;memory=none"
_ARGUMENTS: Final = f"{_RETURNS};memory=argmem: readwrite"
_WRITTEN: Final = "writeonly;captures=none"
_READ: Final = "readonly;captures=none"

# Intrinsics, then the attributes of the function and of each parameter.
_TABLE: Final = [
    (
        "smin smax umin umax scmp ucmp ctpop bswap bitreverse fshl fshr "
        "sadd.sat uadd.sat ssub.sat usub.sat sshl.sat ushl.sat ptrmask "
        "sadd.with.overflow uadd.with.overflow ssub.with.overflow usub.with.overflow "
        "smul.with.overflow umul.with.overflow fabs copysign sqrt fma fmuladd floor ceil trunc "
        "rint nearbyint round roundeven minnum maxnum minimum maximum minimumnum maximumnum "
        "sin cos tan pow powi exp exp2 exp10 log log2 log10 ldexp frexp canonicalize "
        "lround llround lrint llrint fptosi.sat fptoui.sat threadlocal.address "
        "vector.reduce.add vector.reduce.mul vector.reduce.and vector.reduce.or vector.reduce.xor "
        "vector.reduce.smin vector.reduce.smax vector.reduce.umin vector.reduce.umax",
        [_PURE],
    ),
    ("abs ctlz cttz is.fpclass", [_PURE, "", "immarg"]),
    ("expect", [f"{_RETURNS};memory=none"]),
    ("assume", [f"{_RETURNS};memory=inaccessiblemem: write", "noundef"]),
    ("memcpy", [_ARGUMENTS, f"noalias;{_WRITTEN}", f"noalias;{_READ}", "", "immarg"]),
    ("memmove", [_ARGUMENTS, _WRITTEN, _READ, "", "immarg"]),
    ("memset", [f"{_RETURNS};memory=argmem: write", _WRITTEN, "", "", "immarg"]),
    ("lifetime.start lifetime.end", [_ARGUMENTS, "captures=none"]),
    ("stacksave stackrestore va_start va_end va_copy", [_RETURNS]),
    ("trap", ["cold;noreturn;nounwind;memory=inaccessiblemem: write"]),
]
_ROWS: Final = {name: row for names, row in _TABLE for name in names.split()}


def intrinsic_attributes(base: str) -> AttributeList:
    """Empty for an intrinsic that is not known."""
    row = _ROWS.get(base)
    if row is None:
        return NO_ATTRIBUTES
    sets = [
        attribute_set(
            [
                Attribute(word.partition("=")[0], word.partition("=")[2])
                for word in text.split(";")
                if word
            ]
        )
        for text in row
    ]
    return attribute_list(sets[0], EMPTY_SET, sets[1:])
