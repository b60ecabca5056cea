"""What gdb shows of variables in optimised code, against what it shows of clang's at -O0."""

import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

HERE = Path(__file__).parent
TARGET = ["--target=riscv64-linux-gnu", "-w", "-g", "-ffp-contract=off"]
CC = [sys.executable, "-m", "imugi", "cc", *TARGET]
LINKERS = {"lld": "ld.lld-22", "gnu": "riscv64-linux-gnu-ld"}


def output_of(*command):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    return done.stdout


def link(code, linker="lld"):
    program = code.with_suffix("")
    flags = [*TARGET, "-static", f"--ld-path={LINKERS[linker]}"]
    output_of("clang-22", *flags, code, "-lm", "-o", program)
    output_of("llvm-dwarfdump-22", "--verify", program)
    return program


def under_gdb(program, *commands):
    with tempfile.TemporaryDirectory() as folder:  # A socket's path must be short.
        socket = Path(folder) / "gdb"
        stub = subprocess.Popen(["qemu-riscv64", "-g", socket, program], stdout=subprocess.DEVNULL)
        try:
            while not socket.exists() and stub.poll() is None:
                time.sleep(0.02)
            script = [f"target remote {socket}", *commands]
            words = [word for each in script for word in ("-ex", each)]
            return output_of("gdb-multiarch", "-nx", "-batch", *words, program)
        finally:
            stub.kill()
            stub.wait()


def stops_of(program, source, frames, most_hits=1000):
    """Each stop's line and variables; and the lines that were reached more often than that."""
    output = program.with_suffix(".json")
    settings = (source.name, frames, most_hits, str(output))
    under_gdb(program, f"python SETTINGS = {settings!r}", f"source {HERE / 'record_variables.py'}")
    return json.loads(output.read_text())


def reference_stops(source, folder, *flags, most_hits=1000):
    flags = [*TARGET, *flags, "-ftrivial-auto-var-init=pattern"]
    output_of("clang-22", *flags, "-c", source, "-o", folder / "reference.o")
    return stops_of(link(folder / "reference.o"), source, 1, most_hits)


def wrong_stops(stops, reference):
    """Those whose variables did not all have those values at once, on that line, at -O0."""
    by_line = {}
    for line, variables in reference:
        by_line.setdefault(line, []).append(variables)

    def agree(shown, true):
        return all(v is None or true.get(name, v) in (v, "unset") for name, v in shown.items())

    return [
        (line, shown)
        for line, shown in stops
        if not any(agree(shown, true) for true in by_line.get(line, []))
    ]


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    return reference_stops(HERE / "stepped.c", tmp_path_factory.mktemp("reference"))[0]


@pytest.mark.parametrize(
    "flags, suffix, linker",
    [
        (["-Og"], ".o", "gnu"),
        (["-O2"], ".o", "lld"),
        (["-O3", "-gdwarf-4"], ".s", "gnu"),
        (["-Oz"], ".o", "gnu"),
    ],
)
def test_each_value_is_right_or_optimised_out(reference, tmp_path, flags, suffix, linker):
    code = tmp_path / f"code{suffix}"
    output_of(*CC, *flags, "-S" if suffix == ".s" else "-c", HERE / "stepped.c", "-o", code)
    if suffix == ".s":
        output_of("riscv64-linux-gnu-as", "-mabi=lp64d", code, "-o", code.with_suffix(".o"))
    stops, _ = stops_of(link(code.with_suffix(".o"), linker), HERE / "stepped.c", 2)
    assert wrong_stops(stops, reference) == []
    values = [value for _, shown in stops for value in shown.values()]
    if flags == ["-Og"]:
        assert values and None not in values
    else:
        assert values.count(None) < len(values) * 0.3
        seen = {name for _, shown in stops for name, value in shown.items() if value is not None}
        wanted = "i:23 before:24 item:25 unused:15 both:59.high narrow:60 half:62 a:71 second:78"
        assert set(wanted.split()) <= seen


def test_locals_in_memory_are_right_where_stores_have_moved(tmp_path):
    source = HERE / "stored.c"
    reference, _ = reference_stops(source, tmp_path)
    for level in ("-O2", "-Oz"):
        output_of(*CC, level, "-c", source, "-o", tmp_path / "code.o")
        stops, _ = stops_of(link(tmp_path / "code.o"), source, 2)
        assert wrong_stops(stops, reference) == []
        assert any(name.startswith("cell") and v for _, shown in stops for name, v in shown.items())


