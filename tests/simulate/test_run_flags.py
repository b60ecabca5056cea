"""`imugi run` on a program that is linked already, which needs no other tool."""

import pytest
from simulated_programs import EXIT, program


@pytest.fixture
def run(imugi, tmp_path):
    (tmp_path / "a").write_bytes(program(32, f"li a0, 3; {EXIT}"))
    return lambda flags: imugi("run", *flags.split(), "a", cwd=tmp_path)


def test_a_plugins_core_counts_the_cycles(run, tmp_path):
    source = 'from imugi.backend import blocking, core\ncore("slow", alu=blocking(1000))'
    (tmp_path / "slow.py").write_text(source)
    done = run("-load=slow.py -mtune=slow --cycles")
    assert (done.returncode, done.stderr) == (3, "2,001 cycles\n")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--cycles=rocket", "takes no value"),
        ("--cycles -mtune=rockit", "did you mean 'rocket'"),
        ("--cycles --emulator=qemu", "QEMU cannot count cycles"),
        ("--gdb=http", "names no port"),
        ("--board=vert", "did you mean 'virt'"),
        ("--trace=./a", "--trace would replace this input"),
        ("--trace=no/folder", "no/folder: error: cannot write it"),
    ],
)
def test_a_bad_flag_is_refused(run, flags, cause):
    done = run(flags)
    assert done.returncode == 1 and cause in done.stderr
