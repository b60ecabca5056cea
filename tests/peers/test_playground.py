"""The playground, used in Chromium. Python is slow to start there, so most tests share a page."""

import json
import re
import shlex
import tomllib
import zlib
from base64 import urlsafe_b64encode

import pytest
from browsers import PATIENCE, PLAYGROUND, ROOT, file_of
from explain_pages import read_page
from playwright.sync_api import expect

EXAMPLES = tomllib.loads((ROOT / "playground/examples.toml").read_text(encoding="utf-8"))
MARKUP = "</script><img src=x onerror=document.title=1>"
HEADERS = """assert complex ctype errno fenv float inttypes iso646 limits locale math setjmp signal
stdalign stdarg stdatomic stdbool stddef stdint stdio stdlib stdnoreturn string tgmath
time""".split()
MEDDLER = """import atexit, imugi, logging, math
imugi.rule("x & 128", "x ^ 77")
imugi.add_to_pipeline("instcombine", at="start")
logging.warning("first")
atexit.register(print, "at exit")
math.pi = 3
"""


class Visit:
    """A browser profile of its own, which must neither fail nor ask another host for anything."""

    def __init__(self, browser, address):
        self.address = address
        self.context = browser.new_context(viewport={"width": 1440, "height": 860})
        self.context.set_default_timeout(1000 * PATIENCE)
        self.page = self.context.new_page()
        self.view = self.page.frame_locator("#view")
        self.requests, self.faults = [], []
        self.context.on("request", lambda request: self.requests.append(request.url))
        self.page.on("pageerror", lambda error: self.faults.append(error))

    def close(self):
        self.context.close()
        assert not self.faults
        assert all(url.startswith((self.address, "blob:")) for url in self.requests)

    def open(self, name):
        """An example, as it was before any edit."""
        self.page.goto(f"{self.address}#{name}")
        expect(self.page.locator("#examples")).to_have_value(name)
        self.page.click("#reset")
        expect(self.page.locator("body")).not_to_have_attribute("data-state", "busy")
        state = self.page.get_attribute("body", "data-state")
        assert state == "done", self.page.text_content("#output")

    def wait(self, state):
        expect(self.page.locator("body")).to_have_attribute("data-state", state)

    def write(self, **texts):
        for editor, text in texts.items():
            self.page.locator(f"#{editor} .cm-content").focus()
            self.page.keyboard.press("ControlOrMeta+a")
            self.page.keyboard.insert_text(text)

    def marked(self, editor):
        return self.page.locator(f"#{editor} .cm-lintRange-error")


@pytest.fixture(scope="module")
def shared(browser, playground):
    visit = Visit(browser, playground)
    yield visit
    visit.close()


@pytest.fixture
def fresh(browser, playground):
    visit = Visit(browser, playground)
    yield visit
    visit.close()


def link(**work):
    work = {"language": "ll", "program": "", "plugin": "", "flags": "", "view": ""} | work
    return "v1." + urlsafe_b64encode(zlib.compress(json.dumps(work).encode())).decode().rstrip("=")


def test_the_lock_file_names_no_host():
    assert "://" not in (ROOT / "playground/package-lock.json").read_text()


def test_each_library_comes_with_its_licence(playground):
    _, *parts = re.split("^==== ", (PLAYGROUND / "licences.txt").read_text("utf-8-sig"), flags=re.M)
    texts = {part.split()[0]: part.partition("\n")[2] for part in parts}
    assert all(text.strip() for text in texts.values())
    for name, words in {
        "Pyodide": "Mozilla Public License",
        "Python": "PYTHON SOFTWARE FOUNDATION LICENSE",
        "clang": "LLVM Exceptions",
        "musl's": "Rich Felker",
        "@codemirror/view": "MIT License",
        "grandalf": "Eclipse Public License",
    }.items():
        assert words in texts[name]


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_gives_the_assembly_of_the_command_line(shared, imugi, tmp_path, name):
    example = EXAMPLES[name]
    flags = shlex.split(example["flags"])
    flags += [f"-load={example['plugin']}"] if "plugin" in example else []
    path = tmp_path / "page.html"
    done = imugi("explain", example["program"], *flags, "-o", path, cwd=ROOT / "examples")
    assert done.returncode == 0, done.stderr
    shared.open(name)
    view = shared.view
    assert shared.page.text_content("#output") == done.stderr.rstrip()
    expect(view.locator("#title")).to_have_text(re.search(r"stage=([\w-]+)", example["view"])[1])
    expect(view.locator("#why")).to_be_hidden()
    stories = read_page(path)
    expect(view.locator("#functions option")).to_have_text(list(stories))
    for function, story in stories.items():
        view.locator("#functions").select_option(function)
        expect(view.locator("#previous")).to_be_disabled()
        view.locator("nav button").last.click()
        expect(view.locator("#title")).to_have_text("assembly")
        assembly = story.texts(story.stage("assembly"))
        assert view.locator("#view .row").all_text_contents() == assembly


