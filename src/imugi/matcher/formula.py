"""Formulas: the one form in which a program's values and an instruction's meaning are compared.

A formula is a graph of the operations in `support/operations.py`, each with a width, and of these:

| `op`      | Is                                                                        |
|-----------|---------------------------------------------------------------------------|
| `number`  | A constant, unsigned                                                      |
| `input`   | Input `number`; or, in a function's dataflow, a value that is not known   |
| `unknown` | Any value at all, such as the result of a loop that has not ended         |
| `freeze`  | Its operand. No cone may have one above what can be poison                 |
| `lookup`  | An entry of `table`, which has `number` of them and then zeros            |
| `load`    | What memory holds at an address                                           |
| `store`   | The effect of putting its second operand at an address                    |

`flags` are those that make it poison, with "" for a long shift, a division that traps or an index
out of bounds. A meaning has none: an instruction gives some value whatever its operands.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Final, final

from imugi.support.bits import mask
from imugi.support.operations import INTEGERS, OPERATIONS, Algebra, Signature, Truth, Word

NO_FLAGS: Final[tuple[str, ...]] = ()
_NO_TABLE: Final[tuple[int, ...]] = ()
_ODD: Final = 0x2545F4914F6CDD1D  # Stands for what is not known, and scrambles addresses.
_SHORT: Final[dict[str, Callable[..., int]]] = {
    **{"add": operator.add, "sub": operator.sub, "mul": operator.mul, "lshr": operator.rshift},
    **{"and": operator.and_, "or": operator.or_, "xor": operator.xor},
    **{"eq": operator.eq, "ne": operator.ne, "ult": operator.lt, "ugt": operator.gt},
    **{"zext": int, "trunc": int, "umin": min, "umax": max},
}


@final
class Formula:
    def __init__(self, op: str, width: int, operands: list[Formula], number: int = 0) -> None:
        self.op = op
        self.width = width
        self.operands = operands
        self.number = number
        self.operation = OPERATIONS.get("zext" if op == "freeze" else op)
        self.short = _SHORT.get(op)
        self.ones = (1 << width) - 1
        self.flags = NO_FLAGS
        self.table = _NO_TABLE

    def with_operands(self, operands: list[Formula]) -> Formula:
        made = Formula(self.op, self.width, operands, self.number)
        made.flags = self.flags
        made.table = self.table
        return made

    def __repr__(self) -> str:
        return spelled(self, [], 6)


def constant(value: int, width: int) -> Formula:
    return Formula("number", width, [], value & mask(width))


def applied(op: str, operands: list[Formula], flags: tuple[str, ...] = NO_FLAGS) -> Formula:
    """Any operation but one that resizes."""
    is_test = OPERATIONS[op].signature == Signature.COMPARE
    made = Formula(op, 1 if is_test else operands[-1].width, operands)
    made.flags = flags
    return folded(made)


def with_constant(op: str, left: Formula, value: int) -> Formula:
    return applied(op, [left, constant(value, left.width)])


def resized(formula: Formula, width: int, is_signed: bool = False) -> Formula:
    if width == formula.width:
        return formula
    op = "trunc" if width < formula.width else "sext" if is_signed else "zext"
    return folded(Formula(op, width, [formula]))


def looked_up(entries: list[int], index: Formula, width: int) -> Formula:
    made = Formula("lookup", width, [index], len(entries))
    padding = (1 << (len(entries) - 1).bit_length()) - len(entries)
    made.table = tuple([each & mask(width) for each in entries] + [0] * padding)
    return made


def folded(formula: Formula) -> Formula:
    operands = formula.operands
    if formula.op == "select" and (operands[0].op == "number" or operands[1] is operands[2]):
        return operands[1] if operands[0].number else operands[2]
    for each in operands:
        if each.op != "number":
            return formula
    if formula.operation is None and formula.op != "lookup":
        return formula
    return constant(value_of(formula, [each.number for each in operands], INTEGERS), formula.width)


def value_of(formula: Formula, words: list[Word], algebra: Algebra) -> Word:
    """Given the values of its operands. Only on integers has memory, or what is unknown, one."""
    operation = formula.operation
    width = formula.width
    if operation is not None:
        return operation.value(algebra, formula.operands[-1].width, width, words)
    if formula.op == "number":
        return algebra.number(formula.number, width)
    if formula.op == "lookup":
        return _entry(formula, words[0], algebra)
    mixed = (words[0] * _ODD >> 23) + words[-1] * 3 if words else _ODD
    return mixed & mask(width)


def integer_value(formula: Formula, words: list[int]) -> int:
    """As `value_of` on integers. Fingerprints spend their time here, so it has a short way."""
    short = formula.short
    if short is None:
        value: int = value_of(formula, words, INTEGERS)
        return value
    value = short(*words)
    return value & formula.ones


def _entry(lookup: Formula, index: Word, algebra: Algebra) -> Word:
    if algebra is INTEGERS:
        return lookup.table[index % len(lookup.table)]
    entries = [algebra.number(each, lookup.width) for each in lookup.table]
    bit = 1
    while len(entries) > 1:
        is_odd = index & algebra.number(bit, lookup.operands[0].width) != 0
        pairs = range(0, len(entries), 2)
        entries = [algebra.choose(is_odd, entries[at + 1], entries[at]) for at in pairs]
        bit *= 2
    return entries[0]


def is_poison(formula: Formula, words: list[Word], spoilt: list[Truth], algebra: Algebra) -> Truth:
    """Given the values of its operands, and which of them are poison."""
    if formula.op == "select":
        return algebra.either(spoilt[0], algebra.choose(words[0] != 0, spoilt[1], spoilt[2]))
    found: Truth = False
    for each in spoilt:
        found = algebra.either(found, each)
    operation = formula.operation
    for flag in formula.flags:
        width = formula.operands[-1].width
        if operation is None:
            broken = algebra.unless(algebra.ult(words[0], algebra.number(formula.number, width)))
        else:
            test = operation.poison.get(flag, operation.undefined)
            assert test is not None
            broken = test(algebra, width, formula.width, words)
        found = algebra.either(found, broken)
    return found


def in_order(root: Formula, leaves: list[Formula] | None = None) -> list[Formula]:
    """Each part of it after its operands, down to the leaves, which are left out."""
    order: list[Formula] = []
    seen = dict.fromkeys(leaves or [], True)
    work = [root]
    while work:
        formula = work[-1]
        is_done = seen.get(formula)
        if is_done is None:
            seen[formula] = False
            work += formula.operands[::-1]
        else:
            work.pop()
            if not is_done:
                seen[formula] = True
                order.append(formula)
    return order


def evaluated(
    order: list[Formula], values: dict[Formula, Word], algebra: Algebra = INTEGERS
) -> Truth:
    """Adds the value of each part to `values`, which has the inputs'. Is the last part poison?"""
    poison: dict[Formula, Truth] = {}
    for formula in order:
        words = [values[each] for each in formula.operands]
        if formula not in values:
            values[formula] = value_of(formula, words, algebra)
        if poison or formula.flags:
            spoilt = [poison.get(each, False) for each in formula.operands]
            truth = is_poison(formula, words, spoilt, algebra)
            if truth is not False:
                poison[formula] = truth
    return poison.get(order[-1], False) if order else False


