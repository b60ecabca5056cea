"""What a pass did and why, told to whoever listens, such as `-pass-remarks`."""

from collections.abc import Callable
from typing import Final

from imugi.ir.instruction import Instruction
from imugi.support.context import PerContext

# Each takes the name of the pass, the place and the message.
_Listeners = list[Callable[[str, Instruction, str], None]]
LISTENERS: Final[PerContext[_Listeners]] = PerContext(list)
MISSED_LISTENERS: Final[PerContext[_Listeners]] = PerContext(list)  # Of what a pass could not do.
CHECK_LISTENERS: Final[PerContext[_Listeners]] = PerContext(list)  # Of why each check stays.


def wants_remarks() -> bool:
    """Ask before building a costly message."""
    return len(LISTENERS.current) > 0 or wants_missed_remarks()


def remark(pass_name: str, place: Instruction, message: str) -> None:
    """Best before the edit: once `place` is erased, it no longer knows its function."""
    for listener in LISTENERS.current:
        listener(pass_name, place, message)


def wants_missed_remarks() -> bool:
    return len(MISSED_LISTENERS.current) > 0


def missed(pass_name: str, place: Instruction, message: str) -> None:
    for listener in MISSED_LISTENERS.current:
        listener(pass_name, place, message)


def source_position(place: Instruction) -> str:
    """`file:line:column` by the debug info, or else the function's name."""
    location = place.location
    scope = None if location is None else location.node("scope")
    file = None if scope is None else scope.node("file")
    if location is not None and file is not None:
        return f"{file.text('filename')}:{location.number('line')}:{location.number('column')}"
    return "<unknown>" if place.parent is None else f"@{place.function.name}"
