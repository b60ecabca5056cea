"""Browsers for the tests and the benchmark of the web pages, and a server for the playground."""

import fcntl
import json
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

ROOT = Path(__file__).parent.parent
PLAYGROUND = ROOT / "build/playground"
_CHROMIUM_FLAGS = [
    *["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"],
    *["--disable-background-networking", "--disable-component-update"],
]
PATIENCE = 120  # Seconds.
_FIND = """(selector, text = '') =>
  [...document.querySelectorAll(selector)].find((each) => each.textContent.includes(text))"""


def _program(name):
    path = shutil.which(name)
    assert path, f"this needs {name} on the PATH"
    return path


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=_program("chromium"), args=_CHROMIUM_FLAGS)


class _PlainHost(SimpleHTTPRequestHandler):
    def guess_type(self, path):
        """Only the types that every host knows."""
        is_common = Path(path).suffix in (".html", ".css", ".js")
        return super().guess_type(path) if is_common else "application/octet-stream"

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):  # A worker that is stopped drops its downloads.
            super().handle()


def _build_if_outdated():
    """The lock makes parallel tests share one build. The build writes index.html last."""
    sources = [
        path
        for folder in ("src/imugi", "examples", "playground")
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and not {"node_modules", "__pycache__"} & set(path.parts)
    ]
    PLAYGROUND.parent.mkdir(exist_ok=True)
    with open(PLAYGROUND.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        index = PLAYGROUND / "index.html"
        if not index.exists() or index.stat().st_mtime < max(p.stat().st_mtime for p in sources):
            subprocess.run([sys.executable, ROOT / "playground/build.py"], check=True)


@contextmanager
def served_playground():
    """From a folder below the root, by a host that compresses nothing."""
    _build_if_outdated()
    handler = partial(_PlainHost, directory=PLAYGROUND.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/playground/"
        server.shutdown()


def file_of(url):
    """The playground's file at an address."""
    return PLAYGROUND / (urlsplit(url).path.partition("/playground/")[2] or "index.html")


class FirefoxTab:
    """Speaks WebDriver BiDi. Playwright needs commands that Debian's Firefox does not have."""

    def __init__(self, socket):
        self._socket = socket
        self.send("session.new", capabilities={})
        self.top = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        answer = json.loads(self._socket.recv(PATIENCE))
        assert answer["type"] == "success", answer
        return answer["result"]

    def visit(self, url, width=1280):
        size = {"width": width, "height": 800}
        self.send("browsingContext.setViewport", context=self.top, viewport=size)
        self.send("browsingContext.navigate", context=self.top, url=url, wait="complete")

    def frame(self):
        [top] = self.send("browsingContext.getTree", root=self.top)["contexts"]
        return top["children"][0]["context"]

    def until(self, expression, frame=None):
        """Waits until it is true, and returns its value. `$` finds an element, by its text too."""
        script = f"(($) => {expression})({_FIND})"
        deadline = time.monotonic() + PATIENCE
        while True:
            target = {"context": frame or self.top}
            answer = self.send(
                "script.evaluate", expression=script, target=target, awaitPromise=False
            )
            result = answer.get("result", {})
            if result.get("value"):
                return result if result["type"] == "node" else result["value"]
            assert time.monotonic() < deadline, f"{expression} gives {answer}"
            time.sleep(0.2)

    def click(self, selector, text=""):
        element = f"$({json.dumps(selector)}, {json.dumps(text)})"
        node = self.until(f"({element}?.scrollIntoView({{block: 'nearest'}}), {element})")
        origin = {"type": "element", "element": {"sharedId": node["sharedId"]}}
        presses = [{"type": each, "button": 0} for each in ("pointerDown", "pointerUp")]
        self._act("pointer", [{"type": "pointerMove", "x": 0, "y": 0, "origin": origin}, *presses])

    def type(self, keys):
        kinds = ("keyDown", "keyUp")
        self._act("key", [{"type": kind, "value": key} for key in keys for kind in kinds])

    def press(self, *keys):
        """All at once, such as Ctrl and a letter."""
        downs = [{"type": "keyDown", "value": key} for key in keys]
        self._act("key", downs + [{"type": "keyUp", "value": key} for key in reversed(keys)])

    def _act(self, kind, actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self.send("input.performActions", context=self.top, actions=[source])


@contextmanager
def firefox():
    from websockets.sync.client import connect

    # Its child processes may still be writing there when it has ended.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        # It is to look up no host, such as those that it asks for updates.
        Path(profile, "user.js").write_text('user_pref("network.dns.disabled", true);')
        command = [_program("firefox-esr"), "--headless", "--no-remote", "--profile", profile]
        command += ["--remote-debugging-port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                line = next(each for each in process.stderr if "WebDriver BiDi listening" in each)
                threading.Thread(target=process.stderr.read, daemon=True).start()
                address = f"{line.split()[-1]}/session"
                patient = {"open_timeout": PATIENCE, "ping_interval": None}
                with connect(address, proxy=None, max_size=None, **patient) as socket:
                    yield FirefoxTab(socket)
            finally:
                process.terminate()
                process.wait()
