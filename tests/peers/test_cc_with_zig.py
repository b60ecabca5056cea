"""The `run` extra alone is a toolchain: nothing but Imugi's own commands is on the PATH."""

import shutil
import sysconfig
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def shell_without_tools(shell, tmp_path):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "imugi").symlink_to(Path(sysconfig.get_path("scripts"), "imugi"))
    return lambda command, files=None: shell(f"PATH=$PWD/bin; {command}", files)


def test_programs_are_linked_with_musl_and_run(shell_without_tools):
    assert "musl" in shell_without_tools("imugi cc -dumpmachine")
    # One test has all that needs musl, as the first link builds it.
    assert shell_without_tools("imugi run hello.c -- zig").startswith("Hello from RV64, zig!\n")
    assert "  absdiff\n" in shell_without_tools("imugi run -load=absdiff.py --profile absdiff.c")


def test_the_headers_of_the_cxx_library_are_found(shell_without_tools):
    assert "_ZNSt3__14coutE" in shell_without_tools("imugi c++ -S hello.cpp -o -")


def test_firmware_boots(shell_without_tools, shell):
    flags = "-Os -march=rv32imac -ffreestanding -nostdlib -T virt.ld"
    shell_without_tools(f"cd firmware; imugi cc {flags} start.S main.c -o ../image")
    qemu = "timeout 600 qemu-system-riscv32 -machine virt -bios none -nographic -kernel image"
    assert shell(f"{qemu} </dev/null").endswith("tick 3\nPowering off\n")


def test_a_shared_library_needs_no_c_library(shell_without_tools, shell):
    files = {"twice.c": "int twice(int x) { return 2 * x; }"}
    shell_without_tools("imugi cc -shared -fPIC -nostdlib twice.c -o libtwice.so", files)
    assert " T twice" in shell("llvm-nm-22 -D libtwice.so")


def test_it_needs_no_home_folder(shell_without_tools):
    homeless = "unset XDG_CACHE_HOME ZIG_GLOBAL_CACHE_DIR; export HOME=/dev/null"
    files = {"a.c": "#include <errno.h>\nint code(void) { return EDOM; }"}
    shell_without_tools(f"{homeless}; imugi cc -shared -fPIC -nostdlib a.c -o liba.so", files)
