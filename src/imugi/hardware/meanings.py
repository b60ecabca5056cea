"""Carries out a meaning: on numbers, for a test bench's vectors, or on wires, to make its circuit.

`support/operations.py` defines each operation over a few primitives. With wires for words, a
primitive builds an operator, so the circuit comes from the definitions that proofs are about.
"""

from __future__ import annotations

from collections.abc import Mapping

from imugi.hardware.netlist import (
    ZERO,
    Bits,
    constant,
    sign_extended,
    unsigned_width,
    zero_extended,
)
from imugi.hardware.operators import CircuitBuilder
from imugi.isa.meaning import InstructionMeaning
from imugi.isa.operations import MACROS, OPERATION_NAMES, operation_of
from imugi.rewrite.expression import NAME, NUMBER, Expression, parse_expression
from imugi.support.bits import log2, mask
from imugi.support.operations import OPERATIONS, Algebra, Word

XLEN = 32
_OWN_OPERATIONS = ("lookup", "number_of", "clmul", "clmulh", "nothing")


def _plain_name(operation: str) -> str:
    return OPERATION_NAMES[operation_of(operation)] if operation_of(operation) >= 0 else operation


def has_circuit(operation: str) -> bool:
    name = _plain_name(operation)
    is_of_floats = operation.endswith((".h", ".s", ".d"))
    return not is_of_floats and (name in OPERATIONS or name in MACROS or name in _OWN_OPERATIONS)


class OnNumbers(Algebra):
    def effects(
        self, meaning: InstructionMeaning, inputs: Mapping[str, Word]
    ) -> list[tuple[str, Word, Word]]:
        """Each statement's target, whether it acts, and its value. Of two, the later wins.

        `inputs` has the operands and the state, and a register's number under `#rs1`.
        """
        names = {**inputs, "XLEN": self.number(XLEN, XLEN)}
        for name, tree in meaning.locals:
            names[name] = self._value(tree, names, meaning)
        found = []
        for each in meaning.statements:
            if each.target:
                guard = (
                    names["XLEN"] if each.guard is None else self._value(each.guard, names, meaning)
                )
                found.append((each.target, guard != 0, self._value(each.value, names, meaning)))
        return found

    def _value(self, tree: Expression, names: dict[str, Word], meaning: InstructionMeaning) -> Word:
        name = _plain_name(tree.operation)
        if name == NAME:
            return names[tree.name]
        if name == NUMBER:
            return self.number(tree.number, XLEN)
        if name == "number_of":
            return names[f"#{tree.operands[0].name}"]
        if name == "lookup":
            index = self._value(tree.operands[1], names, meaning)
            return self.look_up(meaning.tables[tree.operands[0].name], index)
        words = [self._value(each, names, meaning) for each in tree.operands]
        if name in MACROS:
            return self._value(parse_expression(MACROS[name]), dict(zip("abc", words)), meaning)
        if name in ("clmul", "clmulh"):
            half = self.number(XLEN if name == "clmulh" else 0, 2 * XLEN)
            product = self.lshr(self.carryless_product(*words), half, 2 * XLEN)
            return self.zext(product, 2 * XLEN, XLEN)
        return self.zext(self.operate(name, words), XLEN, XLEN)

    def operate(self, name: str, words: list[Word]) -> Word:
        return OPERATIONS[name].value(self, XLEN, XLEN, words)

    def look_up(self, entries: list[int], index: Word) -> Word:
        return entries[index % len(entries)] & mask(XLEN)

    def carryless_product(self, a: Word, b: Word) -> Word:
        product = 0
        for place in range(XLEN):
            product ^= (b >> place & 1) * a << place
        return product


class Wires:
    """A word of a circuit, with Python's operators. A truth is a word of one bit."""

    def __init__(self, circuit: CircuitBuilder, bits: Bits) -> None:
        self.circuit = circuit
        self.bits = bits

    def _bits_of(self, other: object) -> Bits:
        if isinstance(other, int):
            return constant(other, len(self.bits))
        assert isinstance(other, Wires) and len(other.bits) == len(self.bits)
        return other.bits

    def __add__(self, other: object) -> Wires:
        return Wires(self.circuit, self.circuit.add(self.bits, self._bits_of(other)))

    def __sub__(self, other: object) -> Wires:
        return Wires(self.circuit, self.circuit.subtract(self.bits, self._bits_of(other)))

    def __mul__(self, other: object) -> Wires:
        return Wires(self.circuit, self.circuit.multiply(self.bits, self._bits_of(other)))

    def __and__(self, other: object) -> Wires:
        return Wires(self.circuit, self.circuit.gate("and", self.bits, self._bits_of(other)))

    def __or__(self, other: object) -> Wires:
        return Wires(self.circuit, self.circuit.gate("or", self.bits, self._bits_of(other)))

    def __xor__(self, other: object) -> Wires:
        return Wires(self.circuit, self.circuit.gate("xor", self.bits, self._bits_of(other)))

    def __eq__(self, other: object) -> Wires:  # type: ignore[override]
        return Wires(self.circuit, (self.circuit.equal(self.bits, self._bits_of(other)),))

    def __ne__(self, other: object) -> Wires:  # type: ignore[override]
        return ~(self == other)

    def __neg__(self) -> Wires:
        return Wires(self.circuit, self._bits_of(0)) - self

    def __invert__(self) -> Wires:
        return self ^ -1


