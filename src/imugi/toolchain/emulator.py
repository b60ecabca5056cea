"""Runs a RISC-V program in QEMU, or in the built-in simulator."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from imugi.cores.model import Core
from imugi.isa.custom import custom_instructions
from imugi.simulate.boards import board_for
from imugi.simulate.endings import Fault
from imugi.support.errors import InputError
from imugi.support.extras import require_extra
from imugi.toolchain.programs import find_qemu

if TYPE_CHECKING:
    from imugi.simulate.process import Process

_SYSTEM_LIBRARIES = "/usr/riscv64-linux-gnu"
_PASSED_ON = "SIGTERM SIGHUP SIGINT SIGQUIT SIGUSR1 SIGUSR2".split()
_SET_PARENT_DEATH_SIGNAL = 1  # For Linux's `prctl`.


class Emulation:
    """How a program is to be run, and what is to be learnt from the run."""

    def __init__(self, emulator: str) -> None:
        if emulator not in ("", "qemu", "builtin", "unicorn"):
            raise InputError(f"--emulator cannot be '{emulator}'; the choices are qemu, builtin")
        self.emulator = emulator
        self.core: Core | None = None
        self.counts_cycles = False
        self.is_profiled = False
        self.board = ""
        self.trace = ""
        self.vector_length = 0
        self.is_harsh = False
        self.gdb_port: int | None = None

    def choose_qemu(self, xlen: int, program: bytes = b"") -> str | None:
        """None stands for the simulator. Without the program, it may yet turn out to be needed."""
        needs = {
            "count cycles": self.counts_cycles,
            "profile": self.is_profiled,
            "write the trace": self.trace,
            "take --vlen": self.vector_length,
            "take --harsh": self.is_harsh,
            "serve gdb for Imugi": self.gdb_port is not None,
            "run a board's program as a process": board_for(program, self.board),
            "run custom instructions": custom_instructions(xlen).declarations,
        }
        lacking = [job for job, is_needed in needs.items() if is_needed]
        qemu = None if lacking or self.emulator not in ("", "qemu") else find_qemu(xlen)
        if qemu and not self.emulator and _has_vectors(program):
            qemu = None
        if qemu is None and self.emulator == "qemu":
            absent = f"found no qemu-riscv{xlen} on the PATH"
            raise InputError(f"QEMU cannot {lacking[0]}" if lacking else absent)
        if qemu is None:
            require_extra("run", ["elftools"], "the simulator needs pyelftools")
        return qemu

    def simulate(self, program: bytes, arguments: list[str]) -> int:
        from imugi.simulate.process import Process

        process = Process(
            program,
            arguments,
            self.is_profiled,
            core=self.core,
            board=self.board,
            vector_length=self.vector_length,
            is_harsh=self.is_harsh,
        )
        try:
            with _tracing(process, self.trace):
                if self.gdb_port is None:
                    status = process.run()
                else:
                    from imugi.simulate.debugger import run_under_gdb

                    status = run_under_gdb(process, self.gdb_port)
        except Fault as fault:
            status = _report_signal(arguments[0], fault.signal, str(fault))
        except KeyboardInterrupt:  # Much firmware never ends.
            status = 128 + signal.SIGINT
        except InputError as error:
            if not process.processor.instructions:
                raise
            print(error, file=sys.stderr)  # What was counted until then is still worth having.
            status = 1
        if self.counts_cycles:
            print(f"{process.cycles:,} cycles", file=sys.stderr)
        if self.is_profiled:
            print(process.profile(), file=sys.stderr)
        return status


def _has_vectors(program: bytes) -> bool:
    """And is static. Whether QEMU has vectors, and how long, depends on its version."""
    is_dynamic = b"/lib/ld-" in program[:4096]
    return not is_dynamic and re.search(rb"\x05rv(32|64)\w+_zve32x", program) is not None


@contextmanager
def _tracing(process: Process, path: str) -> Iterator[None]:
    if not path:
        yield
        return
    try:
        with open(path, "w", encoding="ascii") as file:
            process.trace_to(file)
            yield
    except OSError as error:
        raise InputError(f"cannot write it: {error.strerror}", path) from None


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
