"""The shorthands of meanings: lanes, bits, tables and loops, each written out as plain operations.

| Shorthand                        | Stands for                                          |
|----------------------------------|-----------------------------------------------------|
| `x.b[i]`, `x.h[i]`, `x.w[i]`     | Byte, half or word `i` of x, extended with zeros    |
| `x[i]`, `x[high:low]`            | A bit, and a run of bits                            |
| `sext(x.b[i])`, `sext(x[7:4])`   | The same, extended with its sign                    |
| `table[i]`                       | `lookup(table, i)`                                  |
| `bytes(a, b)`, `halves`, `words` | Lanes put together, the lowest first                |
| `sum(e for i in range(4))`       | `e` for each `i`; also in `xor`, `smax`, `bytes`... |
"""

from __future__ import annotations

from typing import Final

from imugi.isa.operations import substitute
from imugi.rewrite.expression import NAME, NUMBER, Expression, literal, named
from imugi.rewrite.semantics import evaluate
from imugi.support.bits import mask
from imugi.support.errors import InputError

_LANES: Final = {".b": 8, ".h": 16, ".w": 32}
_PACKS: Final = {"bytes": 8, "halves": 16, "words": 32}
_REDUCTIONS: Final = {"sum": "add"} | {
    each: each for each in ("xor", "or", "and", "smin", "smax", "umin", "umax")
}
_MARKS: Final = ["[", " for ", *[f"{each}(" for each in _PACKS]]
_MOST_TRIPS: Final = 64


def has_shorthands(text: str) -> bool:
    return any(mark in text for mark in _MARKS)


def written_out(tree: Expression, tables: dict[str, list[int]]) -> Expression:
    name = tree.operation
    if not tree.operands:
        return tree
    first = tree.operands[0]
    if name == "subscript":
        return _part(tree, tables, False)
    if name in ("sext", "zext") and first.operation == "subscript" and len(tree.operands) == 1:
        return _part(first, tables, name == "sext")
    is_loop = first.operation == "for" and len(tree.operands) == 1
    operands = [written_out(each, tables) for each in (_trips(first) if is_loop else tree.operands)]
    if name in _PACKS:
        bits = _PACKS[name]
        lanes = [Expression(f"zext{bits}", [each]) for each in operands]
        return _reduced(
            "or", [_shifted("shl", each, literal(bits * at)) for at, each in enumerate(lanes)]
        )
    if is_loop and name not in _REDUCTIONS:
        raise InputError(f"a loop must stand in one of {', '.join([*_REDUCTIONS, *_PACKS])}")
    return _reduced(_REDUCTIONS[name], operands) if is_loop else Expression(name, operands)


def _number(tree: Expression, what: str) -> int:
    if tree.names():
        raise InputError(f"{what} must be a number, not '{tree}'")
    return int(evaluate(tree, {}, 64))


def _trips(loop: Expression) -> list[Expression]:
    body, counter, span = loop.operands
    is_range = span.operation == "range" and len(span.operands) == 1
    count = _number(span.operands[0], "a loop's count") if is_range else 0
    if not 0 < count <= _MOST_TRIPS:
        raise InputError(f"a loop goes over range(n), with n from 1 to {_MOST_TRIPS}")
    return [substitute(body, {counter.name: literal(trip)}) for trip in range(count)]


def _reduced(operation: str, operands: list[Expression]) -> Expression:
    tree = operands[0]
    for each in operands[1:]:
        tree = Expression(operation, [tree, each])
    return tree


def _shifted(operation: str, tree: Expression, by: Expression) -> Expression:
    if not by.names():
        by = literal(_number(by, "a shift"))
    return tree if by.operation == NUMBER and not by.number else Expression(operation, [tree, by])


def _part(tree: Expression, tables: dict[str, list[int]], is_signed: bool) -> Expression:
    whole, index, *rest = [written_out(each, tables) for each in tree.operands]
    name = whole.name if whole.operation == NAME else ""
    if name in tables and not rest and not is_signed:
        return Expression("lookup", [whole, index])
    if name[-2:] in _LANES and not rest:
        bits = _LANES[name[-2:]]
        lane = _shifted("lshr", named(name[:-2]), Expression("mul", [index, literal(bits)]))
        return Expression(f"{'s' if is_signed else 'z'}ext{bits}", [lane])
    low = rest[0] if rest else index
    length = _number(index, "a bit") - _number(low, "a bit") + 1 if rest else 1
    if not 0 < length <= 64:
        raise InputError("a run of bits is written from the highest to the lowest, as in x[7:4]")
    bits_there = Expression("and", [_shifted("lshr", whole, low), literal(mask(length))])
    if not is_signed:
        return bits_there
    sign = literal(1 << length - 1)
    return Expression("sub", [Expression("xor", [bits_there, sign]), sign])
