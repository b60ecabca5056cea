"""Calling conventions: where each scalar of a call goes. Front ends have already split structs."""

from __future__ import annotations

from typing import Final, final

from mypy_extensions import mypyc_attr

from imugi.isa.registers import FIRST_VECTOR, NO_REGISTER, Registers, group_at
from imugi.support.bits import align_up

_FIRST_VECTOR_ARGUMENT: Final = 8
_VECTOR_ARGUMENTS_END: Final = 24


@final
class PassedVector:
    """What the convention must know of a value that fills `units` vector registers."""

    def __init__(self, units: int, group: int, is_mask: bool, size: int, alignment: int) -> None:
        self.units = units
        self.group = group  # Its first register's number is a multiple of this.
        self.is_mask = is_mask
        self.size = size  # In bytes, if it is fixed; else 0.
        self.alignment = alignment
        self.register = NO_REGISTER
        self.piece = 0  # Which of the parts of a longer vector it is, of how many.
        self.pieces = 1


@final
class Passed:
    """One scalar argument or result, and after `assign`, its place."""

    def __init__(self, width: int, is_float: bool) -> None:
        self.width = width
        self.is_float = is_float
        self.is_variadic = False
        self.is_chain = False  # `nest`
        self.vector: PassedVector | None = None
        self.float_register = NO_REGISTER
        self.registers: list[int] = []  # For its first words; the rest are at `offset`.
        self.offset = 0
        self.words = 0
        self.is_indirect = False  # The one word is the address of a copy.

    @property
    def own_register(self) -> int:
        """The float or vector register that it is in, if any."""
        return self.float_register if self.vector is None else self.vector.register


@mypyc_attr(allow_interpreted_subclasses=True)
class Convention:
    """The rules of the RISC-V psABI, over any registers. Override `assign` for others."""

    def __init__(
        self,
        registers: Registers,
        *,
        arguments: list[str],
        callee_saved: list[str],
        tail_call: str,
        chain: str,
        float_arguments: list[str] | None = None,
        float_width: int = 0,
        stack_alignment: int = 16,
    ) -> None:
        self.word_width = registers.width
        self.arguments = registers.numbered(arguments)
        self.callee_saved = registers.numbered(callee_saved)
        self.tail_call = registers.number(tail_call)  # Holds the target of an indirect one.
        self.chain = registers.number(chain)
        self.float_arguments = registers.numbered(float_arguments or [])
        self.float_width = float_width  # Of floats that are passed, and saved, in float registers.
        self.stack_alignment = stack_alignment

    def assign(self, values: list[Passed]) -> int:
        """Places each value, and returns the bytes of stack that they take."""
        word = self.word_width // 8
        integers = floats = stack = 0
        vectors = 0  # A bit for each register that is taken.
        for value in values:
            vector = value.vector
            if vector is not None:
                vectors = _assign_vector(vector, vectors)
                if vector.register != NO_REGISTER:
                    continue
                if vector.size and integers >= len(self.arguments):  # It goes there itself.
                    value.offset = align_up(stack, vector.alignment)
                    stack = value.offset + vector.size
                    continue
            in_float = value.is_float and value.width <= self.float_width and not value.is_variadic
            if in_float and floats < len(self.float_arguments):
                value.float_register = self.float_arguments[floats]
                floats += 1
                continue
            value.words = (value.width + self.word_width - 1) // self.word_width
            if value.words > 2 or vector is not None:
                value.is_indirect = True
                value.words = 1
            if value.is_chain:
                value.registers = [self.chain]
                continue
            is_aligned_pair = value.words == 2 and self.stack_alignment >= 2 * word
            if value.is_variadic and is_aligned_pair:
                integers += integers & 1
            value.registers = self.arguments[integers : integers + value.words]
            integers += value.words
            if len(value.registers) < value.words:
                if is_aligned_pair and not value.registers:
                    stack = align_up(stack, 2 * word)
                value.offset = stack = align_up(stack, word)
                stack += (value.words - len(value.registers)) * word
        return stack

    def assign_results(self, values: list[Passed]) -> bool:
        """Places each value; False if they must go to memory, through a hidden first argument."""
        if len(values) > 2 and values[-1].vector is None:
            return False
        self.assign(values)
        count = 0
        for value in values:
            count += 3 if value.is_indirect else max(value.words, 1)
            vector = value.vector
            if count > 2 if vector is None else vector.register == NO_REGISTER:
                return False
        return True


def _assign_vector(vector: PassedVector, taken: int) -> int:
    """The first mask gets v0. Any other gets the first gap that suits it, even an earlier one."""
    firsts = range(_FIRST_VECTOR_ARGUMENT, _VECTOR_ARGUMENTS_END - vector.units + 1, vector.group)
    for first in [0, *firsts] if vector.is_mask else list(firsts):
        wanted = (1 << vector.units) - 1 << first
        if not taken & wanted:
            vector.register = group_at(FIRST_VECTOR + first, vector.units)
            return taken | wanted
    return taken
