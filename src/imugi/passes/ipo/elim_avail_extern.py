"""Drops `available_externally` definitions, which are there only to be inlined and folded."""

from imugi.ir.module import Module
from imugi.passes.registry import module_pass


@module_pass("elim-avail-extern", "Turns available_externally definitions into declarations.")
def drop_available_definitions(module: Module) -> None:
    if any(alias.linkage == "available_externally" for alias in module.aliases):
        return  # An alias must point at a definition.
    for variable in module.variables:
        if variable.linkage == "available_externally":
            variable.linkage = "external"
            variable.initializer = None
    for function in module.functions:
        if function.linkage == "available_externally" and not function.has_labels:
            function.linkage = "external"
            function.drop_body()
            function.personality = function.prefix = function.prologue = None
            function.metadata = []
