"""Machine IR as a file: `-stop-after` writes it, and `-start-after` goes on from it."""

import ast
import random
import re
from pathlib import Path

import pytest

import imugi
from imugi.cli.main import run_command
from imugi.codegen.pipeline import stage_names
from imugi.mir.text.fields import FIELDS, OTHERWISE
from imugi.support.context import Context

SAMPLE = Path(__file__).with_name("sample.ll")
RV64 = ["-mattr=+m,+a,+f,+d,+c", "-target-abi=lp64d"]


@pytest.fixture
def llc(tmp_path, capsys):
    """Returns the output's text, or the exit status and the errors."""

    def run(source, *flags, name="in.mir"):
        if not isinstance(source, Path):
            data = source if isinstance(source, bytes) else source.encode()
            source = tmp_path / name
            source.write_bytes(data)
        with Context():
            status = run_command(["llc", "-j1", *flags, str(source), "-o", str(tmp_path / "out")])
        errors = capsys.readouterr().err.replace(f"{tmp_path}/", "")
        return (status, errors) if status else (tmp_path / "out").read_text()

    return run


@pytest.mark.parametrize(
    "flags",
    [RV64, [*RV64, "-relocation-model=pic", "-frame-pointer=all"], ["-O0"], ["-march=myriscvx"]],
    ids=["static", "pic", "O0", "myriscvx"],
)
def test_each_stage_can_be_stopped_at_and_gone_on_from(llc, flags):
    whole = llc(SAMPLE, *flags, "-verify-machineinstrs")
    assert ".gcc_except_table" in whole and ".LJTI" in whole and "#APP" in whole
    for stage in stage_names():
        text = llc(SAMPLE, *flags, f"-stop-after={stage}")
        assert llc(text, f"-start-after={stage}") == whole, stage
        again = llc(text, f"-stop-after={stage}")
        assert again.partition("; ModuleID")[0] == text.partition("; ModuleID")[0], stage


def test_debug_info_is_kept_from_bitcode_that_is_read_lazily(llc, tmp_path):
    bitcode = tmp_path / "sample.bc"
    assert run_command(["opt", str(SAMPLE), "-o", str(bitcode)]) == 0
    whole = llc(bitcode, *RV64)
    assert "\t.loc\t" in whole
    assert llc(llc(bitcode, *RV64, "-stop-after=isel")) == whole


def test_the_file_may_be_saved_as_windows_would(llc):
    text = llc(SAMPLE, *RV64, "-stop-after=regalloc")
    assert llc(text.replace("\n", "\r\n").encode("utf-16")) == llc(text)


def test_every_field_is_stored_or_known_not_to_need_it():
    folder = Path(imugi.__file__).parent / "mir"
    names = ("code.py", "function.py", "operands.py")
    trees = [ast.parse((folder / name).read_text()) for name in names]
    classes = {each.name: each for tree in trees for each in tree.body if hasattr(each, "bases")}
    # These have a syntax of their own, or no instances.
    assert set(classes) - set(FIELDS) == {
        "Phi",
        "MachineLoop",
        "Symbol",
        "Form",
        "VectorDuty",
        "Access",
        "Storage",
    }
    for name, stored in FIELDS.items():
        start = next(each for each in classes[name].body if getattr(each, "name", "") == "__init__")
        fields = {
            each.attr
            for each in ast.walk(start)
            if isinstance(each, ast.Attribute) and isinstance(each.ctx, ast.Store)
        }
        assert fields == {*stored, *OTHERWISE[name].split()}, "see mir/text/fields.py"


BY_HAND = """# Machine code for function f
bb.0:
  %0 = COPY a0  ; a comment
  JUMP
bb.1:  # succs [bb.2, bb.3]
  %1 = PHI [%0, bb.0], [%2, bb.2]
  %2 = addi %1, -1
  bne %2, zero
bb.2:  # succs [bb.1]
  JUMP
bb.3:
  a0 = COPY %2
  RETURN a0
--- imugi-mir 1
# after isel
---
target triple = "riscv64"
define i64 @f(i64 %x) nounwind {
  ret i64 0
}
""".replace("bb.0:", "bb.0:  # succs [bb.1]")


