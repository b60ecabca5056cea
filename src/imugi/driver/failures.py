"""Reports an exception as the fault of the input, of a plug-in, or of Imugi."""

import sys
from types import TracebackType
from typing import Final

from imugi.support.errors import InputError, WrongPass
from imugi.support.terminal import report

IN_PLUGIN: Final = "in the plug-in"  # How a note on an exception that a plug-in let out begins.
_WRONG: Final = 3
_SOFTWARE_ERROR: Final = 70


def report_failure(error: BaseException) -> int:
    """Prints it, and returns the exit status."""
    notes: list[str] = getattr(error, "__notes__", [])
    blame = [note for note in notes if note.startswith(IN_PLUGIN)]
    if isinstance(error, InputError) and not blame:
        report(str(error))
        return 1
    if isinstance(error, WrongPass):
        report(str(error))
        return _WRONG
    import traceback

    if blame:
        notes.remove(blame[-1])
        traceback.print_exception(type(error), error, _users_frames(error.__traceback__))
        report(f"imugi: error: {type(error).__name__} {blame[-1]}")
        return 1
    traceback.print_exception(error)
    report("imugi: internal error: this is a bug in Imugi, not in the input")
    print("For a small reproducer, run: imugi reduce FILE -- THIS COMMAND", file=sys.stderr)
    return _SOFTWARE_ERROR


def _users_frames(frames: TracebackType | None) -> TracebackType | None:
    """The traceback from the first frame that is not the driver's."""
    while frames is not None:
        package = frames.tb_frame.f_globals.get("__name__", "").partition(".")[0]
        if package not in ("imugi", "importlib"):
            break
        frames = frames.tb_next
    return frames
