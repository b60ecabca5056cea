"""The instructions that make the vector area of a frame, and reach into it. See `vector_area.py`.

A whole-register load takes no offset, and the slot's place is a multiple of `vlenb`, so each
address is worked out where it is needed. For a slot 16 bytes and 4 registers up:

    csrr ra, vlenb;  slli ra, ra, 2;  add ra, ra, sp;  addi ra, ra, 16;  vl1re8.v v8, (ra)

The return address is the scratch register, as for far offsets. A multiple that is no power of two
takes a second one: one that the function does not use, or else one that is put aside meanwhile.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from imugi.codegen.frame.hardening import written_out
from imugi.codegen.frame.vector_area import VECTOR_STATE, VectorArea
from imugi.isa.registers import FIRST_VECTOR, unit_count, units_of
from imugi.mir.code import FRAME_ADDRESS, MachineInstruction, VectorDuty
from imugi.mir.operands import UNIT_BYTES, Slot
from imugi.mir.vectors import slot_access
from imugi.support.bits import log2
from imugi.support.leb128 import signed_leb, unsigned_leb

if TYPE_CHECKING:
    from imugi.codegen.frame.prologue import FrameWriter

_DWARF_V0: Final = 96
_DWARF_VLENB: Final = 4096 + 0xC22
_SHIFTED_ADDS: Final = {1: "sh1add", 2: "sh2add", 3: "sh3add"}


def plus_vectors(count: int, length: bytes = b"") -> bytes:
    """DWARF's operations that add so many times `vlenb`. `length` may push that in its own way."""
    length = length or b"\x92" + unsigned_leb(_DWARF_VLENB) + b"\0"  # bregx
    return b"\x11" + signed_leb(count) + length + b"\x1e\x22"  # consts, mul, plus


def _register_plus(register: int, offset: int) -> bytes:
    return bytes([0x70 + register]) + signed_leb(offset)  # breg


def _escape(rule: bytes, expression: bytes) -> str:
    data = rule + unsigned_leb(len(expression)) + expression
    return "escape " + ", ".join([f"{each:#04x}" for each in data])


