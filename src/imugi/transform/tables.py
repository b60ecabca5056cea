"""Constant tables that module passes make."""

from imugi.ir.constants import Constant
from imugi.ir.globals import GlobalVariable
from imugi.ir.module import Module


def add_table(module: Module, name: str, contents: Constant) -> GlobalVariable:
    """A private, read-only array. Its name gets a number if it is taken."""
    table = GlobalVariable(module.unique_name(name), contents.type, contents)
    table.linkage = "private"
    table.unnamed_addr = "unnamed_addr"
    table.is_read_only = table.dso_local = True
    table.alignment = module.layout.preferred_alignment(contents.type.element)
    module.add(table)
    return table
