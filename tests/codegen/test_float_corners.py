"""Conversions and extremes that an obvious expansion gets wrong."""

import random
import struct

import pytest
from backend_tools import library


def bfloat_of(number):
    """Its bits, rounded once to nearest even."""
    size = abs(number)
    unit = 1 << max(size.bit_length() - 8, 0)
    kept, rest = divmod(size, unit)
    kept += 2 * rest > unit or (2 * rest == unit and kept & 1)
    return struct.unpack("<I", struct.pack("<f", kept * unit))[0] >> 16 | (number < 0) << 15


def round_to_bfloat(_, bits, *rest):
    return (bits + 0x7FFF + (bits >> 16 & 1)) >> 16 & 0xFFFF


@pytest.mark.parametrize("cast", ["sitofp", "uitofp"])
def test_an_integer_is_rounded_to_a_bfloat_once(cast):
    text = f"""
    define zeroext i16 @f(i64 %x) {{
      %b = {cast} i64 %x to bfloat
      %r = bitcast bfloat %b to i16
      ret i16 %r
    }}"""
    code = library(text, features="f", abi="lp64", imports={"__truncsfbf2": round_to_bfloat})
    chance = random.Random(1)
    for _ in range(200):
        number = (chance.randrange(512) << chance.randrange(54)) + chance.randint(0, 2) - 1
        number = chance.choice([number, -number]) if cast == "sitofp" else abs(number)
        assert code.call("f", number) == bfloat_of(number), number


def test_minimumnum_orders_zeros_and_passes_over_a_nan_without_hardware():
    text = """
    define float @f(float %a, float %b) {
      %r = call float @llvm.minimumnum.f32(float %a, float %b)
      ret float %r
    }"""

    def compare(_, *words):
        a, b = struct.unpack("<2f", struct.pack("<2I", *words[:2]))
        return 0 if a == b else -1 if a < b else 1

    imports = {"__eqsf2": compare, "__ltsf2": compare, "__addsf3": lambda *_: 0x7FC00000}
    code = library(text, 32, imports=imports)
    minus, one, nan = 1 << 31, 0x3F800000, 0x7FC00000
    for a, b, expected in [(0, minus, minus), (nan, one, one), (one, 0, 0), (nan, nan, nan)]:
        assert code.call("f", a, b) % 2**32 == code.call("f", b, a) % 2**32 == expected


@pytest.mark.parametrize("width", [32, 64])
@pytest.mark.parametrize(("addend", "side"), [(0x0080, 1), (0x8080, -1), (0x0000, 0)])
def test_a_tiny_addend_breaks_the_tie_of_a_bfloat_product(width, addend, side):
    """1.0625 squared lies halfway between two bfloats, and the addend is 2^-126."""
    text = """define void @f(i16 %x, i16 %y) {
      %a = bitcast i16 %x to bfloat
      %c = bitcast i16 %y to bfloat
      %r = call bfloat @llvm.fma.bf16(bfloat %a, bfloat %a, bfloat %c)
      store volatile bfloat %r, ptr @result
      ret void
    }
    @result = global bfloat 0.0"""
    seen = []

    def truncate(_, low, high, *rest):
        bits = low if width == 64 else high << 32 | low
        seen.append(struct.unpack("<d", struct.pack("<Q", bits))[0] - 1.0625**2)
        return 0

    abi = "lp64" if width == 64 else "ilp32"
    code = library(text, width, "m f d", abi=abi, imports={"__truncdfbf2": truncate})
    code.call("f", 0x3F88, addend)
    assert (seen[0] > 0) - (seen[0] < 0) == side and abs(seen[0]) < 2**-20
