"""A custom instruction is left out where the core would be slower with it."""

import pytest

MAC = "%p = mul i32 %x, %y\n%r = add i32 %p, %z"
SHARED = "%p = xor i32 %x, %y\nstore i32 %p, ptr null\n%r = add i32 %p, %z"


@pytest.fixture
def selects(imugi, tmp_path):
    def run(does, timing, body, attributes=""):
        (tmp_path / "p.py").write_text(
            "from imugi.backend import *\n"
            f'instruction("new rd, rs1, rs2, rs3", R4(CUSTOM_0, 0, 0), "{does}", {timing})'
        )
        text = f"define i32 @f(i32 %x, i32 %y, i32 %z) {attributes} {{\n{body}\nret i32 %r\n}}"
        flags = ["-mtriple=riscv32", "-mattr=+m", "-mtune=cv32e40p", f"-load={tmp_path}/p.py"]
        done = imugi("llc", *flags, input=text)
        assert done.returncode == 0, done.stderr
        return "# new " in done.stdout

    return run


def test_one_that_blocks_for_longer_is_dropped(selects):
    assert selects("rs1 * rs2 + rs3", "latency=1", MAC)
    assert not selects("rs1 * rs2 + rs3", "latency=3, unit='blocking'", MAC)


def test_time_does_not_count_where_size_does(selects):
    assert selects("rs1 * rs2 + rs3", "latency=3, unit='blocking'", MAC, "optsize")


def test_what_others_need_is_not_saved(selects):
    alone = SHARED.replace("store i32 %p, ptr null", "")
    assert selects("(rs1 ^ rs2) + rs3", "latency=2", alone)
    assert not selects("(rs1 ^ rs2) + rs3", "latency=2", SHARED)