def computed(order: list[Formula], values: dict[Formula, int]) -> int:
    """As `evaluated`, on integers and with no regard for poison. Gives the last part's value."""
    for formula in order:
        if formula.op == "number":
            values[formula] = formula.number
        elif formula not in values:
            values[formula] = integer_value(formula, [values[each] for each in formula.operands])
    return values[order[-1]]


def used_bits(formula: Formula, depth: int = 4) -> int:
    """How many of its low bits can be other than zero."""
    op = formula.op
    operands = formula.operands
    if op == "number":
        return formula.number.bit_length()
    if op == "lookup":
        return max(formula.table).bit_length()
    if depth and op in ("zext", "trunc", "and", "umin"):
        return min(formula.width, min([used_bits(each, depth - 1) for each in operands]))
    if depth and op in ("or", "xor", "select", "umax"):
        return max([used_bits(each, depth - 1) for each in operands[-2:]])
    if depth and op == "lshr" and operands[1].op == "number":
        return max(used_bits(operands[0], depth - 1) - operands[1].number, 0)
    if op in ("zext8", "zext16", "zext32"):
        return min(int(op[4:]), formula.width)
    return formula.width


def spelled(formula: Formula, names: list[str], depth: int) -> str:
    """As a meaning is written, as far down as `depth`."""
    if formula.op == "number":
        value = formula.number
        below = value - (1 << formula.width)
        return str(value) if value < 1024 else str(below) if below > -1024 else hex(value)
    if formula.op == "input":
        return names[formula.number] if formula.number < len(names) else f"x{formula.number}"
    operands = [spelled(each, names, depth - 1) for each in formula.operands] if depth else ["..."]
    op = formula.op
    if op in ("zext", "sext", "trunc", "load", "store"):
        op += str(formula.operands[0].width if op.endswith("ext") else formula.width)
    return f"{op}({', '.join(operands)})"


@final
class FormulaPool:
    """Keeps one copy of each formula, so that `is` compares them and a proof is made once."""

    def __init__(self) -> None:
        self._known: dict[object, Formula] = {}
        self._narrowed: dict[tuple[Formula, int], Formula] = {}

    def shared(self, formula: Formula) -> Formula:
        """Its operands must be the pool's."""
        f = formula
        return self._known.setdefault((f.op, f.width, f.number, f.flags, f.table, *f.operands), f)

    def input(self, number: int, width: int) -> Formula:
        return self.shared(Formula("input", width, [], number))

    def resized(self, formula: Formula, width: int, is_signed: bool = False) -> Formula:
        return self.shared(resized(formula, width, is_signed))

    def copy(self, root: Formula, replaced: dict[Formula, Formula]) -> Formula:
        """With some of its parts replaced, by formulas of the pool."""
        copies = replaced.copy()
        for each in in_order(root, list(replaced)):
            made = each.with_operands([copies[operand] for operand in each.operands])
            copies[each] = made.operands[0] if each.op == "freeze" else self.shared(folded(made))
        return copies[root]

    def narrowed(self, formula: Formula, width: int, depth: int = 100) -> Formula:
        """Its low bits, computed at that width as far as they can be: so does the optimiser."""
        if width == formula.width:
            return formula
        made = self._narrowed.get((formula, width))
        if made is not None:
            return made
        op = formula.op
        operands = formula.operands
        is_shift = op == "shl" and operands[1].op == "number" and operands[1].number < width
        if not depth:
            made = self.resized(formula, width)
        elif is_shift or op in ("add", "sub", "mul", "and", "or", "xor", "neg", "not", "select"):
            low = [self.narrowed(each, width, depth - 1) for each in operands[-2:]]
            made = self.shared(applied(op, operands[:-2] + low))
        elif op in ("zext", "sext", "trunc") and operands[0].width < width:
            made = self.resized(operands[0], width, op == "sext")
        elif op in ("zext", "sext", "trunc") or (op[1:4] == "ext" and int(op[4:]) >= width):
            made = self.narrowed(operands[0], width, depth - 1)
        else:
            made = self.resized(formula, width)
        self._narrowed[formula, width] = made
        return made
