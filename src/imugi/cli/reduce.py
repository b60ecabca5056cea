"""`imugi reduce`: shrinks a module while a command still fails on it."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import tempfile
import time
from typing import Final

from imugi.cli.flags import CommandFlag, parse_flags
from imugi.cli.help import answer_help, usage
from imugi.driver.files import protect_inputs, read_module, write_output
from imugi.formats.text.printer import print_module
from imugi.support.errors import InputError
from imugi.support.names import to_bytes
from imugi.support.terminal import PROGRESS
from imugi.toolchain.reduce import reduce_module

_FLAGS: Final = [
    CommandFlag("o", "Write to this file (default reduced.ll)", "FILE"),
    CommandFlag("match", "Count a failure only if the command prints this text", "TEXT"),
]
_PATIENCE: Final = 10  # A run may take this many times as long as the first, and as many seconds.


def main(arguments: list[str]) -> int:
    split = arguments.index("--") if "--" in arguments else len(arguments)
    parsed, command = parse_flags(arguments[:split], _FLAGS), arguments[split + 1 :]
    if answer_help("reduce", parsed, _FLAGS):
        return 0
    if not command:
        raise InputError("expected a command after '--'", detail=usage("reduce"))
    path, output = parsed.one_input(), parsed.value("o", "reduced.ll")
    protect_inputs(output, [path, *command])
    module = read_module(path)
    original = print_module(module)
    with tempfile.TemporaryDirectory(prefix="imugi-") as scratch:
        candidate = os.path.join(scratch, "candidate.ll")
        words = command if path in command[1:] else [*command, path]
        words = words[:1] + [candidate if word == path else word for word in words[1:]]
        test = _Test(words, candidate, parsed.value("match"), output)
        PROGRESS.start()
        test.calibrate(original)
        reduced = reduce_module(module, test.is_interesting)
    PROGRESS.stop()
    write_output(output, to_bytes(reduced))
    lines = [text.count("\n") for text in (original, reduced)]
    print(f"{output}: {lines[1]} lines, from {lines[0]}, after {test.runs} runs", file=sys.stderr)
    return 0


class _Test:
    def __init__(self, command: list[str], candidate: str, text: str, output: str) -> None:
        self._command = command
        self._candidate = candidate
        self._text = to_bytes(text)
        self._output = output
        self._status: int | None = 0
        self._seconds: float | None = None
        self._lines = 0  # Of the smallest so far.
        self.runs = 0

    def calibrate(self, original: str) -> None:
        self._lines = original.count("\n")
        start = time.monotonic()
        self._status, printed = self._run(original)
        self._seconds = _PATIENCE * (1 + time.monotonic() - start)
        if self._status == 0:
            raise InputError("the command does not fail on the input")
        if self._text not in printed:
            raise InputError("the command fails, but does not print the text of -match")

    def is_interesting(self, text: str) -> bool:
        PROGRESS.show(f"{self._lines} lines after {self.runs} runs")
        status, printed = self._run(text)
        if status != self._status or self._text not in printed:
            return False
        self._lines = text.count("\n")
        if os.path.isfile(self._output) or not os.path.exists(self._output) and self._output != "-":
            write_output(self._output, to_bytes(text))  # An interrupted run keeps its best.
        return True

    def _run(self, text: str) -> tuple[int | None, bytes]:
        """The exit status, or None if it took too long; and all that it printed."""
        self.runs += 1
        write_output(self._candidate, to_bytes(text))
        try:
            process = subprocess.Popen(
                self._command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            raise InputError(f"cannot run {self._command[0]}: {error.strerror}") from None
        with process:
            try:
                printed = process.communicate(timeout=self._seconds)[0]
            except subprocess.TimeoutExpired:
                return None, b""
            finally:
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)
        return process.returncode, printed
