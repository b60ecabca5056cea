"""`imugi run` in the simulator, on compiled programs, beside QEMU and under gdb."""

import re
import signal
import subprocess
from pathlib import Path
from shlex import quote

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
CALLS = Path(__file__).parent / "system_calls.c"
COUNTER = """int counter;
__attribute__((noinline)) int bump(int by) { return counter += by; }
int main(int count, char **words) {
  bump(2);
  if (count > 1) *(volatile int *)8 = 0;
  return bump(3);
}"""


def test_system_calls_do_what_they_do_under_qemu(shell):
    shell(f"imugi cc -static {quote(str(CALLS))} -o calls")
    setting = "mkdir empty; echo x > victim; ln -s c link"
    outputs = [
        shell(f"mkdir {name}; cd {name}; {setting}; imugi run --emulator={name} ../calls; ls")
        for name in ("qemu", "builtin")
    ]
    assert outputs[0] == outputs[1] and "done" in outputs[0]


def test_a_string_constant_cannot_be_written(shell):
    source = 'int main(void) { char *volatile p = "abc"; p[0] = 120; }'
    assert "invalid access" in shell("imugi run --emulator=builtin a.c", {"a.c": source}, 139)


def test_firmware_runs_with_a_custom_instruction(shell):
    source = (EXAMPLES / "firmware/main.c").read_text()
    source = source.replace("'0' + ++ticks", "__riscv_absdiff(++ticks, '9')")
    examples = quote(str(EXAMPLES))
    flags = f"-march=rv32imac -ffreestanding -nostdlib -T {examples}/firmware/virt.ld"
    output = shell(
        f"imugi run -load={examples}/absdiff.py --cycles {flags} {examples}/firmware/start.S a.c",
        {"a.c": f"int __riscv_absdiff(int, int);\n{source}"},
    )
    assert re.search(r"tick 8\ntick 7\ntick 6\nPowering off\n3\d\d,\d+ cycles\n$", output)


def start(folder, *words):
    command = ["imugi", "run", *words]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def test_a_signal_ends_the_run_and_the_count_is_still_given(shell, tmp_path):
    source = '#include <unistd.h>\nint main(void) { write(1, "\\n", 1); for (;;); }'
    (tmp_path / "a.c").write_text(source)
    with start(tmp_path, "--cycles", "a.c") as running:
        running.stdout.readline()
        running.send_signal(signal.SIGTERM)
        assert running.communicate(timeout=600)[1].endswith(b" cycles\n")
    assert running.returncode == 143


@pytest.mark.parametrize(
    ("march", "arguments", "end", "status"),
    [
        ("rv32imac", [], "exited with code 07", 7),
        ("rv64gc", ["crash"], "received signal SIGSEGV.*a.c:5.*terminated with signal", 139),
    ],
)
def test_gdb_breaks_watches_and_writes(shell, tmp_path, march, arguments, end, status):
    shell(f"imugi cc -g -static -march={march} a.c -o a", {"a.c": COUNTER})
    with start(tmp_path, "--gdb=0", "a", *arguments) as running:
        try:
            address = running.stderr.readline().split()[-1].decode()
            script = [f"target remote {address}", "tbreak bump", "continue", "set var by = 4"]
            script += ["watch counter", "continue", "delete", "stepi", "continue", "continue"]
            command = ["gdb-multiarch", "-nx", "-batch", *[f"-ex={each}" for each in script], "a"]
            output = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=600).stdout
            running.wait(timeout=600)
        finally:
            running.kill()
    assert re.search(rf"bump \(by=2\).*Old value = 0\nNew value = 4.*{end}", output.decode(), re.S)
    assert running.returncode == status


def test_gdb_shows_and_writes_vector_registers(shell, tmp_path):
    source = """.globl _start; _start: vsetivli zero, 3, e32, m1, tu, mu; vid.v v8
        vmv.x.s a0, v8; li a7, 93; ecall"""
    shell("imugi cc -nostdlib -static -march=rv64gcv a.s -o a", {"a.s": source + "\n"})
    with start(tmp_path, "--gdb=0", "--vlen=256", "a") as running:
        try:
            script = [f"target remote {running.stderr.readline().split()[-1].decode()}", "stepi 2"]
            script += ["print $v8.w", "print $vl", "set var $v8.w[0] = 9", "continue"]
            command = ["gdb-multiarch", "-nx", "-batch", *[f"-ex={each}" for each in script], "a"]
            output = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=600).stdout
            running.wait(timeout=600)
        finally:
            running.kill()
    assert "$1 = {0, 1, 2, 0, 0, 0, 0, 0}\n$2 = 3\n" in output.decode()
    assert running.returncode == 9


def test_a_program_that_clang_has_vectorised_runs_at_any_length(shell):
    source = """#include <stdio.h>
    short a[1000]; float b[1000]; int order[1000];
    int main(int count, char **words) {
      long sum = 0;
      for (int i = 0; i < 1000; i++) a[i] = i * i * count, order[i] = i * 7 % 1000;
      for (int i = 0; i < 1000; i++) b[i] = a[order[i]] > 0 ? a[i] / 3.0f : -i;
      for (int i = 0; i < 499; i++) sum += (long)b[2 * i] * (long)b[2 * i + 1];
      printf("%ld\\n", sum);
    }"""
    shell("clang-22 --target=riscv64-linux-gnu -march=rva23u64 -O2 -c a.c", {"a.c": source})
    shell("imugi cc -static a.o -o vectors")
    expected = shell("imugi run a.c")
    assert shell("imugi run vectors") == shell("imugi run --vlen=1024 vectors") == expected
    assert "busy vector unit" in shell("imugi run --cycles --profile vectors 2>&1")
    assert "at least 128 bits" in shell("imugi run --vlen=64 vectors", status=1)
