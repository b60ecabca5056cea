"""The examples' own lit tests."""

import os
import subprocess
from pathlib import Path

SUITE = Path(__file__).parent.parent / "examples" / "tests"


def test_lit_suite_passes(tmp_path, scripts_on_path):
    environment = {**os.environ, "LIT_OUTPUT": str(tmp_path)}
    done = subprocess.run(["lit", "-v", SUITE], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("PASS: examples") == len(list(SUITE.glob("*.ll"))) > 0
