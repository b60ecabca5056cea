"""Types. All but identified structs are interned, so `is` compares them."""

from __future__ import annotations

from typing import Final, final

from imugi.support.names import quote, spell_name


class Kind:
    VOID: Final = 0
    INT: Final = 1
    FLOAT: Final = 2  # `name` says which.
    POINTER: Final = 3
    VECTOR: Final = 4
    ARRAY: Final = 5
    STRUCT: Final = 6
    FUNCTION: Final = 7
    TARGET: Final = 8
    OTHER: Final = 9  # label, metadata, token, x86_amx


@final
class Type:
    """Any type; `kind` says which fields mean something."""

    def __init__(self, kind: int, text: str) -> None:
        self.kind = kind
        self.text = text  # As the IR spells it where it is used.
        self.width = 0  # Bits of an integer or a float.
        self.name = ""  # Of a float, an identified struct or a target type.
        self.address_space = 0
        self.element = self  # Of an array or a vector; a function's result.
        self.count = 0
        self.scalable = False
        self._has_scalable_parts = False  # Of a struct or a target type.
        self.fields: list[Type] = []  # Of a struct; a function's or a target type's parameters.
        self.numbers: list[int] = []  # A target type's integer parameters.
        self.packed = False
        self.identified = False
        self.opaque = False
        self.variadic = False
        self.depth = 0  # Of nesting, which readers limit so that walks may recurse.
        self.handle: object = None  # What stands for it in `imugi.api`.
        self.is_int = kind == Kind.INT
        self.is_float = kind == Kind.FLOAT
        self.is_pointer = kind == Kind.POINTER
        self.is_vector = kind == Kind.VECTOR
        self.is_aggregate = kind == Kind.ARRAY or kind == Kind.STRUCT

    @property
    def scalar(self) -> Type:
        """A vector's element, or the type itself."""
        return self.element if self.is_vector else self

    @property
    def holds_scalable(self) -> bool:
        """Is its size a multiple of `vscale`?"""
        if self.kind == Kind.ARRAY:  # It may be older than the body of its element.
            return self.element.holds_scalable
        return self.scalable or self._has_scalable_parts

    @property
    def member_count(self) -> int:
        return len(self.fields) if self.kind == Kind.STRUCT else self.count

    def member(self, index: int) -> Type:
        """The type at `index` in a struct, an array or a vector."""
        return self.fields[index] if self.kind == Kind.STRUCT else self.element

    def with_scalar(self, scalar: Type) -> Type:
        """`scalar`, as a vector of this shape if this is a vector."""
        return vector_type(scalar, self.count, self.scalable) if self.is_vector else scalar

    def set_body(self, fields: list[Type], packed: bool = False) -> None:
        self.fields = fields
        self.packed = packed
        self.opaque = False
        self.depth = 1 + max([field.depth for field in fields], default=0)
        self.note_scalable_fields()

    def note_scalable_fields(self) -> None:
        self._has_scalable_parts = any(field.holds_scalable for field in self.fields)

    def __repr__(self) -> str:
        return self.text


_INTS: Final[dict[int, Type]] = {}
_POINTERS: Final[dict[int, Type]] = {}
_DERIVED: Final[dict[object, Type]] = {}


def int_type(width: int) -> Type:
    found = _INTS.get(width)
    if found is None:
        found = _INTS[width] = Type(Kind.INT, f"i{width}")
        found.width = width
    return found


def pointer_type(address_space: int = 0) -> Type:
    found = _POINTERS.get(address_space)
    if found is None:
        text = f"ptr addrspace({address_space})" if address_space else "ptr"
        found = _POINTERS[address_space] = Type(Kind.POINTER, text)
        found.address_space = address_space
    return found


def _sequence(kind: int, element: Type, count: int, scalable: bool) -> Type:
    key = (kind, element, count, scalable)
    found = _DERIVED.get(key)
    if found is None:
        inner = f"{'vscale x ' if scalable else ''}{count} x {element.text}"
        found = _DERIVED[key] = Type(kind, f"[{inner}]" if kind == Kind.ARRAY else f"<{inner}>")
        found.element = element
        found.count = count
        found.scalable = scalable
        found.depth = element.depth + 1
    return found


