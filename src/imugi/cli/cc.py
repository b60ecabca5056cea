"""`imugi cc` and `imugi c++`: a C and C++ compiler for RISC-V, with the usual flags."""

import os
import sys
from contextlib import suppress

from imugi import toolchain
from imugi.cli.flags import JOBS, Arguments, parse_flags
from imugi.cli.help import print_help, version_line
from imugi.cli.plugin_flags import PLUGIN_FLAGS, load_plugins, set_plugin_options
from imugi.driver.plugins import LOADED
from imugi.support.errors import InputError
from imugi.support.terminal import PROGRESS
from imugi.toolchain.build import Build
from imugi.toolchain.platform import choose_platform
from imugi.toolchain.programs import ProgramFailed, ask, execute
from imugi.toolchain.request import Request
from imugi.toolchain.target import Target

COMPILER_FLAGS = [
    ("-O0 -O1 -O2 -O3 -Os -Oz", "How much to optimise"),
    ("-march=ISA -mabi=ABI", "By default rv64gc and lp64d; for RV32, try -march=rv32imac"),
    ("-I DIR  -D NAME=VALUE", "Add a folder of headers; define a macro"),
    ("-l NAME  -L DIR", "Link a library; add a folder of libraries"),
    ("-load=FILE.py", "Load a plug-in"),
    ("-mllvm OPTION", "Set a plug-in's option, or -jN for the number of processes"),
    ("-v", "Show the commands that are run"),
]
_FLAGS = [
    ("-o FILE", "Write to this file"),
    ("-E  -S  -c", "Stop after preprocessing, at assembly, or at an object"),
    ("-emit-llvm", "With -S or -c, write optimised IR"),
    ("-g  -MD", "Keep debug info; write a dependency file"),
    ("-static  -shared", "Link a static program, or a shared library"),
    ("-nostdlib  -T SCRIPT", "Link with no C library; with a linker script"),
    ("-Wl,FLAG  @FILE", "Pass a flag to the linker; read flags from a file"),
    *COMPILER_FLAGS,
    ("-print-cmake-toolchain", "Print the path of a toolchain file for CMake"),
]


def main(arguments: list[str], is_cxx: bool = False) -> int:
    if {"--help", "-help", "-h"} & set(arguments):
        print_help("c++" if is_cxx else "cc", _FLAGS)
        return 0
    if "--version" in arguments or arguments == ["-v"]:
        print(version_line())
        _print_front_end()
        return 0
    if "-print-cmake-toolchain" in arguments:
        print(os.path.join(os.path.dirname(toolchain.__file__), "imugi-riscv.cmake"))
        return 0
    request = Request(arguments, is_cxx)
    try:
        build = prepare_build(request)
        if request.questions:
            execute([*build.platform.front_end(is_cxx), *request.questions], request.is_verbose)
        else:
            start_progress(request)
            build.run()
    except ProgramFailed:
        return 1
    return 0


def _print_front_end() -> None:
    """Build systems look for the word "clang" to learn which flags they may use."""
    request = Request([])
    with suppress(InputError):
        front_end = choose_platform(request, Target("", "", "")).front_end(False)
        print("Front end:", ask([*front_end, "--version"]).partition("\n")[0])


def prepare_build(request: Request) -> Build:
    """Loads the plug-ins, and reads the inputs that are IR."""
    modules = set(sys.modules)
    flags = load_plugins(request.own_flags, [JOBS, *PLUGIN_FLAGS])
    parsed = parse_flags(request.own_flags, flags)
    set_plugin_options(parsed)
    files = _plugin_files([name for name in sys.modules if name not in modules]) if LOADED else []
    return Build(request, count_jobs(parsed), files)


def count_jobs(parsed: Arguments) -> int:
    """A parallel `make` keeps the cores busy itself, and workers would only add to the work."""
    is_parallel = any(word.startswith("-j") for word in os.environ.get("MAKEFLAGS", "").split())
    return 1 if is_parallel and not parsed.has("j") else parsed.jobs()


def start_progress(request: Request) -> None:
    """Not where the terminal is shared: with `-v`, a plug-in, or the other jobs of `make`."""
    if not (request.is_verbose or LOADED or "MAKELEVEL" in os.environ):
        PROGRESS.start()


def _plugin_files(modules: list[str]) -> list[str]:
    """The plug-ins' own files, and those of whatever else they have imported."""
    foreign = [
        sys.modules[name]
        for name in modules
        if name.partition(".")[0] not in {"imugi", *sys.stdlib_module_names}
    ]
    paths = [getattr(module, "__file__", None) or "" for module in foreign]
    return sorted({os.path.abspath(path) for path in paths if os.path.isfile(path)})
