"""The custom instructions by fingerprint, so that to try forty costs about as much as to try one.

The tables have an entry for each way to hand a cut's leaves to an instruction, and for each value
of a short immediate. A long immediate, or a constant in a register, is guessed from the cone's
constants. Each table is made when a cone first needs it.
"""

from __future__ import annotations

from itertools import combinations, product
from typing import Final, final

from imugi.isa.encoding import Field
from imugi.isa.table import InstructionSet
from imugi.matcher.cones import PROBES, Cut
from imugi.matcher.formula import Formula, FormulaPool, computed, constant
from imugi.matcher.meanings import Behaviour, scratch_saved_by, scratch_set_by
from imugi.support.bits import mask, to_signed

_FEW_IMMEDIATES: Final = 64
_MOST_IMMEDIATES: Final = 1024
_MOST_GUESSES: Final = 32
_MOST_HITS: Final = 3
_SMALL_CONE: Final = 8
# Numbers are guessed only for an instruction that has the same families of operations as the cone.
_FAMILIES: Final = {
    name: 1 << at
    for at, names in enumerate(
        [
            "add sub neg mul shl",
            "and or xor not",
            "lshr ashr fshl fshr",
            "select smin smax umin umax abs uadd_sat usub_sat sadd_sat ssub_sat",
            "load store lookup",
        ]
    )
    for name in names.split()
}


@final
class Wiring:
    """A use of an instruction: each input is a leaf, extended if it is narrow, or a number."""

    def __init__(
        self,
        behaviour: Behaviour,
        bits: tuple[int, ...],
        leaves: dict[int, int],
        is_signed: bool,
        numbers: dict[int, int],
    ) -> None:
        self.behaviour = behaviour
        self.bits = bits
        self.leaves = leaves
        self.is_signed = is_signed
        self.numbers = numbers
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
        for at, leaf in self.leaves.items():
            values[behaviour.inputs[at]] = words[leaf] & ones
        for at, number in self.numbers.items():
            values[behaviour.inputs[at]] = number & ones
        return computed(behaviour.order, values)

    def closed(self, pool: FormulaPool, inputs: list[Formula], width: int) -> Formula:
        """The low bits of what it computes from these leaves."""
        behaviour = self.behaviour
        given: dict[Formula, Formula] = {}
        for at, leaf in self.leaves.items():
            given[behaviour.inputs[at]] = pool.resized(
                inputs[leaf], behaviour.width, self.is_signed
            )
        for at, number in self.numbers.items():
            given[behaviour.inputs[at]] = pool.shared(constant(number, behaviour.width))
        return pool.narrowed(pool.copy(behaviour.order[-1], given), width)


_NONE: Final[list[Wiring]] = []


