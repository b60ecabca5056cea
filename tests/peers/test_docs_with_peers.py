"""Runs the examples of each page that calls clang, QEMU or the like."""

import os
import shutil

import pytest
from documents import pages, run_help_example, run_page


@pytest.mark.parametrize("page", pages(with_peers=True), ids=lambda page: page.name)
def test_page_runs(page, tmp_path, scripts_on_path, monkeypatch):
    tools = tmp_path / "tools"
    tools.mkdir()
    (tools / "clang").symlink_to(shutil.which("clang-22"))
    monkeypatch.setenv("PATH", str(tools), prepend=os.pathsep)
    run_page(page, tmp_path)


@pytest.mark.parametrize("name", ["cc", "c++", "run", "discover"])
def test_the_example_of_help_runs(name, tmp_path, scripts_on_path):
    run_help_example(name, tmp_path)
