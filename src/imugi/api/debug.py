"""What debug info says of the source."""

from __future__ import annotations

from imugi.analysis.cache import Analysis
from imugi.api import core
from imugi.ir.metadata import MDNode, MDValue, MDWord


class SourceLocation:
    """A place in the source. It prints as `file:line:column`."""

    __slots__ = ("_parts",)

    def __init__(self, file: str, line: int, column: int) -> None:
        self._parts = (file, line, column)

    @property
    def file(self) -> str:
        """The file's name, as the compiler was given it."""
        return self._parts[0]

    @property
    def line(self) -> int:
        """The line, from 1."""
        return self._parts[1]

    @property
    def column(self) -> int:
        """The column, from 1. It is 0 if unknown."""
        return self._parts[2]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SourceLocation) and other._parts == self._parts

    def __lt__(self, other: SourceLocation) -> bool:
        return self._parts < other._parts

    def __hash__(self) -> int:
        return hash(self._parts)

    def __repr__(self) -> str:
        return ":".join(map(str, self._parts))


def location_of(node: MDNode | None) -> SourceLocation | None:
    """Of a DILocation, or of a node that names its own file. Line 0 marks made-up code."""
    if node is None or not node.number("line"):
        return None
    file = node.node("file") or (node.node("scope") or node).node("file")
    name = "" if file is None else file.text("filename")
    return SourceLocation(name, node.number("line"), node.number("column"))


def description_of(symbol: core.Global) -> MDNode | None:
    """Its DISubprogram or DIGlobalVariable."""
    node = symbol.get_metadata("dbg")
    return node and (node.node("var") or node)


def locate_call(call: core.Instruction) -> None:
    """In a function with debug info, LLVM drops it all if a call has no location."""
    subprogram = call.function.get_metadata("dbg")
    if call.location is None and subprogram is not None:
        call.location = MDNode([MDWord("0"), subprogram], "DILocation", ["line", "scope"])


def source_name(value: core.Value) -> str | None:
    if isinstance(value, core.Global):
        node = description_of(value)
        return node and node.text("name") or None
    if isinstance(value, core.Instruction | core.Argument):
        return _VariableNames.of(value.function).names.get(value)
    return None


class _VariableNames(Analysis):
    def __init__(self, function: core.Function) -> None:
        super().__init__(function)
        self.names: dict[core.Value | None, str] = {}
        for instruction in function.instructions:
            for record in instruction.debug_records or []:
                variable = record.operands[1]
                if isinstance(variable, MDNode) and variable.text("name"):
                    for each in record.operands:
                        if isinstance(each, MDValue):
                            self.names.setdefault(each.current(), variable.text("name"))
