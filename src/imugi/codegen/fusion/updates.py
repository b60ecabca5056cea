"""Folds the step of a pointer into a load or a store through it.

    a = lw 0(p)                    t = COPY p
    b = lw 4(p)                    a, q = lw.post (t), 8
    q = addi p, 8                  b = lw -4(q)

The new pointer takes the old one's register, so nothing may need the old one afterwards. Later
accesses and additions are therefore moved to the new one. If that cannot be done, nothing is
folded: the addition would only have become a copy.
"""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.fusion.repertoire import Repertoire
from imugi.codegen.machine import Machine
from imugi.isa.idioms import Idiom
from imugi.isa.instructions import Declaration
from imugi.isa.registers import FIRST_VIRTUAL, NO_REGISTER
from imugi.mir.code import MachineBlock, MachineInstruction
from imugi.mir.function import MachineFunction

_MOST_USERS: Final = 64


def fold_updates(function: MachineFunction, machine: Machine, repertoire: Repertoire) -> None:
    last_reader: dict[int, MachineBlock | None] = {}  # None, if it is a phi.
    for block in function.blocks:
        for instruction in block.instructions:
            for register in instruction.uses:
                last_reader[register] = block
    for block in function.blocks:
        for phi in block.phis:
            for register in phi.inputs:
                last_reader[register] = None
    for block in function.blocks:
        _UpdateFolder(function, machine, repertoire, block, last_reader).run()


@final
class _UpdateFolder:
    """Instructions go by their places in the block, which do not change until the end."""

    def __init__(
        self,
        function: MachineFunction,
        machine: Machine,
        repertoire: Repertoire,
        block: MachineBlock,
        last_reader: dict[int, MachineBlock | None],
    ) -> None:
        self.function = function
        self.machine = machine
        self.repertoire = repertoire
        self.block = block
        self.last_reader = last_reader
        self.code = block.instructions
        self.replacements: dict[int, list[MachineInstruction]] = {}
        self.users: dict[int, list[int]] = {}
        self.set_at: dict[int, int] = {}
        for at, instruction in enumerate(self.code):
            for register in instruction.uses:
                self.users.setdefault(register, []).append(at)
            for register in instruction.defs:
                self.set_at[register] = at

    def run(self) -> None:
        for at, each in enumerate(self.code):
            if self._adds_constant(each):
                self._fold(at, each.uses[0], NO_REGISTER)
            elif each.declaration is self.machine.add and each.uses[0] != each.uses[1]:
                if not self._fold(at, each.uses[0], each.uses[1]):
                    self._fold(at, each.uses[1], each.uses[0])
        if self.replacements:
            self.block.instructions = [
                new for at, old in enumerate(self.code) for new in self.replacements.get(at, [old])
            ]

    def _adds_constant(self, instruction: MachineInstruction) -> bool:
        is_plain = instruction.symbol is None and instruction.slot is None
        return instruction.declaration is self.machine.add_immediate and is_plain

    def _fold(self, step_at: int, old: int, stride: int) -> bool:
        """`stride` is the register that is added, if it is no constant."""
        step = self.code[step_at]
        new = step.defs[0]
        if min(old, new) < FIRST_VIRTUAL or self.last_reader.get(old) is not self.block:
            return False
        if stride != NO_REGISTER and stride < FIRST_VIRTUAL:
            return False
        users = [at for at in self.users[old] if at != step_at]
        new_users = self.users.get(new, [])
        if len(users) + len(new_users) > _MOST_USERS:
            return False
        first_new = min(new_users, default=len(self.code))
        for at in sorted({*users, *new_users}, reverse=True):
            later = [each for each in users if each > at]
            if at > first_new or at in self.replacements or self.set_at.get(stride, -1) >= at:
                continue
            if not all([stride == NO_REGISTER and self._can_move(n, old, step) for n in later]):
                continue
            made = self._fused(self.code[at], step, old, stride)
            if made:
                self.replacements[at] = made
                self.replacements[step_at] = []
                self.set_at[new] = at
                self.users[new] = sorted([each for each in new_users if each != at] + later)
                self.users[old] = [each for each in users if each <= at]
                if stride != NO_REGISTER:
                    self.users[stride] = [at if n == step_at else n for n in self.users[stride]]
                for each in later:
                    self.code[each].uses[-1] = new
                    self.code[each].immediate -= step.immediate
                if later and new not in self.last_reader:
                    self.last_reader[new] = self.block
                return True
        return False

    def _can_move(self, at: int, old: int, step: MachineInstruction) -> bool:
        user = self.code[at]
        field = user.declaration.immediate
        if at in self.replacements or field is None:
            return False
        is_offset = self._adds_constant(user) or user.is_access_at(old)
        return is_offset and field.fits(user.immediate - step.immediate)

    def _fused(
        self, access: MachineInstruction, step: MachineInstruction, old: int, stride: int
    ) -> list[MachineInstruction]:
        """The instructions that do the work of both; none, if the machine has none."""
        new = step.defs[0]
        is_after = access.is_access_at(new)
        if not (is_after or access.is_access_at(old)) or new in access.uses[:-1]:
            return []
        operation = self.repertoire.access_made_by(access.declaration)
        for declaration, idiom in self.repertoire.updates.get(operation, []):
            is_by_register = declaration.operand(idiom.step.name) in declaration.uses
            if is_by_register != (stride != NO_REGISTER):
                continue
            # How many steps the access's own base is behind the address that would be used.
            behind = int(idiom.is_first) - int(is_after)
            if access.immediate != behind * step.immediate or (behind and is_by_register):
                continue
            numbers: list[int] | None = []
            if not is_by_register:
                numbers = self.repertoire.immediates_for(declaration, idiom, step.immediate)
            if numbers is not None:
                made = self._make(declaration, idiom, access, old, new, stride)
                made[-1].immediates = numbers
                return made
        return []

    def _make(
        self,
        declaration: Declaration,
        idiom: Idiom,
        access: MachineInstruction,
        old: int,
        new: int,
        stride: int,
    ) -> list[MachineInstruction]:
        copy = self.function.make_copy(self.function.new_register(), old)
        data = access.defs[0] if access.defs else access.uses[0]
        written = {idiom.register: new, idiom.data: data}
        read = {idiom.step.name: stride, idiom.register: copy.defs[0], idiom.data: data}
        made = MachineInstruction(
            declaration,
            [written[each.name] for each in declaration.defs],
            [read[each.name] for each in declaration.uses],
        )
        made.memory = access.memory
        made.is_volatile = access.is_volatile
        made.locate_at(access)
        copy.locate_at(access)
        return [copy, made]
