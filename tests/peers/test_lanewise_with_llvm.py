"""Our vector code for random lane-wise programs, beside LLVM's scalar code for each lane.

IMUGI_LANEWISE="START COUNT" runs other programs, or more.
"""

import os
import shutil
from pathlib import Path
from shlex import quote

import pytest
from backend_tools import compiled
from lanewise_programs import FLOATS, INTEGERS, Program, modules

DRIVER = Path(__file__).parent / "lanewise_driver.c"
SCALAR = "m a f d c zfh zfa"
# The width, the vector extensions, and the level.
BUILDS = {
    "full": (64, "v zvfh zvbb", 2),
    "least": (64, "v zvfhmin", 2),
    "rv32": (32, "v zvfh", 2),
    "unoptimised": (32, "v zvfhmin zvbb", 0),
    "zve32": (32, "zve32f zvl128b", 2),
}


@pytest.mark.parametrize("build", BUILDS)
def test_lanes_agree(shell, tmp_path, build):
    width, features, level = BUILDS[build]
    start, count = map(int, os.environ.get("IMUGI_LANEWISE", "0 50").split())
    types = (["float"], INTEGERS[:3]) if build == "zve32" else (list(FLOATS), INTEGERS)
    programs = [Program(f"{build} {seed}", *types) for seed in range(start, start + count)]
    vector, scalar = modules(programs)
    (tmp_path / "vector.ll").write_text(vector)
    code = compiled(vector, width, f"{SCALAR} {features}", level, filetype="obj")
    (tmp_path / "vector.o").write_bytes(code)
    abi = "-mabi=lp64d" if width == 64 else "-mabi=ilp32d"
    library = shell(f"riscv64-unknown-elf-gcc -march=rv{width}imafdc {abi} -print-libgcc-file-name")
    flags = f"--target=riscv{width} -march=rv{width}gc_zfh_zfa {abi} -mno-relax -ffreestanding -w"
    shell(f"clang-22 {flags} -O1 -c {quote(str(DRIVER))} -o driver.o")
    shell(f"clang-22 {flags} -O0 -c scalar.ll", {"scalar.ll": scalar})
    shell(f"ld.lld-22 driver.o scalar.o vector.o {library.strip()} -o both")
    qemu = shutil.which(f"qemu-riscv{width}", path="/opt/qemu-10/usr/bin:" + os.environ["PATH"])
    for length in (128, 512):
        options = "zfh zfa zvfh zvbb v rvv_ta_all_1s rvv_ma_all_1s".split()
        cpu = f"rv{width},vlen={length}" + "".join(f",{each}=true" for each in options)
        wrong = [int(each) for each in shell(f"{qemu} -cpu {cpu} both").split()]
        shortest = min(
            [programs[each].function(f"vector{each}", True) for each in wrong], key=len, default=""
        )
        assert not wrong, f"with VLEN {length}:\n{shortest}"
