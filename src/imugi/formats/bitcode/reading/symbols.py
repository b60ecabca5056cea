"""Reads the records of the module itself: its globals, and what applies to them all."""

from typing import Final, final

from imugi.formats.bitcode.codes import GLOBAL_FIELDS, ModuleCode
from imugi.formats.bitcode.faults import Malformed, Unsupported
from imugi.formats.bitcode.fields import decode_alignment, decode_text, decode_words
from imugi.formats.bitcode.reading.attributes import with_pointee_types
from imugi.formats.bitcode.reading.tables import ReadTables
from imugi.formats.bitcode.reading.types import address_space, holds_values
from imugi.ir.constants import Constant, const_poison
from imugi.ir.conventions import MAX_CONVENTION
from imugi.ir.default_layouts import default_layout
from imugi.ir.function import Function
from imugi.ir.globals import (
    CODE_MODELS,
    DLL_STORAGES,
    LINKAGES,
    SANITIZERS,
    SELECTIONS,
    THREAD_MODELS,
    UNNAMED_ADDRESSES,
    VISIBILITIES,
    Comdat,
    Global,
    GlobalAlias,
    GlobalVariable,
)
from imugi.ir.layout import DataLayout
from imugi.ir.opcodes import Op
from imugi.ir.types import PTR, VOID, Kind
from imugi.ir.upgrade.attributes import upgrade_implicit_section
from imugi.ir.upgrade.layout import upgrade_layout
from imugi.ir.upgrade.newer import ASSEMBLY_PROPERTIES, PREFERRED_ALIGNMENT
from imugi.support.names import from_bytes

# Indexes and hashes that follow from the rest.
_REDUNDANT: Final = (ModuleCode.NAMES_OFFSET, ModuleCode.HASH, ModuleCode.NAME_HASHES)


