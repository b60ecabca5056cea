"""Registers are numbers: 0 to 31 integer, 32 to 63 float, and from 64 on virtual."""

from __future__ import annotations

from typing import Final, final

from imugi.support.errors import InputError

FIRST_FLOAT: Final = 32
FIRST_VIRTUAL: Final = 64
NO_REGISTER: Final = -1
# RISC-V's, which the assembler reads whatever a target calls its registers.
ABI_NAMES: Final = (
    "zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 "
    "t3 t4 t5 t6 ft0 ft1 ft2 ft3 ft4 ft5 ft6 ft7 fs0 fs1 fa0 fa1 fa2 fa3 fa4 fa5 fa6 fa7 "
    "fs2 fs3 fs4 fs5 fs6 fs7 fs8 fs9 fs10 fs11 ft8 ft9 ft10 ft11"
).split()


@final
class Registers:
    """`order` lists the allocatable ones, the preferred first.

    The return address is never among them: once saved, it is the scratch register for far offsets,
    far jumps and cycles of moves.
    """

    def __init__(
        self,
        names: list[str],
        *,
        width: int,
        order: list[str],
        zero: str,
        stack_pointer: str,
        frame_pointer: str,
        return_address: str,
        float_names: list[str] | None = None,
        float_width: int = 0,
    ) -> None:
        self.width = width
        self.float_width = float_width
        self.names = [*names, *[""] * (FIRST_FLOAT - len(names)), *(float_names or [])]
        # Inline assembly may also call them x5 and f5.
        self.numbers = {
            spelling: number
            for number, name in enumerate(self.names)
            if name
            for spelling in (f"{'xf'[number >> 5]}{number & 31}", name)
        }
        self.zero = self.number(zero)
        self.stack_pointer = self.number(stack_pointer)
        self.frame_pointer = self.number(frame_pointer)
        self.return_address = self.number(return_address)
        self.order = self.numbered(order)
        for special in (zero, stack_pointer, return_address):
            if self.number(special) in self.order:
                raise InputError(f"register {special} has a fixed job: take it out of `order`")

    def number(self, name: str) -> int:
        if name not in self.numbers:
            raise InputError(f"the target has no register named '{name}'")
        return self.numbers[name]

    def numbered(self, names: list[str]) -> list[int]:
        return [self.number(name) for name in names]

    def reserve(self, *names: str) -> None:
        """Keeps the allocator away from these."""
        reserved = self.numbered(list(names))
        self.order = [each for each in self.order if each not in reserved]
