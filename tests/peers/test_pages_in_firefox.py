"""What differs most between browsers: history, keys, layout, and the playground's worker."""

import pytest
from browsers import ROOT, firefox

RIGHT = "\ue014"


@pytest.fixture(scope="module")
def tab():
    with firefox() as opened:
        yield opened


def test_the_explain_page(tab, imugi, tmp_path):
    page = tmp_path / "page.html"
    sample = ROOT / "benchmarks/explain_sample.c"
    assert imugi("explain", sample, "--function=evaluate", "-o", page).returncode == 0
    tab.visit(f"{page.as_uri()}#stage=sroa&line=171")
    tab.until("$('#title').textContent === 'sroa' && $('#view .owned')")
    left = tab.until("($('#side .picture').focus(), $('#side .picture').scrollLeft)")
    tab.type(RIGHT)
    tab.until(f"$('#side .picture').scrollLeft > {left} && $('#title').textContent === 'sroa'")
    tab.click("[data-action=widen]")
    tab.until("$('#side .picture').clientWidth > 1200")
    tab.type("wj")
    tab.until("$('#title').textContent === 'simplifycfg'")
    tab.send("browsingContext.traverseHistory", context=tab.top, delta=-1)
    tab.until("$('#title').textContent === 'sroa'")
    tab.visit(f"{page.as_uri()}#stage=frame&value=%25stack", width=390)
    tab.until("$('#title').textContent === 'frame' && $('#view').offsetWidth === 390")
    tab.click("#panes [data-pane=side]")
    tab.until("$('#side .lit').offsetWidth && !$('#view').offsetWidth")


def test_the_playground(tab, playground):
    tab.visit(playground)
    tab.until("$('body:is([data-state=done], [data-state=error], [data-state=stopped])')")
    assert tab.until("document.body.dataset.state + $('#output').textContent") == "done"
    tab.until("$('#inspector').textContent.includes('always 0')", tab.frame())
    tab.click("#flags .cm-content")
    tab.type(" -march=rv32i")
    tab.until("$('#command').textContent === 'program.ll -O2 -march=rv32i'", tab.frame())
