"""The page of `imugi explain`, used in a real browser."""

import shlex
from pathlib import Path

import pytest
from browsers import PATIENCE
from explain_pages import DEAD_STORES, INLINED, check_dags_as_built, nodes_in_steps, read_page
from playwright.sync_api import expect

EXAMPLES = Path(__file__).parents[2] / "examples"
SAMPLE = EXAMPLES.parent / "benchmarks/explain_sample.c"
MARKUP = "</script><img src=x onerror=document.title=1><!--&amp;$data"


@pytest.fixture(scope="module")
def histogram(imugi, tmp_path_factory):
    return explained(imugi, EXAMPLES / "histogram.c", tmp_path_factory.mktemp("explain"))


@pytest.fixture(scope="module")
def sample(imugi, tmp_path_factory):
    functions = ["--function=edit_distance", "--function=evaluate"]
    return explained(imugi, SAMPLE, tmp_path_factory.mktemp("explain"), *functions)


@pytest.fixture
def visit(browser):
    """Opens a page, which must then neither fail nor ask for any other file."""
    page = browser.new_page(viewport={"width": 1280, "height": 800}, color_scheme="light")
    page.set_default_timeout(1000 * PATIENCE)
    faults, requests = [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: requests.append(request.url))

    def go(path, address=""):
        page.goto(path.as_uri() + address)
        page.wait_for_selector("nav button", state="attached")
        return page

    yield go
    page.close()
    assert not faults and len({url.partition("#")[0] for url in requests}) == 1


def explained(imugi, source, folder, *flags):
    done = imugi("explain", source, "-o", folder / "page.html", *flags)
    assert done.returncode == 0, done.stderr
    return folder / "page.html"


def open_stage(page, title):
    page.locator("nav button").get_by_text(title, exact=True).first.click()


def every_stage(page):
    page.keyboard.press("Home")
    for title in page.locator("nav button span").all_inner_texts():
        assert page.inner_text("#title") == title
        yield title
        page.keyboard.press("ArrowRight")


def test_a_clicked_value_is_explained_and_lit_in_every_stage(visit, histogram):
    page = visit(histogram)
    open_stage(page, "input")
    page.locator('#view .row [data-value="%div"]').first.click()
    expect(page.locator("#source .owned")).to_contain_text("counts[x / 16]++")
    dark = [title for title in every_stage(page) if not page.locator("#view .lit").count()]
    assert dark == ["source"]
    expect(page.locator("#view .owned")).to_contain_text("srli")
    page.locator("#inspector button", has_text="instcombine").click()
    expect(page.locator("#view .removed.owned")).to_contain_text("sdiv")
    expect(page.locator("#view .added.owned")).to_contain_text("lshr")
    expect(page.locator("#inspector .range")).to_have_text("range [0, 6]")
    expect(page.locator("#inspector .bits")).to_have_text("0" * 29 + "???")
    expect(page.locator("#inspector .reason")).to_contain_text("icmp ult")
    expect(page.locator("#view .proof")).to_contain_text("label %if.then")


def test_a_register_leads_back_to_its_value(visit, histogram):
    page = visit(histogram)
    page.keyboard.press("End")
    page.locator("#view .row", has_text="srli").locator("[data-value]").first.click()
    expect(page.locator("#inspector .chosen")).to_have_text("%div")


def test_each_diff_turns_the_last_listing_into_this_one(visit, histogram):
    page = visit(histogram)
    diffs = [
        [page.locator(f"#view .row:not({other})").all_text_contents() for other in kinds]
        for kinds in [(".added", ".removed")]
        for _ in every_stage(page)
    ]
    page.keyboard.press("d")
    plain = [page.locator("#view .row").all_text_contents() for _ in every_stage(page)]
    assert [after for _, after in diffs] == plain
    changed = [index for index, (before, after) in enumerate(diffs) if before != after]
    unlike = [index for index in changed if diffs[index][0] != plain[index - 1]]
    assert len(changed) > 5 and len(unlike) < 3
    for index in unlike:
        page.locator("nav button").nth(index).click()
        expect(page.locator("#view .note")).to_contain_text("changed only attributes")


