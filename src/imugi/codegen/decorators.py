"""How a plug-in enters a pass, an allocator or a scheduler in the tables of `registry.py`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from imugi.codegen.registry import (
    ALLOCATORS,
    BUILT_IN,
    LATE_SCHEDULERS,
    MACHINE_PASSES,
    SCHEDULERS,
    Allocator,
    Scheduler,
    UsersPass,
)
from imugi.machine.target import MachinePass
from imugi.support.errors import InputError
from imugi.support.names import did_you_mean

AnyPass = TypeVar("AnyPass", bound=MachinePass)
AnyAllocator = TypeVar("AnyAllocator", bound=Allocator)
AnyScheduler = TypeVar("AnyScheduler", bound=Scheduler)


def _check_name(name: object, what: str, taken: list[str]) -> None:
    if not isinstance(name, str):
        raise TypeError(f'give the {what} a name, as in @decorator("mine")')
    if not name.replace("-", "_").replace(".", "_").isidentifier():
        raise InputError(f"'{name}' cannot name a {what}: use letters, digits and dashes")
    if name in taken:
        raise InputError(f"there is a {what} named '{name}' already")


def machine_pass(name: str, *, after: str) -> Callable[[AnyPass], AnyPass]:
    """Runs a function on each `MachineFunction`, after a stage or an earlier pass."""
    from imugi.codegen.pipeline import stage_names

    def register(run: AnyPass) -> AnyPass:
        known = stage_names()
        _check_name(name, "stage or machine pass", known)
        if after not in known:
            raise InputError(
                f"machine pass '{name}' cannot run after '{after}'{did_you_mean(after, known)}",
                detail=f"Stages: {', '.join(known)}",
            )
        MACHINE_PASSES.current[name] = UsersPass(name, after, run)
        return run

    return register


def register_allocator(name: str) -> Callable[[AnyAllocator], AnyAllocator]:
    """Has a function give each `LiveRange` a register, in place of Imugi's allocator."""

    def register(run: AnyAllocator) -> AnyAllocator:
        _check_name(name, "register allocator", [BUILT_IN, "greedy", *ALLOCATORS.current])
        ALLOCATORS.current[name] = run
        return run

    return register


def machine_scheduler(
    name: str, *, after_allocation: bool = False
) -> Callable[[AnyScheduler], AnyScheduler]:
    """Has a function order each region's instructions, in place of one of Imugi's schedulers."""

    def register(run: AnyScheduler) -> AnyScheduler:
        table = (LATE_SCHEDULERS if after_allocation else SCHEDULERS).current
        _check_name(name, "scheduler", [BUILT_IN, *table])
        table[name] = run
        return run

    return register
