"""Frames that hold scalable vectors, with all else that a frame may have beside them."""

import random
import re

import pytest
from backend_tools import assembly, compiled
from vector_tools import pack, unpack, vector_machines

from imugi.support.errors import InputError

# Each with its registers. The sizes make offsets that are no powers of two.
KEPT = [("<vscale x 64 x i8>", 8), ("<vscale x 4 x i32>", 2), ("<vscale x 16 x i16>", 4)]
KEPT += [("<vscale x 2 x i32>", 1)] * 7
KEPT += [('target("riscv.vector.tuple", <vscale x 8 x i8>, 3)', 3)]
REGISTERS = sum(count for _, count in KEPT)
ALL_INTEGERS = ",".join(f"~{{x{n}}}" for n in [5, 6, 7, *range(9, 32)])
FAR = "%a = alloca [5000 x i8]\ncall void @fill(ptr %a, i32 5000, i32 1)"
VARYING = "%a = alloca i8, i32 %ninth\ncall void @fill(ptr %a, i32 %ninth, i32 1)"
SCALABLE = """%a = alloca [3 x <vscale x 4 x i32>], align {0}
%scale = call i32 @llvm.vscale()
%size = mul i32 %scale, 48
call void @fill(ptr %a, i32 %size, i32 {0})"""
COUNTED = SCALABLE.format(32).replace("[3 x <vscale x 4 x i32>]", "<vscale x 2 x i8>, i32 %ninth")
# The attributes, and more of the body.
FRAMES = {
    "plain": ("", ""),
    "small": ("minsize optsize", ""),
    "far": ("", FAR),
    "crowded": ("", f'call void asm sideeffect "", "{ALL_INTEGERS},~{{x8}}"()'),
    "crowded_far": ("", f'{FAR}\ncall void asm sideeffect "", "{ALL_INTEGERS},~{{x8}}"()'),
    "pointer": ('"frame-pointer"="all"', FAR),
    "varying": ("", VARYING),
    "crowded_varying": ("", f'{VARYING}\ncall void asm sideeffect "", "{ALL_INTEGERS}"()'),
    "scalable": ("", SCALABLE.format(16)),
    "aligned": ("", SCALABLE.format(128)),
    "counted": ("", COUNTED),
    "probed": ('"probe-stack"="inline-asm" "stack-probe-size"="64"', SCALABLE.format(16)),
    "realigned": ('"stackrealign"', SCALABLE.format(16)),
}
NINTH = 24  # It is passed on the stack, above the vectors.


def keeper(name, attributes, more):
    """Copies the vectors, with calls between the loads and the stores."""
    loads, stores, at = [], [], 0
    for n, (type, count) in enumerate(KEPT):
        loads += [f"%p{n} = getelementptr <vscale x 8 x i8>, ptr %from, i32 {at}"]
        loads += [f"%v{n} = load {type}, ptr %p{n}"]
        stores += [f"%q{n} = getelementptr <vscale x 8 x i8>, ptr %to, i32 {at}"]
        stores += [f"store {type} %v{n}, ptr %q{n}"]
        at += count
    body = "\n".join([*loads, more, "call void @fill(ptr null, i32 0, i32 1)", *stores])
    parameters = f"ptr %to, ptr %from, {'i32, ' * 6}i32 %ninth"
    return f"define i32 @{name}({parameters}) {attributes} {{\n{body}\nret i32 %ninth\n}}\n"


def module(names, attributes=""):
    functions = [keeper(n, f"{FRAMES[n][0]} {attributes}", FRAMES[n][1]) for n in names]
    return "declare void @fill(ptr, i32, i32)\n" + "".join(functions)


def fill(processor, address, size, alignment, *_):
    assert address % alignment == 0 and processor.register(2) % 16 == 0
    processor.write(address, b"\xa5" * size)


