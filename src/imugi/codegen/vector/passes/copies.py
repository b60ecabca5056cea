"""Copies, spills and reloads of whole registers, as the allocator leaves them."""

from __future__ import annotations

from imugi.codegen.vector.passes.chains import spoils_vector_state
from imugi.isa.registers import MOST_UNITS, Bank, bank_of, first_unit, group_at, unit_count
from imugi.isa.standard.v.model import VectorWalk
from imugi.mir.code import MachineBlock, MachineInstruction
from imugi.mir.edges import solve_forward
from imugi.mir.function import MachineFunction
from imugi.mir.operands import UNIT_BYTES, Slot
from imugi.mir.vectors import slot_access, whole_registers


def add_move(
    out: list[MachineInstruction], start: int, target: int, source: int, slot: Slot | None, at: int
) -> None:
    """A copy; or with a slot, a spill or a reload, whose other side is the stack pointer.

    The allocator moves a register at a time. Those since `start` that make a group become one.
    """
    is_load = bank_of(source) != Bank.VECTOR
    is_store = bank_of(target) != Bank.VECTOR
    count = 1
    while len(out) > start:
        low = out[-1]
        if low.vector is None or low.slot is not slot or bool(low.defs) == is_store:
            break
        wider_target = target if is_store else _doubled(low.defs[0], target)
        wider_source = source if is_load else _doubled(low.uses[0], source)
        is_next = slot is None or low.immediate == (at - count) * UNIT_BYTES
        if wider_target < 0 or wider_source < 0 or not is_next:
            break
        out.pop()
        target, source = wider_target, wider_source
        at -= count
        count *= 2
    if slot is None:
        out.append(whole_registers(f"vmv{count}r.v", [target], [source]))
    elif is_load:
        out.append(slot_access(True, target, count, source, slot, at))
    else:
        out.append(slot_access(False, source, count, target, slot, at))


def _doubled(low: int, high: int) -> int:
    """The aligned group of which these are the halves, or -1."""
    first = first_unit(low)
    count = unit_count(low)
    if count == MOST_UNITS or first % (2 * count):
        return -1
    return group_at(first, 2 * count) if high == group_at(first + count, count) else -1


def make_type_valid(function: MachineFunction) -> None:
    """A copy traps if `vtype` is invalid, as it may be on entry and after a call.

    No other instruction relies on the state at such a place, so any `vtype` may be set there.
    """
    is_doubted = solve_forward(
        function,
        True,
        lambda block, doubt: _ends_in_doubt(function, block, doubt, []),
        lambda old, new: old or new,
    )
    for block in function.blocks:
        out: list[MachineInstruction] = []
        _ends_in_doubt(function, block, is_doubted.get(block, False), out)
        block.instructions = out


def _next_setting(instructions: list[MachineInstruction], start: int) -> MachineInstruction | None:
    """The `vsetvli` that follows a run of moves, if it may as well come before them."""
    for index in range(start, len(instructions)):
        state = instructions[index].vector
        if state is not None and state.opcode.sets_type:
            result = instructions[index].defs[0]  # A load may have its address there.
            is_read = any([each.reads(result) for each in instructions[start:index]])
            return None if is_read else instructions[index]
        if state is None or state.opcode.reads_length or not state.opcode.has_vector_result:
            break
    return None


def _ends_in_doubt(
    function: MachineFunction, block: MachineBlock, is_doubted: bool, out: list[MachineInstruction]
) -> bool:
    early: MachineInstruction | None = None
    for index, instruction in enumerate(block.instructions):
        state = instruction.vector
        if instruction is early:
            continue
        if state is None:
            is_doubted = is_doubted or spoils_vector_state(instruction)
        elif state.opcode.sets_type:
            is_doubted = False
        elif is_doubted and state.opcode.walk is VectorWalk.COPY_WHOLE:
            early = _next_setting(block.instructions, index)
            if early is None:
                early = whole_registers("vsetivli", [function.target.registers.zero], [])
                early.immediate = 1
            out.append(early)
            is_doubted = False
        out.append(instruction)
    return is_doubted
