"""The primitives of `support.operations` on words whose bits are in a form of `diagrams.py`.

A truth is one diagram. A product or a quotient of two variables has no small diagram, so it gets
fresh variables, the same ones for the same operands. What is then equal is truly equal; but what
differs may not truly differ, and `is_exact` is false.
"""

from __future__ import annotations

from typing import Any, Final

from imugi.matcher.diagrams import BitFunctions, OutOfSteps
from imugi.support.operations import Algebra, Truth, Word

_MOST_WORDS: Final = 64
_ON_TOP: Final = 1 << 16
_AMOUNT_BITS: Final = 6


class DiagramWord:
    """`bits` has the lowest first."""

    def __init__(self, algebra: DiagramAlgebra, bits: list[int]) -> None:
        self.algebra = algebra
        self.bits = bits

    def like(self, bits: list[int]) -> DiagramWord:
        return DiagramWord(self.algebra, bits)

    def _pairs(self, other: Word) -> list[tuple[int, int]]:
        if isinstance(other, int):
            other = self.algebra.number(other, len(self.bits))
        return list(zip(self.bits, other.bits))

    def _sum(self, pairs: list[tuple[int, int]], carry: int) -> DiagramWord:
        diagrams = self.algebra.diagrams
        bits: list[int] = []
        for left, right in pairs:
            odd = diagrams.differ(left, right)
            bits.append(diagrams.differ(odd, carry))
            carry = diagrams.choose(odd, carry, left)
        return self.like(bits)

    def __add__(self, other: Word) -> DiagramWord:
        return self._sum(self._pairs(other), 0)

    def __sub__(self, other: Word) -> DiagramWord:
        return self._sum([(a, self.algebra.unless(b)) for a, b in self._pairs(other)], 1)

    def __neg__(self) -> DiagramWord:
        return ~self + 1

    def __mul__(self, other: DiagramWord) -> DiagramWord:
        width = len(self.bits)
        left, right = (other, self) if max(self.bits) < 2 else (self, other)
        if max(right.bits) > 1:
            return self.algebra.product(left.bits, right.bits)
        if 2 * sum(right.bits) > width + 1:
            return -(left * -right)
        total = self.like([0] * width)
        for at, bit in enumerate(right.bits):
            if bit:
                total += self.like([0] * at + left.bits[: width - at])
        return total

    def __and__(self, other: Word) -> DiagramWord:
        return self.like([self.algebra.both(a, b) for a, b in self._pairs(other)])

    def __or__(self, other: Word) -> DiagramWord:
        return self.like([self.algebra.either(a, b) for a, b in self._pairs(other)])

    def __xor__(self, other: Word) -> DiagramWord:
        return self.like([self.algebra.diagrams.differ(a, b) for a, b in self._pairs(other)])

    def __invert__(self) -> DiagramWord:
        return self.like([self.algebra.unless(each) for each in self.bits])

    def __ne__(self, other: Word) -> Any:
        found = 0
        for each in (self ^ other).bits:
            found = self.algebra.either(each, found)
        return found

    def __eq__(self, other: Word) -> Any:
        return self.algebra.unless(self != other)


