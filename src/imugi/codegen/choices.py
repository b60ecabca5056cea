"""Ways to compile a function that are smaller for some functions and larger for others."""

from typing import Final


class Try:
    """A bit for each. `size/trials.py` finds which to set."""

    INDICES: Final = 1  # Loops keep their counters as they are.
    COUNTDOWNS: Final = 2  # Loops are strength-reduced by what they cost in bytes.
    NO_HOISTING: Final = 4
    LONG_SHARING: Final = 8  # One copy of a constant serves the whole function.
    NO_TAIL_CALLS: Final = 16  # A routine that restores registers can only return.
    SHORT_TABLES: Final = 32  # Jump tables hold 16-bit distances.
