"""The optional packages, which pip installs as extras."""

import shlex
import sys

from imugi.support.errors import InputError


def install_hint(extra: str) -> str:
    """It names this Python, whose pip knows Imugi's extras without looking Imugi up."""
    if sys.platform == "emscripten":
        return "That cannot run in the playground; install Imugi for it."
    return f"Install the extra with: {shlex.quote(sys.executable)} -m pip install 'imugi[{extra}]'"


def require_extra(extra: str, modules: list[str], complaint: str) -> None:
    from importlib.util import find_spec

    if any(find_spec(name) is None for name in modules):
        raise InputError(complaint, detail=install_hint(extra))
