"""Named channels of commentary on standard error, for `-debug` and `-debug-only`."""

import sys
from typing import Final

from imugi.support.context import PerContext
from imugi.support.terminal import report

_WANTED: Final[PerContext[set[str]]] = PerContext(set)
EVERYTHING: Final = "*"


class Trace:
    """One channel. Test `on` before building a message."""

    def __init__(self, name: str) -> None:
        self.name = name

    @property
    def on(self) -> bool:
        wanted = _WANTED.current
        return self.name in wanted or EVERYTHING in wanted

    def say(self, message: str) -> None:
        print(message, file=sys.stderr)


def channel(name: str) -> Trace:
    return Trace(name)


def enable_channels(names: list[str]) -> None:
    """Turns on exactly these channels."""
    _WANTED.current.clear()
    _WANTED.current.update(names)


def is_tracing() -> bool:
    return bool(_WANTED.current)


def warn(message: str) -> None:
    report(f"imugi: warning: {message}")
