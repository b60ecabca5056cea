"""The integer operations as C.

`support/operations.py` defines each over a few primitives. Here a word is the name of a C variable,
and a primitive writes the line that computes the next, so the simulator runs the very definitions
that constants are folded with and that proofs are about.
"""

from __future__ import annotations

from imugi.support.bits import mask
from imugi.support.operations import Algebra


class CWord:
    """A variable of type u64, or u128 if it is wide. A truth is one that holds 0 or 1."""

    def __init__(self, algebra: CAlgebra, name: str, is_wide: bool = False) -> None:
        self.algebra = algebra
        self.name = name
        self.is_wide = is_wide

    def __str__(self) -> str:
        return self.name

    def _with(self, operator: str, other: object) -> CWord:
        return self.algebra.let(f"{self} {operator} {other}", 128 if self.is_wide else 64)

    def __add__(self, other: object) -> CWord:
        return self._with("+", other)

    def __sub__(self, other: object) -> CWord:
        return self._with("-", other)

    def __mul__(self, other: object) -> CWord:
        return self._with("*", other)

    def __and__(self, other: object) -> CWord:
        return self._with("&", other)

    def __or__(self, other: object) -> CWord:
        return self._with("|", other)

    def __xor__(self, other: object) -> CWord:
        return self._with("^", other)

    def __eq__(self, other: object) -> CWord:  # type: ignore[override]
        return self._with("==", other)

    def __ne__(self, other: object) -> CWord:  # type: ignore[override]
        return self._with("!=", other)

    def __neg__(self) -> CWord:
        return self._with("*", -1)

    def __invert__(self) -> CWord:
        return self._with("^", -1)


class CAlgebra(Algebra):
    """Only the double-width product needs words of 128 bits."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def let(self, expression: str, width: int = 64) -> CWord:
        word = CWord(self, f"t{len(self.lines)}", width > 64)
        self.lines.append(f"{'u128' if word.is_wide else 'u64'} {word} = {expression};")
        return word

    def _cut(self, expression: str, width: int) -> CWord:
        if width < 64:
            expression = f"({expression}) & {mask(width):#x}ull"
        return self.let(expression, width)

    def number(self, value: int, width: int) -> CWord:
        return CWord(self, f"{value & mask(width):#x}ull")

    def wrap(self, word: CWord, width: int) -> CWord:
        return word if width >= 64 else self._cut(f"{word}", width)

    def udiv(self, left: CWord, right: CWord, width: int) -> CWord:
        return self._cut(f"{right} ? {left} / {right} : -1", width)

    def urem(self, left: CWord, right: CWord, width: int) -> CWord:
        return self.let(f"{right} ? {left} % {right} : {left}")

    def shl(self, word: CWord, amount: CWord, width: int) -> CWord:
        return self._cut(f"{amount} < {width} ? {word} << {amount} : 0", width)

    def lshr(self, word: CWord, amount: CWord, width: int) -> CWord:
        return self.let(f"{amount} < {width} ? {word} >> {amount} : 0", width)

    def ashr(self, word: CWord, amount: CWord, width: int) -> CWord:
        return self._cut(
            f"sign_extended({word}, {width}) >> ({amount} < 64 ? {amount} : 63)", width
        )

    def zext(self, word: CWord, width: int, to: int) -> CWord:
        return self._cut(f"{word}", to)

    def sext(self, word: CWord, width: int, to: int) -> CWord:
        return self._cut(f"sign_extended({word}, {width})", to)

    def count_ones(self, word: CWord, width: int) -> CWord:
        return self.let(f"count_ones({word})")

    def bit_length(self, word: CWord, width: int) -> CWord:
        return self.let(f"bit_length({word})")

    def reverse(self, word: CWord, width: int, group: int) -> CWord:
        return self.let(f"reversed({word}, {width}, {group})")

    def ult(self, left: CWord, right: CWord) -> CWord:
        return self.let(f"{left} < {right}")

    def slt(self, left: CWord, right: CWord, width: int) -> CWord:
        return self.let(f"sign_extended({left}, {width}) < sign_extended({right}, {width})")

    def choose(self, truth: CWord, if_true: CWord, if_false: CWord) -> CWord:
        return self.let(f"{truth} ? {if_true} : {if_false}")

    def both(self, first: CWord, second: CWord) -> CWord:
        return first & second

    def either(self, first: CWord, second: CWord) -> CWord:
        return first | second

    def unless(self, truth: CWord) -> CWord:
        return truth ^ 1

    def bit(self, truth: CWord) -> CWord:
        return truth
