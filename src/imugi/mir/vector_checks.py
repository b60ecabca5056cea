"""Checks one vector instruction against its row of the table and its state."""

from __future__ import annotations

from imugi.isa.registers import FIRST_VECTOR, FIRST_VIRTUAL, Bank, RegisterClass, first_unit
from imugi.isa.standard.v.model import VectorOperand, VectorWalk
from imugi.mir.code import MachineInstruction
from imugi.mir.function import Form, MachineFunction
from imugi.mir.spelling import register_text
from imugi.mir.vectors import AS_SET, IN_REGISTER, VectorState


def vector_fault(function: MachineFunction, instruction: MachineInstruction) -> str:
    """What is wrong with it, if anything."""
    state = instruction.vector
    assert state is not None
    opcode = state.opcode
    if function.target.vectors is None or not function.has_vectors:
        return "only a function that `has_vectors` can have a vector instruction"
    if instruction.declaration is not opcode.declaration:
        return "its vector state is that of another instruction"
    return (
        _state_fault(function, state)
        or _operand_fault(function, instruction, state)
        or _immediate_fault(function, instruction, state)
    )


def _state_fault(function: MachineFunction, state: VectorState) -> str:
    opcode = state.opcode
    limits = function.target.vectors
    assert limits is not None
    if state.is_set != (function.has_vector_settings or function.form != Form.SSA):
        return "its state must be set from the stage 'vsetvli' on, and not before"
    is_length = opcode.mnemonic == "LENGTH"
    if opcode.sets_type and is_length == state.is_set:
        return "a length is asked for by LENGTH until the stage 'vsetvli', and then by vsetvli"
    if not state.is_set and (state.length == AS_SET) == (opcode.reads_length or is_length):
        return "it needs a length" if state.length == AS_SET else "it can have no length"
    if max(state.sew, state.ratio) > limits.elen:
        return "the target has no such vtype"
    if state.is_masked != opcode.needs_mask and not opcode.may_be_masked:
        return "it needs a mask" if opcode.needs_mask else "it can have no mask"
    if state.has_passthru and (opcode.reads_result or not opcode.has_vector_result):
        return "it can have no passthru"
    lowest, highest = {"vxrm": (0, 3), "frm": (-1, 4), "": (-1, -1)}[opcode.rounds_by]
    return "" if lowest <= state.rounding <= highest else "it cannot round in that way"


def _operand_fault(
    function: MachineFunction, instruction: MachineInstruction, state: VectorState
) -> str:
    opcode = state.opcode
    classes = function.classes
    defs = instruction.defs
    uses = instruction.uses
    has_length = state.length == IN_REGISTER
    count = state.length_index + int(has_length)
    results = [] if opcode.result is None else [opcode.result]
    may_leave_length = opcode.walk is VectorWalk.FIRST_FAULT and not state.is_set
    if len(uses) != count or not 0 <= len(defs) - len(results) <= int(may_leave_length):
        return f"it has the wrong number of registers for '{opcode.row}' in its state"
    for operand, register in [*zip(results, defs), *zip(opcode.sources, uses)]:
        if not _suits(function, state, operand, register):
            return f"operand '{operand.name}' cannot be {register_text(function, register)}"
    for register in defs[1:] + (uses[-1:] if has_length else []):
        if classes[register].bank != Bank.INTEGER:
            return "a length is in an integer register"
    is_allocated = function.form != Form.SSA
    kept = uses[state.kept_index] if state.kept_index >= 0 else -1
    if kept >= 0 and is_allocated and kept != defs[0]:
        return "it keeps lanes of a register that is not its result"
    if kept >= 0 and classes[kept] is not classes[defs[0]]:
        return "what it keeps lanes of must be of the class of its result"
    if instruction.ties != ([state.kept_index] if kept >= 0 and state.is_set else []):
        return "once its state is set, and not before, its result is tied to what it keeps lanes of"
    mask = uses[state.mask_index] if state.is_masked else FIRST_VECTOR
    is_single = classes[mask].bank == Bank.VECTOR and classes[mask].units == 1
    if not is_single or (is_allocated and mask != FIRST_VECTOR):
        return "its mask must be one vector register, and after allocation v0"
    if is_allocated and any([instruction.writes(uses[each]) for each in state.uses_apart()]):
        return "its result overlaps a source, as it may not"
    return ""


def _suits(
    function: MachineFunction, state: VectorState, operand: VectorOperand, register: int
) -> bool:
    own = function.classes[register]
    if not operand.is_vector:
        is_float = operand.name.startswith("f")
        return own.units == 1 and own.bank == (Bank.FLOAT if is_float else Bank.INTEGER)
    if own.bank != Bank.VECTOR or own.units < state.registers_of(operand):
        return False
    if register < FIRST_VIRTUAL and function.form == Form.SSA:
        return False
    step = state.opcode.row.alignment(operand, state.sew, state.lmul)
    places = own.members[:2] if register >= FIRST_VIRTUAL else [register]
    is_real = operand.eighths(state.sew, state.lmul) > 0
    return is_real and not any([first_unit(each) % step for each in places])


def _immediate_fault(
    function: MachineFunction, instruction: MachineInstruction, state: VectorState
) -> str:
    slot = instruction.slot
    if slot is not None:
        is_own = function.slots[slot.index : slot.index + 1] == [slot] and slot.is_scalable
        if (
            state.opcode.walk is VectorWalk.WHOLE_BYTES
            and function.form == Form.ALLOCATED
            and is_own
        ):
            return ""
        return "only a spill or a reload of whole registers can have a slot, which is scalable"
    if instruction.symbol is not None or instruction.assembly is not None:
        return "a vector instruction has neither a symbol nor a template"
    for operand in state.opcode.inputs:
        if operand.name.endswith("imm") and not operand.field.fits(instruction.immediate):
            return f"{instruction.immediate} does not fit operand '{operand.name}'"
    return ""


def parts_fault(
    function: MachineFunction,
    instruction: MachineInstruction,
    group: RegisterClass,
    parts: list[int],
) -> str:
    """Of a JOIN or a SPLIT of vectors."""
    end = 0
    for part, offset in zip(parts, instruction.immediates):
        own = function.classes[part]
        end = offset + own.units if own.bank == Bank.VECTOR and offset >= end else group.units + 1
    if end > group.units or len(parts) != len(instruction.immediates):
        return f"{instruction.mnemonic} needs vectors that lie in order within its {group}"
    return ""
