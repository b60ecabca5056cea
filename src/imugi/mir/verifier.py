"""Checks that machine IR is what the next stage expects. `shapes.py` checks single instructions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from imugi.ir.opcodes import Op
from imugi.isa.registers import FIRST_VECTOR, FIRST_VIRTUAL, units_of
from imugi.mir.code import INDIRECT_JUMP, JUMP, MachineBlock, MachineInstruction
from imugi.mir.edges import dominance_of, solve_forward
from imugi.mir.function import Form, MachineFunction
from imugi.mir.shapes import are_alike, instruction_fault, is_register
from imugi.mir.spelling import operation_text, phi_text, register_text
from imugi.support.bits import is_power_of_two
from imugi.support.errors import InvalidCode


def fault_at(
    function: MachineFunction, block: MachineBlock, instruction: MachineInstruction, cause: str
) -> InvalidCode:
    try:
        text = operation_text(function, instruction)
    except (TypeError, ValueError):  # An operand is not even a number.
        text = instruction.mnemonic
    return InvalidCode(cause, instruction, f"  in bb.{block.id}: {text}")


def verify_machine_function(function: MachineFunction) -> None:
    """Raises InvalidCode. What is allowed depends on the function's `form`."""
    _check_tables(function)
    _check_edges(function)
    seen: set[MachineInstruction] = set()
    for block in function.blocks:
        for instruction in block.instructions:
            if not isinstance(instruction, MachineInstruction):
                raise InvalidCode(f"bb.{block.id} holds something that is no instruction", block)
            cause = "it is in the function twice" if instruction in seen else ""
            cause = cause or instruction_fault(function, instruction)
            if cause:
                raise fault_at(function, block, instruction, cause)
            seen.add(instruction)
        if function.form != Form.PLACED:
            _check_ending(function, block)
        if block.phis and function.form != Form.SSA:
            raise InvalidCode(f"bb.{block.id} has a PHI after allocation", block.phis[0])
    if function.form == Form.SSA:
        _check_virtual_registers(function)
    if function.form == Form.SSA or function.form == Form.ALLOCATED:
        _check_physical_registers(function)


def _check_tables(function: MachineFunction) -> None:
    for slot in [function.outgoing, *function.slots]:
        if slot.size < 0 or not is_power_of_two(slot.alignment):
            raise InvalidCode(f"{slot.name} needs a size, and an alignment that is a power of two")
    if not all([is_power_of_two(len(each)) for each in function.constants]):
        raise InvalidCode("the size of a pooled constant must be a power of two")
    for block in function.blocks:
        pad = block.landing_pad
        if pad is not None and pad.opcode != Op.LANDINGPAD:
            raise InvalidCode(f"the landing pad of bb.{block.id} is no landingpad", block)
        if block in function.invokes and (len(block.succs) < 2 or not block.succs[1].landing_pad):
            raise InvalidCode(f"bb.{block.id} ends in an invoke, but has no landing pad", block)


def _check_edges(function: MachineFunction) -> None:
    blocks = function.blocks
    ids = {each.id for each in blocks if 0 <= each.id < function.block_limit}
    if not blocks or len(ids) != len(blocks):
        raise InvalidCode("the function needs blocks from `new_block`, each listed once")
    entering: dict[MachineBlock, list[int]] = {each: [] for each in blocks}
    for block in blocks:
        for successor in block.succs:
            if successor not in entering:
                raise InvalidCode(f"bb.{block.id} leads to a block that is not listed", block)
            entering[successor].append(block.id)
    for block in blocks if function.form != Form.PLACED else []:
        if sorted(entering[block]) != sorted([each.id for each in block.preds]):
            raise InvalidCode(
                f"the preds of bb.{block.id} are not the blocks that lead to it", block
            )
        if block.preds and block is blocks[0]:
            raise InvalidCode("nothing may lead to the first block", block)
        if block.loop is not None and block.loop.header not in entering:
            raise InvalidCode(f"the header of the loop of bb.{block.id} is not listed", block)


def _check_ending(function: MachineFunction, block: MachineBlock) -> None:
    for instruction in block.instructions[:-1]:
        # A target's own sequences may branch to labels of their own.
        if instruction.is_terminator and not (instruction.symbol and function.form == Form.FRAMED):
            raise fault_at(
                function, block, instruction, "only a block's last instruction may end it"
            )
    last = block.instructions[-1] if block.instructions else None
    count = len(block.succs)
    if last is not None and last.is_terminator:
        declaration = last.declaration
        wanted = 2 if declaration.is_branch else 1 if declaration is JUMP else 0
        if count != wanted and declaration is not INDIRECT_JUMP:
            cause = f"its block needs {wanted} successors, but has {count}"
            raise fault_at(function, block, last, cause)
    elif last is None or not (block.has_side_exits or function.form == Form.FRAMED):
        raise InvalidCode(f"bb.{block.id} does not end in a branch, a jump or a return", block)
    if block.has_side_exits and count < 2:
        raise InvalidCode(f"bb.{block.id} has side exits, so it needs two successors", block)
    for instruction in block.instructions:
        operands = [] if instruction.assembly is None else instruction.assembly.operands
        if any([kind.startswith("label") and not 0 <= at < count for kind, at in operands]):
            raise fault_at(function, block, instruction, "its template names no successor")
    if function.form == Form.SSA and last is not None and last.declaration is not JUMP:
        for each in block.succs:
            if len(each.preds) > 1:
                cause = f"the edge from bb.{block.id} to bb.{each.id} needs a block of its own"
                raise InvalidCode(cause, block)


