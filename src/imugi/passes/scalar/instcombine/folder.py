"""Finds a value to replace an instruction: by an identity, a rule, or a fold written as code."""

from __future__ import annotations

from collections.abc import Callable
from typing import final

from imugi.analysis.fold.simplify import simplify_with
from imugi.ir.constants import const_bool
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import OPCODE_NAMES, Is, Op, swapped_predicate
from imugi.ir.types import I1
from imugi.ir.value import Value
from imugi.passes.scalar.instcombine import rules as rules  # Importing the tables fills the list.
from imugi.rewrite.draft import Draft
from imugi.rewrite.facts import Facts
from imugi.rewrite.index import current_index


@final
class Fold:
    """`run` gives what the folder's draft has accepted, or None. It is asked about `opcodes`."""

    def __init__(
        self, name: str, run: Callable[[Folder, Instruction], Value | None], opcodes: list[int]
    ) -> None:
        self.name = name
        self.run = run
        self.opcodes = opcodes


def by_opcode(folds: list[Fold]) -> list[list[Fold]]:
    table: list[list[Fold]] = [[] for _ in OPCODE_NAMES]
    for fold in folds:
        for opcode in fold.opcodes:
            table[opcode].append(fold)
    return table


@final
class Folder:
    """Folds that are given an instruction in no block must get the place from `draft`."""

    def __init__(
        self, table: list[list[Fold]], place: Instruction, facts: Facts, may_create: bool
    ) -> None:
        self.layout = facts.layout
        self.draft = Draft(place, facts, may_create)
        self.reason: object = ""  # The rule, or the name of the fold, behind the last result.
        self._table = table
        self._rules = current_index()
        self._empty_draft = Draft(place, facts, False)

    def fold(self, inst: Instruction) -> Value | None:
        opcode = inst.opcode
        if inst.type.is_int and Is.ELEMENTWISE_OR_CALL[opcode]:
            result = self._rules.rewrite(inst, self.draft)
            if result is not None:
                self.reason = self._rules.fired
                return result
        for fold in self._table[opcode]:
            result = fold.run(self, inst)
            if result is not None:
                self.reason = fold.name
                return result
        return None

    def existing(self, model: Instruction, operands: list[Value]) -> Value | None:
        """A value that exists and is what `model`, without its flags, gives for these operands."""
        inst = hypothetical(model.opcode, model, operands)
        found = simplify_with(inst, inst.operands, self.layout)
        if found is not None or not inst.type.is_int or not Is.ELEMENTWISE_OR_CALL[inst.opcode]:
            return found
        self._empty_draft.place = self.draft.place
        found = self._rules.rewrite(inst, self._empty_draft)
        if found is None and inst.opcode == Op.ICMP and inst.type is I1:
            outcome = self.draft.facts.decide(inst.predicate, inst.operands[0], inst.operands[1])
            return None if outcome is None else const_bool(outcome)
        return found


def hypothetical(opcode: int, model: Instruction, operands: list[Value]) -> Instruction:
    """An instruction to ask about. It has no flags, and does not count as a use of its operands."""
    inst = Instruction(opcode, model.type, [])
    inst.predicate = model.predicate
    inst.subtype = model.subtype
    inst.details = model.details
    inst.operands = operands
    if operands[0].is_constant and (Is.COMMUTATIVE[opcode] or opcode == Op.ICMP):
        inst.operands = [operands[1], operands[0]]
        if opcode == Op.ICMP:
            inst.predicate = swapped_predicate(inst.predicate)
    return inst
