"""Tells alias analysis which variables no pointer can reach, until the next module pass."""

from imugi.analysis.memory.private_globals import record_private_globals
from imugi.ir.module import Module
from imugi.passes.registry import module_pass


@module_pass("globals-aa", "Finds the variables whose address never gets out, for later passes.")
def globals_aa(module: Module) -> None:
    record_private_globals(module)
