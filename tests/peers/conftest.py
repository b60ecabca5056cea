import subprocess

import pytest


@pytest.fixture(scope="session")
def browser():
    """Chromium, for all the tests that need it."""
    from browsers import PATIENCE, chromium
    from playwright.sync_api import expect

    expect.set_options(timeout=1000 * PATIENCE)
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="session")
def playground():
    """The address of the playground, on loopback."""
    from browsers import served_playground

    with served_playground() as address:
        yield address


@pytest.fixture
def shell(tmp_path, scripts_on_path):
    """`shell(command, files, status)` writes the files, and gives all that the command prints."""

    def run(command, files=None, status=0):
        for name, text in (files or {}).items():
            (tmp_path / name).write_text(text)
        done = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run
