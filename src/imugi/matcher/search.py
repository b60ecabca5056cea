"""Finds where a function computes what a custom instruction means, however either is spelled.

    x / 2 + y / 2 + (x & y & 1)        does="(rs1 & rs2) + ((rs1 ^ rs2) >> 1)"

These share no shape, so no pattern finds one in the other. But they give the same values. So:

1. The function's values become formulas, with its branches as selects (`dataflow.py`).
2. Each value's cones are listed and fingerprinted: evaluated on a few test values (`cones.py`).
3. A table gives the instructions that have the same fingerprint (`catalogue.py`).
4. Those that together save most cycles (`cover.py`) are proved equal (`proofs.py`), and replace
   their cones (`replace.py`). Test values never suffice.

This file does the second and third steps. Besides the values themselves, it tries sets of the terms
of a sum (`sums.py`), and words that are stored lane by lane (`lanes.py`).
"""

from __future__ import annotations

from typing import final

from imugi.analysis.memory.effects import may_write_memory
from imugi.ir.block import Block
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import OPCODE_NAMES, Is, Op
from imugi.matcher.catalogue import InstructionCatalogue, Wiring
from imugi.matcher.cones import Cones, Cut
from imugi.matcher.dataflow import FunctionFormulas
from imugi.matcher.formula import Formula, applied, in_order, resized, with_constant
from imugi.matcher.lanes import LaneFinder, LaneGroup, joined
from imugi.matcher.sums import SumTerm, related_terms, steps_of_sum


@final
class ProgramCone:
    """`root` as a function of `cut`. An instruction that computes it would stand at `place`."""

    def __init__(self, root: Formula, cut: Cut, place: Instruction) -> None:
        self.root = root
        self.cut = cut
        self.place = place
        self.stores: LaneGroup | None = None  # If it is the word that these store.
        self.terms: list[SumTerm] = []  # If it is these terms of a sum,
        self.steps: list[Instruction] = []  # which has these instructions;
        self.rest: Formula | None = None  # and if it adds them to the rest, that leaf.


@final
class ConeSearch:
    """`most` is the number of leaves, and `lane_words` lists the sizes of words of lanes."""

    def __init__(
        self, function: Function, width: int, most: int, sees_loads: bool, lane_words: list[int]
    ) -> None:
        self.formulas = FunctionFormulas(function, width)
        self.cones = Cones(self.formulas, most, sees_loads)
        self.lanes = LaneFinder(function, lane_words)
        self.words: dict[Formula, LaneGroup] = {}
        self.slices: set[Formula] = set()

    def cones_of(self, block: Block) -> list[ProgramCone]:
        """Ask for the blocks in reverse postorder."""
        found: list[ProgramCone] = []
        groups = self.lanes.groups(block)
        slices = self._slices(groups)
        for each in block.instructions:
            root = self.formulas.add(each, slices.get(each))
            if root is None or root.op == "number" or root.op == "input":
                continue
            cuts = self.cones.of(root)
            is_own = each.opcode in (Op.STORE, Op.PHI) or self.formulas.values.get(root) is each
            if root.width <= self.formulas.width and is_own and each not in slices:
                found += [ProgramCone(root, cut, each) for cut in cuts]
                found += self._parts_of_sum(each)
        for group in groups:
            if group.first.opcode == Op.STORE:
                found += self._stored_word(group)
        return found

    def _slices(self, groups: list[LaneGroup]) -> dict[Instruction, Formula]:
        slices: dict[Instruction, Formula] = {}
        for group in groups:
            if group.first.opcode == Op.LOAD:
                word = Formula("input", 8 * group.size, [])
                self.words[word] = group
                self.cones.words[word] = None
                for at, load in enumerate(group.accesses):
                    bits = load.type.width
                    slices[load] = resized(with_constant("lshr", word, at * bits), bits)
        self.slices.update(slices.values())
        return slices

    def _stored_word(self, group: LaneGroup) -> list[ProgramCone]:
        word = joined([self.formulas.of(each.operands[0]) for each in group.accesses])
        found = [ProgramCone(word, cut, group.last) for cut in self.cones.of(word)]
        for each in found:
            each.stores = group
        return found

    def _parts_of_sum(self, last: Instruction) -> list[ProgramCone]:
        steps = steps_of_sum(last)
        found: list[ProgramCone] = []
        op = OPCODE_NAMES[last.opcode]
        for leaves, terms in related_terms(steps, self.cones) if steps else []:
            total = terms[0].formula
            for each in terms[1:]:
                total = applied(op, [total, each.formula])
            cut = self.cones.cut(leaves)
            made = [ProgramCone(total, cut, terms[-1].user)]
            if len(leaves) < self.cones.most:
                rest = Formula("input", total.width, [])
                whole = applied(op, [rest, total])
                made.append(ProgramCone(whole, Cut([*cut.leaves, rest]), terms[-1].user))
                made[-1].rest = rest
            for cone in made:
                cone.terms = terms
                cone.steps = steps
            found += made
        return found

    def hits(self, cone: ProgramCone, catalogue: InstructionCatalogue) -> list[Wiring]:
        """The uses of instructions that could stand there, and have the cone's fingerprint."""
        found = catalogue.hits(cone.root, cone.cut)
        if not found or not self.cones.is_at_hand(cone.cut, cone.place):
            return []
        parts = in_order(cone.root, cone.cut.leaves)
        accesses = [each for each in parts if each.op == "load" or each.op == "store"]
        if len(accesses) > 1 or (accesses and not self._may_access(accesses[0], cone)):
            return []
        return [each for each in found if each.behaviour.is_pure != bool(accesses)]

    def _may_access(self, formula: Formula, cone: ProgramCone) -> bool:
        """Is the access aligned, and could it be made at the cone's place instead?"""
        access = cone.place if formula.op == "store" else self.formulas.values.get(formula)
        if not isinstance(access, Instruction) or not Is.LOAD_OR_STORE[access.opcode]:
            return False
        if 8 * access.alignment < formula.width or cone.terms or cone.stores is not None:
            return False
        at: Instruction | None = access
        while at is not None and at is not cone.place and not may_write_memory(at):
            at = at.next
        return at is cone.place
