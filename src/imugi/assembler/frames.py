"""The `.cfi_` directives, and the `.eh_frame` and `.debug_frame` sections made from them."""

from __future__ import annotations

from typing import Final, final

from imugi.assembler.expressions import parse_bounded, parse_constant, parse_expression
from imugi.assembler.operands import REGISTERS
from imugi.assembler.relocations import SET, SUBTRACT, R
from imugi.assembler.sections import AsmExpression, AsmSymbol
from imugi.assembler.unit import Unit, usual_section
from imugi.assembler.words import counted_operands, split_operands
from imugi.support.errors import InputError
from imugi.support.leb128 import signed_leb, unsigned_leb

_DATA_STEP: Final = -4
_OMITTED: Final = 0xFF
_RELATIVE: Final = 0x10
_RELATIVE_4: Final = 0x1B
_POINTER_SIZES: Final = {2: 2, 3: 4, 4: 8, 10: 2, 11: 4, 12: 8}  # By an encoding's low bits.
_ADVANCE: Final = 0x40
_ADVANCE_BY_SIZE: Final = {1: 0x02, 2: 0x03, 4: 0x04}
_START_AT_STACK_POINTER: Final = b"\x0c\x02\x00"
# Directives that take only registers: the operation, and how many.
_WITH_REGISTERS: Final = {
    "undefined": (0x07, 1),
    "same_value": (0x08, 1),
    "register": (0x09, 2),
    "remember_state": (0x0A, 0),
    "restore_state": (0x0B, 0),
    "def_cfa_register": (0x0D, 1),
}


@final
class _UnwindRecord:
    def __init__(self, start: AsmSymbol, is_simple: bool) -> None:
        self.start = start
        self.end = start
        self.is_simple = is_simple
        self.is_signal = False
        self.return_column = REGISTERS["ra"]
        self.personality = (_OMITTED, AsmExpression(0))  # Its encoding, and itself.
        self.table = (_OMITTED, AsmExpression(0))
        self.steps: list[tuple[AsmSymbol, bytes]] = []
        self.offset = 0  # Of the frame's address from its register.
        self.remembered: list[int] = []


def _factored(offset: int) -> int:
    if offset % _DATA_STEP:
        raise InputError(f"the offset must be a multiple of {-_DATA_STEP}")
    return offset // _DATA_STEP


@final
class Frames:
    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.frames: list[_UnwindRecord] = []
        self.open: _UnwindRecord | None = None
        self.section_names = [".eh_frame"]

    def directive(self, name: str, rest: str) -> None:
        """`name` is what follows `.cfi_`."""
        frame = self.open
        if name == "sections":
            self.section_names = split_operands(rest)
        elif name == "startproc":
            if frame is not None:
                raise InputError("the last '.cfi_startproc' has not ended")
            self.open = _UnwindRecord(self.unit.here(), rest == "simple")
        elif frame is None:
            raise InputError("this must come after '.cfi_startproc'")
        elif name == "endproc":
            frame.end = self._here(frame)
            self.frames.append(frame)
            self.open = None
        elif name == "personality":
            frame.personality = self._pointer(rest)
        elif name == "lsda":
            frame.table = self._pointer(rest)
        elif name == "signal_frame":
            frame.is_signal = True
        elif name == "return_column":
            frame.return_column = self._register(rest) & 0xFF
        else:
            frame.steps.append((self._here(frame), self._step(frame, name, rest)))

    def _here(self, frame: _UnwindRecord) -> AsmSymbol:
        home = frame.start.fragment
        if home is None or home.section is not self.unit.section:
            raise InputError("this must be in the section of its '.cfi_startproc'")
        return self.unit.here()

    def _register(self, text: str) -> int:
        return REGISTERS[text] if text in REGISTERS else parse_bounded(self.unit, text, 0xFFFF)

    def _pointer(self, rest: str) -> tuple[int, AsmExpression]:
        first, second = counted_operands(rest, 1, 2)
        encoding = parse_bounded(self.unit, first, 0xFF)
        if encoding == _OMITTED:
            return encoding, AsmExpression(0)
        if encoding & 0x60 or (encoding & 0xF and encoding & 0xF not in _POINTER_SIZES):
            raise InputError(f"pointer encoding {encoding:#x} is not supported")
        return encoding, parse_expression(self.unit, second)

    def _step(self, frame: _UnwindRecord, name: str, rest: str) -> bytes:
        unit = self.unit
        if name == "restore":
            register = self._register(rest)
            return bytes([0xC0 | register]) if register < 64 else b"\x06" + unsigned_leb(register)
        if name == "def_cfa_offset" or name == "adjust_cfa_offset":
            base = 0 if name == "def_cfa_offset" else frame.offset
            frame.offset = base + parse_constant(unit, rest)
            if frame.offset < 0:
                return b"\x13" + signed_leb(_factored(frame.offset))
            return b"\x0e" + unsigned_leb(frame.offset)
        if name in ("offset", "rel_offset", "val_offset", "def_cfa"):
            first, second = counted_operands(rest, 2, 2)
            return _place(frame, name, self._register(first), parse_constant(unit, second))
        if name == "escape":
            return bytes([parse_constant(unit, each) & 0xFF for each in split_operands(rest)])
        if name not in _WITH_REGISTERS:
            raise InputError(f"unknown directive '.cfi_{name}'")
        if name == "remember_state":
            frame.remembered.append(frame.offset)
        elif name == "restore_state" and frame.remembered:
            frame.offset = frame.remembered.pop()
        operation, count = _WITH_REGISTERS[name]
        registers = [self._register(each) for each in counted_operands(rest, count, count)]
        return bytes([operation]) + b"".join([unsigned_leb(each) for each in registers])

    def write(self) -> None:
        """The code must be laid out."""
        unit = self.unit
        if self.open is not None:
            raise InputError("a '.cfi_startproc' never ends")
        for name in (".eh_frame", ".debug_frame"):
            if self.frames and name in self.section_names:
                unit.enter(usual_section(name))
                unit.section.alignment = unit.width // 8
                _Writer(unit, name == ".eh_frame").write(self.frames)


