"""A test bench that checks a unit's answers, and when they come, against the meanings."""

from __future__ import annotations

import random
from collections import defaultdict

from imugi.hardware.interfaces import SOURCE_PORTS, UnitInterface, port_of
from imugi.hardware.meanings import XLEN, OnNumbers
from imugi.hardware.names import one_line
from imugi.isa.encoding import Field
from imugi.isa.instructions import Declaration
from imugi.support.bits import mask

_ROUNDS = 64  # Vectors for each instruction.
_EDGES = [0, 1, 2, 31, 32, 33, 0x7F, 0x80, 0xFF, 0x7FFF, 0x8000, 0xFFFF, 0x7FFFFFFF, 0x80000000]
_EDGES += [0xFFFFFFFF, 0xFFFFFFFE, 0x80808080, 0x7F7F7F7F, 0x80008000, 0x7FFF7FFF]
# What drives the unit. Each sets `starts` and `ends`, and `answers` from the first cycle it could.
_DRIVERS = {
    "cfu": """\
  // Either side is sometimes not ready, and commands sometimes come back to back.
  reg cmd_valid = 0;
  wire rsp_ready = noise[3:2] != 0;
  wire cmd_ready, answers;
  wire [31:0] result;
  wire starts = cmd_valid && cmd_ready, ends = answers && rsp_ready, is_right = result === expected;
  Cfu unit (
    .clk(clk), .reset(reset), .cmd_valid(cmd_valid), .cmd_ready(cmd_ready),
    .cmd_payload_function_id({word[31:25], word[14:12]}), .cmd_payload_inputs_0(rs1),
    .cmd_payload_inputs_1(rs2), .rsp_valid(answers), .rsp_ready(rsp_ready),
    .rsp_payload_outputs_0(result)
  );
  always @(posedge clk)
    if (!reset && (starts || !cmd_valid)) begin
      cmd_valid <= noise[1:0] != 0 && sent + (starts ? 1 : 0) < COUNT;
      if (starts) sent <= sent + 1;
    end""",
    "pcpi": """\
  // As PicoRV32 does, it offers an instruction until the answer comes, and then pauses.
  reg valid = 0, was_valid = 0;
  wire answers, writes, waits;
  wire [31:0] result;
  wire starts = valid && !was_valid, ends = answers;
  wire is_right = waits && writes === has_result && (!has_result || result === expected);
  Pcpi unit (
    .clk(clk), .resetn(!reset), .pcpi_valid(valid), .pcpi_insn(word), .pcpi_rs1(rs1),
    .pcpi_rs2(rs2), .pcpi_wr(writes), .pcpi_rd(result), .pcpi_wait(waits), .pcpi_ready(answers)
  );
  always @(posedge clk)
    if (!reset) begin
      was_valid <= valid;
      valid <= valid ? !answers : noise[0] && sent < COUNT;
      if (answers) sent <= sent + 1;
    end""",
}
_BENCH = """\
// Checks {name}.v against the meanings of its instructions. Written by `imugi hardware`. To run it:
//   iverilog -o bench {name}_bench.v {name}.v && vvp bench
module {name}_bench;
  localparam COUNT = {count};
  // The instruction, rs1, rs2, the result, whether there is one, and the cycles until it comes.
  reg [139:0] vectors [0:COUNT];
  reg clk = 0;
  reg [15:0] noise = 1;
  integer cycle = 0, sent = 0, checked = 0, started = 0;
  reg has_answered = 0;
  wire reset = cycle < 2;
  wire [31:0] word, rs1, rs2, expected;
  wire [7:0] cycles;
  wire has_result = vectors[checked][8];
  assign {{word, rs1, rs2}} = vectors[sent][139:44];
  assign expected = vectors[checked][43:12];
  assign cycles = vectors[checked][7:0];

{driver}

  wire [31:0] waited = starts && sent == checked ? 0 : cycle - started;
  always #5 clk = !clk;
  always @(posedge clk) begin
    cycle <= cycle + 1;
    noise <= {{noise[14:0], noise[15] ^ noise[13] ^ noise[12] ^ noise[10]}};
    if (!reset) begin
      if (starts) started <= cycle;
      has_answered <= answers && !ends;
      if (answers && is_right !== 1'b1)
        $fatal(1, "vector %0d: the result is %h, not %h", checked, result, expected);
      if (answers && !has_answered && waited != {{24'b0, cycles}})
        $fatal(1, "vector %0d: it took %0d cycles, not %0d", checked, waited, cycles);
      if (cycle - started > 1000) $fatal(1, "vector %0d: there is no answer", checked);
      if (ends) checked <= checked + 1;
      if (checked == COUNT) begin
        $display("PASS: %0d vectors", COUNT);
        $finish;
      end
    end
  end

  initial begin
{vectors}
    vectors[COUNT] = 0;
  end
endmodule
"""


def bench(declarations: list[Declaration], interface: UnitInterface) -> str:
    """The instructions come in a shuffled order, so that each sees the state that others leave."""
    chance = random.Random(0)
    order = declarations * _ROUNDS
    chance.shuffle(order)
    state: dict[str, int] = defaultdict(int)
    lines = []
    for index, each in enumerate(order):
        words = "_".join(f"{word:08x}" for word in _vector(each, state, chance))
        row = f"140'h{words}_{len(each.defs)}_{interface.last_stage(each):02x}"
        lines.append(f"    vectors[{index}] = {row};  // Of {one_line(each.mnemonic)}")
    driver, name = _DRIVERS[interface.name], interface.name
    return _BENCH.format(name=name, count=len(order), driver=driver, vectors="\n".join(lines))


def _vector(declaration: Declaration, state: dict[str, int], chance: random.Random) -> list[int]:
    """The instruction, its two sources and its result. It brings `state` up to date."""
    assert declaration.meaning is not None
    ports = {name: _register_value(chance) for name in SOURCE_PORTS}
    if chance.random() < 0.1:
        ports["rs2"] = ports["rs1"]
    numbers = [_field_value(each.field, chance) for each in declaration.encoded if each.field]
    inputs = {name: state[name] for name in declaration.implicit_reads}
    for each, number in zip(declaration.encoded, numbers):
        inputs[f"#{each.name}"] = number = number & mask(XLEN)
        inputs[each.name] = ports.get(port_of(each), 0) if each.is_register else number
    result = 0
    for target, acts, value in OnNumbers().effects(declaration.meaning, inputs):
        if target not in declaration.implicit_writes:
            result = value
        elif acts:
            state[target] = value
    return [declaration.encode(numbers), *ports.values(), result]


def _register_value(chance: random.Random) -> int:
    kind = chance.random()
    if kind < 0.3:
        return chance.choice(_EDGES)
    return chance.getrandbits(chance.randint(1, XLEN) if kind < 0.5 else XLEN)


def _field_value(field: Field, chance: random.Random) -> int:
    values = field.values or range(field.lowest, field.highest + 1, field.step)
    tries = [chance.choice([values[0], values[-1], *chance.choices(values, k=6)]) for _ in range(8)]
    return next((each for each in tries if field.fits(each)), values[0])
