"""The files, scopes and variables that a function's debug info names."""

from __future__ import annotations

import os.path
from typing import final

from imugi.codegen.emit.data import quoted
from imugi.codegen.emit.dwarf.expressions import encode_expression
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import DebugRecord, MDNode, MDValue
from imugi.support.names import to_bytes


def nodes_in(holder: MDNode | None) -> list[MDNode]:
    return [] if holder is None else [each for each in holder.operands if isinstance(each, MDNode)]


def is_wanted(unit: MDNode | None) -> bool:
    """A unit may be there only to give remarks their lines."""
    return unit is not None and unit.text("emissionKind") not in ("", "NoDebug", "0")


def enclosing_scope(node: MDNode | None) -> MDNode | None:
    """Passes those scopes that only change the file."""
    while node is not None and node.kind == "DILexicalBlockFile":
        node = node.node("scope")
    return node


@final
class Files:
    """Numbers files in the order of asking: from 0 in DWARF 5, and from 1 before."""

    def __init__(self, main: MDNode | None, version: int, has_own_tables: bool) -> None:
        self.has_own_tables = has_own_tables  # See `line_table.py`.
        self._first = int(version < 5 or has_own_tables)
        self.directory = "" if main is None else main.text("directory")
        self.main_name = self._path(main)
        self._by_path = {self.main_name: self._first}
        self._by_node: dict[MDNode | None, int] = {None: self._first}

    def _path(self, file: MDNode | None) -> str:
        if file is None:
            return "<unknown>"
        name = file.text("filename") or "<stdin>"
        directory = file.text("directory")
        is_near = directory == self.directory and not self.has_own_tables
        return name if is_near else os.path.join(directory, name)

    def number(self, holder: MDNode) -> int:
        """Of the file that a scope, a type or a variable is in."""
        file = holder.node("file")
        if file not in self._by_node:
            following = self._first + len(self._by_path)
            self._by_node[file] = self._by_path.setdefault(self._path(file), following)
        return self._by_node[file]

    @property
    def paths(self) -> list[str]:
        return list(self._by_path)

    def directives(self) -> list[str]:
        if self.has_own_tables:
            return []
        directory = quoted(to_bytes(self.directory or ".")) + " "
        return [
            f"\t.file\t{number} {'' if number else directory}{quoted(to_bytes(path))}"
            for path, number in self._by_path.items()
        ]


@final
class Variable:
    def __init__(self, index: int, node: MDNode, is_inlined: bool) -> None:
        from imugi.transform.debug_variables import size_in_bits

        self.index = index
        self.node = node
        self.size = size_in_bits(node)  # 0 if it is not known.
        self.is_own_parameter = node.number("arg") != 0 and not is_inlined
        self.has_records = False
        self.alloca: Instruction | None = None  # If it lives there all the time.
        self.expression: MDNode | None = None


@final
class LexicalScope:
    """A function or a block; or one inlined copy of that, if it has a `call`."""

    def __init__(
        self, index: int, node: MDNode, call: MDNode | None, parent: LexicalScope | None
    ) -> None:
        self.index = index
        self.node = node
        self.call = call
        self.parent = parent
        self.variables: dict[MDNode, Variable] = {}


@final
class FunctionScopes:
    """Parents come before their children in `all`, and the function's own is first."""

    def __init__(self, function: Function, subprogram: MDNode, files: Files) -> None:
        self.subprogram = subprogram
        self.files = files
        self.all = [LexicalScope(0, subprogram, None, None)]
        self.variables: list[Variable] = []
        self._scopes: dict[tuple[MDNode, MDNode | None], LexicalScope] = {
            (subprogram, None): self.all[0]
        }
        self.places: dict[MDNode, tuple[int, LexicalScope]] = {}  # Each location's file and scope.
        self.file = files.number(subprogram)
        for instruction in function.instructions:
            location = instruction.location
            if location is not None and location not in self.places:
                node = location.node("scope") or subprogram
                scope = self._scope(node, location.node("inlinedAt"))
                self.places[location] = (files.number(node), scope)
            for record in instruction.debug_records or []:
                self._read(record)
        for node in nodes_in(subprogram.node("retainedNodes")):
            self._variable(node, None)

    def _scope(self, start: MDNode | None, call: MDNode | None) -> LexicalScope:
        missing: dict[tuple[MDNode, MDNode | None], None] = {}
        scope = self.all[0]
        node = enclosing_scope(start)
        while node is not None and (node, call) not in missing:
            if (node, call) in self._scopes:
                scope = self._scopes[node, call]
                break
            missing[node, call] = None
            if node.kind != "DISubprogram":
                node = enclosing_scope(node.node("scope"))
            elif call is None:  # Another function's, which cannot be in this one.
                return scope
            else:
                node = enclosing_scope(call.node("scope"))
                call = call.node("inlinedAt")
        for key in list(missing)[::-1]:
            scope = self._scopes[key] = LexicalScope(len(self.all), key[0], key[1], scope)
            self.all.append(scope)
        return scope

    def _variable(self, node: MDNode, call: MDNode | None) -> Variable | None:
        if node.kind != "DILocalVariable":
            return None
        variables = self._scope(node.node("scope"), call).variables
        if node not in variables:
            variables[node] = Variable(len(self.variables), node, call is not None)
            self.variables.append(variables[node])
        return variables[node]

    def variable_of(self, record: DebugRecord) -> Variable | None:
        node = None if record.kind == "label" else record.operands[1]
        location = record.operands[-1]
        if not isinstance(node, MDNode) or not isinstance(location, MDNode):
            return None
        return self._variable(node, location.node("inlinedAt"))

    def _read(self, record: DebugRecord) -> None:
        variable = self.variable_of(record)
        if variable is None:
            return
        value, _, expression = record.operands[:3]
        address = value.current() if isinstance(value, MDValue) else None
        is_same = not variable.has_records or address is variable.alloca
        variable.has_records = True
        variable.alloca = None
        if record.kind == "declare" and is_same and isinstance(address, Instruction):
            if isinstance(expression, MDNode) and encode_expression(expression) is not None:
                variable.alloca = address
                variable.expression = expression
