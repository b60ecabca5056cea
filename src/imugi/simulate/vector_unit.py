"""A hart's vector registers and CSRs, and the steps of its vector instructions.

It is made when a program first uses vectors. What depends on `vtype` is worked out here for every
type at once: under which ones a word is legal, how wide its operands are, and how long it takes.
The handlers in `runtime/vectors.c` only look that up.
"""

from __future__ import annotations

import ctypes
from functools import cache
from typing import Any

from imugi.cores.extensions import apply_features
from imugi.isa.instructions import Declaration
from imugi.isa.operands import ROUNDING_MODES
from imugi.isa.standard.v import VECTOR_EXTENSIONS, decode_vector, vector_instructions
from imugi.isa.standard.v.model import (
    ELEMENT_WIDTHS,
    GROUP_EIGHTHS,
    OperandLayout,
    VectorInstruction,
    VectorWalk,
)
from imugi.isa.standard.v.timing import cycles_by_element, cycles_by_group
from imugi.simulate.memory import address_of, zeros
from imugi.simulate.native import load_library, run_loop, runtime_text
from imugi.simulate.processor import Processor
from imugi.simulate.steps import DecodedWord
from imugi.simulate.timing import StepPacker
from imugi.simulate.translate import FIRST_FLOAT
from imugi.simulate.usage import InstructionUsage
from imugi.simulate.vector_elements import PARAMETERS, cipher_tables, element_body
from imugi.support.bits import mask

_VSTART, _VXSAT, _VXRM, _VL, _VTYPE, _BYTES, _XLEN, _WIDEST, _IS_HARSH = range(9)  # In `Vectors`.
_REGISTERS = 8 * (_IS_HARSH + 1)
_RESULTS = [OperandLayout.GROUP, OperandLayout.MASK, OperandLayout.FIRST]
_CSRS = {0x8: _VSTART, 0x9: _VXSAT, 0xA: _VXRM, 0xC20: _VL, 0xC21: _VTYPE, 0xC22: _BYTES}
_VCSR = 0xF
_SOURCES = {"vs1": 0, "rs1": 1, "fs1": 2, "imm": 3, "uimm": 3}
_PLACES = [("vd", "vs3", "rd", "fd"), tuple(_SOURCES), ("vs2", "rs2", "type")]
_INVALID_TYPE = 32
# Each valid type's SEW and LMUL, by its low five bits.
_TYPES = {
    row << 3 | code: (sew, lmul)
    for row, sew in enumerate(ELEMENT_WIDTHS)
    for code, lmul in GROUP_EIGHTHS.items()
    if sew <= 8 * lmul
}
_HEADERS = ("hart.h", "meanings.h", "floats.h", "vectors.h")
_EXTENSIONS = set(apply_features(VECTOR_EXTENSIONS))


@cache
def _walks() -> Any:
    run_loop()
    load_library(runtime_text("hart.h", "floats.h", "floats.c"))
    return load_library(
        runtime_text(*_HEADERS, "arena.h", "outcome.h", "vector_floats.c", "vectors.c")
    )


@cache
def _ciphers() -> Any:
    _walks()
    return load_library(
        runtime_text(*_HEADERS) + cipher_tables() + runtime_text("vector_ciphers.c")
    )


def _meaning(instruction: VectorInstruction, sew: int) -> int:
    """The address of its function."""
    if instruction.walk is VectorWalk.ELEMENT_GROUPS:
        function = _ciphers()[instruction.does.partition("(")[0]]
    else:
        library, numbers = _elements(instruction.extension)
        function = library[f"element{numbers[element_body(instruction, sew)]}"]
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def _widths(instruction: VectorInstruction) -> list[int]:
    return [sew for sew in ELEMENT_WIDTHS if instruction.takes_width(sew, _EXTENSIONS)]


