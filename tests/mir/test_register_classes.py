"""Classes that share registers: pairs, and the eight that compress."""

import random

import pytest
from backend_tools import assembly, library

from imugi.isa.registers import (
    FIRST_GROUP,
    FIRST_VECTOR,
    FIRST_VIRTUAL,
    NO_REGISTER,
    group_at,
    overlap,
    units_of,
)

MASK = 2**32 - 1


def test_each_group_has_its_own_number_and_overlaps_what_shares_a_unit():
    groups = {
        group_at(first, count): list(range(first, first + count))
        for first in range(FIRST_GROUP)
        for count in range(1, 9)
    }
    del groups[NO_REGISTER]
    assert len(groups) == 96 + 31 + sum(33 - count for count in range(2, 9))
    for number, units in groups.items():
        assert number < FIRST_VIRTUAL and units_of(number) == units and number & 31 == units[0] & 31
    for one in groups:
        for other in groups:
            assert overlap(one, other) == bool(set(groups[one]) & set(groups[other]))
    assert group_at(FIRST_VECTOR + 28, 8) == group_at(40, 2) == NO_REGISTER


def word(funct3, rd, rs1, rs2):
    """An instruction on the halves of pairs, as a template can name only the even register."""
    fields = [(rd, 7), (rs1, 15), (rs2, 20)]
    parts = [f"((${{{operand}:N}} + {half}) << {place})" for (operand, half), place in fields]
    return f".word {funct3 << 12 | 0x33} | {' | '.join(parts)}"


# The low half is a.low + b.high, and the high half a.high ^ b.low.
MIX = word(0, (0, 0), (1, 0), (2, 1)) + r"\0A" + word(4, (0, 1), (1, 1), (2, 0))


def mix(a, b):
    return (a + (b >> 32) & MASK) | (a >> 32 ^ b & MASK) << 32


@pytest.mark.parametrize("seed", range(6))
def test_pairs_and_compact_registers_under_pressure(seed):
    chance = random.Random(seed)
    values = [(0x9E3779B97F4A7C15 * (n + 1) + 5) % 2**64 for n in range(14)]
    lines = [f"%v{n} = add i64 %x, {value - 5}" for n, value in enumerate(values)]
    for new in range(len(values), 50):
        a, b = chance.sample(range(new), 2)
        kind = chance.choice(["=&R,R,R", "=&^cR,^cR,R", "tied", "compact", "call"])
        if kind == "call":
            lines.append(f"call void @outside()\n%v{new} = sub i64 %v{a}, %v{b}")
            values.append((values[a] - values[b]) % 2**64)
        elif kind == "compact":
            lines += [
                f"%a{new} = trunc i64 %v{a} to i32\n%b{new} = trunc i64 %v{b} to i32",
                f'%c{new} = call i32 asm "c.xor $0, $2", "=^cr,0,^cr"(i32 %a{new}, i32 %b{new})',
                f"%v{new} = zext i32 %c{new} to i64",
            ]
            values.append((values[a] ^ values[b]) & MASK)
        else:
            kind = "=&R,0,R" if kind == "tied" else kind
            lines.append(f'%v{new} = call i64 asm "{MIX}", "{kind}"(i64 %v{a}, i64 %v{b})')
            values.append(mix(values[a], values[b]))
    lines.append("%s0 = add i64 0, 0")
    lines += [f"%s{n + 1} = add i64 %s{n}, %v{n}" for n in range(50)]
    lines += ["%h = lshr i64 %s50, 32", "%f = xor i64 %h, %s50", "%r = trunc i64 %f to i32"]
    body = "\n".join(lines)
    text = f"""declare void @outside()
    define i32 @f(i32 %w) {{\n%x = zext i32 %w to i64\n{body}\nret i32 %r\n}}"""
    code = library(text, 32, "c e" if seed & 1 else "c", 2, {"outside": lambda *_: 0})
    total = sum(values) % 2**64
    assert code.call("f", 5) & MASK == (total >> 32 ^ total) & MASK


def test_a_pair_that_is_in_place_needs_no_move():
    text = """define i64 @f(i64 %a, i64 %b) {
      %r = call i64 asm "use $0, $2", "=R,0,R"(i64 %a, i64 %b)
      ret i64 %r
    }"""
    code = [line for line in assembly(text, 32) if "APP" not in line]
    assert code == ["use a0, a2", "ret"]
