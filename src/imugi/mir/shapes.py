"""Checks one machine instruction against its declaration."""

from __future__ import annotations

from typing import Final

from imugi.ir.opcodes import ORDERING_NAMES, Ordering
from imugi.isa.operands import Operand
from imugi.isa.registers import FIRST_VIRTUAL, Bank
from imugi.mir.code import (
    ASSEMBLY,
    COMPARE_EXCHANGE,
    CONSTANT,
    COPY,
    FRAME_ADDRESS,
    INDIRECT_JUMP,
    JOIN,
    PSEUDOS,
    SPLIT,
    MachineInstruction,
)
from imugi.mir.function import Form, MachineFunction
from imugi.mir.spelling import register_text
from imugi.support.bits import fits_signed

_ANY: Final = -1
# For each pseudo-instruction: its defs, its uses, whether it needs a symbol, and its last form.
_SHAPES: Final = {
    "COPY": (1, 1, False, Form.ALLOCATED),
    "JOIN": (1, _ANY, False, Form.SSA),
    "SPLIT": (_ANY, 1, False, Form.SSA),
    "UNDEFINED": (1, 0, False, Form.ALLOCATED),
    "CONSTANT": (1, 0, False, Form.ALLOCATED),
    "ADDRESS": (1, 0, True, Form.ALLOCATED),
    "FRAME_ADDRESS": (1, 0, False, Form.ALLOCATED),
    "VECTOR_BYTES": (1, 0, False, Form.ALLOCATED),
    "SELECT": (1, 2, False, -1),
    "CALL": (_ANY, _ANY, False, Form.ALLOCATED),
    "TRAP": (0, 0, False, Form.ALLOCATED),
    "COMPARE_EXCHANGE": (2, _ANY, False, Form.ALLOCATED),
    "BARRIER": (0, 0, False, Form.PLACED),
    "JUMP": (0, 0, False, Form.FRAMED),
    "INDIRECT_JUMP": (0, 1, False, Form.ALLOCATED),
    "TAIL_CALL": (0, _ANY, False, Form.ALLOCATED),
    "RETURN": (0, _ANY, False, Form.ALLOCATED),
    "UNREACHABLE": (0, 0, False, Form.FRAMED),
    "LABEL": (0, 0, True, Form.PLACED),
    "DIRECTIVE": (0, 0, False, Form.PLACED),
}


def is_register(function: MachineFunction, register: object) -> bool:
    if not isinstance(register, int) or not 0 <= register < len(function.classes):
        return False
    return register >= FIRST_VIRTUAL or bool(function.target.registers.names[register])


def are_alike(function: MachineFunction, one: int, other: int) -> bool:
    """Can one be copied to the other?"""
    first = function.classes[one]
    second = function.classes[other]
    return first.bank == second.bank and first.units == second.units


def instruction_fault(function: MachineFunction, instruction: MachineInstruction) -> str:
    """What is wrong with it, if anything."""
    operands: list[object] = [*instruction.defs, *instruction.uses]
    if not all([is_register(function, each) for each in operands]):
        return "an operand is no register of the target, nor one from `new_register`"
    if (
        function.form != Form.SSA
        and max([0, *instruction.defs, *instruction.uses]) >= FIRST_VIRTUAL
    ):
        return "it has a virtual register after allocation"
    numbers: list[object] = [instruction.immediate, *instruction.later_immediates]
    if not all([isinstance(each, int) for each in numbers]):
        return "an immediate is not a whole number"
    if instruction.vector is not None:
        from imugi.mir.vector_checks import vector_fault

        return vector_fault(function, instruction) or _tie_fault(function, instruction)
    is_pseudo = PSEUDOS.get(instruction.declaration.name) is instruction.declaration
    cause = (
        _pseudo_fault(function, instruction) if is_pseudo else _real_fault(function, instruction)
    )
    return cause or _slot_fault(function, instruction) or _tie_fault(function, instruction)


def _pseudo_fault(function: MachineFunction, instruction: MachineInstruction) -> str:
    declaration = instruction.declaration
    name = declaration.name
    defs = instruction.defs
    uses = instruction.uses
    def_count, use_count, needs_symbol, last = _SHAPES.get(name, (_ANY, _ANY, False, Form.PLACED))
    if function.form > last:
        return f"{name} cannot stand at this stage"
    if def_count not in (_ANY, len(defs)) or use_count not in (_ANY, len(uses)):
        return f"{name} has the wrong number of registers"
    is_call = name == "CALL" or name == "TAIL_CALL"
    if instruction.symbol is None and (needs_symbol or (is_call and not uses)):
        return f"{name} needs a symbol"
    if declaration is COPY and not are_alike(function, defs[0], uses[0]):
        return "COPY needs registers of one bank and size"
    if declaration is COPY and function.form != Form.SSA and function.classes[defs[0]].units > 1:
        return "after allocation, a group is copied a unit at a time"
    if declaration is JOIN or declaration is SPLIT:
        group, parts = (defs[0], uses) if declaration is JOIN else (uses[0], defs)
        own = function.classes[group]
        unit = own.element.members[0]
        if own.bank == Bank.VECTOR:
            from imugi.mir.vector_checks import parts_fault

            return parts_fault(function, instruction, own, parts)
        if len(parts) != own.units or not all([are_alike(function, unit, each) for each in parts]):
            return f"{name} needs a register for each unit of its {own}"
    integers = function.target.registers.integers
    words = defs if instruction.is_rematerialisable else []
    if declaration is INDIRECT_JUMP or (is_call and instruction.symbol is None):
        words = uses[:1]
    if not all([are_alike(function, each, integers.members[0]) for each in words]):
        return f"{name} needs an integer register"
    if declaration is CONSTANT and not fits_signed(instruction.immediate, integers.width):
        return f"a CONSTANT is a signed number of {integers.width} bits"
    if declaration is COMPARE_EXCHANGE:
        known = [
            [w, o]
            for w in (32, integers.width)
            for o in range(Ordering.MONOTONIC, len(ORDERING_NAMES))
        ]
        if len(uses) not in (3, 4) or instruction.immediates not in known:
            return f"{name} needs three or four uses, a width and an ordering"
    return _template_fault(function, instruction) if declaration is ASSEMBLY else ""


