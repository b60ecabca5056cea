"""The names of a module's globals in assembly, and how code reaches each."""

from __future__ import annotations

from typing import Final, final

from imugi.ir.block import Block
from imugi.ir.constants import BlockAddress
from imugi.ir.function import Function
from imugi.ir.globals import Global, GlobalAlias
from imugi.ir.metadata import MDNode, MDString
from imugi.ir.module import Module
from imugi.ir.opcodes import Op
from imugi.machine.target import TargetOptions
from imugi.mir.code import Access, Symbol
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


@final
class Symbols:
    def __init__(self, module: Module, options: TargetOptions) -> None:
        self.module = module
        self.options = options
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
        return Access.GOT if is_pic and (not is_near or value.opcode == Op.IFUNC) else Access.DIRECT
