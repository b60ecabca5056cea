"""Chooses the front end, C library and linker for a kind of RISC-V.

The choice depends only on the target and on what is installed, so that the separate commands of a
build agree. In order: clang with the system's Linux library for that ABI; clang with picolibc; the
`ziglang` package with its musl; and clang with no library, which is enough for freestanding code.
"""

from __future__ import annotations

import os
import re
import shutil
from abc import ABC, abstractmethod

from imugi.support.caches import cache_folder
from imugi.support.errors import InputError
from imugi.support.extras import install_hint
from imugi.toolchain.cc1 import words_of_plan
from imugi.toolchain.cleanup import scratch_folder
from imugi.toolchain.programs import (
    ask,
    ask_plan,
    execute,
    find_clang,
    find_versioned,
    find_zig,
)
from imugi.toolchain.request import Request
from imugi.toolchain.target import ClangTarget, elf_abi

_RUNTIME = os.path.join(os.path.dirname(__file__), "picolibc_on_linux.c")
_PACKED_DATA = os.path.join(os.path.dirname(__file__), "packed_data.ld")
_MOST_SPACES = 16  # In one path. With more, it is not found, and a warning says so.
_ZIG_CACHE = "ZIG_GLOBAL_CACHE_DIR"
_PICOLIBC = ("/usr/lib/picolibc/riscv64-unknown-elf", "/usr/local/picolibc/riscv64-unknown-elf")


class Platform(ABC):
    def __init__(self, request: Request, target: ClangTarget) -> None:
        self.request = request
        self.target = target

    @abstractmethod
    def front_end(self, is_cxx: bool) -> list[str]:
        """The start of a clang command that knows the target and its headers."""

    @abstractmethod
    def link_command(self, items: list[str], output: str, scratch: str) -> list[str]:
        """`items` are objects and the linker's flags."""

    def link(self, items: list[str], output: str, scratch: str) -> None:
        execute(self.link_command(items, output, scratch), self.request.is_verbose)

    def linker_line(self, items: list[str], scratch: str) -> list[str]:
        """What the driver would give the linker, with start files and libraries; or nothing."""
        command = self.link_command(items, os.path.join(scratch, "trial"), scratch)
        lines = [line for line in ask_plan([*command, "-###"]).split("\n") if line.startswith(' "')]
        return words_of_plan(lines[-1])[1:] if lines else []

    def needs_library(self) -> bool:
        return not self.request.has("-nostdlib", "-nodefaultlibs", "-nolibc", "-r")


class _Clang(Platform):
    """The system's clang, with whatever library it finds by itself."""

    system = "unknown-linux-gnu"

    def __init__(self, request: Request, target: ClangTarget, clang: str) -> None:
        super().__init__(request, target)
        self._clang = clang

    def front_end(self, is_cxx: bool) -> list[str]:
        mode = ["--driver-mode=g++"] if is_cxx else []
        return [self._clang, *mode, *self.target.flags(self.system), *self.request.shared_flags]

    def has_library(self) -> bool:
        start = ask([*self.front_end(False), "-print-file-name=crt1.o"])
        if not os.path.isabs(start) or not os.path.isfile(start):
            return False
        with open(start, "rb") as file:
            return elf_abi(file.read(64)) == self.target.abi

    def link_command(self, items: list[str], output: str, scratch: str) -> list[str]:
        return self._command(self.front_end(self.request.links_cxx), items, output)

    def _command(self, driver: list[str], items: list[str], output: str) -> list[str]:
        lld = find_versioned("ld.lld")
        # Named for its kind alone, lld is still the one that is found here.
        named = [item for item in items if item.startswith(("-fuse-ld=", "--ld-path="))]
        is_chosen = named not in ([], ["-fuse-ld=lld"])
        linker = [] if lld is None or is_chosen else [f"--ld-path={lld}"]
        verbose = ["-v"] if self.request.is_verbose else []
        flags = ["-Qunused-arguments", *self.request.link_flags, *verbose, *linker]
        return [*driver, *flags, *items, "-o", output]


class _Bare(_Clang):
    """The system's clang, with no C library but one that the command line names."""

    system = "unknown-elf"

    def link_command(self, items: list[str], output: str, scratch: str) -> list[str]:
        if self.needs_library() and not self.request.shared_flags:
            cause = f"found no C library for {self.target.march} with ABI {self.target.abi}"
            raise InputError(cause, detail=f"{install_hint('run')}\nOr link with -nostdlib.")
        return super().link_command(items, output, scratch)


