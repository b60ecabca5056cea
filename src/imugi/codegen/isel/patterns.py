"""Selection patterns, compiled from a target's declarations, and their matcher.

A pattern is indexed by the operation at its root. Each is stored once for every order of its
commutative operands, so matching never backtracks. The largest is tried first.
"""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.isel.node import Node
from imugi.ir.types import Type
from imugi.isa.encoding import Field
from imugi.isa.instructions import Declaration, SelectionPattern
from imugi.isa.operations import (
    OPERATION_NAMES,
    SPELLINGS,
    Dag,
    DagIs,
    expand,
    inverse_comparison,
    operation_of,
    substitute,
)
from imugi.isa.table import InstructionSet
from imugi.rewrite.expression import NAME, NUMBER, Expression, literal, named, parse_expression
from imugi.rewrite.semantics import evaluate
from imugi.support.bits import to_signed
from imugi.support.errors import InputError

ANY: Final = -1  # A shape that binds any node.
ANY_CONSTANT: Final = -2
MAX_BINDINGS: Final = 8
_MAX_ORDERS: Final = 32
_LEAF_SIZES: Final = {ANY: 0, ANY_CONSTANT: 1, Dag.CONSTANT: 2}
_SIGNED_LOADS: Final = {f"sext{n}(load{n}": f"load{n}s" for n in (8, 16, 32)}
# An operation has a variant for each suffix. That on integers, with none, is 0.
_SUFFIXES: Final = {"s": 1, "d": 2, "h": 3, "d.h": 4, "h.d": 4}
VARIANTS: Final = 5


def float_variant(width: int) -> int:
    return 3 if width == 16 else width >> 5


def variant_of(op: int, type: Type, operands: list[Node]) -> int:
    """For a node whose types are legal."""
    if not type.is_float:
        if not (
            DagIs.FLOAT_COMPARISON[op]
            or DagIs.FLOAT_CONVERSION[op]
            or op == Dag.TO_BITS
            or op == Dag.STORE
        ):
            return 0
        type = operands[-1].type
    elif (op == Dag.FPEXT or op == Dag.FPTRUNC) and type.width + operands[0].type.width == 80:
        return 4
    return float_variant(type.width)


@final
class Shape:
    """A tree to match. A leaf's `value` is a number, or the index of its binding."""

    def __init__(self, op: int, value: int, operands: list[Shape]) -> None:
        self.op = op
        self.value = value
        self.operands = operands
        self.variant = 0
        self.needs_nsw = False
        self.is_first = False  # A later leaf of the same name must be the same node.

    def size(self) -> int:
        total = 4 if self.operands else _LEAF_SIZES.get(self.op, 4)
        for each in self.operands:
            total += each.size()
        return total

    def operations(self) -> list[Shape]:
        inner = [shape for each in self.operands for shape in each.operations()]
        return [self, *inner] if self.operands else []


@final
class Step:
    """What a pattern emits: an instruction over further steps, a bound node, or a number."""

    def __init__(self, declaration: Declaration | None, operands: list[Step]) -> None:
        self.declaration = declaration
        self.operands = operands
        self.binding = -1
        self.formula: Expression | None = None  # Over the bound constants.
        self.field: Field | None = None  # If the number is an immediate.
        self.value = 0  # The number, in the latest match.

    def all(self) -> list[Step]:
        found = [self]
        for each in self.operands:
            if each.operands:
                found += each.all()
            else:
                found.append(each)
        return found


@final
class Pattern:
    def __init__(self, shape: Shape, step: Step, names: list[str], text: str) -> None:
        self.shape = shape
        self.step = step
        self.names = names
        self.text = text
        self.when: Expression | None = None
        self.outside_loops = False
        self.is_custom = False
        self.repeats = 1  # The most times that it has any one operation, as `d * d` has `d`.
        self.second: Shape | None = None  # What the instruction's other result is.
        self.second_def = 0
        steps = step.all()
        self.numbers = [each for each in steps if each.formula is not None]
        self.cost = len([each for each in steps if each.declaration is not None])
        self.inner = [each.op for each in shape.operands]


