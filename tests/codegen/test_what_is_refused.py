"""Whatever a module asks for is carried out, known to be harmless, or refused by name."""

import re

import pytest
from backend_tools import assembly, compiled, library

from imugi.codegen import understood
from imugi.ir.attribute_table import ATTRIBUTE_POSITIONS
from imugi.support.errors import InputError

EMPTY = "define void @f() {} {{\n  ret void\n}}\n"
FLAG = "!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !{}}}\n"
CALL = "declare void @g()\ndefine void @f(ptr %p) {{\n  call {}\n  ret void\n}}\n"
VECTOR_CALL = """define <4 x i32> @f(<4 x i32> %v) "target-features"="+v" {{
  %r = call <4 x i32> @llvm.smax.v4i32(<4 x i32> %v, <4 x i32> zeroinitializer) {}
  ret <4 x i32> %r
}}"""


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (EMPTY.format("safestack"), "safestack"),
        (EMPTY.format("speculative_load_hardening"), "speculative_load_hardening"),
        (EMPTY.format("sanitize_address"), "sanitize_address"),
        (EMPTY.format('"split-stack"'), "split-stack"),
        (EMPTY.format('"zero-call-used-regs"="all"'), "zero-call-used-regs"),
        (EMPTY.format('"made-up"="1"'), "made-up"),
        (EMPTY.format('"target-features"="+m,+tagged-globals"'), "tagged-globals"),
        (EMPTY.format('"target-features"="+zbq"'), "zbq"),
        (EMPTY.format('partition "other"'), "other"),
        (EMPTY.format("!pcsections !{}"), "pcsections"),
        ('define void @f(i32 "made-up" %x) {\n  ret void\n}', "made-up"),
        ("define swiftcc void @f() {\n  ret void\n}", "swiftcc"),
        ('@v = global i32 0 #0\nattributes #0 = { "toc-data" }', "toc-data"),
        ('@v = global i32 0, code_model "large"', "large"),
        ("@v = global i32 0, !made.up !{}", "made.up"),
        ("$v = comdat largest\n@v = global i32 0, comdat", "largest"),
        (CALL.format('void @g() "made-up"'), "made-up"),
        (CALL.format('void %p() [ "deopt"(i32 1) ]'), "deopt"),
        (CALL.format('void asm "", ""() [ "made-up"() ]'), "made-up"),
        (VECTOR_CALL.format('"made-up"'), "made-up"),
        (VECTOR_CALL.format('[ "made-up"() ]'), "made-up"),
        (FLAG.format('"made-up", i32 0'), "made-up"),
        (FLAG.format('"sign-return-address", i32 1'), "sign-return-address"),
        (FLAG.format('"stack-protector-guard", !"sysreg"'), "sysreg"),
        ("!llvm.made.up = !{}", "llvm.made.up"),
    ],
)
def test_the_error_names_what_is_refused(text, name):
    with pytest.raises(InputError, match=f"'{re.escape(name)}' is not supported"):
        compiled(text)


@pytest.mark.parametrize(
    "text",
    [
        EMPTY.format('cold "no-builtin-memcpy" "zero-call-used-regs"="skip" "tune-cpu"="rocket"'),
        EMPTY.format('"target-features"="+lui-addi-fusion,+zkt,-made-up,+experimental-zicfiss"'),
        EMPTY.format("sanitize_address") + "declare void @__asan_init()",
        EMPTY.format("") + FLAG.format('"sign-return-address", i32 0') + "!notes = !{}",
    ],
)
def test_what_is_harmless_changes_nothing(text):
    assert assembly(text) == ["ret"]


def test_the_user_can_vouch_for_a_name():
    assert assembly(EMPTY.format('"made-up"'), harmless=["made-up"]) == ["ret"]


def test_each_attribute_of_the_language_has_been_decided():
    listed = understood.CARRIED_OUT_ATTRIBUTES + understood.HARMLESS_ATTRIBUTES
    assert len(set(listed)) == len(listed)
    refused = set(ATTRIBUTE_POSITIONS) - {*listed, *understood.SANITIZER_LIBRARIES}
    assert refused == set(
        "fn_ret_thunk_extern hybrid_patchable inalloca preallocated presplitcoroutine safestack "
        "sanitize_alloc_token sanitize_memtag speculative_load_hardening swifterror".split()
    )


def test_emulated_tls_refuses_an_address_in_data():
    assert assembly(EMPTY.format(""), emulated_tls=True) == ["ret"]
    with pytest.raises(InputError, match="in @p: with emulated TLS"):
        compiled("@t = thread_local global i32 0\n@p = global ptr @t", emulated_tls=True)


FORBIDDEN = """
declare void @g() "dontcall-{}"="too big"
define void @f() !dbg !2 {{
  br i1 true, label %live, label %live
live:
  call void @g(), !dbg !DILocation(line: 7, column: 3, scope: !2)
  ret void
}}
define void @never() {{
  ret void
dead:
  call void @g()
  ret void
}}
!llvm.module.flags = !{{!0}}
!llvm.dbg.cu = !{{!3}}
!0 = !{{i32 2, !"Debug Info Version", i32 3}}
!1 = !DIFile(filename: "a.c", directory: "/")
!2 = distinct !DISubprogram(name: "f", file: !1, line: 5, unit: !3, spFlags: DISPFlagDefinition)
!3 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1)
"""


def test_the_error_attribute_stops_a_call_at_its_line_in_the_source():
    with pytest.raises(InputError) as caught:
        compiled(FORBIDDEN.format("error"))
    assert str(caught.value).startswith("a.c:7:3: error: in function @f: call to 'g'")
    assert str(caught.value).endswith("too big")


