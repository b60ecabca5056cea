"""What `#pragma clang loop` asks for, and the marks that keep a loop from being done twice."""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.constraints.checks import SLOW_COPY
from imugi.analysis.loops.forest import Loop
from imugi.ir.constants import ConstantInt, const_int
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MDNode, MDString, MDValue, Metadata
from imugi.ir.types import I32

_DONE: Final = "llvm.loop.isvectorized"
_OTHER_STEPS: Final = "imugi.loop.other_steps"
_SPENT: Final = (_OTHER_STEPS, "llvm.loop.vectorize.", "llvm.loop.interleave.")
_UNROLL: Final = "llvm.loop.unroll."


@final
class LoopHints:
    def __init__(self, loop: Loop) -> None:
        enable = _number(loop, "llvm.loop.vectorize.enable", -1)
        self.width = _number(loop, "llvm.loop.vectorize.width", 0)
        self.is_scalable = _number(loop, "llvm.loop.vectorize.scalable.enable", 0) == 1
        self.interleave = max(_number(loop, "llvm.loop.interleave.count", 1), 1)
        self.is_done = loop.hint(_DONE) is not None or loop.hint(SLOW_COPY) is not None
        self.has_other_steps = loop.hint(_OTHER_STEPS) is not None
        self.is_forced = enable == 1 or self.width > 1
        self.is_disabled = (
            enable == 0
            or (self.width == 1 and not self.is_scalable)
            or (not self.is_forced and loop.hint("llvm.loop.disable_nonforced") is not None)
        )
        parallel = loop.hint("llvm.loop.parallel_accesses")
        self._groups = [] if parallel is None else parallel.operands[1:]

    def is_parallel(self, access: Instruction) -> bool:
        """Is it among the accesses that are promised not to meet on different trips?"""
        node = access.get_metadata("llvm.access.group")
        return node is not None and any([each in self._groups for each in [node, *node.operands]])


def _number(loop: Loop, name: str, default: int) -> int:
    hint = loop.hint(name)
    given = None if hint is None else hint.operands[-1]
    if isinstance(given, MDValue) and isinstance(given.value, ConstantInt):
        return given.value.unsigned
    return default


def mark_done(back_edge: Instruction, old: MDNode | None) -> None:
    """Gives it the old hints but those on vectors. Unless they ask for it, it is not unrolled."""
    kept = [each for each in ([] if old is None else old.operands[1:]) if not _is(each, _SPENT)]
    kept.append(MDNode([MDString(_DONE), MDValue(const_int(I32, 1))]))
    if not any([_is(each, (_UNROLL,)) for each in kept]):
        kept.append(MDNode([MDString(f"{_UNROLL}disable")]))
    _set_hints(back_edge, kept)


def mark_other_steps(back_edge: Instruction, old: MDNode | None) -> None:
    """Says that another loop has taken the runs in which its steps are 1."""
    kept = [] if old is None else old.operands[1:]
    _set_hints(back_edge, [*kept, MDNode([MDString(_OTHER_STEPS)])])


def _set_hints(back_edge: Instruction, entries: list[Metadata | None]) -> None:
    hints = MDNode([None, *entries], distinct=True)
    hints.operands[0] = hints
    back_edge.set_metadata("llvm.loop", hints)


def _is(entry: Metadata | None, prefixes: tuple[str, ...]) -> bool:
    key = entry.operands[0] if isinstance(entry, MDNode) and entry.operands else None
    return isinstance(key, MDString) and key.text.startswith(prefixes)
