"""The main process's end of a transfer."""

from __future__ import annotations

import marshal
from typing import Any, final

from imugi.driver.transfer.format import Has, Recipe
from imugi.ir import constants, types
from imugi.ir.attributes import Attribute, AttributeList, attribute_list, attribute_set
from imugi.ir.block import Block
from imugi.ir.constants import TRUE, InlineAsm
from imugi.ir.function import Function
from imugi.ir.instruction import NO_BLOCKS, Details, Instruction
from imugi.ir.metadata import DebugRecord, MDNode, MDString, MDValue, MDWord, MetadataOperand
from imugi.ir.module import Module
from imugi.ir.opcodes import Op
from imugi.ir.types import Kind, Type
from imugi.ir.value import NO_OPERANDS, Value


def decode_body(function: Function, data: bytes, shared: dict[int, object]) -> None:
    """Replaces the body with a worker's, which comes out normalised."""
    things, nodes, header, sizes, fields, operands, names = marshal.loads(data)
    _free_body(function)
    decoder = _Decoder(function.module, fields, names)
    decoder.add_things(things, nodes, shared)
    decoder.read_header(function, header)
    decoder.read_blocks(sizes)
    decoder.read_operands(function, operands)


def _free_body(function: Function) -> None:
    """Breaks the old body's cycles, so that its memory is used again with the collector off."""
    function.loader = None
    blocks = function.blocks
    function.drop_body()
    for block in blocks:
        for instruction in block.instructions:
            instruction.parent = instruction.previous = instruction.next = None
            instruction.operands = NO_OPERANDS
            instruction.debug_records = None
        block.first = block.last = None
        block.previous = block.next = None
        block.preds = block.succs = NO_BLOCKS


