"""Has each instruction work only on the lanes that are read.

A vectorised loop loads and stores with the length of its trip, but the IR's arithmetic in between
is on whole vectors. Left so, `vl` would change twice on each trip. One walk backwards finds how
many lanes of each value are read, and gives its instruction that length if it is at hand there.

An instruction whose tail is not read need not keep it either, and may then lose its passthru.
"""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.vector.passes.chains import Chains
from imugi.codegen.vector.passes.lengths import VectorLength, VectorLengths
from imugi.codegen.vector.passes.needs import is_type
from imugi.isa.standard.v.model import OperandLayout, VectorOperand, VectorWalk
from imugi.mir.code import JOIN, MachineInstruction
from imugi.mir.function import MachineFunction
from imugi.mir.vectors import AGNOSTIC, IN_REGISTER, TAIL_AGNOSTIC, VectorState
from imugi.support.dominance import Dominance
from imugi.support.statistics import Statistic

_SHORTENED: Final = Statistic("machine-opt", "Vector lengths shortened")
# Those in which the first lanes of the result do not depend on how many there are.
_SHORTENABLE: Final = [
    *[VectorWalk.EACH, VectorWalk.SCAN, VectorWalk.GATHER],
    *[VectorWalk.SLIDE_UP, VectorWalk.SLIDE_DOWN, VectorWalk.SLIDE_ONE_UP],
    *[VectorWalk.UNIT_STRIDE, VectorWalk.STRIDED, VectorWalk.INDEXED],
]
_BY_LANE: Final = [OperandLayout.GROUP, OperandLayout.MASK]


@final
class _Reading:
    """The first `length` lanes of `width` bits, in each field of `group` registers."""

    def __init__(self, user: MachineInstruction, length: VectorLength, width: int, group: int):
        self.user = user  # One that has this length.
        self.length = length
        self.width = width
        self.group = group  # 0 unless it is a tuple.


def shorten_lengths(function: MachineFunction, dominance: Dominance) -> None:
    _Shortener(function, dominance).run()


@final
class _Shortener:
    def __init__(self, function: MachineFunction, dominance: Dominance) -> None:
        self.function = function
        self.dominance = dominance
        self.chains = Chains(function)
        self.lengths = VectorLengths(self.chains)
        self.readings: dict[int, _Reading | None] = {}  # None if any lane may be read.

    def run(self) -> None:
        for block in self.function.blocks:
            for phi in block.phis:
                self.readings.update(dict.fromkeys(phi.inputs))
        for block in self.function.blocks[::-1]:
            for instruction in block.instructions[::-1]:
                reading = self.readings.get(instruction.defs[0]) if instruction.defs else None
                if instruction.vector is not None:
                    if reading is not None and not instruction.is_volatile:
                        self._shorten(instruction, reading)
                    self._note_reads(instruction)
                    continue
                for register in instruction.uses:
                    units = self.function.classes[register].units
                    is_field = instruction.declaration is JOIN and reading is not None
                    if is_field and reading is not None and reading.group == units:
                        self._read(
                            register, _Reading(reading.user, reading.length, reading.width, 0)
                        )
                    else:
                        self.readings[register] = None
        self.chains.drop_unread()

    def _read(self, register: int, new: _Reading | None) -> None:
        old = self.readings.get(register, new)
        if old is None or new is None or old.width != new.width or old.group != new.group:
            self.readings[register] = None
        elif self.lengths.is_at_most(old.length, new.length):
            self.readings[register] = new
        elif not self.lengths.is_at_most(new.length, old.length):
            self.readings[register] = None

    def _note_reads(self, user: MachineInstruction) -> None:
        state = user.vector
        assert state is not None
        opcode = state.opcode
        length = self.lengths.of(user)
        for operand, register in zip(opcode.sources, user.uses):
            if operand.is_vector:
                self._read(register, self._reading(user, state, operand, length))
        if state.has_passthru and opcode.result is not None:
            reading = self._reading(user, state, opcode.result, length)
            self._read(user.uses[state.kept_index], reading)
        if state.is_masked and length is not None:
            self._read(user.uses[state.mask_index], _Reading(user, length, 1, 0))
        if opcode.walk is VectorWalk.REDUCE and length is not None and not length.is_positive:
            self._seed_with_length_of(user)

    def _reading(
        self,
        user: MachineInstruction,
        state: VectorState,
        operand: VectorOperand,
        length: VectorLength | None,
    ) -> _Reading | None:
        walk = state.opcode.walk
        if length is None or operand.layout not in _BY_LANE or walk is VectorWalk.MASK_BYTES:
            return None
        if operand is state.opcode.result:
            if not state.policy & TAIL_AGNOSTIC or walk not in _SHORTENABLE:
                return None
        elif operand.name == "vs2" and walk in (VectorWalk.GATHER, VectorWalk.SLIDE_DOWN):
            return None
        return _Reading(user, length, operand.width(state.sew), _field_size(state, operand))

    def _shorten(self, instruction: MachineInstruction, reading: _Reading) -> None:
        state = instruction.vector
        assert state is not None
        result = state.opcode.result
        own = self.lengths.of(instruction)
        if own is None or result is None or state.opcode.walk not in _SHORTENABLE:
            return
        if result.width(state.sew) != reading.width or _field_size(state, result) != reading.group:
            return
        if not self.lengths.is_at_most(reading.length, own):
            return
        state = instruction.vector = state.copy()
        state.policy |= TAIL_AGNOSTIC
        if state.has_passthru and state.policy == AGNOSTIC:
            if state.opcode.walk is not VectorWalk.SLIDE_UP:
                at = state.kept_index
                self.chains.set_uses(
                    instruction, instruction.uses[:at] + instruction.uses[at + 1 :]
                )
                state.has_passthru = False
        other = reading.user.vector
        assert other is not None
        if reading.length is not own and other.ratio == state.ratio:
            if self._take_length(instruction, state, reading.user):
                _SHORTENED.add()

    def _take_length(
        self, instruction: MachineInstruction, state: VectorState, user: MachineInstruction
    ) -> bool:
        """Edits the state, if the user's length is at hand."""
        other = user.vector
        assert other is not None
        if other.length == IN_REGISTER:
            home, block = self.chains.homes[user.uses[-1]], instruction.block
            if block is None or not self.dominance.dominates(home.id, block.id):
                return False
            if not self.chains.precedes(user.uses[-1], instruction):
                return False
        uses = instruction.uses[: state.length_index] + user.uses[other.length_index :]
        self.chains.set_uses(instruction, uses)
        state.length = other.length
        return True

    def _seed_with_length_of(self, reduction: MachineInstruction) -> None:
        """If that is zero, the reduction does not read its first value, which need not be set."""
        maker = self.chains.makers[reduction.uses[1]]
        outer = reduction.vector
        if maker is None or maker.vector is None or outer is None:
            return
        state = maker.vector.copy()
        is_plain = state.opcode.walk is VectorWalk.FROM_SCALAR and not state.has_passthru
        if is_plain and self.chains.reads[maker.defs[0]] == 1 and maker.block is reduction.block:
            own = self.lengths.of(maker)
            if own is not None and own.is_positive and is_type(state.sew, outer.ratio, outer.ratio):
                if self._take_length(maker, state, reduction):
                    state.lmul = 8 * state.sew // outer.ratio
                    maker.vector = state


def _field_size(state: VectorState, operand: VectorOperand) -> int:
    fields = 1 if operand.is_index else state.opcode.row.fields
    return state.registers_of(operand) // fields if fields > 1 else 0
