"""Runs the examples of each page that needs only Imugi."""

import re

import pytest
from documents import PAGES, commands, matches, pages, run_page


@pytest.mark.parametrize("page", pages(with_peers=False), ids=lambda page: page.name)
def test_page_runs(page, tmp_path, scripts_on_path):
    run_page(page, tmp_path)


def prose(page):
    return re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.S)


def test_links_lead_somewhere():
    links = [
        (page, target)
        for page in PAGES
        for target in re.findall(r"\]\(([\w./-]+)(?:#[\w-]*)?\)", prose(page))
    ]
    assert links
    assert [(page.name, to) for page, to in links if not (page.parent / to).exists()] == []


def test_output_is_really_compared():
    assert list(commands("$ a \\\n  b\nc\n$ d\n")) == [("a \\\n  b", "c\n"), ("d", "")]
    assert matches("a\n...\nd ... f\n", "a\nb\nc\nd e f\n")
    assert matches("a\n...\nb\n", "a\nb\n")
    assert not matches("a\n...\nd\n", "a\nb\n")
    assert not matches("", "surprise\n")
