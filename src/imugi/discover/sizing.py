"""Encodings for a set of candidates, their area, and the latencies that keep the clock."""

from __future__ import annotations

from dataclasses import dataclass
from math import ceil

from imugi.discover.candidates import Candidate
from imugi.discover.generalise import MOST_IMMEDIATE_BITS
from imugi.discover.notation import STATE, WrittenMeaning, written
from imugi.hardware.estimate import UnitSize, estimate_unit
from imugi.hardware.interfaces import UnitInterface
from imugi.hardware.unit import FunctionUnit
from imugi.isa.encoding import CUSTOM_0, CUSTOM_1, R4, Encoding, Format, R
from imugi.isa.instructions import Declaration

# By their syntax, the instructions that come with state. An interrupt handler needs the second.
_ON_STATE = {"x.hold rs1": f"{STATE} = rs1", "x.held rd": f"rd = {STATE}"}
_SLOWEST = 16
_SELECTING = 3  # Levels of logic that choose among the instructions' results.


@dataclass
class OpcodeSlot:
    """One declaration: a candidate, or else the instruction on state whose syntax is `fixed`."""

    number: int
    candidate: Candidate | None
    is_held: bool
    fixed: str = ""

    @property
    def mnemonic(self) -> str:
        if self.candidate is None:
            return self.fixed.split()[0]
        return self.candidate.name or f"x.i{self.number}"

    @property
    def registers(self) -> int:
        return 0 if self.candidate is None else self.candidate.sources - self.is_held

    @property
    def immediate_bits(self) -> int:
        return 0 if self.candidate is None else self.candidate.immediate_bits

    @property
    def syntax(self) -> str:
        sources = "".join(f", rs{at + 1}" for at in range(self.registers))
        return self.fixed or f"{self.mnemonic} rd{sources}{', imm' * bool(self.immediate_bits)}"

    @property
    def meaning(self) -> WrittenMeaning:
        if self.candidate is None:
            return WrittenMeaning([_ON_STATE[self.fixed]], {})
        return written(self.candidate, self.is_held)

    @property
    def functions(self) -> tuple[int, int]:
        """Its funct3, and the top two bits of funct7. The others are for an immediate."""
        return self.number % 8, self.number // 8

    @property
    def layout(self) -> str:
        """For one with an immediate, as `Format` takes it."""
        low, high = self.functions
        top = f"{high:02b}" + "0" * (MOST_IMMEDIATE_BITS - self.immediate_bits)
        second = "rs2" if self.registers > 1 else "00000"
        return f"{top} imm[{self.immediate_bits - 1}:0] {second} rs1 {low:03b} rd {CUSTOM_0:07b}"

    def declaration(self) -> Declaration:
        low, high = self.functions
        encoding: Encoding = R(CUSTOM_0, low, high << MOST_IMMEDIATE_BITS)
        if self.immediate_bits:
            encoding = Format(self.layout)
        elif self.registers == 3:
            encoding = R4(CUSTOM_1, low, high)
        meaning = self.meaning
        state = [STATE] if self.is_held or self.candidate is None else []
        made = Declaration(self.syntax, encoding, meaning.does, tables=meaning.tables, state=state)
        made.latency = 0 if self.candidate is None else self.candidate.latency
        return made


def slots_of(chosen: list[Candidate]) -> list[OpcodeSlot]:
    slots = [OpcodeSlot(at, each, each.is_held) for at, each in enumerate(chosen)]
    fixed = list(_ON_STATE) if any(each.is_held for each in chosen) else []
    return slots + [OpcodeSlot(at, None, False, each) for at, each in enumerate(fixed, len(slots))]


class UnitSizer:
    """A third register is as much logic as a third operand in state, so it is sized as that."""

    def __init__(self, interface: UnitInterface) -> None:
        self.interface = interface
        self._sizes: dict[frozenset[Candidate], UnitSize] = {}

    def _unit(self, chosen: list[Candidate]) -> FunctionUnit:
        slots = [OpcodeSlot(at, each, each.sources > 2) for at, each in enumerate(chosen)]
        slots += slots_of(chosen)[len(chosen) :]
        return FunctionUnit([each.declaration() for each in slots], self.interface)

    def size(self, chosen: list[Candidate]) -> UnitSize:
        key = frozenset(chosen)
        if key not in self._sizes:
            self._sizes[key] = estimate_unit(self._unit(chosen))
        return self._sizes[key]

    def time(self, candidate: Candidate, depth: int) -> bool:
        """Sets its cells, and the least latency at which no stage is too deep, if there is one."""
        candidate.latency = 0
        while candidate.latency <= _SLOWEST:
            unit = self._unit([candidate])
            size = estimate_unit(unit)
            excess = max(unit.cycle / depth, size.depth / max(depth - _SELECTING, 1))
            if excess <= 1:
                candidate.cells = size.cells
                return True
            stages = unit.groups[-1].last + 1
            candidate.latency = self.interface.overhead + max(stages + 1, ceil(stages * excess) - 1)
        return False
