"""What a short run may import, and the shortcuts that a compiled install takes."""

import ast
import random
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import imugi.passes.scalar.instcombine.rules  # noqa: F401
from imugi.analysis.bits import domain
from imugi.formats.text.reader import read_text
from imugi.rewrite import index
from imugi.support.loading import IS_COMPILED

ROOT = Path(__file__).parent.parent
# Python has these loaded or built in, or compiled code has a stand-in for them.
QUICK = set(
    """
    imugi __future__ typing mypy_extensions collections.abc contextvars bisect heapq struct
    _signal gc importlib itertools marshal math os os.path stat sys time
    """.split()
)
RUN = """
import sys
from imugi.cli.main import run_command
assert run_command(["opt", "-O2", "-S", sys.argv[1], "-o", sys.argv[2]]) == 0
assert run_command(["llc", "-mattr=+m,+d", sys.argv[2]]) == 0
print(*[name for name in sys.modules if name.startswith("imugi.")])
"""


def imports_of(name):
    path = ROOT / "src" / name.replace(".", "/")
    path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    for node in ast.parse(path.read_text(encoding="utf-8")).body:
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def test_a_scalar_compilation_imports_nothing_slow(tmp_path):
    command = [sys.executable, "-c", RUN, ROOT / "examples/demo.ll", tmp_path / "demo.ll"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "imugi.codegen.pipeline" in loaded
    assert [name for name in loaded if name.startswith("imugi.codegen.vector.")] == []
    slow = [
        (name, each)
        for name in loaded
        for each in imports_of(name)
        if each not in QUICK and not each.startswith("imugi.")
    ]
    assert slow == []


def test_only_a_compiled_install_reads_summaries_of_rules():
    assert index._stored_summaries() == (index.summarise_built_in_rules() if IS_COMPILED else b"")


@pytest.mark.parametrize("width", [32, 61, 62, 63, 64, 65, 89, 90, 91, 128])
def test_arithmetic_is_pythons_around_the_size_of_a_word(width):
    """A compiled install does some of it in native/integers.c, so it is held to its own source."""
    source = runpy.run_path(str(ROOT / "src/imugi/analysis/bits/domain.py"))
    choose = random.Random(width)

    def number():
        near = 1 << choose.choice([0, 30, 61, 62, 63, 64, width - 1, width])
        size = choose.choice([near + choose.randint(-2, 2), choose.getrandbits(width)])
        return size * choose.choice([1, -1])

    for _ in range(300):
        low, high = sorted([number(), number()])
        bits = number()
        zeros, ones = bits & number() & number(), ~bits & number() & number()
        found = [
            [
                each["tighten"](each["with_signed"](width, zeros, ones, low, high)).fields,
                each["wrapped"](width, low, high).fields,
            ]
            for each in (vars(domain), source)
        ]
        assert found[0] == found[1]


@pytest.mark.parametrize(
    ("spelled", "meant"),
    [(r"a\41\\\4", b"aA\\\\4"), (r"\\41", b"\\41"), ("\\", b"\\"), (r"\g1\0a", b"\\g1\n")],
)
def test_escapes_are_read_without_a_regular_expression(spelled, meant):
    module = read_text(f'source_filename = "{spelled}"'.encode(), "x.ll")
    assert module.source_filename.encode() == meant
