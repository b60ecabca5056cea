"""Programs at -Oz still work, with Zcmp and with the save and restore routines."""

import io
from pathlib import Path
from shlex import quote

import pytest
from elftools.elf.elffile import ELFFile

from imugi.cli.main import run_command
from imugi.simulate.library import Library

HERE = Path(__file__).parent
FIRMWARE = HERE / "small_firmware.c"
BARE = "--target=riscv32-unknown-elf -mabi=ilp32"


@pytest.fixture
def build(shell, tmp_path):
    def run(flags, source=FIRMWARE):
        output = tmp_path / "built"
        words = ["cc", "-mllvm", "-j1", "-w", *flags.split(), str(source), "-o", str(output)]
        assert run_command(words) == 0
        return output.read_bytes()

    return run


def code_of(data):
    sections = ELFFile(io.BytesIO(data)).iter_sections()
    return b"".join(each.data() for each in sections if each.name.startswith((".text", ".rodata")))


@pytest.mark.parametrize("extensions", ["imc", "imc_zba_zbb_zcb_zcmp"])
def test_each_level_is_smaller_and_computes_the_same(build, shell, tmp_path, extensions):
    flags = f"{BARE} -march=rv32{extensions} -mno-relax -c"
    shell(f"clang-22 {flags} -Oz {quote(str(FIRMWARE))} -o clang.o")
    reference = (tmp_path / "clang.o").read_bytes()
    small, tiny = build(f"{flags} -Os"), build(f"{flags} -Oz")
    assert len(code_of(tiny)) < min(len(code_of(small)), len(code_of(reference)))
    for seed in (1, 77):
        expected = Library(reference).call("run", seed)
        assert [Library(each).call("run", seed) for each in (small, tiny)] == [expected] * 2


def test_debug_info_leaves_small_code_alone(build):
    flags = f"{BARE} -march=rv32imc_zcb_zcmp -Oz -c"
    assert code_of(build(f"{flags} -g")) == code_of(build(flags))


def test_flags_turn_off_outlining_and_grouping(build):
    flags = f"{BARE} -march=rv32imc -Oz -S"
    usual, plain = build(flags), build(f"{flags} -mno-outline -mno-global-merge")
    assert [word in usual for word in (b"outlined.", b".Lanchor")] == [True, True]
    assert [word in plain for word in (b"outlined.", b".Lanchor")] == [False, False]


@pytest.mark.parametrize("name", ["exceptions.cpp", "frame_dynamic.c", "call_musttail.c"])
def test_programs_pass_with_the_routines_of_libgcc(build, shell, name):
    flags = "--target=riscv64-linux-gnu -march=rv64gc -Oz -msave-restore -c"
    assert b"__riscv_save_" in build(flags, HERE / "programs" / name)
    shell("cp built code.o && riscv64-linux-gnu-g++ -static code.o -o program")
    printed = shell("qemu-riscv64 program")
    assert printed and "WRONG" not in printed
