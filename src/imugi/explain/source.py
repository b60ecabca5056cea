"""The file that clang compiled, and which of its lines a debug location means."""

from __future__ import annotations

import os
import re

from imugi.driver.files import read_bytes
from imugi.explain.story import Place
from imugi.ir.metadata import MDNode

_LEAD_IN = 2  # Lines above a function's name, where its return type may stand.
_DEEPEST_INLINING = 100
_LINE_DIRECTIVE = re.compile(r'\s*#\s*(?:line\s+)?(\d{1,10})(?:\s+"([^"]*)"|\s*$)')


class SourceFile:
    """Only the file on the command line is read, never one that debug info names.

    The path "-" stands for no source.
    """

    def __init__(self, path: str) -> None:
        text = b"" if path == "-" else read_bytes(path)
        self.lines = [line.decode("utf-8", "replace") for line in text.splitlines()]
        self._numbers: dict[str, dict[int, int]] = {}  # Real lines, by the file and line claimed.
        self._by_node: dict[MDNode, dict[int, int]] = {}
        self._places: dict[MDNode | None, Place] = {}
        numbers = self._numbers_in(path)
        claimed = 1
        for number, line in enumerate(self.lines, 1):
            numbers.setdefault(claimed, number)
            claimed += 1
            if directive := _LINE_DIRECTIVE.match(line):
                claimed = int(directive[1])
                numbers = self._numbers_in(directive[2]) if directive[2] else numbers

    def place_of(self, location: MDNode | None) -> Place:
        """Its line, then those of the calls that it was inlined at, if they are in this file."""
        if location not in self._places:
            self._places[location] = tuple(dict.fromkeys(self._lines_of(location)))
        return self._places[location]

    def _lines_of(self, location: MDNode | None) -> list[int]:
        lines: list[int] = []
        for _ in range(_DEEPEST_INLINING):
            if location is None or not self.lines:
                break
            scope = location.node("scope") if location.kind == "DILocation" else location
            line = self._numbers_of(scope).get(location.number("line"))
            if line is not None:
                lines.append(line)
            location = location.node("inlinedAt")
        return lines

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

    def _numbers_in(self, path: str) -> dict[int, int]:
        return self._numbers.setdefault(os.path.realpath(path.replace("\0", "")), {})

    def _numbers_of(self, scope: MDNode | None) -> dict[int, int]:
        file = None if scope is None else scope.node("file")
        if file is None:
            return {}
        if file not in self._by_node:
            path = os.path.join(file.text("directory"), file.text("filename"))
            self._by_node[file] = self._numbers_in(path)
        return self._by_node[file]
