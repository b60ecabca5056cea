"""What an edit is checked for at the call, so that the traceback shows the line at fault."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from imugi.api import core
from imugi.api.handles import unwrap
from imugi.ir.types import VOID
from imugi.ir.verify.bodies import check_alone
from imugi.ir.verify.calls import check_call
from imugi.ir.verify.invalid import Invalid
from imugi.support.errors import EditError


@contextmanager
def as_edit_error() -> Iterator[None]:
    try:
        yield
    except Invalid as fault:
        raise EditError(fault.message) from None


def check_instruction(instruction: core.Instruction) -> None:
    try:
        if instruction.opcode == core.Op.INVOKE:  # Its landing pad may be still to come.
            check_call(instruction, instruction.function)
        else:
            check_alone(instruction, instruction.block)
    except Invalid as fault:
        raise EditError(fault.message) from None


def checked_name(name: str) -> str:
    if not isinstance(name, str):
        raise TypeError(f"a name must be a str, not {type(name).__name__}")
    if "\0" in name:
        raise EditError("a name cannot hold a zero character")
    return name


def operand_for(function: core.Function, handle: object) -> core.Value:
    """The value, if an instruction of this function may use it."""
    value = unwrap(handle, core.Value)
    if isinstance(value, core.Instruction):
        if value.parent is None:
            raise EditError(f"cannot use this {value.opcode_name}: it is erased")
        if value.type is VOID:
            raise EditError(f"cannot use `{value!r}`: it has no result")
    elif not isinstance(value, core.Argument):
        return constant_for(function.module, value)
    if value.function is not function:
        raise EditError(f"@{function.name} cannot use a value of @{value.function.name}")
    return value


def constant_for(module: core.Module, value: core.Value) -> core.Value:
    if isinstance(value, core.Global) and value.parent not in (module, None):
        raise EditError(f"@{value.name} is in another module: declare it in this one")
    adopt_type(module, value.type)
    if isinstance(value, core.ConstantExpression):
        adopt_type(module, value.subtype)
    return value


def adopt_type(module: core.Module, type: core.Type) -> core.Type:
    """Makes the module define the named structs in a type, which may come from another module."""
    if type.identified:
        if type in module.struct_types:
            return type
        if any(each.text == type.text for each in module.struct_types):
            raise EditError(f"the module has another struct that is named {type}")
        module.struct_types.append(type)
    for member in type.fields if type.element is type else [type.element, *type.fields]:
        adopt_type(module, member)
    return type


def block_of(function: core.Function, handle: object) -> core.Block:
    block = unwrap(handle, core.Block)
    if not block.is_placed:
        raise EditError("the block is erased")
    if block.function is not function:
        raise EditError(f"the block is in @{block.function.name}, not in @{function.name}")
    return block


def is_pad_block(block: core.Block) -> bool:
    first = block.first
    while first is not None and first.opcode == core.Op.PHI:
        first = first.next
    return first is not None and first.is_pad


def target_for(function: core.Function, handle: object) -> core.Block:
    """The block, if an ordinary edge may lead to it."""
    block = block_of(function, handle)
    if block.previous is None:
        raise EditError("nothing may branch to the entry block: split it first")
    if is_pad_block(block):
        raise EditError("only unwinding may lead to a block that starts with a pad")
    return block


def value_in(function: core.Function, value: core.Value) -> core.Value:
    """Facts are kept by a value's number, so another function's value would get a stranger's."""
    if isinstance(value, core.Instruction) and value.parent is None:
        raise ValueError("the instruction has been erased")
    if isinstance(value, core.Instruction | core.Argument) and value.function is not function:
        raise ValueError(f"`{value!r}` is in @{value.function.name}, not in @{function.name}")
    return value


def check_place(block: core.Block, before: core.Instruction | None, opcode: int) -> None:
    """May such an instruction go before another, or with None at the end of the block?"""
    if not block.is_placed:
        raise EditError("the block is erased")
    previous = block.last if before is None else before.previous
    if opcode == core.Op.PHI:
        if previous is not None and previous.opcode != core.Op.PHI:
            raise EditError("phis must come first in a block")
    elif before is not None and (before.opcode == core.Op.PHI or before.is_pad):
        raise EditError(
            f"nothing but a phi may stand before a {before.opcode_name}: "
            "use Builder.at_start(block), or block.insertion_point"
        )
    elif previous is not None and not core.Is.TERMINATOR[opcode]:
        # A second terminator is let in, since the usual next step is to erase the first.
        if previous.is_terminator:
            raise EditError(
                f"the block already ends in a {previous.opcode_name}: "
                "use Builder(block.terminator) to insert before that"
            )
        if previous.flags & core.Flag.MUSTTAIL:
            raise EditError("nothing may come between a musttail call and its ret")
