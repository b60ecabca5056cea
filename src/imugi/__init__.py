"""Imugi: LLVM's opt and llc for RISC-V, in Python.

The public API is in `imugi.api`, and is imported on first use so that the commands start quickly.
"""

__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name.startswith("_") and name != "__all__":
        raise AttributeError(f"module 'imugi' has no attribute '{name}'")
    api = import_module("imugi.api")
    globals().update({each: getattr(api, each) for each in api.__all__}, __all__=api.__all__)
    if name not in globals():
        raise AttributeError(f"module 'imugi' has no attribute '{name}'")
    return globals()[name]


def __dir__() -> list[str]:
    from imugi.api import __all__ as names

    return [*names, "__version__"]
