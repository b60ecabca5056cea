"""Trees of `and`, `or`, `xor` and boolean `select` over a few values, rebuilt from their tables.

A table has one bit for each row, a row being one choice of the leaves. A select may hide poison,
so where there is one, each leaf is 0, 1 or poison, and a second table marks the poison rows. The
search combines the tree's own nodes with up to four new instructions, and takes the formula that
keeps the fewest instructions alive and agrees with the root wherever that is not poison.
"""

from __future__ import annotations

from typing import Final, final

from imugi.ir.constants import TRUE, ConstantInt, const_int
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op, inverse_predicate
from imugi.ir.types import I1
from imugi.ir.value import Value
from imugi.passes.scalar.instcombine.folder import Folder
from imugi.rewrite.draft import Draft, is_number

_MAX_LEAVES: Final = 4
_MAX_NODES: Final = 14
_MAX_DEPTH: Final = 5


@final
class _Formula:
    """An existing `value`, or an operation on `parts`. `keeps` marks the old nodes it needs."""

    def __init__(self, ones: int, poison: int, value: Value | None) -> None:
        self.ones = ones
        self.poison = poison
        self.value = value
        self.opcode = 0
        self.parts: list[_Formula] = []
        self.new = 0
        self.keeps = 0

    @property
    def cost(self) -> int:
        return self.new + self.keeps.bit_count()

    def build(self, draft: Draft) -> Value:
        if self.value is not None:
            return self.value
        parts = [part.build(draft) for part in self.parts]
        if self.opcode == Op.SELECT:
            return draft.make(Op.SELECT, I1, parts)
        return draft.binary(self.opcode, parts[0], parts[1])


def _bitwise(opcode: int, left: int, right: int) -> int:
    return left & right if opcode == Op.AND else left | right if opcode == Op.OR else left ^ right


def _apply(opcode: int, parts: list[_Formula]) -> _Formula:
    a = parts[0]
    b = parts[1]
    if opcode == Op.SELECT:
        c = parts[2]
        poison = a.poison | a.ones & b.poison | ~a.ones & c.poison
        ones = a.ones & b.ones | ~a.ones & c.ones
    else:
        poison = a.poison | b.poison
        ones = _bitwise(opcode, a.ones, b.ones)
    made = _Formula(ones & ~poison, poison, None)
    made.opcode = opcode
    made.parts = parts
    made.new = 1
    for part in parts:
        made.new += part.new
        made.keeps |= part.keeps
    return made


def _is_node(value: Value) -> bool:
    return Is.BITWISE[value.opcode] or (value.opcode == Op.SELECT and value.type is I1)


def _are_opposite(first: Value, second: Value) -> bool:
    return (
        isinstance(first, Instruction)
        and isinstance(second, Instruction)
        and first.opcode == second.opcode == Op.ICMP
        and first.predicate == inverse_predicate(second.predicate)
        and first.operands == second.operands
        and first.flags == second.flags
    )


@final
class _Tree:
    def __init__(self, root: Instruction, depth: int) -> None:
        self.root = root
        self.leaves: list[Value] = []
        self.opposites: list[Value] = []  # Pairs of a comparison and the leaf that it negates.
        self.nodes: list[Value] = []  # Operands first.
        self.has_repeats = False
        self.has_select = False
        self.is_too_big = False
        self._add(root, depth)

    def _add(self, value: Value, depth: int) -> None:
        if value.opcode == Op.INT and (is_number(value, 0) or is_number(value, -1)):
            return
        if value in self.leaves or value in self.nodes or value in self.opposites:
            self.has_repeats = True
        elif depth > 0 and _is_node(value):
            for operand in value.operands:
                if not self.is_too_big:
                    self._add(operand, depth - 1)
            self.nodes.append(value)
            self.has_select = self.has_select or value.opcode == Op.SELECT
        else:
            for leaf in self.leaves:
                if _are_opposite(value, leaf):
                    self.opposites += [value, leaf]
                    self.has_repeats = True
                    return
            self.leaves.append(value)
        if len(self.leaves) > _MAX_LEAVES or len(self.nodes) > _MAX_NODES:
            self.is_too_big = True


