"""`imugi run`: builds a program for RISC-V and runs it in an emulator."""

from __future__ import annotations

import gc
import os
import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from imugi.cli.building import (
    COMPILER_FLAGS,
    prepare_build,
    prepare_plugins,
    start_progress,
    take_own_flags,
)
from imugi.cli.help import print_help, version_line
from imugi.cores.choose import find_core
from imugi.driver.files import read_bytes
from imugi.driver.plugins import LOADED
from imugi.ir.vector_limits import LONGEST_VECTOR, VECTOR_LENGTHS
from imugi.simulate.boards import board_for
from imugi.support.errors import InputError
from imugi.support.names import did_you_mean
from imugi.toolchain.cleanup import scratch_folder
from imugi.toolchain.driver_flags import group_words
from imugi.toolchain.emulator import Emulation, run_in_qemu
from imugi.toolchain.programs import ProgramFailed
from imugi.toolchain.request import Request, Source, Stop
from imugi.toolchain.target import elf_abi

if TYPE_CHECKING:
    from imugi.driver.manager import Observer
    from imugi.toolchain.build import Build

_FLAGS = [
    ("--cycles", "Count the cycles on the core that -mtune or -mcpu names"),
    ("--profile", "Show where the instructions go; with --cycles, where the cycles go, and why"),
    ("--trace=FILE", "Write a line for each instruction, in the format of Spike's commit log"),
    ("--gdb=PORT", "Wait for gdb on that port of 127.0.0.1"),
    ("--board=NAME", "Run on a board, such as virt, or on linux. By default the program tells"),
    ("--vlen=BITS", "The length of a vector register. By default the least that -march promises"),
    ("--harsh", "Where vector hardware has a choice, take the one that shows a program's faults"),
    ("--blame", "Find the pass that changes what the program prints or returns"),
    ("--emulator=qemu|builtin", "By default QEMU, if it is installed and can do the job"),
    *COMPILER_FLAGS,
]
_SWITCHES = ["cycles", "profile", "harsh", "blame"]
_VALUED = ["emulator", "board", "trace", "gdb", "vlen"]
_PROGRAM_TYPES = (b"\2\0", b"\3\0")  # An ELF file's `e_type`.


def main(arguments: list[str]) -> int:
    words, passed = _split(arguments)
    words, own = take_own_flags(words, _SWITCHES, _VALUED)
    if "help" in own:
        print_help("run", _FLAGS)
        return 0
    if "version" in own:
        print(version_line())
        return 0
    emulation = _emulation({name: values[-1] for name, values in own.items()})
    try:
        if "blame" in own:
            return _blame(["-O2", *words], passed, emulation)
        request = Request(["-O2", *words])
        if emulation.counts_cycles and emulation.is_profiled and request.sources:
            request.front_end_groups.insert(0, ["-gline-tables-only"])
        return _run(request, passed, emulation)
    except ProgramFailed:
        return 1


def _emulation(own: dict[str, str]) -> Emulation:
    for name, value in own.items():
        if name in _VALUED and not value:
            raise InputError(f"--{name} needs a value after '='")
        if "blame" in own and name in ("cycles", "profile", "trace", "gdb"):
            raise InputError(f"--blame runs the program many times, so it cannot take --{name}")
    emulation = Emulation(own.get("emulator", ""))
    emulation.counts_cycles, emulation.is_profiled = "cycles" in own, "profile" in own
    emulation.board, emulation.trace = own.get("board", ""), own.get("trace", "")
    emulation.is_harsh = "harsh" in own
    if "gdb" in own:
        if not re.fullmatch("[0-9]{1,5}", own["gdb"]) or int(own["gdb"]) > 0xFFFF:
            raise InputError(f"--gdb={own['gdb']} names no port; try --gdb=1234")
        emulation.gdb_port = int(own["gdb"])
    if "vlen" in own:
        if own["vlen"] not in map(str, VECTOR_LENGTHS):
            raise InputError(f"--vlen={own['vlen']} is no power of two from 32 to {LONGEST_VECTOR}")
        emulation.vector_length = int(own["vlen"])
    return emulation


