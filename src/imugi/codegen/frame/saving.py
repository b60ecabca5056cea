"""Which registers a function must give back as it found them."""

from __future__ import annotations

from typing import Final

from imugi.codegen.frame.needs import FrameNeeds
from imugi.codegen.machine import Machine
from imugi.ir.conventions import PRESERVE_MOST
from imugi.isa.registers import FIRST_FLOAT, FIRST_VECTOR, Bank, RegisterClass
from imugi.mir.code import RETURN, TAIL_CALL
from imugi.mir.function import MachineFunction
from imugi.support.errors import InputError

_FREE_IN_PRESERVE_MOST: Final = (6, 7, 28)  # The linker's stubs use them.
_EXCEPTION_DATA: Final = 4  # The unwinder sets so many argument registers, in their slots.
# With Zfinx or vectors, no float register gives it away.
_FLOAT_OPERATION: Final = r"(?i)\b(vm?)?f(?!ence)\w+\.\w"


def is_handler(function: MachineFunction) -> bool:
    return function.source.has_attribute('"interrupt')


def saves_more_than_usual(function: MachineFunction) -> bool:
    return is_handler(function) or function.source.calling_convention == PRESERVE_MOST


def registers_to_save(function: MachineFunction, machine: Machine, needs: FrameNeeds) -> list[int]:
    """All but vectors and the return address. The frame pointer comes first."""
    target = machine.target
    pointer = machine.registers.frame_pointer
    handler = is_handler(function)
    is_thorough = saves_more_than_usual(function)
    is_cut = machine.convention.float_width < machine.registers.float_width  # By callees.
    saved = [pointer] if function.has_frame_pointer else []
    candidates = [each for each in machine.registers.order if each < FIRST_VECTOR] + target.spare
    first = [pointer] if pointer in candidates else []
    for register in first + sorted(candidates):
        is_changed = needs.is_written[register] or register in target.spare
        if machine.is_callee_saved[register]:
            is_saved = is_changed or (
                handler and needs.has_calls and register >= FIRST_FLOAT and is_cut
            )
        elif handler or (is_thorough and register < FIRST_FLOAT):
            is_free = not handler and register in _FREE_IN_PRESERVE_MOST
            is_saved = (is_changed or needs.has_calls) and not is_free
        else:
            is_saved = (
                needs.has_eh_return and register in machine.convention.arguments[:_EXCEPTION_DATA]
            )
        if is_saved and register not in saved:
            saved.append(register)
    return saved


def check_vectors_are_left_alone(function: MachineFunction) -> None:
    """It cannot save them, but its caller and its callees may have been compiled to use them."""
    for block in function.blocks:
        if block.succs or block.instructions[-1].declaration in (RETURN, TAIL_CALL):
            if any(each.is_call and not each.keeps_vectors for each in block.instructions):
                raise InputError(
                    "a riscv_vector_cc function needs V or Zve to keep vector registers"
                    " across an ordinary call"
                )


def saved_class(function: MachineFunction, machine: Machine, register: int) -> RegisterClass:
    """A callee keeps only as much of a float as the convention says; a handler keeps all."""
    registers = machine.registers
    whole = registers.physical_classes[register]
    if whole.bank == Bank.FLOAT and not is_handler(function):
        return registers.float_classes[machine.convention.float_width]
    return whole


def saves_float_status(function: MachineFunction, machine: Machine, needs: FrameNeeds) -> bool:
    """Is it a handler that may raise flags in `fcsr`, which belongs to the code it interrupts?"""
    if not is_handler(function):
        return False
    if not machine.registers.float_width and "zfinx" not in machine.target.extensions:
        return False
    if needs.has_calls or any(needs.is_written[FIRST_FLOAT:FIRST_VECTOR]):
        return True
    import re

    for block in function.blocks:
        for each in block.instructions:
            if each.mnemonic.startswith(("f", "vf", "vmf")) and "fence" not in each.mnemonic:
                return True
            if each.assembly and re.search(_FLOAT_OPERATION, " ".join(each.assembly.pieces)):
                return True
    return False
