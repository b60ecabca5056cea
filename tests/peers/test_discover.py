"""`imugi discover`, from the command line."""

import re

import pytest

from imugi.cli.discover import main
from imugi.discover import trials
from imugi.hardware.estimate import UnitSize
from imugi.support.context import Context

QUICK = "imugi discover --no-synthesis --trials=2"
MIXER = """
#include <stdio.h>
static unsigned turn(unsigned x, int n) { return x << n | x >> (32 - n); }  // <b>"bold"</b> \\f
int main(int count, char **arguments) {
  unsigned a = getchar(), b = arguments[count - 1][0];
  for (int i = 0; i < 4000; i++) a = turn(a ^ b, FIRST) + i, b = turn(a ^ b, SECOND) + a;
  printf("%u\\n", a + b);
}
"""


def mixer(first, second):
    return MIXER.replace("FIRST", str(first)).replace("SECOND", str(second))


def cycles(text):
    return [int(each.replace(",", "")) for each in re.findall(r"([\d,]+) (?:cycles|after)", text)]


def test_programs_share_an_instruction_and_the_figures_are_those_of_run(shell, tmp_path):
    files = {"a.c": mixer(5, 11), "b<i>.c": mixer(17, 23), "in": "x"}
    command = f"{QUICK} --max-instructions=1 --stdin=in a.c 'b<i>.c'"
    said = shell(f"{command} -o found -- word", files).splitlines()
    assert len(said) == 4 and re.match(r"x\.\w+ rd, rs1, rs2, imm +runs 16,000 times", said[0])
    before, after = cycles(said[2])
    assert after < 0.8 * before
    run = "imugi run --cycles -march=rv32im -mtune=vexriscv 'b<i>.c'"
    plain = shell(f"{run} -- word <in")
    faster = shell(f"{run} -load=found/extension.py -- word <in")
    assert plain.split()[0] == faster.split()[0]
    assert cycles(plain + faster) == pytest.approx([before, after], rel=0.01)

    page = (tmp_path / "found/report.html").read_text()
    assert "&lt;b&gt;" in page and "<b>" not in page and "<i>" not in page
    assert page.count("<svg") == 2 and "rotl" in page
    shell("imugi hardware -no-synthesis found/extension.py -o again && cmp found/cfu.v again/cfu.v")
    shell(f"PYTHONHASHSEED=7 {command} -o second -- word && diff -r found second")


def test_with_no_room_the_extension_is_empty_and_works(shell):
    said = shell(f"{QUICK} --area=10 a.c -o found", {"a.c": mixer(5, 11)})
    assert "No instruction would help" in said and "1.00 times as fast" in said
    shell("imugi cc -O2 -march=rv32im -load=found/extension.py -c a.c")
    assert "PASS" in shell("iverilog -o bench found/cfu_bench.v found/cfu.v && vvp bench")


@pytest.mark.parametrize("first", [UnitSize(3100, 9), UnitSize(100, 16)], ids=["large", "deep"])
def test_the_search_starts_again_if_yosys_disagrees(first, tmp_path, monkeypatch, capfd):
    units = []

    def synthesise(text, module):
        units.append(text)
        return first if len(units) == 1 else UnitSize(77, 9)

    monkeypatch.setattr(trials, "synthesise", synthesise)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.c").write_bytes(mixer(5, 11).replace("bold", "gr\xe2s").encode("latin-1"))
    with Context():
        assert main(["--trials=1", "--max-instructions=1", "--no-state", "a.c", "-o", "found"]) == 0
    assert "cfu.v: 77 cells, 9 deep (measured" in capfd.readouterr().out
    assert (tmp_path / "found/cfu.v").read_text() == units[1]
    assert (units[0] == units[1]) == (first.depth == 16)  # Depth is no reason for less area.
    plugin = (tmp_path / "found/extension.py").read_text(encoding="utf-8")
    assert "static unsigned turn" in plugin or first.cells > 3000  # Though the line is no UTF-8.


BARE = """
__asm__(".globl _start; _start: li sp, 0x80100000; call main");
int main(void) {
  unsigned a = *(volatile char *)0x10000005, b = 2;
  for (int i = 0; i < 900; i++) a = ((a ^ b) << 5 | (a ^ b) >> 27) + i, b += a;
  *(volatile char *)0x10000000 = 'a' + b % 16;
  *(volatile int *)0x100000 = 0x5555;
}
"""


def test_firmware_for_picorv32_runs_on_a_board(shell):
    flags = "-march=rv32im -mtune=picorv32 --board=virt -nostdlib -static a.c"
    flags += " -Wl,-N,-Ttext=0x80000000,--image-base=0"
    said = shell(f"{QUICK} {flags} -o found", {"a.c": BARE}).splitlines()
    before, after = cycles(said[-2])
    assert said[-1].startswith("pcpi.v: ") and after < before
    assert cycles(shell(f"imugi run --cycles {flags} -load=found/extension.py")) == [after]


def test_the_note_on_idle_instructions_can_be_turned_off(shell):
    plugin = "from imugi.backend import *\n"
    plugin += 'instruction("new rd, rs1", R(CUSTOM_0, 0, 0), "rs1 * 9 ^ 5")'
    command = "imugi cc -O2 -march=rv32im -Werror -load=new.py -c a.c"
    assert "never selected" in shell(command, {"a.c": "void f(void) {}", "new.py": plugin})
    assert shell(f"{command} -Wno-unselected-instructions") == ""


CHOICE = """
#include <stdio.h>
int main(void) {
  unsigned a = 1, b = 2, c = getchar();
  for (int i = 0; i < 3000; i++) {
    unsigned most = a > b ? (a > c ? a : c) : (b > c ? b : c), t = most - (a & b | ~a & c) + i;
    c = b, b = a, a = t * 77777;
  }
  printf("%u\\n", a);
}
"""


@pytest.mark.parametrize(
    ("flags", "has_state", "has_third"),
    [("", True, False), ("--no-state", False, False), ("-mtune=cv32e40p", False, True)],
)
def test_a_third_operand_comes_as_the_core_allows(flags, has_state, has_third, shell, tmp_path):
    (tmp_path / "found").mkdir()
    (tmp_path / "found/cfu.v").write_text("// From an earlier run.")
    said = shell(f"{QUICK} {flags} a.c -o found", {"a.c": CHOICE})
    plugin = (tmp_path / "found/extension.py").read_text()
    assert ("scratch=True" in plugin, "rs3" in plugin) == (has_state, has_third)
    assert (tmp_path / "found/cfu.v").exists() != has_third
    assert ("there is no Verilog" in said) == has_third


def test_a_program_whose_output_varies_is_refused(shell, tmp_path):
    source = (
        '#include <stdio.h>\nint main(void) { printf("%d", (int)__builtin_readcyclecounter()); }'
    )
    command = f"{QUICK} -march=rv32im_zicsr_zicntr a.c -o found"
    assert "--ignore-output" in shell(command, {"a.c": source}, status=1)
    assert not (tmp_path / "found").exists()
    shell(f"{command} --ignore-output")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("a.c", "name a source and a folder"),
        ("a.c -o a.c", "-o must name a folder"),
        ("a.c -o found -march=rv64gc", "are RV32"),
        ("a.c -o found --area=many", "--area=many is not a whole number"),
        ("a.c -o found -O0", "use -O2"),
        ("a.c -o found -c", "must be run"),
        ("a.c -o found --stdin=absent", "absent: error"),
    ],
)
def test_a_bad_command_is_refused(flags, cause, shell):
    assert cause in shell(f"imugi discover {flags}", {"a.c": "int main(void) {}"}, status=1)
