"""Copies a whole function. No two may share a subprogram, so its debug scopes are copied too."""

from __future__ import annotations

from typing import Final, final

from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MDNode, MDString, Metadata
from imugi.transform.clone import Cloner

# The kinds of node that can lead to the subprogram of the code that holds them.
_LOCAL_KINDS: Final = frozenset(
    "DILocation DILexicalBlock DILexicalBlockFile DILocalVariable DILabel DIImportedEntity".split()
)


def copy_function(original: Function, name: str, cloner: Cloner) -> Function:
    """An internal function that does the same. `cloner` is left with the map of its values."""
    made = Function(name, original.value_type, original.type.address_space)
    made.linkage = "internal"
    made.attributes = original.attributes
    made.calling_convention = original.calling_convention
    made.gc = original.gc
    made.personality = original.personality
    made.prefix = original.prefix
    made.prologue = original.prologue
    made.section = original.section
    made.alignment = original.alignment
    original.module.add(made)
    for argument, copy in zip(original.arguments, made.arguments):
        copy.name = argument.name
        cloner.values.setdefault(argument, copy)
    cloner.clone_blocks(original.blocks, made)
    scopes = _Scopes(original.get_metadata("dbg"), name)
    made.metadata = [(kind, scopes.node(node)) for kind, node in original.metadata]
    for block in original.blocks:
        twin = cloner.block(block)
        twin.name = block.name
        for instruction in block.instructions:
            if instruction.name:
                cloner.value(instruction).name = instruction.name
        for instruction in twin.instructions:
            scopes.mend(instruction)
    return made


@final
class _Scopes:
    def __init__(self, subprogram: MDNode | None, name: str) -> None:
        self._copies: dict[MDNode, MDNode] = {}
        if subprogram is not None:
            made = self._copies[subprogram] = subprogram.with_field("linkageName", MDString(name))
            made.operands = self._operands(made)

    def mend(self, instruction: Instruction) -> None:
        if instruction.location is not None:
            instruction.location = self.node(instruction.location)
        for kind in ("llvm.loop", "DIAssignID"):
            node = instruction.get_metadata(kind)
            if node is not None:
                instruction.set_metadata(kind, self.node(node))
        for record in instruction.debug_records or []:
            record.operands = [self._operand(each) for each in record.operands]

    def node(self, node: MDNode) -> MDNode:
        made = self._copies.get(node)
        if made is not None:
            return made
        made = self._copies[node] = node
        if node.kind == "DIAssignID" or node in node.operands:  # A loop's node names itself.
            made = self._copies[node] = MDNode([], node.kind, node.keys, True)
            made.operands = self._operands(node)
        elif not node.kind or node.kind in _LOCAL_KINDS:
            operands = self._operands(node)
            if operands != node.operands:
                made = self._copies[node] = MDNode(operands, node.kind, node.keys, node.distinct)
        return made

    def _operands(self, node: MDNode) -> list[Metadata | None]:
        return [self._operand(each) for each in node.operands]

    def _operand(self, operand: Metadata | None) -> Metadata | None:
        return self.node(operand) if isinstance(operand, MDNode) else operand
