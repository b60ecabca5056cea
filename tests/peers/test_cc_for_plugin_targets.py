"""`imugi cc` and `imugi run` with `-march` naming a plug-in's target."""

PLUGIN = """
from imugi.backend import CUSTOM_0, R, target
from imugi.riscv import RiscV

@target("mine32")
class Mine(RiscV):
    def __init__(self, options):
        super().__init__(options)
        self.isa.instruction("nand rd, rs1, rs2", R(CUSTOM_0, 0, 0), "~(rs1 & rs2)")
        self.registers.reserve("s1")

@target("few32")
class Few(RiscV):
    def __init__(self, options):
        super().__init__(options)
        del self.convention.arguments[3:]

@target("thrifty32")
class Thrifty(RiscV):
    def __init__(self, options):
        super().__init__(options)
        del self.convention.callee_saved[4:]

@target("loose32")
class Loose(RiscV):
    def __init__(self, options):
        super().__init__(options)
        self.data_layout = self.data_layout.replace("i64:64", "i64:32")
"""
MAIN = """#include <stdio.h>
volatile int a = 12, b = 10;
int main(void) { printf("%d %d\\n", ~(a & b), a * b); }"""
FILES = {"p.py": PLUGIN, "a.c": MAIN}


def test_its_instructions_are_selected_and_run(shell):
    listing = shell("imugi cc -O2 -load=p.py -march=mine32+m -S a.c -o -", FILES)
    assert "\tnand\t" in listing and "\tmul\t" in listing
    assert shell("imugi run -load=p.py -march=mine32 a.c") == "-9 120\n"


def test_assembly_may_use_them(shell):
    files = {
        "f.s": ".globl f\nf: nand a0, a0, a1\nret",
        "b.c": "int f(int, int); int main(void) { return f(-2, -5); }",
    }
    shell("imugi run -load=p.py -march=mine32 b.c f.s", FILES | files, status=5)


def test_a_call_that_the_library_would_misread_is_refused(shell):
    assert shell("imugi run -load=p.py -march=few32 a.c", FILES) == "-9 120\n"
    more = {"b.c": MAIN.replace('%d\\n",', '%d %d\\n", a,')}
    assert "the arguments of 'printf'" in shell("imugi run -load=p.py -march=few32 b.c", more, 1)
    said = shell("imugi run -load=p.py -march=thrifty32 a.c", status=1)
    assert "does not have the calling convention of the C library" in said


def test_another_layout_of_data_is_refused(shell):
    assert "imugi llc" in shell("imugi cc -load=p.py -march=loose32 -c a.c", FILES, 1)


def test_so_is_link_time_optimisation(shell):
    assert "-flto is not" in shell("imugi cc -load=p.py -march=mine32 -flto -c a.c", FILES, 1)
