"""Says, in DWARF's expressions, where each variable is at each instruction of a function."""

from __future__ import annotations

from bisect import bisect_right
from typing import Final, final

from imugi.codegen.emit.dwarf.expressions import Operations, in_frame, operation
from imugi.codegen.emit.dwarf.places import ValuePlaces
from imugi.codegen.emit.dwarf.scopes import FunctionScopes, LexicalScope
from imugi.codegen.machine import Machine
from imugi.isa.registers import FIRST_FLOAT, MOST_UNITS
from imugi.mir.code import MachineBlock
from imugi.mir.function import MachineFunction
from imugi.mir.variables import HELD
from imugi.support.bits import mask, to_signed
from imugi.support.errors import InputError
from imugi.support.leb128 import signed_leb, unsigned_leb

# A variable's stretches of code: the labels where each starts and ends, and where it is there.
LocationList = list[tuple[str, str, Operations]]
_NOWHERE: Final[Operations] = []


def _number(number: int) -> bytes:
    return operation("consts") + signed_leb(number)


@final
class VariableLocator:
    """Give it the blocks and instructions in order. Only what has changed is looked at again."""

    def __init__(self, function: MachineFunction, scopes: FunctionScopes, machine: Machine) -> None:
        _check_tables(function, len(scopes.variables))
        self.function = function
        self.scopes = scopes
        self.width = machine.width
        self.places = ValuePlaces(function, machine)
        self.lists: list[LocationList] = [[] for _ in scopes.variables]
        self._open: dict[int, tuple[str, Operations]] = {}  # By variable.
        self._parts_of: list[list[int]] = [[] for _ in scopes.variables]
        parts = function.variable_parts
        for part in sorted(range(len(parts)), key=lambda each: parts[each]):
            self._parts_of[parts[part][0]].append(part)
        self._log_points = [each[0] for each in function.assignments]
        self._histories: list[list[int]] = [[] for _ in parts]  # Indices in the log.
        for index, (_, part, _) in enumerate(function.assignments):
            self._histories[part].append(index)
        self._position = 0  # How much of the log has happened.
        self._scope: LexicalScope | None = None
        self._visible: set[int] = set()
        self._stale: set[int] = set()
        self._watchers: dict[int, set[int]] = {}  # The variables that have asked for each value.
        self._variable = 0

    def enter(self, block: MachineBlock) -> None:
        self.places.enter(block)

    def move_to(self, point: int, scope: LexicalScope) -> None:
        position = bisect_right(self._log_points, point)
        low, high = min(position, self._position), max(position, self._position)
        self._position = position
        if high - low > len(self._visible):
            self._stale.update(self._visible)
        else:
            for _, part, _ in self.function.assignments[low:high]:
                self._stale.add(self.function.variable_parts[part][0])
        if scope is not self._scope:
            self._scope = scope
            visible: set[int] = set()
            outer: LexicalScope | None = scope
            while outer is not None:
                visible.update([each.index for each in outer.variables.values()])
                outer = outer.parent
            self._stale.update(visible ^ self._visible)
            self._visible = visible

    def update(self, label: str) -> bool:
        """Has what changed take effect at the label. False if nothing did."""
        for value in self.places.moved:
            self._stale.update(self._watchers.pop(value, set()))
        self.places.moved.clear()
        is_used = False
        for variable in self._stale:
            now = self._locate(variable) if variable in self._visible else _NOWHERE
            start, old = self._open.get(variable, ("", _NOWHERE))
            if now != old:
                is_used = True
                self._open[variable] = (label, now)
                if old:
                    self.lists[variable].append((start, label, old))
        self._stale.clear()
        return is_used

    def finish(self, label: str) -> None:
        for variable, (start, operations) in self._open.items():
            if operations:
                self.lists[variable].append((start, label, operations))

    def _locate(self, variable: int) -> Operations:
        self._variable = variable
        whole = self.scopes.variables[variable].size
        pieces: list[tuple[int, int, Operations]] = []
        for part in self._parts_of[variable]:
            history = self._histories[part]
            count = bisect_right(history, self._position - 1)
            term = self.function.assignments[history[count - 1]][2] if count else -1
            if term >= 0:
                _, offset, size = self.function.variable_parts[part]
                pieces += self._pieces(term, offset, size)
        if len(pieces) == 1 and pieces[0][0] == 0 and pieces[0][1] == whole:
            return pieces[0][2]
        joined: Operations = []
        reached = 0
        for offset, size, operations in pieces:
            if offset >= reached and size and not (offset | size) & 7 and offset + size <= whole:
                joined += [_piece(offset - reached)] if offset > reached else []
                joined += [*operations, _piece(size)]
                reached = offset + size
        return [*joined, _piece(whole - reached)] if joined and reached < whole else joined

    def _pieces(self, term: int, offset: int, size: int) -> list[tuple[int, int, Operations]]:
        """For `size` bits of the variable; 0 if it is not known how many it has."""
        kind, width, numbers = self.function.terms[term]
        found = _NOWHERE
        if kind == "at":
            found = self._compute(numbers[0])
        elif width == 1 and size <= self.width:  # A truth value, which memory holds as a byte.
            found = self._as_value(self._extended(term, "zext"))
        elif width < size:
            return []
        elif kind == "either" or kind == "low":
            for each in numbers:
                pieces = self._pieces(each, offset, size or width)
                if pieces:
                    return pieces
        elif kind == "words":
            return [
                piece
                for start, each in zip(range(0, size, self.width), numbers)
                for piece in self._pieces(each, offset + start, min(size - start, self.width))
            ]
        elif kind == HELD:
            found = self._home(self._find(numbers))
        elif kind == "constant" and size > self.width:
            data = (numbers[0] & mask(size)).to_bytes((size + 7) // 8, "little")
            found = [operation("implicit_value") + unsigned_leb(len(data)) + data]
        elif size <= self.width:
            found = self._as_value(self._compute(term))
        return [(offset, size, found)] if found else []

    def _as_value(self, operations: Operations) -> Operations:
        return [*operations, operation("stack_value")] if operations else _NOWHERE

    def _find(self, values: list[int]) -> int:
        for value in values:
            self._watchers.setdefault(value, set()).add(self._variable)
            place = self.places.place_of(value)
            if place != -1:
                return place
        return -1

    def _home(self, place: int) -> Operations:
        if place < 0:
            return _NOWHERE if place == -1 else self._slot_address((-2 - place) // MOST_UNITS, 0)
        if place < FIRST_FLOAT:
            return [operation(f"reg{place}")]
        return [operation("regx") + unsigned_leb(place)]

    def _slot_address(self, index: int, offset: int) -> Operations:
        slots = self.function.slots
        if not 0 <= index < len(slots) or not (slots[index].offset or slots[index].is_fixed):
            return _NOWHERE  # Nothing used it, so it has no room in the frame.
        return [in_frame(self.function, slots[index], offset)]

    def _compute(self, term: int) -> Operations:
        """Operations that push a word whose low bits are the term's."""
        kind, _, numbers = self.function.terms[term]
        if kind == HELD:
            place = self._find(numbers)
            if place >= 0:
                return [operation(f"breg{place}") + b"\0"] if place < FIRST_FLOAT else _NOWHERE
            address = self._home(place)
            return [*address, operation("deref")] if address else _NOWHERE
        if kind == "constant":
            return [_number(to_signed(numbers[0], self.width))]
        if kind == "frame":
            return self._slot_address(numbers[0], numbers[1])
        if kind.startswith("@"):
            return [operation("addr"), kind[1:]]
        if kind == "either":
            return self._compute(numbers[0]) or self._compute(numbers[1])
        if kind == "low" or kind == "words":
            return self._compute(numbers[0])
        if kind == "zext" or kind == "sext":
            return self._extended(numbers[0], kind)
        found: Operations = []
        for each in numbers:
            operand = self._compute(each)
            if not operand:
                return _NOWHERE
            found += operand
        return [*found, operation(kind)]

    def _extended(self, term: int, kind: str) -> Operations:
        found = self._compute(term)
        spare = self.width - self.function.terms[term][1]
        if not found or spare <= 0:
            return found
        back = operation("shr" if kind == "zext" else "shra")
        return [*found, _number(spare) + operation("shl") + _number(spare) + back]


def _piece(bits: int) -> bytes:
    return operation("piece") + unsigned_leb(bits // 8)


_OPERAND_COUNTS: Final = {
    **dict.fromkeys("at low zext sext deref words".split(), 1),
    **dict.fromkeys("either plus minus mul and or xor shl shr shra div eq ne".split(), 2),
}
_NUMBER_COUNTS: Final = {HELD: 0, "constant": 1, "frame": 2}


def _check_tables(function: MachineFunction, variables: int) -> None:
    """They may have come from a file."""
    is_sound = all([0 <= v < variables and min(a, b) >= 0 for v, a, b in function.variable_parts])
    for _, part, term in function.assignments:
        is_sound &= 0 <= part < len(function.variable_parts) and term < len(function.terms)
    for index, (kind, _, numbers) in enumerate(function.terms):
        if kind in _OPERAND_COUNTS:
            is_sound &= len(numbers) >= _OPERAND_COUNTS[kind]
            is_sound &= all([0 <= each < index for each in numbers])
        elif not kind.startswith("@"):
            is_sound &= kind in _NUMBER_COUNTS and len(numbers) >= _NUMBER_COUNTS[kind]
    if not is_sound:
        raise InputError("the machine IR's 'terms' and 'assignments' do not fit its debug info")
