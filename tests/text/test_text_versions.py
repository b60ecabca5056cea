"""The text of older and newer versions of LLVM becomes that of LLVM 22."""

from pathlib import Path

import pytest

from imugi.formats.text.printer import print_module
from imugi.formats.text.reader import read_text

SAMPLES = Path(__file__).parent / "samples"
EXPECTED = {
    "old.ll": [
        "%node = type { ptr, ptr }",
        "comdat nodeduplicate",
        "@bytes = global ptr @head",
        "{ i32 1, ptr @start, ptr null }",
        "attributes #0 = { memory(argmem: read) }",
        "ptr byval(%node) captures(none) %1",
        "call void @llvm.lifetime.start.p0(ptr %4)",
        "@llvm.memcpy.p0.p0.i64(ptr align 4 %5, ptr align 4 @head, i64 8, i1 false)",
        "@llvm.ctlz.i32(i32 %2, i1 false)",
        "#dbg_value(i32 %6,",
        '"=*m"(ptr elementtype(i64) %4)',
        "%constexpr = icmp eq ptr @head, null",
    ],
    "llvm7.ll": [
        "define i32 @use(ptr captures(none) %0)",
        "@make(ptr nonnull sret(%struct.big) %2)",
        "@take(ptr byval(%struct.big) nonnull align 8 %2)",
        "#dbg_value(ptr %0,",
        "zext i1 %constexpr to i32",
    ],
    "intrinsics.ll": [
        "call void @llvm.lifetime.start.p0(ptr %near)",
        "call void @llvm.lifetime.end.p5(ptr addrspace(5) %far)",
        "%1 = call { i32, i1 } @llvm.uadd.with.overflow.i32(i32 %x, i32 1)",
        "%5 = insertvalue %pair %3, i1 %4, 1\n  ret %pair %5",
        "@llvm.masked.load.v2i8.p0(ptr align 2 %p, <2 x i1> %mask,",
        "@llvm.vector.splice.left.v2i8(<2 x i8> %v, <2 x i8> %v, i32 1)",
        "@llvm.vector.splice.right.v2i8(<2 x i8> %1, <2 x i8> %v, i32 1)",
    ],
    "new.ll": [
        'module asm "nop"\nmodule asm "ret"\n',
        "[float 0x3E8421F600000000, float 0x7FF0000000000000, float 0xFFF8000000000000, ",
        "float 0x7FF0000020000000, float 1.000000e+00]",
        "{ half 0xH2E66, fp128 0xL0000000000000000C000400000000000, double 3.000000e+00 }",
        '@mix(ptr %"the place", i32 %n) #0',
        "call i16 @llvm.smax.i16(",
        "= sitofp i16",
        '"denormal-fp-math"="preserve-sign,ieee" "nooutline"',
        "memory(read, target_mem0: none, target_mem1: none)",
        "globals: !2)",
        "!2 = !{!3, !7}",
    ],
}


@pytest.mark.parametrize("name", EXPECTED)
def test_samples_are_upgraded(parse, name):
    printed = print_module(parse((SAMPLES / name).read_text()))
    assert [part for part in EXPECTED[name] if part not in printed] == []


@pytest.mark.parametrize("name", EXPECTED)
def test_declarations_do_not_depend_on_when_bodies_are_loaded(name):
    data = (SAMPLES / name).read_bytes()
    eager, lazy = (read_text(data, name, is_lazy) for is_lazy in (False, True))
    assert [each.name for each in lazy.functions] == [each.name for each in eager.functions]
    for function in reversed(lazy.definitions):
        function.load()
    assert print_module(lazy) == print_module(eager)


def test_only_the_first_call_of_an_old_marker_is_read_at_once():
    body = "() { %a = alloca i8  call void @llvm.lifetime.end.p0(i64 1, ptr %a)  ret void }"
    text = f"declare void @llvm.lifetime.end.p0(i64, ptr) define void @f{body} define void @g{body}"
    module = read_text(text.encode(), "", True)
    assert [each.name for each in module.functions if each.loader] == ["g"]


def test_each_kind_of_lost_hint_gets_one_warning(parse, capsys):
    again = "declare void @again(ptr dead_on_return(4))"
    parse((SAMPLES / "new.ll").read_text() + again)
    warnings = capsys.readouterr().err
    hints = ["dead_on_return", "sitofp", "module asm", "prefalign"]
    assert [warnings.count(hint) for hint in hints] == [1] * 4


