"""Where in a function the address of a local object may already have got out."""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.memory.captures import capturing_uses
from imugi.analysis.memory.effects import returns_twice
from imugi.analysis.memory.pointers import is_local_object
from imugi.ir.block import Block
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.value import Value

_SETJMP: Final = "calls setjmp"  # A key among the function's analyses.
_MAX_CAPTURES: Final = 32
_BUDGET: Final = 200_000  # Blocks searched for all objects together.


@final
class _Object:
    def __init__(self, captures: list[Instruction] | None) -> None:
        self.captures = captures  # None if it is not local, or if they are too many.
        self.has_escaped: list[bool] | None = None  # At the start of each block.


def _calls_setjmp(function: Function) -> bool:
    """Any later call may then lead back into it, by an edge that the CFG lacks: nothing is private.

    No pass gives a function its first such call, so the answer outlives edits.
    """
    found = function.analyses.get(_SETJMP)
    if found is None:
        found = function.analyses[_SETJMP] = _find_setjmp(function)
    return found is True


def _find_setjmp(function: Function) -> bool:
    for block in function.blocks:
        instruction = block.first
        while instruction is not None:
            if instruction.is_call and returns_twice(instruction):
                return True
            instruction = instruction.next
    return False


@final
class EscapeAnalysis:
    def __init__(self, function: Function) -> None:
        self._function = function
        self._objects: dict[Value, _Object] = {}
        self._budget = _BUDGET

    def is_private(self, object: Value) -> bool:
        captures = self._object(object).captures
        return captures is not None and not captures

    def is_private_at(self, object: Value, place: Instruction) -> bool:
        """Can no use that lets the address out run before `place`, or be it?"""
        known = self._object(object)
        captures = known.captures
        if not captures:
            return captures is not None
        block = place.parent
        if block is None:
            return False
        for capture in captures:
            if capture.parent is None or (
                capture.parent is block and not place.comes_before(capture)
            ):
                return False
        if known.has_escaped is None:
            known.has_escaped = self._blocks_after(captures)
        return block.id < len(known.has_escaped) and not known.has_escaped[block.id]

    def _object(self, value: Value) -> _Object:
        known = self._objects.get(value)
        if known is None:
            is_local = is_local_object(value) and not _calls_setjmp(self._function)
            captures = capturing_uses(value, _MAX_CAPTURES, False, False) if is_local else None
            known = self._objects[value] = _Object(captures)
        return known

    def _blocks_after(self, captures: list[Instruction]) -> list[bool]:
        self._budget -= self._function.block_limit
        if self._budget < 0:
            return []
        is_reached = [False] * self._function.block_limit
        work: list[Block] = [capture.block for capture in captures]
        while work:
            for successor in work.pop().succs:
                if not is_reached[successor.id]:
                    is_reached[successor.id] = True
                    work.append(successor)
        return is_reached
