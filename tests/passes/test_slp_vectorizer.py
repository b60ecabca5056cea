"""Straight-line vectorising: what it takes, what it leaves, and that the results stay the same."""

import random
import re

import pytest
from vector_tools import vector_machines

SIZES = {"i8": 1, "i16": 2, "i32": 4, "i64": 8, "float": 4, "double": 8}


class Lines:
    """Writes @f(%p, %q, %k). `%p` and `%q` are apart unless `aliased`."""

    def __init__(self):
        self.lines = []

    def emit(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def at(self, type, base, index):
        return self.emit(f"getelementptr {type}, ptr {base}, i32 {index}")

    def load(self, type, base, index, alignment=0):
        pointer = self.at(type, base, index)
        return self.emit(f"load {type}, ptr {pointer}, align {alignment or SIZES[type]}")

    def store(self, type, value, base, index, kind=""):
        pointer = self.at(type, base, index)
        self.lines.append(f"store {kind} {type} {value}, ptr {pointer}, align {SIZES[type]}")

    def text(self, result="0", aliased=False, features="+m,+f,+d,+v", attributes="", name="f"):
        mark = "" if aliased else "noalias"
        body = "\n".join(self.lines)
        return f"""define i32 @{name}(ptr {mark} %p, ptr {mark} %q, i32 %k) {attributes}
            "target-features"="{features}" {{\n{body}\nret i32 {result}\n}}\n"""


HEAD = 'target triple = "riscv64"\ndeclare void @g()\n'


def copies(count=8, type="i32", between=None, alignment=0, kind="", source="%q", shift=0):
    lines = Lines()
    for index in range(count):
        value = lines.load(type, source, index, alignment)
        lines.store(type, value, "%p", index + shift, kind)
        lines.lines += [between] if between else []
    return lines


def summed(count, type="i32", operation="add"):
    lines = Lines()
    total = lines.load(type, "%p", 0)
    for index in range(count):
        total = lines.emit(f"{operation} {type} {total}, {lines.load(type, '%q', index)}")
    lines.store(type, total, "%p", 0)
    return lines


@pytest.fixture
def vectors(optimise):
    """The vector stores and the reductions that the pass makes."""
    pattern = r"store (<\d+ x \w+>)|call [\w ]+ @llvm.vector.(reduce.\w+.\w+)"
    return lambda text: [
        "".join(each) for each in re.findall(pattern, optimise(HEAD + text, "slp-vectorizer"))
    ]


def test_runs_of_any_length_up_to_four_registers(vectors):
    assert vectors(copies(7).text()) == ["<7 x i32>"]
    assert vectors(copies(24).text()) == ["<16 x i32>", "<8 x i32>"]
    assert vectors(copies(8, source="%p", shift=-1).text()) == ["<8 x i32>"]
    assert vectors(copies(8, source="%p").text()) == ["<8 x i32>"]


def test_constant_stores(vectors):
    lines = Lines()
    for index in range(16):
        lines.store("i8", index * index % 100, "%p", index)
    assert vectors(lines.text()) == ["<16 x i8>"]


def test_reductions(vectors):
    assert vectors(summed(16).text()) == ["reduce.add.v16i32"]
    assert vectors(summed(32, "float", "fadd reassoc").text()) == ["reduce.fadd.v16f32"]


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(copies(2, "i64").text(), id="too few to pay"),
        pytest.param(summed(6).text(), id="too short a sum"),
        pytest.param(summed(32, "float", "fadd").text(), id="floats in order"),
        pytest.param(copies().text(aliased=True), id="may overlap"),
        pytest.param(copies(source="%p", shift=1).text(), id="each reads the last"),
        pytest.param(copies(between="call void @g()").text(), id="a call between"),
        pytest.param(copies(kind="volatile").text(), id="volatile"),
        pytest.param(
            copies().text().replace("align 4", "align 4, !nontemporal !0") + "!0 = !{i32 1}",
            id="kept out of the cache",
        ),
        pytest.param(copies(alignment=1).text(), id="misaligned"),
        pytest.param(copies().text(features="+m,+f,+d"), id="no vectors"),
        pytest.param(copies(8, "i64").text(features="+zve32x,+zvl256b"), id="wider than ELEN"),
        pytest.param(copies().text(attributes='"no-vectorize-slp"'), id="turned off"),
        pytest.param(copies().text(attributes='"interrupt"="machine"'), id="a handler"),
    ],
)
def test_what_stays_scalar(vectors, text):
    assert vectors(text) == []


