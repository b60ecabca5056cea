"""Reports an exception as the fault of the input, of a plug-in, or of Imugi."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Final

from imugi.support.errors import InputError, WrongPass
from imugi.support.terminal import report

if TYPE_CHECKING:
    from types import TracebackType

IN_PLUGIN: Final = "in the plug-in"  # How a note on an exception that a plug-in let out begins.
# Imugi's own packages, and the libraries that it calls.
_OURS: Final = ("imugi", "__main__", "z3", "elftools", "rich", "grandalf")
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
    import errno
    import traceback

    if blame:
        notes.remove(blame[-1])
    culprit = blame[-1] if blame else plugin_at_fault(error)
    if culprit:
        traceback.print_exception(type(error), error, _users_frames(error.__traceback__))
        report(f"imugi: error: {type(error).__name__} {culprit}")
        return 1
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        report(str(InputError(f"cannot write: {error.strerror}")))
        return 1
    traceback.print_exception(error)
    plugins = loaded_plugins()
    if plugins:
        report(f"imugi: error: Imugi failed with the plug-in {', '.join(plugins)} loaded")
        print(
            "Something that it declared or changed may be the cause. Try without it.",
            file=sys.stderr,
        )
        return _SOFTWARE_ERROR
    report("imugi: internal error: this is a bug in Imugi, not in the input")
    print("For a small reproducer, run: imugi reduce FILE -- THIS COMMAND", file=sys.stderr)
    return _SOFTWARE_ERROR


def loaded_plugins() -> list[str]:
    plugins = sys.modules.get("imugi.driver.plugins")
    return [] if plugins is None else sorted(plugins.LOADED.current)


def plugin_at_fault(error: BaseException) -> str:
    """The words that blame a plug-in, if the exception came through its code; else empty.

    This finds a mistake in any kind of callback, where nobody has added a note.
    """
    frames = _users_frames(error.__traceback__) if loaded_plugins() else None
    return "" if frames is None else f"{IN_PLUGIN} {frames.tb_frame.f_code.co_filename}"


def _users_frames(frames: TracebackType | None) -> TracebackType | None:
    """The traceback from the first frame that is neither Imugi's nor Python's."""
    while frames is not None:
        package = frames.tb_frame.f_globals.get("__name__", "").partition(".")[0]
        if package and package not in _OURS and package not in sys.stdlib_module_names:
            break
        frames = frames.tb_next
    return frames
