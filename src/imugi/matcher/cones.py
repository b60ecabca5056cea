"""Cones: the parts of a function that depend on only a few values.

A cut of a value is a set of values, its leaves, through which every path from it to the function's
inputs passes. What lies between is a cone. In `t = a & b; u = t + c`, u has the cuts {t, c} and
{a, b, c}. A value's cuts are the unions of one cut of each operand, so one pass finds them all.
There can be very many, so each value keeps those whose leaves look most like true boundaries. It
keeps a few of each size, so that to allow more leaves never loses a cut that has fewer.

A cone's fingerprint is its value when the leaves have those of a probe. Cones with the same cut
share their work, so a fingerprint takes about one operation, however deep the cone is.
"""

from __future__ import annotations

from typing import Final, final

from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.matcher.dataflow import FunctionFormulas
from imugi.matcher.formula import (
    Formula,
    FormulaPool,
    in_order,
    integer_value,
    is_poison,
    used_bits,
)
from imugi.support.bits import mask
from imugi.support.operations import INTEGERS

# A value for each leaf. The second row overflows little, and the third shifts by little.
PROBES: Final = [
    [0x3C6EF3729E37A9B5, 0xA54FF53AC2B24E8D, 0x510E527F65D6E74B, 0x9B05688CDB8F1C67],
    [11213, -7919, 5381, -3571],
    [21, 3, 13, 6],
    [0xCBBB9D5D41C95E26, 0x629A292A367CD507, 0x9159015AB070DD92, 0x152FECD8F70E5939],
    [-77, 201, -40000, 90],
]
_MOST_CUTS: Final = [1, 4, 6, 5, 4]  # By the number of leaves.
_MOST_THROUGH_LOADS: Final = 4
_LARGEST_CONE: Final = 3000

Leaves = tuple[int, ...]  # Places in `Cones.leaves`, in order.
_NO_CUTS: Final[list[Leaves]] = []
_OF_CONSTANT: Final[list[Leaves]] = [()]


@final
class Cut:
    """`bits` tells how many low bits of each leaf can be set."""

    def __init__(self, leaves: list[Formula]) -> None:
        self.leaves = leaves
        self.bits = tuple([_bits_of(each) for each in leaves])
        self._values: dict[int, dict[Formula, int]] = {}

    def fingerprint(self, root: Formula, probe: int) -> int:
        """The cone's value; or, if that is poison, the complement of what the machine would get."""
        values = self._values.get(probe)
        if values is None:
            values = self._values[probe] = {}
            for leaf, value, bits in zip(self.leaves, PROBES[probe], self.bits):
                values[leaf] = value & mask(bits)
        work = [root]
        while root not in values:
            formula = work[-1]
            words: list[int] = []
            is_spoilt = False
            for each in formula.operands:
                known = each.number if each.op == "number" else values.get(each)
                if known is None:
                    work.append(each)
                    break
                is_spoilt = is_spoilt or known < 0
                words.append(~known if known < 0 else known)
            else:
                work.pop()
                word = integer_value(formula, words)
                if formula.flags or is_spoilt:
                    spoilt = [values.get(each, 0) < 0 for each in formula.operands]
                    word = ~word if is_poison(formula, words, spoilt, INTEGERS) else word
                values[formula] = word
        return values[root]

    def closed(self, root: Formula, pool: FormulaPool, inputs: list[Formula]) -> Formula | None:
        """The cone alone, with `inputs` for its leaves. None if it needs more than those."""
        parts = in_order(root, self.leaves)
        if len(parts) > _LARGEST_CONE or any([each.op == "input" for each in parts]):
            return None
        doubtful: set[Formula] = set()
        for each in parts:
            if each.flags or not doubtful.isdisjoint(each.operands):
                if each.op == "freeze":  # Other users must see the same value as the cone does.
                    return None
                doubtful.add(each)
        given = [pool.resized(each, leaf.width) for each, leaf in zip(inputs, self.leaves)]
        return pool.copy(root, dict(zip(self.leaves, given)))


def _bits_of(leaf: Formula) -> int:
    """The optimiser drops a mask that changes nothing, so a cone may count on those zeros."""
    used = used_bits(leaf)
    return min(8 if used <= 8 else 16 if used <= 16 else 32 if used <= 32 else 64, leaf.width)


