"""Loads plug-ins: Python files, and installed packages with an `imugi.plugins` entry point."""

import os
import sys
from collections.abc import Callable
from typing import Final

from imugi.driver.failures import IN_PLUGIN
from imugi.driver.files import read_bytes
from imugi.support.context import PerContext
from imugi.support.errors import DeclarationError, InputError

_GROUP: Final = "imugi.plugins"
LOADED: Final[PerContext[set[str]]] = PerContext(set)
# Python runs a module once, but what a plug-in's own modules declare belongs to one context.
_IMPORTED: Final[set[str]] = set()
_IMPORTED_HERE: Final[PerContext[set[str]]] = PerContext(set)
_FOLDERS: Final[set[str]] = set()  # That have been put on Python's path.


def load_plugin(file: str | os.PathLike[str]) -> None:
    """Runs a plug-in's file, once in each context. It is read anew, so no edit is missed."""
    path = os.fspath(file)
    whole_path = os.path.realpath(path)
    if whole_path in LOADED.current:
        return
    if path.endswith((".so", ".dylib", ".dll")):
        raise InputError("this is a plug-in for LLVM; Imugi's plug-ins are Python files", path)
    _finish_starting()
    import atexit
    from types import ModuleType

    source = read_bytes(path)
    module = ModuleType(f"imugi_plugin_{len(LOADED.current)}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    folder = os.path.dirname(whole_path)
    _search_beside(folder)
    LOADED.current.add(whole_path)
    atexit.register(module.__dict__.clear)  # Flushes files left open, as the collector may not.
    try:
        code = compile(source, path, "exec")
        _run_afresh(lambda: exec(code, module.__dict__), folder)
    except DeclarationError as error:
        raise _placed(error) from None
    except Exception as error:
        error.add_note(f"{IN_PLUGIN} {path}")
        raise


def _search_beside(folder: str) -> None:
    """A plug-in may import the files beside it, though an earlier one had some of those names."""
    if folder not in sys.path:
        sys.path.append(folder)
        _FOLDERS.add(folder)
    others = [each for each in sys.path if each in _FOLDERS and each != folder]
    sys.path[:] = [each for each in sys.path if each not in others] + others


def _placed(error: DeclarationError) -> InputError:
    """At the innermost line that is not Imugi's."""
    file, line = error.file, error.line
    frames = None if line else error.__traceback__
    while frames is not None:
        if frames.tb_frame.f_globals.get("__name__", "imugi").partition(".")[0] != "imugi":
            file, line = frames.tb_frame.f_code.co_filename, frames.tb_lineno
        frames = frames.tb_next
    return InputError(error.message, file, line, 1, error.detail)


def load_installed_plugins() -> None:
    if not _may_be_installed():
        return
    _finish_starting()
    from importlib.metadata import entry_points

    by_name = {f"{each.name} = {each.value}": each for each in entry_points(group=_GROUP)}
    for name in sorted(by_name.keys() - LOADED.current):
        LOADED.current.add(name)
        try:
            _run_afresh(by_name[name].load, package=by_name[name].module.partition(".")[0])
        except Exception as error:
            error.add_note(f"{IN_PLUGIN} '{name}', which -disable-installed-plugins leaves out")
            raise


def _finish_starting() -> None:
    from imugi.startup import finish_starting

    finish_starting()


def _run_afresh(run: Callable[[], object], folder: str = "", package: str = "") -> None:
    """Runs a plug-in, whose own modules are those in `folder` or in `package`."""
    for name in _IMPORTED - _IMPORTED_HERE.current:
        sys.modules.pop(name, None)
    before = set(sys.modules)
    run()
    for name in sys.modules.keys() - before:
        top = name.partition(".")[0]
        path = getattr(sys.modules.get(top), "__file__", None) or ""
        home = os.path.dirname(path.removesuffix(f"{os.sep}__init__.py"))
        if top == package or (home != "" and os.path.realpath(home) == folder):
            _IMPORTED.add(name)
            _IMPORTED_HERE.current.add(name)


def _may_be_installed() -> bool:
    """A quick look, since importing `importlib.metadata` would double the time to start."""
    for folder in sys.path:
        try:
            entries = os.listdir(folder or ".")
        except OSError:
            continue
        for entry in entries:
            if entry.endswith((".dist-info", ".egg-info")):
                path = f"{folder or '.'}/{entry}/entry_points.txt"
                if os.access(path, os.R_OK) and _GROUP.encode() in read_bytes(path):
                    return True
    return False
