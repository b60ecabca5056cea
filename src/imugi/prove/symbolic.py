"""Runs Python source on unknown integers, so that the code proved is the code that ships.

A `Number` is a Z3 bit vector that is always wide enough for its bounds, so it behaves as Python's
unlimited integers do. Conditional expressions become Z3's. A function with `if` statements is run
once for each way through it, and the results are merged. Results that cannot be merged, such as
graphs, are kept apart by `each_way`.
"""

from __future__ import annotations

import ast
import builtins
import operator
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import z3

_LONGEST_SHIFT = 4096
_BITS = "imugi.support.bits"


class _Run:
    """The state of the one run that is under way."""

    path: list[Any] = []  # The conditions that lead here.
    hazards: list[Any] = []  # When Python would have raised an exception.
    choices: list[bool] = []  # For each `if` of the innermost function, which way to go.
    position = 0


def either_way() -> bool:
    """True on one run, and false on another."""
    if _Run.position == len(_Run.choices):
        _Run.choices.append(True)
    _Run.position += 1
    return _Run.choices[_Run.position - 1]


class Truth:
    def __init__(self, formula: Any) -> None:
        self.formula = formula

    def __bool__(self) -> bool:
        choice = either_way()
        _Run.path.append(self.formula if choice else z3.Not(self.formula))
        return choice

    def __eq__(self, other: Any) -> Any:
        return Truth(self.formula == formula(other))

    def __ne__(self, other: Any) -> Any:
        return Truth(self.formula != formula(other))


def formula(truth: Any) -> Any:
    return truth.formula if isinstance(truth, Truth) else z3.BoolVal(bool(truth))


def _size(low: int, high: int) -> int:
    return max(high, ~low, 0).bit_length() + 1


def _resized(term: Any, size: int) -> Any:
    extra = size - term.size()
    return z3.SignExt(extra, term) if extra >= 0 else z3.Extract(size - 1, 0, term)


def _hazard(truth: Any) -> None:
    if truth is not False:
        _Run.hazards.append(z3.And(*_Run.path, formula(truth)))


def _swapped(method: Callable[[Number, Any], Number]) -> Callable[[Number, Any], Number]:
    return lambda self, other: method(number(other), self)


