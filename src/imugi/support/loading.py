"""What the library of a compiled install offers, where there is one: see the folder `native`."""

import sys
from typing import Any, Final

_LIBRARY: Final = sys.modules.get("imugi_native__mypyc")
IS_COMPILED: Final = _LIBRARY is not None


def load_module(name: str) -> Any:
    """As `import_module`. The library can find its own without searching the disk."""
    load = getattr(_LIBRARY, "load", None)
    if load is not None:
        return load(name)
    __import__(name)
    return sys.modules[name]


def use_large_pages() -> None:
    """This bears on the whole process, so it is for commands and not for the API."""
    use = getattr(_LIBRARY, "use_large_pages", None)
    if use is not None:
        use()
