"""Compiled programs run right on the cores' own Verilog, with a generated unit."""

import re
from pathlib import Path
from shlex import quote

import pytest

RUN = Path(__file__).parents[2] / "examples/verilator/run.sh"
PLUGIN = """
from imugi.backend import CUSTOM_0, Format, R, instruction, state

state("third", scratch=True)
state("total")
instruction("hold rs1", R(CUSTOM_0, 0, 0), "third = rs1")
instruction("held rd", R(CUSTOM_0, 0, 1), "rd = third")
instruction("limit rd, rs1, rs2", R(CUSTOM_0, 1, 0), "smax(smin(rs1 + rs2, third), -third)")
SHORT = Format("00 imm rs2 rs1 010 rd 0001011")
instruction("mix rd, rs1, rs2, imm", SHORT, "rotl(rs1 ^ rs2, imm)")
instruction(
    "dot rd, rs1, rs2", R(CUSTOM_0, 3, 0), "sum(rs1.b[i] * rs2.b[i] for i in range(4))", latency=6
)
instruction(
    "box rd, rs1",
    R(CUSTOM_0, 4, 0),
    "box[rs1] ^ box[rs1 >> 3] << 4 ^ box[rs1 >> 6] << 8",
    tables={"box": [6, 4, 12, 5, 0, 7, 2, 14]},
)
instruction("tally rd, rs1", R(CUSTOM_0, 5, 0), "rd = total; total = total + rs1", latency=3)
"""
PROGRAM = """
#include <stdio.h>
#ifdef PLAIN
static unsigned __riscv_tally(unsigned x) { static unsigned total; return (total += x) - x; }
#else
unsigned __riscv_tally(unsigned);
#endif
static const unsigned char box[8] = {6, 4, 12, 5, 0, 7, 2, 14};
static unsigned words[1500];  /* More than the cache holds. */

static unsigned mix(unsigned x, unsigned y, int n) { return (x ^ y) << n | (x ^ y) >> (32 - n); }
static int limit(int a, int b, int most) {
  int sum = a + b > most ? most : a + b;
  return sum < -most ? -most : sum;
}

int main(void) {
  unsigned sum = 1;
  for (int i = 0; i < 1500; i++) words[i] = sum = sum * 1664525 + 1013904223;
  for (int i = 0; i < 300; i++) {
    unsigned x = words[i * 37 % 1500], y = words[sum % 1500], dot = 0;
    for (int at = 0; at < 32; at += 8) dot += (x >> at & 255) * (y >> at & 255);
    sum = mix(sum, dot, 7) + (box[x & 7] ^ box[x >> 3 & 7] << 4 ^ box[x >> 6 & 7] << 8);
    if (y & 64) sum += __riscv_tally(x) ^ __riscv_tally(y);
    words[i] = sum = mix(sum, limit((short)x, (short)y, dot >> 2), 19);
  }
  printf("%u\\n", sum);
}
"""


@pytest.mark.parametrize("core", ["vexriscv", "picorv32"])
def test_a_program_prints_the_same_and_takes_the_cycles_of_the_model(core, shell):
    shell("imugi hardware -no-synthesis unit.py -o unit", {"unit.py": PLUGIN, "p.c": PROGRAM})
    expected = shell("gcc -DPLAIN p.c -o native && ./native")
    flags = f"-march=rv32im -mtune={core} -load=unit.py p.c"
    modelled = shell(f"imugi run --cycles --profile {flags}")
    for name in ("hold", "limit", "mix", "dot", "box", "tally"):
        assert re.search(rf"%  {name}$", modelled, re.M), name
    output, cycles = shell(f"{quote(str(RUN))} {core} unit {flags}").splitlines()
    assert f"{output}\n" == expected
    model = int(re.search(r"([\d,]+) cycles", modelled)[1].replace(",", ""))
    assert int(cycles.split()[0]) == pytest.approx(model, rel=0.1)
