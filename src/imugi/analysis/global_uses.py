"""Who uses each global. Globals keep no list of their users, so a module pass gathers them."""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.cache import Analysis
from imugi.analysis.library import is_runtime_routine
from imugi.ir.constants import BlockAddress
from imugi.ir.function import Function
from imugi.ir.globals import Global, GlobalAlias, GlobalVariable
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MDValue
from imugi.ir.module import Module
from imugi.ir.opcodes import Flag, Is
from imugi.ir.value import Value

_NO_INSTRUCTIONS: Final[list[Instruction]] = []


def add_globals_in(constant: Value, found: list[Global]) -> None:
    """Appends the globals that a constant is, or is built from."""
    if isinstance(constant, Global):
        found.append(constant)
        return
    pending = [constant]
    seen: set[Value] = set()
    while pending:
        value = pending.pop()
        if isinstance(value, Global):
            found.append(value)
        elif isinstance(value, BlockAddress):
            found.append(value.function)
        elif value.operands and value not in seen:
            seen.add(value)
            for operand in value.operands:
                if Is.SYMBOLIC_CONSTANT[operand.opcode]:  # A table may hold a million numbers.
                    pending.append(operand)


def globals_held_by(symbol: Global) -> list[Global]:
    """Those that its definition names, other than in instructions."""
    parts: list[Value | None] = []
    if isinstance(symbol, Function):
        parts = [symbol.personality, symbol.prefix, symbol.prologue]
    elif isinstance(symbol, GlobalVariable) and symbol.table is None:
        parts = [symbol.initializer]
    elif isinstance(symbol, GlobalAlias):
        parts = [symbol.target]
    for kind, node in symbol.metadata:
        if kind == "associated":  # The linker keeps or drops the two together.
            parts += [each.value for each in node.operands if isinstance(each, MDValue)]
    found: list[Global] = []
    for part in parts:
        if part is not None:
            add_globals_in(part, found)
    return found


def globals_used_by(symbol: Global) -> list[Global]:
    """All that its definition names, with an entry for each use."""
    found = globals_held_by(symbol)
    if isinstance(symbol, Function):
        for instruction in linking_instructions(symbol):
            for operand in instruction.operands:
                if Is.SYMBOLIC_CONSTANT[operand.opcode]:
                    add_globals_in(operand, found)
    return found


def linking_instructions(function: Function) -> list[Instruction]:
    """The calls, and the others that may name a global. Read only."""
    return _Links.of(function).instructions if function.blocks else _NO_INSTRUCTIONS


@final
class _Links(Analysis):
    """Kept, as one module pass after another asks, and most change few functions."""

    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self.instructions: list[Instruction] = []
        for block in function.blocks:
            instruction = block.first
            while instruction is not None:
                if instruction.is_call or _may_name_global(instruction):
                    self.instructions.append(instruction)
                instruction = instruction.next


def _may_name_global(instruction: Instruction) -> bool:
    for operand in instruction.operands:
        if Is.SYMBOLIC_CONSTANT[operand.opcode]:
            return True
    return False


@final
class GlobalUses:
    """The uses in a module when this was made. It does not follow later edits."""

    def __init__(self, module: Module) -> None:
        self._calls: dict[Global, list[Instruction]] = {}
        self._others: dict[Global, list[Instruction]] = {}
        self._held: set[Global] = set()
        self._has_musttail: set[Global] = set()
        for symbol in module.globals:
            self._held.update(globals_held_by(symbol))
        for function in module.functions:
            for instruction in linking_instructions(function):
                self._scan(instruction)

    def calls(self, function: Function) -> list[Instruction]:
        """The calls that name it and agree with its type. Read only."""
        return self._calls.get(function, _NO_INSTRUCTIONS)

    def other_users(self, symbol: Global) -> list[Instruction]:
        """The instructions that use it in any other way, each once. Read only."""
        return self._others.get(symbol, _NO_INSTRUCTIONS)

    def is_held(self, symbol: Global) -> bool:
        """Is it named outside instructions, as by an initializer or an alias?"""
        return symbol in self._held

    def is_only_called(self, function: Function) -> bool:
        """Is it a definition that nothing but `calls` can reach?"""
        return (
            function.is_local
            and not function.is_declaration
            and function not in self._held
            and function not in self._others
            and not function.has_attribute("naked")
            and not is_runtime_routine(function.name)
        )

    def is_in_musttail(self, function: Function) -> bool:
        """Does it make or take a `musttail` call, which ties its signature to another's?"""
        return function in self._has_musttail

    def _scan(self, instruction: Instruction) -> None:
        operands = instruction.operands
        count = len(operands)
        if instruction.is_call:
            callee = instruction.called_function
            if callee is not None:
                self._calls.setdefault(callee, []).append(instruction)
                count -= 1
            if instruction.flags & Flag.MUSTTAIL:
                self._has_musttail.add(instruction.function)
                if callee is not None:
                    self._has_musttail.add(callee)
        for index in range(count):
            if Is.SYMBOLIC_CONSTANT[operands[index].opcode]:
                found: list[Global] = []
                add_globals_in(operands[index], found)
                for symbol in found:
                    users = self._others.setdefault(symbol, [])
                    if not users or users[-1] is not instruction:
                        users.append(instruction)


def mentions(constant: Value, symbol: Global) -> bool:
    found: list[Global] = []
    add_globals_in(constant, found)
    return symbol in found
