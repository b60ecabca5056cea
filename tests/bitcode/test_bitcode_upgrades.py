"""The upgrades that old bitcode needs: attributes, constant expressions and constructors."""

import pytest

from imugi.formats.bitcode.reader import read_bitcode
from imugi.formats.bitcode.writer import write_bitcode
from imugi.formats.text.printer import print_module
from imugi.ir.attributes import Attribute
from imugi.ir.upgrade.attributes import upgrade_string_attributes
from imugi.support.errors import InputError

WEAK = "@g = extern_weak global i32\n"
ADDRESS = "i64 ptrtoint (ptr @g to i64)"


def test_memory_attributes_merge(parse):
    function = parse("declare void @f(ptr nocapture readonly) argmemonly readonly").functions[0]
    assert function.attributes.function.get("memory").argument == "argmem: read"
    assert [each.name for each in function.arguments[0].attributes.attributes] == [
        "readonly",
        "captures",
    ]


@pytest.mark.parametrize(("value", "expected"), [("true", "all"), ("false", "none")])
def test_frame_pointers(value, expected):
    [upgraded] = upgrade_string_attributes([Attribute("no-frame-pointer-elim", value, None, True)])
    assert (upgraded.name, upgraded.argument) == ("frame-pointer", expected)


def test_a_division_in_a_phi_runs_only_on_its_edge(parse):
    text = f"""{WEAK}define i64 @f(i1 %c) {{
        entry: br i1 %c, label %join, label %other
        other: br label %join
        join: %r = phi i64 [ udiv (i64 1, {ADDRESS}), %entry ], [ 0, %other ]
        ret i64 %r }}"""
    blocks = {block.name: block for block in parse(text).get_function("f").blocks}
    assert [each.opcode_name for each in blocks["entry"]] == ["br"]
    assert [each.opcode_name for each in blocks["phi.constexpr"]] == ["udiv", "br"]


def test_an_aggregate_is_assembled_round_a_removed_expression(parse):
    text = f"{WEAK}define [2 x i64] @f() {{ ret [2 x i64] [i64 1, i64 and ({ADDRESS}, i64 7)] }}"
    opcodes = [each.opcode_name for each in parse(text).get_function("f").instructions]
    assert opcodes == ["and", "insertvalue", "insertvalue", "ret"]


def test_an_initializer_cannot_hold_a_removed_expression(parse):
    with pytest.raises(InputError, match="removed"):
        parse(f"{WEAK}@h = global i64 and ({ADDRESS}, i64 7)")


def test_constructors_gain_a_third_field(parse):
    text = """declare void @f()
        @llvm.global_ctors = appending global [1 x {i32, ptr}] [{i32, ptr} {i32 1, ptr @f}]"""
    assert "{ i32 1, ptr @f, ptr null }" in print_module(parse(text))


def test_an_implicit_section_becomes_the_section(parse):
    data = write_bitcode(parse('define void @f() "implicit-section-name"="fast" { ret void }'))
    assert 'define void @f() section "fast" {' in print_module(read_bitcode(data, ""))


def test_local_imports_move_to_their_subprogram(parse):
    data = write_bitcode(parse("""
        !llvm.dbg.cu = !{!0}
        !llvm.module.flags = !{!{i32 2, !"Debug Info Version", i32 3}}
        !0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, imports: !{!3, !4})
        !1 = !DIFile(filename: "a.c", directory: "")
        !2 = distinct !DISubprogram(name: "f", spFlags: DISPFlagDefinition, unit: !0)
        !3 = !DIImportedEntity(tag: DW_TAG_imported_module, name: "outer", scope: !0, entity: !2)
        !4 = !DIImportedEntity(tag: DW_TAG_imported_module, name: "inner", scope: !5)
        !5 = distinct !DILexicalBlock(scope: !2)"""))  # fmt: skip
    [unit] = read_bitcode(data, "").named_metadata["llvm.dbg.cu"]
    [outer] = unit.node("imports").operands
    [inner] = outer.node("entity").node("retainedNodes").operands
    assert (outer.text("name"), inner.text("name")) == ("outer", "inner")
