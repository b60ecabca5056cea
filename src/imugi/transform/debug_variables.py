"""Keeps the debugger's view of variables right as their slots, stores and blocks change."""

from typing import Final

from imugi.analysis.memory.pointers import underlying_objects
from imugi.ir.block import Block
from imugi.ir.constants import const_poison
from imugi.ir.debug.formulas import FRAGMENT, expression_of, subjects_of, words_of
from imugi.ir.debug.lost_assignments import prepend_records
from imugi.ir.function import Argument, Function
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import DebugRecord, MDNode, MDValue, MDWord, Metadata
from imugi.ir.opcodes import Op
from imugi.ir.value import Value
from imugi.transform.clone import Cloner

_MAX_TYPEDEFS: Final = 32
_STRUCT_IN_MEMORY: Final = ("sret", "byval", "dead_on_return")
_LONGEST_OPENING: Final = 100  # Instructions, among which parameters are declared.


def take_declarations(
    function: Function, allocas: list[Instruction]
) -> dict[Value, list[DebugRecord]]:
    """Removes the `dbg_declare` records of these allocas, and gives them by alloca."""
    taken: dict[Value, list[DebugRecord]] = {}
    if function.get_metadata("dbg") is None:
        return taken
    wanted: set[Value] = set(allocas)
    for instruction in function.instructions:
        records = instruction.debug_records
        if records is None:
            continue
        kept: list[DebugRecord] = []
        for record in records:
            subject = record.operands[0]
            address = subject.current() if isinstance(subject, MDValue) else None
            if record.kind == "declare" and address is not None and address in wanted:
                taken.setdefault(address, []).append(record)
            else:
                kept.append(record)
        instruction.debug_records = kept or None
    return taken


def _attach(record: DebugRecord, before: Instruction) -> None:
    before.debug_records = [*(before.debug_records or []), record]


def describe_value(declarations: list[DebugRecord], value: Value, before: Instruction) -> None:
    """From here on the declared slot holds `value`. A phi stands for its block's start."""
    for declaration in declarations:
        words = words_of(declaration.operands[2])
        if not words or words[0] == FRAGMENT or words == ["DW_OP_deref"]:
            record = DebugRecord("value", [MDValue(value), *declaration.operands[1:]])
            if before.opcode == Op.PHI:
                prepend_records(before.block, [record])
            else:
                _attach(record, before)


def size_in_bits(variable: Metadata | None) -> int:
    type = variable.node("type") if isinstance(variable, MDNode) else None
    for _ in range(_MAX_TYPEDEFS):
        if type is None:
            break
        if isinstance(type.field("size"), MDWord) and type.number("size"):
            return type.number("size")
        type = type.node("baseType")
    return 0


def declare_part(declarations: list[DebugRecord], part: Instruction, start: int, end: int) -> None:
    """Says that `part`, an alloca, holds these bytes of the declared slot."""
    for declaration in declarations:
        _, variable, expression, location = declaration.operands
        words = words_of(declaration.operands[2])
        if words and words[0] != FRAGMENT:
            continue
        base = int(words[1]) if words else 0
        whole = int(words[2]) if words else size_in_bits(variable)
        size = (end - start) * 8
        if end * 8 > whole or part.next is None:
            continue
        if size < whole:
            expression = expression_of([FRAGMENT, str(base + start * 8), str(size)])
        _attach(DebugRecord("declare", [MDValue(part), variable, expression, location]), part.next)


def _lose(descriptions: list[MDValue]) -> None:
    for each in descriptions:
        each.point_at(const_poison(each.value.type))


def forget_value(value: Value) -> None:
    """Before it becomes something else than the records that name it say."""
    if value.descriptions is not None:
        _lose(value.descriptions)
        value.descriptions = None


def _is_home(argument: Argument) -> bool:
    """Does it point to a variable of its own function: a large parameter, or the result?"""
    if any([argument.attributes.has(name) for name in _STRUCT_IN_MEMORY]):
        return True
    instruction = argument.function.entry.first  # Before version 22, clang gives no attribute.
    for _ in range(_LONGEST_OPENING):
        if instruction is None:
            break
        for record in instruction.debug_records or []:
            if any([each.value is argument for each in subjects_of(record)]):
                return record.kind == "declare" or "DW_OP_deref" in words_of(record.operands[2])
        instruction = instruction.next
    return False


def forget_contents(write: Instruction) -> None:
    """Before a write is dropped or delayed: the variable that it sets can no longer be shown."""
    if write.location is not None or write.function.get_metadata("dbg") is not None:
        for slot in underlying_objects(write.operands[1 if write.opcode == Op.STORE else 0]):
            if slot.descriptions is None:
                continue
            if slot.opcode == Op.ALLOCA or (isinstance(slot, Argument) and _is_home(slot)):
                forget_value(slot)


def drop_dead_records(start: Block) -> None:
    """For a block that is known never to run, and those that only it leads to."""
    dead = [start]
    entries = {start: 0}  # How many of a block's ways in may still be taken.
    for block in dead:
        for instruction in block.instructions:
            instruction.debug_records = None
        for successor in block.succs:
            entries[successor] = entries.get(successor, len(successor.preds)) - 1
            if entries[successor] == 0:
                dead.append(successor)


def _rewrite_records(blocks: list[Block], cloner: Cloner) -> None:
    for block in blocks:
        for instruction in block.instructions:
            if instruction.debug_records is not None:
                instruction.debug_records = cloner.clone_records(instruction.debug_records)


def confine_records(blocks: list[Block]) -> None:
    """For blocks that were copied: beyond them, their values may not be the ones that were made."""
    if blocks[0].function.get_metadata("dbg") is None:
        return
    old: list[MDValue] = []
    for block in blocks:
        for instruction in block.instructions:
            old += instruction.descriptions or []
            instruction.descriptions = None
    if old:
        _rewrite_records(blocks, Cloner())
        _lose(old)


def join_records(
    block: Block, copy: Block, phis: dict[Value, list[Instruction]], region: list[Block]
) -> None:
    """Where a block and its copy meet, has records name the `phis` that join their values.

    A successor that is in the `region` must dominate the rest of it.
    """
    own = block.instructions
    records = [r for each in own for r in each.debug_records or [] if r.kind == "value"]
    for successor in dict.fromkeys(copy.succs):
        if any([each is not block and each is not copy for each in successor.preds]):
            continue
        cloner = Cloner()
        for value in own:
            joined = [each for each in phis.get(value, []) if each.parent is successor]
            cloner.values[value] = joined[0] if joined else const_poison(value.type)
        if successor in region:
            _rewrite_records([each for each in region if each not in (block, copy)], cloner)
        if len(successor.preds) > 1:
            prepend_records(successor, cloner.clone_records(records))
    confine_records([block])
