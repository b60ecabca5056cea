"""The `imugi` command: finds the subcommand, and turns each kind of failure into an exit status."""

import _signal  # `signal` itself is slow to import.
import gc
import os
import sys
from typing import Final, NoReturn

from imugi.cli.help import COMMANDS, print_overview, version_line
from imugi.driver.failures import loaded_plugins, report_failure
from imugi.support.errors import InputError
from imugi.support.loading import load_module, use_large_pages
from imugi.support.names import did_you_mean
from imugi.support.terminal import PROGRESS, flush_output, mend_streams, report

_COMPILERS: Final = ("opt", "llc", "link", "cc", "c++", "explain")
_INTERRUPTED: Final = 130
_CLOSED_PIPE: Final = 141


def main() -> NoReturn:
    _run_and_exit(sys.argv[1:])


def opt() -> NoReturn:
    _run_and_exit(["opt", *sys.argv[1:]])


def llc() -> NoReturn:
    _run_and_exit(["llc", *sys.argv[1:]])


def cc() -> NoReturn:
    _run_and_exit(["cc", *sys.argv[1:]])


def cxx() -> NoReturn:
    _run_and_exit(["c++", *sys.argv[1:]])


def _run_and_exit(arguments: list[str]) -> NoReturn:
    is_compiler = bool(arguments) and arguments[0] in _COMPILERS
    if is_compiler:
        gc.disable()  # Nearly all the IR lives to the end: collecting would double the time.
        use_large_pages()
    if arguments[:1] in (["opt"], ["llc"]) and _signal.getsignal(_signal.SIGINT) != _signal.SIG_IGN:
        # Compiled code would not notice a KeyboardInterrupt, and these have nothing to tidy.
        _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
    sys.setrecursionlimit(10_000)
    sys.set_int_max_str_digits(0)  # The readers limit the width of integers themselves.
    mend_streams()
    status = run_command(arguments)
    if status == _CLOSED_PIPE or (is_compiler and not loaded_plugins()):
        os._exit(status)  # Skips freeing the IR. A plug-in, though, may have files to flush.
    try:
        flush_output()
    except OSError:  # It has been reported, and Python would try once more.
        os._exit(status)
    sys.exit(status)


def run_command(arguments: list[str]) -> int:
    """Runs `imugi` with these arguments in this process, and returns its exit status."""
    try:
        try:
            return _dispatch(arguments)
        finally:
            PROGRESS.stop()
            flush_output()
    except BrokenPipeError:
        return _CLOSED_PIPE
    except KeyboardInterrupt:
        return _INTERRUPTED
    except MemoryError:
        report(str(InputError("out of memory")))
        return 1
    except BaseException as failure:  # A plug-in's `sys.exit` must not pass for success.
        return report_failure(failure)


def _dispatch(arguments: list[str]) -> int:
    name = arguments[0] if arguments else "--help"
    if name == "help" and len(arguments) > 1:
        return _dispatch([arguments[1], "--help"])
    if name in ("--help", "-help", "-h", "help"):
        print_overview()
        return 0
    if name in ("--version", "-version"):
        print(version_line())
        return 0
    if name not in COMMANDS:
        raise InputError(
            f"unknown command '{name}'{did_you_mean(name, list(COMMANDS))}",
            detail=f"The commands are {', '.join(COMMANDS)}.",
        )
    status: int = load_module(f"imugi.cli.{name.replace('+', 'x')}").main(arguments[1:])
    return status
