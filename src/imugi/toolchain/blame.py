"""Finds the run of a pass that first changes what a program prints or its exit status."""

from __future__ import annotations

import hashlib
import os
import resource
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from typing import Final, NamedTuple

from imugi.driver.manager import Observer, describe
from imugi.driver.pipeline import PassRun
from imugi.ir.function import Function
from imugi.ir.module import Module
from imugi.prove.interpret.interpreter import Run
from imugi.prove.interpret.objects import Objects
from imugi.prove.interpret.values import Unmodelled
from imugi.prove.interpret.world import World
from imugi.support.errors import InputError, WrongPass
from imugi.support.terminal import PROGRESS, flush_output

_PATIENCE: Final = 10  # A run may take this many times the processor time of the unoptimised one.
_SPARE_SECONDS: Final = 60  # For building a part of the simulator that is not yet in the cache.
_KEPT_BYTES: Final = 1 << 20
_FOUND: Final = 3
_MAY_BE_UNDEFINED: Final = "Undefined behaviour in the program may be the cause."

# Builds the program under these observers, and gives what runs it. False asks for -O0's back end.
Builder = Callable[[list[Observer], bool], Callable[[], int]]


class _Behaviour(NamedTuple):
    status: int
    digest: bytes
    output: bytes  # Its beginning.


class _Gate(Observer):
    """Lets only so many passes run, and has `watcher` watch the last of them."""

    def __init__(self, limit: int, watcher: Observer | None = None) -> None:
        self.runs: list[str] = []
        self._limit = limit
        self._watcher = watcher or Observer()

    def allows(self, step: PassRun, unit: Function | Module) -> bool:
        if len(self.runs) == self._limit:
            return False
        self.runs.append(f"the pass '{step.name}' on {describe(unit)}")
        return True

    def before(self, step: PassRun, unit: Function | Module) -> None:
        if len(self.runs) == self._limit:
            self._watcher.before(step, unit)

    def after(self, step: PassRun, unit: Function | Module) -> None:
        if len(self.runs) == self._limit:
            self._watcher.after(step, unit)


class _Inspector(Observer):
    """Lets no pass run, and interprets `main` for as long as it needs no input."""

    def __init__(self) -> None:
        self.finding = ""
        self._has_looked = False

    def allows(self, step: PassRun, unit: Function | Module) -> bool:
        main = (unit.module if isinstance(unit, Function) else unit).get_function("main")
        if main is not None and not main.is_declaration and not self._has_looked:
            self._has_looked = True
            with suppress(Unmodelled):
                self._interpret(main)
        return False

    def _interpret(self, main: Function) -> None:
        if main.arguments or "llvm.global_ctors" in main.module.symbols:
            return
        run = Run(World(Objects(main.module.layout), 0, [], False), False, True, [])
        run.is_whole_program = True
        run.start(main)
        place = run.undefined_at
        if place is not None and not run.world.results and not run.world.cells:
            function = place if isinstance(place, Function) else place.function
            self.finding = (
                f"The program has undefined behaviour in {describe(function)}, at "
                f"`{repr(place).strip()}`, and that is the likely cause."
            )


def blame(build: Builder) -> int:
    """Prints what it finds, and returns the exit status."""
    inspector, gate = _Inspector(), _Gate(-1)
    plain = build([inspector], False)
    expected, seconds = _observe(plain, resource.RLIM_INFINITY)
    limit = 2 + int(_PATIENCE * seconds)
    if _observe(plain, limit)[0] != expected:
        raise InputError("two runs of the unoptimised program differ, so no pass can be blamed")
    found = _observe(build([gate], True), limit)[0]
    PROGRESS.erase()
    if found == expected:
        print("The optimised program behaves like the unoptimised one.")
        return 0
    print(_contrast(expected, found), flush=True)
    good, bad = -1, len(gate.runs)
    while bad - good > 1:
        middle = (good + bad) // 2
        PROGRESS.show(f"{bad - good} runs of passes are still suspect")
        is_good = _observe(build([_Gate(middle)], True), limit)[0] == expected
        good, bad = (middle, bad) if is_good else (good, middle)
    PROGRESS.stop()
    if not bad:
        print("It differs with no pass at all, once the back end optimises.")
        print(inspector.finding or _MAY_BE_UNDEFINED)
    else:
        print(f"It first differs after {gate.runs[bad - 1]} (run {bad} of {len(gate.runs)}).")
        print(_judge(build, bad, inspector.finding))
    return _FOUND


def _judge(build: Builder, run: int, finding: str) -> str:
    """Whose fault it is."""
    if find_spec("z3") is None:
        return finding or _MAY_BE_UNDEFINED
    from imugi.prove.functions.checker import Checker
    from imugi.prove.functions.refinement import Limits
    from imugi.prove.obligation import PROVED

    checker = Checker(Limits())
    try:
        build([_Gate(run, checker)], True)
    except WrongPass as wrong:
        return str(wrong)
    if not finding and list(checker.outcomes) == [PROVED]:
        return f"That change is right as far as the prover sees. {_MAY_BE_UNDEFINED}"
    return finding or _MAY_BE_UNDEFINED


def _contrast(expected: _Behaviour, found: _Behaviour) -> str:
    sides = [each.output.decode(errors="replace").split("\n") for each in (expected, found)]
    line = next((at for at, pair in enumerate(zip(*sides)) if pair[0] != pair[1]), None)
    rows: list[str] = []
    for title, behaviour, lines in zip(("unoptimised:", "optimised:  "), (expected, found), sides):
        shown = "" if line is None else f", line {line + 1} is {lines[line][:200]!r}"
        rows.append(f"{title} exit status {behaviour.status}{shown}")
    return "\n".join(rows)


def _observe(launch: Callable[[], int], seconds: int) -> tuple[_Behaviour, float]:
    """Runs the program in a child process, and also gives its processor time."""
    flush_output()
    reader, writer = os.pipe()
    child = os.fork()
    if not child:
        status = 1
        try:
            _confine(writer, seconds)
            status = launch()
            flush_output()
        except Exception:
            traceback.print_exc(file=sys.stdout)
        finally:
            os._exit(status)
    os.close(writer)
    with open(reader, "rb") as pipe:
        output = pipe.read(_KEPT_BYTES)
        digest = hashlib.file_digest(pipe, "sha256").digest()
    _, ending, usage = os.wait4(child, 0)
    return _Behaviour(os.waitstatus_to_exitcode(ending), digest, output), usage.ru_utime


def _confine(output: int, seconds: int) -> None:
    """Every run reads the same input: a file from its start, or nothing."""
    nothing = os.open(os.devnull, os.O_RDWR)
    try:
        os.lseek(0, 0, os.SEEK_SET)
    except OSError:
        os.dup2(nothing, 0)
    os.dup2(output, 1)
    os.dup2(nothing, 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if seconds != resource.RLIM_INFINITY:
        most = resource.getrlimit(resource.RLIMIT_CPU)[1]
        hard = seconds + _SPARE_SECONDS if most == resource.RLIM_INFINITY else most
        resource.setrlimit(resource.RLIMIT_CPU, (min(seconds, hard), hard))