@final
class InstructionCatalogue:
    def __init__(self, isa: InstructionSet, width: int, is_paired: bool = False) -> None:
        """One that `is_paired` is for the instructions that have pairs, and the other is not."""
        self.width = 2 * width if is_paired else width
        self.is_paired = is_paired
        self.behaviours = {
            name: Behaviour(each, width)
            for name, each in isa.declarations.items()
            if each.is_custom
        }
        self.setters = {scratch_set_by(e.declaration): e for e in self.behaviours.values()}
        self.setters.pop("", None)
        saved = [scratch_saved_by(each.declaration) for each in self.behaviours.values()]
        for each in [e for e in self.behaviours.values() if e.scratch and not e.obstacle]:
            if each.scratch not in self.setters:
                each.obstacle = f"reads '{each.scratch}', which no instruction sets from a register"
            elif each.scratch not in saved:
                each.obstacle = f"reads '{each.scratch}', which no instruction saves in a register"
        self.usable = [each for each in self.behaviours.values() if not each.obstacle]
        self.usable = [each for each in self.usable if each.width == self.width]
        self.most_sources = max([len(each.sources) for each in self.usable], default=0)
        self.reaches_memory = any([not each.is_pure for each in self.usable])
        self.lane_words = sorted({each.word_of_lanes for each in self.usable} - {0})
        self._has_long = any([each.choices > _MOST_IMMEDIATES for each in self.usable])
        self._by_families: dict[int, list[Behaviour]] = {}
        for each in self.usable:
            families = sum({_FAMILIES.get(part.op, 0) for part in each.order})
            self._by_families.setdefault(families, []).append(each)
        self._known_orders: dict[object, list[tuple[int, ...]]] = {}
        self._wirings: dict[object, list[Wiring]] = {}
        self._tables: dict[object, dict[int, list[Wiring]]] = {}

    def hits(self, root: Formula, cut: Cut) -> list[Wiring]:
        """The uses of instructions that agree with the cone on every probe: a few of each."""
        alike: list[Wiring] = []
        if self.is_paired and all([each.width < self.width for each in [root, *cut.leaves]]):
            return alike
        hints = _hints_of(root, cut) if len(cut.bits) < self.most_sources or self._has_long else ()
        keys = [(), hints] if hints and hints[0] in self._by_families else [()]
        for probe in range(3):  # Where it is poison, the instruction may give anything.
            value = cut.fingerprint(root, probe)
            if value >= 0 or not probe:
                for key in keys:
                    table = self._table(cut.bits, key, probe, root.width)
                    alike += table.get(max(value, ~value), _NONE)
            if value >= 0:
                break
        return self._agreeing(alike, root, cut) if alike else alike

    def _agreeing(self, alike: list[Wiring], root: Formula, cut: Cut) -> list[Wiring]:
        values = [(probe, cut.fingerprint(root, probe)) for probe in range(len(PROBES))]
        values = [each for each in values if each[1] >= 0]
        ones = mask(root.width)
        # So is many an instruction that is given a constant, or one leaf twice.
        seems_idle = len({value for _, value in values}) < 2
        for at, bits in enumerate(cut.bits):
            kept = ones & mask(bits)
            seems_idle |= all([value == PROBES[probe][at] & kept for probe, value in values])
        found: list[Wiring] = []
        counts: dict[Behaviour, int] = {}
        for each in alike:
            behaviour = each.behaviour
            if counts.get(behaviour, 0) == _MOST_HITS or each in found:
                continue
            if seems_idle and len(behaviour.inputs) > len(cut.bits):
                continue
            if (root.op == "store") == behaviour.declaration.writes_memory:
                for probe, value in values:
                    if value != each.output(probe) & ones:
                        break
                else:
                    found.append(each)
                    counts[behaviour] = counts.get(behaviour, 0) + 1
        return found

    def _table(
        self, bits: tuple[int, ...], hints: tuple[int, ...], probe: int, width: int
    ) -> dict[int, list[Wiring]]:
        key = (bits, hints, probe, width)
        table = self._tables.get(key)
        if table is None:
            table = self._tables[key] = {}
            wirings = self._wirings.get((bits, hints))
            if wirings is None:
                wirings = self._guessed(bits, hints) if hints else self._listed(bits)
                self._wirings[bits, hints] = wirings
            for each in wirings:
                is_listed = not probe or hints or each.behaviour.choices <= _FEW_IMMEDIATES
                if is_listed and (width > 1 or each.behaviour.result_bits == 1):
                    table.setdefault(each.output(probe) & mask(width), []).append(each)
        return table

    def _listed(self, bits: tuple[int, ...]) -> list[Wiring]:
        found: list[Wiring] = []
        most = _MOST_IMMEDIATES if len(bits) == 1 or min(bits) >= 32 else _FEW_IMMEDIATES
        for each in self.usable:
            if each.choices <= (most if len(each.sources) == len(bits) else 1):
                choices = list(product(*[_values_of(field) for field in each.fields]))
                found += self._wired(each, bits, each.immediates, choices)
        return found

    def _guessed(self, bits: tuple[int, ...], hints: tuple[int, ...]) -> list[Wiring]:
        found: list[Wiring] = []
        constants = hints[1:]
        for each in self._by_families[hints[0]]:
            spare = len(each.sources) - len(bits)
            if spare > 0 or (spare == 0 and each.choices > _MOST_IMMEDIATES):
                lists = [_guesses(field, constants, self.width) for field in each.fields]
                choices = list(product(*lists, *[list(constants)] * spare))[:_MOST_GUESSES]
                for sources in combinations(each.sources, spare):
                    found += self._wired(each, bits, [*each.immediates, *sources], choices)
        return found

    def _wired(
        self,
        behaviour: Behaviour,
        bits: tuple[int, ...],
        fixed: list[int],
        choices: list[tuple[int, ...]],
    ) -> list[Wiring]:
        """Each way to hand all the leaves to the inputs that are not `fixed` to a number."""
        found: list[Wiring] = []
        sources = [each for each in behaviour.sources if each not in fixed]
        is_narrow = min(bits) < self.width and len(choices) <= _FEW_IMMEDIATES
        if len(sources) > len(bits) and min(bits) < 32:
            return found
        for order in self._orders(behaviour, sources, len(bits)):
            leaves = dict(zip(sources, order))
            for is_signed in [False, True] if is_narrow else [self.width > min(bits) >= 32]:
                for each in choices:
                    found.append(Wiring(behaviour, bits, leaves, is_signed, dict(zip(fixed, each))))
        return found

    def _orders(
        self, behaviour: Behaviour, sources: list[int], count: int
    ) -> list[tuple[int, ...]]:
        """The leaf for each of these sources. Of orders that seem to commute, one is enough."""
        key = (behaviour, count, *sources)
        if key not in self._known_orders:
            found: dict[object, tuple[int, ...]] = {}
            others = {at: 3 + 2 * at for at in range(len(behaviour.inputs)) if at not in sources}
            has_test = any([each.op in ("eq", "ne", "select") for each in behaviour.order])
            edges = _edge_rows(count) if has_test else []
            for order in product(range(count), repeat=len(sources)):
                if len(set(order)) == count:
                    leaves = dict(zip(sources, order))
                    wiring = Wiring(behaviour, (self.width,) * count, leaves, False, others)
                    outputs = [wiring.output(each) for each in range(len(PROBES))]
                    is_telling = len(set(outputs)) == len(outputs) and not others
                    outputs += [wiring.applied_to(each) for each in edges if is_telling]
                    found.setdefault(tuple(outputs) if is_telling else order, order)
            self._known_orders[key] = list(found.values())
        return self._known_orders[key]


