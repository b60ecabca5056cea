"""Frames, calls, switches and long branches, run in the emulator."""

import random

import pytest
from backend_tools import assembly, compiled, library

from imugi.support.errors import InputError

BOTH = pytest.mark.parametrize("xlen", [32, 64])


@BOTH
@pytest.mark.parametrize("size", [16, 2040, 5000, 1 << 20])
def test_slots_at_any_distance_stay_apart(xlen, size):
    code = library(
        f"""define signext i32 @f(i32 %n) {{
          %low = alloca [{size} x i8], align 4
          %aligned = alloca i32, align 256
          %high = alloca [{size} x i8], align 4
          %dynamic = alloca i32, i32 %n
          %last = getelementptr i8, ptr %high, i32 {size - 4}
          store volatile i32 1, ptr %low
          store volatile i32 20, ptr %aligned
          store volatile i32 300, ptr %last
          store volatile i32 4000, ptr %dynamic
          %a = load volatile i32, ptr %low
          %b = load volatile i32, ptr %aligned
          %c = load volatile i32, ptr %last
          %d = load volatile i32, ptr %dynamic
          %address = ptrtoint ptr %aligned to i8
          %misalignment = zext i8 %address to i32
          %ab = add i32 %a, %b
          %cd = add i32 %c, %d
          %all = add i32 %ab, %cd
          %r = add i32 %all, %misalignment
          ret i32 %r
        }}""",
        xlen,
    )
    assert code.call("f", 3) == 4321


def test_allocas_with_separate_lifetimes_share_a_slot():
    def frame(overlaps):
        steps = ["start a", "use a", "end a", "start b", "use b", "end b"]
        if overlaps:
            steps[2], steps[3] = steps[3], steps[2]
        calls = "\n".join(
            f"call void @{verb if verb == 'use' else 'llvm.lifetime.' + verb}(ptr %{name})"
            for verb, name in map(str.split, steps)
        )
        allocas = "%a = alloca [512 x i8]\n%b = alloca [512 x i8]"
        text = f"declare void @use(ptr)\ndefine void @f() {{\n{allocas}\n{calls}\nret void\n}}"
        return assembly(text)[0]

    assert frame(False) == "addi sp, sp, -528"
    assert frame(True) == "addi sp, sp, -1040"


@BOTH
def test_variadic_arguments_are_read_from_registers_and_then_the_stack(xlen):
    reads = "\n".join(
        f"%v{i} = va_arg ptr %list, i64\n%t{i} = mul i64 %s{i}, 10\n"
        f"%s{i + 1} = add i64 %t{i}, %v{i}"
        for i in range(9)
    )
    code = library(
        f"""define internal i64 @digits(i32 %first, ...) {{
          %list = alloca ptr
          call void @llvm.va_start(ptr %list)
          %s0 = zext i32 %first to i64
          {reads}
          ret i64 %s9
        }}
        define i64 @f() {{
          %r = call i64 (i32, ...) @digits(i32 1, {", ".join(f"i64 {n}" for n in range(9))})
          ret i64 %r
        }}""",
        xlen,
    )
    assert code.call("f") == 1012345678


@BOTH
@pytest.mark.parametrize("type", ["i8", "i32", "i64"])
def test_switches_of_every_density(xlen, type):
    chance = random.Random(type)
    shapes = [
        {key: key % 5 + 1 for key in range(-9, 20) if key != 4},
        dict.fromkeys((9, 10, 13, 32, 34), 1),
        {key: chance.randrange(1, 6) for key in chance.sample(range(-128, 128), 14)},
        {-128: 1, -127: 1, 126: 2, 127: 2},
    ]
    targets = "\n".join(f"b{n}:\nret i32 {n}" for n in range(6))
    text = "\n".join(
        f"""define signext i32 @f{index}(i32 %wide) {{
          %byte = trunc i32 %wide to i8
          %x = {"freeze i8 %byte" if type == "i8" else f"sext i8 %byte to {type}"}
          switch {type} %x, label %b0 [{" ".join(f"{type} {k}, label %b{n}" for k, n in s.items())}]
          {targets}
        }}"""
        for index, s in enumerate(shapes)
    )
    code = library(text, xlen)
    for index, shape in enumerate(shapes):
        keys = range(-128, 128)
        assert [code.call(f"f{index}", k + 512) for k in keys] == [shape.get(k, 0) for k in keys]


