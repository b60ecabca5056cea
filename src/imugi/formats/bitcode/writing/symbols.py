"""Makes the records of a module's globals, and the table of their names."""

from typing import final

from imugi.formats.bitcode.bit_writer import BlockWriter
from imugi.formats.bitcode.codes import GLOBAL_FIELDS, ModuleCode
from imugi.formats.bitcode.fields import encode_words
from imugi.formats.bitcode.writing.tables import WriteTables, intern
from imugi.ir.attributes import NO_ATTRIBUTES
from imugi.ir.constants import Constant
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
from imugi.ir.intrinsics.names import type_suffix
from imugi.ir.opcodes import Op
from imugi.support.names import to_bytes


def _key_of(table: dict[int, str], word: str) -> int:
    return next(number for number, each in table.items() if each == word)


def _lane_class(suffix: str) -> str:
    """For a vector's suffix, whether it holds booleans, integers, floats or pointers."""
    head = suffix.removeprefix("nx").removeprefix("v")
    lane = head.lstrip("0123456789")
    if head == suffix or lane == head:
        return ""
    return lane if lane == "i1" else lane[:1]


def _fitted_name(intrinsic: Function) -> str:
    """Text may call a target's intrinsic, undeclared, by a name that has the wrong vectors."""
    types = [intrinsic.return_type, *intrinsic.value_type.fields]
    vectors = {type_suffix(type) for type in types if type.is_vector}
    parts = intrinsic.name.split(".")
    for index, part in enumerate(parts):
        fitting = [suffix for suffix in vectors if _lane_class(suffix) == _lane_class(part)]
        if len(fitting) == 1:
            parts[index] = fitting[0]
    return ".".join(parts)


@final
class SymbolWriter:
    def __init__(self, tables: WriteTables, symbols: list[Global]) -> None:
        self.strings = bytearray()
        self._tables = tables
        self._fitted_names: set[str] = set()
        self._sections = {"": 0}
        self._collectors = {"": 0}
        self._comdats: dict[Comdat, list[int]] = {}
        self._comdat_numbers: dict[Comdat | None, int] = {None: 0}
        for symbol in symbols:
            tables.values.add(symbol)
        self._records = [self._record(symbol) for symbol in symbols]

    def write(self, out: BlockWriter) -> None:
        for fields in self._comdats.values():
            out.record(ModuleCode.COMDAT, fields)
        for section in list(self._sections)[1:]:
            out.text(ModuleCode.SECTION, section)
        for collector in list(self._collectors)[1:]:
            out.text(ModuleCode.GC, collector)
        for code, fields in self._records:
            out.record(code, fields)

    def _string(self, text: str) -> list[int]:
        start = len(self.strings)
        self.strings += to_bytes(text)
        return [start, len(self.strings) - start]

    def _name(self, symbol: Global) -> str:
        if isinstance(symbol, Function) and symbol.is_implied:
            name = _fitted_name(symbol)
            if name not in symbol.module.symbols and name not in self._fitted_names:
                self._fitted_names.add(name)
                return name
        return symbol.name

    def _comdat(self, comdat: Comdat | None) -> int:
        if comdat is not None and comdat not in self._comdats:
            selection = _key_of(SELECTIONS, comdat.selection)
            self._comdats[comdat] = [*self._string(comdat.name), selection]
            self._comdat_numbers[comdat] = len(self._comdats)
        return self._comdat_numbers[comdat]

    def _optional_constant(self, constant: Constant | None) -> int:
        return 0 if constant is None else self._tables.values.constant(constant) + 1

    def _record(self, symbol: Global) -> tuple[int, list[int]]:
        record = self._common_fields(symbol)
        code: int
        if isinstance(symbol, GlobalVariable):
            code = ModuleCode.VARIABLE
            record.update(self._variable_fields(symbol))
        elif isinstance(symbol, Function):
            code = ModuleCode.FUNCTION
            record.update(self._function_fields(symbol))
        else:
            assert isinstance(symbol, GlobalAlias)
            code = ModuleCode.ALIAS if symbol.opcode == Op.ALIAS else ModuleCode.IFUNC
            record["target"] = self._tables.values.constant(symbol.target)
        return code, self._string(self._name(symbol)) + [record[key] for key in GLOBAL_FIELDS[code]]

    def _common_fields(self, symbol: Global) -> dict[str, int]:
        partition = self._string(symbol.partition)
        return {
            "type": self._tables.types.number(symbol.value_type),
            "address_space": symbol.type.address_space,
            "linkage": _key_of(LINKAGES, symbol.linkage),
            "visibility": VISIBILITIES.index(symbol.visibility),
            "dll_storage": DLL_STORAGES.index(symbol.dll_storage),
            "thread_local": THREAD_MODELS.index(symbol.thread_local),
            "unnamed_addr": UNNAMED_ADDRESSES.index(symbol.unnamed_addr),
            "dso_local": int(symbol.dso_local),
            "section": intern(self._sections, symbol.section),
            "comdat": self._comdat(symbol.comdat),
            "alignment": symbol.alignment.bit_length(),
            "partition": partition[0],
            "partition_size": partition[1],
        }

    def _variable_fields(self, variable: GlobalVariable) -> dict[str, int]:
        attributes = NO_ATTRIBUTES.with_function(variable.attributes)
        return {
            "bits": variable.type.address_space << 2 | 2 | int(variable.is_read_only),
            "initializer": self._optional_constant(variable.initializer),
            "externally_initialized": int(variable.externally_initialized),
            "attributes": self._tables.attributes.number(attributes),
            "sanitizers": encode_words(variable.sanitizers, SANITIZERS),
            "code_model": CODE_MODELS.index(variable.code_model),
        }

    def _function_fields(self, function: Function) -> dict[str, int]:
        return {
            "convention": function.calling_convention,
            "is_declaration": int(function.is_declaration),
            "attributes": self._tables.attributes.number(function.attributes),
            "gc": intern(self._collectors, function.gc),
            "prologue": self._optional_constant(function.prologue),
            "prefix": self._optional_constant(function.prefix),
            "personality": self._optional_constant(function.personality),
        }
