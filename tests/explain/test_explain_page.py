"""What `imugi explain` puts in its page, read back without a browser."""

import re
import sys
from pathlib import Path

import pytest
from explain_pages import read_page

from imugi.cli.main import run_command
from imugi.explain.layout import MOST_BOXES, lay_out

EXAMPLES = Path(__file__).parents[2] / "examples"
NEST = """
declare void @use(ptr, i64)

define internal i64 @twice(i64 %0) {
  %2 = add i64 %0, %0
  ret i64 %2
}

define i64 @nest(i64 %0) {
  %2 = alloca [3 x i64]
  %3 = call i64 @twice(i64 %0)
  br label %outer
outer:
  %i = phi i64 [ 0, %1 ], [ %next.i, %latch ]
  br label %inner
inner:
  %j = phi i64 [ 0, %outer ], [ %next.j, %inner ]
  %copy = add i64 %j, 0
  call void @use(ptr %2, i64 %copy)
  %next.j = add i64 %j, 1
  %more.j = icmp ult i64 %next.j, %i
  br i1 %more.j, label %inner, label %latch
latch:
  %next.i = add i64 %i, 1
  %more.i = icmp ult i64 %next.i, %3
  br i1 %more.i, label %outer, label %done
done:
  ret i64 %3
}
"""


def test_a_fact_names_the_branch_that_proves_it(explain):
    story = explain((EXAMPLES / "guard.ll").read_text())["lookup"]
    facts = [story.facts[each] for each in story.stage("input")["facts"]]
    [(_, use, text, bits, [(reason, branch, test)])] = [
        each for each in facts if each[0] == "%high" and each[4]
    ]
    assert (story.lines[use][0], text, bits) == ("  ret i32 %high", "always 0", "0" * 32)
    assert reason == "%small is true on the edge %entry -> %then"
    assert story.lines[branch][0].startswith("  br i1 %small")
    assert story.lines[test][1] == "%small"


def test_only_passes_that_change_a_function_are_stages(explain):
    story = explain(NEST, "--passes=dce,instsimplify,dce,instsimplify")["nest"]
    titles = [each["title"] for each in story.stages]
    assert titles[:2] == ["input", "instsimplify"] and "dce" not in titles
    before, after = (story.texts(each) for each in story.stages[:2])
    assert [each for each in after if each not in before] == ["  call void @use(ptr %v2, i64 %j)"]
    assert story.became["%copy"] == [1, "%j"]


def test_no_name_is_unnamed_or_defined_twice(explain):
    story = explain(NEST)["nest"]
    for stage in [each for each in story.stages if each["kind"] == "ir"]:
        names = [line[1] for line in story.listing(stage) if line[1]]
        assert len(set(names)) == len(names)
        assert not re.search(r"%\d", "\n".join(story.texts(stage)))


def test_an_inlined_function_says_what_removed_it(explain):
    stories = explain(NEST)
    assert stories["twice"].removedBy in ("inline", "globaldce", "globalopt")
    assert not stories["nest"].removedBy


def test_the_cfg_has_the_loop_nest(explain):
    story = explain(NEST)["nest"]
    graph = story.graphs[story.stage("input")["graph"]]
    loops = [(depth, [graph["names"][each] for each in blocks]) for depth, blocks in graph["loops"]]
    assert loops == [(1, ["%outer", "%inner", "%latch"]), (2, ["%inner"])]
    assert len(graph["layout"]["boxes"]) == 5


@pytest.mark.parametrize("flags", [["-O0"], ["-O2"], ["-Os", "-march=rv32imac"]])
def test_the_assembly_is_what_cc_writes(explain, flags):
    story = explain(NEST, *flags)["nest"]
    assert run_command(["cc", "-S", "in.ll", *flags]) == 0
    assert "\n".join(story.texts(story.stage("assembly"))) in Path("in.s").read_text()


def test_a_wide_add_is_legalised_into_words_and_followed_to_registers(explain):
    text = "define i64 @f(i64 %a, i64 %b) {\n %sum = add i64 %a, %b\n ret i64 %sum\n}"
    story = explain(text, "-march=rv32imac")["f"]
    [block] = story.stage("legalise")["blocks"]
    assert any(box["illegal"] and box["owner"] == "%sum" for box in block["before"]["boxes"])
    assert not any(box["illegal"] for box in block["after"]["boxes"])
    code = story.listing(story.stage("assembly"))
    assert {line[0].split()[0] for line in code if line[1] == "%sum"} == {"add", "sltu"}
    held = {physical for line in code for physical, part in line[3] if part in story.parts["%sum"]}
    assert len(held) == 2 and "a1" in held