@final
class _Decoder:
    def __init__(self, module: Module, fields: list[int], names: list[str]) -> None:
        self.module = module
        self.things: list[Any] = []
        self.fields = fields
        self.position = 0
        self.names = names[::-1]
        self.blocks: list[Block] = []
        self.values: list[Value] = []
        self.local_metadata: list[tuple[MDValue, int]] = []

    def add_things(self, things: list[Any], nodes: list[Any], shared: dict[int, object]) -> None:
        made = self.things
        for thing in things:
            made.append(shared[thing] if isinstance(thing, int) else self.make(thing))
        for number, operands in nodes:
            made[number].operands = self.some(operands)

    def read_header(self, function: Function, header: Any) -> None:
        attributes, personality, metadata, argument_names, block_names = header
        function.attributes = self.things[attributes]
        function.personality = self.things[personality]
        function.metadata = [(kind, self.things[node]) for kind, node in metadata]
        for argument, name in zip(function.arguments, argument_names):
            argument.name = name
            self.values.append(argument)
        self.blocks = [function.add_block(name) for name in block_names]

    def read_blocks(self, sizes: list[int]) -> None:
        for block, size in zip(self.blocks, sizes):
            for _ in range(size):
                instruction = self.read_instruction()
                block.link(instruction, None)
                self.values.append(instruction)

    def take(self) -> int:
        self.position += 1
        return self.fields[self.position - 1]

    def read_instruction(self) -> Instruction:
        things = self.things
        opcode = self.take()
        made = Instruction(opcode, things[self.take()], [], None)
        has = self.take()
        if has & Has.BLOCKS:
            made.blocks = [self.blocks[self.take()] for _ in range(self.take())]
        elif opcode == Op.PHI:
            made.blocks = []
        if has & Has.FLAGS:
            made.flags = self.take()
        if has & Has.PREDICATE:
            made.predicate = self.take()
        if has & Has.SUBTYPE:
            made.subtype = things[self.take()]
        if has & Has.ALIGNMENT:
            made.alignment = self.take()
        if has & Has.ATTRIBUTES:
            made.attributes = things[self.take()]
        if has & Has.DETAILS:
            made.details = things[self.take()]
        if has & Has.LOCATION:
            made.location = things[self.take()]
        if has & Has.METADATA:
            made.metadata = things[self.take()]
        if has & Has.RECORDS:
            made.debug_records = things[self.take()]
        if has & Has.NAME:
            made.name = self.names.pop()
        return made

    def read_operands(self, function: Function, operands: list[int]) -> None:
        values = self.values
        things = self.things
        position = 0
        for instruction in function.instructions:
            end = position + 1 + operands[position]
            for index in range(position + 1, end):
                number = operands[index]
                operand: Value = values[number] if number >= 0 else things[~number]
                instruction.operands.append(operand)
                operand.add_user(instruction)
            position = end
        for metadata, number in self.local_metadata:
            metadata.point_at(values[number])

    def some(self, numbers: list[int]) -> list[Any]:
        return [self.things[number] for number in numbers]

    def make(self, recipe: Any) -> object:
        kind: int = recipe[0]
        things = self.things
        if kind == Recipe.TYPE:
            return self.make_type(recipe)
        if kind <= Recipe.METADATA_OPERAND:
            return self.make_value(kind, recipe)
        if kind == Recipe.ATTRIBUTES:
            return self.make_attributes(recipe[1])
        if kind == Recipe.DETAILS:
            details = Details()
            details.indices = recipe[1]
            details.ordering, details.failure_ordering = recipe[2]
            details.sync_scope = recipe[3]
            details.bundles = recipe[4]
            return details
        if kind == Recipe.ATTACHMENTS:
            return {name: things[node] for name, node in recipe[1]}
        if kind == Recipe.RECORDS:
            return [DebugRecord(name, self.some(operands)) for name, operands in recipe[1]]
        return self.make_metadata(kind, recipe)

    def make_metadata(self, kind: int, recipe: Any) -> object:
        if kind == Recipe.STRING:
            return MDString(recipe[1])
        if kind == Recipe.WORD:
            return MDWord(recipe[1])
        if kind == Recipe.CONSTANT_VALUE:
            return MDValue(self.things[recipe[1]])
        if kind == Recipe.LOCAL_VALUE:
            made = MDValue(TRUE)
            self.local_metadata.append((made, recipe[1]))
            return made
        if kind == Recipe.ERASED_VALUE:
            return MDValue(Instruction(Op.FREEZE, self.things[recipe[1]], []))
        if kind == Recipe.NODE:
            return MDNode([], recipe[1], recipe[2], recipe[3])
        return None

    def make_attributes(self, positions: list[Any]) -> AttributeList:
        things = self.things
        sets = [
            attribute_set([Attribute(row[0], row[1], things[row[2]], row[3]) for row in rows])
            for rows in positions
        ]
        return attribute_list(sets[0], sets[1], sets[2:])

    def make_type(self, recipe: Any) -> Type:
        _, kind, element, fields, size, is_special, name, numbers = recipe
        if kind == Kind.INT:
            return types.int_type(size)
        if kind == Kind.POINTER:
            return types.pointer_type(size)
        if kind == Kind.VECTOR:
            return types.vector_type(self.things[element], size, is_special)
        if kind == Kind.ARRAY:
            return types.array_type(self.things[element], size)
        if kind == Kind.STRUCT:
            return types.struct_type(self.some(fields), is_special)
        if kind == Kind.FUNCTION:
            return types.function_type(self.things[element], self.some(fields), is_special)
        return types.target_type(name, self.some(fields), numbers)

    def make_value(self, kind: int, recipe: Any) -> Value:
        things = self.things
        if kind == Recipe.INT:
            return constants.const_int(things[recipe[1]], recipe[2])
        if kind == Recipe.FLOAT:
            return constants.const_float(things[recipe[1]], recipe[2])
        if kind == Recipe.BYTES:
            return constants.const_bytes(recipe[1])
        if kind == Recipe.PLAIN:
            return _plain_constant(recipe[3], things[recipe[1]], self.some(recipe[2]))
        if kind == Recipe.EXPRESSION:
            operator, flags, subtype, in_range = recipe[3]
            return constants.const_expression(
                operator, things[recipe[1]], self.some(recipe[2]), flags, things[subtype], in_range
            )
        if kind == Recipe.DECLARATION:
            return self.module.get_function(recipe[1]) or self.declare(recipe)
        if kind == Recipe.INLINE_ASM:
            return InlineAsm(recipe[1], recipe[2], recipe[3])
        return MetadataOperand(things[recipe[1]])

    def declare(self, recipe: Any) -> Function:
        _, name, signature, attributes, traits = recipe
        made = Function(name, self.things[signature[0]], signature[1])
        made.attributes = self.things[attributes]
        made.calling_convention, made.unnamed_addr, made.dso_local = traits
        self.module.add(made)
        return made


def _plain_constant(opcode: int, type: Type, elements: list[Any]) -> Value:
    if opcode == Op.AGGREGATE:
        return constants.const_aggregate(type, elements)
    if opcode == Op.SPLAT:
        return constants.const_splat(type, elements[0])
    if opcode == Op.NULL:
        return constants.const_null(type)
    return constants.const_undef(type) if opcode == Op.UNDEF else constants.const_poison(type)
