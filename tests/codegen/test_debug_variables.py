"""Variables in optimised code: what passes leave in debug records, and where DWARF finds them."""

import re

import pytest
from assembly import read_elf

from imugi.cli.main import run_command
from imugi.codegen.pipeline import stage_names
from imugi.support.context import Context

HEAD = """target triple = "riscv64"
declare i64 @g(i64)
declare void @read(ptr)
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/source")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
!4 = distinct !DISubprogram(name: "f", file: !1, line: 1, spFlags: DISPFlagDefinition, unit: !0,
  type: !DISubroutineType(types: !{!3}))
!5 = !DILocalVariable(name: "x", scope: !4, file: !1, line: 1, type: !3)
!6 = !DILocation(line: 2, scope: !4)
"""


def function(body):
    """`x := %a` is a record, and `@3` at the end of a line is its number in the source."""
    body = re.sub(r"x := (\S+)", r"#dbg_value(i64 \1, !5, !DIExpression(), !6)", body)
    body = re.sub(r" @(\d+)$", r", !dbg !DILocation(line: \1, scope: !4)", body, flags=re.M)
    return f"{HEAD}define i64 @f(i64 %a, i64 %b, i1 %c, ptr %p) nounwind !dbg !4 {{\n{body}\n}}"


def records(text):
    return re.findall(r"#dbg_\w+\((.*), !\d+, !DIExpression\((.*?)\)", text)


def test_erased_values_leave_formulas(optimise):
    body = "%s = add i64 %a, 5\n%t = mul i64 %s, %b\nx := %t\nret i64 0"
    words = "LLVM_arg, 0, constu, 5, plus, LLVM_arg, 1, mul, stack_value"
    expected = [("!DIArgList(i64 %a, i64 %b)", re.sub(r"\b(?=[a-zL])", "DW_OP_", words))]
    assert records(optimise(function(body), "dce")) == expected
    assert records(optimise(function(body), "adce")) == expected


def test_a_formula_with_a_negative_number_can_be_read_back(optimise):
    text = optimise(function("%s = add i64 %a, -4\nx := %s\nret i64 0"), "dce")
    words = f"DW_OP_consts, {2**64 - 4}, DW_OP_plus, DW_OP_stack_value"
    assert records(optimise(text, "verify")) == [("i64 %a", words)]


def test_an_assignment_in_an_erased_block_makes_the_variable_unknown(optimise):
    body = "x := 1\nbr i1 %c, label %then, label %join\nthen:\nx := 2\nbr label %join\n"
    text = optimise(function(body + "join:\nret i64 %a"), "simplifycfg")
    assert [value for value, _ in records(text)] == ["i64 1", "i1 poison"]
    never = optimise(function(body.replace("%c", "false") + "join:\nret i64 %a"), "simplifycfg")
    assert [value for value, _ in records(never)] == ["i64 1"]


def test_a_slot_that_has_lost_a_store_is_not_shown(optimise):
    body = """%x = alloca i64
        #dbg_declare(ptr %x, !5, !DIExpression(), !6)
        store i64 1, ptr %x
        store i64 2, ptr %x
        call void @read(ptr %x) @3
        ret i64 0"""
    assert records(optimise(function(body), "dse")) == [("ptr poison", "")]
    kept = optimise(function(body), "default<Og>")
    assert records(kept) == [("ptr %x", "")] and kept.count("store ") == 2


@pytest.mark.parametrize("kind, is_shown", [("declare", False), ("value", True)])
def test_a_parameter_in_memory_is_a_slot_too_but_a_pointer_is_not(optimise, kind, is_shown):
    body = f"#dbg_{kind}(ptr %p, !5, !DIExpression(), !6)\n"
    body += "store i64 1, ptr %p\nstore i64 2, ptr %p\nret i64 0"
    assert records(optimise(function(body), "dse")) == [
        ("ptr %p" if is_shown else "ptr poison", "")
    ]


