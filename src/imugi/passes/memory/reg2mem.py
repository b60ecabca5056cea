"""The reverse of mem2reg: no phi is left, and no value but an entry's alloca leaves its block.

Blocks can then be reordered, copied or flattened with no thought for SSA form. Each value that is
used in another block is stored just after its definition, and loaded before each use. Each phi gets
a slot that its predecessors store to. Values go first, so the store for a phi reads a fresh load,
and phis that swap their values stay right.
"""

from __future__ import annotations

from imugi.ir.block import Block
from imugi.ir.builder import Builder
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.verify.types import is_sized
from imugi.passes.registry import function_pass
from imugi.support.errors import InputError
from imugi.transform.cfg import distinct_blocks, remove_unreachable_blocks
from imugi.transform.edges import split_one_edge


@function_pass("reg2mem", "Moves phis, and values that leave their block, to the stack.")
def demote_registers(function: Function) -> None:
    remove_unreachable_blocks(function)
    for block in function.blocks:
        if block.terminator.opcode == Op.CATCHSWITCH:
            raise InputError(f"reg2mem cannot store in a block of @{function.name}: catchswitch")
        if block.terminator.is_call and block.terminator.use_count:
            for index in range(1 if block.terminator.opcode == Op.INVOKE else len(block.succs)):
                split_one_edge(block, index)  # Its result exists only on these edges.
    entry = function.entry
    for instruction in function.instructions:
        is_slot = instruction.opcode == Op.ALLOCA and instruction.parent is entry
        if not is_slot and _escapes(instruction) and is_sized(instruction.type):
            _demote_value(instruction)
    for block in function.blocks:
        for phi in block.phis:
            _demote_phi(phi)


def _escapes(value: Instruction) -> bool:
    for user in value.users_view():
        if user.parent is not value.parent or user.opcode == Op.PHI:
            return True
    return False


def _new_slot(value: Instruction) -> Instruction:
    build = Builder(value.function.entry.first_non_phi)
    build.location = None
    slot = build.alloca(value.type)
    slot.name = f"{value.name}.reg2mem" if value.name else ""
    return slot


def _start(block: Block) -> Instruction:
    return block.insertion_point or block.terminator


def _demote_value(value: Instruction) -> None:
    slot = _new_slot(value)
    for user in dict.fromkeys(value.users):
        if user.intrinsic.startswith("lifetime."):
            user.erase()  # A marker must name the alloca itself, and may always be dropped.
        elif user.opcode == Op.PHI:
            loads: dict[Block, Instruction] = {}
            for index, source in enumerate(user.blocks):
                if user.operands[index] is value:
                    if source not in loads:
                        loads[source] = Builder(source.terminator).load(value.type, slot)
                    user.set_operand(index, loads[source])
        else:
            user.replace_operand(value, Builder(user).load(value.type, slot))
    if value.is_terminator:
        onward = value.blocks[:1] if value.opcode == Op.INVOKE else value.blocks
        places = [_start(block) for block in onward]
    else:
        places = [_start(value.block) if value.opcode == Op.PHI else value.next or value]
    for place in places:
        Builder(place).store(value, slot)


def _demote_phi(phi: Instruction) -> None:
    slot = _new_slot(phi)
    for source in distinct_blocks(phi.blocks):
        Builder(source.terminator).store(phi.incoming(source), slot)
    load = Builder(_start(phi.block)).load(phi.type, slot)
    load.name = phi.name
    phi.replace_and_erase(load)
