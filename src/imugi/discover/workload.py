"""Builds the user's programs, with an extension or without, and runs them in the simulator."""

from __future__ import annotations

import copy
import gc
import io
import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean

from imugi.codegen.options import CodegenOptions
from imugi.cores.model import Core
from imugi.driver.compile import compile_module
from imugi.driver.files import parse_module, read_bytes
from imugi.driver.manager import run_pipeline
from imugi.driver.plugins import load_plugin
from imugi.formats.bitcode.writer import write_bitcode
from imugi.ir.module import Module
from imugi.simulate.endings import Fault
from imugi.simulate.process import Process
from imugi.support.context import Context, current_context
from imugi.support.errors import InputError
from imugi.support.terminal import flush_output
from imugi.toolchain.build import Build
from imugi.toolchain.cleanup import scratch_folder
from imugi.toolchain.front_end import LOCATIONS
from imugi.toolchain.request import Request, Source


@dataclass
class RunSettings:
    core: Core
    arguments: list[str] = field(default_factory=list)
    stdin: str = os.devnull
    board: str = ""
    compares_output: bool = True
    jobs: int = 1


@dataclass
class Measurement:
    cycles: list[int]  # For each program.
    executed: Counter[str]  # By mnemonic, in all of them.

    def speed_up(self, before: Measurement) -> float:
        return geometric_mean([old / new for old, new in zip(before.cycles, self.cycles)])


@dataclass
class OptimisedSource:
    """Custom instructions matter only to the back end, so each trial starts from this."""

    source: Source
    bitcode: bytes
    options: CodegenOptions
    size: int
    has_main: bool

    def module(self) -> Module:
        return parse_module(self.bitcode, self.source.path)


class Workload:
    """If several sources define `main`, each is a program, linked with all those that do not."""

    def __init__(self, request: Request, build: Build, settings: RunSettings) -> None:
        self.settings = settings
        self._request = request
        self._build = build
        assembly = [each for each in request.sources if each.language.startswith("assembler")]
        self.sources = [self._optimised(e) for e in request.sources if e not in assembly]
        self.mains = [each.source for each in self.sources if each.has_main]
        self.mains = self.mains if len(self.mains) > 1 else (self.mains or request.sources)[:1]
        others = [each.source for each in self.sources]
        self._assembled = self._without(others).compile_all("-") if assembly else {}
        self._expected: dict[Source, tuple[int, bytes]] = {}

    def _optimised(self, source: Source) -> OptimisedSource:
        request = self._request
        module = self._build.module_of(source, [LOCATIONS])
        run_pipeline(module, request.pipeline, self.settings.jobs)
        options = self._build.codegen_options(module)
        size = sum(len(each.instructions) for each in module.definitions)
        has_main = any(each.name == "main" and not each.is_local for each in module.definitions)
        return OptimisedSource(source, write_bitcode(module), options, size, has_main)

    def _without(self, sources: list[Source]) -> Build:
        request = copy.copy(self._request)
        request.link_items = [each for each in request.link_items if each not in sources]
        return self._build.again(request, [])

    def compiled(self, source: OptimisedSource, module: Module) -> bytes:
        return compile_module(module, source.options, self.settings.jobs)

    def measure(self, plugin: str, from_source: bool = False) -> Measurement:
        """With the instructions that this text declares."""
        with scratch_folder() as scratch, Context(current_context()):
            Path(scratch, "extension.py").write_text(plugin, encoding="utf-8")
            load_plugin(Path(scratch, "extension.py"))
            with redirect_stderr(io.StringIO()):  # The first build has given the warnings.
                if from_source:
                    objects = self._without([]).compile_all("-")
                else:
                    objects = {e.source: self.compiled(e, e.module()) for e in self.sources}
            found = Measurement([], Counter())
            for process in self.run(objects, is_timed=True):
                found.cycles.append(process.cycles)
                found.executed.update(process.profile().by_mnemonic)
        gc.collect()
        return found

    def run(self, objects: dict[Source, bytes], is_timed: bool) -> Iterator[Process]:
        """Each program, once it has ended as it did the first time."""
        settings = self.settings
        for main in self.mains:
            with scratch_folder() as scratch:
                path = os.path.join(scratch, "program")
                others = [each for each in self.mains if each is not main]
                self._without(others).link({**self._assembled, **objects}, path)
                program = read_bytes(path)
            core = settings.core if is_timed else None
            arguments = [main.path, *settings.arguments]
            process = Process(program, arguments, is_timed, core=core, board=settings.board)
            try:
                with _streams(settings.stdin) as output:
                    status = process.run()
            except Fault as fault:
                raise InputError(f"the program did not end well: {fault}", main.path) from None
            ending = status, output.getvalue() if settings.compares_output else b""
            if self._expected.setdefault(main, ending) != ending:
                raise InputError(
                    "the program's output or exit status differs from one build to another",
                    main.path,
                    detail="If it prints the time, pass --ignore-output. Otherwise look for"
                    " undefined behaviour, with -fsanitize=undefined.",
                )
            yield process

    def statuses(self) -> dict[str, int]:
        return {main.path: status for main, (status, _) in self._expected.items()}


@contextmanager
def _streams(stdin: str) -> Iterator[io.BytesIO]:
    """The simulated program shares our standard streams, so for a while they lead elsewhere."""
    output = io.BytesIO()
    with open(stdin, "rb") as given, tempfile.TemporaryFile() as written:
        flush_output()
        saved = [os.dup(number) for number in range(3)]
        try:
            for number, file in enumerate([given, written, written]):
                os.dup2(file.fileno(), number)
            yield output
        finally:
            flush_output()
            for number, old in enumerate(saved):
                os.dup2(old, number)
                os.close(old)
        written.seek(0)
        output.write(written.read())
