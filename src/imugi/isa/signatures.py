"""What each operation of a meaning takes and gives.

A type is `x`, an integer as wide as a register, or a float: `h`, `bf`, `s` or `d`. An operation
that gives nothing is a statement of its own. In the tables, `f` is the float that follows the dot,
as in `fadd.d`, and `g` is a conversion's source: `fpext.d.h`.

Floats are as RISC-V has them: a NaN that is made is the canonical one, a conversion to an integer
saturates, and one to 32 bits extends its sign. They round by the operand `rm`, if there is one.
"""

from __future__ import annotations

from typing import Final, final

from imugi.isa.operations import check_operations
from imugi.rewrite.expression import Expression, literal
from imugi.support.errors import InputError

INTEGER: Final = "x"
FLOAT_WIDTHS: Final = {"h": 16, "bf": 16, "s": 32, "d": 64}
FLOAT_LETTERS: Final = {16: "h", 32: "s", 64: "d"}

# The operands and the result, then what it reads and writes besides.
_ROUNDS: Final = ("frm", "fflags")
_SIGNALS: Final = ("", "fflags")
_PLAIN: Final = ("", "")
_ON_FLOATS: Final = {
    **dict.fromkeys(["fadd", "fsub", "fmul", "fdiv", "frem"], ("ff>f", _ROUNDS)),
    **dict.fromkeys(["sqrt", "round", "round_exact"], ("f>f", _ROUNDS)),
    "fma": ("fff>f", _ROUNDS),
    **dict.fromkeys(["fneg", "fabs"], ("f>f", _PLAIN)),
    **dict.fromkeys(["copysign", "xorsign"], ("ff>f", _PLAIN)),
    **dict.fromkeys(["fmin", "fmax", "fminimum", "fmaximum"], ("ff>f", _SIGNALS)),
    **dict.fromkeys(["feq", "flt", "fle", "flt_quiet", "fle_quiet"], ("ff>x", _SIGNALS)),
    **dict.fromkeys(["fptosi", "fptoui", "fptosi32", "fptoui32"], ("f>x", _ROUNDS)),
    "fptosi32_modular": ("f>x", _SIGNALS),
    **dict.fromkeys(["sitofp", "uitofp"], ("x>f", _ROUNDS)),
    "fpext": ("g>f", _SIGNALS),
    "fptrunc": ("g>f", _ROUNDS),
    **dict.fromkeys(["fclass", "to_bits", "high_bits"], ("f>x", _PLAIN)),
    "from_bits": ("x>f", _PLAIN),
    "from_halves": ("xx>f", _PLAIN),
    "select": ("xff>f", _PLAIN),
    "load": ("x>f", ("memory", "")),
    "store": ("xf>", ("", "memory")),
}
_USUAL_SOURCES: Final = {"fpext.d": "s", "fpext.s": "h", "fptrunc.s": "d", "fptrunc.h": "s"}
# Those that the low-level graph lacks, and those with effects. `operations.py` has the others.
_ON_INTEGERS: Final = {
    **dict.fromkeys(["clmul", "clmulh"], ("xx>x", _PLAIN)),
    "lookup": ("xx>x", _PLAIN),  # In a table, whose length the index wraps round.
    "number_of": ("x>x", _PLAIN),  # Of the register, where a plain name gives what it holds.
    **{f"load{each}": ("x>x", ("memory", "")) for each in "8 16 32 64 8s 16s 32s".split()},
    **{f"store{each}": ("xx>", ("", "memory")) for each in (8, 16, 32, 64)},
    "branch": ("x>", _PLAIN),  # To `label`, if the operand is not 0.
    "read_csr": ("x>x", ("csrs", "")),
    "write_csr": ("xx>", ("", "csrs")),
    "reserve": ("x>", ("", "reservation")),
    "is_reserved": ("x>x", ("reservation", "")),
    "release": (">", ("", "reservation")),
    **dict.fromkeys(["fence", "fence_instructions", "wait"], (">", ("memory", "memory"))),
    "trap": ("x>", ("", "csrs")),  # With a cause as in `mcause`. No other statement takes effect.
    "trap_return": ("x>", ("csrs", "pc")),  # From a privilege level.
    "nothing": (">", _PLAIN),
}


@final
class OperationType:
    """`result` is "" if it gives nothing. So are `reads` and `writes` if it has no such effect."""

    def __init__(self, operands: list[str], result: str, effects: tuple[str, str]) -> None:
        self.operands = operands
        self.result = result
        self.reads, self.writes = effects


_KNOWN: Final[dict[str, OperationType]] = {}


def float_effects(family: str) -> tuple[str, str]:
    """What an operation such as `fadd` reads and writes besides its operands."""
    return _ON_FLOATS[family][1] if family in _ON_FLOATS else _PLAIN


def operation_type(name: str, count: int) -> OperationType:
    """That of an operation which is given `count` operands. Raises InputError if there is none."""
    found = _KNOWN.get(name)
    if found is None:
        found = _KNOWN[name] = _look_up(name, count)
    if len(found.operands) != count:
        raise InputError(f"'{name}' takes {len(found.operands)} operands, not {count}")
    return found


def _look_up(name: str, count: int) -> OperationType:
    family, _, suffixes = name.partition(".")
    precision, _, source = suffixes.partition(".")
    if family in _ON_FLOATS and (family != "select" or suffixes):
        shape, effects = _ON_FLOATS[family]
        source = source or _USUAL_SOURCES.get(name, "")
        if precision not in FLOAT_WIDTHS or ("g" in shape) != (source in FLOAT_WIDTHS):
            sized = f", or {family}32" if family in ("load", "store") else ""
            example = f"{family}.s.h" if "g" in shape else f"{family}.s or {family}.d{sized}"
            raise InputError(f"say which type '{name}' works on, as in {example}")
    elif name in _ON_INTEGERS:
        shape, effects = _ON_INTEGERS[name]
    else:
        check_operations(Expression(name, [literal(0)] * count), "its meaning")
        return OperationType([INTEGER] * count, INTEGER, _PLAIN)
    operands, _, result = shape.partition(">")
    types = {"x": INTEGER, "f": precision, "g": source, "": ""}
    return OperationType([types[each] for each in operands], types[result], effects)