@final
class SymbolReader:
    def __init__(self, tables: ReadTables, strings: bytes) -> None:
        self.definitions: list[Function] = []  # In the order of their bodies.
        self._tables = tables
        self._module = tables.module
        self._strings = strings
        self._sections = [""]
        self._collectors = [""]
        self._comdats: list[Comdat | None] = [None]
        self._records: list[tuple[Global, dict[str, int]]] = []

    def read(self, records: list[tuple[int, list[int]]]) -> None:
        module = self._module
        settings = dict(records)
        module.triple = decode_text(settings.pop(ModuleCode.TRIPLE, []))
        module.source_filename = decode_text(settings.pop(ModuleCode.SOURCE_FILENAME, []))
        layout = upgrade_layout(decode_text(settings.pop(ModuleCode.LAYOUT, [])), module.triple)
        try:
            module.layout = DataLayout(layout) if layout else default_layout(module.triple)
        except ValueError:
            raise Malformed("the data layout is invalid") from None
        del settings[ModuleCode.VERSION]
        for code, fields in records:
            if code in settings and code not in _REDUNDANT:
                self._read_record(code, fields)

    def resolve_constants(self) -> None:
        """Gives the globals their initializers and the like, once constants are read."""
        for symbol, record in self._records:
            if isinstance(symbol, GlobalVariable):
                symbol.initializer = self._optional_constant(record["initializer"])
                if symbol.initializer and symbol.initializer.type is not symbol.value_type:
                    raise Malformed(f"the initializer of @{symbol.name} has the wrong type")
            elif isinstance(symbol, GlobalAlias):
                symbol.target = self._tables.constant(record["target"])
            elif isinstance(symbol, Function):
                symbol.prefix = self._optional_constant(record.get("prefix", 0))
                symbol.prologue = self._optional_constant(record.get("prologue", 0))
                symbol.personality = self._optional_constant(record.get("personality", 0))

    def _optional_constant(self, field: int) -> Constant | None:
        return self._tables.constant(field - 1) if field else None

    def _string(self, start: int, size: int) -> str:
        if start + size > len(self._strings):
            raise Malformed("a name lies outside the table of strings")
        return from_bytes(self._strings[start : start + size])

    def _read_record(self, code: int, fields: list[int]) -> None:
        if code in GLOBAL_FIELDS:
            self._read_global(code, fields)
        elif code == ModuleCode.ASSEMBLY:
            text = decode_text(fields)
            self._module.assembly += text if text.endswith("\n") or not text else text + "\n"
        elif code == ModuleCode.ASSEMBLY_PROPERTY:
            self._tables.lost_hints.add(ASSEMBLY_PROPERTIES)
        elif code == ModuleCode.SECTION:
            self._sections.append(decode_text(fields))
        elif code == ModuleCode.GC:
            self._collectors.append(decode_text(fields))
        elif code == ModuleCode.COMDAT:
            comdat = Comdat(self._string(fields[0], fields[1]), SELECTIONS[fields[2]])
            self._comdats.append(self._module.comdats.setdefault(comdat.name, comdat))
        else:
            raise Unsupported(f"an unknown kind of record in the module (code {code})")

    def _read_global(self, code: int, fields: list[int]) -> None:
        name = self._string(fields[0], fields[1])
        if name in self._module.symbols or "\0" in name:
            raise Malformed("the name of a global is repeated or impossible")
        record = dict(zip(GLOBAL_FIELDS[code], fields[2:]))
        symbol: Global
        if code == ModuleCode.VARIABLE:
            symbol = self._variable(name, record)
        elif code == ModuleCode.FUNCTION:
            symbol = self._function(name, record)
            preferred = fields[2 + len(record) :]  # LLVM 23 adds it after the usual fields.
            if preferred and preferred[0] > record["alignment"]:
                self._tables.lost_hints.add(PREFERRED_ALIGNMENT)
        else:
            opcode = Op.ALIAS if code == ModuleCode.ALIAS else Op.IFUNC
            type = self._tables.types[record["type"]]
            if type is VOID:
                raise Malformed(f"@{name} has an impossible type")
            space = address_space(record["address_space"])
            symbol = GlobalAlias(opcode, name, type, const_poison(PTR), space)
        self._read_common_fields(symbol, record)
        if isinstance(symbol, Function) and not symbol.section:
            upgrade_implicit_section(symbol)
        self._module.add(symbol)
        self._tables.values.append(symbol)
        self._records.append((symbol, record))

    def _read_common_fields(self, symbol: Global, record: dict[str, int]) -> None:
        symbol.linkage = LINKAGES[record["linkage"]]
        if not symbol.is_local:
            symbol.visibility = VISIBILITIES[record.get("visibility", 0)]
            symbol.dll_storage = DLL_STORAGES[record.get("dll_storage", 0)]
        symbol.thread_local = THREAD_MODELS[record.get("thread_local", 0)]
        symbol.unnamed_addr = UNNAMED_ADDRESSES[record.get("unnamed_addr", 0)]
        symbol.dso_local = record.get("dso_local", 0) != 0
        symbol.section = self._sections[record.get("section", 0)]
        symbol.comdat = self._comdats[record.get("comdat", 0)]
        symbol.alignment = decode_alignment(record.get("alignment", 0))
        if record.get("partition_size", 0):
            symbol.partition = self._string(record["partition"], record["partition_size"])

    def _variable(self, name: str, record: dict[str, int]) -> GlobalVariable:
        type, bits = self._tables.types[record["type"]], record["bits"]
        if not bits & 2 or not holds_values(type):  # That bit says that the type is the value's.
            raise Malformed(f"@{name} has an impossible type")
        made = GlobalVariable(name, type, None, address_space(bits >> 2))
        made.is_read_only = bits & 1 != 0
        made.externally_initialized = record.get("externally_initialized", 0) != 0
        made.attributes = self._tables.attribute_lists[record.get("attributes", 0)].function
        made.sanitizers = decode_words(record.get("sanitizers", 0), SANITIZERS)
        made.code_model = CODE_MODELS[record.get("code_model", 0)]
        return made

    def _function(self, name: str, record: dict[str, int]) -> Function:
        tables = self._tables
        type = tables.types[record["type"]]
        if type.kind != Kind.FUNCTION or record["convention"] > MAX_CONVENTION:
            raise Malformed(f"@{name} has an impossible type or convention")
        space = record.get("address_space", self._module.layout.program_address_space)
        made = Function(name, type, address_space(space))
        made.calling_convention = record["convention"]
        attributes = tables.attribute_lists[record["attributes"]]
        made.attributes = with_pointee_types(tables, attributes, record["type"])
        made.gc = self._collectors[record.get("gc", 0)]
        if not record["is_declaration"]:
            self.definitions.append(made)
        return made
