"""Finds the examples in the README and the docs, and runs them.

A `console` block has `$ command` lines, each followed by what it prints, with `...` for any text.
A count of cycles or instructions may be off by a tenth, since it depends on the versions of clang
and the C library. A command must exit with status 0, or with 1 if it is shown to print an error.
To show any other status, end it with `|| echo "exit $?"`.

A `python` block is run. A block that opens with a comment holding only a file's name, such as
`# my_pass.py`, is saved under that name instead. A page has one scratch folder, with `examples/`
in it. Its commands run in order, and then its Python blocks as one program.

The commands of an `sh` block take minutes. Each is a target that `.ci/run` makes, or a benchmark,
which a peer test runs on one program.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])
_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
_FILE_NAME = re.compile(r"(?:#|;|//) ([\w-]+\.\w+)\n")
_PEER = re.compile(
    r"^\$ .*(\bclang|\bqemu|\briscv64-\S*(gcc|as)\b|-22\b"
    r"|\bimugi[ -](cc|run|discover|explain \S+\.c)\b)",
    re.M,
)
_COUNT = re.compile(r"(\d[\d,]*)(?= cycles| instructions executed)")
_REFUSED_BY_LLC = """
target triple = "riscv64"
define x86_fp80 @f(x86_fp80 %x) {
  %y = fadd x86_fp80 %x, %x
  ret x86_fp80 %y
}
"""


def blocks(page):
    return _BLOCK.findall(page.read_text(encoding="utf-8"))


def slow_commands():
    """The words of each command of the `sh` blocks."""
    texts = [text for page in PAGES for kind, text in blocks(page) if kind == "sh"]
    lines = "".join(texts).replace("\\\n", "").splitlines()
    return [line.partition("#")[0].split() for line in lines if line]


def needs_peers(page):
    return any(kind == "console" and _PEER.search(text) for kind, text in blocks(page))


def pages(with_peers):
    """The pages that have something to run, and that do or do not call outside tools."""
    return [
        page
        for page in PAGES
        if any(kind in ("console", "python") for kind, _ in blocks(page))
        and needs_peers(page) == with_peers
    ]


def run_page(page, folder):
    shutil.copytree(ROOT / "examples", folder / "examples")
    program = []
    for kind, text in blocks(page):
        if named := _FILE_NAME.match(text):
            (folder / named[1]).write_text(text, encoding="utf-8")
        elif kind == "python":
            program.append(text)
        elif kind == "console":
            for command, expected in commands(text):
                _run_command(command, expected, folder)
    if program:
        done = _run([sys.executable, "-c", "\n".join(program)], folder)
        assert done.returncode == 0, done.stdout


def run_help_example(name, folder):
    """Runs the example that ends a command's `--help`, in a copy of `examples`."""
    shutil.copytree(ROOT / "examples", folder, dirs_exist_ok=True)
    (folder / "crash.ll").write_text(_REFUSED_BY_LLC)
    if name == "objdump":
        subprocess.run(["imugi", "mc", "firmware/start.S", "-o", "start.o"], cwd=folder, check=True)
    text = subprocess.check_output(["imugi", name, "--help"], text=True)
    assert text.startswith(f"usage: imugi {name} ") and "\x1b" not in text
    (example,) = re.findall(r"^For example: (.*)", text, re.M)
    done = subprocess.run(example.split(), cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def commands(text):
    for entry in re.split(r"^\$ ", text, flags=re.M)[1:]:
        command, *output = re.split(r"(?<!\\)\n", entry, maxsplit=1)
        yield command, "".join(output)


def matches(expected, actual):
    """Space at the ends of lines does not count, nor round a `...` that has a line to itself."""
    expected, actual = (re.sub(r"[ \t]+$", "", s, flags=re.M).strip() for s in (expected, actual))
    expected = re.sub(r"\s*^ *\.\.\.$\s*", "...", expected, flags=re.M)
    parts = _COUNT.split(expected)
    texts = [".*".join(map(re.escape, each.split("..."))) for each in parts[::2]]
    found = re.fullmatch(r"(?<![\d,])(\d[\d,]*)".join(texts), actual, re.S)
    return found is not None and all(map(_is_near, parts[1::2], found.groups()))


def _is_near(shown, printed):
    shown, printed = (int(each.replace(",", "")) for each in (shown, printed))
    return abs(printed - shown) <= shown / 10


def statuses(command, expected):
    """141 is from a pipe whose reader has stopped early."""
    return [1] if "error: " in expected and "$?" not in command else [0, 141]


def _run_command(command, expected, folder):
    done = _run(["bash", "-o", "pipefail", "-c", command], folder)
    report = f"$ {command}\n{done.stdout}(exit {done.returncode})\nexpected:\n{expected}"
    assert matches(expected, done.stdout), report
    assert done.returncode in statuses(command, expected), report


def _run(command, folder):
    return subprocess.run(
        command,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
