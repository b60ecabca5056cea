"""Visits instructions until none of them changes.

Each rewrite is small and looks only at one instruction and what lies a little way under it. Their
strength is that one exposes the next. Sweeping the function until nothing changes would be
quadratic, so a worklist holds just the instructions near a change.

    %a = add i32 %x, 1
    %b = add i32 %a, -1
    %c = icmp eq i32 %b, %x

The list starts with every instruction, definitions first, so operands are already simple when their
user is visited. Nothing fits `%a`. `%b` becomes `%x`, which puts its user on the list, and leaves
`%a` without a use, so that is erased. `%c` now compares `%x` with itself, and becomes `true`.

Each visit tries, in order: an identity, a constant that the known bits or the dominating conditions
imply, the rules, the folds, and the edits. A change wakes the users of what changed, the new
instructions, and an operand that is left with one use, since more rewrites pay for such a one.

The CFG stays as it is, so one dominator tree serves throughout. The run ends because each rewrite
makes the code smaller or more canonical, and none may undo another. The number of changes is capped
anyway, for a plug-in's sake.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.bits.conditions import is_guard
from imugi.analysis.bits.known_bits import reasons_for
from imugi.analysis.fold.simplify import simplify_with
from imugi.analysis.memory.effects import is_removable
from imugi.analysis.remarks import remark, wants_remarks
from imugi.ir.constants import const_int
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Is, Op
from imugi.ir.value import Value
from imugi.passes.scalar.instcombine.canonical import order_operands, use_implied_constants
from imugi.passes.scalar.instcombine.folder import Folder
from imugi.passes.scalar.instcombine.history import History
from imugi.passes.scalar.instcombine.tables import EDITS, FOLDS
from imugi.passes.scalar.instcombine.worklist import Worklist
from imugi.rewrite.facts import Facts
from imugi.support.statistics import Statistic

_CHANGES_PER_VALUE: Final = 12
_REPLACED: Final = Statistic("instcombine", "Instructions replaced")
_EDITED: Final = Statistic("instcombine", "Instructions edited or moved")
CAPPED: Final = Statistic("instcombine", "Functions that reached the cap on changes")


@final
class Combiner:
    """Without `may_create`, it only replaces instructions with values that exist."""

    def __init__(self, facts: Facts, may_create: bool, history: History | None = None) -> None:
        self.name = "instcombine" if may_create else "instsimplify"
        self.may_create = may_create
        self.work = Worklist(facts, history)
        self.folder = Folder(FOLDS, facts.function.entry.terminator, facts, may_create)

    def run(self) -> None:
        work = self.work
        budget = _CHANGES_PER_VALUE * work.function.value_limit + 100
        while budget > 0:
            inst = work.pop()
            if inst is None:
                return
            if self._visit(inst):
                budget -= 1
        CAPPED.add()

    def _visit(self, inst: Instruction) -> bool:
        work = self.work
        if inst.use_count == 0 and is_removable(inst):
            work.erase(inst)
            return True
        if Is.TERMINATOR_OR_CALL[inst.opcode] and is_guard(inst):
            work.facts.register(inst)
        if inst.operands and not inst.flags & Flag.MUSTTAIL:
            work.facts.focus(inst)
            result = self._replacement(inst) if inst.use_count else None
            if result is not None:
                self._replace(inst, result)
                return True
            if work.facts.at is not None and use_implied_constants(work, inst):
                work.changed(inst)
                return True
        if self.may_create:
            for edit in EDITS[inst.opcode]:
                if edit.run(work, inst):
                    _EDITED.add()
                    if wants_remarks():
                        remark(self.name, inst, edit.name)
                    if inst.parent is not None:
                        work.changed(inst)
                    return True
        return False

    def _replacement(self, inst: Instruction) -> Value | None:
        folder = self.folder
        opcode = inst.opcode
        result = simplify_with(inst, inst.operands, folder.layout)
        if result is not None and result is not inst:
            folder.reason = "an identity"
            return result
        if (Is.OPERATOR[opcode] or opcode == Op.CALL) and self.may_create:
            order_operands(inst)
        if (
            inst.type.is_int
            and (Is.PURE[opcode] or opcode == Op.CALL)
            and self._may_be_constant(inst)
        ):
            known = self.work.facts.bits(inst)
            if known.is_constant:
                folder.reason = "known bits"
                return const_int(inst.type, known.smin)
        folder.draft.place = inst
        return folder.fold(inst)

    def _may_be_constant(self, inst: Instruction) -> bool:
        """What loses nothing is constant only if its operands are, and they had their turn."""
        opcode = inst.opcode
        if opcode == Op.ZEXT or opcode == Op.SEXT:
            return False
        if opcode == Op.PHI and not self.work.facts.uses_conditions:
            return False  # Too dear for the quick runs, and `sccp` sees to phis.
        is_lossless = opcode == Op.ADD or opcode == Op.SUB or opcode == Op.XOR
        return not is_lossless or inst.flags != 0 or self.work.facts.at is not None

    def _replace(self, inst: Instruction, result: Value) -> None:
        work = self.work
        if wants_remarks():
            self._explain(inst)
        _REPLACED.add()
        work.push_users(inst)
        if isinstance(result, Instruction) and result.parent is None:
            result.name = inst.name
        work.commit(self.folder.draft)
        inst.replace_all_uses_with(result)
        if is_removable(inst):
            work.erase(inst)

    def _explain(self, inst: Instruction) -> None:
        subjects = [inst, *inst.operands]
        reasons = [str(each) for value in subjects for each in reasons_for(value, inst)]
        because = "".join([f"; {reason}" for reason in dict.fromkeys(reasons)])
        remark(self.name, inst, f"replaced `{repr(inst).strip()}` by {self.folder.reason}{because}")
