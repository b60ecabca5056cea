"""Finds the few rules that may match an instruction, by its shape and those of its operands.

The work is put off in three stages: a glance at the text finds each pattern's outermost operation,
a pattern is parsed when that operation first turns up, and a rule is typed and compiled when an
instruction first has all the shapes that it wants, two levels down. A compiled install has been
through the first two when it was built, and has kept a summary of each pattern.
"""

from __future__ import annotations

import os
from typing import Final, final

from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import (
    ICMP_PREDICATES,
    Is,
    Op,
    is_equality_predicate,
    is_order_predicate,
    is_signed_predicate,
)
from imugi.ir.types import I1
from imugi.ir.value import Value
from imugi.rewrite.compiled import CompiledRule
from imugi.rewrite.draft import Draft
from imugi.rewrite.expression import NAME, Expression, parse_expression
from imugi.rewrite.matcher import ANY_SHAPE, COMMUTATIVE, SHAPES, is_intrinsic_shape, shape_of
from imugi.rewrite.rule import BUILT_IN_RULES, USER_RULES, Rule
from imugi.support.context import PerContext
from imugi.support.loading import IS_COMPILED

SUMMARIES: Final = "summaries.bin"
_SUMMARY_SIZE: Final = 16

# The operators of patterns, loosest first.
_OPERATORS: Final = "|^&<>+-*"
_OPERATOR_AT: Final = [_OPERATORS.find(chr(code)) for code in range(128)]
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
            index = _OPERATOR_AT[code] if code < 128 else -1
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


def _is_constant(tree: Expression) -> bool:
    if tree.operation == NAME:
        return tree.name[0].isupper() or tree.name == "true" or tree.name == "false"
    for operand in tree.operands:
        if not _is_constant(operand):
            return False
    return True


def _shape(tree: Expression) -> int:
    if _is_constant(tree):
        return Op.INT
    name = _bare(tree).operation.partition(".")[0]
    return _PREFIX_SHAPES.get(name) or SHAPES.get(name, ANY_SHAPE)


def _fits(wanted: int, shape: int) -> bool:
    if wanted == ANY_SHAPE or wanted == shape:
        return True
    return (wanted == Op.ADD and shape == Op.OR) or (wanted == Op.SEXT and shape == Op.ZEXT)


def _bit(shape: int) -> int:
    """Shapes that stand in for each other share one, as do some others."""
    if shape == Op.OR or shape == Op.ZEXT:
        shape = Op.ADD if shape == Op.OR else Op.SEXT
    return 0 if shape == ANY_SHAPE else 1 << shape % 61


def _bare(tree: Expression) -> Expression:
    """Without an annotation such as `i16(...)`."""
    name = tree.operation
    return _bare(tree.operands[0]) if name.startswith("i") and name[1:].isdigit() else tree


def _kind(shape: int, predicate: int) -> int:
    """Sets apart the comparisons that no inversion or swap turns into each other."""
    if shape != Op.ICMP or is_equality_predicate(predicate):
        return 0
    return 2 if is_signed_predicate(predicate) else 1


def _summary(rule: Rule) -> bytes:
    """What `_IndexedRule` holds, in its order."""
    tree = _bare(parse_expression(rule.pattern))
    name = tree.operation.partition(".")[0]
    shape = _shape(tree)
    shapes = [_shape(operand) for operand in tree.operands]
    below = 0
    for operand, its_shape in zip(tree.operands, shapes):
        below |= _bit(its_shape)
        for inner in [] if its_shape == Op.INT else _bare(operand).operands:
            below |= _bit(_shape(inner))
    if name in _PREFIX_SHAPES:
        shapes.insert(0 if name == "neg" else 1, Op.INT)
    second = shapes[1] if len(shapes) > 1 else ANY_SHAPE
    unless_constant = f"not is_constant({tree.operands[-1].name}) and"
    fields: list[int] = [
        shape,
        ICMP_PREDICATES.get(name, 0),
        shapes[0],
        second,
        shapes[2] if shape == Op.SELECT else second,
        shape == Op.ICMP or name in COMMUTATIVE,
        shape != Op.SELECT and tree.operands[0].operation == "i1",
        len(shapes) == 2 and rule.when.startswith(unless_constant) and " or " not in rule.when,
    ]
    return bytes(fields) + below.to_bytes(8, "little")


def summarise_built_in_rules() -> bytes:
    """setup.py writes this to the file of summaries."""
    return b"".join([_summary(rule) for rule in BUILT_IN_RULES])


def _stored_summaries() -> bytes:
    """Only a compiled install has them, since its rules cannot be edited."""
    if not IS_COMPILED:
        return b""
    with open(os.path.join(os.path.dirname(__file__), SUMMARIES), "rb") as file:
        summaries = file.read()
    return summaries if len(summaries) == _SUMMARY_SIZE * len(BUILT_IN_RULES) else b""


