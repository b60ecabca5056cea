"""Runs a RISC-V program in QEMU, or in the built-in emulator."""

from __future__ import annotations

import os
import signal
import subprocess
import sys

from imugi.support.extras import require_extra

_SYSTEM_LIBRARIES = "/usr/riscv64-linux-gnu"
_PASSED_ON = "SIGTERM SIGHUP SIGINT SIGQUIT SIGUSR1 SIGUSR2".split()
_SET_PARENT_DEATH_SIGNAL = 1  # For Linux's `prctl`.


def run_in_qemu(qemu: str, path: str, arguments: list[str]) -> int:
    """`arguments` begin with the program's name. A signal gives 128 plus its number."""
    environment = dict(os.environ)
    if os.path.isdir(_SYSTEM_LIBRARIES):
        environment.setdefault("QEMU_LD_PREFIX", _SYSTEM_LIBRARIES)
    command = [qemu, "-0", arguments[0], os.path.abspath(path), *arguments[1:]]
    status = _run_in_our_place(command, environment)
    if status >= 0:
        return status
    return _report_signal(arguments[0], -status, (signal.strsignal(-status) or "signal").lower())


def _run_in_our_place(command: list[str], environment: dict[str, str]) -> int:
    """The program gets the signals that are sent to us, and does not outlive us."""
    import ctypes

    watched = [signal.SIGCHLD, *[getattr(signal, name) for name in _PASSED_ON]]
    prctl = getattr(ctypes.CDLL(None), "prctl", None)
    on_child_exit = signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # If ignored, it never comes.
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, watched)

    def prepare() -> None:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
        if prctl is not None:
            prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)

    try:
        process = subprocess.Popen(command, env=environment, preexec_fn=prepare)
        while process.poll() is None:
            received = signal.sigwaitinfo(watched)
            # One from the terminal has no sender, and has reached the program already.
            if received.si_signo != signal.SIGCHLD and received.si_pid:
                process.send_signal(received.si_signo)
        return process.returncode
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
        signal.signal(signal.SIGCHLD, on_child_exit)


def _report_signal(name: str, number: int, cause: str) -> int:
    if number != signal.SIGPIPE:
        print(f"{name}: {cause}", file=sys.stderr)
    return 128 + number


def require_unicorn() -> None:
    complaint = "the built-in emulator needs unicorn and pyelftools"
    require_extra("run", ["unicorn", "elftools"], complaint)


def run_in_unicorn(program: bytes, arguments: list[str], is_profiled: bool) -> int:
    from imugi.simulate.process import Process
    from imugi.simulate.processor import Fault

    process = Process(program, arguments, is_profiled)
    # Python cannot act on Ctrl-C while unicorn runs.
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        status = process.run()
    except Fault as fault:
        status = _report_signal(arguments[0], fault.signal, str(fault))
    finally:
        signal.signal(signal.SIGINT, handler)
    if is_profiled:
        print(process.profile(), file=sys.stderr)
    return status
