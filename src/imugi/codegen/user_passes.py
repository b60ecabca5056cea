"""Runs what a plug-in has put into the back end, and holds it to account.

The code is verified before, so a fault found after is the plug-in's. Three checks then run: the
verifier; that instructions which it left alone are still in an order that `must_follow` allows;
and from allocation until the frame is built, the allocation checker.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from imugi.codegen.registry import Scheduler
from imugi.isa.registers import FIRST_VIRTUAL, units_of
from imugi.mir.code import MachineBlock, MachineInstruction
from imugi.mir.dependences import is_barrier, must_follow
from imugi.mir.function import Form, MachineFunction
from imugi.mir.spelling import operation_text, register_text
from imugi.mir.variables import forget_places, rename_values
from imugi.mir.verifier import fault_at, verify_machine_function
from imugi.support.errors import InputError, InvalidCode

if TYPE_CHECKING:
    from imugi.codegen.pipeline import Compilation


def run_checked(compilation: Compilation, title: str, run: Callable[[], object]) -> None:
    """`title` says what it is, as in "pass 'mine'"."""
    function = compilation.function
    verify_machine_function(function)
    form = function.form
    before = {each: _state(each) for each in function.instructions}
    orders = {block: block.instructions.copy() for block in function.blocks}
    edges = [(block, block.succs.copy()) for block in function.blocks]
    compilation.running = title
    try:
        run()
        verify_machine_function(function)
        changed = [each for each in function.instructions if before.get(each) != _state(each)]
        if function.terms and function.form == form:
            _distrust(function, changed)
        if function.form == form:
            _check_order(function, orders, set(changed))
            _check_saved(function, changed)
        if edges != [(block, block.succs) for block in function.blocks]:
            compilation.checker = None  # What it knows of phis goes by edge.
        if compilation.checker is not None:
            if function.form == form:
                compilation.checker.take_on_trust(changed)
            compilation.checker.check()
    except InvalidCode as fault:
        compilation.running = ""
        message = f"the plug-in's {title} left wrong code: {fault.cause}"
        raise InputError(message, detail=fault.place) from None
    compilation.running = ""


def _distrust(
    function: MachineFunction,
    changed: list[MachineInstruction],
) -> None:
    """A debugger must not look for values where a plug-in may have put others."""
    if function.form == Form.SSA:
        doubted = {register for each in changed for register in each.defs}
        rename_values(function, [0 if n in doubted else n for n in range(len(function.classes))])
    elif any([each.defs for each in changed]):
        forget_places(function)


def _state(instruction: MachineInstruction) -> object:
    return (
        instruction.declaration,
        instruction.defs.copy(),
        instruction.uses.copy(),
        instruction.immediates,
        instruction.symbol,
        instruction.slot,
        instruction.vector,
    )


def _check_order(
    function: MachineFunction,
    orders: dict[MachineBlock, list[MachineInstruction]],
    changed: set[MachineInstruction],
) -> None:
    for block in function.blocks:
        places = {each: at for at, each in enumerate(orders.get(block, []))}
        passed: list[MachineInstruction] = []  # In their old order.
        for instruction in block.instructions:
            if instruction not in places or instruction in changed:
                continue
            if function.form == Form.SSA and _only_computes(function, instruction):
                continue  # The verifier has seen that its operands are there.
            at = len(passed)
            while at and places[passed[at - 1]] > places[instruction]:
                at -= 1
                if must_follow(function, passed[at], instruction):
                    cause = f"it must stay after '{operation_text(function, instruction)}'"
                    raise fault_at(function, block, passed[at], cause)
            passed.insert(at, instruction)


def _only_computes(function: MachineFunction, instruction: MachineInstruction) -> bool:
    is_pure = instruction.declaration.is_pure and not instruction.is_volatile
    is_pure = is_pure and (instruction.vector is None or not instruction.vector.is_set)
    is_pure = is_pure or instruction.is_copy or instruction.is_rematerialisable
    return is_pure and not _has_physical_register(function, instruction)


def _has_physical_register(function: MachineFunction, instruction: MachineInstruction) -> bool:
    zero = function.target.registers.zero
    uses = instruction.uses if instruction.slot is None else instruction.uses[:-1]
    return any([zero != each < FIRST_VIRTUAL for each in instruction.defs + uses])


def _check_saved(function: MachineFunction, changed: list[MachineInstruction]) -> None:
    """Once the prologue is written, it is too late to use another of the caller's registers."""
    if function.form == Form.SSA or function.form == Form.ALLOCATED:
        return
    unsaved = set(function.target.convention.callee_saved)
    unsaved.difference_update([register for register, _ in function.saved])
    for instruction in changed:  # One that it has saved itself may be written.
        if instruction.declaration.writes_memory and instruction.uses:
            unsaved.difference_update(units_of(instruction.uses[0]))
        for register in instruction.defs:
            if instruction.block is not None and not unsaved.isdisjoint(units_of(register)):
                cause = f"{register_text(function, register)} is the caller's, and is not saved"
                raise fault_at(function, instruction.block, instruction, cause)


def schedule_with(scheduler: Scheduler, function: MachineFunction) -> None:
    """Gives it each region. Before allocation, physical registers end a region too."""
    for block in function.blocks:
        ordered: list[MachineInstruction] = []
        region: list[MachineInstruction] = []
        for each in block.instructions:
            is_fixed = function.form == Form.SSA and _has_physical_register(function, each)
            if not (is_fixed or is_barrier(function, each)):
                region.append(each)
                continue
            ordered += _ordered(scheduler, function, region)
            ordered.append(each)
            region = []
        block.instructions = ordered + region


def _ordered(
    scheduler: Scheduler, function: MachineFunction, region: list[MachineInstruction]
) -> list[MachineInstruction]:
    order = scheduler(function, region.copy()) if len(region) > 1 else region
    if not isinstance(order, list) or len(order) != len(region) or set(order) != set(region):
        raise InvalidCode("it must return a list that has each instruction of the region once")
    return order
