"""Counts the bounds and overflow checks that still run after -O2, beside LLVM 22.

C is built with the sanitizers' traps and runs under QEMU. Rust is built with overflow checks, and
runs on the machine that rustc is for. Run it with the Python whose Imugi is to be measured.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from toolchain import HERE, PROGRAMS, TARGETS, call, front_end, tool

TARGET = TARGETS["rv64"]
SOURCES = PROGRAMS + sorted((HERE / "checked").iterdir())
SANITIZERS = "array-bounds,signed-integer-overflow,shift-exponent,integer-divide-by-zero"
RUSTC = "--edition=2021 -Copt-level=2 -Coverflow-checks=on -Cpanic=abort -Ccodegen-units=1"
FLOOR = 10_000  # Added to both counts, so that a program's last few checks do not decide its ratio.
COUNT = """  %checks.{0} = load volatile i64, ptr @checks
  %checks.{0}.next = add i64 %checks.{0}, 1
  store volatile i64 %checks.{0}.next, ptr @checks
"""
REPORT = """
@checks = internal global i64 0
@checks.format = private constant [14 x i8] c"\\0Achecks: %ld\\0A\\00"
@checks.hook = global ptr @checks.report, section ".fini_array"
define internal void @checks.report() {
  %count = load volatile i64, ptr @checks
  call i32 (ptr, ...) @printf(ptr @checks.format, i64 %count)
  ret void
}
"""
LABEL = r'[\w.$-]+|"[^"]*"'
FAILURE = re.compile(r"@llvm\.ubsantrap|call .*(panic|slice_\w*fail)")


def counting(function):
    """The function, with a count before each branch that can go to a trap or a panic."""
    blocks = dict(re.findall(rf"^({LABEL}):.*\n((?: .*\n)*)", function[0], re.M))
    failing = {name for name, body in blocks.items() if FAILURE.search(body)}
    for name, body in blocks.items():
        if failing.intersection(re.findall(rf"^  br label %({LABEL})", body, re.M)):
            failing.add(name)

    def counted(branch):
        is_check = failing.intersection(re.findall(rf"label %({LABEL})", branch[0]))
        return (COUNT.format(branch.start()) if is_check else "") + branch[0]

    return re.sub(r"^  (?:br i1 .*|switch [^\]]*\])", counted, function[0], flags=re.M)


def checked_ir(source, folder):
    if source.suffix == ".rs":
        path = folder / "rust.ll"
        flags = [*RUSTC.split(), "-Cno-prepopulate-passes", "--emit=llvm-ir"]
        call("rustc", *flags, source, "-o", path)
        return path
    flags = [f"-fsanitize={SANITIZERS}", "-fsanitize-trap=all", f"-I{HERE / 'programs'}"]
    return front_end(source, TARGET, "-O2", folder, flags)


def run(ir, is_rust, folder):
    code, program = folder / "code.o", folder / "program"
    call("llc-22", "-O0", "-relocation-model=pic", "-filetype=obj", ir, "-o", code)
    if is_rust:
        libraries = Path(call("rustc", "--print", "target-libdir").stdout.strip())
        call("gcc", code, *libraries.glob("libstd-*.so"), f"-Wl,-rpath,{libraries}", "-o", program)
    else:
        flags = ["-static", "--ld-path=ld.lld-22", "-lm"]
        call("clang-22", *TARGET.clang, code, *flags, "-o", program)
    command = [program] if is_rust else [TARGET.qemu, program]
    return subprocess.run(command, capture_output=True, text=True).stdout


def measure(owner, ir, is_rust, folder):
    """The program's output and its count of checks, which is None if one of them fails."""
    text = call(*tool(owner, "opt"), "-O2", "-S", ir).stdout
    text = re.sub(r"^define .*?^}", counting, text, flags=re.M | re.S) + REPORT
    if not re.search(r"^declare .*@printf\(", text, re.M):
        text += "declare i32 @printf(ptr, ...)\n"
    (folder / "counted.ll").write_text(text)
    output, ended, count = run(folder / "counted.ll", is_rust, folder).partition("checks: ")
    return output, int(count) if ended else None


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--only", default="", help="a pattern for the names of programs")
    chosen = [each for each in SOURCES if re.search(parser.parse_args().only, each.stem)]
    ratios = []
    print("| Program | Imugi | LLVM | Ratio |\n|---|---|---|---|")
    for source in chosen:
        with tempfile.TemporaryDirectory() as name:
            folder, is_rust = Path(name), source.suffix == ".rs"
            ir = checked_ir(source, folder)
            expected, theirs = measure("llvm", ir, is_rust, folder)
            if not theirs:
                continue  # It has no checks, or one of them fails.
            output, ours = measure("imugi", ir, is_rust, folder)
        if output != expected or ours is None:
            sys.exit(f"{source.name} prints something else when Imugi optimises it")
        ratios.append((ours + FLOOR) / (theirs + FLOOR))
        print(f"| {source.name} | {ours:,} | {theirs:,} | {ratios[-1]:.2f} |", flush=True)
    if not ratios:
        parser.error("no program that matches has checks to count")
    print(f"| all | | | {geometric_mean(ratios):.2f} |")


if __name__ == "__main__":
    main()
