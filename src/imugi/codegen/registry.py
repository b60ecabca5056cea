"""What plug-ins add to the back end: passes, and their own allocator or scheduler."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Final, final

from imugi.machine.target import MachinePass
from imugi.mir.code import MachineInstruction
from imugi.mir.function import MachineFunction
from imugi.support.context import PerContext

if TYPE_CHECKING:
    from imugi.codegen.regalloc.ranges import LiveRange

Allocator = Callable[[MachineFunction, "list[LiveRange]"], object]
Scheduler = Callable[[MachineFunction, list[MachineInstruction]], object]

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
