"""Reads LLVM bitcode. The module's tables are read at once; each body may wait until it is used."""

from typing import Final, final

from imugi.formats.bitcode.bit_reader import BLOCK, END, BlockExtent, Cursor, Stream
from imugi.formats.bitcode.codes import (
    MAGIC,
    MODULE_VERSION,
    WRAPPER_MAGIC,
    BlockId,
    Code,
    ModuleCode,
)
from imugi.formats.bitcode.faults import Malformed, Unsupported
from imugi.formats.bitcode.fields import decode_text
from imugi.formats.bitcode.reading.attributes import read_attributes
from imugi.formats.bitcode.reading.body import read_body
from imugi.formats.bitcode.reading.constants import read_constants
from imugi.formats.bitcode.reading.metadata import MetadataReader
from imugi.formats.bitcode.reading.symbols import SymbolReader
from imugi.formats.bitcode.reading.tables import ReadTables
from imugi.formats.bitcode.reading.types import read_types
from imugi.ir.function import Function
from imugi.ir.module import Module
from imugi.ir.upgrade import Upgrader
from imugi.ir.upgrade.attributes import upgrade_strict_calls
from imugi.ir.upgrade.debug_info import move_local_imports
from imugi.ir.verify import verify_function, verify_module
from imugi.support.errors import InputError

# A field that is missing, or a number that is past the end of its table, shows as a failed lookup.
_FAULTS: Final = (Malformed, Unsupported, LookupError, OverflowError)
_MODULE_BLOCKS: Final = (
    *(BlockId.TYPES, BlockId.ATTRIBUTE_GROUPS, BlockId.ATTRIBUTE_LISTS, BlockId.CONSTANTS),
    *(BlockId.METADATA_KINDS, BlockId.METADATA, BlockId.BUNDLE_TAGS, BlockId.SYNC_SCOPES),
    BlockId.FUNCTION,
    # These only index or summarise the rest.
    *(BlockId.NAMES, BlockId.USE_LISTS, BlockId.SUMMARY, BlockId.FULL_SUMMARY),
)
_WORDS_PER_INSTRUCTION: Final = 2


def read_bitcode(data: bytes, path: str, lazy: bool = False) -> Module:
    """With `lazy`, each body is read, upgraded and verified when it is first used."""
    reader = _ModuleReader(_unwrapped(data), path)
    try:
        reader.read()
    except _FAULTS as fault:
        raise reader.refusal(fault) from None
    module = reader.module
    reader.upgrader.upgrade_module()
    reader.load_awaited()
    verify_module(module, bodies=False)
    for function in module.definitions:
        if lazy and not reader.bodies_bear_on_module():
            break
        function.load()
    return module


def _unwrapped(data: bytes) -> bytes:
    """Apple's tools put a header first: magic, version, offset, size and processor."""
    if not data.startswith(WRAPPER_MAGIC):
        return data
    start = int.from_bytes(data[8:12], "little")
    return data[start : start + int.from_bytes(data[12:16], "little")]


