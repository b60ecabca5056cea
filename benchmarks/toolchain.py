"""Builds and runs the benchmark programs, with Imugi or with LLVM 22 in the middle."""

import os
import re
import subprocess
import sys
import sysconfig
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROGRAMS = sorted((HERE / "programs").glob("*.c"))
VARIED = sorted((HERE / "programs/varied").glob("*.c"))
TUNE = "-mtune=rocket"
PICOLIBC = "/usr/lib/picolibc/riscv64-unknown-elf"
LIBGCC = "/usr/lib/gcc/riscv64-unknown-elf/12.2.0"
INCLUDES = [
    "-I/usr/share/duktape",
    "-I/usr/include/stb",
    "-I/usr/share/doc/zlib1g-dev/examples",
    "-idirafter/usr/include",
]


@dataclass(frozen=True)
class Target:
    clang: list[str]
    llc: list[str]
    qemu: str
    multilib: str = ""  # Picolibc's folder; without one, it links with glibc.


TARGETS = {
    "rv64": Target(
        ["--target=riscv64-linux-gnu", "-march=rv64gc", "-mabi=lp64d"],
        ["-mattr=+m,+a,+f,+d,+c,+relax", "-target-abi=lp64d", "-relocation-model=pic"],
        "qemu-riscv64",
    ),
    "rv32": Target(
        ["--target=riscv32-unknown-elf", "-march=rv32imac", f"-isystem{PICOLIBC}/include"],
        ["-mattr=+m,+a,+c,+relax", "-target-abi=ilp32", "-relocation-model=static"],
        "qemu-riscv32",
        "rv32imac/ilp32",
    ),
}


@dataclass
class Usage:
    wall: float = 0.0
    processor: float = 0.0
    megabytes: float = 0.0


def call(*command):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done


def tool(owner, name):
    imugi = Path(sysconfig.get_path("scripts"), "imugi")
    return [imugi, name] if owner == "imugi" else [f"{name}-22"]


def front_end(source, target, level, folder, flags=()):
    """Unoptimised IR. Without contraction, float results do not depend on the optimiser."""
    path = folder / f"{source.stem}.ll"
    raw = [level, "-Xclang", "-disable-llvm-passes", "-ffp-contract=off", *flags]
    call("clang-22", *target.clang, *raw, *INCLUDES, "-w", "-S", "-emit-llvm", source, "-o", path)
    return path


def compile_ir(owner, ir, target, level, folder, flags=()):
    """Writes code.s, and returns what that took."""
    optimise = [*tool(owner, "opt"), *flags, level, "-S", ir, "-o", folder / "opt.ll"]
    lower = [*tool(owner, "llc"), *flags, "-O0" if level == "-O0" else "-O2", *target.llc]
    lower += [ir if level == "-O0" else folder / "opt.ll", "-o", folder / "code.s"]
    return timed([lower] if level == "-O0" else [optimise, lower])


def compile_source(owner, source, target, level, folder, flags=()):
    """From C to an object, as a build would. Returns what that took."""
    own = [word for flag in flags for word in ("-mllvm", flag)]
    driver = [*tool(owner, "cc"), *own] if owner == "imugi" else ["clang-22"]
    usual = [*target.clang, level, TUNE, *INCLUDES, "-w", "-c"]
    return timed([[*driver, *usual, source, "-o", folder / "whole.o"]])


def timed(commands):
    usage = Usage()
    for command in commands:
        start = time.perf_counter()
        child = subprocess.Popen([str(word) for word in command])
        _, status, used = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            sys.exit(f"{' '.join(map(str, command))} failed")
        usage.wall += time.perf_counter() - start
        usage.processor += used.ru_utime + used.ru_stime
        usage.megabytes = max(usage.megabytes, used.ru_maxrss / 1024)
    return usage


def execute(target, folder):
    """Links and runs code.s: its output, cycles, the cost of its instructions, and its size."""
    code, program, plugin = folder / "code.o", folder / "program", folder / "count_cost.so"
    call("clang-22", *target.clang, "-c", folder / "code.s", "-o", code)
    if target.multilib:
        runtime = folder / "runtime.o"
        call("clang-22", *target.clang, "-O2", "-c", HERE / "bare_runtime.c", "-o", runtime)
        libraries = [f"-L{PICOLIBC}/lib/{target.multilib}", "-lc"]
        libraries.append(f"{LIBGCC}/{target.multilib}/libgcc.a")
        call("ld.lld-22", runtime, code, *libraries, "-o", program)
    else:
        call(
            "clang-22", *target.clang, "-static", "--ld-path=ld.lld-22", code, "-lm", "-o", program
        )
    if not plugin.exists():
        call("gcc", "-O2", "-shared", "-fPIC", HERE / "count_cost.c", "-o", plugin)
    done = call(target.qemu, "-plugin", plugin, program)
    sections = call("llvm-size-22", "-A", code).stdout
    size = sum(map(int, re.findall(r"^\.text\S*\s+(\d+)", sections, re.M)))
    counted = call(*tool("imugi", "run"), "--cycles", TUNE, program).stderr
    cycles = int(re.findall(r"([\d,]+) cycles", counted)[-1].replace(",", ""))
    return done.stdout, cycles, int(re.findall(r"cost: (\d+)", done.stderr)[-1]), size
