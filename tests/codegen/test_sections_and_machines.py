"""Sections take their flags from what they hold, and an object its ISA from the module."""

import re

import pytest
from backend_tools import assembly, compiled

from imugi.support.errors import InputError


def sections(text, **fields):
    """By label, the directive of its section."""
    found, current = {}, ""
    for line in compiled(text, **fields).decode().splitlines():
        if re.match(r"\t\.(section|text|data|bss)\b", line):
            current = line.split("\t")[-1]
        elif line.endswith(":"):
            found[line[:-1]] = current
    return found


def test_a_sections_flags_come_from_all_that_it_holds():
    found = sections(
        """
        @plain = constant i64 0, section "table"
        @pointer = constant ptr @plain, section "table"
        @fixed = constant i32 1, section "rom"
        @changing = global i32 1, section ".rodata"
        define void @f() section ".data.ramfunc" {
          ret void
        }""",
        relocation_model="pic",
    )
    assert found["plain"] == found["pointer"] == 'table,"aw",@progbits'
    assert found["fixed"] == 'rom,"a",@progbits'
    assert found["changing"].startswith('.rodata,"aw",@progbits,unique,')
    assert found["f"].startswith('.data.ramfunc,"ax",@progbits,unique,')


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('@a = global i32 1, section ".bss.x"', "only zeros"),
        ('@a = global i32 1, section "s"\n@b = thread_local global i32 1, section "s"', "both"),
    ],
)
def test_what_no_section_can_hold_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        compiled(text)


def test_retained_associated_and_excluded_globals_get_their_flags():
    text = """
        @kept = dso_local global i32 1
        @listed = global i32 1, section "hooks"
        @loose = global i32 1, section "hooks"
        @about = global i32 2, section "meta", !associated !{ptr @loose}
        @gone = constant i32 3, section "notes", !exclude !{}
        @llvm.used = appending global [2 x ptr] [ptr @kept, ptr @listed], section "llvm.metadata"
        !llvm.dependent-libraries = !{!0}
        !0 = !{!"m"}"""
    found = {name: each.partition(",unique")[0] for name, each in sections(text).items()}
    assert found == {
        "kept": '.data.kept,"awR",@progbits',
        "listed": 'hooks,"awR",@progbits',
        "loose": 'hooks,"aw",@progbits',
        "about": 'meta,"awo",@progbits,loose',
        "gone": 'notes,"e",@progbits',
    }
    assert b".deplibs\0" in compiled(text, filetype="obj")


def test_the_pragma_names_a_section_for_each_kind():
    found = sections(
        """
        @zero = dso_local global i32 0 #0
        @one = dso_local global i32 1 #0
        @fixed = constant i32 1 #0
        define void @f() "implicit-section-name"=".itcm" {
          ret void
        }
        attributes #0 = { "bss-section"=".noinit" "data-section"=".fast" "rodata-section"=".rom" }
        """
    )
    assert [found[each] for each in ("zero", "one", "fixed", "f")] == [
        '.noinit,"aw",@nobits',
        '.fast,"aw",@progbits',
        '.rom,"a",@progbits',
        '.itcm,"ax",@progbits',
    ]


def test_an_empty_variable_takes_no_bytes():
    assert b"marker:\n\t.size\tmarker, 0" in compiled("@marker = global [0 x i32] zeroinitializer")


def test_options_move_zeros_and_constructors():
    text = """
        @zero = global i32 0
        @llvm.global_ctors = appending global [1 x { i32, ptr, ptr }]
          [{ i32, ptr, ptr } { i32 101, ptr @f, ptr null }]
        define void @f() "patchable-function-entry"="1" "patchable-function-entry-section"="mine" {
          ret void
        }"""
    assert sections(text, zeros_in_bss=False)["zero"] == ".data"
    assert b'.ctors.65434,"aw",@progbits' in compiled(text, uses_init_array=False)
    assert b'mine,"awo",@progbits,f' in compiled(text)
    numbered = sections(text, function_sections=True, unique_section_names=False)
    assert numbered["f"].startswith('.text,"ax",@progbits,unique,')


def test_a_shared_library_reaches_its_own_exports_by_local_labels():
    text = """
        @v = dso_local constant i32 1
        define dso_local ptr @f() {
          call void @f()
          ret ptr @v
        }"""
    assert {"call .Lf$local", "lla a0, .Lv$local"} <= set(assembly(text, relocation_model="pic"))
    assert "call f" in assembly(text)


def test_a_function_in_its_own_section_reads_no_other():
    cases = " ".join(f"i64 {n}, label %b{n}" for n in range(8))
    blocks = "".join(f"b{n}:\n  ret i64 {0x123456789ABCDEF1 * (n + 1) % 2**63}\n" for n in range(9))
    text = "define i64 @f(i64 %x) {} {{\n" + f"switch i64 %x, label %b8 [{cases}]\n{blocks}" + "}}"
    assert b".rodata" in compiled(text.format(""))
    assert b".rodata" not in compiled(text.format('section ".ramfunc"'))


def arch_lines(text, **fields):
    code = compiled(text, 32, "", **fields).decode()
    return [re.sub(r"\dp\d", "", each) for each in re.findall(r"(?:5, \"|arch, )(\w+)", code)]


TWO = """
define void @fast() "target-features"="+m,+zbb" {{
  ret void
}}
define void @plain() {} {{
  ret void
}}
"""


def test_the_objects_isa_is_what_every_function_has():
    assert arch_lines(TWO.format("")) == ["rv32i", "rv32i_m_zbb"]
    assert arch_lines(TWO.format('"target-features"="+zbb"')) == ["rv32i_zbb", "rv32i_m_zbb"]


def test_the_modules_flag_states_the_isa():
    flag = '!llvm.module.flags = !{!0}\n!0 = !{i32 6, !"riscv-isa", !{!"rv32i2p1_zawrs1p0"}}'
    assert arch_lines(TWO.format("") + flag) == ["rv32i_zawrs", "rv32i_m_zbb"]


@pytest.mark.parametrize("features", ["rva22u64", "q", "zve64d"])
def test_implied_extensions_choose_the_abi(features):
    text = "define double @f(double %a, double %b) {\n %r = fadd double %a, %b\n ret double %r\n}"
    assert assembly(text, features=features) == ["fadd.d fa0, fa0, fa1", "ret"]


def test_an_older_clangs_list_of_features_keeps_a_and_c():
    features = '"target-features"="+a,+c,+m,-zaamo,-zalrsc,-zca,-zcd,-zcf,-zmmul"'
    assert arch_lines(f"define void @f() {features} {{\n  ret void\n}}") == ["rv32i_m_a_c"]
