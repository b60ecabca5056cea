"""Calling conventions: where each scalar of a call goes. Front ends have already split structs."""

from __future__ import annotations

from typing import final

from mypy_extensions import mypyc_attr

from imugi.isa.registers import NO_REGISTER, Registers
from imugi.support.bits import align_up


@final
class Passed:
    """One scalar argument or result, and after `assign`, its place."""

    def __init__(self, width: int, is_float: bool) -> None:
        self.width = width
        self.is_float = is_float
        self.is_variadic = False
        self.is_chain = False  # `nest`
        self.float_register = NO_REGISTER
        self.registers: list[int] = []  # For its first words; the rest are at `offset`.
        self.offset = 0
        self.words = 0
        self.is_indirect = False  # The one word is the address of a copy.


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
        for value in values:
            in_float = value.is_float and value.width <= self.float_width and not value.is_variadic
            if in_float and floats < len(self.float_arguments):
                value.float_register = self.float_arguments[floats]
                floats += 1
                continue
            value.words = (value.width + self.word_width - 1) // self.word_width
            if value.words > 2:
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
                value.offset = stack
                stack += (value.words - len(value.registers)) * word
        return stack

    def assign_results(self, values: list[Passed]) -> bool:
        """Places each value; False if they must go to memory, through a hidden first argument."""
        if len(values) > 2:
            return False
        self.assign(values)
        count = 0
        for value in values:
            count += 3 if value.is_indirect else max(value.words, 1)
        return count <= 2
