"""Fields that name only some registers, as those of 16-bit instructions do."""

from __future__ import annotations

from imugi.codegen.fusion.branches import is_straight
from imugi.codegen.fusion.repertoire import Repertoire
from imugi.isa.operands import Operand
from imugi.isa.registers import FIRST_FLOAT, FIRST_VIRTUAL, first_unit
from imugi.machine.syntax import encoded_values
from imugi.mir.code import MachineInstruction
from imugi.mir.function import MachineFunction


def narrow_operands(function: MachineFunction, repertoire: Repertoire) -> None:
    """Gives each such operand a register of its own class. The allocator drops most copies."""
    for instruction in function.instructions:
        declaration = instruction.declaration
        if not declaration.is_custom:
            continue
        for index, operand in enumerate(declaration.uses):
            old = instruction.uses[index]
            new = instruction.uses[index] = _narrowed(function, repertoire, operand, old)
            if new != old:
                instruction.insert_before(function.make_copy(new, old))
        for index, operand in enumerate(declaration.defs):
            old = instruction.defs[index]
            new = instruction.defs[index] = _narrowed(function, repertoire, operand, old)
            if new != old:
                instruction.insert_after(function.make_copy(old, new))


def _narrowed(
    function: MachineFunction, repertoire: Repertoire, operand: Operand, register: int
) -> int:
    own = function.classes[register]
    registers = function.target.registers
    whole = own.element if operand.is_float else registers.class_named(operand.register_class)
    narrow = repertoire.narrow_classes.get((operand, whole))
    if narrow is None:
        return register
    # The field may lack only what is never allocated, such as x0.
    lacks = any([first_unit(e) in registers.order for e in own.members if not narrow.has[e]])
    return function.new_register(narrow) if lacks or register < FIRST_VIRTUAL else register


def shorten(function: MachineFunction, repertoire: Repertoire) -> None:
    """An assembler knows no custom short form, and gets a custom long one as `.insn`."""
    for block in function.blocks:
        if any([each.directive.endswith("norvc") for each in block.instructions]):
            continue  # A hardware loop, whose length is settled.
        for at, long in enumerate(block.instructions):
            is_plain = long.declaration.option is None and is_straight(long)
            if long.symbol is None and (long.declaration.is_custom or is_plain):
                block.instructions[at] = _shortened(function, repertoire, long)


def _shortened(
    function: MachineFunction, repertoire: Repertoire, long: MachineInstruction
) -> MachineInstruction:
    for way in repertoire.short_forms.get(long.mnemonic, []):
        word = way.shorten(encoded_values(long))
        if word >= 0:
            made = from_fields(function, way.short.name, list(way.short.decode(word).values()))
            # It has no meaning to say that it reads `rd`, and outlining and debug info must know.
            made.uses += [each for each in long.uses if each not in made.uses]
            made.defs += [each for each in long.defs if each not in made.defs]
            made.locate_at(long)
            made.holds, made.memory, made.is_framing = long.holds, long.memory, long.is_framing
            return made
    return long


def from_fields(function: MachineFunction, name: str, values: list[int]) -> MachineInstruction:
    """`values` are the numbers in its fields, in the order of the syntax."""
    operands = function.target.isa.declarations[name].operands
    return function.make_from(
        name, [value + FIRST_FLOAT * each.is_float for each, value in zip(operands, values)]
    )
