"""A line for each instruction that completes, as `spike --log-commits` writes it."""

from __future__ import annotations

from typing import TextIO

from imugi.isa.csrs import csr_names
from imugi.simulate.processor import Processor
from imugi.simulate.steps import FCSR, FFLAGS, FIRST_STATE, FRM, VECTOR_CSRS, DecodedWord
from imugi.simulate.translate import FIRST_FLOAT
from imugi.support.bits import mask

_VECTOR_STATE = {"vl": 0xC20, "vtype": 0xC21}
_KINDS = "xfvc"  # Spike sorts what is written by its number, and then in this order.


class CommitTrace:
    def __init__(self, processor: Processor, file: TextIO) -> None:
        self.words: dict[int, int] = {}  # As they were decoded; memory may have changed since.
        self._processor = processor
        self._file = file
        self._digits = processor.xlen // 4
        is_single = "f" in processor.extensions and "d" not in processor.extensions
        self._float_width = 32 if is_single else 64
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
        word = self.words[pc]
        decoded = self._processor.decoder.decode(word)
        assert decoded is not None
        head = f"core   0: {self._processor.system.privilege} 0x{pc:0{self._digits}x}"
        head += f" (0x{word:0{2 * decoded.size}x})"
        places = [place for place in decoded.writes if place < FIRST_STATE]
        written = {(place % FIRST_FLOAT, place // FIRST_FLOAT) for place in places}
        written |= {(number, _KINDS.index("c")) for number in self._written_csrs(decoded)}
        vectors = self._processor.vectors.written_by(decoded) if decoded.vector else range(0)
        written |= {(number, _KINDS.index("v")) for number in vectors}
        values = [self._value(_KINDS[kind], number) for number, kind in sorted(written)]
        if vectors:
            at = sorted(written).index((vectors[0], _KINDS.index("v")))
            values.insert(at, " " + self._processor.vectors.setting_text())
        self._file.write("".join([head, *values, *self._loads, *self._stores, "\n"]))

    def _written_csrs(self, decoded: DecodedWord) -> list[int]:
        declaration = decoded.declaration
        if declaration.is_custom or declaration.operand("csr") is None:
            state = decoded.vector.writes if decoded.vector else set()
            flags = [FFLAGS] if (self._processor.fcsr ^ self._fcsr) & 31 else []
            return flags + [number for name, number in _VECTOR_STATE.items() if name in state]
        _, number, source = decoded.operands
        if not source and not declaration.mnemonic.startswith("csrrw"):
            return []
        return [FFLAGS, FRM] if number == FCSR else [number]

    def _value(self, kind: str, number: int) -> str:
        processor = self._processor
        if kind == "x":
            return f" x{number:<2} 0x{processor.register(number):0{self._digits}x}"
        if kind == "f":
            bits = processor.float_register(number) & mask(self._float_width)
            return f" f{number:<2} 0x{bits:0{self._float_width // 4}x}"
        if kind == "v":
            return f" v{number:<2} 0x{processor.vectors.register(number)[::-1].hex()}"
        floats = {FFLAGS: processor.fcsr & 31, FRM: processor.fcsr >> 5}
        owner = processor.vectors if number in VECTOR_CSRS else processor.system
        value = floats.get(number, owner.read_csr(number)) or 0
        name = csr_names(processor.xlen).get(number, "unknown-csr")
        return f" c{number}_{name} 0x{value & mask(processor.xlen):0{self._digits}x}"
