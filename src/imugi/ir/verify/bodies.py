"""One walk over a body, which hands each instruction to the checks that it needs."""

from __future__ import annotations

from typing import final

from imugi.ir.block import Block
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Is, Op
from imugi.ir.type_rules import allowed_flags
from imugi.ir.types import VOID
from imugi.ir.value import Value
from imugi.ir.verify.calls import check_call
from imugi.ir.verify.constants import check_constant
from imugi.ir.verify.flow import Flow
from imugi.ir.verify.invalid import Invalid, require
from imugi.ir.verify.metadata import check_attachment, check_record
from imugi.ir.verify.operations import check_instruction, check_operand_count
from imugi.ir.verify.types import holds_floats


def check_body(function: Function) -> None:
    checker = _Checker(function)
    instruction: Instruction | None = None
    try:
        for block in function.blocks:
            instruction = block.first
            while instruction is not None:
                checker.check(instruction, block)
                instruction = instruction.next
    except Invalid as fault:
        fault.subject = fault.subject or instruction
        raise
    if function.has_attribute("naked"):
        for argument in function.arguments:
            if argument.use_count:
                raise Invalid("a naked function cannot use its arguments", argument.users[0])


def check_alone(i: Instruction, block: Block) -> None:
    """What can be told of an instruction without the flow of its function."""
    opcode = i.opcode
    function = block.function
    if Is.CALL_SITE[opcode]:
        check_call(i, function)
    if (
        opcode == Op.RESUME
        or opcode == Op.INVOKE
        or Is.FUNCLET_TERMINATOR[opcode]
        or Is.PAD[opcode]
    ):
        from imugi.ir.verify.exceptions import check_exception_handling

        check_exception_handling(i, block)
    elif opcode != Op.CALL and opcode != Op.CALLBR:
        check_instruction(i, function.return_type, function.module.layout)
    if i.flags:
        _check_flags(i)
    if i.metadata is not None:
        for kind, node in i.metadata.items():
            check_attachment(i, kind, node)


def _check_flags(i: Instruction) -> None:
    flags = i.flags
    opcode = i.opcode
    if Is.CALL_SITE[opcode]:
        marker = flags & (Flag.TAIL | Flag.MUSTTAIL | Flag.NOTAIL)
        require(marker & (marker - 1) == 0, "a call can have only one tail marker")
        flags &= ~marker
        opcode = Op.CALL
    if flags & ~(Flag.CLEANUP if opcode == Op.LANDINGPAD else allowed_flags(opcode)):
        raise Invalid(f"'{i.opcode_name}' cannot have one of these flags")
    if flags & Flag.FAST and opcode != Op.FCMP:
        require(holds_floats(i.type), "fast-math flags apply only to operations on floats")


@final
class _Checker:
    def __init__(self, function: Function) -> None:
        self._function = function
        self._module = function.module
        self._flow = Flow(function)
        self._constants: set[Value] = set()

    def check(self, i: Instruction, block: Block) -> None:
        opcode = i.opcode
        check_operand_count(opcode, len(i.operands))
        require(
            not Is.TERMINATOR[opcode] or i is block.last, "a terminator must be last in its block"
        )
        if opcode == Op.PHI:
            self._flow.check_phi(i, block)
        self._check_operands(i, block)
        check_alone(i, block)
        if i.debug_records is not None:
            require(opcode != Op.PHI, "a debug record cannot stand before a phi")
            for record in i.debug_records:
                check_record(record)

    def _check_operands(self, i: Instruction, block: Block) -> None:
        operands = i.operands
        for index in range(len(operands)):
            operand = operands[index]
            opcode = operand.opcode
            if Is.LOCAL[opcode]:
                require(operand.type is not VOID, "this uses an instruction that has no result")
                self._flow.check_use(i, block, index, operand)
            elif opcode == Op.METADATA:
                require(i.is_call or i.is_pad, "only a call can take metadata")
            elif not Is.NUMBER[opcode]:
                if opcode == Op.INLINE_ASM or (isinstance(operand, Function) and operand.intrinsic):
                    is_called = i.is_call and index >= i.argument_count
                    require(is_called, "an intrinsic or inline assembly can only be called")
                check_constant(operand, self._module, self._constants)
