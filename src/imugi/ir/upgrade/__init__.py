"""Brings the IR of older and newer versions of LLVM to the form of LLVM 22.

A reader calls `upgrade_module` once it has every global, and `upgrade_function` on each body. An
outdated intrinsic leaves the module at the first step, and names its successor in `replacement`,
so a body that is read later may still refer to it.

For a few intrinsics the successor depends on the call, and so calls declare it. A reader loads the
bodies that may hold such calls before it hands the module over, so that the declarations are the
same whenever, and in whichever process, the other bodies are loaded.
"""

from typing import final

from imugi.ir.constants import Constant
from imugi.ir.function import Function
from imugi.ir.globals import Global
from imugi.ir.instruction import Instruction
from imugi.ir.module import Module
from imugi.ir.opcodes import Op
from imugi.ir.upgrade.attributes import upgrade_attributes
from imugi.ir.upgrade.declarations import depends_on_calls, upgrade_declarations
from imugi.ir.upgrade.expressions import ConstantExpander, is_outdated
from imugi.ir.upgrade.structors import upgrade_structors
from imugi.support.errors import InputError


@final
class Upgrader:
    def __init__(self, module: Module) -> None:
        self.outdated: list[Function] = []  # The intrinsics that have left the module.
        self._module = module
        # For those that depend on their calls: each call's function, and what it now calls.
        self._calls: dict[Function, list[tuple[Function, Function]]] = {}

    def upgrade_declarations(self, functions: list[Function]) -> None:
        for old in upgrade_declarations(functions):
            self.outdated.append(old)
            if depends_on_calls(old):
                self._calls[old] = []

    def upgrade_module(self) -> None:
        module = self._module
        for function in module.functions:
            function.attributes = upgrade_attributes(function.attributes)
            for constant in (function.prefix, function.prologue, function.personality):
                _refuse_outdated(function, constant)
        for variable in module.variables:
            if variable.table is None:
                _refuse_outdated(variable, variable.initializer)
        for alias in module.aliases:
            _refuse_outdated(alias, alias.target)
        self.upgrade_declarations(module.functions)
        upgrade_structors(module)

    def upgrade_function(self, function: Function) -> None:
        outdated: list[Instruction] = []
        for block in function.blocks:
            instruction = block.first
            while instruction is not None:
                if instruction.is_call:
                    instruction.attributes = upgrade_attributes(instruction.attributes)
                if instruction.opcode == Op.CALLBR or _has_outdated_operand(instruction):
                    outdated.append(instruction)
                instruction = instruction.next
        expander = ConstantExpander(function)
        for each in outdated:
            if any(is_outdated(operand) for operand in each.operands):
                expander.expand_operands(each)
            if each.is_call:
                self._upgrade_call(each, function)

    def _upgrade_call(self, call: Instruction, caller: Function) -> None:
        callee = call.callee
        if isinstance(callee, Function) and callee.parent is None:
            from imugi.ir.upgrade.calls import upgrade_intrinsic_call

            upgrade_intrinsic_call(call, callee)
            if callee in self._calls and call.parent is not None:
                successor = call.callee
                assert isinstance(successor, Function)
                self._calls[callee].append((caller, successor))
        elif call.opcode == Op.CALLBR:
            from imugi.ir.upgrade.calls import upgrade_callbr

            upgrade_callbr(call)

    @property
    def unsettled(self) -> list[Function]:
        """The outdated intrinsics whose calls declare their successors."""
        return list(self._calls)

    def may_declare_more(self, old: Function, has_address_spaces: bool) -> bool:
        """Might a body that calls `old` need a declaration that the bodies so far did not?"""
        if has_address_spaces or not old.intrinsic.startswith("lifetime."):
            return True
        return all(new.arguments[0].type.address_space != 0 for _, new in self._calls[old])

    def successors(self, old: Function) -> list[Function]:
        """In the order in which LLVM declares them when it reads text, which is that of its uses.

        Those below the declaration come from the last back, and then those above it.
        """
        calls = sorted(self._calls.get(old, []), key=lambda call: call[0].line)
        found = [old.replacement] if isinstance(old.replacement, Function) else []
        found += [new for caller, new in reversed(calls) if caller.line >= old.line]
        return found + [new for caller, new in calls if caller.line < old.line]


def _has_outdated_operand(instruction: Instruction) -> bool:
    for operand in instruction.operands:
        if operand.parent is None if isinstance(operand, Function) else is_outdated(operand):
            return True
    return False


def _refuse_outdated(symbol: Global, constant: Constant | None) -> None:
    if constant is not None and is_outdated(constant):
        cause = "is defined by a kind of constant expression that LLVM has removed"
        raise InputError(f"@{symbol.name} {cause}", symbol.module.path)
