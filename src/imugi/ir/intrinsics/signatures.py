"""Finds an intrinsic by its name, and matches a signature against its own."""

from __future__ import annotations

from typing import Final, final

from imugi.ir.intrinsics.names import intrinsic_name
from imugi.ir.intrinsics.table import INTRINSICS, TARGET_PREFIXES
from imugi.ir.types import Kind, Type, int_type


@final
class Intrinsic:
    def __init__(self, base: str, signature: str, attributes: str) -> None:
        slots = [slot.split("+") for slot in signature.split()]
        self.base = base
        self.is_variadic = slots[-1] == ["..."]
        self.results = slots[0][0].split(",")
        self.parameters = [slot[0] for slot in slots[1:] if slot != ["..."]]
        self.slot_attributes = [slot[1:] for slot in slots]  # The result's, then each parameter's.
        self.attributes = attributes.split()
        self.is_overloaded = any(each[0].isupper() for each in self.results + self.parameters)

    def full_name(self, signature: Type) -> str:
        """The name that a declaration of this type must have; empty if the type does not fit."""
        result = signature.element
        results = [result]
        if len(self.results) > 1:
            is_plain = result.kind == Kind.STRUCT and not result.identified and not result.packed
            results = result.fields if is_plain else []
        if len(results) != len(self.results) or len(signature.fields) != len(self.parameters):
            return ""
        pairs = list(zip(self.results + self.parameters, results + signature.fields))
        overloads = [type for pattern, type in pairs if pattern[0].isupper()]
        fits = all(_fits(pattern, type, overloads) for pattern, type in pairs)
        if not fits or signature.variadic != self.is_variadic:
            return ""
        return intrinsic_name(self.base, overloads)


def _fits(pattern: str, type: Type, overloads: list[Type]) -> bool:
    if pattern[0].isdigit():
        number, _, change = pattern.partition(":")
        model = overloads[int(number)]
        if change == "lane":
            return model.is_vector and type is model.element
        if change == "int":
            return model.scalar.width > 0 and type is model.with_scalar(
                int_type(model.scalar.width)
            )
        return (
            type.scalar.text == change and model.with_scalar(type.scalar) is type
            if change
            else type is model
        )
    if pattern == "Int":
        return type.scalar.is_int
    if pattern == "Float":
        return type.scalar.is_float
    if pattern == "Ptr":
        return type.is_pointer
    if pattern == "Vector":
        return type.is_vector
    return pattern in ("Any", "?", type.text)


_ROWS: Final = {name: at for at, row in enumerate(INTRINSICS) for name in row[0].split()}
RISCV_VECTOR_PREFIXES: Final = ("riscv.v", "riscv.tuple.")
_KNOWN: Final[dict[str, Intrinsic]] = {}


def known_intrinsic(base: str) -> Intrinsic | None:
    found = _KNOWN.get(base)
    if found is None and base in _ROWS:
        _, signature, attributes = INTRINSICS[_ROWS[base]]
        found = _KNOWN[base] = Intrinsic(base, signature, attributes)
    elif found is None and base.startswith(RISCV_VECTOR_PREFIXES):
        from imugi.ir.intrinsics.riscv_vectors import riscv_vector_rows, riscv_vector_signature

        row = riscv_vector_rows().get(base)
        if row is not None:
            found = _KNOWN[base] = Intrinsic(base, riscv_vector_signature(base), row[1])
    return found


def find_intrinsic(name: str) -> Intrinsic | None:
    """The one that a function's name denotes, whatever its suffixes."""
    if not name.startswith("llvm."):
        return None
    base = name[5:]
    while base and known_intrinsic(base) is None:
        base = base.rpartition(".")[0]
    found = known_intrinsic(base)
    return found if found is not None and (found.is_overloaded or base == name[5:]) else None


def is_target_intrinsic(name: str) -> bool:
    """These pass through as they are: their signatures are not known."""
    has_prefix = name.startswith("llvm.") and name.split(".")[1] in TARGET_PREFIXES
    return has_prefix and find_intrinsic(name) is None


def intrinsic_bases() -> list[str]:
    return list(_ROWS)
