"""How many registers are in use at each point, as the scheduler walks the blocks in their order.

Exact liveness would cost as much as the scheduling. Here a value dies at its last use in the order
of the blocks, or, if that is in a loop which does not define it, when the walk leaves that loop. So
a value of one branch seems alive in the other too, which errs towards moving less.

A value that lives through a loop without being used there is idle: the allocator can put it on the
stack round the loop for little, so it does not count against the loop.
"""

from __future__ import annotations

from typing import final

from imugi.codegen.machine import Machine
from imugi.isa.registers import FIRST_VIRTUAL, Bank, bank_of
from imugi.mir.code import MachineBlock, MachineInstruction, MachineLoop
from imugi.mir.function import MachineFunction


@final
class Pressure:
    def __init__(self, function: MachineFunction, machine: Machine) -> None:
        self._classes = function.classes
        count = len(function.classes)
        self.unread = [0] * count  # The uses of each register that are still to come.
        self.carried = [0] * count  # The phi that each register goes to, if any.
        self.live = [0] * (Bank.VECTOR + 1)  # By bank.
        self.available = self.live.copy()
        self.unsaved = self.live.copy()  # Those that cost no save in the prologue.
        for register in machine.registers.order:
            self.available[bank_of(register)] += 1
            self.unsaved[bank_of(register)] += 0 if machine.is_callee_saved[register] else 1
        self._loop: MachineLoop | None = None
        self._homes: list[MachineLoop | None] = [None] * count
        self._held: dict[MachineLoop, list[int]] = {}  # Values that die as each loop is left.
        self._invariants: dict[MachineLoop, set[int]] = {}  # That each loop uses.
        self._idle: dict[MachineLoop, list[int]] = {}  # By bank.
        for block in function.blocks:
            self._count_uses(block)

    def _count_uses(self, block: MachineBlock) -> None:
        loop = block.loop
        for phi in block.phis:
            self._homes[phi.result] = loop
            for register in phi.inputs:
                self._add_unread(register, 1)
                self.carried[register] = phi.result
        for instruction in block.instructions:
            for register in instruction.uses:
                self._add_unread(register, 1)
                if loop is not None and self._homes[register] is not loop:
                    self._note_invariant(register, loop)
            for register in instruction.defs:
                self._homes[register] = loop

    def _note_invariant(self, register: int, innermost: MachineLoop) -> None:
        home = self._homes[register]
        loop: MachineLoop | None = innermost
        while loop is not None and register >= FIRST_VIRTUAL:
            if home is not None and loop.contains(home.header):
                return
            used = self._invariants.setdefault(loop, set())
            if register in used:
                return
            used.add(register)
            loop = loop.parent

    def idle(self, bank: int) -> int:
        counts = None if self._loop is None else self._idle.get(self._loop)
        return 0 if counts is None else max(counts[bank], 0)

    def enter(self, block: MachineBlock) -> None:
        if block.loop is not self._loop:
            self._loop = block.loop
            for loop in [each for each in self._held if not each.contains(block)]:
                for register in self._held.pop(loop):
                    self._count(register, -1)
        if block.loop is not None and block.loop.header is block:
            idle = self._idle[block.loop] = self.live.copy()
            for register in self._invariants.get(block.loop, set()):
                idle[self._classes[register].bank] -= self._classes[register].units
        for phi in block.phis:
            self._define(phi.result)

    def leave(self, block: MachineBlock) -> None:
        successor = block.succs[0] if len(block.succs) == 1 else None
        if successor is not None and successor.phis:
            place = successor.preds.index(block)
            for phi in successor.phis:
                self._read(phi.inputs[place], True)

    def run(self, instruction: MachineInstruction, is_final: bool) -> None:
        """Steps over it. Unless that is final, `undo` must follow."""
        for register in instruction.uses:
            self._read(register, is_final)
        for register in instruction.defs:
            self._define(register)

    def undo(self, instruction: MachineInstruction) -> None:
        for register in instruction.defs:
            if register >= FIRST_VIRTUAL and self.unread[register]:
                self._count(register, -1)
        for register in instruction.uses:
            if register >= FIRST_VIRTUAL and not self.unread[register] and self._is_own(register):
                self._count(register, 1)
            self._add_unread(register, 1)

    def would_exceed(self, instruction: MachineInstruction, limits: list[int]) -> bool:
        """Would it take one more register of a bank that is full?"""
        for register in instruction.defs:
            wanted = self._classes[register]
            if self.live[wanted.bank] + wanted.units > limits[wanted.bank]:
                if not any(self._frees(each, wanted.bank) for each in instruction.uses):
                    return True
        return False

    def _frees(self, register: int, bank: int) -> bool:
        is_last = register >= FIRST_VIRTUAL and self.unread[register] == 1
        return is_last and self._classes[register].bank == bank and self._is_own(register)

    def _is_own(self, register: int) -> bool:
        """Is it made afresh on each trip of the present loop?"""
        loop = self._loop
        home = self._homes[register]
        return loop is None or (home is not None and loop.contains(home.header))

    def _define(self, register: int) -> None:
        if register >= FIRST_VIRTUAL and self.unread[register]:
            self._count(register, 1)

    def _read(self, register: int, is_final: bool) -> None:
        if self._add_unread(register, -1) or register < FIRST_VIRTUAL:
            return
        loop = self._loop
        if loop is None or self._is_own(register):
            self._count(register, -1)
        elif is_final:
            home = self._homes[register]
            while loop.parent is not None and loop.depth > (1 if home is None else home.depth + 1):
                loop = loop.parent
            self._held.setdefault(loop, []).append(register)

    def _count(self, register: int, sign: int) -> None:
        own = self._classes[register]
        self.live[own.bank] = self.live[own.bank] + (own.units if sign > 0 else -own.units)

    def _add_unread(self, register: int, amount: int) -> int:
        left = self.unread[register] = self.unread[register] + amount
        return left
