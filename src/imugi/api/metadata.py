"""Metadata nodes, with Python's own strings and constants as their operands."""

from __future__ import annotations

from typing import TypeAlias

from imugi.api import core
from imugi.api.handles import Row, unwrap, wrap
from imugi.api.values import Constant, Value
from imugi.formats.text.spelling import Speller
from imugi.ir import metadata as nodes
from imugi.support.errors import EditError


class Metadata:
    """A node such as `!{!"tainted", i32 3}`. It never changes, and is equal only to itself.

    An operand is a string, a constant, another node or `None`.
    """

    __slots__ = ("_ir",)

    def __init__(self, *operands: str | Constant | Metadata | None) -> None:
        self._ir = nodes.MDNode([_to_core(each) for each in operands])

    @property
    def operands(self) -> list[str | Value | Metadata | None]:
        """Its operands. A number or a keyword in a debug node is a string."""
        return Row(map(_from_core, self._ir.operands))

    @property
    def kind(self) -> str:
        """Which debug node it is, such as `DISubprogram`. A plain node's is empty."""
        return self._ir.kind

    def field(self, name: str) -> str | Value | Metadata | None:
        """An operand of a debug node by its name, such as `line`."""
        return _from_core(self._ir.field(name))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Metadata) and other._ir is self._ir

    def __hash__(self) -> int:
        return hash(self._ir)

    def __repr__(self) -> str:
        return Speller(None).node_body(self._ir)


Operand: TypeAlias = str | Value | Metadata | None


def wrap_node(node: nodes.MDNode) -> Metadata:
    made = Metadata()
    made._ir = node
    return made


def node_to_attach(kind: str, node: Metadata | None) -> nodes.MDNode | None:
    if not kind or kind == "dbg":
        raise EditError(f"metadata of the kind '{kind}' cannot be set")
    return None if node is None else unwrap(node, nodes.MDNode)


def _to_core(operand: Operand) -> nodes.Metadata | None:
    if isinstance(operand, str):
        return nodes.MDString(operand)
    if isinstance(operand, Metadata):
        return operand._ir
    return None if operand is None else nodes.MDValue(unwrap(operand, core.Constant))


def _from_core(operand: nodes.Metadata | None) -> Operand:
    if isinstance(operand, nodes.MDString | nodes.MDWord):
        return operand.text
    if isinstance(operand, nodes.MDValue):
        value = operand.current()
        return None if value is None else wrap(value)
    return wrap_node(operand) if isinstance(operand, nodes.MDNode) else None
