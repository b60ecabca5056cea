"""What a module defines or declares by name, apart from functions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from imugi.ir.attributes import EMPTY_SET
from imugi.ir.constants import Constant
from imugi.ir.metadata import MDNode
from imugi.ir.opcodes import Op
from imugi.ir.types import Type, pointer_type
from imugi.ir.value import NO_OPERANDS

if TYPE_CHECKING:
    from imugi.ir.module import Module
    from imugi.ir.number_table import NumberTable

# The words that keyword fields may hold, in the order of their numbers in bitcode.
VISIBILITIES: Final = ["", "hidden", "protected"]
DLL_STORAGES: Final = ["", "dllimport", "dllexport"]
THREAD_MODELS: Final = ["", "generaldynamic", "localdynamic", "initialexec", "localexec"]
UNNAMED_ADDRESSES: Final = ["", "unnamed_addr", "local_unnamed_addr"]
CODE_MODELS: Final = ["", "tiny", "small", "kernel", "medium", "large"]
SANITIZERS: Final = (
    "no_sanitize_address no_sanitize_hwaddress sanitize_memtag sanitize_address_dyninit"
).split()
LINKAGES: Final = {
    0: "external",
    2: "appending",
    3: "internal",
    7: "extern_weak",
    8: "common",
    9: "private",
    12: "available_externally",
    16: "weak",
    17: "weak_odr",
    18: "linkonce",
    19: "linkonce_odr",
}
SELECTIONS: Final = {1: "any", 2: "exactmatch", 3: "largest", 4: "nodeduplicate", 5: "samesize"}

_INTERPOSABLE: Final = ("weak", "linkonce", "common", "extern_weak")
_DISCARDABLE: Final = ("private", "internal", "linkonce", "linkonce_odr", "available_externally")


@final
class Comdat:
    def __init__(self, name: str, selection: str = "any") -> None:
        self.name = name
        self.selection = selection


class Global(Constant):
    """Its value is its address. Keyword fields hold the IR's own word, or "" for the default."""

    def __init__(self, opcode: int, name: str, value_type: Type, address_space: int) -> None:
        super().__init__(opcode, pointer_type(address_space), NO_OPERANDS)
        self.keeper = self
        self.name = name  # Change it with `Module.rename`.
        self.value_type = value_type
        self.parent: Module | None = None
        self.linkage = "external"
        self.visibility = ""
        self.dll_storage = ""
        self.thread_local = ""
        self.unnamed_addr = ""
        self.dso_local = False
        self.section = ""
        self.partition = ""
        self.comdat: Comdat | None = None
        self.alignment = 0
        self.metadata: list[tuple[str, MDNode]] = []  # A kind may repeat.

    @property
    def module(self) -> Module:
        assert self.parent is not None
        return self.parent

    @property
    def is_declaration(self) -> bool:
        return False

    @property
    def is_local(self) -> bool:
        """Is it unseen by other modules?"""
        return self.linkage == "internal" or self.linkage == "private"

    @property
    def implies_dso_local(self) -> bool:
        return self.is_local or (self.visibility != "" and self.linkage != "extern_weak")

    @property
    def is_interposable(self) -> bool:
        """May the linker put a definition that behaves differently in its place?"""
        if self.linkage in _INTERPOSABLE:
            return True
        if self.dso_local or self.is_local or self.visibility or self.parent is None:
            return False
        return self.parent.flag("SemanticInterposition") != 0

    @property
    def is_exact(self) -> bool:
        """Is this very definition the one that runs, rather than an equivalent one?"""
        return not self.is_declaration and (
            self.is_local or (self.linkage == "external" and not self.is_interposable)
        )

    @property
    def is_discardable(self) -> bool:
        """May it be dropped if nothing in the module uses it?"""
        return self.linkage in _DISCARDABLE

    def get_metadata(self, kind: str) -> MDNode | None:
        for name, node in self.metadata:
            if name == kind:
                return node
        return None


@final
class GlobalVariable(Global):
    def __init__(
        self,
        name: str,
        value_type: Type,
        initializer: Constant | None = None,
        address_space: int = 0,
    ) -> None:
        super().__init__(Op.VARIABLE, name, value_type, address_space)
        self._initializer = initializer
        self.table: NumberTable | None = None  # Stands for the initializer until that is asked for.
        self.is_read_only = False  # `constant` rather than `global`
        self.externally_initialized = False
        self.code_model = ""
        self.sanitizers: list[str] = []
        self.attributes = EMPTY_SET

    @property
    def initializer(self) -> Constant | None:
        if self.table is not None:
            self.initializer = self.table.as_constant()
        return self._initializer

    @initializer.setter
    def initializer(self, constant: Constant | None) -> None:
        self._initializer = constant
        self.table = None

    @property
    def is_declaration(self) -> bool:
        return self._initializer is None and self.table is None

    @property
    def known_contents(self) -> Constant | None:
        """The initializer, if every load is sure to see it."""
        if not self.is_read_only or self.externally_initialized or self.is_interposable:
            return None
        return self.initializer


@final
class GlobalAlias(Global):
    """An alias or, with `Op.IFUNC`, an ifunc, whose `target` is its resolver."""

    def __init__(
        self, opcode: int, name: str, value_type: Type, target: Constant, address_space: int = 0
    ) -> None:
        super().__init__(opcode, name, value_type, address_space)
        self.target = target
