"""Hoists invariant instructions out of loops, and shares equal ones.

Selection makes each constant and address afresh at its use. Hoisting them is safe for speed
because the allocator makes them again, rather than spilling them, when registers run short.
"""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.choices import Try
from imugi.codegen.machine import Machine
from imugi.isa.registers import FIRST_VIRTUAL
from imugi.mir.code import (
    ADDRESS,
    CALL,
    CONSTANT,
    FRAME_ADDRESS,
    JOIN,
    SPLIT,
    MachineBlock,
    MachineInstruction,
    Phi,
)
from imugi.mir.edges import blocks_by_id
from imugi.mir.function import MachineFunction
from imugi.mir.variables import rename_values
from imugi.support.dominance import Dominance

_LEAST_GAIN: Final = 1.5  # How much more often an instruction must run where it is.


def is_movable(instruction: MachineInstruction, zero: int) -> bool:
    """Does it do nothing but set one virtual register, from values that never change?"""
    if len(instruction.defs) != 1 or instruction.defs[0] < FIRST_VIRTUAL:
        return False
    if instruction.is_rematerialisable:
        return True
    if instruction.declaration is SPLIT or instruction.declaration is JOIN:
        return len(instruction.uses) == 1 and instruction.uses[0] >= FIRST_VIRTUAL  # Of a vector.
    if instruction.vector is not None and (
        instruction.is_volatile or instruction.vector.opcode.may_trap
    ):
        return False
    if not (instruction.declaration.is_pure or instruction.is_invariant) or (
        instruction.vector is None and instruction.ties[0] >= 0
    ):
        return False
    for register in instruction.uses:
        if register < FIRST_VIRTUAL and register != zero:
            return False
    return True


def hoist_and_share(
    function: MachineFunction, machine: Machine, dominance: Dominance, choices: int = 0
) -> None:
    _Hoister(function, machine, dominance, choices).run()


@final
class _Hoister:
    def __init__(
        self, function: MachineFunction, machine: Machine, dominance: Dominance, choices: int
    ) -> None:
        self.function = function
        self.choices = choices
        self.machine = machine
        self.dominance = dominance
        self.blocks = blocks_by_id(function)
        count = len(function.classes)
        self.homes = [function.blocks[0]] * count
        self.same = list(range(count))
        self.known: dict[object, MachineInstruction] = {}
        self.calls = 0
        self.calls_before = [0] * count  # How many had been seen when each register was last read.

    def run(self) -> None:
        same = self.same
        phis: list[Phi] = []
        kept: list[MachineInstruction] = []
        for block in self.function.blocks:
            for phi in block.phis:
                self.homes[phi.result] = block
                phis.append(phi)
            kept.clear()
            for instruction in block.instructions:
                uses = instruction.uses
                for index in range(len(uses)):
                    if same[uses[index]] != uses[index]:
                        uses[index] = same[uses[index]]
                if not is_movable(instruction, self.machine.registers.zero) or self._stays(
                    instruction, block
                ):
                    kept.append(instruction)
                    for register in instruction.defs:
                        self.homes[register] = block
                if instruction.declaration is CALL:
                    self.calls += 1
            if len(kept) < len(block.instructions):
                block.instructions[:] = kept
        for phi in phis:
            phi.inputs = [same[each] for each in phi.inputs]
        rename_values(self.function, same)

    def _stays(self, instruction: MachineInstruction, block: MachineBlock) -> bool:
        register = instruction.defs[0]
        home = self._best_home(instruction, block)
        key = _identity(instruction)
        earlier = self.known.get(key)
        classes = self.function.classes
        if earlier is not None and classes[earlier.defs[0]] is not classes[register]:
            earlier = None
        if earlier is not None and self._serves(earlier, home, home is not block):
            self.same[register] = earlier.defs[0]
            self.calls_before[earlier.defs[0]] = self.calls
            return False
        self.known[key] = instruction
        self.calls_before[register] = self.calls
        if home is not block:
            self.homes[register] = home
            instruction.location = None
            home.instructions.insert(len(home.instructions) - 1, instruction)
        return home is block

    def _serves(self, earlier: MachineInstruction, block: MachineBlock, is_hoisted: bool) -> bool:
        register = earlier.defs[0]
        home = self.homes[register]
        declaration = earlier.declaration
        if self.choices & Try.LONG_SHARING and _is_long(earlier):
            return self._lift(earlier, block)
        if not self.dominance.dominates(home.id, block.id):
            return False
        if declaration is FRAME_ADDRESS or (
            declaration is CONSTANT and self.machine.constant_cost(earlier.immediate) == 1
        ):
            # One instruction is cheaper than keeping a register for long.
            if is_hoisted:
                return home is block
            is_near = home is block or (len(block.preds) == 1 and block.preds[0] is home)
            return is_near and self.calls_before[register] == self.calls
        return True

    def _lift(self, earlier: MachineInstruction, block: MachineBlock) -> bool:
        """Moves one that reads no register up, until it dominates the block."""
        home = old = self.homes[earlier.defs[0]]
        while not self.dominance.dominates(home.id, block.id):
            parent = self.dominance.vertices[home.id].parent
            if parent < 0 or parent == home.id:
                return False
            home = self.blocks[parent]
        if home is not old:
            if not _has_room(home):
                return False
            old.instructions.remove(earlier)
            earlier.location = None
            home.instructions.insert(len(home.instructions) - 1, earlier)
            self.homes[earlier.defs[0]] = home
        return True

    def _best_home(self, instruction: MachineInstruction, block: MachineBlock) -> MachineBlock:
        best = block
        loop = None if self.choices & Try.NO_HOISTING else block.loop
        while loop is not None:
            for register in instruction.uses:
                if register >= FIRST_VIRTUAL and loop.contains(self.homes[register]):
                    return best
            before = self.blocks[self.dominance.vertices[loop.header.id].parent]
            if before.frequency * _LEAST_GAIN <= best.frequency and _has_room(before):
                best = before
            loop = loop.parent
        return best


def _identity(instruction: MachineInstruction) -> object:
    """Equal for those that give the same value."""
    if instruction.declaration is CONSTANT:
        return instruction.immediate
    symbol = instruction.symbol
    uses = instruction.uses
    return (
        instruction.declaration if instruction.vector is None else instruction.vector.key,
        tuple(instruction.immediates) if instruction.later_immediates else instruction.immediate,
        instruction.slot if symbol is None else symbol.plus(0),
        uses[0] if len(uses) == 1 else tuple(uses),
    )


def _is_long(instruction: MachineInstruction) -> bool:
    """Does it make a constant or an address in more bytes than a copy takes?"""
    if instruction.declaration is CONSTANT:
        return not -32 <= instruction.immediate < 32
    return instruction.declaration is ADDRESS


def _has_room(block: MachineBlock) -> bool:
    """May an instruction go just before its last? That one may define an operand."""
    last = block.instructions[-1]
    return last.declaration is not CALL and not last.defs
