"""Edits of a module's globals: new strings and constructors, and one global put for another."""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.cache import Analysis
from imugi.analysis.global_uses import add_globals_in, linking_instructions, mentions
from imugi.ir.attributes import AttributeSet, attribute_set
from imugi.ir.constants import (
    Constant,
    ConstantExpression,
    const_aggregate,
    const_bytes,
    const_expression,
    const_int,
    const_null,
    const_splat,
    element_of,
)
from imugi.ir.function import Function
from imugi.ir.globals import Global, GlobalAlias, GlobalVariable
from imugi.ir.instruction import Instruction
from imugi.ir.module import Module
from imugi.ir.opcodes import Is, Op
from imugi.ir.types import I32, PTR, array_type, struct_type
from imugi.ir.value import Value

CONSTRUCTORS: Final = "llvm.global_ctors"
DESTRUCTORS: Final = "llvm.global_dtors"
_TARGET_KEYS: Final = ('"target-cpu', '"target-features', '"tune-cpu')
_MOST_MODELS: Final = 256  # Older functions to look at for each new one.


def add_string(module: Module, data: bytes, name: str = ".str") -> GlobalVariable:
    """A private constant that holds `data` and a zero byte."""
    contents = const_bytes(data + b"\0")
    if name in module.symbols:  # Counting up from 1 for each of many strings would be quadratic.
        name = module.unique_name(f"{name}.{len(module.variables)}")
    made = GlobalVariable(name, contents.type, contents)
    made.linkage = "private"
    made.unnamed_addr = "unnamed_addr"
    made.is_read_only = True
    made.alignment = 1
    module.add(made)
    return made


def add_structor(module: Module, name: str, function: Function, priority: int) -> None:
    """Appends to `CONSTRUCTORS` or `DESTRUCTORS`."""
    type = struct_type([I32, function.type, PTR])
    entries: list[Value] = []
    table = module.symbols.get(name)
    if not isinstance(table, GlobalVariable):
        table = GlobalVariable(name, array_type(type, 0))
        module.add(table)
    old = table.initializer
    if old is not None:
        type = old.type.element
        entries = [element_of(old, index) or const_null(type) for index in range(old.type.count)]
    entries.append(const_aggregate(type, [const_int(I32, priority), function, const_null(PTR)]))
    table.linkage = "appending"
    table.value_type = array_type(type, len(entries))
    table.initializer = const_aggregate(table.value_type, entries)


def take_target_of_others(function: Function) -> None:
    """clang states the processor on each function, so a new one copies it from an older one.

    That is the one with the fewest extensions: another may run only where a test has found its own.
    """
    models: list[AttributeSet] = []
    for other in function.module.functions:
        own = other.attributes.function
        if own.string("target-features") is not None and not other.is_declaration:
            models.append(own)
            if len(models) == _MOST_MODELS:
                break
    if models:
        least = min(models, key=lambda each: (each.string("target-features") or "").count("+"))
        copied = [each for each in least.attributes if each.key in _TARGET_KEYS]
        whole = attribute_set([*copied, *function.attributes.function.attributes])
        function.attributes = function.attributes.with_function(whole)


@final
class _Mentions(Analysis):
    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self.users: dict[Global, list[Instruction]] = {}
        for instruction in linking_instructions(function):
            found: list[Global] = []
            for operand in instruction.operands:
                if Is.SYMBOLIC_CONSTANT[operand.opcode]:
                    add_globals_in(operand, found)
            for symbol in found:
                self.users.setdefault(symbol, []).append(instruction)


def instructions_using(symbol: Global) -> list[Instruction]:
    """One entry for each use, those inside constants too. Only edited bodies are read again."""
    found: list[Instruction] = []
    for function in [] if symbol.parent is None else symbol.parent.definitions:
        users = _Mentions.of(function).users.get(symbol)
        if users is not None:
            found.extend(users)
    return found


def replace_global(old: Global, new: Constant) -> None:
    """Puts `new` wherever the module names `old`, but for the addresses of its blocks."""
    for user in instructions_using(old):
        for index, operand in enumerate(user.operands):
            if isinstance(operand, Constant):
                user.set_operand(index, _replaced(operand, old, new))
    for symbol in old.module.globals:
        if isinstance(symbol, GlobalAlias):
            symbol.target = _replaced(symbol.target, old, new)
        elif isinstance(symbol, Function):
            symbol.personality = symbol.personality and _replaced(symbol.personality, old, new)
            symbol.prefix = symbol.prefix and _replaced(symbol.prefix, old, new)
            symbol.prologue = symbol.prologue and _replaced(symbol.prologue, old, new)
        elif isinstance(symbol, GlobalVariable) and symbol.table is None:
            symbol.initializer = symbol.initializer and _replaced(symbol.initializer, old, new)


def _replaced(constant: Constant, old: Global, new: Constant) -> Constant:
    if constant is old:
        return new
    if not constant.operands or not mentions(constant, old):
        return constant
    parts = [_replaced(each, old, new) for each in constant.operands if isinstance(each, Constant)]
    if constant.opcode == Op.SPLAT:
        return const_splat(constant.type, parts[0])
    if not isinstance(constant, ConstantExpression):
        return const_aggregate(constant.type, [*parts])
    return const_expression(
        constant.operator,
        constant.type,
        [*parts],
        constant.flags,
        constant.subtype,
        constant.in_range,
    )