@final
class Cones:
    """The cuts of a function's values, with at most `most` leaves, each of which fits a register.

    Unless it `sees_loads`, a load is always a leaf. Else a cone may go through one to its address.
    """

    def __init__(self, formulas: FunctionFormulas, most: int, sees_loads: bool = False) -> None:
        self.formulas = formulas
        self.most = most
        self.sees_loads = sees_loads
        self.leaves: list[Formula] = []
        self.words: dict[Formula, None] = {}  # Leaves that no instruction computes yet.
        self._penalties: list[int] = []
        self._inner: dict[Formula, list[Leaves]] = {}
        self._offered: dict[Formula, list[Leaves]] = {}  # Those, and the value itself.
        self._through_loads: dict[Formula, list[Leaves]] = {}
        self._cuts: dict[Leaves, Cut] = {}

    def of(self, root: Formula) -> list[Cut]:
        """All but the trivial cut. Ask in reverse postorder, as `FunctionFormulas.add` goes."""
        self.offered(root)
        found = self._inner[root] + self._through_loads.get(root, _NO_CUTS)
        return [self.cut(each) for each in found if each]

    def cut(self, leaves: Leaves) -> Cut:
        found = self._cuts.get(leaves)
        if found is None:
            found = self._cuts[leaves] = Cut([self.leaves[each] for each in leaves])
        return found

    def offered(self, root: Formula) -> list[Leaves]:
        """Its cuts, with the trivial one if it can be a leaf."""
        work = [root]
        while root not in self._offered:
            formula = work[-1]
            operands = self.formulas.loop_inputs.get(formula, formula.operands)
            missing = [each for each in operands if each not in self._offered]
            if missing:
                work += missing[::-1]
            elif work.pop() not in self._offered:
                self._add(formula, operands)
        return self._offered[root]

    def _add(self, formula: Formula, operands: list[Formula]) -> None:
        if formula.op == "number":
            self._offered[formula] = self._inner[formula] = _OF_CONSTANT
            return
        choices = [self._offered[each] for each in operands]
        value = self.formulas.values.get(formula)
        inner = _NO_CUTS
        if formula.op == "load" or formula.op == "store":
            if self.sees_loads:
                self._through_loads[formula] = self.merged(choices)
        elif formula.op != "input" and formula.op != "unknown":
            inner = self.merged(choices)
            for at in range(len(operands) if self.sees_loads else 0):
                deep = self._through_loads.get(operands[at])
                if deep and formula not in self._through_loads:
                    others = [*choices[:at], deep, *choices[at + 1 :]]
                    self._through_loads[formula] = self.merged(others)[:_MOST_THROUGH_LOADS]
        if isinstance(value, Instruction) and value in self.formulas.regions:
            inner = [each for each in inner if self.is_at_hand(self.cut(each), value)]
        self._inner[formula] = self._offered[formula] = inner
        if (value is not None or formula in self.words) and 1 < formula.width:
            if formula.width <= self.formulas.width:
                is_shared = value is not None and value.use_count > 1
                is_source = not inner or (value is not None and value.opcode == Op.LOAD)
                self._offered[formula] = [(len(self.leaves),), *inner]
                self.leaves.append(formula)
                self._penalties.append(1 if is_source else 2 if is_shared else 4)

    def merged(self, choices: list[list[Leaves]]) -> list[Leaves]:
        """The best unions of one from each list."""
        found = _OF_CONSTANT
        for own in choices:
            if found is _OF_CONSTANT:
                found = own
            elif own is not _OF_CONSTANT:
                unions: dict[Leaves, None] = {}
                for first in found:
                    for second in own:
                        both = {*first, *second}
                        if len(both) <= self.most:
                            unions[tuple(sorted(both))] = None
                found = list(unions)
            if len(found) > _MOST_CUTS[1]:
                found = self._best(found)
        return found

    def _best(self, cuts: list[Leaves]) -> list[Leaves]:
        """The first of each size is the shallowest, which later cones build on."""
        dropped: list[Leaves] = []
        for size in range(1, self.most + 1):
            own = [each for each in cuts if len(each) == size]
            if len(own) > _MOST_CUTS[size]:
                dropped += sorted(own[1:], key=self._penalty)[_MOST_CUTS[size] - 1 :]
        return [each for each in cuts if each not in dropped] if dropped else cuts

    def _penalty(self, leaves: Leaves) -> float:
        """Of equals, the deeper is better."""
        total = 0
        for each in leaves:
            total += self._penalties[each]
        return total + leaves[-1] / len(self.leaves)

    def is_at_hand(self, cut: Cut, place: Instruction) -> bool:
        """Have all its leaves been computed by then?"""
        for leaf in cut.leaves:
            value = self.formulas.values.get(leaf)
            if isinstance(value, Instruction):
                if value.block is place.block:
                    if not value.comes_before(place):
                        return False
                elif not self.formulas.tree.value_dominates(value, place):
                    return False
        return True
