"""Debug info as gdb sees it, through QEMU's stub, and as llvm-dwarfdump checks it."""

import re
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from imugi.codegen.options import CodegenOptions
from imugi.driver.compile import compile_module
from imugi.driver.manager import run_pipeline

HERE = Path(__file__).parent
CLANG = ["clang-22", "--target=riscv64-linux-gnu", "-w"]
ASSEMBLERS = {"clang": [*CLANG, "-c"], "gnu": ["riscv64-linux-gnu-as", "-mabi=lp64d"]}
LINKERS = {"lld": "ld.lld-22", "gnu": "riscv64-linux-gnu-ld"}


def output_of(*command):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    return done.stdout


def build(parse, folder, source, flags, assembler, linker):
    front = [*CLANG, "-g", *flags, "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm"]
    module = parse(output_of(*front, source, "-o", "-"))
    options = CodegenOptions()
    options.level = 2 if "-O2" in flags else 0
    run_pipeline(module, f"default<O{options.level}>")
    options.filetype = "asm" if assembler in ASSEMBLERS else "obj"
    code = folder / ("code.s" if assembler in ASSEMBLERS else "code.o")
    code.write_bytes(compile_module(module, options))
    if assembler in ASSEMBLERS:
        output_of(*ASSEMBLERS[assembler], code, "-o", folder / "code.o")
    program = folder / "program"
    link = [*CLANG, "-static", f"--ld-path={LINKERS[linker]}"]
    output_of(*link, folder / "code.o", "-lstdc++", "-o", program)
    output_of("llvm-dwarfdump-22", "--verify", program)
    return program


def debug(program, source, *commands):
    """What gdb prints at the marked line, without addresses."""
    line = source.read_text().partition("STOP")[0].count("\n") + 1
    with tempfile.TemporaryDirectory() as folder:  # A socket's path must be short.
        socket = Path(folder) / "gdb"
        stub = subprocess.Popen(["qemu-riscv64", "-g", socket, program])
        try:
            while not socket.exists() and stub.poll() is None:
                time.sleep(0.02)
            script = [f"target remote {socket}", f"break {source.name}:{line}", "continue"]
            words = [word for each in [*script, *commands] for word in ("-ex", each)]
            printed = output_of("gdb-multiarch", "-nx", "-batch", *words, program)
        finally:
            stub.kill()
            stub.wait()
    return re.sub(r"0x[0-9a-f]+ in |0x[0-9a-f]+ ?|\S*/(?=debugged)", "", printed)


@pytest.mark.parametrize(
    "flags, assembler, linker",
    [
        ([], "imugi", "lld"),
        (["-gdwarf-4", "-fno-asynchronous-unwind-tables"], "imugi", "gnu"),
        ([], "gnu", "gnu"),
        ([], "clang", "lld"),
    ],
)
def test_shows_frames_and_variables_of_c(parse, tmp_path, flags, assembler, linker):
    source = HERE / "debugged.c"
    program = build(parse, tmp_path, source, flags, assembler, linker)
    commands = ["bt", "up", "info locals", "p *point", "p table", "p greeting", "ptype Point"]
    printed = debug(program, source, *commands)
    for expected in [
        "#0  note (value=17174) at debugged.c:10",
        "#1  inner (point=, colour=GREEN, again=<outer>) at debugged.c:19",
        "#2  outer (depth=3) at debugged.c:25",
        "#3  main () at debugged.c:28",
        "index = 7",
        "calls = 42",
        'either = {number = 16961, letters = "AB"}',
        'far = "far"',
        "{x = 3, y = 1.5, flag = 5, mode = 17, next = }",
        "{{1, 2, 3}, {4, 5, 6}}",
        '"hello"',
        "unsigned int mode : 5;",
    ]:
        assert expected in printed


def test_shows_inlined_frames_of_optimised_code(parse, tmp_path):
    source = HERE / "debugged.c"
    printed = debug(build(parse, tmp_path, source, ["-O2"], "imugi", "gnu"), source, "bt")
    frames = re.findall(r"^#\d +(\w+) .* at debugged.c:(\d+)", printed, re.MULTILINE)
    assert frames == [("note", "10"), ("inner", "19"), ("outer", "25"), ("main", "28")]


def test_shows_classes_of_cpp(parse, tmp_path):
    source = HERE / "debugged.cpp"
    program = build(parse, tmp_path, source, [], "imugi", "lld")
    printed = debug(program, source, "bt", "p *this", "p name", "p shapes::Shape::count")
    for expected in [
        "#0  shapes::Box<short, 2>::area (this=, scale=@: 8) at debugged.cpp:15",
        "operator() (this=, scale=4) at debugged.cpp:25",
        "#2  main () at debugged.cpp:26",
        "kind = shapes::Kind::flat}",
        "sides = {2, 3}}",
        '$2 = "box"',
        "$3 = 9",
    ]:
        assert expected in printed
