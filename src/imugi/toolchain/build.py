"""Takes each source as far as the command line asks: clang, then Imugi, then the linker."""

from __future__ import annotations

import io
import os
import re
import sys
from contextlib import redirect_stderr, redirect_stdout

from imugi.codegen.options import CodegenOptions
from imugi.driver.catalogue import find_pass
from imugi.driver.files import parse_module, protect_inputs, read_bytes, read_module, write_output
from imugi.driver.function_marks import add_features, mark_functions
from imugi.driver.levels import pipeline_for
from imugi.driver.manager import Observer, run_pipeline
from imugi.driver.plugins import LOADED
from imugi.ir.metadata import MDString
from imugi.ir.module import Module
from imugi.support.context import Context, current_context
from imugi.support.errors import InputError
from imugi.support.loading import load_module
from imugi.support.names import to_bytes
from imugi.support.terminal import PROGRESS
from imugi.support.trace import warn
from imugi.toolchain.cc1 import Cc1Line
from imugi.toolchain.cleanup import kept_on_failure, scratch_folder
from imugi.toolchain.front_end import LOCATIONS, FrontEnd
from imugi.toolchain.platform import Platform, choose_platform
from imugi.toolchain.plugin_marks import dependency_rules, line_markers, plugin_digests
from imugi.toolchain.programs import CHORES
from imugi.toolchain.request import Request, Source, Stop, names_own_core
from imugi.toolchain.target import ClangTarget, elf_abi, march_for_abi

# With only these flags, IR is compiled without asking clang what they mean.
_PLAIN_FLAG = re.compile(
    r"-[ODUIM].*|-g\d?|-w|-W[\w=+-]*|-std=.*|-m(arch|abi|cpu|tune)=.*|-f(PIC|pic|(function|data)-sections)"
)
# The back end reports on a line of the source under these flags, and on a call with this attribute.
_REPORTING_FLAGS = ("-fstack-usage", "-Wframe-larger-than")
_REPORTED_CALL = b'"dontcall-'
# And on a loop with one of these pragmas, if it is not carried out.
_PRAGMAS = (b"vectorize.", b"unroll.full", b"unroll.count", b"unroll_and", b"distrib", b"pipeline.")
_FORBIDS = (b'.disable"', b'.disable", i1 true', b'.enable", i1 false', b'.width", i32 1')
_THE_IR = "<the front end's IR>"


def _without_added_passes() -> Context:
    """The plug-ins' instructions, rules and cores, but none of their passes on IR or machine IR."""
    from imugi.codegen.registry import forget_plugins
    from imugi.driver.hooks import HOOKS

    context = Context(current_context())
    with context:
        HOOKS.current.clear()
        forget_plugins()
    return context


