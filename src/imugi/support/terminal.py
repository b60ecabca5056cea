"""Messages on standard error. Only a terminal gets colour, and a line of progress."""

import os
import sys
import time
from typing import Final

_RED: Final = "31"
_GREEN: Final = "32"
_SEVERITIES: Final = {"error": "1;31", "internal error": "1;31", "warning": "1;35", "note": "1;36"}
_ERASE_LINE: Final = "\x1b[K"
_QUIET_SECONDS: Final = 2.0  # Work that ends sooner shows no progress.
_REDRAW_SECONDS: Final = 0.1


def _is_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"


def _paint(text: str, code: str) -> str:
    return f"\x1b[{code}m{text}\x1b[0m"


def has_colour() -> bool:
    return _is_terminal() and not os.environ.get("NO_COLOR")


def report(message: str) -> None:
    """Prints `place: error: cause`, or a warning or a note, and any lines below it."""
    PROGRESS.erase()
    if has_colour():
        first = message.partition("\n")[0]
        found = [
            (first.find(f": {word}: "), word) for word in _SEVERITIES if f": {word}: " in first
        ]
        if found:
            start, word = min(found)
            severity = _paint(f"{word}:", _SEVERITIES[word])
            message = f"{message[:start]}: {severity}{message[start + len(word) + 3 :]}"
    print(message, file=sys.stderr)


def flush_output() -> None:
    if sys.stdout is not None:  # It is None if the command was started with it closed.
        sys.stdout.flush()


def mend_streams() -> None:
    """For commands. Python would send the messages for a closed standard error to the output."""
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w", encoding="utf-8", errors="replace")
    reconfigure = getattr(sys.stdout, "reconfigure", None)
    if reconfigure is not None and sys.stdout.errors == "strict":
        reconfigure(errors="backslashreplace")  # The locale may lack the letters of a name.


def coloured_diff(diff: str) -> str:
    if not has_colour():
        return diff
    codes = {"-": _RED, "+": _GREEN}
    lines = diff.split("\n")
    return "\n".join(
        [_paint(line, codes[line[0]]) if line[:1] in codes else line for line in lines]
    )


class Progress:
    """One line that says what long work is at. Test `on` before building its text."""

    def __init__(self) -> None:
        self.on = False
        self._owner = 0
        self._due = 0.0
        self._is_shown = False

    def start(self) -> None:
        """For commands to call, when nothing else is going to print. The API stays silent."""
        self.on = _is_terminal()
        self._owner = os.getpid()  # Forked workers share the terminal.
        self._due = time.monotonic() + _QUIET_SECONDS

    def stop(self) -> None:
        self.erase()
        self.on = False

    def show(self, text: str) -> None:
        if not self.on or time.monotonic() < self._due or os.getpid() != self._owner:
            return
        self._due = time.monotonic() + _REDRAW_SECONDS
        self._is_shown = True
        columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80
        line = "".join([each if " " <= each <= "~" else "?" for each in f"imugi: {text}"[:500]])
        print(f"{line[: columns - 1]}{_ERASE_LINE}", end="\r", file=sys.stderr, flush=True)

    def erase(self) -> None:
        if self._is_shown:
            self._is_shown = False
            print(_ERASE_LINE, end="", file=sys.stderr, flush=True)


PROGRESS: Final = Progress()
