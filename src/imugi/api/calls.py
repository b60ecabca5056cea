"""The builder's methods for calls, intrinsics, inline assembly and exceptions."""

from __future__ import annotations

from collections.abc import Sequence

from imugi.api import core
from imugi.api.attributes import pass_as_the_abi_says
from imugi.api.blocks import Block
from imugi.api.building import Cursor
from imugi.api.checks import block_of, target_for
from imugi.api.handles import unwrap_all, wrap
from imugi.api.instructions import Instruction
from imugi.api.types import Type
from imugi.api.values import Constant, Value
from imugi.ir import types
from imugi.ir.constants import InlineAsm
from imugi.ir.intrinsics.signatures import intrinsic_bases, known_intrinsic
from imugi.support.errors import EditError
from imugi.support.names import did_you_mean


class CallBuilder(Cursor):
    __slots__ = ()

    def call(
        self, callee: Value, arguments: Sequence[Value], type: Type | None = None, *, name: str = ""
    ) -> Instruction:
        """A call that follows the ABI. For a mere pointer, give the function `type`.

        A `float` that goes to the `...` of a function such as `printf` is made a `double`, as in C.
        """
        return self._call(core.Op.CALL, callee, arguments, type, None, name)

    def invoke(
        self,
        callee: Value,
        arguments: Sequence[Value],
        normal: Block,
        unwind: Block,
        type: Type | None = None,
        *,
        name: str = "",
    ) -> Instruction:
        """A call that ends the block, and goes to the landing pad in `unwind` if it throws."""
        function = self._ir.block.function
        blocks = [target_for(function, normal), block_of(function, unwind)]
        return self._call(core.Op.INVOKE, callee, arguments, type, blocks, name)

    def intrinsic(
        self, base: str, arguments: Sequence[Value], result: Type | None = None, *, name: str = ""
    ) -> Instruction:
        """A call of one of LLVM's intrinsics, such as `trap`, `sqrt` or `sadd.with.overflow`.

        It declares the intrinsic for these types. Give `result` only if they leave it open.
        """
        base = base.removeprefix("llvm.")
        known = known_intrinsic(base)
        if known is None:
            raise EditError(f"'{base}' is no intrinsic{did_you_mean(base, intrinsic_bases())}")
        given = [self._value(each).type for each in arguments]
        fixed = given[: len(known.parameters)] if known.is_variadic else given
        results = _likely_results(given) if result is None else [self._type(result)]
        signatures = [types.function_type(each, fixed, known.is_variadic) for each in results]
        fitting = [each for each in signatures if known.full_name(each)]
        if len(fitting) != 1:
            problem = "needs its `result` type, with" if fitting else "cannot take"
            raise EditError(f"llvm.{base} {problem} arguments of types {given}")
        module = self.block.function.module
        callee = module.declare_function(known.full_name(fitting[0]), wrap(fitting[0]))
        return self.call(callee, arguments, name=name)

    def assembly(
        self,
        text: str,
        constraints: str = "",
        arguments: Sequence[Value] = (),
        result: Type | None = None,
        *,
        name: str = "",
    ) -> Instruction:
        """Inline assembly with side effects, as in `assembly("rdcycle $0", "=r", [], I64)`."""
        given = [self._value(each).type for each in arguments]
        type = types.function_type(types.VOID if result is None else self._type(result), given)
        callee = wrap(InlineAsm(text, constraints, ["sideeffect"]))
        return self.call(callee, arguments, wrap(type), name=name)

    def va_arg(self, list_pointer: Value, type: Type, *, name: str = "") -> Instruction:
        """The next variadic argument. The intrinsic `va_start` sets up the list."""
        if self._type(type) is types.FLOAT:
            raise EditError("a variadic float arrives as a double: read that, and truncate it")
        made = core.Instruction(core.Op.VA_ARG, self._type(type), [self._value(list_pointer)])
        return self._insert(made, name)

    def landing_pad(
        self, catches: Sequence[Constant] = (), cleanup: bool = False, *, name: str = ""
    ) -> Instruction:
        """The start of an `unwind` block, in a function that has a `personality`.

        It gives `{ ptr, i32 }`. Each of `catches` is a type's description, and null catches all.
        """
        clauses: list[core.Value] = [*unwrap_all(catches, core.Constant)]
        type = types.struct_type([types.PTR, types.I32])
        made = core.Instruction(core.Op.LANDINGPAD, type, clauses)
        made.flags = core.Flag.CLEANUP if cleanup else 0
        return self._insert(made, name)

    def resume(self, exception: Value) -> Instruction:
        """Goes on unwinding with what a landing pad gave."""
        made = core.Instruction(core.Op.RESUME, types.VOID, [self._value(exception)])
        return self._insert(made, "")

    def _call(
        self,
        opcode: int,
        callee: Value,
        arguments: Sequence[Value],
        type: Type | None,
        blocks: list[core.Block] | None,
        name: str,
    ) -> Instruction:
        target = self._value(callee)
        if type is not None:
            signature = self._type(type)
        elif isinstance(target, core.Global):
            signature = target.value_type
        else:
            raise EditError("an indirect call needs its function type")
        operands = [*[self._value(each) for each in arguments], target]
        made = core.Instruction(opcode, signature.element, operands, blocks)
        made.subtype = signature
        call = self._insert(made, name)
        if not made.intrinsic and not isinstance(target, InlineAsm):
            for index in range(len(signature.fields), len(arguments)):
                if operands[index].type is types.FLOAT:
                    wide = core.Builder(made).cast(core.Op.FPEXT, operands[index], types.DOUBLE)
                    operands = [*operands[:index], wide, *operands[index + 1 :]]
                    made.set_operands(operands)
            pass_as_the_abi_says(made)
        return call


def _likely_results(given: list[core.Type]) -> list[core.Type]:
    """Every result that an intrinsic's arguments can imply."""
    found = [types.VOID, types.I1, types.I8, types.I16, types.I32, types.I64, types.PTR]
    found += [types.FLOAT, types.DOUBLE, types.TOKEN]
    for type in given:
        truth = type.with_scalar(types.I1)
        found += [type, type.scalar, truth]
        found += [types.struct_type([type, other]) for other in (truth, type, types.I32, types.I64)]
    return list(dict.fromkeys(found))