def test_a_file_can_be_written_by_hand(llc):
    assert re.search(r"(\.LBB0_1):\n\taddi\ta0, a0, -1\n\tbnez\ta0, \1\n.*\n\tret", llc(BY_HAND))


@pytest.mark.parametrize(
    "old, new, error",
    [
        ("mir 1", "mir 2", "14:15: error: this is version 2"),
        ("--- imugi-mir 1", "", "1:1: error: this is not machine IR"),
        ("after isel", "after magic", "15:9: error: there is no stage 'magic'"),
        ("after isel", "after regalloc", "3:3: .*virtual register after allocation"),
        ("# after isel", '# after isel\n# flags [["load", "x.py"]]', "16:1: .*-load is no flag"),
        ("ret i64 0", "ret i32 0", "19:"),
        ("function f", "function g", "1:29: error: the file's IR has no such global"),
        ("addi", "addo", "7:8: .*no instruction 'addo'; did you mean"),
        ("%1, -1", "%1, 5000", "7:3: .*5000 does not fit operand 'imm'"),
        ("%1, -1", "%1", "7:15: .*too few immediates"),
        ("%1, -1", "%7, 1", "7:3: .*%7 is read where it may not have been set"),
        ("%2 = addi", "%0 = addi", "7:3: .*%0 is set twice"),
        ("%2 = addi", "%2:gpr_pair = addi", "7:3: .*operand 'rd' needs a gpr"),
        ("%2 = addi", "%2:wide = addi", "7:3: .*no register class 'wide'"),
        ("COPY a0", "COPY q0", "3:13: .*expected a register of the target"),
        ("COPY a0", "COPY t4", "3:3: .*t4 is read where it may hold nothing"),
        ("[bb.2, bb.3]", "[bb.2, bb.9]", "5:23: .*no block bb.9"),
        ("succs [bb.2", "suxxs [bb.2", "5:10: .*no property 'suxxs'"),
        (", [%2, bb.2]", "", "6:3: .*one input for each predecessor"),
        ("  RETURN a0\n", "", "11:1: .*bb.3 does not end in"),
        ("bb.3:", "bb.2:", "11:1: .*two blocks bb.2"),
    ],
)
def test_a_mistake_is_shown_where_it_is(llc, old, new, error):
    status, errors = llc(BY_HAND.replace(old, new))
    assert status == 1 and re.match(f"in.mir:{error}", errors), errors


def test_code_cannot_start_at_a_stage_that_expects_another_form(llc):
    status, errors = llc(BY_HAND, "-start-after=prologepilog")
    assert status == 1 and "from after 'isel'" in errors


@pytest.mark.parametrize("stage", ["isel", "regalloc", "prologepilog", "block-placement"])
def test_damaged_text_is_compiled_or_refused(llc, stage):
    chance = random.Random(stage)
    code, mark, rest = llc(SAMPLE, *RV64, f"-stop-after={stage}").partition("--- imugi")
    words = re.findall(r"\s+|[\w%.]+|.", code)
    solid = [at for at, word in enumerate(words) if word.strip()]
    refused = 0
    for _ in range(10):
        damaged = words.copy()
        at = chance.choice(solid)
        alike = [each for each in words if each[0] == words[at][0]]
        damaged[at] = chance.choice(
            ["", "-1", words[chance.choice(solid)], *chance.choices(alike, k=3)]
        )
        result = llc("".join(damaged) + mark + rest)
        if isinstance(result, tuple):
            refused += 1
            assert result[0] == 1 and re.match(r"[\w.]+:\d+:\d+: error", result[1]), result[1]
    assert refused
