"""Custom instructions, MYRISCVX, targets as plug-ins, and what their authors are told."""

from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
TRIPLE = 'target triple = "riscv64"\n'


def function(type, body):
    return f"{TRIPLE}define {type} @f({type} %a, {type} %b, {type} %c) {{\n{body}\nret {type} %r }}"


@pytest.fixture
def llc(imugi, tmp_path):
    def run(text, *flags, plugin=None):
        if plugin is not None:
            (tmp_path / "plugin.py").write_text(f"from imugi.backend import *\n{plugin}")
            flags = (*flags, f"-load={tmp_path / 'plugin.py'}")
        return imugi("llc", *flags, input=text)

    return run


ABSOLUTE_DIFFERENCES = [
    "%d = sub nsw T %a, %b\n%r = call T @llvm.abs(T %d, i1 1)",
    "%x = call T @llvm.smax(T %a, T %b)\n%y = call T @llvm.smin(T %b, T %a)\n%r = sub T %x, %y",
    "%t = icmp sgt T %a, %b\n%x = sub T %a, %b\n%y = sub T %b, %a\n%r = select i1 %t, T %x, T %y",
]


@pytest.mark.parametrize("march", ["riscv32", "riscv64"])
def test_absdiff_is_found_in_each_form(llc, march):
    text = TRIPLE + "\n".join(
        function(type, body.replace("T", type)).removeprefix(TRIPLE).replace("@f", f"@f{type}{n}")
        for type in {"i32", f"i{march[-2:]}"}
        for n, body in enumerate(ABSOLUTE_DIFFERENCES)
    )
    listing = llc(text, f"-march={march}", f"-load={EXAMPLES / 'absdiff.py'}").stdout
    assert listing.count("\t.insn\tr 0x0b, 0, 1, ") == text.count("define")


def test_a_wrapping_difference_is_no_absdiff(llc):
    body = ABSOLUTE_DIFFERENCES[0].replace("nsw ", "").replace("T", "i64")
    listing = llc(function("i64", body), f"-load={EXAMPLES / 'absdiff.py'}").stdout
    assert "ret" in listing and "absdiff" not in listing


@pytest.mark.parametrize(
    ("plugin", "text", "expected"),
    [
        (
            "mac",
            function("i32", "%m = mul i32 %a, %b\n%r = add i32 %c, %m"),
            "# mac a",
        ),
        (
            "zicond",
            function("i64", "%t = icmp slt i64 %a, %b\n%r = select i1 %t, i64 %b, i64 %c"),
            "# czero.nez",
        ),
        (
            "post_increment",
            TRIPLE
            + """define ptr @f(ptr %p, ptr %q) {
              %v = load i32, ptr %p
              store i32 %v, ptr %q
              %next = getelementptr i8, ptr %p, i64 12
              ret ptr %next
            }""",
            ", 12(a0)",
        ),
        (
            "mac",
            function("i64", "%r = call i64 @__riscv_mac(i64 %c, i64 %b, i64 %a)")
            + "declare i64 @__riscv_mac(i64, i64, i64)",
            "# mac a0, a2, a1, a0",
        ),
    ],
)
def test_the_examples_are_selected(llc, plugin, text, expected):
    assert expected in llc(text, "-mattr=+m", f"-load={EXAMPLES / plugin}.py").stdout


@pytest.mark.parametrize(
    ("declaration", "words"),
    [
        ('"mine rd, rs1, rs2", R(0x33, 0, 0), "rs1 - rs2"', ["collides", "'mine'", "'add'"]),
        ('"mine rd, rs1, rs2", R(CUSTOM_0, 9, 0), "rs1"', ["funct3=9", "3 bits"]),
        ('"mine rd, rs1, imm", R(CUSTOM_0, 0, 0), "rs1 + imm"', ["'mine'", "'imm'", "format R"]),
        ('"mine rd, rs1", R(CUSTOM_0, 0, 0), "ctpo(rs1)"', ["did you mean 'ctpop'"]),
    ],
)
def test_a_bad_declaration_is_named(llc, declaration, words):
    done = llc(function("i64", "%r = add i64 %a, %b"), plugin=f"instruction({declaration})")
    assert done.returncode == 1
    assert all(word in done.stderr for word in [*words, "plugin.py"]), done.stderr


DERIVED = """
from imugi.riscv import RiscV

@target("mine")
class Mine(RiscV):
    def __init__(self, options):
        super().__init__(options)
        CHANGE
"""


def derived(llc, change, body="%r = mul i64 %a, %b"):
    plugin = DERIVED.replace("CHANGE", change)
    return llc(function("i64", body), "-march=mine", "-mattr=+m", plugin=plugin)


def test_a_missing_instruction_falls_back_to_the_library(llc):
    assert "\tmul\t" in derived(llc, "pass").stdout
    assert "call\t__muldi3" in derived(llc, 'self.isa.remove("mul")').stdout