@final
class VectorFrame:
    def __init__(self, writer: FrameWriter, area: VectorArea) -> None:
        self.writer = writer
        self.area = area
        self.function = writer.function
        self.machine = writer.machine
        self.out = writer.out
        self.count = writer.function.scalable_size // UNIT_BYTES  # Registers in the area.
        self._has_zba = "sh1add" in writer.machine.target.isa.declarations
        self._is_borrowing = False

    # The prologue and the epilogue.

    def enter(self) -> None:
        """Follows the ordinary prologue."""
        writer = self.writer
        area = self.area
        self._resize(True)
        if area.length is not None:
            is_near = self.machine.offsets.fits(area.length.offset + self.function.frame_size)
            held = writer.scratch if is_near else self._second(writer.scratch)
            self._length(held)
            self._word(False, held, area.length, 0)
            self._give_back()
            writer.directive(self.frame_rule())
        if area.state is not None:
            for index, name in enumerate(VECTOR_STATE):
                writer.emit(written_out(f"csrr {{0}}, {name}", [area.spare], []))
                self._word(False, area.spare, area.state, index)
            writer.emit(written_out("csrwi vstart, 0", [], []))
        for group, slot in area.saved:
            self.expand(slot_access(False, group, unit_count(group), writer.sp, slot, 0))
        for rule in self.saved_rules(True):
            writer.directive(rule)

    def leave(self) -> None:
        """Precedes the ordinary epilogue."""
        writer = self.writer
        area = self.area
        for group, slot in area.saved:
            self.expand(slot_access(True, group, unit_count(group), writer.sp, slot, 0))
        for rule in self.saved_rules(False):
            writer.directive(rule)
        if area.state is not None:
            self._word(True, area.spare, area.state, VECTOR_STATE.index("vl"))
            self._word(True, writer.scratch, area.state, VECTOR_STATE.index("vtype"))
            writer.emit(written_out("vsetvl x0, {0}, {1}", [], [area.spare, writer.scratch]))
            for name in ("vcsr", "vstart"):
                self._word(True, area.spare, area.state, VECTOR_STATE.index(name))
                writer.emit(written_out(f"csrw {name}, {{0}}", [], [area.spare]))
        if not self.function.has_dynamic_stack:
            self._resize(False)

    def _resize(self, is_growing: bool) -> None:
        """One step for each bit of the count, since no second register may be free yet."""
        writer = self.writer
        scratch = writer.scratch
        is_probed = is_growing and writer.layout.probe_step != 0
        taken = 0 if is_growing else self.count
        held = -1  # The scratch register holds `vlenb`, shifted so far.
        for bit in range(self.count.bit_length()):
            if not self.count >> bit & 1:
                continue
            if held < 0 or is_probed:
                self._length(scratch)
                held = 0
            if bit > held:
                self.out.emit("slli", scratch, scratch, bit - held)
            held = bit
            taken += 1 << bit if is_growing else -(1 << bit)
            if is_probed:
                self._probe(taken)
            else:
                self.out.emit("sub" if is_growing else "add", writer.sp, writer.sp, scratch)
            self._note_depth(writer.sp, taken)

    def _probe(self, taken: int) -> None:
        """Lowers the stack pointer by the scratch register. The last touch may be further down."""
        writer = self.writer
        self.out.emit("sub", writer.scratch, writer.sp, writer.scratch)
        self._note_depth(writer.scratch, taken)
        again = self.function.new_label("probe")
        store = "sd" if self.machine.width == 64 else "sw"
        step = writer.layout.probe_step
        text = f"{again}:\naddi {{0}}, {{0}}, {-step}\n{store} x0, 0({{0}})\nbltu {{2}}, {{0}}, "
        writer.emit(written_out(text + again, [writer.sp], [writer.sp, writer.scratch]))
        writer.add(writer.sp, writer.scratch, 0, writer.scratch)

    # Unwind rules.

    def _note_depth(self, base: int, count: int) -> None:
        if not self.function.has_frame_pointer:
            self.writer.directive(self._rule_from(base, count, b""))

    def _rule_from(self, base: int, count: int, length: bytes) -> str:
        size = self.function.frame_size
        if not count:
            return f"def_cfa {self.writer.name(base)}, {size}"
        return _escape(b"\x0f", _register_plus(base, size) + plus_vectors(count, length))

    def frame_rule(self) -> str:
        """Finds the top of the whole frame from the stack pointer."""
        slot = self.area.length
        length = b""
        if slot is not None:
            offset = slot.offset + self.function.frame_size
            length = _register_plus(self.writer.sp, offset) + b"\x06"  # deref
        return self._rule_from(self.writer.sp, self.count, length)

    def saved_rules(self, is_inside: bool) -> list[str]:
        """Only where callers count on the registers: some unwinders give up on meeting these."""
        rules: list[str] = []
        is_promised = self.function.vector_duty == VectorDuty.PROMISED
        for group, slot in self.area.saved if is_promised else []:
            offset, multiple = self.function.place_of(slot)
            for index, unit in enumerate(units_of(group)):
                number = _DWARF_V0 + unit - FIRST_VECTOR
                place = b"\x11" + signed_leb(offset) + b"\x22" + plus_vectors(multiple + index)
                rule = _escape(b"\x10" + unsigned_leb(number), place)  # DW_CFA_expression
                rules.append(rule if is_inside else f"restore {number}")
        return rules

    # Addresses.

    def expand(self, instruction: MachineInstruction) -> None:
        """Emits one that has a slot."""
        writer = self.writer
        slot = instruction.slot
        assert slot is not None
        is_whole = instruction.vector is not None
        base, offset, multiple = self._locate(slot, 0 if is_whole else instruction.immediate)
        if is_whole and self.area.exact_bytes:
            offset += instruction.immediate // UNIT_BYTES * self.area.exact_bytes
        elif is_whole:
            multiple += instruction.immediate // UNIT_BYTES
        if instruction.declaration is FRAME_ADDRESS:
            result = instruction.defs[0]
            own = writer.scratch if result == writer.sp else result
            base, offset = self._reach(own, base, offset, multiple)
            if base != result or offset:
                writer.add(result, base, offset, own)
            return
        base, offset = self._reach(writer.scratch, base, offset, multiple)
        if is_whole and offset:
            writer.add(writer.scratch, base, offset, writer.scratch)
            base, offset = writer.scratch, 0
        writer.access(instruction, base, offset)

    def _locate(self, slot: Slot, offset: int) -> tuple[int, int, int]:
        """A register, and the bytes and the multiple of `vlenb` to add to it."""
        writer = self.writer
        function = self.function
        if slot is function.outgoing or not self.count:
            base, offset = writer.locate(slot, offset)
            return base, offset, 0
        distance, multiple = function.place_of(slot)
        is_intact = function.has_frame_pointer and not writer.needs.is_written[writer.fp]
        if function.has_dynamic_stack or (is_intact and not multiple):
            return writer.fp, offset + distance + function.varargs_size, multiple
        return writer.sp, offset + distance + function.frame_size, multiple + self.count

    def _reach(self, result: int, base: int, offset: int, multiple: int) -> tuple[int, int]:
        """Adds the multiple. Returns a register and an offset, which fits if that is `result`."""
        if not multiple:
            return base, offset
        is_far = not self.machine.offsets.fits(offset)
        second = self._second(result) if is_far else result  # Borrowing may itself use `result`.
        shift = log2(multiple & -multiple)
        self._odd_multiple(result, abs(multiple) >> shift)
        if multiple > 0 and self._has_zba and shift in _SHIFTED_ADDS:
            self.out.emit(_SHIFTED_ADDS[shift], result, result, base)
        else:
            if shift:
                self.out.emit("slli", result, result, shift)
            if multiple > 0:
                self.out.emit("add", result, result, base)
            else:
                self.out.emit("sub", result, base, result)
        if is_far:
            self.writer.add(result, result, offset, second)
            offset = 0
        self._give_back()
        return result, offset

    def _odd_multiple(self, result: int, factor: int) -> None:
        shift = log2(factor)
        if factor == 1 or (self._has_zba and factor in (3, 5, 9)):
            self._length(result)
            if factor > 1:
                self.out.emit(_SHIFTED_ADDS[shift], result, result, result)
            return
        length = self._second(result)
        self._length(length)
        if factor.bit_count() > 2 and factor & factor + 1 == 0:
            self.out.emit("slli", result, length, shift + 1)
            self.out.emit("sub", result, result, length)
            return
        source = length
        for bit in range(shift - 1, -1, -1):  # Horner's rule, over the bits that are set.
            if factor >> bit & 1:
                if self._has_zba and shift - bit in _SHIFTED_ADDS:
                    self.out.emit(_SHIFTED_ADDS[shift - bit], result, source, length)
                else:
                    self.out.emit("slli", result, source, shift - bit)
                    self.out.emit("add", result, result, length)
                source, shift = result, bit

    def _length(self, register: int) -> None:
        self.writer.emit(written_out("csrr {0}, vlenb", [register], []))

    def _second(self, first: int) -> int:
        """A scratch register that is not `first`. Call `_give_back` when it is done with."""
        area = self.area
        if first != self.writer.scratch:
            return self.writer.scratch
        if area.borrowed is not None and not self._is_borrowing:
            self._is_borrowing = True
            self._word(False, area.spare, area.borrowed, 0)
        return area.spare

    def _give_back(self) -> None:
        if self._is_borrowing and self.area.borrowed is not None:
            self._is_borrowing = False
            self._word(True, self.area.spare, self.area.borrowed, 0)

    def _word(self, is_load: bool, register: int, slot: Slot, index: int) -> None:
        """Loads or stores a word of a slot that lies on the near side of the area."""
        machine = self.machine
        integers = machine.registers.integers
        base, offset, multiple = self._locate(slot, index * machine.word_size)
        assert not multiple
        if is_load:
            made = MachineInstruction(machine.loads[integers], [register], [base])
        else:
            made = MachineInstruction(machine.stores[integers], [], [register, base])
        self.writer.access(made, base, offset)