class OnWires(OnNumbers):
    def __init__(self, circuit: CircuitBuilder) -> None:
        self.circuit = circuit

    def wires(self, bits: Bits) -> Wires:
        return Wires(self.circuit, bits)

    def operate(self, name: str, words: list[Word]) -> Word:
        """Some operations have a smaller circuit than their definitions would give."""
        circuit, first = self.circuit, words[0].bits
        if name in ("fshl", "fshr"):
            both, amount = words[1].bits + first, words[2].bits[: log2(XLEN)]
            moved = circuit.shift("shl" if name == "fshl" else "lshr", both, amount)
            return self.wires(moved[XLEN:] if name == "fshl" else moved[:XLEN])
        if name in ("ctlz", "cttz"):
            return self.wires(circuit.leading_zeros(first if name == "ctlz" else first[::-1]))
        result = super().operate(name, words)
        if name == "umin" or (name == "smin" and first[-1] == words[1].bits[-1] == ZERO):
            return self.wires(result.bits[: min(unsigned_width(each.bits) for each in words)])
        return result

    def look_up(self, entries: list[int], index: Wires) -> Wires:
        return self.wires(self.circuit.look_up(entries, index.bits))

    def carryless_product(self, a: Wires, b: Wires) -> Wires:
        return self.wires(self.circuit.carryless_product(a.bits, b.bits))

    def number(self, value: int, width: int) -> Wires:
        return self.wires(constant(value, width))

    def wrap(self, word: Wires, width: int) -> Wires:
        return word

    def udiv(self, left: Wires, right: Wires, width: int) -> Wires:
        return self.wires(self.circuit.divide(left.bits, right.bits)[0])

    def urem(self, left: Wires, right: Wires, width: int) -> Wires:
        return self.wires(self.circuit.divide(left.bits, right.bits)[1])

    def shl(self, word: Wires, amount: Wires, width: int) -> Wires:
        return self.wires(self.circuit.shift("shl", word.bits, amount.bits))

    def lshr(self, word: Wires, amount: Wires, width: int) -> Wires:
        return self.wires(self.circuit.shift("lshr", word.bits, amount.bits))

    def ashr(self, word: Wires, amount: Wires, width: int) -> Wires:
        return self.wires(self.circuit.shift("lshr", word.bits, amount.bits, word.bits[-1]))

    def zext(self, word: Wires, width: int, to: int) -> Wires:
        return self.wires(zero_extended(word.bits, to))

    def sext(self, word: Wires, width: int, to: int) -> Wires:
        return self.wires(sign_extended(word.bits, to))

    def count_ones(self, word: Wires, width: int) -> Wires:
        return self.wires(self.circuit.count_ones(word.bits))

    def bit_length(self, word: Wires, width: int) -> Wires:
        return self.number(width, width) - self.wires(self.circuit.leading_zeros(word.bits))

    def reverse(self, word: Wires, width: int, group: int) -> Wires:
        starts = range(width - group, -1, -group)
        return self.wires(tuple(bit for at in starts for bit in word.bits[at : at + group]))

    def ult(self, left: Wires, right: Wires) -> Wires:
        return self.wires((self.circuit.less(left.bits, right.bits, False),))

    def slt(self, left: Wires, right: Wires, width: int) -> Wires:
        return self.wires((self.circuit.less(left.bits, right.bits, True),))

    def choose(self, truth: Wires, if_true: Wires, if_false: Wires) -> Wires:
        return self.wires(self.circuit.mux(truth.bits[0], if_true.bits, if_false.bits))

    def both(self, first: Wires, second: Wires) -> Wires:
        return first & second

    def either(self, first: Wires, second: Wires) -> Wires:
        return first | second

    def unless(self, truth: Wires) -> Wires:
        return ~truth

    def bit(self, truth: Wires) -> Wires:
        return truth
