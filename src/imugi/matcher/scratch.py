"""Scratch state, which gives an instruction one more operand than the core can read at once.

    state("third", scratch=True)
    instruction("hold rs1", ..., does="third = rs1")
    instruction("held rd", ..., does="rd = third")
    instruction("choose rd, rs1, rs2", ..., does="third & rs1 | ~third & rs2")

Matching takes `choose` for a function of three values. Afterwards a `hold` goes before each use,
unless the state has that value already, or before the loop if the whole loop needs only the one.
A callee may be in assembly, so no call is trusted to preserve the state. Yet a compiled function
puts back what it found there, in case it serves an interrupt: see `codegen/fusion/handlers.py`.
"""

from __future__ import annotations

from imugi.analysis.fold.integer_operations import operation_of
from imugi.analysis.loops.forest import Loop, LoopInfo
from imugi.ir.block import Block
from imugi.ir.builder import Builder
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op
from imugi.ir.types import VOID
from imugi.ir.value import Value
from imugi.matcher.calls import call_of, matched_name
from imugi.matcher.catalogue import InstructionCatalogue
from imugi.matcher.meanings import Behaviour
from imugi.transform.cfg import can_split_edge, split_edge


def loop_to_leave(value: Value, block: Block, loops: LoopInfo) -> Loop | None:
    """The innermost loop round the block, if the value is known before it."""
    loop = loops.loop_of(block)
    return loop if loop is not None and loop.is_invariant(value) else None


def fill_scratch_state(function: Function, catalogue: InstructionCatalogue) -> None:
    for name, setter in catalogue.setters.items():
        held: dict[Instruction, Value] = {}
        for each in function.instructions:
            matched = matched_name(each)
            if matched and catalogue.behaviours[matched].scratch == name:
                held[each] = each.arguments[-1]
        if held:
            _fill(function, held, setter)


def _put(setter: Behaviour, value: Value, before: Instruction) -> None:
    call_of(setter, Builder(before), VOID, [value])


def _fill(function: Function, held: dict[Instruction, Value], setter: Behaviour) -> None:
    edges: list[tuple[Block, Block, Value]] = []
    served: set[Block] = set()
    for loop in LoopInfo.of(function).outermost_first:
        value = None if loop.header in served else _sole_value(loop, held, setter.width)
        entries = [each for each in loop.header.preds if not loop.contains(each)]
        if value is not None and len(entries) == 1 and can_split_edge(entries[0], loop.header):
            edges.append((entries[0], loop.header, value))
            served.update(loop.blocks)
    for block in function.blocks:
        known: Value | None = None
        for each in [] if block in served else block.instructions:
            if each in held and held[each] is not known:
                known = held[each]
                _put(setter, known, each)
            elif _may_call(each, setter.width):
                known = None
    for source, header, value in edges:
        _put(setter, value, split_edge(source, header).terminator)


def _sole_value(loop: Loop, held: dict[Instruction, Value], width: int) -> Value | None:
    instructions = loop.instructions
    values = list({held[each]: None for each in instructions if each in held})
    if len(values) != 1 or not loop.is_invariant(values[0]):
        return None
    return None if any([_may_call(each, width) for each in instructions]) else values[0]


def _may_call(instruction: Instruction, width: int) -> bool:
    """Division, floats and wide integers may all need a routine of the library."""
    opcode = instruction.opcode
    if matched_name(instruction) or opcode in (Op.BR, Op.SWITCH, Op.PHI, Op.RET):
        return False
    is_access = Is.LOAD_OR_STORE[opcode] and instruction.is_simple
    if Is.DIVISION[opcode] or not (
        Is.COMPUTATION[opcode] or is_access or operation_of(instruction)
    ):
        return True
    for each in [instruction, *instruction.operands]:
        type = each.type
        if not (type is VOID or type.is_pointer or (type.is_int and type.width <= width)):
            return True
    return False
