"""Puts the stories, the style and the script into one HTML file.

Whatever comes from the user's program is in the page only as compressed JSON in base 64, and the
script shows it only as text. Each function is packed apart, and unpacked when it is chosen.
"""

from __future__ import annotations

import json
import zlib
from base64 import b64encode
from importlib.resources import files
from string import Template

from imugi.explain.story import Story

_STYLES = ["theme.css", "page.css", "code.css", "pictures.css"]
_SCRIPTS = [
    *["model.js", "choice.js", "listing.js", "picture.js", "graphs.js", "machine.js"],
    *["inspector.js", "address.js", "main.js", "input.js"],
]
_START = 'openPage([...document.querySelectorAll("script.data")].map((each) => each.textContent));'


def render_page(path: str, settings: str, stories: list[Story]) -> bytes:
    index = {"path": path, "settings": settings, "functions": [each.name for each in stories]}
    data = "\n".join([_packed(index), *[_packed(each.to_json()) for each in stories]])
    return render_viewer(data, _START)


def render_viewer(data: str, start: str) -> bytes:
    """`start` is the script that calls `openPage`."""
    page = Template(_asset("page.html")).substitute(
        style="\n".join([_asset(name) for name in _STYLES]),
        data=data,
        script="\n".join([*[_asset(name) for name in _SCRIPTS], start]),
    )
    return page.encode()


def _asset(name: str) -> str:
    return files("imugi.explain").joinpath("web", name).read_text(encoding="utf-8")


def _packed(data: object) -> str:
    text = b64encode(zlib.compress(json.dumps(data, separators=(",", ":")).encode())).decode()
    return f'<script type="text/plain" class="data">{text}</script>'