@cache
def _elements(extension: str) -> tuple[Any, dict[str, int]]:
    """Instructions that mean the same, as the forms of a family do, share a function."""
    numbers: dict[str, int] = {}
    for each in vector_instructions(64).values():
        for sew in _widths(each) if each.does and each.extension == extension else []:
            numbers.setdefault(element_body(each, sew), len(numbers))
    code = "".join(f"u64 element{n}({PARAMETERS}) {{{body}\n}}\n" for body, n in numbers.items())
    _walks()
    return load_library(runtime_text(*_HEADERS) + code), numbers


@cache
def _stand_in(instruction: VectorInstruction) -> tuple[Declaration, InstructionUsage]:
    """What a profile or a trace reads of it."""
    declaration = Declaration(instruction.mnemonic, None, "nothing()")
    return declaration, InstructionUsage(declaration, None, 64)


def decode_vector_word(word: int, xlen: int) -> DecodedWord | None:
    instruction = decode_vector(word, xlen)
    if instruction is None:
        return None
    values = dict(zip(instruction.operands, instruction.decode(word)))
    operands = [values[each] if (each := instruction.operand(*e)) else 0 for e in _PLACES]
    decoded = DecodedWord(word, *_stand_in(instruction), operands)
    decoded.vector = instruction
    decoded.uses_floats = any(each.is_float for each in values)
    for each, number in values.items():
        if each.name[0] == "f" or (each.name[0] == "r" and number):
            places = decoded.writes if each is instruction.result else decoded.reads
            places.append(number + FIRST_FLOAT * (each.name[0] == "f"))
    return decoded


