"""What records refer to by number.

Fields are never negative, so looking one up in these tables either finds the right thing or
raises `LookupError`, which the reader reports as damage.
"""

from typing import final

from imugi.formats.bitcode.bit_reader import BlockExtent, Cursor, Stream
from imugi.formats.bitcode.faults import Malformed
from imugi.ir.attributes import NO_ATTRIBUTES, AttributeList
from imugi.ir.constants import BlockAddress, Constant
from imugi.ir.function import Function
from imugi.ir.metadata import MDNode, MDValue, Metadata
from imugi.ir.module import Module
from imugi.ir.types import Type
from imugi.ir.upgrade.newer import LostHints
from imugi.ir.value import Value


@final
class ReadTables:
    def __init__(self, stream: Stream, module: Module) -> None:
        self.stream = stream
        self.module = module
        self.lost_hints = LostHints(module.path)
        self.types: list[Type] = []
        self.pointees: dict[int, int] = {}  # Of typed pointers, by type number.
        self.parameters: dict[int, list[int]] = {}  # Of function types, by type number.
        self.attribute_lists = [NO_ATTRIBUTES]
        self.untyped_lists: set[AttributeList] = set()  # With a `byval` or the like to complete.
        # A body adds to these two, and takes its entries away when it ends.
        self.values: list[Value] = []
        self.metadata: list[Metadata] = []
        self.local_values: dict[MDValue, int] = {}  # With numbers, to resolve when a body ends.
        self.metadata_kinds: dict[int, str] = {}
        self.bundle_tags: list[str] = []
        self.sync_scopes = ["singlethread", ""]
        self.extents: dict[Value, tuple[int, int]] = {}  # Depth and size of compound constants.
        self.awaited_blocks: dict[Function, dict[int, BlockAddress]] = {}
        self.edits_when_read: dict[Function, int] = {}

    def open(self, span: BlockExtent) -> Cursor:
        return Cursor(self.stream, span)

    def constant(self, number: int) -> Constant:
        value = self.values[number]
        if not isinstance(value, Constant):
            raise Malformed("a constant is needed, but something else is given")
        return value

    def node(self, number: int) -> MDNode:
        node = self.metadata[number]
        if not isinstance(node, MDNode):
            raise Malformed("a metadata node is needed, but something else is given")
        return node

    def attachments(self, fields: list[int], start: int) -> list[tuple[str, MDNode]]:
        return [
            (self.metadata_kinds[fields[at]], self.node(fields[at + 1]))
            for at in range(start, len(fields), 2)
        ]

    def pointee(self, type_number: int) -> Type:
        return self.types[self.pointees[type_number]]