class _Picolibc(_Clang):
    """Without a linker script or start files of the user's, it makes a program for Linux."""

    system = "unknown-elf"

    def __init__(self, request: Request, target: ClangTarget, clang: str) -> None:
        super().__init__(request, target, clang)
        self._root = next(filter(os.path.isdir, _PICOLIBC), "")
        self._gcc = shutil.which("riscv64-unknown-elf-gcc") or ""

    def front_end(self, is_cxx: bool) -> list[str]:
        headers = [] if self.request.has("-nostdinc") else ["-isystem", f"{self._root}/include"]
        return [*super().front_end(is_cxx), *headers]

    def _ask_gcc(self, question: str) -> str:
        """GCC chooses among the builds of picolibc and libgcc, but only by their exact names."""
        abi, floats = self.target.abi, self.target.float_letters
        for wanted in (f"iema{floats}c", f"iem{floats}", f"ie{floats}"):
            letters = "".join(letter for letter in wanted if letter in self.target.letters)
            command = [self._gcc, f"-march=rv{self.target.xlen}{letters}", f"-mabi={abi}"]
            folder = ask([*command, "-print-multi-directory"])
            if folder.endswith(f"/{abi}") or (folder and abi == "lp64d"):
                return ask([*command, question])
        return ""

    def has_library(self) -> bool:
        return bool(self._root and self._gcc and self._ask_gcc("-print-multi-directory"))

    def link_command(self, items: list[str], output: str, scratch: str) -> list[str]:
        request = self.request
        driver = self.front_end(False)
        folder = f"{self._root}/lib/{self._ask_gcc('-print-multi-directory')}"
        libgcc = os.path.dirname(self._ask_gcc("-print-libgcc-file-name"))
        items = [item for item in items if item != "-lm"]  # Its libc has the mathematics.
        items = ["-nostdlib", *items, f"-L{folder}", f"-L{libgcc}"]
        if self.needs_library():
            has_script = any(word.startswith(("-T", "--script")) for word in request.linker_words)
            if not request.has("-nostartfiles"):
                start = f"{folder}/crt0.o" if has_script else os.path.join(scratch, "start.o")
                if not has_script and not os.path.exists(start):
                    execute([*driver, "-O1", "-c", _RUNTIME, "-o", start], request.is_verbose)
                is_packed = request.packs_data and not has_script
                items = [*items, start, "-T", _PACKED_DATA] if is_packed else [start, *items]
            items += ["-lc", "-lgcc"]
        return self._command(driver, items, output)