@final
class PatternTable:
    def __init__(self, isa: InstructionSet, width: int) -> None:
        self.isa = isa
        self.width = width
        self._constants = {"XLEN": literal(width)}
        self.patterns: list[list[Pattern]] = [[] for _ in range(VARIANTS * len(OPERATION_NAMES))]
        self.legal = [False] * len(self.patterns)  # Is there a pattern for any operands?
        self.wanted = [False] * len(OPERATION_NAMES)  # By a custom instruction.
        self.has_custom = False
        self.has_custom_select = False  # One that chooses between two operands as they are.
        self.has_custom_names = any(each.is_custom for each in isa.declarations.values())
        for declaration in isa.declarations.values():
            if declaration.statements and declaration.idiom is None:
                self._declare(declaration)
        for pattern in isa.patterns:
            try:
                self._add_pattern(pattern)
            except InputError as error:
                file, _, line = pattern.origin.rpartition(":")
                raise InputError(error.message, file, int(line or "0"), 1) from None
        for patterns in self.patterns:
            if len(patterns) > 1:
                patterns.sort(key=_priority)

    def is_legal(self, op: int, variant: int = 0) -> bool:
        return self.legal[VARIANTS * op + variant]

    def plain(self, op: int, variant: int, operands: list[int]) -> Declaration | None:
        """The instruction whose whole meaning is `op` on operands of these shapes."""
        for pattern in self.patterns[VARIANTS * op + variant]:
            declaration = pattern.step.declaration
            is_single = pattern.cost == 1 and pattern.second is None and pattern.when is None
            if is_single and pattern.inner == operands and declaration is not None:
                if not declaration.is_custom:
                    return declaration
        return None

    def _declare(self, declaration: Declaration) -> None:
        """Adds the pattern that its meaning is."""
        statements = declaration.statements
        if len(statements) > 1:
            statements = sorted(statements, key=_is_plain_arithmetic)
        if len(statements) > 2 or not statements[0][1].operands:
            return
        if len(statements) == 2 and (declaration.is_branch or not statements[1][0]):
            return  # The second must be a value, and no value can follow a branch.
        if not declaration.is_custom and any(e.name != "imm" for e in declaration.immediates):
            return
        inputs = [named(each.name) for each in declaration.inputs]
        result = Expression(declaration.name, inputs)
        sources = [value for _, value in statements]
        known = Expression("", sources).names()
        if any(each.name not in known for each in inputs):
            return
        if declaration.is_custom:  # Its immediates may have any names.
            renamed = {each.name: named(f"C{each.name}") for each in declaration.immediates}
            result, *sources = [substitute(each, renamed) for each in [result, *sources]]
        for pattern in self._add(sources, result, declaration.syntax, declaration.is_custom):
            if len(statements) == 2:
                written = [each.name for each in declaration.defs]
                pattern.second_def = written.index(statements[1][0])

    def _add_pattern(self, given: SelectionPattern) -> None:
        mnemonics = [each for each in _operations(given.result) if each in self.isa.declarations]
        if any(each in self.isa.removed for each in _operations(given.result)):
            return
        if given.result.operation not in mnemonics:
            raise InputError(f"pattern '{given.text}': '{given.result.operation}' is not declared")
        is_custom = any(self.isa.declarations[each].is_custom for each in mnemonics)
        if given.when is None and all(each.operation == NAME for each in given.source.operands):
            is_custom = False
        result = self._with_width(given.result)
        for pattern in self._add([given.source], result, given.text, is_custom):
            pattern.outside_loops = given.outside_loops
            if given.when is not None:
                pattern.when = self._with_width(given.when)
                self.legal[_key(pattern.shape)] = self._has_general(pattern.shape)

    def _add(
        self, sources: list[Expression], result: Expression, text: str, is_custom: bool
    ) -> list[Pattern]:
        trees = [self.canonical(source) for source in sources]
        if is_custom:
            trees = [respelled(tree) for tree in trees]
        if not trees[0].operands:
            return []
        names = Expression("", trees).names()
        if len(names) > MAX_BINDINGS:
            raise InputError(f"pattern '{text}' has more than {MAX_BINDINGS} names")
        step = self._step(result, names, None, text)
        repeats = _most_repeats(trees[0]) if is_custom else 1
        made: list[Pattern] = []
        for order in _orders(trees[0], _repeated_names(trees))[:_MAX_ORDERS]:
            seen: list[str] = []
            pattern = Pattern(self.shape(order, names, seen), step, names, text)
            pattern.is_custom = is_custom
            pattern.repeats = repeats
            if len(trees) == 2:
                pattern.second = self.shape(trees[1], names, seen)
            made.append(pattern)
            self.patterns[_key(pattern.shape)].append(pattern)
            if is_general(pattern):
                self.legal[_key(pattern.shape)] = True
        if is_custom and made:
            self.has_custom = True
            for shape in made[0].shape.operations():
                self.wanted[shape.op] = True
                if shape.op == Dag.SELECT and not any([e.operands for e in shape.operands[1:]]):
                    self.has_custom_select = True
        return made

    def _has_general(self, shape: Shape) -> bool:
        return any(is_general(each) for each in self.patterns[_key(shape)])

    def _with_width(self, tree: Expression) -> Expression:
        return substitute(tree, self._constants)

    def canonical(self, tree: Expression) -> Expression:
        """The tree in the form that legalisation leaves."""
        name = tree.operation
        if name == NUMBER:
            return self._number(tree.number)
        if not tree.operands:
            return self._number(self.width) if tree.name == "XLEN" else tree
        if name in SPELLINGS:
            return self.canonical(expand(tree, SPELLINGS))
        operands = [self.canonical(each) for each in tree.operands]
        first = operands[0]
        if all(each.operation == NUMBER for each in operands):
            return self._number(evaluate(Expression(name, operands), {}, self.width))
        if name.startswith("sext"):
            if name == f"sext{self.width}":
                return first
            signed_load = _SIGNED_LOADS.get(f"{name}({first.operation}")
            if signed_load is not None:
                return Expression(signed_load, first.operands)
        if operands[-1].operation == NUMBER and len(operands) == 2:
            if name == "and" and operands[1].number == -1:
                return first
            if name == "sub":
                return Expression("add", [first, self._number(-operands[1].number)])
        return Expression(name, operands)

    def _number(self, value: int) -> Expression:
        return literal(to_signed(value, self.width))

    def shape(self, tree: Expression, names: list[str], seen: list[str]) -> Shape:
        if tree.operation == NUMBER:
            return Shape(Dag.CONSTANT, tree.number, [])
        if tree.operation == NAME:
            made = Shape(ANY_CONSTANT if is_constant_name(tree.name) else ANY, 0, [])
            made.value = names.index(tree.name)
            made.is_first = tree.name not in seen
            seen.append(tree.name)
            return made
        operands = [self.shape(each, names, seen) for each in tree.operands]
        made = Shape(operation_of(tree.operation), 0, operands)
        if "." in tree.operation:
            made.variant = _SUFFIXES.get(tree.operation.partition(".")[2], 0)
            made.needs_nsw = tree.operation.endswith(".nsw")
        return made

    def _step(self, tree: Expression, names: list[str], field: Field | None, text: str) -> Step:
        may_be_instruction = field is None and len(tree.operands) > 0
        declaration = self.isa.declarations.get(tree.operation) if may_be_instruction else None
        if declaration is not None:
            inputs = declaration.inputs
            if len(inputs) != len(tree.operands):
                raise InputError(f"pattern '{text}': '{declaration}' has {len(inputs)} inputs")
            steps = [
                self._step(each, names, None if operand.is_register else operand.field, text)
                for operand, each in zip(inputs, tree.operands)
            ]
            return Step(declaration, steps)
        step = Step(None, [])
        read = tree.names()
        for name in read:
            if name not in names:
                raise InputError(f"pattern '{text}': the source does not bind '{name}'")
        if tree.operation == NAME and field is None:
            step.binding = names.index(tree.name)
        elif all(is_constant_name(name) for name in read):
            step.formula = tree
            step.field = field
        else:
            raise InputError(f"pattern '{text}': '{tree}' is neither an instruction nor a constant")
        return step


