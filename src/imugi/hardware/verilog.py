"""Writes a function unit as one module of Verilog-2005."""

from __future__ import annotations

import re
from collections import Counter
from textwrap import wrap

from imugi.hardware.costs import factors
from imugi.hardware.meanings import XLEN
from imugi.hardware.names import Identifiers, one_line
from imugi.hardware.netlist import (
    BITWISE,
    INDEX_BITS,
    ONE,
    SOURCES,
    ZERO,
    Bits,
    Cell,
    greatest,
    place_of,
    zero_extended,
)
from imugi.hardware.unit import FunctionUnit

_SIGNS = {"and": "&", "or": "|", "xor": "^", "add": "+", "sub": "-", "eq": "==", "ult": "<"}
# For each interface, the ports, and then how they meet `start`, `done`, `busy` and `result`.
_SHELLS = {
    "cfu": (
        """\
  input clk, input reset,
  input cmd_valid, output cmd_ready, input [9:0] cmd_payload_function_id,
  input [31:0] cmd_payload_inputs_0, input [31:0] cmd_payload_inputs_1,
  output rsp_valid, input rsp_ready, output [31:0] rsp_payload_outputs_0
);
  wire [9:0] function_id = cmd_payload_function_id;  // {funct7, funct3}
  wire [31:0] rs1 = cmd_payload_inputs_0;
  wire [31:0] rs2 = cmd_payload_inputs_1;
  wire advance = !rsp_valid || rsp_ready;  // All stands still while an answer waits.""",
        """\
  assign cmd_ready = done ? rsp_ready : !busy;
  assign start = cmd_valid && cmd_ready;
  assign rsp_valid = done;
  assign rsp_payload_outputs_0 = result;""",
    ),
    "pcpi": (
        """\
  input clk, input resetn,
  input pcpi_valid, input [31:0] pcpi_insn, input [31:0] pcpi_rs1, input [31:0] pcpi_rs2,
  output pcpi_wr, output [31:0] pcpi_rd, output pcpi_wait, output pcpi_ready
);
  wire reset = !resetn;
  wire [31:0] insn = pcpi_insn;
  wire [31:0] rs1 = pcpi_rs1;
  wire [31:0] rs2 = pcpi_rs2;
  wire advance = 1'b1;  // The core takes an answer at once.""",
        """\
  assign pcpi_wait = pcpi_valid && is_ours;
  assign start = pcpi_wait && !busy;
  assign pcpi_ready = done;
  assign pcpi_wr = has_result;
  assign pcpi_rd = result;""",
    ),
}


def verilog(unit: FunctionUnit) -> str:
    return _ModuleWriter(unit).text()


def literal(value: int, width: int) -> str:
    return f"1'b{value}" if width == 1 else f"{width}'h{value:x}"


def _span(used: int) -> range:
    return range((used & -used).bit_length() - 1, used.bit_length())


def _declared(span: range) -> str:
    return "" if span == range(1) else f"[{span[-1]}:{span[0]}] "


