"""Writes a module as the bitcode of LLVM 22.

Tables fill as bodies use them, so every block is built first and then put in the reader's order.
"""

from collections.abc import Iterable

from imugi.formats.bitcode.bit_writer import BlockWriter
from imugi.formats.bitcode.codes import MAGIC, MODULE_VERSION, BlockId, Code, ModuleCode
from imugi.formats.bitcode.faults import Unsupported
from imugi.formats.bitcode.writing.body import write_body
from imugi.formats.bitcode.writing.symbols import SymbolWriter
from imugi.formats.bitcode.writing.tables import WriteTables
from imugi.ir.default_layouts import gpu_layout
from imugi.ir.module import Module
from imugi.support.errors import InputError


def write_bitcode(module: Module) -> bytes:
    for function in module.definitions:
        function.load()  # That may declare more.
    tables = WriteTables(module)
    try:
        symbols = SymbolWriter(tables, [*module.variables, *module.functions, *module.aliases])
        contents = _module_block(module, tables, symbols)
    except Unsupported as fault:
        raise InputError(f"bitcode cannot hold {fault}; -S writes text", module.path) from None
    identification = BlockWriter(BlockId.IDENTIFICATION)
    identification.text(Code.PRODUCER, "Imugi")
    identification.record(Code.EPOCH, [0])
    strings = BlockWriter(BlockId.STRINGS)
    strings.blob(Code.STRING, [], bytes(symbols.strings))
    file = BlockWriter()
    for block in (identification, contents, strings):
        file.block(block)
    return MAGIC + file.finish()


def _module_block(module: Module, tables: WriteTables, symbols: SymbolWriter) -> BlockWriter:
    tables.metadata.collect(module)
    metadata = tables.metadata.write(module)
    for function in module.definitions:
        for taken in [block.address for block in function.blocks if block.address is not None]:
            tables.values.constant(taken)  # So that a lazy reader knows before it reads any body.
    constants = tables.values.take_block()
    bodies = [write_body(tables, function) for function in module.definitions]

    out = BlockWriter(BlockId.MODULE)
    out.record(ModuleCode.VERSION, [MODULE_VERSION])
    for table in (tables.types.write(), tables.attributes.groups, tables.attributes.lists):
        out.block(table)
    settings: dict[int, str] = {
        ModuleCode.TRIPLE: module.triple,
        ModuleCode.LAYOUT: module.layout.text or gpu_layout(module.triple),
        ModuleCode.ASSEMBLY: module.assembly,
        ModuleCode.SOURCE_FILENAME: module.source_filename,
    }
    for code, text in settings.items():
        if text:
            out.text(code, text)
    symbols.write(out)
    tags = _names_block(BlockId.BUNDLE_TAGS, tables.bundle_tags)
    scopes = _names_block(BlockId.SYNC_SCOPES, tables.sync_scopes)
    for inner in [constants, tables.metadata.write_kinds(), metadata, tags, scopes, *bodies]:
        out.block(inner)
    return out


def _names_block(kind: int, names: Iterable[str]) -> BlockWriter:
    block = BlockWriter(kind)
    for name in names:
        block.text(Code.STRING, name)
    return block
