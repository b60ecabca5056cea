"""`imugi cc` and `imugi c++`: a C and C++ compiler for RISC-V, with the usual flags."""

import os
from contextlib import suppress

import imugi.toolchain as toolchain  # `from imugi import` would load the whole API.
from imugi.cli.building import COMPILER_FLAGS, prepare_build, start_progress, take_own_flags
from imugi.cli.help import print_help, version_line
from imugi.support.errors import InputError
from imugi.toolchain.platform import choose_platform
from imugi.toolchain.programs import ProgramFailed, ask, execute
from imugi.toolchain.request import Request
from imugi.toolchain.target import ClangTarget

_FLAGS = [
    ("-o FILE", "Write to this file"),
    ("-E  -S  -c", "Stop after preprocessing, at assembly, or at an object"),
    ("-emit-llvm", "With -S or -c, write optimised IR"),
    ("-g  -MD", "Keep debug info; write a dependency file"),
    ("-flto", "Optimise across files; give it both to compile and to link"),
    ("-static  -shared", "Link a static program, or a shared library"),
    ("-nostdlib  -T SCRIPT", "Link with no C library; with a linker script"),
    ("-Wl,FLAG  @FILE", "Pass a flag to the linker; read flags from a file"),
    *COMPILER_FLAGS,
    ("-print-cmake-toolchain", "Print the path of a toolchain file for CMake"),
]


def main(arguments: list[str], is_cxx: bool = False) -> int:
    words, own = take_own_flags(arguments, ["print-cmake-toolchain"], [])
    if "help" in own:
        print_help("c++" if is_cxx else "cc", _FLAGS)
        return 0
    if "version" in own or words == ["-v"]:
        print(f"{version_line()}, with the flags of {_front_end_version()}")
        return 0
    if "print-cmake-toolchain" in own:
        print(os.path.join(os.path.dirname(toolchain.__file__), "imugi-riscv.cmake"))
        return 0
    request = Request(words, is_cxx)
    try:
        build = prepare_build(request)
        if request.questions:
            flags = ["-Qunused-arguments", *request.front_end_flags, *request.questions]
            execute([*build.platform.front_end(is_cxx), *flags], request.is_verbose)
        else:
            start_progress(request)
            build.run()
    except ProgramFailed:
        return 1
    return 0


def _front_end_version() -> str:
    """Makefiles look for the word "clang" in the first line, to learn which flags they may use."""
    with suppress(InputError):
        front_end = choose_platform(Request([]), ClangTarget("", "", "")).front_end(False)
        return ask([*front_end, "--version"]).partition("\n")[0] or "clang"
    return "clang, which is not installed"
