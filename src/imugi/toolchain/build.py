"""Takes each source as far as the command line asks: clang, then Imugi, then the linker."""

from __future__ import annotations

import os
import re
import sys
import tempfile

from imugi.codegen.options import CodegenOptions
from imugi.driver.files import parse_module, read_bytes, read_module, write_output
from imugi.driver.manager import Observer, run_pipeline
from imugi.ir.metadata import MDString
from imugi.ir.module import Module
from imugi.support.errors import InputError
from imugi.support.names import to_bytes
from imugi.support.terminal import PROGRESS
from imugi.toolchain.platform import Platform, choose_platform
from imugi.toolchain.plugin_marks import dependency_rules, line_markers
from imugi.toolchain.programs import execute
from imugi.toolchain.request import Request, Source, Stop
from imugi.toolchain.target import Target, elf_abi

_RAW_IR = ["-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-o", "-"]
# Coroutines and matrices are in raw IR as intrinsics that only LLVM's own passes can lower.
_UNFINISHED = re.compile(rb"\ndeclare [^@\n]*@llvm\.(?:coro|matrix)\.")


class Build:
    def __init__(self, request: Request, jobs: int, plugin_files: list[str]) -> None:
        self._request = request
        self._jobs = jobs
        self._plugin_files = plugin_files
        self._modules = {
            source: read_module(source.path, lazy=True)
            for source in request.sources
            if source.language == "ir" and request.stop > Stop.PREPROCESS
        }
        self.target = self._find_target()
        self._platform: Platform | None = None
        self._observers: list[Observer] = []

    def again(self, request: Request, observers: list[Observer]) -> Build:
        """A fresh build with the same tools, whose passes these observers watch."""
        build = Build(request, self._jobs, self._plugin_files)
        build._platform, build._observers = self.platform, observers
        return build

    @property
    def platform(self) -> Platform:
        """Found on first use, since compiling IR needs no other program."""
        if self._platform is None:
            self._platform = choose_platform(self._request, self.target)
        return self._platform

    def run(self) -> None:
        request = self._request
        for path in request.inputs:
            if path != "-" and not os.path.exists(path):
                read_bytes(path)  # For its error, which suggests a name.
        if not self._has_input():
            raise InputError("no input files")
        if request.stop == Stop.LINK:
            self._link()
        elif request.output and len(request.sources) > 1:
            raise InputError("-o names one file, but there are several inputs to compile")
        elif request.stop <= Stop.CHECK:
            self._only_front_end()
        else:
            suffixes = (".ll", ".bc") if request.emits_ir else (".s", ".o")
            for source in request.sources:
                default = source.stem + suffixes[request.stop == Stop.ASSEMBLE]
                self._compile(source, request.output or default, request.output or default)

    def _has_input(self) -> bool:
        request = self._request
        if request.sources or request.stop != Stop.LINK:
            return bool(request.sources)
        # A library, or a question such as `-Wl,--version`, is enough for the linker.
        flags = [item for item in request.link_items if isinstance(item, str)]
        return bool(request.inputs) or any(flag.startswith(("-l", "-Wl,")) for flag in flags)

    def _find_target(self) -> Target:
        """What the flags say; failing that, what IR or objects among the inputs were made for."""
        request = self._request
        march, abi = request.last_value("-march="), request.last_value("-mabi=")
        if not (request.triple or march or abi):
            for module in self._modules.values():
                named = module.flag_metadata("target-abi")
                narrow = "ilp32" if module.triple.startswith("riscv32") else ""
                abi = abi or (named.text if isinstance(named, MDString) else narrow)
            for path in request.inputs:
                if path.endswith(".o") and os.path.isfile(path):
                    with open(path, "rb") as file:
                        abi = abi or elf_abi(file.read(64))
        return Target(request.triple, march, abi, request.last_value("-mcpu="))

    def _clang(self, source: Source, flags: list[str]) -> bytes:
        request = self._request
        command = [*self.platform.front_end(source.is_cxx), *request.front_end_flags, *flags]
        command += ["-v"] if request.is_verbose else []
        command += ["-Qunused-arguments", "-x", source.language, source.path]
        return execute(command, request.is_verbose, captures=True)

    def _only_front_end(self) -> None:
        request = self._request
        for source in request.sources:
            if request.stop == Stop.CHECK:
                self._clang(source, ["-fsyntax-only"])
                continue
            text = self._clang(source, ["-E", *self._dependency_flags(source, request.output)])
            if not request.has("-P", "-M", "-MM", "-dM"):
                text += line_markers(self._plugin_files)
            write_output(request.output or "-", text)

    def _dependency_flags(self, source: Source, output: str) -> list[str]:
        """Clang does not write the output, so it cannot derive these from its name."""
        request = self._request
        if not request.has("-MD", "-MMD"):
            return []
        flags = [] if request.last_value("-MF") else ["-MF", self._dependency_file(source, output)]
        is_named = any(flag.startswith(("-MT", "-MQ")) for flag in request.front_end_flags)
        return flags if is_named else [*flags, "-MQ", output or f"{source.stem}.o"]

    def _dependency_file(self, source: Source, output: str) -> str:
        default = os.path.splitext(output)[0] if output not in ("", "-") else source.stem
        return self._request.last_value("-MF") or f"{default}.d"

    def _compile(self, source: Source, path: str, output: str) -> None:
        """Writes to `path` what goes into, or is, the user's `output`."""
        request = self._request
        flags = self._dependency_flags(source, output)
        if source.language.endswith("-header"):
            raise InputError("precompiled headers are not supported", source.path)
        if source.language.startswith("assembler"):
            if request.stop == Stop.COMPILE:
                raise InputError("this is assembly already", source.path)
            write_output(path, self._clang(source, [*flags, "-c", "-o", "-"]))
            return
        module = self.module_of(source, flags)
        if source.language != "ir" and request.has("-MD", "-MMD") and self._plugin_files:
            self._add_dependencies(self._dependency_file(source, output))
        translated = self._translate(module)
        PROGRESS.erase()
        write_output(path, translated)

    def module_of(self, source: Source, flags: list[str]) -> Module:
        """The source's IR, before any pass. `flags` are for clang."""
        if source in self._modules:
            return self._modules[source]
        text = self._clang(source, [*flags, *_RAW_IR])
        if _UNFINISHED.search(text):
            text = self._lowered_by_clang(text)
        return parse_module(text, source.path, lazy=True)

    def _lowered_by_clang(self, text: bytes) -> bytes:
        """At -O0 clang runs only the passes that it must, and adds no `optnone` to IR."""
        with tempfile.NamedTemporaryFile(prefix="imugi-", suffix=".ll") as file:
            write_output(file.name, text)
            flags = ["-O0", "-fenable-matrix", "-Qunused-arguments", "-S", "-emit-llvm", "-o", "-"]
            command = [*self.platform.front_end(False), *flags, file.name]
            return execute(command, self._request.is_verbose, captures=True)

    def _add_dependencies(self, path: str) -> None:
        if os.path.isfile(path):
            with open(path, "rb") as file:
                write_output(path, dependency_rules(file.read(), self._plugin_files))

    def _translate(self, module: Module) -> bytes:
        request = self._request
        if request.is_verbose:
            print(f"imugi: compiling {module.path} at -{request.level}", file=sys.stderr)
        run_pipeline(module, f"default<{request.level}>", self._jobs, self._observers)
        if not request.emits_ir:
            return self._generate(module)
        if request.stop == Stop.COMPILE:
            from imugi.formats.text.printer import print_module

            return to_bytes(print_module(module))
        from imugi.formats.bitcode.writer import write_bitcode

        return write_bitcode(module)

    def _generate(self, module: Module) -> bytes:
        from imugi.driver.compile import compile_module

        return compile_module(module, self.codegen_options(module), self._jobs)

    def codegen_options(self, module: Module) -> CodegenOptions:
        """The flags fill in only what the module does not say itself."""
        request = self._request
        options = CodegenOptions()
        options.level = {"O0": 0, "O1": 1, "O3": 3}.get(request.level, 2)
        options.filetype = "asm" if request.stop == Stop.COMPILE else "obj"
        options.function_sections = request.is_on("function-sections")
        options.data_sections = request.is_on("data-sections")
        if not module.triple.startswith("riscv"):
            options.march = f"riscv{self.target.xlen}"
        if module.flag_metadata("target-abi") is None:
            options.abi = self.target.abi
            options.features = [f"+{name}" for name in self.target.extensions]
            options.relocation_model = "pic" if request.has("-fPIC", "-fpic", "-shared") else ""
        return options

    def _link(self) -> None:
        request = self._request
        if request.emits_ir:
            raise InputError("-emit-llvm needs -S or -c")
        output = request.output or "a.out"
        with tempfile.TemporaryDirectory(prefix="imugi-") as scratch:
            items: list[str] = []
            for item in request.link_items:
                if isinstance(item, Source):
                    items.append(os.path.join(scratch, f"{len(items)}-{item.stem}.o"))
                    self._compile(item, items[-1], output)
                else:
                    items.append(item)
            self.platform.link(items, output, scratch)
