"""Builds the operators of a circuit, each no wider than its operands make necessary."""

from __future__ import annotations

from collections.abc import Callable

from imugi.hardware.netlist import (
    ONE,
    ZERO,
    Bits,
    Netlist,
    constant,
    greatest,
    low_zeros,
    place_of,
    sign_extended,
    signed_width,
    unsigned_width,
    value_of,
    zero_extended,
)
from imugi.support.bits import is_power_of_two, log2, mask, to_signed

_MOST_TERMS = 3  # A product with a constant is a sum of shifts, if this many will do.


class CircuitBuilder(Netlist):
    """The operands of an operator have one width, which is that of its result."""

    def _bitwise(
        self, kind: str, operands: list[Bits], columns: list[Bits], known: list[int | None]
    ) -> Bits:
        """Only the places that are not `known` come from the cell."""
        if None not in known:
            return tuple(bit or ZERO for bit in known)
        outputs = list(self.make(kind, operands, len(known)))
        for place, bit in enumerate(known):
            if bit is not None:
                outputs[place] = bit
            elif place and columns[place] == columns[place - 1]:
                outputs[place] = outputs[place - 1]  # Copies of a sign stay copies.
        return tuple(outputs)

    def gate(self, kind: str, a: Bits, b: Bits) -> Bits:
        a, b = sorted((a, b), key=lambda word: (value_of(word) is not None, word))
        columns: list[Bits] = list(zip(a, b))
        known = [self._known_bit(kind, *sorted(each)) for each in columns]
        if kind == "xor" and value_of(b) is not None and known.count(None) > 1:
            # One gate reads better than a patchwork of inverted and plain bits.
            for place in range(known.index(None), len(known) - known[::-1].index(None)):
                if a[place] > ONE:
                    known[place] = None
        return self._bitwise(kind, [a, b], columns, known)

    def _known_bit(self, kind: str, low: int, high: int) -> int | None:
        if low == high:
            return ZERO if kind == "xor" else low
        if low == ZERO:
            return ZERO if kind == "and" else high
        if low != ONE:
            return None
        if kind != "xor":
            return high if kind == "and" else ONE
        cell, place = self.cell_of(high), place_of(high)
        is_inverse = cell.kind == "xor" and cell.operands[1][place] == ONE
        return cell.operands[0][place] if is_inverse else None

    def invert(self, word: Bits) -> Bits:
        return self.gate("xor", word, (ONE,) * len(word))

    def any_of(self, bits: list[int]) -> int:
        word = tuple(dict.fromkeys(bit for bit in bits if bit != ZERO))
        if len(word) <= 1:
            return word[0] if word else ZERO
        return self.invert((self.equal(word, constant(0, len(word))),))[0]

    def mux(self, truth: int, a: Bits, b: Bits) -> Bits:
        if truth <= ONE:
            return a if truth else b
        columns: list[Bits] = [
            (ONE if x == truth else x, ZERO if y == truth else y) for x, y in zip(a, b)
        ]
        known = [x if x == y else truth if (x, y) == (ONE, ZERO) else None for x, y in columns]
        return self._bitwise("mux", [(truth,), a, b], columns, known)

    def pick(self, choices: list[tuple[int, Bits]], otherwise_zero: bool) -> Bits:
        """The word whose bit is 1. At most one is; if none is, any word will do, or else zero."""
        truths: dict[Bits, list[int]] = {}
        for truth, word in choices:
            truths.setdefault(word, []).append(truth)
        words = list(truths)
        if len(words) <= 2 and not otherwise_zero:
            return self.mux(self.any_of(truths[words[0]]), words[0], words[-1])
        columns: list[Bits] = list(zip(*words))
        known = [
            each[0] if len(set(each)) == 1 and not (otherwise_zero and each[0]) else None
            for each in columns
        ]
        operands = [x for word in words if any(word) for x in ((self.any_of(truths[word]),), word)]
        return self._bitwise("pick", operands, columns, known)

    def add(self, a: Bits, b: Bits) -> Bits:
        width, first, second = len(a), value_of(a), value_of(b)
        if first is not None and second is not None:
            return constant(first + second, width)
        if not greatest(a) & greatest(b):
            return self.gate("or", a, b)
        low = low_zeros(constant(greatest(a) & greatest(b), width))  # No carry starts below.
        is_unsigned = a[-1] == b[-1] == ZERO
        if is_unsigned:
            high = (greatest(a) + greatest(b)).bit_length()
        else:
            high = min(max(signed_width(a), signed_width(b)) + 1, width)
        total = self.make("add", sorted([a[low:high], b[low:high]], reverse=True), high - low)
        extended = zero_extended if is_unsigned else sign_extended
        return extended(self.gate("or", a[:low], b[:low]) + total, width)

    def subtract(self, a: Bits, b: Bits) -> Bits:
        width, low, second = len(a), low_zeros(b), value_of(b)
        if (value_of(a[low:]), unsigned_width(b[low:])) == (0, 1):
            return sign_extended(a[:low] + b[low : low + 1], width)
        if second is None:
            high = min(max(signed_width(a), signed_width(b)) + 1, width)
            difference = self.make("sub", [a[low:high], b[low:high]], high - low)
            return sign_extended(a[:low] + difference, width)
        if second == 1 << low and unsigned_width(a) == low + 1:  # As in (x ^ sign) - sign.
            return sign_extended(a[:low] + self.invert(a[low : low + 1]), width)
        return self.add(a, constant(-second, width))

    def multiply(self, a: Bits, b: Bits) -> Bits:
        width = len(a)
        a, b = sorted((a, b), key=lambda word: (value_of(word) is not None, word))
        if (factor := value_of(b)) is not None:
            if (other := value_of(a)) is not None:
                return constant(factor * other, width)
            if len(terms := _signed_digits(to_signed(factor, width))) <= _MOST_TERMS:
                total = constant(0, width)
                for sign, power in sorted(terms, reverse=True):
                    term = ((ZERO,) * power + a)[:width]
                    total = self.add(total, term) if sign > 0 else self.subtract(total, term)
                return total
        for truth, word in ((a, b), (b, a)):
            if unsigned_width(truth) == 1:
                return self.mux(truth[0], word, constant(0, width))
        low = low_zeros(a) + low_zeros(b)
        if low >= width:
            return constant(0, width)
        a, b = (word[low_zeros(word) :] for word in (a, b))
        a, b = a[: signed_width(a)], b[: signed_width(b)]
        is_unsigned = a[-1] == b[-1] == ZERO
        needed = (greatest(a) * greatest(b)).bit_length() if is_unsigned else len(a) + len(b)
        product = self.make("mul", [a, b], min(needed, width - low))
        return (zero_extended if is_unsigned else sign_extended)((ZERO,) * low + product, width)

    def carryless_product(self, a: Bits, b: Bits) -> Bits:
        """It is twice as wide."""
        nothing = constant(0, 2 * len(a))
        rows = [
            self.mux(bit, zero_extended((ZERO,) * place + a, len(nothing)), nothing)
            for place, bit in enumerate(b)
        ]
        return reduced(rows, lambda x, y: self.gate("xor", x, y))

    def divide(self, a: Bits, b: Bits) -> tuple[Bits, Bits]:
        """The quotient and the remainder, by long division: a subtractor for each bit."""
        width, divisor = len(a), value_of(b)
        if divisor is not None and is_power_of_two(divisor):
            power = log2(divisor)
            return zero_extended(a[power:], width), zero_extended(a[:power], width)
        if divisor is not None and greatest(a) < divisor:
            return constant(0, width), a
        by_zero = self.equal(b, constant(0, width))
        quotient = [by_zero] * width
        rest: Bits = ()
        for place in reversed(range(unsigned_width(a))):
            rest = (a[place], *rest)
            size = len(rest)
            *less, borrow = self.subtract((*rest, ZERO), (*b[:size], ZERO))
            is_short = self.any_of([borrow, *b[size:]])
            quotient[place] = self.invert((is_short,))[0]
            rest = self.mux(is_short, rest, tuple(less))[: unsigned_width(b)]
        rest = zero_extended(rest, width)
        is_cut = unsigned_width(b) < unsigned_width(a)
        return tuple(quotient), self.mux(by_zero, a, rest) if is_cut else rest

    def shift(self, kind: str, word: Bits, amount: Bits, fill: int = ZERO) -> Bits:
        """`fill` comes in from the top, in a shift to the right."""
        width, most = len(word), greatest(amount)
        if value_of(amount) is not None or word == (fill,) * width:
            most = min(most, width)
            return (
                ((ZERO,) * most + word)[:width] if kind == "shl" else word[most:] + (fill,) * most
            )
        useful = (width - 1).bit_length()
        if most > mask(useful):
            near = self.shift(kind, word, amount[:useful], fill)
            return self.mux(self.any_of(list(amount[useful:])), (fill,) * width, near)
        amount = amount[: most.bit_length()]
        if kind == "shl":
            size = min(unsigned_width(word) + most, width)
            return zero_extended(self.make(kind, [word[:size], amount], size), width)
        size = unsigned_width(word)
        word = word[:size] if fill == ZERO else word + (fill,) * most
        return zero_extended(self.make(kind, [word, amount], len(word))[:size], width)

    def equal(self, a: Bits, b: Bits) -> int:
        pairs = [pair for pair in dict.fromkeys(zip(a, b)) if pair[0] != pair[1]]
        if not pairs or any(max(pair) == ONE for pair in pairs):
            return ZERO if pairs else ONE
        a, b = zip(*pairs)
        return (
            self.invert(self.gate("xor", a, b))[0] if len(a) == 1 else self.make("eq", [a, b], 1)[0]
        )

    def less(self, a: Bits, b: Bits, is_signed: bool) -> int:
        first, second = value_of(a), value_of(b)
        if a == b or second == 0:
            return a[-1] if is_signed and a != b else ZERO
        if is_signed and not a[-1] == b[-1] == ZERO:
            if first is not None and second is not None:
                return int(to_signed(first, len(a)) < to_signed(second, len(b)))
            size = max(signed_width(a), signed_width(b))
            return self.make("slt", [a[:size], b[:size]], 1)[0]
        if second is not None and greatest(a) < second:
            return ONE
        if first is not None and first >= greatest(b):
            return ZERO
        size = max(unsigned_width(a), unsigned_width(b))
        return self.make("ult", [a[:size], b[:size]], 1)[0]

    def count_ones(self, word: Bits) -> Bits:
        if (value := value_of(word)) is not None:
            return constant(value.bit_count(), len(word))
        bits = tuple(bit for bit in word if bit != ZERO)
        return zero_extended(self.make("ones", [bits], len(bits).bit_length()), len(word))

    def leading_zeros(self, word: Bits) -> Bits:
        if (value := value_of(word)) is not None:
            return constant(len(word) - value.bit_length(), len(word))
        return zero_extended(self.make("zeros", [word], len(word).bit_length()), len(word))

    def look_up(self, entries: list[int], index: Bits) -> Bits:
        width = len(index)
        index = self.divide(index, constant(len(entries), width))[1]
        if (value := value_of(index)) is not None:
            return constant(entries[value], width)
        index = index[: unsigned_width(index)]
        rows = [constant(each, width) for each in entries[: greatest(index) + 1]]
        columns = list(zip(*rows))
        size = signed_width(tuple(columns.index(each) for each in columns))
        outputs = self.make("table", [index], size, tuple(greatest(row[:size]) for row in rows))
        known = [each[0] if len(set(each)) == 1 else bit for each, bit in zip(columns, outputs)]
        return sign_extended(tuple(known), width)


def reduced(items: list[Bits], combine: Callable[[Bits, Bits], Bits]) -> Bits:
    """Combines them as a balanced tree."""
    half = len(items) // 2
    return (
        combine(reduced(items[:half], combine), reduced(items[half:], combine))
        if half
        else items[0]
    )


def _signed_digits(value: int) -> list[tuple[int, int]]:
    """The fewest signs and powers of two that add up to it: 7 is 8 - 1."""
    terms = []
    for power in range(value.bit_length() + 1):
        if value & 1:
            sign = 2 - (value & 3)
            terms.append((sign, power))
            value -= sign
        value >>= 1
    return terms
