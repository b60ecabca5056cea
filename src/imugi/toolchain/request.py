"""A command line of `cc`, sorted by which step each word is for."""

from __future__ import annotations

import os
import re
import shlex

from imugi.driver.files import read_bytes
from imugi.support.errors import InputError
from imugi.support.trace import warn

# Flags whose value is the next word.
_FRONT_END_PAIRS = frozenset(
    "-I -D -U -include -imacros -isystem -iquote -idirafter -iprefix -iwithprefix -isysroot "
    "-MF -MT -MQ -Xclang -Xpreprocessor -Xassembler --param -include-pch".split()
)
_LINKER_PAIRS = frozenset("-l -L -T -u -e -z -Xlinker -rpath".split())
_OWN_PAIRS = frozenset("-o -x -target -mllvm -load --sysroot -B".split())
_LINKER_SWITCHES = frozenset(
    "-static -shared -pie -no-pie -static-pie -r -s -rdynamic -nostdlib -nostartfiles -nolibc "
    "-nodefaultlibs -nostdlib++ -static-libgcc -static-libstdc++".split()
)
_LINKER_PREFIXES = ("-l", "-L", "-T", "-Wl,", "-fuse-ld=", "--ld-path=", "-rtlib=", "--rtlib=")
_QUESTIONS = ("-print-", "--print-", "-dumpmachine", "-dumpversion", "-dumpfullversion")
_LEVELS = {"": "O1", "g": "O1", "0": "O0", "1": "O1", "2": "O2", "s": "Os", "z": "Oz", "fast": "O3"}
_INSTRUMENTATION = ("-fsanitize=", "-fprofile-generate", "-fprofile-instr-generate", "--coverage")
_IDLE_INSTRUMENTATION = ("-fsanitize-coverage=", "-fprofile-arcs")
_LANGUAGES = {
    **dict.fromkeys([".c"], "c"),
    **dict.fromkeys([".cc", ".cpp", ".cxx", ".c++", ".cp", ".C"], "c++"),
    **dict.fromkeys([".ll", ".bc"], "ir"),
    ".i": "cpp-output",
    ".ii": "c++-cpp-output",
    ".s": "assembler",
    ".S": "assembler-with-cpp",
    ".sx": "assembler-with-cpp",
    ".h": "c-header",
    ".hpp": "c++-header",
}
_DEEPEST_RESPONSE_FILE = 20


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
        self.stem = os.path.splitext(os.path.basename(path))[0]


