"""Tidies up when a signal ends the process, where no `finally` would run."""

from __future__ import annotations

import os
import shutil
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_SIGNALS = [
    getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGQUIT") if name in dir(signal)
]
_PENDING: list[Callable[[], object]] = []


@contextmanager
def on_fatal_signal(tidy: Callable[[], object]) -> Iterator[None]:
    """Runs `tidy` if a signal ends the process within the block.

    Keep long computations out of the block: compiled code does not stop for a Python handler.
    """
    if not _PENDING:
        _swap_handlers(signal.SIG_DFL, _tidy_and_die)
    _PENDING.append(tidy)
    try:
        yield
    finally:
        del _PENDING[-1:]
        if not _PENDING:
            _forget()


def _swap_handlers(old: object, new: Callable[[int, object], None] | signal.Handlers) -> None:
    if threading.current_thread() is threading.main_thread():
        for number in _SIGNALS:
            if signal.getsignal(number) == old:  # One that `nohup` has ignored stays so.
                signal.signal(number, new)


def _forget() -> None:
    _PENDING.clear()
    _swap_handlers(_tidy_and_die, signal.SIG_DFL)


def _tidy_and_die(number: int, frame: object) -> None:
    while _PENDING:
        with suppress(OSError):
            _PENDING.pop()()
    _forget()
    signal.raise_signal(number)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)  # A worker must not remove its parent's files.


@contextmanager
def scratch_folder() -> Iterator[str]:
    import tempfile

    folder = tempfile.TemporaryDirectory(prefix="imugi-")
    with folder as path, on_fatal_signal(folder.cleanup):
        yield path


@contextmanager
def kept_on_failure(path: str, scratch: str) -> Iterator[None]:
    """Puts the file back, with its date, unless the block succeeds. Linkers remove it at once."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        yield
        return
    copy = shutil.copy2(path, os.path.join(scratch, "old-output"), follow_symlinks=False)

    def put_back() -> None:
        with suppress(OSError):  # Where we may not write, neither could the linker.
            if os.path.lexists(path):
                os.unlink(path)
            shutil.copy2(copy, path, follow_symlinks=False)

    try:
        with on_fatal_signal(put_back):
            yield
    except BaseException:
        put_back()
        raise