def check(machines, names):
    for machine in machines:
        for name in names:
            given = random.Random(name).randbytes(REGISTERS * machine.length // 8)
            copy = bytearray(len(given))
            assert machine.call(name, copy, given, *[0] * 6, NINTH) == NINTH, (name, machine)
            assert copy == given, (name, machine)


@pytest.mark.parametrize(
    ("width", "features", "level"), [(64, "m v zba", 2), (32, "m zve64x", 2), (64, "m v", 0)]
)
def test_vectors_outlive_calls_in_any_frame(width, features, level):
    check(vector_machines(module(FRAMES), width, features, level, {"fill": fill}), FRAMES)


def test_a_push_goes_with_a_vector_area():
    names = ["plain", "crowded", "far", "aligned"]
    assert any(each.startswith("cm.push") for each in assembly(module(names), 32, "zcmp zve64x"))
    check(vector_machines(module(names), 32, "m zcmp zve64x", imports={"fill": fill}), names)


def test_a_tail_call_gives_back_the_register_that_helped_to_reach_the_area():
    """Only `s1` is free. A tail call cannot use the routine that would restore it."""
    spoilt = ",".join(f"~{{x{n}}}" for n in [*range(5, 9), *range(10, 21), *range(28, 32)])
    text = f"""declare void @other()
    define void @f(i1 %c) {{
      %a = alloca [7 x <vscale x 8 x i8>]
      %b = alloca <vscale x 8 x i8>
      store volatile i8 1, ptr %a
      store volatile i8 1, ptr %b
      call void asm sideeffect "", "{spoilt}"()
      %again = load volatile i1, ptr %a
      br i1 %again, label %tail, label %end
    tail:
      tail call void @other()
      ret void
    end:
      ret void
    }}"""
    lines = assembly(text, features="v save-restore")
    assert "call t0, __riscv_save_5" in lines and "csrr s1, vlenb" in lines
    assert "ld s1, 24(sp)" in lines[: lines.index("tail other")]


def test_a_path_without_vectors_makes_no_frame():
    more = "%c = icmp eq ptr %to, null\nbr i1 %c, label %early, label %work\n"
    more += "early:\nret i32 7\nwork:\n"
    text = module(["plain"]).replace("{\n", "{\n" + more)
    lines = "\n".join(assembly(text, features="m v"))
    assert re.search(r"b(eq|ne)z a0", lines).start() < lines.index("sp")
    machines = vector_machines(text, imports={"fill": fill})
    assert machines[0].call("plain", 0) == 7
    check(machines, ["plain"])


def test_a_known_length_makes_an_ordinary_frame():
    names = ["plain", "far", "varying", "aligned"]
    text = module(names, "vscale_range(4,4)")
    assert not any("vlenb" in each for each in assembly(text, features="m v"))
    check(vector_machines(text, imports={"fill": fill}, lengths=[256]), names)


@pytest.mark.parametrize(("features", "abi"), [("m zve32x", "ilp32"), ("e zve32x", "ilp32e")])
def test_variadic_arguments_and_the_return_address_are_found_past_the_area(features, abi):
    text = """declare void @other()
    define i32 @f(ptr %p, ...) {
      %list = alloca ptr
      %back = call ptr @llvm.returnaddress(i32 0)
      %v = load <8 x i32>, ptr %p
      call void @other()
      call void @llvm.va_start(ptr %list)
      %first = va_arg ptr %list, i32
      %w = insertelement <8 x i32> %v, i32 %first, i32 7
      store <8 x i32> %w, ptr %p
      %number = ptrtoint ptr %back to i32
      ret i32 %number
    }"""
    for machine in vector_machines(text, 32, features, imports={"other": lambda *_: 0}, abi=abi):
        x = pack("i32", range(8))
        assert machine.call("f", x, 99) == machine.processor.pc
        assert unpack("i32", x) == [*range(7), 99]


def test_flags_bound_the_length_in_place_of_the_attribute():
    text = "define i32 @f() vscale_range(2,64) {\n%v = call i32 @llvm.vscale()\nret i32 %v\n}"
    assert assembly(text, features="v")[0] == "csrr a0, vlenb"
    bounds = {"least_vector_bits": 512, "greatest_vector_bits": 512}
    assert assembly(text, features="v", **bounds)[0] in ("li a0, 8", "addi a0, zero, 8")
    with pytest.raises(InputError, match="at least 256 bits and at most 128"):
        compiled(text, features="v zvl256b", greatest_vector_bits=128)


@pytest.mark.parametrize(("features", "cause"), [("m", "need a machine"), ("zve32x", "whole")])
def test_vscale_is_refused_where_it_has_no_value(features, cause):
    with pytest.raises(InputError, match=cause):
        compiled("define i32 @f() {\n%v = call i32 @llvm.vscale()\nret i32 %v\n}", 32, features)


def test_an_overrun_of_a_scalable_variable_reaches_the_guard():
    text = """@__stack_chk_guard = global i64 1234
    declare void @fill(ptr, i32, i32)
    define void @f(i32 %extra) sspstrong {
      %a = alloca <vscale x 16 x i8>
      %scale = call i32 @llvm.vscale()
      %whole = mul i32 %scale, 16
      %size = add i32 %whole, %extra
      call void @fill(ptr %a, i32 %size, i32 1)
      ret void
    }"""

    def fail(*_):
        raise OverflowError

    for machine in vector_machines(text, imports={"fill": fill, "__stack_chk_fail": fail}):
        machine.call("f", 0)
        with pytest.raises(OverflowError):
            machine.call("f", 16)


def test_addresses_scale_with_the_length():
    text = """define ptr @f(ptr %p, i64 %i) {
      %a = getelementptr [3 x <vscale x 1 x i16>], ptr %p, i64 %i, i64 -1, i64 5
      %b = getelementptr <vscale x 3 x i8>, ptr %a, i64 2
      ret ptr %b
    }"""
    for machine in vector_machines(text):
        assert machine.call("f", 1000, 7) == 1000 + machine.vscale * (7 * 6 - 2 + 8) + 10


def test_a_probed_area_is_touched_at_each_step():
    lines = "\n".join(assembly(module(["probed"]), features="m v"))
    assert re.search(r"addi sp, sp, -32\nsd x0, 0\(sp\)\nbltu ra, sp", lines)
