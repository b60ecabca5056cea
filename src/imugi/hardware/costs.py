"""What each operator costs on an iCE40, whose look-up tables have four inputs.

The figures are fitted to Yosys's `synth_ice40 -dsp`: `benchmarks/hardware.py` compares them.
"""

from __future__ import annotations

from math import ceil, log

from imugi.hardware.netlist import GATES, ONE, ZERO, Bits, Cell

BLOCK = 100  # A multiplier or a RAM counts as this many look-up tables.
_BLOCK_BITS = 16
_LEAST_BLOCK_PRODUCT = 11  # A narrower product is made of look-up tables.


def variable_bits(word: Bits) -> int:
    return len({bit for bit in word if bit > ONE})


def factors(cell: Cell) -> tuple[Bits, Bits, bool]:
    """A multiplier's operands, and whether they must be taken as signed."""
    a, b = cell.operands
    if all(each[-1] == ZERO or len(each) >= cell.width for each in (a, b)):
        a, b = (each[:-1] if each[-1] == ZERO and len(each) > 1 else each for each in (a, b))
        return a, b, False
    return a, b, True


def _multiplier(cell: Cell) -> tuple[float, float]:
    a, b, _ = factors(cell)
    parts = [
        (min(len(a) - i, _BLOCK_BITS), min(len(b) - j, _BLOCK_BITS), cell.width - i - j)
        for i in range(0, len(a), _BLOCK_BITS)
        for j in range(0, len(b), _BLOCK_BITS)
        if i + j < cell.width
    ]
    cells = depth = 0.0
    for index, (rows, columns, room) in enumerate(parts):
        if min(rows, columns) > 1 and min(rows + columns, room) >= _LEAST_BLOCK_PRODUCT:
            cells += BLOCK
            depth = max(depth, 1)
        else:
            cells += 2 * sum(max(min(columns, room - row), 0) for row in range(rows))
            depth = max(depth, min(rows, columns, 5))
        if index > 1 and cell.width > 2 * _BLOCK_BITS:  # The blocks add up narrower products.
            cells += room / 2
    return cells, depth + min(len(parts) - 1, 2)


def _table(cell: Cell) -> tuple[float, float]:
    inputs, outputs = variable_bits(cell.operands[0]), cell.used.bit_count()
    rows = min(len(cell.entries), 1 << inputs)
    return outputs * max(rows / 7.5 - 1.2, 1), max(inputs - 3, 1)


def operator_size(cell: Cell) -> tuple[float, float]:
    """The cells and the depth of a multiplier, a shifter, a counter or a table."""
    if cell.kind == "mul":
        return _multiplier(cell)
    if cell.kind == "table":
        return _table(cell)
    if cell.kind in ("shl", "lshr"):
        levels = variable_bits(cell.operands[1])
        return levels * (cell.used.bit_count() + variable_bits(cell.operands[0])) / 2, levels
    count = max(variable_bits(cell.operands[0]), 1)
    return 1.7 * count, max(1.3 * log(count, 2), 1)


def operator_cells(cell: Cell) -> float:
    return operator_size(cell)[0]


def delay_of(cell: Cell) -> float:
    """In look-up tables, with the time that carries and multiplier blocks take counted too."""
    if not cell.operands:
        return 0
    if cell.kind in GATES:
        return 0.5
    if cell.kind == "mux":
        return 1
    if cell.kind == "pick":
        return ceil(log(len(cell.operands), 4))
    if cell.kind == "eq":
        return max(ceil(log(1 + sum(map(variable_bits, cell.operands)), 4)), 1)
    if cell.kind in ("add", "sub", "ult", "slt"):
        return 1 + len(cell.operands[0]) / 32 + (0 if cell.kind == "add" else 0.5)
    return operator_size(cell)[1] + (3 if cell.kind == "mul" else 0)
