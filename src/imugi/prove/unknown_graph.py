"""A stand-in for the back end's graph, whose nodes are decided only as the code looks at them.

The code that simplifies a node peers at its operands: is this one a constant, or a shift by a
constant? An unknown node answers both ways, on different runs, and remembers what it said. One that
was never asked stays any word at all. So the runs together cover every graph, and each of them
describes a small tree, in which the constants and the known top bits are Z3's variables.

For `add a, b`, one run hears that `b` is a constant, that `a` is an `add`, and that its second
operand is a constant too. Its tree is `(x + C1) + C2`.
"""

from __future__ import annotations

from functools import cached_property
from types import SimpleNamespace
from typing import Any, Final

import z3

from imugi.isa.operations import MACROS, OPERATION_NAMES, Dag, DagIs
from imugi.prove.symbolic import Number, either_way, number, signed
from imugi.prove.word_meaning import WordMeaning
from imugi.rewrite.expression import Expression, named, parse_expression
from imugi.support.operations import OPERATIONS

_ON_32_BITS: Final = [DagIs.SHIFT32, DagIs.DIVISION32, DagIs.BIT_COUNT32]
_ON_WORDS: Final = [DagIs.INTEGER_OPERATOR, *_ON_32_BITS]
WORD_OPERATIONS: Final = [
    op
    for op in range(len(OPERATION_NAMES))
    if op == Dag.SELECT or any(table[op] for table in _ON_WORDS)
]


def exists_at(op: int, width: int) -> bool:
    """Can a machine with registers of that width have the operation?"""
    if any(table[op] for table in _ON_32_BITS):
        return width == 64
    narrowest = {Dag.SEXT8: 16, Dag.SEXT16: 32, Dag.SEXT32: 64, Dag.BSWAP: 16}.get(op, 8)
    return width >= narrowest and width & width - 1 == 0


def arity(op: int) -> int:
    name = OPERATION_NAMES[op]
    return len(parse_expression(MACROS[name]).names()) if name in MACROS else OPERATIONS[name].arity


class _UndecidedOperation:
    """The `op` of a node, while more than one is possible."""

    def __init__(self, node: UnknownNode) -> None:
        self.node = node

    def __eq__(self, op: object) -> bool:
        candidates = self.node.candidates
        if op not in candidates:
            return False
        is_it = len(candidates) == 1 or either_way()
        self.node.candidates = [each for each in candidates if (each == op) == is_it]
        return is_it

    def __index__(self) -> int:
        return next(op for op in self.node.candidates if self == op)


class UnknownNode:
    symbol = slot = instruction = None  # Addresses and chosen instructions are not algebra.

    def __init__(self, graph: UnknownGraph, candidates: list[int]) -> None:
        self.graph = graph
        self.candidates = candidates
        self.name = f"n{len(graph.nodes)}"
        self.word = z3.BitVec(self.name, graph.width)
        self.replacement: UnknownNode | None = None
        graph.nodes.append(self)

    @property
    def op(self) -> Any:
        return self.candidates[0] if len(self.candidates) == 1 else _UndecidedOperation(self)

    @property
    def is_open(self) -> bool:
        """Have its operands been looked at, or given?"""
        return "operands" in vars(self)

    @cached_property
    def operands(self) -> list[UnknownNode]:
        """Each is new, or one that the code has in hand, since it may ask whether `a is b`."""
        found: list[UnknownNode] = []
        for _ in range(arity(self.op.__index__())):
            known = dict.fromkeys([*found, *self.graph.inputs])
            same = next((each for each in known if each is not self and either_way()), None)
            found.append(same or self.graph.unknown())
        return found

    @cached_property
    def value(self) -> Number:
        return signed(self.word)

    @cached_property
    def zeros(self) -> Number:
        return self._count("zeros", 0, self.graph.width)

    @cached_property
    def sign_bits(self) -> Number:
        return self._count("sign_bits", 1, self.graph.width)

    @cached_property
    def demanded(self) -> Number:
        return self._count("demanded", 1, 64)

    @cached_property
    def marks(self) -> int:
        return -1 if either_way() else 0

    def _count(self, field: str, least: int, most: int) -> Number:
        term = z3.BitVec(f"{self.name}.{field}", 8)
        self.graph.shown[f"{self.name}.{field}"] = term
        self.graph.premises += [least <= term, term <= most]
        count = Number(term, least, most)
        if field != "demanded":
            self.graph.premises.append(top_bits_hold(self.word, **{field: count}))
        return count

    def is_number(self, value: Any) -> bool:
        return bool(self.op == Dag.CONSTANT and self.value == value)

    def know(self, sign_bits: Any, zeros: Any) -> None:
        self.graph.promises.append(top_bits_hold(self.word, sign_bits, zeros))


