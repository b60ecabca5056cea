"""The built-in rules, by theme. Of two that match, the earlier wins.

A rule applies only if the function gets no bigger, so few need to ask about uses. Constants are
on the right, and a rule for a comparison, or for an `and` of two, serves for its negation too.
"""

from imugi.passes.scalar.instcombine.rules import (
    arithmetic,
    bit_counts,
    casts,
    choices,
    comparisons,
    conjunctions,
    division,
    equalities,
    extremes,
    logic,
    saturation,
    shifts,
)

__all__ = [
    "arithmetic",
    "bit_counts",
    "casts",
    "choices",
    "comparisons",
    "conjunctions",
    "division",
    "equalities",
    "extremes",
    "logic",
    "saturation",
    "shifts",
]
