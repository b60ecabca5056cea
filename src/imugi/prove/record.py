"""A file of what has been proved, so that the next run need try only what has changed.

It is a table with tabs between its columns. A row's digest is of all that the claims were made
from: the text of a rule, the meanings of a pattern's instructions, or the source of a function.
"""

from __future__ import annotations

import csv
import hashlib
import io
from pathlib import Path
from typing import Final

from imugi.prove.obligation import Obligation
from imugi.prove.session import Report
from imugi.support.errors import InputError

_COLUMNS: Final = ["kind", "name", "proved at", "only tested at", "statement", "digest"]


def _digest(obligation: Obligation) -> str:
    what = obligation.statement or obligation.name
    text = f"{what}\n{obligation.widths}\n{obligation.source}"
    return hashlib.sha256(text.encode()).hexdigest()[:10]


class ProofRecord:
    def __init__(self, path: str) -> None:
        self._widths: dict[str, list[list[int]]] = {}
        if not Path(path).exists():
            return
        try:
            heading, *rows = csv.reader(io.StringIO(Path(path).read_text("utf-8-sig")), "excel-tab")
            if heading != _COLUMNS:
                raise ValueError
            for _, _, proved, tested, _, digest in filter(None, rows):
                self._widths[digest] = [[*map(int, each.split())] for each in (proved, tested)]
        except (ValueError, csv.Error):
            raise InputError(f"'{path}' is not a record of proofs") from None

    def report_of(self, obligation: Obligation, widest: int = 0) -> Report | None:
        """None if it is new, has changed, or has not been taken as far as that width."""
        found = self._widths.get(_digest(obligation))
        if found is None or (not obligation.widths and max([0, *found[0], *found[1]]) < widest):
            return None
        report = Report(obligation.title)
        report.proved, report.tested = found
        return report


def record_text(outcomes: list[tuple[str, Obligation, Report]]) -> str:
    """From the kind of each obligation and how it fared. Those without a proof are left out."""
    text = io.StringIO()
    writer = csv.writer(text, "excel-tab", lineterminator="\n")
    writer.writerow(_COLUMNS)
    for kind, each, report in outcomes:
        if report.verdict == "proved":
            widths = [" ".join(map(str, some)) for some in (report.proved, report.tested)]
            writer.writerow([kind, each.name, *widths, each.statement, _digest(each)])
    return text.getvalue()
