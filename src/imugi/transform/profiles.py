"""What `pgo-instr-gen` and `pgo-instr-use` agree on: the counters, and the file that holds them.

A function has a counter for its entry, then one for each edge of each branch that has a choice. A
program appends its counts to a text file as it ends, so runs and source files simply add up:

    imugi-profile 1
    SHAPE NAME COUNT COUNT ...

The first line may repeat. NAME is escaped as in a URL, and a static function's starts with its
file's. SHAPE is a checksum of the control-flow graph, which tells counts for other code apart.
"""

from __future__ import annotations

import os
import zlib
from typing import Final
from urllib.parse import quote, unquote

from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is
from imugi.support.errors import InputError
from imugi.support.names import to_bytes

HEADER: Final = "imugi-profile 1"
DEFAULT_FILE: Final = "default.profile"
FILE_VARIABLE: Final = "IMUGI_PROFILE_FILE"


def is_profiled(function: Function) -> bool:
    return not (function.has_attribute("noprofile") or function.has_attribute("naked"))


def counted_branches(function: Function) -> list[Instruction]:
    ends = [block.terminator for block in function.blocks]
    return [each for each in ends if Is.BRANCH[each.opcode] and len(each.blocks) > 1]


def profile_name(function: Function) -> str:
    file = f"{os.path.basename(function.module.source_filename)};" if function.is_local else ""
    return quote(to_bytes(file + function.name), safe=";") or "-"


def shape_of(function: Function) -> str:
    numbers = {block: number for number, block in enumerate(function.blocks)}
    edges = [[numbers[target] for target in block.succs] for block in function.blocks]
    return f"{zlib.crc32(str(edges).encode()):08x}"


def as_parameter(path: str) -> str:
    return quote(to_bytes(path))


def file_named_by(words: list[str]) -> str:
    """A pipeline gives a path with `%3B` for `;`, `%3E` for `>` and `%25` for `%`."""
    if len(words) > 1:
        raise InputError("a profiling pass takes one parameter: the profile's file")
    return unquote(words[0], errors="surrogateescape") if words else DEFAULT_FILE


def read_profile(path: str) -> dict[str, dict[str, list[int]]]:
    """The sums of the counts, by name and then by shape."""
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            lines = file.read().splitlines()
    except OSError as error:
        raise InputError(f"cannot read the profile: {error.strerror}", path) from None
    if not lines or lines[0].strip() != HEADER:
        message = f"this is no profile of Imugi's, which starts with '{HEADER}'"
        raise InputError(message, path, 1, 1, "Run a program built with -fprofile-generate.")
    found: dict[str, dict[str, list[int]]] = {}
    for number, line in enumerate(lines):
        words = line.split()
        if not words or words == HEADER.split():
            continue
        if len(words) < 3 or not all([_is_count(each) for each in words[2:]]):
            raise InputError("expected a checksum, a name and counts", path, number + 1, 1)
        totals = found.setdefault(words[1], {}).setdefault(words[0], [0] * (len(words) - 2))
        if len(totals) != len(words) - 2:
            raise InputError(f"'{words[1]}' has had {len(totals)} counts", path, number + 1, 1)
        for index in range(len(totals)):
            totals[index] += int(words[index + 2])
    return found


def _is_count(word: str) -> bool:
    return word.isascii() and word.isdigit() and len(word) <= 20
