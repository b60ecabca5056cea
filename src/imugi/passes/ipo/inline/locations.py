"""Debug info for inlined code: each location gains the call's as its outermost `inlinedAt`."""

from __future__ import annotations

from typing import final

from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import DebugRecord, MDNode, MDWord, Metadata


@final
class Relocator:
    """Mends the copies made for one call."""

    def __init__(self, call: Instruction, callee: Function) -> None:
        site = call.location
        subprogram = call.function.get_metadata("dbg")
        if site is None and subprogram is not None:
            site = MDNode([MDWord("0"), subprogram], "DILocation", ["line", "scope"])
        self._site = site
        self._fallback = site if callee.get_metadata("dbg") is None else None
        self._frames: dict[MDNode | None, MDNode] = {}  # For each `inlinedAt`, its new one.
        self._copies: dict[MDNode, MDNode] = {}
        if site is not None:
            self._frames[None] = MDNode(site.operands, site.kind, site.keys, True)

    def relocate(self, instruction: Instruction) -> None:
        location = instruction.location
        if location is not None:
            instruction.location = self._location(location)
        elif instruction.is_call and not instruction.intrinsic:
            instruction.location = self._site
        else:
            instruction.location = self._fallback
        if instruction.metadata is not None:
            loop = instruction.get_metadata("llvm.loop")
            if loop is not None:
                instruction.set_metadata("llvm.loop", self._loop(loop))
            assignment = instruction.get_metadata("DIAssignID")
            if assignment is not None:
                instruction.set_metadata("DIAssignID", self._fresh(assignment))

    def relocate_records(self, records: list[DebugRecord]) -> list[DebugRecord]:
        if self._site is None:
            return []
        for record in records:
            record.operands = [self._operand(operand) for operand in record.operands]
        return records

    def _operand(self, operand: Metadata | None) -> Metadata | None:
        if isinstance(operand, MDNode):
            if operand.kind == "DILocation":
                return self._location(operand)
            if operand.kind == "DIAssignID":
                return self._fresh(operand)
        return operand

    def _location(self, location: MDNode) -> MDNode | None:
        if self._site is None:
            return None
        made = self._copies.get(location)
        if made is None:
            frame = self._frame(location.node("inlinedAt"))
            made = self._copies[location] = location.with_field("inlinedAt", frame)
        return made

    def _frame(self, frame: MDNode | None) -> MDNode:
        chain: list[MDNode] = []
        while frame is not None and frame not in self._frames:
            chain.append(frame)
            frame = frame.node("inlinedAt")
        made = self._frames[frame]
        for inner in reversed(chain):
            made = self._frames[inner] = inner.with_field("inlinedAt", made)
            made.distinct = True
        return made

    def _fresh(self, assignment: MDNode) -> MDNode:
        if assignment not in self._copies:
            self._copies[assignment] = MDNode([], assignment.kind, None, True)
        return self._copies[assignment]

    def _loop(self, loop: MDNode) -> MDNode:
        """Loop metadata names itself, and the locations where the loop starts and ends."""
        made = self._copies.get(loop)
        if made is None:
            made = self._copies[loop] = MDNode([], distinct=True)
            for operand in loop.operands:
                mapped = made if operand is loop else self._operand(operand)
                if mapped is not None:
                    made.operands.append(mapped)
        return made
