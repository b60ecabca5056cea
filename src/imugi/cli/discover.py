"""`imugi discover`: finds instructions for a program, and writes the plug-in and the hardware."""

from __future__ import annotations

import gc
import os
import re
import shlex
from typing import TYPE_CHECKING

from imugi.cli.building import COMPILER_FLAGS, prepare_build, start_progress, take_own_flags
from imugi.cli.help import print_help, version_line
from imugi.cores.choose import find_core
from imugi.driver.files import read_bytes, write_output
from imugi.isa.custom import custom_instructions
from imugi.support.errors import InputError
from imugi.support.extras import install_hint, require_extra
from imugi.support.terminal import PROGRESS, report
from imugi.toolchain.driver_flags import group_words
from imugi.toolchain.programs import ProgramFailed
from imugi.toolchain.request import Request, Stop

if TYPE_CHECKING:
    from imugi.discover.trials import Discovery, SearchSettings
    from imugi.toolchain.build import Build

_FLAGS = [
    ("-o FOLDER", "Write the plug-in, the hardware and the report here"),
    ("--area=CELLS", "The most that the unit may take on an iCE40 (3000)"),
    ("--max-instructions=N", "The most instructions, up to 32 (16)"),
    ("--depth=N", "The most levels of logic in a cycle (15)"),
    ("--sources=N", "The registers that an instruction may read: 2, or 3 as on cv32e40p"),
    ("--no-state", "Never pass a third operand through a register of the unit"),
    ("--trials=N", "Compile and run at most so many extensions (up to 20, by the program's size)"),
    ("--no-synthesis", "Trust the estimates of area and depth, and do not run Yosys"),
    ("--stdin=FILE", "The program's input; by default it has none"),
    ("--ignore-output", "Compare only the exit status, as for a program that prints the time"),
    ("--board=NAME", "Run on a board, as `imugi run` does"),
    ("-march=ISA -mtune=CORE", "By default rv32im and vexriscv"),
    *[row for row in COMPILER_FLAGS if not row[0].startswith(("-O", "-mar", "-mcpu", "-report"))],
]
_SWITCHES = ["no-state", "no-synthesis", "ignore-output"]
# Each number's default, and the least and the most that it may be.
_NUMBERS = {
    "area": (3000, 0, 1_000_000),
    "max-instructions": (16, 0, 32),
    "depth": (15, 6, 1000),
    "sources": (0, 2, 3),
    "trials": (0, 1, 1000),
}
_THREE_PORTS = ("cv32e40p",)
_OUTPUTS = ("extension.py", "report.html")


def main(arguments: list[str]) -> int:
    groups = list(group_words(arguments))
    end = sum(map(len, groups[: groups.index(["--"])])) if ["--"] in groups else len(arguments)
    words, given = take_own_flags(arguments[:end], _SWITCHES, [*_NUMBERS, "stdin", "board"])
    if "help" in given:
        print_help("discover", _FLAGS)
        return 0
    if "version" in given:
        print(version_line())
        return 0
    require_extra("run", ["elftools"], "the simulator needs pyelftools")
    try:
        own = {name: values[-1] for name, values in given.items()}
        _discover(_with_defaults(words), own, arguments[end + 1 :])
    except ProgramFailed:
        return 1
    return 0


def _with_defaults(words: list[str]) -> list[str]:
    asked = Request(words)
    has_core = asked.last_value("-mtune=") or asked.last_value("-mcpu=")
    has_isa = asked.last_value("-march=") or asked.last_value("-mcpu=")
    has_level = any(group[0].startswith("-O") for group in asked.front_end_groups)
    usual = {"-O2": has_level, "-march=rv32im": has_isa, "-mtune=vexriscv": has_core}
    return [*[flag for flag, is_given in usual.items() if not is_given], *words]


def _number(own: dict[str, str], name: str) -> int:
    default, least, most = _NUMBERS[name]
    if name in own and not (
        re.fullmatch("[0-9]{1,9}", own[name]) and least <= int(own[name]) <= most
    ):
        raise InputError(f"--{name}={own[name]} is not a whole number from {least} to {most}")
    return int(own.get(name, default))


def _check(request: Request, words: list[str]) -> None:
    if not request.sources or request.output in ("", "-"):
        raise InputError("name a source and a folder, as in: imugi discover program.c -o found")
    if request.stop != Stop.LINK or request.questions or request.emits_ir:
        raise InputError("the program must be run, so -E, -S, -c and the like cannot be given")
    if request.level == "O0":
        raise InputError("at -O0 no instruction is selected by its meaning; use -O2")
    if request.uses_lto or "-report-instructions" in words:
        flag = "-flto" if request.uses_lto else "-report-instructions"
        raise InputError(f"{flag} is not supported here", detail="Pass it to `imugi cc` later.")
    if os.path.exists(request.output) and not os.path.isdir(request.output):
        raise InputError("this is a file, and -o must name a folder", request.output)