def random_function(rng, name):
    lines = Lines()
    wide = rng.choice(["i16", "i32", "i32", "i64"])
    narrow = rng.choice([wide, wide, "i8"])
    count = rng.choice([4, 7, 8, 16, 19])
    sources = [(rng.choice(["%q", "%q", "%p"]), rng.choice([0, 0, 1, 3])) for _ in range(2)]
    first, second = rng.sample(
        ["add", "sub", "mul", "xor", "and", "smax", "select", "abs", "fshl"], 2
    )
    extension, has_constants = rng.choice(["zext", "sext"]), rng.random() < 0.5
    reduction = rng.choice([None, None, "add", "xor", "umin"])

    def apply(operation, x, y):
        if operation == "select":
            return lines.emit(
                f"select i1 {lines.emit(f'icmp ult {wide} {x}, {y}')}, {wide} {y}, {wide} 3"
            )
        if operation == "abs":
            difference = lines.emit(f"sub {wide} {x}, {y}")
            return lines.emit(f"call {wide} @llvm.abs.{wide}({wide} {difference}, i1 false)")
        if operation == "fshl":
            return lines.emit(f"call {wide} @llvm.fshl.{wide}({wide} {x}, {wide} {y}, {wide} 5)")
        if operation in ("smax", "umin"):
            return lines.emit(f"call {wide} @llvm.{operation}.{wide}({wide} {x}, {wide} {y})")
        x, y = (y, x) if operation != "sub" and rng.random() < 0.2 else (x, y)
        return lines.emit(f"{operation} {wide} {x}, {y}")

    total = 77
    for index in rng.sample(range(count), count) if rng.random() < 0.3 else range(count):
        x, y = [lines.load(narrow, base, index + offset) for base, offset in sources]
        if narrow != wide:
            x, y = [lines.emit(f"{extension} {narrow} {each} to {wide}") for each in (x, y)]
        value = apply(first, x, y)
        if has_constants and index:
            value = apply(second, value, index * index)
        if rng.random() < 0.03:
            lines.store("i8", 9, rng.choice(["%p", "%q"]), rng.randrange(20))
        if reduction:
            total = apply(reduction, total, value)
        elif narrow != wide and has_constants:
            lines.store(narrow, lines.emit(f"trunc {wide} {value} to {narrow}"), "%p", index)
        else:
            lines.store(wide, value, "%p", index)
    lines.store(wide, total, "%p", 23)
    return lines.text(name=name)


@pytest.mark.parametrize("width", [32, 64])
def test_random_code_computes_the_same(optimise, width):
    rng = random.Random(width)
    names = [f"f{number}" for number in range(16)]
    text = f'target triple = "riscv{width}"\n'
    text += "".join(random_function(rng, name) for name in names)
    after = optimise(text, "slp-vectorizer")
    assert after.count("store <") >= 3 and "vector.reduce" in after
    [scalar] = vector_machines(text, width, level=0, lengths=[128])
    for machine in vector_machines(after, width):
        for name in names:
            p, q = rng.randbytes(192), rng.randbytes(192)
            expected, found = [[bytearray(p), bytearray(q)] for _ in range(2)]
            scalar.call(name, *expected, 5)
            machine.call(name, *found, 5)
            assert found == expected, name
