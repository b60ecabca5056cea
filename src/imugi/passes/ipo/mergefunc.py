"""Keeps one of each set of identical functions.

Calls of the others go to that one. Another stays only if it is visible outside or its address is
taken, since two functions must not compare equal. Its body is then a tail call.
"""

from __future__ import annotations

from typing import Final

from imugi.analysis.cost import blocks_size
from imugi.analysis.global_uses import GlobalUses
from imugi.ir.attributes import EMPTY_SET
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MDNode, MDString
from imugi.ir.module import Module
from imugi.ir.opcodes import Flag, Is, Op
from imugi.ir.types import VOID
from imugi.ir.value import Value
from imugi.passes.ipo.globaldce import remove_if_unreachable
from imugi.passes.registry import module_pass
from imugi.support.statistics import Statistic
from imugi.transform.motion import is_same_operation

_MERGED: Final = Statistic("mergefunc", "Functions merged")
_LONGEST_LEFT: Final = 2  # Instructions that are no longer than a tail call.
_MOST_ROUNDS: Final = 4  # Callers may be alike once their callees are one.
_MOST_RIVALS: Final = 16
_APART: Final = ("optnone", "naked", "nomerge", "returns_twice", "presplitcoroutine", '"interrupt')
# Something watches these being entered, and tells them apart.
_WATCHED: Final = (
    '"instrument-function-entry',
    '"instrument-function-entry-inlined',
    '"instrument-function-exit',
    '"instrument-function-exit-inlined',
    '"patchable-function-entry',
)
_IN_MEMORY: Final = ("byval", "inalloca", "preallocated", "swifterror")
_UNIQUE_METADATA: Final = ("DIAssignID", "llvm.loop", "srcloc", "heapallocsite")


@module_pass("mergefunc", "Merges identical functions.")
def merge_functions(module: Module) -> None:
    done: set[Function] = set()
    for _ in range(_MOST_ROUNDS):
        pairs = _duplicates([f for f in module.definitions if f not in done and _may_merge(f)])
        if not pairs:
            return
        uses = GlobalUses(module)
        for duplicate, kept in pairs:
            for call in uses.calls(duplicate):
                call.set_operand(len(call.operands) - 1, kept)
        for duplicate, kept in pairs:
            if blocks_size(duplicate.blocks) > _LONGEST_LEFT:
                _forward(duplicate, kept)
            done.add(duplicate)
        _MERGED.add(len(pairs))
        remove_if_unreachable(module, [each for each, _ in pairs if each.is_discardable])


def _may_merge(function: Function) -> bool:
    if not function.is_exact or function.comdat is not None or function.has_labels:
        return False
    if function.prefix is not None or function.prologue is not None or function.value_type.variadic:
        return False
    if any([function.has_attribute(each) for each in _APART + _WATCHED]):
        return False
    if any([kind != "dbg" and kind != "prof" for kind, _ in function.metadata]):
        return False
    return not any(
        [each.attributes.has(name) for each in function.arguments for name in _IN_MEMORY]
    )


def _duplicates(functions: list[Function]) -> list[tuple[Function, Function]]:
    """Each with the earliest that is like it."""
    rivals: dict[object, list[Function]] = {}
    pairs: list[tuple[Function, Function]] = []
    for function in functions:
        alike = rivals.setdefault(_outline_of(function), [])
        kept = next(iter([each for each in alike if _agree(function, each)]), None)
        if kept is not None:
            pairs.append((function, kept))
        elif len(alike) < _MOST_RIVALS and _binds_here(function):
            alike.append(function)
    return pairs


def _binds_here(function: Function) -> bool:
    """Else a program that overrides it in a shared library would change its duplicates too."""
    if function.is_local or function.dso_local or function.visibility:
        return True
    return not function.module.flag("PIC Level")


def _outline_of(function: Function) -> object:
    """Its header, and what each instruction reads: a local by its number, and itself as -1."""
    places: dict[object, int] = {function: -1}
    instructions = function.instructions
    for each in [*function.arguments, *function.blocks, *instructions]:
        places[each] = len(places)
    body: list[object] = []
    for instruction in instructions:
        body.append(-2 - instruction.opcode)
        for index, operand in enumerate(instruction.operands):
            is_callee = instruction.is_call and index == len(instruction.operands) - 1
            is_numbered = Is.LOCAL[operand.opcode] or (is_callee and operand is function)
            body.append(places[operand] if is_numbered else operand)
        body += [places[each] for each in instruction.blocks]
    header = (function.value_type, function.type, function.attributes, function.calling_convention)
    return header, function.section, function.gc, function.personality, tuple(body)


def _agree(first: Function, second: Function) -> bool:
    for one, other in zip(first.instructions, second.instructions):
        if not is_same_operation(one, other) or one.flags != other.flags:
            return False
        if one.alignment != other.alignment or one.attributes is not other.attributes:
            return False
        if _facts_of(one) != _facts_of(other):
            return False
    return True


def _facts_of(instruction: Instruction) -> dict[str, object]:
    found = instruction.metadata or {}
    facts: dict[str, object] = {k: node for k, node in found.items() if k not in _UNIQUE_METADATA}
    loop = found.get("llvm.loop")
    for each in [] if loop is None else loop.operands[1:]:
        name = each.operands[0] if isinstance(each, MDNode) and each.operands else None
        if isinstance(name, MDString):
            facts[name.text] = each
    return facts


def _forward(duplicate: Function, kept: Function) -> None:
    duplicate.drop_body()
    duplicate.metadata = []
    block = duplicate.add_block()
    operands: list[Value] = [*duplicate.arguments, kept]
    call = Instruction(Op.CALL, kept.return_type, operands)
    call.subtype = kept.value_type
    call.predicate = kept.calling_convention
    call.flags = Flag.TAIL
    call.attributes = kept.attributes.with_function(EMPTY_SET)
    block.append(call)
    block.append(Instruction(Op.RET, VOID, [] if call.type is VOID else [call]))
