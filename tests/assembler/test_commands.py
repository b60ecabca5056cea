"""`imugi mc` and `imugi objdump`."""

import pytest
from assembly import contents, read_elf

from imugi.cli.main import run_command
from imugi.support.context import Context

PLUGIN = """
from imugi.backend import CUSTOM_0, CUSTOM_1, I, R, instruction
instruction("pick rd, rs1, rs2", R(CUSTOM_0, 0, 1))
instruction("pick rd, imm(rs1!)", I(CUSTOM_1, 2))
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    """`run(command, files)` is the exit status, and all that is printed."""
    monkeypatch.chdir(tmp_path)

    def run(command, files=None):
        for name, text in (files or {}).items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        with Context():
            status = run_command(command.split())
        return status, "".join(capfd.readouterr())

    return run


def test_a_plug_ins_mnemonics_assemble_and_disassemble(run):
    text = "f: pick a0, a1, a2\n1: pick a0, -4(a1!)\n bnez a0, 1b\n call g"
    assert run("mc -mattr=+c -load=p.py a.s", {"a.s": text, "p.py": PLUGIN}) == (0, "")
    status, listing = run("objdump -dr -load=p.py a.o")
    assert (status, listing.split("<f>:\n")[1].splitlines()[:5]) == (
        0,
        [
            "       0: 02c5850b     \tpick\ta0, a1, a2",
            "       4: ffc5a52b     \tpick\ta0, -0x4(a1!)",
            "       8: fd75         \tbnez\ta0, 0x4 <f+0x4>",
            "       a: 00000097     \tauipc\tra, 0x0",
            "\t\t000000000000000a:  R_RISCV_CALL_PLT\tg",
        ],
    )
    assert run("objdump a.o")[1].count("<unknown>") == 2


def test_data_among_code_goes_on_past_a_label(run):
    text = 'f: nop\n"$d": .word 0x13\ninside: .word 0x13\n"$x": ret'
    assert run("mc a.s", {"a.s": text}) == (0, "")
    listed = [
        line.split("\t")[1] for line in run("objdump -d a.o")[1].splitlines()[2:] if "\t" in line
    ]
    assert listed == ["nop", ".word", ".word", "ret"]


def test_includes_come_from_the_folders_named(run, tmp_path):
    files = {"a.s": '.include "b.s"\n.incbin "blob", 1, 2', "in/b.s": ".byte N", "in/blob": "wxyz"}
    assert run("mc -Iin -defsym=N=65 a.s", files) == (0, "")
    assert contents((tmp_path / "a.o").read_bytes()) == b"Axy"


def test_a_file_as_windows_saves_it_assembles_alike(run, tmp_path):
    (tmp_path / "a.s").write_bytes(b"\xef\xbb\xbff:\r\n  nop # \xe9\r\n.byte 1\r\n")
    assert run("mc a.s") == (0, "")
    assert contents((tmp_path / "a.o").read_bytes()) == bytes.fromhex("1300000001")


@pytest.mark.parametrize(
    ("command", "text", "message"),
    [
        ("mc a.s", "nop\n  mul a0, a0, a0", "a.s:2:3: error: 'mul' needs the M extension"),
        ("mc a.s", '# 7 "a.S"\nnop\nj .Lx', "a.S:8:1: error: label '.Lx' is never defined"),
        ("mc a.s", '.include "a.s"', "a.s:1:1: error: macros, blocks and includes are nested"),
        ("mc -mattr=+zbbb a.s", "nop", "'zbbb'"),
        ("mc -disassemble a.s", "0x13 0 0 0\n 1 0", "a.s:2:2: error: 0x0001 is no instruction"),
        ("mc -disassemble a.s", "0x13 0", "ends inside an instruction"),
        ("mc -disassemble a.s", "0x113", "a.s:1:1: error: '0x113' is no byte"),
        ("mc a.s -o a.s", "nop", "input"),
        ("objdump a.s", "nop", "a.s: error: this is no valid ELF file"),
    ],
)
def test_bad_input_is_refused_with_its_place(run, tmp_path, command, text, message):
    status, printed = run(command, {"a.s": text})
    assert status == 1 and message in printed
    assert [each.name for each in tmp_path.iterdir()] == ["a.s"]


def test_a_warning_does_not_stop_it(run):
    status, printed = run("mc a.s", {"a.s": '\n.warning "old"'})
    assert status == 0 and printed.startswith("a.s:2:1: warning: old")


def test_debug_info_has_the_lines_of_the_assembly(run, tmp_path):
    text = '.macro two\nnop\nnop\n.endm\nnop\n\ntwo\n# 20 "b.h"\nnop'
    assert run("mc -g a.s", {"a.s": text}) == (0, "")
    dwarf = read_elf((tmp_path / "a.o").read_bytes()).get_dwarf_info(relocate_dwarf_sections=False)
    (unit,) = dwarf.iter_CUs()
    assert unit.get_top_DIE().attributes["DW_AT_name"].value == b"a.s"
    rows = [each.state for each in dwarf.line_program_for_CU(unit).get_entries() if each.state]
    assert [(e.address, e.file, e.line) for e in rows[:4]] == [
        (0, 1, 5),
        (4, 1, 7),
        (8, 1, 7),
        (12, 2, 20),
    ]
