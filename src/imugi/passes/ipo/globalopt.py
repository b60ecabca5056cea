"""Simplifies local globals, all of whose uses are in sight.

A variable whose address goes only to loads and stores is known completely: a load that no store
overlaps sees the initializer, and a store that no load overlaps is dead.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.fold.constants import read_constant
from imugi.analysis.global_uses import GlobalUses, mentions
from imugi.analysis.memory.effects import is_memory_intrinsic, is_volatile
from imugi.analysis.memory.pointers import (
    constant_offset,
    has_fixed_size,
    strip_offset,
    underlying_object,
)
from imugi.analysis.symbol_traits import is_ordinary_variable
from imugi.ir.constants import is_undefined
from imugi.ir.function import Function
from imugi.ir.globals import Global, GlobalVariable
from imugi.ir.instruction import Instruction
from imugi.ir.module import Module
from imugi.ir.opcodes import Is, Op
from imugi.ir.types import Kind, Type
from imugi.ir.value import Value
from imugi.passes.ipo.globaldce import remove_if_unreachable
from imugi.passes.registry import module_pass
from imugi.support.statistics import Statistic
from imugi.transform.dead_code import erase_with_operands
from imugi.transform.signature import can_change_signature

_MADE_CONSTANT: Final = Statistic("globalopt", "Variables made constant")
_FAST_CONVENTION: Final = 8
_SMALLEST_BUFFER: Final = 32  # In bytes: the padding is then a small share.
_MOST_PAIRS: Final = 1_000_000  # Of accesses to compare.


@module_pass("globalopt", "Finds constant and unread variables; gives local functions fastcc.")
def optimise_globals(module: Module) -> None:
    remove_if_unreachable(module, [each for each in module.globals if each.is_local])
    uses = GlobalUses(module)
    for function in module.functions:
        if function.calling_convention == 0 and can_change_signature(function, uses):
            _use_fast_convention(function, uses.calls(function))
    for variable in module.variables:
        _align_buffer(variable)
    edited: list[Global] = [each for each in module.variables if _optimise_variable(each, uses)]
    remove_if_unreachable(module, edited)


def _align_buffer(variable: GlobalVariable) -> None:
    """Words are often read out of an array of bytes, and cost seven times as much if misaligned."""
    type = variable.value_type
    if not variable.is_local or type.kind != Kind.ARRAY or variable.unnamed_addr == "unnamed_addr":
        return  # A string that could be merged with its like keeps its alignment.
    layout = variable.module.layout
    word = layout.pointer_width() // 8
    if 0 < variable.alignment < word and is_ordinary_variable(variable):
        if layout.size_of(type) >= _SMALLEST_BUFFER:
            variable.alignment = word


def _use_fast_convention(function: Function, calls: list[Instruction]) -> None:
    function.calling_convention = _FAST_CONVENTION
    for call in calls:
        call.set_predicate(_FAST_CONVENTION)


@final
class _VariableAccess:
    """The bytes from `start` up to `end`, which are the whole variable if the offset varies."""

    def __init__(self, instruction: Instruction, start: int, end: int, is_exact: bool) -> None:
        self.instruction = instruction
        self.start = start
        self.end = end
        self.is_exact = is_exact

    def overlaps_any(self, others: list[_VariableAccess]) -> bool:
        for other in others:
            if self.start < other.end and other.start < self.end:
                return True
        return False


@final
class _Accesses:
    """The reads and writes of a variable, if `is_complete`."""

    def __init__(self, variable: GlobalVariable, users: list[Instruction]) -> None:
        self.reads: list[_VariableAccess] = []
        self.writes: list[_VariableAccess] = []
        self._layout = variable.module.layout
        self._size = self._layout.size_of(variable.value_type)
        self._pending: list[tuple[Instruction, int | None]] = []
        self._seen: set[Instruction] = set()
        self.is_complete = all(self._add_user(variable, user) for user in users) and self._follow()

    def _add_user(self, variable: GlobalVariable, user: Instruction) -> bool:
        if user.parent is None:
            return True
        for index, operand in enumerate(user.operands):
            if Is.SYMBOLIC_CONSTANT[operand.opcode] and mentions(operand, variable):
                base, offset = strip_offset(operand, self._layout)
                if base is not variable or not self._add_use(user, index, offset):
                    return False
        return True

    def _follow(self) -> bool:
        while self._pending:
            pointer, offset = self._pending.pop()
            for user in pointer.users_view():
                for index, operand in enumerate(user.operands):
                    if operand is pointer and not self._add_use(user, index, offset):
                        return False
        return True

    def _add_use(self, user: Instruction, index: int, offset: int | None) -> bool:
        opcode = user.opcode
        if is_volatile(user) or user.details.ordering or user.function.has_attribute("optnone"):
            return False
        if opcode == Op.LOAD:
            self.reads.append(self._access(user, offset, user.type))
        elif opcode == Op.STORE and index == 1:
            self.writes.append(self._access(user, offset, user.operands[0].type))
        elif is_memory_intrinsic(user) and index < 2:
            (self.reads if index else self.writes).append(self._access(user, None, user.type))
        elif opcode == Op.GETELEMENTPTR and user.type.is_pointer:
            step = constant_offset(user, self._layout)
            self._derive(user, None if offset is None or step is None else offset + step)
        elif opcode == Op.PHI or opcode == Op.SELECT:
            self._derive(user, None)
        elif user.intrinsic == "threadlocal.address":
            self._derive(user, offset)
        elif user.is_call and index < user.argument_count and _is_only_read(user, index):
            self.reads.append(self._access(user, None, user.type))
        else:
            return opcode == Op.ICMP
        return True

    def _derive(self, pointer: Instruction, offset: int | None) -> None:
        if pointer not in self._seen:
            self._seen.add(pointer)
            self._pending.append((pointer, offset))

    def _access(self, user: Instruction, offset: int | None, type: Type) -> _VariableAccess:
        if offset is None or not has_fixed_size(type):
            return _VariableAccess(user, 0, self._size, False)
        return _VariableAccess(user, offset, offset + self._layout.store_size(type), True)


def _is_only_read(call: Instruction, index: int) -> bool:
    if call.has_parameter_attribute(index, "byval"):
        return True
    captures = call.parameter_attributes(index, "captures").get("captures")
    is_borrowed = captures is not None and captures.argument == "none"
    return is_borrowed and call.has_parameter_attribute(index, "readonly")


def _optimise_variable(variable: GlobalVariable, uses: GlobalUses) -> bool:
    """Returns whether it may now be unused."""
    initializer = variable.initializer if variable.is_local and not variable.is_read_only else None
    if initializer is None:
        return False
    if uses.is_held(variable) or not is_ordinary_variable(variable):
        return False
    if not has_fixed_size(variable.value_type):
        return False
    accesses = _Accesses(variable, uses.other_users(variable))
    if not accesses.is_complete:
        return False
    reads = accesses.reads
    writes = accesses.writes
    if not _has_undefined_part(initializer):  # A store would define that.
        writes = [each for each in writes if not _stores_initial_value(each, variable)]
    if (len(reads) + len(writes)) * len(accesses.writes) > _MOST_PAIRS:
        return False
    needed = [
        write for write in writes if write.overlaps_any(reads) or not _is_own(write, variable)
    ]
    kept = {write.instruction for write in needed}
    for write in accesses.writes:
        is_needless = not write.overlaps_any(needed) or not write.overlaps_any(reads)
        if is_needless and write.instruction not in kept and write.instruction.parent is not None:
            erase_with_operands(write.instruction)
    for read in reads:
        load = read.instruction
        if read.is_exact and load.parent is not None and not read.overlaps_any(needed):
            value = read_constant(initializer, read.start, load.type, variable.module.layout)
            if value is not None:
                load.replace_and_erase(value)
    if not needed:
        _MADE_CONSTANT.add()
        variable.is_read_only = True
    return True


def _has_undefined_part(constant: Value) -> bool:
    pending = [constant]
    seen: set[Value] = set()
    while pending:
        part = pending.pop()
        if is_undefined(part):
            return True
        if part.opcode == Op.AGGREGATE and part not in seen:
            seen.add(part)
            pending.extend(part.operands)
    return False


def _stores_initial_value(write: _VariableAccess, variable: GlobalVariable) -> bool:
    if not write.is_exact or variable.initializer is None:
        return False
    value = write.instruction.operands[0]
    layout = variable.module.layout
    return value.is_constant and value is read_constant(
        variable.initializer, write.start, value.type, layout
    )


def _is_own(write: _VariableAccess, variable: GlobalVariable) -> bool:
    """Can it write to no other object, as it might through a phi?"""
    instruction = write.instruction
    return (
        underlying_object(instruction.operands[1 if instruction.opcode == Op.STORE else 0])
        is variable
    )
