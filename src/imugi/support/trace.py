"""Named channels of commentary on standard error, for `-debug` and `-debug-only`."""

import sys
from typing import Final

from imugi.support.terminal import report

_CHANNELS: Final[dict[str, "Trace"]] = {}
_WANTED: Final[set[str]] = set()
EVERYTHING: Final = "*"


class Trace:
    """One channel. Test `on` before building a message."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.on = name in _WANTED or EVERYTHING in _WANTED

    def say(self, message: str) -> None:
        print(message, file=sys.stderr)


def channel(name: str) -> Trace:
    if name not in _CHANNELS:
        _CHANNELS[name] = Trace(name)
    return _CHANNELS[name]


def enable_channels(names: list[str]) -> None:
    """Turns on exactly these channels, whether or not their modules are loaded yet."""
    _WANTED.clear()
    _WANTED.update(names)
    for trace in _CHANNELS.values():
        trace.on = trace.name in _WANTED or EVERYTHING in _WANTED


def is_tracing() -> bool:
    return bool(_WANTED)


def warn(message: str) -> None:
    report(f"imugi: warning: {message}")