class Number:
    def __init__(self, term: Any, low: int, high: int) -> None:
        self.term = _resized(term, _size(low, high))
        self.low = low
        self.high = high

    def bits(self, size: int) -> Any:
        """The low `size` bits."""
        return _resized(self.term, size)

    def _arithmetic(self, other: Any, apply: Callable[[Any, Any], Any]) -> Number:
        b = number(other)
        corners = [apply(x, y) for x in (self.low, self.high) for y in (b.low, b.high)]
        size = _size(min(corners), max(corners))
        return Number(apply(self.bits(size), b.bits(size)), min(corners), max(corners))

    def _bitwise(self, other: Any, apply: Callable[[Any, Any], Any]) -> Number:
        b = number(other)
        size = max(self.term.size(), b.term.size())
        high = (1 << (size - 1)) - 1
        low = 0 if self.low >= 0 and b.low >= 0 else ~high
        limits = [each.high for each in (self, b) if each.low >= 0]
        if apply is operator.and_ and limits:
            low, high = 0, min(limits)
        return Number(apply(self.bits(size), b.bits(size)), low, high)

    def _compare(self, other: Any, apply: Callable[[Any, Any], Any]) -> Truth:
        b = number(other)
        size = max(self.term.size(), b.term.size())
        return Truth(apply(self.bits(size), b.bits(size)))

    def _shift(self, other: Any, apply: Callable[[Any, Any], Any]) -> Number:
        b = number(other)
        if b.high > _LONGEST_SHIFT:
            raise ValueError("a shift needs a small bound on its amount")
        _hazard(b.low < 0 and b < 0)
        amounts = (max(b.low, 0), max(b.high, 0))
        corners = [apply(x, y) for x in (self.low, self.high) for y in amounts]
        size = max(_size(min(corners), max(corners)), self.term.size(), b.term.size())
        return Number(apply(self.bits(size), b.bits(size)), min(corners), max(corners))

    def __floordiv__(self, other: Any) -> Number:
        b = number(other)
        _hazard(b.low <= 0 and b <= 0)  # No transfer function needs a negative divisor.
        size = max(self.term.size(), b.term.size())
        sign = self.bits(size) >> (size - 1) if self.low < 0 else 0
        quotient = z3.UDiv(self.bits(size) ^ sign, b.bits(size)) ^ sign
        return Number(quotient, min(self.low, 0), max(self.high, 0))

    def bit_length(self) -> Number:
        _hazard(self.low < 0 and self < 0)
        count = self.term.size() - 1
        length = z3.BitVecVal(0, _size(0, count))
        for bit in range(count):
            length = z3.If(z3.Extract(bit, bit, self.term) == 1, bit + 1, length)
        return Number(length, 0, count)

    def bit_count(self) -> Number:
        _hazard(self.low < 0 and self < 0)
        return sum([self >> bit & 1 for bit in range(self.term.size() - 1)], number(0))

    def __add__(self, other: Any) -> Number:
        return self._arithmetic(other, operator.add)

    def __sub__(self, other: Any) -> Number:
        return self._arithmetic(other, operator.sub)

    def __mul__(self, other: Any) -> Number:
        return self._arithmetic(other, operator.mul)

    def __and__(self, other: Any) -> Number:
        return self._bitwise(other, operator.and_)

    def __or__(self, other: Any) -> Number:
        return self._bitwise(other, operator.or_)

    def __xor__(self, other: Any) -> Number:
        return self._bitwise(other, operator.xor)

    def __lshift__(self, other: Any) -> Number:
        return self._shift(other, operator.lshift)

    def __rshift__(self, other: Any) -> Number:
        return self._shift(other, operator.rshift)

    def __neg__(self) -> Number:
        return number(0) - self

    def __invert__(self) -> Number:
        return Number(~self.term, ~self.high, ~self.low)

    def __eq__(self, other: Any) -> Any:
        return self._compare(other, operator.eq)

    def __ne__(self, other: Any) -> Any:
        return self._compare(other, operator.ne)

    def __lt__(self, other: Any) -> Truth:
        return self._compare(other, operator.lt)

    def __le__(self, other: Any) -> Truth:
        return self._compare(other, operator.le)

    def __gt__(self, other: Any) -> Truth:
        return self._compare(other, operator.gt)

    def __ge__(self, other: Any) -> Truth:
        return self._compare(other, operator.ge)

    def __bool__(self) -> bool:
        return bool(self != 0)


for _name in ("add", "sub", "mul", "and", "or", "xor", "lshift", "rshift", "floordiv"):
    setattr(Number, f"__r{_name}__", _swapped(getattr(Number, f"__{_name}__")))


def number(value: Any) -> Number:
    if isinstance(value, Number):
        return value
    return Number(z3.BitVecVal(value, _size(value, value)), value, value)


def signed(term: Any) -> Number:
    high = (1 << (term.size() - 1)) - 1
    return Number(term, ~high, high)


def unsigned(term: Any) -> Number:
    return Number(z3.ZeroExt(1, term), 0, (1 << term.size()) - 1)


def _merge(condition: Any, a: Any, b: Any) -> Any:
    """`a` if the formula holds, else `b`: numbers, truths, or objects that hold them."""
    if a is b or (type(a) is int and type(b) is int and a == b):
        return a
    if isinstance(a, bool | Truth):
        return Truth(z3.If(condition, formula(a), formula(b)))
    if isinstance(a, int | Number):
        a, b = number(a), number(b)
        size = max(a.term.size(), b.term.size())
        term = z3.If(condition, a.bits(size), b.bits(size))
        return Number(term, min(a.low, b.low), max(a.high, b.high))
    merged = object.__new__(type(a))
    for name, value in vars(a).items():
        setattr(merged, name, _merge(condition, value, getattr(b, name)))
    return merged


def _choose(test: Any, if_true: Callable[[], Any], if_false: Callable[[], Any]) -> Any:
    if isinstance(test, Number):
        test = test != 0
    if not isinstance(test, Truth):
        return if_true() if test else if_false()
    results = []
    for condition, compute in ((test.formula, if_true), (z3.Not(test.formula), if_false)):
        _Run.path.append(condition)
        results.append(compute())
        _Run.path.pop()
    return _merge(test.formula, *results)


def _all_ways(function: Callable[..., Any]) -> Callable[..., Any]:
    def run(*arguments: Any) -> Any:
        outer = (_Run.choices, _Run.position)
        depth = len(_Run.path)
        choices: list[bool] = []
        merged = None
        while merged is None or choices:
            _Run.choices, _Run.position = choices, 0
            result = function(*arguments)
            merged = result if merged is None else _merge(z3.And(_Run.path[depth:]), result, merged)
            del _Run.path[depth:]
            _backtrack(choices)
        _Run.choices, _Run.position = outer
        return merged

    return run


