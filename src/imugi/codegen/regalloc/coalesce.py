"""Gives one bundle to the registers that copies and phis join, so that they need no move.

Two can share a bundle if their spans never overlap. Those that do overlap stay apart, and only hint
at each other. One merger may rule out another, so the copies that run most often are tried first,
and an input that is overwritten goes before them all. The sets are kept by union and find.
"""

from __future__ import annotations

from typing import Final

from imugi.codegen.regalloc.bundles import Bundle, Span, Use, span_index
from imugi.isa.registers import FIRST_VIRTUAL, PHYSICAL_REGISTERS
from imugi.mir.function import MachineFunction

TIED: Final = -1e300  # In place of a frequency: a result, and the input that it overwrites.


def coalesce(
    function: MachineFunction,
    bundles: list[Bundle | None],
    copies: list[tuple[float, int, int]],
    defined_at: list[int],
) -> list[int]:
    """Returns the leader of each register, which alone keeps its entry in `bundles`.

    A copy is its frequency, negated, and its two registers.
    """
    leaders = PHYSICAL_REGISTERS + list(range(FIRST_VIRTUAL, len(bundles)))
    copies.sort()
    for negated, first, second in copies:
        one = bundles[_leader(leaders, first)]
        other = bundles[_leader(leaders, second)]
        assert one is not None and other is not None
        if one is other:
            continue
        # After a longjmp, a value may be read again from a slot that has seemed dead.
        may_join = negated == TIED or not function.returns_twice
        may_join = may_join and one.family.register_class is other.family.register_class
        if len(one.spans) < len(other.spans):
            one, other = other, one
            first, second = second, first
        if may_join and _absorb(one.spans, other.spans):
            one.uses += other.uses
            one.family.forget_recipe()
            bundles[_leader(leaders, second)] = None
            leaders[_leader(leaders, second)] = _leader(leaders, first)
        else:
            _hint(one, defined_at[first], second, -negated)
            _hint(other, defined_at[second], first, -negated)
    for bundle in bundles:
        if bundle is not None and not _is_in_order(bundle.uses):
            bundle.uses.sort(key=_position)
    for _, first, second in copies:
        leaders[first] = _leader(leaders, first)
        leaders[second] = _leader(leaders, second)
    return leaders


def _leader(leaders: list[int], register: int) -> int:
    while leaders[register] != register:
        leaders[register] = leaders[leaders[register]]
        register = leaders[register]
    return register


def _absorb(spans: list[Span], more: list[Span]) -> bool:
    """Merges `more` into `spans`, unless they overlap."""
    places: list[int] = []
    for span in more:
        index = span_index(spans, span.start)
        if index < len(spans) and spans[index].start < span.end:
            return False
        places.append(index)
    for offset, span in enumerate(more):
        spans.insert(places[offset] + offset, span)
    return True


def _hint(bundle: Bundle, position: int, partner: int, frequency: float) -> None:
    use = Use(position, frequency, True, False)
    use.partner = partner
    use.frequency = frequency
    bundle.uses.append(use)


def _position(use: Use) -> int:
    return use.position


def _is_in_order(uses: list[Use]) -> bool:
    """Most are, and asking is far quicker than sorting."""
    position = -1
    for use in uses:
        if use.position < position:
            return False
        position = use.position
    return True
