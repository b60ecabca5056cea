"""`imugi explain`: compiles one file, and writes a page of what each stage did."""

import shlex

from imugi.cli.building import COMPILER_FLAGS, prepare_build, take_own_flags
from imugi.cli.help import print_help, version_line
from imugi.driver.files import write_output
from imugi.driver.pipeline import parse_pipeline
from imugi.support.errors import InputError
from imugi.support.extras import require_extra
from imugi.support.trace import warn
from imugi.toolchain.driver_flags import group_words, usual_spelling
from imugi.toolchain.programs import ProgramFailed
from imugi.toolchain.request import Request, Source, Stop

_FLAGS = [
    ("-o FILE", "Write to this file; by default the input's name with .html"),
    ("--function=NAME", "Show only this function; may be repeated"),
    ("--passes=PIPELINE", "Run these passes, as `imugi opt` would, rather than the level's"),
    ("--backend=NAME", "Generate code with this target, such as myriscvx, as `llc -march` would"),
    *[row for row in COMPILER_FLAGS if not row[0].startswith("-l NAME")],
]
_CLANG_FLAGS = ["-gline-tables-only", "-fno-discard-value-names"]


def main(arguments: list[str]) -> int:
    words, own = take_own_flags(arguments, [], ["function", "passes", "backend"])
    if "help" in own:
        print_help("explain", _FLAGS)
        return 0
    if "version" in own:
        print(version_line())
        return 0
    require_extra("explain", ["grandalf"], "imugi explain needs grandalf to lay out its graphs")
    try:
        _explain(words, own)
    except ProgramFailed:
        return 1
    return 0


def _only_source(request: Request) -> Source:
    if len(request.inputs) != 1:
        raise InputError(f"expected one input file but found {', '.join(request.inputs) or 'none'}")
    for source in request.sources:
        if not source.language.startswith("assembler") and not source.language.endswith("-header"):
            return source
    raise InputError("expected a .c, .cpp, .ll or .bc file", request.inputs[0])


def _without_idle_flags(words: list[str]) -> list[str]:
    """A command that was copied from a build may also ask for other outputs, or for a link."""
    kept: list[str] = []
    for group in group_words(words):
        alone = Request([] if group[0].startswith("@") else group)
        is_for_link = alone.uses_lto or (bool(alone.link_items) and not alone.inputs)
        is_for_link = is_for_link and not alone.has("-shared")  # It makes the code PIC.
        is_output = alone.stop <= Stop.CHECK or alone.emits_ir or bool(alone.questions)
        is_file = any(flag.startswith(("-M", "-fstack-usage")) for flag in alone.front_end_flags)
        if is_for_link or is_output or is_file:
            warn(f"{shlex.join(group)} has no effect: explain only writes a page about one file")
        else:
            kept += group
    return kept


def _settings(words: list[str], own: dict[str, list[str]]) -> str:
    """The flags that bear on the code, for the page's header."""
    groups = [usual_spelling(group) for group in group_words(words)]
    flags = [
        word
        for typed, (flag, *_) in zip(group_words(words), groups)
        if flag.startswith(("-", "@")) and flag not in ("-", "-o", "-v")
        for word in typed
    ]
    level = [] if any(flag.startswith("-O") for flag in flags) else ["-O2"]
    ours = [f"--{name}={own[name][-1]}" for name in ("passes", "backend") if name in own]
    return shlex.join([*level, *flags, *ours])


def _explain(words: list[str], own: dict[str, list[str]]) -> None:
    from imugi.explain.page import render_page
    from imugi.explain.record import record
    from imugi.explain.source import SourceFile

    words = _without_idle_flags(words)
    request = Request(["-O2", *words])
    source = _only_source(request)
    build = prepare_build(request)
    output = request.output or ("-" if source.path == "-" else f"{source.stem}.html")
    build.protect_inputs(output)
    passes = request.with_profiling(own["passes"][-1]) if "passes" in own else request.pipeline
    steps = parse_pipeline(passes)
    file = SourceFile("-" if source.language == "ir" else source.path)
    module = build.module_of(source, _CLANG_FLAGS)
    options = build.codegen_options(module)
    if "backend" in own:
        options.march = own["backend"][-1]
        if not options.march.startswith("riscv"):  # The defaults of `cc` are RISC-V's.
            options.abi, options.features = "", []
    stories = record(module, steps, options, file, own.get("function", []))
    write_output(output, render_page(source.path, _settings(words, own), stories))
