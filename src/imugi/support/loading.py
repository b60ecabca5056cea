"""Imports a module whose name is worked out at run time."""

import sys
from typing import Any, Final

IS_COMPILED: Final = "imugi_native__mypyc" in sys.modules


def load_module(name: str) -> Any:
    """The compiled library can find its own modules without searching the disk."""
    load = getattr(sys.modules.get("imugi_native__mypyc"), "load", None)
    if load is not None:
        return load(name)
    __import__(name)
    return sys.modules[name]
