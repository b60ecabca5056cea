"""Writes an extension as a plug-in, such as a person would write."""

from __future__ import annotations

from collections.abc import Mapping
from textwrap import wrap

from imugi.discover.candidates import Candidate
from imugi.discover.generalise import MOST_IMMEDIATE_BITS
from imugi.discover.notation import STATE
from imugi.discover.sizing import OpcodeSlot, slots_of

_WIDTH = 100


def plugin_text(
    chosen: list[Candidate],
    heading: list[str] | None = None,
    comments: Mapping[Candidate, list[str]] | None = None,
) -> str:
    slots = slots_of(chosen)
    lines = ['"""Instructions that `imugi discover` found. Edit them as you like."""', ""]
    lines += [*map(_comment, heading), ""] if heading else []
    if not slots:
        return "\n".join([*lines, "# None would make the program faster.", ""])
    encodings = [_encoding(each) for each in slots]
    names = {name for name in ("CUSTOM_0", "CUSTOM_1") if any(name in e for e in encodings)}
    names |= {each.partition("(")[0] for each in encodings}
    has_state = slots[-1].candidate is None
    imported = sorted(names, key=lambda name: (len(name) == 1 or not name.isupper(), name))
    lines += [f"from imugi.backend import {', '.join([*imported, 'instruction'])}"]
    if has_state:
        lines[-1] += ", state"
        lines += ["", "# The core passes two operands. A third waits here, put there by x.hold."]
        lines += ["# A function that changes it first saves it with x.held."]
        lines += [f'state("{STATE}", scratch=True)']
    for slot, encoding in zip(slots, encodings):
        own = comments.get(slot.candidate, []) if comments and slot.candidate else []
        lines += ["", *map(_comment, own), "instruction(", f'    "{slot.syntax}",']
        lines += [f"    {encoding},", *_arguments(slot), ")"]
    return "\n".join([*lines, ""])


def _comment(text: str) -> str:
    """The text may be the user's, and must not end the comment."""
    line = "".join(each if each.isprintable() else "?" for each in f"# {text}".rstrip())
    return line if len(line) <= 2 * _WIDTH else f"{line[: 2 * _WIDTH]}..."


def _encoding(slot: OpcodeSlot) -> str:
    low, high = slot.functions
    if slot.immediate_bits:
        return f'Format("{slot.layout}")'
    if slot.registers == 3:
        return f"R4(CUSTOM_1, funct3={low}, funct2={high})"
    return f"R(CUSTOM_0, funct3={low}, funct7={high << MOST_IMMEDIATE_BITS})"


def _arguments(slot: OpcodeSlot) -> list[str]:
    meaning = slot.meaning
    lines = [f'    does="{meaning.does}",']
    if len(lines[0]) > _WIDTH or len(meaning.statements) > 2:
        lines = ['    does="""', *[f"        {each}" for each in meaning.statements], '    """,']
    if meaning.tables:
        lines.append("    tables={")
        for name, entries in meaning.tables.items():
            rows = wrap(", ".join(map(str, entries)), _WIDTH - 24)
            body = "".join(f"\n            {row}" for row in rows) + "\n        "
            lines.append(f'        "{name}": [{rows[0] if len(rows) == 1 else body}],')
        lines.append("    },")
    if slot.candidate is not None and slot.candidate.latency:
        lines.append(f"    latency={slot.candidate.latency},")
    return [*lines, "    xlen=32,"]
