"""Values, and the constants that are no globals."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from imugi.api import core
from imugi.api.checks import checked_name, operand_for
from imugi.api.enums import OPCODES, Op
from imugi.api.handles import Handle, Row, Snapshot, unwrap, unwrap_all, wrap
from imugi.ir import constants, floats
from imugi.ir.type_rules import is_value_type
from imugi.ir.types import I8, VOID
from imugi.support.errors import EditError

if TYPE_CHECKING:
    from imugi.api.instructions import Instruction
    from imugi.api.types import Type


class Value(Handle, of=core.Value):
    """An instruction, an argument or a constant. It prints as IR, and may be a dictionary's key."""

    __slots__ = ()
    _ir: core.Value

    @property
    def type(self) -> Type:
        """Its type. That of a global is a pointer: see `Global.value_type`."""
        return wrap(self._ir.type)

    @property
    def opcode(self) -> Op:
        """What it is, such as `Op.ADD`, `Op.ARGUMENT` or `Op.INT`."""
        return OPCODES[self._ir.opcode]

    @property
    def name(self) -> str:
        """Its name without `%` or `@`. It is empty for most of clang's values: see `LocalNames`."""
        return self._ir.name

    @name.setter
    def name(self, name: str) -> None:
        value = self._ir
        if isinstance(value, core.Global):
            if name.startswith("llvm.") or value.name.startswith("llvm."):
                raise EditError("a name that starts with 'llvm.' cannot be given or changed")
            if value.parent is not None:
                value.parent.rename(value, checked_name(name))
        elif name and (not core.Is.LOCAL[value.opcode] or value.type is VOID):
            raise EditError(f"`{value!r}` cannot have a name")
        value.name = checked_name(name)

    @property
    def source_name(self) -> str | None:
        """What the source calls this function or variable, or the one that it holds, given `-g`."""
        from imugi.api.debug import source_name

        return source_name(self._ir)

    @property
    def operands(self) -> list[Value]:
        """The values that it uses. Blocks are not among them, and a call's callee is last."""
        return Row(map(wrap, self._ir.operands))

    @property
    def users(self) -> list[Instruction]:
        """The instructions that use it, once for each use.

        A global's include those that use it inside a constant expression. Other constants belong to
        no module, and have none.
        """
        return Snapshot(map(wrap, self._users()))

    @property
    def use_count(self) -> int:
        """The length of `users`."""
        return self._ir.use_count

    @property
    def is_constant(self) -> bool:
        """Whether it is a `Constant`, which a global's address is."""
        return self._ir.is_constant

    def replace_all_uses_with(self, other: Value) -> None:
        """Makes its users use `other`, but for `other` itself. `Global` has its own."""
        value = self._ir
        if not isinstance(value, core.Instruction | core.Argument):
            raise EditError("a constant does not know its users: call replace_operand on each")
        new = operand_for(value.function, other)
        own: list[int] = []
        if isinstance(new, core.Instruction) and new.opcode != core.Op.PHI:
            own = [index for index, each in enumerate(new.operands) if each is value]
        value.replace_all_uses_with(new)
        for index in own:
            unwrap(other, core.Instruction).set_operand(index, value)

    def _users(self) -> list[core.Instruction]:
        return self._ir.users_view()


class Constant(Value, of=core.Constant):
    """A value that is known before the program runs. `const_int` and its kin make them."""

    __slots__ = ()
    _ir: core.Constant

    @property
    def is_null(self) -> bool:
        """Whether all its bits are zero."""
        return constants.is_null(self._ir)

    @property
    def is_undefined(self) -> bool:
        """Whether it is `undef` or `poison`."""
        return constants.is_undefined(self._ir)

    @property
    def elements(self) -> list[Constant]:
        """The members of a struct, an array or a vector. Any other constant has none."""
        value = self._ir
        found = [constants.element_of(value, index) for index in range(value.type.member_count)]
        return Row([wrap(each) for each in found if each is not None])

    @property
    def data(self) -> bytes | None:
        """The bytes of an array of `i8`, such as a string with its final zero, or else `None`."""
        value = self._ir
        if isinstance(value, core.ConstantBytes):
            return value.data
        is_bytes = value.type.kind == core.Kind.ARRAY and value.type.element is I8
        return bytes(value.type.count) if is_bytes and self.is_null else None


