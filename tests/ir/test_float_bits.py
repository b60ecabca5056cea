"""Conversions of floats agree with the processor's, through `struct`."""

import random
import struct

import pytest

from imugi.ir import floats
from imugi.ir.types import BFLOAT, DOUBLE, FLOAT, FP128, HALF, PPC_FP128, X86_FP80


@pytest.mark.parametrize("type, code, span", [(HALF, "<e", 28), (FLOAT, "<f", 155)])
def test_rounding_matches_the_processor(type, code, span):
    chance = random.Random(1)
    for _ in range(2000):
        significand = chance.getrandbits(floats.fraction_width(type) + 3)  # Many are ties.
        number = significand * chance.choice([1, -1]) * 2.0 ** chance.randint(-span - 20, span)
        try:
            expected = int.from_bytes(struct.pack(code, number), "little")
        except OverflowError:
            expected = floats.infinity(type, number < 0)
        assert floats.from_double(type, number) == expected


def test_division_is_rounded_correctly():
    chance = random.Random(2)
    for _ in range(500):
        numerator, denominator = chance.getrandbits(90), chance.getrandbits(70) + 1
        bits = floats.from_ratio(DOUBLE, numerator, denominator)
        assert floats.to_double(DOUBLE, bits) == numerator / denominator


@pytest.mark.parametrize("type", [X86_FP80, FP128, PPC_FP128])
def test_wider_types_hold_every_double(type):
    chance = random.Random(3)
    special = [1, floats.infinity(DOUBLE, True), floats.nan(DOUBLE, payload=5, quiet=False)]
    for bits in special + [chance.getrandbits(64) for _ in range(200)]:
        assert floats.convert(type, floats.convert(DOUBLE, bits, type), DOUBLE) == bits


def test_known_patterns():
    assert floats.from_ratio(X86_FP80, 3) == 0x4000C000000000000000
    assert floats.from_ratio(BFLOAT, -1) == 0xBF80
    assert floats.from_ratio(PPC_FP128, (1 << 60) + 1) == 0x3FF0000000000000_43B0000000000000
