"""Live ranges as a plug-in's allocator sees them. It decides; `rewrite.py` then edits the code."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from imugi.codegen.regalloc.bundles import UNSPILLABLE, Bundle
from imugi.codegen.regalloc.hints import hints_for
from imugi.codegen.registry import Allocator
from imugi.isa.registers import NO_REGISTER, RegisterClass, overlap
from imugi.mir.spelling import register_text
from imugi.support.errors import EditError, InvalidCode

if TYPE_CHECKING:
    from imugi.codegen.regalloc.liveness import Liveness

_LEAST_WEIGHT: Final = 1e-12


@final
class LiveRange:
    """The positions at which a value, or several that copies join, must be kept in one place."""

    def __init__(self, bundle: Bundle, liveness: Liveness, everything: list[LiveRange]) -> None:
        self._bundle = bundle
        self._liveness = liveness
        self._everything = everything
        self._number = len(everything)
        self._name = register_text(liveness.function, bundle.spans[0].register)
        self.register_class: RegisterClass = bundle.family.register_class
        self.start = bundle.spans[0].start
        self.end = bundle.spans[-1].end
        everything.append(self)

    def __lt__(self, other: LiveRange) -> bool:
        return (self.start, self._number) < (other.start, other._number)

    def __repr__(self) -> str:
        return self._name + "".join([f"[{start},{end})" for start, end in self.spans])

    @property
    def spans(self) -> list[tuple[int, int]]:
        return [(each.start, each.end) for each in self._bundle.spans]

    @property
    def uses(self) -> list[int]:
        """The positions at which it must be in a register."""
        return [each.position for each in self._bundle.uses if each.needs_register]

    @property
    def weight(self) -> float:
        return max(self._bundle.density, _LEAST_WEIGHT)

    @property
    def crosses_call(self) -> bool:
        return self._bundle.crosses_call

    @property
    def register(self) -> int | None:
        return None if self._bundle.location == NO_REGISTER else self._bundle.location

    @register.setter
    def register(self, register: int | None) -> None:
        if register is not None and not (register in self._order() and self._may_have(register)):
            raise EditError(f"register {register} is not among the candidates of {self!r}")
        self._bundle.location = NO_REGISTER if register is None else register
        if register is not None:
            self._bundle.family.hint = register

    @property
    def candidates(self) -> list[int]:
        """What it could have if no other range were there. Those that save copies come first."""
        wanted = hints_for(self._bundle, self._liveness) + self._order()
        return [each for each in dict.fromkeys(wanted) if self._may_have(each)]

    def _order(self) -> list[int]:
        liveness = self._liveness
        orders = liveness.machine.allocation_orders[liveness.function.has_frame_pointer]
        return orders[2 * self.register_class.index]

    def _may_have(self, register: int) -> bool:
        liveness = self._liveness
        if self.crosses_call and not liveness.machine.survives_call(register, self.register_class):
            return False
        return liveness.has_room_for(register, self._bundle)

    def overlaps(self, other: LiveRange) -> bool:
        """Are both live at some position?"""
        mine = self._bundle.spans
        theirs = other._bundle.spans
        one = two = 0
        while one < len(mine) and two < len(theirs):
            if mine[one].end <= theirs[two].start:
                one += 1
            elif theirs[two].end <= mine[one].start:
                two += 1
            else:
                return True
        return False

    def is_in(self, register: int) -> bool:
        """Does its register share a unit with that one?"""
        location = self._bundle.location
        return location != NO_REGISTER and overlap(location, register)

    def spill(self, position: int = 0) -> list[LiveRange]:
        """Ends it before the instruction at `position`. The rest is on the stack, but for a new
        short range at each instruction that needs it in a register."""
        bundle = self._bundle
        if bundle.density >= UNSPILLABLE and self.register is None and position <= self.start:
            raise EditError(f"{self!r} cannot be spilled: its instruction needs it in a register")
        bundle.remember_extent()
        rest = bundle.carve_one([max(position, 0) & ~1, max(self.end, position) + 2 & ~1])
        if bundle.spans:
            bundle.weigh(self._liveness.calls)
        self.end = bundle.spans[-1].end if bundle.spans else self.start
        bounds: list[int] = []
        for use in rest.uses:
            if use.needs_register and not (bounds and use.position < bounds[-1]):
                bounds += [use.position & ~1, (use.position | 1) + 1]
        made: list[LiveRange] = []
        for piece in rest.carve(bounds):
            piece.weigh(self._liveness.calls)
            made.append(LiveRange(piece, self._liveness, self._everything))
        if rest.spans:
            LiveRange(rest, self._liveness, self._everything)
        return made


def allocate_with(allocator: Allocator, liveness: Liveness) -> list[Bundle]:
    """Raises InvalidCode if what it decides cannot be carried out."""
    everything: list[LiveRange] = []
    for bundle in liveness.bundles:
        if bundle is not None:
            LiveRange(bundle, liveness, everything)
    allocator(liveness.function, sorted(everything))
    for each in everything:
        bundle = each._bundle
        register = bundle.location
        if register == NO_REGISTER:
            if each.uses:
                raise InvalidCode(f"{each!r} has no register, and was not spilled")
            bundle.remember_extent()
        elif liveness.has_room_for(register, bundle):
            liveness.assign(bundle, register)
        else:
            other = [o for o in everything if o.is_in(register) and o.overlaps(each)][0]
            name = register_text(liveness.function, register)
            raise InvalidCode(f"{other!r} and {each!r} are live together in {name}")
    return [each._bundle for each in everything]
