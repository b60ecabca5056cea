"""A cone on whole registers, which is how a meaning has to be written.

A program computes on bytes and on 64-bit products, but every value in a meaning has XLEN bits. So
a narrow value becomes a word whose upper bits are anything, and is extended only for an operation
that looks at them. A value of twice the width becomes two words.

    lshr(add(x8, y8), 1)        becomes        zext8(rs1 + rs2) >> 1

The low bits of the result are the cone's wherever that is not poison. `imugi discover` declares
its instructions in this form, so to find the same form again is a proof, and a quick one.
"""

from __future__ import annotations

from typing import Final, final

from imugi.matcher.cones import Cut
from imugi.matcher.formula import (
    Formula,
    FormulaPool,
    applied,
    constant,
    folded,
    in_order,
    looked_up,
    used_bits,
)
from imugi.support.bits import mask, to_signed
from imugi.support.operations import Signature

_BITWISE: Final = ("and", "or", "xor")
_ON_UNSIGNED: Final = "udiv urem umin umax usub_sat ctpop eq ne ult ugt ule uge".split()
_ON_SIGNED: Final = "sdiv srem smin smax abs slt sgt sle sge".split()
_TESTS: Final = "eq ne ult ugt ule uge slt sgt sle sge".split()
_EXTREMES: Final = {"smin": "slt", "smax": "sgt", "umin": "ult", "umax": "ugt"}
_DEPTH: Final = 6


class _NoWordForm(Exception):
    pass


def word_form(root: Formula, cut: Cut, pool: FormulaPool, width: int) -> Formula | None:
    """Input n stands for the register that holds leaf n. None if some operation has no form."""
    inputs = [pool.resized(pool.input(at, width), bits) for at, bits in enumerate(cut.bits)]
    closed = cut.closed(root, pool, inputs)
    if closed is None:
        return None
    words = _Words(pool, width)
    try:
        for each in in_order(closed):
            words.add(each)
    except _NoWordForm:
        return None
    return words.low[closed]


