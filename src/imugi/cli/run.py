"""`imugi run`: builds a program for RISC-V and runs it in an emulator."""

import gc
import os
import re
from collections.abc import Callable
from functools import partial

from imugi.cli.building import COMPILER_FLAGS, prepare_build, start_progress, take_own_flags
from imugi.cli.help import print_help, version_line
from imugi.driver.files import read_bytes
from imugi.driver.manager import Observer
from imugi.isa.custom import custom_instructions
from imugi.support.errors import InputError
from imugi.support.names import did_you_mean
from imugi.toolchain.build import Build
from imugi.toolchain.cleanup import scratch_folder
from imugi.toolchain.driver_flags import group_words
from imugi.toolchain.emulator import require_unicorn, run_in_qemu, run_in_unicorn
from imugi.toolchain.programs import ProgramFailed, find_qemu
from imugi.toolchain.request import Request, Source, Stop
from imugi.toolchain.target import elf_abi

_FLAGS = [
    ("--profile", "Count the instructions executed, by mnemonic and by function"),
    ("--blame", "Find the pass that changes what the program prints or returns"),
    ("--emulator=qemu|unicorn", "By default QEMU, if it is installed and can do the job"),
    *COMPILER_FLAGS,
]
_PROGRAM_TYPES = (b"\2\0", b"\3\0")  # An ELF file's `e_type`.


def main(arguments: list[str]) -> int:
    words, passed = _split(arguments)
    words, own = take_own_flags(words, ["profile", "blame"], ["emulator"])
    if "help" in own:
        print_help("run", _FLAGS)
        return 0
    if "version" in own:
        print(version_line())
        return 0
    emulator = own["emulator"][-1] if "emulator" in own else None
    try:
        if "blame" in own:
            return _blame(["-O2", *words], passed, emulator)
        return _run(Request(["-O2", *words]), passed, emulator, "profile" in own)
    except ProgramFailed:
        return 1


def _run(request: Request, passed: list[str], emulator: str | None, is_profiled: bool) -> int:
    if request.stop != Stop.LINK:
        raise InputError("-E, -S and -c make no program to run; use `imugi cc`")
    if request.questions:
        raise InputError(f"{request.questions[0]} makes no program to run; use `imugi cc`")
    name = request.inputs[0] if request.inputs else ""
    width = _program_width(name)
    if width:
        _refuse_build_flags(request, name)
    build = prepare_build(request)
    start_progress(request)
    qemu = _choose_qemu(emulator, width or build.target.xlen, is_profiled)
    if width:
        return _launch(qemu, name, [name, *passed], is_profiled)
    objects = _compile(request, build)
    with scratch_folder() as scratch:
        path = _link(request, build, objects, scratch)
        if qemu is not None:
            return run_in_qemu(qemu, path, [name, *passed])
        program = read_bytes(path)
    return run_in_unicorn(program, [name, *passed], is_profiled)  # With nothing left to tidy.


def _refuse_build_flags(request: Request, program: str) -> None:
    """Only plug-ins and their options mean anything for a program that is linked already."""
    unused = [
        *[group[0] for group in request.front_end_groups[1:]],  # The first is our own -O2.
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


def _launch(qemu: str | None, path: str, arguments: list[str], is_profiled: bool) -> int:
    if qemu is not None:
        return run_in_qemu(qemu, path, arguments)
    return run_in_unicorn(read_bytes(path), arguments, is_profiled)


def _blame(words: list[str], passed: list[str], emulator: str | None) -> int:
    from imugi.toolchain.blame import blame

    first = Request(words)
    if first.stop != Stop.LINK or first.output or not first.sources:
        raise InputError("--blame needs sources, and none of -E, -S, -c and -o")
    tools = prepare_build(first)
    start_progress(first)
    qemu = _choose_qemu(emulator, tools.target.xlen, False)

    def build(observers: list[Observer], is_optimised: bool) -> Callable[[], int]:
        request = Request(words)
        request.level = request.level if is_optimised else "O0"
        again = tools.again(request, observers)
        path = _link(request, again, _compile(request, again), scratch)
        return partial(_launch, qemu, path, [first.inputs[0], *passed], False)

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


def _choose_qemu(emulator: str | None, xlen: int, is_profiled: bool) -> str | None:
    """None stands for unicorn."""
    if emulator not in (None, "qemu", "unicorn"):
        raise InputError(f"--emulator cannot be '{emulator}'; the choices are qemu, unicorn")
    needs_unicorn = is_profiled or bool(custom_instructions(xlen).declarations)
    qemu = None if needs_unicorn or emulator == "unicorn" else find_qemu(xlen)
    if qemu is None and emulator == "qemu":
        if needs_unicorn:
            raise InputError("QEMU can neither profile nor run custom instructions")
        raise InputError(f"found no qemu-riscv{xlen} on the PATH")
    if qemu is None:
        require_unicorn()
    return qemu
