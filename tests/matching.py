"""Compiles IR with custom instructions, and compares what it computes with the plain code."""

import random
import re

from backend_tools import compiled, library

from imugi.isa import custom
from imugi.isa.encoding import CUSTOM_0, CUSTOM_1, R4, I, R, S

EDGES = [0, 1, -1, 2, 127, 128, -128, -129, 255, 256, 0x7FFFFFFF, 0x80000000, 0x7FFFFFC0, 77]


def declare(does, operands=None, imm=12, **keywords):
    """The instruction `new`, with the operands that its meaning names."""
    names = [each for each in ("rs1", "rs2", "rs3", "imm") if each in does]
    is_store = does.startswith("store")
    if "imm" in names:
        encoding = S(CUSTOM_1, 0) if is_store else I(CUSTOM_1, 0, width=imm)
    else:
        encoding = R4(CUSTOM_0, 0, 0) if "rs3" in names else R(CUSTOM_0, 0, 0)
    syntax = ", ".join(names if is_store else ["rd", *names])
    custom.instruction(f"new {operands or syntax}", encoding, does, **keywords)


def function(body, type="i32", head=""):
    """`@f(%x, %y, %z)`, which returns `%r`. `T` is the type, and `;` ends a line."""
    lines = re.sub(r"\bT\b", type, body).replace("; ", "\n")
    arguments = ", ".join(f"{type} %{each}" for each in "xyz")
    return f"{head}\ndefine {type} @f({arguments}) {{\nentry:\n{lines}\nret {type} %r\n}}"


def listing(text, width=32, **fields):
    lines = compiled(text, width, **fields).decode().splitlines()
    return [
        each.partition("# ")[2] if ".insn" in each else " ".join(each.split())
        for each in lines
        if re.match(r"\t([a-z]|\.insn)", each)
    ]


def uses(text, width=32):
    return sum(each.startswith("new ") for each in listing(text, width))


def samples(count=60, extra=()):
    generator = random.Random(1)

    def one():
        if generator.random() < 0.4:
            return generator.choice(EDGES)
        return generator.getrandbits(64) >> generator.choice([0, 0, 32, 50, 60])

    return [*extra, *[(one(), one(), one()) for _ in range(count)]]


def results(text, width, arguments, bits=32):
    code = library(text, width)
    return [code.call("f", *[each % 2**width for each in row]) % 2**bits for row in arguments]
