"""What a short run may import, and the shortcuts that a compiled install takes."""

import ast
import collections.abc
import importlib
import random
import re
import runpy
import subprocess
import sys
import typing
from pathlib import Path

import pytest

import imugi.passes.scalar.instcombine.rules  # noqa: F401
from imugi.analysis.bits import domain
from imugi.formats.text.reader import read_text
from imugi.rewrite import index
from imugi.support import hints
from imugi.support.loading import IS_COMPILED

ROOT = Path(__file__).parent.parent
# Python has these loaded or built in, or compiled code has a stand-in for them.
QUICK = set(
    """
    imugi __future__ typing mypy_extensions collections.abc contextvars bisect heapq struct
    _signal gc importlib itertools marshal math os os.path stat sys time
    """.split()
)
IMPORTS_HINTS = re.compile(r"collections\.abc|from typing import (?!Final(, final)?\n)")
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


def uses_at_run_time(text):
    """The names from `typing` and its like that are more than hints there, with their lines."""
    tree = ast.parse(text)
    nodes = list(ast.walk(tree))
    names = {
        each.asname or each.name
        for node in nodes
        if isinstance(node, ast.ImportFrom) and node.module in ("typing", "collections.abc")
        for each in node.names
        if isinstance(getattr(hints, each.name, None), type(hints.Sequence))
        or getattr(hints, each.name, None) is object
    }
    aliases = [
        node
        for node in tree.body
        if isinstance(node, ast.Assign | ast.AnnAssign)
        and isinstance(node.value, ast.Subscript | ast.BinOp | ast.Name)
        and names & {getattr(each, "id", "") for each in ast.walk(node.value)}
    ]
    names |= {(getattr(node, "target", None) or node.targets[0]).id for node in aliases}
    places = [getattr(node, field, None) for node in nodes for field in ("annotation", "returns")]
    for node in nodes:
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("cast", "TypeVar"):
            places += [node.args[0], *node.keywords]
    hinted = {each for place in filter(None, [*places, *aliases]) for each in ast.walk(place)}
    return [
        (node.id, node.lineno)
        for node in nodes
        if isinstance(node, ast.Name) and node.id in names and node not in hinted
    ]


def test_compiled_code_takes_no_stand_in_for_the_real_thing():
    """It gets those of support/hints.py, which do for annotations and for nothing else."""
    sample = (
        "from typing import Sequence\nRow = Sequence[int]\ndef f(a: Row): isinstance(a, Sequence)"
    )
    assert uses_at_run_time(sample) == [("Sequence", 3)]
    setup = ast.parse((ROOT / "setup.py").read_text(encoding="utf-8"))
    listed = next(n for n in setup.body if ast.unparse(n).startswith("INTERPRETED = "))
    package = ROOT / "src/imugi"
    interpreted = [package / each for each in eval(ast.unparse(listed.value))]
    found = {
        path.name: uses
        for path in package.rglob("*.py")
        if not any(map(path.is_relative_to, interpreted))
        if IMPORTS_HINTS.search(text := path.read_text(encoding="utf-8"))
        if (uses := uses_at_run_time(text))
    }
    assert found == {}


def test_a_plug_in_meets_no_stand_in():
    assert isinstance([], collections.abc.Sequence) and isinstance([], typing.Sequence)
    for module in map(importlib.import_module, ("imugi", "imugi.backend", "imugi.riscv")):
        for name in {*module.__all__, *dir(module)}:
            thing = getattr(module, name)
            assert thing is not hints.Sequence, name
            assert hints.Generic not in getattr(thing, "__mro__", ()), name
