"""Runs the examples of each page that calls clang, QEMU or the like."""

import os
import re
import shutil

import pytest
from documents import ROOT, pages, run_help_example, run_page


@pytest.mark.parametrize("page", pages(with_peers=True), ids=lambda page: page.name)
def test_page_runs(page, tmp_path, scripts_on_path, monkeypatch):
    tools = tmp_path / "tools"
    tools.mkdir()
    (tools / "clang").symlink_to(shutil.which("clang-22"))
    monkeypatch.setenv("PATH", str(tools), prepend=os.pathsep)
    run_page(page, tmp_path)
    if page.name == "discover.md":
        check_readme_against(tmp_path / "found")


def check_readme_against(found):
    """The README shows the tutorial's first command, which is too slow to run twice."""
    files = "".join((found / name).read_text() for name in ("extension.py", "instructions.md"))
    for pattern in (
        r"runs ([\d,]+) times and saves ([\d,]+) cycles",
        r"mulaw.c: ([\d,]+) cycles before and ([\d,]+) after, ([\d.]+) times",
        r"cfu.v: ([\d,]+) cells, (\d+) deep",
    ):
        shown, real = (
            [float(each.replace(",", "")) for each in re.search(pattern, text).groups()]
            for text in ((ROOT / "README.md").read_text(encoding="utf-8"), files)
        )
        assert shown == pytest.approx(real, rel=0.1)


@pytest.mark.parametrize("name", ["cc", "c++", "run", "discover"])
def test_the_example_of_help_runs(name, tmp_path, scripts_on_path):
    run_help_example(name, tmp_path)
