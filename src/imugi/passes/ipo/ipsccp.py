"""`sccp` over a whole module: constants also flow into arguments and out of results."""

from __future__ import annotations

from imugi.analysis.global_uses import GlobalUses
from imugi.ir.attributes import AttributeList, Effect, spell_memory_effects
from imugi.ir.function import Function
from imugi.ir.module import Module
from imugi.ir.types import VOID
from imugi.passes.registry import module_pass
from imugi.passes.scalar.sccp import apply_constants
from imugi.passes.scalar.sccp.propagation import ConstantSolver, Propagation


@module_pass("ipsccp", "Propagates constants between functions.")
def propagate_between_functions(module: Module) -> None:
    uses = GlobalUses(module)
    solver = ConstantSolver(module.layout)
    definitions = module.definitions
    for function in definitions:
        is_open = function.has_attribute("optnone") or function.has_attribute("naked")
        propagation = solver.add(function, uses.is_only_called(function) and not is_open)
        if function.is_exact and function.return_type is not VOID and not is_open:
            if not function.has_attribute("presplitcoroutine"):
                propagation.callers = uses.calls(function)
    solver.solve()
    for function in definitions:
        if _takes_constant_pointer(function, solver.functions[function]):
            function.attributes = _with_other_memory(function.attributes)
            for call in uses.calls(function):
                call.attributes = _with_other_memory(call.attributes)
    for function in definitions:
        if not function.has_attribute("optnone"):
            apply_constants(function, solver.functions[function])


def _takes_constant_pointer(function: Function, propagation: Propagation) -> bool:
    return any(
        argument.type.scalar.is_pointer and propagation.constant(argument) is not None
        for argument in function.arguments
    )


def _with_other_memory(attributes: AttributeList) -> AttributeList:
    """What was done through an argument is now done to a global."""
    old = attributes.function.memory_effects
    new = old | (old & Effect.ARGUMENTS) * Effect.ANY_READ & (Effect.OTHER | Effect.ERRNO)
    if new == old:
        return attributes
    return attributes.with_function(attributes.function.adding("memory", spell_memory_effects(new)))