def test_the_keyboard_and_the_themes(visit, histogram):
    page = visit(histogram)
    page.keyboard.press("j")
    expect(page.locator("#side .loops li")).to_contain_text("%for.cond")
    page.keyboard.press("g")
    expect(page.locator("#side")).to_be_hidden()
    for key, name in [("n", "%data"), ("n", "%n"), ("p", "%data")]:
        page.keyboard.press(key)
        expect(page.locator("#inspector .chosen")).to_have_text(name)
    page.keyboard.press("Escape")
    expect(page.locator(".lit")).to_have_count(0)
    body = page.locator("body")
    expect(body).to_have_css("background-color", "rgb(255, 255, 255)")
    page.emulate_media(color_scheme="dark")
    expect(body).to_have_css("background-color", "rgb(20, 24, 31)")
    page.keyboard.press("t")
    expect(body).to_have_css("background-color", "rgb(255, 255, 255)")


def test_markup_in_ir_names_stays_text(visit, imugi, tmp_path):
    (tmp_path / "<b>.ll").write_text(
        f"""
        declare void @"g{MARKUP}"(ptr)
        define void @first() {{ ret void }}
        define i32 @"{MARKUP}"(i32 %"a{MARKUP}") {{
        "b{MARKUP}":
          %"s{MARKUP}" = alloca i32
          call void @"g{MARKUP}"(ptr %"s{MARKUP}")
          %"v{MARKUP}" = and i32 %"a{MARKUP}", 7
          ret i32 %"v{MARKUP}"
        }}"""
    )
    page = visit(explained(imugi, tmp_path / "<b>.ll", tmp_path))
    page.keyboard.press("]")
    expect(page.locator("#view")).to_contain_text(f'@"{MARKUP}"')
    page.locator("#view").get_by_text(f'%"v{MARKUP}"').first.click()
    for title in every_stage(page):
        assert MARKUP in page.text_content("#view") or title == "pipeline"  # It cuts long rows.
        assert page.locator("img").count() == 0
    expect(page.locator("#inspector .chosen")).to_have_text(f'%"v{MARKUP}"')
    assert page.locator("#functions option").all_text_contents() == ["first", MARKUP]
    assert "<b>.ll" in page.title() and "<b>.ll" in page.inner_text("#command")


def test_source_is_found_through_line_directives_and_stays_text(visit, imugi, tmp_path):
    line = f'const char *f(void) {{ return "{MARKUP}"; }}'
    (tmp_path / "in.c").write_text(f'#line 40 "other.c"\n{line}\n')
    page = visit(explained(imugi, tmp_path / "in.c", tmp_path, "-march=rv32imac", "-O0"))
    expect(page.locator("#view .row").last).to_have_text("2" + line)
    page.keyboard.press("p")
    page.keyboard.press("End")
    expect(page.locator("#view .owned").last).to_contain_text("ret")


def test_back_forward_and_a_pasted_link_each_show_their_step(visit, sample):
    page = visit(sample)
    title = page.locator("#title")
    open_stage(page, "sroa")
    page.locator("#view .added .name").first.click()  # A choice is no step of its own.
    open_stage(page, "isel")
    page.keyboard.press("]")
    expect(page.locator("#view")).to_contain_text("int evaluate")
    for expected in ["isel", "sroa", "source"]:
        page.go_back()
        expect(title).to_have_text(expected)
        expect(page.locator("#functions")).to_have_value("edit_distance")
    page.go_forward()
    expect(title).to_have_text("sroa")
    visit(sample, "#function=evaluate&stage=frame&value=%25stack")
    expect(page.locator("#side .lit")).to_have_text("%stack")