def test_an_error_after_text_that_is_not_ascii_is_marked_at_its_word(shared):
    shared.open("guard")
    shared.write(program='define i32 @"한😀😀"() { ret i32 %nowhere }')
    expect(shared.marked("program")).to_have_text("%nowhere")
    shared.open("vectors")
    shared.write(program='int f(void) { return "한글 😀"[0] + missing + 1000000; }')
    expect(shared.marked("program")).to_have_text("missing")


def test_a_student_is_told_what_to_do_here(shared):
    output = shared.page.locator("#output")
    shared.open("guard")
    shared.write(program=(ROOT / "examples/buckets.c").read_text())
    expect(output).to_contain_text("choose program.c above the editor")
    shared.open("pass")
    shared.write(program=(ROOT / "examples/guard.ll").read_text())
    expect(output).to_contain_text("choose program.ll above the editor")
    for flags, said in [("-x c++", "-x cannot"), ("-oa.s", "-oa.s cannot"), ("-I", "-I needs")]:
        shared.write(flags=flags)
        expect(output).to_contain_text(f"error: {said}")
    shared.write(flags="--passes=nonsense")
    expect(output).to_contain_text("-print-passes lists them")
    shared.write(flags="--passes=nonsense -print-passes")
    expect(output).to_contain_text("instcombine")
    expect(output).to_contain_text("cheap-remainder")


def test_vector_intrinsics_can_be_used(shared):
    shared.open("vectors")
    shared.view.locator("nav").get_by_text("assembly").click()
    shared.write(
        program="""#include <riscv_vector.h>
        vint32m1_t f(vint32m1_t a, size_t n) { return __riscv_vrsub_vx_i32m1(a, 7, n); }"""
    )
    expect(shared.view.locator("#view")).to_contain_text("vrsub.vi")


def test_errors_are_marked_at_their_lines(shared):
    shared.open("guard")
    shared.write(program="define i32 @f() {\n  ret i32 %nowhere\n}")
    expect(shared.marked("program")).to_have_text("%nowhere")
    shared.open("pass")
    original = (ROOT / "examples/buckets.c").read_text()
    shared.write(program="int f(void) {\n  return missing;\n}")
    expect(shared.marked("program")).to_have_text("missing")
    shared.write(program=original, plugin="x = 1\nx.colour\ny = 2")
    expect(shared.marked("plugin")).to_have_text("x.colour")
    expect(shared.marked("program")).to_have_count(0)
    shared.write(plugin="x = 1\ndef f(:")
    expect(shared.page.locator("#output")).to_contain_text("SyntaxError")
    assert "".join(shared.marked("plugin").all_text_contents()) == "def f(:"
    shared.write(plugin="\n")  # Nothing is left of an earlier plug-in.
    expect(shared.marked("flags")).to_have_text("cheap-remainder")
    shared.write(flags="-O2 -fnonsense")
    expect(shared.marked("flags")).to_have_text("-fnonsense")
    shared.write(flags="-O2 -gsplit-dwarf -g")
    expect(shared.page.locator("#output")).to_contain_text("-gsplit-dwarf is not supported")


