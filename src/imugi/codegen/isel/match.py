"""Finds the largest pattern that fits a node. `select.py` has the design.

A graph is not a tree, so a node may have other users, and folding it in then computes it twice.
`_may_fold` allows that only where it is free. A load is folded only if nothing between it and its
user writes memory.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from imugi.codegen.isel.demand import is_kept
from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.node import Mark, Node
from imugi.codegen.isel.patterns import (
    ANY,
    ANY_CONSTANT,
    MAX_BINDINGS,
    VARIANTS,
    Pattern,
    Shape,
    variant_of,
)
from imugi.isa.operations import Dag, DagIs
from imugi.mir.code import MachineBlock
from imugi.rewrite.expression import NAME, NUMBER, Expression
from imugi.rewrite.semantics import evaluate
from imugi.support.bits import to_signed

if TYPE_CHECKING:
    from imugi.matcher.prices import CyclePrices

REACH: Final = 64  # How many nodes away a load, or an instruction's second result, is sought.
_DIRECT: Final = {"both", "either", "unless", "slt", "sub"}


@final
class PatternMatcher:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.prices: CyclePrices | None = None
        self.block = graph.block
        self.nodes: list[Node] = []
        self.index = 0
        # Of the latest match: the node for each name, and that of the second result, if any.
        self.bound = [graph.number(0)] * MAX_BINDINGS
        self.second: Node | None = None

    def enter(self, block: MachineBlock) -> None:
        self.block = block
        self.nodes = self.graph.nodes[block.id]

    def find(self, node: Node, index: int) -> Pattern | None:
        """`index` is how far the walk has come among the block's nodes."""
        self.index = index
        meaning = node.meaning
        found = None if meaning is None else self._first_fitting(meaning, node)
        return self._first_fitting(node, node) if found is None else found

    def _first_fitting(self, root: Node, node: Node) -> Pattern | None:
        key = VARIANTS * root.op + variant_of(root.op, root.type, root.operands)
        for pattern in self.graph.table.patterns[key]:
            if pattern.outside_loops and self.block.loop is not None and not self.graph.is_small:
                continue
            if self._operands_match(pattern.shape, root, pattern) and self._applies(pattern):
                if not pattern.is_custom or self._is_worth_it(pattern, node):
                    return pattern
        return None

    def _is_worth_it(self, pattern: Pattern, node: Node) -> bool:
        from imugi.codegen.isel.worth import is_worth_it, prices_for

        if self.prices is None:
            self.prices = prices_for(self.graph)
        return is_worth_it(self.graph, self.prices, pattern, node, self.bound)

    def _operands_match(self, shape: Shape, node: Node, pattern: Pattern) -> bool:
        if shape.needs_nsw and not node.marks & Mark.NSW:
            return False
        shapes = shape.operands
        operands = node.operands
        is_access = DagIs.LOAD[node.op] or DagIs.STORE[node.op]
        for index in range(len(shapes)):
            if is_access and index == 0:
                if not self._address_matches(shapes[0], operands[0], pattern):
                    return False
            elif not self._matches(shapes[index], operands[index], pattern):
                return False
        return True

    def _address_matches(self, shape: Shape, address: Node, pattern: Pattern) -> bool:
        """Any address is `base + imm`, if need be with an offset of zero."""
        if shape.op != Dag.ADD or shape.operands[1].op != ANY_CONSTANT:
            return self._matches(shape, address, pattern)
        offset = self.graph.number(0)
        if address.op == Dag.ADD and address.operands[1].op == Dag.CONSTANT:
            field = pattern.numbers[0].field if pattern.numbers else None
            fits = field is None or field.fits(address.operands[1].value)
            if fits and not address.marks & Mark.FEEDS_PHI:
                address, offset = address.operands
        base_shape, offset_shape = shape.operands
        return self._matches(base_shape, address, pattern) and self._matches(
            offset_shape, offset, pattern
        )

    def _matches(self, shape: Shape, node: Node, pattern: Pattern) -> bool:
        op = shape.op
        if op < 0:
            if op != ANY and node.op != Dag.CONSTANT:
                return False
            if shape.is_first:
                self.bound[shape.value] = node
            return self.bound[shape.value] is node
        if op == Dag.CONSTANT:
            return node.is_number(shape.value)
        if node.op != op:
            meaning = node.meaning
            return (
                meaning is not None
                and meaning.op == op
                and self._operands_match(shape, meaning, pattern)
            )
        if shape.variant != variant_of(op, node.type, node.operands):
            return False
        return self._may_fold(node, pattern) and self._operands_match(shape, node, pattern)

    def _may_fold(self, node: Node, pattern: Pattern) -> bool:
        op = node.op
        if pattern.shape.op == Dag.BRANCH and DagIs.COMPARISON[op]:
            return True
        if self.graph.table.has_custom and not pattern.is_custom and self._suits_custom(node):
            return False
        home = node.block
        is_alone = node.uses == 1 and not node.marks & Mark.NEEDED
        if DagIs.LOAD[op]:
            is_plain = node.marks | Mark.OF_ORIGIN == Mark.OF_ORIGIN
            return is_alone and home is self.block and is_plain and self._is_undisturbed(node)
        if is_alone and (home is None or home.frequency >= self.block.frequency):
            return True
        if 1 < node.uses <= pattern.repeats and home is self.block:
            return True  # Its users may all be in the pattern. `worth.py` will see.
        # Doing it twice is free if it is cheap and takes no further instruction.
        is_cheap = (
            op != Dag.MUL
            and not DagIs.DIVISION[op]
            and (
                DagIs.INTEGER_OPERATOR[op]
                or DagIs.SATURATING[op]
                or DagIs.OVERFLOW_TEST[op]
                or op == Dag.SELECT
                or op == Dag.FNEG
            )
        )
        if node.marks & Mark.FEEDS_PHI or not is_cheap:
            return False
        return pattern.cost == 1 or (
            op == Dag.AND
            and node.operands[1].op == Dag.CONSTANT
            and not self.graph.machine.offsets.fits(node.operands[1].value)
            and home is self.block
        )

    def _suits_custom(self, node: Node) -> bool:
        """Would a custom instruction take this node, if it were left to stand alone?"""
        bound = self.bound
        self.bound = bound.copy()
        key = VARIANTS * node.op + variant_of(node.op, node.type, node.operands)
        found = any(
            each.is_custom and each.second is None and self._operands_match(each.shape, node, each)
            for each in self.graph.table.patterns[key]
        )
        self.bound = bound
        return found

    def _is_undisturbed(self, load: Node) -> bool:
        """Does nothing write memory between the load and here?"""
        for index in range(self.index - 1, max(self.index - REACH, -1), -1):
            if self.nodes[index] is load:
                return True
            if is_kept(self.nodes[index]):
                break
        return False

    def _applies(self, pattern: Pattern) -> bool:
        self.second = None
        second = pattern.second
        if second is not None and not self._find_second(second, pattern):
            return False
        when = pattern.when
        if when is not None and self._value(when, pattern) == 0:
            return False
        for step in pattern.numbers:
            assert step.formula is not None
            step.value = self._value(step.formula, pattern)
            if step.field is not None and not step.field.fits(step.value):
                return False
        return True

    def _value(self, tree: Expression, pattern: Pattern) -> int:
        """Of a formula over the bound constants, signed. The commonest forms go a short way."""
        width = self.graph.width
        name = tree.operation
        if name == NAME:
            return self.bound[pattern.names.index(tree.name)].value
        if name == NUMBER:
            return to_signed(tree.number, width)
        if name not in _DIRECT:
            names = {each: self.bound[index].value for index, each in enumerate(pattern.names)}
            return to_signed(evaluate(tree, names, width), width)
        first = self._value(tree.operands[0], pattern)
        if name == "unless":
            return int(first == 0)
        if name == "both" and first == 0 or name == "either" and first != 0:
            return first
        second = self._value(tree.operands[1], pattern)
        if name == "sub":
            return to_signed(first - second, width)
        return int(first < second) if name == "slt" else second

    def _find_second(self, shape: Shape, pattern: Pattern) -> bool:
        """Seeks an earlier node of the block that nothing reads before here, or a later one."""
        nodes = self.nodes
        for index in range(max(self.index - REACH, 0), min(self.index + REACH, len(nodes))):
            node = nodes[index]
            if node.op != shape.op or not node.marks & Mark.NEEDED or index == self.index:
                continue
            if any(node in each.operands for each in nodes[index + 1 : self.index + 1]):
                continue
            if self._operands_match(shape, node, pattern) and self._has_early_operands(node, index):
                self.second = node
                return True
        return False

    def _has_early_operands(self, node: Node, index: int) -> bool:
        return not any(each in node.operands for each in self.nodes[self.index : index])