def test_a_reload_after_an_edit_returns_to_the_same_names(visit, imugi, tmp_path):
    source = tmp_path / "in.ll"
    source.write_text((EXAMPLES / "guard.ll").read_text())
    page = visit(explained(imugi, source, tmp_path))
    page.locator('#view [data-value="%small"]').first.click()
    open_stage(page, "regalloc")
    added = "define i32 @before(i32 %x) {\n ret i32 %x\n}\n"
    source.write_text(added + source.read_text().replace("entry:", "entry:\n %s = alloca i32"))
    explained(imugi, source, tmp_path)
    page.reload()
    expect(page.locator("#functions option")).to_have_count(2)
    expect(page.locator("#functions")).to_have_value("lookup")
    expect(page.locator("#title")).to_have_text("regalloc")
    expect(page.locator("#inspector .chosen")).to_contain_text("%small")


def overflow(frame):
    return frame.evaluate("each => each.scrollWidth - each.clientWidth")


def letter_size(frame):
    return frame.locator("text").first.evaluate(
        "text => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a"
    )


def test_a_wide_graph_is_legible_and_can_be_zoomed_panned_and_widened(visit, sample):
    page = visit(sample, "#function=evaluate&stage=sroa")
    frame = page.locator("#side .picture")
    assert letter_size(frame) >= 10 and overflow(frame) > 100
    box, left = frame.bounding_box(), frame.evaluate("each => each.scrollLeft")
    node = frame.locator(".box").first.bounding_box()
    page.mouse.move(node["x"] + 9, node["y"] + 9)
    page.mouse.down()
    page.mouse.move(node["x"] + 49, node["y"] + 9)
    page.mouse.up()
    assert frame.evaluate("each => each.scrollLeft") == left - 40
    expect(page.locator(".lit")).to_have_count(0)
    page.get_by_label("Full width").click()
    assert frame.bounding_box()["width"] > 1200 > box["width"]
    assert letter_size(frame) >= 11 and overflow(frame) == 0
    page.keyboard.press("Escape")
    page.get_by_label("Show it all").click()
    assert overflow(frame) == 0
    small = letter_size(frame)
    page.get_by_label("Zoom in").click()
    assert letter_size(frame) == pytest.approx(1.25 * small, rel=0.01)
    open_stage(page, "legalise")
    frames = page.locator("#view .picture")
    cut = frames.evaluate_all("all => all.map(each => each.scrollWidth - each.clientWidth)")
    assert len(cut) > 20 and not any(cut)


def test_a_narrow_window_shows_one_pane_at_a_time(visit, histogram):
    page = visit(histogram, "#stage=input")
    page.set_viewport_size({"width": 390, "height": 760})
    panes = {"Stages": "stages", "Picture": "side", "Source": "source", "Value": "inspector"}
    panes["Code"] = "view"
    for label, shown in panes.items():
        page.locator("#panes").get_by_text(label).click()
        assert [each for each in panes.values() if page.is_visible(f"#{each}")] == [shown]
        assert page.locator(f"#{shown}").bounding_box()["width"] == 390
        assert overflow(page.locator("html")) == 0
    page.get_by_label("Next stage").click()
    expect(page.locator("#title")).to_have_text("sroa")
    page.locator("#panes").get_by_text("Stages").click()
    open_stage(page, "assembly")
    expect(page.locator("#view .row", has_text="srli")).to_be_visible()


def test_selected_text_does_not_block_a_click_and_selecting_chooses_nothing(visit, histogram):
    page = visit(histogram, "#stage=input")
    row = page.locator("#view .row", has_text="alloca").first.bounding_box()
    page.mouse.move(row["x"] + 30, row["y"] + 9)
    page.mouse.down()
    page.mouse.move(row["x"] + 200, row["y"] + 9)
    page.mouse.up()
    assert page.evaluate("String(getSelection())")
    expect(page.locator(".owned")).to_have_count(0)
    open_stage(page, "isel")
    expect(page.locator("#title")).to_have_text("isel")