@pytest.mark.parametrize("gap", [5000, 1_100_000])
def test_branches_reach_past_their_range(gap):
    code = library(
        f"""define i64 @f(i64 %n) {{
        entry:
          br label %loop
        loop:
          %i = phi i64 [0, %entry], [%next, %loop]
          call void asm sideeffect "jump 1f, t0\\0A.space {gap}\\0A1:", "~{{t0}}"()
          %next = add i64 %i, 3
          %more = icmp ult i64 %next, %n
          br i1 %more, label %loop, label %done
        done:
          ret i64 %next
        }}"""
    )
    assert code.call("f", 10) == 12


def test_two_indirect_branches_share_their_labels():
    code = library(
        """@table = constant [2 x ptr] [ptr blockaddress(@f, %a), ptr blockaddress(@f, %b)]
        define i64 @f(i64 %first, i64 %index) {
        entry:
          %slot = getelementptr ptr, ptr @table, i64 %index
          %label = load ptr, ptr %slot
          %is = icmp ne i64 %first, 0
          br i1 %is, label %one, label %two
        one:
          indirectbr ptr %label, [label %a, label %b]
        two:
          indirectbr ptr %label, [label %a, label %b]
        a:
          %x = phi i64 [1, %one], [2, %two]
          ret i64 %x
        b:
          %y = phi i64 [3, %one], [4, %two]
          ret i64 %y
        }"""
    )
    assert [code.call("f", first, index) for index in (0, 1) for first in (1, 0)] == [1, 2, 3, 4]


def test_a_dominating_condition_saves_a_zero_extension():
    text = """define i64 @f(i32 signext %x) {
          %small = icmp ult i32 %x, LIMIT
          br i1 %small, label %yes, label %no
        yes:
          %wide = zext i32 %x to i64
          ret i64 %wide
        no:
          ret i64 -1
        }"""

    def shifts(limit):
        return [line for line in assembly(text.replace("LIMIT", limit)) if line.startswith("slli")]

    assert not shifts("100")
    assert shifts("-100")


@BOTH
def test_subword_atomics_leave_their_neighbours(xlen):
    code = library(
        """@cell = global i32 u0x44332211
        define signext i32 @f() {
          %byte = getelementptr i8, ptr @cell, i32 3
          %old = atomicrmw nand ptr %byte, i8 15 seq_cst
          %half = cmpxchg ptr @cell, i16 u0x2211, i16 -2 acq_rel acquire
          %miss = cmpxchg ptr @cell, i16 u0x2211, i16 7 monotonic monotonic
          %r = load atomic i32, ptr @cell acquire, align 4
          ret i32 %r
        }""",
        xlen,
        "m a",
    )
    assert code.call("f") % 2**32 == 0xFB33FFFE


def test_names_stay_names():
    text = compiled('@"a b\\22;\\5C" = global i8 1\ndefine ptr @f() { ret ptr @"a b\\22;\\5C" }')
    assert b'\n"a b\\";\\\\":\n' in text


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        ("(<vscale x 2 x i32> %v) { ret void }", "scalable vectors"),
        ("(ptr %p) { %v = load i65536, ptr %p\nret void }", "wider than the limit"),
        ("(ptr %p) { %v = load [9999999 x i8], ptr %p\nret void }", "more than the limit"),
        ('() { call void asm "nop $3", ""()\nret void }', "no operand '\\$3'"),
    ],
)
def test_what_is_not_supported_is_named(function, cause):
    with pytest.raises(InputError, match=f"test.ll:1:1: error: in function @f: .*{cause}"):
        compiled(f"define void @f{function}")


def test_an_output_that_may_be_memory_takes_a_register_when_an_input_is_tied_to_it():
    code = library(
        """define i64 @f(i64 %x) {
          %cell = alloca i64
          call void asm "addi $0, $0, 5", "=*imr,0"(ptr elementtype(i64) %cell, i64 %x)
          %r = load i64, ptr %cell
          ret i64 %r
        }"""
    )
    assert code.call("f", 2) == 7
