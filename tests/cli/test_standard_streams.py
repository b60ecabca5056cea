"""Standard streams that are closed, full, or in a narrow encoding."""

import os
import subprocess
import sys

import pytest


def run(words, folder):
    command = ["sh", "-c", f'"$0" -m imugi {words}', sys.executable]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return done.returncode, done.stdout, done.stderr


def test_a_message_never_goes_to_the_output(tmp_path):
    assert run("llc absent.ll 2>&-", tmp_path) == (1, "", "")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("words", ["--version", "opt -print-passes"])
def test_a_full_disk_is_no_bug_of_ours(tmp_path, words):
    status, _, message = run(f"{words} >/dev/full", tmp_path)
    assert (status, message) == (1, "imugi: error: cannot write: No space left on device\n")


def test_a_letter_that_the_locale_lacks_is_escaped(tmp_path, monkeypatch):
    plugin = 'import imugi\nimugi.Option("mine", 1, "\\ud55c")\n'
    (tmp_path / "plugin.py").write_text(plugin)
    monkeypatch.setenv("PYTHONIOENCODING", "latin-1")
    status, output, _ = run("opt -load=plugin.py --help", tmp_path)
    assert status == 0 and "\\ud55c" in output
