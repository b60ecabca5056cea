"""The values that vector loops compute, at the edges of their types."""

import random
import sys

import pytest
from test_loop_vectorize import WORD, loop
from vector_tools import pack, unpack, vector_machines

BYTE = "%a = load i8, [i8 q 0]; %x = zext i8 %a to i32"
SUM = ("i32 s 70000", "zext i32 %s.next to i64")
FORCED = '!"llvm.loop.vectorize.enable", i1 true'
# Each has whether it is vectorised, and the arguments of `loop`.
LOOPS = {
    "a sum that is cut after": (
        True,
        f"{BYTE}; %t = add i32 %s, %x; %s.next = and i32 %t, 1023",
        *SUM,
    ),
    "a sum that is cut before": (
        True,
        f"{BYTE}; %t = and i32 %s, 255; %s.next = add i32 %t, %x",
        *SUM,
    ),
    "a product that is cut": (
        True,
        f"{BYTE}; %o = or i32 %x, 1; %t = mul i32 %s, %o; %s.next = and i32 %t, 127",
        *SUM,
    ),
    "a count that is cut": (
        True,
        f"{BYTE}; %c = icmp ugt i8 %a, 9; %z = zext i1 %c to i32; %t = sub i32 %s, %z"
        "; %s.next = and i32 %t, 15",
        *SUM,
    ),
    "a sum that is only at times cut": (
        False,
        f"{BYTE}; %c = icmp eq i8 %a, 9; %t = and i32 %s, 255; %u = add i32 %t, %x"
        "; %s.next = select i1 %c, i32 %u, i32 %s",
        *SUM,
    ),
    "a maximum that is cut": (
        False,
        f"{WORD}; %t = call i32 @llvm.umax.i32(i32 %s, i32 %x); %s.next = and i32 %t, 255",
        *SUM,
    ),
    "a filter into a ring": (
        False,
        f"{WORD}; %c = icmp sgt i32 %x, 0; %z = zext i1 %c to i64; %t = add i64 %j, %z"
        "; %j.next = and i64 %t, 7; br i1 %c, label %then, label %latch; then:"
        "; store i32 %x, [i32 p %j]",
        "i64 j 0",
        "%j.next",
    ),
    "a float that counts down": (
        True,
        "%x.next = fsub reassoc float %x, 0.5; store float %x.next, [float p 0]",
        "float x 2.0",
        "fptosi float %x.next to i64",
    ),
    "conversions that saturate": (
        True,
        "%x = load float, [float q 0]; %a = call i8 @llvm.fptoui.sat(float %x)"
        "; %b = call i32 @llvm.fptosi.sat(float %x); %w = zext i8 %a to i32; %y = xor i32 %w, %b"
        "; store i32 %y, [i32 p 0]",
    ),
    "the greater number": (
        True,
        "%x = load float, [float q 0]; %y = load float, [float p 0]"
        "; %z = call float @llvm.maximumnum(float %x, float %y); store float %z, [float p 0]",
    ),
}


@pytest.mark.parametrize("name", LOOPS)
def test_the_values_are_the_scalar_loops(optimise, name):
    is_vectorised, *parts = LOOPS[name]
    before = loop(*parts, hints=FORCED)
    after = optimise(before, "loop-vectorize")
    assert ("vscale" in after) == is_vectorised
    scalar = vector_machines(before, lengths=[128])[0]
    data = random.Random(name).randbytes(2400)
    for machine in vector_machines(after):
        for count in (1, 2, 37, 300):
            old, new = bytearray(data), bytearray(data)
            assert machine.call("f", new, 1200, count) == scalar.call("f", old, 1200, count)
            assert new == old, (machine, count)


@pytest.mark.parametrize("exponent", [-3, 0, 2, 5, 15])
def test_a_small_power_does_not_keep_a_loop_scalar(optimise, exponent):
    bases = [-2.0, 0.5, 1.0, 3.0 if exponent > 0 else 4.0] * 5
    for call in (
        f"afn float @llvm.pow(float %x, float {exponent}.0)",
        f"float @llvm.powi(float %x, i32 {exponent})",
    ):
        body = f"%x = load float, [float p 0]; %y = call {call}; store float %y, [float p 0]"
        after = optimise(loop(body), "instcombine,loop-vectorize")
        assert "vp.store" in after
        data = pack("float", bases)
        vector_machines(after, lengths=[128])[0].call("f", data, 0, len(bases))
        assert unpack("float", data) == [each**exponent for each in bases]


def test_a_long_chain_needs_no_more_than_pythons_usual_stack(optimise):
    steps = [f"%x{at + 1} = mul i32 %x{at}, %x0" for at in range(500)]
    body = f"%x0 = load i32, [i32 p 0]; {'; '.join(steps)}; store i32 %x500, [i32 p 0]"
    frames = sys.getrecursionlimit()
    sys.setrecursionlimit(1000)
    try:
        assert "vp.store" in optimise(loop(body), "loop-vectorize")
        assert sys.getrecursionlimit() == 1000
    finally:
        sys.setrecursionlimit(frames)
