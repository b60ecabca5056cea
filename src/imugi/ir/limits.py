"""How large an input may be. Both readers refuse more, so that walks over types may recurse."""

from typing import Final

from imugi.ir.types import Kind, Type

MAX_NESTING: Final = 200  # Of types, of constants and of metadata written inline.
MAX_INT_WIDTH: Final = 1 << 16  # LLVM allows 2^23, where one multiplication takes seconds.
MAX_ALIGNMENT: Final = 1 << 32
MAX_ADDRESS_SPACE: Final = (1 << 24) - 1
MAX_VECTOR_LENGTH: Final = (1 << 32) - 1
MAX_ARRAY_LENGTH: Final = (1 << 64) - 1
MAX_DIGITS: Final = 100_000  # Of a decimal number.


def _members(type: Type) -> list[Type]:
    has_element = type.kind in (Kind.ARRAY, Kind.VECTOR, Kind.FUNCTION)
    return [type.element, *type.fields] if has_element else type.fields


def check_struct_types(structs: list[Type]) -> tuple[Type, str] | None:
    """Brings up to date what forward references leave stale. Returns a fault and its struct."""
    finished: dict[Type, bool] = {}
    for root in structs:
        stack = [(root, False)]
        while stack:
            type, is_leaving = stack.pop()
            if is_leaving:
                type.depth = max([member.depth + 1 for member in _members(type)], default=0)
                if type.depth > MAX_NESTING:
                    return root, f"types are nested more than {MAX_NESTING} deep"
                if type.kind == Kind.STRUCT:
                    type.note_scalable_fields()
                finished[type] = True
            elif type not in finished:
                finished[type] = False
                stack.append((type, True))
                stack.extend([(member, False) for member in _members(type)])
            elif not finished[type]:
                return root, f"type {type} contains itself; use a pointer"
    return None
