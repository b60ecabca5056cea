"""Types, and the sizes and offsets that a module's target gives them."""

from __future__ import annotations

from collections.abc import Sequence

from imugi.analysis.memory.pointers import constant_offset
from imugi.api import core
from imugi.api.handles import Handle, Row, unwrap, unwrap_all, wrap
from imugi.api.values import Value
from imugi.ir import limits, types
from imugi.ir.type_rules import is_lane_type, is_member_type, is_value_type
from imugi.ir.verify.types import is_sized
from imugi.support.errors import EditError


class Type(Handle, of=core.Type):
    """A type. `int_type` and its kin make them, and `is` compares them."""

    __slots__ = ()
    _ir: core.Type

    @property
    def is_int(self) -> bool:
        """Whether it is an integer type."""
        return self._ir.is_int

    @property
    def is_float(self) -> bool:
        """Whether it is a floating-point type of any width."""
        return self._ir.is_float

    @property
    def is_pointer(self) -> bool:
        """Whether it is a pointer."""
        return self._ir.is_pointer

    @property
    def is_vector(self) -> bool:
        """Whether it is a vector."""
        return self._ir.is_vector

    @property
    def is_array(self) -> bool:
        """Whether it is an array."""
        return self._ir.kind == core.Kind.ARRAY

    @property
    def is_struct(self) -> bool:
        """Whether it is a struct."""
        return self._ir.kind == core.Kind.STRUCT

    @property
    def is_function(self) -> bool:
        """Whether it is the type of a function's code. A function as a value is a pointer."""
        return self._ir.kind == core.Kind.FUNCTION

    @property
    def is_variadic(self) -> bool:
        """Whether it is a function type that ends in `...`."""
        return self._ir.variadic

    @property
    def is_sized(self) -> bool:
        """Whether it has a size, which `void`, functions and opaque structs lack."""
        return is_sized(self._ir)

    @property
    def is_scalable(self) -> bool:
        """Whether its size is a multiple of `vscale`, as that of `<vscale x 2 x i32>` is."""
        return self._ir.holds_scalable

    @property
    def width(self) -> int:
        """The bits of an integer or a float, and 0 for any other type."""
        return self._ir.width

    @property
    def element(self) -> Type:
        """The element of an array or a vector, or the result of a function type."""
        return wrap(self._ir.element)

    @property
    def count(self) -> int:
        """The number of elements of an array or a vector; the least, if it is scalable."""
        return self._ir.count

    @property
    def fields(self) -> list[Type]:
        """The fields of a struct, or the parameters of a function type."""
        return Row(map(wrap, self._ir.fields))

    @property
    def name(self) -> str:
        """The name of a named struct, such as `struct.node`, or else nothing."""
        return self._ir.name if self._ir.identified else ""


VOID = wrap(types.VOID)
I1 = wrap(types.I1)
I8 = wrap(types.I8)
I16 = wrap(types.I16)
I32 = wrap(types.I32)
I64 = wrap(types.I64)
PTR = wrap(types.PTR)
FLOAT = wrap(types.FLOAT)
DOUBLE = wrap(types.DOUBLE)


def _within(what: str, number: int, least: int, most: int) -> int:
    if not isinstance(number, int):
        raise TypeError(f"{what} must be an int, not {type(number).__name__}")
    if not least <= number <= most:
        raise EditError(f"{what} must be from {least} to {most}, not {number}")
    return int(number)


def member_types(fields: Sequence[Type]) -> list[core.Type]:
    found = unwrap_all(fields, core.Type)
    for each in found:
        if not is_member_type(each):
            raise EditError(f"an array or a struct cannot hold {each}")
        if each.depth >= limits.MAX_NESTING:
            raise EditError(f"types cannot be nested more than {limits.MAX_NESTING} deep")
    return found


def int_type(width: int) -> Type:
    """The integer type of this many bits."""
    return wrap(types.int_type(_within("a width", width, 1, limits.MAX_INT_WIDTH)))


