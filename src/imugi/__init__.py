"""Imugi: LLVM's opt and llc for RISC-V, in Python.

The public API is in `imugi.api`, and is imported on first use so that the commands start quickly.
"""

__version__ = "0.1.0"
TYPE_CHECKING = False  # As that of `typing`, which is slow to import.

if TYPE_CHECKING:
    from imugi.api import *  # noqa: F403
else:

    def _api():
        from importlib import import_module

        return import_module("imugi.api")

    def __getattr__(name):
        if not name.startswith("_") or name == "__all__":
            api = _api()
            globals().update({each: getattr(api, each) for each in ["__all__", *api.__all__]})
        if name not in globals():
            raise AttributeError(f"module 'imugi' has no attribute '{name}'")
        return globals()[name]

    def __dir__():
        return [*_api().__all__, "__version__"]
