"""Runs `imugi explain` on what the editors hold, just as the command line would."""

import atexit
import gc
import io
import json
import linecache
import os
import re
import shlex
import sys
import tempfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

from imugi.cli.main import run_command
from imugi.support.context import Context
from imugi.support.errors import InputError
from imugi.toolchain.driver_flags import group_words, usual_spelling

_MOST_OUTPUT = 100_000  # Characters. A plug-in may print in a loop that never ends.
_MOST_FRAMES = 2_000  # Freeing a traceback of some 4,000 overflows a browser's stack.
_PACKED = re.compile(r'class="data">([^<]*)<')
# What to add to a message that was written for the command line.
_NOTES = {
    "No module named '(z3|elftools)'": (
        "proofs and simulation cannot run in the playground; install Imugi for them"
    ),
    "this is C source": "in the playground, choose program.c above the editor",
    r"error: unknown type name '(define|declare|target)'\n": (
        "if this is LLVM IR, choose program.ll above the editor"
    ),
}
# The page chooses these for itself.
_REFUSED = {
    "-o": "the result is shown in the page",
    "-x": "choose program.c or program.ll above the editor",
}


class _Output(io.StringIO):
    def write(self, text: str) -> int:
        """Too much loses its middle, since an error comes at the end."""
        super().write(text)
        if self.tell() > _MOST_OUTPUT:
            end = self.getvalue()[-_MOST_OUTPUT // 4 :]
            self.truncate(self.seek(_MOST_OUTPUT // 4))
            super().write(f"\n(and more)\n{end}")
        return len(text)


def run(request: str) -> str:
    """Takes and gives JSON. The page gets only the data of the view, and never its scripts."""
    sys.setrecursionlimit(_MOST_FRAMES)
    sys.set_int_max_str_digits(0)
    gc.disable()
    output = _Output()
    with tempfile.TemporaryDirectory() as folder, chdir(folder), Context():
        with redirect_stdout(output), redirect_stderr(output):
            atexit._clear()
            status = _explain(json.loads(request))
            _end_as_a_process_would()
            for message, note in _NOTES.items():
                if re.search(message, output.getvalue()):
                    print(f"note: {note}")
        page = Path(folder, "page.html")
        packed = _PACKED.findall(page.read_text()) if page.exists() else []
    if folder in sys.path:
        sys.path.remove(folder)
    return json.dumps({"status": status, "output": output.getvalue(), "packed": packed})


def _explain(work: dict[str, str]) -> int:
    try:
        words = _words_of(work["flags"])
    except InputError as error:
        print(f"imugi: error: {error.message}")
        return 1
    program = f"program.{work['language']}"
    Path(program).write_text(work["program"], errors="replace")
    Path("plugin.py").write_text(work["plugin"], errors="replace")
    load = ["-load=plugin.py"] if work["plugin"].strip() else []
    if {"-print-passes", "--print-passes"} & set(words):  # The error for an unknown pass says so.
        return run_command(["opt", *load, "-print-passes"])
    return run_command(["explain", program, *words, *load, "-o", os.path.abspath("page.html")])


def _words_of(flags: str) -> list[str]:
    try:
        words = shlex.split(flags)
    except ValueError as error:
        raise InputError(f"the flags cannot be read: {str(error).lower()}") from None
    for group in group_words(words):
        # This also refuses a last flag that lacks its value, and would take a word of ours.
        if advice := _REFUSED.get(usual_spelling(group)[0]):
            raise InputError(f"{group[0]} cannot be used in the playground: {advice}")
    return words


def _end_as_a_process_would() -> None:
    """A plug-in may report at exit, and what it logs is bound to this job's output."""
    atexit._run_exitfuncs()
    linecache.clearcache()  # Else a warning would quote the plug-in as it once was.
    for name in [each for each in sys.modules if each.partition(".")[0] == "logging"]:
        del sys.modules[name]


def tidy() -> None:
    """Frees the last job's IR, while the user reads the result."""
    gc.collect()
