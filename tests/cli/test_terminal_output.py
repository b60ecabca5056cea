"""Colour and progress are for terminals only."""

import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest
from documents import ROOT

DEMO = str(ROOT / "examples" / "demo.ll")
# A clock that moves a second whenever it is read makes all work long.
SLOW_IMUGI = """
import itertools, time
time.monotonic = itertools.count(0.0).__next__
from imugi.cli.main import main
main()
"""


def run(arguments, is_terminal=True, **variables):
    """What it writes to standard error."""
    reader, writer = pty.openpty() if is_terminal else os.pipe()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
    command = [sys.executable, "-c", SLOW_IMUGI, *arguments.split(), DEMO, "-o", os.devnull]
    written = b""
    with subprocess.Popen(command, stderr=writer, env=environment):
        os.close(writer)
        with suppress(OSError):  # A terminal with no writer left gives an error, not an end.
            while data := os.read(reader, 4096):
                written += data
    os.close(reader)
    return written.decode()


@pytest.mark.parametrize(
    ("arguments", "coloured"),
    [
        ("opt -bogus", "imugi: \x1b[1;31merror:\x1b[0m unknown option"),
        ("opt -mem2reg -print-changed=diff", "\x1b[32m+  %product = mul nsw i32 %x, %x\x1b[0m"),
    ],
)
def test_colour(arguments, coloured):
    assert coloured in run(arguments)
    assert "\x1b" not in run(arguments, NO_COLOR="1")
    assert "\x1b" not in run(arguments, is_terminal=False)


@pytest.mark.parametrize(
    ("arguments", "shown"), [("opt -O1", "running sroa on @"), ("llc -filetype=obj", "assembling")]
)
def test_progress_is_shown_and_then_erased(arguments, shown):
    written = run(arguments)
    assert f"imugi: {shown}" in written and written.endswith("\r\x1b[K")
    assert run(arguments, is_terminal=False) == run(arguments, TERM="dumb") == ""


def test_progress_makes_way_for_printers():
    written = run("opt -O1 -passes=print<loops>")
    assert "Loop info" in written and "\x1b" not in written
