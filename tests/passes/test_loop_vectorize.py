"""Loops that are vectorised run as they did, at two vector lengths. The others are told why not."""

import random
import re
import subprocess
import sys

import pytest
from vector_tools import pack, unpack, vector_machines

from imugi.analysis.remarks import MISSED_LISTENERS

HEAD = """
target datalayout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
target triple = "riscv64"
declare void @other()
"""
ELEMENT = re.compile(r"\[(\w+) (\w+) ([-\w%. ]+)\]")


def loop(body, phis="", result="0", features="+m,+f,+d,+v", hints="", attributes=""):
    """`[i32 p 3]` is the address of `p[i + 3]`, and `[i32 p %x]` that of `p[x]`.

    Statements are split at `;`. Each phi is `type name start`, and takes `name.next`.
    """
    lines = []
    for statement in body.split(";"):
        for type, base, index in ELEMENT.findall(statement):
            name = f"%at{len(lines)}"
            if not index.startswith("%"):
                lines.append(f"{name}.i = add nsw i64 %i, {index}")
            offset = index if index.startswith("%") else f"{name}.i"
            lines.append(f"{name} = getelementptr inbounds {type}, ptr %{base}, i64 {offset}")
            statement = ELEMENT.sub(f"ptr {name}", statement, 1)
        lines.append(statement)
    heads = [each.split() for each in phis.split(";") if each]
    heads = [
        f"%{name} = phi {type} [{start}, %entry], [%{name}.next, %latch]"
        for type, name, start in heads
    ]
    text = "\n".join(heads + lines)
    return f"""{HEAD}
define i64 @f(ptr %p, i64 %gap, i64 %n) {attributes} "target-features"="{features}" {{
entry:
  %q = getelementptr i8, ptr %p, i64 %gap
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%i.next, %latch]
{text}
  br label %latch
latch:
  %i.next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %i.next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  %result = {result if " " in result else f"add i64 0, {result}"}
  ret i64 %result
left:
  ret i64 {"%i" if "%left" in body else "0"}
}}
!0 = distinct !{{!0{", !1" if hints else ""}}}
!1 = !{{{hints}}}
"""