class _Zig(Platform):
    """`zig clang` is a plain clang. `zig cc` knows musl, which it builds when it first links."""

    def __init__(self, request: Request, target: ClangTarget, zig: str, clang: str | None) -> None:
        """`clang` is the system's, if there is one that can link."""
        super().__init__(request, target)
        self._zig = zig
        self._clang = clang

    def _driver(self, is_cxx: bool, system: str) -> list[str]:
        target = self.target
        letters = [each for each in f"mc{target.float_letters}" if each in target.letters]
        processor = "+".join([f"-mcpu=generic_rv{target.xlen}", "a", *letters])
        command = [self._zig, "c++" if is_cxx else "cc", processor]
        return [*command, "-target", f"riscv{target.xlen}-{system}"]

    def front_end(self, is_cxx: bool) -> list[str]:
        command = [self._zig, "clang", *self.target.flags("unknown-linux-musl"), "-nostdinc"]
        if self.request.level != "O0":
            command.append("-fomit-frame-pointer")
        if not self.request.has("-nostdinc"):
            command += self._library_flags(is_cxx)
        return command + self.request.shared_flags

    def _library_flags(self, is_cxx: bool) -> list[str]:
        """The folders of the headers, and how the C++ library is set up."""
        sample = ["-x", "c++" if is_cxx else "c", "-###", "-c", os.devnull]
        with scratch_folder() as scratch:  # Each such question leaves a folder in its cache.
            command = [*self._driver(is_cxx, "linux-musl"), *sample]
            plan = ask_plan(command, True, {_ZIG_CACHE: scratch})
        words = words_of_plan(next((line for line in plan.split("\n") if '"-cc1"' in line), ""))
        if not words:
            raise InputError(f"{self._zig} does not say where its headers are", detail=plan)
        flags: list[str] = []
        for flag, value in zip(words, words[1:], strict=False):
            if flag == "-isystem" or (flag == "-D" and value.startswith("_LIBC")):
                flags += [flag, value]
        return flags

    def _stand_in(self) -> _Clang | None:
        """Firmware needs nothing of zig's, and often a flag that zig's linker refuses."""
        if self._clang is None or self.needs_library():
            return None
        return _Clang(self.request, self.target, self._clang)

    def link(self, items: list[str], output: str, scratch: str) -> None:
        slow = "zig builds its libraries once for each target; this takes a minute or two"
        command = self.link_command(items, output, scratch)
        if self._stand_in():
            execute(command, self.request.is_verbose)
        else:
            execute(command, self.request.is_verbose, slow=slow, environment=_zig_cache(scratch))

    def linker_line(self, items: list[str], scratch: str) -> list[str]:
        """Zig has to link in order to say, since only then does it build its libraries."""
        if self._stand_in():
            return super().linker_line(items, scratch)
        trial = os.path.join(scratch, "trial")
        command = [*self.link_command(items, trial, scratch), "-v"]
        said = ask_plan(command, True, _zig_cache(scratch)).split("\n")
        # The first time, it also says how it links its own start files.
        ours = [line for line in said if line.startswith("ld.lld ") and f" -o {trial} " in line]
        return _unquoted_words(ours[0])[1:] if ours else []

    def link_command(self, items: list[str], output: str, scratch: str) -> list[str]:
        request = self.request
        if clang := self._stand_in():
            return clang.link_command(items, output, scratch)
        bare = "linux-none" if request.has("-shared") else "freestanding"
        system = "linux-musl" if self.needs_library() else bare
        # Zig has its own names for machines, and builds its libraries anew for each level.
        groups = [g for g in request.front_end_groups if not re.match("-[MOgm]", g[0])]
        flags = [word for group in groups for word in group]
        pairs = zip(["", *items], items)  # Only its linker knows `-u`.
        items = [f"-Wl,-u,{item}" if last == "-u" else item for last, item in pairs if item != "-u"]
        # Without a level, zig would also build the run time of a sanitizer.
        return [*self._driver(request.links_cxx, system), "-O2", *flags, *items, "-o", output]


def _zig_cache(scratch: str) -> dict[str, str]:
    """Zig fails without a cache. Where none can be kept, it builds its libraries for each link."""
    return {_ZIG_CACHE: os.environ.get(_ZIG_CACHE) or cache_folder("zig") or scratch}


def _unquoted_words(line: str) -> list[str]:
    """Zig does not quote a path that holds a space, so pieces that name a file are one word."""
    pieces, words = line.split(" "), []
    while pieces:
        counts = range(1, min(len(pieces), _MOST_SPACES + 1) + 1)
        count = next((n for n in counts if os.path.isfile(" ".join(pieces[:n]))), 1)
        words.append(" ".join(pieces[:count]))
        del pieces[:count]
    return words


def choose_platform(request: Request, target: ClangTarget) -> Platform:
    wanted = os.environ.get("IMUGI_TOOLCHAIN", "")
    if wanted not in ("", "system", "zig"):
        raise InputError(f"IMUGI_TOOLCHAIN cannot be '{wanted}'; the choices are system, zig")
    clang = None if wanted == "zig" else find_clang()
    can_link = find_versioned("ld.lld") is not None
    if clang is not None:
        linux = _Clang(request, target, clang)
        if "--sysroot" in request.shared_flags:
            return _Bare(request, target, clang) if target.is_bare else linux
        if not target.is_bare and linux.has_library():
            return linux
        picolibc = _Picolibc(request, target, clang)
        if can_link and (target.is_bare or not target.triple) and picolibc.has_library():
            return picolibc
    zig = None if wanted == "system" else find_zig()
    if zig is not None:
        return _Zig(request, target, zig, clang if can_link else None)
    if clang is None:
        raise InputError(
            "found no C front end for RISC-V: clang 14 to 22", detail=install_hint("run")
        )
    return _Bare(request, target, clang)
