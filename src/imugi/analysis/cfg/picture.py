"""A function's control-flow graph as a picture: in Graphviz's language, or as SVG.

The SVG needs no layout program. Blocks stand in one column, in the order of the text; edges that
skip ahead run in lanes on the right, and those that go back in lanes on the left.
"""

from __future__ import annotations

from typing import Final, final

from imugi.formats.text.names import LocalNames
from imugi.formats.text.printer import print_function
from imugi.ir.block import Block
from imugi.ir.constants import ConstantInt
from imugi.ir.function import Function
from imugi.ir.opcodes import Op
from imugi.support.names import dot_string, to_bytes

_COLUMNS: Final = 100
_CHARACTER: Final = 7.3  # Pixels, as are the rest.
_LINE: Final = 15
_GAP: Final = 24
_LANE: Final = 12
_COLOURS: Final = {"T": "#1a7f37", "F": "#cf222e"}
_GREY: Final = "#6e7781"


@final
class CFG:
    """A picture of the function as it is now. Jupyter shows it."""

    def __init__(self, function: Function, instructions: bool = True) -> None:
        self._title = _printable(f"CFG for '{function.name}' function")
        blocks = function.blocks
        names = LocalNames(function)
        self._texts = [[_printable(names.of(block)[1:] + ":")] for block in blocks]
        if instructions and blocks:
            for text, body in zip(self._texts, _bodies(function)):
                text.extend([_printable(line) for line in body])
        nodes = {block: node for node, block in enumerate(blocks)}
        self._edges = [
            (nodes[block], nodes[target], edge_label(block, index))
            for block in blocks
            for index, target in enumerate(block.succs)
        ]

    def to_dot(self) -> str:
        title = dot_string(self._title)
        lines = [f'digraph "{title}" {{', f'  label="{title}";']
        lines.append('  node [shape=box, fontname="Courier"];')
        for node, text in enumerate(self._texts):
            label = "".join([dot_string(line) + "\\l" for line in text])
            lines.append(f'  block{node} [label="{label}"];')
        for source, target, label in self._edges:
            lines.append(f'  block{source} -> block{target} [label="{label}"];')
        return "\n".join([*lines, "}\n"])

    def to_svg(self) -> str:
        from html import escape

        tops = [2]
        for text in self._texts:
            tops.append(tops[-1] + len(text) * _LINE + 10 + _GAP)
        longest = max([len(line) for text in self._texts for line in text], default=0)
        width = int(min(longest, _COLUMNS) * _CHARACTER) + 60
        parts: list[str] = []
        for top, text in zip(tops, self._texts):
            parts.append(
                f'<rect y="{top}" width="{width}" height="{len(text) * _LINE + 10}" rx="4" '
                f'fill="#f6f8fa" stroke="{_GREY}"/>'
            )
            for row, line in enumerate(text, 1):
                shown = line if len(line) <= _COLUMNS else line[: _COLUMNS - 1] + "…"
                parts.append(f'<text x="6" y="{top + row * _LINE}">{escape(shown)}</text>')
        ahead = _Lanes(len(tops))
        back = _Lanes(len(tops))
        for source, target, label in sorted(self._edges, key=_span):
            start = tops[source + 1] - _GAP
            if target == source + 1:
                path = f"M{width // 2} {start} V{tops[target]} m-4 -7 l4 7 l4 -7"
            elif target > source:
                lane = width + ahead.claim(source, target)
                path = f"M{width} {start - 6} H{lane} V{tops[target] + 8} H{width} m7 -4 l-7 4 l7 4"
            else:
                lane = -back.claim(target, source + 1)
                path = f"M0 {start - 6} H{lane} V{tops[target] + 8} H0 m-7 -4 l7 4 l-7 4"
            colour = _COLOURS.get(label, _GREY)
            parts.append(f'<path d="{path}" fill="none" stroke="{colour}"><title>{label}</title>')
            parts.append("</path>")
        whole = back.width() + width + ahead.width()
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{whole}" height="{tops[-1]}" '
            f'viewBox="{-back.width()} 0 {whole} {tops[-1]}" font-family="monospace" '
            f'font-size="12" xml:space="preserve"><title>{escape(self._title)}</title>'
            f"{''.join(parts)}</svg>"
        )

    def _repr_svg_(self) -> str:
        return self.to_svg()


@final
class _Lanes:
    """Keeps apart the edges on one side. Shorter edges are to claim first."""

    def __init__(self, count: int) -> None:
        self.taken = [0] * count  # How far out the lanes reach, below each block.

    def claim(self, first: int, end: int) -> int:
        distance = max(max(self.taken[first:end]), 6) + _LANE
        self.taken[first:end] = [distance] * (end - first)
        return distance

    def width(self) -> int:
        return max(self.taken) + 2


def _span(edge: tuple[int, int, str]) -> int:
    return abs(edge[0] - edge[1])


def _bodies(function: Function) -> list[list[str]]:
    """Each block's instructions as lines. The printer leaves an empty line between blocks."""
    paragraphs = print_function(function).strip().split("\n\n")
    return [[line for line in each.split("\n") if line.startswith("  ")] for each in paragraphs]


def edge_label(block: Block, index: int) -> str:
    end = block.terminator
    if end.opcode == Op.SWITCH:
        key = end.operands[index]
        return str(key.signed) if index and isinstance(key, ConstantInt) else "def"
    if end.opcode == Op.BR and end.operands:
        return "F" if index else "T"
    return "unwind" if end.opcode == Op.INVOKE and index else ""


def _printable(text: str) -> str:
    decoded = to_bytes(text).decode("utf-8", "replace")
    return "".join([each if each.isprintable() else "\ufffd" for each in decoded])