def is_constant_name(name: str) -> bool:
    return name == "imm" or name.startswith("C")


def _key(shape: Shape) -> int:
    return VARIANTS * shape.op + shape.variant


def _priority(pattern: Pattern) -> tuple[int, int]:
    return -pattern.shape.size() - (0 if pattern.second is None else 100), pattern.cost


def _is_plain_arithmetic(statement: tuple[str, Expression]) -> bool:
    return not any(each.startswith(("load", "store")) for each in _operations(statement[1]))


def is_general(pattern: Pattern) -> bool:
    """Does it match its operation whatever the operands?"""
    if pattern.when is not None or pattern.second is not None or pattern.shape.needs_nsw:
        return False
    shape = pattern.shape
    if DagIs.LOAD[shape.op] or DagIs.STORE[shape.op]:
        return shape.operands[0].op in (ANY, Dag.ADD)
    return all(each.op == ANY and each.is_first for each in shape.operands)


def _operations(tree: Expression) -> list[str]:
    found = [tree.operation] if tree.operands else []
    for each in tree.operands:
        if each.operands:
            found += _operations(each)
    return found


def _is_constant(tree: Expression) -> bool:
    return tree.operation == NUMBER or (tree.operation == NAME and is_constant_name(tree.name))


def _most_repeats(tree: Expression) -> int:
    counts: dict[str, int] = {}
    work = [tree]
    while work:
        each = work.pop()
        counts[repr(each)] = counts.get(repr(each), 0) + 1
        work += [operand for operand in each.operands if operand.operands]
    return max(counts.values())


