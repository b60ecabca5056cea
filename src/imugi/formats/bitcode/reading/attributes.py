"""Reads groups of attributes and the lists that are made of them."""

from typing import Final

from imugi.formats.bitcode.attribute_records import FUNCTION_POSITION, decode_attributes
from imugi.formats.bitcode.codes import Code
from imugi.formats.bitcode.faults import Malformed
from imugi.formats.bitcode.reading.tables import ReadTables
from imugi.ir.attribute_table import TYPE_ATTRIBUTES
from imugi.ir.attributes import (
    EMPTY_SET,
    Attribute,
    AttributeList,
    AttributeSet,
    attribute_list,
    attribute_set,
)
from imugi.ir.types import Type
from imugi.ir.upgrade.attributes import upgrade_string_attributes

_MOST_PARAMETERS: Final = 1 << 16


def read_attributes(
    tables: ReadTables, groups: list[tuple[int, list[int]]], lists: list[tuple[int, list[int]]]
) -> None:
    by_number: dict[int, tuple[int, AttributeSet]] = {}
    for code, fields in groups:
        position = fields[1]
        if code != Code.ATTRIBUTE_GROUP or _MOST_PARAMETERS < position != FUNCTION_POSITION:
            raise Malformed("a group of attributes is impossible")
        decoded = decode_attributes(fields[2:], tables.types, tables.lost_hints)
        attributes = upgrade_string_attributes(decoded)
        by_number[fields[0]] = (position, attribute_set(attributes))
    for code, fields in lists:
        sets = dict([by_number[number] for number in fields])
        if code != Code.ATTRIBUTE_LIST or len(sets) != len(fields):
            raise Malformed("a list of attributes is impossible")
        function = sets.pop(FUNCTION_POSITION, EMPTY_SET)
        parameters = [sets.get(index + 1, EMPTY_SET) for index in range(max(sets, default=0))]
        made = attribute_list(function, sets.get(0, EMPTY_SET), parameters)
        tables.attribute_lists.append(made)
        if any(_lacks_type(each) for group in sets.values() for each in group.attributes):
            tables.untyped_lists.add(made)


def _lacks_type(attribute: Attribute) -> bool:
    return attribute.type is None and attribute.key in TYPE_ATTRIBUTES


def with_pointee_types(
    tables: ReadTables, attributes: AttributeList, signature: int
) -> AttributeList:
    """Completes an old `byval` or `sret`, which took its type from the pointer."""
    if attributes in tables.untyped_lists:
        for index, group in enumerate(attributes.parameters):
            for name in [each.name for each in group.attributes if _lacks_type(each)]:
                pointee = tables.pointee(tables.parameters[signature][index])
                attributes = with_type(attributes, index, name, pointee)
    return attributes


def with_type(attributes: AttributeList, index: int, name: str, type: Type) -> AttributeList:
    others = attributes.parameter(index).attributes
    return attributes.with_parameter(index, attribute_set([*others, Attribute(name, "", type)]))