class _ModuleWriter:
    def __init__(self, unit: FunctionUnit) -> None:
        self._unit = unit
        self._ports, self._handshake = _SHELLS[unit.interface.name]
        self._identifiers = Identifiers(" ".join(re.findall(r"\w+", self._ports + self._handshake)))
        self._functions: dict[object, tuple[str, list[str]]] = {}
        # The name and the bits of each cell's wire, and of its register in each later stage.
        self._signals: dict[tuple[Cell, int], tuple[str, range]] = {}
        self._state = {name: self._identifiers.new(f"state_{name}") for name in unit.state}
        self._name_signals()

    def _name_signals(self) -> None:
        unit = self._unit
        carried: dict[Cell, Counter[int]] = {cell: Counter() for cell in unit.cells}
        reads = [(word, cell.stage) for cell in unit.cells for word in cell.operands]
        for word, stage in reads + unit.outputs():
            for bit in word:
                cell = unit.circuit.cell_of(bit)
                for later in range(cell.stage + 1, stage + 1) if bit > ONE else ():
                    carried[cell][later] |= 1 << place_of(bit)
        counts: Counter[str] = Counter()
        for cell in unit.cells:
            if cell.kind == "state":
                name = self._state[cell.name.removeprefix("state_")]
            elif cell.kind == "input":
                name = cell.name
            else:
                stem = f"{cell.owner}_{cell.kind}" if cell.owner[:1].isalpha() else cell.kind
                counts[stem] += not cell.name
                name = self._identifiers.new(cell.name or f"{stem}_{counts[stem]}")
            span = _span(cell.used) if cell.kind in BITWISE else range(cell.width)
            self._signals[cell, cell.stage] = name, span
            for stage, used in carried[cell].items():
                self._signals[cell, stage] = self._identifiers.new(f"{name}_s{stage}"), _span(used)

    def text(self) -> str:
        unit = self._unit
        stages = [line for at in range(unit.groups[-1].last + 1) for line in self._stage(at)]
        lines = [f"// A function unit for {unit.interface.title}, written by `imugi hardware`."]
        for each in unit.declarations:
            last = unit.interface.last_stage(each)
            lines += ["//", f"// Instruction {one_line(each.syntax)} answers in stage {last}."]
            lines += [f"// |  {part}" for part in wrap(one_line(each.does), 94)]
        lines += [f"module {unit.interface.module} (", self._ports]
        lines += [f"  reg [{XLEN - 1}:0] {name};" for name in self._state.values()]
        for _, function in self._functions.values():
            lines += ["", *function]
        return "\n".join([*lines, *stages, "", *self._control(), "endmodule", ""])

    def _stage(self, stage: int) -> list[str]:
        lines = ["", f"  // Stage {stage}"]
        moves = []
        for (cell, at), (name, span) in self._signals.items():
            if at == stage > cell.stage:
                lines.append(f"  reg {_declared(span)}{name};")
                moves.append(f"    {name} <= {self._slice(cell, stage - 1, span)};")
        if moves:
            lines += ["  always @(posedge clk) if (advance) begin", *moves, "  end"]
        for cell in self._unit.cells:
            if cell.stage == stage and cell.kind not in SOURCES:
                name, span = self._signals[cell, stage]
                lines.append(f"  wire {_declared(span)}{name} = {self._expression(cell, span)};")
        return [line.replace("= \n", "=\n") for line in lines]

    def _control(self) -> list[str]:
        unit = self._unit
        deepest = unit.groups[-1].last
        active = ["start", *[f"holds[{stage}]" for stage in range(1, deepest + 1)]]
        lines = ["  // Control", "  wire start;"]
        if deepest:
            lines.append(f"  reg [{deepest}:1] holds;  // Which stage has the instruction, if any.")
        lines.append(f"  wire busy = {'|holds' if deepest else literal(0, 1)};")
        lines += [f"  wire {name} = {self._word(word, 0)};" for name, word in unit.flags.items()]
        ends = {each.last: active[each.last] for each in unit.groups}
        result = self._word(unit.groups[-1].result, deepest)
        passes = active[:-1]
        for each in unit.groups[-2::-1]:
            goes_on = self._word(each.goes_on, each.last)
            ends[each.last] += f" && !{goes_on}"
            passes[each.last] += f" && {goes_on}"
            result = f"{active[each.last]} ? {self._word(each.result, each.last)} : {result}"
        lines.append(f"  wire done = {' || '.join(ends.values())};")
        lines += [f"  wire [{XLEN - 1}:0] result = {result};", self._handshake]
        resets = [f"{name} <= {literal(0, XLEN)};" for name in self._state.values()]
        steps = []
        if deepest:
            resets.append(f"holds <= {literal(0, deepest)};")
            steps += [f"holds[{stage + 1}] <= {each};" for stage, each in enumerate(passes)]
        for each in unit.groups:
            stage = each.last - unit.write_lead
            for write in each.writes:
                enable, value = self._word(write.enable, stage), self._word(write.value, stage)
                steps.append(
                    f"if ({active[stage]} && {enable}) {self._state[write.name]} <= {value};"
                )
        if resets:
            lines += ["  always @(posedge clk)", "    if (reset) begin"]
            lines += [*[f"      {each}" for each in resets], "    end else if (advance) begin"]
            lines += [*[f"      {each}" for each in steps], "    end"]
        return lines

    def _expression(self, cell: Cell, span: range) -> str:
        kind, operands, stage = cell.kind, cell.operands, cell.stage
        if kind in BITWISE:
            operands = [
                word if cell.is_control(at) else word[span.start : span.stop]
                for at, word in enumerate(operands)
            ]
        elif kind in ("shl", "lshr"):
            operands = [zero_extended(operands[0], cell.width), operands[1]]
        is_signed = kind == "slt"
        if kind == "mul":
            a, b, is_signed = factors(cell)
            operands = [a, b]
        words = [self._word(word, stage) for word in operands]
        if is_signed:
            words = [f"$signed({each})" for each in words]
        if kind == "xor" and set(operands[1]) == {ONE}:
            return f"~{words[0]}"
        if kind == "mux":
            return "{} ? {} : {}".format(*words)
        if kind == "pick":
            terms = [f"{{{len(span)}{{{a}}}}} & {b}" for a, b in zip(words[::2], words[1::2])]
            return terms[0] if len(terms) == 1 else "\n      " + "\n    | ".join(terms)
        if kind in ("ones", "zeros", "table"):
            return f"{self._function(cell)}({words[0]})"
        sign = {**_SIGNS, "slt": "<", "mul": "*", "shl": "<<", "lshr": ">>"}[kind]
        return f" {sign} ".join(words)

    def _function(self, cell: Cell) -> str:
        size, width = len(cell.operands[0]), cell.width
        key = (cell.kind, size, width, cell.entries)
        if key not in self._functions:
            stems = {"ones": "count_ones", "zeros": "leading_zeros", "table": "look_up"}
            name = self._identifiers.new(f"{stems[cell.kind]}_{size}")
            if cell.kind == "ones":
                terms = [f"{{{width - 1}'b0, x[{at}]}}" if width > 1 else "x" for at in range(size)]
                body = wrap(f"{name} = {' + '.join(terms)};", 94, subsequent_indent="  ")
            else:
                rows = [(literal(at, size), entry) for at, entry in enumerate(cell.entries)]
                if cell.kind == "zeros":
                    rows = [
                        (f"{size}'b{'1'.rjust(at + 1, '0'):?<{size}}", at) for at in range(size)
                    ]
                rows.append(("default", size if cell.kind == "zeros" else 0))
                body = [f"  {case}: {name} = {literal(value, width)};" for case, value in rows]
                body = ["casez (x)" if cell.kind == "zeros" else "case (x)", *body, "endcase"]
            head = f"  function [{width - 1}:0] {name}(input [{size - 1}:0] x);"
            self._functions[key] = name, [head, *[f"    {each}" for each in body], "  endfunction"]
        return self._functions[key][0]

    def _slice(self, cell: Cell, stage: int, span: range) -> str:
        name, whole = self._signals[cell, stage]
        if span == whole:
            return name
        return f"{name}[{span[0]}]" if len(span) == 1 else f"{name}[{span[-1]}:{span[0]}]"

    def _word(self, word: Bits, stage: int) -> str:
        parts = []
        while word:
            part, length = self._first_part(word, stage)
            parts.append(part)
            word = word[length:]
        return parts[0] if len(parts) == 1 else f"{{{', '.join(parts[::-1])}}}"

    def _first_part(self, word: Bits, stage: int) -> tuple[str, int]:
        """The lowest bits that can be written as one: a number, copies of a bit, or a slice."""
        first = word[0]
        if first <= ONE:
            length = next((at for at, bit in enumerate(word) if bit > ONE), len(word))
            return literal(greatest(word[:length]), length), length
        cell, low = self._unit.circuit.cell_of(first), place_of(first)
        copies = next((at for at, bit in enumerate(word) if bit != first), len(word))
        if copies > 1:
            return f"{{{copies}{{{self._slice(cell, stage, range(low, low + 1))}}}}}", copies
        length = 1
        for at, bit in enumerate(word):
            if bit == first + at and bit >> INDEX_BITS == cell.number:
                length = at + 1
            elif bit != ZERO:
                break
        part = self._slice(cell, stage, range(low, low + length))
        if ZERO in word[:length]:
            part = f"({part} & {literal(greatest(word[:length]), length)})"
        return part, length