def _edge_rows(count: int) -> list[list[int]]:
    """Each leaf is zero in one, and each two are equal in one, as they are in no probe."""
    usual = PROBES[0][:count]
    rows: list[list[int]] = []
    for at in range(count):
        rows += [[*usual[:at], each, *usual[at + 1 :]] for each in [0, *usual[:at]]]
    return rows


def _values_of(field: Field) -> list[int]:
    return [e for e in range(field.lowest, field.highest + 1, field.step) if field.fits(e)]


def _guesses(field: Field, constants: tuple[int, ...], width: int) -> list[int]:
    guesses = [guess for each in constants for guess in (each, -each, each - 1, each + 1, ~each)]
    guesses += [guess for each in constants for guess in (each.bit_length(), width - each)]
    return [each for each in dict.fromkeys(guesses) if field.fits(each)]


def _hints_of(root: Formula, cut: Cut) -> tuple[int, ...]:
    """For a small cone with constants: the families of its operations, and then those constants."""
    found: list[int] = []
    families = count = 0
    work = [root]
    while work:
        formula = work.pop()
        if formula.op == "number":
            number = to_signed(formula.number, formula.width)
            if number not in found:
                found.append(number)
        elif formula not in cut.leaves:
            work += formula.operands
            families |= _FAMILIES.get(formula.op, 0)
            count += 1
            if count > _SMALL_CONE or len(found) > 3:
                return ()
    return (families, *found) if count > 1 and found else ()
