"""Decodes instructions, and carries them out, from their declarations."""

from __future__ import annotations

from typing import Protocol

from imugi.isa.custom import custom_instructions
from imugi.isa.instructions import Declaration
from imugi.isa.operations import MACROS, expand
from imugi.isa.standard import instruction_set
from imugi.rewrite.expression import Expression, literal
from imugi.rewrite.semantics import evaluate
from imugi.support.bits import to_signed

_EXTENSIONS = "m a f d zba zbb zbs".split()


class State(Protocol):
    xlen: int

    def register(self, number: int) -> int: ...
    def set_register(self, number: int, value: int) -> None: ...
    def load(self, address: int, size: int) -> int: ...
    def store(self, address: int, size: int, value: int) -> None: ...


class Decoder:
    """Knows the standard instructions of four bytes, and those of the plug-ins loaded so far."""

    def __init__(self, xlen: int) -> None:
        standard = instruction_set(xlen, _EXTENSIONS)
        self._declarations = [
            *custom_instructions(xlen).declarations.values(),
            *standard.declarations.values(),
        ]
        self._known: dict[int, Declaration | None] = {}

    def decode(self, word: int) -> Declaration | None:
        if word not in self._known:
            matching = (each for each in self._declarations if each.matches(word))
            self._known[word] = next(matching, None)
        return self._known[word]


class Operation:
    """One instruction word, ready to be carried out many times."""

    def __init__(self, declaration: Declaration, word: int) -> None:
        self._fields = declaration.decode(word)
        self._statements = [(name, expand(tree, MACROS)) for name, tree in declaration.statements]

    @staticmethod
    def is_possible(declaration: Declaration) -> bool:
        has_floats = any(operand.is_float for operand in declaration.operands)
        return bool(declaration.statements) and not has_floats

    def execute(self, state: State) -> int:
        """Returns how far on the next instruction is."""
        names = {"XLEN": state.xlen}
        for name, field in self._fields.items():
            names[name] = state.register(field) if name.startswith("r") else field
        # Every statement reads the old values, so all are evaluated before any takes effect.
        outcomes = [
            [_value(each, names, state) for each in ([tree] if name else tree.operands)]
            for name, tree in self._statements
        ]
        step = 4
        for (name, tree), values in zip(self._statements, outcomes, strict=True):
            if name:
                state.set_register(self._fields[name], values[0])
            elif tree.operation.startswith("store"):
                state.store(values[0], _size(tree.operation, state), values[1])
            elif values[0]:
                step = self._fields["label"]
        return step


def _size(operation: str, state: State) -> int:
    """In bytes, for `load16s` or `store8`."""
    return int("".join(filter(str.isdigit, operation)) or state.xlen) // 8


def _value(tree: Expression, names: dict[str, int], state: State) -> int:
    return int(evaluate(_with_loads_done(tree, names, state), names, state.xlen))


def _with_loads_done(tree: Expression, names: dict[str, int], state: State) -> Expression:
    if not tree.operands:
        return tree
    if not tree.operation.startswith("load"):
        operands = [_with_loads_done(each, names, state) for each in tree.operands]
        return Expression(tree.operation, operands)
    size = _size(tree.operation, state)
    loaded = state.load(_value(tree.operands[0], names, state), size)
    return literal(to_signed(loaded, size * 8) if tree.operation.endswith("s") else loaded)
