"""Moves instructions down to the one successor that needs them, and increments past their base."""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.machine import Machine
from imugi.codegen.opt.hoist import is_movable
from imugi.isa.registers import FIRST_VIRTUAL
from imugi.mir.code import COPY, JUMP, MachineBlock, MachineInstruction
from imugi.mir.dependences import would_crowd
from imugi.mir.function import MachineFunction
from imugi.support.dominance import Dominance

_NO_USERS: Final[list[MachineInstruction]] = []
_MOST_USERS: Final = 16
_MOST_STEPS: Final = 8  # Down a chain of blocks.


def sink(function: MachineFunction, machine: Machine, dominance: Dominance) -> None:
    if len(function.blocks) == 1:
        return
    sinker = _Sinker(function, machine, dominance)
    for block in sinker.forks:
        sinker.sink_from(block)
    for block in sinker.headers:
        sinker.delay_increments(block)


@final
class _Sinker:
    def __init__(self, function: MachineFunction, machine: Machine, dominance: Dominance) -> None:
        self.machine = machine
        self.dominance = dominance
        count = len(function.classes)
        self.users: list[list[MachineInstruction]] = [_NO_USERS] * count
        self.definitions: list[MachineInstruction | None] = [None] * count
        self.steps = [0] * count
        self.forks: list[MachineBlock] = []
        self.headers: list[MachineBlock] = []
        for block in function.blocks:
            if block.instructions[-1].declaration.is_branch and len(block.succs) == 2:
                self.forks.append(block)
            if block.loop is not None and block.loop.header is block:
                self.headers.append(block)
            for phi in block.phis:
                for register, source in zip(phi.inputs, block.preds):
                    self._add_user(register, source.instructions[-1])
            for instruction in block.instructions:
                instruction.block = block
                for register in instruction.uses:
                    self._add_user(register, instruction)
                for register in instruction.defs:
                    self.definitions[register] = instruction

    def _add_user(self, register: int, user: MachineInstruction) -> None:
        if self.users[register] is not _NO_USERS:
            self.users[register].append(user)
        elif register >= FIRST_VIRTUAL:
            definition = self.definitions[register]
            if definition is None or definition.declaration is not COPY:  # No copy is moved.
                self.users[register] = [user]

    def sink_from(self, block: MachineBlock) -> None:
        instructions = block.instructions
        moved: list[MachineInstruction] = []
        is_memory_quiet = True  # From here to the end of the block.
        for index in range(len(instructions) - 2, -1, -1):
            instruction = instructions[index]
            declaration = instruction.declaration
            may_move = is_movable(instruction, self.machine.registers.zero)
            if (
                declaration.reads_memory
                and not declaration.writes_memory
                and not instruction.is_volatile
                and not (instruction.vector is not None and declaration.has_side_effects)
            ):
                may_move = may_move or (
                    is_memory_quiet and len(instruction.defs) == 1 and not declaration.is_custom
                )
            elif not may_move:
                is_memory_quiet = False
            target = self._destination(instruction, block) if may_move else None
            if target is not None:
                instruction.block = target
                instruction.point = 0  # A debugger must not stop at its line here.
                moved.append(instruction)
        if moved:
            block.instructions = [each for each in instructions if each.block is block]
            for target in block.succs:
                target.instructions[:0] = [each for each in moved[::-1] if each.block is target]

    def _destination(
        self, instruction: MachineInstruction, block: MachineBlock
    ) -> MachineBlock | None:
        register = instruction.defs[0]
        users = self.users[register]
        if not users or len(users) > _MOST_USERS or self.steps[register] >= _MOST_STEPS:
            return None
        for target in block.succs:
            if self._dominates_all(target, users):
                # An empty block vanishes, but one with code may need a jump.
                is_empty = (
                    len(target.instructions) == 1 and target.instructions[0].declaration is JUMP
                )
                if is_empty and target.frequency > 0.51 * block.frequency:
                    return None
                if target.loop is not block.loop and any(
                    self._is_carried(each) for each in instruction.uses
                ):
                    return None
                self.steps[register] += 1
                return target
        return None

    def _dominates_all(self, block: MachineBlock, users: list[MachineInstruction]) -> bool:
        for each in users:
            if each.block is None or not self.dominance.dominates(block.id, each.block.id):
                return False
        return True

    def _is_carried(self, register: int) -> bool:
        """Is it a phi? Keeping one past its loop would cost a copy each time round."""
        return register >= FIRST_VIRTUAL and self.definitions[register] is None

    def delay_increments(self, header: MachineBlock) -> None:
        """So that a counter's old and new values can share a register."""
        for phi in header.phis:
            for register in phi.inputs:
                increment = self.definitions[register]
                if (
                    increment is not None
                    and phi.result in increment.uses
                    and len(self.users[phi.result]) > 1
                ):
                    if is_movable(increment, self.machine.registers.zero):
                        self._delay(increment, phi.result)

    def _delay(self, increment: MachineInstruction, old: int) -> None:
        block = increment.block
        assert block is not None
        instructions = block.instructions
        new = increment.defs[0]
        start = last = instructions.index(increment)
        is_step = increment.declaration is self.machine.add_immediate
        is_blocked = False
        for index in range(start + 1, len(instructions) - 1):
            instruction = instructions[index]
            is_blocked = is_blocked or new in instruction.uses
            is_blocked = is_blocked or would_crowd(increment, instruction)
            if old not in instruction.uses:
                continue
            if not is_blocked:
                last = index
            elif is_step:
                self._rebase(instruction, increment)
        instructions.insert(last, instructions.pop(start))
        for user in self.users[old] if is_step else []:
            home = user.block
            if (
                home is not None
                and home is not block
                and self.dominance.dominates(block.id, home.id)
            ):
                self._rebase(user, increment)

    def _rebase(self, access: MachineInstruction, increment: MachineInstruction) -> None:
        """Has an access after the increment use the new pointer."""
        offset = access.immediate - increment.immediate
        if access.is_access_at(increment.uses[0]) and self.machine.offsets.fits(offset):
            access.uses[-1] = increment.defs[0]
            access.immediate = offset
