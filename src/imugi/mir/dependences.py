"""Which instructions of a block may change places."""

from __future__ import annotations

from imugi.isa.registers import FIRST_VIRTUAL, Bank, bank_of
from imugi.mir.aliasing import may_alias
from imugi.mir.code import COPY, JOIN, SPLIT, UNDEFINED, MachineInstruction
from imugi.mir.function import Form, MachineFunction


def is_barrier(function: MachineFunction, instruction: MachineInstruction) -> bool:
    """May nothing pass it? So it is with calls, labels, assembly, fences and a block's end."""
    declaration = instruction.declaration
    if instruction.is_terminator or instruction.writes(function.target.registers.stack_pointer):
        return True
    is_move = declaration is COPY or declaration is JOIN or declaration is SPLIT
    is_move = is_move or declaration is UNDEFINED
    if is_move or instruction.is_rematerialisable or not declaration.has_side_effects:
        return False
    # One whose only effect is on declared state, such as an accumulator, is ordered by that.
    meaning = declaration.meaning
    state = declaration.implicit_reads + declaration.implicit_writes
    if meaning is None or not state or (declaration.reads_memory and declaration.writes_memory):
        return True
    return any([each not in meaning.state for each in state])


def must_follow(
    function: MachineFunction, later: MachineInstruction, earlier: MachineInstruction
) -> bool:
    """Could the result change if two instructions of a block ran in the other order?"""
    if is_barrier(function, later) or is_barrier(function, earlier):
        return True
    if later.is_volatile and earlier.is_volatile:
        return True
    if _disturbs(function, earlier, later) or _disturbs(function, later, earlier):
        return True
    if function.has_vectors and function.form == Form.SSA:
        if would_crowd(earlier, later) or would_crowd(later, earlier):
            return True
    one = earlier.declaration
    two = later.declaration
    if not (one.writes_memory or two.writes_memory) or earlier.is_invariant or later.is_invariant:
        return False
    if not (one.reads_memory or one.writes_memory) or not (two.reads_memory or two.writes_memory):
        return False
    return may_alias(function, earlier, later)


def would_crowd(moved: MachineInstruction, passed: MachineInstruction) -> bool:
    """Before allocation, is one a vector instruction, and does the other name a vector register?

    The arguments of a call can fill v0 and v8 to v23, and leave no room for work among them.
    """
    for register in [] if moved.vector is None else passed.defs + passed.uses:
        if register < FIRST_VIRTUAL and bank_of(register) == Bank.VECTOR:
            return True
    return False


def _disturbs(
    function: MachineFunction, writer: MachineInstruction, other: MachineInstruction
) -> bool:
    """Does one write a register, or some state, that the other reads or writes?"""
    zero = function.target.registers.zero
    for register in writer.defs:
        if register != zero and (other.reads(register) or other.writes(register)):
            return True
    for state in writer.declaration.implicit_writes:
        if state in other.declaration.implicit_reads:
            return True
        if state != "fflags" and state in other.declaration.implicit_writes:  # Flags only gather.
            return True
    scratch = function.target.registers.return_address
    return (other.reads(scratch) or other.writes(scratch)) and _may_need_scratch(writer)


def _may_need_scratch(instruction: MachineInstruction) -> bool:
    """A slot may turn out to be far, and a virtual register may turn out to be in a slot."""
    if instruction.slot is not None:
        return True
    for register in instruction.defs + instruction.uses:
        if register >= FIRST_VIRTUAL:
            return True
    return False
