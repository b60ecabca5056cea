"""What `vl` each instruction runs with, as values that can be compared.

A `vsetvli` turns the length that is asked for into `vl` by a function that depends only on VLMAX.
So two instructions have one `vl` if they ask for the same with the same ratio, and also if one
asks for what a `vsetvli` gave the other, since a length that fits is granted in full.
"""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.vector.passes.chains import Chains
from imugi.isa.registers import FIRST_VIRTUAL
from imugi.isa.standard.v.model import VectorWalk
from imugi.mir.code import CONSTANT, VECTOR_BYTES, MachineInstruction
from imugi.mir.vectors import AS_SET, IN_REGISTER, LONGEST_IMMEDIATE, VLMAX

_DEEPEST: Final = 8  # Of lengths that are asked for in turn.


@final
class VectorLength:
    """A value of `vl`. Those known to be equal are one object."""

    def __init__(self, number: int, ratio: int, is_whole: bool) -> None:
        self.number = number  # -1 if it is not known.
        self.ratio = ratio  # Else it is at most the VLMAX of this ratio.
        self.is_whole = is_whole  # It is that VLMAX.
        self.is_positive = is_whole or number > 0
        self.wanted = -1  # The number that was asked for, if that may be over VLMAX.


@final
class VectorLengths:
    def __init__(self, chains: Chains) -> None:
        self._chains = chains
        limits = chains.function.target.vectors
        assert limits is not None
        self._limits = limits
        self._known: dict[tuple[str, int, int], VectorLength] = {}

    def of(self, instruction: MachineInstruction, depth: int = 0) -> VectorLength | None:
        """None for one that has no length."""
        state = instruction.vector
        if state is None or state.length == AS_SET:
            return None
        if state.length != IN_REGISTER:
            return self.granted(state.length, state.ratio)
        register = instruction.uses[-1]
        if register < FIRST_VIRTUAL:
            return self.granted(0, state.ratio)
        maker = self._chains.makers[register]
        if maker is not None and maker.declaration is CONSTANT:
            return self.granted(maker.immediate, state.ratio)
        if maker is not None and maker.declaration is VECTOR_BYTES:
            own_ratio = 8 << max(-maker.immediate, 0) >> max(maker.immediate, 0)
            return self.granted(VLMAX, max(own_ratio, state.ratio))
        if maker is not None and maker.vector is not None and depth < _DEEPEST:
            inner: VectorLength | None = None
            if maker.vector.opcode.sets_type:
                inner = self.of(maker, depth + 1)
            elif maker.vector.opcode.walk is VectorWalk.FIRST_FAULT:
                inner = self.left_by(maker)
            if inner is not None and self.fits(inner, state.ratio):
                return inner
            if inner is not None and inner.is_whole:
                return self.granted(VLMAX, state.ratio)
        return self._length("asked", register, state.ratio)

    def left_by(self, load: MachineInstruction) -> VectorLength:
        """After a fault-only-first load."""
        assert load.vector is not None
        return self._length("left", load.defs[0], load.vector.ratio)

    def granted(self, wanted: int, ratio: int) -> VectorLength:
        """For a constant, where a negative one is huge."""
        limits = self._limits
        if wanted < 0 or wanted >= 2 * limits.greatest // ratio:
            if not limits.exact:
                return self._length("whole", 0, ratio)
            wanted = limits.exact // ratio
        if wanted <= limits.least // ratio:
            return self._length("number", wanted, 0)
        made = self._length("at most", wanted, ratio)
        made.is_positive = True
        made.wanted = wanted
        return made

    def _length(self, kind: str, number: int, ratio: int) -> VectorLength:
        found = self._known.get((kind, number, ratio))
        if found is None:
            found = VectorLength(number if kind == "number" else -1, ratio, kind == "whole")
            self._known[kind, number, ratio] = found
        return found

    def fits(self, length: VectorLength, ratio: int) -> bool:
        """Is it sure to be at most that ratio's VLMAX?"""
        if length.number >= 0:
            return length.number <= self._limits.least // ratio
        return length.ratio >= ratio

    def is_at_most(self, one: VectorLength, other: VectorLength) -> bool:
        if one is other or one.number == 0 or (one.number == 1 and other.is_positive):
            return True
        if other.is_whole:
            return self.fits(one, other.ratio)
        if one.number < 0:
            return other.number >= self._limits.greatest // one.ratio
        return one.number <= other.number

    def simplest(self, length: VectorLength, ratio: int) -> int:
        """How to ask for it: by a number, as VLMAX, or else only IN_REGISTER."""
        if 0 <= length.number <= LONGEST_IMMEDIATE:
            return length.number
        if 0 <= length.wanted <= LONGEST_IMMEDIATE and length.ratio == ratio:
            return length.wanted
        return VLMAX if length is self.granted(VLMAX, ratio) else IN_REGISTER
