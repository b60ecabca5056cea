"""What `-O0` to `-Oz` run."""

from typing import Final

LEVELS: Final = ("O0", "O1", "O2", "O3", "Os", "Oz")
# Where a plug-in's passes may join a level.
PLACES: Final = ("start", "peephole", "loops", "last")


def pipeline_for(level: str, extras: dict[str, list[str]] | None = None) -> str:
    """The level in `-passes=` syntax. `extras` has the passes to add at each of `PLACES`."""
    places = ("start", "last") if level == "O0" else PLACES
    return ",".join([name for place in places for name in (extras or {}).get(place, [])])