class DiagramAlgebra(Algebra):
    def __init__(self, diagrams: BitFunctions) -> None:
        self.diagrams = diagrams
        self.is_exact = True
        self._words = 0
        self._opaque: dict[object, list[int]] = {}

    def fresh(self, width: int, is_amount: bool = False) -> tuple[DiagramWord, list[int]]:
        """A word of new variables, and their levels.

        Words are interleaved, so that a sum needs to remember only a carry. The amount of a shift
        is tested first, or the diagram would have to remember all that is shifted.
        """
        if self._words == _MOST_WORDS:
            raise OutOfSteps
        levels = [at * _MOST_WORDS + self._words for at in range(width)]
        if is_amount:
            levels[:_AMOUNT_BITS] = [each + _ON_TOP for each in levels[:_AMOUNT_BITS]]
        self._words += 1
        return DiagramWord(self, [self.diagrams.variable(each) for each in levels]), levels

    def _opaque_bits(self, key: object, width: int) -> list[int]:
        self.is_exact = False
        if key not in self._opaque:
            self._opaque[key] = self.fresh(width)[0].bits
        return self._opaque[key]

    def product(self, left: list[int], right: list[int]) -> DiagramWord:
        """The operands shed the copies of their signs, so it is the same at any width."""
        first, second = sorted([_without_sign_copies(left), _without_sign_copies(right)])
        size = len(first) + len(second)
        if first[-1] == second[-1] == 0:
            bits = [*self._opaque_bits((first, second), size - 2), 0]
        else:
            bits = self._opaque_bits((first, second), size)
        word: DiagramWord = self.sext(DiagramWord(self, bits), len(bits), len(left))
        return word

    def number(self, value: int, width: int) -> Word:
        return DiagramWord(self, [value >> at & 1 for at in range(width)])

    def wrap(self, word: Word, width: int) -> Word:
        return word

    def udiv(self, left: Word, right: Word, width: int) -> Word:
        if sum(right.bits) == 1:
            return self.lshr(left, self.number(right.bits.index(1), width), width)
        return left.like(self._opaque_bits(("udiv", *left.bits, *right.bits), width))

    def urem(self, left: Word, right: Word, width: int) -> Word:
        if sum(right.bits) == 1:
            return left & (right - 1)
        return left.like(self._opaque_bits(("urem", *left.bits, *right.bits), width))

    def _shifted_down(self, bits: list[int], amount: Word, fill: int) -> list[int]:
        for at, test in enumerate(amount.bits):
            if test:
                moved = bits[min(1 << at, len(bits)) :]
                moved += [fill] * (len(bits) - len(moved))
                bits = [self.diagrams.choose(test, a, b) for a, b in zip(moved, bits)]
        return bits

    def shl(self, word: Word, amount: Word, width: int) -> Word:
        return word.like(self._shifted_down(word.bits[::-1], amount, 0)[::-1])

    def lshr(self, word: Word, amount: Word, width: int) -> Word:
        return word.like(self._shifted_down(word.bits, amount, 0))

    def ashr(self, word: Word, amount: Word, width: int) -> Word:
        return word.like(self._shifted_down(word.bits, amount, word.bits[-1]))

    def zext(self, word: Word, width: int, to: int) -> Word:
        return word.like(word.bits[:to] + [0] * (to - width))

    def sext(self, word: Word, width: int, to: int) -> Word:
        return word.like(word.bits[:to] + word.bits[-1:] * (to - width))

    def count_ones(self, word: Word, width: int) -> Word:
        total = self.number(0, width.bit_length())
        for each in word.bits:
            total = self.choose(each, total + 1, total)
        return self.zext(total, width.bit_length(), width)

    def bit_length(self, word: Word, width: int) -> Word:
        length = self.number(0, width)
        for at, each in enumerate(word.bits):
            length = self.choose(each, self.number(at + 1, width), length)
        return length

    def reverse(self, word: Word, width: int, group: int) -> Word:
        starts = range(width - group, -1, -group)
        return word.like([each for at in starts for each in word.bits[at : at + group]])

    def ult(self, left: Word, right: Word) -> Truth:
        is_less = 0
        for a, b in zip(left.bits, right.bits):
            is_less = self.diagrams.choose(self.diagrams.differ(a, b), b, is_less)
        return is_less

    def slt(self, left: Word, right: Word, width: int) -> Truth:
        return self.ult(left ^ 1 << width - 1, right ^ 1 << width - 1)

    def choose(self, truth: Truth, if_true: Word, if_false: Word) -> Word:
        if isinstance(if_true, int):
            return self.diagrams.choose(int(truth), int(if_true), int(if_false))
        pairs = zip(if_true.bits, if_false.bits)
        return if_true.like([self.diagrams.choose(int(truth), a, b) for a, b in pairs])

    def both(self, first: Truth, second: Truth) -> Truth:
        return self.diagrams.choose(int(first), int(second), 0)

    def either(self, first: Truth, second: Truth) -> Truth:
        return self.diagrams.choose(int(first), 1, int(second))

    def unless(self, truth: Truth) -> Truth:
        return self.diagrams.choose(int(truth), 0, 1)

    def bit(self, truth: Truth) -> Word:
        return DiagramWord(self, [int(truth)])


def _without_sign_copies(bits: list[int]) -> tuple[int, ...]:
    end = len(bits)
    while end > 1 and bits[end - 1] == bits[end - 2]:
        end -= 1
    return tuple(bits[:end])