COPY = "%x = load i32, [i32 q 0]; %y = add i32 %x, 1; store i32 %y, [i32 p 0]"
BYTES = (
    "%a = load i8, [i8 p 0]; %b = load i8, [i8 q 0]; %x = zext i8 %a to i32; %y = zext i8 %b to i32"
)
WORD = "%x = load i32, [i32 q 0]"
# Each has what the vector code must hold, and the arguments of `loop`.
LOOPS = {
    "overlap limits the length": ("llvm.umin", COPY),
    "a known distance does too": (
        "@llvm.umin.i64(i64 %",
        "%x = load i32, [i32 p 0]; %y = mul i32 %x, 3; store i32 %y, [i32 p 11]",
    ),
    "a load moves before the store that would spoil it": (
        "vp.store",
        "store i32 7, [i32 p 0]; %x = load i32, [i32 p 1]; %s.next = xor i32 %s, %x",
        "i32 s 0",
        "zext i32 %s.next to i64",
    ),
    "a division runs only where it did": (
        "vp.sdiv",
        f"{WORD}; %d = and i32 %x, 3; %c = icmp ne i32 %d, 0; br i1 %c, label %then, label %latch"
        "; then:; %y = sdiv i32 %x, %d; store i32 %y, [i32 p 0]",
    ),
    "a clamped sum saturates": (
        "uadd.sat.nxv",
        f"{BYTES}; %s = add i32 %x, %y; %m = call i32 @llvm.smin.i32(i32 %s, i32 255)"
        "; %t = trunc i32 %m to i8; store i8 %t, [i8 p 0]",
    ),
    "an average needs 16 bits": (
        " x i16>",
        f"{BYTES}; %s = add i32 %x, %y; %m = lshr i32 %s, 1; %t = trunc i32 %m to i8"
        "; store i8 %t, [i8 p 0]",
    ),
    "conditions are counted": (
        "vp.reduce.add",
        f"{BYTES}; %c = icmp ult i32 %x, %y; %z = zext i1 %c to i64; %s.next = add i64 %s, %z",
        "i64 s 5",
        "%s.next",
    ),
    "floats are added in order": (
        "vp.reduce.fadd",
        f"{WORD}; %f = sitofp i32 %x to float; %s.next = fadd float %s, %f",
        "float s 1.0",
        "fptosi float %s.next to i64",
    ),
    "the first of the greatest": (
        "vector.reduce.umin",
        f"{WORD}; %k = and i32 %x, 15; %c = icmp sgt i32 %k, %most"
        "; %most.next = select i1 %c, i32 %k, i32 %most; %at.next = select i1 %c, i64 %i, i64 %at",
        "i32 most 3; i64 at -1",
        "%at.next",
    ),
    "the last match": (
        "vector.reduce.smax",
        f"{WORD}; %c = icmp slt i32 %x, 0; %at.next = select i1 %c, i64 %i, i64 %at",
        "i64 at -1",
        "%at.next",
    ),
    "a value of the trip before": (
        "vp.splice",
        "%x = load i32, [i32 q 0]; %last.next = mul i32 %x, %x; store i32 %last, [i32 p 0]",
        "i32 last 9",
        "zext i32 %last.next to i64",
    ),
    "records": (
        "deinterleave2",
        "%e = shl nsw i64 %i, 1; %o = add nsw i64 %e, 1; %a = load i16, [i16 q %e]"
        "; %b = load i16, [i16 q %o]; store i16 %b, [i16 p %e]; store i16 %a, [i16 p %o]",
    ),
    "a load is not repeated after a store to another array": (
        "interleave2",
        "%e = shl nsw i64 %i, 1; %o = add nsw i64 %e, 1; %a = load i16, [i16 q 0]"
        "; store i16 %a, [i16 p %e]; %b = load i16, [i16 q 0]; %c = add i16 %b, 1"
        "; store i16 %c, [i16 p %o]",
    ),
    "a load is repeated after a store that moves with it": (
        "vp.load",
        f"{COPY}; %z = load i32, [i32 q 0]; %s.next = add i32 %s, %z",
        "i32 s 0",
        "zext i32 %s.next to i64",
    ),
    "a parity": (
        "vector.reduce.xor",
        f"{WORD}; %c = icmp sgt i32 %x, 0; %z = zext i1 %c to i8; %d = icmp ne i8 %z, %s"
        "; %s.next = zext i1 %d to i8",
        "i8 s 1",
        "zext i8 %s.next to i64",
    ),
    "a table": (
        "vp.gather",
        "%a = load i8, [i8 p 0]; %k = zext i8 %a to i64; %b = load i8, [i8 q %k]"
        "; store i8 %b, [i8 p 0]",
    ),
    "backwards": (
        "vp.load",
        "%k = sub nsw i64 %n, %i; %x = load i32, [i32 q %k]; %y = add i32 %x, 1"
        "; store i32 %y, [i32 p %k]",
    ),
    "a filter": (
        "vector.compress",
        f"{WORD}; %c = icmp sgt i32 %x, 0; %z = zext i1 %c to i64; %j.next = add i64 %j, %z"
        "; br i1 %c, label %then, label %latch; then:; store i32 %x, [i32 p %j]",
        "i64 j 0",
        "%j.next",
    ),
    "the greatest of a constant": (
        "vector.reduce.smax",
        f"{WORD}; %c = icmp slt i32 %x, 0; %m = call i32 @llvm.smax.i32(i32 %s, i32 7)"
        "; %s.next = select i1 %c, i32 %m, i32 %s; store i32 %x, [i32 p 0]",
        "i32 s 3",
        "zext i32 %s.next to i64",
    ),
    "a product": (
        "vector.reduce.mul",
        f"{WORD}; %odd = or i32 %x, 1; %s.next = mul i32 %s, %odd",
        "i32 s 3",
        "zext i32 %s.next to i64",
    ),
    "a float that counts": (
        "sitofp",
        "store float %x, [float p 0]; %x.next = fadd reassoc float %x, 0.5",
        "float x 2.0",
        "fptosi float %x.next to i64",
    ),
    "a flag": (
        "vp.store",
        f"{WORD}; %c = icmp ult i32 %x, 99999999; br i1 %c, label %then, label %latch; then:"
        "; store i32 1, ptr %p",
    ),
    "an early exit": (
        "vp.load.ff",
        "%x = load i8, [i8 q 0]; %c = icmp ult i8 %x, 4; br i1 %c, label %left, label %on; on:"
        "; store i8 %x, [i8 p 0]",
    ),
    "an outer loop": (
        "vector.inner",
        "br label %in; in:; %j = phi i64 [0, %loop], [%j1, %in]"
        "; %t = phi i32 [0, %loop], [%t2, %in]"
        "; %k = add nsw i64 %i, %j; %x = load i32, [i32 q %k]; %t1 = mul i32 %t, 3"
        "; %t2 = add i32 %t1, %x; %j1 = add nsw i64 %j, 1; %c = icmp ne i64 %j1, 5"
        "; br i1 %c, label %in, label %out; out:; store i32 %t2, [i32 p 0]",
    ),
}


