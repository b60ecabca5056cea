"""One walk over a body, which hands each instruction to the checks that it needs."""

from __future__ import annotations

from imugi.ir.block import Block
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.verify.flow import Flow
from imugi.ir.verify.invalid import Invalid, require
from imugi.ir.verify.operations import check_instruction, check_operand_count


def check_body(function: Function) -> None:
    flow = Flow(function)
    instruction: Instruction | None = None
    try:
        for block in function.blocks:
            instruction = block.first
            while instruction is not None:
                _check(instruction, block, flow)
                instruction = instruction.next
    except Invalid as fault:
        fault.subject = fault.subject or instruction
        raise


def _check(i: Instruction, block: Block, flow: Flow) -> None:
    opcode = i.opcode
    operands = i.operands
    function = block.function
    check_operand_count(opcode, len(operands))
    require(i is block.last or not i.is_terminator, "a terminator must be last in its block")
    if opcode == Op.PHI:
        flow.check_phi(i, block)
    for index in range(len(operands)):
        operand = operands[index]
        if operand.opcode >= Op.ARGUMENT:
            flow.check_use(i, block, index, operand)
    if not (Op.CLEANUPRET <= opcode <= Op.CALL or opcode >= Op.LANDINGPAD):
        check_instruction(i, function.return_type, function.module.layout)
