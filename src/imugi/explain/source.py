"""The file that clang compiled, and which of its lines a debug location means."""

from __future__ import annotations

import os

from imugi.driver.files import read_bytes
from imugi.ir.metadata import MDNode

_LEAD_IN = 2  # Lines above a function's name, where its return type may stand.
_DEEPEST_INLINING = 100


class SourceFile:
    """Only the file on the command line is read, never one that debug info names.

    The path "-" stands for no source.
    """

    def __init__(self, path: str) -> None:
        text = b"" if path == "-" else read_bytes(path)
        self.lines = [line.decode("utf-8", "replace") for line in text.splitlines()]
        self._path = os.path.realpath(path)
        self._is_own: dict[MDNode, bool] = {}

    def line_of(self, location: MDNode | None) -> int:
        """0 if unknown. Code from a header counts as the call that it was inlined at."""
        for _ in range(_DEEPEST_INLINING):
            if location is None or not self.lines:
                break
            if self._holds(location.node("scope") if location.kind == "DILocation" else location):
                line = location.number("line")
                return line if line <= len(self.lines) else 0
            location = location.node("inlinedAt")
        return 0

    def excerpt(self, first: int, own: list[int], mentioned: list[int]) -> list[tuple[int, str]]:
        """A function's numbered lines from `first` to the last of its `own`, then the others."""
        start, end = first, max([first, *own])
        while start > max(first - _LEAD_IN, 1) and self._leads_in(self.lines[start - 2]):
            start -= 1
        if self.lines[end : end + 1] == ["}"]:
            end += 1
        numbers = dict.fromkeys([*(range(start, end + 1) if first else []), *sorted(mentioned)])
        return [(number, self.lines[number - 1]) for number in numbers if number]

    def _leads_in(self, line: str) -> bool:
        return bool(line.strip()) and not line.rstrip().endswith(("}", ";"))

    def _holds(self, scope: MDNode | None) -> bool:
        file = None if scope is None else scope.node("file")
        if file is None:
            return False
        if file not in self._is_own:
            path = os.path.join(file.text("directory"), file.text("filename"))
            self._is_own[file] = "\0" not in path and os.path.realpath(path) == self._path
        return self._is_own[file]
