"""A line for each instruction that completes, as `spike --log-commits` writes it."""

from __future__ import annotations

from typing import TextIO

from imugi.isa.csrs import csr_names
from imugi.simulate.processor import Processor
from imugi.simulate.steps import FIRST_STATE
from imugi.simulate.translate import FIRST_FLOAT

_FFLAGS, _FRM, _FCSR = 1, 2, 3


class CommitTrace:
    def __init__(self, processor: Processor, file: TextIO) -> None:
        self.words: dict[int, int] = {}  # As they were decoded; memory may have changed since.
        self._processor = processor
        self._file = file
        self._digits = processor.xlen // 4
        self._loads: list[str] = []
        self._stores: list[str] = []
        self._fcsr = 0
        processor.memory.is_code_stale = True
        processor.watchers.append(self._note_access)

    def start(self) -> None:
        """An instruction is about to be tried."""
        self._loads, self._stores, self._fcsr = [], [], self._processor.fcsr

    def _note_access(self, is_store: bool, address: int, size: int, value: int) -> None:
        place = f" mem 0x{address:0{self._digits}x}"
        if is_store:
            self._stores.append(f"{place} 0x{value:0{2 * size}x}")
        else:
            self._loads.append(place)

    def commit(self, pc: int) -> None:
        processor, digits = self._processor, self._digits
        word = self.words[pc]
        decoded = processor.decoder.decode(word)
        assert decoded is not None
        parts = [f"core   0: {processor.system.privilege} 0x{pc:0{digits}x}"]
        parts.append(f" (0x{word:0{2 * decoded.size}x})")
        csrs = [_FFLAGS] if (processor.fcsr ^ self._fcsr) & 31 else []
        if decoded.declaration.operand("csr") is not None:
            _, number, source = decoded.operands
            is_written = source or decoded.declaration.mnemonic.startswith("csrrw")
            csrs = [] if not is_written else [_FFLAGS, _FRM] if number == _FCSR else [number]
        for number in csrs:
            floats = {_FFLAGS: processor.fcsr & 31, _FRM: processor.fcsr >> 5}
            value = floats.get(number, processor.system.read_csr(number)) or 0
            name = csr_names(processor.xlen).get(number, "unknown-csr")
            parts.append(f" c{number}_{name} 0x{value:0{digits}x}")
        for place in sorted(set(decoded.writes)):
            if place < FIRST_FLOAT:
                parts.append(f" x{place:<2} 0x{processor.register(place):0{digits}x}")
            elif place < FIRST_STATE:
                parts.append(f" f{place - FIRST_FLOAT:<2} 0x{processor.register(place):016x}")
        self._file.write("".join([*parts, *self._loads, *self._stores, "\n"]))
