"""All that Imugi ships is proved at a small width, and what has changed at every width."""

import os
from functools import cache
from pathlib import Path

import pytest

from imugi.prove.record import ProofRecord, record_text
from imugi.prove.session import DEFAULT_WIDTHS, built_in_obligations, prove_all

RECORD = Path(__file__).parents[2] / "docs" / "proofs.tsv"
JOBS = os.cpu_count() or 1
FEWEST = {
    "rules": 1700,
    "identities": 25,
    "transfer functions": 86,
    "inequalities": 28,
    "selection patterns": 350,
    "expansions": 29,
    "algebra of words": 90,
}
obligations = cache(built_in_obligations)


def failures(reports):
    return [f"{each.name}\n{each.counterexample}" for each in reports if each.verdict != "proved"]


def test_no_kind_is_left_out():
    assert list(obligations()) == list(FEWEST)


@pytest.mark.parametrize("kind", FEWEST)
def test_all_is_proved_at_a_small_width(kind):
    """A pattern is proved at the width of its machine, and what needs more bits gets them."""
    assert len(obligations()[kind]) >= FEWEST[kind]
    assert failures(prove_all(obligations()[kind], [4], 10, JOBS)) == []


def test_what_has_changed_is_proved_at_every_width_and_recorded():
    record = ProofRecord(str(RECORD))
    everything = [(kind, each) for kind, some in obligations().items() for each in some]
    changed = [each for _, each in everything if record.report_of(each) is None]
    assert failures(prove_all(changed, DEFAULT_WIDTHS, 1, JOBS)) == []
    assert not changed, "these are right; run `make proofs` to record that"
    renewed = record_text([(kind, each, record.report_of(each)) for kind, each in everything])
    assert renewed == RECORD.read_text(), "run `make proofs`"
