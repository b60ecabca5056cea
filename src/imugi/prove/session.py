"""Works through obligations, from narrow widths to wide ones."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Final

from imugi.driver.workers import WEIGHT_PER_PROCESS, parallel_map
from imugi.prove.identities import identity_obligations
from imugi.prove.inequalities import inequality_obligations
from imugi.prove.obligation import PROVED, TESTED, UNKNOWN, WRONG, Obligation, attempt
from imugi.prove.rules import rule_obligations
from imugi.prove.sampling import sample
from imugi.prove.selection import built_in_selection, expansion_obligations, users_selection
from imugi.prove.transfers import transfer_obligations
from imugi.prove.words import word_obligations
from imugi.rewrite.rule import BUILT_IN_RULES, USER_RULES

DEFAULT_WIDTHS: Final = [1, 2, 3, 4, 8, 16, 32, 64]
_SPARE_WIDTHS: Final = [8, 16, 32, 64]  # For what applies at none of those asked for, as `bswap`.
_BATCH: Final = 48
_PATIENCE: Final = 20  # Times the limit, for what has no proof yet, or has widths of its own.


class Report:
    """How one obligation fared. From a width that times out, it is only tested."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.proved: list[int] = []
        self.tested: list[int] = []
        self.timed_out = 0
        self.wrong = 0
        self.counterexample = ""
        self.obstacle = ""

    @property
    def verdict(self) -> str:
        return WRONG if self.wrong else PROVED if self.proved else UNKNOWN


def built_in_obligations() -> dict[str, list[Obligation]]:
    """All that Imugi ships, by kind."""
    import imugi.passes.scalar.instcombine.rules  # noqa: F401

    return {
        "rules": rule_obligations(BUILT_IN_RULES),
        "identities": identity_obligations(),
        "transfer functions": transfer_obligations(),
        "inequalities": inequality_obligations(),
        "selection patterns": built_in_selection(),
        "expansions": expansion_obligations(),
        "algebra of words": word_obligations(),
    }


def users_obligations() -> dict[str, list[Obligation]]:
    """What the plug-ins that are loaded have added."""
    return {
        "rules": rule_obligations(USER_RULES.current),
        "selection patterns": users_selection(),
    }


def prove(widths: list[int], seconds: float, obligation: Obligation) -> Report:
    report = Report(obligation.title)
    if obligation.obstacle:
        report.obstacle = obligation.obstacle
        return report
    spare = [width for width in _SPARE_WIDTHS if width > widths[-1]]
    for width in obligation.widths or widths + spare:
        if width in spare and (report.proved or report.timed_out) and not obligation.widths:
            break
        verdict = UNKNOWN
        if not report.timed_out:
            limit = seconds if report.proved and not obligation.widths else seconds * _PATIENCE
            verdict, report.counterexample = attempt(obligation, width, limit)
        if verdict == UNKNOWN:
            report.timed_out = report.timed_out or width
            verdict, report.counterexample = sample(obligation, width, seconds)
        if verdict == PROVED:
            report.proved.append(width)
        elif verdict == TESTED:
            report.tested.append(width)
        elif verdict == WRONG:
            report.wrong = width
            break
    return report


def prove_all(
    obligations: list[Obligation],
    widths: list[int],
    seconds: float,
    jobs: int = 1,
    advance: Callable[[int], None] | None = None,
) -> list[Report]:
    """`advance` hears how many more are done."""
    reports: list[Report] = []
    size = _BATCH if jobs > 1 else 1
    for start in range(0, len(obligations), size):
        batch = obligations[start : start + size]
        weights = [WEIGHT_PER_PROCESS] * len(batch)
        reports += parallel_map(partial(prove, widths, seconds), batch, weights, jobs)
        if advance is not None:
            advance(len(batch))
    return reports
