"""A command line of `cc`, sorted by which step each word is for."""

from __future__ import annotations

import os
import re

from imugi.support.errors import InputError
from imugi.support.hints import TYPE_CHECKING
from imugi.toolchain.driver_flags import expand_response_files, group_words, usual_spelling

if TYPE_CHECKING:
    from imugi.toolchain.own_target import PluginTarget

_LINKER_PAIRS = frozenset("-l -L -T -u -e -z -Xlinker -rpath".split())
_LINKER_SWITCHES = frozenset(
    "-static -shared -pie -no-pie -static-pie -r -s -rdynamic -nostdlib -nostartfiles -nolibc "
    "-nodefaultlibs -nostdlib++ -static-libgcc -static-libstdc++".split()
)
_LINKER_PREFIXES = ("-l", "-L", "-T", "-Wl,", "-fuse-ld=", "--ld-path=", "-rtlib=", "--rtlib=")
_QUESTIONS = ("-print-", "--print-", "-dumpmachine", "-dumpversion", "-dumpfullversion")
_LEVELS = {"": "O1", "g": "Og", "0": "O0", "1": "O1", "2": "O2", "s": "Os", "z": "Oz", "fast": "O3"}
_VECTORISER = re.compile("-f(no-)?(?:tree-)?(slp-)?vectorize")
# With these clang takes steps of its own after the IR, or none at all.
_OTHER_STEPS = re.compile(r"-###|--?(save-temps|via-file-asm|fembed-bitcode)(=(?!off).*)?")
# Beside a number of processes. There is one kind of link-time optimisation, and one form of object.
_LTO_KINDS = {
    "-flto": ("", "full", "thin", "auto", "jobserver"),
    "-flto-jobs": ("all",),
    "-fno-lto": ("",),
}
_LTO_FORMS = ("-ffat-lto-objects", "-fno-fat-lto-objects", "-fuse-linker-plugin")
_LANGUAGES = {
    **dict.fromkeys(".cc .cpp .cxx .c++ .cp .C .CC .CPP .CXX .C++".split(), "c++"),
    **dict.fromkeys(".hpp .hh .hxx .H".split(), "c++-header"),
    **dict.fromkeys([".ll", ".bc"], "ir"),
    **dict.fromkeys([".s", ".asm"], "assembler"),
    **dict.fromkeys([".S", ".sx"], "assembler-with-cpp"),
    ".c": "c",
    ".h": "c-header",
    ".i": "cpp-output",
    ".ii": "c++-cpp-output",
}
_AS_CXX = {"c": "c++", "c-header": "c++-header", "cpp-output": "c++-cpp-output"}
# If these went to the link, clang's driver would have them compiled without Imugi.
_OTHER_LANGUAGES = frozenset(
    ".m .mm .M .mi .mii .cl .clcpp .cu .hip .cppm .ccm .cxxm .c++m .iim .pcm .pch .gch .ast "
    ".f .F .for .FOR .fpp .FPP .f90 .F90 .f95 .F95 .adb .ads".split()
)
_PROFILING = {
    **dict.fromkeys(["-fprofile-generate", "-fprofile-instr-generate"], "pgo-instr-gen"),
    **dict.fromkeys(["-fprofile-use", "-fprofile-instr-use"], "pgo-instr-use"),
}


class Stop:
    """The last step to take. Of two, the earlier wins."""

    PREPROCESS, CHECK, COMPILE, ASSEMBLE, LINK = range(5)


_STOPS = {
    **dict.fromkeys(["-E", "-M", "-MM"], Stop.PREPROCESS),
    "-fsyntax-only": Stop.CHECK,
    "-S": Stop.COMPILE,
    "-c": Stop.ASSEMBLE,
}


class Source:
    def __init__(self, path: str, language: str) -> None:
        self.path = path
        self.language = language
        self.is_cxx = language.startswith("c++")
        self.is_header = language.endswith("-header")
        self.stem = os.path.splitext(os.path.basename(path))[0]


