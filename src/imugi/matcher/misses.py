"""For each custom instruction, the nearest that a function came to using it."""

from __future__ import annotations

from typing import Final, final

from imugi.ir.instruction import Instruction
from imugi.matcher.catalogue import InstructionCatalogue, Wiring
from imugi.matcher.formula import Formula, evaluated, in_order, spelled
from imugi.matcher.meanings import Behaviour
from imugi.matcher.proofs import EquivalenceProver, Judgement
from imugi.matcher.search import ProgramCone
from imugi.support.extras import install_hint

# How near each kind of miss is. A mere likeness is from 0 to 1.
MISALIGNED: Final = 1.0
DIFFERS: Final = 2.0
SLOWER: Final = 3.0
UNPROVED: Final = 4.0
NEEDS_SOLVER: Final = 5.0

_LEAST_LIKENESS: Final = 0.3
_LARGEST_COMPARED: Final = 80
_KINDS: Final = {"fshr": "fshl", "not": "xor", "neg": "sub", "zext8": "and", "zext16": "and"}


@final
class Misses:
    """`nearest` has, by the instruction's name, how near, where, and what differed.

    Unless it `is_thorough`, it notes only what the search comes upon.
    """

    def __init__(self, catalogue: InstructionCatalogue, is_thorough: bool) -> None:
        self.catalogue = catalogue
        self.is_thorough = is_thorough
        self.nearest: dict[str, tuple[float, Instruction, str]] = {}
        self._features: dict[Behaviour, set[tuple[str, int]]] = {}

    def _is_nearer(self, behaviour: Behaviour, nearness: float) -> bool:
        known = self.nearest.get(behaviour.declaration.name)
        return known is None or nearness > known[0]

    def _note(self, behaviour: Behaviour, nearness: float, place: Instruction, text: str) -> None:
        if self._is_nearer(behaviour, nearness):
            self.nearest[behaviour.declaration.name] = (nearness, place, text)

    def wants_slower(self, wiring: Wiring, gain: float) -> bool:
        return _is_plain(wiring) and self._is_nearer(wiring.behaviour, _slowness(gain))

    def slower(self, place: Instruction, wiring: Wiring, price: float, gain: float) -> None:
        text = (
            f"it would be no faster: it costs about {price:g} cycles, and what it frees here"
            f" {max(round(price + gain, 1), 0):g}"
        )
        if _is_plain(wiring):
            self._note(wiring.behaviour, _slowness(gain), place, text)

    def differs(
        self, place: Instruction, wiring: Wiring, claim: tuple[Formula, Formula], example: list[int]
    ) -> None:
        if _is_plain(wiring) and self._is_nearer(wiring.behaviour, DIFFERS):
            self._note(wiring.behaviour, DIFFERS, place, _contrast(wiring, claim, example))

    def unproved(
        self, place: Instruction, wiring: Wiring, claim: tuple[Formula, Formula], found: Judgement
    ) -> None:
        if found.counterexample is not None:
            self.differs(place, wiring, claim, found.counterexample)
        elif found.lacks_solver:
            text = f"it seems to fit, but the proof needs Z3. {install_hint('prove')}"
            self._note(wiring.behaviour, NEEDS_SOLVER, place, text)
        else:
            text = "it agrees on every test value, but no proof was found within the limit of steps"
            self._note(wiring.behaviour, UNPROVED, place, text)

    def misaligned(self, accesses: list[Instruction]) -> None:
        for each in self.catalogue.usable if accesses else []:
            if each.word_of_lanes:
                text = (
                    "these neighbouring accesses cannot be one word, since the address is not known"
                    f" to be a multiple of {each.word_of_lanes}; use __builtin_assume_aligned"
                )
                self._note(each, MISALIGNED, accesses[0], text)

    def compare(self, cone: ProgramCone, prover: EquivalenceProver) -> None:
        """Notes it for the instructions with which it shares most operations and constants."""
        if not self.is_thorough or cone.terms:
            return
        parts = in_order(cone.root, cone.cut.leaves)
        own = _features(parts)
        bits = cone.cut.bits
        for each in self.catalogue.usable if len(parts) <= _LARGEST_COMPARED else []:
            if each not in self._features:
                self._features[each] = _features(each.order)
            theirs = self._features[each]
            likeness = len(own & theirs) / (len(own | theirs) + 0.1)
            if len(each.sources) != len(bits) or each.order[-1].width < cone.root.width:
                continue
            if likeness >= _LEAST_LIKENESS and self._is_nearer(each, likeness):
                inputs = [prover.pool.input(at, size) for at, size in enumerate(bits)]
                closed = cone.cut.closed(cone.root, prover.pool, inputs)
                if closed is not None:
                    names = [each.names[at] for at in each.sources]
                    meaning = spelled(each.order[-1], each.names, 5)
                    text = f"this computes {spelled(closed, names, 5)}, and it computes {meaning}"
                    self._note(each, likeness, cone.place, text)


def _is_plain(wiring: Wiring) -> bool:
    """With a constant for a source, or one leaf for two, many instructions become trivial."""
    return len(wiring.behaviour.sources) == len(wiring.bits)


def _slowness(gain: float) -> float:
    return SLOWER + 1 / (2 - gain)


def _features(parts: list[Formula]) -> set[tuple[str, int]]:
    """Each constant, and each operation with a count, so that the set is a multiset."""
    found: set[tuple[str, int]] = set()
    counts: dict[str, int] = {}
    for each in parts:
        if each.op == "number":
            found.add(("", each.number))
        elif each.op not in ("input", "zext", "trunc"):
            kind = _KINDS.get(each.op, each.op.rstrip("0123456789"))
            counts[kind] = counts.get(kind, 0) + 1
            found.add((kind, counts[kind]))
    return found


def _contrast(wiring: Wiring, claim: tuple[Formula, Formula], example: list[int]) -> str:
    numbers = example + [0] * len(wiring.bits)
    results: list[int] = []
    for formula in [claim[0], claim[1]]:
        order = in_order(formula)
        values = {each: numbers[each.number] for each in order if each.op == "input"}
        evaluated(order, values)
        results.append(values[formula])
    names = wiring.behaviour.names
    given = [f"{names[at]} = {numbers[leaf]:#x}" for at, leaf in wiring.leaves.items()]
    return f"for {', '.join(given)}, this gives {results[0]:#x} and it gives {results[1]:#x}"
