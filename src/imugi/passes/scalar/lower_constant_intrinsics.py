"""Answers `llvm.is.constant` and `llvm.objectsize` for good, with what is known by now."""

from __future__ import annotations

from imugi.analysis.fold.simplify import simplify_instruction
from imugi.analysis.global_uses import add_globals_in
from imugi.analysis.memory.pointers import object_size, strip_offset
from imugi.ir.constants import TRUE, ConstantInt, const_bool, const_int
from imugi.ir.function import Function
from imugi.ir.globals import Global
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.value import Value
from imugi.passes.registry import function_pass
from imugi.transform.cfg import fold_terminator, remove_unreachable_blocks


@function_pass("lower-constant-intrinsics", "Folds llvm.is.constant and llvm.objectsize.")
def lower_constant_intrinsics(function: Function) -> None:
    if function.module.intrinsics.isdisjoint(("is.constant", "objectsize")):
        return
    edits = function.edits
    for call in function.instructions:
        if call.opcode == Op.CALL and call.parent is not None:
            if call.intrinsic == "is.constant":
                _replace(call, const_bool(_is_manifest(call.operands[0])))
            elif call.intrinsic == "objectsize":
                _replace(call, const_int(call.type, _remaining_size(call)))
    if function.edits != edits:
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


def _remaining_size(call: Instruction) -> int:
    layout = call.function.module.layout
    base, offset = strip_offset(call.operands[0], layout)
    size = _allocated_size(base) if base.opcode == Op.CALL else object_size(base, layout)
    if size < 0 or size >> call.type.width:
        return 0 if call.operands[1] is TRUE else -1
    return size - offset if 0 <= offset <= size else 0


def _allocated_size(call: Value) -> int:
    assert isinstance(call, Instruction)
    callee = call.called_function
    attribute = call.attributes.function.get("allocsize")
    if attribute is None and callee is not None:
        attribute = callee.attributes.function.get("allocsize")
    if attribute is None:
        return -1
    size = 1
    for index in attribute.argument.split(","):
        factor = call.operands[int(index)]
        if not isinstance(factor, ConstantInt):
            return -1
        size *= factor.unsigned
    return size


def _replace(call: Instruction, constant: Value) -> None:
    """Replaces it, and folds what that makes constant."""
    pending = call.users
    call.replace_and_erase(constant)
    while pending:
        user = pending.pop()
        result = None if user.parent is None else simplify_instruction(user)
        if result is not None:
            pending += user.users
            user.replace_and_erase(result)
