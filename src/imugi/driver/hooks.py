"""Lets a plug-in add passes to the optimisation levels."""

from typing import Final

from imugi.driver.levels import PLACES
from imugi.support.context import PerContext
from imugi.support.names import did_you_mean

# Each place's list is replaced, never edited, since a context shares it with its parent.
HOOKS: Final[PerContext[dict[str, list[str]]]] = PerContext(dict)


def add_to_pipeline(passes: str, *, at: str) -> None:
    """Makes `-O2` and the other levels run `passes`, which is written as for `-passes=`."""
    if at not in PLACES:
        hint = did_you_mean(at, list(PLACES)) or f"; the places are {', '.join(PLACES)}"
        raise ValueError(f"the levels have no place named '{at}'{hint}")
    added = HOOKS.current.get(at, [])
    if passes not in added:
        HOOKS.current[at] = [*added, passes]
