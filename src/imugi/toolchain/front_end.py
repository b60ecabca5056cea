"""Runs clang on one source: for its IR, and for what its flags ask of the back end."""

from __future__ import annotations

import os
import re
import shlex

from imugi.driver.files import read_bytes, write_output
from imugi.support.errors import InputError
from imugi.toolchain.cc1 import Cc1Line
from imugi.toolchain.cleanup import scratch_folder
from imugi.toolchain.platform import Platform
from imugi.toolchain.programs import ask_plan, execute
from imugi.toolchain.request import Source, Stop

# The driver plans for an object, so that its command has every flag that an object would get.
_RAW_IR = ["-c", "-Xclang", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-o", "-"]
# A wish for remarks puts source lines in the IR, but no debug info in the object.
LOCATIONS = "-Rpass=^$"
# Coroutines and matrices are in raw IR as intrinsics that only LLVM's own passes can lower.
_UNFINISHED = re.compile(rb"\ndeclare [^@\n]*@llvm\.(?:coro|matrix)\.")
_OWN_WARNING = re.compile("-W(no-)?unselected-instructions")  # Clang has no such name.


class FrontEnd:
    def __init__(self, platform: Platform, source: Source) -> None:
        self._request = platform.request
        self._source = source
        self._clang = platform.front_end(source.is_cxx)
        self._standard_input: bytes | None = None

    @property
    def can_run_again(self) -> bool:
        """A pipe can be read only once."""
        return self._source.path == "-" or os.path.isfile(self._source.path)

    def run(self, flags: list[str], environment: dict[str, str] | None = None) -> bytes:
        """What clang prints, with these flags after the user's."""
        request, source = self._request, self._source
        if source.path == "-" and self._standard_input is None:
            self._standard_input = read_bytes("-")
        command = self._command(request.front_end_flags, flags)
        command += ["-v"] if request.is_verbose else []
        return execute(
            [*command, "-x", source.language, source.path],
            request.is_verbose,
            captures=True,
            given=self._standard_input,
            environment=environment,
        )

    def _command(self, users: list[str], ours: list[str]) -> list[str]:
        """Clang may call a flag unused only if it is the user's, and no link follows."""
        quiet = ["-Qunused-arguments"] if self._request.stop == Stop.LINK else []
        if any(_OWN_WARNING.fullmatch(each) for each in users):
            quiet.append("-Wno-unknown-warning-option")
        start, end = "--start-no-unused-arguments", "--end-no-unused-arguments"
        count = next(index for index, word in enumerate(self._clang) if word.startswith("-"))
        program, fixed = self._clang[:count], self._clang[count:]
        return [*program, start, *fixed, end, *users, start, *ours, end, *quiet]

    def assemble(self, flags: list[str]) -> bytes:
        # For DWARF 5's ranges clang uses a relocation on which GNU ld before 2.41 crashes.
        version = self._request.last_value("-fdebug-default-version=") or "4"
        return self.product([*flags, f"-fdebug-default-version={version}"])

    def product(self, flags: list[str]) -> bytes:
        """What clang makes with no back end: an object of assembly, or a precompiled header."""
        with scratch_folder() as scratch:
            path = os.path.join(scratch, f"{self._source.stem}.o")
            self.run([*flags, "-c", "-o", path])
            if os.listdir(scratch) != [os.path.basename(path)]:
                raise self._no_single_result()
            return read_bytes(path)

    def assembly_text(self, flags: list[str]) -> bytes:
        """An assembly source as the assembler gets it."""
        if self._source.language != "assembler":
            return self.run([*flags, "-E", "-Qunused-arguments", "-o", "-"])
        if self._source.path == "-":
            self._standard_input = self._standard_input or read_bytes("-")
        return self._standard_input or read_bytes(self._source.path)

    def assembler_command(self) -> str:
        """The command that clang's driver gives its own assembler."""
        ours = ["-###", "-fintegrated-as", "-Qunused-arguments", "-c", "-x", "assembler"]
        plan = ask_plan([*self._command(self._request.front_end_flags, ours), os.devnull])
        for line in plan.splitlines():
            if '"-cc1as"' in line:
                return line
        raise self._no_single_result()

    def raw_ir(self, flags: list[str]) -> tuple[bytes, Cc1Line]:
        """The IR before any pass, and the command that made it, which has been judged."""
        with scratch_folder() as scratch:
            log = os.path.join(scratch, "commands")
            write_output(log, b"")
            logging = {"CC_PRINT_OPTIONS": "1", "CC_PRINT_OPTIONS_FILE": log}
            text = self.run([*flags, "-fintegrated-as", *_RAW_IR], logging)
            line = Cc1Line(os.fsdecode(read_bytes(log)))
        self._judge(line)
        if line.values("-massembler-fatal-warnings") and re.search(rb"asm .*\.warning\b", text):
            raise InputError("-Wa,--fatal-warnings is not supported with a .warning directive")
        if not text:
            raise self._no_single_result()
        return self._lowered(text) if _UNFINISHED.search(text) else text, line

    def planned_line(self) -> Cc1Line:
        """The command that clang would run, judged. This is for a source that is IR already."""
        line = self._plan(self._request.front_end_flags)
        if not line.commands:
            self.run(["-fsyntax-only"])  # For clang's own complaint.
        self._judge(line)
        return line

    def _plan(self, flags: list[str]) -> Cc1Line:
        command = self._command(flags, ["-###", "-fintegrated-as", *_RAW_IR])
        return Cc1Line(ask_plan([*command, "-x", self._source.language, os.devnull]))

    def _judge(self, line: Cc1Line) -> None:
        for flag in line.unsupported():
            cause = self._cause_of(flag)
            if cause:
                known_as = "" if cause == flag else f" (to clang's back end, {flag})"
                raise InputError(
                    f"{cause} is not supported{known_as}",
                    detail="Clang leaves it to LLVM, and Imugi has nothing that carries it out.",
                )
        if line.commands != 1:
            raise self._no_single_result()

    def _cause_of(self, flag: str) -> str:
        """The user's flag that led to this one. Empty if this clang always passes it."""
        request = self._request
        if [flag] in request.front_end_groups:
            return flag
        flags = [f"-{request.level}", "-g"]
        if flag in self._plan(flags).unsupported():
            return ""
        for group in request.clang_groups:
            flags += group
            if flag in self._plan(flags).unsupported():
                return shlex.join(group)
        return flag

    def _no_single_result(self) -> InputError:
        flags = shlex.join(self._request.front_end_flags)
        return InputError(f"with the flags {flags}, clang does not make just one object")

    def _lowered(self, text: bytes) -> bytes:
        """At -O0 clang runs only the passes that it must, and adds no `optnone` to IR."""
        flags = ["-O0", "-fenable-matrix", "-Qunused-arguments", "-S", "-emit-llvm", "-o", "-"]
        command = [*self._clang, *flags, "-x", "ir", "-"]
        return execute(command, self._request.is_verbose, captures=True, given=text)
