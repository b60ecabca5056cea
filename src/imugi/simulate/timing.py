"""Puts a core's declaration into the form that `runtime/pipeline.h` reads."""

from __future__ import annotations

import mmap
import struct
from typing import Any

from imugi.cores.model import CLASSES, PREDICTORS, Core
from imugi.simulate.memory import address_of, zeros
from imugi.simulate.native import C, structure
from imugi.simulate.steps import NO_REGISTER, DecodedWord
from imugi.simulate.usage import InstructionUsage
from imugi.support.errors import InputError

_KINDS = {name: index for index, name in enumerate(CLASSES)}
_ROW = 32  # Of the tables by pairs of classes.
_STEP = struct.Struct("<Q12B3H2xI8q16x")
_UNTIMED = (0, 0, 0, 1, 1, 1)
assert _STEP.size == len(bytes(structure("Step")()))


class StepPacker:
    """With no core, nothing is timed."""

    def __init__(self, core: Core | None, pipeline: Any) -> None:
        self.units: list[str] = []  # By the number that a tally gives.
        self._core = core
        self._pipeline = pipeline
        self._timings: dict[InstructionUsage, tuple[int, ...]] = {}
        self._buffers: list[mmap.mmap] = []
        if core is not None:
            self._set_up(core)

    def _set_up(self, core: Core) -> None:
        pipeline = self._pipeline
        for name in ("width", "taken_branch", "mispredict", "indirect_jump", "store_to_load"):
            setattr(pipeline, name, getattr(core, name))
        pipeline.predictor = PREDICTORS.index(core.predictor)
        pipeline.kind_count = len(_KINDS)
        for earlier, row in _KINDS.items():
            for later, column in _KINDS.items():
                pipeline.bypasses[row * _ROW + column] = core.bypass(earlier, later)
                pipeline.gaps[row * _ROW + column] = core.gap(earlier, later)
        for name in ("instruction_cache", "data_cache"):
            cache, state = getattr(core, name), getattr(pipeline, name)
            if cache is not None:
                self._buffers.append(zeros(8 * cache.sets * cache.ways))
                state.lines = address_of(self._buffers[-1])
                state.line_bits, state.set_mask = cache.line.bit_length() - 1, cache.sets - 1
                state.ways, state.miss = cache.ways, cache.miss
                state.write_allocate = cache.write_allocate

    def pack(
        self,
        decoded: DecodedWord,
        handler: int,
        operands: list[int] | None = None,
        takes_vector_unit: bool = False,
    ) -> bytes:
        core, usage = self._core, decoded.usage
        if usage not in self._timings:
            self._timings[usage] = _UNTIMED if core is None else self._timed(decoded, core)
        kind, unit, checks, *cycles = self._timings[usage]
        if takes_vector_unit and core is not None:  # It is of no class, so has no bypass or gap.
            kind, unit, checks = len(_KINDS), self._unit_number("vector", 1), C.VARIES
            cycles = [1, 1, 1]
        writes = decoded.writes
        if usage.stepped >= 0 and core is not None and core.width == 1:
            # The sum is ready after a cycle, which delays nothing where one issues at a time.
            base = decoded.operands[usage.stepped]
            writes = [each for each in writes if each != base or writes.count(base) > 1]
        return _STEP.pack(
            handler,
            *(decoded.reads + [0] * 4)[:4],
            *(writes + [NO_REGISTER] * 2)[:2],
            *(kind, unit, checks, decoded.control, decoded.size, usage.access_size),
            *cycles,
            decoded.word,
            *((operands or decoded.operands) + [0] * 8)[:8],
        )

    def _timed(self, decoded: DecodedWord, core: Core) -> tuple[int, ...]:
        declaration, accesses = decoded.declaration, decoded.usage.accesses
        kind = declaration.timing
        timing = core.timing(kind, declaration.mnemonic, declaration.latency, declaration.unit)
        busy, copies = core.busy(timing), core.unit(timing.unit).copies
        checks = 0
        if accesses and (core.data_cache is not None or core.store_to_load):
            checks |= C.LOADS if declaration.reads_memory else 0
            checks |= C.STORES if declaration.writes_memory else 0
        # One that makes several accesses, as a push does, makes them one after another.
        more = 0 if kind == "atomic" else max(accesses - 1, 0) * timing.holds
        cycles = [min(each, 0xFFFF) for each in (timing.latency + more, timing.holds + more, busy)]
        return _KINDS[kind], self._unit_number(timing.unit, copies), checks, *cycles

    def _unit_number(self, name: str, copies: int) -> int:
        if name not in self.units:
            if len(self.units) == len(self._pipeline.copies):
                raise InputError(f"a core may have at most {len(self.units)} units")
            self._pipeline.copies[len(self.units)] = copies
            self.units.append(name)
        return self.units.index(name)
