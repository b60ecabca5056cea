"""Every command explains itself, and its example works."""

import re

import pytest
from documents import run_help_example

from imugi.cli.help import COMMANDS

WITH_CLANG = ("cc", "c++", "run", "discover")  # Their examples run among the peers.


@pytest.mark.parametrize("name", [name for name in COMMANDS if name not in WITH_CLANG])
def test_the_example_runs(name, tmp_path, scripts_on_path):
    run_help_example(name, tmp_path)


def test_the_overview_names_each_command_and_leads_to_its_help(imugi):
    assert re.findall(r"^  (\S+)", imugi().stdout, re.M) == list(COMMANDS)
    assert imugi("help", "c++").stdout == imugi("c++", "--help").stdout != ""
    assert "did you mean 'opt'" in imugi("help", "otp").stderr
