"""Checks the module at this point of a pipeline."""

from imugi.ir.module import Module
from imugi.ir.verify import verify_module
from imugi.passes.registry import module_pass


@module_pass("verify", "Check that the IR is valid")
def verify(module: Module) -> None:
    verify_module(module)
