"""Analyses are cached on their function, and an edit outdates them. Nobody declares anything."""

from __future__ import annotations

from typing import ClassVar, Final, Self, cast, final

from mypy_extensions import mypyc_attr

from imugi.ir.function import Function


@mypyc_attr(allow_interpreted_subclasses=True)
class Analysis:
    """Compute in `__init__`, and ask with `of`.

    Any edit of the function outdates the result. One that reads only blocks and edges sets
    `cfg_only`, and then outlives edits of instructions. Whatever outdates an analysis also
    outdates those that asked for it while they were computed.
    """

    cfg_only: ClassVar[bool] = False

    def __init__(self, function: Function) -> None:
        self.function = function

    @classmethod
    def of(cls, function: Function) -> Self:
        """The result for the function as it is now."""
        function.load()
        entry = function.analyses.get(cls)
        if not (isinstance(entry, _Entry) and entry.is_fresh()):
            entry = _Entry(function, cls.cfg_only)
            _COMPUTING.append(entry)
            try:
                entry.result = cls(function)
            finally:
                _COMPUTING.pop()
            function.analyses[cls] = entry
        if len(_COMPUTING) > 0:
            _COMPUTING[-1].depend_on(entry)
        return cast("Self", entry.result)

    def keep(self) -> None:
        """Declares that the caller has updated this result to match its edits."""
        entry = _Entry(self.function, type(self).cfg_only)
        entry.result = self
        self.function.analyses[type(self)] = entry


@final
class _Entry:
    def __init__(self, function: Function, cfg_only: bool) -> None:
        self.function = function
        self.table = function.analyses  # Renumbering the function replaces it.
        self.cfg_only = cfg_only
        self.stamp = function.cfg_edits if cfg_only else function.edits
        self.result: Analysis | None = None
        self.inputs: list[_Entry] | None = None  # Those that could be outdated before it is.

    def is_fresh(self) -> bool:
        if self.stamp != (self.function.cfg_edits if self.cfg_only else self.function.edits):
            return False
        if self.table is not self.function.analyses:
            return False
        inputs = self.inputs
        return inputs is None or all(each.is_fresh() for each in inputs)

    def depend_on(self, other: _Entry) -> None:
        is_frailer = self.cfg_only and not other.cfg_only
        if is_frailer or other.function is not self.function or other.inputs is not None:
            if self.inputs is None:
                self.inputs = []
            if other not in self.inputs:
                self.inputs.append(other)


_COMPUTING: Final[list[_Entry]] = []