def _place(frame: _UnwindRecord, name: str, register: int, offset: int) -> bytes:
    """The rule that a register is saved at an offset, or that the frame is at one from it."""
    if name == "def_cfa":
        frame.offset = offset
        if offset < 0:
            return b"\x12" + unsigned_leb(register) + signed_leb(_factored(offset))
        return b"\x0c" + unsigned_leb(register) + unsigned_leb(offset)
    steps = _factored(offset - frame.offset if name == "rel_offset" else offset)
    if name == "val_offset":
        return b"\x15" + unsigned_leb(register) + signed_leb(steps)
    if register < 64 and steps >= 0:
        return bytes([0x80 | register]) + unsigned_leb(steps)
    return b"\x11" + unsigned_leb(register) + signed_leb(steps)


@final
class _Writer:
    """Each function has a description (an FDE); like ones share their common part (a CIE)."""

    def __init__(self, unit: Unit, is_for_exceptions: bool) -> None:
        self.unit = unit
        self.is_for_exceptions = is_for_exceptions
        self.word_size = unit.width // 8

    def write(self, frames: list[_UnwindRecord]) -> None:
        commons: dict[tuple[AsmSymbol | None, int, int, int, bool, bool], AsmSymbol] = {}
        for each in frames:
            encoding, routine = each.personality
            key = (
                routine.plus,
                encoding,
                each.table[0],
                each.return_column,
                each.is_signal,
                each.is_simple,
            )
            if key not in commons:
                commons[key] = self.unit.here()
                self._common(each)
            self._description(each, commons[key])

    def _open_entry(self) -> int:
        self.unit.emit(bytes(4))
        return len(self.unit.fragment.data)

    def _close_entry(self, start: int) -> None:
        data = self.unit.fragment.data
        data.extend(
            bytes(-(len(data) - start + 4) % (4 if self.is_for_exceptions else self.word_size))
        )
        data[start - 4 : start] = (len(data) - start).to_bytes(4, "little")

    def _pointer_size(self, encoding: int) -> int:
        return 0 if encoding == _OMITTED else _POINTER_SIZES.get(encoding & 0xF, self.word_size)

    def _pointer(self, encoding: int, value: AsmExpression) -> None:
        if encoding != _OMITTED:
            base = self.unit.here() if encoding & _RELATIVE else None
            self.unit.emit_value(
                AsmExpression(value.number, value.plus, base), self._pointer_size(encoding)
            )

    def _common(self, frame: _UnwindRecord) -> None:
        unit = self.unit
        start = self._open_entry()
        encoding, routine = frame.personality
        personality = b"" if encoding == _OMITTED else bytes([encoding])
        table = b"" if frame.table[0] == _OMITTED else bytes([frame.table[0]])
        letters = b"z" + b"P" * len(personality) + b"L" * len(table) + b"R" + b"S" * frame.is_signal
        unit.emit_number(0 if self.is_for_exceptions else -1, 4)
        unit.emit(b"\x01" + (letters if self.is_for_exceptions else b"") + b"\0\x01")
        unit.emit(signed_leb(_DATA_STEP) + bytes([frame.return_column]))
        if self.is_for_exceptions:
            unit.emit_leb(len(personality) + self._pointer_size(encoding) + len(table) + 1)
            unit.emit(personality)
            self._pointer(encoding, routine)
            unit.emit(table + bytes([_RELATIVE_4]))
        if not frame.is_simple:
            unit.emit(_START_AT_STACK_POINTER)
        self._close_entry(start)

    def _description(self, frame: _UnwindRecord, common: AsmSymbol) -> None:
        unit = self.unit
        start = self._open_entry()
        length = AsmExpression(0, frame.end, frame.start)
        if self.is_for_exceptions:
            unit.emit_number(start - common.offset, 4)
            self._pointer(_RELATIVE_4, AsmExpression(0, frame.start))
            unit.emit_value(length, 4)
            unit.emit_leb(self._pointer_size(frame.table[0]))
            self._pointer(frame.table[0], frame.table[1])
        else:
            unit.emit_value(AsmExpression(0, common), 4)
            unit.emit_value(AsmExpression(0, frame.start), self.word_size)
            unit.emit_value(length, self.word_size)
        reached = frame.start
        for place, step in frame.steps:
            if place.address != reached.address:
                self._advance(reached, place)
                reached = place
            unit.emit(step)
        self._close_entry(start)

    def _advance(self, start: AsmSymbol, end: AsmSymbol) -> None:
        unit = self.unit
        distance = end.address - start.address
        size = 0 if distance < 0x40 else 1 if distance < 0x100 else 2 if distance < 0x10000 else 4
        if size:
            unit.emit_number(_ADVANCE_BY_SIZE[size], 1)
        if start.epoch != end.epoch:
            unit.fixup(AsmExpression(0, end)).relocation = SET.get(size, R.SET6)
            unit.fixup(AsmExpression(0, start)).relocation = SUBTRACT.get(size, R.SUB6)
            distance = 0
        unit.emit_number(distance if size else _ADVANCE | distance, size or 1)
