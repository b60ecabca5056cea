"""The graph that legalises: it turns any operation on any type into those that the machine has.

The IR has integers of every width, and operations that no instruction does. LLVM builds a graph of
those and then rewrites it in rounds. Here a node is made legal as it is built, by building smaller
nodes in its place, which are legalised in turn. So an illegal node never stands in a block. It is
only a handle, whose `parts` hold its value. After constants are folded, the type says what to do:

| The type is               | The node is                                          | In           |
|---------------------------|------------------------------------------------------|--------------|
| As wide as a register     | Kept, or else expanded by a formula or made a call   | `words.py`   |
| A narrower integer        | Promoted to a word, whose upper bits may be anything | `promote.py` |
| A wider integer           | Expanded into words, the lowest first                | `expand.py`  |
| A float                   | Kept, or else softened into calls on its bits        | `floats.py`  |

On RV32, `add i64 %a, %b` has operands whose parts are (a0, a1) and (b0, b1). It becomes

    low = add a0, b0;  carry = ult low, a0;  high = add (add a1, b1), carry

and its parts are (low, high). Each of those four goes through `legalise` again. `lshr i8 %x, 1`
cannot trust the upper bits of its operand, so it becomes `lshr (and x, 255), 1`, whereas `add i8`
is a plain `add`. Each node knows how many of its top bits are zeros or copies of the sign, so the
`and` is left out if x came from an unsigned load. `demand.py` later drops those that no user looks
at.

Every step makes nodes that are narrower, or simpler operations, so the recursion ends. An operation
is legal if a pattern of the target does it for any operands, so no target lists what it lacks.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.integers import extended_words, sign_word
from imugi.codegen.isel.legalise.bitcasts import legalise_bitcast
from imugi.codegen.isel.legalise.expand import expand_integer
from imugi.codegen.isel.legalise.expansions import instantiate, is_test
from imugi.codegen.isel.legalise.floats import legalise_float
from imugi.codegen.isel.legalise.promote import promote
from imugi.codegen.isel.legalise.words import legalise_word
from imugi.codegen.isel.node import Mark, Node
from imugi.codegen.isel.patterns import respellings
from imugi.isa.operations import OPERATION_NAMES, Dag, DagIs, operation_of
from imugi.rewrite.expression import NAME, NUMBER, Expression
from imugi.support.bits import mask
from imugi.support.operations import INTEGERS, OPERATIONS

if TYPE_CHECKING:
    from imugi.codegen.isel.dag_trace import DagTrace

_SEMANTICS: Final = [OPERATIONS.get(name) for name in OPERATION_NAMES[: Dag.SELECT]]


@final
class Legaliser(Graph):
    trace: DagTrace | None = None
    respellings: list[tuple[Expression, Expression]] | None = None

    def legalise(self, node: Node) -> Node:
        trace = self.trace
        if trace is None:
            return self._legalise(node)
        trace.begin(node)
        return trace.end(node, self._legalise(node))

    def _legalise(self, node: Node) -> Node:
        op = node.op
        operands = node.operands
        if not DagIs.ARITHMETIC[op]:
            return self.place(node)
        if DagIs.INTEGER_CAST[op] or op == Dag.BITCAST:
            if op == Dag.BITCAST:
                return legalise_bitcast(self, operands[0], node.type)
            return self._resize(node)
        type = operands[-1].type
        if DagIs.FLOAT_OPERATION[op] or type.is_float:
            return legalise_float(self, node)
        if operands[0].op == Dag.CONSTANT:
            folded = self._fold(node)
            if folded is not None:
                return folded
            if DagIs.COMMUTATIVE[op]:
                operands.reverse()
        if (op == Dag.FSHL or op == Dag.FSHR) and operands[0] is operands[1]:
            return self.binary(op - Dag.FSHL + Dag.ROTL, operands[0], operands[2])
        if self.table.has_custom:
            respelled = self._respell(node)
            if respelled is not None:
                return respelled
        if type is self.word:
            return legalise_word(self, node)
        return promote(self, node) if type.width < self.width else expand_integer(self, node)

    def _fold(self, node: Node) -> Node | None:
        op = node.op
        if op == Dag.SELECT:
            return node.operands[1 if node.operands[0].value else 2]
        operation = _SEMANTICS[op] if DagIs.INTEGER_OPERATOR[op] else None
        if operation is None or any(each.op != Dag.CONSTANT for each in node.operands):
            return None
        width = node.operands[0].type.width
        values = [each.value & mask(width) for each in node.operands]
        values += [0] * (operation.arity - len(values))
        result = operation.value(INTEGERS, width, 1 if is_test(op) else width, values)
        return self.constant(node.type, int(result))

    def _resize(self, node: Node) -> Node:
        value = node.operands[0]
        signed = node.op == Dag.SEXT
        if value.op == Dag.CONSTANT:
            kept = value.value if signed else value.value & mask(value.type.width)
            return self.constant(node.type, kept)
        count = self.word_count(node.type)
        if node.op == Dag.TRUNC:
            words = self.words_of(value)[:count]
        else:
            words = extended_words(self, value, signed)
            if len(words) < count:
                fill = sign_word(self, words[-1]) if signed else self.number(0)
                words = words + [fill] * (count - len(words))
        if node.type is self.word:
            return words[0]
        node.parts = words
        return node

    def _respell(self, node: Node) -> Node | None:
        """Puts an idiom in the form that a custom instruction's meaning has."""
        if node.op != Dag.SELECT and node.op != Dag.ABS:
            return None
        if self.respellings is None:
            self.respellings = [each for each in respellings() if self._is_wanted(each[1])]
        for source, result in self.respellings:
            bound: dict[str, Node] = {}
            if self._binds(source, node, bound):
                # While the result is built, its own expansion must not be respelled again.
                found = self.respellings
                self.respellings = []
                made = instantiate(self, result, [bound[n] for n in sorted(bound)], node.type)
                self.respellings = found
                return made
        return None

    def _is_wanted(self, tree: Expression) -> bool:
        if not tree.operands:
            return True
        wanted = self.table.wanted[operation_of(tree.operation)]
        return wanted and all(self._is_wanted(each) for each in tree.operands)

    def _binds(self, tree: Expression, node: Node, bound: dict[str, Node]) -> bool:
        if tree.operation == NUMBER:
            return node.is_number(tree.number)
        if tree.operation == NAME:
            return bound.setdefault(tree.name, node) is node
        node = self.as_built.get(node, node)
        if node.op != operation_of(tree.operation):
            return False
        if tree.operation.endswith(".nsw") and not node.marks & Mark.NSW:
            return False
        return all(self._binds(x, y, bound) for x, y in zip(tree.operands, node.operands))
