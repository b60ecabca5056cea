"""Makes what has been moved name the joined module's types, globals and metadata."""

from __future__ import annotations

from typing import final

from imugi.ir.attributes import (
    Attribute,
    AttributeList,
    AttributeSet,
    attribute_list,
    attribute_set,
)
from imugi.ir.constants import (
    BlockAddress,
    Constant,
    ConstantExpression,
    const_aggregate,
    const_expression,
    const_int,
    const_null,
    const_poison,
    const_splat,
    const_undef,
)
from imugi.ir.function import Function
from imugi.ir.globals import Global, GlobalAlias, GlobalVariable
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MDNode, MDString, MDValue, MDWord, Metadata, MetadataOperand
from imugi.ir.module import Module
from imugi.ir.opcodes import Op
from imugi.ir.types import (
    I32,
    Kind,
    Type,
    array_type,
    function_type,
    identified_struct,
    struct_type,
    target_type,
)
from imugi.ir.value import Value


@final
class LinkMapper:
    def __init__(self, joined: Module) -> None:
        self.joined = joined
        self.winners: dict[Global, Global] = {}
        self._types: dict[Type, Type] = {}
        self._structs: dict[str, Type] = {}  # The joined module's, by name.
        self._shapes: dict[Type, Type] = {}  # Those of earlier modules, by their literal twins.
        self._unnamed = 0
        self._constants: dict[Constant, Constant] = {}
        self._attributes: dict[AttributeList, AttributeList] = {}
        self._nodes: dict[MDNode, MDNode] = {}
        self._unique: dict[object, MDNode] = {}

    # Types.

    def add_types(self, module: Module) -> None:
        for struct in module.struct_types:
            self.type(struct)
        for struct in [self._types[each] for each in module.struct_types]:
            if not struct.opaque:
                self._shapes.setdefault(struct_type(struct.fields, struct.packed), struct)

    def type(self, type: Type) -> Type:
        if not type.depth and not type.identified:
            return type
        found = self._types.get(type)
        if found is None:
            found = self._types[type] = self._rebuilt_type(type)
            self._types[found] = found
        return found

    def _rebuilt_type(self, type: Type) -> Type:
        fields = [self.type(each) for each in type.fields]
        if type.identified:
            return self._struct(type, fields)
        if type.kind == Kind.STRUCT:
            return struct_type(fields, type.packed)
        if type.kind == Kind.ARRAY:
            return array_type(self.type(type.element), type.count)
        if type.kind == Kind.FUNCTION:
            return function_type(self.type(type.element), fields, type.variadic)
        return target_type(type.name, fields, type.numbers) if type.kind == Kind.TARGET else type

    def _struct(self, struct: Type, fields: list[Type]) -> Type:
        """Its namesake, if they can be one; else an earlier one with its fields, or a new one."""
        made = self._structs.get(struct.name)
        if made is not None:
            if struct.opaque or (made.fields == fields and made.packed == struct.packed):
                if struct.opaque or not made.opaque:
                    return made
        if made is None or not made.opaque:
            alike = None if struct.opaque else self._shapes.get(struct_type(fields, struct.packed))
            if alike is not None:
                return alike
            name, number = struct.name, 0
            while name in self._structs:
                name, number = f"{struct.name}.{number}", number + 1
            made = identified_struct(name, self._unnamed)
            self.joined.struct_types.append(made)
            if name:
                self._structs[name] = made
            else:
                self._unnamed += 1
        if not struct.opaque:
            made.set_body(fields, struct.packed)
        return made

    def _attribute_list(self, old: AttributeList) -> AttributeList:
        found = self._attributes.get(old)
        if found is None:
            parameters = [self._attribute_set(each) for each in old.parameters]
            found = attribute_list(self._attribute_set(old.function), old.result, parameters)
            self._attributes[old] = found
        return found

    def _attribute_set(self, old: AttributeSet) -> AttributeSet:
        return attribute_set(
            [
                each
                if each.type is None
                else Attribute(each.name, each.argument, self.type(each.type))
                for each in old.attributes
            ]
        )

    # Values.

    def constant(self, constant: Constant) -> Constant:
        if isinstance(constant, Global):
            return self.winners.get(constant, constant)
        if constant.keeper is None and not constant.type.depth and not constant.operands:
            return constant
        found = self._constants.get(constant)
        if found is None:
            parts = [self._value(each) for each in constant.operands]
            found = self._constants[constant] = self._rebuilt(constant, parts)
        return found

    def _rebuilt(self, constant: Constant, parts: list[Value]) -> Constant:
        type, opcode = self.type(constant.type), constant.opcode
        if isinstance(constant, ConstantExpression):
            subtype = self.type(constant.subtype)
            return const_expression(
                constant.operator, type, parts, constant.flags, subtype, constant.in_range
            )
        if isinstance(constant, BlockAddress) and constant.function.parent is None:
            return const_expression(Op.INTTOPTR, type, [const_int(I32, 1)])
        if opcode == Op.SPLAT and isinstance(parts[0], Constant):
            return const_splat(type, parts[0])
        if opcode == Op.AGGREGATE:
            return const_aggregate(type, parts)
        if opcode == Op.NULL:
            return const_null(type)
        if opcode == Op.UNDEF or opcode == Op.POISON:
            return const_undef(type) if opcode == Op.UNDEF else const_poison(type)
        return constant

    def _value(self, value: Value) -> Value:
        if isinstance(value, Constant):
            return self.constant(value)
        if isinstance(value, MetadataOperand):
            value.metadata = self._metadata(value.metadata) or value.metadata
        return value

    def _aliased(self, target: Value) -> Value:
        """An alias keeps the body that it had, if that is still in the module."""
        if isinstance(target, ConstantExpression):
            return self._rebuilt(target, [self._aliased(each) for each in target.operands])
        if isinstance(target, GlobalAlias) and target.parent is None:
            return self._aliased(target.target)
        return target if isinstance(target, Global) else self._value(target)

    def rewrite(self, symbol: Global) -> None:
        symbol.value_type = self.type(symbol.value_type)
        symbol.metadata = [(kind, self.node(node)) for kind, node in symbol.metadata]
        if isinstance(symbol, GlobalAlias):
            target = self._aliased(symbol.target)
            assert isinstance(target, Constant)
            symbol.target = target
        elif isinstance(symbol, GlobalVariable) and symbol.table is None:
            symbol.initializer = symbol.initializer and self.constant(symbol.initializer)
        elif isinstance(symbol, Function):
            symbol.attributes = self._attribute_list(symbol.attributes)
            symbol.personality = symbol.personality and self.constant(symbol.personality)
            symbol.prefix = symbol.prefix and self.constant(symbol.prefix)
            symbol.prologue = symbol.prologue and self.constant(symbol.prologue)
            for argument in symbol.arguments:
                argument.type = self.type(argument.type)
            for instruction in symbol.instructions:
                self._rewrite_instruction(instruction)
            symbol.analyses = {}

    def _rewrite_instruction(self, instruction: Instruction) -> None:
        instruction.type = self.type(instruction.type)
        instruction.subtype = self.type(instruction.subtype)
        instruction.attributes = self._attribute_list(instruction.attributes)
        for index, operand in enumerate(instruction.operands):
            instruction.retype_operand(index, self._value(operand))
        if instruction.location is not None:
            instruction.location = self.node(instruction.location)
        attached = instruction.metadata
        if attached is not None:
            instruction.metadata = {kind: self.node(node) for kind, node in attached.items()}
        for record in instruction.debug_records or []:
            record.operands = [self._metadata(each) for each in record.operands]

    # Metadata.

    def _metadata(self, metadata: Metadata | None) -> Metadata | None:
        if isinstance(metadata, MDValue) and isinstance(metadata.value, Constant):
            return MDValue(self.constant(metadata.value))
        return self.node(metadata) if isinstance(metadata, MDNode) else metadata

    def node(self, root: MDNode) -> MDNode:
        """The one node that stands for all that are spelled as this is.

        Alias analysis depends on that: two `int` tags of different modules must be one tag. A node
        is settled after its operands. One that is distinct, or leads back to itself, stays itself.
        """
        settled = self._nodes
        found = settled.get(root)
        if found is not None:
            return found
        entered: set[MDNode] = set()
        pending = [(root, False)]
        while pending:
            node, is_leaving = pending.pop()
            if is_leaving:
                node.operands = [self._metadata(each) for each in node.operands]
                if node not in settled:
                    key = (node.kind, tuple(node.keys), *map(identity_of, node.operands))
                    settled[node] = self._unique.setdefault(key, node)
            elif node in entered:
                settled.setdefault(node, node)
            elif node not in settled:
                entered.add(node)
                if node.distinct:
                    settled[node] = node
                pending.append((node, True))
                pending += [(each, False) for each in node.operands if isinstance(each, MDNode)]
        return settled[root]


def identity_of(metadata: Metadata | None) -> object:
    """Equal for two operands that mean the same, once nodes have been made unique."""
    if isinstance(metadata, MDString):
        return metadata.text
    if isinstance(metadata, MDWord):
        return (metadata.text,)
    return metadata.value if isinstance(metadata, MDValue) else metadata
