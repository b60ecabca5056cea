"""What the commands that take the flags of `cc` share."""

from __future__ import annotations

import os
import sys

from imugi.cli.flags import JOBS, Arguments, CommandFlag, parse_flags
from imugi.cli.plugin_flags import PLUGIN_FLAGS, load_plugins, set_plugin_options
from imugi.driver.levels import pipeline_for
from imugi.driver.plugins import LOADED
from imugi.support.errors import InputError
from imugi.support.hints import TYPE_CHECKING
from imugi.support.terminal import PROGRESS, report
from imugi.support.trace import warn
from imugi.toolchain.driver_flags import group_words
from imugi.toolchain.request import Request

if TYPE_CHECKING:
    from imugi.toolchain.build import Build

COMPILER_FLAGS = [
    ("-O0 -O1 -O2 -O3 -Os -Oz -Og", "How much to optimise"),
    ("-march=ISA -mabi=ABI", "By default rv64gc and lp64d; for RV32, try -march=rv32imac"),
    ("-mcpu=CPU -mtune=CORE", "Use a processor's extensions; tune for a core"),
    ("-I DIR  -D NAME=VALUE", "Add a folder of headers; define a macro"),
    ("-l NAME  -L DIR", "Link a library; add a folder of libraries"),
    ("-load=FILE.py", "Load a plug-in"),
    ("-report-instructions", "Say where each custom instruction is selected, or why it is not"),
    ("-mllvm OPTION", "Set a plug-in's option, or -jN for the number of processes"),
    ("-v", "Show the commands that are run"),
]
# Clang's flags, and those of `opt` that do their work. Here a miss always comes with its analysis.
_REMARKS = {"pass-remarks": ["pass"], "pass-remarks-missed": ["pass-missed", "pass-analysis"]}


def take_own_flags(
    arguments: list[str], switches: list[str], valued: list[str]
) -> tuple[list[str], dict[str, list[str]]]:
    """The words that `cc` would take, and the values of the command's own flags, by name."""
    words: list[str] = []
    own: dict[str, list[str]] = {}
    for word, *rest in group_words(arguments):
        name, equals, value = word.lstrip("-").partition("=")
        if not word.startswith("-") or name not in ["help", "h", "version", *switches, *valued]:
            words += [word, *rest]
        elif name in valued and not equals:
            raise InputError(f"{word} needs a value after '='")
        elif name not in valued and equals:
            raise InputError(f"{word.partition('=')[0]} takes no value")
        else:
            own.setdefault("help" if name == "h" else name, []).append(value)
    return words, own


def prepare_plugins(request: Request) -> Arguments:
    """Loads them, and returns what `-mllvm` has passed on."""
    own = [
        JOBS,
        CommandFlag("harmless", value="NAMES"),
        CommandFlag("report-instructions"),
        *PLUGIN_FLAGS,
    ]
    flags = load_plugins(request.own_flags, own)
    parsed = parse_flags(request.own_flags, flags)
    if parsed.inputs or parsed.has("help") or parsed.has("version"):
        word = next(iter(parsed.inputs), "-help" if parsed.has("help") else "-version")
        raise InputError(f"-mllvm takes a plug-in's option, or -jN, and not '{word}'")
    set_plugin_options(parsed)
    return parsed


def prepare_build(request: Request) -> Build:
    """Loads the plug-ins, and reads the inputs that are IR."""
    from imugi.toolchain.build import Build

    if request.idle_language and request.inputs:
        warn(f"-x {request.idle_language} has no effect after the last input; put it first")
    modules = set(sys.modules)
    parsed = prepare_plugins(request)
    imported = [name for name in sys.modules if name not in modules]
    files = _plugin_files(imported) if LOADED.current else []
    patterns: list[str] = []
    for kind, names in _REMARKS.items():
        asked = list(filter(None, [_remark_pattern(request, name) for name in names]))
        if asked:
            from imugi.cli.workbench import listen_for_remarks

            listen_for_remarks(kind, "|".join(asked))
            patterns += asked
    build = Build(request, count_jobs(parsed), files)
    if any("vector" in each for each in patterns):
        _note_idle_vectoriser(request, build)
    build.link_jobs = request.lto_jobs or parsed.jobs()  # By then, `make` has little else to run.
    build.harmless = parsed.words("harmless")
    build.reports_instructions = parsed.on("report-instructions")
    return build


def _remark_pattern(request: Request, name: str) -> str:
    """Of `-Rpass=PATTERN` or the like. A bare flag asks for all, and the last flag wins."""
    pattern = ""
    for group in request.front_end_groups:
        flag, _, value = group[0].partition("=")
        if flag in (f"-R{name}", "-Reverything"):
            pattern = value or "."
        elif flag in (f"-Rno-{name}", "-Rno-everything"):
            pattern = ""
    return pattern


def _note_idle_vectoriser(request: Request, build: Build) -> None:
    """A pass that does not run makes no remarks, and silence would not say why."""
    if not request.sources or any(each.language == "ir" for each in request.sources):
        return  # IR names its own extensions.
    if not any(name == "v" or name.startswith("zve") for name in build.target.extensions):
        report(f"imugi: note: {build.target.march} has no vector extension; see -march")
    elif "loop-vectorize" not in pipeline_for(request.level):
        report(f"imugi: note: nothing is vectorised at -{request.level}; use -O2, -O3 or -Os")


def count_jobs(parsed: Arguments) -> int:
    """A parallel `make` keeps the cores busy itself, and workers would only add to the work."""
    is_parallel = any(word.startswith("-j") for word in os.environ.get("MAKEFLAGS", "").split())
    return 1 if is_parallel and not parsed.has("j") else parsed.jobs()


def start_progress(request: Request) -> None:
    """Not where the terminal is shared: with `-v`, a plug-in, or the other jobs of `make`."""
    if not (request.is_verbose or LOADED.current or "MAKELEVEL" in os.environ):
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
