"""Finds where values enter a function, and writes down the range that all their sources have."""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.bits.domain import KnownBits, join, unknown
from imugi.analysis.bits.known_bits import known_bits
from imugi.analysis.bits.place import Place
from imugi.analysis.constraints.ranges import Ranges
from imugi.analysis.constraints.tables import Tables, is_small
from imugi.analysis.global_uses import GlobalUses, mentions
from imugi.analysis.memory.addresses import Address, common_stride
from imugi.analysis.symbol_traits import are_understood, is_opaque, is_ordinary_variable
from imugi.ir.attributes import AttributeSet
from imugi.ir.constants import const_int
from imugi.ir.function import Argument, Function
from imugi.ir.globals import GlobalVariable
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MDNode, MDValue
from imugi.ir.module import Module
from imugi.ir.opcodes import Is, Op
from imugi.ir.value import Value
from imugi.support.bits import to_signed
from imugi.support.statistics import Statistic

_PROMISED: Final = Statistic("infer-ranges", "Arguments, results and loads given a range")
_MAX_DISTANCE: Final = 3  # In calls, returns and stores from a check.
_MAX_SOURCES: Final = 64
_MAX_STORES: Final = 256  # To one variable. Each is compared with each load.
_MAX_USERS: Final = 32
_MAX_WIDTH: Final = 64


