"""Removes what a reader of the IR would want and the program does not need."""

from __future__ import annotations

from typing import Final

from imugi.analysis.global_uses import globals_held_by
from imugi.ir.globals import Global
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MDNode
from imugi.ir.module import Module
from imugi.passes.registry import module_pass

_DEBUG_KINDS: Final = ("DIAssignID", "heapallocsite")


@module_pass("strip", "Removes debug info, and the names that the linker does not need.")
def strip(module: Module) -> None:
    for name in [each for each in module.named_metadata if each.startswith("llvm.dbg.")]:
        del module.named_metadata[name]
    pinned: set[Global] = set()
    for variable in module.variables:
        if variable.name in ("llvm.used", "llvm.compiler.used"):
            pinned.update(globals_held_by(variable))
    for symbol in module.globals:
        symbol.metadata = [each for each in symbol.metadata if each[0] != "dbg"]
        if symbol.is_local and symbol not in pinned and symbol.comdat is None:
            module.rename(symbol, "")
    loops: dict[MDNode, MDNode] = {}
    for function in module.definitions:
        for argument in function.arguments:
            argument.name = ""
        for block in function.blocks:
            block.name = ""
            for instruction in block.instructions:
                _strip_instruction(instruction, loops)


def _strip_instruction(instruction: Instruction, loops: dict[MDNode, MDNode]) -> None:
    instruction.name = ""
    instruction.location = None
    instruction.debug_records = None
    for kind in _DEBUG_KINDS:
        instruction.set_metadata(kind, None)
    loop = instruction.get_metadata("llvm.loop")
    if loop is not None:
        instruction.set_metadata("llvm.loop", _without_locations(loop, loops))


def _without_locations(node: MDNode, copies: dict[MDNode, MDNode]) -> MDNode:
    """A loop's node names itself, its place in the source, and hints that may hold more of both."""
    made = copies.get(node)
    if made is None:
        made = copies[node] = MDNode([], distinct=node.distinct)
        for operand in node.operands:
            if not isinstance(operand, MDNode):
                made.operands.append(operand)
            elif not operand.kind:
                made.operands.append(_without_locations(operand, copies))
    return made
