"""Where in the source a candidate comes from, and a name that says so."""

from __future__ import annotations

import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from imugi.codegen.messages import source_place
from imugi.discover.candidates import Candidate, Site
from imugi.discover.notation import operation_name, shown_parts
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MDNode
from imugi.matcher.formula import Formula, in_order

_MOST_LINES = 8
_WORDS = {"lshr": "shift", "ashr": "shift", "shl": "shift", "lookup": "table", "mulhs": "mul"}
_WORDS |= {"smin": "min", "umin": "min", "smax": "max", "umax": "max", "mulhu": "mul"}
_WORDS |= dict.fromkeys("eq ne slt sgt sle sge ult ugt ule uge".split(), "test")


@dataclass(frozen=True, order=True)
class ReplacedLine:
    file: str
    number: int

    @property
    def text(self) -> str:
        """Empty if the file is a pipe, or only a name in a `#line`."""
        lines = Path(self.file).read_bytes().splitlines() if os.path.isfile(self.file) else []
        line = b"".join(lines[self.number - 1 : self.number])
        return " ".join(line.decode("utf-8-sig", "replace").split())


def _locations(site: Site) -> list[MDNode]:
    cone = site.cone
    values = [site.cover.formulas.values.get(e) for e in in_order(cone.root, cone.cut.leaves)]
    computed = [each for each in [*values, cone.place] if isinstance(each, Instruction)]
    return [each.location for each in computed if each.location is not None]


def replaced_lines(sites: list[Site]) -> list[ReplacedLine]:
    """Those with most of the work that it takes over."""
    weights: dict[ReplacedLine, float] = {}
    for site in sites:
        for file, number, _ in map(source_place, _locations(site)):
            if number:
                line = ReplacedLine(file, number)
                weights[line] = weights.get(line, 0.0) + site.hope
    return sorted(sorted(weights, key=lambda each: -weights[each])[:_MOST_LINES])


def _inlined_function(location: MDNode) -> str:
    scope = location.node("scope") if location.node("inlinedAt") else None
    while scope is not None and scope.kind != "DISubprogram":
        scope = scope.node("scope")
    return "" if scope is None else scope.text("name")


def _operation(part: Formula) -> str:
    is_scaling = part.op == "mul" and any(
        e.number.bit_count() == 1 and e.op == "number" for e in part.operands
    )
    return "shl" if is_scaling else operation_name(part)


def _stem(candidate: Candidate) -> str:
    """The small function that it mostly is; or else the operations that it has most of."""
    site = max(candidate.sites, key=lambda each: each.hope)
    names = Counter(map(_inlined_function, _locations(site)))
    for name, count in names.most_common(1):
        name = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_").lower()
        if name and 2 * count >= names.total():
            return name[:24]
    parts = [each for each in shown_parts(candidate.form) if each.operands]
    operations = [_operation(each) for each in parts if "ext" not in each.op or len(parts) < 2]
    words = Counter(_WORDS.get(each, each) for each in operations)
    if "min" in words and "max" in words:
        words["clamp"] = words.pop("min") + words.pop("max")
    products = [e for e in parts if e.op == "mul" and all(o.operands for o in e.operands)]
    if len(products) > 1 and "add" in words and "clamp" not in words:
        return "dot"
    if "abs" in words and "sub" in words and set(words) <= {"abs", "sub", "add", "shift"}:
        return "sad" if words["abs"] > 1 else "absdiff"
    plain = ("shift", "and", "or", "test", "add", "sub")
    kept = sorted(words, key=lambda each: (each in plain, -words[each]))[:2]
    return "_".join(each for each in words if each in kept) or "extend"


def give_names(chosen: list[Candidate]) -> None:
    """The prefix keeps them apart from the standard mnemonics."""
    taken = {"x.hold", "x.held"}
    for each in chosen:
        each.name = stem = f"x.{_stem(each)}"
        count = 1
        while each.name in taken:
            count += 1
            each.name = f"{stem}{count}"
        taken.add(each.name)
