"""A circuit: cells, each an operator on whole words, wired together bit by bit.

A word is a tuple of bits, lowest first, and a bit is 0, 1, or one output of a cell. So whatever
only moves bits about makes no cell at all. `rs1.b[1] + rs2.b[0]` is one adder, whose operands are
bits 8 to 15 of one input and 0 to 7 of the other; the word that it gives is its nine outputs and
then zeros. That is how widths are found going forwards. `trim` finds them going backwards, from
the bits that something reads.

| Kind                | Operands                     | Gives                                     |
|---------------------|------------------------------|-------------------------------------------|
| `input`, `state`    |                              | A port, or a register that lasts          |
| `and`, `or`, `xor`  | a, b                         |                                           |
| `mux`               | a bit, a, b                  | a if the bit is 1, and else b             |
| `pick`              | a bit, a word, a bit, ...    | The word whose bit is 1, or 0 if none is  |
| `add`, `sub`        | a, b, as wide as the cell    |                                           |
| `mul`               | a, b, signed, of any widths  | The low bits of the product               |
| `shl`, `lshr`       | a word, an amount            |                                           |
| `eq`, `ult`, `slt`  | a, b, of one width           | One bit                                   |
| `ones`, `zeros`     | a word                       | How many ones it has, or leading zeros    |
| `table`             | an index                     | One of the cell's `entries`               |
"""

from __future__ import annotations

from collections.abc import Iterable

from imugi.support.bits import mask

Bits = tuple[int, ...]
ZERO, ONE = 0, 1
INDEX_BITS = 7  # Any other bit is its cell's number, and then its place in this many bits.
GATES = ("and", "or", "xor")
BITWISE = (*GATES, "mux", "pick")
SOURCES = ("input", "state")


class Cell:
    def __init__(self, number: int, kind: str, operands: list[Bits], width: int) -> None:
        self.number = number
        self.kind = kind
        self.operands = operands
        self.width = width
        self.name = ""  # What to call it, if it has a name of its own.
        self.owner = ""  # The instruction that it was made for.
        self.entries: Bits = ()
        self.used = 0  # A mask of the outputs that something reads.
        self.stage = 0

    @property
    def outputs(self) -> Bits:
        first = self.number << INDEX_BITS
        return tuple(range(first, first + self.width))

    def is_control(self, position: int) -> bool:
        """Does this operand steer the cell, where the others pass through it?"""
        if self.kind in ("shl", "lshr"):
            return position == 1
        return position % 2 == 0 if self.kind == "pick" else self.kind == "mux" and position == 0


class Netlist:
    def __init__(self) -> None:
        self.cells = [Cell(0, "constant", [], 2)]  # Its outputs are ZERO and ONE.
        self.owner = ""
        self._known: dict[object, Cell] = {}

    def source(self, kind: str, name: str, width: int) -> Bits:
        cell = self._new(kind, [], width)
        cell.name = name
        return cell.outputs

    def make(self, kind: str, operands: list[Bits], width: int, entries: Bits = ()) -> Bits:
        """The outputs of such a cell. There is never more than one."""
        key = (kind, width, entries, *operands)
        cell = self._known.get(key)
        if cell is None:
            cell = self._known[key] = self._new(kind, operands, width)
            cell.entries = entries
        elif cell.owner != self.owner:
            cell.owner = "shared"
        return cell.outputs

    def _new(self, kind: str, operands: list[Bits], width: int) -> Cell:
        self.cells.append(Cell(len(self.cells), kind, operands, width))
        self.cells[-1].owner = self.owner
        return self.cells[-1]

    def cell_of(self, bit: int) -> Cell:
        return self.cells[bit >> INDEX_BITS]

    def drivers(self, words: Iterable[Bits]) -> list[Cell]:
        """The cells that these words come from."""
        numbers = dict.fromkeys(bit >> INDEX_BITS for word in words for bit in word)
        return [self.cells[number] for number in numbers if number]

    def cone(self, roots: Iterable[Bits]) -> list[Cell]:
        """The cells that these words depend on, each after those that it reads."""
        order: dict[Cell, None] = {}
        stack = [(each, False) for each in self.drivers(roots)[::-1]]
        while stack:
            cell, is_ready = stack.pop()
            if is_ready:
                order[cell] = None
            elif cell not in order:
                stack.append((cell, True))
                stack += [(each, False) for each in self.drivers(cell.operands)[::-1]]
        return list(order)

    def trim(self, roots: list[Bits]) -> list[Cell]:
        """Cuts each cell down to what the roots need of it, and returns those that remain."""
        self._known.clear()  # The cells will no longer be what they were made as.
        order = self.cone(roots)
        for cell in order:
            cell.used = 0
        self._mark(roots)
        for cell in order[::-1]:
            if cell.used:
                _narrow(cell)
                self._mark(cell.operands)
        return [cell for cell in order if cell.used]

    def _mark(self, words: list[Bits]) -> None:
        for word in words:
            for bit in word:
                self.cells[bit >> INDEX_BITS].used |= 1 << place_of(bit)


def _narrow(cell: Cell) -> None:
    wanted = cell.used
    if cell.kind in ("add", "sub", "mul"):
        cell.width = wanted.bit_length()
        cell.operands = [each[: cell.width] for each in cell.operands]
    elif cell.kind in BITWISE:
        cell.operands = [
            each if cell.is_control(position) else _only(each, wanted)
            for position, each in enumerate(cell.operands)
        ]
    elif cell.kind in ("shl", "lshr"):
        word, amount = cell.operands
        for power, bit in enumerate(amount):
            if bit != ZERO:
                wanted |= wanted >> (1 << power) if cell.kind == "shl" else wanted << (1 << power)
        cell.width = min(cell.width, wanted.bit_length())
        cell.operands = [_only(word, wanted)[: cell.width], amount]


def _only(word: Bits, wanted: int) -> Bits:
    return tuple(bit if wanted >> place & 1 else ZERO for place, bit in enumerate(word))


def place_of(bit: int) -> int:
    return bit & (1 << INDEX_BITS) - 1


def constant(value: int, width: int) -> Bits:
    return tuple(value >> place & 1 for place in range(width))


def value_of(word: Bits) -> int | None:
    """None unless it is a constant."""
    if max(word, default=ZERO) > ONE:
        return None
    return greatest(word)


def greatest(word: Bits) -> int:
    """The most that it can be, unsigned."""
    return sum(1 << place for place, bit in enumerate(word) if bit != ZERO)


def zero_extended(word: Bits, width: int) -> Bits:
    return (word + (ZERO,) * width)[:width]


def sign_extended(word: Bits, width: int) -> Bits:
    return (word + word[-1:] * width)[:width]


def unsigned_width(word: Bits) -> int:
    return greatest(word).bit_length()


def signed_width(word: Bits) -> int:
    """How many bits are left without the copies of its sign."""
    width = len(word)
    while width > 1 and word[width - 1] == word[width - 2]:
        width -= 1
    return width


def low_zeros(word: Bits) -> int:
    most = greatest(word)
    return (~most & most - 1 & mask(len(word))).bit_length()
