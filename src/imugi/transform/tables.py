"""Constant tables that module passes make."""

from typing import Final

from imugi.ir.constants import Constant
from imugi.ir.function import Function
from imugi.ir.globals import Global, GlobalVariable
from imugi.ir.module import Module

# How the names of the tables start that these passes make, and LLVM's.
_HIDDEN: Final = ("switch.table.", "crc.table", ".crctable")


def may_read_tables(function: Function) -> bool:
    """May it come to read constant data where its source does not?

    Code in a section of its own may run before that data is mapped, or while its flash is erased.
    """
    attributes = function.attributes.function
    if function.section or attributes.string("implicit-section-name") is not None:
        return False
    return attributes.string("no-jump-tables") != "true"


def is_hidden_table(symbol: Global) -> bool:
    """Did a pass make it? Clang names `static int table[]` in `crc` alike, but that is internal."""
    return symbol.linkage == "private" and symbol.name.startswith(_HIDDEN)


def add_table(module: Module, name: str, contents: Constant) -> GlobalVariable:
    """A private, read-only array. Its name gets a number if it is taken."""
    table = GlobalVariable(module.unique_name(name), contents.type, contents)
    table.linkage = "private"
    table.unnamed_addr = "unnamed_addr"
    table.is_read_only = table.dso_local = True
    table.alignment = module.layout.preferred_alignment(contents.type.element)
    module.add(table)
    return table