def test_ranges_in_one_register_do_not_overlap_and_the_frame_is_named(explain):
    story = explain(NEST)["nest"]
    ranges = sorted(each[1:] for each in story.stage("live ranges")["ranges"] if each[1] >= 0)
    assert len(ranges) > 3
    assert all(a[0] != b[0] or a[2] <= b[1] for a, b in zip(ranges, ranges[1:]))
    frame = story.stage("frame")["frame"]
    assert frame["cells"][0] == [frame["size"] - 8, "saved", "saved ra", []]
    assert frame["cells"][-1][1:] == ["local", "local FI(0), 24 bytes", ["%v2"]]


def test_a_plug_in_gets_a_stage(imugi, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from imugi import function_pass\n"
        "@function_pass('mine')\n"
        "def mine(function):\n"
        "    'Renames.'\n"
        "    function.instructions[0].name = 'other'\n"
    )
    done = imugi("explain", EXAMPLES / "guard.ll", "-load=mine.py", "--passes=mine", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    story = read_page(tmp_path / "guard.html")["lookup"]
    assert story.stage("mine")["summary"] == "Renames."
    assert "  ret i32 %other" in story.texts(story.stage("mine"))


def test_bitcode_gives_the_same_stages(explain):
    expected = explain(NEST)["nest"]
    assert run_command(["opt", "in.ll", "-o", "other.bc"]) == 0
    assert run_command(["explain", "other.bc", "--function=nest"]) == 0
    stories = read_page(Path("other.html"))
    assert list(stories) == ["nest"] and stories["nest"].stages == expected.stages


def test_the_page_is_the_same_each_time(imugi):
    cases = " ".join(f"i32 {n}, label %b{n}" for n in range(12))
    blocks = "".join(f"b{n}:\n br i1 %c, label %b{n + 1}, label %b12\n" for n in range(12))
    text = f"define void @f(i32 %x, i1 %c) {{ switch i32 %x, label %b12 [{cases}]\n{blocks}"
    text += "b12:\n ret void }"
    first, second = (imugi("explain", "-O0", "-xir", "-", input=text).stdout for _ in range(2))
    assert first.startswith("<!DOCTYPE html>") and first == second


def test_a_large_input_has_less_detail(explain, monkeypatch, capsys):
    monkeypatch.setattr("imugi.explain.record.MOST_DETAILED", 5)
    story = explain(NEST)["nest"]
    assert "--function=NAME" in capsys.readouterr().err
    *earlier, last = [each for each in story.stages if each["kind"] == "ir"]
    assert earlier and not any("facts" in each for each in earlier) and "facts" in last
    assert all(each["after"]["layout"] is None for each in story.stage("legalise")["blocks"])


def test_boxes_do_not_overlap_and_edges_go_down():
    edges = [(0, 1), (0, 2), (1, 3), (2, 3), (0, 3), (0, 3), (4, 5)]
    layout = lay_out([3, 20, 5, 1, 9, 9, 4], 24, edges)
    boxes = layout["boxes"]
    assert all(boxes[upper][1] < boxes[lower][1] for upper, lower in edges)
    assert list(layout["bends"]) == ["0 3"]
    for index, (x, y, width) in enumerate(boxes):
        assert all(abs(y - b) >= 24 or 2 * abs(x - a) >= width + w for a, b, w in boxes[:index])
    assert lay_out([1] * (MOST_BOXES + 1), 24, []) is None


@pytest.mark.parametrize(
    "text, flags, message",
    [
        (NEST, ["--function=next"], "no function named 'next' is defined; did you mean 'nest'?"),
        (NEST, ["--function"], "needs a value"),
        (NEST, ["--passes=gnv"], "gnv"),
        (NEST, ["--backend=myrisc"], "unknown target 'myrisc'"),
        (NEST, ["more.ll"], "expected one input file"),
        ("declare void @f()", [], "nothing to show"),
        ("define void @f() {\n  nonsense\n}", [], "in.ll:2:3: error"),
    ],
)
def test_bad_input_leaves_the_old_page(tmp_path, monkeypatch, capsys, text, flags, message):
    monkeypatch.chdir(tmp_path)
    Path("in.ll").write_text(text)
    Path("in.html").write_text("old")
    assert run_command(["explain", "in.ll", *flags]) == 1
    assert message in capsys.readouterr().err
    assert Path("in.html").read_text() == "old"


def test_a_missing_library_is_named(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "grandalf", None)
    assert run_command(["explain", "in.ll"]) == 1
    assert "pip install 'imugi[explain]'" in capsys.readouterr().err


def test_the_pipeline_stage_draws_a_row_for_each_instruction(explain):
    story = explain(NEST)["nest"]
    rows = story.texts(story.stage("pipeline"))
    assert any(row.startswith("bb.") and "cycles" in row for row in rows)
    assert all("#" in row.partition("|")[2] for row in rows if not row.startswith("bb."))


def test_a_change_of_attributes_is_no_stage_and_in_no_diff(explain):
    text = """define i32 @f(ptr %p) {
      %a = load i32, ptr %p
      %unused = add i32 %a, 1
      ret i32 %a
    }"""
    story = explain(text, "--passes=function-attrs,dce")["f"]
    assert [each["title"] for each in story.stages[:3]] == ["input", "dce", "legalise"]
    stage = story.stage("dce")
    before, after = story.texts({"runs": stage["before"]}), story.texts(stage)
    assert "memory(argmem: read)" in after[0] and stage["unstaged"] == ["function-attrs"]
    assert set(before) ^ set(after) == {"  %unused = add i32 %a, 1"}


def test_the_runs_of_a_pass_are_numbered_by_the_pipeline(explain):
    story = explain(NEST, "--passes=dce,repeat<2>(instsimplify),dce")["nest"]
    assert story.stage("instsimplify")["run"] == [1, 2]


def test_a_loop_that_stays_scalar_has_a_stage_that_says_why(explain):
    text = """target triple = "riscv64"
    define void @f(ptr %p, i64 %n) "target-features"="+v" {
    entry:
      br label %loop
    loop:
      %i = phi i64 [0, %entry], [%next, %loop]
      store volatile i64 %i, ptr %p
      %next = add nuw i64 %i, 1
      %more = icmp ult i64 %next, %n
      br i1 %more, label %loop, label %done
    done:
      ret void
    }"""
    story = explain(text, "--passes=loop-vectorize")["f"]
    [(line, reason)] = story.stage("loop-vectorize")["missed"]
    assert "it has a volatile" in reason and "br i1 %more" in story.lines[line][0]


def test_a_remark_names_an_instruction_that_the_pass_erased(explain):
    text = """define i32 @f(i32 %x, ptr %p) {
      %a = mul i32 %x, 8
      store i32 undef, ptr %p
      ret i32 %a
    }"""
    story = explain(text, "--passes=instcombine")["f"]
    named = {story.lines[line][0] for line, _ in story.stage("instcombine")["remarks"]}
    assert named == {"  %a = mul i32 %x, 8", "  store i32 undef, ptr %p, align 4"}


def test_the_frame_names_aligned_and_variable_locals(explain):
    text = """declare void @use(ptr, ptr)
    define void @f(i64 %n) {
      %line = alloca [64 x i8], align 64
      %row = alloca i32, i64 %n
      call void @use(ptr %line, ptr %row)
      ret void
    }"""
    *_, aligned, variable = explain(text)["f"].stage("frame")["frame"]["cells"]
    assert aligned[2:] == ["local FI(0), 112 bytes, with room to align to 64", ["%line"]]
    assert variable == [None, "local", "variable length, in units of i32", ["%row"]]


def test_another_back_end_gives_what_llc_does(explain):
    text = (EXAMPLES / "wide_sum.ll").read_text()
    story = explain(text, "--backend=myriscvx32")["wide_sum"]
    assert run_command(["llc", "-march=myriscvx32", "in.ll", "-o", "in.s"]) == 0
    assembly = "\n".join(story.texts(story.stage("assembly")))
    assert ".frame" in assembly and assembly in Path("in.s").read_text()


def test_a_frame_with_vectors_gives_places_in_vlenb(explain):
    text = """target triple = "riscv64"
    declare void @use(ptr, ptr)
    define void @f(<vscale x 4 x i32> %v) "target-features"="+v" {
      %wide = alloca <vscale x 4 x i32>
      %plain = alloca i64
      store <vscale x 4 x i32> %v, ptr %wide
      call riscv_vector_cc void @use(ptr %wide, ptr %plain)
      ret void
    }"""
    cells = explain(text)["f"].stage("frame")["frame"]["cells"]
    assert [(each[0], each[3]) for each in cells if each[1] != "spill"] == [
        ("24+2×vlenb", []),
        (16, ["%wide"]),
        (8, ["%plain"]),
    ]


def test_the_assembly_says_when_it_may_yet_be_outlined(explain):
    text = "define i32 @f(i32 %x) ATTRIBUTE {\n %y = mul i32 %x, %x\n ret i32 %y\n}"
    for attribute, may_be in [("minsize", True), ("nounwind", False)]:
        stage = explain(text.replace("ATTRIBUTE", attribute))["f"].stage("assembly")
        assert ("outlined" in stage["summary"]) == may_be


@pytest.mark.parametrize(
    "flags", ["-E", "-emit-llvm", "-flto", "-l m", "-MD", "-fstack-usage", "-dumpmachine", "-x c"]
)
def test_a_flag_that_has_no_effect_is_named(tmp_path, monkeypatch, capsys, flags):
    monkeypatch.chdir(tmp_path)
    Path("in.ll").write_text("define void @f() {\nret void\n}")
    assert run_command(["explain", "-c", "in.ll", *flags.split()]) == 0
    [said] = capsys.readouterr().err.splitlines()
    assert f"warning: {flags} has no effect" in said


def test_a_profile_is_read(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("in.ll").write_text(NEST)
    assert run_command(["explain", "in.ll", "-fprofile-use=missing"]) == 1
    assert "missing" in capsys.readouterr().err
