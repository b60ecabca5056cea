"""Finds passes by name. A built-in pass is imported only when a pipeline names it."""

import os
import sys
from typing import Final

from imugi.passes.registry import BUILT_IN_PASSES, PLUGIN_PASSES, Pass
from imugi.support.loading import load_module

_PACKAGE: Final = "imugi.passes"
_MODULES: Final[dict[str, str]] = {}
# LLVM's other names for what one of our passes does.
_ALIASES: Final = {
    "early-cse-memssa": "early-cse",
    "loop-unswitch": "simple-loop-unswitch",
    "functionattrs": "function-attrs",
}


def find_pass(name: str) -> Pass | None:
    """`loop-rotate` is in a file named `loop_rotate`, and `print<loops>` in `print_loops`."""
    if name in PLUGIN_PASSES.current:  # It replaces a built-in one.
        return PLUGIN_PASSES.current[name]
    if name not in BUILT_IN_PASSES:
        module = _modules().get(name.replace("<", "_").replace("-", "_").removesuffix(">"))
        if module is not None:
            load_module(module)
    if name not in BUILT_IN_PASSES and name in _ALIASES:
        return find_pass(_ALIASES[name])
    return BUILT_IN_PASSES.get(name)


def all_passes() -> list[Pass]:
    """Every built-in pass, and those of the plug-ins loaded so far, by name."""
    for module in _modules().values():
        load_module(module)
    passes = BUILT_IN_PASSES | PLUGIN_PASSES.current
    return [passes[name] for name in sorted(passes)]


def _modules() -> dict[str, str]:
    """The full name of each module in the folders of `passes/`, by its last part."""
    if _MODULES:
        return _MODULES
    root = sys.modules[_PACKAGE].__path__[0]
    modules: dict[str, str] = {}
    for group in sorted(os.listdir(root)):
        if "." not in group and not group.startswith("_"):
            for entry in sorted(os.listdir(os.path.join(root, group))):
                stem = entry.partition(".")[0]
                if stem and not stem.startswith("_"):
                    modules[stem] = f"{_PACKAGE}.{group}.{stem}"
    _MODULES.update(modules)
    return _MODULES
