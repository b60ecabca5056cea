"""Finds passes by name. A built-in pass is imported only when a pipeline names it."""

import os
import sys
from importlib import import_module
from typing import Final

from imugi.passes.registry import PASSES, Pass

_PACKAGE: Final = "imugi.passes"
# LLVM's other names for what one of our passes does.
_ALIASES: Final = {
    "early-cse-memssa": "early-cse",
    "loop-unswitch": "simple-loop-unswitch",
    "functionattrs": "function-attrs",
}


def find_pass(name: str) -> Pass | None:
    """`loop-rotate` is in `passes/loop_rotate.py`, and `print<loops>` in `print_loops.py`."""
    if name not in PASSES:
        stem = name.replace("<", "_").replace("-", "_").removesuffix(">")
        if stem.isascii() and stem.isidentifier():
            _import_if_present(f"{_PACKAGE}.{stem}")
    if name not in PASSES and name in _ALIASES:
        return find_pass(_ALIASES[name])
    return PASSES.get(name)


def _import_if_present(module: str) -> None:
    try:
        import_module(module)
    except ModuleNotFoundError as error:
        if error.name != module:
            raise


def all_passes() -> list[Pass]:
    """Every built-in pass, and those of the plug-ins loaded so far, by name."""
    folder = sys.modules[_PACKAGE].__path__[0]
    for stem in sorted({entry.partition(".")[0] for entry in os.listdir(folder)}):
        if stem and not stem.startswith("_"):
            import_module(f"{_PACKAGE}.{stem}")
    return [PASSES[name] for name in sorted(PASSES)]
