"""All that the writer numbers."""

from typing import final

from imugi.formats.bitcode.writing.attributes import AttributeTable
from imugi.formats.bitcode.writing.constants import ValueTable
from imugi.formats.bitcode.writing.metadata import MetadataTable
from imugi.formats.bitcode.writing.types import TypeTable
from imugi.ir.module import Module


@final
class WriteTables:
    def __init__(self, module: Module) -> None:
        self.types = TypeTable()
        self.attributes = AttributeTable(self.types)
        self.values = ValueTable(self.types, module.layout)
        self.metadata = MetadataTable(self.types, self.values)
        self.bundle_tags: dict[str, int] = {}
        self.sync_scopes = {"singlethread": 0, "": 1}


def intern(table: dict[str, int], name: str) -> int:
    return table.setdefault(name, len(table))
