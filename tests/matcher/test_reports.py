"""What is said of each custom instruction."""

import pytest
from matching import declare, function, listing

ROTATE = function("%a = lshr T %x, 7; %b = shl T %x, 25; %r = or T %a, %b")


@pytest.fixture
def said(capsys):
    def run(text, asked=True):
        listing(text, reports_instructions=asked)
        return capsys.readouterr().err

    return run


def test_a_selection_is_told_only_when_asked(said):
    declare("rotr(rs1, 7)")
    assert said(ROTATE, False) == ""
    assert said(ROTATE) == "test.ll: note: 'new' is selected in @f\n"


def test_one_that_is_never_selected_gets_a_note(said):
    declare("rs1 >> 8 | rs1 << 24")
    assert "note: 'new' is never selected; -report-instructions says why" in said(ROTATE, False)
    assert "computes or(lshr(rs1, 7), shl(rs1, 25)), and it computes or(lshr(rs1, 8)" in said(
        ROTATE
    )


def test_a_rare_difference_is_shown(said):
    declare("rotr(rs1, 7) ^ (rs1 == 0x1234567)")
    assert "for rs1 = 0x1234567, this gives 0xce02468a and it gives 0xce02468b" in said(
        ROTATE, False
    )


def test_one_that_is_too_slow_says_so(said):
    declare("rotr(rs1, 7)", latency=9, unit="blocking")
    assert "no faster: it costs about 9 cycles, and what it frees here 3" in said(ROTATE, False)


def test_one_that_c_cannot_say_is_told_at_its_declaration(said):
    declare("rs1 + pc")
    assert "matching.py:" in (text := said(ROTATE)) and "it uses 'pc'" in text


def test_nothing_is_imported_without_custom_instructions(tmp_path):
    import subprocess
    import sys

    (tmp_path / "f.ll").write_text(ROTATE)
    script = (
        "import sys; from imugi.codegen.options import CodegenOptions as O\n"
        "from imugi.driver.compile import compile_module\n"
        "from imugi.driver.files import read_module\n"
        "o = O(); o.triple = 'riscv32'; compile_module(read_module('f.ll'), o)\n"
        "print([each for each in sys.modules if each.startswith('imugi.matcher')])"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout == "[]\n", done.stderr
