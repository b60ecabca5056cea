"""Collects and writes metadata. All of it is the module's, but for the values of a body."""

from typing import final

from imugi.formats.bitcode.bit_writer import BlockWriter
from imugi.formats.bitcode.codes import BlockId, MetadataCode
from imugi.formats.bitcode.node_layouts import layout_of
from imugi.formats.bitcode.writing.constants import ValueTable
from imugi.formats.bitcode.writing.nodes import Slot, lay_out
from imugi.formats.bitcode.writing.types import TypeTable
from imugi.ir.constants import const_poison
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MDNode, MDString, MDValue, Metadata, MetadataOperand
from imugi.ir.module import Module
from imugi.ir.opcodes import Op
from imugi.ir.removed import names_removed_global
from imugi.ir.value import Value
from imugi.support.names import to_bytes


def _value_of(metadata: MDValue) -> Value:
    value = metadata.current()
    return (
        const_poison(metadata.value.type) if value is None or names_removed_global(value) else value
    )


def _named_metadata(module: Module) -> dict[str, list[MDNode]]:
    """LLVM discards debug info of any other version, but may crash on its units before that."""
    named = dict(module.named_metadata)
    if module.flag("Debug Info Version") != 3:
        named.pop("llvm.dbg.cu", None)
    return named


def used_metadata(instruction: Instruction) -> list[Metadata]:
    """What its debug records and its operands refer to."""
    found: list[Metadata] = []
    if instruction.debug_records is not None:
        for record in instruction.debug_records:
            found += [operand for operand in record.operands if operand is not None]
    if instruction.is_call:
        found += [
            each.metadata for each in instruction.operands if isinstance(each, MetadataOperand)
        ]
    return found