class VectorRegisters:
    """If each has only 32 bits, so has the widest element."""

    def __init__(self, processor: Processor) -> None:
        xlen, length = processor.xlen, processor.vector_length
        self._xlen, self._length, self._core = xlen, length, processor.core
        self._extensions = _EXTENSIONS - ({"zve64x", "zve64d"} if length == 32 else set())
        promised = set(apply_features(list(_EXTENSIONS.intersection(processor.extensions))))
        if processor.is_harsh and "zve32x" in promised:
            self._extensions &= promised
        self._buffer = zeros(_REGISTERS + 33 * length // 8 + 7 & -8)
        self._state = memoryview(self._buffer).cast("Q")
        self._state[_BYTES], self._state[_XLEN] = length // 8, xlen
        self._state[_VTYPE], self._state[_IS_HARSH] = 1 << xlen - 1, processor.is_harsh
        self._state[_WIDEST] = 64 if "zve64x" in self._extensions else 32
        self._shapes: dict[VectorInstruction, Any] = {}

    def _place(self, number: int) -> slice:
        size = self._length // 8
        return slice(_REGISTERS + number * size, _REGISTERS + (number + 1) * size)

    def register(self, number: int) -> bytes:
        return self._buffer[self._place(number)]

    def set_register(self, number: int, data: bytes) -> None:
        memoryview(self._buffer)[self._place(number)] = data

    def written_by(self, decoded: DecodedWord) -> range:
        """The registers of the result, under the present type."""
        instruction = decoded.vector
        result = None if instruction is None else instruction.operand("vd")
        if instruction is None or result is None:
            return range(0)
        first = result.field.decode(decoded.word)
        return range(first, first + instruction.registers(result, *self._type()))

    def _type(self) -> tuple[int, int]:
        return _TYPES.get(self._state[_VTYPE] & _INVALID_TYPE - 1, (8, 8))

    def setting_text(self) -> str:
        """As Spike's log has it."""
        sew, lmul = self._type()
        return f"e{sew} {f'm{lmul // 8}' if lmul >= 8 else f'mf{8 // lmul}'} l{self._state[_VL]}"

    def read_csr(self, number: int) -> int:
        state = self._state
        return state[_VXRM] << 1 | state[_VXSAT] if number == _VCSR else state[_CSRS[number]]

    def write_csr(self, number: int, value: int) -> bool:
        if number == _VCSR:
            self._state[_VXRM], self._state[_VXSAT] = value >> 1 & 3, value & 1
        elif _CSRS[number] < _VL:
            self._state[_CSRS[number]] = value & (self._length - 1, 1, 3)[_CSRS[number]]
        return number == _VCSR or _CSRS[number] < _VL

    def set_aside(self) -> bytes:
        """All the state, for `restore`. A signal's handler then starts at element 0."""
        saved, self._state[_VSTART] = self._buffer[:], 0
        return saved

    def restore(self, saved: bytes) -> None:
        self._buffer[:] = saved

    def step(self, decoded: DecodedWord, packer: StepPacker) -> bytes:
        instruction, word = decoded.vector, decoded.word
        assert instruction is not None
        function = _walks()[f"imugi_{instruction.walk.name.lower()}"]
        handler = ctypes.cast(function, ctypes.c_void_p).value or 0
        if instruction not in self._shapes:
            words = self._shape(instruction)
            self._shapes[instruction] = (ctypes.c_uint64 * len(words))(*words)
        operands = [*decoded.operands, instruction.is_masked(word), self._legal(instruction, word)]
        operands.append(self._forgets(instruction, word))
        operands += [ctypes.addressof(self._shapes[instruction]), address_of(self._buffer)]
        return packer.pack(decoded, handler, operands, instruction.walk is not VectorWalk.CONFIGURE)

    def _legal(self, instruction: VectorInstruction, word: int) -> int:
        if "vtype" not in instruction.reads:
            is_legal = instruction.extension in self._extensions and instruction.allows(word, 8, 8)
            return mask(_INVALID_TYPE + 1) if is_legal else 0
        widths = [sew for sew in ELEMENT_WIDTHS if instruction.takes_width(sew, self._extensions)]
        return sum(
            1 << index
            for index, (sew, lmul) in _TYPES.items()
            if sew in widths and instruction.allows(word, sew, lmul)
            if not (self._state[_IS_HARSH] and instruction.reads_at_two_widths(word, sew, lmul))
        )

    def _forgets(self, instruction: VectorInstruction, word: int) -> int:
        types = _TYPES if self._state[_IS_HARSH] else {}
        return sum(1 << at for at in types if instruction.writes_at_other_width(word, *types[at]))

    def _shape(self, instruction: VectorInstruction) -> list[int]:
        """The words of a `Shape`."""
        widths = _widths(instruction) if instruction.does else []
        words = [_meaning(instruction, sew) if sew in widths else 0 for sew in ELEMENT_WIDTHS]
        for names in _PLACES:
            each = instruction.operand(*names)
            if each is not None and (each.layout is OperandLayout.WORD or each.name == "uimm"):
                words += [self._xlen] * len(ELEMENT_WIDTHS)
            else:  # One that it lacks may be read all the same, as a mask in v0.
                words += [each.width(sew) if each else 1 for sew in ELEMENT_WIDTHS]
        source = instruction.operand(*_SOURCES)
        words += [_SOURCES[source.name if source else "imm"], "index" in instruction.words]
        words += [any(each.is_float for each in instruction.operands), instruction.writes_memory]
        words += [instruction.fields, ROUNDING_MODES["rtz" if instruction.rounding else "dyn"]]
        result = instruction.operand("vd")
        words += [_RESULTS.index(result.layout) + 1 if result and result.layout in _RESULTS else 0]
        words += [any(each.is_bfloat for each in instruction.operands), instruction.element_group]
        words += [any(each.layout is OperandLayout.FIRST for each in instruction.sources)]
        if self._core is None:
            return words + [0] * (_INVALID_TYPE + 3)
        unit = self._core.vector
        words += [unit.latency, cycles_by_element(instruction, unit)]
        types = [_TYPES.get(index, (8, 8)) for index in range(_INVALID_TYPE + 1)]
        return words + [cycles_by_group(instruction, unit, self._length, *each) for each in types]
