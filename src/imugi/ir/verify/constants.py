"""Constants: expressions, aggregates, and the globals that they name."""

from __future__ import annotations

from imugi.ir.constants import BlockAddress, ConstantExpression
from imugi.ir.globals import Global
from imugi.ir.module import Module
from imugi.ir.opcodes import Is, Op
from imugi.ir.types import I32, I64, X86_AMX
from imugi.ir.value import Value
from imugi.ir.verify.invalid import Invalid, require
from imugi.ir.verify.operations import check_computation, check_operand_count


def check_constant(constant: Value, module: Module, checked: set[Value]) -> None:
    """`checked` holds the compound constants that need no second look."""
    if not constant.operands:
        _check_leaf(constant, module)
        return
    stack = [constant]
    while stack:
        value = stack.pop()
        if value in checked:
            continue
        checked.add(value)
        for operand in value.operands:
            require(operand.is_constant, "a constant can hold only constants")
            if operand.operands:
                stack.append(operand)
            elif not Is.NUMBER[operand.opcode]:
                _check_leaf(operand, module)
        if isinstance(value, ConstantExpression):
            _check_expression(value, module)
        else:
            _check_aggregate(value)


def _check_leaf(value: Value, module: Module) -> None:
    if isinstance(value, Global):
        if value.parent is not module:
            raise Invalid(f"this uses @{value.name}, which is not in the module")
    elif isinstance(value, BlockAddress):
        block = value.block
        require(block is None or block.previous is not None, "the entry block has no address")
    else:
        require(value.opcode != Op.EXPRESSION, "a constant expression needs operands")
        require(value.type is not X86_AMX, "there are no constants of type x86_amx")


def _check_aggregate(value: Value) -> None:
    type = value.type
    count = 1 if value.opcode == Op.SPLAT else type.member_count
    if len(value.operands) != count or not (type.is_aggregate or type.is_vector):
        raise Invalid(f"a constant of type {type} has the wrong number of elements")
    for index, member in enumerate(value.operands):
        if member.type is not type.member(index):
            raise Invalid(f"a constant of type {type} cannot hold {member.type} there")


def _check_expression(expression: ConstantExpression, module: Module) -> None:
    operator = expression.operator
    operands = expression.operands
    check_operand_count(operator, len(operands))
    if Is.TYPED_BY_OPERANDS[operator]:
        check_computation(operator, expression.type, operands, expression.subtype, module.layout)
    elif operator == Op.PTRAUTH:
        _check_signed_pointer(operands)
    elif operator == Op.DSO_LOCAL_EQUIVALENT:
        is_code = operands[0].opcode in (Op.ALIAS, Op.IFUNC, Op.FUNCTION)
        require(is_code, "'dso_local_equivalent' takes a function, an alias or an ifunc")
    else:
        require(operator == Op.NO_CFI and isinstance(operands[0], Global), "invalid expression")


def _check_signed_pointer(operands: list[Value]) -> None:
    require(2 <= len(operands) <= 5, "'ptrauth' takes from two to five operands")
    for index, operand in enumerate(operands):
        if index == 1 or index == 2:
            type = I32 if index == 1 else I64
            fits = operand.opcode == Op.INT and operand.type is type
        else:
            fits = operand.type.is_pointer
        require(fits, "'ptrauth' takes a pointer, an i32 key, an i64 discriminator and pointers")
