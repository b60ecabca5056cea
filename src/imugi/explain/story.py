"""One function's stages, in the form that the page reads.

A line of code is stored once, however many stages hold it, and a stage lists runs of line numbers.
So a stage costs about as much as it changed, and the page finds a diff by comparing numbers.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, Generic, TypeVar

from imugi.explain.naming import Namer

Json = dict[str, Any]
Item = TypeVar("Item")
Place = tuple[int, ...]  # A line of the source, then those of the calls that it was inlined at.
# Its text, the name of its IR instruction or block, its place, and the virtual register in each
# physical one that it names.
Line = tuple[str, str, Place, list[tuple[str, str]]]


class Pool(Generic[Item]):
    """Items that are stored once, and go by their indices."""

    def __init__(self) -> None:
        self.items: list[Item] = []
        self.indices: dict[Hashable, int] = {}

    def add(self, key: Hashable, item: Item) -> int:
        index = self.indices.setdefault(key, len(self.items))
        if index == len(self.items):
            self.items.append(item)
        return index


class Story:
    def __init__(self, name: str, is_detailed: bool) -> None:
        self.name = name
        self.is_detailed = is_detailed  # Else only its last IR has a CFG and facts.
        self.namer = Namer()
        self.lines = Pool[Line]()
        self.facts = Pool[object]()
        self.graphs = Pool[Json]()
        self.stages: list[Json] = []
        self.source: list[tuple[int, str]] = []
        self.became: dict[str, tuple[int, str]] = {}  # At which stage, and what, for each name.
        self.parts: dict[str, list[str]] = {}  # The DAG nodes and virtual registers of each value.
        # For an IR instruction with no machine code of its own, those whose code does its work.
        self.hosts: dict[str, list[str]] = {}
        self.removed_by = ""  # The pass, if any, after which the function is gone.

    def add_stage(self, kind: str, title: str, summary: str, lines: list[int]) -> Json:
        self.stages.append({"kind": kind, "title": title, "summary": summary, "runs": runs(lines)})
        return self.stages[-1]

    def to_json(self) -> Json:
        return {
            "source": self.source,
            "lines": self.lines.items,
            "facts": self.facts.items,
            "graphs": self.graphs.items,
            "stages": self.stages,
            "became": self.became,
            "parts": self.parts,
            "hosts": self.hosts,
            "removedBy": self.removed_by,
        }


def runs(numbers: list[int]) -> list[int]:
    """The start and the end of each run of consecutive numbers."""
    bounds: list[int] = []
    for number in numbers:
        if bounds and bounds[-1] == number:
            bounds[-1] += 1
        else:
            bounds += [number, number + 1]
    return bounds
