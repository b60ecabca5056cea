"""Metadata and debug records. Specialised nodes are generic here: a kind and named fields."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from imugi.ir.opcodes import Is, Op
from imugi.ir.types import METADATA
from imugi.ir.value import NO_OPERANDS, Value

if TYPE_CHECKING:
    from imugi.ir.instruction import Instruction

_NO_KEYS: Final[list[str]] = []


class Metadata:
    """Any operand of a node. `None` stands for `null`."""


@final
class MDString(Metadata):
    def __init__(self, text: str) -> None:
        self.text = text


@final
class MDWord(Metadata):
    """A field that is no reference: `42`, `true`, `DW_TAG_member`, `DIFlagA | DIFlagB`."""

    def __init__(self, text: str) -> None:
        self.text = text


@final
class MDValue(Metadata):
    """A value as metadata. It is no use of the value, so debug info never changes the code."""

    def __init__(self, value: Value) -> None:
        self.value = value
        self.formula: list[str | MDValue] | None = None  # See `debug/formulas.py`.
        self.point_at(value)

    def point_at(self, value: Value) -> None:
        self.value = value
        self.formula = None
        if Is.LOCAL[value.opcode]:
            value = self.value = self.current() or value
            if value.descriptions is not None:
                self.formula = value.descriptions[0].formula
                value.descriptions.append(self)
            elif Is.LOCAL[value.opcode]:
                value.descriptions = [self]

    def current(self) -> Value | None:
        """The value, or what took its place. None if it was erased and nothing did."""
        value = self.value
        while Is.INSTRUCTION[value.opcode]:
            instruction: Instruction = value  # type: ignore[assignment]
            if instruction.parent is not None:
                break
            replacement = value.replacement
            if replacement is None:
                return None
            value = replacement
        return value


@final
class MDNode(Metadata):
    """`!{...}`, or with a `kind` such as "DILocation", a specialised node.

    `keys` names the operands of a specialised node; those of `DIExpression` and `DIArgList` have
    no names. Nodes are shared between functions: make a new one rather than edit.
    """

    def __init__(
        self,
        operands: list[Metadata | None],
        kind: str = "",
        keys: list[str] | None = None,
        distinct: bool = False,
    ) -> None:
        self.operands = operands
        self.kind = kind
        self.keys = _NO_KEYS if keys is None else keys
        self.distinct = distinct

    def field(self, key: str) -> Metadata | None:
        keys = self.keys
        for index in range(len(keys)):
            if keys[index] == key:
                return self.operands[index]
        return None

    def node(self, key: str) -> MDNode | None:
        found = self.field(key)
        return found if isinstance(found, MDNode) else None

    def text(self, key: str) -> str:
        """A string or word field; empty if absent."""
        found = self.field(key)
        if isinstance(found, MDString):
            return found.text
        return found.text if isinstance(found, MDWord) else ""

    def number(self, key: str) -> int:
        """An integer field; 0 if absent."""
        found = self.field(key)
        return int(found.text) if isinstance(found, MDWord) else 0

    def with_field(self, key: str, value: Metadata | None) -> MDNode:
        keys = self.keys if key in self.keys else [*self.keys, key]
        operands = [value if each == key else self.field(each) for each in keys]
        return MDNode(operands, self.kind, keys, self.distinct)


@final
class MetadataOperand(Value):
    """Metadata passed to an intrinsic."""

    def __init__(self, metadata: Metadata) -> None:
        super().__init__(Op.METADATA, METADATA, NO_OPERANDS)
        self.metadata = metadata


@final
class DebugRecord:
    """`#dbg_value(...)` and its kin, with operands in the order of the text, the location last."""

    def __init__(self, kind: str, operands: list[Metadata | None]) -> None:
        self.kind = kind  # "value", "declare", "declare_value", "assign" or "label"
        self.operands = operands