class ConstantInt(Constant, of=core.ConstantInt):
    """An integer constant."""

    __slots__ = ()
    _ir: core.ConstantInt

    @property
    def signed(self) -> int:
        """Its bits read as two's complement, so that `true` is -1."""
        return self._ir.signed

    @property
    def unsigned(self) -> int:
        """Its bits read as a number that is not negative."""
        return self._ir.unsigned


class ConstantFloat(Constant, of=core.ConstantFloat):
    """A floating-point constant."""

    __slots__ = ()
    _ir: core.ConstantFloat

    @property
    def value(self) -> float:
        """The nearest Python float."""
        return floats.to_double(self._ir.type, self._ir.bits)

    @property
    def bits(self) -> int:
        """Its exact bits."""
        return self._ir.bits


class ConstantExpression(Constant, of=core.ConstantExpression):
    """An operation on constants, most often an address inside a global. See its `operands`."""

    __slots__ = ()
    _ir: core.ConstantExpression

    @property
    def operator(self) -> Op:
        """The operation, such as `Op.GETELEMENTPTR`. The `opcode` is `Op.EXPRESSION`."""
        return OPCODES[self._ir.operator]


def const_int(type: Type, value: int) -> ConstantInt:
    """The integer `value`, wrapped to the width of `type`."""
    if not isinstance(value, int):
        raise TypeError(f"const_int takes an int, not {value!r}")
    return wrap(constants.const_int(unwrap(type, core.Type), int(value)))


def const_float(type: Type, value: float) -> ConstantFloat:
    """The float of this type that is nearest to `value`."""
    kind = unwrap(type, core.Type)
    if not kind.is_float:
        raise EditError(f"a float constant cannot have type {kind}")
    made = wrap(constants.const_float(kind, floats.from_double(kind, float(value))))
    assert isinstance(made, ConstantFloat)
    return made


def _value_type(type: Type) -> core.Type:
    kind = unwrap(type, core.Type)
    if not is_value_type(kind):
        raise EditError(f"there are no constants of type {kind}")
    return kind


def const_null(type: Type) -> Constant:
    """The constant of any type whose bits are all zero."""
    return wrap(constants.const_null(_value_type(type)))


def const_undef(type: Type) -> Constant:
    """`undef`: what a variable holds before anything is stored in it."""
    return wrap(constants.const_undef(_value_type(type)))


def const_poison(type: Type) -> Constant:
    """`poison`: a value that must not matter."""
    return wrap(constants.const_poison(_value_type(type)))


def const_bytes(data: bytes) -> Constant:
    """An array of `i8`, with no zero added. `Module.add_string` makes a C string."""
    if not isinstance(data, bytes | bytearray):
        raise TypeError(f"const_bytes takes bytes, not {type(data).__name__}")
    return wrap(constants.const_bytes(bytes(data)))


def const_aggregate(type: Type, elements: Sequence[Value]) -> Constant:
    """The struct, array or vector of these constants."""
    whole = unwrap(type, core.Type)
    members = unwrap_all(elements, core.Value)
    if not (whole.is_aggregate or whole.is_vector) or len(members) != whole.member_count:
        raise EditError(f"a constant of type {whole} cannot have {len(members)} elements")
    for index, member in enumerate(members):
        if not member.is_constant or member.type is not whole.member(index):
            raise EditError(f"element {index} must be a constant of type {whole.member(index)}")
        if whole.scalable and member is not members[0]:
            raise EditError(f"a constant of type {whole} must have the same value in every lane")
    return wrap(constants.const_aggregate(whole, members))