def _repeated_names(trees: list[Expression]) -> list[str]:
    seen: list[str] = []
    repeated: list[str] = []
    work = trees.copy()
    while work:
        tree = work.pop()
        if tree.operands:
            work += tree.operands
        elif tree.name:
            (repeated if tree.name in seen else seen).append(tree.name)
    return repeated


def _orders(tree: Expression, repeated: list[str]) -> list[Expression]:
    """The tree in each of the forms that differ only in the order of operands."""
    if not tree.operands:
        return [tree]
    choices = [tree.operands]
    for at, operand in enumerate(tree.operands):
        if operand.operands:
            own = _orders(operand, repeated)[:_MAX_ORDERS]
            choices = [
                [*old[:at], each, *old[at + 1 :]] for old in choices[:_MAX_ORDERS] for each in own
            ]
    op = operation_of(tree.operation)
    found: list[Expression] = []
    for operands in choices:
        first = operands[0]
        if not (DagIs.COMMUTATIVE[op] and _is_constant(first)):  # The graph has constants last.
            found.append(Expression(tree.operation, operands))
        if DagIs.COMMUTATIVE[op] and not _is_constant(operands[1]):
            matters = first.name in repeated or operands[1].name in repeated or _is_constant(first)
            if matters or first.operands or operands[1].operands:
                found.append(Expression(tree.operation, [operands[1], first]))
        elif op == Dag.SELECT and DagIs.COMPARISON[operation_of(first.operation)]:
            name = OPERATION_NAMES[inverse_comparison(operation_of(first.operation))]
            inverse = Expression(name, first.operands)
            found.append(Expression("select", [inverse, operands[2], operands[1]]))
    return found


# One operation in the forms that people and optimisers write it. For the sake of custom
# instructions, both their meanings and the program are turned into the form on the right.
RESPELLINGS: Final = [
    ("abs(sub.nsw(a, b))", "smax(a, b) - smin(a, b)"),
    ("select(slt(b, a), a - b, b - a)", "smax(a, b) - smin(a, b)"),
    ("select(slt(a, b), b - a, a - b)", "smax(a, b) - smin(a, b)"),
    ("select(ult(b, a), a - b, b - a)", "umax(a, b) - umin(a, b)"),
    ("select(slt(a, b), a, b)", "smin(a, b)"),
    ("select(slt(a, b), b, a)", "smax(a, b)"),
    ("select(ult(a, b), a, b)", "umin(a, b)"),
    ("select(ult(a, b), b, a)", "umax(a, b)"),
    ("select(slt(a, 0), 0 - a, a)", "abs(a)"),
]


_RESPELLINGS_READ: Final[list[tuple[Expression, Expression]]] = []


def respellings() -> list[tuple[Expression, Expression]]:
    for source, result in [] if _RESPELLINGS_READ else RESPELLINGS:
        for order in _orders(parse_expression(source), []):
            _RESPELLINGS_READ.append((order, parse_expression(result)))
    return _RESPELLINGS_READ


def respelled(tree: Expression) -> Expression:
    if not tree.operands:
        return tree
    tree = Expression(tree.operation, [respelled(each) for each in tree.operands])
    for source, result in respellings():
        bound: dict[str, Expression] = {}
        if _binds(source, tree, bound):
            return substitute(result, bound)
    return tree


def _binds(source: Expression, tree: Expression, bound: dict[str, Expression]) -> bool:
    if source.operation == NAME:
        return repr(bound.setdefault(source.name, tree)) == repr(tree)
    return (source.operation, source.number) == (tree.operation, tree.number) and all(
        _binds(one, other, bound) for one, other in zip(source.operands, tree.operands)
    )