def array_type(element: Type, count: int) -> Type:
    """The type `[count x element]`."""
    count = _within("an array's count", count, 0, limits.MAX_ARRAY_LENGTH)
    return wrap(types.array_type(member_types([element])[0], count))


def vector_type(element: Type, count: int) -> Type:
    """The type `<count x element>`."""
    lane = unwrap(element, core.Type)
    if not is_lane_type(lane):
        raise EditError(f"a vector cannot hold {lane}")
    count = _within("a vector's count", count, 1, limits.MAX_VECTOR_LENGTH)
    return wrap(types.vector_type(lane, count))


def struct_type(fields: Sequence[Type], packed: bool = False) -> Type:
    """The struct of these fields. `Module.add_struct` makes one that has a name."""
    return wrap(types.struct_type(member_types(fields), bool(packed)))


def function_type(result: Type, parameters: Sequence[Type], variadic: bool = False) -> Type:
    """The type of a function. With `variadic`, it takes any further arguments, as `printf` does."""
    returned = unwrap(result, core.Type)
    taken = unwrap_all(parameters, core.Type)
    for each in taken if returned is types.VOID else [returned, *taken]:
        if not is_value_type(each):
            raise EditError(f"a function cannot take or give a value of type {each}")
    return wrap(types.function_type(returned, taken, bool(variadic)))


class Layout:
    """Sizes and offsets in bytes, on the target of a module. `Module.layout` gives it.

    The size of a scalable type is not known until the program runs, so asking for it raises
    `ValueError`. Ask `least` instead.
    """

    __slots__ = ("_is_least", "_module")

    def __init__(self, module: core.Module, is_least: bool = False) -> None:
        self._module = module
        self._is_least = is_least

    @property
    def least(self) -> Layout:
        """The layout where `vscale` is 1. Multiply the size of a scalable type by `vscale`."""
        return Layout(self._module, True)

    @property
    def size_type(self) -> Type:
        """The integer type that is as wide as an address, like C's `size_t`."""
        return wrap(self._module.layout.index_type(types.PTR))

    def size_of(self, type: Type) -> int:
        """C's `sizeof`: the distance between elements of an array."""
        return self._module.layout.least.size_of(self._measurable(type))

    def store_size(self, type: Type) -> int:
        """The bytes that a load or a store of this type touches."""
        return self._module.layout.least.store_size(self._measurable(type))

    def alignment_of(self, type: Type) -> int:
        """The alignment that the ABI demands."""
        return self._module.layout.alignment_of(_sized(type))

    def offset_of(self, type: Type, index: int) -> int:
        """Where a field of a struct, or an element of an array, starts."""
        whole = _sized(type)
        if not whole.is_vector:  # Lanes lie at fixed places, however many there are.
            self._measurable(type)
        if not 0 <= index < whole.member_count:
            raise IndexError(f"{whole} has no member {index}")
        return self._module.layout.least.offset_of(whole, index)

    def constant_offset(self, address: Value) -> int | None:
        """What a `getelementptr` adds to its pointer, if that is a constant."""
        value = unwrap(address, core.Value)
        opcode = value.operator if isinstance(value, core.ConstantExpression) else value.opcode
        if opcode != core.Op.GETELEMENTPTR:
            return None
        return constant_offset(value, self._module.layout)

    def __repr__(self) -> str:
        return f"<Layout with {self._module.layout.pointer_width()}-bit pointers>"

    def _measurable(self, type: Type) -> core.Type:
        found = _sized(type)
        if found.holds_scalable and not self._is_least:
            raise ValueError(
                f"the size of {found} is not known until the program runs; ask `layout.least`"
            )
        return found


def _sized(type: Type) -> core.Type:
    found = unwrap(type, core.Type)
    if not is_sized(found):
        raise ValueError(f"{found} has no size")
    return found