def test_an_argument_that_is_no_longer_passed_is_not_shown(optimise):
    caller = "\ndefine i64 @h() {\n%r = call i64 @f(i64 1, i64 2, i1 0, ptr null)\nret i64 %r\n}"
    text = optimise(function("x := %a\nret i64 %b") + caller, "deadargelim")
    assert "@f(i64 poison" in text and records(text) == [("i64 poison", "")]


def test_a_result_that_becomes_a_running_total_is_not_shown(optimise):
    body = """br i1 %c, label %again, label %end
    again:
        %r = call i64 @f(i64 %b, i64 %a, i1 false, ptr %p) @3
        %all = mul i64 %r, %a
        x := %all
        ret i64 %all
    end:
        ret i64 %b"""
    text = optimise(function(body), "tailcallelim")
    assert "call i64 @f" not in text and "#dbg_value(i64 %all" not in text


LOOP = """entry:
    br label %loop @2
loop:
    %i = phi i64 [0, %entry], [%next, %loop]
    x := %i
    %at = getelementptr i64, ptr %p, i64 %i @3
    %r = call i64 @g(i64 %a) @4
    store i64 %r, ptr %at @5
    %next = add nsw i64 %i, 1 @6
    x := %next
    %more = icmp slt i64 %r, %next @7
    br i1 %more, label %loop, label %end @7
end:
    ret i64 %r @8"""
CALLS = "x := %a\n%r = call i64 @g(i64 %b) @3\n%s = add i64 %r, %b @4\nret i64 %s @5"


@pytest.fixture
def llc(tmp_path):
    def run(text, *flags, name="in.ll"):
        (tmp_path / name).write_text(text)
        with Context():
            status = run_command(["llc", *flags, str(tmp_path / name), "-o", str(tmp_path / "out")])
        return status or (tmp_path / "out").read_bytes()

    return run


def places_of_x(data):
    dwarf = read_elf(data).get_dwarf_info(relocate_dwarf_sections=False)
    variable = next(e for e in next(dwarf.iter_CUs()).iter_DIEs() if e.tag == "DW_TAG_variable")
    if "DW_AT_location" not in variable.attributes:
        return []
    entries = dwarf.location_lists().get_location_list_at_offset(12, variable)  # The only list.
    return [each.loc_expr for each in entries]


def test_a_value_is_followed_into_a_saved_register(llc):
    text = function(CALLS.replace("x := %a", "x := %b"))
    places = places_of_x(llc(text, "-filetype=obj"))
    assert places[0] == [0x50 + 11] and places[-1] == [0x50 + 8]  # a1, and at last s0.


def test_a_plug_in_that_changes_registers_leaves_no_stale_place(llc, tmp_path):
    (tmp_path / "plugin.py").write_text("""from imugi.backend import machine_pass
@machine_pass("rename", after="regalloc")
def rename(function):
    for each in function.instructions:
        each.defs = [9 if register == 8 else register for register in each.defs]
        each.uses = [9 if register == 8 else register for register in each.uses]
""")
    text = function(CALLS.replace("x := %a", "x := %b"))
    assert places_of_x(llc(text, "-filetype=obj", f"-load={tmp_path}/plugin.py")) == []


def test_machine_ir_keeps_the_variables_at_each_stage(llc):
    whole = llc(function(LOOP))
    assert b".debug_loclists" in whole
    for stage in stage_names():
        text = llc(function(LOOP), f"-stop-after={stage}").decode()
        assert llc(text, f"-start-after={stage}", name="in.mir") == whole, stage


def test_machine_ir_with_terms_that_do_not_fit_is_refused(llc, capsys):
    text = llc(function(LOOP), "-stop-after=regalloc").decode()
    assert llc(text.replace('["held"', '["plus"'), "-start-after=regalloc", name="in.mir") == 1
    assert "do not fit its debug info" in capsys.readouterr().err
