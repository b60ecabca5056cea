"""The worker's end of a transfer."""

from __future__ import annotations

import marshal
from typing import Any, final

from imugi.driver.transfer.format import Has, Recipe
from imugi.ir.attributes import NO_ATTRIBUTES, AttributeList, AttributeSet
from imugi.ir.constants import (
    Constant,
    ConstantBytes,
    ConstantExpression,
    ConstantFloat,
    ConstantInt,
    InlineAsm,
)
from imugi.ir.function import Function
from imugi.ir.instruction import NO_DETAILS, Details, Instruction
from imugi.ir.metadata import DebugRecord, MDNode, MDString, MDValue, MDWord, MetadataOperand
from imugi.ir.opcodes import Is
from imugi.ir.types import VOID, Type
from imugi.ir.value import Value


class CannotSend(Exception):
    """The body is tied to something that only this process has, such as a block's address."""


def encode_body(function: Function, declared: list[Function], shared: dict[int, object]) -> bytes:
    """The normalised body, and the functions that were declared along with it."""
    encoder = _Encoder(shared)
    for each in declared:
        encoder.number(each)
    return encoder.encode(function)


@final
class _Encoder:
    def __init__(self, shared: dict[int, object]) -> None:
        self.shared = shared
        self.numbers: dict[object, int] = {}
        self.things: list[Any] = []  # Each is an `id` or a recipe that uses earlier things.
        self.open_nodes: list[MDNode] = []  # Their operands come last, as they may form cycles.
        self.fields: list[int] = []
        self.operands: list[int] = []  # A local value is its `id`; a thing, its number inverted.
        self.names: list[str] = []

    def encode(self, function: Function) -> bytes:
        sizes: list[int] = []
        for block in function.blocks:
            if block.address is not None:
                raise CannotSend
            instructions = block.instructions
            sizes.append(len(instructions))
            for instruction in instructions:
                self.add_instruction(instruction)
        header = (
            self.number(function.attributes),
            self.number(function.personality),
            [(kind, self.number(node)) for kind, node in function.metadata],
            [argument.name for argument in function.arguments],
            [block.name for block in function.blocks],
        )
        nodes: list[tuple[int, list[int]]] = []
        while self.open_nodes:
            node = self.open_nodes.pop()
            nodes.append((self.number(node), [self.number(each) for each in node.operands]))
        body = (self.things, nodes, header, sizes, self.fields, self.operands, self.names)
        return marshal.dumps(body)

    def add_instruction(self, instruction: Instruction) -> None:
        operands = self.operands
        operands.append(len(instruction.operands))
        for operand in instruction.operands:
            operands.append(operand.id if Is.LOCAL[operand.opcode] else ~self.number(operand))
        fields = self.fields
        fields.append(instruction.opcode)
        fields.append(self.number(instruction.type))
        place = len(fields)
        fields.append(0)
        has = 0
        if len(instruction.blocks) > 0:
            has |= self.put(Has.BLOCKS, len(instruction.blocks))
            for block in instruction.blocks:
                fields.append(block.id)
        if instruction.flags:
            has |= self.put(Has.FLAGS, instruction.flags)
        if instruction.predicate:
            has |= self.put(Has.PREDICATE, instruction.predicate)
        if instruction.subtype is not VOID:
            has |= self.put(Has.SUBTYPE, self.number(instruction.subtype))
        if instruction.alignment:
            has |= self.put(Has.ALIGNMENT, instruction.alignment)
        if instruction.attributes is not NO_ATTRIBUTES:
            has |= self.put(Has.ATTRIBUTES, self.number(instruction.attributes))
        if instruction.details is not NO_DETAILS:
            has |= self.put(Has.DETAILS, self.number(instruction.details))
        if instruction.location is not None:
            has |= self.put(Has.LOCATION, self.number(instruction.location))
        if instruction.metadata is not None:
            has |= self.put(Has.METADATA, self.attachments(instruction.metadata))
        if instruction.debug_records is not None:
            has |= self.put(Has.RECORDS, self.records(instruction.debug_records))
        if instruction.name:
            has |= Has.NAME
            self.names.append(instruction.name)
        fields[place] = has

    def put(self, bit: int, field: int) -> int:
        self.fields.append(field)
        return bit

    def add(self, thing: object) -> int:
        self.things.append(thing)
        return len(self.things) - 1

    def number(self, thing: object) -> int:
        found = self.numbers.get(thing)
        if found is None:
            address = id(thing)
            found = self.add(address if address in self.shared else self.recipe(thing))
            self.numbers[thing] = found
        return found

    def attachments(self, metadata: dict[str, MDNode]) -> int:
        key = tuple(metadata.items())
        found = self.numbers.get(key)
        if found is None:
            pairs = [(kind, self.number(node)) for kind, node in metadata.items()]
            found = self.numbers[key] = self.add((Recipe.ATTACHMENTS, pairs))
        return found

    def records(self, records: list[DebugRecord]) -> int:
        listed = [(each.kind, [self.number(part) for part in each.operands]) for each in records]
        return self.add((Recipe.RECORDS, listed))

    def recipe(self, thing: object) -> object:
        if isinstance(thing, Value):
            return self.value_recipe(thing)
        if isinstance(thing, Type) and not thing.identified:
            return self.type_recipe(thing)
        if isinstance(thing, AttributeList):
            sets = [thing.function, thing.result, *thing.parameters]
            return (Recipe.ATTRIBUTES, [self.attributes(each) for each in sets])
        if isinstance(thing, Details):
            orderings = (thing.ordering, thing.failure_ordering)
            return (Recipe.DETAILS, thing.indices, orderings, thing.sync_scope, thing.bundles)
        if isinstance(thing, MDNode):
            self.open_nodes.append(thing)
            return (Recipe.NODE, thing.kind, thing.keys, thing.distinct)
        if isinstance(thing, MDString):
            return (Recipe.STRING, thing.text)
        if isinstance(thing, MDWord):
            return (Recipe.WORD, thing.text)
        if isinstance(thing, MDValue):
            value = thing.current()
            if value is None:
                return (Recipe.ERASED_VALUE, self.number(thing.value.type))
            if Is.LOCAL[value.opcode]:
                return (Recipe.LOCAL_VALUE, value.id)
            return (Recipe.CONSTANT_VALUE, self.number(value))
        if thing is None:
            return (Recipe.NOTHING,)
        raise CannotSend

    def attributes(self, attributes: AttributeSet) -> object:
        return [
            (each.name, each.argument, self.number(each.type), each.is_string)
            for each in attributes.attributes
        ]

    def type_recipe(self, type: Type) -> object:
        element = self.number(None if type.element is type else type.element)
        fields = [self.number(field) for field in type.fields]
        size = type.width or type.count or type.address_space
        is_special = type.scalable or type.packed or type.variadic
        return (Recipe.TYPE, type.kind, element, fields, size, is_special, type.name, type.numbers)

    def value_recipe(self, value: Value) -> object:
        type = self.number(value.type)
        parts = [self.number(operand) for operand in value.operands]
        if isinstance(value, ConstantInt):
            return (Recipe.INT, type, value.signed)
        if isinstance(value, ConstantFloat):
            return (Recipe.FLOAT, type, value.bits)
        if isinstance(value, ConstantBytes):
            return (Recipe.BYTES, value.data)
        if isinstance(value, ConstantExpression):
            rest = (value.operator, value.flags, self.number(value.subtype), value.in_range)
            return (Recipe.EXPRESSION, type, parts, rest)
        if isinstance(value, Constant) and Is.DATA_CONSTANT[value.opcode]:
            return (Recipe.PLAIN, type, parts, value.opcode)
        if isinstance(value, Function) and value.is_declaration and value.parent is not None:
            signature = (self.number(value.value_type), value.type.address_space)
            traits = (value.calling_convention, value.unnamed_addr, value.dso_local)
            return (
                Recipe.DECLARATION,
                value.name,
                signature,
                self.number(value.attributes),
                traits,
            )
        if isinstance(value, InlineAsm):
            return (Recipe.INLINE_ASM, value.text, value.constraints, value.keywords)
        if isinstance(value, MetadataOperand):
            return (Recipe.METADATA_OPERAND, self.number(value.metadata))
        raise CannotSend
