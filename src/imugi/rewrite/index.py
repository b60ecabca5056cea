"""Finds the few rules that may match an instruction, by its shape and its first two operands'.

The work is put off in three stages: a glance at the text finds each pattern's outermost operation,
a pattern is parsed when that operation first turns up, and a rule is typed and compiled when an
instruction first has operands of the shapes that it wants.
"""

from __future__ import annotations

from typing import Final, final

from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op, Pred
from imugi.ir.value import Value
from imugi.rewrite.compiled import CompiledRule
from imugi.rewrite.draft import Draft
from imugi.rewrite.expression import NAME, NUMBER, Expression, parse_expression
from imugi.rewrite.matcher import ANY_SHAPE, COMMUTATIVE, SHAPES, shape_of
from imugi.rewrite.rule import Rule

# The operators of patterns, loosest first.
_OPERATORS: Final = "|^&<>+-*"
_OPERATIONS: Final = ["or", "xor", "and", "shl", "lshr", "add", "sub", "mul"]
_POWERS: Final = [0, 1, 2, 3, 3, 4, 4, 5]
_PREFIX_SHAPES: Final = {"not": Op.XOR, "neg": Op.SUB}


def _outermost_shape(pattern: str) -> int:
    """ANY_SHAPE if it takes a parse to tell."""
    depth = 0
    found: int = -1
    follows_operand = False
    for position in range(len(pattern)):
        code = ord(pattern[position])
        if code == 40 or code == 41:  # ( and )
            depth += 1 if code == 40 else -1
            follows_operand = True
        elif depth == 0 and code != 32:
            index = _OPERATORS.find(pattern[position])
            if index >= 0 and follows_operand and (found < 0 or _POWERS[index] <= _POWERS[found]):
                found = index
            if code == 61:  # =
                return ANY_SHAPE
            follows_operand = index < 0
    if found >= 0:
        return SHAPES[_OPERATIONS[found]]
    if pattern.startswith(("~", "-")):
        return Op.XOR if pattern.startswith("~") else Op.SUB
    return SHAPES.get(pattern.partition("(")[0].partition(".")[0], ANY_SHAPE)


def _shape(tree: Expression) -> int:
    if tree.operation == NUMBER or all([name[0].isupper() for name in tree.names()]):
        return Op.INT
    if tree.operation == NAME:
        return Op.INT if tree.name in ("true", "false") else ANY_SHAPE
    name = tree.operation.partition(".")[0]
    if name[0] == "i" and name[1:].isdigit():
        return _shape(tree.operands[0])
    return _PREFIX_SHAPES.get(name) or SHAPES.get(name, ANY_SHAPE)


def _fits(wanted: int, shape: int) -> bool:
    if wanted == ANY_SHAPE or wanted == shape:
        return True
    return (wanted == Op.ADD and shape == Op.OR) or (wanted == Op.SEXT and shape == Op.ZEXT)


@final
class _Entry:
    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        tree = parse_expression(rule.pattern)
        self.shape = _shape(tree)
        while tree.operation[1:].isdigit():
            tree = tree.operands[0]
        shapes = [_shape(operand) for operand in tree.operands]
        if tree.operation in _PREFIX_SHAPES:
            shapes.insert(0 if tree.operation == "neg" else 1, Op.INT)
        self.first = shapes[0]
        self.second = shapes[1] if len(shapes) > 1 else ANY_SHAPE
        self.third = shapes[2] if self.shape == Op.SELECT else self.second
        self.swaps = self.shape == Op.ICMP or tree.operation.partition(".")[0] in COMMUTATIVE
        self.is_equality = tree.operation.partition(".")[0] in ("eq", "ne")
        self.compiled: CompiledRule | None = None

    def accepts(self, first: int, second: int) -> bool:
        if _fits(self.first, first):
            if _fits(self.second, second) or (first == Op.ICMP and _fits(self.third, second)):
                return True
        return self.swaps and _fits(self.first, second) and _fits(self.second, first)


@final
class RuleIndex:
    """Earlier rules come first."""

    def __init__(self, rules: list[Rule]) -> None:
        self.size = len(rules)
        self.fired: Rule | None = None  # The rule behind the last result.
        self._unparsed: dict[int, list[Rule]] = {}
        for rule in rules:
            shape = _outermost_shape(rule.pattern)
            if shape == ANY_SHAPE:
                shape = _Entry(rule).shape
            self._unparsed.setdefault(shape, []).append(rule)
        self._entries: dict[int, list[_Entry]] = {}
        self._candidates: dict[int, list[CompiledRule]] = {}

    def rewrite(self, inst: Instruction, draft: Draft) -> Value | None:
        """The result of the first rule that matches and that `draft` can afford."""
        shape = shape_of(inst)
        operands = inst.operands
        first = shape_of(operands[0])
        second = shape_of(operands[1]) if len(operands) > 1 else ANY_SHAPE
        is_comparison = shape == Op.ICMP
        is_equality = is_comparison and inst.predicate <= Pred.NE
        for rule in self._select(shape, first, second, is_equality):
            result = rule.apply(inst, draft, False)
            if result is None and is_comparison:
                result = rule.apply(inst, draft, True)
            if result is not None:
                self.fired = rule.rule
                return result
        if shape == Op.OR and first == Op.ICMP and second == Op.ICMP:
            for rule in self._select(Op.AND, first, second, False):
                result = rule.apply(inst, draft, True) if rule.pattern.can_invert else None
                if result is not None:
                    self.fired = rule.rule
                    return result
        return None

    def _select(self, shape: int, first: int, second: int, is_equality: bool) -> list[CompiledRule]:
        key = ((shape << 7 | first) << 7 | second) << 1 | (1 if is_equality else 0)
        found = self._candidates.get(key)
        if found is None:
            if shape not in self._entries:
                self._entries[shape] = [_Entry(rule) for rule in self._unparsed.get(shape, [])]
            found = self._candidates[key] = []
            for entry in self._entries[shape]:
                if entry.is_equality == is_equality and entry.accepts(first, second):
                    if entry.compiled is None:
                        entry.compiled = CompiledRule(entry.rule)
                    found.append(entry.compiled)
        return found
