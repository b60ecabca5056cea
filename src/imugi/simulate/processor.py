"""One RISC-V hart with its memory. It drives the run loop, and does what that hands back."""

from __future__ import annotations

import ctypes
import struct
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from imugi.cores.choose import find_core
from imugi.cores.model import Core
from imugi.ir.vector_limits import LONGEST_VECTOR, VECTOR_LENGTHS
from imugi.isa.custom import is_read_only
from imugi.simulate.endings import BadAddress
from imugi.simulate.memory import (
    EXECUTABLE,
    MAPPED,
    PAGE,
    READABLE,
    WRITABLE,
    AddressSpace,
    address_of,
    zeros,
)
from imugi.simulate.native import C, run_loop, structure
from imugi.simulate.steps import VECTOR_CSRS, DecodedWord, WordDecoder
from imugi.simulate.system import FETCH_FAULT, LOAD_FAULT, STORE_FAULT, UserMode
from imugi.simulate.timing import StepPacker
from imugi.simulate.translate import FIRST_FLOAT
from imugi.support.bits import mask, to_unsigned
from imugi.support.errors import InputError

if TYPE_CHECKING:
    from imugi.simulate.trace import CommitTrace
    from imugi.simulate.vector_unit import VectorRegisters

RA, SP, T0, A0, A7 = 1, 2, 5, 10, 17
NOWHERE = 1  # No instruction has an odd address.

_SLICE = 1 << 21  # The instructions between two looks at signals.
_LONGEST_BLOCK = 128
_ARENA_SIZE, _MOST_TALLIES = 64 << 20, 1 << 20
_JUMP_TABLE_CSR = 0x17
_TALLY = struct.Struct("<3Q2I")
_Service = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_int, ctypes.c_uint64] * 2)
# Is told of each access before it is made: whether it stores, its address, its size, its value.
Watcher = Callable[[bool, int, int, int], None]


def _refuse_call() -> None:
    raise InputError("the code makes a system call; link it, and use `imugi run`")


def _vector_length(asked: int, extensions: list[str]) -> int:
    """By default the least that the extensions promise, or that of V."""
    promised = [each for each in VECTOR_LENGTHS if f"zvl{each}b" in extensions]
    least = max(promised + [128] * ("v" in extensions), default=0)
    length = asked or least or 128
    if length not in VECTOR_LENGTHS:
        raise InputError(
            f"a vector has a power of two from 32 to {LONGEST_VECTOR} bits, not {length}"
        )
    if length < least:
        raise InputError(f"the program needs vectors of at least {least} bits, not {length}")
    return length


