"""What `llc` makes of overloads, shorthands, and meanings that selection cannot use."""

import pytest

PLUGIN = """
from imugi.backend import CUSTOM_0, CUSTOM_1, I, R, instruction
instruction("mix rd, rs1, rs2", R(CUSTOM_0, 0, 0), "(rs1 ^ rs2) + rs2")
instruction("mix rd, rs1, imm", I(CUSTOM_1, 0), "(rs1 | imm) + rs1")
instruction("fold rd, rs1", R(CUSTOM_0, 1, 0), "xor(rs1.h[i] for i in range(2))", xlen=64)
instruction("look rd, rs1", R(CUSTOM_0, 2, 0), "box[rs1]", tables={"box": [3, 1, 4, 1]})
instruction("leap rs1", R(CUSTOM_0, 3, 0), "pc = rs1")
instruction("spoil rs1", R(CUSTOM_0, 4, 0), "x9 = rs1")
"""


@pytest.fixture
def compiled(imugi, tmp_path):
    def run(body, declared=""):
        (tmp_path / "p.py").write_text(PLUGIN)
        text = f"define i64 @f(i64 %x) {{\n{body}\nret i64 %y\n}}\n{declared}"
        done = imugi("llc", "-mtriple=riscv64", f"-load={tmp_path}/p.py", input=text)
        return done.stdout + done.stderr

    return run


def test_each_overload_is_selected_by_its_own_meaning(compiled):
    text = compiled(
        "%a = or i64 %x, 6\n%b = add i64 %a, %x\n%c = xor i64 %b, %x\n%y = add i64 %c, %x"
    )
    assert ".insn\ti 0x2b, 0, " in text and ".insn\tr 0x0b, 0, " in text


def test_lanes_are_selected(compiled):
    body = "%a = lshr i64 %x, 16\n%b = and i64 %a, 65535\n%c = and i64 %x, 65535"
    assert "# fold a0, a0" in compiled(f"{body}\n%y = xor i64 %b, %c")


def test_one_with_a_table_is_called_by_name(compiled):
    call = "%y = call i64 @__riscv_look(i64 %x)"
    assert "# look a0, a0" in compiled(call, "declare i64 @__riscv_look(i64)")


@pytest.mark.parametrize("name", ["leap", "spoil"])
def test_one_that_would_upset_the_compiler_is_refused(compiled, name):
    call = f"call void @__riscv_{name}(i64 %x)\n%y = add i64 %x, 1"
    assert "cannot be called" in compiled(call, f"declare void @__riscv_{name}(i64)")