@pytest.mark.parametrize(
    "flags",
    [["-Og"], ["-O3"], ["-Oz", "--target=riscv32-unknown-elf", "-march=rv32imac_zcb_zcmp"]],
)
def test_debug_info_does_not_change_the_code(tmp_path, flags):
    code = tmp_path / "code.o"
    listings = []
    for debug in ("-g0", "-g"):
        output_of(*CC, *flags, debug, "-c", HERE / "stepped.c", "-o", code)
        listings.append(output_of("llvm-objdump-22", "-s", "-j.text", code))
    assert listings[0] == listings[1]
    output_of("ld.lld-22", "--unresolved-symbols=ignore-all", "-emain", code, "-o", tmp_path / "a")
    output_of("llvm-dwarfdump-22", "--verify", tmp_path / "a")


SPECIAL = """
_Thread_local int before = 1, own = 41;
volatile int sink;
int main(int count, char **words) {
    int cells[count + 2];
    _Alignas(128) int aligned = 9;
    for (int i = 0; i < count + 2; i++) cells[i] = i * i + before;
    own += aligned++;
    sink = cells[1];
    sink = 0;
    return 0;
}
"""


@pytest.mark.parametrize("level, linker", [("-O0", "lld"), ("-Og", "gnu")])
def test_shows_thread_locals_and_variable_length_arrays(tmp_path, level, linker):
    (tmp_path / "special.c").write_text(SPECIAL)
    output_of(*CC, level, "-c", tmp_path / "special.c", "-o", tmp_path / "code.o")
    commands = ["break special.c:10", "continue", "p own", "p cells", "p aligned"]
    printed = under_gdb(link(tmp_path / "code.o", linker), *commands)
    assert re.findall(r"\$\d = (.*)", printed) == ["50", "{1, 2, 5}", "10"]


@pytest.mark.parametrize("linker", LINKERS)
def test_a_shared_library_with_thread_locals_links(tmp_path, linker):
    (tmp_path / "special.c").write_text(SPECIAL)
    output_of(*CC, "-fPIC", "-c", tmp_path / "special.c", "-o", tmp_path / "code.o")
    output_of(LINKERS[linker], "-shared", tmp_path / "code.o", "-o", tmp_path / "code.so")
    output_of("llvm-dwarfdump-22", "--verify", tmp_path / "code.so")


UNITS = {
    "first.c": """extern volatile int sink;
static int hidden = 1;
int twice(int);
int main(int count, char **words) {
    int result = twice(count + 20);
    sink = result + hidden++;
    return 0;
}
""",
    "second.c": """volatile int sink;
static volatile int hidden = 2;
int twice(int value) {
    int doubled = value * hidden;
    sink = doubled;
    return doubled + value;
}
""",
}


@pytest.mark.parametrize("filetype, linker", [("obj", "gnu"), ("asm", "lld")])
def test_linked_units_stay_apart_with_inlining_across_them(tmp_path, imugi, filetype, linker):
    for name, text in UNITS.items():
        (tmp_path / name).write_text(text)
        flags = [*TARGET, "-O2", "-Xclang", "-disable-llvm-passes", "-c", "-emit-llvm"]
        output_of("clang-22", *flags, tmp_path / name, "-o", tmp_path / f"{name}.bc")
    both = tmp_path / "both.bc"
    output_of("llvm-link-22", *[tmp_path / f"{name}.bc" for name in UNITS], "-o", both)
    code = tmp_path / ("code.o" if filetype == "obj" else "code.s")
    imugi("opt", "-O2", both, "-o", both)
    imugi("llc", f"-filetype={filetype}", "-relocation-model=pic", both, "-o", code)
    program = link(code, linker)
    units = output_of("llvm-dwarfdump-22", "--recurse-depth=0", program)
    assert re.findall(r'DW_AT_name\s+\(".*/(first|second)\.c', units) == ["first", "second"]
    commands = ["break second.c:5", "continue", "bt", "p doubled", "p 'second.c'::hidden"]
    printed = under_gdb(program, *commands)
    assert re.search(r"#0 +twice \(value=21\) at \S*second.c:5\n#1 .*main .*first.c:5", printed)
    assert re.findall(r"\$\d = (.*)", printed) == ["42", "2"]


def test_an_unwind_table_does_not_change_the_code(tmp_path):
    """On bare metal only `-g` asks for one. Here short epilogues are copied."""
    source, listings = HERE.parents[1] / "benchmarks/explain_sample.c", []
    for debug in ("-g0", "-g"):
        flags = ["--target=riscv32-unknown-elf", "-march=rv32imac", "-O2", debug]
        output_of(*CC, *flags, "-c", source, "-o", tmp_path / "code.o")
        listings.append(output_of("llvm-objdump-22", "-s", "-j.text", tmp_path / "code.o"))
    assert listings[0] == listings[1]
