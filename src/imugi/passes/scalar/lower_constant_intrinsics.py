"""Answers `llvm.is.constant` and `llvm.objectsize` for good, with what is known by now."""

from __future__ import annotations

from typing import Final

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.fold.simplify import simplify_instruction
from imugi.analysis.global_uses import add_globals_in
from imugi.analysis.memory.queries import AliasAnalysis
from imugi.ir.constants import const_bool
from imugi.ir.function import Function
from imugi.ir.globals import Global
from imugi.ir.instruction import Instruction
from imugi.ir.intrinsics.names import QUESTIONS
from imugi.ir.opcodes import Op
from imugi.ir.value import Value
from imugi.passes.registry import function_pass
from imugi.transform.cfg import fold_terminator, remove_unreachable_blocks
from imugi.transform.dead_code import erase_if_dead
from imugi.transform.object_sizes import SizeQuery

_MAX_LOADS: Final = 8


@function_pass(
    "lower-constant-intrinsics", "Folds llvm.is.constant and llvm.objectsize.", parameters=True
)
def run(function: Function, words: list[str]) -> None:
    lower_constant_intrinsics(function, "known-only" in words)


def lower_constant_intrinsics(function: Function, known_only: bool = False) -> None:
    """With `known_only`, it leaves the questions to which later passes may find a better answer."""
    if function.module.intrinsics.isdisjoint(QUESTIONS):
        return
    calls = [each for each in function.instructions if each.intrinsic in QUESTIONS]
    if not calls:
        return
    remove_unreachable_blocks(function)  # There a pointer may be made from itself.
    for call in calls:
        if call.opcode != Op.CALL or call.parent is None:
            continue
        if call.intrinsic == "objectsize":
            _lower_object_size(call, known_only)
        elif not known_only or _is_manifest(call.operands[0]):
            _replace(call, const_bool(_is_manifest(call.operands[0])))
    # The code that these guard need not even assemble, so it goes at any level.
    for block in function.blocks:
        fold_terminator(block)
    remove_unreachable_blocks(function)


def _is_manifest(value: Value) -> bool:
    """Is it a constant that needs no linker to tell its value?"""
    if not value.is_constant:
        return False
    symbols: list[Global] = []
    add_globals_in(value, symbols)
    return not symbols


def _lower_object_size(call: Instruction, known_only: bool) -> None:
    """At some levels `gvn` does not run, so it is asked about each load that hides the object."""
    loaded: dict[Value, Value] = {}
    for _ in range(_MAX_LOADS):
        load = None if known_only else SizeQuery(call, loaded).find_obstacle()
        if not isinstance(load, Instruction) or load.opcode != Op.LOAD or not load.is_simple:
            break
        value = _stored_value(load)
        if value is None or value is load:
            break
        loaded[load] = value
    query = SizeQuery(call, loaded)
    answer = query.exact() or (None if known_only else query.bound())
    if answer is not None:
        _replace(call, answer)
    for value in loaded.values():
        erase_if_dead(value)


def _stored_value(load: Instruction) -> Value | None:
    from imugi.passes.scalar.gvn.loads import LoadEliminator

    function = load.function
    return LoadEliminator(AliasAnalysis(function), DominatorTree.of(function)).find_value(load)


def _replace(call: Instruction, answer: Value) -> None:
    """Replaces it, and folds what that makes constant."""
    pending = call.users
    call.replace_and_erase(answer)
    while pending:
        user = pending.pop()
        result = None if user.parent is None else simplify_instruction(user)
        if result is not None:
            pending += user.users
            user.replace_and_erase(result)
