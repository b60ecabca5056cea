"""Intrinsics that are called without a declaration, and whose names may lack their suffixes."""

from __future__ import annotations

from imugi.formats.text.parse.parser import Parser
from imugi.ir.function import Function
from imugi.ir.intrinsics.signatures import find_intrinsic, intrinsic_bases, is_target_intrinsic
from imugi.ir.types import Type
from imugi.ir.upgrade import Upgrader
from imugi.support.names import did_you_mean


def implied_intrinsic(p: Parser, name: str, type: Type, position: int) -> Function:
    """The callee for one call. The table is kept in the order of last use."""
    function = p.implied_intrinsics.pop((name, type), None) or Function(
        name, type, p.module.layout.program_address_space
    )
    p.implied_intrinsics[name, type] = function
    p.positions.setdefault(function, position)
    return function


def declare_implied_intrinsics(p: Parser, upgrader: Upgrader) -> list[Function]:
    """In LLVM's order: by the name as written, then from the last call back."""
    module = p.module
    implied = list(reversed(p.implied_intrinsics.values()))
    implied.sort(key=lambda each: each.name)
    for function in implied:
        name = function.name
        function.name = module.unique_name(name)
        module.add(function)
        upgrader.upgrade_declarations([function])
        if (
            function.parent is not None
            and not is_target_intrinsic(name)
            and not find_intrinsic(name)
        ):
            hint = did_you_mean(name, [f"llvm.{base}" for base in intrinsic_bases()])
            raise p.error(
                f"'@{name}' is no intrinsic, and is not declared{hint}", p.positions[function]
            )
    return implied


def hide_implied_intrinsics(functions: list[Function]) -> None:
    """The full name of a target's intrinsic is not known, so LLVM is left to declare it."""
    if any(is_target_intrinsic(function.name) for function in functions):
        for function in functions:
            function.is_implied = True
