"""What clang emits only for some flags or programs, run in the emulator."""

import struct

import pytest
from backend_tools import assembly, compiled, library

BOTH = pytest.mark.parametrize("xlen", [32, 64])


@BOTH
def test_a_relative_table_gives_its_entries(xlen):
    entries = ", ".join(
        f"i32 trunc (i64 sub (i64 ptrtoint (ptr @{name} to i64),"
        " i64 ptrtoint (ptr @t to i64)) to i32)"
        for name in "ab"
    )
    code = library(
        f"""@a = private constant i8 11
        @t = private constant [2 x i32] [{entries}]
        @b = private constant i8 22
        define signext i8 @f(i32 %offset) {{
          %p = call ptr @llvm.load.relative.i32(ptr @t, i32 %offset)
          %v = load i8, ptr %p
          ret i8 %v
        }}""",
        xlen,
    )
    assert [code.call("f", 0), code.call("f", 4)] == [11, 22]


@pytest.mark.parametrize(
    "write, read, expected",
    [
        ("store", "load", [9, 2, 9, 4]),
        ("compressstore", "load", [9, 4, 9, 8]),
        ("store", "expandload", [9, 5, 9, 2]),
    ],
)
def test_masked_accesses_touch_only_the_lanes_that_are_on(write, read, expected):
    code = library(
        f"""define signext i32 @f(ptr %p, i4 %bits) {{
          %on = bitcast i4 %bits to <4 x i1>
          call void @llvm.masked.{write}(<4 x i8> <i8 1, i8 2, i8 3, i8 4>, ptr %p, <4 x i1> %on)
          %v = call <4 x i8> @llvm.masked.{read}(ptr %p, <4 x i1> %on, <4 x i8> splat (i8 9))
          %r = bitcast <4 x i8> %v to i32
          ret i32 %r
        }}"""
    )
    assert list(struct.pack("<i", code.call("f", bytes([5, 6, 7, 8]), 0b1010))) == expected
    assert code.call("f", 0, 0) == 0x09090909


@BOTH
def test_musttail_hands_on_unnamed_arguments(xlen):
    code = library(
        """define void @thunk(i32 %a, ...) {
          call void @spoil(i32 0, i32 0, i32 0)
          %next = add i32 %a, 1
          musttail call void (i32, ...) @callee(i32 %next, ...)
          ret void
        }
        declare void @spoil(i32, i32, i32)
        declare void @callee(i32, ...)""",
        xlen,
        imports={"spoil": lambda *_: 0, "callee": lambda _, *words: sum(words)},
    )
    assert code.call("thunk", *[1 << n for n in range(8)]) == 256


@BOTH
def test_musttail_reuses_the_memory_of_indirect_values(xlen):
    code = library(
        """define i256 @swap(i256 %a, i256 %b, i32 %n) {
          %done = icmp eq i32 %n, 0
          br i1 %done, label %out, label %on
        on:
          %sum = add i256 %a, %b
          %less = sub i32 %n, 1
          %r = musttail call i256 @swap(i256 %b, i256 %sum, i32 %less)
          ret i256 %r
        out:
          ret i256 %a
        }
        define signext i32 @f(i32 %n) {
          %wide = call i256 @swap(i256 0, i256 1, i32 %n)
          %r = trunc i256 %wide to i32
          ret i32 %r
        }""",
        xlen,
    )
    assert code.call("f", 20) == 6765


@pytest.mark.parametrize(
    "name, a, b, expected",
    [("sdiv.fix", -7, 32, -4), ("udiv.fix", 48, 32, 24), ("sdiv.fix.sat", 127, 1, 127)],
)
def test_fixed_point_division(name, a, b, expected):
    code = library(
        f"""define signext i8 @f(i8 %a, i8 %b) {{
          %r = call i8 @llvm.{name}(i8 %a, i8 %b, i32 4)
          ret i8 %r
        }}"""
    )
    assert code.call("f", a, b) == expected


def test_parts_of_vectors_are_moved():
    code = library(
        """define signext i32 @f(i32 %bits) {
          %v = bitcast i32 %bits to <4 x i8>
          %pair = call {<2 x i8>, <2 x i8>} @llvm.vector.deinterleave2(<4 x i8> %v)
          %odd = extractvalue {<2 x i8>, <2 x i8>} %pair, 1
          %high = call <2 x i8> @llvm.vector.extract(<4 x i8> %v, i64 2)
          %mixed = call <4 x i8> @llvm.vector.interleave2(<2 x i8> %odd, <2 x i8> %high)
          %steps = call <2 x i8> @llvm.stepvector()
          %w = call <4 x i8> @llvm.vector.insert(<4 x i8> %mixed, <2 x i8> %steps, i64 2)
          %r = bitcast <4 x i8> %w to i32
          ret i32 %r
        }"""
    )
    assert code.call("f", 0x44332211) == 0x01003322


def test_a_pair_of_registers_starts_at_an_even_one():
    lines = assembly(
        """define i64 @f(i64 %x) {
          %r = call i64 asm "twice $0, $1", "=&R,R"(i64 %x)
          ret i64 %r
        }""",
        32,
    )
    assert "twice a0, a4" in lines
    assert [line for line in lines if line.startswith("mv")] == ["mv a4, a0", "mv a5, a1"]


def test_instrumentation_is_called_round_the_body():
    events = []
    code = library(
        """declare i32 @body(i32)
        define i32 @f(i32 %x) "instrument-function-entry"="__cyg_profile_func_enter"
            "instrument-function-exit"="__cyg_profile_func_exit" {
          %r = tail call i32 @body(i32 %x)
          ret i32 %r
        }""",
        imports={
            name: lambda _, first, *rest, name=name: events.append((name[-4:], first)) or 5
            for name in ("__cyg_profile_func_enter", "body", "__cyg_profile_func_exit")
        },
    )
    assert code.call("f", 7) == 5
    assert events == [("nter", code.symbols["f"]), ("body", 7), ("exit", code.symbols["f"])]


def test_unwind_init_saves_every_callee_saved_register():
    lines = assembly("define void @f() {\ncall void @llvm.eh.unwind.init()\nret void\n}")
    saved = {line.split()[1] for line in lines if line.startswith("sd ")}
    assert saved == {"ra,", *[f"s{number}," for number in range(12)]}


def test_the_stack_guard_can_be_thread_local():
    lines = assembly(
        """define void @f() sspreq { ret void }
        !llvm.module.flags = !{!0, !1}
        !0 = !{i32 1, !"stack-protector-guard", !"tls"}
        !1 = !{i32 1, !"stack-protector-guard-offset", i32 -8}"""
    )
    assert len([line for line in lines if line.startswith("ld ") and ", -8(" in line]) == 2
    assert not any("__stack_chk_guard" in line for line in lines)


def test_a_patchable_entry_is_padded_and_listed():
    text = 'define void @f() "patchable-function-entry"="2" { ret void }'
    assert assembly(text) == ["nop", "nop", "ret"]
    assert b"__patchable_function_entries" in compiled(text, filetype="obj")


@pytest.mark.parametrize(
    "parameter, copies", [("", False), ("ptr %p", False), ("ptr byval(i64) %p", True)]
)
def test_musttail_copies_only_into_a_byval_of_the_callers(parameter, copies):
    lines = assembly(
        f"""declare tailcc void @g(ptr byval(i64))
        @v = global i64 0
        define tailcc void @f({parameter}) {{
          musttail call tailcc void @g(ptr byval(i64) @v)
          ret void
        }}"""
    )
    assert lines[-1] == "tail g"
    assert any(line.startswith("sd ") and line.endswith("(a0)") for line in lines) == copies
