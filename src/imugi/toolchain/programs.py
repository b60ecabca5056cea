"""Finds other programs, and runs them."""

from __future__ import annotations

import os
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable

from imugi.support.errors import InputError
from imugi.support.terminal import PROGRESS, flush_output, report
from imugi.toolchain.cleanup import on_fatal_signal

NEWEST_LLVM = 22  # Imugi may not be able to read the IR of a later clang.
_OLDEST_LLVM = 14
# Short work that we would have to do later. One piece is done while each program runs.
CHORES: list[Callable[[], object]] = []


class ProgramFailed(Exception):
    """Another program failed, and has said why."""


def find_versioned(name: str) -> str | None:
    """`name-22` or the next older one; else plain `name`."""
    names = [f"{name}-{version}" for version in range(NEWEST_LLVM, _OLDEST_LLVM - 1, -1)]
    return next(filter(None, map(shutil.which, [*names, name])), None)


def find_clang() -> str | None:
    """One that knows RISC-V, and is not too new."""
    clang = find_versioned("clang")
    if clang is not None and os.path.basename(clang) == "clang":
        major = ask([clang, "-dumpversion"]).partition(".")[0]
        if not major.isdigit() or not _OLDEST_LLVM <= int(major) <= NEWEST_LLVM:
            return None
        if "riscv64" not in ask([clang, "-print-targets"]):
            return None
    return clang


def find_zig() -> str | None:
    """The program in the `ziglang` package."""
    import importlib.util

    package = importlib.util.find_spec("ziglang")
    if package is None or package.origin is None:
        return None
    return shutil.which("zig", path=os.path.dirname(package.origin))


def find_qemu(xlen: int) -> str | None:
    return shutil.which(f"qemu-riscv{xlen}") or shutil.which(f"qemu-riscv{xlen}-static")


def ask(command: list[str]) -> str:
    """A program's answer, without any warning that it gives beside; nothing if it fails."""
    return _printed(command, subprocess.DEVNULL, False, None)


def ask_plan(
    command: list[str], may_fail: bool = False, environment: dict[str, str] | None = None
) -> str:
    """The commands that a driver would run, which it prints among its messages."""
    return _printed(command, subprocess.STDOUT, may_fail, environment)


def _printed(
    command: list[str], messages: int, may_fail: bool, environment: dict[str, str] | None
) -> str:
    try:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=messages,
            env=environment and {**os.environ, **environment},
        )
    except OSError:
        return ""
    with process:
        _do_chore()
        said = process.communicate()[0]
    return "" if process.returncode and not may_fail else os.fsdecode(said).strip()


def _do_chore() -> None:
    if CHORES:
        CHORES.pop(0)()


def execute(
    command: list[str],
    is_verbose: bool,
    captures: bool = False,
    slow: str = "",
    given: bytes | None = None,
    environment: dict[str, str] | None = None,
) -> bytes:
    """Runs a program, whose messages go to the user.

    `slow` is said if it takes long, `given` is its standard input, and `environment` adds to ours.
    """
    PROGRESS.erase()
    if is_verbose:
        print(shlex.join(command), file=sys.stderr)
    flush_output()
    try:
        process = subprocess.Popen(
            command,
            stdin=None if given is None else subprocess.PIPE,
            stdout=subprocess.PIPE if captures else None,
            env=environment and {**os.environ, **environment},
        )
    except OSError as error:
        raise InputError(f"cannot run {command[0]}: {error.strerror}") from None

    def stop() -> None:
        os.kill(process.pid, signal.SIGTERM)
        os.waitpid(process.pid, 0)  # It may be about to remove its output.

    with process, on_fatal_signal(stop):
        try:
            _do_chore()
            output = process.communicate(given, timeout=3 if slow else None)[0]
        except subprocess.TimeoutExpired:
            report(f"imugi: note: {slow}")
            output = process.communicate()[0]
        except KeyboardInterrupt:
            process.terminate()
            process.wait()
            raise
    if process.returncode < 0:
        raise InputError(f"{command[0]} was ended by signal {-process.returncode}")
    if process.returncode:
        raise ProgramFailed
    return output or b""
