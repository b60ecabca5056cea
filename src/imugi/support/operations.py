"""What each integer operation means, written once over a few primitives.

`Algebra` supplies the primitives on integers, and the prover's subclass supplies them on Z3 terms,
so the definitions that fold constants and run instructions are the ones that proofs are about.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Final, final

from mypy_extensions import mypyc_attr

from imugi.support.bits import mask, to_signed

Word = Any  # An unsigned integer below 2 ** width, or a Z3 bit vector.
Truth = Any  # A bool, or a Z3 formula.


@mypyc_attr(allow_interpreted_subclasses=True)
class Algebra:
    """Words also take `+ - * & | ^ ~ ==`; `wrap` cuts such a result back to its width.

    Every primitive is total, as in SMT-LIB: x / 0 is all ones, and a long shift loses every bit.
    """

    def number(self, value: int, width: int) -> Word:
        return value & mask(width)

    def wrap(self, word: Word, width: int) -> Word:
        return word & mask(width)

    def udiv(self, left: Word, right: Word, width: int) -> Word:
        return left // right if right else mask(width)

    def urem(self, left: Word, right: Word, width: int) -> Word:
        return left % right if right else left

    def shl(self, word: Word, amount: Word, width: int) -> Word:
        return word << amount & mask(width) if amount < width else 0

    def lshr(self, word: Word, amount: Word, width: int) -> Word:
        return word >> amount if amount < width else 0

    def ashr(self, word: Word, amount: Word, width: int) -> Word:
        return to_signed(word, width) >> min(amount, width) & mask(width)

    def zext(self, word: Word, width: int, to: int) -> Word:
        """Truncates if `to` is narrower; so does `sext`."""
        return word & mask(to)

    def sext(self, word: Word, width: int, to: int) -> Word:
        return to_signed(word, width) & mask(to)

    def count_ones(self, word: Word, width: int) -> Word:
        return word.bit_count()

    def bit_length(self, word: Word, width: int) -> Word:
        return word.bit_length()

    def reverse(self, word: Word, width: int, group: int) -> Word:
        """Its groups of `group` bits in the opposite order."""
        bits = format(word, f"0{width}b")
        return int("".join([bits[at - group : at] for at in range(width, 0, -group)]), 2)

    def ult(self, left: Word, right: Word) -> Truth:
        return left < right

    def slt(self, left: Word, right: Word, width: int) -> Truth:
        return to_signed(left, width) < to_signed(right, width)

    def choose(self, truth: Truth, if_true: Word, if_false: Word) -> Word:
        return if_true if truth else if_false

    def both(self, first: Truth, second: Truth) -> Truth:
        return first and second

    def either(self, first: Truth, second: Truth) -> Truth:
        return first or second

    def unless(self, truth: Truth) -> Truth:
        return not truth

    def bit(self, truth: Truth) -> Word:
        return 1 if truth else 0


INTEGERS: Final = Algebra()

# A meaning takes the algebra, the width of the operands, that of the result, and the operands.
Meaning = Callable[[Algebra, int, int, list[Word]], Any]


class Signature:
    SAME: Final = 0  # Operands and result have one width.
    COMPARE: Final = 1  # The result has one bit.
    SELECT: Final = 2  # The first operand has one bit.
    RESIZE: Final = 3  # The result has a width of its own.


@final
class Operation:
    """`poison` tells, for each flag, when it makes the result poison; under "", when always."""

    def __init__(
        self,
        arity: int,
        value: Meaning,
        poison: dict[str, Meaning] | None = None,
        undefined: Meaning | None = None,
        signature: int = Signature.SAME,
    ) -> None:
        self.arity = arity
        self.value = value
        self.poison = poison or {}
        self.undefined = undefined
        self.signature = signature


def _negative(a: Algebra, w: int, word: Word) -> Truth:
    return a.slt(word, a.number(0, w), w)


def _negated_if(a: Algebra, w: int, truth: Truth, word: Word) -> Word:
    return a.choose(truth, a.wrap(-word, w), word)


def _abs(a: Algebra, w: int, word: Word) -> Word:
    return _negated_if(a, w, _negative(a, w, word), word)


def _sdiv(a: Algebra, w: int, r: int, x: list[Word]) -> Word:
    quotient = a.udiv(_abs(a, w, x[0]), _abs(a, w, x[1]), w)
    return _negated_if(a, w, _negative(a, w, x[0] ^ x[1]), quotient)


def _srem(a: Algebra, w: int, r: int, x: list[Word]) -> Word:
    remainder = a.urem(_abs(a, w, x[0]), _abs(a, w, x[1]), w)
    return _negated_if(a, w, _negative(a, w, x[0]), remainder)


def _signed_division_traps(a: Algebra, w: int, r: int, x: list[Word]) -> Truth:
    overflows = a.both(x[0] == a.number(1 << (w - 1), w), x[1] == a.number(-1, w))
    return a.either(x[1] == 0, overflows)


def _high_product(a: Algebra, w: int, left: Word, right: Word) -> Word:
    """The upper half of the product of two words of twice the width."""
    return a.zext(a.lshr(a.wrap(left * right, 2 * w), a.number(w, 2 * w), 2 * w), 2 * w, w)


def _mulhu(a: Algebra, w: int, r: int, x: list[Word]) -> Word:
    return _high_product(a, w, a.zext(x[0], w, 2 * w), a.zext(x[1], w, 2 * w))


def _mulhs(a: Algebra, w: int, r: int, x: list[Word]) -> Word:
    return _high_product(a, w, a.sext(x[0], w, 2 * w), a.sext(x[1], w, 2 * w))


def _mulhsu(a: Algebra, w: int, r: int, x: list[Word]) -> Word:
    return _high_product(a, w, a.sext(x[0], w, 2 * w), a.zext(x[1], w, 2 * w))


def _uaddo(a: Algebra, w: int, r: int, x: list[Word]) -> Truth:
    return a.ult(a.wrap(x[0] + x[1], w), x[0])


def _usubo(a: Algebra, w: int, r: int, x: list[Word]) -> Truth:
    return a.ult(x[0], x[1])


def _umulo(a: Algebra, w: int, r: int, x: list[Word]) -> Truth:
    return _mulhu(a, w, r, x) != 0


def _saddo(a: Algebra, w: int, r: int, x: list[Word]) -> Truth:
    total = a.wrap(x[0] + x[1], w)
    return _negative(a, w, (total ^ x[0]) & (total ^ x[1]))


def _ssubo(a: Algebra, w: int, r: int, x: list[Word]) -> Truth:
    return _negative(a, w, (x[0] ^ x[1]) & (a.wrap(x[0] - x[1], w) ^ x[0]))


def _smulo(a: Algebra, w: int, r: int, x: list[Word]) -> Truth:
    return _mulhs(a, w, r, x) != a.ashr(a.wrap(x[0] * x[1], w), a.number(w - 1, w), w)


def _signed_limit(a: Algebra, w: int, word: Word) -> Word:
    """The extreme that has the sign of `word`."""
    lowest = 1 << (w - 1)
    return a.choose(_negative(a, w, word), a.number(lowest, w), a.number(lowest - 1, w))


def _shifts_too_far(a: Algebra, w: int, r: int, x: list[Word]) -> Truth:
    return a.unless(a.ult(x[1], a.number(w, w)))


def _shifts_out_ones(a: Algebra, w: int, r: int, x: list[Word]) -> Truth:
    return a.shl(a.lshr(x[0], x[1], w), x[1], w) != x[0]


def _funnel(a: Algebra, w: int, high: Word, low: Word, left_by: Word) -> Word:
    return a.shl(high, left_by, w) | a.lshr(low, a.wrap(a.number(w, w) - left_by, w), w)


def _fshl(a: Algebra, w: int, r: int, x: list[Word]) -> Word:
    return _funnel(a, w, x[0], x[1], a.urem(x[2], a.number(w, w), w))


def _fshr(a: Algebra, w: int, r: int, x: list[Word]) -> Word:
    size = a.number(w, w)
    return _funnel(a, w, x[0], x[1], a.wrap(size - a.urem(x[2], size, w), w))


def _three_way(a: Algebra, r: int, less: Truth, equal: Truth) -> Word:
    return a.choose(less, a.number(-1, r), a.choose(equal, a.number(0, r), a.number(1, r)))


def _is_zero(a: Algebra, w: int, r: int, x: list[Word]) -> Truth:
    return x[0] == 0


def _divides_by_zero(a: Algebra, w: int, r: int, x: list[Word]) -> Truth:
    return x[1] == 0


def _signs_differ(a: Algebra, w: int, r: int, x: list[Word]) -> Truth:
    return _negative(a, w, x[0] ^ x[1])


def _test(holds: Meaning) -> Operation:
    def value(a: Algebra, w: int, r: int, x: list[Word]) -> Word:
        return a.bit(holds(a, w, r, x))

    return Operation(2, value, {"samesign": _signs_differ}, None, Signature.COMPARE)


def _in_register(bits: int, signed: bool) -> Operation:
    def value(a: Algebra, w: int, r: int, x: list[Word]) -> Word:
        low = a.zext(x[0], w, bits)
        return a.sext(low, bits, w) if signed else a.zext(low, bits, w)

    return Operation(1, value)


def _resize(arity: int, value: Meaning, poison: dict[str, Meaning] | None = None) -> Operation:
    return Operation(arity, value, poison, None, Signature.RESIZE)


OPERATIONS: Final[dict[str, Operation]] = {
    "add": Operation(2, lambda a, w, r, x: a.wrap(x[0] + x[1], w), {"nuw": _uaddo, "nsw": _saddo}),
    "sub": Operation(2, lambda a, w, r, x: a.wrap(x[0] - x[1], w), {"nuw": _usubo, "nsw": _ssubo}),
    "mul": Operation(2, lambda a, w, r, x: a.wrap(x[0] * x[1], w), {"nuw": _umulo, "nsw": _smulo}),
    "udiv": Operation(
        2,
        lambda a, w, r, x: a.udiv(x[0], x[1], w),
        {"exact": lambda a, w, r, x: a.urem(x[0], x[1], w) != 0},
        _divides_by_zero,
    ),
    "sdiv": Operation(
        2, _sdiv, {"exact": lambda a, w, r, x: _srem(a, w, r, x) != 0}, _signed_division_traps
    ),
    "urem": Operation(2, lambda a, w, r, x: a.urem(x[0], x[1], w), None, _divides_by_zero),
    "srem": Operation(2, _srem, None, _signed_division_traps),
    "shl": Operation(
        2,
        lambda a, w, r, x: a.shl(x[0], x[1], w),
        {
            "": _shifts_too_far,
            "nuw": lambda a, w, r, x: a.lshr(a.shl(x[0], x[1], w), x[1], w) != x[0],
            "nsw": lambda a, w, r, x: a.ashr(a.shl(x[0], x[1], w), x[1], w) != x[0],
        },
    ),
    "lshr": Operation(
        2,
        lambda a, w, r, x: a.lshr(x[0], x[1], w),
        {"": _shifts_too_far, "exact": _shifts_out_ones},
    ),
    "ashr": Operation(
        2,
        lambda a, w, r, x: a.ashr(x[0], x[1], w),
        {"": _shifts_too_far, "exact": _shifts_out_ones},
    ),
    "and": Operation(2, lambda a, w, r, x: x[0] & x[1]),
    "or": Operation(
        2, lambda a, w, r, x: x[0] | x[1], {"disjoint": lambda a, w, r, x: x[0] & x[1] != 0}
    ),
    "xor": Operation(2, lambda a, w, r, x: x[0] ^ x[1]),
    "neg": Operation(1, lambda a, w, r, x: a.wrap(-x[0], w)),
    "not": Operation(1, lambda a, w, r, x: a.wrap(~x[0], w)),
    "mulhu": Operation(2, _mulhu),
    "mulhs": Operation(2, _mulhs),
    "mulhsu": Operation(2, _mulhsu),
    "eq": _test(lambda a, w, r, x: x[0] == x[1]),
    "ne": _test(lambda a, w, r, x: x[0] != x[1]),
    "ult": _test(lambda a, w, r, x: a.ult(x[0], x[1])),
    "ugt": _test(lambda a, w, r, x: a.ult(x[1], x[0])),
    "ule": _test(lambda a, w, r, x: a.unless(a.ult(x[1], x[0]))),
    "uge": _test(lambda a, w, r, x: a.unless(a.ult(x[0], x[1]))),
    "slt": _test(lambda a, w, r, x: a.slt(x[0], x[1], w)),
    "sgt": _test(lambda a, w, r, x: a.slt(x[1], x[0], w)),
    "sle": _test(lambda a, w, r, x: a.unless(a.slt(x[1], x[0], w))),
    "sge": _test(lambda a, w, r, x: a.unless(a.slt(x[0], x[1], w))),
    "uaddo": _test(_uaddo),
    "saddo": _test(_saddo),
    "usubo": _test(_usubo),
    "ssubo": _test(_ssubo),
    "umulo": _test(_umulo),
    "smulo": _test(_smulo),
    "select": Operation(
        3, lambda a, w, r, x: a.choose(x[0] != 0, x[1], x[2]), None, None, Signature.SELECT
    ),
    "zext": _resize(
        1,
        lambda a, w, r, x: a.zext(x[0], w, r),
        {"nneg": lambda a, w, r, x: _negative(a, w, x[0])},
    ),
    "sext": _resize(1, lambda a, w, r, x: a.sext(x[0], w, r)),
    "trunc": _resize(
        1,
        lambda a, w, r, x: a.zext(x[0], w, r),
        {
            "nuw": lambda a, w, r, x: a.zext(a.zext(x[0], w, r), r, w) != x[0],
            "nsw": lambda a, w, r, x: a.sext(a.zext(x[0], w, r), r, w) != x[0],
        },
    ),
    "ucmp": _resize(2, lambda a, w, r, x: _three_way(a, r, a.ult(x[0], x[1]), x[0] == x[1])),
    "scmp": _resize(2, lambda a, w, r, x: _three_way(a, r, a.slt(x[0], x[1], w), x[0] == x[1])),
    "umin": Operation(2, lambda a, w, r, x: a.choose(a.ult(x[0], x[1]), x[0], x[1])),
    "umax": Operation(2, lambda a, w, r, x: a.choose(a.ult(x[0], x[1]), x[1], x[0])),
    "smin": Operation(2, lambda a, w, r, x: a.choose(a.slt(x[0], x[1], w), x[0], x[1])),
    "smax": Operation(2, lambda a, w, r, x: a.choose(a.slt(x[0], x[1], w), x[1], x[0])),
    "abs": Operation(
        1,
        lambda a, w, r, x: _abs(a, w, x[0]),
        {"nsw": lambda a, w, r, x: x[0] == a.number(1 << (w - 1), w)},
    ),
    "ctpop": Operation(1, lambda a, w, r, x: a.count_ones(x[0], w)),
    "ctlz": Operation(
        1, lambda a, w, r, x: a.number(w, w) - a.bit_length(x[0], w), {"nonzero": _is_zero}
    ),
    "cttz": Operation(
        1, lambda a, w, r, x: a.count_ones(a.wrap(~x[0] & (x[0] - 1), w), w), {"nonzero": _is_zero}
    ),
    "log2": Operation(1, lambda a, w, r, x: a.wrap(a.bit_length(x[0], w) - 1, w)),
    "bswap": Operation(1, lambda a, w, r, x: a.reverse(x[0], w, 8)),
    "bitreverse": Operation(1, lambda a, w, r, x: a.reverse(x[0], w, 1)),
    "fshl": Operation(3, _fshl),
    "fshr": Operation(3, _fshr),
    "uadd_sat": Operation(
        2, lambda a, w, r, x: a.choose(_uaddo(a, w, r, x), a.number(-1, w), a.wrap(x[0] + x[1], w))
    ),
    "usub_sat": Operation(
        2, lambda a, w, r, x: a.choose(_usubo(a, w, r, x), a.number(0, w), a.wrap(x[0] - x[1], w))
    ),
    "sadd_sat": Operation(
        2,
        lambda a, w, r, x: a.choose(
            _saddo(a, w, r, x), _signed_limit(a, w, x[0]), a.wrap(x[0] + x[1], w)
        ),
    ),
    "ssub_sat": Operation(
        2,
        lambda a, w, r, x: a.choose(
            _ssubo(a, w, r, x), _signed_limit(a, w, x[0]), a.wrap(x[0] - x[1], w)
        ),
    ),
    "sext8": _in_register(8, True),
    "sext16": _in_register(16, True),
    "sext32": _in_register(32, True),
    "zext8": _in_register(8, False),
    "zext16": _in_register(16, False),
    "zext32": _in_register(32, False),
}
