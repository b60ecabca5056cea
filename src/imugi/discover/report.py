"""One page of HTML, with no script: speed against area, and each instruction's story."""

from __future__ import annotations

from html import escape
from importlib.resources import files
from math import floor, log10
from statistics import fmean

from imugi.discover.notation import (
    SIGNS,
    input_name,
    number_text,
    operation_name,
    shown_operands,
    shown_parts,
)
from imugi.discover.sizing import OpcodeSlot
from imugi.discover.trials import Discovery, FoundInstruction, Trial
from imugi.matcher.formula import Formula

_PLOT_WIDTH, _PLOT_HEIGHT, _MARGIN = 640, 320, 48
_ROW, _BOX_HEIGHT, _LETTER, _GAP = 40, 20, 7.3, 14


def report_page(found: Discovery, core: str, size: str) -> bytes:
    style = files("imugi.discover").joinpath("report.css").read_text(encoding="utf-8")
    title = escape(f"Instructions for {', '.join(found.programs)} on {core}")
    summary = found.summary() if found.instructions else ["No instruction would help."]
    lines = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title><style>{style}</style><h1>{title}</h1>",
        *[f"<p>{escape(each)}</p>" for each in [*summary, size]],
        "<h2>Speed against area</h2>",
        "<p>Each point is a set of instructions with which the program was compiled and run."
        " The line joins those that nothing smaller beats. Areas are estimates.</p>",
        _plot(found),
        _table(found),
        *map(_section, found.instructions),
    ]
    return "\n".join([*lines, "</html>", ""]).encode(errors="replace")


def _names(trial: Trial, found: Discovery) -> str:
    own = [each.name for each in trial.chosen if each in found.best.chosen]
    others = len(trial.chosen) - len(own)
    return escape(", ".join(own + [f"{others} not kept"] * bool(others)) or "None")


def _by_area(found: Discovery) -> list[Trial]:
    return sorted(found.trials, key=lambda each: (each.size.cells, -each.speed_up))


def _table(found: Discovery) -> str:
    rows = ["<table><tr><th>Cells<th>Cycles<th>Times as fast<th>Instructions"]
    for each in _by_area(found):
        kind = ' class="chosen"' if each is found.best else ""
        figures = f"<td>{each.size.cells:,}<td>{sum(each.measured.cycles):,}<td>{each.speed_up:.2f}"
        rows.append(f"<tr{kind}>{figures}<td>{_names(each, found)}")
    return "\n".join([*rows, "</table>"])


def _ticks(low: float, high: float) -> list[float]:
    """Round numbers, from at most `low` to at least `high`."""
    power = 10.0 ** floor(log10((high - low) / 5))
    step = next(power * each for each in (1, 2, 5, 10) if (high - low) / (power * each) <= 6)
    return [at * step for at in range(floor(low / step + 1e-9), floor(high / step) + 2)]


def _plot(found: Discovery) -> str:
    trials = _by_area(found)
    speeds = [each.speed_up for each in trials]
    across = _ticks(0, max(trials[-1].size.cells, 50))
    up = _ticks(min(speeds), max(*speeds, 1.05))
    bottom, right = _PLOT_HEIGHT - _MARGIN, _PLOT_WIDTH - _MARGIN

    def x(cells: float) -> int:
        return round(_MARGIN + cells / across[-1] * (right - _MARGIN))

    def y(speed: float) -> int:
        return round(bottom - (speed - up[0]) / (up[-1] - up[0]) * (bottom - _MARGIN / 2))

    marks = [f'<path class="grid" d="M{_MARGIN} {y(each)}H{right}"/>' for each in up]
    marks += [_label(_MARGIN - 20, y(each), f"{each:.3g}") for each in up]
    marks += [_label(x(each), bottom + 14, f"{each:,.0f}") for each in across]
    marks += [_label(_PLOT_WIDTH / 2, bottom + 36, "Cells"), _label(56, 8, "Times as fast")]
    front = [each for at, each in enumerate(trials) if each.speed_up >= max(speeds[: at + 1])]
    points = " ".join(f"{x(each.size.cells)},{y(each.speed_up)}" for each in front)
    marks.append(f'<polyline points="{points}"/>')
    for each in trials:
        kind = 'class="chosen" r="7"' if each is found.best else 'r="4"'
        place = f'cx="{x(each.size.cells)}" cy="{y(each.speed_up)}"'
        marks.append(f"<circle {kind} {place}><title>{_names(each, found)}</title></circle>")
    return _picture(_PLOT_WIDTH, _PLOT_HEIGHT, "Speed against area", marks)


