"""The `when` of a selection pattern: a condition on the constants that its source binds."""

from __future__ import annotations

from typing import Final

from imugi.isa.operations import expand
from imugi.rewrite.expression import Expression, parse_expression
from imugi.rewrite.semantics import operation_named
from imugi.support.errors import InputError

# The facts of rules that a constant alone decides.
_FACTS: Final = {
    "is_mask": "(a & a + 1) == 0",
    "is_power_of_two": "ctpop(a) == 1",
    "is_power_of_two_or_zero": "ult(ctpop(a), 2)",
    "nonzero": "a != 0",
    "negative": "slt(a, 0)",
    "nonneg": "sge(a, 0)",
    "disjoint": "(a & b) == 0",
}
_CONNECTIVES: Final = ("both", "either", "unless")
_ORDERS: Final = ("less", "at_most", "greater", "at_least")


def read_condition(text: str) -> Expression:
    tree = parse_expression(text)
    try:
        _check(tree, True)
    except InputError as error:
        raise InputError(f"when='{text}': {error.message}") from None
    return expand(tree, _FACTS)


def _check(tree: Expression, may_connect: bool) -> None:
    name = tree.operation
    count = len(tree.operands)
    if name in _ORDERS:
        raise InputError("say whether a comparison is signed, as in slt() or ult()")
    if name in _FACTS and count != (2 if name == "disjoint" else 1):
        raise InputError(f"'{name}' does not take {count} operands")
    if name in _CONNECTIVES and not may_connect:
        raise InputError("'and', 'or' and 'not' cannot stand inside an operation")
    if count and name not in _FACTS and name not in _CONNECTIVES:
        operation_named(name.partition(".")[0], count)
    for each in tree.operands:
        _check(each, name in _CONNECTIVES)
