"""The benchmarks that the docs show do run. Their figures are not looked at."""

import subprocess
import sys

import pytest
from documents import ROOT, slow_commands

BENCHMARKS = [words[1:] for words in slow_commands() if words[0] != "make"]


@pytest.mark.parametrize("words", BENCHMARKS, ids=" ".join)
def test_a_benchmark_runs_on_one_program(words, tmp_path):
    (tmp_path / "docs").mkdir()
    command = [sys.executable, ROOT / words[0], *words[1:], "--only=^loops$", "--runs=1"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "| geometric mean |" in done.stdout
