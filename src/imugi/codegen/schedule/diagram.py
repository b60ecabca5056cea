"""A block on its core's pipeline, as text: a row for each instruction, a column for each cycle.

    lbu  a5, 0(a0)     #==
    addi a0, a0, 1      #
    bnez a5, .L3         .#

`#` is the cycle of issue, `=` one in which the result is on its way, and `.` a stall.
"""

from __future__ import annotations

from typing import Final

from imugi.codegen.schedule.timing import IssueCost, Pipeline, Timings
from imugi.isa.registers import units_of
from imugi.mir.code import MachineBlock, MachineInstruction

_COLUMNS: Final = 40  # Then the rows start at the left again.


def pipeline_rows(
    block: MachineBlock, timings: Timings
) -> tuple[list[tuple[MachineInstruction, str]], int, int]:
    """The rows, the cycles and the stalls, if all that enters the block is ready."""
    pipeline = Pipeline(timings.core.width)
    producers: dict[int, tuple[int, IssueCost]] = {}
    rows: list[tuple[MachineInstruction, str]] = []
    stalls = cycle = 0
    for instruction in block.instructions:
        if instruction.is_marker:
            continue
        cost = timings.of(instruction)
        read = [producers[unit] for unit in _units(instruction.uses) if unit in producers]
        first = pipeline.cycle
        cycle = pipeline.earliest(cost, max([at + by.delay(cost) for at, by in read], default=0))
        pipeline.issue(cost, cycle)
        stalls += cycle - first
        flight = cost.latency - 1 if instruction.defs else 0
        rows.append(
            (instruction, f"{' ' * (first % _COLUMNS)}{'.' * (cycle - first)}#{'=' * flight}")
        )
        for unit in _units(instruction.defs):
            producers[unit] = (cycle, cost)
    return rows, cycle + 1 if rows else 0, stalls


def _units(registers: list[int]) -> list[int]:
    return [unit for register in registers for unit in units_of(register)]
