"""The classes by which a core says how long an instruction takes."""

from typing import Final

# Each class, and the operations that put an instruction in it. The first that applies wins.
_BY_OPERATION: Final = {
    "branch": "branch",
    "csr": "read_csr write_csr trap_return fence fence_instructions wait",
    "atomic": "reserve is_reserved",
    "fdiv": "fdiv frem",
    "fsqrt": "sqrt",
    "fma": "fma",
    "fmul": "fmul",
    "fadd": "fadd fsub",
    "fcvt": (
        "fpext fptrunc fptosi fptoui fptosi32 fptoui32 fptosi32_modular sitofp uitofp round "
        "round_exact"
    ),
    "fcmp": "feq flt fle flt_quiet fle_quiet fmin fmax fminimum fmaximum fclass",
    "fmove": "fneg fabs copysign xorsign to_bits high_bits from_bits from_halves",
    "divide": "udiv sdiv urem srem udiv32 sdiv32 urem32 srem32",
    "multiply": "mul mulhu mulhs mulhsu clmul clmulh",
}
TIMING_CLASSES: Final = [*_BY_OPERATION, "load", "store", "jump", "shift", "alu"]
_CLASS_OF: Final = {each: name for name, all in _BY_OPERATION.items() for each in all.split()}


def timing_of(operations: list[str], reads: list[str], writes: list[str]) -> str:
    """The class that a meaning suggests. A shift must say that it is one: `lui` shifts too."""
    best = len(TIMING_CLASSES) - 1
    for operation in operations:
        best = min(best, TIMING_CLASSES.index(_CLASS_OF.get(operation.partition(".")[0], "alu")))
    name = TIMING_CLASSES[best]
    if name in ("branch", "csr", "atomic"):
        return name
    if "pc" in writes:
        return "jump"
    if "memory" in reads:
        return "atomic" if "memory" in writes else "load"
    return "store" if "memory" in writes else name
