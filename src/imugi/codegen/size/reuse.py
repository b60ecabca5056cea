"""Makes a constant or an address from what a register already holds, if that is shorter.

    bnez a5, L              bnez a5, L          a5 is zero where the branch is not taken.
    li   a5, 0
    lui  a0, %hi(x)         lui  a0, %hi(x)
    addi a0, a0, %lo(x)     addi a0, a0, %lo(x)
    lui  a1, %hi(x+8)       addi a1, a0, 8
    addi a1, a1, %lo(x+8)

What each register holds is found by forward dataflow, as a base and an offset from it.
"""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.machine import Machine
from imugi.codegen.size.measure import ruler_for
from imugi.codegen.size.webs import has_free_operands
from imugi.isa.registers import FIRST_FLOAT
from imugi.mir.code import (
    ADDRESS,
    CALL,
    CONSTANT,
    COPY,
    FRAME_ADDRESS,
    MachineBlock,
    MachineInstruction,
)
from imugi.mir.function import MachineFunction

# By register. The base is "" for a number, and else a slot or a symbol, or the high part of one.
_Contents = dict[int, tuple[object, int]]
_MOST_ROUNDS: Final = 8


def reuse_values(function: MachineFunction, machine: Machine) -> None:
    _Reuser(function, machine).run()


@final
class _Reuser:
    def __init__(self, function: MachineFunction, machine: Machine) -> None:
        self.function = function
        self.machine = machine
        self.ruler = ruler_for(machine)
        self.leaving: dict[MachineBlock, _Contents] = {}

    def run(self) -> None:
        for _ in range(_MOST_ROUNDS):
            if not self._propagate():
                for block in self.function.blocks:
                    self._rewrite(block)
                return

    def _propagate(self) -> bool:
        """Has anything changed?"""
        has_changed = False
        for block in self.function.blocks:
            contents = self._entering(block)
            for each in block.instructions:
                self._step(each, contents)
            if self.leaving.get(block) != contents:
                self.leaving[block] = contents
                has_changed = True
        return has_changed

    def _entering(self, block: MachineBlock) -> _Contents:
        """Blocks that are yet to be reached are taken to agree."""
        found: _Contents | None = None
        for source in block.preds if block.landing_pad is None else []:
            if source in self.leaving:
                given = self._on_edge(source, block)
                found = (
                    given
                    if found is None
                    else {r: v for r, v in found.items() if given.get(r) == v}
                )
        return found or {}

    def _on_edge(self, source: MachineBlock, target: MachineBlock) -> _Contents:
        contents = self.leaving[source].copy()
        last = source.instructions[-1]
        if last.mnemonic in ("beq", "bne") and source.succs[0] is not source.succs[1]:
            if (source.succs[0] is target) == (last.mnemonic == "beq"):
                for register, other in (last.uses, last.uses[::-1]):
                    value = ("", 0) if other == 0 else contents.get(other)
                    if value is not None and value[0] == "" and self._is_tracked(register):
                        contents[register] = value
        return contents

    def _is_tracked(self, register: int) -> bool:
        return register < FIRST_FLOAT and self.machine.is_allocatable[register]

    def _result(self, each: MachineInstruction, contents: _Contents) -> tuple[object, int] | None:
        declaration = each.declaration
        symbol = each.symbol
        if len(each.defs) != 1 or not self._is_tracked(each.defs[0]):
            return None
        if declaration is CONSTANT:
            return "", each.immediate
        if declaration is COPY:
            return ("", 0) if each.uses[0] == 0 else contents.get(each.uses[0])
        if declaration is FRAME_ADDRESS and each.slot is not self.function.outgoing:
            return each.slot, each.immediate
        if symbol is not None and declaration is ADDRESS and has_free_operands(each):
            return symbol.name, each.immediate
        if symbol is not None and symbol.relocation == "hi":
            return symbol.plus(each.immediate), 0
        return None

    def _step(self, each: MachineInstruction, contents: _Contents) -> None:
        value = self._result(each, contents)
        if each.declaration is CALL:
            for register in [r for r in contents if not self.machine.is_callee_saved[r]]:
                del contents[register]
        for register in each.defs:
            contents.pop(register, None)
        if value is not None:
            contents[each.defs[0]] = value

    def _rewrite(self, block: MachineBlock) -> None:
        contents = self._entering(block)
        kept: list[MachineInstruction] = []
        for each in block.instructions:
            value = self._result(each, contents)
            if value is None:
                kept.append(each)
            elif contents.get(each.defs[0]) != value:
                kept.append(self._shortest(each, value, contents))
            self._step(each, contents)
        block.instructions = kept

    def _shortest(
        self, original: MachineInstruction, value: tuple[object, int], contents: _Contents
    ) -> MachineInstruction:
        best = original
        for register, (base, offset) in contents.items():
            distance = value[1] - offset
            if base == value[0] and self.machine.offsets.fits(distance):
                declaration = self.machine.add_immediate if distance else COPY
                made = MachineInstruction(declaration, original.defs.copy(), [register], distance)
                made.locate_at(original)
                if self.ruler.size(made) < self.ruler.size(best):
                    best = made
        return best
