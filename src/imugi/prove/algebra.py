"""The primitives of `support.operations`, on Z3's bit vectors."""

from __future__ import annotations

from typing import Final

import z3

from imugi.support.operations import Algebra, Truth, Word

# Z3's Python layer would check each sort, which its C library does again.
z3.z3.Z3_DEBUG = False


class TermAlgebra(Algebra):
    """A truth may also be a plain bool, which keeps formulas small."""

    def number(self, value: int, width: int) -> Word:
        return z3.BitVecVal(value, width)

    def wrap(self, word: Word, width: int) -> Word:
        return word

    def udiv(self, left: Word, right: Word, width: int) -> Word:
        return z3.UDiv(left, right)

    def urem(self, left: Word, right: Word, width: int) -> Word:
        return z3.URem(left, right)

    def shl(self, word: Word, amount: Word, width: int) -> Word:
        return word << amount

    def lshr(self, word: Word, amount: Word, width: int) -> Word:
        return z3.LShR(word, amount)

    def ashr(self, word: Word, amount: Word, width: int) -> Word:
        return word >> amount

    def zext(self, word: Word, width: int, to: int) -> Word:
        return z3.ZeroExt(to - width, word) if to > width else z3.Extract(to - 1, 0, word)

    def sext(self, word: Word, width: int, to: int) -> Word:
        return z3.SignExt(to - width, word) if to > width else z3.Extract(to - 1, 0, word)

    def count_ones(self, word: Word, width: int) -> Word:
        room = width.bit_length()
        bits = [self.zext(z3.Extract(at, at, word), 1, room) for at in range(width)]
        return self.zext(sum(bits[1:], bits[0]), room, width)

    def bit_length(self, word: Word, width: int) -> Word:
        length = self.number(0, width)
        for at in range(width):
            length = z3.If(z3.Extract(at, at, word) == 1, self.number(at + 1, width), length)
        return length

    def reverse(self, word: Word, width: int, group: int) -> Word:
        groups = [z3.Extract(at + group - 1, at, word) for at in range(0, width, group)]
        return z3.Concat(groups) if len(groups) > 1 else word

    def ult(self, left: Word, right: Word) -> Truth:
        return z3.ULT(left, right)

    def slt(self, left: Word, right: Word, width: int) -> Truth:
        return left < right

    def choose(self, truth: Truth, if_true: Word, if_false: Word) -> Word:
        if isinstance(truth, bool) or if_true is if_false:
            return if_false if truth is False else if_true
        return z3.If(truth, if_true, if_false)

    def both(self, first: Truth, second: Truth) -> Truth:
        return z3.And(first, second)

    def either(self, first: Truth, second: Truth) -> Truth:
        return second if first is False else first if second is False else z3.Or(first, second)

    def unless(self, truth: Truth) -> Truth:
        return z3.Not(truth)

    def bit(self, truth: Truth) -> Word:
        return z3.If(truth, z3.BitVecVal(1, 1), z3.BitVecVal(0, 1))


TERMS: Final = TermAlgebra()
