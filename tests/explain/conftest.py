from pathlib import Path

import pytest
from explain_pages import read_page

from imugi.cli.main import run_command


@pytest.fixture
def explain(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text, *flags):
        Path("in.ll").write_text(text, encoding="utf-8")
        assert run_command(["explain", "in.ll", *flags]) == 0
        return read_page(Path("in.html"))

    return run
