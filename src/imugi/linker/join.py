"""Joins modules, as a linker joins objects.

A name that other modules can see means one thing in the whole program. `resolution.py` chooses
which of the globals with that name stands for it: a definition beats a declaration, and a strong
one beats a weak one. The winners and all local globals then move to the new module, where a local
whose name is taken gets another. Nothing is copied. `mapping.py` rewrites each use of a loser, and
on the way makes one of the struct types and metadata that several modules have spelled alike.

    a.ll: declare i32 @f()             b.ll: define i32 @f() { ... @n ... }
          @n = internal global i32 1         @n = internal global i32 2

gives one `@f`, which uses `@n.1`. Distinct metadata is never merged, so each compile unit of the
debug info stays a unit.
"""

from __future__ import annotations

from typing import final

from imugi.ir.constants import const_aggregate, const_null, element_of
from imugi.ir.function import Function
from imugi.ir.globals import Global, GlobalAlias, GlobalVariable
from imugi.ir.intrinsics.signatures import find_intrinsic
from imugi.ir.module import Module
from imugi.ir.types import array_type
from imugi.ir.value import Value
from imugi.linker.flags import MODULE_FLAGS, merge_flags
from imugi.linker.mapping import LinkMapper
from imugi.linker.resolution import Resolution, base_of
from imugi.passes.ipo.globaldce import remove_if_unreachable
from imugi.support.errors import InputError
from imugi.support.trace import warn
from imugi.transform.symbols import CONSTRUCTORS, DESTRUCTORS


def link_modules(modules: list[Module]) -> Module:
    """One module with the contents of all. They are used up."""
    return _Joiner(modules).run()


@final
class _Joiner:
    def __init__(self, modules: list[Module]) -> None:
        self.modules = modules
        self.joined = Module()
        self.mapper = LinkMapper(self.joined)
        self.suffixes: dict[str, int] = {}  # The last number that was put after each name.

    def run(self) -> Module:
        joined, mapper = self.joined, self.mapper
        joined.source_filename = "imugi-link"
        for module in self.modules:
            for function in module.definitions:
                function.load()
            self._take_target(module)
            joined.assembly += module.assembly
            mapper.add_types(module)
            self._rename_intrinsics(module)
        resolution = Resolution(self.modules, joined.layout)
        mapper.winners = resolution.winners
        for tables in resolution.tables.values():
            self._append(tables, resolution)
        self._move(resolution)
        for symbol in joined.globals:
            mapper.rewrite(symbol)
        self._join_named_metadata()
        remove_if_unreachable(joined, resolution.orphans)
        return joined

    def _take_target(self, module: Module) -> None:
        joined = self.joined
        if not joined.layout.text and (module.layout.text or module is self.modules[0]):
            joined.layout = module.layout
        elif module.layout.text and module.layout.text != joined.layout.text:
            if module.layout.pointer_width() != joined.layout.pointer_width():
                raise InputError(
                    f"its pointers have {module.layout.pointer_width()} bits, but those of the"
                    f" modules before it have {joined.layout.pointer_width()}",
                    module.path,
                )
            warn(f"{module.path} has another data layout than the modules before it")
        if joined.triple and module.triple and module.triple != joined.triple:
            warn(f"{module.path} is for '{module.triple}', and is linked for '{joined.triple}'")
        joined.triple = joined.triple or module.triple

    def _rename_intrinsics(self, module: Module) -> None:
        """An intrinsic's name spells its types, and a struct's name may have changed."""
        for function in module.functions:
            if function.intrinsic:
                signature = self.mapper.type(function.value_type)
                known = None if signature is function.value_type else find_intrinsic(function.name)
                if known is not None:
                    function.name = known.full_name(signature) or function.name

    def _append(self, tables: list[GlobalVariable], resolution: Resolution) -> None:
        """Gives the first of these arrays the elements of all."""
        first = tables[0]
        element = self.mapper.type(first.value_type.element)
        has_keys = first.name in (CONSTRUCTORS, DESTRUCTORS)
        entries: list[Value] = []
        for table in tables:
            is_alike = table.is_read_only == first.is_read_only and table.section == first.section
            if self.mapper.type(table.value_type.element) is not element or not is_alike:
                raise InputError(
                    f"@{first.name} cannot be appended to that of {first.module.path}: they differ"
                    " in their elements' type, their section or in being constant",
                    table.module.path,
                )
            contents = table.initializer
            for index in range(table.value_type.count):
                entry = (contents and element_of(contents, index)) or const_null(element)
                # A constructor goes with the variable that it sets up, which is its third field.
                key = element_of(entry, 2) if has_keys else None
                if not (isinstance(key, Global) and key in resolution.beaten):
                    entries.append(entry)
        first.value_type = array_type(element, len(entries))
        first.initializer = const_aggregate(first.value_type, entries)

    def _move(self, resolution: Resolution) -> None:
        joined = self.joined
        symbols = [each for module in self.modules for each in module.globals]
        kept = [each for each in symbols if each not in resolution.winners]
        # An alias names a body, and goes on doing so when another body takes that one's name.
        bases = {base_of(each) for each in kept if isinstance(each, GlobalAlias)}
        hidden = [each for each in symbols if each in resolution.winners and each in bases]
        for symbol in symbols:
            symbol.parent = None
        for symbol in hidden:
            symbol.linkage, symbol.visibility, symbol.dll_storage = "internal", "", ""
            symbol.comdat = None
        taken = {each.name for each in kept if not each.is_local}
        for symbol in kept + hidden:
            if symbol.is_local and symbol.name:
                symbol.name = self._free_name(symbol.name, taken)
            if isinstance(symbol, Function):
                symbol.is_implied = False
            if symbol.comdat is not None:
                symbol.comdat = joined.comdats.setdefault(symbol.comdat.name, symbol.comdat)
            joined.add(symbol)

    def _free_name(self, wanted: str, taken: set[str]) -> str:
        name = wanted
        while name in taken:
            number = self.suffixes[wanted] = self.suffixes.get(wanted, 0) + 1
            name = f"{wanted}.{number}"
        taken.add(name)
        return name

    def _join_named_metadata(self) -> None:
        lists = self.joined.named_metadata
        for module in self.modules:
            for name, nodes in module.named_metadata.items():
                module.named_metadata[name] = [self.mapper.node(each) for each in nodes]
                lists.setdefault(name, []).extend(module.named_metadata[name])
        for name, nodes in lists.items():
            is_flags = name == MODULE_FLAGS
            lists[name] = merge_flags(self.modules) if is_flags else list(dict.fromkeys(nodes))
