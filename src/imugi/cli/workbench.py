"""The flags of `imugi opt` that show what passes do."""

from __future__ import annotations

import sys
from typing import Final

from imugi.cli.flags import Arguments, CommandFlag
from imugi.driver.catalogue import all_passes, find_pass
from imugi.driver.manager import Observer
from imugi.ir.instruction import Instruction
from imugi.support.errors import InputError
from imugi.support.names import did_you_mean
from imugi.support.statistics import counts
from imugi.support.trace import EVERYTHING, enable_channels

_WATCHING: Final = [
    CommandFlag("verify-each", "Verify the IR after each pass"),
    CommandFlag("print-before", "Print the IR before these passes", "PASS,..."),
    CommandFlag("print-after", "Print the IR after these passes", "PASS,..."),
    CommandFlag("print-before-all", "Print the IR before each pass"),
    CommandFlag("print-after-all", "Print the IR after each pass"),
    CommandFlag(
        "print-changed", "Print what each pass changes: quiet, diff or diff-quiet", "[STYLE]"
    ),
    CommandFlag("opt-bisect-limit", "Number the runs of passes, and skip those after N", "N"),
    CommandFlag("pass-remarks", "Say what the passes that match did, and why", "REGEX"),
    CommandFlag(
        "pass-remarks-missed", "Say what the passes that match could not do, and why", "REGEX"
    ),
]
WORKBENCH_FLAGS: Final = [
    *_WATCHING,
    CommandFlag("filter-print-funcs", "Print only these functions", "NAME,..."),
    CommandFlag("stats", "Print the passes' counters"),
    CommandFlag("time-passes", "Print the processor time of each pass"),
    CommandFlag("debug", "Print the commentary of every pass"),
    CommandFlag("debug-only", "Print the commentary of these passes", "PASS,..."),
]


def set_up_workbench(parsed: Arguments) -> list[Observer]:
    enable_channels([EVERYTHING] if parsed.on("debug") else parsed.words("debug-only"))
    if not any(parsed.has(flag.name) for flag in _WATCHING):
        return []
    from imugi.driver import observers

    found: list[Observer] = []
    functions = parsed.words("filter-print-funcs")
    if parsed.has("opt-bisect-limit"):
        found.append(observers.Bisector(parsed.number("opt-bisect-limit", -1, -1)))
    if parsed.on("verify-each"):
        found.append(observers.Verifier())
    before, after = _passes(parsed, "print-before"), _passes(parsed, "print-after")
    if before or after:
        found.append(observers.Dumper(before, after, functions))
    if parsed.has("print-changed"):
        style = parsed.choice("print-changed", ["", "quiet", "diff", "diff-quiet"], "")
        found.append(observers.ChangeReporter(style, functions))
    for flag in ("pass-remarks", "pass-remarks-missed"):
        if parsed.has(flag):
            listen_for_remarks(flag, parsed.value(flag))
    return found


def _passes(parsed: Arguments, flag: str) -> list[str]:
    if parsed.on(f"{flag}-all"):
        return [EVERYTHING]
    names: list[str] = []
    for word in parsed.words(flag):
        found = find_pass(word)
        if found is None:
            hint = did_you_mean(word, [each.name for each in all_passes()])
            raise InputError(f"-{flag} names the unknown pass '{word}'{hint}")
        names.append(found.name)
    return names


def listen_for_remarks(flag: str, expression: str) -> None:
    import re

    from imugi.analysis.remarks import CHECK_LISTENERS, LISTENERS, MISSED_LISTENERS, source_position

    try:
        pattern = re.compile(expression)
    except re.error as error:
        raise InputError(f"-{flag} needs a regular expression: {error}") from None

    def listen(pass_name: str, place: Instruction, message: str) -> None:
        if pattern.search(pass_name):
            print(f"remark: {source_position(place)}: {message} [{pass_name}]", file=sys.stderr)

    for listeners in [LISTENERS] if flag == "pass-remarks" else [MISSED_LISTENERS, CHECK_LISTENERS]:
        listeners.current.append(listen)


def print_statistics() -> None:
    rows = counts()
    digits = max([len(str(row[2])) for row in rows], default=0)
    letters = max([len(row[0]) for row in rows], default=0)
    rule = f"==={'-' * 73}==="
    lines = [rule, f"{' ' * 26}... Statistics Collected ...", rule, ""]
    for owner, description, value in rows:
        lines.append(f"{str(value).rjust(digits)} {owner.ljust(letters)} - {description}")
    print("\n".join(lines), file=sys.stderr)