def _label(x: float, y: float, text: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}">{escape(text)}</text>'


def _picture(width: float, height: float, title: str, marks: list[str]) -> str:
    size = f'width="{width:.0f}" height="{height:.0f}"'
    return f'<figure><svg {size} role="img" aria-label="{title}">{"".join(marks)}</svg></figure>'


def _section(found: FoundInstruction) -> str:
    slot = found.slot
    meaning = escape("\n".join(slot.meaning.statements))
    lines = [f"<h2><code>{escape(slot.syntax)}</code></h2>"]
    if slot.candidate is None:
        story = f"It moves the state that holds a third operand, and {found}."
        return "\n".join([*lines, f"<p>{story}</p><pre>{meaning}</pre>"])
    latency = f", with a latency of {slot.candidate.latency}" * bool(slot.candidate.latency)
    lines.append(
        f"<p>Added to those above, it {found}."
        f" Alone it would take about {slot.candidate.cells:,} cells{latency}.</p>"
    )
    source = [f"{each.file}:{each.number}:  {each.text}" for each in found.lines]
    if source:
        lines += ["<h3>It replaces part of</h3>", "<pre>" + escape("\n".join(source)) + "</pre>"]
    lines += ["<h3>It computes</h3>", f"<pre>{meaning}</pre>"]
    return "\n".join([*lines, _dataflow(slot.candidate.form, slot)])


def _caption(part: Formula, slot: OpcodeSlot) -> str:
    """Constants are written in the box that uses them, with a dot for each other operand."""
    if part.op == "input":
        return input_name(part, slot.is_held)
    name = operation_name(part)
    words = [number_text(e, name) if e.op == "number" else "·" for e in shown_operands(part)]
    if set(words) == {"·"}:
        return SIGNS[name][0] if name in SIGNS else name
    return f" {SIGNS[name][0]} ".join(words) if name in SIGNS else f"{name}({', '.join(words)})"


def _dataflow(form: Formula, slot: OpcodeSlot) -> str:
    """Each operation is a row below its last operand, and as near under its operands as it fits."""
    parts = shown_parts(form)
    operands = {part: [e for e in shown_operands(part) if e.op != "number"] for part in parts}
    captions = {part: _caption(part, slot) for part in parts}
    widths = {part: len(text) * _LETTER + _GAP for part, text in captions.items()}
    depths: dict[Formula, int] = {}
    for part in parts:
        depths[part] = max([depths[each] + 1 for each in operands[part]], default=0)
    middles: dict[Formula, float] = {}
    for depth in range(depths[parts[-1]] + 1):
        row = [each for each in parts if depths[each] == depth]
        wishes = {e: fmean([middles[o] for o in operands[e]] or [120 * e.number]) for e in row}
        edge = 2.0
        for part in sorted(row, key=wishes.__getitem__):
            middles[part] = max(wishes[part], edge + widths[part] / 2)
            edge = middles[part] + widths[part] / 2 + _GAP
    marks = []
    for part in parts:
        for at, each in enumerate(operands[part]):
            x = middles[part] + widths[part] * ((at + 1) / (len(operands[part]) + 1) - 0.5)
            top, y = depths[each] * _ROW + _BOX_HEIGHT + 2, depths[part] * _ROW + 2
            bend = f"{middles[each]:.0f} {top + 14} {x:.0f} {y - 14}"
            marks.append(f'<path d="M{middles[each]:.0f} {top}C{bend} {x:.0f} {y}"/>')
    for part in parts:
        kind = ' class="port"' if part.op == "input" or part is parts[-1] else ""
        corner = f'x="{middles[part] - widths[part] / 2:.0f}" y="{depths[part] * _ROW + 2}"'
        marks.append(f'<rect{kind} {corner} width="{widths[part]:.0f}" height="{_BOX_HEIGHT}"/>')
        marks.append(
            _label(middles[part], depths[part] * _ROW + 2 + _BOX_HEIGHT / 2, captions[part])
        )
    width = max(middles[each] + widths[each] / 2 for each in parts) + 2
    return _picture(width, depths[parts[-1]] * _ROW + _BOX_HEIGHT + 4, "Its dataflow", marks)
