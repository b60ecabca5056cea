"""Copies instructions and blocks, so that the copies use one another as the originals do."""

from __future__ import annotations

from typing import Final, final

from imugi.ir.block import Block
from imugi.ir.constants import const_poison
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import DebugRecord, MDNode, MDValue, Metadata, MetadataOperand
from imugi.ir.opcodes import Is, Op
from imugi.ir.types import TOKEN
from imugi.ir.value import Value

SCOPE_DECLARATION: Final = "experimental.noalias.scope.decl"


def can_duplicate(instruction: Instruction) -> bool:
    """May its function hold a second copy, reached under other conditions?"""
    if instruction.type is TOKEN or instruction.opcode in (Op.INDIRECTBR, Op.CALLBR):
        return False
    return not instruction.is_call or not (
        instruction.has_attribute("noduplicate") or instruction.has_attribute("convergent")
    )


def drop_alias_scopes(instruction: Instruction) -> None:
    if instruction.metadata is not None:
        instruction.set_metadata("alias.scope", None)
        instruction.set_metadata("noalias", None)


@final
class Cloner:
    """Makes one copy. `values` and `blocks` map originals to what stands for them in it.

    Fill in either beforehand to substitute: a phi by one of its inputs, an exit by another.
    """

    def __init__(self, across_functions: bool = False) -> None:
        self._across_functions = across_functions
        self.values: dict[Value, Value] = {}
        self.blocks: dict[Block, Block] = {}
        # Alias scopes speak of one run of their declaration, so they do not hold between copies.
        self._drops_scopes = False

    def value(self, original: Value) -> Value:
        """What stands for a value in the copy; itself if nothing does."""
        if Is.LOCAL[original.opcode]:
            return self.values.get(original, original)
        if isinstance(original, MetadataOperand):
            mapped = self._metadata(original.metadata)
            return original if mapped is original.metadata else MetadataOperand(mapped)
        return original

    def block(self, original: Block) -> Block:
        return self.blocks.get(original, original)

    def clone_instruction(self, original: Instruction) -> Instruction:
        """A copy in no block, whose operands are mapped as far as is known now."""
        made = original.clone([self.value(operand) for operand in original.operands])
        self._drops_scopes = self._drops_scopes or original.intrinsic == SCOPE_DECLARATION
        self._finish(original, made)
        self.values[original] = made
        return made

    def clone_blocks(
        self, originals: list[Block], into: Function, after: Block | None = None
    ) -> list[Block]:
        """Copies blocks, in this order, to stand after `after`; by default last.

        An instruction that `values` already has is left out. Copied phis keep their entries for
        blocks outside, and phis outside get none for the copies: both are the caller's to mend.
        """
        copies: list[Block] = []
        sources: list[Instruction] = []
        shells: list[Instruction] = []
        for block in originals:
            after = self.blocks[block] = into.add_block("", after)
            copies.append(after)
            original = block.first
            while original is not None:
                if original not in self.values:
                    if original.opcode == Op.CALL and original.intrinsic == SCOPE_DECLARATION:
                        self._drops_scopes = True
                    sources.append(original)
                    shells.append(original.clone([]))
                    self.values[original] = shells[-1]
                original = original.next
        for index in range(len(sources)):
            source = sources[index]
            made = shells[index]
            made.set_operands([self.value(operand) for operand in source.operands])
            self._finish(source, made)
            self.blocks[source.block].append(made)
        return copies

    def clone_records(self, records: list[DebugRecord]) -> list[DebugRecord]:
        from imugi.ir.debug.formulas import settled

        return [DebugRecord(each.kind, self._operands(settled(each).operands)) for each in records]

    def _finish(self, original: Instruction, made: Instruction) -> None:
        if made.blocks:
            made.blocks = [self.block(block) for block in made.blocks]
        if original.debug_records is not None:
            made.debug_records = self.clone_records(original.debug_records)
        if self._drops_scopes:
            drop_alias_scopes(made)

    def _is_unmapped(self, value: Value) -> bool:
        return Is.LOCAL[value.opcode] and value not in self.values

    def _operands(self, operands: list[Metadata | None]) -> list[Metadata | None]:
        return [None if operand is None else self._metadata(operand) for operand in operands]

    def _metadata(self, metadata: Metadata) -> Metadata:
        if isinstance(metadata, MDValue) and Is.LOCAL[metadata.value.opcode]:
            current = metadata.current()
            if current is None or (self._across_functions and self._is_unmapped(current)):
                return MDValue(const_poison(metadata.value.type))
            return MDValue(self.value(current))
        if isinstance(metadata, MDNode) and metadata.kind == "DIArgList":
            return MDNode(self._operands(metadata.operands), metadata.kind)
        return metadata


def detached_copy(function: Function) -> Function:
    """It refers to the module, which does not list it."""
    copy = Function(function.name, function.value_type, function.type.address_space)
    copy.parent, copy.attributes = function.parent, function.attributes
    copy.calling_convention = function.calling_convention
    copy.personality = function.personality
    copy.linkage, copy.section, copy.line = function.linkage, function.section, function.line
    cloner = Cloner(across_functions=True)
    for old, new in zip(function.arguments, copy.arguments):
        cloner.values[old] = new
        new.name = old.name
    cloner.clone_blocks(function.blocks, copy)
    return copy
