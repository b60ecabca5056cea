"""Analyses are cached on their function, and an edit outdates them. Nobody declares anything."""

from __future__ import annotations

from typing import ClassVar, Self, cast

from mypy_extensions import mypyc_attr

from imugi.ir.function import Function


@mypyc_attr(allow_interpreted_subclasses=True)
class Analysis:
    """Compute in `__init__`, and ask with `of`.

    Any edit of the function outdates the result. One that reads only blocks and edges sets
    `cfg_only`, and then outlives edits of instructions.
    """

    cfg_only: ClassVar[bool] = False

    def __init__(self, function: Function) -> None:
        self.function = function

    @classmethod
    def of(cls, function: Function) -> Self:
        """The result for the function as it is now."""
        function.load()
        stamp = function.cfg_edits if cls.cfg_only else function.edits
        entry = function.analyses.get(cls)
        if isinstance(entry, _Entry) and entry.stamp == stamp:
            return cast("Self", entry.result)
        result = cls(function)
        function.analyses[cls] = _Entry(stamp, result)
        return result

    def keep(self) -> None:
        """Declares that the caller has updated this result to match its edits."""
        function = self.function
        stamp = function.cfg_edits if type(self).cfg_only else function.edits
        function.analyses[type(self)] = _Entry(stamp, self)


class _Entry:
    def __init__(self, stamp: int, result: Analysis) -> None:
        self.stamp = stamp
        self.result = result