class Processor:
    """`extensions` settles those that conflict, such as Zcmp and Zcd. `core` counts cycles."""

    def __init__(
        self,
        xlen: int,
        on_ecall: Callable[[], None] = _refuse_call,
        *,
        extensions: list[str] | None = None,
        core: Core | None = None,
        is_profiled: bool = False,
        address_bits: int = 32,
        vector_length: int = 0,
        is_harsh: bool = False,
    ) -> None:
        self.xlen = xlen
        self.core = core
        self.memory = AddressSpace(1 << address_bits)
        self.extensions = extensions or []
        self.vector_length = _vector_length(vector_length, self.extensions)
        self.is_harsh = is_harsh  # Where V leaves a choice, it takes the one that shows faults.
        self.has_used_vectors = False
        self.decoder = WordDecoder(xlen, self.extensions)
        self.system = UserMode(self, on_ecall)
        self.watchers: list[Watcher] = []
        self.trace: CommitTrace | None = None
        self._loop = run_loop()
        self._hart: Any = structure("Hart")()
        self._registers = self._hart.registers
        self._pointer = ctypes.byref(self._hart)
        timed = find_core() if core is None and is_profiled else core  # Tallies come with timing.
        self.packer = StepPacker(timed, self._hart.pipeline)
        self._steps: dict[int, bytes] = {}
        self._stops: set[int] = set()  # No block holds these addresses, so the loop stops there.
        self._failure: BaseException | None = None
        self._tallies: Counter[tuple[int, int, int, int]] = Counter()
        self._service = _Service(self._serve)
        self._arena = zeros(_ARENA_SIZE)
        self._no_rights = zeros(len(self.memory.rights))
        self._new_tallies = zeros(_MOST_TALLIES * _TALLY.size if is_profiled else 1)
        hart = self._hart
        hart.memory, hart.memory_size = self.memory.base, self.memory.size
        hart.service = ctypes.cast(self._service, ctypes.c_void_p)
        hart.arena = address_of(self._arena)
        hart.arena_end = hart.arena + _ARENA_SIZE
        hart.cycle_limit = mask(64)
        hart.loop_count = len(self.decoder.loop_places) // 3
        hart.loops[: len(self.decoder.loop_places)] = self.decoder.loop_places
        if is_profiled:
            hart.tallies, hart.tally_capacity = address_of(self._new_tallies), _MOST_TALLIES
        self._loop.imugi_forget(self._pointer)

    # State.

    @property
    def pc(self) -> int:
        return int(self._hart.pc)

    @property
    def instructions(self) -> int:
        return int(self._hart.instructions)

    @property
    def cycles(self) -> int:
        """So far, on the core; 0 if there is none."""
        return 0 if self.core is None else int(self._hart.cycles)

    @property
    def fcsr(self) -> int:
        return int(self._hart.frm << 5 | self._hart.fflags)

    @fcsr.setter
    def fcsr(self, value: int) -> None:
        self._hart.frm, self._hart.fflags = value >> 5 & 7, value & 31

    @cached_property
    def vectors(self) -> VectorRegisters:
        from imugi.simulate.vector_unit import VectorRegisters

        self.has_used_vectors = True
        return VectorRegisters(self)

    def jump(self, address: int) -> None:
        self._hart.pc = to_unsigned(address, self.xlen)

    def register(self, number: int) -> int:
        return int(self._registers[number])

    def set_register(self, number: int, value: int) -> None:
        if number:
            self._registers[number] = to_unsigned(value, self.xlen)

    def float_register(self, number: int) -> int:
        return int(self._registers[FIRST_FLOAT + number])

    def set_float_register(self, number: int, bits: int) -> None:
        self._registers[FIRST_FLOAT + number] = bits

    def map(self, address: int, size: int) -> None:
        """Whole pages of zeros, with every right."""
        if address % PAGE or size % PAGE or not 0 <= address <= address + size <= self.memory.size:
            raise InputError(f"cannot map {size:#x} bytes at {address:#x}")
        self.memory.map(address, size)

    def read(self, address: int, size: int) -> bytes:
        return self.memory.read(address, size)

    def write(self, address: int, data: bytes) -> None:
        self.memory.write(address, data)

    def load(self, address: int, size: int) -> int:
        return int.from_bytes(self.read(address, size), "little")

    def store(self, address: int, size: int, value: int) -> None:
        self.write(address, to_unsigned(value, size * 8).to_bytes(size, "little"))

    def string(self, address: int) -> bytes:
        pieces = [b""]
        while b"\0" not in pieces[-1]:
            pieces.append(self.read(address, PAGE - address % PAGE))
            address += len(pieces[-1])
        return b"".join(pieces).partition(b"\0")[0]

    def tallies(self) -> Counter[tuple[int, int, int, int]]:
        """The profile so far, by address, word, reason and `other`: see `Tally` in `hart.h`."""
        self._forget_code()
        return self._tallies

    # Running.

    def pause_at_cycle(self, cycle: int) -> None:
        """The system attends again after the block in which that cycle comes."""
        self._hart.cycle_limit = cycle

    def run(self, start: int, end: int = NOWHERE, limit: int = 0) -> None:
        """Runs until control reaches `end`, for at most `limit` instructions if that is not 0.

        It raises `Fault`, `Exit`, and whatever the system or a watcher raises.
        """
        self.jump(start)
        self.resume({end}, limit)

    def resume(self, stops: set[int], limit: int = 0) -> None:
        hart, memory = self._hart, self.memory
        last = hart.instructions + limit if limit else mask(64)
        if stops != self._stops:
            self._stops = set(stops)
            memory.is_code_stale = True
        hart.permissions = address_of(self._no_rights if self.watchers else memory.rights)
        while hart.instructions < last:
            self.system.attend()
            if memory.is_code_stale:
                self._forget_code()
            pc, done = hart.pc, hart.instructions
            if pc in stops:
                return
            hart.instruction_limit = min(last, done + (_SLICE if self.trace is None else 1))
            if self.trace is not None:
                self.trace.start()
            reason = self._loop.imugi_run(self._pointer)
            if reason == C.UNDECODED and hart.pc in stops:
                return
            if reason == C.UNDECODED:
                reason = self._decode_block()
            if self._failure is not None:
                failure, self._failure = self._failure, None
                raise failure
            if self.trace is not None and hart.instructions > done and reason != C.ECALL:
                self.trace.commit(pc)
            if reason != C.PAUSED:
                self._act_on(reason, hart.trap_value)

    def _act_on(self, reason: int, value: int) -> None:
        if reason in (C.FENCE_INSTRUCTIONS, C.OUT_OF_ROOM):
            self.memory.is_code_stale = True
            return
        self._hart.reservation = 0
        if reason < C.TRAP_RETURN:
            self.system.trap(reason, value)
        elif not (self.system.wait() if reason == C.WAIT else self.system.return_from_trap(value)):
            self.jump(self.pc - 4)
            self.system.trap(C.ILLEGAL_INSTRUCTION, self.word_at(self.pc))

    def _serve(self, request: int, address: int, size: int, value: int) -> int:
        """The loop calls it for an access that it cannot make, and for a CSR."""
        try:
            answer = self._answer(request, address, size, value)
        except BaseException as failure:  # It cannot pass through C.
            self._failure, answer = failure, None
        hart = self._hart
        if answer is not None:
            hart.answer = answer
        elif request in (C.LOAD, C.STORE):
            hart.cause, hart.trap_value = LOAD_FAULT if request == C.LOAD else STORE_FAULT, address
        else:
            hart.cause, hart.trap_value = C.ILLEGAL_INSTRUCTION, self.word_at(self.pc - 4)
        return answer is not None

    def _answer(self, request: int, address: int, size: int, value: int) -> int | None:
        system = self.system
        if request in (C.READ_CSR, C.WRITE_CSR) and address == _JUMP_TABLE_CSR:
            place = self.decoder.state_register("jvt")
            if request == C.WRITE_CSR:
                self.set_register(place, value & -64)
            return self.register(place)
        if request in (C.READ_CSR, C.WRITE_CSR) and address in self.decoder.state_csrs:
            place = self.decoder.state_csrs[address]
            if request == C.WRITE_CSR and is_read_only(address):
                return None
            if request == C.WRITE_CSR:
                self.set_register(place, value)
            return self.register(place)
        if request in (C.READ_CSR, C.WRITE_CSR) and address in VECTOR_CSRS:
            if system.has_vectors_on and request == C.READ_CSR:
                return self.vectors.read_csr(address)
            return 0 if system.has_vectors_on and self.vectors.write_csr(address, value) else None
        if request == C.READ_CSR:
            return system.read_csr(address)
        if request == C.WRITE_CSR:
            return 0 if system.write_csr(address, value) else None
        for watcher in self.watchers:
            watcher(request == C.STORE, address, size, value)
        if request == C.LOAD:
            is_plain = self.memory.allows(address, size, READABLE)
            return self.load(address, size) if is_plain else system.load(address, size)
        if self.memory.allows(address, size, WRITABLE):
            ctypes.memmove(self.memory.base + address, value.to_bytes(size, "little"), size)
            return 0
        return 0 if system.store(address, size, value) else None

    # Decoding.

    def word_at(self, address: int) -> int:
        """The instruction there, of two bytes or four."""
        half = int.from_bytes(self.memory.read(address, 2, MAPPED), "little")
        size = 4 if half & 3 == 3 else 2
        return int.from_bytes(self.memory.read(address, size, MAPPED), "little")

    def _fetch(self, address: int) -> bytes:
        """As much of what may be a block as can be executed."""
        for size in (4 * _LONGEST_BLOCK, PAGE - address % PAGE):
            try:
                return b"" if address & 1 else self.memory.read(address, size, EXECUTABLE)
            except BadAddress:
                continue
        return b""

    def _decode_block(self) -> int:
        """Returns PAUSED, or the trap that the first instruction causes."""
        start, steps, at = self.pc, list[bytes](), 0
        code = self._fetch(start)
        cause, value = FETCH_FAULT, start + len(code)
        most = _LONGEST_BLOCK if self.trace is None else 1
        while len(steps) < most and at < len(code):
            size = 4 if code[at] & 3 == 3 else 2
            if at + size > len(code) or start + at in self._stops:
                break
            word = int.from_bytes(code[at : at + size], "little")
            decoded = self.decoder.decode(word)
            if (
                decoded is None
                or (decoded.uses_floats and not self.system.has_floats_on)
                or (decoded.vector and not self.system.has_vectors_on)
            ):
                cause, value = C.ILLEGAL_INSTRUCTION, word
                break
            if steps and decoded.usage.stands_alone:
                break
            steps.append(self._steps.get(word) or self._new_step(decoded))
            at += size
            if decoded.control or decoded.usage.stands_alone:
                break
        if not steps:
            self._hart.trap_value = value
            return cause
        if self.trace is not None:
            self.trace.words[start] = word
        self._loop.imugi_add_block(self._pointer, b"".join(steps), len(steps))
        self.memory.code_pages.update([start // PAGE, (start + at - 1) // PAGE])
        return int(C.PAUSED)

    def _new_step(self, decoded: DecodedWord) -> bytes:
        if decoded.vector:
            step = self.vectors.step(decoded, self.packer)
        else:
            step = self.packer.pack(decoded, self.decoder.handler(decoded.declaration))
        self._steps[decoded.word] = step
        return step

    def _forget_code(self) -> None:
        self._loop.imugi_forget(self._pointer)
        filled = self._new_tallies[: self._hart.tally_count * _TALLY.size]
        for pc, other, amount, word, reason in _TALLY.iter_unpack(filled):
            self._tallies[pc, word, reason, other] += amount
        self._hart.tally_count = 0
        self.memory.code_pages.clear()
        self.memory.is_code_stale = False
