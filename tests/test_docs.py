"""Runs the examples of each page that needs only Imugi."""

import re

import pytest
from documents import PAGES, ROOT, commands, matches, pages, run_page, slow_commands, statuses


@pytest.mark.parametrize("page", pages(with_peers=False), ids=lambda page: page.name)
def test_page_runs(page, tmp_path, scripts_on_path):
    run_page(page, tmp_path)


def prose(page):
    return re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.S)


def anchors(page):
    text = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.S)
    headings = re.findall(r"^#+ (.*)", text, re.M)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def links(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", prose(page)):
        yield (page.parent / (path or page.name)).resolve(), anchor


def test_links_lead_somewhere():
    every = [*PAGES, ROOT / "CHANGELOG.md", *ROOT.glob("examples/*/README.md")]
    found = [(page.name, to, anchor) for page in every for to, anchor in links(page)]
    assert found
    assert [each for each in found if not each[1].exists()] == []
    assert [each for each in found if each[2] and each[2] not in anchors(each[1])] == []


def test_the_readme_leads_to_every_page():
    linked = {to for to, _ in links(ROOT / "README.md")}
    assert [page.name for page in ROOT.glob("docs/*.md") if page.resolve() not in linked] == []


def test_each_slow_command_is_run_by_ci_or_is_a_benchmark():
    """`.ci/run` makes the targets. A peer test runs each benchmark, on one program."""
    script = (ROOT / ".ci" / "run").read_text()
    targets = re.search(r"^for target in (.*); do", script, re.M)[1].split()
    for target, needed in re.findall(r"^([\w-]+): (.*)", (ROOT / "Makefile").read_text(), re.M):
        targets += needed.split() if target in targets else []
    assert slow_commands()
    for program, first, *rest in slow_commands():
        if program == "make":
            assert {first, *rest} <= set(targets)
        else:
            assert program.endswith("python") and first.startswith("benchmarks/")


def test_output_is_really_compared():
    assert list(commands("$ a \\\n  b\nc\n$ d\n")) == [("a \\\n  b", "c\n"), ("d", "")]
    assert matches("a\n...\nd ... f\n", "a\nb\nc\nd e f\n")
    assert matches("a\n...\nb\n", "a\nb\n")
    assert not matches("a\n...\nd\n", "a\nb\n")
    assert not matches("", "surprise\n")
    assert matches("a\n...\n1,000 cycles\n", "a\nb\n1,090 cycles\n")
    assert not matches("...1,000 cycles\n", "21,000 cycles\n")
    assert not matches("1,000 cycles\n", "880 cycles\n")
    assert not matches("1,000 lanes\n", "1,001 lanes\n")


def test_a_command_that_shows_an_error_must_fail():
    assert statuses("imugi opt bad.ll", "bad.ll:1:1: error: no\n") == [1]
    assert 1 not in statuses("imugi opt good.ll", "no pass was found wrong\n")