@pytest.mark.parametrize("name", LOOPS)
def test_vector_loops_do_what_scalar_ones_did(optimise, name):
    wanted, *parts = LOOPS[name]
    before = loop(*parts)
    after = optimise(before, "loop-vectorize")
    assert wanted in after and "vscale" in after
    scalar = vector_machines(before, lengths=[128])[0]
    data = random.Random(name).randbytes(1400)
    for machine in vector_machines(after):
        for gap, count in [(700, 1), (700, 37), (700, 131), (0, 45), (4, 20), (12, 20), (28, 45)]:
            old, new = bytearray(data), bytearray(data)
            assert machine.call("f", new, gap, count) == scalar.call("f", old, gap, count)
            assert new == old, (machine, gap, count)


@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_carried_load_is_made_again_unless_a_store_changes_it(optimise, place):
    body = f"%x.next = load i32, [i32 p 1]; %y = sub i32 %x.next, %x; store i32 %y, [i32 p {place}]"
    before = loop(body, "i32 x %first").replace("entry:", "entry: %first = load i32, ptr %p")
    after = optimise(before, "loop-vectorize")
    assert ("vscale" in after, "splice" in after) == (place < 2, place == 1)
    scalar = vector_machines(before, lengths=[128])[0]
    for machine in vector_machines(after):
        old, new = [bytearray(random.Random(place).randbytes(400)) for _ in range(2)]
        machine.call("f", new, 0, 90)
        scalar.call("f", old, 0, 90)
        assert new == old


def test_a_search_reads_nothing_that_faults(optimise):
    body = "%x = load i32, [i32 p 0]; %c = icmp eq i32 %x, 7; br i1 %c, label %left, label %on; on:"
    after = optimise(loop(body), "loop-vectorize")
    assert "vp.load.ff" in after
    for machine in vector_machines(after):
        for count in (1, 5, 6, 40):
            assert machine.call("f", pack("i32", [0] * count + [7]), 0, -1) == count


def test_a_load_under_a_condition_stays_under_it(optimise):
    body = (
        "%c = icmp ult i64 %i, 3; br i1 %c, label %then, label %latch; then:"
        "; %x = load i32, [i32 p 0]; %y = add i32 %x, 1; store i32 %y, [i32 p 0]"
    )
    after = optimise(loop(body, hints='!"llvm.loop.vectorize.enable", i1 true'), "loop-vectorize")
    assert "vp.load" in after
    for machine in vector_machines(after):
        data = pack("i32", [1, 2, 3])
        machine.call("f", data, 0, 50)
        assert unpack("i32", data) == [2, 3, 4]