class Request:
    def __init__(self, words: list[str], is_cxx: bool = False) -> None:
        self.is_cxx = is_cxx
        self.stop = Stop.LINK
        self.output = ""
        self.level = "O0"
        self.profiling = ""  # The pass that -fprofile-generate or -fprofile-use puts first.
        self.triple = ""
        self.own_target: PluginTarget | None = None  # Known once the plug-ins are loaded.
        self.emits_ir = False
        self.is_verbose = False
        self.groups_variables = True
        self.uses_lto = False
        self.lto_jobs = 0  # From `-flto=N`.
        self.packs_data = False  # So that cache misses do not depend on the size of the code.
        self.questions: list[str] = []  # Such as -dumpmachine.
        self.own_flags: list[str] = []  # In the spelling of `opt`.
        self.front_end_groups: list[list[str]] = []  # Each flag, with any value.
        self.shared_flags: list[str] = []  # For the front end and the linker.
        self.link_items: list[str | Source] = []  # In order, which matters to the linker.
        self.inputs: list[str] = []
        self.response_files: list[str] = []
        self.idle_language = ""  # That of an `-x` which no input follows.
        self._language = "none"
        for group in group_words(expand_response_files(words, self.response_files)):
            word, *value = usual_spelling(group)
            if value:
                self._take_pair(word, value[0])
            elif word.startswith("-") and word != "-":
                self._take_flag(word)
            else:
                self._take_input(word)
        if self.last_value("-fcf-protection=") in ("branch", "full"):
            # Clang's default is a scheme of labels that no back end builds. The user's own wins.
            self.front_end_groups.insert(0, ["-mcf-branch-label-scheme=unlabeled"])

    @property
    def clang_groups(self) -> list[list[str]]:
        """Without the names of cores that only Imugi knows."""
        return [group for group in self.front_end_groups if not names_own_core(group[0])]

    @property
    def front_end_flags(self) -> list[str]:
        return [word for group in self.clang_groups for word in group]

    @property
    def link_flags(self) -> list[str]:
        """Clang's driver sees the front end's flags again when it links, as -fopenmp needs."""
        groups = [group for group in self.clang_groups if not group[0].startswith("-M")]
        return [word for group in groups for word in group]

    @property
    def files_read(self) -> list[str]:
        """All that the command line names and that may be a file which the build reads."""
        included = [group[1] for group in self.front_end_groups if _is_included(group)]
        words = self.linker_words
        scripts = [word[2:].partition("=")[2] or word[2:] for word in words if _is_script(word)]
        scripts += [after for word, after in zip(words, words[1:]) if word in ("-T", "--script")]
        return [*self.inputs, *self.response_files, *included, *scripts]

    @property
    def sources(self) -> list[Source]:
        return [item for item in self.link_items if isinstance(item, Source)]

    @property
    def pipeline(self) -> str:
        return self.with_profiling(f"default<{self.level}>")

    def with_profiling(self, passes: str) -> str:
        return ",".join(filter(None, [self.profiling, passes]))

    def has(self, *flags: str) -> bool:
        return any([flag] in self.front_end_groups or flag in self.link_items for flag in flags)

    @property
    def linker_words(self) -> list[str]:
        """The files and flags for the linker, with each `-Wl,` taken apart."""
        items = [item for item in self.link_items if isinstance(item, str) and item != "-Xlinker"]
        lists = [item.split(",")[1:] if item.startswith("-Wl,") else [item] for item in items]
        return [word for words in lists for word in words]

    @property
    def links_cxx(self) -> bool:
        return self.is_cxx or any(source.is_cxx for source in self.sources)

    def last_value(self, prefix: str) -> str:
        """What follows, say, `-march=` in the last such flag."""
        flags = [group[0] for group in self.front_end_groups if group[0].startswith(prefix)]
        return flags[-1][len(prefix) :] if flags else ""

    def vectorisers_off(self) -> list[str]:
        """The attribute for each that `-fno-vectorize` or `-fno-slp-vectorize` turns off."""
        found = [_VECTORISER.fullmatch(group[0]) for group in self.front_end_groups]
        is_off = {bool(each[2]): bool(each[1]) for each in found if each}  # The last flag wins.
        if not is_off:
            return []
        from imugi.ir.vector_limits import NO_LOOP_VECTORS, NO_STRAIGHT_VECTORS

        return [NO_STRAIGHT_VECTORS if slp else NO_LOOP_VECTORS for slp in is_off if is_off[slp]]

    def _take_pair(self, flag: str, value: str) -> None:
        if flag == "-MF":
            self.front_end_groups.append([flag + value])
        elif flag in _LINKER_PAIRS:
            self.link_items += [flag, value]
        elif flag == "-o":
            self.output = value
        elif flag == "-x":
            self._language = value
            self.idle_language = "" if value == "none" else value
        elif flag == "-target":
            self.triple = value
        elif flag == "-mllvm" and value.startswith("-riscv-v-vector-bits-"):
            self.front_end_groups.append([flag, value])
        elif flag == "-mllvm":
            self.own_flags.append(value)
        elif flag == "-load":
            self.own_flags.append(f"-load={value}")
        elif flag in ("--sysroot", "-B"):
            self.shared_flags += [flag, value]
        else:
            self.front_end_groups.append([flag, value])

    def _take_flag(self, flag: str) -> None:
        name = flag.partition("=")[0]
        if flag == "-report-instructions":
            self.own_flags.append(flag)
        elif flag in _STOPS:
            self.stop = min(self.stop, _STOPS[flag])
            self.front_end_groups += [[flag]] if flag.startswith("-M") else []
        elif match := re.fullmatch("-Wp,(-MM?D),([^,]+)", flag):
            self.front_end_groups += [[match[1]], [f"-MF{match[2]}"]]
        elif re.fullmatch(r"-O(\d*|s|z|g|fast)", flag):
            self.level = _LEVELS.get(flag[2:], "O3")
            self.front_end_groups.append([flag])
        elif flag == "-fcf-protection":
            self.front_end_groups.append(["-fcf-protection=full"])
        elif flag == "-fcoverage-mapping":  # Clang would ask for a profile flag that it never sees.
            raise InputError(f"{flag} is not supported")
        elif flag == "-emit-llvm":
            self.emits_ir = True
        elif name in _PROFILING:
            self.profiling = _profiling_pass(name, flag.partition("=")[2])
        elif undone := _PROFILING.get(name.replace("-fno-", "-f", 1)):
            self.profiling = "" if self.profiling.startswith(undone) else self.profiling
        elif flag in ("-mglobal-merge", "-mno-global-merge"):  # Clang has them only for ARM.
            self.groups_variables = flag == "-mglobal-merge"
        elif flag == "-v":
            self.is_verbose = True
        elif flag.startswith(_QUESTIONS):
            self.questions.append(flag)
        elif flag in _LINKER_SWITCHES or flag.startswith(_LINKER_PREFIXES):
            self.link_items.append(flag)
        elif flag == "-pthread" or name in ("--gcc-toolchain", "--gcc-install-dir", "-stdlib"):
            self.shared_flags.append(flag)
        elif _OTHER_STEPS.fullmatch(flag):
            hint = "-v shows the commands, and -E, -S and -emit-llvm stop at each step."
            raise InputError(f"{flag} is not supported", detail=hint)
        elif name in ("-flto", "-fno-lto", "-flto-jobs"):
            self._take_lto(name, flag.partition("=")[2])
        elif flag not in _LTO_FORMS:
            self.front_end_groups.append([flag])

    def _take_lto(self, name: str, value: str) -> None:
        if value.isdecimal() and name != "-fno-lto":
            self.lto_jobs = int(value)
        elif value not in _LTO_KINDS[name]:
            raise InputError(f"{name} cannot be '{value}'")
        if name != "-flto-jobs":
            self.uses_lto = name == "-flto"

    def _take_input(self, path: str) -> None:
        language, self.idle_language = self._language, ""
        if language == "none":
            suffix = os.path.splitext(path)[1]
            if suffix in _OTHER_LANGUAGES:
                raise InputError(f"a {suffix} file is not supported as an input", path)
            language = "c" if path == "-" else _LANGUAGES.get(suffix, "")
            language = _AS_CXX.get(language, language) if self.is_cxx else language
        self.link_items.append(Source(path, language) if language else path)
        self.inputs.append(path)


def _profiling_pass(flag: str, path: str) -> str:
    from imugi.transform.profiles import DEFAULT_FILE, as_parameter

    if not path or flag == "-fprofile-generate" or os.path.isdir(path):
        path = os.path.join(path, DEFAULT_FILE)
    return f"{_PROFILING[flag]}<{as_parameter(path)}>"


def names_own_core(flag: str) -> bool:
    if not flag.startswith(("-mtune=", "-mcpu=")):
        return False
    from imugi.cores.choose import is_own_core

    return is_own_core(flag.partition("=")[2])


def _is_included(group: list[str]) -> bool:
    return len(group) == 2 and group[0].lstrip("-") in ("include", "imacros")


def _is_script(word: str) -> bool:
    return word.startswith(("-T", "--script=", "--version-script="))