@final
class _ModuleReader:
    def __init__(self, data: bytes, path: str) -> None:
        self.module = Module(path)
        self.upgrader = Upgrader(self.module)
        self._has_address_spaces = False
        self._tables = ReadTables(Stream(data), self.module)
        self._producer = ""
        self._blocks: dict[int, list[BlockExtent]] = {}
        self._bodies: dict[Function, BlockExtent] = {}

    def refusal(self, fault: Exception) -> InputError:
        if isinstance(fault, Unsupported):
            message = f"the bitcode holds what Imugi cannot read: {fault}"
        elif isinstance(fault, Malformed):
            message = f"damaged bitcode: {fault}"
        else:
            message = "damaged bitcode: a record is too short, or refers to nothing"
        detail = f"note: it was written by {self._producer!a}" if self._producer else ""
        return InputError(message, self.module.path, detail=detail)

    def read(self) -> None:
        tables = self._tables
        span, strings = self._find_module()
        records = self._scan_module(span)
        if dict(records).get(ModuleCode.VERSION) != [MODULE_VERSION]:
            raise Unsupported("a module from before LLVM 5, or of an unknown version")
        read_types(tables, self._records(BlockId.TYPES))
        self._has_address_spaces = any(type.address_space for type in tables.types)
        groups = self._records(BlockId.ATTRIBUTE_GROUPS)
        read_attributes(tables, groups, self._records(BlockId.ATTRIBUTE_LISTS))
        symbols = SymbolReader(tables, strings)
        symbols.read(records)
        read_constants(tables, self._records(BlockId.CONSTANTS))
        symbols.resolve_constants()
        self._read_names()
        metadata = MetadataReader(tables)
        for each in self._blocks.get(BlockId.METADATA, []):
            metadata.read(tables.open(each))
        metadata.resolve_values()
        move_local_imports(self.module)
        self._defer_bodies(symbols.definitions)

    def bodies_bear_on_module(self) -> bool:
        """Might loading another body declare an intrinsic, or add to the lists of a unit?"""
        version = self._producer.removeprefix("LLVM").partition(".")[0]
        if (
            version.isdecimal()
            and int(version) > 22
            and "llvm.dbg.cu" in self.module.named_metadata
        ):
            return True
        upgrader = self.upgrader
        spaces = self._has_address_spaces
        return any(upgrader.may_declare_more(old, spaces) for old in upgrader.unsettled)

    def load_awaited(self) -> None:
        """A `blockaddress` has no block until its function is read."""
        while self._tables.awaited_blocks:
            function = next(iter(self._tables.awaited_blocks))
            if function.loader is None:
                raise self.refusal(Malformed("a block address names a function that has no body"))
            function.load()

    def _find_module(self) -> tuple[BlockExtent, bytes]:
        stream = self._tables.stream
        if not stream.data.startswith(MAGIC):
            raise Malformed("it does not start as bitcode does")
        top = Cursor(stream, BlockExtent(-1, 2, 1, len(stream.words)))
        modules: list[BlockExtent] = []
        strings = b""
        while top.index + 2 < len(stream.words) and stream.words[top.index]:  # Padding may follow.
            if top.advance() != BLOCK:
                raise Malformed("a record lies outside all blocks")
            inner = self._tables.open(top.inner)
            if top.inner.kind == BlockId.MODULE:
                modules.append(top.inner)
            elif top.inner.kind == BlockId.IDENTIFICATION:
                self._identify(dict(inner.records()))
            elif top.inner.kind == BlockId.STRINGS and inner.records():
                strings = inner.blob
        if len(modules) > 1:
            raise Unsupported("more than one module")
        if not modules:
            raise Malformed("it holds no module")
        return modules[0], strings

    def _identify(self, records: dict[int, list[int]]) -> None:
        self._producer = decode_text(records.get(Code.PRODUCER, [])[:80])
        if records.get(Code.EPOCH, [0]) != [0]:
            raise Unsupported("a new epoch of the format")

    def _scan_module(self, span: BlockExtent) -> list[tuple[int, list[int]]]:
        """Returns the module's own records, and notes where its blocks are."""
        cursor = self._tables.open(span)
        records: list[tuple[int, list[int]]] = []
        while (code := cursor.advance()) != END:
            inner = cursor.inner
            if code != BLOCK:
                records.append((code, cursor.fields))
            elif inner.kind == BlockId.INFO:
                self._tables.open(inner).read_shared_abbreviations()
            elif inner.kind in _MODULE_BLOCKS:
                self._blocks.setdefault(inner.kind, []).append(inner)
            else:
                raise Unsupported(f"an unknown kind of block (number {inner.kind})")
        return records

    def _records(self, kind: int) -> list[tuple[int, list[int]]]:
        spans = self._blocks.get(kind, [])
        return [record for span in spans for record in self._tables.open(span).records()]

    def _read_names(self) -> None:
        tables = self._tables
        for _, fields in self._records(BlockId.METADATA_KINDS):
            if len(fields) < 2:
                raise Malformed("a kind of metadata has no name")
            tables.metadata_kinds[fields[0]] = decode_text(fields[1:])
        tables.bundle_tags = [decode_text(tag) for _, tag in self._records(BlockId.BUNDLE_TAGS)]
        scopes = [decode_text(scope) for _, scope in self._records(BlockId.SYNC_SCOPES)]
        tables.sync_scopes = scopes or tables.sync_scopes

    def _defer_bodies(self, functions: list[Function]) -> None:
        spans = self._blocks.get(BlockId.FUNCTION, [])
        if len(spans) != len(functions):
            raise Malformed("the functions and their bodies differ in number")
        for function, span in zip(functions, spans):
            self._bodies[function] = span
            function.loader = self._load
            function.size_hint = (span.end - span.start) // _WORDS_PER_INSTRUCTION

    def _load(self, function: Function) -> None:
        """Bodies that take each other's addresses are all read before any is upgraded."""
        group = [function]
        try:
            for member in group:
                users = read_body(self._tables, member, self._bodies.pop(member))
                self._tables.edits_when_read[member] = member.edits
                for other in [*users, *self._tables.awaited_blocks]:
                    if isinstance(other, Function) and other.loader is not None:
                        other.loader = None
                        group.append(other)
        except _FAULTS as fault:
            raise self.refusal(fault) from None
        self.load_awaited()
        for member in group:
            blocks = member.cfg_edits
            self.upgrader.upgrade_function(member)
            upgrade_strict_calls(member)
            verify_function(member)
            if member.cfg_edits == blocks:
                self._tables.edits_when_read[member] = member.edits