def test_arrows_scroll_a_picture_and_the_browser_keeps_its_keys(visit, sample):
    page = visit(sample, "#function=evaluate&stage=sroa")
    frame = page.locator("#side .picture")
    frame.focus()
    frame.evaluate("each => each.scrollTo(0, 0)")
    page.keyboard.press("ArrowRight")
    expect(frame).not_to_have_js_property("scrollLeft", 0)
    expect(page.locator("#title")).to_have_text("sroa")
    page.evaluate("addEventListener('keydown', key => (window.isTaken = key.defaultPrevented))")
    for key, is_ours in [("Meta+[", False), ("Control+[", False), ("Control+Alt+[", True)]:
        expect(page.locator("#functions")).to_have_value("evaluate")
        page.keyboard.press(key)
        assert page.evaluate("isTaken") == is_ours
    expect(page.locator("#functions")).to_have_value("edit_distance")


def test_a_store_keeps_its_line_when_it_leaves_its_loop(visit, sample):
    page = visit(sample, "#function=edit_distance&stage=licm+%232")
    page.locator("#view .added", has_text="store").get_by_text("store").click()
    expect(page.locator("#source .owned")).to_have_text("149    row[0] = i;")


def test_a_line_lights_its_instructions_or_says_why_there_are_none(visit, imugi, tmp_path):
    (tmp_path / "in.c").write_text(INLINED)
    page = visit(explained(imugi, tmp_path / "in.c", tmp_path), "#function=f&stage=assembly")
    lit, why = page.locator("#view .owned"), page.locator("#why")
    for line, instruction in [(2, "slli"), (8, "slli"), (6, "bge")]:
        page.locator(f'#source [data-place="{line}"]').click()
        expect(lit.filter(has_text=instruction)).to_have_count(1)
    expect(why).to_contain_text("selection made it part of what is lit")
    page.locator('#source [data-place="5"]').click()
    expect(why).to_contain_text("Line 5 has no code left")
    open_stage(page, "input")
    expect(why).to_be_hidden()
    page.locator('#source [data-place="2"]').click()
    expect(why).to_contain_text("no code here yet: it comes with inline")
    page.locator('#view [data-value="%cmp"]').first.click()
    page.keyboard.press("End")
    expect(lit).to_contain_text("bge")


def test_a_store_has_a_life_that_names_the_run_which_removed_it(visit, imugi, tmp_path):
    (tmp_path / "in.ll").write_text(DEAD_STORES)
    page = visit(explained(imugi, tmp_path / "in.ll", tmp_path, "--passes=dse,instsimplify,dse"))
    for number, remover in [(1, "dse #1"), (2, "dse #2")]:
        open_stage(page, "input")
        page.locator("#view .row", has_text=f"store i32 {number}").get_by_text("store").click()
        expect(page.locator(".life dt")).to_have_text(["input", remover])
        expect(page.locator(".life dd").last).to_have_text("removed")
    page.locator(".life button").last.click()
    expect(page.locator("#summary")).to_contain_text("Run 2 of 2")
    expect(page.locator("nav [aria-current=true]")).to_contain_text("dse #2")


def test_the_dags_as_built_are_whole(visit, sample):
    for story in read_page(sample).values():
        check_dags_as_built(story.stage("legalise")["blocks"])
    page = visit(sample, "#function=evaluate&stage=legalise")
    block = page.locator(".dags", has_text="bb.0 entry")
    block.get_by_text("Each step").click()
    nodes = nodes_in_steps(block.locator("pre").inner_text())
    drawn = " ".join(block.locator("figure").first.locator("text").all_text_contents())
    assert nodes and all(f"{node}:" in drawn for node in nodes)


def test_the_header_has_the_flags_and_a_remark_leads_to_its_instruction(visit, imugi, tmp_path):
    flags = ["-march=rv32im", f"-load={EXAMPLES / 'cheap_remainder.py'}"]
    flags.append("--passes=sroa,cheap-remainder")
    path = explained(imugi, EXAMPLES / "buckets.c", tmp_path, *flags)
    page = visit(path, "#stage=cheap-remainder")
    expect(page.locator("#command")).to_contain_text(f"buckets.c -O2 {shlex.join(flags)}")
    page.locator(".remarks li", has_text="not negative").get_by_text("srem").click()
    expect(page.locator("#source .owned")).to_contain_text("return key % BUCKETS")
