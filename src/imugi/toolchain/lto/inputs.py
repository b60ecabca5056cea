"""Reads a linker's command line for the files that it loads, and the names that it may mean.

Only a few flags are understood. Of all the others, and of linker scripts, it is enough to know the
words: a symbol that is named anywhere in them is kept.
"""

from __future__ import annotations

import os
import re
from dataclasses import dataclass

from imugi.driver.files import read_bytes
from imugi.support.errors import InputError
from imugi.toolchain.driver_flags import expand_response_files
from imugi.toolchain.lto.objects import ARCHIVE_MAGIC, ELF_MAGIC, ElfImage, archive_members

# Flags whose value is a script, or a list of symbols.
_SCRIPT_FLAGS = (
    "T script dT default-script version-script dynamic-list export-dynamic-symbol-list "
    "retain-symbols-file symbol-ordering-file"
).split()
# Flags whose value names no input, though it may name a file.
_OTHER_FILES = (
    "o output Map dynamic-linker I plugin soname h rpath rpath-link m z dependency-file out-implib "
    "why-extract reproduce sysroot"
).split()
_SYMBOL_FLAGS = (
    "u undefined undefined-glob require-defined e entry init fini defsym wrap "
    "export-dynamic-symbol keep-unique y trace-symbol"
).split()
_VALUED = {*_SCRIPT_FLAGS, *_OTHER_FILES, *_SYMBOL_FLAGS, "l", "library", "L", "library-path"}
_STATIC = {
    **dict.fromkeys(["static", "Bstatic", "dn", "non_shared"], True),
    **dict.fromkeys(["Bdynamic", "dy", "call_shared"], False),
}
_NAME = re.compile(r"[A-Za-z_.$][\w.$]*")
_SCRIPT_WORD = re.compile(r'"([^"]*)"|([^\s(){},;="]+)')
_ASSIGNED = re.compile(r'(PROVIDE\w*\s*\(\s*)?"?(?<![\w.$])([\w.$]+)"?\s*[-+*/&|]?=(?!=)')


@dataclass(eq=False)
class LinkInput:
    """An object, a shared library, or a member of an archive."""

    image: ElfImage
    path: str
    member: str
    position: int  # Of its word on the command line.
    is_lazy: bool  # Loaded only if it defines what another needs.
    is_replaceable: bool  # The user has named it, and not by way of a script.

    @property
    def name(self) -> str:
        return f"{self.path}({self.member})" if self.member else self.path


