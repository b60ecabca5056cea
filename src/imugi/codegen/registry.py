"""What plug-ins add to the back end: passes, and their own allocator or scheduler."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Final, TypeVar, final

from imugi.machine.target import MachinePass
from imugi.mir.code import MachineFunction, MachineInstruction
from imugi.support.context import PerContext
from imugi.support.errors import InputError
from imugi.support.names import did_you_mean

if TYPE_CHECKING:
    from imugi.codegen.regalloc.ranges import LiveRange

Allocator = Callable[[MachineFunction, "list[LiveRange]"], object]
Scheduler = Callable[[MachineFunction, list[MachineInstruction]], object]
AnyPass = TypeVar("AnyPass", bound=MachinePass)
AnyAllocator = TypeVar("AnyAllocator", bound=Allocator)
AnyScheduler = TypeVar("AnyScheduler", bound=Scheduler)

BUILT_IN: Final = "default"  # Names Imugi's own allocator, or its own scheduler.


@final
class UsersPass:
    def __init__(self, name: str, after: str, run: MachinePass) -> None:
        self.name = name
        self.after = after
        self.run = run


MACHINE_PASSES: Final[PerContext[dict[str, UsersPass]]] = PerContext(dict)
ALLOCATORS: Final[PerContext[dict[str, Allocator]]] = PerContext(dict)
SCHEDULERS: Final[PerContext[dict[str, Scheduler]]] = PerContext(dict)
LATE_SCHEDULERS: Final[PerContext[dict[str, Scheduler]]] = PerContext(dict)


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


def chosen(names: list[str], wanted: str) -> str:
    """The one that was asked for, or else the latest. Empty means Imugi's own."""
    if wanted:
        return wanted if wanted in names else ""
    return names[-1] if names else ""


def forget_plugins() -> None:
    MACHINE_PASSES.current.clear()
    ALLOCATORS.current.clear()
    SCHEDULERS.current.clear()
    LATE_SCHEDULERS.current.clear()


def has_plugins() -> bool:
    return bool(
        MACHINE_PASSES.current
        or ALLOCATORS.current
        or SCHEDULERS.current
        or LATE_SCHEDULERS.current
    )