def _settings(request: Request, build: Build, own: dict[str, str]) -> SearchSettings:
    from imugi.discover.choice import Budget
    from imugi.discover.trials import SearchSettings
    from imugi.hardware.interfaces import CFU, PCPI
    from imugi.hardware.meanings import XLEN
    from imugi.hardware.synthesis import yosys_command
    from imugi.isa.standard import instruction_set
    from imugi.matcher.prices import CyclePrices

    if build.target.xlen != XLEN:
        raise InputError("the cores that take a unit are RV32; pass -march=rv32im or the like")
    for each in custom_instructions(XLEN).declarations.values():
        file, _, line = each.origin.rpartition(":")
        cause = f"'{each.mnemonic}' is declared already, and the search starts from the plain core"
        raise InputError(cause, file, int(line), 1)
    core = find_core(request.last_value("-mtune="), request.last_value("-mcpu="))
    budget = Budget(*[_number(own, each) for each in ("area", "max-instructions", "depth")])
    sources = _number(own, "sources") or (3 if core.name in _THREE_PORTS else 2)
    wants_synthesis = "no-synthesis" not in own and sources < 3
    if wants_synthesis and not yosys_command():
        report(f"imugi: note: Yosys would measure the unit. {install_hint('hardware')}")
    return SearchSettings(
        budget,
        PCPI if core is PCPI.core else CFU,
        CyclePrices(instruction_set(XLEN, list(build.target.extensions)), core, False),
        sources,
        "no-state" not in own,
        _number(own, "trials"),
        wants_synthesis and bool(yosys_command()),
    )


def _discover(words: list[str], own: dict[str, str], passed: list[str]) -> None:
    from imugi.discover.trials import ExtensionSearch
    from imugi.discover.workload import RunSettings, Workload

    request = Request(words)
    _check(request, words)
    folder, request.output = request.output, ""
    for path in [*request.inputs, *([own["stdin"]] if "stdin" in own else [])]:
        read_bytes(path)  # For its error.
    build = prepare_build(request)
    for name in _OUTPUTS:
        build.protect_inputs(os.path.join(folder, name))
    settings = _settings(request, build, own)
    core = settings.prices.core
    request.packs_data = core.data_cache is not None
    request.link_items += ["-static"] if request.has("-nostdlib") else ["-static", "-lm"]
    stdin, board = own.get("stdin", os.devnull), own.get("board", "")
    running = RunSettings(core, passed, stdin, board, "ignore-output" not in own, build.link_jobs)
    start_progress(request)
    gc.disable()  # The search collects after each trial.
    try:
        workload = Workload(request, build, running)
        found = ExtensionSearch(workload, settings).run()
    finally:
        gc.enable()
    PROGRESS.stop()
    for path, status in workload.statuses().items():
        if status:
            report(f"{path}: warning: the program exits with status {status}")
    flags = [each for each in words if re.match("-(O|march=|mabi=|mtune=|mcpu=)", each)]
    _write(found, settings, folder, shlex.join(flags), request.files_read)


def _write(
    found: Discovery, settings: SearchSettings, folder: str, flags: str, inputs: list[str]
) -> None:
    from imugi.discover.plugin import plugin_text
    from imugi.discover.report import report_page
    from imugi.hardware.folder import remove_units, size_lines, write_hardware
    from imugi.hardware.interfaces import INTERFACES

    comments = {
        each.slot.candidate: [
            f"It {each}. It comes from:" if each.lines else f"It {each}.",
            *[f"  {line.file}:{line.number}:  {line.text}" for line in each.lines],
        ]
        for each in found.instructions
        if each.slot.candidate is not None
    }
    heading = [f"Compile with: imugi cc {flags} -load=extension.py", *found.summary()]
    text = plugin_text(found.best.chosen, heading, comments)
    has_unit = all(each.slot.registers <= 2 for each in found.instructions)
    name = f"{settings.interface.name}.v" if has_unit else "the logic"
    known = {name: (found.size, settings.synthesises)}
    interfaces = list(INTERFACES.values()) if has_unit else []
    declarations = [each.slot.declaration() for each in found.instructions]
    write_hardware(declarations, folder, interfaces, measures=False, inputs=inputs, known=known)
    (size,) = size_lines(known)
    page = report_page(found, settings.prices.core.name, size)
    for file, data in zip(_OUTPUTS, [text.encode(), page]):
        write_output(os.path.join(folder, file), data)
    width = max([len(each.slot.syntax) for each in found.instructions], default=0)
    lines = [f"{each.slot.syntax:{width}}  {each}" for each in found.instructions]
    lines = lines or ["No instruction would help, so the extension is empty."]
    print("\n".join([*lines, *found.summary(), size]))
    if not has_unit:
        remove_units(folder, inputs)
        report(
            "imugi: note: there is no Verilog, since neither CFU nor PCPI passes three registers"
        )