@final
class MetadataTable:
    """Strings are numbered first, then values, then nodes."""

    def __init__(self, types: TypeTable, values: ValueTable) -> None:
        self._types = types
        self._values = values
        self._kinds: dict[str, int] = {}
        self._strings: dict[str, int] = {}
        self._constants: dict[Value, int] = {}
        self._nodes: dict[MDNode, int] = {}
        self._roots: list[MDNode] = []
        self._locals: dict[object, int] = {}  # The values and argument lists of the current body.

    def collect(self, module: Module) -> None:
        for symbol in module.globals:
            self._collect_attachments(symbol.metadata)
            if isinstance(symbol, Function):
                for instruction in symbol.instructions:
                    self._collect_instruction(instruction)
        for nodes in _named_metadata(module).values():
            for node in nodes:
                self._collect(node)

    def write(self, module: Module) -> BlockWriter:
        records = self._lay_out_nodes()
        block = BlockWriter(BlockId.METADATA)
        self._write_strings(block)
        for value in self._constants:
            self._write_value(block, value, self._values.constant(value))
        location = layout_of("DILocation").code
        for code, slots in records:
            fields = [slot if isinstance(slot, int) else self._reference(slot) for slot in slots]
            if code == location:
                fields[3] -= 1  # Its scope cannot be null.
            block.record(code, fields)
        for name, nodes in _named_metadata(module).items():
            block.text(MetadataCode.NAME, name)
            block.record(MetadataCode.NAMED_NODE, [self.number(node) for node in nodes])
        for symbol in module.globals:
            if symbol.metadata and (symbol.is_declaration or symbol.opcode != Op.FUNCTION):
                fields = [self._values.numbers[symbol], *self.attachments(symbol.metadata)]
                block.record(MetadataCode.GLOBAL_ATTACHMENT, fields)
        return block

    def write_kinds(self) -> BlockWriter:
        block = BlockWriter(BlockId.METADATA_KINDS)
        for kind, number in self._kinds.items():
            block.text(MetadataCode.KIND, kind, number)
        return block

    def write_locals(self, instructions: list[Instruction]) -> BlockWriter:
        """Call it once the body's values are numbered."""
        self._locals = {}
        block = BlockWriter(BlockId.METADATA)
        for instruction in instructions:
            for metadata in used_metadata(instruction):
                self._write_local(block, metadata)
        return block

    def number(self, metadata: Metadata) -> int:
        if isinstance(metadata, MDString):
            return self._strings[metadata.text]
        if isinstance(metadata, MDValue):
            value = _value_of(metadata)
            if value.is_constant:
                return len(self._strings) + self._constants[value]
            return self._locals[value]
        assert isinstance(metadata, MDNode)
        if metadata.kind == "DIArgList":
            return self._locals[metadata]
        return len(self._strings) + len(self._constants) + self._nodes[metadata]

    def attachments(self, attached: list[tuple[str, MDNode]]) -> list[int]:
        return [
            field for kind, node in attached for field in (self._kinds[kind], self.number(node))
        ]

    def _reference(self, metadata: Metadata) -> int:
        is_null = isinstance(metadata, MDValue) and names_removed_global(metadata.value)
        return 0 if is_null else self.number(metadata) + 1

    def _collect_attachments(self, attached: list[tuple[str, MDNode]]) -> None:
        for kind, node in attached:
            self._kinds.setdefault(kind, len(self._kinds))
            self._collect(node)

    def _collect_instruction(self, instruction: Instruction) -> None:
        if instruction.metadata is not None:
            self._collect_attachments(list(instruction.metadata.items()))
        location = instruction.location
        if location is not None and has_location_record(location):
            self._collect(location.field("scope"))
            self._collect(location.field("inlinedAt"))
        elif location is not None:
            self._collect_attachments([("dbg", location)])
        for metadata in used_metadata(instruction):
            if isinstance(metadata, MDNode) and metadata.kind == "DIArgList":
                for operand in metadata.operands:
                    self._collect(operand)
            else:
                self._collect(metadata)

    def _collect(self, metadata: Metadata | None) -> None:
        if isinstance(metadata, MDNode):
            self._roots.append(metadata)
        elif isinstance(metadata, MDString):
            self._strings.setdefault(metadata.text, len(self._strings))
        elif isinstance(metadata, MDValue) and _value_of(metadata).is_constant:
            self._constants.setdefault(_value_of(metadata), len(self._constants))

    def _lay_out_nodes(self) -> list[tuple[int, list[Slot]]]:
        """Each comes after those it refers to, unless they form a cycle."""
        layouts: dict[MDNode, tuple[int, list[Slot]]] = {}
        stack = self._roots[::-1]
        while stack:
            node = stack[-1]
            if node in layouts:
                self._nodes.setdefault(stack.pop(), len(self._nodes))
                continue
            layouts[node] = lay_out(node)
            for slot in reversed(layouts[node][1]):
                if isinstance(slot, MDNode):
                    if slot not in layouts:
                        stack.append(slot)
                elif not isinstance(slot, int):
                    self._collect(slot)
        return [layouts[node] for node in self._nodes]

    def _write_strings(self, block: BlockWriter) -> None:
        if self._strings:
            texts = [to_bytes(text) for text in self._strings]
            lengths = BlockWriter()
            for text in texts:
                lengths.variable(len(text), 6)
            head = lengths.finish()
            block.blob(MetadataCode.STRINGS, [len(texts), len(head)], head + b"".join(texts))

    def _write_value(self, block: BlockWriter, value: Value, number: int) -> None:
        block.record(MetadataCode.VALUE, [self._types.number(value.type), number])

    def _write_local(self, block: BlockWriter, metadata: Metadata) -> None:
        key: object = metadata
        if isinstance(metadata, MDValue):
            key = value = _value_of(metadata)
            if value.is_constant or value in self._locals:
                return
            self._write_value(block, value, self._values.numbers[value])
        elif isinstance(metadata, MDNode) and metadata.kind == "DIArgList":
            if metadata in self._locals:
                return
            arguments = [operand for operand in metadata.operands if operand is not None]
            for argument in arguments:
                self._write_local(block, argument)
            block.record(MetadataCode.ARGUMENT_LIST, [self.number(each) for each in arguments])
        else:
            return
        shared = len(self._strings) + len(self._constants) + len(self._nodes)
        self._locals[key] = shared + len(self._locals)


def has_location_record(location: MDNode) -> bool:
    """That record is shorter than an attachment, but cannot say `distinct`."""
    return location.kind == "DILocation" and not location.distinct
