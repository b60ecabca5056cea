"""The page of `imugi explain` and the playground, in a second browser."""

import json

import pytest
from browsers import ROOT, firefox
from explain_pages import DEAD_STORES, INLINED, nodes_in_steps

RIGHT, CONTROL, ALT, META = "\ue014", "\ue009", "\ue00a", "\ue03d"


@pytest.fixture(scope="module")
def shared_tab():
    with firefox() as opened:
        yield opened


@pytest.fixture
def tab(shared_tab):
    """Blank, or a test might find what it waits for in the page of the test before."""
    shared_tab.visit("about:blank")
    return shared_tab


def explained(imugi, source, folder, *flags):
    done = imugi("explain", source, "-o", folder / "page.html", *flags)
    assert done.returncode == 0, done.stderr
    return (folder / "page.html").as_uri()


@pytest.fixture(scope="module")
def sample(imugi, tmp_path_factory):
    functions = ["--function=edit_distance", "--function=evaluate"]
    source = ROOT / "benchmarks/explain_sample.c"
    return explained(imugi, source, tmp_path_factory.mktemp("explain"), *functions)


def shows(tab, selector, text):
    tab.until(f"$({selector!r}, {text!r})")


def test_pictures_keys_history_and_a_narrow_window(tab, sample):
    tab.visit(f"{sample}#function=evaluate&stage=sroa&line=171")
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
    tab.visit(f"{sample}#function=evaluate&stage=frame&value=%25stack", width=390)
    tab.until("$('#title').textContent === 'frame' && $('#view').offsetWidth === 390")
    tab.click("#panes [data-pane=side]")
    tab.until("$('#side .lit').offsetWidth && !$('#view').offsetWidth")


def test_a_wide_graph_is_legible_and_a_dag_is_not_cut(tab, sample):
    tab.visit(f"{sample}#function=evaluate&stage=sroa")
    text = "$('#side .picture text')"
    size = f"{text} && parseFloat(getComputedStyle({text}).fontSize) * {text}.getScreenCTM().a"
    before = tab.until(size)
    assert before >= 10
    tab.click("#side [aria-label='Zoom in']")
    tab.until(f"({size}) > {before * 1.2}")
    tab.click("nav button", "legalise")
    frames = "[...document.querySelectorAll('#view .picture')]"
    tab.until(f"{frames}.length > 20 && {frames}.every(f => f.scrollWidth === f.clientWidth)")


def test_selected_text_does_not_block_a_click(tab, sample):
    tab.visit(f"{sample}#function=evaluate&stage=input")
    tab.until("$('#view .row') && (getSelection().selectAllChildren($('#view .row')), true)")
    tab.click("nav button", "isel")
    shows(tab, "#title", "isel")


def test_the_browser_keeps_its_keys(tab, sample):
    tab.visit(f"{sample}#function=evaluate&stage=sroa")
    shows(tab, "#title", "sroa")
    # This listener comes after the page's. It then stops the key, which may mean Back.
    note = "{ if (key.key === '[') { taken.push(key.defaultPrevented); key.preventDefault(); } }"
    tab.until(f"(window.taken = [], addEventListener('keydown', key => {note}), true)")
    for keys in [(META, "["), (CONTROL, "[")]:
        tab.press(*keys)
    assert tab.until("taken.length === 2 && taken.join()") == "false,false"
    assert tab.until("$('#functions').value") == "evaluate"
    tab.press(CONTROL, ALT, "[")
    tab.until("$('#functions').value === 'edit_distance'")


def test_a_store_has_a_life_that_names_the_run_which_removed_it(tab, imugi, tmp_path):
    (tmp_path / "in.ll").write_text(DEAD_STORES)
    tab.visit(explained(imugi, tmp_path / "in.ll", tmp_path, "--passes=dse,instsimplify,dse"))
    for number, remover in [(1, "dse #1"), (2, "dse #2")]:
        tab.click(f"#view [data-owner='store {number}'] .opcode")
        tab.until(f"$('.life').textContent.endsWith('{remover}removed')")
    tab.click(".life button", "dse #2")
    shows(tab, "#summary", "Run 2 of 2")
    shows(tab, "nav [aria-current=true]", "dse #2")


def test_the_dags_as_built_are_whole(tab, sample):
    tab.visit(f"{sample}#function=evaluate&stage=legalise")
    texts = """$('.dags') && JSON.stringify([...document.querySelectorAll('.dags')].map((block) => [
      block.querySelector('pre')?.textContent ?? '',
      [...block.querySelector('figure').querySelectorAll('text.quiet')]
        .filter((each) => each.getBBox().width).map((each) => each.textContent.split(':')[0]),
    ]))"""
    blocks = json.loads(tab.until(texts))
    assert len(blocks) > 10 and nodes_in_steps(blocks[0][0])
    assert all(nodes_in_steps(steps) <= set(drawn) for steps, drawn in blocks)


def test_a_store_keeps_its_line_and_has_a_life(tab, sample):
    tab.visit(f"{sample}#function=edit_distance&stage=licm+%232")
    tab.click("#view .added *", "store")
    shows(tab, "#source .owned", "row[0] = i;")
    shows(tab, ".life dt", "licm #2")


def test_a_line_lights_its_instructions_or_says_why_there_are_none(tab, imugi, tmp_path):
    (tmp_path / "in.c").write_text(INLINED)
    tab.visit(f"{explained(imugi, tmp_path / 'in.c', tmp_path)}#function=f&stage=assembly")
    for line, instruction in [(2, "slli"), (6, "bge")]:
        tab.click(f'#source [data-place="{line}"]')
        shows(tab, "#view .owned", instruction)
    tab.click('#source [data-place="5"]')
    shows(tab, "#why", "Line 5 has no code left")


def test_a_reload_after_an_edit_returns_to_the_same_names(tab, imugi, tmp_path):
    source = tmp_path / "in.ll"
    source.write_text((ROOT / "examples/guard.ll").read_text())
    tab.visit(explained(imugi, source, tmp_path))
    tab.click('#view [data-value="%small"]')
    tab.click("nav button", "regalloc")
    shows(tab, "#title", "regalloc")
    source.write_text("define i32 @before(i32 %x) {\n ret i32 %x\n}\n" + source.read_text())
    explained(imugi, source, tmp_path)
    tab.send("browsingContext.reload", context=tab.top, wait="complete")
    tab.until("$('#functions').length === 2 && $('#functions').value === 'lookup'")
    shows(tab, "#title", "regalloc")
    shows(tab, "#inspector .chosen", "%small")


def test_the_playground(tab, playground):
    tab.visit(playground)
    tab.until("$('body:is([data-state=done], [data-state=error], [data-state=stopped])')")
    assert tab.until("document.body.dataset.state + $('#output').textContent") == "done"
    tab.until("$('#inspector').textContent.includes('always 0')", tab.frame())
    tab.click("#flags .cm-content")
    tab.type(" -march=rv32i")
    tab.until("$('#command').textContent === 'program.ll -O2 -march=rv32i'", tab.frame())