def array_type(element: Type, count: int) -> Type:
    return _sequence(Kind.ARRAY, element, count, False)


def vector_type(element: Type, count: int, scalable: bool = False) -> Type:
    return _sequence(Kind.VECTOR, element, count, scalable)


def struct_body_text(fields: list[Type], packed: bool) -> str:
    body = "{ " + ", ".join([field.text for field in fields]) + " }" if fields else "{}"
    return f"<{body}>" if packed else body


def struct_type(fields: list[Type], packed: bool = False) -> Type:
    """The literal struct with these fields."""
    key = (Kind.STRUCT, tuple(fields), packed)
    found = _DERIVED.get(key)
    if found is None:
        found = _DERIVED[key] = Type(Kind.STRUCT, struct_body_text(fields, packed))
        found.set_body(list(fields), packed)
    return found


def identified_struct(name: str, number: int = 0) -> Type:
    """A new struct, opaque until `set_body`. One without a name is spelled by `number`."""
    made = Type(Kind.STRUCT, "%" + (spell_name(name) if name else str(number)))
    made.name = name
    made.identified = made.opaque = True
    return made


def function_type(result: Type, parameters: list[Type], variadic: bool = False) -> Type:
    key = (Kind.FUNCTION, result, tuple(parameters), variadic)
    found = _DERIVED.get(key)
    if found is None:
        listed = [parameter.text for parameter in parameters] + (["..."] if variadic else [])
        found = _DERIVED[key] = Type(Kind.FUNCTION, f"{result.text} ({', '.join(listed)})")
        found.set_body(list(parameters))
        found.element = result
        found.variadic = variadic
        found._has_scalable_parts = False
        found.depth = max(found.depth, result.depth + 1)
    return found


def target_type(name: str, parameters: list[Type], numbers: list[int]) -> Type:
    key = (Kind.TARGET, name, tuple(parameters), tuple(numbers))
    found = _DERIVED.get(key)
    if found is None:
        listed = [quote(name), *[each.text for each in parameters], *[str(n) for n in numbers]]
        found = _DERIVED[key] = Type(Kind.TARGET, f"target({', '.join(listed)})")
        found.set_body(list(parameters))
        found.name = name
        found.numbers = list(numbers)
        found._has_scalable_parts = name in ("riscv.vector.tuple", "aarch64.svcount")
    return found


def vectors_within(types: list[Type]) -> list[Type]:
    """The vectors and tuples of vectors among these types and their members."""
    found: list[Type] = []
    seen: set[Type] = set()
    pending = types.copy()
    while pending:
        type = pending.pop()
        if not type.is_aggregate:
            if type.is_vector or type.holds_scalable:
                found.append(type)
        elif type not in seen:
            seen.add(type)
            pending += type.fields if type.kind == Kind.STRUCT else [type.element]
    return found


def _float(name: str, width: int) -> Type:
    made = Type(Kind.FLOAT, name)
    made.name = name
    made.width = width
    return made


VOID: Final = Type(Kind.VOID, "void")
LABEL: Final = Type(Kind.OTHER, "label")
METADATA: Final = Type(Kind.OTHER, "metadata")
TOKEN: Final = Type(Kind.OTHER, "token")
X86_AMX: Final = Type(Kind.OTHER, "x86_amx")
I1: Final = int_type(1)
I8: Final = int_type(8)
I16: Final = int_type(16)
I32: Final = int_type(32)
I64: Final = int_type(64)
PTR: Final = pointer_type()
HALF: Final = _float("half", 16)
BFLOAT: Final = _float("bfloat", 16)
FLOAT: Final = _float("float", 32)
DOUBLE: Final = _float("double", 64)
X86_FP80: Final = _float("x86_fp80", 80)
FP128: Final = _float("fp128", 128)
PPC_FP128: Final = _float("ppc_fp128", 128)
