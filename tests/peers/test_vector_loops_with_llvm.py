"""Random loops, vectorised by Imugi, beside clang's scalar code for them.

IMUGI_VECTOR_LOOPS="START COUNT" runs other loops, or more.
"""

import os
import shutil
from pathlib import Path
from shlex import quote

import pytest
from vector_loops import Kernel, sources

DRIVER = Path(__file__).parent / "vector_loops_driver.c"
# The width, the vector extensions, and the back end.
BUILDS = {
    "rv64": (64, "v", "imugi llc -verify-machineinstrs"),
    "llvm": (64, "v", "llc-22"),
    "rv32": (32, "v", "imugi llc -verify-machineinstrs"),
    "zve32": (32, "_zve32f_zvl128b", "imugi llc -verify-machineinstrs"),
}


@pytest.mark.parametrize("build", BUILDS)
def test_loops_agree(shell, build):
    width, extensions, llc = BUILDS[build]
    start, count = map(int, os.environ.get("IMUGI_VECTOR_LOOPS", "0 14").split())
    kernels = [Kernel(f"{build} {seed}") for seed in range(start, start + count)]
    tested, plain = sources(kernels)
    abi = "-mabi=lp64d" if width == 64 else "-mabi=ilp32d"
    library = shell(f"riscv64-unknown-elf-gcc -march=rv{width}imafdc {abi} -print-libgcc-file-name")
    clang = f"clang-22 --target=riscv{width} {abi} -mno-relax -ffreestanding -w -ffp-contract=off"
    clang += f" -fno-strict-aliasing -march=rv{width}gc"
    shell(f"{clang} -O1 -c {quote(str(DRIVER))} -o driver.o")
    shell(f"{clang} -O0 -c plain.c", {"plain.c": plain})
    unoptimised = "-O2 -Xclang -disable-llvm-passes -S -emit-llvm"
    shell(f"{clang}{extensions} {unoptimised} tested.c", {"tested.c": tested})
    remarks = shell("imugi opt -O2 -S -pass-remarks=loop-vectorize tested.ll -o vector.ll")
    assert remarks.count("vectorised") >= count // 5
    shell(f"{llc} -O2 -filetype=obj vector.ll -o vector.o")
    shell(f"ld.lld-22 driver.o plain.o vector.o {library.strip()} -o both")
    qemu = shutil.which(f"qemu-riscv{width}", path="/opt/qemu-10/usr/bin:" + os.environ["PATH"])
    for length in (128, 512):
        options = "v rvv_ta_all_1s rvv_ma_all_1s" + (" rvv_vl_half_avl" if length == 128 else "")
        cpu = f"rv{width},vlen={length}" + "".join(f",{each}=true" for each in options.split())
        wrong = [int(each) for each in shell(f"{qemu} -cpu {cpu} both").split()]
        texts = sorted([kernels[each].function(f"tested{each}") for each in wrong], key=len)
        assert not wrong, f"with VLEN {length}:\n{texts[0]}"