@final
class _FormulaSearch:
    def __init__(self, tree: _Tree) -> None:
        self.tree = tree
        base = 3 if tree.has_select else 2
        rows: int = base ** len(tree.leaves)
        type = tree.root.type
        self.zero = _Formula(0, 0, const_int(type, 0))
        self.all = _Formula((1 << rows) - 1, 0, const_int(type, -1))
        known = {const_int(type, 0): self.zero, const_int(type, -1): self.all}
        self.known: dict[Value, _Formula] = {value: each for value, each in known.items()}
        period = 1
        for leaf in tree.leaves:
            ones = sum([1 << row for row in range(rows) if row // period % base == 1])
            self.known[leaf] = _Formula(ones, ones << period if base == 3 else 0, leaf)
            period *= base
        for index in range(0, len(tree.opposites), 2):
            self._add(tree.opposites[index], Op.XOR, [tree.opposites[index + 1], TRUE], 0)
        dying = self._dying()
        for node in tree.nodes:
            self._add(
                node, node.opcode, node.operands, 1 << dying.index(node) if node in dying else 0
            )
        self.target = self.known.pop(tree.root)
        self.limit = len(dying)
        self.best: _Formula | None = None

    def _add(self, value: Value, opcode: int, operands: list[Value], own: int) -> None:
        made = self.known[value] = _apply(opcode, [self.known[each] for each in operands])
        made.value = value
        made.new = 0
        made.keeps |= own

    def _dying(self) -> list[Value]:
        dying: list[Value] = [self.tree.root]
        released = self.tree.root.operands.copy()
        for node in reversed(self.tree.nodes[:-1]):
            if released.count(node) == node.use_count:
                dying.append(node)
                released += node.operands
        return dying

    def _offer(self, formula: _Formula) -> None:
        target = self.target
        difference = formula.ones ^ target.ones
        if formula.poison & ~target.poison:
            return
        if difference & ~target.poison == self.all.ones & ~target.poison:
            formula = _apply(Op.XOR, [formula, self.all])
        elif difference & ~target.poison:
            return
        if formula.cost < self.limit:
            self.best = formula
            self.limit = formula.cost

    def _pairs(self, a: _Formula, b: _Formula) -> list[_Formula]:
        made = [_apply(opcode, [a, b]) for opcode in (Op.AND, Op.OR, Op.XOR)]
        if self.tree.has_select:
            for first, second in ((a, b), (b, a)):
                made.append(_apply(Op.SELECT, [first, second, self.zero]))
                made.append(_apply(Op.SELECT, [first, self.all, second]))
        return made

    def run(self) -> _Formula | None:
        old = list(self.known.values())
        for formula in old:
            self._offer(formula)
        old = [each for each in old[2:] if each.cost + 1 < self.limit]
        pool = old + [_apply(Op.XOR, [each, self.all]) for each in old]
        for index, a in enumerate(old):
            for b in old[:index]:
                pool += self._pairs(a, b)
        cheapest: dict[tuple[int, int], _Formula] = {}
        for formula in pool:
            self._offer(formula)
            rival = cheapest.get((formula.ones, formula.poison))
            if formula.cost + 1 < self.limit and (rival is None or formula.cost < rival.cost):
                cheapest[formula.ones, formula.poison] = formula
        self._join(list(cheapest.values()), old)
        return self.best

    def _join(self, pool: list[_Formula], old: list[_Formula]) -> None:
        care = self.all.ones & ~self.target.poison
        wanted = self.target.ones
        unwanted = care & ~wanted
        for index, a in enumerate(pool):
            x = a.ones & care
            for position in range(index):
                b = pool[position]
                y = b.ones & care
                both = x & y
                either = x | y
                if (
                    both == wanted
                    or either == wanted
                    or x ^ y == wanted
                    or both == unwanted
                    or either == unwanted
                    or x ^ y == unwanted
                ):
                    for formula in self._pairs(a, b):
                        self._offer(formula)
        if self.tree.has_select:
            for choice in old:
                arms = [each for each in pool if (each.ones ^ wanted) & care & choice.ones == 0]
                others = [each for each in pool if (each.ones ^ wanted) & care & ~choice.ones == 0]
                for arm in arms:
                    for other in others:
                        self._offer(_apply(Op.SELECT, [choice, arm, other]))


def fold_truth_table(folder: Folder, inst: Instruction) -> Value | None:
    if not inst.type.is_int or not _is_node(inst):
        return None
    for operand in inst.operands:
        if _is_node(operand):
            break
    else:
        return None
    for depth in range(_MAX_DEPTH, 1, -1):
        tree = _Tree(inst, depth)
        if not tree.is_too_big:
            best = _FormulaSearch(tree).run() if tree.has_repeats else None
            if best is None:
                return None
            return folder.draft.accept(best.build(folder.draft), 1 if best.new else 0)
    return None


def _with_source_as(value: Value, word: int, source: list[Value], depth: int) -> int | None:
    """The tree's value if its one variable, which goes in `source`, were `word`."""
    if isinstance(value, ConstantInt):
        return value.signed
    if depth < _MAX_DEPTH and Is.BITWISE[value.opcode] and value not in source:
        is_unary = value.operands[1].opcode == Op.INT
        if is_unary or depth < 2:
            left = _with_source_as(value.operands[0], word, source, depth + 1)
            if left is None:
                return None
            right = _with_source_as(value.operands[1], word, source, depth + 1)
            return None if right is None else _bitwise(value.opcode, left, right)
    if not source:
        source.append(value)
    return word if source[0] is value else None


def fold_one_variable(folder: Folder, inst: Instruction) -> Value | None:
    """Beside constants, each bit of one value can only be kept, flipped, set or cleared."""
    left, right = inst.operands
    if not inst.type.is_int or not (Is.BITWISE[left.opcode] or Is.BITWISE[right.opcode]):
        return None
    source: list[Value] = []
    of_zeros = _with_source_as(inst, 0, source, 0)
    of_ones = None if of_zeros is None else _with_source_as(inst, -1, source, 0)
    if of_zeros is None or of_ones is None or not source:
        return None
    draft = folder.draft
    varying = of_zeros ^ of_ones
    if of_zeros | varying == -1 and of_zeros & varying == 0:
        return draft.accept(draft.with_number(Op.OR, source[0], of_zeros), 1)
    kept = draft.with_number(Op.AND, source[0], varying)
    return draft.accept(
        draft.with_number(Op.XOR if of_zeros & varying else Op.OR, kept, of_zeros), 1
    )