@pytest.mark.parametrize(
    "instruction",
    [
        "store i64 mul (i64 ptrtoint (ptr @f to i64), i64 3), ptr @f",
        "call %pair @llvm.uadd.with.overflow.i32(i32 %x, i32 1)",
    ],
)
def test_an_upgrade_keeps_the_debug_records_before_it(parse, instruction):
    text = f"""
        %pair = type {{ i32, i1 }}
        declare %pair @llvm.uadd.with.overflow.i32(i32, i32)
        define void @f(i32 %x) !dbg !2 {{
          #dbg_value(i32 %x, !DILocalVariable(scope: !2), !DIExpression(), !DILocation(scope: !2))
          {instruction}
          ret void
        }}
        !llvm.dbg.cu = !{{!0}}
        !llvm.module.flags = !{{!1}}
        !0 = distinct !DICompileUnit(language: DW_LANG_C, file: !3)
        !1 = !{{i32 2, !"Debug Info Version", i32 3}}
        !2 = distinct !DISubprogram(unit: !0)
        !3 = !DIFile(filename: "a.c", directory: "")"""
    assert "{\n    #dbg_value(i32 %x," in print_module(parse(text))


def test_a_removed_expression_in_metadata_reads_as_poison(parse):
    product = "i64 mul (i64 ptrtoint (ptr @f to i64), i64 3)"
    body = f"#dbg_value({product}, !0, !DIExpression(), !0) ret void"
    printed = print_module(parse(f"define void @f() {{ {body} }} !0 = !{{{product}}}"))
    assert "#dbg_value(i64 poison," in printed and "!0 = !{i64 poison}" in printed


def test_a_misspelt_attribute_gets_a_warning(parse, capsys):
    parse("declare void @f() nounwnid  declare void @g() nounwnid")
    assert capsys.readouterr().err.count("did you mean 'nounwind'?") == 1


def test_a_faulty_debug_call_is_no_error(parse):
    module = parse("""
        declare void @llvm.dbg.value(metadata, metadata, metadata)
        define void @f() {
          call void @llvm.dbg.value(metadata i8 0, metadata !"", metadata !DIExpression())
          ret void
        }
        !llvm.module.flags = !{!{i32 2, !"Debug Info Version", i32 3}}""")
    assert "#dbg_value(i8 0, !1, !DIExpression(), !2)" in print_module(module)


def test_unknown_attributes_survive(parse):
    text = """
; Function Attrs: sparkle(a: 1, (2))
define shiny i32 @f(i32 glossy(3) %x) #0 {
  %y = call shiny i32 @f(i32 glossy(3) %x) #1
  ret i32 %y
}

attributes #0 = { sparkle(a: 1, (2)) }
attributes #1 = { matte }
"""
    assert print_module(parse(text)).endswith(text)


def test_an_undeclared_intrinsic_of_a_target_stays_undeclared(parse):
    text = "\ndefine i32 @f() {\n  %x = call i32 @llvm.riscv.orc.b(i32 1)\n  ret i32 %x\n}\n"
    assert print_module(parse(text)).endswith(text)


@pytest.mark.parametrize("triple, alignment", [("", 4), ("riscv32", 8), ("avr", 1), ("ve", 8)])
def test_a_missing_alignment_is_that_of_the_target(parse, triple, alignment):
    body = "define void @f(ptr %p) { store i64 0, ptr %p  ret void }"
    module = parse(f'target triple = "{triple}" {body}')
    assert module.functions[0].instructions[0].alignment == alignment


def test_a_misnamed_call_does_not_take_an_outdated_declaration_for_its_successor(parse):
    text = """declare <2 x i8> @llvm.masked.load.v2i8.p0(ptr, i32, <2 x i1>, <2 x i8>)
    define <2 x i8> @f(ptr %p, <2 x i1> %m) {
      %a = call <2 x i8> @llvm.masked.load.v2i8.p0(ptr %p, i32 1, <2 x i1> %m, <2 x i8> poison)
      %b = call <2 x i8> @llvm.masked.load.v8i8.p0(ptr %p, i32 1, <2 x i1> %m, <2 x i8> %a)
      ret <2 x i8> %b
    }"""
    printed = print_module(parse(text))
    assert printed.count("@llvm.masked.load.v2i8.p0(ptr align 1 %p, <2 x i1> %m, ") == 2
    assert printed.count("declare") == 1
