"""The names of a module's globals in assembly, and how code reaches each."""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.options import CodegenOptions
from imugi.codegen.vetting import Vetter
from imugi.ir.block import Block
from imugi.ir.constants import BlockAddress
from imugi.ir.function import Function
from imugi.ir.globals import Global, GlobalAlias, GlobalVariable
from imugi.ir.metadata import MDNode, MDString
from imugi.ir.module import Module
from imugi.ir.opcodes import Op
from imugi.machine.target import TargetOptions
from imugi.mir.operands import Access, Symbol
from imugi.support.errors import InputError

_PLAIN: Final = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.$"


def spell_symbol(name: str) -> str:
    """A symbol's or a section's name, in quotes if it must be."""
    if name.strip(_PLAIN) == "" and name[:1] not in "0123456789$" and name != ".":
        return name
    if "\n" in name or "\r" in name or "\0" in name:
        raise InputError(f"assembly cannot spell the name {name!r}: it has a line break or a zero")
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'


def flag_text(module: Module, name: str) -> str:
    """A module flag that is a string, or a list that starts with one; else empty."""
    found = module.flag_metadata(name)
    if isinstance(found, MDNode) and found.operands:
        found = found.operands[0]
    return found.text if isinstance(found, MDString) else ""


def listed_in(module: Module, name: str) -> set[Global]:
    """The members of a list such as `llvm.used`."""
    found: set[Global] = set()
    variable = module.symbols.get(name)
    if isinstance(variable, GlobalVariable) and variable.initializer is not None:
        for member in variable.initializer.operands:
            while member.opcode == Op.EXPRESSION:
                member = member.operands[0]
            if isinstance(member, Global):
                found.add(member)
    return found


@final
class Symbols:
    def __init__(
        self, module: Module, options: TargetOptions, requests: CodegenOptions, vetter: Vetter
    ) -> None:
        self.module = module
        self.options = options
        self.requests = requests
        self.vetter = vetter
        self.sections: dict[Global, str] = {}  # The directive of each that is in no usual one.
        self.only_called: set[Function] = set()  # Known only where it matters.
        self.in_musttail: set[Function] = set()  # Likewise: those that make or take such a call.
        self.shadowed: list[str] = []  # Names of library routines that a local must give up.
        self._is_shared_library = options.is_pic and module.flag("PIE Level") == 0
        self.small_data_limit = 0 if options.is_pic else module.flag("SmallDataLimit")
        self.function_index = {function: index for index, function in enumerate(module.functions)}
        self.globals = module.globals
        self.global_index = {each: index for index, each in enumerate(self.globals)}
        self._unnamed: dict[Global, str] = {}
        for each in self.globals:
            if not each.name:
                self._unnamed[each] = f"__unnamed_{len(self._unnamed) + 1}"
        self._symbols: dict[Global, Symbol] = {}
        self._label_numbers: dict[Function, dict[Block, int]] = {}
        # Variables that lie at a known distance from an anchor, which they can share.
        self.anchored: dict[Global, tuple[Symbol, int]] = {}

    def raw_name(self, value: Global) -> str:
        name = value.name or self._unnamed[value]
        if name.startswith("\x01"):
            return name[1:]
        return ".L" + name if value.linkage == "private" else name

    def of(self, value: Global) -> Symbol:
        found = self._symbols.get(value)
        if found is None:
            name = spell_symbol(self.raw_name(value))
            found = self._symbols[value] = Symbol(name, self._access(value))
        return found

    def nearest(self, value: Global) -> Symbol:
        """What code refers to: a private second label, if the definition has one."""
        if not self.has_local_label(value):
            return self.of(value)
        return Symbol(spell_symbol(f".L{self.raw_name(value)}$local"))

    def has_local_label(self, value: Global) -> bool:
        """In a shared library, the linker takes every exported name to be open to interposition."""
        return (
            self._is_shared_library
            and value.dso_local
            and value.linkage == "external"
            and not (value.visibility or value.thread_local or value.is_declaration)
            and value.comdat is None
            and not isinstance(value, GlobalAlias)
        )

    def routine(self, name: str, argument_count: int, caller: Function) -> Symbol:
        """A function of the run-time library. A local may stand in for it, if it can be one."""
        local = self.module.symbols.get(name)
        if local is not None and local.is_local and name not in self.shadowed:
            fits = isinstance(local, Function) and len(local.arguments) == argument_count
            pinned = listed_in(self.module, "llvm.used")
            pinned |= listed_in(self.module, "llvm.compiler.used")
            is_meant = isinstance(local, Function) and local in pinned
            if (not fits or local is caller) and not is_meant:
                self.shadowed.append(name)
        return self.external(name)

    def external(self, name: str) -> Symbol:
        """A symbol of the run-time library."""
        defined = self.module.symbols.get(name)
        if defined is not None:
            return self.of(defined)
        return Symbol(spell_symbol(name), Access.GOT if self.options.is_pic else Access.DIRECT)

    def block_label(self, address: BlockAddress) -> str:
        """Empty if the block is gone."""
        function = address.function
        numbers = self._label_numbers.get(function)
        if numbers is None:
            taken = [block for block in function.blocks if block.address is not None]
            numbers = self._label_numbers[function] = {each: n for n, each in enumerate(taken)}
        if address.block is None or address.block not in numbers:
            return ""
        return f".Laddress{self.function_index[function]}_{numbers[address.block]}"

    def _access(self, value: Global) -> int:
        is_pic = self.options.is_pic
        is_near = value.dso_local or value.is_local or bool(value.visibility)
        model = value.thread_local
        if isinstance(value, GlobalAlias) and isinstance(value.target, Global):
            model = model or value.target.thread_local
        if model:
            is_executable = not is_pic or self.module.flag("PIE Level") != 0
            if model == "localexec" or (is_executable and is_near):
                return Access.LOCAL_EXEC
            is_initial = is_executable or model == "initialexec"
            return Access.INITIAL_EXEC if is_initial else Access.GENERAL_DYNAMIC
        if value.linkage == "extern_weak":  # Null may be out of the program counter's reach.
            return Access.GOT if is_pic or self.options.code_model != "small" else Access.DIRECT
        if self._is_shared_library and not (
            value.is_local or value.visibility or value.is_declaration
        ):
            return Access.GOT
        return Access.GOT if is_pic and (not is_near or value.opcode == Op.IFUNC) else Access.DIRECT