def test_the_c_headers_are_those_of_risc_v(shared):
    shared.open("loops")
    program = "".join(f"#include <{name}.h>\n" for name in HEADERS)
    program += "long long f(void) { return LONG_MAX / 1000 + sizeof(int64_t) + FE_UPWARD; }"
    for march, value in [("rv32gc", 2**31 // 1000 + 11), ("rv64gc", 2**63 // 1000 + 11)]:
        shared.write(program=program, flags=f"-march={march}")
        expect(shared.view.locator("#command")).to_contain_text(march)
        shared.view.locator("nav").get_by_text("input").click()
        expect(shared.view.locator("#view")).to_contain_text(f"ret i64 {value}")


def test_a_plug_in_that_fails_is_told_why_and_output_stays_text(shared):
    shared.open("guard")
    output = shared.page.locator("#output")
    shared.write(plugin=f"print({MARKUP!r})\nimport z3")
    expect(output).to_contain_text("proofs and simulation cannot run in the playground")
    assert MARKUP in output.text_content() and not shared.page.locator("#output *").count()
    shared.write(plugin="import subprocess\nsubprocess.run(['ls'])")
    expect(output).to_contain_text("the playground can run no program but clang")
    shared.write(plugin="import js\njs.eval('1')")  # The page's policy holds in the worker too.
    expect(output).to_contain_text("Content Security Policy")
    shared.write(plugin="def walk():\n    print('.' * 500)\n    return walk()\nwalk()")
    expect(output).to_contain_text(re.compile(r"\(and more\).*RecursionError", re.S))
    assert len(output.text_content()) <= 100_000
    marked = "".join(shared.marked("plugin").all_text_contents())
    assert marked in ("print('.' * 500)", "return walk()")
    shared.write(plugin="x = 1\nx is 1")
    expect(output).to_contain_text(re.compile("SyntaxWarning.*x is 1", re.S))


def test_a_plug_in_leaves_nothing_for_the_next(shared):
    shared.open("guard")
    output, code = shared.page.locator("#output"), shared.view.locator("#view")
    shared.view.locator("nav").get_by_text("assembly").click()
    expect(shared.view.locator("#title")).to_have_text("assembly")
    plain = code.text_content()
    shared.write(plugin=MEDDLER)
    expect(output).to_have_text("WARNING:root:first\nat exit")
    expect(code).to_contain_text("77")
    shared.write(plugin="import logging\nlogging.warning('second')")
    expect(output).to_have_text("WARNING:root:second")
    expect(code).to_have_text(plain)
    shared.open("guard")
    shared.write(plugin="import math\nprint(math.pi > 3)")
    expect(output).to_have_text("True")


def test_other_tabs_links_and_playgrounds_leave_saved_work_alone(shared):
    shared.open("guard")
    tab = shared.context.new_page()
    tab.route("**/compiler/*", lambda route: route.abort())  # This tab need not compile.
    tab.goto(shared.address + "#guard")
    flags = tab.locator("#flags .cm-content")
    expect(flags).to_have_text("-O2")  # The editor is there before the example has come.
    flags.fill("-O1")
    expect(flags).to_have_text("-O1")
    shared.page.wait_for_function("() => Object.values(localStorage).join().includes('-O1')")
    shared.view.locator("nav").get_by_text("regalloc").click()
    tab.wait_for_function("() => Object.values(localStorage).join().includes('regalloc')")
    for address, message in [("v2.abc", "format v2"), (link()[:-9], "damaged")]:
        tab.goto(f"{shared.address}#{address}")
        expect(tab.locator("#status")).to_contain_text(message)
    tab.goto(shared.address)
    expect(flags).to_have_text("-O1")
    tab.route(
        "**/week2/*",
        lambda route: route.fulfill(path=file_of(route.request.url.replace("week2/", ""))),
    )
    tab.goto(shared.address + "week2/index.html#guard")
    expect(flags).to_have_text("-O2")
    tab.close()


def test_an_edit_keeps_the_stage_and_back_returns_to_the_last(shared):
    shared.open("guard")
    view = shared.view
    for title in ["isel", "assembly"]:
        view.locator("nav").get_by_text(title).click()
    shared.write(program=(ROOT / "examples/guard.ll").read_text().replace("100", "200"))
    expect(view.locator("#view")).to_contain_text("200")
    expect(view.locator("#title")).to_have_text("assembly")
    shared.page.evaluate("history.back()")
    expect(view.locator("#title")).to_have_text("isel")


def test_a_narrow_window_shows_one_pane_at_a_time(shared):
    shared.open("guard")
    page = shared.page
    page.set_viewport_size({"width": 390, "height": 760})
    panes = {"Program": "#program", "Plug-in": "#plugin", "Result": "#view"}
    for label, shown in panes.items():
        page.locator("nav").get_by_text(label).click()
        assert [each for each in panes.values() if page.is_visible(each)] == [shown]
        assert page.locator(shown).bounding_box()["width"] == 390
        assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.set_viewport_size({"width": 1440, "height": 860})


def test_a_first_visit_a_plug_in_that_never_ends_and_a_reload(fresh):
    page = fresh.page
    page.goto(fresh.address)
    expect(page.locator("#progress")).to_have_js_property("position", 1)
    fresh.wait("done")
    urls = {url for url in fresh.requests if url.startswith("http")}
    files = {file_of(url) for url in urls}
    names = [each.name for each in files]
    assert "imugi.zip.z" in names and not re.search("clang|llvm", " ".join(names))
    # No script of an earlier build can come from the browser's cache.
    code = [url for url in urls if re.search(r"\.js\b|\.css|view\.html", url)]
    assert len(code) > 5 and len({re.search(r"\?(\w{12})", url)[1] for url in code}) == 1
    assert sum(len(zlib.compress(each.read_bytes())) for each in files) <= 12_000_000
    fresh.view.locator("nav").get_by_text("regalloc").click()
    fresh.write(plugin="while True: pass")
    expect(page.locator("#status")).to_have_text("Compiling…")
    page.click("#stop")
    fresh.wait("stopped")
    page.reload()
    expect(page.locator("#status")).to_have_text("Compiling…")
    expect(page.locator("#plugin .cm-content")).to_have_text("while True: pass")
    fresh.write(plugin="print('mended')")  # It takes over from the job that never ends.
    expect(page.locator("#output")).to_have_text("mended")
    expect(fresh.view.locator("#title")).to_have_text("regalloc")


def test_a_link_holds_all_the_work_and_runs_only_after_a_click(shared, fresh):
    shared.open("guard")
    shared.view.locator("nav").get_by_text("frame").click()
    plugin = "import js\nprint('page' if hasattr(js, 'document') else 'worker', '한')"
    shared.write(plugin=plugin, flags="-O1")
    expect(shared.page.locator("#output")).to_have_text("worker 한")
    shared.page.click("#share")
    expect(shared.page.locator("#link")).to_have_value(re.compile("#v1[.]"))
    page = fresh.page
    page.goto(shared.page.input_value("#link"))
    shared.page.keyboard.press("Escape")
    fresh.wait("held")
    fresh.write(flags="-O1 -march=rv32i")
    page.evaluate("new Promise((done) => setTimeout(done, 300))")  # It ends after the edit's pause.
    assert page.get_attribute("body", "data-state") == "held"
    page.reload()
    fresh.wait("held")
    assert not any("compiler/" in url for url in fresh.requests)
    page.click("#allow")
    expect(page.locator("#output")).to_have_text("worker 한")
    expect(fresh.view.locator("#command")).to_contain_text("-O1 -march=rv32i")
    expect(fresh.view.locator("#title")).to_have_text("frame")
    for address, message in [
        ("v2.abc", "has the format v2"),
        (link(program=MARKUP)[:-9], "damaged"),
        ("nonsense", "names no example"),
        (link(program=" " * 2_000_000), "over 1 MB"),
        (link(program=MARKUP), "Waiting for you"),
    ]:
        page.goto(f"{fresh.address}#{address}")
        expect(page.locator("#status")).to_contain_text(message)
    expect(page.locator("#program .cm-content")).to_have_text(MARKUP)


def test_a_download_that_fails_is_reported(fresh):
    fresh.context.route("**/python_stdlib.zip.z", lambda route: route.fulfill(status=404))
    fresh.page.goto(fresh.address)
    expect(fresh.page.locator("#output")).to_contain_text("404 for python_stdlib.zip.z")
    expect(fresh.page.locator("#run")).to_be_visible()
