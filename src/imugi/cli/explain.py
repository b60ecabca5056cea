"""`imugi explain`: compiles one file, and writes a page of what each stage did."""

from imugi.cli.building import COMPILER_FLAGS, prepare_build, take_own_flags
from imugi.cli.help import print_help, version_line
from imugi.driver.files import write_output
from imugi.driver.pipeline import parse_pipeline
from imugi.support.errors import InputError
from imugi.support.extras import require_extra
from imugi.toolchain.programs import ProgramFailed
from imugi.toolchain.request import Request, Source

_FLAGS = [
    ("-o FILE", "Write to this file; by default the input's name with .html"),
    ("--function=NAME", "Show only this function; may be repeated"),
    ("--passes=PIPELINE", "Run these passes, as `imugi opt` would, rather than the level's"),
    *[row for row in COMPILER_FLAGS if not row[0].startswith("-l NAME")],
]
_CLANG_FLAGS = ["-gline-tables-only", "-fno-discard-value-names"]


def main(arguments: list[str]) -> int:
    words, own = take_own_flags(arguments, [], ["function", "passes"])
    if "help" in own:
        print_help("explain", _FLAGS)
        return 0
    if "version" in own:
        print(version_line())
        return 0
    require_extra("explain", ["grandalf"], "imugi explain needs grandalf to lay out its graphs")
    try:
        _explain(Request(["-O2", *words]), own)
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


def _explain(request: Request, own: dict[str, list[str]]) -> None:
    from imugi.explain.page import render_page
    from imugi.explain.record import record
    from imugi.explain.source import SourceFile

    source = _only_source(request)
    build = prepare_build(request)
    output = request.output or ("-" if source.path == "-" else f"{source.stem}.html")
    build.protect_inputs(output)
    passes = own.get("passes", [f"default<{request.level}>"])[-1]
    steps = parse_pipeline(passes)
    file = SourceFile("-" if source.language == "ir" else source.path)
    module = build.module_of(source, _CLANG_FLAGS)
    stories = record(module, steps, build.codegen_options(module), file, own.get("function", []))
    page = render_page(source.path, passes if "passes" in own else f"-{request.level}", stories)
    write_output(output, page)
