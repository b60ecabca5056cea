"""The table of commands, and what `--help` and `--version` print."""

from typing import Final, final

from imugi.cli.flags import COMMON_FLAGS, Arguments, CommandFlag


@final
class Command:
    def __init__(self, summary: str, operands: str, notes: str, example: str) -> None:
        self.summary = summary
        self.operands = operands
        self.notes = notes
        self.example = example


_MIXED_INPUTS: Final = "A file is C, C++, assembly, IR, an object or an archive."
_READS_IR: Final = "The file is text or bitcode; by default, standard input."
# Each is the module `imugi.cli.<name>` (`cxx` for c++), with `main(arguments: list[str]) -> int`.
COMMANDS: Final = {
    "opt": Command("Run passes on LLVM IR", "[FILE]", _READS_IR, "-O2 -S demo.ll -o fast.ll"),
    "llc": Command(
        "Compile LLVM IR to RISC-V assembly or an ELF object",
        "[FILE]",
        _READS_IR,
        "-O2 -mattr=+m demo.ll -o demo.s",
    ),
    "link": Command(
        "Join modules of LLVM IR into one",
        "FILE...",
        "Each file is text or bitcode.",
        "-S demo.ll guard.ll -o both.ll",
    ),
    "mc": Command(
        "Assemble RISC-V assembly to an ELF object, or disassemble bytes",
        "[FILE]",
        "The file is assembly; by default, standard input.",
        "-mattr=+m,+c firmware/start.S -o start.o",
    ),
    "objdump": Command(
        "Disassemble an ELF object or a program",
        "FILE...",
        "The extensions are those that the file names.",
        "-d start.o",
    ),
    "cc": Command(
        "Compile and link C for RISC-V",
        "FILE...",
        f"{_MIXED_INPUTS} Other flags go to clang.",
        "-O2 hello.c -o hello",
    ),
    "c++": Command(
        "Compile and link C++ for RISC-V",
        "FILE...",
        f"{_MIXED_INPUTS} Other flags go to clang.",
        "-O2 hello.cpp -o hello",
    ),
    "run": Command(
        "Build a program and run it in an emulator",
        "FILE... [-- ARGUMENT...]",
        f"{_MIXED_INPUTS} A linked program is just run.\n"
        "The level is -O2 unless you choose another.",
        "hello.c -- you",
    ),
    "prove": Command(
        "Prove rewrite rules, or that one module refines another",
        "[RULES.py... | BEFORE.ll AFTER.ll]",
        "With no file, it proves Imugi's own rules, transfer functions and patterns.",
        "rules.py",
    ),
    "reduce": Command(
        "Shrink a module while a command still fails on it",
        "FILE -- COMMAND [ARGUMENT...]",
        "Each candidate takes the place of FILE in the command, or else follows it.",
        "crash.ll -- imugi llc -filetype=null",
    ),
    "explain": Command(
        "Write an HTML page of what each pass did",
        "FILE",
        "The file is C, C++ or IR. The level is -O2 unless you choose another.\n"
        "Other flags go to clang.",
        "demo.ll -o demo.html",
    ),
    "hardware": Command(
        "Write Verilog for a plug-in's instructions",
        "PLUGIN.py... -o FOLDER",
        "The folder also gets test benches, a C header, an opcode listing and a reference page.",
        "absdiff.py -no-synthesis -o unit",
    ),
    "discover": Command(
        "Find the custom instructions that would speed up a program",
        "FILE... -o FOLDER [-- ARGUMENT...]",
        f"{_MIXED_INPUTS} Other flags go to clang.\n"
        "If several sources define main, those programs share one extension.",
        "absdiff.c --no-synthesis --trials=1 -o found",
    ),
}


def usage(name: str) -> str:
    return f"usage: imugi {name} [options] {COMMANDS[name].operands}"


def print_overview() -> None:
    print("usage: imugi COMMAND [options]\n")
    for name, command in COMMANDS.items():
        print(f"  {name:9}{command.summary}")
    print("\n`imugi COMMAND --help` lists a command's options.")
    print(f"For example: imugi opt {COMMANDS['opt'].example}")


def print_help(name: str, options: list[tuple[str, str]]) -> None:
    command = COMMANDS[name]
    print(f"{usage(name)}\n\n{command.summary}.\n{command.notes}\n")
    print_table(options)
    print(f"\nFor example: imugi {name} {command.example}")


def answer_help(name: str, parsed: Arguments, flags: list[CommandFlag]) -> bool:
    """Prints the help or the version if either was asked for, and says whether it did."""
    if parsed.on("help"):
        print_help(name, [(flag.usage(), flag.help) for flag in flags + COMMON_FLAGS if flag.help])
    elif parsed.on("version"):
        print(version_line())
    return parsed.on("help") or parsed.on("version")


def print_table(rows: list[tuple[str, str]]) -> None:
    for name, summary in rows:
        print(f"  {name:28} {summary}".rstrip())


def version_line() -> str:
    from imugi import __version__
    from imugi.support.loading import IS_COMPILED

    return f"imugi {__version__} ({'compiled' if IS_COMPILED else 'interpreted'})"
