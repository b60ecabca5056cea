"""`imugi prove`: checks rules, transfer functions and pairs of modules with Z3."""

from __future__ import annotations

import re
from collections import Counter
from functools import partial
from typing import TYPE_CHECKING, Final

from imugi.cli.flags import JOBS, Arguments, CommandFlag, parse_flags
from imugi.cli.help import answer_help
from imugi.cli.refine import prove_modules
from imugi.driver.plugins import load_plugin
from imugi.support.errors import InputError
from imugi.support.extras import require_extra

if TYPE_CHECKING:
    from imugi.prove.obligation import Obligation
    from imugi.prove.session import Report

_FLAGS: Final = [
    CommandFlag("widths", "Widths to try, narrowest first (default 1,2,3,4,8,32,64)", "N,N"),
    CommandFlag(
        "timeout",
        "Milliseconds for each question to the solver (default 1000; for modules 5000)",
        "MS",
    ),
    CommandFlag("only", "Prove only what has this text in its name", "TEXT"),
    CommandFlag("list", "Print the outcome for each, not only what went wrong"),
    CommandFlag("unroll", "For modules: follow each loop round this many times (default 4)", "N"),
    CommandFlag("disable-undef-input", "For modules: take it that no argument is undef"),
    JOBS,
]
_MAX_WIDTH: Final = 128
_EXIT_WRONG: Final = 3
_EXIT_UNKNOWN: Final = 4


def main(arguments: list[str]) -> int:
    parsed = parse_flags(arguments, _FLAGS)
    if answer_help("prove", parsed, _FLAGS):
        return 0
    if not all(path.endswith(".py") for path in parsed.inputs):
        return _status(prove_modules(parsed))
    require_extra("prove", ["z3", "rich"], "proofs need Z3")
    from rich.console import Console
    from rich.progress import Progress

    from imugi.prove.session import DEFAULT_WIDTHS, prove_all

    widths = _widths(parsed) or DEFAULT_WIDTHS
    seconds = parsed.number("timeout", 1000, 1) / 1000
    console = Console(stderr=True)
    verdicts: list[str] = []
    for kind, obligations in _obligations(parsed).items():
        # It redraws only when told, as a thread of its own would not survive a fork.
        with Progress(
            console=console, transient=True, auto_refresh=False, disable=not console.is_terminal
        ) as progress:
            task = progress.add_task(kind, total=len(obligations))
            reports = prove_all(
                obligations,
                widths,
                seconds,
                parsed.jobs(),
                partial(lambda bar, t, n: bar.update(t, advance=n, refresh=True), progress, task),
            )
        _print_reports(kind, reports, parsed.on("list"))
        verdicts += [report.verdict for report in reports]
    return _status(verdicts)


def _status(verdicts: list[str]) -> int:
    return _EXIT_WRONG if "wrong" in verdicts else _EXIT_UNKNOWN if "unknown" in verdicts else 0


def _widths(parsed: Arguments) -> list[int]:
    words = parsed.words("widths")
    for word in words:
        if not re.fullmatch("[0-9]{1,3}", word) or not 1 <= int(word) <= _MAX_WIDTH:
            raise InputError(f"-widths takes numbers from 1 to {_MAX_WIDTH}, not '{word}'")
    return sorted({int(word) for word in words})


def _obligations(parsed: Arguments) -> dict[str, list[Obligation]]:
    from imugi.prove.session import built_in_obligations, users_obligations

    for path in parsed.inputs:
        load_plugin(path)
    kinds = users_obligations() if parsed.inputs else built_in_obligations()
    text = parsed.value("only")
    chosen = {kind: [each for each in found if text in each.name] for kind, found in kinds.items()}
    if not any(chosen.values()):
        raise InputError(
            f"nothing has '{text}' in its name" if text else "found no rule or pattern to prove"
        )
    return {kind: found for kind, found in chosen.items() if found}


def _print_reports(kind: str, reports: list[Report], lists_all: bool) -> None:
    for report in reports:
        if report.wrong:
            print(f"wrong: {report.name}")
            print("\n".join([f"  {line}" for line in report.counterexample.splitlines()]))
        elif not report.proved:
            cause = f"timed out at {report.timed_out} bits" if report.timed_out else "never applies"
            print(f"unknown: {report.name}\n  {report.obstacle or cause}")
        elif lists_all:
            rest = f"; timed out at {report.timed_out}" if report.timed_out else ""
            print(f"proved at {', '.join(map(str, report.proved))}{rest}: {report.name}")
    verdicts = Counter([report.verdict for report in reports])
    counts = [f"{verdicts[verdict]} {verdict}" for verdict in ("proved", "wrong", "unknown")]
    print(f"{kind}: {', '.join(counts)}")
    proved = Counter([width for report in reports if not report.wrong for width in report.proved])
    timed_out = Counter([report.timed_out for report in reports if report.timed_out])
    for width in sorted(proved | timed_out):
        rest = f", {timed_out[width]} timed out" if timed_out[width] else ""
        print(f"  i{width}: {proved[width]} proved{rest}", flush=True)