def _check_virtual_registers(function: MachineFunction) -> None:
    """Each is set once, before each use: on every path, and in the list of blocks."""
    dominance = dominance_of(function)
    reached = {each.id for each in function.blocks if dominance.vertices[each.id].parent >= 0}
    homes: dict[int, MachineBlock] = {}

    def use_fault(register: int, block: MachineBlock) -> str:
        home = homes.get(register)
        if register < FIRST_VIRTUAL or home is block:
            return ""
        if home is None or (block.id in reached and not dominance.dominates(home.id, block.id)):
            return f"{register_text(function, register)} is read where it may not have been set"
        return ""

    def def_fault(register: int, block: MachineBlock) -> str:
        if register in homes:
            return f"{register_text(function, register)} is set twice"
        if register >= FIRST_VIRTUAL:
            homes[register] = block
        return ""

    for block in function.blocks:
        for phi in block.phis:
            is_fit = is_register(function, phi.result) and phi.result >= FIRST_VIRTUAL
            cause = def_fault(phi.result, block) if is_fit else "a PHI sets a virtual register"
            if cause:
                raise InvalidCode(cause, phi, f"  in bb.{block.id}")
        for instruction in block.instructions:
            causes = [use_fault(each, block) for each in instruction.uses]
            for cause in causes + [def_fault(each, block) for each in instruction.defs]:
                if cause:
                    raise fault_at(function, block, instruction, cause)
    _check_phis(function, use_fault)
    _check_ties(function, homes)


def _check_ties(function: MachineFunction, homes: dict[int, MachineBlock]) -> None:
    """An input that is overwritten must be of no further use."""
    reads: Counter[int] = Counter()
    for user in function.instructions:  # A vector instruction may also read it as a source.
        reads.update(user.uses if user.vector is None else set(user.uses))
    reads.update([each for block in function.blocks for phi in block.phis for each in phi.inputs])
    for block in function.blocks:
        for instruction in block.instructions:
            for tie in instruction.ties:
                register = instruction.uses[tie] if tie >= 0 else 0
                if register >= FIRST_VIRTUAL and (
                    reads[register] > 1 or homes[register] is not block
                ):
                    cause = f"it overwrites {register_text(function, register)}: give it a COPY"
                    raise fault_at(function, block, instruction, cause)


def _check_phis(function: MachineFunction, use_fault: Callable[[int, MachineBlock], str]) -> None:
    zero = function.target.registers.zero
    for block in function.blocks:
        for phi in block.phis:
            cause = (
                "" if len(phi.inputs) == len(block.preds) else "a PHI needs an input for each edge"
            )
            for register, source in zip(phi.inputs, block.preds):
                if not is_register(function, register) or zero != register < FIRST_VIRTUAL:
                    cause = "a PHI reads virtual registers, or the zero register"
                elif not are_alike(function, register, phi.result):
                    cause = "a PHI's inputs must be of the bank and size of its result"
                cause = cause or use_fault(register, source)
            if cause:
                raise InvalidCode(
                    cause, phi, f"  in bb.{block.id}: {phi_text(function, block, phi)}"
                )


def _check_physical_registers(function: MachineFunction) -> None:
    """None is read while it holds nothing: before it is set, or after a call has spoilt it."""
    registers = function.target.registers
    convention = function.target.convention
    scalars = [each for each in registers.order if each < FIRST_VECTOR]  # A group may have gaps.
    spoilt = frozenset([each for each in scalars if each not in convention.callee_saved])
    # A plug-in's convention may pass values anywhere.
    is_usual = type(convention).__module__.startswith("imugi.")
    passed = [*convention.arguments, *convention.float_arguments, convention.chain]

    def through(block: MachineBlock, empty: frozenset[int]) -> frozenset[int]:
        leaving = _run_block(function, block, set(empty), spoilt)
        if function.form == Form.SSA and not block.has_side_exits:
            return spoilt  # The allocator follows them only within a block.
        return frozenset(leaving)

    def across(source: MachineBlock, target: MachineBlock, empty: frozenset[int]) -> frozenset[int]:
        return empty if target.landing_pad is None else empty.difference(convention.arguments[:2])

    on_entry = spoilt.difference(passed if is_usual else spoilt)
    solve_forward(function, on_entry, through, lambda old, new: old | new, across)


def _run_block(
    function: MachineFunction, block: MachineBlock, empty: set[int], spoilt: frozenset[int]
) -> set[int]:
    for instruction in block.instructions:
        # It is harmless to save a register that holds nothing.
        is_save = instruction.declaration.writes_memory and instruction.slot is not None
        for register in instruction.uses[int(is_save) :]:
            if not empty.isdisjoint(units_of(register)):
                cause = f"{register_text(function, register)} is read where it may hold nothing"
                raise fault_at(function, block, instruction, cause)
        if instruction.is_call:
            empty |= spoilt
        for register in instruction.defs:
            empty.difference_update(units_of(register))
    return empty
