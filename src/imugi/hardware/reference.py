"""The instructions for readers: as a listing for the riscv-opcodes tools, and as a page."""

from __future__ import annotations

import re
from itertools import groupby

from imugi.hardware.header import macro_names, parameters
from imugi.hardware.interfaces import UnitInterface
from imugi.hardware.names import Identifiers, one_line
from imugi.isa import encoding
from imugi.isa.instructions import Declaration
from imugi.isa.operands import Operand
from imugi.support.bits import mask

# What riscv-opcodes calls the usual fields.
_ARGUMENTS = {
    "rd": encoding.RD,
    "rs1": encoding.RS1,
    "rs2": encoding.RS2,
    "rs3": encoding.RS3,
    "imm12": encoding.I_IMMEDIATE,
    "imm12hi imm12lo": encoding.S_IMMEDIATE,
    "bimm12hi bimm12lo": encoding.B_OFFSET,
    "imm20": encoding.U_IMMEDIATE,
    "jimm20": encoding.J_OFFSET,
}
_FIELD_STARTS = (7, 12, 15, 20, 25)


def _runs(declaration: Declaration) -> list[tuple[int, int, Operand | None]]:
    """The parts of the word from the top: the highest bit, the lowest, and the operand if any."""

    def part(place: int) -> tuple[Operand | None, int]:
        for each in declaration.encoded:
            for low, length, position in each.field.pieces if each.field else []:
                if position <= place < position + length:
                    return each, low
        return None, sum(place >= start for start in _FIELD_STARTS) if declaration.size == 4 else 0

    found = []
    for (operand, _), run in groupby(reversed(range(8 * declaration.size)), part):
        places = list(run)
        found.append((places[0], places[-1], operand))
    return found


def _fixed(declaration: Declaration, high: int, low: int) -> int:
    assert declaration.encoding is not None
    return declaration.encoding.bits >> low & mask(high - low + 1)


def opcode_listing(declarations: list[Declaration]) -> str:
    names = Identifiers()
    lines = []
    new_fields: dict[str, None] = {}
    for each in declarations:
        words = [names.new(each.name)]
        runs = _runs(each)
        for operand in each.encoded:
            assert operand.field is not None
            usual = [name for name, at in _ARGUMENTS.items() if at.pieces == operand.field.pieces]
            words += usual
            for high, low, owner in [] if usual else runs:
                if owner is operand:
                    words.append(f"bits{high}to{low}")
                    new_fields[f'#   "{words[-1]}", {high}, {low}'] = None
        words += [
            f"{hi}..{lo}={_fixed(each, hi, lo):#x}" for hi, lo, owner in runs if owner is None
        ]
        lines.append(" ".join(words))
    head = ["# In the format of riscv-opcodes. Written by `imugi hardware`."]
    if new_fields:
        head += ["# Add these fields to its arg_lut.csv:", *new_fields]
    return "\n".join([*head, *lines, ""])


def _code(text: str) -> str:
    return f"`{one_line(text)}`"


def reference_page(
    declarations: list[Declaration], interfaces: list[UnitInterface], sizes: list[str]
) -> str:
    lines = ["# Custom instructions", "", "Written by `imugi hardware`."]
    if sizes:
        lines += ["", *[f"- {each}" for each in sizes]]
    macros = macro_names(declarations)
    for each in declarations:
        lines += ["", f"## {_code(each.syntax)}", "", *_diagram(each), ""]
        statements = [one_line(part) for part in re.split(r"[;\n]", each.does) if part.strip()]
        lines += ["```", *statements, "```", ""] if statements else []
        lines += [f"- {_code(operand.name)} is {_range(operand)}." for operand in each.immediates]
        if each.meaning is not None:
            for name, entries in each.meaning.tables.items():
                if re.search(rf"\b{re.escape(name)}\b", each.does):
                    lines.append(f"- {_code(name)} is a table: {', '.join(map(str, entries))}.")
        for verb, names in (("reads", each.implicit_reads), ("writes", each.implicit_writes)):
            lines += [f"- It also {verb} {', '.join(map(_code, names))}."] if names else []
        for interface in interfaces:
            cycles = interface.last_stage(each) + interface.overhead + 1
            lines.append(f"- On {interface.title}, its latency is {cycles} cycles.")
        if each in macros:
            lines.append(f"- In C, it is `{macros[each]}({', '.join(parameters(each).values())})`.")
    return "\n".join([*lines, ""])


def _diagram(declaration: Declaration) -> list[str]:
    heads, cells = [], []
    for high, low, operand in _runs(declaration):
        heads.append(f"{high}-{low}" if high > low else str(low))
        if operand is None or operand.field is None:
            cells.append(f"{_fixed(declaration, high, low):0{high - low + 1}b}")
        elif operand.is_register:
            cells.append(operand.name)
        else:
            first = next(start for start, _, position in operand.field.pieces if position == low)
            cells.append(_code(f"{operand.name}[{first + high - low}:{first}]"))
    return [f"| {' | '.join(row)} |" for row in (heads, ["---"] * len(heads), cells)]


def _range(operand: Operand) -> str:
    field = operand.field
    assert field is not None
    if field.values is not None:
        return f"one of {', '.join(map(str, field.values))}, and its field holds the index"
    steps = f", in steps of {field.step}" if field.step > 1 else ""
    but = f", but not {', '.join(map(str, field.reserved))}" if field.reserved else ""
    return f"from {field.lowest} to {field.highest}{steps}{but}"
