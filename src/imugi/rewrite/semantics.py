"""The meaning of expressions, with poison and undefined behaviour, on integers or on Z3 terms."""

from __future__ import annotations

from collections.abc import Mapping
from typing import final

from imugi.rewrite.expression import NAME, NUMBER, Expression
from imugi.support.errors import InputError
from imugi.support.names import did_you_mean
from imugi.support.operations import (
    INTEGERS,
    OPERATIONS,
    Algebra,
    Operation,
    Signature,
    Truth,
    Word,
)


@final
class Outcome:
    """A word, whether it is poison, and whether computing it had undefined behaviour."""

    def __init__(self, word: Word, poison: Truth = False, undefined: Truth = False) -> None:
        self.word = word
        self.poison = poison
        self.undefined = undefined


def operation_named(name: str, arity: int) -> Operation:
    """Raises InputError unless there is one that takes so many operands."""
    operation = OPERATIONS.get(name)
    if operation is None:
        raise InputError(f"unknown operation '{name}'{did_you_mean(name, list(OPERATIONS))}")
    if operation.arity != arity:
        raise InputError(f"'{name}' takes {operation.arity} operands, not {arity}")
    return operation


def apply(
    algebra: Algebra, name: str, flags: list[str], operands: list[Outcome], width: int, to: int
) -> Outcome:
    """One operation on operands of `width` bits, with a result of `to` bits."""
    operation = operation_named(name, len(operands))
    words = [operand.word for operand in operands]
    poison: Truth = False
    undefined: Truth = False
    for operand in operands:
        poison = algebra.either(poison, operand.poison)
        undefined = algebra.either(undefined, operand.undefined)
    if operation.signature == Signature.SELECT:
        chosen = algebra.choose(words[0] != 0, operands[1].poison, operands[2].poison)
        poison = algebra.either(operands[0].poison, chosen)
    traps = operation.undefined
    if traps is not None:
        # A poison divisor may be zero, and a poison dividend may be the one that overflows.
        worst = algebra.choose(operands[0].poison, algebra.number(1 << width - 1, width), words[0])
        undefined = algebra.either(undefined, operands[1].poison)
        undefined = algebra.either(undefined, traps(algebra, width, to, [worst, words[1]]))
    for flag, breaks in operation.poison.items():
        if not flag or flag in flags:
            poison = algebra.either(poison, breaks(algebra, width, to, words))
    return Outcome(operation.value(algebra, width, to, words), poison, undefined)


def evaluate(
    expression: Expression, names: Mapping[str, Word], width: int, algebra: Algebra = INTEGERS
) -> Word:
    """The unsigned value of an expression in which everything is a register of `width` bits.

    A comparison gives 0 or 1. Nothing is poison or undefined: see `Algebra` for what it is instead.
    """
    if expression.operation == NAME:
        return algebra.wrap(names[expression.name], width)
    if expression.operation == NUMBER:
        return algebra.number(expression.number, width)
    words = [evaluate(operand, names, width, algebra) for operand in expression.operands]
    operation = operation_named(expression.operation.partition(".")[0], len(words))
    word = operation.value(algebra, width, width, words)
    return algebra.zext(word, 1, width) if operation.signature == Signature.COMPARE else word
