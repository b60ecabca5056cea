"""Any part of a module as text, for messages and `repr`."""

from __future__ import annotations

from imugi.formats.text.instructions import write_instruction
from imugi.formats.text.names import LocalNames
from imugi.formats.text.printer import (
    print_function,
    print_module,
    spell_alias,
    spell_variable,
    write_block,
)
from imugi.formats.text.spelling import Speller
from imugi.ir.block import Block
from imugi.ir.function import Argument, Function
from imugi.ir.globals import GlobalAlias, GlobalVariable
from imugi.ir.instruction import Instruction
from imugi.ir.module import Module
from imugi.ir.value import Value


def display(thing: object) -> str:
    if isinstance(thing, Module):
        return print_module(thing)
    if isinstance(thing, Function):
        return print_function(thing)
    s = _speller(_function_of(thing))
    out: list[str] = []
    if isinstance(thing, Block):
        write_block(out, s, thing)
    elif isinstance(thing, Instruction):
        if thing.parent is None and not thing.operands:
            return f"<erased {thing.opcode_name}>"
        write_instruction(out, s, thing)
    elif isinstance(thing, GlobalVariable):
        return spell_variable(s, thing)
    elif isinstance(thing, GlobalAlias):
        return spell_alias(s, thing)
    else:
        return s.typed(thing) if isinstance(thing, Value) else str(thing)
    return "".join(out)


def _function_of(thing: object) -> Function | None:
    if isinstance(thing, Block):
        return thing.function
    if isinstance(thing, Instruction):
        for value in [thing, *thing.operands]:  # One in no block may use some that are.
            if isinstance(value, Argument):
                return value.function
            if isinstance(value, Instruction) and value.parent is not None:
                return value.function
    return thing.function if isinstance(thing, Argument) else None


def _speller(function: Function | None) -> Speller:
    if function is None:
        return Speller(None)
    s = Speller(function.parent)
    s.names = LocalNames(function)
    return s