class LinkInputs:
    def __init__(self, users: list[str], whole: list[str]) -> None:
        """`users` are the user's words for the linker, and `whole` is all that it is given."""
        self.files: list[LinkInput] = []
        self.names = {"_start", "start", "_init", "_fini"}  # That the linker itself looks for.
        self.redefined: set[str] = set()  # By an assignment, or by `--wrap`.
        self.symbol_patterns: set[str] = set()
        self.script_words: set[str] = set()
        self.exports = False  # Every symbol that is not hidden.
        self.unknown = ""  # Why any symbol at all may be needed.
        # Why it is not even known which files are loaded.
        self.unreadable = "" if whole else "the driver does not say what it links"
        self.has_entry = False  # Named by a flag or a script.
        self._seen: set[str] = set()
        self._is_whole = self._is_lazy = False
        self._is_static = "-static" in whole
        whole = expand_response_files(whole, [])
        flags = [*_flags(users), *_flags(whole)]
        self._root = next((value for _, name, value in flags if name == "sysroot"), "")
        self._folders = [
            re.sub("^=", lambda _: self._root, value)
            for _, name, value in flags
            if name in ("L", "library-path")
        ]
        for position, name, value in _flags(users):
            self._take(name, value, position, True)
        self._is_static = "-static" in whole
        for _, name, value in _flags(
            whole
        ):  # Start files go before the user's, and libraries after.
            self._take(name, value, -1 if value.endswith(".o") else len(users), False)
        if not (self.has_entry or self.exports):
            if not any("_start" in each.image.defined for each in self.files):
                self.unknown = "no symbol is named as the entry"

    def _take(self, flag: str, value: str, position: int, is_users: bool) -> None:
        if not flag:
            self._add_file(value, position, is_users)
        elif flag in ("l", "library"):
            self._add_library(value, position, is_users)
        elif flag in _SCRIPT_FLAGS:
            self._add_file(self._find([value], ["", *self._folders]) or value, position, False)
            self.exports |= flag in ("dynamic-list", "export-dynamic-symbol-list")
        elif flag in _STATIC:
            self._is_static = _STATIC[flag]
        elif flag in ("whole-archive", "no-whole-archive"):
            self._is_whole = flag == "whole-archive"
        elif flag in ("start-lib", "end-lib"):
            self._is_lazy = flag == "start-lib"
        elif flag in (
            "shared",
            "Bshareable",
            "E",
            "rdynamic",
            "export-dynamic",
            "dynamic-list-data",
        ):
            self.exports = True
        elif flag in ("r", "i", "relocatable", "Ur"):
            self.unknown = "the output is an object"
        elif flag == "wrap":
            self.redefined.add(value)
            self.names.update([value, f"__wrap_{value}"])
        elif flag not in _OTHER_FILES:
            self.names.update(_NAME.findall(value))
            self.has_entry |= flag in ("e", "entry") and _NAME.fullmatch(value) is not None
            if flag == "defsym":
                self.redefined.add(value.partition("=")[0].strip())
            elif flag in _SYMBOL_FLAGS:
                self.symbol_patterns.add(value)

    def _find(self, names: list[str], folders: list[str]) -> str:
        paths = [os.path.join(folder, name) for folder in folders for name in names]
        return next(filter(os.path.isfile, paths), "")

    def _add_library(self, name: str, position: int, is_users: bool) -> None:
        names = [f"lib{name}.so", f"lib{name}.a"][self._is_static :]
        path = self._find([name[1:]] if name.startswith(":") else names, self._folders)
        if path:
            self._add_file(path, position, is_users)
        elif not is_users:  # The driver may know the user's by itself, as zig knows `-lm`.
            self.unreadable = f"-l{name} was not found"

    def _add_file(self, path: str, position: int, is_users: bool) -> None:
        if not os.path.isfile(path):
            self.names.update(_NAME.findall(path))  # Perhaps the value of some flag.
            if path.endswith((".o", ".a", ".so")):
                self.unreadable = f"{path} cannot be read"
            return
        real = os.path.realpath(path)
        data = b"" if real in self._seen else read_bytes(path)
        if real in self._seen and is_users and self._is_whole:
            self.unreadable = f"{path} is named twice"
        self._seen.add(real)
        try:
            if data.startswith(ARCHIVE_MAGIC):
                members = [
                    (name, _image(each))
                    for name, each in archive_members(data, path)
                    if b"\0" in each
                ]
                is_lazy = not self._is_whole
                for name, image in members:
                    self.files.append(LinkInput(image, path, name, position, is_lazy, is_users))
            elif b"\0" in data:
                image = _image(data)
                is_own = is_users and not self._is_lazy
                self.files.append(LinkInput(image, path, "", position, self._is_lazy, is_own))
                for name in image.libraries:
                    found = self._find([name], [os.path.dirname(path), *self._folders])
                    self._add_file(found, position, False)
            else:
                self._add_script(os.fsdecode(data), path, position)
        except (*ElfImage.DAMAGE, InputError):  # The linker will say so, if it cannot either.
            self.unreadable = f"{path} cannot be read"

    def _add_script(self, text: str, path: str, position: int) -> None:
        text = re.sub(r"/\*.*?\*/", " ", text, flags=re.S)
        self.names.update(_NAME.findall(text))
        self.has_entry |= re.search(r"\bENTRY\s*\(", text) is not None
        self.redefined.update([name for provide, name in _ASSIGNED.findall(text) if not provide])
        self._folders += re.findall(r'SEARCH_DIR\s*\(\s*"?=?([^")]*?)"?\s*\)', text)
        words = [quoted or plain for quoted, plain in _SCRIPT_WORD.findall(text)]
        self.names.update(words)
        self.script_words.update(words)
        folders = ["", os.path.dirname(path), *self._folders]
        loaded = re.findall(
            r'\bINCLUDE\s+("[^"]*"|[^\s;]+)|\b(?:INPUT|GROUP|STARTUP)\s*\(((?:[^()]|\([^()]*\))*)',
            text,
        )
        listed = _SCRIPT_WORD.findall(" ".join([part for parts in loaded for part in parts]))
        # A file that is named only where its sections are placed is loaded too.
        placed = [word for word in words if re.fullmatch(r"[^*?:]+\.(o|obj|a)", word)]
        for word in [*[quoted or plain for quoted, plain in listed], *placed]:
            if word.startswith("-l"):
                self._add_library(word[2:], position, False)
            elif found := self._find([self._root + word.lstrip("="), word], folders):
                self._add_file(found, position, False)
            elif word != "AS_NEEDED" and word not in placed:
                self.unreadable = f"{path} names {word}, which was not found"


def _image(data: bytes) -> ElfImage:
    if not data.startswith(ELF_MAGIC):
        raise ValueError("not ELF")
    return ElfImage(data)


def _flags(words: list[str]) -> list[tuple[int, str, str]]:
    """Each one's position, its name without dashes, and its value. A file has no name."""
    found: list[tuple[int, str, str]] = []
    rest = list(enumerate(words))[::-1]
    while rest:
        position, word = rest.pop()
        name, equals, value = word.lstrip("-").partition("=")
        if not word.startswith("-"):
            name, value = "", word
        elif name in _VALUED and not (equals and len(name) == 1):
            value = value if equals or not rest else rest.pop()[1]
        elif re.match(r"-[lLu]|-T(?!(text|data|bss|\w+-segment)\b)|-e(?!xport-|h-frame)", word):
            name, value = word[1], word[2:]
        found.append((position, name, value))
    return found
