"""The registers that would save a bundle its copies."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from imugi.codegen.regalloc.bundles import Bundle, Use
from imugi.isa.registers import FIRST_VIRTUAL, NO_REGISTER, first_unit, group_at, overlap

if TYPE_CHECKING:
    from imugi.codegen.regalloc.liveness import Liveness

_NO_HINTS: Final[list[int]] = []


def hints_for(bundle: Bundle, liveness: Liveness) -> list[int]:
    """The best first."""
    if bundle.family.hint == NO_REGISTER and not bundle.has_partner:
        return _NO_HINTS
    registers: list[int] = []
    for use in bundle.uses:
        register = _hint_of(use, bundle, liveness)
        if register != NO_REGISTER and register not in registers:
            registers.append(register)
    own = bundle.family.hint
    if own != NO_REGISTER and own not in registers:
        registers.append(own)
    if len(registers) > 1:
        worth = dict.fromkeys([NO_REGISTER, *registers], 0.0)
        for use in bundle.uses:
            worth[_hint_of(use, bundle, liveness)] -= use.frequency
        worth[own] -= 1e-6
        registers.sort(key=worth.__getitem__)
    return registers


def _hint_of(use: Use, bundle: Bundle, liveness: Liveness) -> int:
    register = use.partner
    wanted = bundle.family.register_class
    if register >= FIRST_VIRTUAL:
        partner = liveness.bundle_of(register)
        register = partner.family.hint
        if register == NO_REGISTER and wanted.units > 1:  # A group is placed before its parts.
            register = partner.fixed_partner
    if register != NO_REGISTER and not wanted.has[register]:
        register = group_at(first_unit(register) + use.shift, wanted.units)
    if register == NO_REGISTER or not wanted.has[register]:
        return NO_REGISTER
    machine = liveness.machine
    if liveness.function.has_frame_pointer and overlap(register, machine.registers.frame_pointer):
        return NO_REGISTER
    return register if machine.is_allocatable[register] else NO_REGISTER