class Request:
    def __init__(self, words: list[str], is_cxx: bool = False) -> None:
        self.is_cxx = is_cxx
        self.stop = Stop.LINK
        self.output = ""
        self.level = "O0"
        self.triple = ""
        self.emits_ir = False
        self.is_verbose = False
        self.questions: list[str] = []  # Such as -dumpmachine.
        self.own_flags: list[str] = []  # In the spelling of `opt`.
        self.front_end_flags: list[str] = []
        self.shared_flags: list[str] = []  # For the front end and the linker.
        self.link_items: list[str | Source] = []  # In order, which matters to the linker.
        self.inputs: list[str] = []
        self._language = "none"
        rest = expand_response_files(words)[::-1]
        while rest:
            word = rest.pop()
            if word in _FRONT_END_PAIRS or word in _LINKER_PAIRS or word in _OWN_PAIRS:
                if not rest:
                    raise InputError(f"{word} needs a value")
                self._take_pair(word, rest.pop())
            elif word.startswith("-") and word != "-":
                self._take_flag(word)
            else:
                self._take_input(word)

    @property
    def sources(self) -> list[Source]:
        return [item for item in self.link_items if isinstance(item, Source)]

    def has(self, *flags: str) -> bool:
        return any(flag in self.front_end_flags or flag in self.link_items for flag in flags)

    @property
    def linker_words(self) -> list[str]:
        """The files and flags for the linker, with each `-Wl,` taken apart."""
        items = [item for item in self.link_items if isinstance(item, str)]
        lists = [item.split(",")[1:] if item.startswith("-Wl,") else [item] for item in items]
        return [word for words in lists for word in words]

    @property
    def links_cxx(self) -> bool:
        return self.is_cxx or any(source.is_cxx for source in self.sources)

    def is_on(self, name: str) -> bool:
        """Is there a `-fname`, with no `-fno-name` after it?"""
        given = [flag for flag in self.front_end_flags if flag in (f"-f{name}", f"-fno-{name}")]
        return given[-1:] == [f"-f{name}"]

    def last_value(self, prefix: str) -> str:
        """What follows, say, `-march=` in the last such flag."""
        values = [flag[len(prefix) :] for flag in self.front_end_flags if flag.startswith(prefix)]
        return values[-1] if values else ""

    def _take_pair(self, flag: str, value: str) -> None:
        if flag == "-MF":
            self.front_end_flags.append(flag + value)
        elif flag in _FRONT_END_PAIRS:
            self.front_end_flags += [flag, value]
        elif flag in _LINKER_PAIRS:
            self.link_items += [flag, value]
        elif flag == "-o":
            self.output = value
        elif flag == "-x":
            self._language = value
        elif flag == "-target":
            self.triple = value
        elif flag == "-mllvm":
            self.own_flags.append(value)
        elif flag == "-load":
            self.own_flags.append(f"-load={value}")
        else:
            self.shared_flags += [flag, value]

    def _take_flag(self, flag: str) -> None:
        name, equals, value = flag.partition("=")
        if flag in _STOPS:
            self.stop = min(self.stop, _STOPS[flag])
            self.front_end_flags += [flag] if flag.startswith("-M") else []
        elif equals and name in ("-load", "--load", "-fpass-plugin"):
            self._take_pair("-load", value)
        elif equals and name in ("--target", "--sysroot"):
            self._take_pair("-target" if name == "--target" else name, value)
        elif flag.startswith(("-o", "-x", "-B")):
            self._take_pair(flag[:2], flag[2:])
        elif match := re.fullmatch("-Wp,(-MM?D),([^,]+)", flag):
            self.front_end_flags += [match[1], f"-MF{match[2]}"]
        elif re.fullmatch(r"-O(\d*|s|z|g|fast)", flag):
            self.level = _LEVELS.get(flag[2:], "O3")
            self.front_end_flags.append(flag)
        elif flag == "-emit-llvm":
            self.emits_ir = True
        elif flag == "-v":
            self.is_verbose = True
        elif flag.startswith(_QUESTIONS):
            self.questions.append(flag)
        elif flag in _LINKER_SWITCHES or flag.startswith(_LINKER_PREFIXES):
            self.link_items.append(flag)
        elif flag in ("-pthread", "-pg") or name in ("--gcc-toolchain", "-stdlib"):
            self.shared_flags.append(flag)
        elif flag.startswith(_INSTRUMENTATION):
            raise InputError(f"{flag} is not supported: it needs LLVM's instrumentation")
        elif flag.startswith(_IDLE_INSTRUMENTATION):
            warn(f"{flag} has no effect: it needs LLVM's instrumentation")
        elif name != "-flto":  # Objects hold machine code, so there is nothing to do at link time.
            self.front_end_flags.append(flag)

    def _take_input(self, path: str) -> None:
        language = self._language
        if language == "none":
            language = "c" if path == "-" else _LANGUAGES.get(os.path.splitext(path)[1], "")
            language = "c++" if language == "c" and self.is_cxx else language
        self.link_items.append(Source(path, language) if language else path)
        self.inputs.append(path)


def expand_response_files(words: list[str], depth: int = 0) -> list[str]:
    """Replaces each `@file` by the words in that file."""
    expanded: list[str] = []
    for word in words:
        path = word[1:]
        if not word.startswith("@") or not os.path.exists(path):
            expanded.append(word)
            continue
        if depth == _DEEPEST_RESPONSE_FILE:
            raise InputError("response files include each other without end", path)
        try:
            inner = shlex.split(os.fsdecode(read_bytes(path)))
        except ValueError as error:
            raise InputError(str(error).lower(), path) from None
        expanded += expand_response_files(inner, depth + 1)
    return expanded
