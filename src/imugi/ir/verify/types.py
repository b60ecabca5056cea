"""What a type is good for."""

from __future__ import annotations

from typing import Final

from imugi.ir.types import X86_AMX, Kind, Type


class Trait:
    UNSIZED: Final = 1
    NOT_GLOBAL: Final = 2
    NOT_LOCAL: Final = 4


# Target types with a size, by the start of their names.
_TARGET_TRAITS: Final = {
    "spirv.Padding": Trait.NOT_LOCAL,
    "spirv.IntegralConstant": Trait.UNSIZED | Trait.NOT_GLOBAL | Trait.NOT_LOCAL,
    "spirv.Literal": Trait.UNSIZED | Trait.NOT_GLOBAL | Trait.NOT_LOCAL,
    "spirv.": 0,
    "dx.": 0,
    "aarch64.svcount": Trait.NOT_GLOBAL,
    "riscv.vector.tuple": Trait.NOT_GLOBAL,
    "amdgcn.named.barrier": Trait.NOT_LOCAL,
    "llvm.test.vectorelement": Trait.NOT_GLOBAL,
}
_STRUCT_TRAITS: Final[dict[Type, int]] = {}


def traits(type: Type) -> int:
    kind = type.kind
    if Kind.INT <= kind <= Kind.POINTER or type is X86_AMX:
        return 0
    if kind == Kind.VECTOR or kind == Kind.ARRAY:
        return traits(type.element) | (Trait.NOT_GLOBAL if type.scalable else 0)
    if kind == Kind.STRUCT and not type.opaque:
        found = _STRUCT_TRAITS.get(type)
        if found is None:
            found = _STRUCT_TRAITS[type] = _struct_traits(type.fields)
        return found
    if kind != Kind.TARGET:
        return Trait.UNSIZED
    for start, found in _TARGET_TRAITS.items():
        if type.name.startswith(start):
            return found
    return Trait.UNSIZED | Trait.NOT_GLOBAL | Trait.NOT_LOCAL


def _struct_traits(fields: list[Type]) -> int:
    found = 0
    for field in fields:
        found |= traits(field)
    if any([each.holds_scalable for each in fields]):
        if not all([each is fields[0] and each.scalable for each in fields]):
            found |= Trait.UNSIZED
    return found


def is_sized(type: Type) -> bool:
    return not traits(type) & Trait.UNSIZED


def holds_floats(type: Type) -> bool:
    """Is it a float, or a vector, an array or a uniform literal struct of them?"""
    if type.kind == Kind.STRUCT and type.fields and not type.identified:
        return type.fields[0].scalar.is_float and all(
            each is type.fields[0] for each in type.fields
        )
    while type.kind == Kind.ARRAY:
        type = type.element
    return type.scalar.is_float
