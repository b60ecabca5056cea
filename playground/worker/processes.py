"""A browser starts no processes. This stands in for `subprocess.Popen`, and knows only clang.

So Imugi runs unchanged: it finds a clang on the PATH, and judges that clang's flags as ever.
"""

import errno
import json
import os
import shlex
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

_CLANG = Path("/usr/bin/clang-22")
_run_in_javascript: Callable[[str], str]


def install(run_clang: Callable[[str], str]) -> None:
    global _run_in_javascript
    _run_in_javascript = run_clang
    _CLANG.parent.mkdir(parents=True, exist_ok=True)
    _CLANG.touch(0o755)
    os.environ["PATH"] = str(_CLANG.parent)
    del os.fork  # It would only fail. Without it, Imugi does all its work in one process.
    subprocess.Popen = ClangProcess


class ClangProcess:
    """It has ended by the time that it is made."""

    def __init__(self, args: list[str], **options: Any) -> None:
        if args[0] != str(_CLANG):
            raise OSError(errno.ENOSYS, "the playground can run no program but clang")
        self.args = args
        log = (options.get("env") or {}).get("CC_PRINT_OPTIONS_FILE")
        self.returncode, self._output, messages = _drive(args[1:], log)
        if options.get("stderr") == subprocess.STDOUT:
            self._output += messages
        elif options.get("stderr") != subprocess.DEVNULL:
            sys.stderr.write(messages)

    def communicate(self, *_: object, **__: object) -> tuple[bytes, None]:
        return self._output.encode(), None

    def poll(self) -> int:
        return self.returncode

    def __enter__(self) -> "ClangProcess":
        return self

    def __exit__(self, *_: object) -> None:
        pass


def _drive(words: list[str], log: str | None) -> tuple[int, str, str]:
    """Clang's driver cannot start its compiler either, so we ask for its plan and carry it out."""
    files = {path.name: path.read_text() for path in Path().glob("program.*")}
    xlen = 32 if any(word.startswith("--target=riscv32") for word in words) else 64
    headers = [f"-idirafter/usr/riscv{xlen}-linux-musl", "-idirafter/usr/generic-musl"]
    ours = ["-resource-dir=/usr", "-fdebug-compilation-dir=.", *headers]
    words = ["--start-no-unused-arguments", *ours, "--end-no-unused-arguments", *words]
    # There is no /dev/null to stand for an empty source.
    words = ["null" if word == os.devnull else word for word in words]
    status, answer, plan = _clang(["clang", "-###", *words], dict.fromkeys([*files, "null"], ""))
    if "-###" in words:
        return status, answer, plan
    complaints = "".join([line for line in plan.splitlines(True) if line.startswith("clang: ")])
    commands = [line for line in plan.splitlines() if '"-cc1"' in line]
    if status or len(commands) != 1:
        return status, answer, complaints
    if log:
        Path(log).write_text(commands[0])
    compiler = shlex.split(commands[0].replace("\\$", "$"))
    status, output, messages = _clang(["clang", *compiler[compiler.index("-cc1") :]], files)
    return status, output, complaints + messages


def _clang(words: list[str], files: dict[str, str]) -> tuple[int, str, str]:
    result = json.loads(_run_in_javascript(json.dumps({"words": words, "files": files})))
    return result["status"], result["stdout"], result["stderr"]