@final
class _IndexedRule:
    def __init__(self, rule: Rule, summary: bytes) -> None:
        self.rule = rule
        self.predicate = summary[1]
        self.kind = _kind(summary[0], self.predicate)
        self.first = summary[2]  # The shapes of its operands.
        self.second = summary[3]
        self.third = summary[4]
        self.swaps = summary[5] != 0
        self.needs_bool = summary[6] != 0
        self.needs_variable = summary[7] != 0
        self.below = 0  # The bits of the shapes that it needs in its operands and in theirs.
        for index in range(8):
            self.below |= summary[8 + index] << 8 * index
        self._compiled: CompiledRule | None = None

    def accepts(self, first: int, second: int, is_bool: bool) -> bool:
        if self.needs_bool and not is_bool:
            return False
        if _fits(self.first, first) and not (self.needs_variable and second == Op.INT):
            if _fits(self.second, second) or (first == Op.ICMP and _fits(self.third, second)):
                return True
        return self.swaps and _fits(self.first, second) and _fits(self.second, first)

    def compiled(self) -> CompiledRule:
        compiled = self._compiled
        if compiled is None:
            compiled = self._compiled = CompiledRule(self.rule)
        return compiled

    def forget_match(self) -> None:
        if self._compiled is not None:
            self._compiled.pattern.forget()


def _shapes_below(inst: Instruction) -> int:
    found = 0
    for operand in inst.operands:
        shape = shape_of(operand)
        found |= _bit(shape)
        if is_intrinsic_shape(shape) or Is.ELEMENTWISE[shape]:
            for inner in operand.operands:
                found |= _bit(shape_of(inner))
    return found


@final
class RuleIndex:
    """Earlier rules come first."""

    def __init__(self, rules: list[Rule], summaries: bytes = b"") -> None:
        """`summaries` are those of the last rules."""
        self.fired: Rule | None = None  # The rule behind the last result.
        self._rules = rules
        self._summaries = summaries
        self._first_summarised = len(rules) - len(summaries) // _SUMMARY_SIZE
        self._numbers: dict[int, list[int]] = {}  # Of the rules, by their outermost shape.
        for number, rule in enumerate(rules):
            at = (number - self._first_summarised) * _SUMMARY_SIZE
            shape = _outermost_shape(rule.pattern) if at < 0 else summaries[at]
            if shape == ANY_SHAPE:
                shape = _summary(rule)[0]
            self._numbers.setdefault(shape, []).append(number)
        self._entries: dict[int, list[_IndexedRule]] = {}
        self._candidates: dict[int, list[_IndexedRule]] = {}

    def rewrite(self, inst: Instruction, draft: Draft) -> Value | None:
        """The result of the first rule that matches and that `draft` can afford."""
        shape = shape_of(inst)
        if shape == Op.CALL:
            return None
        below = _shapes_below(inst)
        for entry in self._select(shape, inst):
            if entry.below & ~below:
                continue
            rule = entry.compiled()
            is_opposite = entry.predicate == inst.predicate ^ 1 and is_equality_predicate(
                entry.predicate
            )
            result = rule.apply(inst, draft, is_opposite)
            if result is None and is_order_predicate(entry.predicate):
                result = rule.apply(inst, draft, True)
            if result is not None:
                self.fired = entry.rule
                return result
        if shape == Op.OR and inst.operands[0].opcode == inst.operands[1].opcode == Op.ICMP:
            for entry in self._select(Op.AND, inst):
                if entry.below & ~below == 0 and entry.first == entry.second == Op.ICMP:
                    result = entry.compiled().apply(inst, draft, True)
                    if result is not None:
                        self.fired = entry.rule
                        return result
        return None

    def _select(self, shape: int, inst: Instruction) -> list[_IndexedRule]:
        operands = inst.operands
        first = shape_of(operands[0])
        second = shape_of(operands[1]) if len(operands) > 1 else ANY_SHAPE
        kind = _kind(shape, inst.predicate)
        is_bool = operands[0].type is I1
        key = (((shape << 7 | first) << 7 | second) << 2 | kind) << 1 | (1 if is_bool else 0)
        found = self._candidates.get(key)
        if found is None:
            if shape not in self._entries:
                self._entries[shape] = [self._entry(each) for each in self._numbers.get(shape, [])]
            found = self._candidates[key] = [
                entry
                for entry in self._entries[shape]
                if entry.kind == kind and entry.accepts(first, second, is_bool)
            ]
        return found

    def _entry(self, number: int) -> _IndexedRule:
        rule = self._rules[number]
        at = (number - self._first_summarised) * _SUMMARY_SIZE
        summary = _summary(rule) if at < 0 else self._summaries[at : at + _SUMMARY_SIZE]
        return _IndexedRule(rule, summary)

    def forget_matches(self) -> None:
        """A pattern holds the values that it matched last, and with them their module."""
        for entries in self._entries.values():
            for entry in entries:
                entry.forget_match()


# By the plug-ins' rules. Building an index is slow, so the last one is kept between runs.
_INDEX: Final[PerContext[dict[tuple[Rule, ...], RuleIndex]]] = PerContext(dict)


def current_index() -> RuleIndex:
    """The plug-ins' rules, then the built-in ones."""
    indices = _INDEX.current
    added = tuple(USER_RULES.current)
    if added not in indices:
        indices.clear()
        indices[added] = RuleIndex([*added, *BUILT_IN_RULES], _stored_summaries())
    return indices[added]


def forget_matches() -> None:
    for index in _INDEX.current.values():
        index.forget_matches()
