"""The calls that `-pg` and `-finstrument-functions` ask for, on entry and before each return."""

from __future__ import annotations

from typing import Final

from imugi.codegen.isel.calls import call_library
from imugi.codegen.isel.lower.lowerer import Lowerer
from imugi.ir.function import Function
from imugi.ir.types import VOID

ENTRY: Final = ["instrument-function-entry-inlined", "instrument-function-entry"]
EXIT: Final = ["instrument-function-exit", "instrument-function-exit-inlined"]


def hooks_of(function: Function, attributes: list[str]) -> list[str]:
    names = [function.attributes.function.string(each) for each in attributes]
    return [] if function.has_attribute("naked") else [each for each in names if each]


def call_hooks(lowerer: Lowerer, attributes: list[str]) -> None:
    for name in hooks_of(lowerer.function, attributes):
        arguments = [lowerer.return_address]
        if name.startswith("__cyg_profile_func"):
            arguments.insert(0, lowerer.value(lowerer.function))
        call_library(lowerer.graph, name.removeprefix("\x01"), VOID, arguments)
