"""Decides which units are joined, and which of their symbols the rest of the link can see.

Linkers differ in which members they take from archives, so this works with two bounds. A member is
joined only if every linker is *sure* to take it. A symbol is kept if it is mentioned by any other
file that a linker *may* take. A member between the two stays machine code, for the linker to
decide.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase

from imugi.toolchain.lto.inputs import LinkInput, LinkInputs
from imugi.toolchain.lto.record import SECTION, LtoRecord, read_record

JOINED_NAME = "joined.lto.o"
# The section of one function or variable, under -ffunction-sections or -fdata-sections.
_OWN_SECTION = re.compile(r"(\.(?:text|data\.rel\.ro|s?rodata|[st]?data|[st]?bss)\.)(.+)")


@dataclass(eq=False)
class LtoUnit:
    file: LinkInput
    record: LtoRecord
    bitcode: bytes


class LtoPlan:
    def __init__(self, inputs: LinkInputs, plugins: list[str]) -> None:
        self.inputs = inputs
        self.groups: list[list[LtoUnit]] = []  # Each becomes one object.
        self.left_out: list[tuple[LinkInput, str]] = []  # And why.
        self.placed: set[str] = set()  # Symbols whose own section a script names.
        self._providers: dict[str, list[LinkInput]] = {}
        for file in sorted(inputs.files, key=lambda each: each.position):
            for name in file.image.defined:
                self._providers.setdefault(name, []).append(file)
        self._sure = self._surely_loaded()
        units: list[LtoUnit] = []
        for file in inputs.files:
            if file in self._sure and file.is_replaceable and SECTION in file.image.section_names:
                found = read_record(file.image)
                if found is None:
                    self.left_out.append((file, "another tool or version has written it"))
                elif found[0].plugins != plugins:
                    self.left_out.append((file, "it was compiled with other plug-ins"))
                elif cause := self._obstacle(file, found[0]):
                    self.left_out.append((file, cause))
                else:
                    units.append(LtoUnit(file, *found))
        self._group(units)

    def _surely_loaded(self) -> set[LinkInput]:
        inputs = self.inputs
        loaded = {each for each in inputs.files if not each.is_lazy}
        pending = [(each, each.position) for each in inputs.files if each in loaded]
        while pending:
            file, position = pending.pop()
            for name in [] if file.image.is_shared else sorted(file.image.needed):
                first, *others = self._providers.get(name) or [file]
                if first in loaded or name in inputs.redefined:
                    continue
                # GNU ld looks only ahead, and lld takes the first. Here they agree.
                is_first = all(each.position > first.position for each in others)
                if not others or (is_first and position <= first.position):
                    loaded.add(first)
                    pending.append((first, max(position, first.position)))
        return loaded

    def _obstacle(self, file: LinkInput, record: LtoRecord) -> str:
        """What the linker does to this object that it could not do to a part of a larger one."""
        image = file.image
        for name in sorted(image.defined & self.inputs.redefined):
            return f"the linker wraps or redefines {name}"
        for name in sorted(image.strong):
            rivals = [each for each in self._providers[name] if each is not file]
            if any(self._is_certain(each, name) for each in rivals):
                return f"{name} has two definitions"
        words = self.inputs.script_words
        names = [file.path, os.path.basename(file.path), file.member or file.path]
        for pattern in sorted({part for word in words for part in word.split(":") if part}):
            is_named = any(fnmatchcase(name, pattern) for name in names)
            if is_named != fnmatchcase(JOINED_NAME, pattern):
                return f"a linker script places files by the name {pattern}"
        patterns = [word for word in words if word.startswith((".", "*")) and len(word) > 1]
        for section in image.section_names if patterns else []:
            own = _OWN_SECTION.fullmatch(section)
            if own and any(
                fnmatchcase(section, each) and not fnmatchcase(f"{own[1]}\1", each)
                for each in patterns
            ):
                if own[2] in record.locals:  # It might be renamed.
                    return f"a linker script places {section}"
                self.placed.add(own[2])
        return ""

    def _is_certain(self, file: LinkInput, name: str) -> bool:
        """Does the file define it, whatever the order of the others?"""
        return file in self._sure and not file.image.is_shared and name in file.image.strong

    def _group(self, units: list[LtoUnit]) -> None:
        """Of weak definitions the first wins, and a group takes the place of its first unit."""
        groups: dict[str, list[LtoUnit]] = {}
        kinds: dict[LinkInput, str] = {}
        for unit in units:
            file, kind = unit.file, unit.record.kind
            start = groups[kind][0].file.position if kind in groups else file.position
            overtaken = [
                name
                for name in sorted(file.image.weak)
                for other in self._providers[name]
                if other is not file
                and other.position <= file.position
                and (other.is_lazy or other.position >= start)
                and kinds.get(other) != kind
                and not self._is_certain(other, name)
            ]
            # GNU ld would then search the archives that it has overtaken, too.
            overtaken += [
                name
                for name in sorted(file.image.needed)
                for first, *others in [self._providers.get(name) or [file]]
                if others and first not in self._sure and start <= first.position < file.position
            ]
            if overtaken:
                self.left_out.append((file, f"the order decides which {overtaken[0]} is used"))
            else:
                groups.setdefault(kind, []).append(unit)
                kinds[file] = kind
        self.groups = list(groups.values())

    def outside_names(self, group: list[LtoUnit], late: Iterable[str]) -> set[str]:
        """All that the rest of the link may mention, if it also needs the `late` symbols."""
        inputs = self.inputs
        loaded = set(self._sure)
        wanted = {*late, *inputs.names, *[name for each in loaded for name in each.image.needed]}
        wanted.update([name for name in self._providers if self.is_asked_for(name)])
        wanted.update(*[each.image.common for each in loaded])
        pending = list(wanted)
        while pending:
            name = pending.pop()
            for file in self._providers.get(name.removeprefix("__real_"), []):
                if file not in loaded:
                    loaded.add(file)
                    pending += file.image.needed - wanted
                    wanted |= file.image.needed
        loaded -= {unit.file for unit in group}
        names = {*late, *inputs.names, *self.placed}
        names.update(*[each.image.mentioned for each in loaded])
        names.update(*[unit.record.named for units in self.groups for unit in units])
        return names

    def is_in_archive(self, name: str) -> bool:
        return any(each.is_lazy for each in self._providers.get(name, []))

    def is_asked_for(self, name: str) -> bool:
        return any(fnmatchcase(name, each) for each in self.inputs.symbol_patterns)
