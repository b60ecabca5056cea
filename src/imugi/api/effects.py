"""What an instruction gives and does: constant folding, side effects and aliasing."""

from __future__ import annotations

from collections.abc import Sequence

from imugi.analysis.fold.constants import fold_instruction
from imugi.analysis.memory import effects, pointers
from imugi.analysis.memory.queries import AliasAnalysis, AliasResult, Location
from imugi.api import core
from imugi.api.analysis import Analysis
from imugi.api.attributes import settle
from imugi.api.functions import Function
from imugi.api.handles import unwrap, unwrap_all, wrap
from imugi.api.instructions import Instruction
from imugi.api.values import Constant, Value


def fold(instruction: Instruction, operands: Sequence[Value] | None = None) -> Constant | None:
    """The constant that it gives for its own operands, or for these, if that can be told."""
    own = unwrap(instruction, core.Instruction)
    given = own.operands if operands is None else unwrap_all(operands, core.Value)
    if [each.type for each in given] != [each.type for each in own.operands]:
        raise TypeError(f"the operands to fold must have the types of those of `{own!r}`")
    found = fold_instruction(own, given, own.function.module.layout)
    return None if found is None else wrap(found)


def _settled(instruction: Instruction) -> core.Instruction:
    """An answer about a call rests on attributes, which an edit of its callee may have broken."""
    own = unwrap(instruction, core.Instruction)
    callee = own.called_function
    if callee is not None and not callee.is_declaration:
        if callee.has_attribute("memory") or callee.has_attribute("willreturn"):
            settle(callee.parent)
    return own


def has_side_effects(instruction: Instruction) -> bool:
    """Whether it may write memory, throw or fail to return. A branch or a `ret` does not."""
    return effects.has_side_effects(_settled(instruction))


def may_read_memory(instruction: Instruction) -> bool:
    """Whether it may read memory. A volatile or ordered store counts."""
    return effects.may_read_memory(_settled(instruction))


def may_write_memory(instruction: Instruction) -> bool:
    """Whether it may write memory. A volatile or ordered load counts."""
    return effects.may_write_memory(_settled(instruction))


def is_removable(instruction: Instruction) -> bool:
    """Whether it could be erased if nothing used it. A terminator or a pad never could."""
    return effects.is_removable(_settled(instruction))


def is_speculatable(instruction: Instruction) -> bool:
    """Whether it can do no harm where it would not have run, as a division by zero would.

    A load may see other contents there: ask `Aliasing` too.
    """
    return effects.is_speculatable(_settled(instruction))


def underlying_object(pointer: Value) -> Value:
    """The pointer without its offsets: an `alloca`, a global, a call, a phi or the like."""
    found = unwrap(pointer, core.Value)
    seen = set()
    while found not in seen:  # One step of the IR's own goes only so far.
        seen.add(found)
        found = pointers.underlying_object(found)
    return wrap(found)


class Aliasing(Analysis):
    """Which loads and stores of a function may touch the same memory."""

    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self._analysis = AliasAnalysis(function._ir)

    def may_alias(self, first: Instruction, second: Instruction) -> bool:
        """Whether two loads or stores could touch the same byte."""
        return self._analysis.alias(self._location(first), self._location(second)) != AliasResult.NO

    def must_alias(self, first: Instruction, second: Instruction) -> bool:
        """Whether they surely start at the same address."""
        return (
            self._analysis.alias(self._location(first), self._location(second)) == AliasResult.MUST
        )

    def may_modify(self, instruction: Instruction, access: Instruction) -> bool:
        """Whether an instruction of any kind could write what a load or a store touches."""
        return self._analysis.may_modify(_settled(instruction), self._location(access))

    def may_read(self, instruction: Instruction, access: Instruction) -> bool:
        """Whether it could read that."""
        return self._analysis.may_read(_settled(instruction), self._location(access))

    def _location(self, access: Instruction) -> Location:
        own = unwrap(access, core.Instruction)
        if not core.Is.LOAD_OR_STORE[own.opcode]:
            raise ValueError(f"expected a load or a store, not `{access!r}`")
        return self._analysis.location(own)
