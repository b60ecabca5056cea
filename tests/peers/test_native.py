"""The folder `native` against Python itself, in a small package that our setup.py compiles."""

import importlib
import itertools
import os
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent.parent
BINARY = {
    "add": "a + b", "subtract": "a - b", "multiply": "a * b", "both": "a & b", "either": "a | b",
    "differ": "a ^ b", "less": "a < b", "at_most": "a <= b", "more": "a > b", "at_least": "a >= b",
    "negate": "-a", "invert": "~a", "left": "a << b", "right": "a >> b",
}  # fmt: skip
# A result that fits a word must be held in one, or mypyc finds it unequal to its twin.
SOURCE = (
    "".join(
        f"def {name}(a: int, b: int, wanted: int) -> tuple[int, bool]:\n"
        f"    result = int({text})\n"
        "    return result, result == wanted and wanted == result\n"
        for name, text in BINARY.items()
    )
    + """
def within(items: list[object], item: object) -> object: return item in items
def among(items: tuple[object, ...], item: object) -> object: return item in items
def position(items: list[object], item: object) -> object: return items.index(item)
def at(items: list[object], index: int) -> object: return items[index]
def literals() -> object: return ("a b", "é", b"c", 1 << 70, 1.5, None, (True, ("d", -3)))
def move(source: list[object], target: list[object], count: int) -> None:
    for _ in range(count):
        target.append(source.pop())
"""
)
STAND_INS = {
    "__init__.py": "",
    "probe.py": SOURCE,
    "passes/scalar/instcombine/rules.py": "",
    "rewrite/index.py": "SUMMARIES = 'none'\ndef summarise_built_in_rules() -> bytes: return b''",
}
POWERS = [0, 8, 11, 14, 30, 31, 32, 60, 61, 62, 63, 64, 89, 90, 91, 126, 127, 128]
COUNTS = [-(1 << 64), -1, 0, 1, 30, 35, 36, 37, 38, 62, 63, 64, 65, 66, 127, 128, 129]


class Number(int):
    pass


class Anything:
    def __eq__(self, other):
        return True


class Incomparable:
    def __eq__(self, other):
        raise ArithmeticError


EDGES = [sign * ((1 << power) + off) for power in POWERS for off in (-1, 0, 1) for sign in (1, -1)]
EDGES += [True, False, Number(5), Number(1 << 64), 0x9E3779B97F4A7C15, -0x2545F4914F6CDD1D5A5A5A]


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except (ArithmeticError, IndexError, ValueError) as error:
        return type(error)


def check_integers(probe):
    for name, text in BINARY.items():
        ours, pythons = getattr(probe, name), eval(f"lambda a, b: int({text})")
        others = {"left": COUNTS, "right": [*COUNTS, 1 << 62, 1 << 64]}.get(name, EDGES)
        for a, b in itertools.product(EDGES, others):
            wanted = outcome(pythons, a, b)
            if isinstance(wanted, int):
                assert ours(a, b, wanted) == (wanted, True), (name, a, b)
            else:
                assert outcome(ours, a, b, 0) is wanted, (name, a, b)


def check_lists(probe):
    values = [None, 0, False, 0.0, 1, -1, True, Number(1), 1 << 30, 1 << 64, int(str(1 << 64))]
    values += ["", "ab", "".join("ab"), "é", b"ab", (1,), float("nan"), object(), int]
    values += [Anything(), Incomparable()]
    for *items, item in itertools.product(values, repeat=3):
        assert outcome(probe.within, items, item) == outcome(items.__contains__, item)
        assert outcome(probe.among, tuple(items), item) == outcome(items.__contains__, item)
        assert outcome(probe.position, items, item) == outcome(items.index, item)
    for index in range(-5, 5):
        assert outcome(probe.at, [7, 8, 9], index) == outcome([7, 8, 9].__getitem__, index)
    for index in (1 << 61, 1 << 62, 1 << 64, -(1 << 62)):
        assert outcome(probe.at, [7], index) in (IndexError, OverflowError)
    source, target = list(range(100)), []
    assert outcome(probe.move, source, target, 101) is IndexError
    assert (source, target) == ([], list(range(99, -1, -1)))


def check_references(probe):
    held = [object(), int(str(1 << 64)), probe.add(1000, 0, 0)[0]]
    before = [sys.getrefcount(each) for each in held]
    tracemalloc.start()
    for _ in range(1000):
        probe.move(list(held), [], 3)
        probe.at(held, 0)
        probe.add(1000, 0, 0)
        for name in BINARY:
            getattr(probe, name)(held[1], 3, 0)
    assert tracemalloc.get_traced_memory()[0] < 10_000
    assert [sys.getrefcount(each) for each in held] == before


@pytest.mark.skipif(shutil.which("cc") is None, reason="needs a C compiler")
def test_the_shortcuts_do_what_python_does(tmp_path):
    shutil.copytree(ROOT / "native", tmp_path / "native")
    shutil.copy(ROOT / "setup.py", tmp_path)
    package = tmp_path / "src/imugi"
    hints = {"support/hints.py": (ROOT / "src/imugi/support/hints.py").read_text()}
    for name, text in (STAND_INS | hints).items():
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        (package / name).write_text(text, encoding="utf-8")
        for folder in Path(name).parents:
            (package / folder / "__init__.py").touch()
    environment = os.environ | {"IMUGI_COMPILE": "1", "PYTHONPATH": str(tmp_path / "src")}
    build = [sys.executable, "setup.py", "-q", "build_ext", "--build-lib=src"]
    subprocess.run(build, cwd=tmp_path, env=environment, check=True)
    # Another process, since this one has the real package. It also checks Python's allocator.
    subprocess.run(
        [sys.executable, "-X", "dev", __file__], env=environment, check=True, timeout=600
    )


if __name__ == "__main__":
    compiled = importlib.import_module("imugi.probe")
    library = sys.modules["imugi_native__mypyc"]
    library.use_large_pages()
    assert library.load("imugi.rewrite.index").SUMMARIES == "none"
    assert compiled.literals() == ("a b", "é", b"c", 1 << 70, 1.5, None, (True, ("d", -3)))
    check_integers(compiled)
    check_lists(compiled)
    check_references(compiled)