@final
class _Words:
    def __init__(self, pool: FormulaPool, width: int) -> None:
        self.pool = pool
        self.width = width
        self.low: dict[Formula, Formula] = {}
        self.high: dict[Formula, Formula] = {}

    def number(self, value: int) -> Formula:
        return self.pool.shared(constant(value, self.width))

    def make(self, op: str, operands: list[Formula]) -> Formula:
        """As a meaning's reader builds it: a test gives a word, and `select` takes a bit."""
        zero = self.number(0)
        if op == "select":
            test = operands[0]
            bit = test.operands[0] if test.op == "zext" else applied("ne", [test, zero])
            operands = [self.pool.shared(bit), *operands[1:]]
        elif zero in operands and op in ("and", "mul"):
            return zero
        elif operands[-1] is zero and op in ("add", "sub", "or", "xor", "shl", "lshr", "ashr"):
            return operands[0]
        elif op == "and" and operands[1] is self.number(-1):
            return operands[0]
        elif operands[0] is zero and op in ("add", "or", "xor"):
            return operands[1]
        return self.pool.resized(self.pool.shared(applied(op, operands)), self.width)

    def by(self, op: str, word: Formula, value: int) -> Formula:
        return self.make(op, [word, self.number(value)])

    def extended(self, formula: Formula, is_signed: bool) -> Formula:
        word = self.low[formula]
        bits = formula.width
        if bits >= self.width or used_bits(word, _DEPTH) + is_signed <= bits:
            return word
        if word.op in (f"zext{bits}", f"sext{bits}"):
            word = word.operands[0]
        if bits in (8, 16, 32):
            return self.make(f"{'s' if is_signed else 'z'}ext{bits}", [word])
        if not is_signed:
            return self.by("and", word, mask(bits))
        return self.by("ashr", self.by("shl", word, self.width - bits), self.width - bits)

    def add(self, formula: Formula) -> None:
        widest = max([each.width for each in [formula, *formula.operands]])
        if widest <= self.width:
            self.low[formula] = self._word(formula)
        elif widest == 2 * self.width:
            self.low[formula], self.high[formula] = self._pair(formula)
        else:
            raise _NoWordForm

    def _word(self, formula: Formula) -> Formula:
        op, operands, bits = formula.op, formula.operands, formula.width
        if op == "input":
            return formula
        if op == "number":
            return self.number(formula.number)
        if formula.operation is None and op != "lookup":
            raise _NoWordForm
        words = [self.low[each] for each in operands]
        if op == "trunc":
            return words[0]
        if op in _BITWISE:
            return self.make(op, words)
        if op in ("add", "sub", "mul"):  # A narrow -1 reads better than 255.
            pairs = zip(operands, words)
            return self.make(op, [w if e.operands else self._signed_leaf(e) for e, w in pairs])
        first = self.extended(operands[0], op == "sext" or op == "ashr")
        if op == "zext" or op == "sext":
            return first
        if op == "lookup":
            index = self.by("urem", first, len(formula.table))
            return self.pool.shared(folded(looked_up(list(formula.table), index, self.width)))
        if op == "select":
            return self.make(op, [first, *words[1:]])
        if op in ("shl", "lshr", "ashr"):
            amount = self.extended(operands[1], False)
            if "" in formula.flags and 1 << used_bits(amount, _DEPTH) > self.width:
                amount = self.by("and", amount, self.width - 1)  # It saves a test in hardware.
            return self.make(op, [words[0] if op == "shl" else first, amount])
        if op in _ON_UNSIGNED or op in _ON_SIGNED:
            return self.make(op, [self.extended(each, op in _ON_SIGNED) for each in operands])
        operation = formula.operation
        if operation is None or operation.signature == Signature.RESIZE:
            raise _NoWordForm
        if operands[0].width == self.width:
            return self.make(op, words)
        return self._narrow(formula, first, self.width - bits)

    def _signed_leaf(self, formula: Formula) -> Formula:
        return self.extended(formula, True) if formula.op == "number" else formula

    def _narrow(self, formula: Formula, first: Formula, spare: int) -> Formula:
        """An operation whose width matters. `first` is its first operand, extended with zeros."""
        op, operands, bits = formula.op, formula.operands, formula.width
        if op == "bswap" or op == "bitreverse":
            return self.by("lshr", self.make(op, [self.low[operands[0]]]), spare)
        if op == "ctlz":
            return self.by("sub", self.make(op, [first]), spare)
        if op == "cttz":
            return self.make(op, [self.by("or", first, 1 << bits)])
        if op == "uadd_sat":
            total = self.make("add", [first, self.extended(operands[1], False)])
            return self.by("umin", total, mask(bits))
        if op == "sadd_sat" or op == "ssub_sat":
            total = self.make(op[1:4], [self.extended(each, True) for each in operands])
            return self.by("smin", self.by("smax", total, -1 << bits - 1), mask(bits - 1))
        if op in ("fshl", "fshr") and operands[2].op == "number":
            amount = operands[2].number % bits
            left = amount if op == "fshl" else bits - amount
            below = self.by("lshr", self.extended(operands[1], False), bits - left)
            return self.make("or", [self.by("shl", self.low[operands[0]], left), below])
        raise _NoWordForm

    def _pair(self, formula: Formula) -> tuple[Formula, Formula]:
        op, operands, width = formula.op, formula.operands, self.width
        zero = self.number(0)
        if op == "number":
            return self.number(formula.number), self.number(formula.number >> width)
        if op in ("zext", "sext") and operands[0].width <= width:
            low = self.extended(operands[0], op == "sext")
            return low, self._sign_of(low) if op == "sext" else zero
        if op == "trunc" and formula.width <= width:
            return self.low[operands[0]], zero
        if len(operands) < 2 or operands[-1].width != 2 * width or formula.operation is None:
            raise _NoWordForm
        lows = [self.low[each] for each in operands[-2:]]
        highs = [self.high[each] for each in operands[-2:]]
        if op in _BITWISE:
            return self.make(op, lows), self.make(op, highs)
        if op == "add" or op == "sub":
            low = self.make(op, lows)
            carry = self.make("ult", [low, lows[0]] if op == "add" else lows)
            return low, self.make(op, [self.make(op, highs), carry])
        if op == "mul":
            if all([high is self._sign_of(low) for low, high in zip(lows, highs)]):
                return self.make(op, lows), self.make("mulhs", lows)
            across = [self.make(op, [lows[0], highs[1]]), self.make(op, [highs[0], lows[1]])]
            high = self.make("add", [self.make("mulhu", lows), self.make("add", across)])
            return self.make(op, lows), high
        if op in ("shl", "lshr", "ashr") and operands[1].op == "number":
            return self._shifted(op, lows[0], highs[0], to_signed(operands[1].number, 2 * width))
        if op in _TESTS:
            return self._test(op, lows, highs), zero
        if op == "select":
            test = self.extended(operands[0], False)
        elif op in _EXTREMES:
            test = self._test(_EXTREMES[op], lows, highs)
        else:
            raise _NoWordForm
        return self.make("select", [test, *lows]), self.make("select", [test, *highs])

    def _sign_of(self, word: Formula) -> Formula:
        return self.by("ashr", word, self.width - 1)

    def _test(self, op: str, lows: list[Formula], highs: list[Formula]) -> Formula:
        below = self.make(op.replace("s", "u"), lows)
        return self.make("select", [self.make("eq", highs), below, self.make(op, highs)])

    def _shifted(self, op: str, low: Formula, high: Formula, by: int) -> tuple[Formula, Formula]:
        width = self.width
        if not 0 <= by < 2 * width:
            raise _NoWordForm
        if op == "shl":
            if by >= width:
                return self.number(0), self.by(op, low, by - width)
            return self.by(op, low, by), self.make("fshl", [high, low, self.number(by)])
        if by >= width:
            fill = self._sign_of(high) if op == "ashr" else self.number(0)
            return self.by(op, high, by - width), fill
        return self.make("fshr", [high, low, self.number(by)]), self.by(op, high, by)