def _run(request: Request, passed: list[str], emulation: Emulation) -> int:
    if request.stop != Stop.LINK:
        raise InputError("-E, -S and -c make no program to run; use `imugi cc`")
    if request.questions:
        raise InputError(f"{request.questions[0]} makes no program to run; use `imugi cc`")
    name = request.inputs[0] if request.inputs else ""
    width = _program_width(name)
    if width:
        _refuse_build_flags(request, name)
        prepare_plugins(request)
    build = None if width else prepare_build(request)
    start_progress(request)
    xlen = width if build is None else build.target.xlen
    emulation.choose_qemu(xlen)  # For its errors, before the build.
    core = find_core(request.last_value("-mtune="), request.last_value("-mcpu="))
    if os.path.isfile(emulation.trace):
        for path in [*request.files_read, *LOADED.current]:
            if os.path.exists(path) and os.path.samefile(path, emulation.trace):
                raise InputError("--trace would replace this input", path)
    request.packs_data = emulation.counts_cycles and core.data_cache is not None
    objects = {} if build is None else _compile(request, build)
    if request.own_target is not None:
        request.own_target.teach_simulator()
    with scratch_folder() as scratch:
        path = name if build is None else _link(request, build, objects, scratch)
        program = read_bytes(path)
        if qemu := emulation.choose_qemu(xlen, program):
            return run_in_qemu(qemu, path, [name, *passed])
    # A board's timer counts cycles too.
    is_timed = emulation.counts_cycles or board_for(program, emulation.board)
    emulation.core = core if is_timed else None
    return emulation.simulate(program, [name, *passed])  # With nothing left to tidy.


def _refuse_build_flags(request: Request, program: str) -> None:
    """Only plug-ins, their options and the core mean anything for a program that is linked."""
    flags = [group[0] for group in request.front_end_groups[1:]]  # The first is our own -O2.
    unused = [
        *[flag for flag in flags if not flag.startswith(("-mtune=", "-mcpu="))],
        *[item for item in request.link_items if isinstance(item, str) and item != program],
        *request.shared_flags,
        *(["-o"] if request.output else []),
        *(["--target"] if request.triple else []),
        *(["-emit-llvm"] if request.emits_ir else []),
    ]
    if unused:
        hint = did_you_mean(unused[0], [row[0].partition("=")[0] for row in _FLAGS])
        raise InputError(
            f"unknown option '{unused[0]}' for a program that is linked already{hint}",
            detail="The program's own arguments go after its name.",
        )


def _launch(emulation: Emulation, path: str, arguments: list[str]) -> int:
    program = read_bytes(path)
    if qemu := emulation.choose_qemu(_program_width(path), program):
        return run_in_qemu(qemu, path, arguments)
    return emulation.simulate(program, arguments)


def _blame(words: list[str], passed: list[str], emulation: Emulation) -> int:
    from imugi.toolchain.blame import blame

    first = Request(words)
    if first.stop != Stop.LINK or first.output or not first.sources:
        raise InputError("--blame needs sources, and none of -E, -S, -c and -o")
    tools = prepare_build(first)
    start_progress(first)
    emulation.choose_qemu(tools.target.xlen)

    def build(observers: list[Observer], is_optimised: bool) -> Callable[[], int]:
        request = Request(words)
        request.level = request.level if is_optimised else "O0"
        again = tools.again(request, observers)
        path = _link(request, again, _compile(request, again), scratch)
        return partial(_launch, emulation, path, [first.inputs[0], *passed])

    with scratch_folder() as scratch:
        return blame(build)


def _split(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Ours, and the program's: those after `--`, or after a program that is linked already."""
    index = 0
    for group in group_words(arguments):
        if group == ["--"]:
            return arguments[:index], arguments[index + 1 :]
        index += len(group)
        if _program_width(group[0]):
            rest = arguments[index:]
            return arguments[:index], rest[1:] if rest[:1] == ["--"] else rest
    return arguments, []


def _program_width(path: str) -> int:
    """32 or 64 if the file is a linked program; else 0."""
    is_library = re.search(r"\.so(\.\d+)*$", path)
    if is_library or not os.path.isfile(path) or not os.access(path, os.R_OK):
        return 0
    with open(path, "rb") as file:
        header = file.read(64)
    if not header.startswith(b"\x7fELF") or header[16:18] not in _PROGRAM_TYPES:
        return 0
    if not elf_abi(header):
        raise InputError("this is not a program for RISC-V", path)
    return 32 if header[4] == 1 else 64


def _compile(request: Request, build: Build) -> dict[Source, bytes]:
    gc.disable()  # As for `cc`. The emulator, and each further build of --blame, need it again.
    try:
        return build.compile_all(request.output or "-")
    finally:
        gc.enable()


def _link(request: Request, build: Build, objects: dict[Source, bytes], scratch: str) -> str:
    output = request.output or os.path.join(scratch, "program")
    request.link_items += ["-static"] if request.has("-nostdlib") else ["-static", "-lm"]
    build.link(objects, output)
    return output
