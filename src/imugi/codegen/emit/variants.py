"""Marks the names through which a call may pass or keep values in vector registers.

The dynamic linker binds a name at its first call, with code that may spoil any vector register. It
binds one that is marked `.variant_cc` at the start instead. It sees only the caller's own table of
symbols, so declarations, aliases and ifuncs need the mark as much as definitions do. One mark too
many is harmless.
"""

from __future__ import annotations

from imugi.analysis.global_uses import GlobalUses
from imugi.codegen.emit.symbols import Symbols
from imugi.ir.conventions import FIXED_VECTOR_CONVENTIONS, PRIVATE_CONVENTIONS, VECTOR_CONVENTION
from imugi.ir.function import Function
from imugi.ir.globals import Global, GlobalAlias
from imugi.ir.opcodes import Op
from imugi.ir.types import Kind, vectors_within


def variant_marks(symbols: Symbols) -> list[str]:
    """For all but the definitions that owe their callers registers, which `emit_function` marks."""
    uses: GlobalUses | None = None
    lines: list[str] = []
    for symbol in symbols.globals:
        if symbol.is_local:
            continue
        is_marked = _is_variant(symbol)
        if symbol.opcode == Op.IFUNC and not is_marked:  # Only its calls state a convention.
            uses = uses or GlobalUses(symbols.module)
            users = uses.other_users(symbol)
            is_marked = any([each.is_call and _keeps_vectors(each.predicate) for each in users])
        elif isinstance(symbol, Function) and is_marked:
            if symbol.is_declaration or symbol.linkage == "available_externally":
                # To mention an unused one would draw its definition out of an archive.
                uses = uses or GlobalUses(symbols.module)
                is_marked = bool(uses.calls(symbol) or uses.other_users(symbol))
                is_marked = is_marked or uses.is_held(symbol)
            else:
                is_marked = symbol.calling_convention in PRIVATE_CONVENTIONS
        if is_marked:
            lines.append(f"\t.variant_cc\t{symbols.of(symbol).name}")
    return lines


def _keeps_vectors(convention: int) -> bool:
    return convention == VECTOR_CONVENTION or convention in FIXED_VECTOR_CONVENTIONS


def _is_variant(symbol: Global) -> bool:
    if isinstance(symbol, GlobalAlias) and symbol.opcode != Op.IFUNC:
        target = symbol.target
        while isinstance(target, GlobalAlias) and target.opcode != Op.IFUNC:
            target = target.target
        if isinstance(target, Global):
            symbol = target
    if isinstance(symbol, Function):
        if symbol.intrinsic:
            return False
        if _keeps_vectors(symbol.calling_convention):
            return True
    type = symbol.value_type
    return type.kind == Kind.FUNCTION and bool(vectors_within([type.element, *type.fields]))
