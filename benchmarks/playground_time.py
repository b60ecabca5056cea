"""Seconds from an edit in the playground to the new view, and the size of its first download.

The edits are to a C program of 30 lines, at -O2 and with a plug-in. The wall time includes the
pause in which the page waits for another keystroke. The processor time is that of all of Chromium's
processes, and means more on a busy machine. It needs Chromium, Playwright and npm.
"""

import statistics
import sys
import time
import zlib
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from browsers import ROOT, chromium, file_of, served_playground

EDITS = 7
PATIENCE = 300_000  # Milliseconds.
SHOWS = "text => document.getElementById('view').textContent.includes(text)"


def write(page, editor, text):
    page.locator(f"#{editor} .cm-content").focus()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(text)


def report_download(page, address):
    urls = set()
    page.context.on("request", lambda request: urls.add(request.url.partition("#")[0]))
    page.goto(address)
    page.wait_for_selector("body[data-state=done]")
    files = [file_of(url).read_bytes() for url in urls if url.startswith(address)]
    plain, packed = sum(map(len, files)), sum(len(zlib.compress(each)) for each in files)
    print(f"Before the first view of IR: {packed / 1e6:.1f} MB compressed, of {plain / 1e6:.1f}")


def report_edits(browser, page, address):
    session = browser.new_browser_cdp_session()

    def processor_time():
        processes = session.send("SystemInfo.getProcessInfo")["processInfo"]
        return sum(each["cpuTime"] for each in processes)

    view = page.frame_locator("#view")
    page.goto(f"{address}#pass")
    view.get_by_text("program.c").wait_for()
    write(page, "flags", "-O2")
    view.locator("nav").get_by_text("instcombine").first.wait_for()
    view.locator("nav").get_by_text("assembly").click()
    source = (ROOT / "examples/buckets.c").read_text()
    runs = []
    for number in range(1001, 1001 + EDITS):
        wall, processor = time.perf_counter(), processor_time()
        write(page, "program", source.replace("return 0;", f"return {number};"))
        page.frames[1].wait_for_function(SHOWS, arg=str(number))
        runs.append((time.perf_counter() - wall, processor_time() - processor))
    wall, processor = (statistics.median(column) for column in zip(*runs))
    print(f"From an edit to the view: {wall:.2f} s wall, {processor:.2f} s processor", end="")
    print(f" (median of {EDITS})")


def main():
    with served_playground() as address, chromium() as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 860})
        page.set_default_timeout(PATIENCE)
        report_download(page, address)
        report_edits(browser, page, address)


if __name__ == "__main__":
    main()
