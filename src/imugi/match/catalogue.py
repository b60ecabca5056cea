"""The custom instructions by fingerprint, so that to try forty costs about as much as to try one.

The tables have an entry for each way to hand a cut's leaves to an instruction, and for each value
of a short immediate. A long immediate is guessed from the cone's constants. Each table is made
when a cone first needs it.
"""

from __future__ import annotations

from itertools import product
from math import prod
from typing import Final, final

from imugi.isa.encoding import Field
from imugi.isa.table import InstructionSet
from imugi.match.cones import PROBES, Cut
from imugi.match.formula import Formula, FormulaPool, constant, evaluated
from imugi.match.meanings import Behaviour
from imugi.support.bits import mask, to_signed

_FEW_IMMEDIATES: Final = 64
_MOST_IMMEDIATES: Final = 1024
_MOST_GUESSES: Final = 32
_SMALL_CONE: Final = 12


@final
class Wiring:
    """A use of an instruction: the leaf for each source, how narrow ones extend, its immediates."""

    def __init__(
        self,
        behaviour: Behaviour,
        bits: tuple[int, ...],
        leaves: list[int],
        is_signed: bool,
        immediates: list[int],
    ) -> None:
        self.behaviour = behaviour
        self.bits = bits
        self.leaves = leaves
        self.is_signed = is_signed
        self.immediates = immediates
        self._outputs = [-1] * len(PROBES)

    def output(self, probe: int) -> int:
        if self._outputs[probe] < 0:
            words = [each & mask(bits) for each, bits in zip(PROBES[probe], self.bits)]
            if self.is_signed:
                words = [to_signed(each, bits) for each, bits in zip(words, self.bits)]
            self._outputs[probe] = self.applied_to(words)
        return self._outputs[probe]

    def applied_to(self, words: list[int]) -> int:
        behaviour = self.behaviour
        ones = mask(behaviour.width)
        values: dict[Formula, int] = {}
        for at, leaf in zip(behaviour.sources, self.leaves):
            values[behaviour.inputs[at]] = words[leaf] & ones
        for at, number in zip(behaviour.immediates, self.immediates):
            values[behaviour.inputs[at]] = number & ones
        evaluated(behaviour.order, values)
        return values[behaviour.order[-1]]

    def closed(self, pool: FormulaPool, inputs: list[Formula], width: int) -> Formula:
        """The low bits of what it computes from these leaves."""
        behaviour = self.behaviour
        given: dict[Formula, Formula] = {}
        for at, leaf in zip(behaviour.sources, self.leaves):
            given[behaviour.inputs[at]] = pool.resized(
                inputs[leaf], behaviour.width, self.is_signed
            )
        for at, number in zip(behaviour.immediates, self.immediates):
            given[behaviour.inputs[at]] = pool.shared(constant(number, behaviour.width))
        return pool.narrowed(pool.copy(behaviour.order[-1], given), width)


@final
class InstructionCatalogue:
    def __init__(self, isa: InstructionSet, width: int) -> None:
        self.width = width
        self.behaviours = {
            name: Behaviour(each, width)
            for name, each in isa.declarations.items()
            if each.is_custom
        }
        self.usable = [each for each in self.behaviours.values() if each.formula is not None]
        self.most_sources = max([len(each.sources) for each in self.usable], default=0)
        self.reaches_memory = any([not each.declaration.is_pure for each in self.usable])
        self.lane_words = sorted({each.word_of_lanes for each in self.usable} - {0})
        self._guessed = [each for each in self.usable if _choices(each) > _MOST_IMMEDIATES]
        self._wirings: dict[object, list[Wiring]] = {}
        self._tables: dict[object, dict[int, list[Wiring]]] = {}

    def hits(self, root: Formula, cut: Cut) -> list[Wiring]:
        """The uses of instructions that agree with the cone on every probe."""
        found: list[Wiring] = []
        constants = _constants_of(root, cut) if self._guessed else ()
        for probe in range(3):  # Where it is poison, the instruction may give anything.
            value = cut.fingerprint(root, probe)
            if value >= 0 or not probe:
                word = max(value, ~value)
                for key in [(), constants] if constants else [()]:
                    for each in self._table(cut.bits, key, probe, root.width).get(word, []):
                        if each not in found and self._agrees(each, root, cut):
                            found.append(each)
            if value >= 0:
                break
        return found

    def _agrees(self, wiring: Wiring, root: Formula, cut: Cut) -> bool:
        if (root.op == "store") != wiring.behaviour.declaration.writes_memory:
            return False
        for probe in range(len(PROBES)):
            value = cut.fingerprint(root, probe)
            if value >= 0 and value != wiring.output(probe) & mask(root.width):
                return False
        return True

    def _table(
        self, bits: tuple[int, ...], constants: tuple[int, ...], probe: int, width: int
    ) -> dict[int, list[Wiring]]:
        key = (bits, constants, probe, width)
        table = self._tables.get(key)
        if table is None:
            table = self._tables[key] = {}
            wirings = self._wirings.get((bits, constants))
            if wirings is None:
                wirings = self._wirings[bits, constants] = self._wire(bits, constants)
            for each in wirings:
                if width > 1 or each.behaviour.result_bits == 1:
                    table.setdefault(each.output(probe) & mask(width), []).append(each)
        return table

    def _wire(self, bits: tuple[int, ...], constants: tuple[int, ...]) -> list[Wiring]:
        found: list[Wiring] = []
        signs = [False, True] if min(bits) < self.width else [False]
        most = _MOST_IMMEDIATES if len(bits) == 1 or min(bits) >= 32 else _FEW_IMMEDIATES
        for behaviour in self._guessed if constants else self.usable:
            count = len(behaviour.sources)
            if constants:
                lists = [_guesses(each, constants, self.width) for each in _fields(behaviour)]
            elif _choices(behaviour) <= (most if count == len(bits) else 1):
                lists = [_values_of(each) for each in _fields(behaviour)]
            else:
                continue
            choices = [list(each) for each in product(*lists)]
            for leaves in product(range(len(bits)), repeat=count):
                if len(set(leaves)) == len(bits):
                    for is_signed in signs:
                        for each in choices[:_MOST_GUESSES] if constants else choices:
                            found.append(Wiring(behaviour, bits, list(leaves), is_signed, each))
        return found


def _fields(behaviour: Behaviour) -> list[Field]:
    fields = [behaviour.declaration.inputs[at].field for at in behaviour.immediates]
    return [each for each in fields if each is not None]


def _choices(behaviour: Behaviour) -> int:
    return prod([(each.highest - each.lowest) // each.step + 1 for each in _fields(behaviour)])


def _values_of(field: Field) -> list[int]:
    return [e for e in range(field.lowest, field.highest + 1, field.step) if field.fits(e)]


def _guesses(field: Field, constants: tuple[int, ...], width: int) -> list[int]:
    guesses = [guess for each in constants for guess in (each, -each, each - 1, each + 1, ~each)]
    guesses += [guess for each in constants for guess in (each.bit_length(), width - each)]
    return [each for each in dict.fromkeys(guesses) if field.fits(each)]


def _constants_of(root: Formula, cut: Cut) -> tuple[int, ...]:
    """Those of a small cone with several operations."""
    found: dict[int, None] = {}
    count = 0
    work = [root]
    while work:
        formula = work.pop()
        if formula.op == "number":
            found[to_signed(formula.number, formula.width)] = None
        elif formula not in cut.leaves:
            work += formula.operands
            count += 1
            if count > _SMALL_CONE or len(found) > 3:
                return ()
    return tuple(found) if count > 1 else ()
