"""A quicker start for `opt` and `llc`, whose launcher (native/imugi) runs Python with `-S`.

That flag leaves out the modules `site` and `os`, which are a tenth of a short run. In a plain
virtual environment, all that we need of `site` is a few folders on the path, and most of what we
need of `os` is built into Python. Anything less plain gets the usual start, and so does a plug-in.
"""

import sys

# The code in these files bears only on the building of packages.
_HARMLESS = ("distutils-precedence.pth", "_virtualenv.pth")
_PUT_OFF: set[str] = set()  # Of `site` and `os`.


def start_quickly(environment: str, packages: str) -> None:
    """Takes the folder of a virtual environment, and its site-packages."""
    _PUT_OFF.add("site")
    try:
        folders = _folders(environment, packages)
    except (OSError, UnicodeError):
        folders = []
    if not folders:
        finish_starting()
        return
    sys.path += folders
    if "os" not in sys.modules:
        _put_off_os()
    if "importlib" not in sys.modules:
        _open_library()


def finish_starting() -> None:
    """Does what `-S` left out, so that other people's code finds Python as it always is."""
    if "site" in _PUT_OFF:
        _PUT_OFF.remove("site")
        _real_os()
        import site

        site.main()


def _folders(environment: str, packages: str) -> list[str]:
    """Those that `site` would put on the path; none if it would do more than that."""
    import posix

    if "include-system-site-packages = false" not in _lines(f"{environment}/pyvenv.cfg"):
        return []
    folders = [packages]
    for name in sorted(posix.listdir(packages)):
        if name.endswith(".pth") and name not in _HARMLESS:
            for line in _lines(f"{packages}/{name}"):
                if not line.startswith("/"):
                    return []
                folders.append(line.rstrip())
    return folders


def _lines(path: str) -> list[str]:
    with open(path, "rb", buffering=0) as file:
        return file.read().decode().splitlines()


def _open_library() -> None:
    """mypyc's run time asks `importlib`, once, for classes that are built into Python."""
    inner, outer = sys.modules["_frozen_importlib"], sys.modules["_frozen_importlib_external"]
    stand_in = type(sys)("importlib")
    vars(stand_in).update(
        ModuleSpec=inner.ModuleSpec, ExtensionFileLoader=outer.ExtensionFileLoader
    )
    lent = {"importlib": stand_in, "importlib.machinery": stand_in, "importlib._bootstrap": inner}
    sys.modules.update(lent)
    try:
        __import__("imugi.support")
    finally:
        for name in lent:
            del sys.modules[name]


def _put_off_os() -> None:
    """Its stand-in has the built-in functions and `path`, and asks the real one for the rest."""
    import posix

    _PUT_OFF.add("os")
    stand_in = sys.modules["os"] = type(sys)("os")
    names = vars(stand_in)
    names.update({name: each for name, each in vars(posix).items() if name[:2] != "__"})
    del names["environ"]  # That of `os` is another thing.
    names["__getattr__"] = _from_real_os
    import posixpath

    sys.modules["os.path"] = posixpath
    names.update(path=posixpath, sep=posixpath.sep)


def _from_real_os(name: str) -> object:
    if name == "__path__" or name.startswith("O_"):  # The real one has no more of these.
        raise AttributeError(name)
    return getattr(_real_os(), name)


def _real_os() -> object:
    if "os" in _PUT_OFF:
        _PUT_OFF.remove("os")
        del sys.modules["os"]
    import os

    return os
