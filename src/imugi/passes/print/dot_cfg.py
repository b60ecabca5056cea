"""Writes each function's control-flow graph to `.NAME.dot`, for Graphviz."""

import sys
import zlib
from typing import Final

from imugi.analysis.cfg.picture import CFG
from imugi.ir.function import Function
from imugi.passes.registry import function_pass
from imugi.support.errors import InputError
from imugi.support.names import to_bytes

_LONGEST_NAME: Final = 200


@function_pass("dot-cfg", "Write each function's control-flow graph to .NAME.dot")
def dot_cfg(function: Function) -> None:
    write_graph(function, True)


def write_graph(function: Function, instructions: bool) -> None:
    path = f".{_file_stem(function)}.dot"
    print(f"Writing '{path}'...", file=sys.stderr)
    try:
        with open(path, "w", encoding="utf-8") as file:
            file.write(CFG(function, instructions).to_dot())
    except OSError as error:
        raise InputError(f"cannot write: {error.strerror}", path) from None


def _file_stem(function: Function) -> str:
    """A name can hold anything. One that has to be changed gets a checksum, to stay its own."""
    name = function.name or str(function.module.functions.index(function))
    kept = [each if each.isascii() and (each.isalnum() or each in "._-$") else "_" for each in name]
    stem = "".join(kept[:_LONGEST_NAME])
    return stem if stem == name else f"{stem}-{zlib.crc32(to_bytes(name)):08x}"