def test_a_store_close_behind_its_load_is_right_though_slow(optimise):
    body = "%x = load i32, [i32 p 0]; %y = add i32 %x, 1; store i32 %y, [i32 q 0]"
    for machine in vector_machines(optimise(loop(body), "loop-vectorize")):
        for lag in (1, 2, 5):
            data = pack("i32", [0] * (40 + lag))
            machine.call("f", data, 4 * lag, 40)
            assert unpack("i32", data) == [at // lag for at in range(40 + lag)]


def test_a_step_from_the_caller_has_a_loop_for_1_and_one_for_the_rest(optimise):
    body = "%k = mul nsw i64 %i, %gap; %x = load i8, [i8 p %k]; %y = add i8 %x, 1"
    after = optimise(loop(f"{body}; store i8 %y, [i8 p %k]"), "loop-vectorize")
    assert "@llvm.vp.store" in after and "strided.store" in after
    for machine in vector_machines(after):
        for step in (0, 1, 3):
            data = bytearray(120)
            machine.call("f", data, step, 40)
            assert list(data) == [[i * step for i in range(40)].count(at) for at in range(120)]


def test_an_index_that_wraps_is_left_to_the_scalar_loop(optimise):
    body = "%w = add i64 %i, %gap; %t = trunc i64 %w to i16; %k = zext i16 %t to i64"
    after = optimise(loop(f"{body}; store i8 1, [i8 p %k]"), "loop-vectorize")
    assert "@llvm.vp.store" in after
    for machine in vector_machines(after):
        for first in (65496, 65497, 65530):
            data = bytearray(65536)
            machine.call("f", data, first, 40)
            written = {at for at, byte in enumerate(data) if byte}
            assert written == {(first + i) % 65536 for i in range(40)}


def test_an_inner_loop_that_reads_on_into_the_next_row_sees_it_unwritten(optimise):
    def inner(name, before, count, body):
        return (
            f"br label %{name}; {name}:; %{name}.j = phi i64 [0, %{before}], [%{name}.1, %{name}]"
            f"; %{name}.k = add nsw i64 %{name}.j, %row; {body}"
            f"; %{name}.1 = add nsw i64 %{name}.j, 1; %{name}.c = icmp ne i64 %{name}.1, {count}"
            f"; br i1 %{name}.c, label %{name}, label %{name}.end; {name}.end:"
        )

    write = inner("w", "loop", 3, "store i8 1, [i8 p %w.k]")
    read = inner("r", "w.end", 4, "%x = load i8, [i8 p %r.k]")
    body = f"%row = mul nsw i64 %i, 3; {write}; {read}; %s.next = add i8 %s, %x"
    forced = '!"llvm.loop.vectorize.enable", i1 true'
    text = loop(body, "i8 s 0", "zext i8 %s.next to i64", hints=forced)
    for machine in vector_machines(optimise(text, "loop-vectorize")):
        assert machine.call("f", bytearray(61), 0, 20) == 0


REFUSED = {
    "it calls `other`": loop("call void @other()"),
    "volatile": loop("store volatile i32 0, [i32 p 0]"),
    "may not be aligned": loop("store i32 0, [i32 p 0], align 1"),
    "a result of the one before": loop(
        f"{WORD}; %s.next = add i32 %s, %x; store i32 %s, [i32 p 0]", "i32 s 0"
    ),
    "the one before it has touched": loop("%x = load i32, [i32 p 0]; store i32 %x, [i32 p 1]"),
    "bounds of one are not known": loop(
        "%k = load i64, [i64 q 0]; %x = load i8, [i8 p %k]; %y = add i8 %x, 1"
        "; store i8 %y, [i8 p %k]"
    ),
    "no vectors of i64": loop("store i64 %i, [i64 p 0]", features="+zve32x,+zvl128b"),
    "a pragma says so": loop(COPY, hints='!"llvm.loop.vectorize.width", i32 1'),
    "turned off": loop(COPY, attributes='"no-vectorize-loops"'),
    "would be larger": loop(COPY, attributes="optsize"),
    "`interrupt`": loop(COPY, attributes='"interrupt"="machine"'),
    "as quick": loop(*LOOPS["the first of the greatest"][1:]).replace("next, %n", "next, 2"),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_a_loop_that_stays_scalar_is_told_why(optimise, reason):
    heard = []
    MISSED_LISTENERS.current.append(lambda name, place, message: heard.append(message))
    try:
        assert "vscale" not in optimise(REFUSED[reason], "loop-vectorize")
    finally:
        MISSED_LISTENERS.current.pop()
    assert len(heard) == 1 and reason in heard[0]


def test_a_pragma_sets_the_lanes(optimise):
    body = "store i16 1, [i16 p 0]"
    fixed = optimise(loop(body, hints='!"llvm.loop.vectorize.width", i32 4'), "loop-vectorize")
    assert re.search(r"umin.i64\(i64 %\w+, i64 4\)", fixed) and "<vscale x 2 x i16>" in fixed


def test_a_longer_loop_gets_larger_groups(optimise):
    def lanes(trips):
        text = loop("%x = load i32, [i32 p 0]; %y = mul i32 %x, %x; store i32 %y, [i32 p 0]")
        after = optimise(text.replace("next, %n", f"next, {trips}"), "loop-vectorize")
        return int(re.search(r"vscale x (\d+)", after)[1])

    assert lanes(8) < lanes(32) < lanes(4096) == 16


def test_a_second_run_adds_no_second_vector_loop(optimise):
    once = optimise(loop(*LOOPS["an early exit"][1:]), "loop-vectorize")
    assert optimise(once, "loop-vectorize").count("vp.load.ff") == once.count("vp.load.ff") > 0


def test_a_target_without_vectors_imports_none_of_it():
    script = (
        "import sys\n"
        "from imugi.driver.manager import run_pipeline\n"
        "from imugi.formats.text.reader import read_text\n"
        "run_pipeline(read_text(sys.stdin.buffer.read(), 'a'), 'default<O2>')\n"
        "print([name for name in sys.modules if 'loop_vectorize.' in name] != [])"
    )
    for features, is_imported in (("+m", False), ("+m,+v", True)):
        text = loop(COPY, features=features)
        done = subprocess.run(
            [sys.executable, "-c", script], input=text, text=True, capture_output=True
        )
        assert done.stdout.strip() == str(is_imported), done.stderr


@pytest.mark.parametrize("features", ["+m,+v", "+m"])
def test_a_few_taps_are_unrolled_for_the_sake_of_vectors(optimise, features):
    steps = "; ".join(f"%x{at + 1} = mul i32 %x{at}, %x0" for at in range(45))
    body = (
        "br label %tap; tap:; %j = phi i64 [0, %loop], [%j.1, %tap]; %k = add i64 %i, %j"
        f"; %x0 = load i32, [i32 q %k]; {steps}; store i32 %x45, [i32 p %k]"
        "; %j.1 = add i64 %j, 1; %c = icmp ne i64 %j.1, 4; br i1 %c, label %tap, label %end; end:"
    )
    after = optimise(loop(body, features=features), "loop-unroll-full")
    assert after.count("store") == (4 if "+v" in features else 1)
