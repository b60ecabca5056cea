import re
from pathlib import Path

import pytest

from imugi.driver.levels import LEVELS, ORDERINGS, PLACES, pipeline_for

MANUAL = (Path(__file__).parents[2] / "docs" / "passes.md").read_text()
ROWS = re.findall(r"^\| (`[^|]*)\|([0-3szg ]*)\|", MANUAL.partition("## Passes")[2], re.M)
DOCUMENTED = {name: levels for names, levels in ROWS for name in re.findall("`(.*?)`", names)}


@pytest.mark.parametrize("level", LEVELS)
def test_the_manual_says_what_each_level_runs(level):
    run = {word.partition("<")[0] for word in pipeline_for(level).split(",")}
    assert run == {name for name, levels in DOCUMENTED.items() if level[1] in levels}


@pytest.mark.parametrize(("first", "second", "reason"), ORDERINGS)
def test_passes_run_in_the_stated_order(first, second, reason):
    runs = [[word.partition("<")[0] for word in pipeline_for(each).split(",")] for each in LEVELS]
    with_both = [run for run in runs if first in run and second in run]
    assert with_both
    for run in with_both:
        assert second in run[run.index(first) :], reason


def test_the_manual_lists_every_pass(imugi):
    listed = re.findall(r"^  (\S+)", imugi("opt", "-print-passes").stdout, re.M)
    assert set(listed) == set(DOCUMENTED)


def test_plugins_join_at_each_place():
    extras = {place: [f"at-{place}"] for place in PLACES}
    assert pipeline_for("O0", extras) == "at-start,always-inline,at-last"
    passes = pipeline_for("O2", extras).split(",")
    assert passes.count("at-peephole") == len([each for each in passes if "instcombine" in each])
    assert passes[passes.index("at-loops") - 1] == "indvars"