def test_a_plugin_can_add_a_machine_pass(llc):
    count = "lambda f: print('# blocks:', len(f.blocks))"
    assert "# blocks: 1" in derived(llc, f"self.passes_before_allocation.append({count})").stdout


def test_a_node_that_cannot_be_selected_shows_its_ir_and_the_cure(llc):
    done = derived(llc, 'self.isa.remove("and")', "%r = and i64 %a, %b")
    assert done.returncode == 1
    assert "%r = and i64 %a, %b" in done.stderr
    assert 'does="and(rs1, rs2)"' in done.stderr


def test_pointers_wider_than_the_registers_are_an_error(llc):
    plugin = DERIVED.replace("mine", "mine32").replace("CHANGE", 'self.data_layout = "e-p:64:64"')
    done = llc("", "-march=mine32", plugin=plugin)
    assert done.returncode == 1
    assert "64-bit pointers, but its registers have 32 bits" in done.stderr
    assert "p:32:32" in done.stderr


RETURN_ZERO = """target datalayout = "e-m:e-i64:64-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"
define i32 @main() noinline nounwind optnone uwtable "frame-pointer"="all" {
  %1 = alloca i32, align 4
  store i32 0, i32* %1, align 4
  ret i32 0
}"""


def test_myriscvx_listing_and_story(llc):
    done = llc(RETURN_ZERO, "-march=myriscvx", "-relocation-model=pic", "--debug")
    assert (
        ".ent main main: .frame $x2,16,$x1 .mask 0x00000000,0 .set noreorder .set nomacro"
        " addi $x2, $x2, -16 sw $x0, 12($x2) addi $x10, $x0, 0 addi $x2, $x2, 16 ret $x1"
        " .set macro .set reorder .end main"
    ) in " ".join(done.stdout.split())
    for words in ("warning:", "i64 = FrameIndex<0>", "Legally typed node", "alloc FI(0) at SP[-4]"):
        assert words in done.stderr


def test_a_processor_brings_its_extensions_and_a_misspelt_one_a_warning(llc):
    text = function("i64", "%r = mul i64 %a, %b")
    assert "\tmul\t" in llc(text, "-mcpu=sifive-u74").stdout
    assert "did you mean 'sifive-u74'" in llc(text, "-mcpu=sifive_u74").stderr


def test_another_pointer_width_gets_a_warning(llc):
    assert "64-bit pointers" in llc(RETURN_ZERO, "-march=myriscvx32").stderr


def test_the_trace_tells_how_a_wide_integer_is_expanded(llc, tmp_path):
    text = function("i128", "%r = add i128 %a, %b")
    story = llc(text, "-debug-only=legalize-types", f"-dag-dot-dir={tmp_path}").stderr
    assert "Expand integer result\nCreating new node: " in story
    assert "selection DAG" not in story
    assert "i128 = add" in (tmp_path / "dag.0.bb0.initial.dot").read_text()


def test_myriscvx_needs_nothing_of_riscv():
    from imugi.targets import myriscvx

    source = (Path(myriscvx.__file__).parent / "myriscvx.py").read_text()
    imports = [line for line in source.splitlines() if line.startswith(("from ", "import "))]
    assert imports == ["from imugi.backend import ("]


@pytest.mark.parametrize(("result", "status"), [("czero(x, c)", 0), ("czero(c, x)", 3)])
def test_prove_judges_a_users_pattern(imugi, tmp_path, result, status):
    (tmp_path / "mine.py").write_text(
        "from imugi.backend import *\n"
        'instruction("czero rd, rs1, rs2", R(CUSTOM_0, 0, 0), "select(rs2 == 0, 0, rs1)")\n'
        f'pattern("select(c, x, 0)", "{result}")'
    )
    done = imugi("prove", tmp_path / "mine.py")
    assert done.returncode == status, done.stdout + done.stderr
    assert ("expected = " in done.stdout) == (status == 3)


def test_a_wrapping_twin_of_a_difference_is_no_absdiff(llc):
    body = "%n = sub nsw i64 %a, %b\nstore i64 %n, ptr null\n"
    body += ABSOLUTE_DIFFERENCES[0].replace("nsw ", "").replace("T", "i64")
    listing = llc(function("i64", body), f"-load={EXAMPLES / 'absdiff.py'}").stdout
    assert "ret" in listing and "absdiff" not in listing


def test_a_meaning_with_nsw_needs_that_flag(llc):
    plugin = 'instruction("safe rd, rs1, rs2", R(CUSTOM_0, 0, 1), "add.nsw(rs1, rs2) ^ rs1")'
    body = "%s = add nsw i64 %a, %b\n%r = xor i64 %s, %a"
    assert "# safe" in llc(function("i64", body), plugin=plugin).stdout
    assert "\txor\t" in llc(function("i64", body.replace("nsw ", "")), plugin=plugin).stdout
