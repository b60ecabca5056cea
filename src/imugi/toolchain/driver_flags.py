"""How clang's driver reads a command line: which words go together, and its other spellings."""

from __future__ import annotations

import os
import shlex

from imugi.driver.files import read_bytes
from imugi.support.errors import InputError

# Flags whose value is the next word.
_PAIRS = frozenset(
    """
    -A -B -D -F -G -I -L -MF -MJ -MQ -MT -T -U -b -e -l -o -u -x -z -load -mllvm -target
    -Xanalyzer -Xassembler -Xclang -Xclangas -Xlinker -Xpreprocessor -Xarch_host -Xarch_device
    -cxx-isystem -idirafter -iframework -iframeworkwithsysroot -imacros -imultilib -include
    -include-pch -iprefix -iquote -isysroot -isystem -isystem-after -ivfsoverlay -iwithprefix
    -iwithprefixbefore -iwithsysroot -iapinotes-modules -stdlib++-isystem -vfsoverlay --vfsoverlay
    -ccc-gcc-name -ccc-install-dir -dependency-dot -dependency-file -dumpdir
    -fmodules-user-build-path
    -fdebug-compilation-dir -ftrapv-handler -gen-cdb-fragment-path -meabi -module-dependency-dir
    -mthread-model -resource-dir -rpath -serialize-diagnostics --serialize-diagnostics -undefined
    -working-directory -specs --specs --config --imacros --include --param --rtlib --std --stdlib
    --sysroot --system-header-prefix --no-system-header-prefix --print-file-name --print-prog-name
    """.split()
)
# GCC's long names, for the flags that `Request` must recognise.
_LONG_NAMES = {
    "--assemble": "-S",
    "--compile": "-c",
    "--preprocess": "-E",
    "--dependencies": "-M",
    "--user-dependencies": "-MM",
    "--write-dependencies": "-MD",
    "--write-user-dependencies": "-MMD",
    "--optimize": "-O",
    "--verbose": "-v",
    "--shared": "-shared",
    "--static": "-static",
    "--no-standard-libraries": "-nostdlib",
    "--no-standard-includes": "-nostdinc",
    "--output": "-o",
    "--language": "-x",
    "--prefix": "-B",
    "--define-macro": "-D",
    "--undefine-macro": "-U",
    "--include-directory": "-I",
    "--library-directory": "-L",
    "--for-linker": "-Xlinker",
    "--force-link": "-u",
    "--entry": "-e",
    "--load": "-load",
    "-fpass-plugin": "-load",
    "--target": "-target",
}
_JOINED_BY_EQUALS = ("-load", "-mllvm", "--sysroot")
_JOINED = ("-o", "-x", "-B", "-u", "-z")
_NOT_JOINED = ("-undef", "-unwindlib")
_DEEPEST_RESPONSE_FILE = 20


def group_words(words: list[str]) -> list[list[str]]:
    """Each flag with its value, if that is a word apart, and each input alone."""
    groups: list[list[str]] = []
    rest = words[::-1]
    while rest:
        word = rest.pop()
        takes_next = _LONG_NAMES.get(word, word) in _PAIRS and rest
        groups.append([word, rest.pop()] if takes_next else [word])
    return groups


def usual_spelling(group: list[str]) -> list[str]:
    """`--output=x` and `-ox` are both `-o x`."""
    word = _LONG_NAMES.get(group[0], group[0])
    name, equals, value = word.partition("=")
    if word in _PAIRS and len(group) == 1:
        raise InputError(f"{group[0]} needs a value")
    if len(group) > 1:
        return [word, group[1]]
    if equals and name == "--optimize":
        return [f"-O{value}"]
    if equals and (_LONG_NAMES.get(name) in _PAIRS or name in _JOINED_BY_EQUALS):
        return [_LONG_NAMES.get(name, name), value]
    if word.startswith(_JOINED) and not word.startswith(_NOT_JOINED):
        return [word[:2], word[2:]]
    return [word]


def expand_response_files(words: list[str], files: list[str], depth: int = 0) -> list[str]:
    """Replaces each `@file` by the words in that file, whose name is added to `files`."""
    expanded: list[str] = []
    for word in words:
        path = word[1:]
        if not word.startswith("@") or not os.path.exists(path):
            expanded.append(word)
            continue
        if depth == _DEEPEST_RESPONSE_FILE:
            raise InputError("response files include each other without end", path)
        from imugi.formats.text.source import to_utf8

        try:
            inner = shlex.split(os.fsdecode(to_utf8(read_bytes(path), path)))
        except ValueError as error:
            raise InputError(str(error).lower(), path) from None
        files.append(path)
        expanded += expand_response_files(inner, files, depth + 1)
    return expanded
