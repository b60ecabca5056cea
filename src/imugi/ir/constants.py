"""Constants. They are interned and have one form each, so `is` compares them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from imugi.ir.opcodes import Op
from imugi.ir.types import I1, I8, PTR, Kind, Type, array_type
from imugi.ir.value import NO_OPERANDS, Value
from imugi.support.bits import to_signed, to_unsigned
from imugi.support.errors import EditError

if TYPE_CHECKING:
    from imugi.ir.block import Block
    from imugi.ir.function import Function

ASSEMBLY_KEYWORDS: Final = ["sideeffect", "alignstack", "inteldialect", "unwind"]


class Constant(Value):
    """As itself: `NULL` (null, zeroinitializer, none), `UNDEF`, `POISON`, `AGGREGATE`, `SPLAT`."""

    def __init__(self, opcode: int, type: Type, operands: list[Value]) -> None:
        super().__init__(opcode, type, operands)
        # The first global that it names, or itself. That one interns it, and so frees it.
        self.keeper: Constant | None = _keeper_among(operands)
        self.kept: dict[object, Constant] | None = None


@final
class ConstantInt(Constant):
    def __init__(self, type: Type, signed: int) -> None:
        super().__init__(Op.INT, type, NO_OPERANDS)
        self.signed = signed
        self.unsigned = to_unsigned(signed, type.width)


@final
class ConstantFloat(Constant):
    def __init__(self, type: Type, bits: int) -> None:
        super().__init__(Op.FLOAT, type, NO_OPERANDS)
        self.bits = bits


@final
class ConstantBytes(Constant):
    """An array of i8 that is not all zeros."""

    def __init__(self, data: bytes) -> None:
        super().__init__(Op.BYTES, array_type(I8, len(data)), NO_OPERANDS)
        self.data = data


@final
class ConstantExpression(Constant):
    def __init__(self, operator: int, type: Type, operands: list[Value]) -> None:
        super().__init__(Op.EXPRESSION, type, operands)
        self.operator = operator
        self.flags = 0
        self.subtype = type  # What a getelementptr indexes.
        self.in_range: tuple[int, int] | None = None


@final
class BlockAddress(Constant):
    """Made by `Block.take_address`, or by a reader that binds `block` once it has the body."""

    def __init__(self, function: Function, block: Block | None) -> None:
        super().__init__(Op.BLOCK_ADDRESS, function.type, NO_OPERANDS)
        self.keeper = function
        self.function = function
        self.block = block  # None once the block is erased; it then reads as `inttoptr (i32 1)`.


@final
class InlineAsm(Value):
    def __init__(self, text: str, constraints: str, keywords: list[str]) -> None:
        super().__init__(Op.INLINE_ASM, PTR, NO_OPERANDS)
        self.text = text
        self.constraints = constraints
        self.keywords = keywords  # Some of `ASSEMBLY_KEYWORDS`.

    @property
    def indirect_arguments(self) -> list[bool]:
        """For each argument that the constraints call for: is it the address of an operand?"""
        found: list[bool] = []
        for constraint in self.constraints.split(","):
            is_indirect = constraint.lstrip("=").startswith("*")
            if is_indirect or constraint[:1] not in "=~!":
                found.append(is_indirect)
        return found


_INTS: Final[dict[Type, dict[int, ConstantInt]]] = {}
_OTHERS: Final[dict[object, Constant]] = {}


def _keeper_among(operands: list[Value]) -> Constant | None:
    for operand in operands:
        if isinstance(operand, Constant) and operand.keeper is not None:
            return operand.keeper
    return None


def _table_for(operands: list[Value]) -> dict[object, Constant]:
    keeper = _keeper_among(operands)
    if keeper is None:
        return _OTHERS
    if keeper.kept is None:
        keeper.kept = {}
    return keeper.kept


def const_int(type: Type, value: int) -> ConstantInt:
    """`value`, wrapped to a scalar integer type."""
    table = _INTS.get(type)
    if table is None:
        if not type.is_int:
            raise EditError(f"an integer constant cannot have type {type}")
        table = _INTS[type] = {}
    found = table.get(value)
    if found is None:
        signed = to_signed(value, type.width)
        found = table.get(signed)
        if found is None:
            found = table[signed] = ConstantInt(type, signed)
    return found


TRUE: Final = const_int(I1, 1)
FALSE: Final = const_int(I1, 0)


def const_bool(value: bool) -> ConstantInt:
    return TRUE if value else FALSE


def const_ints(type: Type, value: int) -> Constant:
    """`value` as an integer, or in every lane of a vector."""
    return const_splat(type, const_int(type.scalar, value))


def const_float(type: Type, bits: int) -> ConstantFloat:
    key = (Op.FLOAT, type, bits)
    found = _OTHERS.get(key)
    if not isinstance(found, ConstantFloat):
        found = _OTHERS[key] = ConstantFloat(type, bits)
    return found


def _plain(opcode: int, type: Type, operands: list[Value]) -> Constant:
    key = (opcode, type, tuple(operands))
    table = _table_for(operands)
    found = table.get(key)
    if found is None:
        found = table[key] = Constant(opcode, type, operands)
    return found


def const_null(type: Type) -> Constant:
    """All bits zero, in any type."""
    if type.is_int:
        return const_int(type, 0)
    return const_float(type, 0) if type.is_float else _plain(Op.NULL, type, NO_OPERANDS)


def const_undef(type: Type) -> Constant:
    return _plain(Op.UNDEF, type, NO_OPERANDS)


def const_poison(type: Type) -> Constant:
    return _plain(Op.POISON, type, NO_OPERANDS)


def const_bytes(data: bytes) -> Constant:
    if not data.strip(b"\0"):
        return const_null(array_type(I8, len(data)))
    found = _OTHERS.get(data)
    if found is None:
        found = _OTHERS[data] = ConstantBytes(data)
    return found


def _uniform(type: Type, element: Value) -> Constant | None:
    if element.opcode == Op.UNDEF or element.opcode == Op.POISON:
        return _plain(element.opcode, type, NO_OPERANDS)
    return const_null(type) if is_null(element) else None


def const_splat(type: Type, element: Constant) -> Constant:
    """`element` in every lane; itself if `type` is no vector."""
    if not type.is_vector:
        return element
    return _uniform(type, element) or _plain(Op.SPLAT, type, [element])


def const_aggregate(type: Type, elements: list[Value]) -> Constant:
    """The struct, array or vector of these constants."""
    if all(is_null(element) for element in elements):
        return const_null(type)
    first = elements[0]
    if type.is_vector and all(element is first for element in elements):
        assert isinstance(first, Constant)
        return const_splat(type, first)
    if first.opcode in (Op.UNDEF, Op.POISON) and all(e.opcode == first.opcode for e in elements):
        return _plain(first.opcode, type, NO_OPERANDS)
    if type.kind == Kind.ARRAY and type.element is I8:
        numbers = [element.unsigned for element in elements if isinstance(element, ConstantInt)]
        if len(numbers) == len(elements):
            return const_bytes(bytes(numbers))
    return _plain(Op.AGGREGATE, type, elements.copy())


def const_expression(
    operator: int,
    type: Type,
    operands: list[Value],
    flags: int = 0,
    subtype: Type | None = None,
    in_range: tuple[int, int] | None = None,
) -> Constant:
    """The expression as given, unfolded."""
    key = (Op.EXPRESSION, operator, type, tuple(operands), flags, subtype or type, in_range)
    table = _table_for(operands)
    found = table.get(key)
    if found is None:
        made = ConstantExpression(operator, type, operands.copy())
        made.flags = flags
        made.subtype = subtype or type
        made.in_range = in_range
        found = table[key] = made
    return found


def is_null(value: Value) -> bool:
    if isinstance(value, ConstantInt):
        return value.signed == 0
    if isinstance(value, ConstantFloat):
        return value.bits == 0
    return value.opcode == Op.NULL


def is_undefined(value: Value) -> bool:
    """Is it `undef` or `poison`?"""
    return value.opcode == Op.UNDEF or value.opcode == Op.POISON


def element_of(value: Value, index: int) -> Constant | None:
    """A member of a constant struct, array or vector, if it can be told."""
    opcode = value.opcode
    if not 0 <= index < value.type.member_count:
        return None
    if opcode == Op.AGGREGATE or opcode == Op.SPLAT:
        element = value.operands[index if opcode == Op.AGGREGATE else 0]
        assert isinstance(element, Constant)
        return element
    if isinstance(value, ConstantBytes):
        return const_int(I8, value.data[index])
    return _uniform(value.type.member(index), value)
