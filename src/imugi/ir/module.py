"""A module: globals by name, and what applies to them all."""

from __future__ import annotations

from typing import final

from imugi.ir.constants import ConstantInt
from imugi.ir.default_layouts import default_layout
from imugi.ir.function import Function
from imugi.ir.globals import Comdat, Global, GlobalAlias, GlobalVariable
from imugi.ir.layout import DataLayout
from imugi.ir.metadata import MDNode, MDString, MDValue, Metadata
from imugi.ir.types import Type
from imugi.ir.value import display
from imugi.support.errors import EditError


@final
class Module:
    def __init__(self, path: str = "") -> None:
        self.path = path  # The file that it was read from, for messages.
        self.source_filename = ""
        self.triple = ""
        self.layout = DataLayout("")
        self.assembly = ""  # `module asm`; each line ends with a newline.
        # Read only: `add` and `remove` keep these and `symbols` in step.
        self.variables: list[GlobalVariable] = []
        self.functions: list[Function] = []
        self.aliases: list[GlobalAlias] = []
        self.symbols: dict[str, Global] = {}
        self.intrinsics: set[str] = set()  # The base names of all that were ever declared.
        self.comdats: dict[str, Comdat] = {}
        self.struct_types: list[Type] = []  # The identified ones.
        self.named_metadata: dict[str, list[MDNode]] = {}
        self.handle: object = None  # What stands for it in `imugi.api`.

    @property
    def globals(self) -> list[Global]:
        return [*self.variables, *self.aliases, *self.functions]

    @property
    def definitions(self) -> list[Function]:
        """A snapshot of the functions that have a body."""
        return [function for function in self.functions if not function.is_declaration]

    def retarget(self, triple: str) -> None:
        """Sets the triple and, as LLVM's tools do, the layout if the module states none."""
        if triple != self.triple:
            self.triple = triple
            if not self.layout.text:
                self.layout = default_layout(triple)

    def trust_attributes(self) -> None:
        """Takes it that they hold of the bodies as they are now. See `driver.promises`."""
        for function in self.functions:
            function.trusted_edits = function.edits

    @property
    def has_untrusted_edits(self) -> bool:
        for function in self.functions:
            if function.edits != function.trusted_edits and not function.is_declaration:
                return True
        return False

    def get_function(self, name: str) -> Function | None:
        found = self.symbols.get(name)
        return found if isinstance(found, Function) else None

    def declare_function(self, name: str, type: Type) -> Function:
        """The function of this name, declared now if it is new. Its type may be another."""
        found = self.get_function(name)
        if found is None:
            found = Function(name, type, self.layout.program_address_space)
            self.add(found)
        return found

    def unique_name(self, name: str) -> str:
        candidate = name
        number = 0
        while candidate in self.symbols:
            number += 1
            candidate = f"{name}.{number}"
        return candidate

    def add(self, symbol: Global) -> None:
        self._register(symbol)
        symbol.parent = self
        if isinstance(symbol, Function):
            self.functions.append(symbol)
            if symbol.intrinsic:
                self.intrinsics.add(symbol.intrinsic)
        elif isinstance(symbol, GlobalVariable):
            self.variables.append(symbol)
        elif isinstance(symbol, GlobalAlias):
            self.aliases.append(symbol)

    def remove(self, symbols: list[Global]) -> None:
        """Removes globals that nothing uses any more. Metadata that names one reads as null."""
        for symbol in symbols:
            self.symbols.pop(symbol.name, None)
            symbol.parent = None
        self.variables = [each for each in self.variables if each.parent is self]
        self.functions = [each for each in self.functions if each.parent is self]
        self.aliases = [each for each in self.aliases if each.parent is self]

    def move_functions_last(self, functions: list[Function]) -> None:
        moved = set(functions)
        self.functions = [each for each in self.functions if each not in moved] + functions

    def rename(self, symbol: Global, name: str) -> None:
        if name != symbol.name and name in self.symbols:
            raise EditError(f"the module already has a global named @{name}")
        self.symbols.pop(symbol.name, None)
        symbol.name = name
        self._register(symbol)

    def flag_metadata(self, name: str) -> Metadata | None:
        """The value of a module flag."""
        for node in self.named_metadata.get("llvm.module.flags", []):
            key = node.operands[1] if len(node.operands) == 3 else None
            if isinstance(key, MDString) and key.text == name:
                return node.operands[2]
        return None

    def flag(self, name: str) -> int:
        """An integer module flag; 0 if absent."""
        found = self.flag_metadata(name)
        value = found.value if isinstance(found, MDValue) else None
        return value.unsigned if isinstance(value, ConstantInt) else 0

    def _register(self, symbol: Global) -> None:
        if symbol.name in self.symbols:
            raise EditError(f"the module already has a global named @{symbol.name}")
        if symbol.name:
            self.symbols[symbol.name] = symbol

    def __repr__(self) -> str:
        return display(self)