def top_bits_hold(word: Any, sign_bits: Any = 1, zeros: Any = 0) -> Any:
    """Has it so many leading bits equal, and so many zero? A count below those says nothing."""
    width = word.size()
    signs, leading = number(sign_bits), number(zeros)
    copies = signs.bits(width) - 1
    are_equal = z3.And((signs <= width).formula, word << copies >> copies == word)
    are_zero = z3.And((leading <= width).formula, z3.LShR(word, width - leading.bits(width)) == 0)
    return z3.And(z3.Or((signs <= 1).formula, are_equal), z3.Or((leading <= 0).formula, are_zero))


class UnknownGraph:
    """Its `root` has that operation. It builds nodes just as it is told, and simplifies none."""

    def __init__(self, op: int, width: int) -> None:
        self.width = width
        self.nodes: list[UnknownNode] = []
        self.inputs: list[UnknownNode] = []
        self.premises: list[Any] = []
        self.promises: list[Any] = []  # What the code has said that it knows.
        self.built: list[UnknownNode] = []  # The operations that it has asked for.
        self.shown: dict[str, Any] = {}
        self._operations = [Dag.PHI, Dag.CONSTANT]  # A phi may be any word.
        self._operations += [each for each in WORD_OPERATIONS if exists_at(each, width)]
        # Which constants fit an instruction decides what pays, and must not decide what is right.
        self.machine = SimpleNamespace(offsets=SimpleNamespace(fits=lambda value: either_way()))
        self.root = UnknownNode(self, [op])
        self.inputs = self.root.operands

    @cached_property
    def has_vectors(self) -> bool:
        return either_way()

    def unknown(self) -> UnknownNode:
        return UnknownNode(self, self._operations)

    def number(self, value: Any) -> UnknownNode:
        made = UnknownNode(self, [Dag.CONSTANT])
        made.word = number(value).bits(self.width)
        return made

    def binary(self, op: int, a: UnknownNode, b: UnknownNode) -> UnknownNode:
        made = UnknownNode(self, [op])
        made.operands = [a, b]
        self.built.append(made)
        return made

    compare = binary

    def with_number(self, op: int, a: UnknownNode, value: Any) -> UnknownNode:
        return self.binary(op, a, self.number(value))

    def invert(self, condition: UnknownNode) -> UnknownNode:
        return self.with_number(Dag.XOR, condition, 1)

    def equations(self) -> list[Any]:
        """Each open node is its operation on them."""
        return [
            each.word == self.result(each.op, [operand.word for operand in each.operands])[0]
            for each in self.nodes
            if each.is_open
        ]

    def result(self, op: int, words: list[Any]) -> tuple[Any, Any]:
        """The operation's word, and the formula under which that is defined."""
        meaning = WordMeaning(dict(zip("abc", words)), self.width)
        tree = Expression(OPERATION_NAMES[op], [named(each) for each in "abc"[: len(words)]])
        return meaning.of(tree), z3.And(*meaning.premises(tree))

    def is_defined(self, node: UnknownNode) -> Any:
        return self.result(node.op, [each.word for each in node.operands])[1]

    def described(self) -> dict[str, Any]:
        """The terms to show in a counterexample."""
        shown = {}
        for each in self.nodes:
            label = each.name
            if each.is_open:
                operands = ", ".join([operand.name for operand in each.operands])
                label += f" = {OPERATION_NAMES[each.op]} {operands}"
            shown[label] = each.word
        return {**shown, **self.shown}