def test_the_warning_attribute_obeys_its_level(capsys):
    text = FORBIDDEN.format("warn")
    compiled(text)
    assert re.fullmatch(r"a\.c:7:3: warning: .*too big\n", capsys.readouterr().err)
    compiled(text, warning_levels={"attribute-warning": "ignored"})
    assert not capsys.readouterr().err
    with pytest.raises(InputError, match="too big"):
        compiled(text, warning_levels={"attribute-warning": "error"})


FRAMES = """
source_filename = "a.c"
declare void @use(ptr)
define void @fixed() "warn-stack-size"="100" {
  %a = alloca [96 x i8]
  call void @use(ptr %a)
  ret void
}
define void @varying(i64 %n) "warn-stack-size"="16" {
  %a = alloca i8, i64 %n
  call void @use(ptr %a)
  ret void
}
"""


def test_frame_sizes_are_reported(capsys, tmp_path):
    path = tmp_path / "a.su"
    text = compiled(FRAMES, stack_usage_file=str(path), stack_size_section=True).decode()
    assert path.read_text() == "a.c:fixed\t112\tstatic\na.c:varying\t16\tdynamic\n"
    assert re.findall(r"\.stack_sizes,.*\n.*\t(\w+)\n\t\.uleb128\t(\d+)", text) == [
        ("fixed", "112")
    ]
    (warning,) = capsys.readouterr().err.splitlines()
    assert warning.endswith("@fixed: stack frame size (112) exceeds limit (100)")
    with pytest.raises(InputError, match="exceeds limit"):
        compiled(FRAMES, warning_levels={"frame-larger-than": "error"})


def test_a_trap_calls_the_function_that_is_named():
    assert "call die" in assembly(CALL.format('void @llvm.trap() "trap-func-name"="die"'))
    lines = assembly(CALL.format("void @llvm.ubsantrap(i8 7)"), trap_function="die")
    assert {"li a0, 7", "call die"} <= set(lines)


def test_clear_cache_reaches_the_kernel_or_fences():
    text = CALL.format("void @llvm.clear_cache(ptr %p, ptr %p)")
    linux = assembly(text, triple="riscv64-unknown-linux-gnu")
    assert {"li a2, 0", "call __riscv_flush_icache"} <= set(linux)
    assert "fence.i" in assembly(text, features="zifencei")


SHADOWED = """
{}
define i32 @f(i32 %a, i32 %b) {{
  %p = mul i32 %a, %b
  ret i32 %p
}}
"""


@pytest.mark.parametrize(
    ("local", "expected"),
    [
        ("@__mulsi3 = internal global i32 0", 42),
        ("define internal i32 @__mulsi3(i32 %a) {\n  ret i32 0\n}", 42),
        (
            "define internal i32 @__mulsi3(i32 %a, i32 %b) {\n %p = mul i32 %a, %b\n ret i32 %p\n}",
            42,
        ),
        ("define internal i32 @__mulsi3(i32 %a, i32 %b) {\n  ret i32 -1\n}", 0xFFFFFFFF),
    ],
)
def test_a_local_stands_in_for_a_library_routine_only_if_it_can(local, expected):
    assert library(SHADOWED.format(local), 32, "").call("f", 6, 7) & 0xFFFFFFFF == expected


X86 = """
target datalayout = "e-m:e-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"wchar_size", i32 4}
"""


@pytest.mark.parametrize(
    ("width", "body", "cause"),
    [
        (64, "call void @llvm.va_start(ptr %p)", "variadic"),
        (64, 'call void asm "pause", ""()', "inline assembly"),
        (64, "call i32 @_setjmp(ptr %p)", "_setjmp"),
        (64, "call void @g([4 x float] zeroinitializer)", "passes a struct"),
        (32, "store ptr %p, ptr %p", "laid out differently"),
        (32, "getelementptr { ptr, i32 }, ptr %p, i32 0, i32 1", "laid out differently"),
        (32, "call ptr @malloc(i64 8)", "may be a `long`"),
        (64, "%v = load x86_fp80, ptr %p", "`long double` is x86_fp80"),
        (64, "call void @llvm.x86.sse2.pause()", "llvm.x86.sse2.pause"),
        (64, "call void @h(i128 alignstack(16) 0)", "passes a struct"),
    ],
)
def test_ir_that_leans_on_another_abi_is_refused(width, body, cause):
    declared = "declare i32 @_setjmp(ptr)\ndeclare void @g([4 x float])\ndeclare ptr @malloc(i64)"
    declared += "\ndeclare void @llvm.x86.sse2.pause()\ndeclare void @h(i128)"
    with pytest.raises(InputError, match=cause) as caught:
        compiled(
            f"{X86}{declared}\ndefine void @f(ptr %p, ...) {{\n  {body}\n  ret void\n}}", width
        )
    assert f"--target=riscv{width}-linux-gnu" in str(caught.value)


def test_another_machines_ints_are_sign_extended_for_rv64():
    text = f"""{X86}
    declare void @g(i32)
    define i32 @f(i64 %x) {{
      %low = trunc i64 %x to i32
      call void @g(i32 %low)
      ret i32 %low
    }}"""
    seen = []
    code = library(text, imports={"g": lambda _, word, *rest: seen.append(word) or 0})
    assert (code.call("f", 7 << 32 | 5), seen) == (5, [5])


def test_an_unknown_processor_is_refused():
    with pytest.raises(
        InputError, match="unknown processor 'sifive-u7'; did you mean 'sifive-u74'"
    ):
        compiled(EMPTY.format(""), cpu="sifive-u7")
    assert assembly(EMPTY.format(""), 32, cpu="vexriscv") == ["ret"]
