"""Numbers lists of attributes, and the groups that they are made of, as they are first used."""

from typing import final

from imugi.formats.bitcode.attribute_records import FUNCTION_POSITION, encode_attribute
from imugi.formats.bitcode.bit_writer import BlockWriter
from imugi.formats.bitcode.codes import BlockId, Code
from imugi.formats.bitcode.faults import Unsupported
from imugi.formats.bitcode.writing.types import TypeTable
from imugi.ir.attributes import NO_ATTRIBUTES, AttributeList, AttributeSet
from imugi.support.trace import warn


@final
class AttributeTable:
    def __init__(self, types: TypeTable) -> None:
        self.groups = BlockWriter(BlockId.ATTRIBUTE_GROUPS)
        self.lists = BlockWriter(BlockId.ATTRIBUTE_LISTS)
        self._types = types
        self._group_numbers: dict[tuple[int, AttributeSet], int] = {}
        self._list_numbers = {NO_ATTRIBUTES: 0}
        self._warnings: set[str] = set()

    def number(self, attributes: AttributeList) -> int:
        found = self._list_numbers.get(attributes)
        if found is None:
            groups = [self._group(FUNCTION_POSITION, attributes.function)]
            for position, group in enumerate([attributes.result, *attributes.parameters]):
                groups.append(self._group(position, group))
            self.lists.record(Code.ATTRIBUTE_LIST, [group for group in groups if group])
            found = self._list_numbers[attributes] = len(self._list_numbers)
        return found

    def _group(self, position: int, group: AttributeSet) -> int:
        """0 if it has nothing to write."""
        found = self._group_numbers.get((position, group))
        if found is None:
            fields = self._fields(group)
            found = len(self._group_numbers) + 1 if fields else 0
            self._group_numbers[position, group] = found
            if fields:
                self.groups.record(Code.ATTRIBUTE_GROUP, [found, position, *fields])
        return found

    def _fields(self, group: AttributeSet) -> list[int]:
        fields: list[int] = []
        for attribute in group.attributes:
            try:
                fields += encode_attribute(attribute, self._types.number)
            except Unsupported as fault:
                if str(fault) not in self._warnings:
                    self._warnings.add(str(fault))
                    warn(f"bitcode cannot hold {fault}, so it is left out; -S would keep it")
        return fields
