"""Reads blocks of metadata. Nodes may form cycles, so all are made before any is filled."""

from typing import final

from imugi.formats.bitcode.bit_reader import BLOCK, END, BlockExtent, Cursor, Stream
from imugi.formats.bitcode.codes import MetadataCode
from imugi.formats.bitcode.faults import Malformed
from imugi.formats.bitcode.fields import decode_text
from imugi.formats.bitcode.reading.nodes import fill_node
from imugi.formats.bitcode.reading.tables import ReadTables
from imugi.ir.constants import const_poison
from imugi.ir.globals import Global
from imugi.ir.metadata import MDNode, MDString, MDValue
from imugi.ir.opcodes import Op
from imugi.ir.types import I1
from imugi.ir.upgrade.debug_info import move_retained_nodes
from imugi.ir.upgrade.expressions import as_metadata
from imugi.support.names import from_bytes


@final
class MetadataReader:
    def __init__(self, tables: ReadTables) -> None:
        self._tables = tables

    def read(self, cursor: Cursor) -> None:
        table = self._tables.metadata
        nodes: list[tuple[MDNode, int, list[int]]] = []
        uses: list[tuple[int, list[int]]] = []
        while (code := cursor.advance()) != END:
            fields = cursor.fields
            if code == MetadataCode.VALUE:
                table.append(self._value(fields[1]))
            elif code == MetadataCode.STRINGS:
                table.extend(_strings(fields[0], fields[1], cursor.blob))
            elif code == MetadataCode.STRING:
                table.append(MDString(decode_text(fields)))
            elif code in (
                MetadataCode.NAME,
                MetadataCode.NAMED_NODE,
                MetadataCode.GLOBAL_ATTACHMENT,
            ):
                uses.append((code, fields))
            elif code == BLOCK:
                raise Malformed("a block is out of place")
            elif code != MetadataCode.INDEX and code != MetadataCode.INDEX_OFFSET:
                nodes.append((MDNode([]), code, fields))
                table.append(nodes[-1][0])
        for node, code, fields in nodes:
            fill_node(self._tables, node, code, fields)
        move_retained_nodes([node for node, _, _ in nodes])
        self._read_uses(uses)

    def resolve_values(self) -> None:
        """A body's metadata comes before the instructions that it names."""
        for metadata, number in self._tables.local_values.items():
            metadata.point_at(self._tables.values[number])
            if metadata.value.opcode == Op.INLINE_ASM:
                raise Malformed("inline assembly is used as metadata")
        self._tables.local_values = {}

    def _value(self, number: int) -> MDValue:
        values = self._tables.values
        if number < len(values) and values[number].is_constant:
            return MDValue(as_metadata(values[number]))
        made = MDValue(const_poison(I1))
        self._tables.local_values[made] = number
        return made

    def _read_uses(self, uses: list[tuple[int, list[int]]]) -> None:
        tables = self._tables
        name = ""
        for code, fields in uses:
            if code == MetadataCode.NAME:
                name = decode_text(fields)
            elif code == MetadataCode.NAMED_NODE:
                if not name:
                    raise Malformed("named metadata has no name")
                nodes = tables.module.named_metadata.setdefault(name, [])
                nodes += [tables.node(field) for field in fields]
            else:
                symbol = tables.values[fields[0]]
                if not isinstance(symbol, Global):
                    raise Malformed("metadata is attached to a constant")
                symbol.metadata += tables.attachments(fields, 1)


def _strings(count: int, start: int, blob: bytes) -> list[MDString]:
    """The blob holds all the lengths as a bitstream, and from `start` all the characters."""
    stream = Stream(blob[: min(start, len(blob))])
    lengths = Cursor(stream, BlockExtent(-1, 0, 0, len(stream.words)))
    found: list[MDString] = []
    for _ in range(count):
        end = start + lengths.variable(6)
        if end > len(blob):
            raise Malformed("a metadata string is cut short")
        found.append(MDString(from_bytes(blob[start:end])))
        start = end
    return found
