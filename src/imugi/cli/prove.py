"""`imugi prove`: checks rules, transfer functions and pairs of modules with Z3."""

from __future__ import annotations

import re
from collections import Counter
from typing import TYPE_CHECKING, Final

from imugi.cli.flags import JOBS, Arguments, CommandFlag, parse_flags
from imugi.cli.help import answer_help
from imugi.cli.refine import prove_modules
from imugi.driver.files import write_output
from imugi.driver.plugins import load_plugin
from imugi.support.errors import InputError
from imugi.support.extras import require_extra

if TYPE_CHECKING:
    from imugi.prove.obligation import Obligation
    from imugi.prove.session import Report

_FLAGS: Final = [
    CommandFlag("widths", "Widths to try, narrowest first (default 1,2,3,4,8,16,32,64)", "N,N"),
    CommandFlag(
        "timeout",
        "Milliseconds for each question to the solver (default 1000; for modules 5000)",
        "MS",
    ),
    CommandFlag("only", "Prove only what has this text in its name or statement", "TEXT"),
    CommandFlag(
        "record", "Prove only what has changed since this file was written, and renew it", "FILE"
    ),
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
    from imugi.prove.record import ProofRecord, record_text

    path = parsed.value("record")
    if path and parsed.value("only"):
        raise InputError("-record is of everything, so it cannot go with -only")
    record = ProofRecord(path) if path else None
    widest = max(_widths(parsed), default=0)
    outcomes: list[tuple[str, Obligation, Report]] = []
    for kind, obligations in _obligations(parsed).items():
        known = [record.report_of(each, widest) if record else None for each in obligations]
        new = iter(_prove(kind, [o for o, report in zip(obligations, known) if not report], parsed))
        reports = [report or next(new) for report in known]
        _print_reports(kind, reports, parsed.on("list"))
        outcomes += [(kind, *each) for each in zip(obligations, reports)]
    if path:
        write_output(path, record_text(outcomes).encode())
    return _status([report.verdict for _, _, report in outcomes])


def _prove(kind: str, obligations: list[Obligation], parsed: Arguments) -> list[Report]:
    from rich.console import Console
    from rich.progress import Progress

    from imugi.prove.session import DEFAULT_WIDTHS, prove_all

    widths = _widths(parsed) or DEFAULT_WIDTHS
    seconds = parsed.number("timeout", 1000, 1) / 1000
    console = Console(stderr=True)
    # It redraws only when told, as a thread of its own would not survive a fork.
    with Progress(
        console=console, transient=True, auto_refresh=False, disable=not console.is_terminal
    ) as progress:
        task = progress.add_task(kind, total=len(obligations))

        def advance(count: int) -> None:
            progress.update(task, advance=count, refresh=True)

        return prove_all(obligations, widths, seconds, parsed.jobs(), advance)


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
    chosen = {kind: [each for each in found if text in each.title] for kind, found in kinds.items()}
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
            proofs, tests = [", ".join(map(str, each)) for each in (report.proved, report.tested)]
            rest = f"; only tested at {tests}" if tests else ""
            if report.timed_out and report.timed_out not in report.tested:
                rest += f"; timed out at {report.timed_out}"
            print(f"proved at {proofs}{rest}: {report.name}")
    verdicts = Counter([report.verdict for report in reports])
    counts = [f"{verdicts[verdict]} {verdict}" for verdict in ("proved", "wrong", "unknown")]
    print(f"{kind}: {', '.join(counts)}")
    proved = Counter([width for report in reports if not report.wrong for width in report.proved])
    tested = Counter([width for report in reports if not report.wrong for width in report.tested])
    timed_out = Counter([each.timed_out for each in reports if each.timed_out not in each.tested])
    del timed_out[0]
    for width in sorted(proved | tested | timed_out):
        others = {"only tested": tested[width], "timed out": timed_out[width]}
        rest = "".join([f", {count} {fate}" for fate, count in others.items() if count])
        print(f"  i{width}: {proved[width]} proved{rest}", flush=True)