@final
class RangePromises:
    def __init__(self, module: Module) -> None:
        self._layout = module.layout
        self._tables = Tables(module.layout)
        self._uses = GlobalUses(module)
        self._seen: set[Value] = set()
        self._ranges: dict[Function, Ranges] = {}
        self._accesses: dict[GlobalVariable, list[Instruction] | None] = {}

    def make_for(self, values: list[Value], distance: int) -> None:
        """For all that these are computed from, or that this is compared with."""
        work = values.copy()
        while work:
            value = work.pop()
            if not Is.LOCAL[value.opcode] or value in self._seen:
                continue
            self._seen.add(value)
            is_integer = value.type.is_int and 1 < value.type.width <= _MAX_WIDTH
            if is_integer and value.use_count <= _MAX_USERS:
                work += [user for user in value.users_view() if user.opcode == Op.ICMP]
            if isinstance(value, Instruction) and (Is.PURE[value.opcode] or value.intrinsic):
                work += [each for each in value.operands if not each.type.is_pointer]
            elif is_integer and distance < _MAX_DISTANCE:
                self._make(value, distance + 1)

    def _make(self, value: Value, distance: int) -> None:
        if isinstance(value, Argument):
            self._for_argument(value, distance)
        elif isinstance(value, Instruction) and value.opcode == Op.LOAD:
            self._for_load(value, distance)
        elif isinstance(value, Instruction):
            callee = value.called_function
            if callee is not None and callee not in self._seen:
                self._seen.add(callee)
                self._for_result(callee, distance)

    def _shared(self, sources: list[tuple[Value, Instruction]], distance: int) -> KnownBits | None:
        """What holds of each of these values, at its place. None if there are too many."""
        if len(sources) > _MAX_SOURCES:
            return None
        merged: KnownBits | None = None
        for value, at in sources:
            self.make_for([value], distance)
            function = at.function
            if value.is_constant:
                known = known_bits(value)
            else:
                if function not in self._ranges:
                    self._ranges[function] = Ranges(function, False)
                known = self._ranges[function].at(value, Place(at))
            merged = known if merged is None else join(merged, known)
            if _bounds_of(merged) is None:
                return None
        return merged

    def _for_argument(self, argument: Argument, distance: int) -> None:
        function = argument.function
        if not self._uses.is_only_called(function) or not _is_plain(function):
            return
        index = function.arguments.index(argument)
        calls = self._uses.calls(function)
        known = self._shared([(call.operands[index], call) for call in calls], distance)
        old = function.attributes.parameter(index)
        new = _with_range(old, known)
        if new is not old:
            function.attributes = function.attributes.with_parameter(index, new)
            self._has_changed(function)

    def _for_result(self, function: Function, distance: int) -> None:
        if not function.is_exact or not _is_plain(function):
            return
        ends = [block.terminator for block in function.blocks]
        returns = [(end.operands[0], end) for end in ends if end.opcode == Op.RET]
        old = function.attributes.result
        new = _with_range(old, self._shared(returns, distance))
        if new is not old:
            function.attributes = function.attributes.with_result(new)
            for call in self._uses.calls(function):
                self._has_changed(call.function)

    def _for_load(self, load: Instruction, distance: int) -> None:
        address = Address(load.operands[0], self._layout)
        variable = address.base
        if not isinstance(variable, GlobalVariable) or load.get_metadata("range") is not None:
            return
        if variable not in self._accesses:
            self._accesses[variable] = self._stores_to(variable)
        stores = self._accesses[variable]
        if stores is None or not load.is_simple or variable.initializer is None:
            return
        known = self._tables.entries(variable.initializer, address, load.type.width)
        sources: list[tuple[Value, Instruction]] = []
        for store in stores:
            overlap = self._overlap(address, load, store)
            if overlap == _IN_PART:
                return
            if overlap == _WHOLLY:
                sources.append((store.operands[0], store))
        stored = self._shared(sources, distance) if sources else known
        bounds = None if stored is None else _bounds_of(join(known, stored))
        if bounds is not None:
            load.set_metadata("range", MDNode([MDValue(const_int(load.type, e)) for e in bounds]))
            self._has_changed(load.function)

    def _has_changed(self, function: Function) -> None:
        _PROMISED.add()
        function.edits += 1  # What was known of it is no longer all there is.
        self._ranges.pop(function, None)

    def _stores_to(self, variable: GlobalVariable) -> list[Instruction] | None:
        """None unless its address is used only to load and to store, and not too often."""
        if not variable.is_local or variable.is_read_only or not is_ordinary_variable(variable):
            return None
        is_readable = is_small(variable, self._layout) or variable.table is None
        if self._uses.is_held(variable) or not is_readable:
            return None
        stores: list[Instruction] = []
        work: list[tuple[Instruction, Value]] = [
            (user, operand)
            for user in self._uses.other_users(variable)
            for operand in user.operands
            if operand.is_constant and mentions(operand, variable)
        ]
        while work:
            user, pointer = work.pop()
            if user.opcode == Op.GETELEMENTPTR and user.type.is_pointer:
                work += [(each, user) for each in user.users_view()]
            elif not Is.LOAD_OR_STORE[user.opcode] or not user.is_simple:
                return None
            elif user.opcode == Op.STORE and user.operands[0] is pointer:
                return None
            elif Address(pointer, self._layout).base is not variable:
                return None
            elif user.opcode == Op.STORE:
                stores.append(user)
        return stores if len(stores) <= _MAX_STORES else None

    def _overlap(self, read: Address, load: Instruction, store: Instruction) -> int:
        written = Address(store.operands[1], self._layout)
        type = store.operands[0].type
        if type.holds_scalable:
            return _IN_PART
        size, other = self._layout.store_size(load.type), self._layout.store_size(type)
        stride = common_stride(read.terms + written.terms, read.is_exact and written.is_exact)
        ahead = written.offset - read.offset
        ahead = ahead % stride if stride else ahead
        if stride == 0 and (ahead >= size or -ahead >= other):
            return _APART
        if stride and ahead >= size and stride - ahead >= other:
            return _APART
        is_same = ahead == 0 and type is load.type and (stride == 0 or stride >= size)
        return _WHOLLY if is_same else _IN_PART


# How a store may overlap a load.
_APART: Final = 0
_WHOLLY: Final = 1
_IN_PART: Final = 2


def _is_plain(function: Function) -> bool:
    return not is_opaque(function) and are_understood(function.attributes)


def _bounds_of(known: KnownBits) -> list[int] | None:
    """The first number and the one past the last, of the shorter of its ranges, if not all."""
    is_signed = known.smax - known.smin <= known.umax - known.umin
    low, high = (known.smin, known.smax) if is_signed else (known.umin, known.umax)
    if known.is_empty or high - low >= unknown(known.width).umax:
        return None
    return [to_signed(low, known.width), to_signed(high + 1, known.width)]


def _with_range(attributes: AttributeSet, known: KnownBits | None) -> AttributeSet:
    """A range that is there already is replaced only by a shorter one."""
    bounds = None if known is None else _bounds_of(known)
    if known is None or bounds is None:
        return attributes
    old = attributes.range()
    modulus = 1 << known.width
    if old is not None and (old[1] - old[0]) % modulus <= (bounds[1] - bounds[0]) % modulus:
        return attributes
    return attributes.adding("range", f"i{known.width} {bounds[0]}, {bounds[1]}")