def _template_fault(function: MachineFunction, instruction: MachineInstruction) -> str:
    assembly = instruction.assembly
    if assembly is None or len(assembly.pieces) != len(assembly.operands) + 1:
        return "ASSEMBLY needs a template with one more piece than operands"
    limits = {"def": len(instruction.defs), "use": len(instruction.uses), "fixed": FIRST_VIRTUAL}
    for kind, index in assembly.operands:
        limit = len(function.blocks) if kind.startswith("label") else 0
        if not 0 <= index < limits.get(kind.removesuffix("N"), limit):
            return f"its template names an operand that it does not have: {kind} {index}"
    return ""


def _real_fault(function: MachineFunction, instruction: MachineInstruction) -> str:
    declaration = instruction.declaration
    if instruction.assembly is not None:
        return "only ASSEMBLY has a template"
    for operands, registers in (
        (declaration.defs, instruction.defs),
        (declaration.uses, instruction.uses),
    ):
        # Once there is a frame, further ones tell what it reads or writes unnamed.
        is_framed = function.form == Form.FRAMED or function.form == Form.PLACED
        if len(registers) < len(operands) or (len(registers) > len(operands) and not is_framed):
            return f"it has the wrong number of registers for '{declaration}'"
        for operand, register in zip(operands, registers):
            if not _suits(function, operand, register):
                text = register_text(function, register)
                return f"operand '{operand.name}' needs a {operand.register_class}, not {text}"
    has_label = declaration.operand("label") is not None
    is_placed_later = declaration.is_branch and function.form != Form.PLACED
    if has_label and instruction.symbol is None and not is_placed_later:
        return "it needs a symbol for its label"
    if instruction.symbol is not None and not (has_label or declaration.immediates):
        return "it has no operand that a symbol could stand for"
    if len(instruction.immediates) != max(len(declaration.immediates), 1):
        return f"it has the wrong number of immediates for '{declaration}'"
    is_offset = instruction.slot is not None or (instruction.symbol is not None and not has_label)
    for operand, value in list(zip(declaration.immediates, instruction.immediates))[
        int(is_offset) :
    ]:
        field = operand.field
        if field is not None and not field.fits(value):
            limits = f"from {field.lowest} to {field.highest}"
            return f"{value} does not fit operand '{operand.name}', which goes {limits}"
    return ""


def _suits(function: MachineFunction, operand: Operand, register: int) -> bool:
    own = function.classes[register]
    if operand.register_class == "fpr":
        return own.bank == Bank.FLOAT
    wanted = function.target.registers.classes.get(operand.register_class)
    if wanted is None:
        return False
    if register < FIRST_VIRTUAL:
        return wanted.has[register] or (wanted.units > 1 and register == 0)  # The pair x0 is zero.
    return own is wanted or all([wanted.has[each] for each in own.members])


def _slot_fault(function: MachineFunction, instruction: MachineInstruction) -> str:
    slot = instruction.slot
    declaration = instruction.declaration
    if slot is None:
        return "FRAME_ADDRESS needs a slot" if declaration is FRAME_ADDRESS else ""
    if function.form == Form.FRAMED or function.form == Form.PLACED:
        return "it has a slot after the frame has been laid out"
    if slot is not function.outgoing and function.slots[slot.index : slot.index + 1] != [slot]:
        return "its slot is not one from this function's `new_slot`"
    is_access = declaration.access_size > 0 and declaration.immediate is not None
    if declaration is not FRAME_ADDRESS and not is_access:
        return "only FRAME_ADDRESS, a load or a store can have a slot"
    return ""


def _tie_fault(function: MachineFunction, instruction: MachineInstruction) -> str:
    ties = instruction.ties
    uses = instruction.uses
    if ties and (len(ties) > len(instruction.defs) or max(ties) >= len(uses) or min(ties) < -1):
        return "its ties do not match its registers"
    if ties and len(ties) < len(instruction.defs) and function.form == Form.SSA:
        return "its ties do not match its registers"
    for register, tie in zip(instruction.defs, ties):
        if tie < 0 or register == uses[tie]:
            continue
        if min(register, uses[tie]) < FIRST_VIRTUAL:
            return "it overwrites an input, so the two must be one register"
        if function.classes[register] is not function.classes[uses[tie]]:
            return "it overwrites an input, so the two must be of one class"
    return ""
