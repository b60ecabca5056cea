"""Brings the IR of older and newer versions of LLVM to the form of LLVM 22.

A reader calls `upgrade_module` once it has every global, and `upgrade_function` on each body. An
outdated intrinsic leaves the module at the first step, and names its successor in `replacement`,
so a body that is read later may still refer to it.
"""

from imugi.ir.function import Function
from imugi.ir.module import Module
from imugi.ir.opcodes import Op
from imugi.ir.upgrade.attributes import upgrade_attributes
from imugi.ir.upgrade.calls import upgrade_callbr, upgrade_intrinsic_call
from imugi.ir.upgrade.declarations import upgrade_declarations
from imugi.ir.upgrade.expressions import Expander, is_outdated
from imugi.ir.upgrade.structors import upgrade_structors
from imugi.support.errors import InputError


def upgrade_module(module: Module) -> None:
    for function in module.functions:
        function.attributes = upgrade_attributes(function.attributes)
    upgrade_declarations(module.functions)
    upgrade_structors(module)
    contents = [(each.name, each.initializer) for each in module.variables]
    for name, constant in contents + [(each.name, each.target) for each in module.aliases]:
        if constant is not None and is_outdated(constant):
            message = f"@{name} is defined by a kind of constant expression that LLVM has removed"
            raise InputError(message, module.path)


def upgrade_function(function: Function) -> None:
    expander = Expander(function)
    for instruction in function.instructions:
        for operand in instruction.operands:
            if Op.AGGREGATE <= operand.opcode <= Op.EXPRESSION and is_outdated(operand):
                expander.expand_operands(instruction)
                break
        if instruction.is_call:
            instruction.attributes = upgrade_attributes(instruction.attributes)
            callee = instruction.callee
            if isinstance(callee, Function) and callee.parent is None:
                upgrade_intrinsic_call(instruction, callee)
            elif instruction.opcode == Op.CALLBR:
                upgrade_callbr(instruction)
