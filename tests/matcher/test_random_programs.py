"""Random programs compute the same with many instructions as with none."""

import random

import pytest
from matching import function, listing, results, samples

from imugi.backend import CUSTOM_0, CUSTOM_1, CUSTOM_2, R4, I, R, instruction

MEANINGS = [
    *[f"(rs1 {a} rs2) {b} rs3" for a in "+^&*" for b in "+^|-"],
    *[f"{f}(rs1 {a} rs2, rs3)" for f in ("smin", "umax") for a in "+^"],
    "select(slt(rs1, rs2), rs3, rs1)",
    "select(ult(rs1, rs2), rs1 + rs3, rs3)",
    "(rs1 + rs2) >> 1",
    "ashr(rs1 + rs2, 1)",
    "sext8(rs1) + rs2",
    "rd + zext8(rs1) * zext8(rs2)",
    "sext32(rs1 - rs2) ^ rs1",
    "rs1 << (rs2 & 7) | 1",
    "rs1 + (rs2 << imm)",
    "rs1 >> imm ^ rs1",
]
OPERATORS = "add add sub mul and or xor xor".split()


def program(generator, bits):
    values = ["%x", "%y", "%z"]
    lines = []
    block = "entry"
    for n in range(14):
        a, b, c = (generator.choice(values[-4:] + values[:3]) for _ in range(3))
        kind = generator.randrange(10)
        test = f"%c{n} = icmp {generator.choice(['slt', 'ult', 'eq', 'sge'])} T {a}, {b}"
        if kind < 5:
            b = b if generator.random() < 0.8 else generator.choice([1, 7, 127, -2])
            lines.append(f"%v{n} = {generator.choice(OPERATORS)} T {a}, {b}")
        elif kind == 5:
            shift = generator.choice(["shl", "lshr", "ashr"])
            lines.append(f"%v{n} = {shift} T {a}, {generator.choice([1, 2, 7])}")
        elif kind == 6 and bits > 8:
            extend = generator.choice(["sext", "zext"])
            lines.append(f"%t{n} = trunc T {a} to i8; %v{n} = {extend} i8 %t{n} to T")
        elif kind < 9:
            lines.append(f"{test}; %v{n} = select i1 %c{n}, T {c}, T {a}")
        else:
            lines.append(f"{test}; br i1 %c{n}, label %a{n}, label %b{n}; a{n}:")
            lines.append(f"%t{n} = add T {a}, {c}; br label %b{n}; b{n}:")
            lines.append(f"%v{n} = phi T [%t{n}, %a{n}], [{c}, %{block}]")
            block = f"b{n}"
        values.append(f"%v{n}")
    lines.append(f"%s = add T {values[-1]}, {values[-2]}; %r = add T %s, {values[-4]}")
    return function("; ".join(lines), f"i{bits}")


def check(width, seeds):
    sizes = [8, 16, 32, width]
    texts = [(program(random.Random(seed), sizes[seed % 4]), sizes[seed % 4]) for seed in seeds]
    expected = [results(text, width, samples(20), bits) for text, bits in texts]
    for n, does in enumerate(MEANINGS):
        if "rs3" in does:
            instruction(f"n{n} rd, rs1, rs2, rs3", R4(CUSTOM_1, n % 8, n // 8), does)
        elif "imm" in does:
            does = does.replace("rs2", "rs1")
            instruction(f"n{n} rd, rs1, imm", I(CUSTOM_2, n % 8, width=5), does)
        else:
            instruction(f"n{n} rd, rs1, rs2", R(CUSTOM_0, 0, n), does)
    for (text, bits), wanted in zip(texts, expected):
        assert results(text, width, samples(20), bits) == wanted, text
    assert any(each[0] == "n" and each[1].isdigit() for each in listing(texts[0][0], width))


@pytest.mark.parametrize("width", [32, 64])
def test_results_are_the_same(width):
    check(width, range(2, 14))