def _asks_for_transformation(text: bytes) -> bool:
    """A pragma that only forbids one is always obeyed."""
    hints = [each.partition(b"}")[0] for each in text.split(b'!"llvm.loop.')[1:]]
    return any(each.startswith(_PRAGMAS) and not each.endswith(_FORBIDS) for each in hints)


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
        if LOADED.current and request.own_target is None and request.last_value("-march="):
            from imugi.toolchain.own_target import adopt_plugin_target

            request.own_target = adopt_plugin_target(request)
        self.target = self._find_target()
        self.harmless: list[str] = []  # As for `llc -harmless`.
        self.reports_instructions = False
        self.link_jobs = jobs
        self._platform: Platform | None = None
        self._observers: list[Observer] = []
        self._front_ends: dict[Source, FrontEnd] = {}
        self._cc1 = Cc1Line("")  # That of the source which was read last.
        self._has_pragmas = False  # Likewise.

    def again(self, request: Request, observers: list[Observer]) -> Build:
        """A fresh build with the same tools, whose passes these observers watch."""
        build = Build(request, self._jobs, self._plugin_files)
        build._platform, build._observers = self.platform, observers
        build.harmless = self.harmless
        build.link_jobs = self.link_jobs
        build.reports_instructions = self.reports_instructions
        return build

    @property
    def platform(self) -> Platform:
        """Found on first use, since compiling IR needs no other program."""
        if self._platform is None:
            self._platform = choose_platform(self._request, self.target)
        return self._platform

    def run(self) -> None:
        request = self._request
        has_c = any(source.language.startswith("c") for source in request.sources)
        if has_c and request.stop > Stop.CHECK:
            CHORES[:] = [self._import_optimiser, self._import_back_end]
        are_headers = request.sources and all(source.is_header for source in request.sources)
        if request.stop == Stop.LINK and not are_headers:
            self.link(self.compile_all(request.output or "a.out"), request.output or "a.out")
            return
        self._check_inputs()
        for path in request.inputs:
            if path in request.link_items:
                warn(f"{path} is not used: it is for the linker, and nothing is linked")
        if request.output and len(request.sources) > 1:
            raise InputError("-o names one file, but there are several inputs to compile")
        if request.stop <= Stop.CHECK:
            self._only_front_end()
            return
        suffixes = (".ll", ".bc") if request.emits_ir else (".s", ".o")
        for source in request.sources:
            usual = source.stem + suffixes[request.stop == Stop.ASSEMBLE]
            output = request.output or (f"{source.path}.pch" if source.is_header else usual)
            self.protect_inputs(output)
            write_output(output, self._compile(source, output))

    def _import_optimiser(self) -> None:
        load_module("tempfile")
        load_module("imugi.formats.text.reader")
        for word in pipeline_for(self._request.level).split(","):
            find_pass(word.partition("<")[0])

    def _import_back_end(self) -> None:
        if not self._request.emits_ir:
            load_module("imugi.driver.compile")
            if self._request.stop > Stop.COMPILE:
                load_module("imugi.driver.assembly")

    def _check_inputs(self) -> None:
        for path in self._request.inputs:
            if path != "-" and not os.path.exists(path):
                read_bytes(path)  # For its error, which suggests a name.
        if not self._has_input():
            raise InputError("no input files")

    def protect_inputs(self, output: str) -> None:
        protect_inputs(output, [*self._request.files_read, *self._plugin_files])

    def _has_input(self) -> bool:
        request = self._request
        if request.sources or request.stop != Stop.LINK:
            return bool(request.sources)
        # A library, or a question such as `-Wl,--version`, is enough for the linker.
        flags = [item for item in request.link_items if isinstance(item, str)]
        return bool(request.inputs) or any(flag.startswith(("-l", "-Wl,")) for flag in flags)

    def _find_target(self) -> ClangTarget:
        """What the flags say; failing that, what IR or objects among the inputs were made for."""
        request = self._request
        march, abi = request.last_value("-march="), request.last_value("-mabi=")
        cpu = request.last_value("-mcpu=")
        if names_own_core(f"-mcpu={cpu}") and not march:
            raise InputError(f"the core '{cpu}' does not say which extensions it has; add -march")
        if not (request.triple or march or abi or cpu):
            for module in self._modules.values():
                named = module.flag_metadata("target-abi")
                narrow = "ilp32" if module.triple.startswith("riscv32") else ""
                abi = abi or (named.text if isinstance(named, MDString) else narrow)
            for path in request.inputs:
                if path.endswith(".o") and os.path.isfile(path):
                    with open(path, "rb") as file:
                        abi = abi or elf_abi(file.read(64))
            march = march_for_abi(abi)
        return ClangTarget(request.triple, march, abi, cpu)

    def _front_end(self, source: Source) -> FrontEnd:
        if source not in self._front_ends:
            self._front_ends[source] = FrontEnd(self.platform, source)
        return self._front_ends[source]

    def _only_front_end(self) -> None:
        request = self._request
        self.protect_inputs(request.output)
        self.protect_inputs(request.last_value("-MF"))
        for source in request.sources:
            if request.stop == Stop.CHECK:
                self._front_end(source).run(["-fsyntax-only"])
                continue
            flags = self._dependency_flags(source, request.output)
            text = self._front_end(source).run(["-E", *flags])
            if not request.has("-P", "-M", "-MM", "-dM"):
                text += line_markers(self._plugin_files)
            write_output(request.output or "-", text)

    def _dependency_flags(self, source: Source, output: str) -> list[str]:
        """Clang does not write the output, so it cannot derive these from its name."""
        request = self._request
        if not request.has("-MD", "-MMD"):
            return []
        self.protect_inputs(self._dependency_file(source, output))
        flags = [] if request.last_value("-MF") else ["-MF", self._dependency_file(source, output)]
        is_named = any(flag.startswith(("-MT", "-MQ")) for flag in request.front_end_flags)
        return flags if is_named else [*flags, "-MQ", output or f"{source.stem}.o"]

    def _dependency_file(self, source: Source, output: str) -> str:
        default = os.path.splitext(output)[0] if output not in ("", "-") else source.stem
        return self._request.last_value("-MF") or f"{default}.d"

    def _compile(self, source: Source, output: str) -> bytes:
        """What goes into, or is, the user's `output`."""
        request = self._request
        flags = self._dependency_flags(source, output)
        if source.is_header:
            return self._front_end(source).product(flags)
        if source.language.startswith("assembler"):
            if request.stop == Stop.COMPILE:
                raise InputError("this is assembly already", source.path)
            from imugi.toolchain.own_assembly import assembled_with_plugins

            front_end = self._front_end(source)
            own = assembled_with_plugins(front_end, source, self.target.xlen, flags, request)
            return own or front_end.assemble(flags)
        if source.language == "ir":
            return self._translate(self.module_of(source, []), source, output)
        text = self._raw_ir(source, flags)
        if request.has("-MD", "-MMD") and self._plugin_files:
            self._add_dependencies(self._dependency_file(source, output))
        try:
            return self._translate(self._parse(text, source.path), source, output)
        except InputError as error:
            if error.file != source.path:
                raise
            raise self._placed_in_source(error, source, flags, output) from None

    def _placed_in_source(
        self, error: InputError, source: Source, flags: list[str], output: str
    ) -> InputError:
        """The error again, at a line of the source: a line of IR that nobody sees is no help.

        Line tables slow every pass, so they are made only now. They do not change the code, so
        the same error comes back. The plug-ins' passes are left out, since they may write files.
        """
        front_end = self._front_end(source)
        if front_end.can_run_again:
            text, _ = front_end.raw_ir([*flags, "-w", "-gline-tables-only"])
            quiet = io.StringIO()
            try:
                with _without_added_passes(), redirect_stdout(quiet), redirect_stderr(quiet):
                    module = self._parse(text, _THE_IR)
                    run_pipeline(module, self._request.pipeline, self._jobs, [])
                    self._generate(module, source, output)
            except InputError as placed:
                if placed.file not in ("", _THE_IR) and placed.message == error.message:
                    return placed
            finally:
                PROGRESS.erase()
        return InputError(error.message, source.path, detail=error.detail)

    def module_of(self, source: Source, flags: list[str]) -> Module:
        """The source's IR, before any pass. `flags` are for clang."""
        if source not in self._modules:
            return self._parse(self._raw_ir(source, flags), source.path)
        groups = self._request.front_end_groups
        self._has_pragmas = False
        if all(_PLAIN_FLAG.fullmatch(group[0]) for group in groups):
            self._cc1 = Cc1Line.of_plain_flags(self._request.front_end_flags)
        else:
            self._cc1 = self._front_end(source).planned_line()
        return self._tuned(self._modules[source])

    def _parse(self, text: bytes, path: str) -> Module:
        return self._tuned(parse_module(text, path, lazy=True))

    def _tuned(self, module: Module) -> Module:
        """Tells each function what clang has not: extensions, core, and vectorisers turned off."""
        request = self._request
        tune, cpu = request.last_value("-mtune="), request.last_value("-mcpu=")
        is_ir = module in self._modules.values()
        if is_ir and (request.last_value("-march=") or cpu) and request.own_target is None:
            features = self._added_features(module)
            if features:
                add_features(module, features)
        name = tune or cpu
        if name and (is_ir or names_own_core(f"-mtune={name}")):
            from imugi.cores.choose import find_core

            find_core(name)  # For its error.
            mark_functions(module, "tune-cpu", name)
        for attribute in request.vectorisers_off():
            mark_functions(module, attribute, "")
        return module

    def _added_features(self, module: Module) -> list[str]:
        """The extensions that the flags name, unless the module was made for a certain RISC-V."""
        if module.flag_metadata("target-abi") is not None:
            return []
        return [f"+{name}" for name in self.target.extensions if name != "i"]

    def _raw_ir(self, source: Source, flags: list[str]) -> bytes:
        request = self._request
        front_end = self._front_end(source)
        is_reported = any(flag.startswith(_REPORTING_FLAGS) for flag in request.front_end_flags)
        is_reported = is_reported or self.reports_instructions
        located = [] if request.emits_ir else [LOCATIONS]
        text, self._cc1 = front_end.raw_ir([*flags, *located] if is_reported else flags)
        self._has_pragmas = request.level != "O0" and _asks_for_transformation(text)
        wants_lines = self._has_pragmas or _REPORTED_CALL in text
        if located and wants_lines and b"!dbg" not in text and front_end.can_run_again:
            text, _ = front_end.raw_ir([*flags, "-w", *located])
        return text

    def _add_dependencies(self, path: str) -> None:
        if os.path.isfile(path):
            with open(path, "rb") as file:
                write_output(path, dependency_rules(file.read(), self._plugin_files))

    def _translate(self, module: Module, source: Source, output: str) -> bytes:
        request = self._request
        if request.is_verbose:
            print(f"imugi: compiling {module.path} at -{request.level}", file=sys.stderr)
        run_pipeline(module, request.pipeline, self._jobs, self._observers)
        try:
            return (
                self._print(module) if request.emits_ir else self._generate(module, source, output)
            )
        finally:
            PROGRESS.erase()

    def _print(self, module: Module) -> bytes:
        if self._request.stop == Stop.COMPILE:
            from imugi.formats.text.printer import print_module

            return to_bytes(print_module(module))
        from imugi.formats.bitcode.writer import write_bitcode

        return write_bitcode(module)

    def _generate(self, module: Module, source: Source, output: str) -> bytes:
        from imugi.driver.compile import compile_module

        stem = source.stem if output in ("-", "a.out") else os.path.splitext(output)[0]
        options = self.codegen_options(module, f"{stem}.su")
        if not self._request.uses_lto or options.filetype != "obj":
            return compile_module(module, options, self._jobs)
        from imugi.toolchain.lto.record import compile_with_record

        level, marks = self._request.level, self._plugin_marks()
        is_linked = self._request.stop == Stop.LINK
        return compile_with_record(module, options, self._jobs, level, marks, is_linked)

    def _plugin_marks(self) -> list[str]:
        return plugin_digests(self._plugin_files, self._request.own_flags)

    def codegen_options(self, module: Module, stack_usage_file: str = "") -> CodegenOptions:
        """For the module that was read last. The flags fill in what it does not say itself."""
        request, line = self._request, self._cc1
        options = CodegenOptions()
        options.level = {"O0": 0, "O1": 1, "Og": 1, "O3": 3}.get(request.level, 2)
        options.filetype = "asm" if request.stop == Stop.COMPILE else "obj"
        options.harmless = self.harmless
        options.groups_variables = request.groups_variables
        options.reports_instructions = self.reports_instructions
        line.configure(options, stack_usage_file)
        if self._has_pragmas:
            options.warning_levels["pass-failed"] = line.level_of_pragmas()
        if request.stop == Stop.COMPILE:  # GNU as does not know the directive.
            options.lists_significant_addresses = False
        if not module.triple.startswith("riscv"):
            options.march = f"riscv{self.target.xlen}"
        if module.flag_metadata("target-abi") is None:
            options.abi = self.target.abi
            options.features = self._added_features(module)
            is_pic = request.has("-fPIC", "-fpic", "-fPIE", "-fpie", "-shared")
            options.relocation_model = "pic" if is_pic else ""
        if module in self._modules.values():
            line.configure_for_ir(options)
        if request.own_target is not None:
            request.own_target.configure(options, module)
        return options

    def compile_all(self, output: str) -> dict[Source, bytes]:
        """An object for each source. Files such as `-MD`'s are named after `output`."""
        self._check_inputs()
        if self._request.emits_ir:
            raise InputError("-emit-llvm needs -S or -c")
        for source in self._request.sources:
            if source.is_header:
                raise InputError("a header cannot be linked; precompile it alone", source.path)
        self.protect_inputs(output)
        return {source: self._compile(source, output) for source in self._request.sources}

    def link(self, objects: dict[Source, bytes], output: str) -> None:
        if self._request.own_target is not None and self.platform.needs_library():
            self._request.own_target.check_library_calls()
        with scratch_folder() as scratch:
            items: list[str] = []
            for item in self._request.link_items:
                if isinstance(item, Source):
                    items.append(os.path.join(scratch, f"{len(items)}-{item.stem}.o"))
                    write_output(items[-1], objects[item])
                else:
                    items.append(item)
            if self._request.uses_lto:
                from imugi.toolchain.lto.optimise import LinkTimeOptimiser

                marks, observers = self._plugin_marks(), self._observers
                optimiser = LinkTimeOptimiser(
                    self.platform, marks, self.link_jobs, observers, output, scratch
                )
                optimiser.reports_instructions = self.reports_instructions
                items = optimiser.run(items)
            with kept_on_failure(output, scratch):
                self.platform.link(items, output, scratch)
