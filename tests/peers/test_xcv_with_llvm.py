"""The plug-ins for real extensions: their encodings beside LLVM's, and programs that use them."""

import random
import re
import subprocess
from shlex import quote

import pytest
from assembly import contents
from custom_machines import EXAMPLES
from isa_samples import line_of, random_operands

from imugi.driver.plugins import load_plugin
from imugi.isa.custom import custom_instructions
from imugi.support.context import Context

EXTENSIONS = ["xcvalu", "xcvbi", "xcvbitmanip", "xcvmac", "xcvmem", "xcvsimd"]
XCV = f"-load={quote(str(EXAMPLES / 'xcv.py'))}"
KERNELS = """
#include <stdint.h>
#include <stdio.h>
#define KERNEL __attribute__((noinline))
int8_t left[256] __attribute__((aligned(4))), right[256] __attribute__((aligned(4)));
int16_t wave[128];
KERNEL int dot(int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) sum += left[i] * right[i];
  return sum;
}
KERNEL void scale(int16_t *p, int n, int gain) {
  for (int i = 0; i < n; i++) {
    int x = p[i] * gain >> 4;
    p[i] = x < -2048 ? -2048 : x > 2047 ? 2047 : x;
  }
}
KERNEL int fives(const int16_t *p) {
  int n = 0;
  while ((*p++ & 7) != 5) n++;
  return n;
}
int main(void) {
  uint32_t seed = 1, sum = 0;
  for (int i = 0; i < 256; i++) {
    seed = seed * 1664525 + 1013904223;
    left[i] = seed >> 24, right[i] = seed >> 16, wave[i / 2] = (int32_t)seed >> 21;
  }
  for (int i = 1; i < 20; i++)
    scale(wave, 100 + i, 8 + i), sum = sum * 3 + dot(230 + i) + fives(wave);
  printf("%u %d\\n", (unsigned)sum, wave[5]);
}"""


def declarations(name, width):
    with Context():
        load_plugin(EXAMPLES / name)
        return list(custom_instructions(width).declarations.values())


@pytest.mark.parametrize(
    ("name", "features", "count"), [("xcv.py", EXTENSIONS, 311), ("zknh.py", ["zknh"], 4)]
)
def test_the_bytes_and_the_text_are_llvms(shell, tmp_path, name, features, count):
    chance = random.Random(1)
    shared = [each for each in declarations(name, 32) if not each.implicit_writes]
    lines = [line_of(e, random_operands(e, chance), "rv32") for e in shared for _ in range(6)]
    theirs = f"llvm-mc-22 -triple=riscv32 -mattr=+{',+'.join(features)}"
    plugin = f"-load={quote(str(EXAMPLES / name))}"
    shell(f"{theirs} -filetype=obj a.s -o theirs.o", {"a.s": "\n".join([*lines, ""])})
    shell(f"imugi mc -triple=riscv32 {plugin} a.s -o ours.o")
    ours = contents((tmp_path / "ours.o").read_bytes())
    assert len(shared) == count and ours == contents((tmp_path / "theirs.o").read_bytes())
    listed = re.findall(r"\t(cv\.\S+|sha256\w+)\s", shell(f"imugi objdump -d {plugin} theirs.o"))
    assert listed == [line.split()[0] for line in lines]


def test_xcv_beats_clangs_use_of_it(shell, tmp_path):
    (tmp_path / "k.c").write_text(KERNELS)
    expected = shell("imugi run -O0 -march=rv32imc k.c")
    headers = "-isystem /usr/lib/picolibc/riscv64-unknown-elf/include"
    march = "_".join(["rv32imc", *EXTENSIONS])
    shell(f"clang-22 --target=riscv32 -march={march} -O2 {headers} -c k.c -o clang.o")
    flags = f"-march=rv32imc -mtune=cv32e40p {XCV}"
    notes = shell(f"imugi cc -O2 {flags} -S k.c")
    used = set(re.findall(r"# (cv\.\S+)", (tmp_path / "k.s").read_text()))
    assert {"cv.setup", "cv.sdotsp.b", "cv.clip", "cv.sh", "cv.lw"} <= used
    assert used & {"cv.beqimm", "cv.bneimm"} and len(notes.splitlines()) <= 9
    # The listing needs no plug-in, and the linker's relaxation must leave the loops whole.
    subprocess.run(
        ["riscv64-unknown-elf-gcc", "-march=rv32imc", "-mabi=ilp32", "-c", "k.s", "-o", "ours.o"],
        cwd=tmp_path,
        check=True,
    )
    cycles = []
    for each in ("ours.o", "clang.o"):
        said = shell(f"imugi run --cycles {flags} {each}")
        assert said.startswith(expected)
        cycles.append(int(re.findall(r"([\d,]+) cycles", said)[0].replace(",", "")))
    assert cycles[0] < cycles[1]


@pytest.mark.parametrize("march", ["rv32imc", "rv64gc"])
def test_zknh_is_selected_in_sha_256(shell, march):
    flags = f"-march={march} -load={quote(str(EXAMPLES / 'zknh.py'))} -report-instructions"
    said = shell(f"imugi run {flags} {quote(str(EXAMPLES / 'sha256.c'))}")
    assert said.count("is selected") == 4
    assert "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad" in said
