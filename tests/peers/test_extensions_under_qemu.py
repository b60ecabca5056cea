"""The programs about floats and widths, built for the newer extensions and run under QEMU 10."""

import os
import shutil
from pathlib import Path
from shlex import quote

import pytest

PROGRAMS = Path(__file__).parent / "programs"
NAMES = ["float_convert", "float_half", "float_special", "width_bitint", "width_idioms"]
IN_INTEGERS = "f=false,d=false,zfa=false,zfinx=true,zdinx=true,zhinx=true"
# With Zhinx on RV32, QEMU drops the result of `fneg.h`. The simulator's tests cover it.
QEMU_FAULT = "BITS(negate(HIDE(_Float16, 0))) = 0 WRONG"
# The flags, QEMU's processor, and instructions that the programs must have between them.
BUILDS = {
    "rv64": (
        "-march=rva23u64_zfh_zbkb -mabi=lp64d",
        "max",
        "czero.eqz fli.d fadd.h",
    ),
    "rv32": (
        "-march=rv32imac_zicond_zdinx_zhinx -mabi=ilp32",
        f"rv32,zicond=true,{IN_INTEGERS}",
        "czero.eqz fadd.d fadd.h",
    ),
}


@pytest.mark.parametrize("build", BUILDS)
def test_programs_pass_their_own_checks(shell, tmp_path, build):
    flags, processor, wanted = BUILDS[build]
    qemu = shutil.which(f"qemu-riscv{build[2:]}", path="/opt/qemu-10/usr/bin:" + os.environ["PATH"])
    used = set()
    # The C library for RV32 has soft floats, so its `fenv.h` does not reach `fcsr`.
    for name in NAMES + ["float_environment"] * (build == "rv64"):
        shell(f"imugi cc -O2 -w -static {flags} {quote(str(PROGRAMS / name))}.c -lm -o {name}")
        printed = shell(f"{qemu} -cpu {processor} {name} || test $? = 1")
        wrong = [line for line in printed.splitlines() if "WRONG" in line]
        assert printed and (wrong == [] or (build, wrong) == ("rv32", [QEMU_FAULT])), name
        used |= set(shell(f"llvm-objdump-22 -d --no-show-raw-insn {name}").split())
    assert set(wanted.split()) <= used
