"""`imugi opt`: IR in, passes, IR out."""

import sys
from collections.abc import Callable
from typing import Final

from imugi.cli.flags import JOBS, Arguments, CommandFlag, parse_flags
from imugi.cli.help import answer_help, print_table
from imugi.cli.plugin_flags import PLUGIN_FLAGS, load_plugins, set_plugin_options
from imugi.cli.workbench import WORKBENCH_FLAGS, print_statistics, set_up_workbench
from imugi.driver.catalogue import all_passes, find_pass
from imugi.driver.files import is_terminal, protect_inputs, read_module, write_output
from imugi.driver.levels import LEVELS
from imugi.driver.manager import PassManager
from imugi.driver.pipeline import PassRun, parse_pipeline
from imugi.driver.timer import Timer
from imugi.ir.module import Module
from imugi.passes.registry import PLUGIN_PASSES, Pass, Scope
from imugi.support.errors import InputError
from imugi.support.names import to_bytes
from imugi.support.terminal import PROGRESS
from imugi.support.trace import is_tracing, warn

OUTPUT_FLAGS: Final = [
    CommandFlag("o", "Write to this file rather than to standard output", "FILE"),
    CommandFlag("S", "Write text rather than bitcode"),
    CommandFlag("f", "Write bitcode even to a terminal"),
    CommandFlag("disable-output analyze", "Write no IR"),
]
FLAGS: Final = [
    CommandFlag("passes p", "Run these passes, as in 'sroa,loop(licm),default<O2>'", "PIPELINE"),
    *[CommandFlag(level, f"The same as -passes='default<{level}>'") for level in LEVELS],
    *OUTPUT_FLAGS,
    CommandFlag("mtriple", "Replace the module's target triple", "TRIPLE"),
    CommandFlag("mattr", "Turn extensions on or off in each function, as in +v,-c", "FEATURES"),
    CommandFlag("strip-optnone", "Optimise the functions that clang -O0 marked optnone"),
    JOBS,
    *PLUGIN_FLAGS,
    CommandFlag("print-passes", "List the passes"),
    CommandFlag("print-pipeline-passes", "Print the pipeline, with levels spelled out, and stop"),
    *WORKBENCH_FLAGS,
    CommandFlag("check-each", "Stop at the first pass that changes what the code means"),
    CommandFlag("disable-undef-input", "With -check-each, take it that no argument is undef"),
    # These choose what is no choice here, and are taken so that LLVM's command lines work.
    CommandFlag("enable-new-pm"),
    CommandFlag("opaque-pointers"),
    CommandFlag("disable-verify"),
    CommandFlag("aa-pipeline", value="PIPELINE"),
]


def main(arguments: list[str]) -> int:
    flags = load_plugins(arguments, FLAGS)
    pass_flags = _pass_flags(arguments, flags)
    try:
        parsed = parse_flags(arguments, pass_flags + flags)
    except InputError:  # Once more with every pass, which is slow, for a better "did you mean".
        parsed = parse_flags(arguments, [CommandFlag(each.name) for each in all_passes()] + flags)
    if answer_help("opt", parsed, flags):
        if parsed.on("help"):
            _list_passes("Plug-ins' passes", list(PLUGIN_PASSES.current.values()))
        return 0
    if parsed.on("print-passes"):
        for scope in (Scope.MODULE, Scope.FUNCTION, Scope.LOOP):
            _list_passes(f"{scope.title()} passes", [p for p in all_passes() if p.scope == scope])
        return 0
    set_plugin_options(parsed)
    steps = _steps(parsed, [flag.name for flag in pass_flags])
    if parsed.on("print-pipeline-passes"):
        print(",".join([step.text for step in steps]))
    else:
        _optimise(parsed, steps)
    return 0


def _pass_flags(arguments: list[str], flags: list[CommandFlag]) -> list[CommandFlag]:
    """In LLVM's older spelling, `-mem2reg` is a flag that runs the pass of that name."""
    taken = {name for flag in flags for name in flag.names} | {"help", "h", "version"}
    names = [word.lstrip("-").partition("=")[0] for word in arguments if word.startswith("-")]
    return [CommandFlag(name) for name in names if name and name not in taken and find_pass(name)]


def _list_passes(title: str, passes: list[Pass]) -> None:
    if passes:
        print(f"\n{title}:")
        print_table([(each.name, each.summary) for each in passes])


def _steps(parsed: Arguments, pass_flags: list[str]) -> list[PassRun]:
    """The passes, in the order of the command line."""
    steps: list[PassRun] = []
    for name, value in parsed.given:
        if name == "passes":
            steps.extend(parse_pipeline(value))
        elif value == "1" and name in LEVELS:
            steps.extend(parse_pipeline(f"default<{name}>"))
        elif value == "1" and name in pass_flags:
            steps.extend(parse_pipeline(name))
    return steps


def _optimise(parsed: Arguments, steps: list[PassRun]) -> None:
    observers = set_up_workbench(parsed)
    summary: Callable[[], str] | None = None
    if parsed.on("check-each"):
        from imugi.cli.refine import start_checking

        summary = start_checking(parsed, observers)
    timer = Timer()
    if parsed.on("time-passes"):
        observers.append(timer)
    jobs = parsed.jobs()
    if not parsed.on("disable-output"):
        inputs = [parsed.one_input(), *parsed.values("load-pass-plugin")]
        protect_inputs(parsed.value("o", "-"), inputs)
    module = read_module(parsed.one_input(), lazy=True)
    if parsed.words("mattr"):
        _add_features(module, parsed.words("mattr"))
    module.retarget(parsed.value("mtriple", module.triple))
    if parsed.on("strip-optnone"):
        _strip_optnone(module)
    manager = PassManager(module, jobs, observers)
    if observers:
        manager.load_bodies()
    timer.end("(reading)")
    prints = any(step.definition.has_effects for step in steps) or parsed.has("pass-remarks")
    if not (prints or observers or is_tracing()):
        PROGRESS.start()
    manager.run(steps)
    PROGRESS.stop()
    timer.begin()
    write_module(module, parsed)
    timer.end("(writing)")
    if summary is not None:
        print(summary(), file=sys.stderr)
    if parsed.on("stats"):
        print_statistics()
    if parsed.on("time-passes"):
        timer.report()


def _add_features(module: Module, features: list[str]) -> None:
    from imugi.codegen.vetting import Vetter
    from imugi.driver.function_marks import add_features

    Vetter(module, []).check_features(features)
    add_features(module, features)


def _strip_optnone(module: Module) -> None:
    for function in module.functions:
        if function.has_attribute("optnone"):
            kept = function.attributes.function.without(["optnone", "noinline"])
            function.attributes = function.attributes.with_function(kept)


def write_module(module: Module, parsed: Arguments) -> None:
    path = parsed.value("o", "-")
    if parsed.on("disable-output"):
        return
    if parsed.on("S"):
        from imugi.formats.text.printer import print_module

        write_output(path, to_bytes(print_module(module)))
    elif is_terminal(path) and not parsed.on("f"):
        warn("bitcode is not written to a terminal: use -S for text, -o FILE, or -f to force it")
    else:
        from imugi.formats.bitcode.writer import write_bitcode

        write_output(path, write_bitcode(module))
