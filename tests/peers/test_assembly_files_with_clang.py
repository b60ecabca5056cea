"""Assembly files that use a plug-in's mnemonics, through `imugi cc`; and listings beside LLVM's."""

PLUGIN = """
from imugi.backend import CUSTOM_0, R, instruction
instruction("foo rd, rs1, rs2", R(CUSTOM_0, 0, 1), does="rs1 * rs2 + 1")
"""
SOURCE = """
#include "a.h"
  .globl f
f: foo a0, a0, OTHER
  addi a0, a0, EXTRA
  ret
"""
FILES = {"p.py": PLUGIN, "a.S": SOURCE, "a.h": "#define OTHER a1\n"}


def test_a_program_runs_with_them(shell):
    main = "long f(long, long); int main(void) { return f(6, 7); }"
    command = "imugi run -load=p.py -DEXTRA=2 main.c a.S"
    shell(command, FILES | {"main.c": main}, status=45)


def test_the_object_has_the_flags_machine_and_lines(shell):
    shell(
        "imugi cc -load=p.py -march=rv32imc -mabi=ilp32 -g -MD -Wa,--defsym,EXTRA=1 -c a.S", FILES
    )
    assert "a.h" in shell("cat a.d")
    assert "RVC" in shell("llvm-readelf-22 -h a.o")
    shell("ld.lld-22 -e f a.o && llvm-dwarfdump-22 --verify a.out")
    assert "a.S:4" in shell("llvm-symbolizer-22 --obj=a.out f")
    assert "a.S:5:3: error: 5000 must" in shell("imugi cc -load=p.py -DEXTRA=5000 -c a.S", status=1)


def test_lists_an_object_as_llvm_objdump_does(shell):
    source = """
    extern int seen; int g(int);
    float f(int *p, int n, float x) { while (n--) x += g(p[n] * 300000 >> 3) - seen; return x; }
    int h(int *p) { return __atomic_fetch_add(p, 1, 5); }
    """
    shell("clang-22 --target=riscv64 -march=rv64gcb -O2 -c a.c", {"a.c": source})
    assert shell("imugi objdump -dr a.o") == shell("llvm-objdump-22 -dr a.o")
