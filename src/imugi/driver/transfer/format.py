"""What the two ends of a transfer agree on."""

import gc
from typing import Final

from imugi.ir.attributes import AttributeList
from imugi.ir.constants import Constant, InlineAsm
from imugi.ir.metadata import MDNode
from imugi.ir.types import Type


class Recipe:
    """A recipe is a tuple: one of these, then what the thing is made of."""

    TYPE: Final = 0
    INT: Final = 1
    FLOAT: Final = 2
    BYTES: Final = 3
    PLAIN: Final = 4
    EXPRESSION: Final = 5
    DECLARATION: Final = 6
    INLINE_ASM: Final = 7
    METADATA_OPERAND: Final = 8
    ATTRIBUTES: Final = 9
    DETAILS: Final = 10
    ATTACHMENTS: Final = 11
    RECORDS: Final = 12
    STRING: Final = 13
    WORD: Final = 14
    CONSTANT_VALUE: Final = 15
    LOCAL_VALUE: Final = 16
    ERASED_VALUE: Final = 17
    NODE: Final = 18
    NOTHING: Final = 19


class Has:
    """The bits that say which of an instruction's fields follow, in this order."""

    BLOCKS: Final = 1
    FLAGS: Final = 2
    PREDICATE: Final = 4
    SUBTYPE: Final = 8
    ALIGNMENT: Final = 16
    ATTRIBUTES: Final = 32
    DETAILS: Final = 64
    LOCATION: Final = 128
    METADATA: Final = 256
    RECORDS: Final = 512
    NAME: Final = 1024


def shared_objects() -> dict[int, object]:
    """By `id`, all that bodies may share. Call it just before the fork.

    It asks the collector, since a reader holds things for the bodies that it has yet to load.
    """
    found: dict[int, object] = {}
    for thing in gc.get_objects():
        if isinstance(thing, MDNode):
            if thing.kind != "DIArgList":  # That names values of the body that is to be replaced.
                found[id(thing)] = thing
        elif isinstance(thing, (Constant, Type, AttributeList, InlineAsm)):
            found[id(thing)] = thing
    return found
