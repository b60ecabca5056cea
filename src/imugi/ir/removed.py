"""Metadata is no use of a global, so it may name one that has since been removed."""

from imugi.ir.constants import BlockAddress
from imugi.ir.globals import Global
from imugi.ir.value import Value


def names_removed_global(value: Value) -> bool:
    """Is it a constant that holds such a global, at any depth?"""
    stack = [value] if value.is_constant else []
    seen: set[Value] = set()
    while stack:
        part = stack.pop()
        symbol = part.function if isinstance(part, BlockAddress) else part
        if isinstance(symbol, Global) and symbol.parent is None:
            return True
        if part.operands and part not in seen:
            seen.add(part)
            stack.extend(part.operands)
    return False
