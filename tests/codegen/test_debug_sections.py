"""DWARF in objects, read back with pyelftools."""

import pytest
from assembly import contents, read_elf

from imugi.codegen.options import CodegenOptions
from imugi.driver.compile import compile_module

HEAD = """
@total = global i32 0, !dbg !5
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug,
  globals: !{!5})
!1 = !DIFile(filename: "a \\22b.c", directory: "/source")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!4 = !DISubroutineType(types: !{!3, !3})
!5 = !DIGlobalVariableExpression(var: !6, expr: !DIExpression())
!6 = distinct !DIGlobalVariable(name: "total", scope: !0, file: !1, line: 1, type: !3,
  isDefinition: true)
!7 = distinct !DISubprogram(name: "helper", file: !1, line: 2, type: !4,
  spFlags: DISPFlagDefinition, unit: !0)
"""
FUNCTION = """
define i32 @fN(i32 %x) nounwind !dbg !N0 {
  %slot = alloca i32
  store i32 %x, ptr %slot
  #dbg_declare(ptr %slot, !N1, !DIExpression(), !N2)
  %y = load volatile i32, ptr %slot, !dbg !N2
  store volatile i32 %y, ptr @total, !dbg !DILocation(line: 3, scope: !7, inlinedAt: !N2)
  ret i32 %y, !dbg !DILocation(line: 40, scope: !N0)
}
!N0 = distinct !DISubprogram(name: "fN", file: !1, line: 10, type: !4,
  spFlags: DISPFlagDefinition, unit: !0)
!N1 = !DILocalVariable(name: "x", arg: 1, scope: !N0, file: !1, line: 10, type: !3)
!N2 = !DILocation(line: 11, column: 5, scope: !N0)
"""


@pytest.fixture
def build(parse):
    def build(text, triple="riscv64", level=0, jobs=1):
        options = CodegenOptions()
        options.triple, options.level, options.filetype = triple, level, "obj"
        return compile_module(parse(text), options, jobs)

    return build


def module_of(count):
    return HEAD + "".join(FUNCTION.replace("N", str(n)) for n in range(1, count + 1))


def unit_of(data):
    dwarf = read_elf(data).get_dwarf_info(relocate_dwarf_sections=False)
    return dwarf, next(dwarf.iter_CUs())


@pytest.mark.parametrize("triple", ["riscv32", "riscv64"])
def test_lines_follow_the_code(build, triple):
    dwarf, unit = unit_of(build(module_of(1), triple))
    rows = [each.state for each in dwarf.line_program_for_CU(unit).get_entries() if each.state]
    assert [(each.line, each.prologue_end) for each in rows[:-1]] == [
        (10, False),
        (11, True),
        (3, False),
        (40, False),
    ]
    assert dwarf.has_CFI() and not dwarf.has_EH_CFI()


def test_entries_describe_variables_and_inlined_calls(build):
    _, unit = unit_of(build(module_of(1)))
    assert unit.get_top_DIE().get_full_path() == '/source/a "b.c'
    named = {
        each.attributes["DW_AT_name"].value: each
        for each in unit.iter_DIEs()
        if "DW_AT_name" in each.attributes
    }
    parameter, call = named[b"f1"].iter_children()
    assert parameter.attributes["DW_AT_location"].value == [0x91, 0x7C]  # The frame's address - 4.
    assert parameter.get_DIE_from_attribute("DW_AT_type") is named[b"int"]
    assert call.get_DIE_from_attribute("DW_AT_abstract_origin") is named[b"helper"]
    assert call.attributes["DW_AT_call_line"].value == 11
    assert "DW_AT_location" in named[b"total"].attributes


@pytest.mark.parametrize("level", [0, 2])
def test_does_not_change_the_code(build, level):
    described = build(module_of(2), level=level)
    plain = build(module_of(2).replace("FullDebug", "NoDebug"), level=level)
    assert read_elf(plain).get_section_by_name(".debug_info") is None
    assert contents(described) == contents(plain)


def test_is_the_same_for_any_job_count(build):
    text = module_of(420)
    assert build(text, jobs=2) == build(text)
