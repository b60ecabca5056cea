"""A block may be erased though the source still runs through it, and assigns variables there.

`if (c) x = 1;` leaves an empty block if nothing reads `x`. Were its record just dropped, a debugger
would go on to show the old `x`. So the variable becomes unknown where the block led.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from imugi.ir.debug.formulas import split_fragment, without_value, words_of
from imugi.ir.metadata import DebugRecord, MDNode

if TYPE_CHECKING:
    from imugi.ir.block import Block


def forget_assignments(blocks: list[Block]) -> None:
    """For blocks that are about to be erased. Each connected group of them is taken as one."""
    waiting = set(blocks)
    doomed = set(blocks)
    for first in blocks:
        group = [first] if first in waiting else []
        waiting.discard(first)
        for block in group:
            for other in block.succs + block.preds:
                if other in waiting:
                    waiting.remove(other)
                    group.append(other)
        lost = _assignments(group)
        exits = [each for block in group for each in block.succs if each not in doomed]
        for block in dict.fromkeys(exits) if lost else {}:
            prepend_records(block, [without_value(each) for each in lost])


def forget_in_stand_in(blocks: list[Block], stand_in: Block) -> None:
    """For a block that does the work of others, but has no records of what they assign."""
    prepend_records(stand_in, [without_value(each) for each in _assignments(blocks)])


def _assignments(blocks: list[Block]) -> list[DebugRecord]:
    """One for each part of a variable."""
    found: dict[object, DebugRecord] = {}
    for block in blocks:
        for instruction in block.instructions:
            for record in instruction.debug_records or []:
                location = record.operands[-1]
                if record.kind in ("value", "assign") and isinstance(location, MDNode):
                    part = " ".join(split_fragment(words_of(record.operands[2]))[1])
                    found[record.operands[1], location.node("inlinedAt"), part] = record
    return list(found.values())


def prepend_records(block: Block, records: list[DebugRecord]) -> None:
    """They take effect on entry to the block, before its own."""
    last = block.last
    place = block.insertion_point if last is not None and last.is_terminator else None
    if place is not None and records:
        place.debug_records = records + (place.debug_records or [])
