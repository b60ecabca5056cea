"""How many bytes an instruction takes, once the assembler and the linker have shortened it."""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.machine import Machine
from imugi.isa.compression import Compressor
from imugi.isa.operands import Role
from imugi.mir.code import ADDRESS, CONSTANT, COPY, FRAME_ADDRESS, MachineInstruction
from imugi.mir.function import MachineFunction

_ALWAYS_SHORT: Final = ("ret", "jr", "jalr.ra")
_CALLS: Final = ("call", "call.t0", "tail")
_NEAR_BRANCH: Final = 250
_NEAR_JUMP: Final = 2040


@final
class Ruler:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._compressor = Compressor(machine.target.isa)
        self._known: dict[object, int] = {}
        self.shortest = machine.target.code_alignment

    def size(self, instruction: MachineInstruction) -> int:
        """Labels are taken to be near, and slots to be close to the stack pointer."""
        return self.size_with(instruction, instruction.defs, instruction.uses)

    def size_with(self, instruction: MachineInstruction, defs: list[int], uses: list[int]) -> int:
        """Were these its registers."""
        declaration = instruction.declaration
        if instruction.symbol is not None and not declaration.is_branch:
            if declaration.mnemonic in _CALLS:
                return 4 if self._machine.target.is_relaxed else 8
            if declaration.mnemonic == "j":
                return self.shortest
            return 8 if declaration is ADDRESS else declaration.size
        if instruction.later_immediates:
            return declaration.size
        immediate = instruction.immediate
        if instruction.slot is not None:
            uses = [*uses[:-1], self._machine.registers.stack_pointer]
            immediate = immediate or 8
        key = (declaration, immediate, len(defs), *defs, *uses)
        size = self._known.get(key)
        if size is None:
            size = self._known[key] = self._measure(
                MachineInstruction(declaration, defs, uses, immediate)
            )
        return size

    def _measure(self, instruction: MachineInstruction) -> int:
        machine = self._machine
        declaration = instruction.declaration
        defs = instruction.defs
        uses = instruction.uses
        if declaration is CONSTANT:
            steps = machine.constant_steps(defs[0], instruction.immediate)
            return sum([self.size(each) for each in steps])
        if declaration is COPY or declaration is FRAME_ADDRESS:
            if not machine.registers.integers.has[defs[0]]:
                return 4
            amount = instruction.immediate if declaration is FRAME_ADDRESS else 0
            return self._measure(MachineInstruction(machine.add_immediate, defs, uses, amount))
        if declaration.encoding is None:
            return self.shortest if declaration.mnemonic in _ALWAYS_SHORT else declaration.size
        if declaration.is_branch and uses[:1] == [0]:  # It is written as `beqz` either way.
            uses = uses[::-1] if declaration.mnemonic in ("beq", "bne") else uses
        values: list[int] = []
        for operand in declaration.operands:
            if operand.role == Role.DEFINED:
                values.append(defs[operand.index] & 31)
            elif operand.role == Role.USED:
                values.append(uses[operand.index] & 31)
            else:
                values.append(instruction.immediate if operand.role == Role.IMMEDIATE else 2)
        is_short = self._compressor.shorten(declaration.mnemonic, values) >= 0
        return 2 if is_short else declaration.size

    def function_size(self, function: MachineFunction) -> int:
        """Of a finished one, with its tables."""
        addresses: dict[str, int] = {}
        short_ones: list[tuple[int, str, int]] = []  # Each place, label and reach.
        total = 0
        for block in function.blocks:
            addresses[function.label_of(block)] = total
            for each in block.instructions:
                size = 0 if each.is_marker else self.size(each)
                if size == 2 and each.symbol is not None:
                    reach = _NEAR_BRANCH if each.declaration.is_branch else _NEAR_JUMP
                    short_ones.append((total, each.symbol.name, reach))
                total += size
        for place, name, reach in short_ones:
            if abs(addresses.get(name, place) - place) > reach:
                total += 2
        entries = sum([len(targets) for _, targets in function.jump_tables])
        return total + entries * (function.distance_size or self._machine.word_size)


def ruler_for(machine: Machine) -> Ruler:
    ruler = machine.ruler
    if ruler is None:
        ruler = machine.ruler = Ruler(machine)
    return ruler
