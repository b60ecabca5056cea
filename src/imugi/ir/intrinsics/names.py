"""The names of intrinsics: a base such as `llvm.smax`, then a suffix for each overloaded type."""

from typing import Final

from imugi.ir.opcodes import OPCODE_NAMES
from imugi.ir.types import Kind, Type

# They ask what the compiler knows, and are answered as late as can be.
QUESTIONS: Final = ("is.constant", "objectsize")
_FLOAT_SUFFIXES: Final = {
    "half": "f16",
    "bfloat": "bf16",
    "float": "f32",
    "double": "f64",
    "x86_fp80": "f80",
    "fp128": "f128",
    "ppc_fp128": "ppcf128",
}
_SUFFIX_STARTS: Final = ("i", "f", "bf", "ppcf", "p", "v", "nxv", "a")


def _is_type_suffix(part: str) -> bool:
    for start in _SUFFIX_STARTS:
        if part.startswith(start) and part[len(start) : len(start) + 1].isdigit():
            return True
    return part.startswith(("sl_", "s_", "f_", "isVoid", "triscv"))


def intrinsic_base_name(name: str) -> str:
    """For `llvm.sadd.with.overflow.i32`, "sadd.with.overflow"."""
    parts = name.split(".")[1:]
    end = 1
    while end < len(parts) and not _is_type_suffix(parts[end]):
        end += 1
    base = ".".join(parts[:end])
    # Tables list operations and intrinsics side by side, and an unknown `llvm.add` is no `add`.
    # Only `trunc` is the name of both.
    return name if base in OPCODE_NAMES and base != "trunc" else base


def type_suffix(type: Type) -> str:
    kind = type.kind
    if kind == Kind.FLOAT:
        return _FLOAT_SUFFIXES[type.name]
    if kind == Kind.POINTER:
        return f"p{type.address_space}"
    if kind == Kind.VECTOR:
        return f"{'nx' if type.scalable else ''}v{type.count}{type_suffix(type.element)}"
    if kind == Kind.ARRAY:
        return f"a{type.count}{type_suffix(type.element)}"
    if kind == Kind.STRUCT and type.identified:
        return f"s_{type.name}s"
    inner = [type_suffix(field) for field in type.fields]
    if kind == Kind.STRUCT:
        return f"sl_{''.join(inner)}s"
    if kind == Kind.FUNCTION:
        return f"f_{type_suffix(type.element)}{''.join(inner)}{'vararg' if type.variadic else ''}f"
    if kind == Kind.TARGET:
        return "_".join([f"t{type.name}", *inner, *[str(n) for n in type.numbers]]) + "t"
    return {"void": "isVoid", "metadata": "Metadata", "x86_amx": "x86amx"}.get(type.text, type.text)


def intrinsic_name(base: str, overloads: list[Type]) -> str:
    return ".".join(["llvm", base, *[type_suffix(type) for type in overloads]])
