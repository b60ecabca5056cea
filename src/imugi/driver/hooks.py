"""Lets a plug-in add passes to the optimisation levels."""

from typing import Final

from imugi.driver.levels import PLACES
from imugi.support.names import did_you_mean

HOOKS: Final[dict[str, list[str]]] = {place: [] for place in PLACES}


def add_to_pipeline(passes: str, *, at: str) -> None:
    """Makes `-O2` and the other levels run `passes`, which is written as for `-passes=`."""
    if at not in HOOKS:
        hint = did_you_mean(at, list(HOOKS)) or f"; the places are {', '.join(HOOKS)}"
        raise ValueError(f"the levels have no place named '{at}'{hint}")
    if passes not in HOOKS[at]:
        HOOKS[at].append(passes)
