"""Runs `imugi explain` on what the editors hold, just as the command line would."""

import atexit
import gc
import io
import json
import os
import re
import shlex
import sys
import tempfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

from imugi.cli.main import run_command
from imugi.support.context import Context

_MOST_OUTPUT = 100_000  # Characters. A plug-in may print in a loop that never ends.
_PACKED = re.compile(r'class="data">([^<]*)<')
_ABSENT = re.compile("No module named '(z3|elftools)'")
_ABSENT_NOTE = "note: proofs and simulation cannot run in the playground; install Imugi for them"


class _Output(io.StringIO):
    def write(self, text: str) -> int:
        room = _MOST_OUTPUT - self.tell()
        if room >= 0:
            super().write(text if len(text) <= room else f"{text[:room]}\n(and more)\n")
        return len(text)


def run(request: str) -> str:
    """Takes and gives JSON. The page gets only the data of the view, and never its scripts."""
    sys.setrecursionlimit(10_000)
    sys.set_int_max_str_digits(0)
    gc.disable()
    output = _Output()
    with tempfile.TemporaryDirectory() as folder, chdir(folder), Context():
        with redirect_stdout(output), redirect_stderr(output):
            atexit._clear()
            status = _explain(json.loads(request))
            _end_as_a_process_would()
            if _ABSENT.search(output.getvalue()):
                print(_ABSENT_NOTE)
        page = Path(folder, "page.html")
        packed = _PACKED.findall(page.read_text()) if page.exists() else []
    if folder in sys.path:
        sys.path.remove(folder)
    return json.dumps({"status": status, "output": output.getvalue(), "packed": packed})


def _explain(work: dict[str, str]) -> int:
    try:
        words = shlex.split(work["flags"])
    except ValueError as error:
        print(f"imugi: error: the flags cannot be read: {str(error).lower()}")
        return 1
    program = f"program.{work['language']}"
    Path(program).write_text(work["program"], errors="replace")
    if work["plugin"].strip():
        Path("plugin.py").write_text(work["plugin"], errors="replace")
        words.append("-load=plugin.py")
    return run_command(["explain", program, *words, "-o", os.path.abspath("page.html")])


def _end_as_a_process_would() -> None:
    """A plug-in may report at exit, and what it logs is bound to this job's output."""
    atexit._run_exitfuncs()
    for name in [each for each in sys.modules if each.partition(".")[0] == "logging"]:
        del sys.modules[name]


def tidy() -> None:
    """Frees the last job's IR, while the user reads the result."""
    gc.collect()
