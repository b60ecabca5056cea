"""Whether inlining a call pays. Sizes are in machine instructions."""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.memory.pointers import strip_offset
from imugi.ir.constants import Constant
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.passes.ipo.inline.growth import CALL_PENALTY, Growth
from imugi.passes.ipo.inline.legality import CalleeSummary

# How much a caller may grow for one call.
THRESHOLD: Final = 45
_HINTED: Final = 65
_COLD: Final = 9
_FOR_SIZE: Final = 10
_LARGEST_SHARED: Final = 200
_ENTRY_AND_RETURN: Final = 2
_LAST_CALL: Final = 3000  # The callee goes away, so the module does not grow.
_LARGEST_COLD_LAST: Final = 100  # More, rarely run, only crowds the caller's registers.

_COLD_FREQUENCY: Final = 0.02
_HOT_FREQUENCY: Final = 8.0  # As in a loop: the threshold doubles.
_MANY_USES: Final = 5  # The growth is paid so often that the threshold drops by a third.
_LARGEST_FRAME_IN_RECURSION: Final = 1024


@final
class InlineSite:
    """A call that may be inlined. `parent` is the site whose inlining brought it here."""

    def __init__(self, call: Instruction, frequency: float, parent: InlineSite | None) -> None:
        self.call = call
        self.callee = call.called_function
        self.frequency = frequency
        self.parent = parent


@final
class Policy:
    def __init__(self, threshold: int) -> None:
        self._threshold = threshold
        self._widely_used: set[Function] = set()  # It stays so as its calls are inlined.
        self._estimates: dict[object, Growth] = {}

    def objection(self, site: InlineSite, callee: Function, uses: int, recurses: bool) -> str:
        """Why it does not pay; empty if it does. `uses` are the callee's; the caller `recurses`."""
        call = site.call
        is_last = uses == 1 and callee.is_local
        if uses > _MANY_USES:
            self._widely_used.add(callee)
        body = CalleeSummary.of(callee)
        if body.has_dynamic_alloca:
            return "it has a dynamic alloca"
        if recurses and body.frame_size > _LARGEST_FRAME_IN_RECURSION:
            return "its frame is too large for a recursive caller"
        allowed = self._allowed_growth(site, callee)
        if is_last and body.size > _LARGEST_COLD_LAST and _is_cold(site):
            is_last = call.function.has_attribute("optsize")
        straight_bonus = allowed // 2
        allowed += _call_size(call) + (_LAST_CALL if is_last else 0)
        if is_last and body.size <= _LAST_CALL:
            return ""
        if _is_for_least_size(call):
            return self._objection_by_bytes(call, callee, uses)
        growth = self._estimate(call, callee, allowed + straight_bonus)
        if not growth.has_branches:
            allowed += straight_bonus
        return "" if growth.size < allowed else f"it is larger than {allowed} instructions"

    def _objection_by_bytes(self, call: Instruction, callee: Function, uses: int) -> str:
        """A copy may be as long as the call, plus its share of a callee that would then go."""
        allowed = float(len(call.operands))
        if callee.is_discardable:
            key = (callee, callee.edits)
            if key not in self._estimates:
                unknown: list[Constant | bool] = [False] * len(callee.arguments)
                self._estimates[key] = Growth(callee, unknown, _LARGEST_SHARED, True)
            allowed += (self._estimates[key].size + _ENTRY_AND_RETURN) / max(uses, 1)
        size = self._estimate(call, callee, int(allowed) + 1).size
        return "" if size <= allowed else f"it is larger than {int(allowed)} instructions"

    def _allowed_growth(self, site: InlineSite, callee: Function) -> int:
        call = site.call
        if call.opcode == Op.CALL and call.block.terminator.opcode == Op.UNREACHABLE:
            return 0
        if _is_cold(site):
            return _COLD
        if call.function.has_attribute("optsize"):
            return _FOR_SIZE
        if site.frequency >= _HOT_FREQUENCY:
            return self._threshold * 2
        if callee.has_attribute("inlinehint"):
            return max(self._threshold, _HINTED)
        return self._threshold * 2 // 3 if callee in self._widely_used else self._threshold

    def _estimate(self, call: Instruction, callee: Function, limit: int) -> Growth:
        layout = callee.module.layout
        arguments: list[Constant | bool] = []
        for index in range(len(callee.arguments)):
            argument = call.operands[index]
            if call.has_parameter_attribute(index, "byval"):
                arguments.append(True)
            elif isinstance(argument, Constant):
                arguments.append(argument)
            else:
                is_pointer = argument.type.is_pointer
                arguments.append(
                    is_pointer and strip_offset(argument, layout)[0].opcode == Op.ALLOCA
                )
        by_bytes = _is_for_least_size(call)
        key = (callee, callee.edits, limit, by_bytes, tuple(arguments))
        found = self._estimates.get(key)
        if found is None:
            found = self._estimates[key] = Growth(callee, arguments, limit, by_bytes)
        return found


def _is_cold(site: InlineSite) -> bool:
    return site.frequency < _COLD_FREQUENCY or site.call.has_attribute("cold")


def _is_for_least_size(call: Instruction) -> bool:
    return call.function.has_attribute("minsize")


def _call_size(call: Instruction) -> int:
    return len(call.operands) + CALL_PENALTY
