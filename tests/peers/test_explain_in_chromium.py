"""The page of `imugi explain`, used in a real browser."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

EXAMPLES = Path(__file__).parents[2] / "examples"
FLAGS = [
    *["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"],
    *["--disable-background-networking", "--disable-component-update"],
]
MARKUP = "</script><img src=x onerror=document.title=1><!--&amp;$data"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or pytest.fail("these tests need chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture(scope="module")
def histogram(imugi, tmp_path_factory):
    return explained(imugi, EXAMPLES / "histogram.c", tmp_path_factory.mktemp("explain"))


@pytest.fixture
def visit(browser):
    """Opens a page, which must then neither fail nor ask for any other file."""
    page = browser.new_page(viewport={"width": 1360, "height": 760}, color_scheme="light")
    faults, requests = [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: requests.append(request.url))

    def go(path):
        page.goto(path.as_uri())
        page.wait_for_selector("nav button")
        return page

    yield go
    page.close()
    assert not faults and len(requests) == 1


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
    assert len(changed) > 5 and all(diffs[index][0] == plain[index - 1] for index in changed)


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
    for _ in every_stage(page):
        assert MARKUP in page.text_content("#view")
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
