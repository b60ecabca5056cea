"""The assignments in examples/course: their lit tests, and that they keep to the manual."""

import ast
import os
import re
import subprocess

import pytest
from documents import ROOT

import imugi

COURSE = ROOT / "examples" / "course"
SOLUTIONS = sorted(COURSE.glob("*.py"))
PYTHONS = {name for kind in (str, list, dict, set, ROOT) for name in dir(kind)}
PYTHONS |= set("argv exit findall sub sin cos".split())


def test_each_has_a_lit_test_that_passes(tmp_path, scripts_on_path):
    environment = {**os.environ, "LIT_OUTPUT": str(tmp_path)}
    command = ["lit", "-v", COURSE / "tests"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    passed = re.findall(r"PASS: course :: (\w+)", done.stdout)
    assert sorted(passed) == [each.stem for each in SOLUTIONS], done.stdout + done.stderr
    assert len(passed) == 10


@pytest.mark.parametrize("path", SOLUTIONS, ids=lambda path: path.stem)
def test_each_uses_only_documented_names(path):
    documented = set(
        re.findall(r"`(\w+)", (ROOT / "docs/reference.md").read_text(encoding="utf-8"))
    )
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module.startswith("imugi"):
            assert node.module == "imugi" and {each.name for each in node.names} <= {*imugi.__all__}
        elif isinstance(node, ast.Import):
            assert not any(each.name.startswith("imugi") for each in node.names)
    members = [node for node in nodes if isinstance(node, ast.Attribute)]
    own = {node.attr for node in members if getattr(node.value, "id", "") == "self"}
    assert {node.attr for node in members} - own - PYTHONS - documented == set()
