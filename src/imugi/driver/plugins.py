"""Loads plug-ins: Python files, and installed packages with an `imugi.plugins` entry point."""

import os
import sys
from types import ModuleType
from typing import Final

from imugi.driver.failures import IN_PLUGIN
from imugi.driver.files import read_bytes
from imugi.support.errors import InputError

_GROUP: Final = "imugi.plugins"
LOADED: Final[set[str]] = set()


def load_plugin(path: str) -> None:
    """Runs a plug-in's file, once. It is compiled afresh, so an edit is never missed."""
    whole_path = os.path.realpath(path)
    if whole_path in LOADED:
        return
    if path.endswith((".so", ".dylib", ".dll")):
        raise InputError("this is a plug-in for LLVM; Imugi's plug-ins are Python files", path)
    import atexit

    source = read_bytes(path)
    module = ModuleType(f"imugi_plugin_{len(LOADED)}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    sys.path.append(os.path.dirname(whole_path))  # It may import the files beside it.
    LOADED.add(whole_path)
    atexit.register(module.__dict__.clear)  # Flushes files left open, as the collector may not.
    try:
        exec(compile(source, path, "exec"), module.__dict__)
    except Exception as error:
        error.add_note(f"{IN_PLUGIN} {path}")
        raise


def load_installed_plugins() -> None:
    if not _may_be_installed():
        return
    from importlib.metadata import entry_points

    by_name = {f"{each.name} = {each.value}": each for each in entry_points(group=_GROUP)}
    for name in sorted(by_name.keys() - LOADED):
        LOADED.add(name)
        try:
            by_name[name].load()
        except Exception as error:
            error.add_note(f"{IN_PLUGIN} '{name}', which -disable-installed-plugins leaves out")
            raise


def _may_be_installed() -> bool:
    """A quick look, since importing `importlib.metadata` would double the time to start."""
    for folder in sys.path:
        try:
            entries = os.listdir(folder or ".")
        except OSError:
            continue
        for entry in entries:
            path = f"{folder or '.'}/{entry}/entry_points.txt"
            if entry.endswith((".dist-info", ".egg-info")) and os.access(path, os.R_OK):
                if _GROUP.encode() in read_bytes(path):
                    return True
    return False
