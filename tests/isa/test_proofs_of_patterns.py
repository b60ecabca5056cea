PLUGIN = """
from imugi.backend import CUSTOM_0, R, instruction, pattern
instruction("foo rd, rs1", R(CUSTOM_0, 0, 1))
instruction("low rd, rs1", R(CUSTOM_0, 0, 2), "half = rs1.h[0]; rd = half")
pattern("x * x", "foo(x)")
pattern("x << XLEN - 16 >> XLEN - 16", "low(x)")
"""


def test_nothing_is_made_up_about_an_instruction_without_a_meaning(imugi, tmp_path):
    (tmp_path / "p.py").write_text(PLUGIN)
    done = imugi("prove", tmp_path / "p.py")
    assert done.stdout.count("'foo' has no meaning") == 2
    assert "4 proved, 0 wrong, 2 unknown" in done.stdout