def _backtrack(choices: list[bool]) -> None:
    """Makes them those of the next way, or empty if there is none."""
    while choices and not choices[-1]:
        choices.pop()
    choices[-1:] = [False] if choices else []


def each_way(function: Callable[[], Any]) -> Iterator[tuple[Any, list[Any], list[Any]]]:
    """For each way through it: the result, the conditions of that way, and when it would raise."""
    choices: list[bool] = []
    while True:
        _Run.choices, _Run.position, _Run.path, _Run.hazards = choices, 0, [], []
        result = function()
        yield result, _Run.path, _Run.hazards
        _backtrack(choices)
        if not choices:
            return


def _extreme(pick: Callable[[int, int], int]) -> Callable[[Any, Any], Any]:
    def extreme(first: Any, second: Any) -> Any:
        if isinstance(first, int) and isinstance(second, int):
            return pick(first, second)
        a, b = number(first), number(second)
        merged = _merge((a < b if pick is min else a > b).formula, a, b)
        return Number(merged.term, pick(a.low, b.low), pick(a.high, b.high))

    return extreme


def _to_signed(value: Any, width: Any) -> Any:
    if isinstance(value, Number) and isinstance(width, int):
        return signed(value.bits(width))
    half = 1 << (width - 1)
    return (value + half & 2 * half - 1) - half


class _Unbranch(ast.NodeTransformer):
    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        self.generic_visit(node)
        return self._choice(node.test, node.body, node.orelse)

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        self.generic_visit(node)
        rest = node.values[-1]
        for test in node.values[-2::-1]:
            if isinstance(node.op, ast.And):
                rest = self._choice(test, rest, ast.Constant(False))
            else:
                rest = self._choice(test, ast.Constant(True), rest)
        return rest

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.op, ast.Not):
            return self._choice(node.operand, ast.Constant(False), ast.Constant(True))
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.FunctionDef:
        self.generic_visit(node)
        if any(isinstance(each, ast.If) for each in ast.walk(node)):
            node.decorator_list.append(ast.Name("_all_ways", ast.Load()))
        return node

    def _choice(self, test: ast.expr, if_true: ast.expr, if_false: ast.expr) -> ast.expr:
        nothing = ast.arguments([], [], None, [], [], None, [])
        arms = [ast.Lambda(nothing, if_true), ast.Lambda(nothing, if_false)]
        return ast.Call(ast.Name("_choose", ast.Load()), [test, *arms], [])


def load(sources: dict[str, str], merges: bool = True) -> dict[str, Any]:
    """Modules, by their full names, that take `Number`s. Each may import those before it.

    Without `merges`, their functions are for `each_way`.
    """
    bits: dict[str, Any] = {}
    exec(source_of(_BITS), bits)
    bits.update(mask=lambda width: (1 << width) - 1, to_signed=_to_signed)
    modules: dict[str, Any] = {_BITS: SimpleNamespace(**bits)}

    def find(name: str, *rest: Any) -> Any:
        return modules[name] if name in modules else __import__(name, *rest)

    names = {"min": _extreme(min), "max": _extreme(max), "_choose": _choose, "_all_ways": _all_ways}
    for name, source in sources.items():
        module = ModuleType(name)
        vars(module)["__builtins__"] = {**vars(builtins), **names, "__import__": find}
        tree = ast.parse(source)
        if merges:
            tree = ast.fix_missing_locations(_Unbranch().visit(tree))
        exec(compile(tree, name, "exec"), vars(module))
        modules[name] = module
        package, _, leaf = name.rpartition(".")
        setattr(modules.setdefault(package, SimpleNamespace()), leaf, module)
    return modules


def source_of(name: str) -> str:
    """The `.py` file of one of Imugi's modules, which a compiled install also has."""
    path = Path(__file__).parents[2].joinpath(*name.split(".")).with_suffix(".py")
    return path.read_text(encoding="utf-8")


def call(function: Callable[..., Any], *arguments: Any) -> tuple[Any, Any]:
    """The result, and the formula under which the call would raise an exception instead."""
    _Run.path, _Run.hazards = [], []
    result = function(*arguments)
    return result, z3.Or(_Run.hazards)
