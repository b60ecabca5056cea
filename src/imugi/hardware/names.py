"""Keeps users' text from being taken for Verilog or C."""

import re


class Identifiers:
    """Hands out names that both languages accept, each only once."""

    def __init__(self, taken: str = "") -> None:
        self._taken = set(taken.split())

    def new(self, wanted: str) -> str:
        """`wanted` must have a part of our own, so that it is no keyword."""
        name = stem = re.sub(r"[^A-Za-z0-9]", "_", wanted)
        count = 1
        while name in self._taken:
            count += 1
            name = f"{stem}_{count}"
        self._taken.add(name)
        return name


def one_line(text: str) -> str:
    """The text as it may stand in a comment, after some words of our own."""
    text = " ".join("; ".join(line for line in text.splitlines() if line.strip()).split())
    return re.sub(r"[^ -~]|[\\`?]", lambda found: f"<U+{ord(found[0]):04X}>", text)
