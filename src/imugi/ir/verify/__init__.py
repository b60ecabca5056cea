"""The verifier: the rules that valid IR keeps, and that every pass may rely on."""

from __future__ import annotations

from imugi.ir.block import Block
from imugi.ir.function import Function
from imugi.ir.globals import Global
from imugi.ir.instruction import Instruction
from imugi.ir.module import Module
from imugi.ir.verify.bodies import check_body
from imugi.ir.verify.invalid import Invalid
from imugi.ir.verify.symbols import check_module
from imugi.support.errors import InputError


def verify_module(module: Module, bodies: bool = True) -> None:
    """Raises InputError at the first fault."""
    try:
        check_module(module)
    except Invalid as fault:
        place = f"in @{fault.subject.name}: " if isinstance(fault.subject, Global) else ""
        raise InputError(place + fault.message, module.path) from None
    if bodies:
        for function in module.functions:
            verify_function(function)


def verify_function(function: Function) -> None:
    """Checks the body, if it has one. Raises InputError at the first fault."""
    if function.is_declaration:
        return
    try:
        check_body(function)
    except Invalid as fault:
        message = f"in @{function.name}: {fault.message}"
        raise InputError(message, function.module.path, detail=_show(fault.subject)) from None


def _show(subject: object) -> str:
    if not isinstance(subject, (Instruction, Block)):
        return ""
    try:
        return "  " + repr(subject).strip()
    except (IndexError, KeyError):  # It is too malformed to print.
        return ""
