"""Gives each function `optdebug`: later passes and the back end then keep the source's order."""

from imugi.ir.module import Module
from imugi.passes.registry import module_pass


@module_pass("mark-optdebug", "Asks that each function keep the order of its source.")
def mark_optdebug(module: Module) -> None:
    for function in module.definitions:
        if not any([function.has_attribute(each) for each in ("optnone", "optsize", "minsize")]):
            marked = function.attributes.function.without(["optdebug"]).adding("optdebug")
            function.attributes = function.attributes.with_function(marked)
