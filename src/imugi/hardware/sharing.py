"""Lets instructions that never run together use one multiplier, or one shifter.

The shared operator gets a multiplexer before each operand. That costs about a look-up table a bit,
which is all that an adder costs, so only dearer operators gain.

Sharing makes paths that no instruction takes. If one multiplies and then shifts, and another shifts
and then multiplies, sharing both would even close a loop. So operators are merged only if equally
many dear ones lie before them, and if their operands are ready at about the same time.
"""

from __future__ import annotations

from imugi.hardware.costs import delay_of, operator_cells
from imugi.hardware.netlist import (
    INDEX_BITS,
    Bits,
    Cell,
    place_of,
    sign_extended,
    zero_extended,
)
from imugi.hardware.operators import CircuitBuilder

_DEAR = ("mul", "shl", "lshr", "ones", "zeros", "table")
_MOST_SKEW = 3.0


def share_operators(
    circuit: CircuitBuilder, chosen: list[int], lasts: list[int], values: list[dict[str, Bits]]
) -> None:
    """The lists give each instruction's decoded bit, its last stage, and its words."""
    cells = circuit.trim([tuple(chosen), *[word for each in values for word in each.values()]])
    users: dict[Cell, set[int]] = {cell: set() for cell in cells}
    for index, each in enumerate(values):
        for cell in circuit.cone(each.values()):
            users[cell].add(index)
    rank: dict[Cell, int] = {}
    ready: dict[Cell, float] = {}
    pools: dict[object, list[list[Cell]]] = {}
    for cell in cells:
        drivers = circuit.drivers(cell.operands)
        rank[cell] = max((rank[each] + (each.kind in _DEAR) for each in drivers), default=0)
        ready[cell] = max((ready[each] + delay_of(each) for each in drivers), default=0)
        if cell.kind not in _DEAR:
            continue
        last = min(lasts[index] for index in users[cell])
        size = len(cell.operands[0]) if cell.kind in ("ones", "zeros", "table") else 0
        sets = pools.setdefault((cell.kind, size, cell.entries, rank[cell], last), [])
        free = [
            each
            for each in sets
            if abs(ready[each[0]] - ready[cell]) <= _MOST_SKEW
            and all(users[other].isdisjoint(users[cell]) for other in each)
        ]
        best = max(free, key=lambda each: _saving(each, cell), default=None)
        if best is not None and _saving(best, cell) > 0:
            best.append(cell)
        else:
            sets.append([cell])

    circuit.owner = "shared"
    moved: dict[int, int] = {}
    for members in [each for sets in pools.values() for each in sets if len(each) > 1]:
        truths = [circuit.any_of([chosen[at] for at in sorted(users[each])]) for each in members]
        operands = [circuit.pick(list(zip(truths, words)), False) for words in _aligned(members)]
        first, width = members[0], max(each.width for each in members)
        shared = circuit.make(first.kind, operands, width, first.entries)
        moved.update({each.number: shared[0] for each in members})

    def rewired(word: Bits) -> Bits:
        return tuple(
            moved[bit >> INDEX_BITS] + place_of(bit) if bit >> INDEX_BITS in moved else bit
            for bit in word
        )

    if moved:
        for cell in circuit.cells:
            cell.operands = [rewired(word) for word in cell.operands]
        for each in values:
            each.update({name: rewired(word) for name, word in each.items()})


def _aligned(members: list[Cell]) -> list[list[Bits]]:
    """For each operand, the members' words at one width."""
    extended = sign_extended if members[0].kind == "mul" else zero_extended
    return [
        [extended(word, max(map(len, words))) for word in words]
        for words in zip(*[each.operands for each in members])
    ]


def _cells_together(members: list[Cell]) -> float:
    operands = []
    multiplexers = 0.0
    for words in _aligned(members):
        columns = [set(column) for column in zip(*words)]
        operands.append(tuple(max(each) for each in columns))
        multiplexers += sum(0.7 * len(each) - 0.4 for each in columns if len(each) > 1)
    merged = Cell(0, members[0].kind, operands, max(each.width for each in members))
    merged.entries = members[0].entries
    for each in members:
        merged.used |= each.used
    return operator_cells(merged) + multiplexers


def _saving(members: list[Cell], cell: Cell) -> float:
    return _cells_together(members) + _cells_together([cell]) - _cells_together([*members, cell])
